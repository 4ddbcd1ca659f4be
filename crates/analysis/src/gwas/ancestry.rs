//! The genome-wide step of a scan: the PCs that it adjusts for, the relatives, and the measures of the samples.

use std::collections::HashMap;

use eigene_io::{Relatives, SavedPcs};
use eigene_linalg::genotype::Ploidy;
use eigene_linalg::{Mat, Resources};
use eigene_model::names::count;
use eigene_pca::cohort::{Filter, Options, Role};
use eigene_pca::kinship::RelatedPairs;
use eigene_pca::samples::SampleMeasures;

use super::plan::{Plan, RelativesRule};
use super::relatives::MOST_RELATIVES;
use crate::account::{Account, Choice, PcAdjustment, Warning};
use crate::checks::SampleLimits;
use crate::error::{Error, pca_advice, refuse};
use crate::pca::{self, Input};
use crate::study::{Genotyped, Study};

const DEFAULT_PCS: usize = 10;
/// Fewer independent variants than this describe themselves more than they describe ancestry.
const LEAST_VARIANTS: usize = 1000;
const OTHER_WAYS: &str =
    "give the whole genome with --model-genotypes or its PCs with --pcs-from, or adjust for none with --pcs 0";

/// What the whole genome says of a study's samples.
pub(crate) struct Ancestry {
    /// Samples × PCs; NaN for a sample without any.
    pub scores: Mat<f64>,
    pub related: RelatedPairs,
    /// For each sample, if they were taken.
    pub measures: Option<Vec<SampleMeasures>>,
    pub adjustment: Option<PcAdjustment>,
    /// The PCA, if it was made here.
    pub pca: Option<pca::Outcome>,
}

impl Ancestry {
    /// From the PCs that the study was given, or else from its genotypes.
    pub(super) fn find(
        study: &Study,
        plan: &Plan,
        is_mixed: bool,
        account: &mut Account,
        resources: Resources,
    ) -> Result<Self, Error> {
        let limits = plan.limits_of_samples(study.pcs.is_some());
        // Whatever structure a rough PC misses, a mixed model takes.
        let steps = Options { allows_rough_pcs: is_mixed, ..limits.pca_steps(&plan.variant_limits) };
        if let Some(saved) = &study.pcs {
            let needs_relatives = !is_mixed || plan.relatives == Some(RelativesRule::Drop);
            let ancestry = Self::given(study, saved, plan.pcs, needs_relatives, &steps, account, resources)?;
            if ancestry.measures.is_none() && limits != SampleLimits::NONE {
                account.note(Warning::SamplesUnchecked(saved.origin.clone()));
            }
            return Ok(ancestry);
        }
        if !plan.computes_pcs(false) {
            account.note(if is_mixed { Warning::Unchecked } else { Warning::Unadjusted });
            let scores = Mat::zeros(study.samples().len(), 0);
            return Ok(Self { scores, related: RelatedPairs::default(), measures: None, adjustment: None, pca: None });
        }
        Self::computed(study.genome()?, plan.pcs, is_mixed, steps, account, resources)
    }

    /// From a PCA that has every variant, whichever were chosen.
    pub fn of_genome(genotypes: &Genotyped, steps: &Options, resources: Resources) -> Result<Self, Error> {
        let variants = (0..genotypes.table().len()).collect();
        let pca = pca::cohort::decompose(genotypes, variants, steps, Account::default(), resources)?;
        let (related, measures) = match &pca.input {
            Input::Genotypes(cohort) => (cohort.kinship.related_pairs(), Some(cohort.measures.clone())),
            Input::Matrix(..) => (None, None),
        };
        let related = related.unwrap_or_default();
        Ok(Self { scores: pca.scores.clone(), related, measures, adjustment: None, pca: Some(pca) })
    }

    /// With 0 PCs `wanted`, the PCA serves only the checks.
    fn computed(
        genotypes: &Genotyped,
        wanted: Option<usize>,
        is_mixed: bool,
        steps: Options,
        account: &mut Account,
        resources: Resources,
    ) -> Result<Self, Error> {
        if let Some(cause) = obstacle(genotypes) {
            refuse!("{cause}; {OTHER_WAYS}");
        }
        let pcs = wanted.unwrap_or(DEFAULT_PCS);
        let steps = Options { count: (pcs > 0).then_some(pcs), ..steps };
        let mut ancestry = match Self::of_genome(genotypes, &steps, resources) {
            Err(Error::Pca(
                cause @ eigene_pca::Error::TooFewLeft { filter: Filter::VariantMissing | Filter::SampleMissing, .. },
            )) => {
                refuse!("the PCA failed: {cause}{}", pca_advice(&cause))
            }
            // The options that would mend it are those of a PCA, which a scan does not have.
            Err(Error::Pca(cause)) => refuse!("the PCA failed: {cause}; {OTHER_WAYS}"),
            ancestry => ancestry?,
        };
        let Some(pca) = &ancestry.pca else { return Ok(ancestry) };
        let independent = pca.components.loadings.nrows();
        let without_pcs = if independent < LEAST_VARIANTS {
            Some(Choice::TooFewForPcs(independent))
        } else {
            (wanted.is_none() && !shows_ancestry(pca)).then_some(Choice::PcsUnsuited)
        };
        if let Some(cause) = without_pcs.filter(|_| is_mixed) {
            account.note(cause);
            ancestry.scores = ancestry.scores.subcols(0, 0).to_owned();
            return Ok(ancestry);
        } else if independent < LEAST_VARIANTS {
            refuse!("{} remain after pruning, too few for sound PCs; {OTHER_WAYS}", count(independent, "variant"));
        }
        let adjustment = PcAdjustment::Computed { count: pcs, significant: pca.noise.significant.min(pcs) };
        account.include_pca(&pca.account);
        account.note(Choice::Adjusted(adjustment.clone()));
        ancestry.scores = ancestry.scores.subcols(0, pcs).to_owned();
        ancestry.adjustment = Some(adjustment);
        Ok(ancestry)
    }

    fn given(
        study: &Study,
        saved: &SavedPcs,
        wanted: Option<usize>,
        needs_relatives: bool,
        steps: &Options,
        account: &mut Account,
        resources: Resources,
    ) -> Result<Self, Error> {
        let origin = &saved.origin;
        let available = saved.scores.values.ncols();
        let pcs = wanted.unwrap_or(available);
        if pcs > available {
            refuse!("{origin} has only {}", count(available, "PC"));
        }
        let places: HashMap<&String, usize> = study.samples().iter().zip(0..).collect();
        let sample_of_row: Vec<Option<usize>> =
            saved.scores.samples.iter().map(|name| places.get(name).copied()).collect();
        if sample_of_row.iter().all(Option::is_none) {
            refuse!("{origin} has PCs for none of these samples; place them on it with `eigene project`");
        }
        let mut scores = Mat::full(study.samples().len(), pcs, f64::NAN);
        for (sample, values) in sample_of_row.iter().zip(saved.scores.values.row_iter()) {
            if let Some(sample) = *sample {
                scores.row_mut(sample).copy_from(values.subcols(0, pcs));
            }
        }
        let adjustment = PcAdjustment::Given { count: pcs, origin: origin.clone() };
        account.note(Choice::Adjusted(adjustment.clone()));

        let mut measures = saved.measures.as_ref().map(|saved| {
            let mut measures = vec![SampleMeasures::NONE; study.samples().len()];
            for (sample, &of_row) in sample_of_row.iter().zip(saved) {
                if let Some(sample) = *sample {
                    measures[sample] = of_row;
                }
            }
            measures
        });
        let genotypes = study.genome()?;
        let mut related = None;
        if let Relatives::Listed(listed) = &saved.relatives {
            related = Some(listed.renumbered(|row| sample_of_row[row]));
        } else if saved.relatives == Relatives::Unknown && obstacle(genotypes).is_none() {
            match Self::of_genome(genotypes, steps, resources) {
                Err(Error::Pca(eigene_pca::Error::TooFewLeft { .. })) => {}
                own => {
                    let own = own?;
                    related = Some(own.related);
                    measures = own.measures;
                    account.note(Choice::RelativesSought(origin.clone()));
                }
            }
        }
        if related.is_none() && needs_relatives {
            account.note(Warning::KinshipUnchecked(origin.clone()));
        }
        Ok(Self { scores, related: related.unwrap_or_default(), measures, adjustment: Some(adjustment), pca: None })
    }
}

/// Whether PCs describe populations. In a cross they describe regions of the genome, which a mixed model would
/// leave out of their own tests; and among many relatives, single families.
fn shows_ancestry(pca: &pca::Outcome) -> bool {
    let Input::Genotypes(cohort) = &pca.input else { return true };
    let relatives = cohort.roles.iter().filter(|&&role| role == Role::Relative).count();
    let is_one_family = cohort.kinship.is_partial || cohort.kinship.applied != cohort.steps.max_kinship;
    let has_many_relatives = is_one_family || relatives as f64 > MOST_RELATIVES * cohort.roles.len() as f64;
    !has_many_relatives && cohort.regions.iter().all(|region| region.removed)
}

/// Why the genotypes cannot tell ancestry or kinship, if they cannot.
pub(crate) fn obstacle(genotypes: &Genotyped) -> Option<String> {
    let autosomes = genotypes.ploidies().iter().filter(|ploidy| **ploidy == Ploidy::Diploid).count();
    let table = genotypes.table();
    if autosomes < 2 && (0..table.len()).map(table.mapped_loci()).all(|locus| table.is_mapped(locus)) {
        return Some("PCs from one chromosome would describe its own variants, not ancestry".into());
    }
    let variants = genotypes.table().len();
    (variants < LEAST_VARIANTS).then(|| format!("{} are too few for sound PCs", count(variants, "variant")))
}
