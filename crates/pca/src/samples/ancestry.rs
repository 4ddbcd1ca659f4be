//! Holding each sample against those of like ancestry.

use eigene_linalg::MatRef;
use eigene_linalg::dense::select_rows;
use rayon::prelude::*;

/// Neighbours are sought among this many samples. Each has this many, or a quarter of a small cohort.
const PANEL: usize = 1000;
const NEIGHBOURS: usize = 15;
/// With fewer samples than this, nothing shows what is usual.
const FEWEST: usize = 8;
/// The SD of a normal distribution, over its median absolute deviation and over its range from 5% to 95%.
const SD_PER_MAD: f64 = 1.4826;
const SD_PER_RANGE: f64 = 0.304;
/// However many the variants, F is taken to vary by this much below its neighbours'. Above theirs it varies
/// more, since parents can be related, and in inbred lines it varies by this share of itself.
const LEAST_SD_BELOW: f64 = 0.012;
const LEAST_SD_ABOVE: f64 = 0.04;
const SHARE_OF_INBREEDING: f64 = 0.08;
/// The most of a difference in F that a sample's distance from its neighbours can account for.
const MOST_ALLOWANCE: f64 = 0.25;

/// What a sample's neighbours say of its F.
#[derive(Debug, Clone, Copy)]
pub(super) struct Expectation {
    pub median: f64,
    sd: f64,
    /// The child of two populations whose scores are 2d apart lies at d from each, and has a share d²/L more
    /// heterozygotes than they have, for L variants. This is that share, for the distance to its neighbours.
    allowance: f64,
}

impl Expectation {
    const NONE: Self = Self { median: f64::NAN, sd: f64::NAN, allowance: f64::NAN };

    /// Positive for too many heterozygotes.
    pub fn z(self, inbreeding: f64) -> f64 {
        let excess = self.median - inbreeding;
        let least_sd = if excess > 0.0 { LEAST_SD_BELOW } else { LEAST_SD_ABOVE };
        let sd = self.sd.max(least_sd).max(SHARE_OF_INBREEDING * self.median);
        excess.signum() * (excess.abs() - self.allowance).max(0.0) / sd
    }
}

/// The value at this share of the way through `values`, which are reordered and must not be none.
fn ranked(values: &mut [f64], share: f64) -> f64 {
    let rank = ((values.len() - 1) as f64 * share).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The median and the SD, neither of which a few wild values can move.
fn centre_and_sd(mut values: Vec<f64>) -> (f64, f64) {
    let median = ranked(&mut values, 0.5);
    for value in &mut values {
        *value = (*value - median).abs();
    }
    (median, SD_PER_MAD * ranked(&mut values, 0.5))
}

pub(super) fn expect_inbreeding(
    inbreeding: &[f64],
    scores: MatRef<f64>,
    variants: usize,
    sound: &[usize],
) -> Vec<Expectation> {
    let mut panel: Vec<usize> = sound.iter().copied().step_by(sound.len().div_ceil(PANEL).max(1)).collect();
    panel.retain(|&sample| inbreeding[sample].is_finite() && scores.row(sample).is_all_finite());
    if panel.len() < FEWEST {
        return vec![Expectation::NONE; inbreeding.len()];
    }
    if scores.ncols() == 0 {
        let (median, sd) = centre_and_sd(panel.iter().map(|&sample| inbreeding[sample]).collect());
        return vec![Expectation { median, sd, allowance: 0.0 }; inbreeding.len()];
    }

    let of_panel = select_rows(scores, &panel);
    let wanted = NEIGHBOURS.min(panel.len() / 4).max(3);
    let expect = |sample: usize| {
        if !scores.row(sample).is_all_finite() {
            return Expectation::NONE;
        }
        let mut squares = vec![0.0; panel.len()];
        for (pc, own) in scores.row(sample).iter().enumerate() {
            for (square, other) in squares.iter_mut().zip(of_panel.col_as_slice(pc)) {
                *square += (own - other).powi(2);
            }
        }
        let nearest =
            nearest(squares.into_iter().zip(panel.iter().copied()).filter(|(_, other)| *other != sample), wanted);
        let (median, sd) = centre_and_sd(nearest.iter().map(|&(_, other)| inbreeding[other]).collect());
        Expectation { median, sd, allowance: (nearest[wanted / 2].0 / variants as f64).min(MOST_ALLOWANCE) }
    };
    let mut expectations: Vec<Expectation> = (0..inbreeding.len()).into_par_iter().map(expect).collect();

    // A few neighbours can agree by chance.
    let (_, least_sd) =
        centre_and_sd(panel.iter().map(|&sample| inbreeding[sample] - expectations[sample].median).collect());
    for expectation in &mut expectations {
        expectation.sd = expectation.sd.max(least_sd);
    }
    expectations
}

/// The `count` pairs of a distance and a sample that have the least distance, nearest first.
fn nearest(candidates: impl Iterator<Item = (f64, usize)>, count: usize) -> Vec<(f64, usize)> {
    let mut kept: Vec<(f64, usize)> = Vec::with_capacity(count + 1);
    for (distance, sample) in candidates {
        if kept.len() < count || distance < kept[count - 1].0 {
            kept.insert(kept.partition_point(|(other, _)| *other <= distance), (distance, sample));
            kept.truncate(count);
        }
    }
    kept
}

/// Each sample's greatest distance from the median on any PC. The SD is that of the middle nine tenths,
/// so that a few outliers cannot hide each other, and a group of over a twentieth is not one.
pub(super) fn distances(scores: MatRef<f64>, sound: &[usize]) -> Vec<f64> {
    let mut distances = vec![0.0f64; scores.nrows()];
    for pc in scores.col_iter() {
        let mut values: Vec<f64> = sound.iter().map(|&sample| pc[sample]).filter(|score| score.is_finite()).collect();
        if values.len() < FEWEST {
            continue;
        }
        let [low, median, high] = [0.05, 0.5, 0.95].map(|share| ranked(&mut values, share));
        for (distance, score) in distances.iter_mut().zip(pc.iter()) {
            *distance = distance.max((score - median).abs() / (SD_PER_RANGE * (high - low)));
        }
    }
    distances
}
