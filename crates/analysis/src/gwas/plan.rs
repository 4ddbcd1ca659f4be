//! What to scan, and how.

use eigene_model::scan::{LEAST_QUALITY, MinusNine, Prior, Tails, TraitType, VariantLimits};
use eigene_model::{Codes, DesignOptions, Formula};

use crate::checks::SampleLimits;
use crate::error::{Error, refuse};

/// What to scan.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The traits, unless the study has a table of them, and the covariates.
    pub formula: Formula,
    /// Factors and references.
    pub design: DesignOptions,
    /// What is done with numbers that look like codes for a missing value.
    pub codes: Codes,
    /// What traits of numbers are.
    pub trait_type: TraitType,
    /// What −9 means in a sheet.
    pub minus_nine: MinusNine,
    /// Whether quantitative traits are replaced by the normal scores of their ranks.
    pub rank_normalize: bool,
    /// How many PCs to adjust for: by default all that the study was given, or else ten of its own.
    /// With 0 of its own, neither structure nor kinship is checked.
    pub pcs: Option<usize>,
    /// The model. By default a trait gets the mixed one where that would change its tests, if the study has
    /// genotypes from all over the genome, and unless `pcs` is 0 and it was given none.
    pub model: Option<Model>,
    /// What a mixed model assumes of its markers' effects.
    pub prior: Prior,
    /// What is done about relatives. By default they stay in a mixed model. Without one they go, unless that
    /// is over a fifth of the samples.
    pub relatives: Option<RelativesRule>,
    /// The checks of samples. By default all are made, unless `pcs` is 0 and the study was given none.
    pub sample_limits: Option<SampleLimits>,
    /// The checks of variants.
    pub variant_limits: VariantLimits,
    /// What is done with a value of a trait that swamps all the others.
    pub lone_values: LoneValues,
    /// Where the p-values of quantitative traits come from.
    pub tails: Tails,
    /// The lowest imputation quality of a tested variant.
    pub least_quality: f64,
    /// Only rows with a p-value up to this go to the sink.
    pub max_p: Option<f64>,
    /// The share of the variants that this run scans, if not all.
    pub shard: Option<Share>,
}

/// The model of a scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Model {
    /// With the rest of the genome as a random effect, for every trait that has any heritability.
    Mixed,
    /// Least squares or logistic regression.
    Fixed,
}

/// What is done about related samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RelativesRule {
    /// One of each pair goes, however many that is.
    Drop,
    /// All stay.
    Keep,
}

/// What is done with up to three values of a trait that lie so far out that they swamp the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LoneValues {
    /// They stop the run.
    #[default]
    Ask,
    /// They are used.
    Keep,
    /// They count as missing.
    Missing,
}

/// One of several runs that share the variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Share {
    /// Its number, from 1.
    pub number: usize,
    /// How many there are.
    pub count: usize,
}

impl Plan {
    /// A scan adjusted for PCs and for the rest of the genome, with every check.
    pub fn new(formula: Formula) -> Self {
        Self {
            formula,
            design: Default::default(),
            codes: Codes::Ask,
            trait_type: Default::default(),
            minus_nine: Default::default(),
            rank_normalize: false,
            pcs: None,
            model: None,
            prior: Prior::default(),
            relatives: None,
            sample_limits: None,
            variant_limits: VariantLimits::default(),
            lone_values: LoneValues::Ask,
            tails: Tails::Own,
            least_quality: LEAST_QUALITY,
            max_p: None,
            shard: None,
        }
    }

    /// The scan of `plink2 --glm omit-ref`: every sample and variant, no PC, and Student's t.
    pub fn as_is(formula: Formula) -> Self {
        Self {
            pcs: Some(0),
            model: Some(Model::Fixed),
            relatives: Some(RelativesRule::Keep),
            sample_limits: Some(SampleLimits::NONE),
            variant_limits: VariantLimits::NONE,
            lone_values: LoneValues::Keep,
            tails: Tails::Student,
            least_quality: 0.0,
            ..Self::new(formula)
        }
    }

    /// The checks of samples that are made.
    pub fn limits_of_samples(&self, has_given_pcs: bool) -> SampleLimits {
        let is_plain = self.pcs == Some(0) && !has_given_pcs;
        self.sample_limits.unwrap_or(if is_plain { SampleLimits::NONE } else { SampleLimits::default() })
    }

    /// Whether the scan makes its own PCA, for the PCs or for the checks of samples.
    pub(super) fn computes_pcs(&self, has_given_pcs: bool) -> bool {
        !has_given_pcs && (self.pcs != Some(0) || self.limits_of_samples(false) != SampleLimits::NONE)
    }

    /// Whether the scan fits a mixed model, if its genotypes allow.
    pub(super) fn seeks_mixed_model(&self, has_given_pcs: bool, has_model_genotypes: bool) -> bool {
        match self.model {
            Some(model) => model == Model::Mixed,
            None => self.pcs != Some(0) || has_given_pcs || has_model_genotypes,
        }
    }

    /// Refuses a plan that cannot work, whatever the data.
    pub(super) fn check(&self, has_trait_table: bool, has_given_pcs: bool) -> Result<(), Error> {
        if let Some(share) = self.shard {
            if self.computes_pcs(has_given_pcs) {
                refuse!(
                    "a shard needs --null-from, --pcs-from, or --pcs 0 and no check of samples, so that the PCA is not done again in each"
                );
            }
            if !(1..=share.count).contains(&share.number) {
                refuse!("a shard's number must be from 1 to the number of shards");
            }
        }
        if has_trait_table == self.formula.response_label().is_some() {
            refuse!("name the traits either on the left of `~` or with --traits");
        }
        Ok(())
    }
}
