//! Which variants are tested, and how.

use serde::{Deserialize, Serialize};

use super::checks::VariantLimits;
use super::equilibrium::Panel;

/// The usual least imputation r² of a variant that is worth using.
pub const LEAST_QUALITY: f64 = 0.3;

/// Which variants are tested, and how.
#[derive(Debug, Clone)]
pub struct Rules {
    /// Variants are left untested if their dosages have less than this share of the variance that
    /// true genotypes would have: the usual estimate of imputation r².
    pub least_quality: f64,
    /// Where the p-values of quantitative traits come from.
    pub tails: Tails,
    /// The checks that a variant must pass.
    pub limits: VariantLimits,
    /// What shows the cohort's usual share of heterozygotes. Without it, they are not judged.
    pub panel: Panel,
    /// Whether the checks of the first trait are [described](super::Batch::checks).
    pub describes: bool,
    /// Whether the variants are only checked, and not tested.
    pub checks_only: bool,
}

/// Where the p-values of quantitative traits come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tails {
    /// Student's t, unless the residuals are not normal and their own distribution gives a larger p.
    #[default]
    Own,
    /// Student's t, as in `plink2 --glm`. It gives false hits at rare variants unless the trait is normal.
    Student,
}

/// Every variant is tested that can be, unless it is poorly imputed.
impl Default for Rules {
    fn default() -> Self {
        Self {
            least_quality: LEAST_QUALITY,
            tails: Tails::Own,
            limits: VariantLimits::NONE,
            panel: Panel::default(),
            describes: false,
            checks_only: false,
        }
    }
}
