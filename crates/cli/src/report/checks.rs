//! The checks of a cohort in words and figures, for the reports of `qc` and of a scan.

use eigene_io::output::{percent, significant};
use eigene_linalg::genotype::Sex;
use eigene_pca::kinship::DUPLICATE;

use super::Report;
use crate::analysis::checks::{Histogram, SampleChecks, SampleFailure, SampleLimits, VariantLimits, VariantTally};
use crate::plot::{Axis, Chart, Color, Layer, Marker, Point};

/// Samples that get their name on a figure.
const LABELLED: usize = 10;

pub(super) fn sample_methods(limits: &SampleLimits) -> String {
    let reasons = [
        limits.max_missing.map(|most| format!("over {} of calls missing", percent(most))),
        limits
            .max_heterozygosity
            .map(|most| format!("heterozygosity over {most} SDs from that of their neighbours on the PCs")),
        limits.checks_sex.then(|| "a stated sex that their heterozygosity on X or Z contradicted".into()),
        limits.drops_duplicates.then(|| format!("kinship over {DUPLICATE} to a better called sample")),
    ];
    let reasons: Vec<String> = reasons.into_iter().flatten().collect();
    if reasons.is_empty() { String::new() } else { format!("Samples failed for: {}.", reasons.join("; ")) }
}

pub(super) fn variant_methods(limits: &VariantLimits) -> String {
    let level = |p: f64| significant(p, 3);
    let reasons = [
        limits.max_missing.map(|most| format!("over {} of calls missing", percent(most))),
        limits.min_count.map(|least| format!("under {least} copies of the minor allele")),
        limits.min_frequency.map(|least| format!("a minor allele frequency under {}", percent(least))),
        limits.missingness_p.map(|p| {
            format!("missing calls that depended on the trait (p < {}) enough to move an estimate by its standard error", level(p))
        }),
        limits.equilibrium_p.map(|p| {
            format!(
                "an inbreeding coefficient outside the range of the cohort's other variants (p < {}), that neither the covariates nor the trait explained",
                level(p)
            )
        }),
    ];
    format!("Variants failed for: {}.", reasons.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

/// Every sample, with those that are `marked` in red and named.
fn marked_samples<'a>(
    chart: Chart<'a>,
    checks: &'a SampleChecks,
    at: impl Fn(usize) -> [f64; 2],
    is_marked: impl Fn(usize) -> bool,
    key: &str,
) -> Chart<'a> {
    let point = |&sample: &usize| Point { at: at(sample), name: Some(&checks.samples[sample]) };
    let (mut marked, others): (Vec<usize>, Vec<usize>) =
        (0..checks.samples.len()).partition(|&sample| is_marked(sample));
    marked.sort_by(|&a, &b| at(b)[1].abs().total_cmp(&at(a)[1].abs()));
    let red = Marker::dot(Color::RED, 3.6);
    chart
        .with(Layer::Points(Marker::among(Color::BLUE, others.len()), others.iter().map(point).collect()))
        .with(Layer::Points(red, marked.iter().map(point).collect()))
        .labelled(marked.iter().take(LABELLED).map(|&sample| (at(sample), &checks.samples[sample])))
        .keyed("", (!marked.is_empty()).then(|| (red, key.to_owned())))
}

pub(super) fn add_samples<'a>(report: &mut Report<'a>, checks: &'a SampleChecks) {
    let measures = &checks.measures;
    let fails = |failure: SampleFailure| move |sample: usize| checks.failures[sample].contains(&failure);

    let chart = Chart::new(Axis::from_zero("Missing calls (%)"), Axis::numbers("Heterozygous calls (%)"))
        .with_all(checks.limits.max_missing.filter(|&most| most < 1.0).map(|most| Layer::Rule(0, 100.0 * most)));
    let at = |sample: usize| [100.0 * measures[sample].missing_rate, 100.0 * measures[sample].heterozygosity];
    report.figure(
        "qc.sample_call_rate",
        "Each sample's missing and heterozygous calls. The dashed line is the limit.",
        marked_samples(chart, checks, at, fails(SampleFailure::CallRate), "fails"),
    );

    let chart = Chart::new(Axis::numbers("F of its neighbours on the PCs"), Axis::numbers("F of the sample"));
    let at = |sample: usize| [measures[sample].expected_inbreeding, measures[sample].inbreeding];
    report.figure(
        "qc.heterozygosity",
        "Each sample's inbreeding coefficient F against that of its ancestry. Contamination lowers F, and lost alleles raise it.",
        marked_samples(chart, checks, at, fails(SampleFailure::Heterozygosity), "fails"),
    );

    if measures.iter().any(|measures| measures.x_inbreeding.is_finite()) {
        let chart =
            Chart::new(Axis::categories("Stated sex", ["female", "male", "not stated"]), Axis::numbers("F on X or Z"));
        let at = |sample: usize| {
            let column = checks.stated_sexes[sample].map_or(2.0, |sex| f64::from(sex == Sex::Male));
            [column - 0.25 + 0.5 * (sample as f64 * 0.618_034).fract(), measures[sample].x_inbreeding]
        };
        report.figure(
            "qc.sex",
            "F on the sex chromosome, which is near 1 with one copy and near 0 with two.",
            marked_samples(chart, checks, at, fails(SampleFailure::Sex), "fails"),
        );
    }

    if measures.iter().any(|measures| measures.ancestry_z > 0.0) {
        let chart = Chart::new(
            Axis::numbers("Sample, in the order of the file"),
            Axis::from_zero("Furthest distance on a PC (SDs)"),
        )
        .with_all(checks.limits.ancestry_outlier.map(|most| Layer::Rule(1, most)));
        let at = |sample: usize| [sample as f64 + 1.0, measures[sample].ancestry_z];
        report.figure(
            "qc.ancestry",
            "How far each sample lies from the middle of the cohort. Those over the dashed line are flagged, and stay.",
            marked_samples(chart, checks, at, |sample| checks.is_ancestry_outlier(sample), "flagged"),
        );
    }

    let mut noted: Vec<usize> = (0..checks.samples.len()).collect();
    noted.retain(|&sample| !checks.passes(sample) || checks.is_ancestry_outlier(sample));
    noted.sort_by_key(|&sample| checks.passes(sample));
    if !noted.is_empty() {
        let table = checks.table().without(&["heterozygosity", "expected_inbreeding", "x_inbreeding"]);
        report.table("Samples that fail or are flagged", &table.select(noted));
    }
}

pub(super) fn add_variants(report: &mut Report, tally: &VariantTally, limits: &VariantLimits) {
    let figures = [
        ("call_rate", &tally.missing_rate, limits.max_missing, "Share of calls missing", "their missing calls"),
        (
            "minor_allele",
            &tally.minor_count,
            limits.min_count.map(f64::log10),
            "log10 copies of the minor allele",
            "the copies of their minor allele, with none at −0.3",
        ),
        (
            "missingness",
            &tally.missingness,
            limits.missingness_p.map(|p| -p.log10()),
            "−log10 p of missingness by trait",
            "how their missing calls depend on the trait",
        ),
        (
            "hardy_weinberg",
            &tally.inbreeding,
            None,
            "Inbreeding coefficient F",
            "F, which is 0 in Hardy–Weinberg equilibrium and 1 with no heterozygote; rare ones that pass are not shown",
        ),
    ];
    for (name, histogram, limit, title, by) in figures {
        if histogram.passed.iter().chain(&histogram.failed).any(|&count| count > 0) {
            let rule = limit.filter(|limit| limit.is_finite()).map(|limit| Layer::Rule(0, limit));
            let ruled = if rule.is_some() { " The dashed line is the limit." } else { "" };
            let caption = format!("The variants by {by}.{ruled}");
            report.figure(&format!("qc.variant_{name}"), caption, bars(histogram, title).with_all(rule));
        }
    }
}

/// Counts are on a log scale, so that a few failures show beside a million that pass.
fn bars<'a>(histogram: &Histogram, title: &str) -> Chart<'a> {
    let layer = |color: Color, counts: &[u64], others: &[u64], shared: [f64; 2]| {
        let mut bars = Vec::new();
        for (step, (&count, &other)) in counts.iter().zip(others).enumerate() {
            let ends = if other > 0 { shared } else { [0.04, 0.96] };
            if count > 0 {
                bars.push((
                    ends.map(|end| histogram.start + (step as f64 + end) * histogram.step),
                    (1.0 + count as f64).log10(),
                ));
            }
        }
        Layer::bars(color, bars)
    };
    let has_failures = histogram.failed.iter().any(|&count| count > 0);
    Chart::new(Axis::numbers(title), Axis::from_zero("log10 (variants + 1)"))
        .sized(420.0, 220.0)
        .with(layer(Color::BLUE, &histogram.passed, &histogram.failed, [0.04, 0.5]))
        .with(layer(Color::RED, &histogram.failed, &histogram.passed, [0.5, 0.96]))
        .keyed("", has_failures.then(|| (Marker::dot(Color::RED, 3.6), "fails".into())))
}
