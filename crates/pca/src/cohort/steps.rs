//! The steps that can be taken, and what they do to samples and variants.

use crate::kinship::SECOND_DEGREE;
use crate::prune::Pruning;

/// The steps to take. `None` or 0 skips one.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    /// How many PCs; by default ten, or as many as there are.
    pub count: Option<usize>,
    /// The lowest minor allele frequency of a variant.
    pub min_maf: Option<f64>,
    /// The highest share of missing calls of a variant.
    pub max_variant_missing: Option<f64>,
    /// The highest share of missing calls of a fitted sample.
    pub max_sample_missing: Option<f64>,
    /// The pruning for LD.
    pub pruning: Option<Pruning>,
    /// The highest kinship among the fitted samples.
    pub max_kinship: Option<f64>,
    /// How many times dominating regions may be removed.
    pub region_rounds: usize,
    /// Whether to take the [measures](crate::samples) by which samples are checked.
    pub measures_samples: bool,
    /// Whether PCs that hardly stand out from the next may be left rough in a large job, as covariates can be.
    pub allows_rough_pcs: bool,
    /// Whether to compute R for all the samples.
    pub relatedness: bool,
    /// Whether to work out how the scores and the loadings follow from each other.
    pub identities: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            min_maf: Some(0.01),
            max_variant_missing: Some(0.1),
            max_sample_missing: Some(0.1),
            pruning: Some(Pruning::default()),
            max_kinship: Some(SECOND_DEGREE),
            region_rounds: 5,
            measures_samples: true,
            ..Self::as_is()
        }
    }
}

impl Options {
    /// No step but the decomposition.
    pub fn as_is() -> Self {
        Self {
            count: None,
            min_maf: None,
            max_variant_missing: None,
            max_sample_missing: None,
            pruning: None,
            max_kinship: None,
            region_rounds: 0,
            measures_samples: false,
            allows_rough_pcs: false,
            relatedness: false,
            identities: false,
        }
    }
}

/// What became of a sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It was in the decomposition.
    Fitted,
    /// It was projected, because it is related to a fitted sample.
    Relative,
    /// It was projected, because it has too many missing calls.
    Incomplete,
}

/// How many variants each step removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Removed {
    /// With too many missing calls.
    pub incomplete: usize,
    /// With too rare a minor allele.
    pub rare: usize,
    /// In LD with a kept variant.
    pub linked: usize,
    /// With the same call in every fitted sample.
    pub constant: usize,
    /// In a region that dominated a PC.
    pub in_regions: usize,
}

/// The samples whose role is `wanted`.
pub(super) fn samples_where(roles: &[Role], wanted: impl Fn(Role) -> bool) -> Vec<usize> {
    (0..roles.len()).filter(|&sample| wanted(roles[sample])).collect()
}
