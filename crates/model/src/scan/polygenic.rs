//! The null model of a mixed-model scan: what the rest of the genome says of each trait.
//!
//! y = Xβ + Z(m + u) + e, where Z holds M standardised markers. The effects u are normal, so that y − Zm has
//! a variance of σ²H with H = I + γK and K = ZZᵀ/M. The effects m are sparse, and 0 unless they predict samples
//! that were held out. A variant is tested with its own part of the genome left out of both (Yang et al. 2014).
//!
//! A case/control trait enters as the Pearson residuals of its logistic fit on the covariates, which all have one
//! variance, so that one linear model serves both kinds. Covariates and tested variants are then scaled by the
//! roots of that fit's weights (Jiang et al. 2016).

mod attenuation;
mod candidates;
mod cohort;
mod environment;
mod fitter;
mod form;
mod kinship;
mod leave_out;
mod markers;
mod mixture;
mod probes;
mod refit;
mod reml;
mod response;
mod screen;
mod space;
mod sparse;
mod spectrum;
mod system;
mod validation;
mod woodbury;

use eigene_linalg::Resources;
use eigene_linalg::genotype::GenotypeSource;
pub use form::Form;
pub(super) use response::scales_of;
use serde::{Deserialize, Serialize};
pub(super) use space::Space;
pub(super) use woodbury::{Woodbury, gram_in};

use super::phenotypes::Phenotypes;
use crate::error::{Error, refuse};

/// The genotypes that the model is fitted on.
#[derive(Clone, Copy)]
pub struct ModelGenotypes<'a> {
    /// Autosomal variants of the scan's samples. The common and well called ones become the markers.
    pub source: &'a dyn GenotypeSource,
    /// For each of them, its part of the genome.
    pub parts: &'a [usize],
    /// How many parts there are. Part number `part_count` stands for none, as for a variant on X.
    pub part_count: usize,
    /// The close relatives among the samples, as far as they are known.
    pub relatives: &'a [Relatives],
}

/// Two related samples.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Relatives {
    /// The samples.
    pub samples: [usize; 2],
    /// Their kinship, which is ¼ for siblings.
    pub kinship: f64,
}

/// How the model is fitted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PolygenicOptions {
    /// Whether a trait with any heritability gets the model, even where it would change next to nothing.
    pub is_forced: bool,
    /// What is assumed of the markers' effects.
    pub prior: Prior,
}

/// What is assumed of the markers' effects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prior {
    /// A few may be large, if that predicts better.
    #[default]
    Sparse,
    /// All come from one normal distribution, so that each test is generalised least squares.
    Normal,
}

/// The fitted model of every trait.
///
/// Saved null models hold this type and those within it, so a change to any needs a new version of that file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Polygenic {
    /// The sets of samples that traits were fitted in. Most scans have one.
    pub cohorts: Vec<Relationships>,
    /// For each trait, its heritability if that was estimated.
    pub heritabilities: Vec<Option<Heritability>>,
    /// For each trait, its fit unless the fixed model serves as well.
    pub fits: Vec<Option<TraitFit>>,
}

/// What the markers say of a set of samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Relationships {
    /// The samples, in rising order.
    pub samples: Vec<usize>,
    /// The markers, as variants of the [`ModelGenotypes`].
    pub markers: Vec<usize>,
    /// Each one's frequency of the alternative allele.
    pub frequencies: Vec<f32>,
    /// What the tests need of K.
    pub form: Form,
}

/// The share of the variance, beyond the covariates, that the markers account for, by REML.
/// For a case/control trait it is on the observed scale.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Heritability {
    /// γ/(1 + γ).
    pub estimate: f64,
    /// Its standard error.
    pub std_error: f64,
}

/// The fit of one trait. Its vectors have an entry for each sample that has the trait.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TraitFit {
    /// Its place among the [`cohorts`](Polygenic::cohorts).
    pub cohort: usize,
    /// Whether it has sparse effects.
    pub is_sparse: bool,
    /// Whether every linear system reached its tolerance.
    pub has_converged: bool,
    /// What the variance of each score is multiplied by. It is above 1 where relatives are more alike than their
    /// genotypes explain.
    pub excess_variance: f64,
    /// For each marker, the fitted effect of one copy of the alternative allele, on the scale of the trait or
    /// of its log odds.
    pub weights: Vec<f32>,
    /// What an effect of 1 on the vectors is worth on that scale.
    pub(super) unit: f64,
    pub(super) logistic: Option<LogisticFit>,
    /// H⁻¹(y − Zm).
    pub(super) residuals: Vec<f32>,
    /// For each part of the genome, and at last for none.
    pub(super) left_out: Vec<LeftOut>,
}

/// The fit of a case/control trait on its covariates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct LogisticFit {
    pub log_odds: Vec<f32>,
    /// The variance that it implies for the residuals, over the variance that they have.
    pub variance: f64,
}

/// A trait's fit without one part of the genome.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct LeftOut {
    /// r = y − Zm if the form is exact, and otherwise H⁻¹r.
    pub values: Vec<f32>,
    /// The product of `values` and r.
    pub sum_sq: f64,
    /// γ for r.
    pub ratio: f64,
    /// gᵀH⁻¹g/gᵀg for a variant g, along the directions that the [`Form`] does not hold.
    pub attenuation: f64,
}

impl Polygenic {
    /// Fits every trait. No trait's fit depends on which others there are, only on whether they are many.
    pub fn fit(
        phenotypes: &Phenotypes,
        genotypes: ModelGenotypes,
        options: PolygenicOptions,
        resources: Resources,
    ) -> Result<Self, Error> {
        let ModelGenotypes { source, parts, part_count, .. } = genotypes;
        if source.samples() != phenotypes.samples() {
            refuse!("the genotypes of the model do not have the scan's samples");
        }
        if source.variants() != parts.len() || parts.iter().any(|&part| part >= part_count) {
            refuse!("each variant of the model must lie in one of its parts");
        }
        phenotypes.require_testable()?;
        let traits = phenotypes.traits().len();
        let mut fitted = Self { cohorts: Vec::new(), heritabilities: vec![None; traits], fits: vec![None; traits] };
        for cohort in cohort::share_out(phenotypes) {
            fitter::fit_cohort(phenotypes, cohort, genotypes, options, resources, &mut fitted)?;
        }
        Ok(fitted)
    }
}
