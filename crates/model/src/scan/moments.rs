//! The sums of a variant's dosages.

use eigene_linalg::genotype::CallCounts;

use super::association::{Association, Note};
use crate::p_value::PValue;

/// The number, sum and sum of squares of some dosages.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    pub called: f64,
    pub sum: f64,
    pub sum_sq: f64,
}

/// The sums of a variant over the samples of a null model.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moments {
    pub all: Sums,
    /// The part of them from samples with one copy, which is coded 0 or 2.
    pub single: Sums,
    /// Whether any dosage is not a whole number.
    pub imputed: bool,
}

impl Sums {
    pub fn of_calls(counts: CallCounts) -> Self {
        let het = f64::from(counts.het);
        let hom = f64::from(counts.hom_alt);
        Self { called: counts.called().into(), sum: het + 2.0 * hom, sum_sq: het + 4.0 * hom }
    }

    /// Over the `samples` that are not `missing`, where `dosages` is 0.
    pub fn of_samples(dosages: &[f64], samples: &[bool], missing: &[u32]) -> Self {
        let mut sums = Self::default();
        for (&dosage, &is_chosen) in dosages.iter().zip(samples) {
            let weight = f64::from(is_chosen);
            sums.called += weight;
            sums.sum += weight * dosage;
            sums.sum_sq += weight * dosage * dosage;
        }
        sums.called -= missing.iter().filter(|&&sample| samples[sample as usize]).count() as f64;
        sums
    }

    /// The calls that have these sums, which must be of whole dosages.
    pub fn counts(self) -> CallCounts {
        let het = (2.0 * self.sum - self.sum_sq) as u32;
        let hom_alt = ((self.sum_sq - self.sum) / 2.0) as u32;
        CallCounts { hom_ref: self.called as u32 - het - hom_alt, het, hom_alt, missing: 0 }
    }

    /// The gap between the values that a sum over some of the samples can take: 2 where no call is heterozygous.
    pub fn step(self) -> f64 {
        if self.sum_sq == 2.0 * self.sum { 2.0 } else { 1.0 }
    }

    /// Σ(g − ḡ)².
    pub fn variation(self) -> f64 {
        self.sum_sq - self.sum * self.sum / self.called
    }
}

impl Moments {
    pub fn of_calls(counts: CallCounts) -> Self {
        Self { all: Sums::of_calls(counts), single: Sums::default(), imputed: false }
    }

    /// The chromosomes that were called.
    fn alleles(self) -> f64 {
        2.0 * self.all.called - self.single.called
    }

    fn alternative_alleles(self) -> f64 {
        self.all.sum - self.single.sum / 2.0
    }

    /// The frequency of the alternative allele.
    pub fn frequency(self) -> f64 {
        (self.alternative_alleles() / self.alleles()).clamp(0.0, 1.0)
    }

    /// Copies of the rarer allele.
    pub fn minor_alleles(self) -> f64 {
        self.alternative_alleles().min(self.alleles() - self.alternative_alleles())
    }

    /// The calls of the samples with two copies, unless they are dosages.
    pub fn diploid_counts(self) -> Option<CallCounts> {
        let diploid = Sums {
            called: self.all.called - self.single.called,
            sum: self.all.sum - self.single.sum,
            sum_sq: self.all.sum_sq - self.single.sum_sq,
        };
        (!self.imputed).then(|| diploid.counts())
    }

    /// Why no model with this many covariates can test the variant, if none can.
    pub fn obstacle(self, covariates: usize) -> Option<Note> {
        if self.all.called < covariates as f64 + 2.0 {
            Some(Note::TooFewCalls)
        } else if self.all.variation() <= 1e-12 * self.all.sum_sq {
            Some(Note::Constant)
        } else {
            None
        }
    }

    /// For dosages, their variance as a share of what true genotypes would have.
    pub fn quality(self) -> Option<f64> {
        let Sums { called, sum, .. } = self.all;
        // One copy that is coded 0 or 2 has twice the variance of two.
        let expected_variation = sum * (1.0 - sum / called / 2.0) * (1.0 + self.single.called / called);
        self.imputed.then(|| self.all.variation() / expected_variation)
    }

    pub fn untested(self, note: Note) -> Association {
        Association { note: Some(note), ..self.tested(f64::NAN, f64::NAN, PValue::MISSING) }
    }

    pub fn tested(self, beta: f64, std_error: f64, p_value: PValue) -> Association {
        let samples = self.all.called as u32;
        Association { beta, std_error, p_value, frequency: self.frequency(), samples, note: None }
    }
}
