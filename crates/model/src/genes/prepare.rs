//! From values as they were measured to values that a linear model suits.

use eigene_linalg::RowMatrix;
use rayon::prelude::*;

use super::counts::{self, Reference};
use super::normalize::Normalization;
use crate::design::Design;
use crate::error::{Error, refuse};

/// What the numbers of a matrix are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    /// Reads: filtered, normalised by TMM, taken as log₂ counts per million, and weighted by voom.
    Counts,
    /// Positive signals: taken as log₂, with 0 as missing.
    Intensities,
    /// Logarithms: used as they are.
    Log,
    /// Shares from 0 to 1: taken as log₂(p/(1 − p)), the M-value of methylation studies.
    Proportions,
    /// Anything else that is to be used as it is.
    Plain,
}

/// The range and grain of a matrix's values.
#[derive(Clone, Copy)]
struct Survey {
    least: f64,
    most: f64,
    fractional: usize,
    positive: usize,
    handful: usize,
}

impl Survey {
    const EMPTY: Self = Self { least: f64::INFINITY, most: f64::NEG_INFINITY, fractional: 0, positive: 0, handful: 0 };

    fn of(values: &[f64]) -> Self {
        let one = |&x: &f64| Self {
            least: x,
            most: x,
            fractional: usize::from((x - x.round_ties_even()).abs() > 0.0),
            positive: usize::from(x > 0.0),
            handful: usize::from(x > 0.0 && x <= 10.0),
        };
        let part = |part: &[f64]| {
            eigene_linalg::simd::vectorized(
                #[inline(always)]
                || part.iter().map(one).fold(Self::EMPTY, Self::join),
            )
        };
        values.par_chunks(1 << 16).map(part).reduce(|| Self::EMPTY, Self::join)
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self {
            least: if other.least < self.least { other.least } else { self.least },
            most: if other.most > self.most { other.most } else { self.most },
            fractional: self.fractional + other.fractional,
            positive: self.positive + other.positive,
            handful: self.handful + other.handful,
        }
    }
}

impl ValueKind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Counts, Self::Intensities, Self::Log, Self::Proportions, Self::Plain];

    /// Counts or logs, if the values can be nothing else in practice.
    ///
    /// Counts are whole, not negative, and run from a handful into the hundreds. Logs have fractions,
    /// lie within ±40, and are not all between 0 and 1.
    pub fn recognize(values: &RowMatrix) -> Option<Self> {
        let Survey { least, most, fractional, positive, handful } = Survey::of(values.values());
        if fractional == 0 {
            (least >= 0.0 && most >= 100.0 && handful * 10_000 >= positive).then_some(Self::Counts)
        } else {
            (least >= -40.0 && most <= 40.0 && (least < 0.0 || most > 1.0)).then_some(Self::Log)
        }
    }

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Counts => "counts",
            Self::Intensities => "intensities",
            Self::Log => "log",
            Self::Proportions => "proportions",
            Self::Plain => "plain",
        }
    }

    /// Refuses the first value that this kind cannot hold.
    fn check(self, values: &RowMatrix) -> Result<(), Error> {
        let (range, problem) = match self {
            Self::Counts => (0.0..=f64::MAX, "cannot be a count"),
            Self::Intensities => (0.0..=f64::MAX, "cannot be an intensity, which is logged"),
            Self::Proportions => (0.0..=1.0, "is not a proportion from 0 to 1"),
            Self::Log | Self::Plain => (-1e150..=1e150, "is not a finite number of usable size"),
        };
        let is_bad = |x: &f64| (x < range.start()) | (x > range.end());
        let Some(row) = values.par_rows().position_first(|row| row.iter().fold(false, |any, x| any | is_bad(x))) else {
            return Ok(());
        };
        let column = values.row(row).iter().position(is_bad).unwrap_or(0);
        Err(Error::BadValue { row, column, value: values.row(row)[column], problem })
    }

    /// Puts values other than counts on their log scale, each on its own. A proportion of exactly
    /// 0 or 1 is first moved in by 0.0001, the resolution at which such values are usually saved.
    pub fn transform(self, values: &mut RowMatrix) -> Result<(), Error> {
        const EDGE: f64 = 1e-4;
        self.check(values)?;
        let transform: fn(f64) -> f64 = match self {
            Self::Intensities => |x| if x == 0.0 { f64::NAN } else { x.log2() },
            Self::Proportions => |p| {
                if p == 0.0 || p == 1.0 { (1.0 / EDGE - 1.0).log2().copysign(p - 0.5) } else { (p / (1.0 - p)).log2() }
            },
            Self::Counts | Self::Log | Self::Plain => return Ok(()),
        };
        values.par_rows_mut().for_each(|row| row.iter_mut().for_each(|x| *x = transform(*x)));
        Ok(())
    }
}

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

/// The sequencing depth of each sample.
#[derive(Debug, Clone)]
pub struct Libraries {
    /// The counts in the kept genes.
    pub sizes: Vec<f64>,
    /// The TMM factors, whose geometric mean is 1.
    pub factors: Vec<f64>,
    /// What later samples can be normalised against.
    pub reference: Reference,
}

impl Libraries {
    /// Size times factor.
    pub fn effective_sizes(&self) -> Vec<f64> {
        self.sizes.iter().zip(&self.factors).map(|(size, factor)| size * factor).collect()
    }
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
