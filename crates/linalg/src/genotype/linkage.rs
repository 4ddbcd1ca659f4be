//! Linkage disequilibrium between two variants, by counting bits.

use super::block::Row;
use crate::simd::vectorized;

/// One variant as bit planes. Its dosage x counts the minor allele, and is 0 where missing.
#[derive(Debug, Default)]
pub struct BitPlanes {
    het: Vec<u64>,
    hom_minor: Vec<u64>,
    missing: Vec<u64>,
    /// Whether the minor allele is the reference one.
    is_flipped: bool,
    samples: f64,
    missing_count: f64,
    /// Σx and Σx².
    sum: f64,
    sum_sq: f64,
}

#[inline(always)]
fn count(words: impl Iterator<Item = u64>) -> f64 {
    words.map(|word| u64::from(word.count_ones())).sum::<u64>() as f64
}

impl BitPlanes {
    /// Makes it the variant in `row`, keeping the allocation.
    pub fn load(&mut self, row: Row) {
        let counts = row.counts();
        let flip = counts.hom_alt > counts.hom_ref;
        self.is_flipped = flip;
        let (first, second) = row.words().split_at(row.words().len() / 2);
        for plane in [&mut self.het, &mut self.hom_minor, &mut self.missing] {
            plane.resize(first.len(), 0);
        }
        let samples = (counts.called() + counts.missing) as usize;
        vectorized(
            #[inline(always)]
            || {
                let planes = self.het.iter_mut().zip(&mut self.hom_minor).zip(&mut self.missing);
                for (((het, hom_minor), missing), (&a, &b)) in planes.zip(first.iter().zip(second)) {
                    let (low, high) = Row::bit_planes(a, b);
                    (*het, *hom_minor, *missing) = (low & !high, !low & if flip { !high } else { high }, low & high);
                }
            },
        );
        // Padding reads as the reference genotype, which must not count as minor.
        for sample in (samples..32 * row.words().len()).filter(|_| flip) {
            self.hom_minor[sample / 32 % first.len()] &= !(1 << (2 * (sample % 32) + sample / 32 / first.len()));
        }
        let (het, hom_minor) = (f64::from(counts.het), f64::from(counts.hom_alt.min(counts.hom_ref)));
        (self.samples, self.missing_count) = (samples as f64, f64::from(counts.missing));
        (self.sum, self.sum_sq) = (het + 2.0 * hom_minor, het + 4.0 * hom_minor);
    }

    /// The correlation of the two counts of the alternative allele, with a missing call taken as the major
    /// homozygote. A matrix of these has no negative eigenvalue.
    pub fn correlation(&self, other: &BitPlanes) -> f64 {
        let variation = |planes: &BitPlanes| planes.sum_sq - planes.sum * planes.sum / planes.samples;
        let covariation = self.sum_of_products(other) - self.sum * other.sum / self.samples;
        let of_minor = covariation / (variation(self) * variation(other)).sqrt();
        if self.is_flipped == other.is_flipped { of_minor } else { -of_minor }
    }

    /// Whether the squared correlation, over the samples called at both, is above `limit`.
    pub fn is_linked(&self, other: &BitPlanes, limit: f64) -> bool {
        let products = self.sum_of_products(other);
        // Each variant loses some of its sums at the other's missing calls. Bounding that loss
        // settles nearly every pair without counting it.
        let fewest = self.samples - self.missing_count - other.missing_count;
        let [(least_x, variation_x), (least_y, variation_y)] =
            [self.bounds(other.missing_count, fewest), other.bounds(self.missing_count, fewest)];
        let covariation =
            f64::max(products - least_x * least_y / self.samples, self.sum * other.sum / fewest - products);
        if fewest > 0.0 && covariation * covariation <= limit * variation_x * variation_y {
            return false;
        }
        let both_missing = vectorized(
            #[inline(always)]
            || count(self.missing.iter().zip(&other.missing).map(|(a, b)| a & b)),
        );
        let n = fewest + both_missing;
        let [(x, xx), (y, yy)] = [self.sums_where_called(other), other.sums_where_called(self)];
        let variation = (n * xx - x * x) * (n * yy - y * y);
        variation > 0.0 && (n * products - x * y).powi(2) > limit * variation
    }

    /// The least that Σx and Σ(x − x̄)² can be once `lost` samples go and at least `fewest` remain.
    fn bounds(&self, lost: f64, fewest: f64) -> (f64, f64) {
        let homs_lost = lost.min((self.sum_sq - self.sum) / 2.0);
        let (sum, sum_sq) = (self.sum - lost - homs_lost, self.sum_sq - lost - 3.0 * homs_lost);
        (sum.max(0.0), (sum_sq - self.sum * self.sum / fewest).max(0.0))
    }

    /// Σxy, from Σ(x − y)² = (calls that differ by one) + 4·(calls that differ by two).
    fn sum_of_products(&self, other: &BitPlanes) -> f64 {
        let (by_one, by_two) = vectorized(
            #[inline(always)]
            || {
                let words = self.het.iter().zip(&self.hom_minor).zip(other.het.iter().zip(&other.hom_minor));
                words.fold((0u64, 0u64), |(by_one, by_two), ((het_x, hom_x), (het_y, hom_y))| {
                    (
                        by_one + u64::from((het_x ^ het_y).count_ones()),
                        by_two + u64::from(((hom_x ^ hom_y) & !(het_x | het_y)).count_ones()),
                    )
                })
            },
        );
        (self.sum_sq + other.sum_sq - (by_one + 4 * by_two) as f64) / 2.0
    }

    /// Σx and Σx² over the samples that `other` has calls for.
    fn sums_where_called(&self, other: &BitPlanes) -> (f64, f64) {
        let [het, hom] = [&self.het, &self.hom_minor].map(|plane| {
            vectorized(
                #[inline(always)]
                || count(plane.iter().zip(&other.missing).map(|(a, b)| a & b)),
            )
        });
        (self.sum - het - 2.0 * hom, self.sum_sq - het - 4.0 * hom)
    }
}
