//! Which samples fail, and why.

use eigene_linalg::genotype::Sex;
use eigene_model::names::{count, thousands};
use eigene_pca::samples::SampleMeasures;

use super::duplicates::surplus_copies;
use super::limits::SampleLimits;
use crate::account::{Account, Reason, Unit, Warning};
use crate::error::{Error, refuse};

/// With more than this share of the sexes wrong, and more than this many, the fault is the sheet's.
const MOST_WRONG_SEXES: f64 = 0.2;
const FEW_WRONG_SEXES: usize = 5;

/// The samples of a study, with their measures and the checks that each fails.
#[derive(Debug, Clone)]
pub struct SampleChecks {
    /// The limits that were applied.
    pub limits: SampleLimits,
    /// Each sample's name.
    pub samples: Vec<String>,
    /// Its measures.
    pub measures: Vec<SampleMeasures>,
    /// Its sex as the sheet or the genotype file states it.
    pub stated_sexes: Vec<Option<Sex>>,
    /// Another sample with the same genotypes, which is one that passes if it does not.
    pub duplicate_of: Vec<Option<usize>>,
    /// The checks that it fails.
    pub failures: Vec<Vec<SampleFailure>>,
}

/// A check that a sample fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SampleFailure {
    /// Too many of its calls are missing.
    CallRate,
    /// It has too many heterozygotes for its ancestry, or too few.
    Heterozygosity,
    /// Its genotypes contradict its stated sex.
    Sex,
    /// It is the same as a sample that passes.
    Duplicate,
}

impl SampleFailure {
    /// All of them.
    pub const ALL: [Self; 4] = [Self::CallRate, Self::Heterozygosity, Self::Sex, Self::Duplicate];

    /// What tables call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::CallRate => "call_rate",
            Self::Heterozygosity => "heterozygosity",
            Self::Sex => "sex",
            Self::Duplicate => "duplicate",
        }
    }
}

impl SampleChecks {
    /// Applies every check but that of duplicates.
    pub(crate) fn new(
        limits: SampleLimits,
        samples: &[String],
        measures: Vec<SampleMeasures>,
        stated_sexes: &[Option<Sex>],
        account: &mut Account,
    ) -> Result<Self, Error> {
        let mut checks = Self {
            limits,
            samples: samples.to_vec(),
            measures,
            stated_sexes: stated_sexes.to_vec(),
            duplicate_of: vec![None; samples.len()],
            failures: vec![Vec::new(); samples.len()],
        };
        let checks_sex = limits.checks_sex && checks.can_check_sexes(account)?;
        for sample in 0..samples.len() {
            let measures = checks.measures[sample];
            if limits.max_missing.is_some_and(|most| measures.missing_rate > most) {
                checks.failures[sample].push(SampleFailure::CallRate);
            }
            if limits.max_heterozygosity.is_some_and(|most| measures.heterozygosity_z.abs() > most) {
                checks.failures[sample].push(SampleFailure::Heterozygosity);
            }
            if checks_sex && checks.sexes_of(sample).is_some_and(|[stated, genetic]| stated != genetic) {
                checks.failures[sample].push(SampleFailure::Sex);
            }
        }
        Ok(checks)
    }

    /// A sample's stated and genetic sex, if it has both.
    fn sexes_of(&self, sample: usize) -> Option<[Sex; 2]> {
        Some([self.stated_sexes[sample]?, self.measures[sample].genetic_sex?])
    }

    /// Very many wrong sexes are no fault of single samples.
    fn can_check_sexes(&self, account: &mut Account) -> Result<bool, Error> {
        let pairs: Vec<[Sex; 2]> = (0..self.samples.len()).filter_map(|sample| self.sexes_of(sample)).collect();
        let wrong = pairs.iter().filter(|[stated, genetic]| stated != genetic).count();
        if wrong <= FEW_WRONG_SEXES || wrong as f64 <= MOST_WRONG_SEXES * pairs.len() as f64 {
            return Ok(true);
        }
        if pairs.iter().all(|[_, genetic]| *genetic == pairs[0][1]) {
            account.note(Warning::OneGeneticSex);
            return Ok(false);
        }
        refuse!(
            "the genotypes contradict the stated sex of {} of {}, so the rows of the sheet or the .fam may be shifted, or its codes reversed; mend that, or give --no-sex-check",
            thousands(wrong),
            count(pairs.len(), "sample")
        );
    }

    /// Whether a sample passes every check, but perhaps that of duplicates.
    pub(crate) fn is_sound(&self, sample: usize) -> bool {
        self.failures[sample].iter().all(|&failure| failure == SampleFailure::Duplicate)
    }

    /// Whether a sample passes every check.
    pub fn passes(&self, sample: usize) -> bool {
        self.failures[sample].is_empty()
    }

    /// Whether a sample is far from the others on a PC.
    pub fn is_ancestry_outlier(&self, sample: usize) -> bool {
        self.limits.ancestry_outlier.is_some_and(|most| self.measures[sample].ancestry_z > most)
    }

    /// Among the sound samples that are `wanted`, those that go as copies, each with the one that stays.
    pub(crate) fn copies_among(&self, pairs: &[[usize; 2]], is_wanted: impl Fn(usize) -> bool) -> Vec<[usize; 2]> {
        if !self.limits.drops_duplicates {
            return Vec::new();
        }
        let competing =
            pairs.iter().copied().filter(|pair| pair.iter().all(|&one| self.is_sound(one) && is_wanted(one)));
        surplus_copies(competing, |sample| self.measures[sample].missing_rate)
    }

    /// Names each sample's duplicate, and fails the surplus among those that are `wanted`.
    pub(crate) fn mark_duplicates(&mut self, pairs: &[[usize; 2]], is_wanted: impl Fn(usize) -> bool) {
        for &[first, second] in pairs {
            self.duplicate_of[first].get_or_insert(second);
            self.duplicate_of[second].get_or_insert(first);
        }
        for [copy, original] in self.copies_among(pairs, is_wanted) {
            self.duplicate_of[copy] = Some(original);
            self.failures[copy].push(SampleFailure::Duplicate);
        }
    }

    /// Records which of these samples fail, each under its first reason, and which are flagged.
    pub(crate) fn describe(&self, samples: &[usize], account: &mut Account) {
        for failure in SampleFailure::ALL {
            let reason = match failure {
                SampleFailure::CallRate => self.limits.max_missing.map(Reason::MissingCalls),
                SampleFailure::Heterozygosity => self.limits.max_heterozygosity.map(Reason::OddHeterozygosity),
                SampleFailure::Sex => Some(Reason::WrongSex),
                SampleFailure::Duplicate => Some(Reason::Duplicate),
            };
            let label = |&sample: &usize| match self.duplicate_of[sample] {
                Some(other) => format!("{} (the same as {})", self.samples[sample], self.samples[other]),
                None => self.samples[sample].clone(),
            };
            let failing = samples.iter().filter(|&&sample| self.failures[sample].first() == Some(&failure));
            if let Some(reason) = reason {
                account.set_aside_named(failing.map(label), Unit::Sample, reason);
            }
        }
        if let Some(most) = self.limits.ancestry_outlier {
            let flagged = samples.iter().filter(|&&sample| self.passes(sample) && self.is_ancestry_outlier(sample));
            account.note_named(Warning::AncestryOutliers(most), flagged.map(|&sample| &self.samples[sample]));
        }
    }
}
