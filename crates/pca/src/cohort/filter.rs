//! Leaving out rare and linked variants, and variants and samples with many missing calls.

use std::sync::atomic::{AtomicU32, Ordering};

use eigene_linalg::Resources;
use eigene_linalg::genotype::{CallCounts, GenotypeSource, Subset, map_blocks};

use super::steps::{Options, Removed, Role, samples_where};
use crate::Locus;
use crate::error::{Error, Filter};
use crate::genotypes::count_calls;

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
    pub missing_rates: Vec<f64>,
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
    let (total, mut counts) = (source.variants(), count_calls(source, resources)?);
    let complete = |counts: &[CallCounts], limit: Option<f64>| {
        let mut variants = Vec::from_iter(0..total);
        variants.retain(|&variant| limit.is_none_or(|limit| counts[variant].missing_rate() <= limit));
        variants
    };
    let (mut roles, mut missing_rates) = (vec![Role::Fitted; source.samples()], Vec::new());
    if let Some(limit) = options.max_sample_missing {
        // Where few variants pass, the cause may be a group of failed samples, so all variants vote.
        let passing = complete(&counts, options.max_variant_missing);
        let (called, are_few) = (passing.len(), (passing.len() as f64) < FEW_SHARE * total as f64);
        let voters = if are_few { complete(&counts, None) } else { passing };
        missing_rates = sample_missing_rates(source, &voters, &counts, resources)?;
        let kept: Vec<usize> = (0..roles.len()).filter(|&sample| missing_rates[sample] <= limit).collect();
        if 2 * kept.len() < roles.len() {
            return Err(match are_few {
                true => Error::TooFewLeft { filter: Filter::VariantMissing, left: called, before: total },
                false => Error::TooFewLeft { filter: Filter::SampleMissing, left: kept.len(), before: roles.len() },
            });
        } else if kept.len() < roles.len() {
            roles
                .iter_mut()
                .zip(&missing_rates)
                .filter(|(_, rate)| **rate > limit)
                .for_each(|(role, _)| *role = Role::Incomplete);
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
    Ok(Filtered { counts, passing: variants, pruned, roles, missing_rates, removed })
}

fn sample_missing_rates(
    source: &dyn GenotypeSource,
    variants: &[usize],
    counts: &[CallCounts],
    resources: Resources,
) -> Result<Vec<f64>, Error> {
    let with_missing: Vec<usize> = variants.iter().copied().filter(|&variant| counts[variant].missing > 0).collect();
    resources.progress.begin("counting missing calls", with_missing.len());
    let totals: Vec<AtomicU32> = (0..source.samples()).map(|_| AtomicU32::new(0)).collect();
    map_blocks(&Subset::new(source, &with_missing), resources, |_, block| {
        let (mut missing, mut list) = (vec![0u16; block.samples()], Vec::new());
        for row in block.rows() {
            row.missing_samples(&mut list);
            list.iter().for_each(|&sample| missing[sample as usize] += 1);
        }
        totals
            .iter()
            .zip(missing)
            .filter(|(_, count)| *count > 0)
            .for_each(|(total, count)| _ = total.fetch_add(count.into(), Ordering::Relaxed));
    })?;
    Ok(totals.into_iter().map(|total| f64::from(total.into_inner()) / variants.len().max(1) as f64).collect())
}
