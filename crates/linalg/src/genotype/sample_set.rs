//! Keeping some of the samples of a block.

use super::block::{CallCounts, GenotypeBlock, Row};
use crate::simd::vectorized;

/// Shifts by 2, 4, 8, 16 and 32 bits bring any call of a word to any lower place.
const STAGES: usize = 5;

/// A choice of samples, in their own order, prepared for cutting packed rows down to them.
#[derive(Debug, Clone)]
pub struct SampleSet {
    count: usize,
    /// For each word of a row, the bits to keep.
    keep: Vec<u64>,
    /// For each stage and word, the bits that move down at that stage.
    moves: [Vec<u64>; STAGES],
}

impl SampleSet {
    /// The samples whose entry is true.
    pub fn new(chosen: &[bool]) -> Self {
        let words = chosen.len().div_ceil(32);
        let mut set = Self { count: 0, keep: vec![0; words], moves: std::array::from_fn(|_| vec![0; words]) };
        for (word, chosen) in chosen.chunks(32).enumerate() {
            for (target, mut place) in (0..chosen.len()).filter(|&place| chosen[place]).enumerate() {
                set.count += 1;
                set.keep[word] |= 3 << (2 * place);
                // Taking the distance lowest bit first, no two calls ever meet.
                let distance = place - target;
                for stage in (0..STAGES).filter(|stage| distance >> stage & 1 == 1) {
                    set.moves[stage][word] |= 3 << (2 * place);
                    place -= 1 << stage;
                }
            }
        }
        set
    }

    /// The number of samples chosen.
    pub fn count(&self) -> usize {
        self.count
    }

    /// How many of the chosen samples have each call in a row of all the samples.
    pub fn counts_in(&self, row: Row) -> CallCounts {
        let mut lows = 0;
        let mut highs = 0;
        let mut boths = 0;
        vectorized(
            #[inline(always)]
            || {
                for (word, keep) in row.words().iter().zip(&self.keep) {
                    let (low, high) = Row::bit_planes(word & keep, 0);
                    lows += u64::from(low.count_ones());
                    highs += u64::from(high.count_ones());
                    boths += u64::from((low & high).count_ones());
                }
            },
        );
        CallCounts::of_planes(self.count, lows, highs, boths)
    }

    /// Makes `out` a copy of `block` without the other samples.
    pub fn copy(&self, block: &GenotypeBlock, out: &mut GenotypeBlock) {
        let words = self.keep.len();
        let (mut squeezed, mut joined) = (vec![0; words], vec![0u64; self.count / 32 + 1]);
        let Ok(()) = vectorized(
            #[inline(always)]
            || {
                out.fill::<std::convert::Infallible>(
                    self.count,
                    block.variants(),
                    #[inline(always)]
                    |variant, bytes| {
                        squeezed
                            .iter_mut()
                            .zip(block.row(variant).words())
                            .zip(&self.keep)
                            .for_each(|((out, word), keep)| *out = word & keep);
                        for (stage, moves) in self.moves.iter().enumerate() {
                            squeezed
                                .iter_mut()
                                .zip(moves)
                                .for_each(|(bits, moves)| *bits = *bits & !moves | (*bits & moves) >> (2 << stage));
                        }
                        self.join(&squeezed, &mut joined);
                        bytes.copy_from_slice(&bytemuck::cast_slice(&joined)[..bytes.len()]);
                        Ok(())
                    },
                )
            },
        );
    }

    /// Removes the other samples from `values`, which holds rows of `width` samples end to end.
    pub fn apply_to_rows<T: Copy>(&self, values: &mut Vec<T>, width: usize) {
        let chosen: Vec<usize> =
            (0..width).filter(|sample| self.keep[sample / 32] >> (2 * (sample % 32)) & 1 == 1).collect();
        let rows = values.len() / width;
        for row in 0..rows {
            chosen.iter().enumerate().for_each(|(to, from)| values[row * self.count + to] = values[row * width + from]);
        }
        values.truncate(rows * self.count);
    }

    /// Writes the kept low bits of each word end to end.
    #[inline(always)]
    fn join(&self, squeezed: &[u64], out: &mut [u64]) {
        let (mut pending, mut position) = (0u64, 0usize);
        for (&bits, keep) in squeezed.iter().zip(&self.keep) {
            let (word, offset) = (position / 64, position % 64);
            pending |= bits << offset;
            out[word] = pending;
            position += keep.count_ones() as usize;
            let spilled = bits >> 1 >> (63 - offset);
            pending = std::hint::select_unpredictable(position / 64 > word, spilled, pending);
        }
        out[position / 64] = pending;
    }
}
