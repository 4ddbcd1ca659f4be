//! The samples that a scan tests, once the checks and the search for relatives have had their say.

use eigene_linalg::Mat;
use eigene_model::scan::{Phenotypes, TraitKind};

use super::ancestry::Ancestry;
use super::phenotypes::Described;
use super::plan::Plan;
use crate::account::{Account, Choice, Reason, Unit};
use crate::checks::{SampleChecks, SampleLimits, describe_conflicts};
use crate::error::Error;
use crate::study::Study;

/// Quantitative traits that the account names. The summary table has the rest.
const DESCRIBED_TRAITS: usize = 100;

/// The samples of a scan.
pub(crate) struct Cohort {
    /// For each row of the phenotypes, its sample in the study.
    pub samples: Vec<usize>,
    /// With the PCs among the covariates. A sample that fails a check has no trait.
    pub phenotypes: Phenotypes,
    /// Of all the study's samples, if any check was made. Duplicates are marked as for the first trait.
    pub checks: Option<SampleChecks>,
}

impl Cohort {
    /// `scores` is the study's samples × PCs.
    pub fn new(study: &Study, described: Described, scores: &Mat<f64>) -> Result<Self, Error> {
        let Described { samples, covariates, traits, .. } = described;
        let genotypes = study.genotypes()?;
        let sexes = samples.iter().map(|&sample| genotypes.sexes()[sample]).collect();
        let hemizygous = samples.iter().map(|&sample| genotypes.hemizygous()[sample]).collect();
        let given = covariates.ncols();
        let with_pcs = Mat::from_fn(samples.len(), given + scores.ncols(), |i, j| {
            if j < given { covariates[(i, j)] } else { scores[(samples[i], j - given)] }
        });
        let phenotypes = Phenotypes::new(with_pcs, traits, sexes)?;
        Ok(Self { samples, phenotypes: phenotypes.with_hemizygous(hemizygous), checks: None })
    }

    /// Records each trait as it stands, and then transforms it as the plan asks.
    pub fn transform(&mut self, plan: &Plan, account: &mut Account) {
        for (place, scanned) in self.phenotypes.traits().iter().enumerate() {
            let name = scanned.name.clone();
            let samples = scanned.samples();
            if let TraitKind::Binary { case, control } = scanned.kind.clone() {
                let cases = scanned.cases().unwrap_or(0);
                account.note(Choice::BinaryTrait { name, cases, controls: samples - cases, case, control });
            } else if place < DESCRIBED_TRAITS {
                let [least, greatest] = scanned.range();
                account.note(Choice::QuantitativeTrait { name, samples, least, greatest });
            }
        }
        if plan.rank_normalize {
            self.phenotypes.rank_normalize();
            account.note(Choice::RankNormalized);
        }
    }

    /// A sample's value of one trait.
    fn value(&self, trait_index: usize, sample: usize) -> Option<f64> {
        let row = self.samples.binary_search(&sample).ok()?;
        Some(self.phenotypes.traits()[trait_index].values[row]).filter(|value| !value.is_nan())
    }

    /// Records the samples that are left out for want of PCs.
    pub fn describe_unplaced(&self, study: &Study, ancestry: &Ancestry, account: &mut Account) {
        let unplaced = self.samples.iter().filter(|&&sample| !ancestry.scores.row(sample).is_all_finite());
        account.set_aside_named(unplaced.map(|&sample| &study.samples()[sample]), Unit::Sample, Reason::NoPcs);
    }

    /// Records the duplicates that differ in a trait.
    pub fn describe_conflicts(&self, study: &Study, ancestry: &Ancestry, account: &mut Account) {
        let differences = |[first, second]: [usize; 2]| {
            let mut names = Vec::new();
            for (place, scanned) in self.phenotypes.traits().iter().enumerate() {
                if self.value(place, first).zip(self.value(place, second)).is_some_and(|(a, b)| a != b) {
                    names.push(scanned.name.as_str());
                }
            }
            names
        };
        describe_conflicts(&ancestry.related.duplicates, study.samples(), differences, account);
    }

    /// Leaves out the samples that fail. Of a set of duplicates, each trait keeps one that has it.
    pub fn check(
        &mut self,
        study: &Study,
        ancestry: &Ancestry,
        limits: SampleLimits,
        account: &mut Account,
    ) -> Result<(), Error> {
        let Some(measures) = ancestry.measures.clone() else { return Ok(()) };
        let duplicates = &ancestry.related.duplicates;
        let stated_sexes = study.genotypes()?.stated_sexes();
        let mut checks = SampleChecks::new(limits, study.samples(), measures, stated_sexes, account)?;
        checks.mark_duplicates(duplicates, |sample| self.value(0, sample).is_some());
        checks.describe(&self.samples, account);

        let sound: Vec<bool> = self.samples.iter().map(|&sample| checks.is_sound(sample)).collect();
        for place in 0..self.phenotypes.traits().len() {
            let mut kept = sound.clone();
            for [copy, _] in checks.copies_among(duplicates, |sample| self.value(place, sample).is_some()) {
                kept[self.samples.partition_point(|&sample| sample < copy)] = false;
            }
            self.phenotypes.keep_only(place, &kept);
        }
        self.checks = Some(checks);
        Ok(())
    }
}
