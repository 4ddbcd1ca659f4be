//! Telling two copies of a chromosome from one.

use eigene_linalg::Resources;
use eigene_linalg::genotype::{GenotypeSource, SourceError, Subset};

use crate::genotypes::count_calls;

/// Variants that are looked at.
const LOOKED_AT: usize = 2000;
/// With fewer heterozygotes than this to expect, their number shows nothing.
const LEAST_EXPECTED: f64 = 10.0;
/// Samples are diploid when they have this share of the heterozygotes expected. The pseudoautosomal
/// part of X gives far fewer.
const DIPLOID: f64 = 0.4;

/// Whether `samples` have about as many heterozygous calls at the rising `variants` as two copies would give.
pub fn shows_two_copies(
    source: &dyn GenotypeSource,
    variants: &[usize],
    samples: &[usize],
) -> Result<bool, SourceError> {
    let step = variants.len().div_ceil(LOOKED_AT).max(1);
    let spread: Vec<usize> = variants.iter().copied().step_by(step).collect();
    let counts = count_calls(&Subset::new(source, &spread).with_samples(samples), Resources::default())?;
    let observed: f64 = counts.iter().map(|counts| f64::from(counts.het)).sum();
    let expected: f64 = counts.iter().map(|counts| counts.expected_hets()).sum();
    Ok(expected >= LEAST_EXPECTED && observed > DIPLOID * expected)
}
