//! What the numbers of a matrix are, and their log scale.

use eigene_linalg::RowMatrix;
use rayon::prelude::*;

use super::survey::Survey;
use crate::error::Error;

/// What the numbers of a matrix are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    /// Reads: filtered, normalised by TMM, taken as log₂ counts per million, and weighted by voom.
    Counts,
    /// Counts that are already scaled, such as CPM, TPM and FPKM: taken as log₂(x + 1).
    Abundances,
    /// Positive signals: taken as log₂, with 0 as missing.
    Intensities,
    /// Logarithms: used as they are.
    Log,
    /// Shares from 0 to 1: taken as log₂(p/(1 − p)), the M-value of methylation studies.
    Proportions,
    /// Anything else that is to be used as it is.
    Plain,
}

impl ValueKind {
    /// Every kind.
    pub const ALL: [Self; 6] =
        [Self::Counts, Self::Abundances, Self::Intensities, Self::Log, Self::Proportions, Self::Plain];

    /// Counts or logs, if the values can be nothing else in practice.
    pub fn recognize(values: &RowMatrix) -> Option<Self> {
        Survey::of(values).kind(None)
    }

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Counts => "counts",
            Self::Abundances => "abundances",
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
            Self::Abundances => (0.0..=f64::MAX, "cannot be an abundance, which is logged"),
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
            Self::Abundances => |x| (x + 1.0).log2(),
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
