//! The PCs that a scan adjusts for, and the relatives among its samples.

use std::collections::HashMap;

use eigene_io::{Relatives, SavedPcs};
use eigene_linalg::genotype::Ploidy;
use eigene_linalg::{Mat, Resources};
use eigene_model::names::count;
use eigene_pca::cohort::Options;
use eigene_pca::kinship::RelatedPairs;

use crate::account::{Account, Choice, PcAdjustment, Warning};
use crate::error::{Error, refuse};
use crate::pca::{self, Input};
use crate::study::{Genotyped, Study};

const DEFAULT_PCS: usize = 10;
/// Fewer independent variants than this describe themselves more than they describe ancestry.
const LEAST_VARIANTS: usize = 1000;
const OTHER_WAYS: &str = "give PCs from the whole genome with --pcs-from, or adjust for none with --pcs 0";

/// The PCs and relatives of a study's samples.
pub(super) struct Ancestry {
    /// Samples × PCs; NaN for a sample without any.
    pub scores: Mat<f64>,
    pub related: RelatedPairs,
    pub adjustment: Option<PcAdjustment>,
    /// The PCA, if it was made here.
    pub pca: Option<pca::Outcome>,
}

impl Ancestry {
    /// From the PCs that the study was given, or else from its genotypes.
    pub fn find(
        study: &Study,
        wanted: Option<usize>,
        account: &mut Account,
        resources: Resources,
    ) -> Result<Self, Error> {
        if let Some(saved) = &study.pcs {
            return Self::given(study, saved, wanted, account, resources);
        }
        if wanted == Some(0) {
            account.note(Warning::Unadjusted);
            let scores = Mat::zeros(study.samples().len(), 0);
            return Ok(Self { scores, related: RelatedPairs::default(), adjustment: None, pca: None });
        }
        Self::computed(study.genotypes()?, wanted.unwrap_or(DEFAULT_PCS), account, resources)
    }

    /// The PCA has every variant, whichever were chosen for the scan.
    fn computed(genotypes: &Genotyped, pcs: usize, account: &mut Account, resources: Resources) -> Result<Self, Error> {
        if let Some(cause) = obstacle(genotypes) {
            refuse!("{cause}; {OTHER_WAYS}");
        }
        let steps = Options { count: Some(pcs), ..Options::default() };
        let variants = (0..genotypes.table().len()).collect();
        let pca = match pca::cohort::decompose(genotypes, variants, &steps, Account::default(), resources) {
            // The options that would mend it are those of a PCA, which a scan does not have.
            Err(Error::Pca(cause)) => refuse!("the PCA failed: {cause}; {OTHER_WAYS}"),
            pca => pca?,
        };
        let independent = pca.components.loadings.nrows();
        if independent < LEAST_VARIANTS {
            refuse!("{} remain after pruning, too few for sound PCs; {OTHER_WAYS}", count(independent, "variant"));
        }
        let adjustment = PcAdjustment::Computed { count: pcs, significant: pca.noise.significant };
        account.include_pca(&pca.account);
        account.note(Choice::Adjusted(adjustment.clone()));
        let related = match &pca.input {
            Input::Genotypes(cohort) => cohort.kinship.related_pairs().unwrap_or_default(),
            Input::Matrix(..) => RelatedPairs::default(),
        };
        Ok(Self { scores: pca.scores.clone(), related, adjustment: Some(adjustment), pca: Some(pca) })
    }

    fn given(
        study: &Study,
        saved: &SavedPcs,
        wanted: Option<usize>,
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

        let genotypes = study.genotypes()?;
        let related = match &saved.relatives {
            Relatives::Listed(related) => Some(related.renumbered(|row| sample_of_row[row])),
            Relatives::Unknown if obstacle(genotypes).is_none() => pca::cohort::find_relatives(genotypes, resources)?,
            Relatives::Unknown | Relatives::Skipped => None,
        };
        if related.is_none() {
            account.note(Warning::KinshipUnchecked(origin.clone()));
        } else if saved.relatives == Relatives::Unknown {
            account.note(Choice::RelativesSought(origin.clone()));
        }
        Ok(Self { scores, related: related.unwrap_or_default(), adjustment: Some(adjustment), pca: None })
    }

    /// `covariates`, whose rows are `samples`, with the PCs beside them.
    pub fn beside(&self, covariates: &Mat<f64>, samples: &[usize]) -> Mat<f64> {
        let given = covariates.ncols();
        Mat::from_fn(samples.len(), given + self.scores.ncols(), |i, j| {
            if j < given { covariates[(i, j)] } else { self.scores[(samples[i], j - given)] }
        })
    }
}

/// Why the genotypes cannot tell ancestry or kinship, if they cannot.
fn obstacle(genotypes: &Genotyped) -> Option<String> {
    let autosomes = genotypes.ploidies().iter().filter(|ploidy| **ploidy == Ploidy::Diploid).count();
    let table = genotypes.table();
    if autosomes < 2 && (0..table.len()).map(table.mapped_loci()).all(|locus| table.is_mapped(locus)) {
        return Some("PCs from one chromosome would describe its own variants, not ancestry".into());
    }
    let variants = genotypes.table().len();
    (variants < LEAST_VARIANTS).then(|| format!("{} are too few for sound PCs", count(variants, "variant")))
}
