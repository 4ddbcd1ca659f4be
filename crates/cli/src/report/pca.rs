//! The report of a PCA.

use eigene_io::output::{percent, significant};
use eigene_io::{Features, Variants};
use eigene_linalg::RowMatrix;
use eigene_model::names::count;
use eigene_model::order;
use eigene_pca::cohort::Role;
use eigene_pca::kinship::Measure;
use eigene_pca::matrix::Scale;

use super::Report;
use super::figures::{self, Groups};
use crate::analysis::gwas::Genome;
use crate::analysis::pca::{Cohort, Input, NamedRegion, Outcome};
use crate::plot::{Axis, Chart, Color, Layer, Marker, Point, thin};

/// The PCs that get a plot of their loadings.
const LOADED: usize = 4;
/// The size of a plot of loadings, in pixels.
const STRIP: [f64; 2] = [900.0, 170.0];
/// A column is said to go with a PC when it explains this share of it, at a p-value this small.
const GOES_WITH: (f64, f64) = (0.3, 1e-3);

/// What was decomposed, what the PCs explain, and what they go with.
pub fn findings(outcome: &Outcome) -> Vec<String> {
    let (components, shares) = (&outcome.components, &outcome.saved.variance_explained);
    let noun = if matches!(outcome.input, Input::Matrix(..)) { "feature" } else { "variant" };
    let projected = Some(outcome.samples.len() - components.eigenvectors.nrows())
        .filter(|&more| more > 0)
        .map(|more| format!(", with {} projected on them", count(more, "more sample")));
    let first = shares
        .iter()
        .take(2)
        .enumerate()
        .map(|(pc, share)| format!("PC{} explains {}", pc + 1, percent(*share)))
        .collect::<Vec<_>>()
        .join(" and ");
    let standing = match outcome.noise.significant {
        0 => "No PC stands above the noise".into(),
        all if all == components.count() => {
            format!("Each of the {} stands above the noise, and more may", count(all, "PC"))
        }
        1 => format!("Of the {} PCs, only the first stands above the noise", components.count()),
        some => format!("Of the {} PCs, the first {some} stand above the noise", components.count()),
    };
    let mut findings = vec![
        format!(
            "The PCs rest on {} and {}{}.",
            count(components.eigenvectors.nrows(), "sample"),
            count(components.loadings.nrows(), noun),
            projected.unwrap_or_default()
        ),
        format!("{first} of the variance. {standing}."),
    ];
    for column in &outcome.columns {
        let strong = column.explained.iter().zip(1..).filter_map(|(own, pc)| {
            own.filter(|own| own.r_squared >= GOES_WITH.0 && own.test.p_value.value() < GOES_WITH.1)
                .map(|own| (own, pc))
        });
        let strong: Vec<String> =
            strong.take(3).map(|(own, pc)| format!("{} of PC{pc}", percent(own.r_squared))).collect();
        findings.extend(
            (!strong.is_empty())
                .then(|| format!("{} accounts for {}.", column.name, eigene_model::names::list(strong))),
        );
    }
    findings
}

/// The steps that were taken on genotypes.
fn cohort_methods(cohort: &Cohort) -> Vec<String> {
    let (steps, mut methods) = (&cohort.steps, Vec::new());
    methods.extend(
        steps
            .max_variant_missing
            .map(|most| format!("Variants with over {} of calls missing were removed.", percent(most))),
    );
    methods.extend(
        steps
            .min_maf
            .map(|least| format!("Variants with a minor allele frequency under {} were removed.", percent(least))),
    );
    methods.extend(
        steps
            .max_sample_missing
            .map(|most| format!("Samples with over {} of calls missing were set aside.", percent(most))),
    );
    methods.extend(
        steps.pruning.map(|own| {
            format!("Variants were pruned to r² ≤ {} within {} kb.", own.r_squared, own.window as f64 / 1e3)
        }),
    );
    methods.extend(cohort.kinship.applied.zip(cohort.kinship.relatives.as_ref()).map(|(most, found)| {
        let measure = if found.measure == Measure::King {
            "KING-robust kinship (Manichaikul et al. 2010)"
        } else {
            "kinship by allele sharing"
        };
        format!("Samples were set aside until no pair had {measure} over {most}.")
    }));
    methods.push("Autosomal genotypes were scaled by their allele frequency, with missing calls at the mean, and decomposed (Price et al. 2006).".into());
    methods.extend((steps.region_rounds > 0).then(|| {
        "Regions that dominated a PC were looked for in the loadings and, where few, removed (Privé et al. 2020)."
            .into()
    }));
    methods.extend(cohort.roles.iter().any(|role| *role != Role::Fitted).then(|| {
        "Samples that were set aside were projected, with a correction for shrinkage (Lee et al. 2010).".into()
    }));
    methods
}

fn methods(outcome: &Outcome) -> Vec<String> {
    let mut methods = match (&outcome.input, &outcome.saved.features) {
        (Input::Genotypes(cohort), _) => cohort_methods(cohort),
        (Input::Matrix(scale, _), features) => {
            let counted = matches!(features, Features::Rows { reference: Some(_), .. });
            let counted = counted.then(|| "Counts were filtered (Chen et al. 2016), normalised by TMM (Robinson and Oshlack 2010) and taken as log2 counts per million.".into());
            let rows = match scale {
                Scale::Standard => "centred and scaled to unit variance",
                Scale::Center => "centred",
                Scale::None => "neither centred nor scaled",
            };
            counted.into_iter().chain([format!("Features were {rows}, with missing values at the mean, and decomposed into principal components (Jolliffe 2002).")]).collect()
        }
    };
    let worst = outcome.components.residuals.iter().copied().fold(0.0, f64::max);
    methods.push(format!(
        "The largest relative residual of a PC is {}. PCs were held against the noise as by Patterson et al. 2006.",
        significant(worst, 2)
    ));
    methods
}

pub fn report(outcome: &Outcome, colored: bool) -> Report<'_> {
    let (components, samples, preview) = (&outcome.components, &outcome.samples, &outcome.preview);
    let mut report = Report::new("Principal components".into(), findings(outcome), methods(outcome));
    let groups = Groups::new(
        outcome.columns.first().filter(|_| colored).map(|column| (column.name.as_str(), &column.values)),
        samples.len(),
    );
    for pcs in figures::pc_pairs(components.count()) {
        let point =
            |i: usize| Point { at: figures::pc_point(outcome.scores.as_ref(), i, pcs), name: Some(&samples[i]) };
        let chart = groups.draw(figures::pc_axes(pcs, &outcome.saved.variance_explained), point);
        report.figure(
            &format!("scores.PC{}_PC{}", pcs[0] + 1, pcs[1] + 1),
            format!("The samples on PC{} and PC{}.", pcs[0] + 1, pcs[1] + 1),
            chart,
        );
    }
    let bars = |pcs: std::ops::Range<usize>| {
        pcs.map(|pc| ([-0.4, 0.4].map(|side| pc as f64 + side), 100.0 * outcome.saved.variance_explained[pc]))
    };
    let scree = Chart::new(
        Axis::categories("PC", (1..=components.count()).map(|pc| pc.to_string())),
        Axis::from_zero("Variance explained (%)"),
    )
    .with(Layer::bars(Color::BLUE, bars(0..outcome.noise.significant)))
    .with(Layer::bars(Color::GREY, bars(outcome.noise.significant..components.count())));
    report.figure("scree", "The variance that each PC explains. Grey ones do not stand above the noise.", scree);

    let (values, title) = (
        preview.original.values().iter().copied(),
        if matches!(outcome.input, Input::Matrix(..)) { "Value" } else { "Copies of the alternative allele" },
    );
    let part = if preview.samples.len() < samples.len() || preview.original.nrows() < components.loadings.nrows() {
        format!(
            " It shows {} and {}, evenly spaced.",
            count(preview.original.nrows(), "row"),
            count(preview.samples.len(), "sample")
        )
    } else {
        String::new()
    };
    let histogram = match &outcome.input {
        Input::Matrix(..) => figures::histogram(values, None, 50, [title, "Values"]),
        Input::Genotypes(_) => {
            let bars = [0.0, 1.0, 2.0].map(|copies| {
                ([copies - 0.4, copies + 0.4], values.clone().filter(|&value| value == copies).count() as f64)
            });
            Chart::new(Axis::categories(title, ["0", "1", "2"]), Axis::from_zero("Calls"))
                .sized(420.0, 260.0)
                .with(Layer::bars(Color::BLUE, bars))
        }
    };
    report.figure("values", format!("The values that were decomposed, before scaling.{part}"), histogram);
    report.figure(
        "matrix",
        format!("The scaled matrix, in the order of the input.{part}"),
        figures::matrix_map(&preview.standardized, components.loadings.nrows()),
    );
    let by_first_pc = order(&preview.samples.iter().map(|&sample| outcome.scores[(sample, 0)]).collect::<Vec<_>>());
    let related = RowMatrix::from_fn(by_first_pc.len(), by_first_pc.len(), |i, j| {
        preview.relatedness[(by_first_pc[i], by_first_pc[j])]
    });
    let [x, y] = [(); 2].map(|()| Axis::stretches("Samples by PC1", Vec::new()));
    report.figure(
        "relatedness",
        format!("R = XᵀX/L, with the samples in the order of PC1.{part}"),
        figures::heat_map(&related.rows().collect::<Vec<_>>(), x, y.reversed(), "R"),
    );

    for pc in 0..components.count().min(LOADED) {
        let (loadings, title) = (components.loadings.col_as_slice(pc), format!("Loading on PC{}", pc + 1));
        let (caption, chart) = match (&outcome.input, &outcome.saved.features) {
            (Input::Genotypes(cohort), Features::Variants(variants)) => {
                let marked = if cohort.regions.iter().any(|region| region.removed) {
                    " Regions that were removed are marked in red."
                } else {
                    ""
                };
                (
                    format!("The loadings of PC{} along the genome.{marked}", pc + 1),
                    genome_loadings(cohort, variants, loadings, title),
                )
            }
            _ => {
                let points = Layer::dots(
                    Marker::among(Color::BLUE, loadings.len()),
                    loadings.iter().zip(1..).map(|(&loading, row)| [f64::from(row), loading]),
                );
                (
                    format!("The loadings of PC{} along the rows.", pc + 1),
                    Chart::new(Axis::numbers("Row"), Axis::numbers(title)).with(points),
                )
            }
        };
        report.figure(
            &format!("loadings.PC{}", pc + 1),
            caption,
            chart.sized(STRIP[0], STRIP[1]).with(Layer::Rule(1, 0.0)),
        );
    }
    report.table("Eigenvalues", &outcome.eigenvalue_table());
    outcome
        .column_table()
        .inspect(|table| report.table("The share of each PC that a column of the sheet explains", table));
    report.table("Scores", &outcome.score_table());
    report
}

fn genome_loadings<'a>(cohort: &Cohort, variants: &Variants, loadings: &[f64], title: String) -> Chart<'a> {
    let genome = Genome::new(variants, 0..variants.len());
    let ((axis, shade), reach) =
        (figures::genome_axis(&genome), loadings.iter().fold(0.0f64, |reach, loading| reach.max(loading.abs())));
    let removed = cohort.regions.iter().filter(|region| region.removed).filter_map(
        |NamedRegion { chromosome: name, region, .. }| {
            genome.place(name, region.start.position).zip(genome.place(name, region.end))
        },
    );
    let bands = removed
        .map(|(start, end)| [start - 0.001, end + 0.001].map(|place| place.clamp(0.0, 1.0)))
        .map(|[left, right]| vec![[left, -reach], [left, reach], [right, reach], [right, -reach]]);
    // Millions of points are not held for the chart to thin: one to a pixel is all that it could show.
    let points = variants.loci().iter().zip(loadings).map(|(&locus, &loading)| [genome.place_of(locus), loading]);
    let pixels =
        points.map(|at| ([at[0] * STRIP[0], at[1].midpoint(reach) / reach * STRIP[1]], Point { at, name: None }));
    let points = thin(pixels, STRIP, 1.0).map(|(_, point)| point);
    Chart::new(axis, Axis::numbers(title))
        .with_all(figures::genome_points(points, shade, 1.8))
        .with(Layer::Shapes(Color::RED, bands.collect()))
}

/// The report of `--prune-only`.
pub fn selection_report<'a>(kept: usize) -> Report<'a> {
    let methods = vec!["Autosomal variants were filtered and pruned as listed above, and no PCs were computed.".into()];
    Report::new("Variants for a PCA".into(), vec![format!("{} remain.", count(kept, "variant"))], methods)
}
