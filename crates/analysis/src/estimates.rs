//! Estimates as tables, and how a design was read.

use eigene_io::output::ResultTable;
use eigene_model::{Contrast, Design, Estimate, FoldChange, PValue, Reading};

use crate::account::{Account, Choice};

/// A contrast or mean with its test; `None` if it cannot be estimated.
#[derive(Debug, Clone)]
pub struct Tested {
    /// What was estimated.
    pub contrast: Contrast,
    /// The result.
    pub estimate: Option<Estimate>,
}

/// Adds the columns that every estimate has, and the fold change if any row has one.
pub fn estimate_table<'a>(
    table: ResultTable<'a>,
    estimate: impl Fn(usize) -> Option<Estimate> + Copy + Send + Sync + 'a,
) -> ResultTable<'a> {
    let number = move |part: fn(Estimate) -> f64| move |row| estimate(row).map_or(f64::NAN, part);
    let ratio = move |part: fn(FoldChange) -> f64| {
        move |row| estimate(row).and_then(|own| own.fold_change).map_or(f64::NAN, part)
    };
    let table = table
        .with("estimate", number(|own| own.estimate))
        .with("std_error", number(|own| own.std_error))
        .with("statistic", number(|own| own.statistic))
        .with("df", number(|own| own.df))
        .with("p_value", move |row| estimate(row).map_or(PValue::MISSING, |own| own.p_value))
        .with("conf_low", number(|own| own.conf_low))
        .with("conf_high", number(|own| own.conf_high));
    if (0..table.rows()).filter_map(estimate).all(|own| own.fold_change.is_none()) {
        return table;
    }
    table
        .with("fold_change", ratio(|own| own.estimate))
        .with("fold_change_low", ratio(|own| own.low))
        .with("fold_change_high", ratio(|own| own.high))
}

/// Records how each variable was read.
pub(crate) fn describe_variables(design: &Design, account: &mut Account) {
    let mut numeric = Vec::new();
    for variable in design.spec().variables() {
        let label = variable.label().to_owned();
        match variable.reading() {
            Reading::Factor(levels) => account.note(Choice::Factor { variable: label, levels: levels.to_vec() }),
            Reading::Numbers(_) => numeric.push(label),
        }
    }
    if !numeric.is_empty() {
        account.note(Choice::Numeric(numeric));
    }
}

/// Records where marginal means hold the numeric covariates.
pub(crate) fn describe_holding(design: &Design, account: &mut Account) {
    let means: Vec<(String, f64)> = design.spec().covariate_means().map(|(name, mean)| (name.into(), mean)).collect();
    if !means.is_empty() {
        account.note(Choice::HeldAt(means));
    }
}
