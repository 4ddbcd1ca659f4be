//! Exact products of a block with an operand, along its samples and along its variants.
//!
//! Both directions unpack a panel into the first-level cache and hand it to the same kernel.

use bytemuck::cast_ref;
use faer::Mat;

use super::block::GenotypeBlock;
use super::operand::{Operand, row_at};
use crate::simd::{GROUP, InstructionSet, LANES, Panel, STEPS, Sums, vectorized};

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
    /// Recodes 16 packed calls.
    #[inline(always)]
    fn of(self, calls: u32) -> u32 {
        let missing = calls & calls >> 1 & 0x5555_5555;
        match self {
            Plane::Dosage => calls ^ (missing | missing << 1),
            Plane::Missing => missing,
            Plane::Het => calls & 0x5555_5555 ^ missing,
        }
    }
}

/// The call at place `shift` of each of four bytes, each in a byte of its own.
#[inline(always)]
fn unpack(words: &[u32; LANES], shift: usize, out: &mut [u32; LANES]) {
    for (out, word) in out.iter_mut().zip(words) {
        *out = word >> (2 * shift) & 0x0303_0303;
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

/// One column of a transposed product over one strip. Sample `s` is at `[s % 4][s / 4]`.
pub(super) type StripSums = [[f64; LANES]; 4];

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
                            self.unpack_variants(plane, first, strip, &mut panel);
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
    fn unpack_variants(&self, plane: Plane, first: usize, strip: usize, panel: &mut Panel) {
        let mut words = [[0u32; LANES]; STEPS / 4];
        for lane in 0..LANES {
            self.prefetch(first + lane, strip + LOOKAHEAD);
            let row: &[u32; STEPS / 4] = cast_ref(self.strip(first + lane, strip));
            for (words, &word) in words.iter_mut().zip(row) {
                words[lane] = word;
            }
        }
        for (words, steps) in words.iter_mut().zip(panel.0.as_chunks_mut::<4>().0) {
            words.iter_mut().for_each(|word| *word = plane.of(*word));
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
                    let mut rows = [&[0u8; LANES]; 4];
                    for (byte, row) in rows.iter_mut().enumerate() {
                        self.prefetch(row_at(step, byte), strip + 1);
                        *row = cast_ref(self.strip(row_at(step, byte), strip));
                    }
                    let [a, b, c, d] = rows;
                    for (lane, word) in words.iter_mut().enumerate() {
                        *word = plane.of(u32::from_le_bytes([a[lane], b[lane], c[lane], d[lane]]));
                    }
                }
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
