//! Precision weights for log counts (Law et al. 2014).

use super::lowess::Curve;
use crate::quantile::mean;

/// How the spread of log counts falls with their size.
#[derive(Debug, Clone, PartialEq)]
pub struct MeanVariance {
    /// Each gene's mean log₂ count.
    pub log_counts: Vec<f64>,
    /// The square root of its residual standard deviation.
    pub root_std_devs: Vec<f64>,
    /// The trend of the second on the first.
    pub trend: Curve,
    /// For each sample, what turns a log₂ count per million into a log₂ count.
    shifts: Vec<f64>,
}

impl MeanVariance {
    /// From each gene's mean log₂ count per million and unweighted residual variance.
    pub(super) fn new(means: &[f64], variances: &[f64], library_sizes: &[f64]) -> Self {
        let shifts: Vec<f64> = library_sizes.iter().map(|size| ((size + 1.0) / 1e6).log2()).collect();
        let shift = mean(&shifts);
        let log_counts: Vec<f64> = means.iter().map(|mean| mean + shift).collect();
        let root_std_devs: Vec<f64> = variances.iter().map(|variance| variance.sqrt().sqrt()).collect();
        let span = (0.3 + 0.7 * (50.0 / means.len() as f64).cbrt()).min(1.0);
        Self { trend: Curve::lowess(&log_counts, &root_std_devs, span), log_counts, root_std_devs, shifts }
    }

    /// Replaces a gene's fitted log₂ counts per million by the square roots of their weights.
    #[inline(always)]
    pub(super) fn to_root_weights(&self, fitted: &mut [f64]) {
        /// Keeps a weight finite where replicates are identical.
        const LEAST_VARIATION: f64 = 1e-6;
        fitted
            .iter_mut()
            .zip(&self.shifts)
            .for_each(|(value, shift)| *value = self.trend.at(*value + shift).powi(2).max(LEAST_VARIATION).recip());
    }
}
