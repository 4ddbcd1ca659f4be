//! Leaving out rare and linked variants, and variants and samples with many missing calls.

use eigene_linalg::Resources;
use eigene_linalg::genotype::{CallCounts, GenotypeSource, Subset};

use super::steps::{Options, Removed, Role, samples_where};
use crate::Locus;
use crate::error::{Error, Filter};
use crate::genotypes::count_calls;
use crate::samples::{Tally, tally_samples};

/// A filter stops the run when it removes over half and leaves fewer variants than this…
const FEW_VARIANTS: usize = 500;
/// …or, for missing calls, less than this share of them.
const FEW_SHARE: f64 = 0.1;

pub(super) struct Filtered {
    /// For every variant, over the samples that pass.
    pub counts: Vec<CallCounts>,
    /// The variants that pass the filters, and those of them that pruning leaves.
    pub passing: Vec<usize>,
    pub pruned: Vec<usize>,
    pub roles: Vec<Role>,
    /// For every sample, unless no step needs them.
    pub tallies: Vec<Tally>,
    pub removed: Removed,
}

/// Variants are judged first, so that a sample is not blamed for failed assays; and again without the
/// samples that failed, so that a variant is not blamed for those.
pub(super) fn apply(
    source: &dyn GenotypeSource,
    loci: &[Locus],
    options: &Options,
    resources: Resources,
) -> Result<Filtered, Error> {
    if loci.len() != source.variants() {
        return Err(Error::Invalid("there must be one locus for each variant"));
    }
    let total = source.variants();
    let complete = |counts: &[CallCounts], limit: Option<f64>| {
        let mut variants = Vec::from_iter(0..total);
        variants.retain(|&variant| limit.is_none_or(|limit| counts[variant].missing_rate() <= limit));
        variants
    };
    let mut roles = vec![Role::Fitted; source.samples()];
    let (mut counts, mut tallies) = if options.max_sample_missing.is_some() || options.measures_samples {
        tally_samples(source, options.max_variant_missing.unwrap_or(1.0), resources)?
    } else {
        (count_calls(source, resources)?, Vec::new())
    };
    if let Some(limit) = options.max_sample_missing {
        // Where few variants pass, the cause may be a group of failed samples, so all variants vote.
        let called = complete(&counts, options.max_variant_missing).len();
        let are_few = (called as f64) < FEW_SHARE * total as f64;
        if are_few {
            (_, tallies) = tally_samples(source, 1.0, resources)?;
        }
        for (role, tally) in roles.iter_mut().zip(&tallies) {
            if tally.missing_rate() > limit {
                *role = Role::Incomplete;
            }
        }
        let kept = samples_where(&roles, |role| role == Role::Fitted);
        if 2 * kept.len() < roles.len() {
            return Err(match are_few {
                true => Error::TooFewLeft { filter: Filter::VariantMissing, left: called, before: total },
                false => Error::TooFewLeft { filter: Filter::SampleMissing, left: kept.len(), before: roles.len() },
            });
        } else if kept.len() < roles.len() {
            counts = count_calls(&Subset::of_samples(source, &kept), resources)?;
        }
    }

    let mut variants = complete(&counts, options.max_variant_missing);
    let called = variants.len();
    if 2 * called < total && (called < FEW_VARIANTS || (called as f64) < FEW_SHARE * total as f64) {
        return Err(Error::TooFewLeft { filter: Filter::VariantMissing, left: called, before: total });
    }
    if let Some(limit) = options.min_maf {
        variants.retain(|&variant| counts[variant].minor_frequency() >= limit);
        if 2 * variants.len() < called && variants.len() < FEW_VARIANTS / 10 {
            return Err(Error::TooFewLeft { filter: Filter::Frequency, left: variants.len(), before: called });
        }
    }
    let complete = Subset::of_samples(source, &samples_where(&roles, |role| role == Role::Fitted));
    let pruned = options
        .pruning
        .map_or_else(|| Ok(variants.clone()), |pruning| pruning.apply(&complete, loci, &variants, resources))?;
    let removed = Removed {
        incomplete: total - called,
        rare: called - variants.len(),
        linked: variants.len() - pruned.len(),
        ..Removed::default()
    };
    Ok(Filtered { counts, passing: variants, pruned, roles, tallies, removed })
}
