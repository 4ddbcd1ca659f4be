//! Telling a sample's sex by its heterozygotes on X or Z.

use eigene_linalg::Resources;
use eigene_linalg::genotype::{GenotypeSource, Sex, SourceError};

use super::SampleMeasures;
use super::tally::{Tally, tally_samples};

/// Variants that lack more of their calls are not used.
const MOST_MISSING: f64 = 0.1;
/// A sample shows nothing if it is inbred on the autosomes, or if two copies would give it fewer heterozygotes.
const MOST_INBREEDING: f64 = 0.5;
const LEAST_EXPECTED: f64 = 30.0;
/// One copy gives under this share of the heterozygotes that two would, and two give over this.
const ONE_COPY: f64 = 0.2;
const TWO_COPIES: f64 = 0.5;
/// In a cross or a colony two copies can be alike from end to end. That shows as samples between the
/// two limits, and if they are more than this share of those with two, none is taken to have one.
const MOST_BETWEEN: f64 = 0.05;

/// Adds to the `measures` of each sample of `source`, whose variants are those of X or Z. The
/// `single` sex has one copy.
pub fn measure_sex_chromosome(
    source: &dyn GenotypeSource,
    single: Sex,
    measures: &mut [SampleMeasures],
    resources: Resources,
) -> Result<(), SourceError> {
    let (_, tallies) = tally_samples(source, MOST_MISSING, resources)?;
    let share_of_two = |(tally, measures): (&Tally, &SampleMeasures)| {
        let if_two = tally.expected_hets * (1.0 - measures.inbreeding.max(0.0));
        (measures.inbreeding < MOST_INBREEDING && if_two >= LEAST_EXPECTED).then(|| tally.hets as f64 / if_two)
    };
    let shares: Vec<Option<f64>> = tallies.iter().zip(&*measures).map(share_of_two).collect();
    let with_two = shares.iter().flatten().filter(|&&share| share > TWO_COPIES).count();
    let between = shares.iter().flatten().filter(|share| (ONE_COPY..=TWO_COPIES).contains(*share)).count();
    let can_tell_one = between as f64 <= MOST_BETWEEN * with_two as f64 + 1.0;
    for ((measures, tally), share) in measures.iter_mut().zip(&tallies).zip(shares) {
        measures.x_inbreeding = tally.inbreeding();
        measures.genetic_sex = match share {
            Some(share) if share > TWO_COPIES => Some(single.opposite()),
            Some(share) if share < ONE_COPY && can_tell_one => Some(single),
            _ => None,
        };
    }
    Ok(())
}
