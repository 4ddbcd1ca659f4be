//! Setting aside one of each related pair.

use eigene_linalg::genotype::SourceError;

use super::{Options, Role};
use crate::kinship::{Relatives, unrelated};

/// The kinship thresholds for first-degree relatives and for duplicates, tried in turn when the
/// chosen one would leave nearly nobody.
const LOOSER: [f64; 2] = [0.177, 0.354];

#[derive(Default)]
pub(super) struct Outcome {
    pub relatives: Option<Relatives>,
    /// The threshold that was applied.
    pub max_kinship: Option<f64>,
}

/// Gives their role to the relatives among `samples`, whose pairs above a threshold `find` lists by their places there.
pub(super) fn set_aside(
    find: impl Fn(f64) -> Result<Relatives, SourceError>,
    samples: &[usize],
    options: &Options,
    roles: &mut [Role],
) -> Result<Outcome, SourceError> {
    let Some(asked) = options.max_kinship else { return Ok(Outcome::default()) };
    let (mut relatives, mut max_kinship) = (find(asked)?, None);
    for threshold in [asked].into_iter().chain(LOOSER.into_iter().filter(|&looser| looser > asked)) {
        if relatives.pairs.is_none() && threshold != asked {
            relatives = find(threshold)?;
        }
        let Some(pairs) = &relatives.pairs else { continue };
        let above = pairs.iter().filter(|pair| pair.kinship > threshold).map(|pair| pair.samples);
        let kept = unrelated(above, &vec![Some(0); samples.len()]);
        if leaves_enough(kept.iter().filter(|&&kept| kept).count(), samples.len(), options.count) {
            samples.iter().zip(kept).filter(|(_, kept)| !kept).for_each(|(&sample, _)| roles[sample] = Role::Relative);
            max_kinship = Some(threshold);
            break;
        }
    }
    relatives.pairs.iter_mut().flatten().for_each(|pair| pair.samples = pair.samples.map(|place| samples[place]));
    Ok(Outcome { relatives: Some(relatives), max_kinship })
}

/// Whether the unrelated samples can stand for the cohort: a fifth of it, and twice the PCs wanted
/// unless that is over half of it.
fn leaves_enough(kept: usize, total: usize, count: Option<usize>) -> bool {
    5 * kept >= total && kept >= (2 * count.unwrap_or(10)).min(total / 2).max(3.min(total))
}
