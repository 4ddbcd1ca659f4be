//! The prior on the genes' variances, by the method of moments on their logarithms (Smyth 2004).

use eigene_linalg::{LeastSquares, Mat};

use crate::design::NaturalSpline;
use crate::distribution::{digamma, trigamma, trigamma_inverse};
use crate::quantile::{mean, quantile};

/// Variances are raised to this share of the median, so that a zero has a logarithm.
const FLOOR: f64 = 1e-5;

/// For each gene, σ² ~ variance·df/χ²(df).
#[derive(Debug, Clone, PartialEq)]
pub struct Prior {
    /// s₀² of each gene: the same for all, unless there is a trend.
    pub variances: Vec<f64>,
    /// d₀ of each gene: `typical_df`, or less for an outlier under the robust estimate.
    pub df: Vec<f64>,
    /// d₀. It is infinite when the variances differ by no more than chance.
    pub typical_df: f64,
}

/// The genes that have a variance.
#[derive(Debug, Clone)]
pub(super) struct Variances {
    pub genes: Vec<usize>,
    pub values: Vec<f64>,
    pub df: Vec<f64>,
}

impl Variances {
    pub fn new(variances: &[f64], df: &[f64]) -> Self {
        let genes: Vec<usize> = (0..df.len()).filter(|&gene| df[gene] > 0.0).collect();
        Self {
            values: genes.iter().map(|&gene| variances[gene]).collect(),
            df: genes.iter().map(|&gene| df[gene]).collect(),
            genes,
        }
    }

    pub fn median(&self) -> f64 {
        quantile(&mut self.values.clone(), 0.5)
    }

    /// The entries of `all`, which has one for every gene, for these genes.
    pub fn select(&self, all: &[f64]) -> Vec<f64> {
        self.genes.iter().map(|&gene| all[gene]).collect()
    }
}

/// E ln(χ²/df).
fn log_bias(df: f64) -> f64 {
    if df.is_finite() { digamma(df / 2.0) - (df / 2.0).ln() } else { 0.0 }
}

impl Prior {
    /// `means` has an entry for every gene. With `trend`, s₀² is a smooth function of it.
    pub(super) fn estimate(variances: &Variances, means: &[f64], trend: bool) -> Self {
        let floor = FLOOR * variances.median();
        let floored: Vec<f64> = variances.values.iter().map(|variance| variance.max(floor)).collect();
        let (mut logs, mut sampling_variance) = (Vec::with_capacity(floored.len()), 0.0);
        for same in variances.df.chunk_by(|a, b| a == b) {
            let bias = log_bias(same[0]);
            logs.extend(floored[logs.len()..][..same.len()].iter().map(|variance| variance.ln() - bias));
            sampling_variance += trigamma(same[0] / 2.0) * same.len() as f64 / floored.len() as f64;
        }
        let smooth = trend.then(|| smooth(&logs, variances, means)).flatten();
        let centre = mean(&logs);
        let scatter = smooth.as_ref().map_or_else(
            || logs.iter().map(|log| (log - centre).powi(2)).sum::<f64>() / (logs.len() - 1) as f64,
            |fit| fit.1,
        );
        let df = match scatter - sampling_variance {
            _ if logs.len() == 1 => 0.0,
            excess if excess > 0.0 => 2.0 * trigamma_inverse(excess),
            _ => f64::INFINITY,
        };
        let variances = match smooth {
            Some((centres, _)) => centres.into_iter().map(|centre| (centre + log_bias(df)).exp()).collect(),
            None if df.is_finite() && df > 0.0 => vec![(centre + log_bias(df)).exp(); means.len()],
            None => vec![mean(&floored); means.len()],
        };
        Self { variances, df: vec![df; means.len()], typical_df: df }
    }

    /// A gene's posterior variance.
    pub(super) fn shrink(&self, gene: usize, variance: f64, df: f64) -> f64 {
        let (prior, prior_df) = (self.variances[gene], self.df[gene]);
        if prior_df.is_infinite() || df == 0.0 { prior } else { (prior_df * prior + df * variance) / (prior_df + df) }
    }
}

/// A natural spline of up to four coefficients through `logs`: its value at each of `means`, and the
/// residual variance. `None` with too few distinct means for a line.
fn smooth(logs: &[f64], variances: &Variances, means: &[f64]) -> Option<(Vec<f64>, f64)> {
    let mut sorted = variances.select(means);
    sorted.sort_unstable_by(f64::total_cmp);
    let distinct = sorted.chunk_by(|a, b| a == b).count();
    let pieces = [3, 6, 30].into_iter().filter(|&least| logs.len() >= least).count().min(distinct - 1);
    let (low, high) = (sorted[0], sorted[sorted.len() - 1]);
    let mut knots: Vec<f64> = (1..pieces).map(|k| quantile(&mut sorted, k as f64 / pieces as f64)).collect();
    knots.retain(|&knot| low < knot && knot < high);
    let basis = (pieces > 0).then(|| NaturalSpline::new(low, &knots, high).columns(means))?;
    let entry = |gene: usize, j: usize| if j == 0 { 1.0 } else { basis[j - 1][gene] };
    let fit = LeastSquares::solve(
        &Mat::from_fn(logs.len(), basis.len() + 1, |i, j| entry(variances.genes[i], j)).as_ref(),
        logs,
        None,
    );
    let centres = (0..means.len())
        .map(|gene| fit.qr.kept().iter().zip(&fit.coefficients).map(|(&j, b)| entry(gene, j) * b).sum());
    Some((centres.collect(), fit.residual_sum_sq / (logs.len() - fit.qr.rank()) as f64))
}
