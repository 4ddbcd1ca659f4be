//! The report of the tests of every gene.

use eigene_io::output::significant;
use eigene_model::genes::{ContrastTable, Normalization, ValueKind};
use eigene_model::names::{count, thousands};
use eigene_model::{Adjustment, Alpha, Column, Contrast};

use super::Report;
use super::figures::{self, Groups};
use crate::analysis::de::{Outcome, Plan};
use crate::plot::{Axis, Chart, Color, Layer, Marker, Point};

/// Contrasts, and variables of the design, that get figures. Every contrast has its table.
const MOST_SHOWN: usize = 8;
/// The top genes that are named on hovering, that are labelled, and that the heat map shows.
const NAMED: usize = 300;
const LABELLED: usize = 8;
const MAPPED: usize = 30;
/// Samples that the heat map shows.
const MAPPED_SAMPLES: usize = 300;

/// "Status lactate against Status pregnant, at CellType basal".
fn sides(contrast: &Contrast) -> String {
    contrast.comparison.as_ref().map_or_else(
        || contrast.label.clone(),
        |own| {
            format!(
                "{} against {}{}",
                own.other,
                own.reference,
                own.within.as_ref().map(|within| format!(", at {within}")).unwrap_or_default()
            )
        },
    )
}

/// How many genes were tested, and how many differ in each contrast and term.
pub fn findings(outcome: &Outcome, alpha: Alpha) -> Vec<String> {
    let (kept, total) = (thousands(outcome.prepared.genes.len()), count(outcome.matrix.features.len(), "gene"));
    let mut findings =
        vec![format!("{kept} of {total} were kept and tested in {}.", count(outcome.matrix.samples.len(), "sample"))];
    for (contrast, table) in outcome.hypotheses.contrasts.iter().zip(&outcome.tests.contrasts) {
        let (up, down) = table.up_and_down(alpha);
        findings.push(format!(
            "{}: {} at adjusted p < {}, {} up and {} down.",
            sides(contrast),
            count(up + down, "gene"),
            alpha.get(),
            thousands(up),
            thousands(down)
        ));
    }
    for (term, table) in outcome.terms.iter().zip(&outcome.tests.joint) {
        let significant = table.tests.iter().filter(|test| test.adjusted.value() < alpha.get()).count();
        findings.push(format!("{term}, by F test: {} at adjusted p < {}.", count(significant, "gene"), alpha.get()));
    }
    findings
}

fn methods(plan: &Plan, outcome: &Outcome) -> Vec<String> {
    let mut methods = vec![match outcome.kind {
        ValueKind::Counts => "Genes with too few counts were removed (Chen et al. 2016), libraries were normalised by TMM (Robinson and Oshlack 2010), and log2 counts per million were given voom weights (Law et al. 2014).",
        ValueKind::Abundances => "Abundances were taken as log2(x + 1), and any prior variance followed the mean.",
        ValueKind::Intensities => "Intensities were taken as log2, with zeros as missing.",
        ValueKind::Proportions => "Proportions were taken as log2(p / (1 − p)).",
        ValueKind::Log | ValueKind::Plain => "The values were used as given.",
    }.to_owned()];
    match plan.normalization {
        Normalization::None => {}
        Normalization::Median => methods.push("Samples were shifted to the same median.".into()),
        Normalization::Quantile => methods.push("Samples were quantile-normalised (Bolstad et al. 2003).".into()),
    }
    methods.push(format!("The linear model {} was fitted to each gene on its own observed samples.", plan.formula));
    let block = plan.block.as_ref().zip(outcome.fits.correlation);
    methods.extend(block.map(|(name, value)| {
        format!(
            "Samples with the same {name} were given a consensus correlation of {} (Smyth et al. 2005).",
            significant(value, 3)
        )
    }));
    methods.push(match plan.tests.moderation.zip(outcome.tests.prior.as_ref()) {
        None => "Variances were not moderated.".into(),
        Some((how, prior)) => format!(
            "Variances were moderated by empirical Bayes (Smyth 2004){}{}, with {} prior degrees of freedom.",
            if how.trend { ", toward a trend on the mean" } else { "" },
            if how.robust { ", robustly (Phipson et al. 2016)" } else { "" },
            significant(prior.typical_df, 4)
        ),
    });
    methods.extend((plan.tests.threshold > 0.0).then(|| {
        format!("Contrasts were tested against a size of {} (McCarthy and Smyth 2009).", plan.tests.threshold)
    }));
    methods.push(format!(
        "P-values were {} within each table.",
        match plan.tests.adjustment {
            Adjustment::BenjaminiHochberg => "adjusted for the false discovery rate (Benjamini and Hochberg 1995)",
            Adjustment::BenjaminiYekutieli => "adjusted for the false discovery rate (Benjamini and Yekutieli 2001)",
            Adjustment::Holm => "adjusted by Holm's method (Holm 1979)",
            Adjustment::Bonferroni => "adjusted by Bonferroni's method",
            Adjustment::None => "not adjusted",
        }
    ));
    methods
}

pub fn report<'a>(plan: &Plan, outcome: &'a Outcome) -> Report<'a> {
    let (alpha, samples) = (plan.tests.alpha, &outcome.matrix.samples);
    let mut report = Report::new(
        format!("Differential expression: {}", plan.formula),
        findings(outcome, alpha),
        methods(plan, outcome),
    );
    let variables = outcome.variables();
    if let Some(components) = &outcome.components {
        let scores = components.scores();
        for (name, column) in variables.iter().take(MOST_SHOWN) {
            let point = |i: usize| Point { at: figures::pc_point(scores.as_ref(), i, [0, 1]), name: Some(&samples[i]) };
            let chart = Groups::new(Some((name, column)), samples.len())
                .draw(figures::pc_axes([0, 1], &components.variance_explained()), point);
            report.figure(
                &format!("pca.{name}"),
                format!("The samples on the first PCs of the most variable genes, by {name}."),
                chart,
            );
        }
    }
    if let Some(libraries) = &outcome.prepared.libraries {
        let bars = libraries
            .sizes
            .iter()
            .zip(0..)
            .map(|(size, place)| ([-0.42, 0.42].map(|side| f64::from(place) + side), size / 1e6));
        let chart = Chart::new(Axis::categories("", samples), Axis::from_zero("Millions of counts"))
            .sized((17.0 * samples.len() as f64).clamp(420.0, 900.0), 240.0);
        report.figure(
            "library_sizes",
            "Each sample's counts in the genes that were kept.",
            chart.with(Layer::bars(Color::BLUE, bars)),
        );
    }
    report.figure(
        "mean_variance",
        "Each gene's spread against its mean, and the trend or prior that the tests use.",
        mean_variance(outcome),
    );

    let unit = if outcome.kind == ValueKind::Plain { "Effect" } else { "log2 fold change" };
    for (place, (contrast, table)) in
        outcome.hypotheses.contrasts.iter().zip(&outcome.tests.contrasts).enumerate().take(MOST_SHOWN)
    {
        let (name, sides) = (&contrast.name, sides(contrast));
        let effect = contrast
            .comparison
            .as_ref()
            .map_or(format!("{unit}: {name}"), |own| format!("{unit}, {} vs {}", own.other, own.reference));
        let volcano = Chart::new(Axis::numbers(&effect), Axis::from_zero("−log10 p"));
        report.figure(
            &format!("volcano.{name}"),
            format!("Volcano plot of {sides}."),
            draw_genes(volcano, outcome, table, alpha, |gene| {
                [table.tests[gene].estimate, table.tests[gene].p_value.minus_log10()]
            }),
        );
        let ma = draw_genes(
            Chart::new(Axis::numbers("Mean value"), Axis::numbers(&effect)).sized(420.0, 380.0),
            outcome,
            table,
            alpha,
            |gene| [outcome.fits.means[gene], table.tests[gene].estimate],
        );
        report.figure(&format!("ma.{name}"), format!("MA plot of {sides}."), ma.with(Layer::Rule(1, 0.0)));
        let histogram = figures::histogram(
            table.tests.iter().map(|test| test.p_value.value()),
            Some([0.0, 1.0]),
            40,
            ["p-value", "Genes"],
        );
        report.figure(
            &format!("p_values.{name}"),
            format!("The p-values of {sides}. A sound model gives a level floor, with true effects piled at the left."),
            histogram,
        );
        report.figure(
            &format!("top_genes.{name}"),
            format!("The top genes of {sides}, each about its own mean. Grey is missing."),
            top_genes(outcome, table, &variables),
        );
        report.table(format!("Top genes: {sides}"), &outcome.contrast_table(place).without(&["SE", "df", "n", "note"]));
    }
    outcome.terms.iter().enumerate().take(MOST_SHOWN).for_each(|(place, term)| {
        report.table(format!("Top genes: {term}"), &outcome.term_table(place).without(&["note"]))
    });
    report
}

fn mean_variance<'a>(outcome: &Outcome) -> Chart<'a> {
    let (fits, title) = (&outcome.fits, "√ residual standard deviation");
    let (chart, line) = match &fits.mean_variance {
        Some(voom) => (
            figures::scatter(&voom.log_counts, voom.root_std_devs.iter().copied(), ["Mean log2 count", title]),
            voom.trend.x.iter().zip(&voom.trend.y).map(|(&x, &y)| [x, y]).collect(),
        ),
        None => {
            let along = outcome.tests.prior.iter().flat_map(|prior| {
                (0..fits.means.len())
                    .step_by(fits.means.len().div_ceil(1000))
                    .map(|gene| [fits.means[gene], prior.variances[gene].powf(0.25)])
            });
            let mut line: Vec<[f64; 2]> = along.collect();
            line.sort_by(|a, b| a[0].total_cmp(&b[0]));
            (
                figures::scatter(
                    &fits.means,
                    fits.variances.iter().map(|variance| variance.sqrt().sqrt()),
                    ["Mean value", title],
                ),
                line,
            )
        }
    };
    chart.with(Layer::Lines(Color::RED, 2.2, vec![line]))
}

/// Every gene at `at(gene)`, coloured by its verdict, with the top ones named.
fn draw_genes<'a>(
    chart: Chart<'a>,
    outcome: &'a Outcome,
    table: &ContrastTable,
    alpha: Alpha,
    at: impl Fn(usize) -> [f64; 2],
) -> Chart<'a> {
    let (mut points, ln_alpha) = ([Vec::new(), Vec::new(), Vec::new()], alpha.get().ln());
    for (rank, &gene) in table.ranking.iter().enumerate() {
        let test = &table.tests[gene];
        points[if test.adjusted.ln() < ln_alpha { 1 + usize::from(test.estimate > 0.0) } else { 0 }]
            .push(Point { at: at(gene), name: (rank < NAMED).then(|| outcome.label(gene)) });
    }
    let markers = [Color::GREY, Color::BLUE, Color::RED].map(|color| Marker::among(color, table.tests.len()));
    let keys = [(2, "up"), (1, "down"), (0, "neither")].map(|(verdict, name)| (markers[verdict], name.to_owned()));
    let top = table.ranking.iter().take(LABELLED).filter(|&&gene| table.tests[gene].adjusted.ln() < ln_alpha);
    chart
        .with_all(markers.into_iter().zip(points).map(|(marker, points)| Layer::Points(marker, points)))
        .keyed("", keys)
        .labelled(top.map(|&gene| (at(gene), outcome.label(gene))))
}

/// The top genes, the raised ones first, over the samples in the order of their groups.
fn top_genes<'a>(outcome: &Outcome, table: &ContrastTable, variables: &[(String, Column)]) -> Chart<'a> {
    let mut genes: Vec<usize> = table.ranking.iter().copied().take(MAPPED).collect();
    genes.sort_by_key(|&gene| table.tests[gene].estimate < 0.0);
    let factors: Vec<_> = variables.iter().map(|(_, column)| column.to_factor()).collect();
    let mut samples: Vec<usize> = (0..outcome.matrix.samples.len()).collect();
    samples.sort_by_cached_key(|&sample| factors.iter().map(|factor| factor.code(sample)).collect::<Vec<_>>());
    let samples: Vec<usize> = samples.iter().copied().step_by(samples.len().div_ceil(MAPPED_SAMPLES)).collect();
    let rows: Vec<Vec<f64>> = genes
        .iter()
        .map(|&gene| {
            samples.iter().map(|&sample| outcome.prepared.values.row(gene)[sample] - outcome.fits.means[gene]).collect()
        })
        .collect();
    let groups: Vec<_> =
        variables.iter().zip(&factors).filter(|((_, column), _)| matches!(column, Column::Factor(_))).take(2).collect();
    let group = |&sample: &usize| {
        Some(groups.iter().filter_map(|(_, factor)| factor.label(sample)).collect::<Vec<_>>().join(", "))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| outcome.matrix.samples[sample].clone())
    };
    let x = Axis::runs(
        format!("Samples by {}", variables.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")),
        &samples.iter().map(group).collect::<Vec<_>>(),
    );
    let y = Axis::categories("", genes.iter().map(|&gene| outcome.label(gene))).reversed();
    figures::heat_map(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>(), x, y, "")
        .sized(360.0, (16.0 * genes.len() as f64).max(120.0))
}
