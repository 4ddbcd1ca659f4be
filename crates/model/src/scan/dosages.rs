//! A few variants, expanded to numbers.

use eigene_linalg::Mat;
use eigene_linalg::simd::vectorized;

use super::calls::{Calls, Values};
use super::moments::{Moments, Sums};

/// Dosages that are searched for missing ones at once, and running sums of them.
const PART: usize = 64;
const LANES: usize = 16;

/// A batch of variants over the samples of a null model, in buffers that the next batch can reuse.
pub(super) struct Dosages {
    /// Samples × variants, with 0 where a dosage is missing.
    pub values: Mat<f64>,
    /// For each variant, the samples that lack it.
    pub missing: Vec<Vec<u32>>,
    pub moments: Vec<Moments>,
    chosen: Vec<f32>,
}

impl Default for Dosages {
    fn default() -> Self {
        Self { values: Mat::new(), missing: Vec::new(), moments: Vec::new(), chosen: Vec::new() }
    }
}

impl Dosages {
    /// `rows` has `width` samples for each variant, of which the rising `samples` are taken.
    pub fn load(&mut self, rows: &[f32], width: usize, samples: &[usize]) {
        let variants = rows.len() / width;
        self.values.resize_with(samples.len(), variants, |_, _| 0.0);
        self.missing.resize(variants, Vec::new());
        self.moments.clear();
        for (variant, mut row) in rows.chunks(width).enumerate() {
            if samples.len() < width {
                self.chosen.clear();
                self.chosen.extend(samples.iter().map(|&sample| row[sample]));
                row = &self.chosen;
            }
            let values = self.values.col_as_slice_mut(variant);
            let missing = &mut self.missing[variant];
            self.moments.push(vectorized(
                #[inline(always)]
                || expand(row, values, missing),
            ));
        }
    }

    pub fn calls(&self, variant: usize) -> Calls<'_> {
        Calls {
            moments: self.moments[variant],
            missing: &self.missing[variant],
            values: Values::Dosages(self.values.col_as_slice(variant)),
        }
    }
}

/// Copies `row` to `values` with 0 for NaN, lists the places of those, and takes the sums, in one pass.
#[inline(always)]
fn expand(row: &[f32], values: &mut [f64], missing: &mut Vec<u32>) -> Moments {
    let mut running = Running::default();
    missing.clear();
    let (parts, rest) = row.as_chunks::<PART>();
    let (value_parts, value_rest) = values.as_chunks_mut::<PART>();
    for (index, (part, values)) in parts.iter().zip(value_parts).enumerate() {
        running.add(part, values, index * PART, missing);
    }
    let mut padded = [0.0; PART];
    let mut padded_values = [0.0; PART];
    padded[..rest.len()].copy_from_slice(rest);
    running.add(&padded, &mut padded_values, parts.len() * PART, missing);
    value_rest.copy_from_slice(&padded_values[..rest.len()]);

    let called = (row.len() - missing.len()) as f64;
    let all = Sums { called, sum: running.sum.iter().sum(), sum_sq: running.sum_sq.iter().sum() };
    Moments { all, single: Sums::default(), imputed: running.fractions.iter().any(|&total| total > 0.0) }
}

#[derive(Default)]
struct Running {
    sum: [f64; LANES],
    sum_sq: [f64; LANES],
    /// 0 while every dosage is a whole number.
    fractions: [f32; LANES],
}

impl Running {
    #[inline(always)]
    fn add(&mut self, part: &[f32; PART], values: &mut [f64; PART], first: usize, missing: &mut Vec<u32>) {
        let mut gaps = 0u64;
        for (place, dosage) in part.iter().enumerate() {
            gaps |= u64::from(dosage.is_nan()) << place;
        }
        for (dosages, values) in part.as_chunks::<LANES>().0.iter().zip(values.as_chunks_mut::<LANES>().0) {
            let dosages = called(*dosages);
            *values = dosages.map(f64::from);
            self.fractions = each(self.fractions, dosages, |total, g| total + (g * (g - 1.0) * (g - 2.0)).abs());
            self.sum = each(self.sum, *values, |total, g| total + g);
            self.sum_sq = each(self.sum_sq, *values, |total, g| total + g * g);
        }
        while gaps != 0 {
            missing.push(first as u32 + gaps.trailing_zeros());
            gaps &= gaps - 1;
        }
    }
}

/// With 0 for NaN.
#[inline(always)]
fn called(dosages: [f32; LANES]) -> [f32; LANES] {
    each(dosages, dosages, |dosage, _| if dosage > 0.0 { dosage } else { 0.0 })
}

/// Lanes go by value, so that they stay in registers.
#[inline(always)]
fn each<T: Copy>(mut totals: [T; LANES], values: [T; LANES], update: impl Fn(T, T) -> T) -> [T; LANES] {
    for lane in 0..LANES {
        totals[lane] = update(totals[lane], values[lane]);
    }
    totals
}
