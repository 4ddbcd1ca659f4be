//! Saying why a design cannot estimate a contrast.

use eigene_linalg::{Alias, OrderedQr};

use super::Design;
use crate::cross_table::{CrossTable, SHOWN};
use crate::error::{Error, refuse};
use crate::names;

impl Design {
    /// Refuses a contrast outside the row space of X, of which `qr` is the decomposition.
    pub(crate) fn require_estimable(&self, qr: &OrderedQr, label: &str, coefficients: &[f64]) -> Result<(), Error> {
        let spec = self.spec();
        if coefficients.len() != spec.column_names().len() {
            refuse!("`{label}` was made for another design");
        }
        let Some(alias) = qr.obstacle_to(coefficients) else { return Ok(()) };
        let involved = || [alias.column].into_iter().chain(alias.combination.iter().map(|&(column, _)| column));
        let mut factors: Vec<usize> = Vec::new();
        for variable in involved().filter_map(|column| spec.term_of(column)).flat_map(|term| term.variables()) {
            if self.factor(variable).is_some() && !factors.contains(&variable) {
                factors.push(variable);
            }
        }
        let table = factors.get(..2).and_then(|pair| self.cross_table([pair[0], pair[1]])).map(Box::new);
        Err(Error::NotEstimable { contrast: label.into(), reason: self.explain(alias), table })
    }

    fn explain(&self, alias: &Alias) -> String {
        let spec = self.spec();
        let term =
            |column| spec.term_of(column).map_or("the intercept".to_owned(), |term| format!("`{}`", term.label()));
        let own = term(alias.column);
        let mut others: Vec<String> =
            alias.combination.iter().map(|&(column, _)| term(column)).filter(|other| *other != own).collect();
        others.dedup();
        if others.len() > 1 && spec.has_intercept() {
            others.retain(|other| *other != term(0));
        }
        let is_margin = |&(column, _): &(usize, f64)| {
            spec.term_of(column).is_none_or(|other| {
                spec.term_of(alias.column).is_some_and(|own| own.label() == other.label() || own.contains(other))
            })
        };
        if spec.term_of(alias.column).is_some_and(|term| term.parts.len() > 1)
            && alias.combination.iter().all(is_margin)
        {
            format!("it needs a combination of {own} that the data do not have")
        } else if others.is_empty() {
            format!("the data say nothing of `{}`", spec.column_names()[alias.column])
        } else {
            format!("{own} is confounded with {}, so the data cannot tell their effects apart", names::list(others))
        }
    }

    fn cross_table(&self, variables: [usize; 2]) -> Option<CrossTable> {
        let (side, top) = (self.factor(variables[0])?, self.factor(variables[1])?);
        let levels = [side, top].map(|factor| factor.levels().iter().take(SHOWN).cloned().collect::<Vec<_>>());
        let mut counts = vec![vec![0; levels[1].len()]; levels[0].len()];
        for &row in self.rows() {
            if let Some(count) = counts.get_mut(side.code(row)?).and_then(|counts| counts.get_mut(top.code(row)?)) {
                *count += 1;
            }
        }
        Some(CrossTable {
            factors: variables.map(|variable| self.spec().variables()[variable].name().to_owned()),
            levels,
            counts,
        })
    }
}
