//! Products with centred and scaled genotypes, streamed from a source.

use std::ops::Range;

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::block::GenotypeBlock;
use super::product::Workspace;
use super::scaled_block::{BySample, ByVariant, ScaledBlock, Tile, column_runs};
use super::source::{GenotypeSource, SourceError};
use super::{BLOCK, narrow};
use crate::dense::mirror_lower;
use crate::resources::Resources;
use crate::scaling::Scaling;

/// With fewer tiles than this, each has several copies that share the blocks, so that many threads have work.
const LEAST_TASKS: usize = 64;
/// Bytes of blocks that each thread is given between two waits for the other threads.
const BATCH_BYTES: usize = 4 << 20;

/// The variants × samples matrix X of standardised genotypes.
#[derive(Clone, Copy)]
pub struct ScaledGenotypes<'a> {
    source: &'a dyn GenotypeSource,
    scalings: &'a [Scaling],
    missing_rates: &'a [f64],
    resources: Resources<'a>,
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
        Self { source, scalings, missing_rates, resources }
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
        let prepared = BySample::new(v, v_tolerance);
        let mut by_variant = Mat::zeros(if keep { self.variants() } else { 0 }, v.ncols());
        let kept = std::sync::Mutex::new(&mut by_variant);
        let by_sample = self.accumulate(
            v.ncols(),
            |_, _| true,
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
        let rows =
            |block: &ScaledBlock| block.prepare_runs(w.subrows(block.variants.start, block.variants.len()), tolerance);
        self.accumulate(w.ncols(), |_, _| true, rows)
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
        self.accumulate(columns, |_, _| true, prepare)
    }

    /// XᵀX, samples × samples, with one of the two factors rounded to `tolerance`.
    pub fn gram(&self, tolerance: f64) -> Result<Mat<f64>, SourceError> {
        if self.samples() <= BLOCK && tolerance >= narrow::PRECISION {
            return narrow::gram(self.source, self.scalings, self.resources);
        }
        let in_lower_triangle = |strip: usize, column: usize| column < (strip + 1) * BLOCK;
        let mut gram = self.accumulate(self.samples(), in_lower_triangle, |block| {
            column_runs(self.samples()).map(|run| block.prepare(block.to_dense(run).as_ref(), tolerance)).collect()
        })?;
        mirror_lower(&mut gram);
        Ok(gram)
    }

    /// Σ over blocks of Xᵀ·`right(block)`, for the tiles that are `wanted` by their strip and first column.
    ///
    /// Blocks are prepared in parallel, a batch at a time. Then each tile adds the batch's blocks in
    /// order, so neither the threads nor the size of a batch can change a sum.
    fn accumulate(
        &self,
        columns: usize,
        wanted: impl Fn(usize, usize) -> bool,
        right: impl Fn(&ScaledBlock) -> Vec<ByVariant> + Sync,
    ) -> Result<Mat<f64>, SourceError> {
        let strips = self.samples().div_ceil(BLOCK);
        let runs = (0..strips).flat_map(|strip| column_runs(columns).map(move |run| (strip, run)));
        let runs: Vec<(usize, Range<usize>)> = runs.filter(|(strip, run)| wanted(*strip, run.start)).collect();
        let mut centres = vec![0.0; columns];

        let blocks = self.variants().div_ceil(BLOCK);
        let copies = LEAST_TASKS.div_ceil(runs.len().max(1)).min(blocks.div_ceil(4)).max(1);
        let mut tiles: Vec<Tile> =
            runs.par_iter().flat_map_iter(|(strip, run)| (0..copies).map(|_| Tile::new(*strip, run.clone()))).collect();
        let block_bytes = GenotypeBlock::size_for(self.samples()) + BLOCK * columns * size_of::<f64>();
        let batch = (BATCH_BYTES / block_bytes).max(2) * rayon::current_num_threads();
        let batch = batch.min(self.resources.memory / 2 / block_bytes).clamp(1, blocks.max(1));
        let mut slots: Vec<ScaledBlock> = (0..batch).map(|_| ScaledBlock::default()).collect();
        for first in (0..blocks).step_by(batch) {
            let slots = &mut slots[..batch.min(blocks - first)];
            let prepare = |(offset, block): (usize, &mut ScaledBlock<'a>)| {
                block.load(self.source, self.scalings, self.missing_rates, first + offset)?;
                Ok(right(block))
            };
            let weights: Vec<Vec<ByVariant>> =
                slots.par_iter_mut().enumerate().map(prepare).collect::<Result<_, SourceError>>()?;
            tiles.par_iter_mut().enumerate().for_each_init(Workspace::new, |workspace, (place, tile)| {
                let own = slots
                    .iter()
                    .zip(&weights)
                    .filter(|(block, _)| block.variants.start / BLOCK % copies == place % copies);
                for (block, weights) in own {
                    tile.add(block, weights, workspace);
                }
            });
            for weights in &weights {
                centres.iter_mut().zip(weights.iter().flat_map(|run| &run.centres)).for_each(|(sum, x)| *sum += x);
            }
            self.resources.advance(slots.iter().map(|block| block.variants.len()).sum())?;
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
