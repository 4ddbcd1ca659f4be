//! Finding relatives without an N × N matrix.
//!
//! With D = Σ(gᵢ − gⱼ)² over the variants called in both samples, kinship is ½ − D/(2·E), where E
//! is what D would be for unrelated samples from the same population. All pairs are screened on a
//! few thousand variants, with a margin for that estimate's error, and the survivors are then
//! measured on every variant.

mod distances;
mod neighbours;
mod planes;
mod screen;
mod unrelated;

use eigene_linalg::Resources;
use eigene_linalg::genotype::{CallCounts, GenotypeSource, SourceError, Subset};
use planes::{Differences, SamplePlanes};
use rayon::prelude::*;
pub use unrelated::{RelatedPairs, unrelated};

/// Second-degree relatives lie above this, and third-degree ones below: 2^−3.5.
pub const SECOND_DEGREE: f64 = 0.0884;
/// Duplicates and identical twins lie above this, even with one call in twenty wrong. Siblings in a colony or
/// a cross reach the usual limit of 0.354.
pub const DUPLICATE: f64 = 0.45;
/// Variants confirmed between two waits for the other threads.
const BATCH: usize = 16_384;

/// What E is taken from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// Twice the heterozygous calls of the sample that has fewer: KING-robust (Manichaikul et al.
    /// 2010), as `plink2 --make-king-table` gives it.
    King,
    /// The distance within which a twentieth of the panel lies, for the sample where that is
    /// shorter. It serves inbred lines, which have no heterozygous calls to go by.
    AlleleSharing,
}

/// Two related samples.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pair {
    /// The samples, the earlier first.
    pub samples: [usize; 2],
    /// ½ for duplicates, ¼ for first-degree relatives, ⅛ for second-degree ones.
    pub kinship: f64,
    /// The share of variants with no allele in common. Near 0 for a parent and child, not for siblings.
    pub opposite: f64,
    /// The variants called in both.
    pub variants: u32,
}

/// The related pairs of a cohort.
#[derive(Debug, Clone, PartialEq)]
pub struct Relatives {
    /// How kinship was measured.
    pub measure: Measure,
    /// The kinship above which pairs were looked for.
    pub threshold: f64,
    /// The pairs above the threshold, in order of their samples; `None` if they are too many to list,
    /// as in one large family.
    pub pairs: Option<Vec<Pair>>,
}

/// Finds the pairs with kinship above `threshold` over `variants`.
///
/// `counts` has an entry for each variant of the source. The screen draws on `independent`, which
/// should be pruned for LD.
pub fn find_relatives(
    source: &dyn GenotypeSource,
    counts: &[CallCounts],
    variants: &[usize],
    independent: &[usize],
    threshold: f64,
    resources: Resources,
) -> Result<Relatives, SourceError> {
    let measure = neighbours::choose_measure(source, counts, variants, resources)?;
    let screen = screen::Screen::new(
        source,
        counts,
        if measure == Measure::King { independent } else { variants },
        measure,
        resources,
    )?;
    let Some(candidates) = screen.candidates(threshold, resources)? else {
        return Ok(Relatives { measure, threshold, pairs: None });
    };

    let mut involved: Vec<usize> = candidates.iter().flatten().map(|&sample| sample as usize).collect();
    involved.par_sort_unstable();
    involved.dedup();
    let mut places = vec![0; source.samples()];
    involved.iter().enumerate().for_each(|(place, &sample)| places[sample] = place);
    let mut totals = vec![Differences::default(); candidates.len()];
    resources.progress.begin("confirming relatives", variants.len());
    let batch = (resources.memory / involved.len().max(1)).clamp(1024, BATCH);
    for batch in variants.chunks(batch).filter(|_| !candidates.is_empty()) {
        let planes = SamplePlanes::read(&Subset::new(source, batch).with_samples(&involved), resources)?;
        let add = |(total, pair): (&mut Differences, &[u32; 2])| {
            total.add(planes.differences(pair.map(|sample| places[sample as usize])))
        };
        totals.par_iter_mut().zip(&candidates).with_min_len(64).for_each(add);
    }
    let pair = |(samples, total): ([u32; 2], Differences)| {
        let samples = samples.map(|sample| sample as usize);
        let unrelated = match measure {
            Measure::King => 2.0 * f64::from(total.fewer_hets()),
            Measure::AlleleSharing => screen.unrelated_rate(samples) * f64::from(total.called()),
        };
        let kinship = 0.5 - total.distance() / (2.0 * unrelated).max(f64::MIN_POSITIVE);
        // Samples with next to nothing to compare would pass for duplicates.
        let informative = total.called() >= 100 && (unrelated > 0.0 || measure == Measure::AlleleSharing);
        (informative && kinship > threshold).then(|| Pair {
            samples,
            kinship,
            opposite: f64::from(total.opposite) / f64::from(total.called()),
            variants: total.called(),
        })
    };
    Ok(Relatives { measure, threshold, pairs: Some(candidates.into_iter().zip(totals).filter_map(pair).collect()) })
}
