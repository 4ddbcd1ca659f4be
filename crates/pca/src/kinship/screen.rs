//! The cheap look at every pair.

use std::sync::atomic::{AtomicUsize, Ordering};

use eigene_linalg::genotype::{CallCounts, GenotypeSource, SourceError, Subset};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Cancelled, Pool, Resources};
use rayon::prelude::*;

use super::Measure;
use super::distances::{BATCH, Codes, Distances, TILE};
use super::neighbours::neighbour_distance;
use super::planes::SamplePlanes;

/// Variants in the first look, which every pair gets. About one unrelated pair in a hundred passes.
const FIRST_LOOK: usize = 2048;
/// Variants in the second look.
const SECOND_LOOK: usize = 8192;
/// Standard errors by which a pair may fall short of the threshold and still pass.
const MARGIN: f64 = 4.5;
/// The screen gives up above this many pairs a sample, or [`FEWEST_ALLOWED`] if that is more.
const MOST_PER_SAMPLE: usize = 40;
const FEWEST_ALLOWED: usize = 4_000_000;

pub(super) struct Screen {
    samples: usize,
    looks: [Look; 2],
    /// The calls of the first look, and those of the second.
    codes: Codes,
    planes: SamplePlanes,
}

/// The samples at one set of variants.
struct Look {
    /// For each sample, E for a partner with no missing calls…
    unrelated: Vec<f32>,
    /// …the share of variants that it has calls for…
    call_rate: Vec<f32>,
    /// …and how far the estimate of its kinships may fall short.
    slack: Vec<f32>,
    variants: f64,
}

/// `count` variants spread evenly: from each stretch, for KING, the one with most heterozygotes.
fn spread(variants: &[usize], counts: &[CallCounts], count: usize, measure: Measure) -> Vec<usize> {
    let count = count.min(variants.len());
    let stretch = |i: usize| &variants[i * variants.len() / count..(i + 1) * variants.len() / count];
    // Past the expected share, more heterozygotes are a sign of a bad assay and not of information.
    let information = |counts: CallCounts| counts.expected_hets() as u64;
    let best = |stretch: &[usize]| {
        stretch.iter().copied().max_by_key(|&v| if measure == Measure::King { information(counts[v]) } else { 0 })
    };
    (0..count).filter_map(|i| best(stretch(i))).collect()
}

impl Look {
    fn new(
        source: &dyn GenotypeSource,
        variants: &[usize],
        measure: Measure,
        resources: Resources,
    ) -> Result<(Self, SamplePlanes), SourceError> {
        let (planes, samples) = (SamplePlanes::read(&Subset::new(source, variants), resources)?, source.samples());
        let size = variants.len() as f64;
        let describe = |sample: usize| {
            let own = planes.differences([sample, sample]);
            let unrelated = match measure {
                Measure::King => 2.0 * f64::from(own.fewer_hets()),
                Measure::AlleleSharing => neighbour_distance(&planes, samples, sample) * f64::from(own.called()),
            };
            // D sums independent terms whose variance is at most 1.5 times their mean for outbred
            // samples, and 4 times for inbred ones.
            let dispersion = if measure == Measure::King { 1.5 } else { 4.0 };
            let slack = (MARGIN * 0.5 * f64::sqrt(dispersion / unrelated)).min(1e6);
            (unrelated as f32, ((f64::from(own.called()) / size) as f32, slack as f32))
        };
        let (unrelated, (call_rate, slack)) = (0..samples).into_par_iter().map(describe).unzip();
        Ok((Self { unrelated, call_rate, slack, variants: size }, planes))
    }

    /// Sets `out` to the greatest distance at which `sample` and each one from `first` on may be above `threshold`.
    #[inline(always)]
    fn limits(&self, sample: usize, first: usize, threshold: f32, out: &mut [f32]) {
        let (own_unrelated, own_rate, own_slack) = (self.unrelated[sample], self.call_rate[sample], self.slack[sample]);
        let others = self.unrelated[first..].iter().zip(&self.call_rate[first..]).zip(&self.slack[first..]);
        for (out, ((unrelated, rate), &slack)) in out.iter_mut().zip(others) {
            *out =
                2.0 * f32::min(unrelated * own_rate, own_unrelated * rate) * (0.5 - threshold + slack.max(own_slack));
        }
    }
}

impl Screen {
    pub fn new(
        source: &dyn GenotypeSource,
        counts: &[CallCounts],
        variants: &[usize],
        measure: Measure,
        resources: Resources,
    ) -> Result<Self, SourceError> {
        let [first, second] = [FIRST_LOOK, SECOND_LOOK].map(|count| spread(variants, counts, count, measure));
        resources.progress.begin("reading for relatives", first.len() + second.len());
        let (first, codes) = Look::new(source, &first, measure, resources)
            .map(|(look, planes)| (look, Codes::new(&planes, source.samples())))?;
        let (second, planes) = Look::new(source, &second, measure, resources)?;
        Ok(Self { samples: source.samples(), looks: [first, second], codes, planes })
    }

    /// E for each variant called in both samples.
    pub fn unrelated_rate(&self, samples: [usize; 2]) -> f64 {
        let look = &self.looks[1];
        let [a, b] = samples.map(|sample| f64::from(look.unrelated[sample] / look.call_rate[sample]) / look.variants);
        a.min(b)
    }

    /// The pairs that may be above `threshold`, in order, unless they are too many.
    pub fn candidates(&self, threshold: f64, resources: Resources) -> Result<Option<Vec<[u32; 2]>>, Cancelled> {
        let (most, found) = (FEWEST_ALLOWED.max(MOST_PER_SAMPLE * self.samples), AtomicUsize::new(0));
        resources.progress.begin("screening for relatives", self.samples * self.samples / 2);
        let spare = Pool::default();
        let band = |first: usize| {
            let pairs = spare.with(|distances| self.band(first, threshold as f32, distances));
            resources.advance(TILE * (self.samples - first)).ok()?;
            (found.fetch_add(pairs.len(), Ordering::Relaxed) + pairs.len() <= most).then_some(pairs)
        };
        let bands: Option<Vec<Vec<[u32; 2]>>> =
            (0..self.samples).into_par_iter().step_by(TILE).with_max_len(1).map(band).collect();
        resources.check()?;
        Ok(bands.map(|bands| bands.concat()))
    }

    /// The pairs that pass both looks and whose earlier sample is in the tile from `first` on, in order.
    fn band(&self, first: usize, threshold: f32, distances: &mut Distances) -> Vec<[u32; 2]> {
        let (mut pairs, mut limits) = (Vec::new(), [0.0; TILE]);
        distances.set_partners(&self.codes, first);
        for start in (first / BATCH * BATCH..self.samples).step_by(BATCH).map(|start| start.max(first)) {
            let rows = distances.of(&self.codes, start);
            vectorized(
                #[inline(always)]
                || {
                    for (j, row) in (start..self.samples).zip(rows) {
                        self.looks[0].limits(j, first, threshold, &mut limits);
                        for (i, (&distance, &limit)) in (first..j).zip(row.0.iter().zip(&limits)) {
                            if f32::from(distance) <= limit && self.passes_second_look(i, j, threshold) {
                                pairs.push([i as u32, j as u32]);
                            }
                        }
                    }
                },
            );
        }
        pairs.sort_unstable();
        pairs
    }

    #[inline(always)]
    fn passes_second_look(&self, i: usize, j: usize, threshold: f32) -> bool {
        let (a, b, mut limit) = (self.planes.of(i), self.planes.of(j), [0.0]);
        let (mut by_one, mut by_two) = (0u64, 0u64);
        for w in 0..a.het.len() {
            by_one += u64::from((a.het[w] & b.hom[w] | a.hom[w] & b.het[w]).count_ones());
            by_two += u64::from((a.hom[w] & b.hom[w] & (a.alt[w] ^ b.alt[w])).count_ones());
        }
        self.looks[1].limits(j, i, threshold, &mut limit);
        (by_one + 4 * by_two) as f32 <= limit[0]
    }
}
