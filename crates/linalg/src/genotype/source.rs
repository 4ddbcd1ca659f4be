//! The interface through which genotypes are streamed.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::BLOCK;
use super::block::{Call, GenotypeBlock};
use crate::resources::{Cancelled, Pool, Resources};

/// Why a pass over genotypes ended early: the source failed, or the run was cancelled.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct SourceError(pub Box<dyn std::error::Error + Send + Sync>);

impl SourceError {
    /// Whether the cause is [`Cancelled`].
    pub fn is_cancelled(&self) -> bool {
        self.0.is::<Cancelled>()
    }
}

impl From<Cancelled> for SourceError {
    fn from(cancelled: Cancelled) -> Self {
        Self(cancelled.into())
    }
}

/// A variants × samples matrix of calls that several threads can read at once, in any order.
pub trait GenotypeSource: Sync {
    /// The number of samples.
    fn samples(&self) -> usize;
    /// The number of variants.
    fn variants(&self) -> usize;
    /// Fills `block` with the given variants: at most [`BLOCK`], in rising order.
    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError>;

    /// Whether the source holds dosages that say more than its calls.
    fn has_dosages(&self) -> bool {
        false
    }

    /// Replaces `out` by the expected copies of the alternative allele, from 0 to 2, with NaN for
    /// a missing one: all the samples of the first variant, then of the next.
    fn read_dosages(&self, variants: &[usize], out: &mut Vec<f32>) -> Result<(), SourceError> {
        let mut block = GenotypeBlock::default();
        self.read(variants, &mut block)?;
        out.resize(variants.len() * self.samples(), 0.0);
        block
            .rows()
            .zip(out.chunks_mut(self.samples().max(1)))
            .for_each(|(row, out)| row.expand([0.0, 1.0, 2.0, f32::NAN], out));
        Ok(())
    }
}

/// The variants of block number `index`.
pub(super) fn block_range(source: &dyn GenotypeSource, index: usize) -> Range<usize> {
    index * BLOCK..source.variants().min((index + 1) * BLOCK)
}

/// Calls `f` in parallel on each block of `source`, and returns the results in order.
pub fn map_blocks<T: Send>(
    source: &dyn GenotypeSource,
    resources: Resources,
    f: impl Fn(Range<usize>, &GenotypeBlock) -> T + Sync,
) -> Result<Vec<T>, SourceError> {
    let blocks = source.variants().div_ceil(BLOCK);
    let affordable = (resources.memory / GenotypeBlock::size_for(source.samples())).max(1);
    let blocks_per_task = if affordable < rayon::current_num_threads() { blocks.div_ceil(affordable) } else { 1 };
    let spare = Pool::<GenotypeBlock>::default();
    let visit = |index| {
        spare.with(|block| {
            let range = block_range(source, index);
            source.read(&range.clone().collect::<Vec<_>>(), block)?;
            let result = f(range, block);
            resources.advance(block.variants())?;
            Ok(result)
        })
    };
    (0..blocks).into_par_iter().with_min_len(blocks_per_task.max(1)).map(visit).collect()
}

/// Genotypes held in memory, at two bits each.
#[derive(Debug, Clone)]
pub struct InMemory {
    samples: usize,
    variants: usize,
    bytes: Vec<u8>,
}

impl InMemory {
    /// The matrix whose entries are `call(variant, sample)`, asked for a variant at a time.
    pub fn from_fn(variants: usize, samples: usize, mut call: impl FnMut(usize, usize) -> Call) -> Self {
        let width = samples.div_ceil(4);
        let mut bytes = vec![0; variants * width];
        for variant in 0..variants {
            for sample in 0..samples {
                bytes[variant * width + sample / 4] |= (call(variant, sample) as u8) << (2 * (sample % 4));
            }
        }
        Self { samples, variants, bytes }
    }

    /// A copy of another source.
    pub fn load(source: &dyn GenotypeSource, resources: Resources) -> Result<Self, SourceError> {
        let width = source.samples().div_ceil(4);
        let mut bytes = vec![0; source.variants() * width];
        let parts: Vec<_> = bytes.chunks_mut((BLOCK * width).max(1)).map(Mutex::new).collect();
        map_blocks(source, resources, |range, block| {
            if let Some(Ok(mut part)) = parts.get(range.start / BLOCK).map(Mutex::lock) {
                part.chunks_mut(width).zip(block.rows()).for_each(|(out, row)| out.copy_from_slice(row.bytes()));
            }
        })?;
        Ok(Self { samples: source.samples(), variants: source.variants(), bytes })
    }
}

impl GenotypeSource for InMemory {
    fn samples(&self) -> usize {
        self.samples
    }

    fn variants(&self) -> usize {
        self.variants
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        let Ok(()) = block.fill::<Infallible>(self.samples, variants.len(), |row, out| {
            out.copy_from_slice(&self.bytes[variants[row] * out.len()..][..out.len()]);
            Ok(())
        });
        Ok(())
    }
}
