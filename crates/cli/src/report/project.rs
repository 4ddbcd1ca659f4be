//! The report of a projection.

use eigene_io::output::percent;
use eigene_model::names::count;
use eigene_pca::Correction;

use super::Report;
use super::figures::{self, Groups};
use crate::analysis::project::Outcome;
use crate::plot::{Color, Layer, Marker, Point};

pub fn report(outcome: &Outcome, correction: Correction) -> Report<'_> {
    let (samples, scores) = (&outcome.samples, outcome.projection.scores.as_ref());
    let coverage = outcome.projection.coverage.iter().sum::<f64>() / samples.len() as f64;
    let finding = format!(
        "Placed {} on {}, with values for {} of the model's features on average.",
        count(samples.len(), "sample"),
        count(scores.ncols(), "PC"),
        percent(coverage)
    );
    let corrected = if correction == Correction::Full {
        " Scores were fitted by least squares to the values present, and corrected for the shrinkage of samples that were not in the fit (Lee et al. 2010)."
    } else {
        ""
    };
    let mut report = Report::new(
        "Projection on saved PCs".into(),
        vec![finding],
        vec![format!(
            "New samples were scaled as the fitted ones were, and multiplied by the saved loadings.{corrected}"
        )],
    );
    let groups = Groups::new(outcome.color.as_ref().map(|(name, column)| (name.as_str(), column)), samples.len());
    for pcs in figures::pc_pairs(scores.ncols()) {
        let mut chart = figures::pc_axes(pcs, &outcome.variance_explained);
        if let Some(reference) = &outcome.reference {
            let marker = Marker::among(Color(0xc8c8c8), reference.samples.len());
            let points = (0..reference.samples.len()).map(|i| figures::pc_point(reference.values.as_ref(), i, pcs));
            let new = groups.title.is_empty().then(|| (groups.keys[0].0, "new".into()));
            chart = chart
                .with(Layer::dots(marker, points))
                .keyed("", [(marker, "reference".into())].into_iter().chain(new));
        }
        let chart = groups.draw(chart, |i| Point { at: figures::pc_point(scores, i, pcs), name: Some(&samples[i]) });
        report.figure(
            &format!("scores.PC{}_PC{}", pcs[0] + 1, pcs[1] + 1),
            format!("The new samples on PC{} and PC{}.", pcs[0] + 1, pcs[1] + 1),
            chart,
        );
    }
    report.table("Scores", &outcome.score_table());
    report
}
