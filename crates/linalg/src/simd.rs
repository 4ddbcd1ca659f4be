//! The choice of instruction set, and the steps of the genotype product that differ by it.
//!
//! This is the only module of the libraries with `unsafe` code.
#![allow(unsafe_code)]

use std::sync::OnceLock;

/// Rows of a [`Panel`]: the outputs that one call works on.
pub(crate) const LANES: usize = 64;
/// Steps of four terms in one call. 64 steps of two products of at most 2 × 128 just fit an `i16`.
pub(crate) const STEPS: usize = 64;
/// The 32-bit words that the calls of those steps take, when packed.
pub(crate) const WORDS: usize = STEPS / 4;
/// Columns of [`Digits`].
pub(crate) const GROUP: usize = 4;

/// Unpacked genotypes: for each step and lane, four bytes that are each 0, 1 or 2.
#[repr(align(64))]
pub(crate) struct Panel(pub [[u32; LANES]; STEPS]);

/// Part of a dense operand: for each step and column, four signed bytes.
pub(crate) type Digits = [[[i8; 4]; GROUP]; STEPS];

/// Running sums for each column and lane.
pub(crate) type Sums = [[i32; LANES]; GROUP];

/// An instruction set that this processor has. Integer products are the same on all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InstructionSet(Level);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl InstructionSet {
    /// Every set that runs here, slowest first.
    pub fn available() -> Vec<Self> {
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
        let mut sets = vec![Self(Level::Portable)];
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
                sets.push(Self(Level::Avx2));
                if has!("avx512f")
                    && has!("avx512bw")
                    && has!("avx512vl")
                    && has!("avx512vnni")
                    && has!("avx512vpopcntdq")
                {
                    sets.push(Self(Level::Avx512));
                }
            }
        }
        sets
    }

    /// The set in use: the available one that `EIGENE_SIMD` names, or else the fastest.
    pub fn chosen() -> Self {
        static CHOSEN: OnceLock<InstructionSet> = OnceLock::new();
        *CHOSEN.get_or_init(|| {
            let (sets, wanted) = (Self::available(), std::env::var("EIGENE_SIMD").unwrap_or_default());
            sets.iter().copied().find(|set| set.name() == wanted).unwrap_or(sets[sets.len() - 1])
        })
    }

    /// `portable`, `avx2` or `avx512`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
        }
    }

    /// `out[word][lane] = row(lane)[word]`.
    #[inline(always)]
    pub(crate) fn transpose<'a>(self, row: impl Fn(usize) -> &'a [u32; WORDS], out: &mut [[u32; LANES]; WORDS]) {
        match self.0 {
            Level::Portable => {
                for lane in 0..LANES {
                    for (words, &word) in out.iter_mut().zip(row(lane)) {
                        words[lane] = word;
                    }
                }
            }
            // SAFETY: only `available` makes these levels, after detecting AVX2.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => unsafe { x86::transpose_avx2(row, out) },
        }
    }

    /// `sums[c][lane] += Σ panel[step][lane][byte] · digits[step][c][byte]` over steps and bytes.
    #[inline]
    pub(crate) fn multiply(self, panel: &Panel, digits: &Digits, sums: &mut Sums) {
        match self.0 {
            Level::Portable => multiply_portable(panel, digits, sums),
            // SAFETY: only `available` makes this level, after detecting its features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::multiply_avx2(panel, digits, sums) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::multiply_avx512(panel, digits, sums) },
        }
    }
}

/// Runs `work` compiled for the [chosen](InstructionSet::chosen) instruction set.
///
/// Only inlined code is affected, so mark the closure and what it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    match InstructionSet::chosen().0 {
        Level::Portable => work(),
        // SAFETY: only `available` makes this level, after detecting its features.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { x86::with_avx2(work) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::with_avx512(work) },
    }
}

/// Ends a faer product. Its kernels leave the upper halves of the vector registers in use, which makes
/// ordinary floating-point code up to four times slower until they are cleared.
#[inline]
pub(crate) fn clear_wide_registers() {
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("avx") {
        // SAFETY: the feature has just been detected.
        unsafe { std::arch::x86_64::_mm256_zeroupper() }
    }
}

/// Asks for `value` to be brought into the cache, where the processor can be asked.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and the pointer comes from a reference.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// Whole rows of 16-bit lanes, a shape that compilers vectorise for both NEON and SSE2.
fn multiply_portable(panel: &Panel, digits: &Digits, sums: &mut Sums) {
    // A step adds four products to a sum here, so only half the steps fit.
    for (steps, digits) in panel.0.chunks(STEPS / 2).zip(digits.chunks(STEPS / 2)) {
        let mut partial = [[0i16; LANES]; GROUP];
        for (words, digits) in steps.iter().zip(digits) {
            let mut g = [[0i16; LANES]; 4];
            for (lane, word) in words.iter().enumerate() {
                for (byte, g) in g.iter_mut().enumerate() {
                    g[lane] = (word >> (8 * byte) & 3) as i16;
                }
            }
            for (partial, digits) in partial.iter_mut().zip(digits) {
                let d = digits.map(i16::from);
                for (lane, sum) in partial.iter_mut().enumerate() {
                    *sum += g[0][lane] * d[0] + g[1][lane] * d[1] + g[2][lane] * d[2] + g[3][lane] * d[3];
                }
            }
        }
        sums.as_flattened_mut().iter_mut().zip(partial.as_flattened()).for_each(|(sum, &part)| *sum += i32::from(part));
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    use super::{Digits, GROUP, LANES, Panel, Sums, WORDS};

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    pub fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512vl,avx512vpopcntdq")]
    pub fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn load<T: bytemuck::Pod, V: bytemuck::Pod>(values: &[T]) -> V {
        pod_read_unaligned(&bytemuck::cast_slice(values)[..size_of::<V>()])
    }

    /// Four words of eight rows at a time: each half of a register is a square of four by four.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn transpose_avx2<'a>(row: impl Fn(usize) -> &'a [u32; WORDS], out: &mut [[u32; LANES]; WORDS]) {
        for first in (0..LANES).step_by(8) {
            let rows: [&[u32; WORDS]; 8] = std::array::from_fn(|offset| row(first + offset));
            for word in (0..WORDS).step_by(4) {
                let pair = |i: usize| _mm256_set_m128i(load(&rows[i + 4][word..]), load(&rows[i][word..]));
                let [a, b, c, d] = [pair(0), pair(1), pair(2), pair(3)];
                let low = [_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)];
                let high = [_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)];
                let columns = [
                    _mm256_unpacklo_epi64(low[0], low[1]),
                    _mm256_unpackhi_epi64(low[0], low[1]),
                    _mm256_unpacklo_epi64(high[0], high[1]),
                    _mm256_unpackhi_epi64(high[0], high[1]),
                ];
                for (out, column) in out[word..].iter_mut().zip(columns) {
                    out[first..][..8].copy_from_slice(&cast::<_, [u32; 8]>(column));
                }
            }
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn multiply_avx2(panel: &Panel, digits: &Digits, sums: &mut Sums) {
        for start in (0..LANES).step_by(16) {
            let mut partial = [[_mm256_setzero_si256(); 2]; GROUP];
            for (lanes, digits) in panel.0.iter().zip(digits) {
                let genotypes: [__m256i; 2] = load(&lanes[start..]);
                for (partial, digits) in partial.iter_mut().zip(digits) {
                    let digits = _mm256_set1_epi32(cast(*digits));
                    for (partial, genotypes) in partial.iter_mut().zip(genotypes) {
                        *partial = _mm256_add_epi16(*partial, _mm256_maddubs_epi16(genotypes, digits));
                    }
                }
            }
            for (sums, partial) in sums.iter_mut().zip(partial) {
                for (sums, partial) in sums[start..].as_chunks_mut::<8>().0.iter_mut().zip(partial) {
                    *sums = cast(_mm256_add_epi32(cast(*sums), _mm256_madd_epi16(partial, _mm256_set1_epi16(1))));
                }
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    pub fn multiply_avx512(panel: &Panel, digits: &Digits, sums: &mut Sums) {
        let mut totals: [[__m512i; 4]; GROUP] = cast(*sums);
        for (lanes, digits) in panel.0.iter().zip(digits) {
            let genotypes: [__m512i; 4] = load(lanes);
            for (totals, digits) in totals.iter_mut().zip(digits) {
                let digits = _mm512_set1_epi32(cast(*digits));
                for (total, genotypes) in totals.iter_mut().zip(genotypes) {
                    *total = _mm512_dpbusd_epi32(*total, genotypes, digits);
                }
            }
        }
        *sums = cast(totals);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn check(mut genotype: impl FnMut() -> u8, mut digit: impl FnMut() -> i8) {
        use std::array::from_fn;
        let panel = Panel(from_fn(|_| from_fn(|_| u32::from_le_bytes(from_fn(|_| genotype())))));
        let digits: Digits = from_fn(|_| from_fn(|_| from_fn(|_| digit())));
        let term = |c: usize, lane: usize, k: usize| {
            i32::from(panel.0[k / 4][lane].to_le_bytes()[k % 4]) * i32::from(digits[k / 4][c][k % 4])
        };
        let expected: Sums = from_fn(|c| from_fn(|lane| 7 + (0..4 * STEPS).map(|k| term(c, lane, k)).sum::<i32>()));
        for set in InstructionSet::available() {
            let mut sums = [[7; LANES]; GROUP];
            set.multiply(&panel, &digits, &mut sums);
            assert_eq!(sums, expected, "{}", set.name());
        }
    }

    #[test]
    fn every_kernel_equals_the_plain_sum() {
        for seed in 0..8 {
            let [mut a, mut b] = [seed, seed + 100].map(Xoshiro256PlusPlus::seed_from_u64);
            check(|| a.random_range(0..3), || b.random());
        }
    }

    #[test]
    fn every_transposition_equals_the_plain_one() {
        let rows: [[u32; WORDS]; LANES] =
            std::array::from_fn(|lane| std::array::from_fn(|word| (100 * lane + word) as u32));
        for set in InstructionSet::available() {
            let mut out = [[0; LANES]; WORDS];
            set.transpose(|lane| &rows[lane], &mut out);
            assert_eq!(out, std::array::from_fn(|word| rows.map(|row| row[word])), "{}", set.name());
        }
    }

    #[test]
    fn no_kernel_overflows_at_the_extremes() {
        check(|| 2, || i8::MIN);
        check(|| 2, || i8::MAX);
    }
}
