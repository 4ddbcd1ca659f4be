//! The checks of a cohort, which `qc` reports and a scan applies.
//!
//! Samples are measured with the genome-wide PCA, and judged here. Variants are judged within the scan.

mod duplicates;
mod limits;
mod samples;
mod table;
mod variants;

pub(crate) use duplicates::describe_conflicts;
pub use eigene_model::scan::{Check, VariantCheck, VariantLimits};
pub use limits::SampleLimits;
pub use samples::{SampleChecks, SampleFailure};
pub use variants::{Histogram, VariantTally};
