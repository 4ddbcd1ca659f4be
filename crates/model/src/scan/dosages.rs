//! A few variants, expanded to numbers.

use eigene_linalg::Mat;
use eigene_linalg::simd::vectorized;

use super::association::Moments;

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

    /// Counts the called samples that have one copy, and gives each variant's sum over them.
    pub fn count_single(&mut self, single: &[bool]) -> Vec<f64> {
        let total = single.iter().filter(|&&is_single| is_single).count();
        let mut sums = Vec::new();
        for (variant, moments) in self.moments.iter_mut().enumerate().filter(|_| total > 0) {
            let lost = self.missing[variant].iter().filter(|&&sample| single[sample as usize]).count();
            moments.single = (total - lost) as f64;
            let values = self.values.col_as_slice(variant).iter().zip(single);
            sums.push(values.map(|(value, &is_single)| value * f64::from(is_single)).sum());
        }
        sums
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
