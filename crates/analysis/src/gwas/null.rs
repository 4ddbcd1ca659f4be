//! The step of a scan that needs the whole genome: the checks of samples, the PCs and the mixed model.

use std::sync::Arc;

use eigene_io::SampleNames;
use eigene_io::output::ResultTable;
use eigene_linalg::{Mat, Resources};
use eigene_model::scan::{Prior, Trait};
use serde::{Deserialize, Serialize};

use super::ancestry::Ancestry;
use super::cohort::Cohort;
use super::fingerprints;
use super::mixed::{self, MixedModel, TraitModel};
use super::phenotypes::Described;
use super::plan::{Model, Plan, RelativesRule};
use super::relatives;
use crate::account::{Account, Choice, PcAdjustment};
use crate::checks::{SampleChecks, SampleLimits};
use crate::error::{Error, refuse};
use crate::pca;
use crate::study::Study;

/// PCs that are read back from their table differ from the saved ones by less than this share.
const SAME_PCS: f64 = 1e-6;

/// All that a scan takes from the whole genome. Scans of any variants of the same samples can share it.
#[derive(Debug, Clone)]
pub struct NullModel {
    /// The samples of the study.
    pub samples: SampleNames,
    /// How it was fitted.
    pub method: NullMethod,
    /// The mixed model, unless the scan has the fixed one throughout.
    pub mixed: Option<Arc<MixedModel>>,
    /// The checks of the samples, if any were made.
    pub sample_checks: Option<SampleChecks>,
    /// The PCA, if it was made for this.
    pub pca: Option<pca::Outcome>,
    /// What this step chose and left out.
    pub account: Account,
    /// Where it was read from.
    pub(super) origin: Option<String>,
    pub(super) fingerprints: Vec<(String, u32)>,
    /// Samples × PCs.
    pub(super) scores: Mat<f64>,
    /// For each trait, whether it keeps each of the samples that the sheets list.
    pub(super) kept: Vec<Vec<bool>>,
    pub(super) keep_list: Vec<String>,
}

/// How a null model was fitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NullMethod {
    /// The traits.
    pub traits: Vec<FittedTrait>,
    /// The PCs that it is adjusted for, if any.
    pub pcs: Option<PcAdjustment>,
    /// The checks of samples, if any were made.
    pub sample_limits: Option<SampleLimits>,
    drops_relatives: bool,
    prior: Prior,
}

/// A trait, as it was fitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FittedTrait {
    /// Its name.
    pub name: String,
    /// How many samples it has.
    pub samples: usize,
    /// How many of them are cases, if it is binary.
    pub cases: Option<usize>,
}

impl NullModel {
    /// The null model of some traits, and the cohort that it leaves.
    pub(super) fn fit(
        study: &Study,
        plan: &Plan,
        described: Described,
        resources: Resources,
    ) -> Result<(Self, Cohort), Error> {
        let mut account = Account::default();
        let fingerprints = fingerprints::of_sheets(plan, &described);
        let candidates = mixed::candidates(study, plan, &mut account)?;
        let ancestry = Ancestry::find(study, plan, candidates.is_some(), &mut account, resources)?;
        let mut cohort = sound_cohort(study, plan, described, &ancestry, &mut account)?;
        let related = ancestry.related.renumbered(|sample| cohort.samples.binary_search(&sample).ok());
        if candidates.is_none() || plan.relatives == Some(RelativesRule::Drop) {
            relatives::leave_out(&mut cohort.phenotypes, &related, plan.relatives, &mut account)?;
        } else if !related.pairs.is_empty() && !related.is_partial {
            account.note(Choice::RelativesStay(related.pairs.len()));
        }
        let traits = cohort.phenotypes.traits();
        let kept = traits.iter().map(|scanned| scanned.values.iter().map(|value| !value.is_nan()).collect()).collect();
        let sample_checks = cohort.checks.take();
        let method = NullMethod {
            traits: traits.iter().map(FittedTrait::of).collect(),
            pcs: ancestry.adjustment,
            sample_limits: sample_checks.as_ref().map(|checks| checks.limits),
            drops_relatives: plan.relatives == Some(RelativesRule::Drop),
            prior: plan.prior,
        };

        cohort.transform(plan, &mut account);
        let mixed = candidates
            .map(|candidates| MixedModel::fit(study, plan, candidates, &cohort, &related, resources))
            .transpose()?;
        if let Some(mixed) = &mixed {
            mixed.describe(&method.names(), &mut account);
        }
        let genotypes = study.genotypes()?;
        let null = Self {
            samples: genotypes.names(),
            method,
            mixed: mixed.map(Arc::new),
            keep_list: sample_checks.as_ref().map(|checks| checks.keep_list(genotypes)).unwrap_or_default(),
            sample_checks,
            pca: ancestry.pca,
            account,
            origin: None,
            fingerprints,
            scores: ancestry.scores,
            kept,
        };
        Ok((null, cohort))
    }

    /// The cohort that it left, from the same sheets.
    pub(super) fn cohort(&self, study: &Study, plan: &Plan, described: Described) -> Result<Cohort, Error> {
        let differences = self.differences(study, plan, &described);
        if !differences.is_empty() {
            let origin = self.origin.as_deref().unwrap_or("the null model");
            refuse!("{origin} was fitted with other {}; fit it again", eigene_model::names::list(differences));
        }
        let mut cohort = Cohort::new(study, described, &self.scores)?;
        for (trait_index, kept) in self.kept.iter().enumerate() {
            cohort.phenotypes.keep_only(trait_index, kept);
        }
        cohort.transform(plan, &mut Account::default());
        Ok(cohort)
    }

    /// What a scan asks for that it does not have. An option that is not given asks for nothing.
    fn differences(&self, study: &Study, plan: &Plan, described: &Described) -> Vec<String> {
        let own = fingerprints::of_sheets(plan, described);
        let unlike = own.into_iter().filter(|fingerprint| !self.fingerprints.contains(fingerprint));
        let mut differences: Vec<String> = unlike.map(|(name, _)| name).collect();
        let mut note = |differs: bool, name: &str| differences.extend(differs.then(|| name.to_owned()));
        note(study.samples().len() != self.scores.nrows(), "samples");
        note(plan.pcs.is_some_and(|count| count != self.scores.ncols()) || !self.has_pcs_of(study), "PCs");
        let method = &self.method;
        let unusual = |limits: &SampleLimits| ![SampleLimits::default(), SampleLimits::NONE].contains(limits);
        note(
            plan.sample_limits.filter(unusual).is_some_and(|limits| Some(limits) != method.sample_limits),
            "checks of samples",
        );
        note(
            plan.relatives.is_some_and(|rule| (rule == RelativesRule::Drop) != method.drops_relatives),
            "rules for relatives",
        );
        note(plan.model == Some(Model::Fixed) || plan.prior == Prior::Normal && method.prior != plan.prior, "models");
        differences
    }

    /// Whether the PCs that the study was given, if any, are its own.
    fn has_pcs_of(&self, study: &Study) -> bool {
        let Some(given) = study.pcs.as_ref().map(|saved| &saved.scores) else { return true };
        let names = SampleNames { names: given.samples.clone(), ..SampleNames::default() };
        let is_same = |(row, own): (Option<usize>, eigene_linalg::faer::RowRef<f64>)| {
            let given = row.map(|row| given.values.row(row));
            given.is_none_or(|given| {
                given.iter().zip(own.iter()).all(|(a, b)| a.is_nan() || (a - b).abs() <= SAME_PCS * b.abs())
            })
        };
        names.places_of(&self.samples).into_iter().zip(self.scores.row_iter()).all(is_same)
    }

    /// A row for each trait.
    pub fn summary_table(&self) -> ResultTable<'_> {
        let traits = &self.method.traits;
        let table = ResultTable::new(traits.len())
            .with("trait", |i| &traits[i].name)
            .with("n", |i| traits[i].samples)
            .with("cases", |i| traits[i].cases.map_or(f64::NAN, |cases| cases as f64));
        let model = |i: usize| self.mixed.as_ref().map(|mixed| mixed.model_of(i)).unwrap_or_default();
        TraitModel::add_columns(table, model, |i| traits[i].cases.is_some())
    }
}

impl NullMethod {
    pub(super) fn names(&self) -> Vec<String> {
        self.traits.iter().map(|fitted| fitted.name.clone()).collect()
    }
}

impl FittedTrait {
    fn of(scanned: &Trait) -> Self {
        Self { name: scanned.name.clone(), samples: scanned.samples(), cases: scanned.cases() }
    }
}

/// The samples with their PCs, and without those that fail.
fn sound_cohort(
    study: &Study,
    plan: &Plan,
    described: Described,
    ancestry: &Ancestry,
    account: &mut Account,
) -> Result<Cohort, Error> {
    let limits = plan.limits_of_samples(study.pcs.is_some());
    let mut cohort = Cohort::new(study, described, &ancestry.scores)?;
    cohort.describe_unplaced(study, ancestry, account);
    cohort.describe_conflicts(study, ancestry, account);
    if limits != SampleLimits::NONE {
        cohort.check(study, ancestry, limits, account)?;
    }
    Ok(cohort)
}
