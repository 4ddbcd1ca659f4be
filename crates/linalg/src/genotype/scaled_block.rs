//! Products with one block of centred and scaled genotypes.
//!
//! With G the dosages (0 where missing), M the indicator of missing calls, μ the means and F the
//! diagonal of scale factors, X = F·(G + diag(μ)·M − μ·1ᵀ). Only G needs the packed kernel. M is
//! sparse unless many calls are missing, and the last term has rank one.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};

use super::BLOCK;
use super::block::GenotypeBlock;
use super::missing::{MissingCalls, Rows};
use super::operand::Operand;
use super::product::{Plane, StripSums, Workspace};
use super::source::{GenotypeSource, SourceError, block_range};
use crate::dense::dot;
use crate::scaling::Scaling;
use crate::simd::LANES;

/// Above this share of missing calls in a block, a second packed product beats the list.
const SPARSE_LIMIT: f64 = 0.05;
/// Columns of a transposed product that one task sums.
const TASK_COLUMNS: usize = 128;

/// The rows of X for one block of variants.
#[derive(Default)]
pub(super) struct ScaledBlock<'a> {
    pub variants: Range<usize>,
    calls: GenotypeBlock,
    scalings: &'a [Scaling],
    missing: Missing,
}

#[derive(Default)]
enum Missing {
    #[default]
    None,
    Few(MissingCalls),
    Many,
}

/// A matrix V with a row for each sample, ready for X·V.
pub(super) struct BySample {
    operand: Operand,
    rows: Rows,
    column_sums: Vec<f64>,
}

/// Some columns of a matrix W with a row for each variant of a block, ready for Xᵀ·W.
pub(super) struct ByVariant {
    /// F·W, unless only the missing calls are summed.
    scaled: Option<Operand>,
    /// diag(μ)·F·W, in the form that the block's missing calls need.
    imputed: Imputed,
    /// μᵀ·F·W.
    pub centres: Vec<f64>,
}

enum Imputed {
    None,
    Sparse(Rows),
    Packed(Operand),
}

/// The running sums of Xᵀ·W for one strip of samples and one run of columns.
pub(super) struct Tile {
    pub strip: usize,
    pub columns: Range<usize>,
    packed: Vec<StripSums>,
    sparse: Rows,
}

pub(super) fn column_runs(columns: usize) -> impl Iterator<Item = Range<usize>> {
    (0..columns).step_by(TASK_COLUMNS).map(move |start| start..columns.min(start + TASK_COLUMNS))
}

impl BySample {
    /// Rounds V in place; see [`Operand::round`].
    pub fn new(v: &mut Mat<f64>, tolerance: f64) -> Self {
        let operand = Operand::round(v, tolerance);
        Self { operand, rows: Rows::scaled(v, |_| 1.0), column_sums: v.col_iter().map(|column| column.sum()).collect() }
    }
}

impl<'a> ScaledBlock<'a> {
    pub fn load(
        &mut self,
        source: &dyn GenotypeSource,
        scalings: &'a [Scaling],
        missing_rates: &[f64],
        index: usize,
    ) -> Result<(), SourceError> {
        self.variants = block_range(source, index);
        self.scalings = &scalings[self.variants.clone()];
        source.read(&self.variants.clone().collect::<Vec<_>>(), &mut self.calls)?;
        let missing_rate = missing_rates[self.variants.clone()].iter().sum::<f64>() / self.variants.len() as f64;
        self.missing = if missing_rate == 0.0 {
            Missing::None
        } else if missing_rate > SPARSE_LIMIT {
            Missing::Many
        } else {
            let mut list =
                if let Missing::Few(list) = std::mem::take(&mut self.missing) { list } else { MissingCalls::default() };
            list.find(&self.calls);
            Missing::Few(list)
        };
        Ok(())
    }

    pub fn to_dense(&self, samples: Range<usize>) -> Mat<f64> {
        let values: Vec<[f64; 4]> = self.scalings.iter().map(|scaling| scaling.of_calls()).collect();
        let (mut dense, mut words) = (Mat::zeros(values.len(), samples.len()), Vec::new());
        for (column, sample) in samples.enumerate() {
            if column == 0 || sample % 32 == 0 {
                words = self.calls.rows().map(|row| row.words()[sample / 32]).collect();
            }
            for ((out, word), values) in dense.col_as_slice_mut(column).iter_mut().zip(&words).zip(&values) {
                *out = values[(word >> (2 * (sample % 32)) & 3) as usize];
            }
        }
        dense
    }

    /// X·V.
    pub fn product(&self, v: &BySample) -> Mat<f64> {
        let mut product = self.calls.product(Plane::Dosage, &v.operand);
        let (rows, columns) = product.shape();
        let missing = match &self.missing {
            Missing::None => Mat::zeros(rows, columns),
            Missing::Few(list) => list.product(&v.rows).first_tile(rows, columns),
            Missing::Many => self.calls.product(Plane::Missing, &v.operand),
        };
        for (j, sum) in v.column_sums.iter().enumerate() {
            let terms = product.col_as_slice_mut(j).iter_mut().zip(missing.col_as_slice(j)).zip(self.scalings);
            for ((x, missing), scaling) in terms {
                *x = (*x + scaling.centre * (missing - sum)) * scaling.factor;
            }
        }
        product
    }

    pub fn prepare_runs(&self, w: MatRef<f64>, tolerance: f64) -> Vec<ByVariant> {
        column_runs(w.ncols()).map(|run| self.prepare(w.subcols(run.start, run.len()), tolerance)).collect()
    }

    pub fn prepare_missing(&self, w: MatRef<f64>, tolerance: f64) -> ByVariant {
        let imputed = match self.missing {
            Missing::None => Imputed::None,
            Missing::Few(_) => Imputed::Sparse(Rows::scaled(&w.to_owned(), |_| 1.0)),
            Missing::Many => Imputed::Packed(Operand::round(&mut w.to_owned(), tolerance)),
        };
        ByVariant { scaled: None, imputed, centres: vec![0.0; w.ncols()] }
    }

    pub fn prepare(&self, w: MatRef<f64>, tolerance: f64) -> ByVariant {
        let mut scaled = w.to_owned();
        for j in 0..w.ncols() {
            scaled.col_as_slice_mut(j).iter_mut().zip(self.scalings).for_each(|(x, scaling)| *x *= scaling.factor);
        }
        // The tolerance is on W, and a rare variant's large factor must not cost the others their digits.
        let variances: Vec<f64> = self.scalings.iter().map(|scaling| scaling.factor.powi(-2)).collect();
        let norm_sq = |column: &[f64]| {
            let mut squares = [0.0; BLOCK];
            squares.iter_mut().zip(column).for_each(|(square, x)| *square = x * x);
            dot(&variances, &squares)
        };
        let slices = Operand::slices_for(&scaled, tolerance, variances.iter().sum(), norm_sq);
        let operand = Operand::round_to(&mut scaled, slices);
        let means: Vec<f64> = self.scalings.iter().map(|scaling| scaling.centre).collect();
        let imputed = match self.missing {
            Missing::None => Imputed::None,
            Missing::Few(_) => Imputed::Sparse(Rows::scaled(&scaled, |i| means[i])),
            Missing::Many => {
                let mut imputed = Mat::from_fn(w.nrows(), w.ncols(), |i, j| scaled[(i, j)] * means[i]);
                Imputed::Packed(Operand::round_to(&mut imputed, slices))
            }
        };
        let centres = (0..w.ncols()).map(|j| dot(&means, scaled.col_as_slice(j))).collect();
        ByVariant { scaled: Some(operand), imputed, centres }
    }
}

impl Tile {
    pub fn new(strip: usize, columns: Range<usize>) -> Self {
        Self {
            strip,
            packed: vec![[[0.0; LANES]; 4]; columns.len()],
            sparse: Rows::zeros(BLOCK, columns.len()),
            columns,
        }
    }

    /// Adds its sums to `out`, which has only its samples and columns.
    pub fn add_to(&self, out: MatMut<f64>) {
        let sparse = self.sparse.first_tile(BLOCK, self.columns.len());
        for (offset, column) in out.col_iter_mut().enumerate() {
            for (sample, out) in column.iter_mut().enumerate() {
                *out += self.packed[offset][sample % 4][sample / 4] + sparse[(sample, offset)];
            }
        }
    }

    pub fn add(&mut self, block: &ScaledBlock, runs: &[ByVariant], workspace: &mut Workspace) {
        let w = &runs[self.columns.start / TASK_COLUMNS];
        if let Some(scaled) = &w.scaled {
            block.calls.add_transposed_product(Plane::Dosage, self.strip, scaled, &mut self.packed, workspace);
        }
        match (&block.missing, &w.imputed) {
            (Missing::Few(list), Imputed::Sparse(rows)) => {
                list.add_transposed_product(self.strip, rows, &mut self.sparse)
            }
            (_, Imputed::Packed(operand)) => {
                block.calls.add_transposed_product(Plane::Missing, self.strip, operand, &mut self.packed, workspace);
            }
            _ => {}
        }
    }
}
