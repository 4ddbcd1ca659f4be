//! What the range and the grain of a matrix's values allow them to be.

use eigene_linalg::RowMatrix;
use eigene_linalg::simd::vectorized;
use rayon::prelude::*;

use super::kind::ValueKind;
use crate::codes::is_usual;

/// Logs lie within this of 0.
const LARGEST_LOG: f64 = 40.0;
/// About this many values show the shape of all.
const LOOKED_AT: usize = 20_000;

/// The range and grain of a matrix's values.
#[derive(Debug, Clone)]
pub struct Survey<'a> {
    matrix: &'a RowMatrix,
    range: Range,
    /// Values from all over the matrix, in rising order.
    sample: Vec<f64>,
}

#[derive(Debug, Clone, Copy)]
struct Range {
    least: f64,
    most: f64,
    has_fractions: bool,
}

impl Range {
    const EMPTY: Self = Self { least: f64::INFINITY, most: f64::NEG_INFINITY, has_fractions: false };

    #[inline(always)]
    fn of(&x: &f64) -> Self {
        Self { least: x, most: x, has_fractions: (x - x.round_ties_even()).abs() > 0.0 }
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self {
            least: if other.least < self.least { other.least } else { self.least },
            most: if other.most > self.most { other.most } else { self.most },
            has_fractions: self.has_fractions | other.has_fractions,
        }
    }
}

fn skewness(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let moment = |power: i32| values.iter().map(|value| (value - mean).powi(power)).sum::<f64>() / values.len() as f64;
    moment(3) / moment(2).powf(1.5)
}

impl<'a> Survey<'a> {
    /// Looks over a matrix.
    pub fn of(matrix: &'a RowMatrix) -> Self {
        let values = matrix.values();
        let part = |part: &[f64]| {
            vectorized(
                #[inline(always)]
                || part.iter().map(Range::of).fold(Range::EMPTY, Range::join),
            )
        };
        let range = values.par_chunks(1 << 16).map(part).reduce(|| Range::EMPTY, Range::join);
        // A step that the width divides would stay in one column.
        let step =
            (values.len() / LOOKED_AT + 1..).find(|step| *step == 1 || gcd(*step, matrix.ncols()) == 1).unwrap_or(1);
        let mut sample: Vec<f64> = values.iter().copied().step_by(step).filter(|value| !value.is_nan()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        Self { matrix, range, sample }
    }

    fn above(&self, floor: f64) -> &[f64] {
        &self.sample[self.sample.partition_point(|&value| value <= floor)..]
    }

    /// The share of the positive values that are as `is` says.
    fn share(&self, is: impl Fn(f64) -> bool) -> f64 {
        let positive = self.above(0.0);
        positive.iter().filter(|&&value| is(value)).count() as f64 / positive.len().max(1) as f64
    }

    /// Whether the first samples each sum to a million, as CPM and TPM do.
    fn is_per_million(&self) -> bool {
        (0..self.matrix.ncols().min(8)).all(|column| {
            let values = (0..self.matrix.nrows()).map(|row| self.matrix.row(row)[column]);
            (values.filter(|value| !value.is_nan()).sum::<f64>() / 1e6 - 1.0).abs() < 0.01
        })
    }

    /// Whether small values are ratios around 1, or crowd near 0 with a long tail, as logs do not.
    fn is_unlogged(&self) -> bool {
        let positive = self.above(0.0);
        if self.range.least < 0.0 || positive.len() < 100 {
            return false;
        }
        let median = positive[positive.len() / 2];
        let are_ratios = (0.8..1.25).contains(&median) && positive.len() * 100 > self.sample.len() * 99;
        are_ratios || skewness(positive) > 1.75 && median < self.range.most / 6.0
    }

    /// Whether the values might need a log, and so cannot be taken as they are unasked.
    pub fn may_need_a_log(&self) -> bool {
        self.range.least >= 0.0 && (self.range.has_fractions || self.range.most > 10.0)
    }

    /// The kind that a producer has `stated`, if the values allow it. Otherwise counts or logs, if they can
    /// be nothing else in practice.
    ///
    /// Counts run from tens or fewer into the hundreds, and are whole or, as estimates, often so. Logs have
    /// fractions, lie within ±40, and are not all between 0 and 1.
    pub fn kind(&self, stated: Option<ValueKind>) -> Option<ValueKind> {
        let Range { least, most, has_fractions } = self.range;
        let is_small = least >= -LARGEST_LOG && most <= LARGEST_LOG;
        let could_be_counts = || least >= 0.0 && !is_small && !(has_fractions && self.is_per_million());
        let is_allowed = |kind: &ValueKind| match kind {
            ValueKind::Counts => could_be_counts(),
            ValueKind::Abundances | ValueKind::Intensities => least >= 0.0 && !is_small,
            ValueKind::Proportions => least >= 0.0 && most <= 1.0,
            ValueKind::Log | ValueKind::Plain => is_small,
        };
        if let Some(kind) = stated.filter(is_allowed) {
            return Some(kind);
        }
        if is_small {
            return (has_fractions && (least < 0.0 || most > 1.0) && !self.is_unlogged()).then_some(ValueKind::Log);
        }
        let starts_low = self.share(|value| value <= 50.0) >= 1e-3;
        let is_often_whole = self.share(|value| value.fract() == 0.0) > 0.2;
        (most >= 100.0 && starts_low && is_often_whole && could_be_counts()).then_some(ValueKind::Counts)
    }

    /// The lowest value, if it is 0 or a usual code and lies far below others that could be logs.
    pub fn suspected_code(&self) -> Option<f64> {
        let Range { least, most, has_fractions } = self.range;
        if !has_fractions || most > LARGEST_LOG || !(least == 0.0 || least < 0.0 && is_usual(least)) {
            return None;
        }
        let rest = self.above(least);
        let gap = rest.get(rest.len() / 1000)? - least;
        (gap > 3.0 && gap > (most - least) / 4.0).then_some(least)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
