//! Products with one block of centred and scaled genotypes.
//!
//! With G the dosages (0 where missing), M the indicator of missing calls, μ the means and F the
//! diagonal of scale factors, X = F·(G + diag(μ)·M − μ·1ᵀ). Only G needs the packed kernel. M is
//! sparse unless many calls are missing, and the last term has rank one.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};

use super::BLOCK;
use super::block::{CallCounts, GenotypeBlock};
use super::missing::{MissingCalls, Rows};
use super::operand::{Operand, Rounding};
use super::product::{Plane, StripSums, Workspace, sum_of_sample};
use super::source::{GenotypeSource, SourceError, block_range};
use crate::dense::{dot, sum_of};
use crate::scaling::Scaling;
use crate::simd::LANES;

/// Above this share of missing calls in a block, a second packed product beats the list.
const SPARSE_LIMIT: f64 = 0.05;
/// Columns of a transposed product that one task sums.
const TASK_COLUMNS: usize = 128;

/// The rows of X for one block of variants.
#[derive(Default)]
pub(super) struct ScaledBlock {
    pub variants: Range<usize>,
    calls: GenotypeBlock,
    scalings: Vec<Scaling>,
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
#[derive(Debug, Clone)]
pub struct BySample {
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
    /// Rounds V in place.
    pub fn new(v: &mut Mat<f64>, rounding: Rounding) -> Self {
        let operand = Operand::new(v, rounding);
        Self { operand, rows: Rows::scaled(v, |_| 1.0), column_sums: v.col_iter().map(|column| column.sum()).collect() }
    }
}

impl Missing {
    /// Describes the missing calls of `calls`, which have about this rate, keeping any allocation.
    fn find(&mut self, calls: &GenotypeBlock, rate: f64) {
        *self = if rate == 0.0 {
            Self::None
        } else if rate > SPARSE_LIMIT {
            Self::Many
        } else {
            let mut list = if let Self::Few(list) = std::mem::take(self) { list } else { MissingCalls::default() };
            list.find(calls);
            Self::Few(list)
        };
    }
}

impl GenotypeBlock {
    /// X·V, variants × columns, where X is the dosages less each variant's mean, and 0 for a missing call.
    /// `counts` are those of each variant.
    pub fn centred_product(&self, counts: &[CallCounts], v: &BySample) -> Mat<f64> {
        let centring = |counts: &CallCounts| Scaling { centre: 2.0 * counts.alt_frequency(), factor: 1.0 };
        let scalings: Vec<Scaling> = counts.iter().map(centring).collect();
        let mut missing = Missing::None;
        missing.find(self, sum_of(counts, CallCounts::missing_rate) / counts.len() as f64);
        self.scaled_product(&scalings, &missing, v)
    }

    fn scaled_product(&self, scalings: &[Scaling], missing: &Missing, v: &BySample) -> Mat<f64> {
        let mut product = self.product(Plane::Dosage, &v.operand);
        let (rows, columns) = product.shape();
        let missing = match missing {
            Missing::None => Mat::zeros(rows, columns),
            Missing::Few(list) => list.product(&v.rows).first_tile(rows, columns),
            Missing::Many => self.product(Plane::Missing, &v.operand),
        };
        for (j, sum) in v.column_sums.iter().enumerate() {
            let terms = product.col_as_slice_mut(j).iter_mut().zip(missing.col_as_slice(j)).zip(scalings);
            for ((x, missing), scaling) in terms {
                *x = (*x + scaling.centre * (missing - sum)) * scaling.factor;
            }
        }
        product
    }
}

impl ScaledBlock {
    pub fn load(
        &mut self,
        source: &dyn GenotypeSource,
        scalings: &[Scaling],
        missing_rates: &[f64],
        index: usize,
    ) -> Result<(), SourceError> {
        self.variants = block_range(source, index);
        scalings[self.variants.clone()].clone_into(&mut self.scalings);
        source.read(&self.variants.clone().collect::<Vec<_>>(), &mut self.calls)?;
        let missing_rate = missing_rates[self.variants.clone()].iter().sum::<f64>() / self.variants.len() as f64;
        self.missing.find(&self.calls, missing_rate);
        Ok(())
    }

    /// The bytes that one takes, with this share of its calls missing.
    pub fn size_for(samples: usize, missing_rate: f64) -> usize {
        let listed = missing_rate.min(SPARSE_LIMIT) * (BLOCK * samples) as f64;
        GenotypeBlock::size_for(samples) + BLOCK * size_of::<Scaling>() + 2 * size_of::<u16>() * listed as usize
    }

    /// Writes each of its variants that is `wanted` to a column of `out`, and returns how many those are.
    pub fn expand(&self, wanted: &Range<usize>, out: &mut Mat<f32>) -> usize {
        let mut columns = 0;
        for ((variant, row), scaling) in self.variants.clone().zip(self.calls.rows()).zip(&self.scalings) {
            if wanted.contains(&variant) {
                row.expand(scaling.of_calls().map(|value| value as f32), out.col_as_slice_mut(columns));
                columns += 1;
            }
        }
        columns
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
        self.calls.scaled_product(&self.scalings, &self.missing, v)
    }

    pub fn prepare_runs(&self, w: MatRef<f64>, rounding: Rounding) -> Vec<ByVariant> {
        column_runs(w.ncols()).map(|run| self.prepare(w.subcols(run.start, run.len()), rounding)).collect()
    }

    pub fn prepare_missing(&self, w: MatRef<f64>, tolerance: f64) -> ByVariant {
        let imputed = match self.missing {
            Missing::None => Imputed::None,
            Missing::Few(_) => Imputed::Sparse(Rows::scaled(&w.to_owned(), |_| 1.0)),
            Missing::Many => Imputed::Packed(Operand::round(&mut w.to_owned(), tolerance)),
        };
        ByVariant { scaled: None, imputed, centres: vec![0.0; w.ncols()] }
    }

    /// The slices that F·W needs. The tolerance is on W, and a rare variant's large factor must not cost the
    /// others their digits.
    fn slices_for(&self, scaled: &Mat<f64>, tolerance: f64) -> usize {
        let variances: Vec<f64> = self.scalings.iter().map(|scaling| scaling.factor.powi(-2)).collect();
        let norm_sq = |column: &[f64]| {
            let mut squares = [0.0; BLOCK];
            squares.iter_mut().zip(column).for_each(|(square, x)| *square = x * x);
            dot(&variances, &squares)
        };
        Operand::slices_for(scaled, tolerance, variances.iter().sum(), norm_sq)
    }

    pub fn prepare(&self, w: MatRef<f64>, rounding: Rounding) -> ByVariant {
        let mut scaled = w.to_owned();
        for j in 0..w.ncols() {
            scaled.col_as_slice_mut(j).iter_mut().zip(&self.scalings).for_each(|(x, scaling)| *x *= scaling.factor);
        }
        let slices = match rounding {
            Rounding::Within(tolerance) => self.slices_for(&scaled, tolerance),
            Rounding::Slices(slices) => slices,
        };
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
                *out += sum_of_sample(&self.packed[offset], sample) + sparse[(sample, offset)];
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
