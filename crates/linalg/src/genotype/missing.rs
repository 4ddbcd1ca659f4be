//! The few missing calls of a block as a list, and products with that sparse matrix.

use faer::Mat;
use rayon::prelude::*;

use super::BLOCK;
use super::block::{GenotypeBlock, Row};
use crate::simd::vectorized;

/// Columns handled together: one cache line of `f32`.
const WIDTH: usize = 16;

/// The places of a block's missing calls, strip by strip.
#[derive(Debug, Default)]
pub(super) struct MissingCalls {
    /// The variant in the high byte, and in the low byte the sample's bit as `find` numbers them.
    places: Vec<u16>,
    /// Where each strip's places begin, and at last where they end.
    starts: Vec<usize>,
}

/// A dense matrix laid out for sparse products, which touch whole rows.
///
/// Missing calls are a small part of a product, so single precision loses nothing that shows.
#[derive(Debug, Clone)]
pub(super) struct Rows {
    bands: usize,
    /// For each tile of [`BLOCK`] rows, its bands of [`WIDTH`] columns.
    tiles: Vec<[Line; BLOCK]>,
}

#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
struct Line([f32; WIDTH]);

impl Line {
    /// By value: through references the two might overlap, and the sum would not vectorise.
    #[inline(always)]
    fn plus(mut self, other: Line) -> Line {
        for i in 0..WIDTH {
            self.0[i] += other.0[i];
        }
        self
    }
}

impl Rows {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let bands = columns.div_ceil(WIDTH);
        Self { bands, tiles: vec![[Line([0.0; WIDTH]); BLOCK]; rows.div_ceil(BLOCK) * bands] }
    }

    /// A copy of `matrix` with each row times its factor.
    pub fn scaled(matrix: &Mat<f64>, factor: impl Fn(usize) -> f64 + Sync) -> Self {
        let mut out = Self::zeros(matrix.nrows(), matrix.ncols());
        out.tiles.par_chunks_mut(out.bands.max(1)).enumerate().for_each(|(tile, bands)| {
            for j in 0..matrix.ncols() {
                let rows = (tile * BLOCK..).zip(&matrix.col_as_slice(j)[tile * BLOCK..]);
                for (line, (row, value)) in bands[j / WIDTH].iter_mut().zip(rows) {
                    line.0[j % WIDTH] = (value * factor(row)) as f32;
                }
            }
        });
        out
    }

    /// The corner of this size, which must lie in the first tile.
    pub fn first_tile(&self, rows: usize, columns: usize) -> Mat<f64> {
        let mut out = Mat::zeros(rows, columns);
        for j in 0..columns {
            let lines = out.col_as_slice_mut(j).iter_mut().zip(&self.tiles[j / WIDTH]);
            lines.for_each(|(out, line)| *out = line.0[j % WIDTH].into());
        }
        out
    }
}

/// Two words are searched at once, one on the even bits and one on the odd: this undoes that.
#[inline(always)]
fn sample_of(place: u16) -> usize {
    usize::from(place & 0xc0 | (place & 1) << 5 | (place & 0x3e) >> 1)
}

#[inline(always)]
fn variant_of(place: u16) -> usize {
    usize::from(place >> 8)
}

/// The masks that [`list_bits`] takes at once: as many as have their places fit 16 bits.
pub(super) const MOST_MASKS: usize = 1024;

/// Appends the place of each set bit of `masks`. Branches on the bits could not be predicted, so
/// empty masks are squeezed out first, and places are then written two at a time whether or not both exist.
#[inline(always)]
pub(super) fn list_bits<T: Copy + Default>(
    masks: impl Iterator<Item = u64>,
    out: &mut Vec<T>,
    convert: impl Fn(u16) -> T,
) {
    let (mut kept, mut bases, mut words, mut bits) = ([0u64; MOST_MASKS], [0u16; MOST_MASKS], 0, 0);
    for (index, mask) in masks.enumerate() {
        (kept[words % MOST_MASKS], bases[words % MOST_MASKS]) = (mask, (index * 64) as u16);
        words += usize::from(mask != 0);
        bits += mask.count_ones() as usize;
    }
    let mut count = out.len();
    out.resize(count + bits + 1, T::default());
    for (mut mask, &base) in kept[..words].iter().copied().zip(&bases) {
        let end = count + mask.count_ones() as usize;
        while count < end {
            for place in &mut out[count..count + 2] {
                *place = convert(base | mask.trailing_zeros() as u16);
                mask &= mask.wrapping_sub(1);
            }
            count += 2;
        }
        count = end;
    }
    out.truncate(count);
}

impl MissingCalls {
    /// Lists the missing calls of `block`, keeping the allocation.
    pub fn find(&mut self, block: &GenotypeBlock) {
        self.places.clear();
        self.starts.clear();
        self.starts.push(0);
        vectorized(
            #[inline(always)]
            || {
                let mut masks = [[0; 4]; BLOCK];
                for strip in 0..block.strip_count() {
                    for (variant, masks) in masks.iter_mut().enumerate() {
                        block.prefetch(variant, strip + 1);
                        for (mask, &[a, b]) in masks.iter_mut().zip(block.strip(variant, strip).0.as_chunks::<2>().0) {
                            let (low, high) = Row::bit_planes(a, b);
                            *mask = low & high;
                        }
                    }
                    list_bits(masks.as_flattened().iter().copied(), &mut self.places, |place| place);
                    self.starts.push(self.places.len());
                }
            },
        );
    }

    fn in_strip(&self, strip: usize) -> &[u16] {
        &self.places[self.starts[strip]..self.starts[strip + 1]]
    }

    /// M·V, variants × columns, where M is 1 at each missing call and V has a row for each sample.
    pub fn product(&self, by_sample: &Rows) -> Rows {
        let mut out = Rows::zeros(BLOCK, by_sample.bands * WIDTH);
        for (strip, tiles) in by_sample.tiles.chunks(by_sample.bands).enumerate() {
            scatter(self.in_strip(strip), tiles, sample_of, &mut out.tiles, variant_of);
        }
        out
    }

    /// Adds Mᵀ·W over the samples of one strip to `out`, where W has a row for each variant.
    pub fn add_transposed_product(&self, strip: usize, by_variant: &Rows, out: &mut Rows) {
        scatter(self.in_strip(strip), &by_variant.tiles, variant_of, &mut out.tiles, sample_of);
    }
}

#[inline(always)]
fn scatter(
    places: &[u16],
    from: &[[Line; BLOCK]],
    source_row: impl Fn(u16) -> usize,
    to: &mut [[Line; BLOCK]],
    target_row: impl Fn(u16) -> usize,
) {
    vectorized(
        #[inline(always)]
        || {
            for (from, to) in from.iter().zip(to) {
                for &place in places {
                    to[target_row(place)] = to[target_row(place)].plus(from[source_row(place)]);
                }
            }
        },
    );
}
