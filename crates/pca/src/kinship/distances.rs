//! Σ(gᵢ − gⱼ)² for very many pairs, by adding rows of tables.
//!
//! The calls of one sample at two variants are one of sixteen codes. For a tile of partners, a table
//! holds each code's distance to all of them, a byte each. One vector addition then serves two variants
//! of dozens of pairs, which is several times faster than counting each pair's bits.

use eigene_linalg::simd::vectorized;
use rayon::prelude::*;

use super::planes::SamplePlanes;

/// The partners in a tile.
pub(super) const TILE: usize = 128;
/// Samples that are held against a tile at once, so that their sums stay in the cache.
pub(super) const BATCH: usize = 4 * TILE;
/// Codes in a word. Each adds at most 8, so their sum fits a byte.
const CODES: usize = 16;
/// Bytes that are added at once.
const WIDTH: usize = 32;

/// The codes of all the samples: for each batch, its samples' first words, then their second, and so on.
pub(super) struct Codes {
    words_each: usize,
    words: Vec<[u64; BATCH]>,
}

/// One sample's distance to each partner. It holds up to 16,383 variants.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Row(pub [u16; TILE]);

/// For each code of a word and each of its values, the distances. A seventeenth row spreads the
/// common values over the sets of the first-level cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Table([[[u8; TILE]; 17]; CODES]);

/// The tables of one tile, with buffers that the next can reuse.
#[derive(Default)]
pub(super) struct Distances {
    tables: Vec<Table>,
    rows: Vec<Row>,
}

/// The distance between two codes, each of which has the low bits of two calls and then their high bits.
fn between(a: usize, b: usize) -> u8 {
    let at = |variant: usize| {
        let [a, b] = [a, b].map(|code| (code >> variant & 1 | code >> (variant + 1) & 2) as u8);
        if a == 3 || b == 3 { 0 } else { a.abs_diff(b).pow(2) }
    };
    at(0) + at(1)
}

impl Codes {
    pub fn new(planes: &SamplePlanes, samples: usize) -> Self {
        const EVEN_PAIRS: u64 = 0x3333_3333_3333_3333;
        let words_each = 2 * planes.words();
        let mut words = vec![[0; BATCH]; samples.div_ceil(BATCH) * words_each];
        words.par_chunks_mut(words_each.max(1)).enumerate().for_each(|(batch, words)| {
            for (place, sample) in (batch * BATCH..samples).take(BATCH).enumerate() {
                let own = planes.of(sample);
                for (word, (&hom, &high)) in own.hom.iter().zip(own.alt).enumerate() {
                    words[2 * word][place] = !hom & EVEN_PAIRS | (high & EVEN_PAIRS) << 2;
                    words[2 * word + 1][place] = !hom >> 2 & EVEN_PAIRS | high & !EVEN_PAIRS;
                }
            }
        });
        Self { words_each, words }
    }

    /// Each word of the samples from `first` to the end of its batch.
    fn starting_at(&self, first: usize) -> impl Iterator<Item = &[u64]> {
        self.words[first / BATCH * self.words_each..][..self.words_each]
            .iter()
            .map(move |words| &words[first % BATCH..])
    }
}

impl Distances {
    /// Makes the tables for the tile that starts at `first`.
    pub fn set_partners(&mut self, codes: &Codes, first: usize) {
        let distances: [[u8; 16]; 16] = std::array::from_fn(|a| std::array::from_fn(|b| between(a, b)));
        self.tables.resize(codes.words_each, Table([[[0; TILE]; 17]; CODES]));
        for (table, words) in self.tables.iter_mut().zip(codes.starting_at(first)) {
            for (code, rows) in table.0.iter_mut().enumerate() {
                for (partner, word) in words[..TILE].iter().enumerate() {
                    let distances = distances[(word >> (4 * code) & 15) as usize];
                    rows.iter_mut().zip(distances).for_each(|(row, distance)| row[partner] = distance);
                }
            }
        }
    }

    /// A row for each sample from `first` to the end of its batch. Those past the last sample mean nothing.
    pub fn of(&mut self, codes: &Codes, first: usize) -> &[Row] {
        self.rows.clear();
        self.rows.resize(BATCH - first % BATCH, Row([0; TILE]));
        for (table, words) in self.tables.iter().zip(codes.starting_at(first)) {
            vectorized(
                #[inline(always)]
                || {
                    for (row, &word) in self.rows.iter_mut().zip(words) {
                        *row = row.plus(table, word);
                    }
                },
            );
        }
        &self.rows
    }
}

impl Row {
    /// Sums go by value, so that they stay in registers.
    #[inline(always)]
    fn plus(mut self, table: &Table, mut word: u64) -> Self {
        let mut sums = [[0; WIDTH]; TILE / WIDTH];
        for values in &table.0 {
            for (sums, more) in sums.iter_mut().zip(values[word as usize % 16].as_chunks().0) {
                *sums = add_bytes(*sums, *more);
            }
            word >>= 4;
        }
        for (total, &sum) in self.0.iter_mut().zip(sums.as_flattened()) {
            *total += u16::from(sum);
        }
        self
    }
}

#[inline(always)]
fn add_bytes(mut sums: [u8; WIDTH], more: [u8; WIDTH]) -> [u8; WIDTH] {
    for i in 0..WIDTH {
        sums[i] = sums[i].wrapping_add(more[i]);
    }
    sums
}

#[cfg(test)]
mod tests {
    use eigene_linalg::genotype::{Call, InMemory};
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_tables_give_the_plain_sums() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
        let calls: Vec<Vec<Call>> =
            (0..301).map(|_| (0..650).map(|_| Call::from_code(random.random())).collect()).collect();
        let planes = SamplePlanes::read(&InMemory::from_fn(301, 650, |i, j| calls[i][j]), Default::default()).unwrap();
        let (codes, mut distances) = (Codes::new(&planes, 650), Distances::default());
        for (partners, samples) in [(0..TILE, 500..BATCH), (5 * TILE..650, BATCH..650)] {
            distances.set_partners(&codes, partners.start);
            for (i, row) in samples.clone().zip(distances.of(&codes, samples.start)) {
                for (j, found) in partners.clone().zip(row.0) {
                    let squares = calls.iter().filter_map(|own| Some((own[i].dosage()? - own[j].dosage()?).powi(2)));
                    assert_eq!(f64::from(found), squares.sum::<f64>());
                }
            }
        }
    }
}
