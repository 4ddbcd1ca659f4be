//! Terms, and the coding of their factors as columns.

use std::ops::Range;

use super::variable::{Reading, Variable};
use crate::error::{Error, refuse};
use crate::formula::MOST_TERMS;
use crate::names::thousands;

/// How the levels of a factor become columns where one of them is redundant.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Coding {
    /// Each level against the first: R's `contr.treatment`.
    #[default]
    Treatment,
    /// Each level but the last against the mean of the levels: R's `contr.sum`.
    Sum,
}

/// A main effect or an interaction, and its columns in the design.
#[derive(Debug, Clone)]
pub struct Term {
    label: String,
    columns: Range<usize>,
    pub(super) parts: Vec<Part>,
}

/// One variable of a term.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    pub variable: usize,
    pub width: usize,
    /// `None` for numbers, and for a factor with a column for every level.
    coding: Option<Coding>,
}

impl Part {
    /// A factor's entry in one of this part's columns.
    #[inline(always)]
    pub fn code(self, column: usize, level: u32) -> f64 {
        let is = |wanted: usize| f64::from(level == wanted as u32);
        match self.coding {
            None => is(column),
            Some(Coding::Treatment) => is(column + 1),
            Some(Coding::Sum) => is(column) - is(self.width),
        }
    }

    /// Multiplies each entry of `out` by the code of its row's level.
    pub fn apply(self, column: usize, levels: &[u32], out: &mut [f64]) {
        eigene_linalg::simd::vectorized(
            #[inline(always)]
            || {
                for (x, &level) in out.iter_mut().zip(levels) {
                    *x *= self.code(column, level);
                }
            },
        );
    }

    /// The sum of any one column over the levels.
    pub fn code_total(self) -> f64 {
        f64::from(self.coding != Some(Coding::Sum))
    }

    /// The level that a column compares with the first, under treatment coding.
    pub fn treated_level(self, column: usize) -> Option<usize> {
        (self.coding == Some(Coding::Treatment)).then_some(column + 1)
    }

    fn column_name(self, column: usize, variable: &Variable) -> String {
        let label = variable.label();
        match (variable.reading(), self.coding) {
            (Reading::Numbers(1), _) => label.to_owned(),
            (Reading::Numbers(_), _) | (_, Some(Coding::Sum)) => format!("{label}{}", column + 1),
            (Reading::Factor(levels), _) => format!("{label}{}", levels[self.treated_level(column).unwrap_or(column)]),
        }
    }
}

impl Term {
    /// Codes each product of variables by R's rule (Chambers and Hastie 1992): a factor loses a
    /// column if the term without it is already in the model. With no intercept, the first factor
    /// keeps all its columns.
    pub(super) fn code_all(
        products: &[Vec<usize>],
        variables: &[Variable],
        intercept: bool,
        coding: Coding,
    ) -> Result<Vec<Self>, Error> {
        let (mut terms, mut next_column, mut has_constant) = (Vec::new(), usize::from(intercept), intercept);
        for (index, product) in products.iter().enumerate() {
            let part = |&variable: &usize| match variables[variable].reading() {
                Reading::Numbers(width) => Part { variable, width, coding: None },
                Reading::Factor(levels) => {
                    let covers_margin = |earlier: &Vec<usize>| {
                        product.iter().all(|other| *other == variable || earlier.contains(other))
                    };
                    let redundant = product.len() == 1 || products[..index].iter().any(covers_margin);
                    let coding = (std::mem::replace(&mut has_constant, true) && redundant).then_some(coding);
                    Part { variable, width: levels.len() - usize::from(coding.is_some()), coding }
                }
            };
            let parts: Vec<Part> = product.iter().map(part).collect();
            let label = product.iter().map(|&variable| variables[variable].label()).collect::<Vec<_>>().join(":");
            let width = parts.iter().fold(1usize, |width, part| width.saturating_mul(part.width));
            if width > MOST_TERMS - next_column {
                let (width, most) = (thousands(width), thousands(MOST_TERMS));
                refuse!(
                    "`{label}` would add {width} columns, and a design may have {most} in all; is a column of IDs being used as a factor?"
                );
            }
            terms.push(Self { label, columns: next_column..next_column + width, parts });
            next_column += width;
        }
        Ok(terms)
    }

    /// The term as R prints it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its columns of the design.
    pub fn columns(&self) -> Range<usize> {
        self.columns.clone()
    }

    /// The places of its variables in [`DesignSpec::variables`](super::DesignSpec::variables).
    pub fn variables(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.parts.iter().map(|part| part.variable)
    }

    /// Whether it has all the variables of `other`, and more.
    pub fn contains(&self, other: &Term) -> bool {
        self.parts.len() > other.parts.len()
            && other.variables().all(|variable| self.variables().any(|own| own == variable))
    }

    /// The column of each part whose product is design column `column`. The first part varies fastest.
    pub(super) fn factors_of(&self, column: usize) -> impl Iterator<Item = (Part, usize)> {
        self.parts.iter().scan(column - self.columns.start, |rest, &part| {
            let own = *rest % part.width;
            *rest /= part.width;
            Some((part, own))
        })
    }

    pub(super) fn column_name(&self, column: usize, variables: &[Variable]) -> String {
        self.factors_of(column)
            .map(|(part, own)| part.column_name(own, &variables[part.variable]))
            .collect::<Vec<_>>()
            .join(":")
    }
}
