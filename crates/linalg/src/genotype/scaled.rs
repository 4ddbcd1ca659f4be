//! Products with centred and scaled genotypes, streamed from a source.

use std::ops::Range;

use faer::{Accum, Mat, MatRef};
use rayon::prelude::*;

use super::block::GenotypeBlock;
use super::operand::Rounding;
use super::product::Workspace;
use super::scaled_block::{BySample, ByVariant, ScaledBlock, Tile, column_runs};
use super::source::{GenotypeSource, SourceError};
use super::{BLOCK, narrow};
use crate::dense::{lower_gram_by_faer, mirror_lower};
use crate::resources::{Pool, Resources};
use crate::scaling::Scaling;

/// With fewer tiles than this, each has several copies that share the blocks, so that many threads have work.
const LEAST_TASKS: usize = 64;
/// Bytes of blocks that each thread is given between two waits for the other threads.
const BATCH_BYTES: usize = 4 << 20;

/// The variants × samples matrix X of standardised genotypes.
pub struct ScaledGenotypes<'a> {
    source: &'a dyn GenotypeSource,
    scalings: &'a [Scaling],
    missing_rates: &'a [f64],
    resources: Resources<'a>,
    /// The first blocks, which need not be read again.
    kept: Vec<ScaledBlock>,
}

/// Xᵀ·(X·V) and, on request, X·V.
pub struct Twice {
    /// Xᵀ·X·V, samples × columns.
    pub by_sample: Mat<f64>,
    /// X·V, variants × columns; no rows unless asked for.
    pub by_variant: Mat<f64>,
}

impl<'a> ScaledGenotypes<'a> {
    /// A missing call becomes 0. A variant's share of them only chooses the method, so an estimate
    /// will do, but it may be 0 only if no call is missing.
    ///
    /// # Panics
    /// Unless there is one scaling and one missing rate for each variant.
    pub fn new(
        source: &'a dyn GenotypeSource,
        scalings: &'a [Scaling],
        missing_rates: &'a [f64],
        resources: Resources<'a>,
    ) -> Self {
        assert_eq!(source.variants(), scalings.len());
        assert_eq!(source.variants(), missing_rates.len());
        Self { source, scalings, missing_rates, resources, kept: Vec::new() }
    }

    /// Keeps as much of X as these many `bytes` hold, for a long run of products. No result changes.
    pub fn keep_in_memory(mut self, bytes: usize) -> Result<Self, SourceError> {
        let missing_rate = self.missing_rates.iter().sum::<f64>() / self.variants().max(1) as f64;
        let affordable = bytes / ScaledBlock::size_for(self.samples(), missing_rate);
        let load = |index: usize| {
            let mut block = ScaledBlock::default();
            block.load(self.source, self.scalings, self.missing_rates, index)?;
            self.resources.advance(block.variants.len())?;
            Ok(block)
        };
        let blocks = 0..affordable.min(self.variants().div_ceil(BLOCK));
        self.kept = blocks.into_par_iter().map(load).collect::<Result<_, SourceError>>()?;
        Ok(self)
    }

    /// Block number `index`, which is read into `slot` unless it is kept.
    fn block<'b>(&'b self, index: usize, slot: &'b mut ScaledBlock) -> Result<&'b ScaledBlock, SourceError> {
        if let Some(kept) = self.kept.get(index) {
            return Ok(kept);
        }
        slot.load(self.source, self.scalings, self.missing_rates, index)?;
        Ok(slot)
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
    /// is exact, and X·V is rounded to `w_tolerance`; see [`Operand::round`](super::Operand::round).
    pub fn apply_twice(
        &self,
        v: &mut Mat<f64>,
        v_tolerance: f64,
        w_tolerance: f64,
        keep: bool,
    ) -> Result<Twice, SourceError> {
        let prepared = BySample::new(v, Rounding::Within(v_tolerance));
        let mut by_variant = Mat::zeros(if keep { self.variants() } else { 0 }, v.ncols());
        let kept = std::sync::Mutex::new(&mut by_variant);
        let by_sample = self.accumulate(
            0..self.variants(),
            v.ncols(),
            |_, _| true,
            |block| {
                let w = block.product(&prepared);
                if let (true, Ok(mut kept)) = (keep, kept.lock()) {
                    kept.subrows_mut(block.variants.start, w.nrows()).copy_from(&w);
                }
                block.prepare_runs(w.as_ref(), Rounding::Within(w_tolerance))
            },
        )?;
        Ok(Twice { by_sample, by_variant })
    }

    /// Xᵀ·(D ∘ (X·V)) over some `variants`, where `weight(variant, column)` gives D. V is rounded in place.
    pub fn apply_weighted(
        &self,
        variants: Range<usize>,
        v: &mut Mat<f64>,
        rounding: Rounding,
        weight: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Mat<f64>, SourceError> {
        let prepared = BySample::new(v, rounding);
        let weighted = |block: &ScaledBlock| {
            let mut w = block.product(&prepared);
            for column in 0..w.ncols() {
                for (variant, value) in block.variants.clone().zip(w.col_as_slice_mut(column)) {
                    *value *= if variants.contains(&variant) { weight(variant, column) } else { 0.0 };
                }
            }
            block.prepare_runs(w.as_ref(), rounding)
        };
        self.accumulate(variants.clone(), v.ncols(), |_, _| true, weighted)
    }

    /// `f` of each block's variants and their rows of X·V, in order. V is rounded in place.
    pub fn map_products<T: Send>(
        &self,
        v: &mut Mat<f64>,
        rounding: Rounding,
        f: impl Fn(Range<usize>, Mat<f64>) -> T + Sync,
    ) -> Result<Vec<T>, SourceError> {
        let prepared = BySample::new(v, rounding);
        let slots = Pool::<ScaledBlock>::default();
        let visit = |index: usize| {
            slots.with(|slot| {
                let block = self.block(index, slot)?;
                self.resources.advance(block.variants.len())?;
                Ok(f(block.variants.clone(), block.product(&prepared)))
            })
        };
        blocks_of(&(0..self.variants())).into_par_iter().map(visit).collect()
    }

    /// Xᵀ·W, samples × columns, with W (variants × columns) rounded to `tolerance`.
    pub fn transposed_product(&self, w: MatRef<f64>, tolerance: f64) -> Result<Mat<f64>, SourceError> {
        self.combine(0..self.variants(), w.ncols(), Rounding::Within(tolerance), |variant, column| w[(variant, column)])
    }

    /// The same over some `variants`, where `w(variant, column)` gives W.
    pub fn combine(
        &self,
        variants: Range<usize>,
        columns: usize,
        rounding: Rounding,
        w: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Mat<f64>, SourceError> {
        let rows = |block: &ScaledBlock| {
            let entry = |row: usize, column: usize| {
                let variant = block.variants.start + row;
                if variants.contains(&variant) { w(variant, column) } else { 0.0 }
            };
            block.prepare_runs(Mat::from_fn(block.variants.len(), columns, entry).as_ref(), rounding)
        };
        self.accumulate(variants.clone(), columns, |_, _| true, rows)
    }

    /// Mᵀ·W, where M is 1 at each missing call: for each sample, the sum of the rows of W that it lacks.
    /// W has this many `columns`, and `rows_of` makes its rows for a run of variants.
    pub fn sum_where_missing(
        &self,
        columns: usize,
        rows_of: impl Fn(Range<usize>) -> Mat<f64> + Sync,
        tolerance: f64,
    ) -> Result<Mat<f64>, SourceError> {
        let prepare = |block: &ScaledBlock| {
            let rows = rows_of(block.variants.clone());
            let run = |run: Range<usize>| block.prepare_missing(rows.subcols(run.start, run.len()), tolerance);
            column_runs(columns).map(run).collect()
        };
        self.accumulate(0..self.variants(), columns, |_, _| true, prepare)
    }

    /// XᵀX, samples × samples, with one of the two factors rounded to `tolerance`.
    pub fn gram(&self, tolerance: f64) -> Result<Mat<f64>, SourceError> {
        if self.samples() <= BLOCK && tolerance >= narrow::PRECISION {
            return narrow::gram(self.source, self.scalings, self.resources);
        }
        let in_lower_triangle = |strip: usize, column: usize| column < (strip + 1) * BLOCK;
        let rounding = Rounding::Within(tolerance);
        let mut gram = self.accumulate(0..self.variants(), self.samples(), in_lower_triangle, |block| {
            column_runs(self.samples()).map(|run| block.prepare(block.to_dense(run).as_ref(), rounding)).collect()
        })?;
        mirror_lower(&mut gram);
        Ok(gram)
    }

    /// Adds the lower triangle of XᵀX over some `variants` to `gram`, in single precision and on the calling thread.
    pub fn add_lower_gram(&self, variants: Range<usize>, gram: &mut Mat<f32>) -> Result<(), SourceError> {
        let mut expanded = Mat::zeros(self.samples(), BLOCK);
        let mut slot = ScaledBlock::default();
        for index in blocks_of(&variants) {
            let columns = self.block(index, &mut slot)?.expand(&variants, &mut expanded);
            lower_gram_by_faer(gram.as_mut(), Accum::Add, expanded.subcols(0, columns).transpose());
            self.resources.advance(columns)?;
        }
        Ok(())
    }

    /// Σ over the blocks that hold `variants` of Xᵀ·`right(block)`, for the tiles that are `wanted` by their strip and first column.
    ///
    /// Blocks are prepared in parallel, a batch at a time. Then each tile adds the batch's blocks in
    /// order, so neither the threads nor the size of a batch can change a sum.
    fn accumulate(
        &self,
        variants: Range<usize>,
        columns: usize,
        wanted: impl Fn(usize, usize) -> bool,
        right: impl Fn(&ScaledBlock) -> Vec<ByVariant> + Sync,
    ) -> Result<Mat<f64>, SourceError> {
        let strips = self.samples().div_ceil(BLOCK);
        let runs = (0..strips).flat_map(|strip| column_runs(columns).map(move |run| (strip, run)));
        let runs: Vec<(usize, Range<usize>)> = runs.filter(|(strip, run)| wanted(*strip, run.start)).collect();
        let mut centres = vec![0.0; columns];

        let indices = blocks_of(&variants);
        let blocks = indices.len();
        let copies = LEAST_TASKS.div_ceil(runs.len().max(1)).min(blocks.div_ceil(4)).max(1);
        let mut tiles: Vec<Tile> =
            runs.par_iter().flat_map_iter(|(strip, run)| (0..copies).map(|_| Tile::new(*strip, run.clone()))).collect();
        let block_bytes = GenotypeBlock::size_for(self.samples()) + BLOCK * columns * size_of::<f64>();
        let batch = (BATCH_BYTES / block_bytes).max(2) * rayon::current_num_threads();
        let batch = batch.min(self.resources.memory / 2 / block_bytes).clamp(1, blocks.max(1));
        let mut slots: Vec<ScaledBlock> = (0..batch).map(|_| ScaledBlock::default()).collect();
        for first in indices.clone().step_by(batch) {
            let slots = slots[..batch.min(indices.end - first)].par_iter_mut().enumerate();
            let prepared = slots.map(|(offset, slot)| {
                let block = self.block(first + offset, slot)?;
                Ok((block, right(block)))
            });
            let prepared: Vec<(&ScaledBlock, Vec<ByVariant>)> = prepared.collect::<Result<_, SourceError>>()?;
            tiles.par_iter_mut().enumerate().for_each_init(Workspace::new, |workspace, (place, tile)| {
                for (block, weights) in &prepared {
                    if block.variants.start / BLOCK % copies == place % copies {
                        tile.add(block, weights, workspace);
                    }
                }
            });
            for (block, weights) in &prepared {
                centres.iter_mut().zip(weights.iter().flat_map(|run| &run.centres)).for_each(|(sum, x)| *sum += x);
                self.resources.advance(block.variants.len())?;
            }
        }

        let mut out = Mat::zeros(self.samples(), columns);
        out.par_row_chunks_mut(BLOCK).enumerate().for_each(|(strip, mut out)| {
            out.as_mut().col_iter_mut().zip(&centres).for_each(|(mut column, centre)| column.fill(-centre));
            let own =
                tiles[tiles.partition_point(|tile| tile.strip < strip)..].iter().take_while(|tile| tile.strip == strip);
            own.for_each(|tile| tile.add_to(out.as_mut().subcols_mut(tile.columns.start, tile.columns.len())));
        });
        Ok(out)
    }
}

/// The numbers of the blocks that hold `variants`.
fn blocks_of(variants: &Range<usize>) -> Range<usize> {
    if variants.is_empty() { 0..0 } else { variants.start / BLOCK..variants.end.div_ceil(BLOCK) }
}
