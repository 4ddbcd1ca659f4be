//! A dense matrix rounded to signed bytes.

use faer::Mat;

use super::BLOCK;
use crate::dense::sum_of;
use crate::simd::{Digits, GROUP, STEPS, vectorized};

/// Four bytes fill an `i32` and give 31 bits.
const MOST_SLICES: usize = 4;

/// The dense side of a genotype product.
///
/// Each column is rounded to whole multiples of its own unit, and those integers are written in
/// base 256 with digits from −128 to 127. One digit position of one column is a *slice*, and the
/// cost of a product is proportional to the slices.
#[derive(Debug, Clone)]
pub struct Operand {
    rows: usize,
    /// Where the slices of each column begin, and at last where they end.
    starts: Vec<usize>,
    units: Vec<f64>,
    /// For each tile of [`BLOCK`] rows, the slices in groups.
    digits: Vec<Digits>,
}

/// How finely a dense matrix is rounded for a product.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rounding {
    /// As in [`Operand::round`].
    Within(f64),
    /// To this many bytes, from 1 to 4. No column then has a say in how another is rounded.
    Slices(usize),
}

/// The largest integer that this many digits can hold.
fn capacity(slices: usize) -> f64 {
    f64::from(0x7f7f_7f7f >> (8 * (MOST_SLICES - slices)))
}

fn fewest_slices(needed: f64, tolerance: f64) -> usize {
    (1..MOST_SLICES).find(|&slices| capacity(slices) * tolerance >= needed).unwrap_or(MOST_SLICES)
}

#[inline(always)]
fn largest(values: &[f64]) -> f64 {
    // Magnitudes order as their bits do, and an integer maximum vectorises.
    f64::from_bits(values.iter().map(|x| x.abs().to_bits() as i64).max().unwrap_or(0) as u64)
}

impl Operand {
    /// Rounds `matrix` in place to the fewest slices that keep each column's expected rounding
    /// error within `tolerance` of its norm, or to 31 bits if none do.
    pub fn round(matrix: &mut Mat<f64>, tolerance: f64) -> Self {
        let rows = matrix.nrows() as f64;
        let slices = Self::slices_for(matrix, tolerance, rows, |column| sum_of(column, |x| x * x));
        Self::round_to(matrix, slices)
    }

    /// Rounds `matrix` in place.
    pub fn new(matrix: &mut Mat<f64>, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Within(tolerance) => Self::round(matrix, tolerance),
            Rounding::Slices(slices) => Self::round_to(matrix, slices),
        }
    }

    /// As [`round`](Self::round) with a tolerance for each column, so that each has only the slices that it needs.
    pub fn round_each(matrix: &mut Mat<f64>, tolerance: impl Fn(usize) -> f64) -> Self {
        let rows = matrix.nrows() as f64;
        let slices_of = |j: usize| {
            let column = matrix.col_as_slice(j);
            fewest_slices(largest(column) * (rows / 12.0 / sum_of(column, |x| x * x)).sqrt(), tolerance(j))
        };
        let slices: Vec<usize> = (0..matrix.ncols()).map(slices_of).collect();
        Self::round_columns(matrix, &slices)
    }

    /// The slices needed under a weighted norm whose squared weights sum to `total_weight`.
    pub(super) fn slices_for(
        matrix: &Mat<f64>,
        tolerance: f64,
        total_weight: f64,
        norm_sq: impl Fn(&[f64]) -> f64,
    ) -> usize {
        // Rounding to a unit u leaves an error of variance u²/12 in each entry.
        let needed = vectorized(
            #[inline(always)]
            || {
                let mut needed = 0.0f64;
                for column in (0..matrix.ncols()).map(|j| matrix.col_as_slice(j)) {
                    needed = needed.max(largest(column) * (total_weight / 12.0 / norm_sq(column)).sqrt());
                }
                needed
            },
        );
        fewest_slices(needed, tolerance)
    }

    pub(super) fn round_to(matrix: &mut Mat<f64>, slices: usize) -> Self {
        Self::round_columns(matrix, &vec![slices; matrix.ncols()])
    }

    fn round_columns(matrix: &mut Mat<f64>, slices: &[usize]) -> Self {
        let (rows, columns) = matrix.shape();
        let mut starts = vec![0];
        for (j, count) in slices.iter().enumerate() {
            starts.push(starts[j] + count);
        }
        let groups = starts[columns].div_ceil(GROUP);
        let mut digits = vec![[[[0; 4]; GROUP]; STEPS]; rows.div_ceil(BLOCK) * groups];
        let mut units = Vec::with_capacity(columns);
        vectorized(
            #[inline(always)]
            || {
                for (j, &slices) in slices.iter().enumerate() {
                    let column = matrix.col_as_slice_mut(j);
                    let unit = (largest(column) / capacity(slices)).max(f64::MIN_POSITIVE);
                    units.push(unit);
                    for (values, digits) in column.chunks_mut(BLOCK).zip(digits.chunks_mut(groups)) {
                        let bytes = round_tile(values, unit);
                        for slice in 0..slices {
                            let place = starts[j] + slice;
                            write_slice(&bytes, slice, &mut digits[place / GROUP], place % GROUP);
                        }
                    }
                }
            },
        );
        Self { rows, starts, units, digits }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.units.len()
    }

    /// The most bytes that an entry was rounded to.
    pub fn slices(&self) -> usize {
        self.starts.array_windows().map(|[start, end]| end - start).max().unwrap_or(0)
    }

    pub(super) fn groups(&self) -> usize {
        self.starts[self.ncols()].div_ceil(GROUP)
    }

    #[inline(always)]
    pub(super) fn tile(&self, tile: usize) -> &[Digits] {
        &self.digits[tile * self.groups()..][..self.groups()]
    }

    /// For each slice of a column, its place among all slices and what a 1 in it is worth.
    #[inline(always)]
    pub(super) fn places(&self, column: usize) -> impl Iterator<Item = (usize, f64)> {
        let worth = move |slice: usize| self.units[column] * f64::from(1u32 << (8 * slice));
        let start = self.starts[column];
        (start..self.starts[column + 1]).map(move |place| (place, worth(place - start)))
    }
}

/// Rounds `values` in place, and returns their digits with the lowest in the lowest byte.
#[inline(always)]
fn round_tile(values: &mut [f64], unit: f64) -> [u32; BLOCK] {
    /// Adding this leaves the nearest integer in the low bits of the mantissa.
    const SHIFT: f64 = (3u64 << 51) as f64;
    /// Adding this makes each signed digit unsigned, and the exclusive or makes it signed again.
    const BIAS: u32 = 0x8080_8080;
    let (mut digits, inverse) = ([0; BLOCK], 1.0 / unit);
    for (value, digits) in values.iter_mut().zip(&mut digits) {
        let shifted = *value * inverse + SHIFT;
        *digits = (shifted.to_bits() as u32).wrapping_add(BIAS) ^ BIAS;
        *value = (shifted - SHIFT) * unit;
    }
    digits
}

/// The row of a tile that a step multiplies in one of its four bytes. Masking a 32-bit word of
/// packed calls yields every fourth sample, so that is the order.
#[inline(always)]
pub(super) fn row_at(step: usize, byte: usize) -> usize {
    step / 4 * 16 + 4 * byte + step % 4
}

#[inline(always)]
fn write_slice(digits: &[u32; BLOCK], slice: usize, out: &mut Digits, column: usize) {
    for (rows, out) in digits.as_chunks::<16>().0.iter().zip(out.as_chunks_mut::<4>().0) {
        for (step, out) in out.iter_mut().enumerate() {
            let word =
                (0..4).fold(0, |word, byte| word | (rows[row_at(step, byte)] >> (8 * slice) & 0xff) << (8 * byte));
            out[column] = bytemuck::cast(word);
        }
    }
}
