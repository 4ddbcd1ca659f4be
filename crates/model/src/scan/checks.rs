//! The checks that a variant must pass to be tested, and what they measure.

use eigene_linalg::genotype::CallCounts;
use serde::{Deserialize, Serialize};

use super::association::Note;
use crate::p_value::PValue;

/// The limits of the checks. `None` skips one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct VariantLimits {
    /// The highest share of missing calls.
    pub max_missing: Option<f64>,
    /// The fewest copies of the minor allele.
    pub min_count: Option<f64>,
    /// Its lowest frequency.
    pub min_frequency: Option<f64>,
    /// The p-value under which missing calls count as depending on the trait.
    pub missingness_p: Option<f64>,
    /// The p-value under which a variant's heterozygotes count as unlike those of the cohort.
    pub equilibrium_p: Option<f64>,
}

impl VariantLimits {
    /// No check.
    pub const NONE: Self =
        Self { max_missing: None, min_count: None, min_frequency: None, missingness_p: None, equilibrium_p: None };
}

impl Default for VariantLimits {
    fn default() -> Self {
        Self {
            max_missing: Some(0.1),
            min_count: Some(5.0),
            min_frequency: None,
            missingness_p: Some(1e-5),
            equilibrium_p: Some(1e-6),
        }
    }
}

/// One check of a variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// Too many calls are missing.
    CallRate,
    /// The minor allele is too rare.
    MinorAllele,
    /// The dosages say too little.
    Quality,
    /// Whether a call is missing depends on the trait.
    TraitMissingness,
    /// There are too many heterozygotes, or too few.
    Equilibrium,
}

impl Check {
    /// All of them, in the order in which they give a result its note.
    pub const ALL: [Self; 5] =
        [Self::CallRate, Self::MinorAllele, Self::Quality, Self::TraitMissingness, Self::Equilibrium];

    /// What tables call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::CallRate => "call_rate",
            Self::MinorAllele => "minor_allele",
            Self::Quality => "imputation_quality",
            Self::TraitMissingness => "missingness_by_trait",
            Self::Equilibrium => "hardy_weinberg",
        }
    }

    /// The note of a result that fails it.
    pub fn note(self) -> Note {
        match self {
            Self::CallRate => Note::LowCallRate,
            Self::MinorAllele => Note::RareAllele,
            Self::Quality => Note::LowQuality,
            Self::TraitMissingness => Note::MissingByTrait,
            Self::Equilibrium => Note::OutOfEquilibrium,
        }
    }
}

/// The checks that a variant fails.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Failures(u8);

impl Failures {
    pub(super) fn set(&mut self, check: Check, fails: bool) {
        self.0 |= u8::from(fails) << check as u8;
    }

    /// Each of them, in the order of [`Check::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Check> {
        Check::ALL.into_iter().filter(move |&check| self.0 >> check as u8 & 1 == 1)
    }

    /// The one that gives the result its note.
    pub fn first(self) -> Option<Check> {
        self.iter().next()
    }
}

/// What the checks found of one variant, in the samples of one trait.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct VariantCheck {
    /// The share of calls that are missing.
    pub missing_rate: f64,
    /// The frequency of the alternative allele.
    pub frequency: f64,
    /// Copies of the minor allele.
    pub minor_alleles: f64,
    /// The imputation r² of dosages, and NaN for calls.
    pub quality: f64,
    /// The calls of the samples with two copies; none for dosages.
    pub diploid: CallCounts,
    /// The test of whether missing calls go with the trait, given the covariates.
    pub missingness_p: PValue,
    /// The checks that it fails.
    pub failures: Failures,
}
