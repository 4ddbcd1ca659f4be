//! Finding stretches of the genome that make a PC on their own, such as inversions and the HLA.
//!
//! As in Privé et al. (2020) they are found from the loadings, so no list for a species or build is
//! needed. Here a region is a run of variants whose squared loadings far exceed an even share.

use eigene_linalg::MatRef;

use crate::Locus;

/// A variant adds to a region when its squared loading is this many times the mean.
const HIGH: f64 = 4.0;
/// A region's sum of (squared loading / mean − [`HIGH`]) must reach this. By chance it does so about
/// once in 10⁹ variants.
const LEAST_EXCESS: f64 = 40.0;
/// A region holds at least this share of its PC…
const LEAST_SHARE: f64 = 0.05;
/// …in at least this many high variants.
const LEAST_VARIANTS: usize = 3;

/// A stretch of one chromosome that dominates a PC.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Region {
    /// Its first variant.
    pub start: Locus,
    /// The position of its last.
    pub end: u64,
    /// The PC, counting from 0, in the decomposition where it was found.
    pub pc: usize,
    /// Its share of that PC's squared loadings.
    pub share: f64,
}

impl Region {
    /// Whether a variant lies in it.
    pub fn contains(&self, locus: Locus) -> bool {
        locus.chromosome == self.start.chromosome && (self.start.position..=self.end).contains(&locus.position)
    }
}

/// The regions that dominate any column of `loadings`, whose rows lie at `loci`, in genome order.
/// Overlapping regions are joined, under the PC where the share is largest.
pub fn dominant_regions(loadings: MatRef<f64>, loci: &[Locus]) -> Vec<Region> {
    let mut order: Vec<usize> = (0..loci.len()).collect();
    order.sort_by_key(|&row| loci[row]);
    let mut regions = Vec::new();
    for (pc, column) in loadings.col_iter().enumerate() {
        for rows in order.chunk_by(|&a, &b| loci[a].chromosome == loci[b].chromosome) {
            let relative: Vec<f64> = rows.iter().map(|&row| column[row].powi(2) * loci.len() as f64).collect();
            for run in high_runs(&relative) {
                let share = relative[run.clone()].iter().sum::<f64>() / loci.len() as f64;
                if share >= LEAST_SHARE
                    && relative[run.clone()].iter().filter(|&&value| value > HIGH).count() >= LEAST_VARIANTS
                {
                    regions.push(Region {
                        start: loci[rows[run.start]],
                        end: loci[rows[run.end - 1]].position,
                        pc,
                        share,
                    });
                }
            }
        }
    }
    regions.sort_by_key(|region| region.start);
    regions.dedup_by(|next, region| {
        let overlaps = region.contains(next.start);
        if overlaps {
            *region = Region {
                start: region.start,
                end: region.end.max(next.end),
                ..if next.share > region.share { *next } else { *region }
            };
        }
        overlaps
    });
    regions
}

/// The runs over which the running sum of (value − [`HIGH`]) climbs by [`LEAST_EXCESS`] or more.
/// A run ends once the sum has fallen well below its peak, so that it does not bridge two regions.
fn high_runs(values: &[f64]) -> Vec<std::ops::Range<usize>> {
    let (mut runs, mut start, mut end, mut sum, mut peak) = (Vec::new(), 0, 0, 0.0, 0.0);
    for (place, value) in values.iter().chain([&f64::NEG_INFINITY]).enumerate() {
        sum += value - HIGH;
        if sum > peak {
            (peak, end) = (sum, place + 1);
        } else if sum <= 0.0 || sum < peak - 5.0 * LEAST_EXCESS {
            runs.extend((peak >= LEAST_EXCESS).then_some(start..end));
            (start, sum, peak) = (place + 1, 0.0, 0.0);
        }
    }
    runs
}
