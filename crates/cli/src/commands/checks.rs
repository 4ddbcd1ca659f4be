//! The options of the checks, which `qc` and `gwas` share.

use clap::Args;

use super::options;
use crate::analysis::checks::{SampleLimits, VariantLimits};

#[derive(Debug, Args)]
#[command(next_help_heading = "Checks of samples")]
pub(super) struct OfSamples {
    /// The most missing calls in a sample [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = options::share)]
    max_sample_missing: Option<f64>,
    /// The most that a sample's heterozygosity may differ from that of its ancestry [default: 5]
    #[arg(long, value_name = "SDS", value_parser = at_least_zero)]
    max_heterozygosity: Option<f64>,
    /// Keep samples whose genotypes contradict their stated sex
    #[arg(long)]
    no_sex_check: bool,
    /// Treat duplicates and identical twins like any relatives
    #[arg(long)]
    keep_duplicates: bool,
    /// Flag samples that lie further out on a PC; they stay [default: 6]
    #[arg(long, value_name = "SDS", value_parser = at_least_zero)]
    ancestry_outliers: Option<f64>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Checks of variants")]
pub(super) struct OfVariants {
    /// The most missing calls in a variant [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = options::share)]
    max_variant_missing: Option<f64>,
    /// The fewest copies of the minor allele, in a trait's own samples [default: 5]
    #[arg(long, value_name = "N", value_parser = at_least_zero)]
    mac: Option<f64>,
    /// The lowest minor allele frequency there [default: none]
    #[arg(long, value_name = "SHARE", value_parser = frequency)]
    maf: Option<f64>,
    /// Reject variants whose missing calls depend on the trait, at a p-value under this; 0 rejects none [default: 1e-5]
    #[arg(long, value_name = "P", value_parser = options::share)]
    missingness_p: Option<f64>,
    /// The same for more or fewer heterozygotes than the cohort's other variants have [default: 1e-6]
    #[arg(long, value_name = "P", value_parser = options::share)]
    hwe_p: Option<f64>,
    /// The lowest imputation r² of dosages [default: 0.3]
    #[arg(long, value_name = "R2", value_parser = options::share)]
    pub min_quality: Option<f64>,
}

fn at_least_zero(text: &str) -> Result<f64, String> {
    options::finite(text).ok().filter(|&value| value >= 0.0).ok_or_else(|| "expected a number from 0".into())
}

fn frequency(text: &str) -> Result<f64, String> {
    at_least_zero(text).ok().filter(|&value| value <= 0.5).ok_or_else(|| "expected a number from 0 to 0.5".into())
}

impl OfSamples {
    pub fn over(&self, base: SampleLimits) -> SampleLimits {
        SampleLimits {
            max_missing: self.max_sample_missing.or(base.max_missing),
            max_heterozygosity: self.max_heterozygosity.or(base.max_heterozygosity),
            checks_sex: base.checks_sex && !self.no_sex_check,
            drops_duplicates: base.drops_duplicates && !self.keep_duplicates,
            ancestry_outlier: self.ancestry_outliers.or(base.ancestry_outlier),
        }
    }
}

impl OfVariants {
    pub fn over(&self, base: VariantLimits) -> VariantLimits {
        VariantLimits {
            max_missing: self.max_variant_missing.or(base.max_missing),
            min_count: self.mac.or(base.min_count),
            min_frequency: self.maf.or(base.min_frequency),
            missingness_p: self.missingness_p.or(base.missingness_p).filter(|&limit| limit > 0.0),
            equilibrium_p: self.hwe_p.or(base.equilibrium_p).filter(|&limit| limit > 0.0),
        }
    }
}
