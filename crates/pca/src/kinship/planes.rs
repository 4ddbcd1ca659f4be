//! Genotypes turned sample by sample, as bit planes.

use eigene_linalg::Resources;
use eigene_linalg::genotype::{BLOCK, GenotypeBlock, GenotypeSource, Row, SourceError, Subset, map_blocks};
use eigene_linalg::simd::vectorized;
use rayon::prelude::*;

/// Words of one plane for one block of variants.
const WORDS: usize = BLOCK / 64;

/// For each sample, a bit a variant in each of three planes.
pub(super) struct SamplePlanes {
    words: usize,
    bits: Vec<u64>,
}

/// One sample's planes.
#[derive(Clone, Copy)]
pub(super) struct Planes<'a> {
    pub het: &'a [u64],
    pub hom: &'a [u64],
    /// Where `hom` is set, whether the allele is the alternative one; elsewhere, whether the call is missing.
    pub alt: &'a [u64],
}

/// How the calls of two samples differ.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Differences {
    /// Variants where the first, or the second, is heterozygous and the other homozygous.
    only_het: [u32; 2],
    both_het: u32,
    both_hom: u32,
    /// Variants where they are homozygous for different alleles.
    pub opposite: u32,
}

impl Differences {
    pub fn add(&mut self, other: Self) {
        self.only_het = [0, 1].map(|i| self.only_het[i] + other.only_het[i]);
        self.both_het += other.both_het;
        self.both_hom += other.both_hom;
        self.opposite += other.opposite;
    }

    pub fn called(self) -> u32 {
        self.only_het[0] + self.only_het[1] + self.both_het + self.both_hom
    }

    pub fn fewer_hets(self) -> u32 {
        self.both_het + self.only_het[0].min(self.only_het[1])
    }

    /// Σ(gᵢ − gⱼ)².
    pub fn distance(self) -> f64 {
        f64::from(self.only_het[0] + self.only_het[1]) + 4.0 * f64::from(self.opposite)
    }
}

/// Transposes 64 × 64 bits in each of the lanes at once, by swapping ever smaller blocks.
#[inline(always)]
fn transpose(rows: &mut [[u64; 2 * WORDS]; 64]) {
    let mut mask = u64::from(u32::MAX);
    for shift in [32, 16, 8, 4, 2, 1] {
        for pair in rows.chunks_exact_mut(2 * shift) {
            let (low, high) = pair.split_at_mut(shift);
            for (a, b) in low.as_flattened_mut().iter_mut().zip(high.as_flattened_mut()) {
                let swapped = (*a >> shift ^ *b) & mask;
                (*a, *b) = (*a ^ swapped << shift, *b ^ swapped);
            }
        }
        mask ^= mask << (shift / 2);
    }
}

/// For each sample, the low bits of its calls in the block and then the high bits.
fn turn(block: &GenotypeBlock) -> Vec<[u64; 2 * WORDS]> {
    let mut out = Vec::with_capacity(block.samples().next_multiple_of(64));
    vectorized(
        #[inline(always)]
        || {
            for pair in 0..block.samples().div_ceil(64) {
                // Variants past the last count as missing.
                let mut rows = [[u64::MAX; 2 * WORDS]; 64];
                for variant in 0..block.variants() {
                    let words = block.row(variant).words();
                    let lanes = &mut rows[variant % 64];
                    (lanes[variant / 64], lanes[WORDS + variant / 64]) =
                        Row::bit_planes(words[2 * pair], words[2 * pair + 1]);
                }
                transpose(&mut rows);
                out.extend((0..64).map(|sample| rows[sample % 32 * 2 + sample / 32]));
            }
        },
    );
    out
}

impl SamplePlanes {
    pub fn read(source: &dyn GenotypeSource, resources: Resources) -> Result<Self, SourceError> {
        let words = source.variants().div_ceil(BLOCK) * WORDS;
        let mut bits = vec![0; source.samples() * 3 * words];
        // A few blocks at a time, so that the calls are not held twice.
        let together = 2 * rayon::current_num_threads() * BLOCK;
        for batch in Vec::from_iter(0..source.variants()).chunks(together) {
            let blocks = map_blocks(&Subset::new(source, batch), resources, |_, block| turn(block))?;
            bits.par_chunks_mut(3 * words).enumerate().for_each(|(sample, planes)| {
                let halves = blocks
                    .iter()
                    .flat_map(|turned| (0..WORDS).map(move |w| (turned[sample][w], turned[sample][WORDS + w])));
                for (word, (low, high)) in (batch[0] / 64..).zip(halves) {
                    (planes[word], planes[words + word], planes[2 * words + word]) = (low & !high, !low, high);
                }
            });
        }
        Ok(Self { words, bits })
    }

    /// The words of one plane of one sample.
    pub fn words(&self) -> usize {
        self.words
    }

    #[inline(always)]
    pub fn of(&self, sample: usize) -> Planes<'_> {
        let plane = |number: usize| &self.bits[(3 * sample + number) * self.words..][..self.words];
        Planes { het: plane(0), hom: plane(1), alt: plane(2) }
    }

    pub fn differences(&self, [first, second]: [usize; 2]) -> Differences {
        let (a, b) = (self.of(first), self.of(second));
        let counts = vectorized(
            #[inline(always)]
            || {
                let mut counts = [0u64; 5];
                for i in 0..self.words {
                    let both_hom = a.hom[i] & b.hom[i];
                    let bits = [
                        a.het[i] & b.hom[i],
                        a.hom[i] & b.het[i],
                        a.het[i] & b.het[i],
                        both_hom,
                        both_hom & (a.alt[i] ^ b.alt[i]),
                    ];
                    counts.iter_mut().zip(bits).for_each(|(count, bits)| *count += u64::from(bits.count_ones()));
                }
                counts
            },
        );
        let [first, second, both_het, both_hom, opposite] = counts.map(|count| count as u32);
        Differences { only_het: [first, second], both_het, both_hom, opposite }
    }
}
