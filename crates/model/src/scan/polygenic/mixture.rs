//! The prior of the sparse effects: a mixture of normals whose shares are fitted to the data (Stephens 2017).

/// Each component's variance of an effect, in units of that of its estimate's error. The first is no effect.
const VARIANCES: [f64; 8] = [0.0, 3.0, 12.0, 48.0, 200.0, 1e3, 1e4, 1e6];
/// Estimates are counted in steps of one SD over this…
const STEPS_PER_SD: f64 = 20.0;
/// …up to this many SDs, and beyond that in steps that grow with the estimate.
const EVEN_SDS: f64 = 8.0;
const EM_STEPS: usize = 100;
const MOST_REPEATS: f64 = 16.0;
/// A marker whose estimate is under this many SDs is left to the normal effects. Over this many more it comes to
/// have its whole effect: a jump would escape the refit, which is linear.
pub(super) const LEAST_ESTIMATE: f64 = 2.6;
const RAMP: f64 = 1.0;

type ByComponent = [f64; VARIANCES.len()];

pub(super) struct Mixture {
    shares: ByComponent,
}

/// Each component's density at the estimate `z`, on a common scale.
fn densities(z: f64) -> ByComponent {
    let logs = VARIANCES.map(|variance| -(z * z / (1.0 + variance) + variance.ln_1p()) / 2.0);
    let top = logs.into_iter().fold(f64::MIN, f64::max);
    logs.map(|log| (log - top).exp())
}

/// The middle of each step that holds any of the estimates, and how many it holds.
fn histogram(estimates: &[f64]) -> Vec<(f64, f64)> {
    let mut counts = Vec::new();
    for size in estimates.iter().map(|z| z.abs()) {
        let place = if size < EVEN_SDS { size } else { EVEN_SDS + (size / EVEN_SDS).ln() };
        let step = (place * STEPS_PER_SD) as usize;
        counts.resize(counts.len().max(step + 1), 0.0);
        counts[step] += 1.0;
    }
    let middle = |step: usize| {
        let place = (step as f64 + 0.5) / STEPS_PER_SD;
        if place < EVEN_SDS { place } else { EVEN_SDS * (place - EVEN_SDS).exp() }
    };
    (0..counts.len()).filter(|&step| counts[step] > 0.0).map(|step| (middle(step), counts[step])).collect()
}

impl Mixture {
    /// The likeliest shares, by EM, for `estimates` whose errors have an SD of 1. Through LD, a large one is seen
    /// about `repeats` times. That makes chance look like a pattern, so the shares of effects are then lowered.
    pub fn fit(estimates: &[f64], repeats: f64) -> Self {
        let steps: Vec<_> = histogram(estimates).into_iter().map(|(z, count)| (densities(z), count)).collect();
        let mut mixture =
            Self { shares: VARIANCES.map(|variance| if variance == 0.0 { 1.0 } else { 0.03 / variance }) };
        for _ in 0..EM_STEPS {
            let mut shares = ByComponent::default();
            for (densities, count) in &steps {
                for (share, chance) in shares.iter_mut().zip(mixture.chances(densities)) {
                    *share += chance * count / estimates.len() as f64;
                }
            }
            // No component dies, so that an estimate that moves far out still has one.
            mixture.shares = shares.map(|share| share.max(1e-12));
        }
        for share in &mut mixture.shares[1..] {
            *share /= repeats.min(MOST_REPEATS).sqrt();
        }
        mixture
    }

    fn chances(&self, densities: &ByComponent) -> ByComponent {
        let joint: ByComponent = std::array::from_fn(|k| self.shares[k] * densities[k]);
        let total: f64 = joint.iter().sum();
        joint.map(|joint| joint / total)
    }

    /// The posterior mean of an effect whose estimate is `z`, or for a small one a part of that.
    pub fn shrink(&self, z: f64) -> f64 {
        let share = ((z.abs() - LEAST_ESTIMATE) / RAMP).min(1.0);
        if share <= 0.0 {
            return 0.0;
        }
        let chances = self.chances(&densities(z));
        share
            * chances
                .iter()
                .zip(VARIANCES)
                .map(|(chance, variance)| chance * z * variance / (1.0 + variance))
                .sum::<f64>()
    }
}
