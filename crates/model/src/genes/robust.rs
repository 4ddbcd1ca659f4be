//! A prior that very variable genes can neither distort nor hide behind (Phipson et al. 2016).
//!
//! The moments of the winsorised log variances give the prior. Each gene then gets prior degrees of
//! freedom between the typical ones and those of an outlier, by its chance of being one.

use rayon::prelude::*;

use super::lowess::Curve;
use super::prior::{Prior, Variances};
use crate::distribution::FisherF;
use crate::quantile::{mean, order, quantile, ranks, trimmed_mean};

/// The shares of the variances that are winsorised at the low end and at the high end.
const TAILS: [f64; 2] = [0.05, 0.1];
/// The share of the genes in each local line of the trend.
const SPAN: f64 = 0.4;
/// Variances are raised to this share of the median. Winsorising deals with the rest.
const FLOOR: f64 = 1e-12;

pub(super) fn estimate(variances: &Variances, means: &[f64], trend: bool) -> Prior {
    let floor = FLOOR * variances.median();
    let variances = &Variances {
        values: variances.values.iter().map(|variance| variance.max(floor)).collect(),
        ..variances.clone()
    };
    let (ordinary, genes) = (Prior::estimate(variances, means, trend), variances.genes.len());
    if (genes as f64) * TAILS[1] < 1.0 {
        return ordinary;
    }

    // Each variance is replaced by the one that would be as extreme on the most degrees of freedom.
    let df = variances.df.iter().copied().fold(0.0, f64::max);
    let equivalent = |((&variance, &own_df), &gene): ((&f64, &f64), &usize)| {
        let scale = ordinary.variances[gene];
        let ln_tail = || FisherF::new(own_df, ordinary.typical_df).ln_upper(variance / scale).min(-f64::MIN_POSITIVE);
        if own_df == df { variance } else { scale * FisherF::new(df, ordinary.typical_df).upper_quantile(ln_tail()) }
            .ln()
    };
    let logs: Vec<f64> = variances.values.par_iter().zip(&variances.df).zip(&variances.genes).map(equivalent).collect();
    let centres: Vec<f64> = if trend {
        let curve = Curve::lowess(&variances.select(means), &logs, SPAN);
        means.iter().map(|&mean| curve.at(mean)).collect()
    } else {
        vec![trimmed_mean(&mut logs.clone(), TAILS[1]); means.len()]
    };
    let residuals: Vec<f64> = logs.iter().zip(variances.select(&centres)).map(|(log, centre)| log - centre).collect();
    let [low, high] = [TAILS[0], 1.0 - TAILS[1]].map(|p| quantile(&mut residuals.clone(), p));
    let winsorised: Vec<f64> = residuals.iter().map(|residual| residual.clamp(low, high)).collect();
    let observed_mean = mean(&winsorised);
    let observed_variance =
        winsorised.iter().map(|value| (value - observed_mean).powi(2)).sum::<f64>() / (genes - 1) as f64;

    let is_too_wide = |prior_df: f64| winsorised_moments(FisherF::new(df, prior_df)).1 >= observed_variance;
    let prior_df = if is_too_wide(f64::INFINITY) {
        f64::INFINITY
    } else if ordinary.typical_df.is_infinite() {
        return ordinary;
    } else {
        // Bisection on 1/df. Outliers can only have lowered the ordinary estimate, so it is a bound.
        let (mut narrow, mut wide) = (0.0, ordinary.typical_df.recip());
        for _ in 0..40 {
            let middle = f64::midpoint(narrow, wide);
            *if is_too_wide(middle.recip()) { &mut wide } else { &mut narrow } = middle;
        }
        wide.recip()
    };
    let shift = observed_mean - winsorised_moments(FisherF::new(df, prior_df)).0;
    let ratios: Vec<f64> = residuals.iter().map(|residual| (residual - shift).exp()).collect();
    let mut gene_df = vec![prior_df; means.len()];
    variances.genes.iter().zip(df_by_gene(&ratios, df, prior_df)).for_each(|(&gene, df)| gene_df[gene] = df);
    Prior {
        variances: centres.iter().map(|centre| (centre + shift).exp()).collect(),
        df: gene_df,
        typical_df: prior_df,
    }
}

/// The mean and variance of ln F once its tails are winsorised, by Simpson's rule.
fn winsorised_moments(distribution: FisherF) -> (f64, f64) {
    const STEPS: u32 = 512;
    let [low, high] = [1.0 - TAILS[0], TAILS[1]].map(|upper| distribution.upper_quantile(upper.ln()).ln());
    let step = (high - low) / f64::from(STEPS);
    let node = |i: u32| {
        let (z, weight) =
            (low + f64::from(i) * step, if i == 0 || i == STEPS { 1.0 } else { f64::from(2 + i % 2 * 2) });
        (z, weight * step / 3.0 * distribution.density(z.exp()) * z.exp())
    };
    let masses: Vec<(f64, f64)> = (0..=STEPS).map(node).chain([(low, TAILS[0]), (high, TAILS[1])]).collect();
    let mean: f64 = masses.iter().map(|(z, mass)| z * mass).sum();
    (mean, masses.iter().map(|(z, mass)| (z - mean).powi(2) * mass).sum())
}

/// Each gene's prior degrees of freedom, given its variance over the prior's.
fn df_by_gene(ratios: &[f64], df: f64, prior_df: f64) -> Vec<f64> {
    let genes = ratios.len() as f64;
    let ln_tails: Vec<f64> = ratios.par_iter().map(|&ratio| FisherF::new(df, prior_df).ln_upper(ratio)).collect();
    // The chance of not being an outlier is the tail under the prior over the tail observed.
    let typical = ln_tails
        .iter()
        .zip(ranks(ratios))
        .map(|(ln_tail, rank)| (ln_tail.exp() * genes / (genes - rank + 0.5)).min(1.0));
    let ranking = order(&ln_tails);
    let mut shrunk: Vec<f64> = if prior_df.is_infinite() {
        typical.map(|chance| if chance < 1.0 { chance * genes * df } else { prior_df }).collect()
    } else {
        // Under an outlier's degrees of freedom, the largest variance is about the median.
        let toward_median = |guess: f64, _| guess * 0.5f64.ln() / FisherF::new(df, guess).ln_upper(ratios[ranking[0]]);
        let outlier_df = (0..2).fold(prior_df, toward_median);
        typical
            .map(|chance| if chance < 1.0 { chance * prior_df + (1.0 - chance) * outlier_df } else { prior_df })
            .collect()
    };

    // A larger variance must never get more degrees of freedom than a smaller one.
    if prior_df.is_finite() {
        let running_means = ranking.iter().zip(1..).scan(0.0, |sum, (&gene, count)| {
            *sum += shrunk[gene];
            Some((*sum / f64::from(count), count as usize))
        });
        let (least, count) = running_means.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((prior_df, 0));
        ranking[..count].iter().for_each(|&gene| shrunk[gene] = least);
    }
    let mut highest = 0.0f64;
    for &gene in &ranking {
        highest = highest.max(shrunk[gene]);
        shrunk[gene] = highest;
    }
    shrunk
}
