//! The result at one variant.

use crate::distribution::normal_quantile;
use crate::p_value::PValue;

/// A covariate, or the genotype, counts as determined by the others below this share of its variation.
pub(super) const COLLINEAR: f64 = 1e-8;
/// A p-value is doubted only below this…
pub(super) const NOTABLE: f64 = 0.05;
/// …and a saddlepoint's takes its place only if it is too small by this factor.
pub(super) const TOO_SMALL: f64 = 1.1;

/// The test of one variant for one trait. What cannot be had is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Association {
    /// The change in the trait, or in its log odds, for each copy of the alternative allele.
    pub beta: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The two-sided p-value.
    pub p_value: PValue,
    /// The frequency of the alternative allele among the samples used.
    pub frequency: f64,
    /// How many samples were used.
    pub samples: u32,
    /// Why there is no test, or why it is not the usual one.
    pub note: Option<Note>,
}

/// The odds ratio for each copy of an allele, and its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OddsRatio {
    /// e^β.
    pub estimate: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Association {
    /// For a case/control trait. The interval is Wald's.
    pub fn odds_ratio(&self) -> OddsRatio {
        let reach = normal_quantile(0.975) * self.std_error;
        OddsRatio { estimate: self.beta.exp(), low: (self.beta - reach).exp(), high: (self.beta + reach).exp() }
    }
}

/// What is special about a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Note {
    /// No test: too few samples have a call.
    #[error("too few calls")]
    TooFewCalls,
    /// No test: everyone has the same genotype.
    #[error("genotype is constant")]
    Constant,
    /// No test: the covariates determine the genotype.
    #[error("genotype is collinear with covariates")]
    Collinear,
    /// No test: among the called samples the trait is constant, or the covariates fit it exactly.
    #[error("no residual variation in the trait")]
    NoVariation,
    /// No test: the dosages say too little.
    #[error("low imputation quality")]
    LowQuality,
    /// No test: too many calls are missing.
    #[error("low call rate")]
    LowCallRate,
    /// No test: the minor allele is too rare.
    #[error("too few minor alleles")]
    RareAllele,
    /// No test: whether a call is missing depends on the trait.
    #[error("missingness depends on the trait")]
    MissingByTrait,
    /// No test: its heterozygotes are unlike those of the cohort's other variants.
    #[error("out of Hardy-Weinberg equilibrium")]
    OutOfEquilibrium,
    /// No test: not even the penalised fit converged.
    #[error("fit did not converge")]
    NotConverged,
    /// Firth's test, because the usual fit has no finite estimate.
    #[error("Firth: separation")]
    FirthSeparation,
    /// Firth's test, because Wald's small p-value rested on few carriers.
    #[error("Firth: few carriers")]
    FirthFewCarriers,
    /// The same, where the carriers are many and one of the two classes is small.
    #[error("Firth: few cases or controls")]
    FirthFewCases,
    /// Firth's estimate for any of these reasons, with the p-value of the exact test because Firth's was smaller.
    #[error("Firth: saddlepoint p")]
    FirthSaddlepoint,
    /// The p-value is from the residuals' own distribution, because Student's t gave one that is too small.
    #[error("skewed or heavy-tailed trait: saddlepoint p")]
    OwnTail,
    /// In a mixed model of a case/control trait, the p-value is the saddlepoint's because the normal one is too small.
    #[error("few cases among carriers: saddlepoint p")]
    Saddlepoint,
    /// In such a model, the genotype separates the cases from the controls, so the estimate is shrunk to be finite.
    #[error("separation: odds ratio is shrunk")]
    Separation,
}

impl Note {
    /// The notes of results that have a test. Saved shards hold places in this list, so it only grows at the end.
    pub const OF_TESTS: [Self; 7] = [
        Self::FirthFewCarriers,
        Self::FirthSeparation,
        Self::FirthSaddlepoint,
        Self::FirthFewCases,
        Self::OwnTail,
        Self::Saddlepoint,
        Self::Separation,
    ];

    /// Whether the estimate is Firth's.
    pub fn is_firth(self) -> bool {
        matches!(self, Self::FirthFewCarriers | Self::FirthSeparation | Self::FirthSaddlepoint | Self::FirthFewCases)
    }
}
