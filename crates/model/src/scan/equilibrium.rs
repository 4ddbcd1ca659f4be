//! Judging a variant's heterozygotes by those of the cohort's other variants.
//!
//! Hardy–Weinberg equilibrium is an inbreeding coefficient F of 0. Structure and selfing raise F all
//! along the genome, and a backcross lowers it, so a variant is held against the range of F that the
//! cohort shows, and not against 0.

use eigene_linalg::genotype::{BLOCK, CallCounts, GenotypeBlock, GenotypeSource, Ploidy, SampleSet, SourceError};

use crate::distribution::chi_square_tail;
use crate::p_value::PValue;
use crate::quantile::quantile;

/// Variants of each ploidy that stand for the genome.
const SAMPLED: usize = 2 * BLOCK;
/// Only those with this minor allele frequency show F, and with fewer of them than this nothing is judged.
const COMMON: f64 = 0.05;
const LEAST_COMMON: usize = 20;
/// The range reaches this many times as far from the median as the deciles do…
const REACH: f64 = 2.0;
/// …and at least this far from the median and from 0. In a biobank, far less than that is significant.
const LEAST_REACH: f64 = 0.05;

/// Variants from all over the genome, from which a scan learns what F is usual in each trait's samples.
#[derive(Debug, Clone, Default)]
pub struct Panel {
    blocks: Vec<(Ploidy, GenotypeBlock)>,
}

/// The inbreeding coefficients that sound variants have.
#[derive(Debug, Clone, Copy)]
pub(super) struct UsualRange {
    low: f64,
    median: f64,
    high: f64,
}

impl Panel {
    /// Reads evenly spaced variants of `genome`, which has the samples of the scan. It should have every
    /// variant there is, so that the choice of those to scan changes no result.
    pub fn read(genome: &dyn GenotypeSource, ploidy_of: impl Fn(usize) -> Ploidy) -> Result<Self, SourceError> {
        let mut blocks = Vec::new();
        for ploidy in [Ploidy::Diploid, Ploidy::X, Ploidy::Z] {
            let all = || (0..genome.variants()).filter(|&variant| ploidy_of(variant) == ploidy);
            let sampled: Vec<usize> = all().step_by(all().count().div_ceil(SAMPLED).max(1)).collect();
            for variants in sampled.chunks(BLOCK) {
                let mut block = GenotypeBlock::default();
                genome.read(variants, &mut block)?;
                blocks.push((ploidy, block));
            }
        }
        Ok(Self { blocks })
    }

    /// The range among `samples`, who have two copies, unless too few variants show it.
    pub(super) fn usual_range(&self, ploidy: Ploidy, samples: &SampleSet) -> Option<UsualRange> {
        let blocks = self.blocks.iter().filter(|(own, _)| *own == ploidy);
        UsualRange::of(blocks.flat_map(|(_, block)| block.rows().map(|row| samples.counts_in(row))))
    }
}

impl UsualRange {
    /// The range that some variants show, unless too few of them are common.
    pub fn of(counts: impl Iterator<Item = CallCounts>) -> Option<Self> {
        let common = counts.filter(|counts| counts.minor_frequency() >= COMMON);
        let mut coefficients: Vec<f64> = common.map(CallCounts::inbreeding).collect();
        if coefficients.len() < LEAST_COMMON {
            return None;
        }
        let [lower, median, upper] = [0.1, 0.5, 0.9].map(|share| quantile(&mut coefficients, share));
        Some(Self {
            low: (median - (REACH * (median - lower)).max(LEAST_REACH)).min(-LEAST_REACH),
            median,
            high: (median + (REACH * (upper - median)).max(LEAST_REACH)).max(LEAST_REACH),
        })
    }

    /// The range for a variant whose frequency differs between groups by enough to give it this F.
    pub fn given_structure(self, inbreeding: f64) -> Self {
        Self { high: self.high.max(inbreeding + self.high - self.median), ..self }
    }

    /// The likelihood-ratio test of the calls against the nearest F in the range.
    pub fn p_value(self, counts: CallCounts) -> PValue {
        let observed = counts.inbreeding();
        if !(observed < self.low || observed > self.high) {
            return PValue::new(1.0);
        }
        let called = f64::from(counts.called());
        let hets = counts.expected_hets() * (1.0 - observed.clamp(self.low, self.high));
        let alternative = counts.alt_frequency() * called;
        let expected = [called - alternative - hets / 2.0, hets, alternative - hets / 2.0];
        let mut deviance = 0.0;
        for (found, expected) in [counts.hom_ref, counts.het, counts.hom_alt].map(f64::from).into_iter().zip(expected) {
            if found > 0.0 {
                deviance += 2.0 * found * (found / expected).ln();
            }
        }
        chi_square_tail(deviance.max(0.0), 1.0)
    }
}
