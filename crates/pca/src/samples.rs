//! What tells a poor, contaminated or mislabelled sample from a sound one.
//!
//! These are measures only. Which samples fail is for the caller's limits to say.

mod ancestry;
mod sex;
mod tally;

use eigene_linalg::MatRef;
use eigene_linalg::genotype::Sex;
pub use sex::measure_sex_chromosome;
pub(crate) use tally::{Tally, tally_samples};

/// The measures of one sample. What cannot be had is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SampleMeasures {
    /// Its share of missing calls, at the autosomal variants that are well called.
    pub missing_rate: f64,
    /// The share of its calls there that are heterozygous.
    pub heterozygosity: f64,
    /// F: the share of the heterozygotes expected from the whole cohort that it lacks, as `plink2 --het` gives.
    pub inbreeding: f64,
    /// The median F of the samples that are nearest to it on the PCs.
    pub expected_inbreeding: f64,
    /// By how many SDs it has more heterozygotes than they have, beyond what its distance from them allows.
    pub heterozygosity_z: f64,
    /// Its F on X or Z, where one copy gives 1.
    pub x_inbreeding: f64,
    /// The sex that this shows.
    pub genetic_sex: Option<Sex>,
    /// Its greatest distance from the median, in SDs, on a PC that stands above the noise.
    pub ancestry_z: f64,
}

impl SampleMeasures {
    /// Those of a sample that was not measured.
    pub const NONE: Self = Self {
        missing_rate: f64::NAN,
        heterozygosity: f64::NAN,
        inbreeding: f64::NAN,
        expected_inbreeding: f64::NAN,
        heterozygosity_z: f64::NAN,
        x_inbreeding: f64::NAN,
        genetic_sex: None,
        ancestry_z: f64::NAN,
    };
}

/// The measures on the autosomes. `scores` is samples × the PCs that stand above the noise, which rest on
/// this many `variants`, and `sound` lists the samples that others may be compared with.
pub(crate) fn measure(tallies: &[Tally], scores: MatRef<f64>, variants: usize, sound: &[usize]) -> Vec<SampleMeasures> {
    let inbreeding: Vec<f64> = tallies.iter().map(Tally::inbreeding).collect();
    let expectations = ancestry::expect_inbreeding(&inbreeding, scores, variants, sound);
    let distances = ancestry::distances(scores, sound);
    let measures = |(sample, tally): (usize, &Tally)| SampleMeasures {
        missing_rate: tally.missing_rate(),
        heterozygosity: tally.heterozygosity(),
        inbreeding: inbreeding[sample],
        expected_inbreeding: expectations[sample].median,
        heterozygosity_z: expectations[sample].z(inbreeding[sample]),
        ancestry_z: distances[sample],
        ..SampleMeasures::NONE
    };
    tallies.iter().enumerate().map(measures).collect()
}
