//! The report of the checks.

use eigene_model::names::{count, thousands};
use eigene_pca::kinship::{DUPLICATE, Pair};

use super::{Report, checks};
use crate::analysis::pca::Input;
use crate::analysis::qc::Outcome;
use crate::plot::{Axis, Chart, Color, Layer, Marker};

fn findings(outcome: &Outcome, pairs: &[Pair]) -> Vec<String> {
    let samples = outcome.samples.samples.len();
    let passing = (0..samples).filter(|&sample| outcome.samples.passes(sample)).count();
    let variants = outcome.variants.checked;
    let duplicates = pairs.iter().filter(|pair| pair.kinship > DUPLICATE).count();
    vec![
        format!("{} of {} pass, and keep.txt lists them.", thousands(passing), count(samples, "sample")),
        format!("{} of {} pass.", thousands(variants - outcome.variants.rejected()), count(variants, "variant")),
        format!(
            "Found {} of duplicates, and {} of relatives to the second degree, who pass.",
            count(duplicates, "pair"),
            count(pairs.len() - duplicates, "pair")
        ),
    ]
}

pub fn report(outcome: &Outcome) -> Report<'_> {
    let cohort = match &outcome.pca.input {
        Input::Genotypes(cohort) => Some(cohort),
        Input::Matrix(..) => None,
    };
    let pairs = cohort.map_or(&[][..], |cohort| cohort.kinship.pairs());
    let methods = vec![
        "Ancestry was taken from a PCA of pruned autosomal variants (Price et al. 2006).".into(),
        checks::sample_methods(&outcome.samples.limits),
        checks::variant_methods(&outcome.variant_limits),
        "The table's hwe_p is the exact test of plain equilibrium (Wigginton et al. 2005).".into(),
    ];
    let mut report = Report::new("Checks of the cohort".into(), findings(outcome, pairs), methods);
    checks::add_samples(&mut report, &outcome.samples);
    if let Some(cohort) = cohort.filter(|_| !pairs.is_empty()) {
        let caption = "Related pairs. Duplicates lie over the dashed line; a parent and child lie at the left, near ¼.";
        report.figure("qc.kinship", caption, kinship(pairs));
        report.table("Related pairs", &outcome.pca.pair_table(cohort));
    }
    checks::add_variants(&mut report, &outcome.variants, &outcome.variant_limits);
    report
}

fn kinship<'a>(pairs: &[Pair]) -> Chart<'a> {
    let (duplicates, others): (Vec<&Pair>, Vec<&Pair>) = pairs.iter().partition(|pair| pair.kinship > DUPLICATE);
    let at = |pair: &Pair| [100.0 * pair.opposite, pair.kinship];
    Chart::new(Axis::from_zero("Variants with no allele in common (%)"), Axis::from_zero("Kinship"))
        .with(Layer::Rule(1, DUPLICATE))
        .with(Layer::dots(Marker::among(Color::BLUE, others.len()), others.into_iter().map(at)))
        .with(Layer::dots(Marker::dot(Color::RED, 3.6), duplicates.into_iter().map(at)))
}
