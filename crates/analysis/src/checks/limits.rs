//! The limits of the checks of samples.

use eigene_model::scan::VariantLimits;
use eigene_pca::cohort::Options;
use serde::{Deserialize, Serialize};

/// The limits of the checks of samples. `None` or `false` skips one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SampleLimits {
    /// The highest share of missing calls.
    pub max_missing: Option<f64>,
    /// The most SDs by which a sample's heterozygosity may differ from that of its ancestry.
    pub max_heterozygosity: Option<f64>,
    /// Whether a sample fails if its genotypes contradict its stated sex.
    pub checks_sex: bool,
    /// Whether only one of each set of duplicates passes.
    pub drops_duplicates: bool,
    /// The SDs along a PC beyond which a sample is flagged. It still passes.
    pub ancestry_outlier: Option<f64>,
}

impl SampleLimits {
    /// No check.
    pub const NONE: Self = Self {
        max_missing: None,
        max_heterozygosity: None,
        checks_sex: false,
        drops_duplicates: false,
        ancestry_outlier: None,
    };

    /// The default steps of a PCA, with the limits on missing calls that the checks have.
    pub(crate) fn pca_steps(&self, variants: &VariantLimits) -> Options {
        let usual = Options::default();
        Options {
            max_sample_missing: self.max_missing.or(usual.max_sample_missing),
            max_variant_missing: variants.max_missing.or(usual.max_variant_missing),
            ..usual
        }
    }
}

impl Default for SampleLimits {
    fn default() -> Self {
        Self {
            max_missing: Some(0.1),
            max_heterozygosity: Some(5.0),
            checks_sex: true,
            drops_duplicates: true,
            ancestry_outlier: Some(6.0),
        }
    }
}
