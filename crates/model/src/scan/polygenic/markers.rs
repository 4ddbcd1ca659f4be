//! The variants that stand for the genome.

use std::ops::Range;

use eigene_linalg::genotype::{CallCounts, Subset, map_blocks};
use eigene_linalg::{Resources, Scaling};
use rayon::prelude::*;

use super::ModelGenotypes;
use crate::error::{Error, refuse};
use crate::scan::equilibrium::UsualRange;

const LEAST_FREQUENCY: f64 = 0.01;
const MOST_MISSING: f64 = 0.1;
/// Markers with odd heterozygotes at this level are miscalled. This many variants show what is usual.
const EQUILIBRIUM_P: f64 = 1e-6;
const SAMPLED: usize = 4096;
/// More than this tag next to nothing that these do not, so they are thinned evenly.
const MOST_MARKERS: usize = 500_000;
/// With fewer than this outside some part, leaving that part out leaves no kinship.
const LEAST_OUTSIDE: usize = 20;

/// The markers, in the order of the parts of the genome.
pub(super) struct Markers {
    /// Their places among the genotypes of the model.
    pub variants: Vec<usize>,
    /// They give each a mean of 0 and a mean square of 1, in inbred lines too.
    pub scalings: Vec<Scaling>,
    pub missing_rates: Vec<f64>,
    /// The markers of each part, and at last an empty range.
    pub parts: Vec<Range<usize>>,
}

fn scaling_of(counts: CallCounts) -> Scaling {
    let centred = Scaling { centre: 2.0 * counts.alt_frequency(), factor: 1.0 };
    let calls = [counts.hom_ref, counts.het, counts.hom_alt];
    let sum_sq: f64 = calls.into_iter().zip(centred.of_calls()).map(|(count, x)| f64::from(count) * x * x).sum();
    Scaling { factor: (f64::from(counts.called() + counts.missing) / sum_sq).sqrt(), ..centred }
}

impl Markers {
    /// The variants that are common and well called in these samples.
    pub fn choose(genotypes: ModelGenotypes, samples: &[usize], resources: Resources) -> Result<Self, Error> {
        let source = Subset::of_samples(genotypes.source, samples);
        resources.progress.begin("mixed model: counting alleles", genotypes.parts.len());
        let counts = map_blocks(&source, resources, |_, block| Vec::from_iter(block.rows().map(|row| row.counts())))?;
        let counts = counts.concat();
        let usual = UsualRange::of(counts.iter().step_by(counts.len().div_ceil(SAMPLED).max(1)).copied());
        let is_sound = |counts: CallCounts| {
            !counts.is_constant()
                && counts.minor_frequency() >= LEAST_FREQUENCY
                && counts.missing_rate() <= MOST_MISSING
                && usual.is_none_or(|usual| usual.p_value(counts).value() >= EQUILIBRIUM_P)
        };
        let sound: Vec<usize> =
            (0..counts.len()).into_par_iter().filter(|&variant| is_sound(counts[variant])).collect();
        let count = sound.len().min(MOST_MARKERS);
        let mut variants: Vec<usize> = (0..count).map(|marker| sound[marker * sound.len() / count]).collect();
        variants.sort_by_key(|&variant| genotypes.parts[variant]);

        let start = |part: usize| variants.partition_point(|&variant| genotypes.parts[variant] < part);
        let parts: Vec<Range<usize>> = (0..=genotypes.part_count).map(|part| start(part)..start(part + 1)).collect();
        if parts.iter().any(|part| count - part.len() < LEAST_OUTSIDE) {
            refuse!("a mixed model needs common, well called variants on at least two autosomes");
        }
        Ok(Self {
            scalings: variants.iter().map(|&variant| scaling_of(counts[variant])).collect(),
            missing_rates: variants.iter().map(|&variant| counts[variant].missing_rate()).collect(),
            variants,
            parts,
        })
    }

    pub fn count(&self) -> usize {
        self.variants.len()
    }

    /// The number of the part that has no marker, so that leaving it out leaves the whole genome.
    pub fn no_part(&self) -> usize {
        self.parts.len() - 1
    }

    /// How many lie outside a part.
    pub fn outside(&self, part: usize) -> f64 {
        (self.count() - self.parts[part].len()) as f64
    }
}
