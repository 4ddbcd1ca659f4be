//! Exact products of a block with an operand, along its samples and along its variants.
//!
//! Both directions unpack a panel into the first-level cache and hand it to the same kernel.

use bytemuck::{cast_mut, cast_ref};
use faer::Mat;

use super::block::GenotypeBlock;
use super::operand::{Operand, row_at};
use crate::simd::{GROUP, InstructionSet, LANES, Panel, STEPS, Sums, WORDS, vectorized};

/// A strip adds at most 256 × 2 × 128 to a sum, so this many cannot overflow an `i32`.
const STRIPS_PER_SUM: usize = 1 << 14;
/// How many strips ahead of the one in use the cache is asked for.
const LOOKAHEAD: usize = 2;

/// The matrix of small integers that a block stands for in a product.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plane {
    /// Copies of the alternative allele, with 0 for a missing call.
    Dosage,
    /// 1 for a missing call, otherwise 0.
    Missing,
    /// 1 for a heterozygote, otherwise 0.
    Het,
}

impl Plane {
    /// Recodes packed calls. The choice stays outside the loops, which would otherwise not vectorise.
    #[inline(always)]
    fn recode(self, words: &mut [u32]) {
        const LOW_BITS: u32 = 0x5555_5555;
        let missing = |calls: u32| calls & calls >> 1 & LOW_BITS;
        match self {
            Plane::Dosage => map_in_place(words, |calls| calls ^ (missing(calls) | missing(calls) << 1)),
            Plane::Missing => map_in_place(words, missing),
            Plane::Het => map_in_place(words, |calls| calls & LOW_BITS ^ missing(calls)),
        }
    }
}

#[inline(always)]
fn map_in_place(words: &mut [u32], f: impl Fn(u32) -> u32) {
    for word in words {
        *word = f(*word);
    }
}

/// The call at place `shift` of each of four bytes, each in a byte of its own.
#[inline(always)]
fn unpack(words: &[u32; LANES], shift: usize, out: &mut [u32; LANES]) {
    for (out, word) in out.iter_mut().zip(words) {
        *out = word >> (2 * shift) & 0x0303_0303;
    }
}

/// Puts together the same byte of four `rows`: byte k of their word w goes to `out[k][w]`. It takes only shifts
/// and masks of whole words, which every compiler vectorises.
#[inline(always)]
fn interleave(rows: [&[u32; WORDS]; 4], out: &mut [[u32; WORDS]; 4]) {
    const EVEN_BYTES: u32 = 0x00ff_00ff;
    const LOW_HALF: u32 = 0x0000_ffff;
    let [a, b, c, d] = [*rows[0], *rows[1], *rows[2], *rows[3]];
    let [first, second, third, fourth] = out;
    for w in 0..WORDS {
        let even_ab = a[w] & EVEN_BYTES | (b[w] & EVEN_BYTES) << 8;
        let odd_ab = a[w] >> 8 & EVEN_BYTES | b[w] & !EVEN_BYTES;
        let even_cd = c[w] & EVEN_BYTES | (d[w] & EVEN_BYTES) << 8;
        let odd_cd = c[w] >> 8 & EVEN_BYTES | d[w] & !EVEN_BYTES;
        first[w] = even_ab & LOW_HALF | even_cd << 16;
        second[w] = odd_ab & LOW_HALF | odd_cd << 16;
        third[w] = even_ab >> 16 | even_cd & !LOW_HALF;
        fourth[w] = odd_ab >> 16 | odd_cd & !LOW_HALF;
    }
}

/// Buffers for [`GenotypeBlock::add_transposed_product`].
pub(super) struct Workspace {
    packed: Panel,
    panel: Panel,
    sums: Vec<Sums>,
}

impl Workspace {
    pub fn new() -> Box<Self> {
        Box::new(Self { packed: Panel([[0; LANES]; STEPS]), panel: Panel([[0; LANES]; STEPS]), sums: Vec::new() })
    }
}

/// One column of a transposed product over one strip, in the order that [`sum_of_sample`] undoes.
pub(super) type StripSums = [[f64; LANES]; 4];

#[inline(always)]
pub(super) fn sum_of_sample(sums: &StripSums, sample: usize) -> f64 {
    sums[sample % 4][sample / 4 % 4 * WORDS + sample / 16]
}

impl GenotypeBlock {
    /// G·V, variants × columns, for an operand V with a row for each sample.
    ///
    /// # Panics
    /// If the operand has another number of rows.
    pub fn product(&self, plane: Plane, operand: &Operand) -> Mat<f64> {
        assert_eq!(operand.nrows(), self.samples());
        let set = InstructionSet::chosen();
        let mut out = Mat::<f64>::zeros(self.variants(), operand.ncols());
        let mut panel = Panel([[0; LANES]; STEPS]);
        let mut sums = vec![[[0; LANES]; GROUP]; operand.groups()];
        vectorized(
            #[inline(always)]
            || {
                for first in (0..self.variants()).step_by(LANES) {
                    for start in (0..self.strip_count()).step_by(STRIPS_PER_SUM) {
                        sums.fill([[0; LANES]; GROUP]);
                        for strip in start..self.strip_count().min(start + STRIPS_PER_SUM) {
                            self.unpack_variants(set, plane, first, strip, &mut panel);
                            for (digits, sums) in operand.tile(strip).iter().zip(&mut sums) {
                                set.multiply(&panel, digits, sums);
                            }
                        }
                        for column in 0..operand.ncols() {
                            add_column(operand, column, &sums, &mut out.col_as_slice_mut(column)[first..]);
                        }
                    }
                }
            },
        );
        out
    }

    /// A panel whose lanes are the variants from `first` on and whose steps run over one strip.
    #[inline(always)]
    fn unpack_variants(&self, set: InstructionSet, plane: Plane, first: usize, strip: usize, panel: &mut Panel) {
        let mut words = [[0u32; LANES]; WORDS];
        let row = |lane: usize| {
            self.prefetch(first + lane, strip + LOOKAHEAD);
            cast_ref(self.strip(first + lane, strip))
        };
        set.transpose(row, &mut words);
        plane.recode(words.as_flattened_mut());
        for (words, steps) in words.iter().zip(panel.0.as_chunks_mut::<4>().0) {
            for (shift, step) in steps.iter_mut().enumerate() {
                unpack(words, shift, step);
            }
        }
    }

    /// Adds Gᵀ·W over the samples of one strip to `out`, for an operand W with a row for each variant.
    pub(super) fn add_transposed_product(
        &self,
        plane: Plane,
        strip: usize,
        operand: &Operand,
        out: &mut [StripSums],
        workspace: &mut Workspace,
    ) {
        let set = InstructionSet::chosen();
        let Workspace { packed, panel, sums } = workspace;
        sums.resize(operand.groups(), [[0; LANES]; GROUP]);
        vectorized(
            #[inline(always)]
            || {
                for (step, words) in packed.0.iter_mut().enumerate() {
                    let mut rows = [&[0u32; WORDS]; 4];
                    for (byte, row) in rows.iter_mut().enumerate() {
                        self.prefetch(row_at(step, byte), strip + 1);
                        *row = cast_ref(self.strip(row_at(step, byte), strip));
                    }
                    interleave(rows, cast_mut(words));
                }
                plane.recode(packed.0.as_flattened_mut());
                for shift in 0..4 {
                    for (words, step) in packed.0.iter().zip(&mut panel.0) {
                        unpack(words, shift, step);
                    }
                    sums.fill([[0; LANES]; GROUP]);
                    for (digits, sums) in operand.tile(0).iter().zip(sums.iter_mut()) {
                        set.multiply(panel, digits, sums);
                    }
                    for (column, out) in out.iter_mut().enumerate() {
                        add_column(operand, column, sums, &mut out[shift]);
                    }
                }
            },
        );
    }
}

/// Puts the slices of one column back together, and adds them to the start of `out`.
#[inline(always)]
fn add_column(operand: &Operand, column: usize, sums: &[Sums], out: &mut [f64]) {
    for (place, worth) in operand.places(column) {
        for (out, &sum) in out.iter_mut().zip(&sums[place / GROUP][place % GROUP]) {
            *out += f64::from(sum) * worth;
        }
    }
}
