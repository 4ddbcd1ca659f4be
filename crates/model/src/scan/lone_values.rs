//! Telling a slip of the keyboard from a heavy tail.

use crate::quantile::quantile;

/// The most values that can stand apart together.
const MOST_LONE: usize = 3;
/// The tail is learnt from this many of the values that follow them, and from no fewer than this.
const TAIL: usize = 50;
const LEAST_TAIL: usize = 5;
/// A tail like that must leave so wide a gap with less than this chance, or with less than this over the
/// number of samples, since few samples show their tail only roughly.
const RAREST_GAP: f64 = 1e-4;
const RAREST_AMONG_FEW: f64 = 0.3;
/// However light the tail, a lone value is this many times as far out as the rest.
const LEAST_RATIO: f64 = 3.0;

/// The places of up to three values that hold most of the variance, and lie far beyond the tail of the others.
///
/// With d₁ ≥ d₂ ≥ … the distances from the median, the gaps j·ln(dⱼ/dⱼ₊₁) of any power-law tail are
/// exponential with one mean (Hill 1975). Under a lighter tail the first gaps are smaller still.
pub fn lone_values(values: &[f64]) -> Vec<usize> {
    let mut present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let median = quantile(&mut present, 0.5);
    let distance = |place: usize| (values[place] - median).abs();
    let mut farthest: Vec<usize> = (0..values.len()).filter(|&place| distance(place) > 0.0).collect();
    let total: f64 = farthest.iter().map(|&place| distance(place).powi(2)).sum();

    // The distances near the median say nothing of the tail.
    let wanted = (MOST_LONE + TAIL + 1).min((present.len() / 4).max(MOST_LONE + LEAST_TAIL + 1));
    let by_distance = |a: &usize, b: &usize| distance(*b).total_cmp(&distance(*a)).then(a.cmp(b));
    if wanted < farthest.len() {
        farthest.select_nth_unstable_by(wanted, by_distance);
        farthest.truncate(wanted);
    }
    farthest.sort_unstable_by(by_distance);
    let ratios: Vec<f64> = farthest.array_windows().map(|&[a, b]| distance(a) / distance(b)).collect();
    let gaps: Vec<f64> = ratios.iter().zip(1..).map(|(ratio, rank)| f64::from(rank) * ratio.ln()).collect();

    let rarest = RAREST_GAP.max(RAREST_AMONG_FEW / present.len() as f64);
    for count in (1..=MOST_LONE.min(gaps.len().saturating_sub(LEAST_TAIL))).rev() {
        let tail = &gaps[count..];
        let chance = (1.0 + gaps[count - 1] / tail.iter().sum::<f64>()).powi(-(tail.len() as i32));
        let share = farthest[..count].iter().map(|&place| distance(place).powi(2)).sum::<f64>() / total;
        if share > 0.5 && ratios[count - 1] > LEAST_RATIO && chance < rarest {
            farthest.truncate(count);
            return farthest;
        }
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::{Cauchy, LogNormal, Normal, Pareto, StudentT};
    use rand_xoshiro::Xoshiro256PlusPlus as Random;

    use super::*;

    #[test]
    fn slips_are_found() {
        let mut random = Random::seed_from_u64(0);
        for samples in [40, 600, 20_000] {
            let mut heights: Vec<f64> = (0..samples).map(|_| random.sample(Normal::new(170.0, 9.0).unwrap())).collect();
            heights[0] = f64::NAN;
            assert_eq!(lone_values(&heights), [0; 0]);
            heights[7] = 1746.0;
            assert_eq!(lone_values(&heights), [7]);
            heights[3] = 1810.0;
            assert_eq!(lone_values(&heights), [3, 7]);
        }
    }

    #[test]
    fn heavy_tails_are_not_slips() {
        let draws: [fn(&mut Random) -> f64; 5] = [
            |random| random.sample(LogNormal::new(0.0, 2.0).unwrap()),
            |random| random.sample(Pareto::new(1.0, 1.0).unwrap()),
            |random| random.sample(Cauchy::new(0.0, 1.0).unwrap()),
            |random| random.sample(StudentT::new(3.0).unwrap()),
            |random| f64::from(random.random_bool(0.05)) * random.sample(LogNormal::new(0.0, 1.0).unwrap()),
        ];
        let mut random = Random::seed_from_u64(0);
        let mut stops = 0;
        for draw in draws {
            for samples in [100, 1000].repeat(200) {
                stops += lone_values(&(0..samples).map(|_| draw(&mut random)).collect::<Vec<_>>()).len().min(1);
            }
        }
        // The rule allows 3 stops among the small samples, and 0.3 among the large.
        assert!(stops <= 5, "{stops} in 2,000");
    }
}
