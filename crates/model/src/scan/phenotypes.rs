//! What a scan knows of its samples.

use eigene_linalg::genotype::{Ploidy, Sex};
use eigene_linalg::{Mat, MatRef};

use super::traits::Trait;
use crate::error::{Error, refuse};

/// The traits, covariates and sexes of the same samples. A trait is missing wherever a covariate is.
#[derive(Debug, Clone)]
pub struct Phenotypes {
    covariates: Mat<f64>,
    traits: Vec<Trait>,
    sexes: Vec<Option<Sex>>,
    hemizygous: Vec<bool>,
}

impl Phenotypes {
    /// `covariates` is samples × columns with the intercept among them, and NaN in the row of a sample
    /// to leave out. Columns that repeat others are ignored.
    pub fn new(covariates: Mat<f64>, mut traits: Vec<Trait>, sexes: Vec<Option<Sex>>) -> Result<Self, Error> {
        let samples = covariates.nrows();
        if sexes.len() != samples || traits.iter().any(|scanned| scanned.values.len() != samples) {
            refuse!("the covariates, the traits and the sexes must cover the same samples");
        }
        let is_complete: Vec<bool> = covariates.row_iter().map(|row| row.is_all_finite()).collect();
        for scanned in &mut traits {
            scanned.keep_only(&is_complete);
        }
        Ok(Self { covariates, traits, sexes, hemizygous: Vec::new() })
    }

    /// With the samples whose calls show that they have one X or Z. That stands in where a sex is unknown.
    pub fn with_hemizygous(self, hemizygous: Vec<bool>) -> Self {
        Self { hemizygous, ..self }
    }

    /// Whether a sample is known to have exactly one copy of a chromosome.
    pub fn has_one_copy(&self, sample: usize, ploidy: Ploidy) -> bool {
        match (ploidy.single_sex(), self.sexes[sample]) {
            (None, _) => ploidy == Ploidy::Haploid,
            (Some(single), Some(sex)) => sex == single,
            (Some(_), None) => self.hemizygous.get(sample) == Some(&true),
        }
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.covariates.nrows()
    }

    /// Samples × covariates.
    pub fn covariates(&self) -> MatRef<'_, f64> {
        self.covariates.as_ref()
    }

    /// The traits.
    pub fn traits(&self) -> &[Trait] {
        &self.traits
    }

    /// Each sample's sex, where it is known.
    pub fn sexes(&self) -> &[Option<Sex>] {
        &self.sexes
    }

    /// Makes one trait missing in the samples that are not `kept`.
    pub fn keep_only(&mut self, trait_index: usize, kept: &[bool]) {
        self.traits[trait_index].keep_only(kept);
    }

    /// Replaces each quantitative trait by the normal scores of its ranks.
    pub fn rank_normalize(&mut self) {
        for scanned in &mut self.traits {
            scanned.rank_normalize();
        }
    }

    /// Refuses a trait that is constant, or has too few samples for the covariates and a variant.
    pub fn require_testable(&self) -> Result<(), Error> {
        self.traits.iter().try_for_each(|scanned| scanned.require_testable(self.covariates.ncols()))
    }
}
