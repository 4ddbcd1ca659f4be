//! The result at one variant.

use eigene_linalg::dense::sum_of;
use eigene_linalg::genotype::CallCounts;

use crate::p_value::PValue;

/// A covariate, or the genotype, counts as determined by the others below this share of its variation.
pub(super) const COLLINEAR: f64 = 1e-8;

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
    /// No test: among the called samples the trait is constant, or fitted exactly.
    #[error("no residual variation in the trait")]
    NoVariation,
    /// No test: the dosages say too little.
    #[error("low imputation quality")]
    LowQuality,
    /// No test: not even the penalised fit converged.
    #[error("fit did not converge")]
    NotConverged,
    /// Firth's test, because the usual fit has no finite estimate.
    #[error("Firth: separation")]
    FirthSeparation,
    /// Firth's test, because Wald's small p-value rested on few carriers.
    #[error("Firth: few carriers")]
    FirthFewCarriers,
    /// Firth's estimate for either reason, with the p-value of the exact test because Firth's was smaller.
    #[error("Firth: saddlepoint p")]
    FirthSaddlepoint,
}

impl Note {
    /// The notes of results that have a test.
    pub const FIRTH: [Self; 3] = [Self::FirthFewCarriers, Self::FirthSeparation, Self::FirthSaddlepoint];
}

impl Association {
    /// Makes the frequency count one allele for each of the `single` samples, whose dosages have this `sum`.
    pub(super) fn count_once(&mut self, single: f64, sum: f64) {
        let twice = 2.0 * f64::from(self.samples);
        self.frequency = ((self.frequency * twice - sum / 2.0) / (twice - single)).clamp(0.0, 1.0);
    }

    /// Copies of the rarer allele, counting two for each sample.
    pub fn minor_alleles(&self) -> f64 {
        2.0 * f64::from(self.samples) * self.frequency.min(1.0 - self.frequency)
    }
}

/// The number, sum and sum of squares of a variant's dosages.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moments {
    pub called: f64,
    pub sum: f64,
    pub sum_sq: f64,
    /// Whether any dosage is not a whole number.
    pub imputed: bool,
    /// How many of the called samples have one copy, where that has been counted.
    pub single: f64,
}

impl Moments {
    pub fn of_calls(counts: CallCounts) -> Self {
        let (het, hom) = (f64::from(counts.het), f64::from(counts.hom_alt));
        Self {
            called: counts.called().into(),
            sum: het + 2.0 * hom,
            sum_sq: het + 4.0 * hom,
            imputed: false,
            single: 0.0,
        }
    }

    /// `dosages` is 0 for each of the `missing` samples.
    #[inline(always)]
    pub fn of_dosages(dosages: &[f64], missing: usize) -> Self {
        let imputed = sum_of(dosages, |g| (g * (g - 1.0) * (g - 2.0)).abs()) > 0.0;
        Self {
            called: (dosages.len() - missing) as f64,
            sum: sum_of(dosages, |g| g),
            sum_sq: sum_of(dosages, |g| g * g),
            imputed,
            single: 0.0,
        }
    }

    /// Σ(g − ḡ)².
    pub fn variation(self) -> f64 {
        self.sum_sq - self.sum * self.sum / self.called
    }

    /// Why no model with this many covariates can test the variant, if none can.
    pub fn obstacle(self, covariates: usize) -> Option<Note> {
        if self.called < covariates as f64 + 2.0 {
            Some(Note::TooFewCalls)
        } else if self.variation() <= 1e-12 * self.sum_sq {
            Some(Note::Constant)
        } else {
            None
        }
    }

    /// The note for dosages with less than this share of the variance that true genotypes would have.
    pub fn low_quality(self, least_quality: f64) -> Option<Note> {
        // One copy that is coded 0 or 2 has twice the variance of two.
        let expected_variation = self.sum * (1.0 - self.sum / self.called / 2.0) * (1.0 + self.single / self.called);
        (self.imputed && self.variation() < least_quality * expected_variation).then_some(Note::LowQuality)
    }

    pub fn untested(self, note: Note) -> Association {
        Association { note: Some(note), ..self.tested(f64::NAN, f64::NAN, PValue::MISSING) }
    }

    pub fn tested(self, beta: f64, std_error: f64, p_value: PValue) -> Association {
        Association {
            beta,
            std_error,
            p_value,
            frequency: self.sum / self.called / 2.0,
            samples: self.called as u32,
            note: None,
        }
    }
}
