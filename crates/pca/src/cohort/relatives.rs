//! Setting aside one of each related pair.

use eigene_linalg::Resources;
use eigene_linalg::genotype::{GenotypeSource, SourceError, Subset};

use super::filter::Filtered;
use super::steps::{Options, Role};
use crate::kinship::{DUPLICATE, Pair, RelatedPairs, Relatives, find_relatives, unrelated};

/// The kinship thresholds for first-degree relatives and for duplicates, tried in turn when the
/// chosen one would leave nearly nobody.
const LOOSER: [f64; 2] = [0.177, 0.354];
/// A sample that lacks more of its calls than this is not searched for relatives.
const MOST_MISSING: f64 = 0.8;

/// The relatives of a cohort.
#[derive(Debug, Clone, Default)]
pub struct Kinship {
    /// The related pairs, if they were looked for.
    pub relatives: Option<Relatives>,
    /// The threshold that was applied. In one large family it is above the one asked for, or none.
    pub applied: Option<f64>,
    /// Whether the pairs above the threshold that was asked for were too many to list.
    pub is_partial: bool,
}

impl Kinship {
    /// The pairs that are listed.
    pub fn pairs(&self) -> &[Pair] {
        self.relatives.as_ref().and_then(|found| found.pairs.as_deref()).unwrap_or_default()
    }

    /// Who is related to whom, if that was looked into.
    pub fn related_pairs(&self) -> Option<RelatedPairs> {
        self.relatives.as_ref()?;
        Some(RelatedPairs {
            pairs: self.pairs().iter().map(|pair| pair.samples).collect(),
            kinships: self.pairs().iter().map(|pair| pair.kinship).collect(),
            duplicates: self.pairs().iter().filter(|pair| pair.kinship > DUPLICATE).map(|pair| pair.samples).collect(),
            is_partial: self.is_partial,
        })
    }
}

/// Gives their role to the relatives among the samples that passed the filters. Those that failed are
/// searched too, since a scan may still use them.
pub(super) fn set_aside(
    source: &dyn GenotypeSource,
    Filtered { counts, passing, pruned, roles, tallies, .. }: &mut Filtered,
    options: &Options,
    resources: Resources,
) -> Result<Kinship, SourceError> {
    let Some(asked) = options.max_kinship else { return Ok(Kinship::default()) };
    let mut samples: Vec<usize> = (0..roles.len()).collect();
    samples.retain(|&sample| roles[sample] == Role::Fitted || tallies[sample].missing_rate() <= MOST_MISSING);
    let priorities: Vec<Option<u8>> =
        samples.iter().map(|&sample| (roles[sample] == Role::Fitted).then_some(0)).collect();
    let fitted = priorities.iter().flatten().count();
    let source = Subset::of_samples(source, &samples);
    let find = |threshold| find_relatives(&source, counts, passing, pruned, threshold, resources);
    let (mut relatives, mut applied) = (find(asked)?, None);
    let is_partial = relatives.pairs.is_none();
    for threshold in [asked].into_iter().chain(LOOSER.into_iter().filter(|&looser| looser > asked)) {
        if relatives.pairs.is_none() && threshold != asked {
            relatives = find(threshold)?;
        }
        let Some(pairs) = &relatives.pairs else { continue };
        let above = pairs.iter().filter(|pair| pair.kinship > threshold).map(|pair| pair.samples);
        let kept = unrelated(above, &priorities);
        if leaves_enough(kept.iter().filter(|&&kept| kept).count(), fitted, options.count) {
            for (&sample, is_kept) in samples.iter().zip(kept) {
                if !is_kept && roles[sample] == Role::Fitted {
                    roles[sample] = Role::Relative;
                }
            }
            applied = Some(threshold);
            break;
        }
    }
    relatives.pairs.iter_mut().flatten().for_each(|pair| pair.samples = pair.samples.map(|place| samples[place]));
    Ok(Kinship { relatives: Some(relatives), applied, is_partial })
}

/// Whether the unrelated samples can stand for the cohort: a fifth of it, and twice the PCs wanted
/// unless that is over half of it.
fn leaves_enough(kept: usize, total: usize, count: Option<usize>) -> bool {
    5 * kept >= total && kept >= (2 * count.unwrap_or(10)).min(total / 2).max(3.min(total))
}
