//! Estimates as tables, and how a design was read.

use eigene_io::output::ResultTable;
use eigene_model::names::{count, list};
use eigene_model::{Contrast, Design, Estimate, FoldChange, PValue, Reading};

use super::Account;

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
pub(super) fn describe_variables(design: &Design, account: &mut Account) {
    let variables = design.spec().variables();
    let numbers: Vec<&str> =
        variables.iter().filter(|variable| variable.levels().is_none()).map(|variable| variable.label()).collect();
    for variable in variables {
        if let Reading::Factor(levels) = variable.reading() {
            account.choose(format!(
                "{} is a factor with {}: {} (the reference){}",
                variable.label(),
                count(levels.len(), "level"),
                levels[0],
                match &levels[1..] {
                    [other] => format!(" and {other}"),
                    others => format!(", {}", list(others)),
                }
            ));
        }
    }
    if !numbers.is_empty() {
        account.choose(format!("{} {} numeric", list(&numbers), if numbers.len() == 1 { "is" } else { "are" }));
    }
}
