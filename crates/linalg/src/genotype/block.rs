//! A block of packed genotypes.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::BLOCK;
use crate::simd::vectorized;

/// The low bit of each two-bit call.
const LOW_BITS: u64 = 0x5555_5555_5555_5555;

/// Up to [`BLOCK`] variants in rows, with two bits for each sample.
///
/// Sample `s` is in bits `2·(s % 4)` and up of byte `s / 4` of its row, coded as a [`Call`].
/// Everything past the last sample and the last variant is zero.
#[derive(Debug, Clone, Default)]
pub struct GenotypeBlock {
    samples: usize,
    variants: usize,
    strips: Vec<Strip>,
}

/// The calls of [`BLOCK`] samples at one variant: one cache line.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Strip(pub [u64; 8]);

/// One genotype. The discriminant is its two-bit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Call {
    /// No copy of the alternative allele.
    HomRef = 0,
    /// One copy.
    Het = 1,
    /// Two copies, or the only copy of a haploid call.
    HomAlt = 2,
    /// Not called.
    Missing = 3,
}

impl Call {
    /// The call coded by the two lowest bits.
    #[inline(always)]
    pub fn from_code(code: u8) -> Self {
        [Self::HomRef, Self::Het, Self::HomAlt, Self::Missing][usize::from(code & 3)]
    }

    /// Copies of the alternative allele, if called.
    #[inline(always)]
    pub fn dosage(self) -> Option<f64> {
        (self != Self::Missing).then_some(f64::from(self as u8))
    }
}

/// Strips from one row to the next. An odd number spreads the rows of a tile over the cache's sets.
fn stride(samples: usize) -> usize {
    samples.div_ceil(BLOCK) | 1
}

impl GenotypeBlock {
    /// Bytes that a block takes for this many samples.
    pub fn size_for(samples: usize) -> usize {
        BLOCK * stride(samples) * size_of::<Strip>()
    }

    /// Replaces the contents, keeping the allocation. `write` gets each row's number and must set
    /// all of its `samples.div_ceil(4)` bytes; bits past the last sample are ignored.
    ///
    /// # Panics
    /// If there are more than [`BLOCK`] variants.
    #[inline(always)]
    pub fn fill<E>(
        &mut self,
        samples: usize,
        variants: usize,
        mut write: impl FnMut(usize, &mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        assert!(variants <= BLOCK);
        (self.samples, self.variants) = (samples, variants);
        self.strips.resize(BLOCK * stride(samples), Strip::zeroed());
        let (used, unused) = self.strips.split_at_mut(variants * stride(samples));
        unused.fill(Strip::zeroed());
        for (variant, row) in used.chunks_exact_mut(stride(samples)).enumerate() {
            let (calls, padding) = cast_slice_mut::<_, u8>(row).split_at_mut(samples.div_ceil(4));
            write(variant, calls)?;
            padding.fill(0);
            if let (Some(last), spare @ 1..) = (calls.last_mut(), samples % 4) {
                *last &= (1 << (2 * spare)) - 1;
            }
        }
        Ok(())
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The number of variants.
    pub fn variants(&self) -> usize {
        self.variants
    }

    /// The calls of one variant.
    #[inline(always)]
    pub fn row(&self, variant: usize) -> Row<'_> {
        let strips = &self.strips[variant * stride(self.samples)..][..self.strip_count()];
        Row { words: cast_slice(strips), samples: self.samples }
    }

    /// The calls of each variant.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.variants).map(|variant| self.row(variant))
    }

    /// Adds to each sample's entry of `totals` its heterozygous calls at some of the variants.
    pub fn add_hets_by_sample(&self, variants: &[usize], totals: &mut [u32]) {
        const LOW_BIT_OF_BYTES: u64 = 0x0101_0101_0101_0101;
        vectorized(
            #[inline(always)]
            || {
                for (strip, totals) in totals.chunks_mut(BLOCK).enumerate() {
                    for variants in variants.chunks(u8::MAX.into()) {
                        // A byte of counts for each of the four calls that share a byte.
                        let mut counts = [[0u64; 8]; 4];
                        for &variant in variants {
                            let words = self.strip(variant, strip).0;
                            for (place, counts) in counts.iter_mut().enumerate() {
                                for (count, word) in counts.iter_mut().zip(words) {
                                    *count += (word & !(word >> 1)) >> (2 * place) & LOW_BIT_OF_BYTES;
                                }
                            }
                        }
                        let counts: [[u8; BLOCK / 4]; 4] = bytemuck::cast(counts);
                        for (sample, total) in totals.iter_mut().enumerate() {
                            *total += u32::from(counts[sample % 4][sample / 4]);
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    pub(super) fn strip_count(&self) -> usize {
        self.samples.div_ceil(BLOCK)
    }

    /// Zeros for a variant past the last.
    #[inline(always)]
    pub(super) fn strip(&self, variant: usize, strip: usize) -> &Strip {
        &self.strips[variant * stride(self.samples) + strip]
    }

    /// Starts to load a strip, if it exists.
    #[inline(always)]
    pub(super) fn prefetch(&self, variant: usize, strip: usize) {
        if let Some(strip) = self.strips.get(variant * stride(self.samples) + strip) {
            crate::simd::prefetch(strip);
        }
    }
}

/// The calls of one variant.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    words: &'a [u64],
    samples: usize,
}

impl<'a> Row<'a> {
    /// The packed calls, 32 to a word, padded with zeros to a multiple of eight words.
    #[inline(always)]
    pub fn words(self) -> &'a [u64] {
        self.words
    }

    /// The packed calls, four to a byte.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &cast_slice(self.words)[..self.samples.div_ceil(4)]
    }

    /// The call of one sample.
    #[inline(always)]
    pub fn call(self, sample: usize) -> Call {
        Call::from_code((self.words[sample / 32] >> (2 * (sample % 32))) as u8)
    }

    /// Each sample's call, in order.
    pub fn calls(self) -> impl ExactSizeIterator<Item = Call> {
        (0..self.samples).map(move |sample| self.call(sample))
    }

    /// Writes for each sample the entry of `values` that its call's code selects.
    #[inline(always)]
    pub fn expand<T: Copy>(self, values: [T; 4], out: &mut [T]) {
        let (whole, rest) = out[..self.samples].as_chunks_mut::<4>();
        let pairs: [[T; 2]; 16] = std::array::from_fn(|codes| [values[codes & 3], values[codes >> 2]]);
        for (out, &byte) in whole.iter_mut().zip(self.bytes()) {
            out[..2].copy_from_slice(&pairs[usize::from(byte & 15)]);
            out[2..].copy_from_slice(&pairs[usize::from(byte >> 4)]);
        }
        for (offset, out) in rest.iter_mut().enumerate() {
            *out = values[self.call(4 * whole.len() + offset) as usize];
        }
    }

    /// The low bits and the high bits of the 64 calls in two words: those of `a` at the even places,
    /// and those of `b` at the odd.
    #[inline(always)]
    pub fn bit_planes(a: u64, b: u64) -> (u64, u64) {
        (a & LOW_BITS | (b & LOW_BITS) << 1, a >> 1 & LOW_BITS | b & !LOW_BITS)
    }

    /// Replaces `out` by the samples that have no call, in no set order.
    pub fn missing_samples(self, out: &mut Vec<u32>) {
        out.clear();
        vectorized(
            #[inline(always)]
            || {
                for (part, words) in self.words.chunks(2 * super::missing::MOST_MASKS).enumerate() {
                    let masks = words
                        .as_chunks::<2>()
                        .0
                        .iter()
                        .map(|&[a, b]| Self::bit_planes(a, b))
                        .map(|(low, high)| low & high);
                    let first = out.len();
                    super::missing::list_bits(masks, out, u32::from);
                    let start = (part * 64 * super::missing::MOST_MASKS) as u32;
                    out[first..]
                        .iter_mut()
                        .for_each(|place| *place = start + (*place & !63 | (*place & 1) << 5 | (*place & 62) >> 1));
                }
            },
        );
    }

    /// How many samples have each call.
    pub fn counts(self) -> CallCounts {
        let (low, high, both) = vectorized(
            #[inline(always)]
            || {
                let (first, second) = self.words.split_at(self.words.len() / 2);
                first.iter().zip(second).fold((0u64, 0u64, 0u64), |(lows, highs, boths), (a, b)| {
                    let (low, high) = Self::bit_planes(*a, *b);
                    let count = |bits: u64| u64::from(bits.count_ones());
                    (lows + count(low), highs + count(high), boths + count(low & high))
                })
            },
        );
        CallCounts::of_planes(self.samples, low, high, both)
    }
}

/// How many samples have each [`Call`] at a variant.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CallCounts {
    /// Samples with no alternative allele.
    pub hom_ref: u32,
    /// Samples with one.
    pub het: u32,
    /// Samples with two.
    pub hom_alt: u32,
    /// Samples not called.
    pub missing: u32,
}

impl CallCounts {
    /// From how many of the calls have their low bit set, their high bit, and both.
    pub(super) fn of_planes(samples: usize, low: u64, high: u64, both: u64) -> Self {
        let [het, hom_alt, missing] = [low - both, high - both, both].map(|count| count as u32);
        Self { hom_ref: samples as u32 - het - hom_alt - missing, het, hom_alt, missing }
    }

    /// Samples with a call.
    pub fn called(self) -> u32 {
        self.hom_ref + self.het + self.hom_alt
    }

    /// The frequency of the alternative allele among the calls; NaN if there are none.
    pub fn alt_frequency(self) -> f64 {
        (f64::from(self.het) / 2.0 + f64::from(self.hom_alt)) / f64::from(self.called())
    }

    /// The heterozygotes expected under Hardy–Weinberg equilibrium.
    pub fn expected_hets(self) -> f64 {
        if self.called() == 0 {
            0.0
        } else {
            2.0 * self.alt_frequency() * (1.0 - self.alt_frequency()) * f64::from(self.called())
        }
    }

    /// The inbreeding coefficient F: the share of the expected heterozygotes that are lacking.
    pub fn inbreeding(self) -> f64 {
        1.0 - f64::from(self.het) / self.expected_hets()
    }

    /// The frequency of the rarer allele among the calls.
    pub fn minor_frequency(self) -> f64 {
        (f64::from(self.het) / 2.0 + f64::from(self.hom_ref.min(self.hom_alt))) / f64::from(self.called())
    }

    /// The share of samples not called.
    pub fn missing_rate(self) -> f64 {
        f64::from(self.missing) / f64::from(self.called() + self.missing)
    }

    /// Whether all the calls are the same, or there are none.
    pub fn is_constant(self) -> bool {
        self.hom_ref.max(self.het).max(self.hom_alt) == self.called()
    }
}
