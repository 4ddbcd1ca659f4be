//! The report of a t test.

use eigene_io::output::significant;
use eigene_model::{Alpha, Comparison, TTestKind, normal_scores};

use super::{Report, figures, sentence};
use crate::analysis::ttest::{Outcome, Plan};
use crate::display;
use crate::plot::Layer;

/// The result in one sentence.
pub fn finding(outcome: &Outcome, alpha: Alpha) -> String {
    let test = &outcome.test;
    let side = |group: usize| format!("{} {}", test.factor.as_deref().unwrap_or_default(), test.groups[group].level);
    let comparison = (test.groups.len() == 2).then(|| Comparison { other: side(1), reference: side(0), within: None });
    sentence("The mean", comparison.as_ref(), &test.estimate, alpha)
}

pub fn report<'a>(plan: &Plan, outcome: &Outcome) -> Report<'a> {
    let (test, level) = (&outcome.test, display::level(plan.alpha));
    let response = plan.formula.response_label().unwrap_or_default();
    let citation = if test.kind == TTestKind::Welch { "Welch 1947" } else { "Student 1908" };
    let mut methods = vec![format!(
        "{} ({citation}) of {}, two-sided, against {}, on {} degrees of freedom.",
        outcome.method(),
        plan.formula,
        plan.null,
        significant(test.estimate.df, 4)
    )];
    methods.extend(
        test.estimate
            .fold_change
            .map(|_| "The estimate and its interval were transformed back from the log scale.".into()),
    );
    let mut report =
        Report::new(format!("{}: {}", outcome.method(), plan.formula), vec![finding(outcome, plan.alpha)], methods);

    let groups: Vec<_> =
        test.groups.iter().map(|group| (group.level.clone(), group.values.clone(), Some(group.mean))).collect();
    let strips = figures::strips(&groups, [test.factor.as_deref().unwrap_or_default(), &response]);
    report.figure("groups", format!("The values of each group, and its mean with a {level} interval."), strips);
    let estimate = figures::intervals(&[(&outcome.label(), test.estimate)], &response);
    report.figure("estimate", format!("The estimate with its {level} interval."), estimate);
    let (fitted, residuals) = (test.fitted(), test.standardized_residuals());
    let against_fitted =
        figures::scatter(&fitted, residuals.iter().copied(), ["Fitted value", "Standardised residual"])
            .with(Layer::Rule(1, 0.0));
    report.figure(
        "residuals",
        "What is left once the means are taken away. A far point deserves a second look.",
        against_fitted,
    );
    report.figure(
        "normal_qq",
        "The residuals against a normal sample. They follow the line if the errors are normal.",
        figures::normal_qq(&normal_scores(&residuals), &residuals),
    );
    report.table("Test", &display::estimates(outcome.table(), plan.alpha));
    report.table("Groups", &outcome.groups());
    report
}
