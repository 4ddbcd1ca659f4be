//! The eigenvalues of K, as a quadrature, and the restricted likelihood that follows from them.

use eigene_linalg::Node;

use super::Heritability;

/// At 1, H would have no inverse wherever K is singular.
const MOST_HERITABILITY: f64 = 0.99;
/// The likelihood can have two peaks, so the search starts from a grid of this many steps…
const GRID: usize = 33;
/// …which is refined this many times about its best point.
const REFINEMENTS: usize = 16;
/// The γ at which [`Spectrum::spread`] is judged. Larger ones give little more.
const TYPICAL_RATIO: f64 = 2.0;

/// Nodes such that Σ weight·f(value) is about vᵀf(K)v for some v, or the trace of f(K).
#[derive(Debug, Clone, Default)]
pub(super) struct Spectrum(pub Vec<Node>);

pub(super) fn ratio_of(heritability: f64) -> f64 {
    heritability / (1.0 - heritability)
}

impl Spectrum {
    /// Σ weight·f(value). Rounding can leave a value just under 0, which counts as 0.
    pub fn sum(&self, f: impl Fn(f64) -> f64) -> f64 {
        self.0.iter().map(|node| node.weight * f(node.value.max(0.0))).sum()
    }

    /// For a trace, the variance of the eigenvalues: what a heritability of 1 adds to the mean χ² of least squares.
    pub fn variance(&self) -> f64 {
        let df = self.sum(|_| 1.0);
        self.sum(|value| value * value) / df - (self.sum(|value| value) / df).powi(2)
    }

    /// vᵀH⁻¹v.
    pub fn inverse_form(&self, ratio: f64) -> f64 {
        self.sum(|value| 1.0 / (1.0 + ratio * value))
    }

    /// For a trace, the mean of zᵀH⁻¹z over the markers.
    pub fn information(&self, ratio: f64) -> f64 {
        self.sum(|value| value / (1.0 + ratio * value))
    }

    /// For a trace, the heritability at which the restricted likelihood of a trait is highest.
    pub fn best_heritability(&self, of_trait: &Spectrum) -> f64 {
        let df = self.sum(|_| 1.0);
        let deviance = |heritability: f64| {
            let ratio = ratio_of(heritability);
            df * of_trait.inverse_form(ratio).ln() + self.sum(|value| (ratio * value).ln_1p())
        };
        let mut best = 0.0;
        let mut least = deviance(best);
        let mut consider = |heritability: f64, best: &mut f64| {
            let heritability = heritability.clamp(0.0, MOST_HERITABILITY);
            let own = deviance(heritability);
            if own < least {
                least = own;
                *best = heritability;
            }
        };
        let mut step = MOST_HERITABILITY / GRID as f64;
        for point in 1..=GRID {
            consider(point as f64 * step, &mut best);
        }
        for _ in 0..REFINEMENTS {
            step /= 2.0;
            for heritability in [best - step, best + step] {
                consider(heritability, &mut best);
            }
        }
        best
    }

    /// For a trace, an estimate with its error: that from the expected information, and what the trace adds if it
    /// comes from so many `probes`.
    pub fn with_error(&self, estimate: f64, probes: usize) -> Heritability {
        let slope = |value: f64| (value - 1.0) / (estimate * value + 1.0 - estimate);
        let mean = self.sum(slope) / self.sum(|_| 1.0);
        let information = self.sum(|value| (slope(value) - mean).powi(2)) / 2.0;
        let by_probes = if probes == 0 { 0.0 } else { 1.0 / probes as f64 };
        Heritability { estimate, std_error: ((1.0 + by_probes) / information.max(f64::EPSILON)).sqrt() }
    }

    /// For a trace, the relative SD of gᵀH⁻¹g/gᵀg over variants g whose covariance is K, once the
    /// directions with values from `ceiling` up are taken out.
    pub fn spread(&self, ceiling: f64) -> f64 {
        let rest = Self(self.0.iter().copied().filter(|node| node.value < ceiling).collect());
        let information = rest.information(TYPICAL_RATIO);
        let mean = information / rest.sum(|value| value);
        (2.0 * rest.sum(|value| (value * (1.0 / (1.0 + TYPICAL_RATIO * value) - mean)).powi(2))).sqrt() / information
    }

    /// How many directions must be taken out to bring the spread down to `bearable`.
    pub fn directions_beyond(&self, bearable: f64) -> f64 {
        let ceilings = self.0.iter().map(|node| node.value);
        let highest = ceilings.filter(|&ceiling| self.spread(ceiling) <= bearable).fold(0.0, f64::max);
        self.sum(|value| f64::from(value >= highest))
    }
}
