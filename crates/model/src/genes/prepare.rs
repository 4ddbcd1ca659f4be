//! From values as they were measured to values that a linear model suits.

use eigene_linalg::RowMatrix;
use rayon::prelude::*;

use super::counts::{self, Libraries};
use super::kind::ValueKind;
use super::normalize::Normalization;
use crate::design::Design;
use crate::error::{Error, refuse};

/// A genes × samples matrix on a log scale, without the genes that cannot be tested.
#[derive(Debug, Clone)]
pub struct Prepared {
    /// The kept genes' values.
    pub values: RowMatrix,
    /// For each of its rows, the row of the matrix that was given.
    pub genes: Vec<usize>,
    /// The other genes.
    pub set_aside: SetAside,
    /// For counts, the depth of each sample.
    pub libraries: Option<Libraries>,
}

/// How many genes were left out, by reason.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SetAside {
    /// Too few reads, by the rule of edgeR's `filterByExpr`.
    pub low_counts: usize,
    /// A count is missing.
    pub missing_counts: usize,
    /// The same value in every sample, or fewer than two values.
    pub constant: usize,
}

impl Prepared {
    /// Prepares `values`, whose columns are the rows of `design`. The design tells how few samples
    /// a gene's counts may rest on; without one, all the samples count as one group.
    pub fn new(
        mut values: RowMatrix,
        kind: ValueKind,
        normalization: Normalization,
        design: Option<&Design>,
    ) -> Result<Self, Error> {
        if design.is_some_and(|design| design.rows().len() != values.ncols()) {
            refuse!("the matrix must have a column for each row of the design");
        }
        kind.transform(&mut values)?;
        let mut genes: Vec<usize> = (0..values.nrows()).collect();
        let mut retain = |values: &mut RowMatrix, keep: &(dyn Fn(&[f64]) -> bool + Sync)| {
            let rows: Vec<usize> = (0..values.nrows()).into_par_iter().filter(|&row| keep(values.row(row))).collect();
            values.keep_rows(&rows);
            let before = genes.len();
            genes = rows.iter().map(|&row| genes[row]).collect();
            before - genes.len()
        };
        let mut set_aside = SetAside::default();
        if kind == ValueKind::Counts {
            set_aside.missing_counts = retain(&mut values, &|row| !row.iter().any(|count| count.is_nan()));
            let filter = counts::Filter::new(&values, design)?;
            set_aside.low_counts = retain(&mut values, &|row| filter.keeps(row));
        } else {
            set_aside.constant = retain(&mut values, &|row| {
                let mut present = row.iter().filter(|value| !value.is_nan());
                present.next().is_some_and(|first| present.any(|value| value != first))
            });
        }
        match (genes.len(), kind) {
            (0, ValueKind::Counts) => {
                refuse!("no gene has enough counts: about 10 in as many samples as the smallest group has")
            }
            (0, _) => refuse!("no gene varies among the samples"),
            _ => {}
        }
        let libraries = (kind == ValueKind::Counts).then(|| counts::normalize(&mut values)).transpose()?;
        normalization.apply(&mut values);
        Ok(Self { values, genes, set_aside, libraries })
    }
}
