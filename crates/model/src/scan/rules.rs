//! Which variants are tested, and how.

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
}

/// Where the p-values of quantitative traits come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tails {
    /// Student's t, unless the residuals are not normal and their own distribution gives a larger p.
    #[default]
    Own,
    /// Student's t, as in `plink2 --glm`. It gives false hits at rare variants unless the trait is normal.
    Student,
}

impl Default for Rules {
    fn default() -> Self {
        Self { least_quality: LEAST_QUALITY, tails: Tails::Own }
    }
}
