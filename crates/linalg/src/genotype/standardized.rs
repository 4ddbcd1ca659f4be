//! Products with centred and scaled genotypes, streamed from a source.
//!
//! With G the dosages (0 where missing), M the indicator of missing calls, μ the means and F the
//! diagonal of scale factors, X = F·(G + diag(μ)·M − μ·1ᵀ). Only G needs the packed kernel. M is
//! sparse unless many calls are missing, and the last term has rank one.

use std::ops::Range;

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::BLOCK;
use super::block::GenotypeBlock;
use super::missing::{MissingCalls, Rows};
use super::operand::Operand;
use super::product::{Plane, StripSums, Workspace};
use super::source::{GenotypeSource, SourceError, block_range};
use crate::dense::{dot, mirror_lower};
use crate::resources::Resources;
use crate::simd::LANES;

/// Above this share of missing calls in a block, a second packed product beats the list.
const SPARSE_LIMIT: f64 = 0.05;
/// Columns of a transposed product that one task sums.
const TASK_COLUMNS: usize = 128;
/// Bytes of blocks that each thread is given between two waits for the other threads.
const BATCH_BYTES: usize = 4 << 20;

/// How one variant is standardised: a call g becomes (g − mean)·factor, and a missing call 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scaling {
    /// The dosage that becomes 0.
    pub mean: f64,
    /// What the centred dosage is multiplied by.
    pub factor: f64,
    /// The share of missing calls. It chooses the method, so an estimate will do, but it may be
    /// 0 only if no call is missing.
    pub missing_rate: f64,
}

/// The variants × samples matrix X of standardised genotypes.
#[derive(Clone, Copy)]
pub struct Standardized<'a> {
    source: &'a dyn GenotypeSource,
    scalings: &'a [Scaling],
    resources: Resources<'a>,
}

/// The rows of X for one block of variants.
#[derive(Default)]
struct StandardizedBlock<'a> {
    variants: Range<usize>,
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
struct BySample {
    operand: Operand,
    rows: Rows,
    column_sums: Vec<f64>,
}

/// Some columns of a matrix W with a row for each variant of a block, ready for Xᵀ·W.
struct ByVariant {
    /// F·W, unless only the missing calls are summed.
    scaled: Option<Operand>,
    /// diag(μ)·F·W, in the form that the block's missing calls need.
    imputed: Imputed,
    /// μᵀ·F·W.
    centres: Vec<f64>,
}

enum Imputed {
    None,
    Sparse(Rows),
    Packed(Operand),
}

/// The running sums of Xᵀ·W for one strip of samples and one run of columns.
struct Tile {
    strip: usize,
    columns: Range<usize>,
    packed: Vec<StripSums>,
    sparse: Rows,
}

/// Xᵀ·(X·V) and, on request, X·V.
pub struct Twice {
    /// Xᵀ·X·V, samples × columns.
    pub by_sample: Mat<f64>,
    /// X·V, variants × columns; no rows unless asked for.
    pub by_variant: Mat<f64>,
}

impl<'a> Standardized<'a> {
    /// # Panics
    /// Unless there is one scaling for each variant.
    pub fn new(source: &'a dyn GenotypeSource, scalings: &'a [Scaling], resources: Resources<'a>) -> Self {
        assert_eq!(source.variants(), scalings.len());
        Self { source, scalings, resources }
    }

    /// The number of columns of X.
    pub fn samples(&self) -> usize {
        self.source.samples()
    }

    /// The number of rows of X.
    pub fn variants(&self) -> usize {
        self.scalings.len()
    }

    /// Xᵀ·(X·V) in one read of the source. V is rounded in place to `v_tolerance`, after which X·V
    /// is exact, and X·V is rounded to `w_tolerance`; see [`Operand::round`].
    pub fn apply_twice(
        &self,
        v: &mut Mat<f64>,
        v_tolerance: f64,
        w_tolerance: f64,
        keep: bool,
    ) -> Result<Twice, SourceError> {
        let operand = Operand::round(v, v_tolerance);
        let column_sums = v.col_iter().map(|column| column.sum()).collect();
        let prepared = BySample { operand, rows: Rows::scaled(v, |_| 1.0), column_sums };
        let mut by_variant = Mat::zeros(if keep { self.variants() } else { 0 }, v.ncols());
        let kept = std::sync::Mutex::new(&mut by_variant);
        let by_sample = self.accumulate(
            v.ncols(),
            |_| true,
            |block| {
                let w = block.product(&prepared);
                if let (true, Ok(mut kept)) = (keep, kept.lock()) {
                    kept.subrows_mut(block.variants.start, w.nrows()).copy_from(&w);
                }
                block.prepare_runs(w.as_ref(), w_tolerance)
            },
        )?;
        Ok(Twice { by_sample, by_variant })
    }

    /// Xᵀ·W, samples × columns, with W (variants × columns) rounded to `tolerance`.
    pub fn transposed_product(&self, w: MatRef<f64>, tolerance: f64) -> Result<Mat<f64>, SourceError> {
        let rows = |block: &StandardizedBlock| {
            block.prepare_runs(w.subrows(block.variants.start, block.variants.len()), tolerance)
        };
        self.accumulate(w.ncols(), |_| true, rows)
    }

    /// Mᵀ·W, where M is 1 at each missing call: for each sample, the sum of the rows of W that it lacks.
    pub fn sum_where_missing(&self, w: MatRef<f64>, tolerance: f64) -> Result<Mat<f64>, SourceError> {
        let prepare = |block: &StandardizedBlock| {
            let rows = w.subrows(block.variants.start, block.variants.len());
            let run = |run: Range<usize>| block.prepare_missing(rows.subcols(run.start, run.len()), tolerance);
            column_runs(w.ncols()).map(run).collect()
        };
        self.accumulate(w.ncols(), |_| true, prepare)
    }

    /// XᵀX, samples × samples, with one of the two factors rounded to `tolerance`.
    pub fn gram(&self, tolerance: f64) -> Result<Mat<f64>, SourceError> {
        let in_lower_triangle = |tile: &Tile| tile.columns.start < (tile.strip + 1) * BLOCK;
        let mut gram = self.accumulate(self.samples(), in_lower_triangle, |block| {
            column_runs(self.samples()).map(|run| block.prepare(block.to_dense(run).as_ref(), tolerance)).collect()
        })?;
        mirror_lower(&mut gram);
        Ok(gram)
    }

    /// Σ over blocks of Xᵀ·`right(block)`, for the wanted tiles.
    ///
    /// Blocks are prepared in parallel, a batch at a time. Then each tile adds the batch's blocks in
    /// order, so neither the threads nor the size of a batch can change a sum.
    fn accumulate(
        &self,
        columns: usize,
        wanted: impl Fn(&Tile) -> bool,
        right: impl Fn(&StandardizedBlock) -> Vec<ByVariant> + Sync,
    ) -> Result<Mat<f64>, SourceError> {
        let strips = self.samples().div_ceil(BLOCK);
        let tiles = column_runs(columns).flat_map(|run| (0..strips).map(move |strip| Tile::new(strip, run.clone())));
        let mut tiles: Vec<Tile> = tiles.filter(wanted).collect();
        let mut centres = vec![0.0; columns];

        let blocks = self.variants().div_ceil(BLOCK);
        let block_bytes = GenotypeBlock::size_for(self.samples()) + BLOCK * columns * size_of::<f64>();
        let batch = (BATCH_BYTES / block_bytes).max(2) * rayon::current_num_threads();
        let batch = batch.min(self.resources.memory / 2 / block_bytes).clamp(1, blocks.max(1));
        let mut slots: Vec<StandardizedBlock> = (0..batch).map(|_| StandardizedBlock::default()).collect();
        for first in (0..blocks).step_by(batch) {
            let slots = &mut slots[..batch.min(blocks - first)];
            let prepare = |(offset, block): (usize, &mut StandardizedBlock<'a>)| {
                block.load(self, first + offset)?;
                Ok(right(block))
            };
            let weights: Vec<Vec<ByVariant>> =
                slots.par_iter_mut().enumerate().map(prepare).collect::<Result<_, _>>()?;
            tiles.par_iter_mut().for_each_init(Workspace::new, |workspace, tile| {
                for (block, weights) in slots.iter().zip(&weights) {
                    tile.add(block, &weights[tile.columns.start / TASK_COLUMNS], workspace);
                }
            });
            for weights in &weights {
                centres.iter_mut().zip(weights.iter().flat_map(|run| &run.centres)).for_each(|(sum, x)| *sum += x);
            }
            self.resources.progress.advance(slots.iter().map(|block| block.variants.len()).sum());
        }

        let mut out = Mat::zeros(self.samples(), columns);
        for tile in tiles {
            for (offset, column) in tile.columns.clone().enumerate() {
                for (sample, out) in
                    out.col_as_slice_mut(column)[tile.strip * BLOCK..].iter_mut().take(BLOCK).enumerate()
                {
                    *out =
                        tile.packed[offset][sample % 4][sample / 4] + tile.sparse.get(sample, offset) - centres[column];
                }
            }
        }
        Ok(out)
    }
}

fn column_runs(columns: usize) -> impl Iterator<Item = Range<usize>> {
    (0..columns).step_by(TASK_COLUMNS).map(move |start| start..columns.min(start + TASK_COLUMNS))
}

impl<'a> StandardizedBlock<'a> {
    fn load(&mut self, matrix: &Standardized<'a>, index: usize) -> Result<(), SourceError> {
        self.variants = block_range(matrix.source, index);
        self.scalings = &matrix.scalings[self.variants.clone()];
        matrix.source.read(&self.variants.clone().collect::<Vec<_>>(), &mut self.calls)?;
        let missing_rate =
            self.scalings.iter().map(|scaling| scaling.missing_rate).sum::<f64>() / self.scalings.len() as f64;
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

    fn to_dense(&self, samples: Range<usize>) -> Mat<f64> {
        let values: Vec<[f64; 4]> = self.scalings.iter().map(|scaling| scaling.values()).collect();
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
    fn product(&self, v: &BySample) -> Mat<f64> {
        let dosages = self.calls.product(Plane::Dosage, &v.operand);
        let (rows, columns) = dosages.shape();
        let missing = match &self.missing {
            Missing::None => Mat::zeros(rows, columns),
            Missing::Few(list) => {
                let sums = list.product(&v.rows);
                Mat::from_fn(rows, columns, |i, j| sums.get(i, j))
            }
            Missing::Many => self.calls.product(Plane::Missing, &v.operand),
        };
        Mat::from_fn(rows, columns, |i, j| {
            let Scaling { mean, factor, .. } = self.scalings[i];
            (dosages[(i, j)] + mean * (missing[(i, j)] - v.column_sums[j])) * factor
        })
    }

    fn prepare_runs(&self, w: MatRef<f64>, tolerance: f64) -> Vec<ByVariant> {
        column_runs(w.ncols()).map(|run| self.prepare(w.subcols(run.start, run.len()), tolerance)).collect()
    }

    fn prepare_missing(&self, w: MatRef<f64>, tolerance: f64) -> ByVariant {
        let imputed = match self.missing {
            Missing::None => Imputed::None,
            Missing::Few(_) => Imputed::Sparse(Rows::scaled(&w.to_owned(), |_| 1.0)),
            Missing::Many => Imputed::Packed(Operand::round(&mut w.to_owned(), tolerance)),
        };
        ByVariant { scaled: None, imputed, centres: vec![0.0; w.ncols()] }
    }

    fn prepare(&self, w: MatRef<f64>, tolerance: f64) -> ByVariant {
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
        let means: Vec<f64> = self.scalings.iter().map(|scaling| scaling.mean).collect();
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

impl Scaling {
    /// What each code of a [`Call`](super::Call) becomes.
    pub fn values(self) -> [f64; 4] {
        let value = |dosage: f64| (dosage - self.mean) * self.factor;
        [value(0.0), value(1.0), value(2.0), 0.0]
    }
}

impl Tile {
    fn new(strip: usize, columns: Range<usize>) -> Self {
        Self {
            strip,
            packed: vec![[[0.0; LANES]; 4]; columns.len()],
            sparse: Rows::zeros(BLOCK, columns.len()),
            columns,
        }
    }

    fn add(&mut self, block: &StandardizedBlock, w: &ByVariant, workspace: &mut Workspace) {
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
