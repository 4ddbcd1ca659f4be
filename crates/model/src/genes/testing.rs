//! Moderated t and F tests of the fitted genes.

use std::collections::HashMap;

use rayon::prelude::*;

use super::fits::GeneFits;
use super::prior::{Prior, Variances};
use super::{odds, robust};
use crate::adjust::Adjustment;
use crate::distribution::{StudentT, ln_add};
use crate::error::{Error, refuse};
use crate::estimate::{Alpha, FTest};
use crate::p_value::PValue;
use crate::quantile::{order, quantile};

/// How the genes' variances inform each other, as in limma's `eBayes`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Moderation {
    /// The prior variance depends on a gene's mean.
    pub trend: bool,
    /// Outlying variances do not shape the prior, and are shrunk less.
    pub robust: bool,
}

/// How to test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TestOptions {
    /// `None` gives ordinary t and F tests.
    pub moderation: Option<Moderation>,
    /// Above 0, t tests ask whether a contrast's size exceeds this, as limma's `treat` does
    /// (McCarthy and Smyth 2009).
    pub threshold: f64,
    /// The correction for the number of genes, made in each table.
    pub adjustment: Adjustment,
    /// The level of the intervals.
    pub alpha: Alpha,
}

impl Default for TestOptions {
    fn default() -> Self {
        Self {
            moderation: Some(Moderation::default()),
            threshold: 0.0,
            adjustment: Adjustment::default(),
            alpha: Alpha::default(),
        }
    }
}

/// The tests of all genes.
#[derive(Debug, Clone)]
pub struct GeneTests {
    /// The prior, if the tests are moderated.
    pub prior: Option<Prior>,
    /// A table for each contrast.
    pub contrasts: Vec<ContrastTable>,
    /// A table for each joint set.
    pub joint: Vec<JointTable>,
}

/// One contrast in every gene.
#[derive(Debug, Clone)]
pub struct ContrastTable {
    /// A test for each gene, in the order of the matrix.
    pub tests: Vec<GeneTest>,
    /// The genes by rising p-value, the untested last.
    pub ranking: Vec<usize>,
}

/// One joint set in every gene.
#[derive(Debug, Clone)]
pub struct JointTable {
    /// A test for each gene, in the order of the matrix.
    pub tests: Vec<JointTest>,
    /// The genes by rising p-value, the untested last.
    pub ranking: Vec<usize>,
}

/// Why a gene has no p-value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Untested {
    /// Its missing values take away what the contrast compares.
    #[error("not estimable: no value in a group that the contrast needs")]
    NotEstimable,
    /// It has no residual variance of its own, and none is borrowed.
    #[error("no residual variance")]
    NoVariance,
}

/// One contrast in one gene. What cannot be had is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GeneTest {
    /// The contrast's value: a log₂ fold change, for a difference of log₂ values.
    pub estimate: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The interval's lower end.
    pub conf_low: f64,
    /// Its upper end.
    pub conf_high: f64,
    /// t; with a threshold, of the excess over it.
    pub statistic: f64,
    /// The degrees of freedom, prior ones included.
    pub df: f64,
    /// The two-sided p-value.
    pub p_value: PValue,
    /// The same, adjusted for the number of genes.
    pub adjusted: PValue,
    /// B. It exists only for moderated tests without a threshold.
    pub log_odds: f64,
    /// Why there is no p-value, if there is none.
    pub untested: Option<Untested>,
}

/// One joint set in one gene.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct JointTest {
    /// The test.
    pub test: FTest,
    /// Its p-value, adjusted for the number of genes.
    pub adjusted: PValue,
    /// Why there is no p-value, if there is none.
    pub untested: Option<Untested>,
}

fn untested(value: f64, variance: f64) -> Option<Untested> {
    if value.is_nan() {
        Some(Untested::NotEstimable)
    } else {
        (variance.is_nan() || variance == 0.0).then_some(Untested::NoVariance)
    }
}

fn ranking(p_values: &[PValue]) -> Vec<usize> {
    order(&p_values.iter().map(|p| if p.is_missing() { f64::INFINITY } else { p.ln() }).collect::<Vec<_>>())
}

impl GeneFits {
    /// Tests each hypothesis in each gene.
    pub fn test(&self, options: &TestOptions) -> Result<GeneTests, Error> {
        let variances = Variances::new(&self.variances, &self.residual_df);
        if variances.genes.is_empty() {
            refuse!("no gene has enough values to estimate a variance");
        } else if !(options.threshold >= 0.0 && options.threshold.is_finite()) {
            refuse!("the threshold must not be negative");
        } else if options.moderation.is_some() && variances.median() == 0.0 {
            refuse!(
                "over half of the genes are identical in all replicates, so their variance cannot be estimated; are some samples copies?"
            );
        }
        let estimate = |Moderation { trend, robust }| {
            if robust {
                robust::estimate(&variances, &self.means, trend)
            } else {
                Prior::estimate(&variances, &self.means, trend)
            }
        };
        let prior = options.moderation.map(estimate);
        let posterior = |gene: usize| {
            let (variance, df) = (self.variances[gene], self.residual_df[gene]);
            prior.as_ref().map_or((variance, df), |prior| (prior.shrink(gene, variance, df), df + prior.df[gene]))
        };
        let (variances, df): (Vec<f64>, Vec<f64>) = (0..self.means.len()).map(posterior).unzip();
        // A t test cannot know more of the variance than all the genes together do.
        let pooled: f64 = self.residual_df.iter().sum();
        let t_df: Vec<f64> = df.iter().map(|df| df.min(pooled)).collect();
        let mut distinct: Vec<u64> = t_df.iter().map(|df| df.to_bits()).collect();
        distinct.par_sort_unstable();
        distinct.dedup();
        let multipliers: HashMap<u64, f64> =
            distinct.into_par_iter().map(|df| (df, options.alpha.multiplier(f64::from_bits(df)))).collect();
        let margins: Vec<f64> = t_df.iter().map(|df| multipliers[&df.to_bits()]).collect();

        let contrast = |place| self.contrast_table(place, [&variances, &t_df, &margins], prior.as_ref(), options);
        let joint = |place| self.joint_table(self.contrasts + place, &variances, &df, options);
        Ok(GeneTests {
            contrasts: (0..self.contrasts).into_par_iter().map(contrast).collect(),
            joint: (0..self.joint).map(joint).collect(),
            prior,
        })
    }

    fn contrast_table(
        &self,
        place: usize,
        [variances, df, margins]: [&[f64]; 3],
        prior: Option<&Prior>,
        options: &TestOptions,
    ) -> ContrastTable {
        let test = |(gene, [estimate, unscaled]): (usize, [f64; 2])| {
            let untested = untested(estimate, variances[gene]);
            let (std_error, df) =
                if untested.is_none() { ((unscaled * variances[gene]).sqrt(), df[gene]) } else { (f64::NAN, f64::NAN) };
            let [near, far] = [-1.0, 1.0].map(|side| (estimate.abs() + side * options.threshold) / std_error);
            let p_value = match options.threshold {
                0.0 => StudentT::new(df).two_sided(near),
                _ => PValue::from_ln(ln_add(StudentT::new(df).ln_upper(near), StudentT::new(df).ln_upper(far))),
            };
            let statistic = if near <= 0.0 { 0.0 } else { near.copysign(estimate) };
            let (conf_low, conf_high) = (estimate - margins[gene] * std_error, estimate + margins[gene] * std_error);
            (
                GeneTest {
                    estimate,
                    std_error,
                    conf_low,
                    conf_high,
                    statistic,
                    df,
                    p_value,
                    adjusted: p_value,
                    log_odds: f64::NAN,
                    untested,
                },
                unscaled,
            )
        };
        let (mut tests, unscaled): (Vec<GeneTest>, Vec<f64>) = self.of_hypothesis(place).enumerate().map(test).unzip();
        let p_values: Vec<PValue> = tests.iter().map(|test| test.p_value).collect();
        let (ranking, adjusted) = rayon::join(|| ranking(&p_values), || options.adjustment.apply(&p_values));
        tests.iter_mut().zip(adjusted).for_each(|(test, adjusted)| test.adjusted = adjusted);
        if let Some(prior) = prior.filter(|_| options.threshold == 0.0) {
            let tested = &ranking[..ranking.partition_point(|&gene| tests[gene].untested.is_none())];
            let effect = odds::effect_variance(&tests, tested, &unscaled, quantile(&mut prior.variances.clone(), 0.5));
            tests.par_iter_mut().zip(unscaled).zip(&prior.df).for_each(|((test, unscaled), prior_df)| {
                test.log_odds =
                    odds::log_odds(test.statistic, test.df, 1.0 + effect / unscaled, prior_df.is_infinite());
            });
        }
        ContrastTable { tests, ranking }
    }

    fn joint_table(&self, place: usize, variances: &[f64], df: &[f64], options: &TestOptions) -> JointTable {
        let test = |(gene, [wald, rank]): (usize, [f64; 2])| {
            let test = FTest::new(wald / rank / variances[gene], rank as usize, df[gene]);
            JointTest { test, adjusted: test.p_value, untested: untested(wald, variances[gene]) }
        };
        let mut tests: Vec<JointTest> = self.of_hypothesis(place).enumerate().map(test).collect();
        let p_values: Vec<PValue> = tests.iter().map(|test| test.test.p_value).collect();
        tests.iter_mut().zip(options.adjustment.apply(&p_values)).for_each(|(test, adjusted)| test.adjusted = adjusted);
        JointTable { tests, ranking: ranking(&p_values) }
    }
}

impl ContrastTable {
    /// How many genes are up, and how many down, at an adjusted p-value below `alpha`.
    pub fn up_and_down(&self, alpha: Alpha) -> (usize, usize) {
        let significant = || self.tests.iter().filter(|test| test.adjusted.value() < alpha.get());
        (
            significant().filter(|test| test.estimate > 0.0).count(),
            significant().filter(|test| test.estimate < 0.0).count(),
        )
    }
}
