//! A few variants, expanded to numbers.

use eigene_linalg::Mat;
use eigene_linalg::simd::vectorized;

use super::calls::{Calls, Values};
use super::moments::Moments;

/// A batch of variants over the samples of a null model.
pub(super) struct Dosages {
    /// Samples × variants, with 0 where a dosage is missing.
    pub values: Mat<f64>,
    /// For each variant, the samples that lack it.
    pub missing: Vec<Vec<u32>>,
    pub moments: Vec<Moments>,
}

impl Dosages {
    /// `rows` has `width` samples for each variant, of which the rising `samples` are taken.
    pub fn new(rows: &[f32], width: usize, samples: &[usize]) -> Self {
        let mut dosages =
            Self { values: Mat::zeros(samples.len(), rows.len() / width), missing: Vec::new(), moments: Vec::new() };
        vectorized(
            #[inline(always)]
            || {
                for (variant, row) in rows.chunks(width).enumerate() {
                    let values = dosages.values.col_as_slice_mut(variant);
                    if samples.len() == width {
                        for (value, &dosage) in values.iter_mut().zip(row) {
                            *value = dosage.into();
                        }
                    } else {
                        for (value, &sample) in values.iter_mut().zip(samples) {
                            *value = row[sample].into();
                        }
                    }
                    let mut missing = Vec::new();
                    take_missing(values, &mut missing);
                    dosages.moments.push(Moments::of_dosages(values, missing.len()));
                    dosages.missing.push(missing);
                }
            },
        );
        dosages
    }

    pub fn calls(&self, variant: usize) -> Calls<'_> {
        Calls {
            moments: self.moments[variant],
            missing: &self.missing[variant],
            values: Values::Dosages(self.values.col_as_slice(variant)),
        }
    }
}

/// Lists the places of NaN, and sets them to 0. A branch on each value could not be predicted.
#[inline(always)]
fn take_missing(values: &mut [f64], missing: &mut Vec<u32>) {
    for (part, start) in values.chunks_mut(64).zip((0..).step_by(64)) {
        let mut mask = 0u64;
        for (place, value) in part.iter().enumerate() {
            mask |= u64::from(value.is_nan()) << place;
        }
        while mask != 0 {
            part[mask.trailing_zeros() as usize] = 0.0;
            missing.push(start + mask.trailing_zeros());
            mask &= mask - 1;
        }
    }
}
