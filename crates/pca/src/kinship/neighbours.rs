//! How far a sample lies from those most like it, which stands in for its heterozygotes where it has none.

use eigene_linalg::Resources;
use eigene_linalg::genotype::{CallCounts, GenotypeSource, SourceError, Subset};
use rayon::prelude::*;

use super::Measure;
use super::planes::SamplePlanes;

/// Samples that stand for the panel, and variants that stand for the genome.
const PANEL: usize = 400;
const SAMPLED: usize = 2048;
/// This many of the nearest may be relatives, however small the panel.
const FEWEST_NEIGHBOURS: usize = 4;
/// Heterozygotes are scarce under this share of those expected…
const SCARCE: f64 = 0.5;
/// …and the samples inbred if, by their heterozygotes, the nearest others would lie this much nearer than
/// they do. Each is an inbreeding coefficient of ½.
const INBRED: f64 = 1.0 / 3.0;
/// A sample that is this much nearer than most is a copy, and says nothing of unrelated ones.
const COPY: f64 = 0.08;

/// The distance for each variant within which a twentieth of the panel lies.
pub(super) fn neighbour_distance(planes: &SamplePlanes, samples: usize, sample: usize) -> f64 {
    let distances = distances_from(planes, samples, sample);
    distances.get((distances.len() / 20).max(FEWEST_NEIGHBOURS).min(distances.len() / 2)).copied().unwrap_or(0.0)
}

/// The distance for each variant to each sample of the panel that is not a copy, nearest first.
fn distances_from(planes: &SamplePlanes, samples: usize, sample: usize) -> Vec<f64> {
    let mut distances = Vec::new();
    for other in (0..samples).step_by(samples.div_ceil(PANEL)).filter(|&other| other != sample) {
        let differences = planes.differences([sample, other]);
        if differences.called() > 0 {
            distances.push(differences.distance() / f64::from(differences.called()));
        }
    }
    distances.sort_by(f64::total_cmp);
    let far = distances.get(distances.len() * 9 / 10).copied().unwrap_or(0.0);
    distances.retain(|&distance| distance >= COPY * far);
    distances
}

/// The measure that suits a cohort. Isolated populations lack heterozygotes too, but each has as many as
/// the distances within it call for, and so KING serves them.
pub(super) fn choose_measure(
    source: &dyn GenotypeSource,
    counts: &[CallCounts],
    variants: &[usize],
    resources: Resources,
) -> Result<Measure, SourceError> {
    let observed: f64 = variants.iter().map(|&variant| f64::from(counts[variant].het)).sum();
    let expected: f64 = variants.iter().map(|&variant| counts[variant].expected_hets()).sum();
    if observed >= SCARCE * expected {
        return Ok(Measure::King);
    }
    let sampled: Vec<usize> = variants.iter().copied().step_by(variants.len().div_ceil(SAMPLED)).collect();
    let panel: Vec<usize> = (0..source.samples()).step_by(source.samples().div_ceil(PANEL)).collect();
    let planes = SamplePlanes::read(&Subset::new(source, &sampled).with_samples(&panel), resources)?;
    let is_inbred = |&sample: &usize| {
        let own = planes.differences([sample, sample]);
        let if_outbred = 2.0 * f64::from(own.fewer_hets()) / f64::from(own.called());
        distances_from(&planes, panel.len(), sample).first().is_some_and(|nearest| if_outbred < INBRED * nearest)
    };
    let inbred = (0..panel.len()).into_par_iter().filter(is_inbred).count();
    Ok(if 2 * inbred > panel.len() { Measure::AlleleSharing } else { Measure::King })
}
