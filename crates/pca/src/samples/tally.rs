//! Counting calls by sample.

use eigene_linalg::genotype::{CallCounts, GenotypeSource, SourceError, map_blocks};
use eigene_linalg::{Pool, Resources};

/// Expected heterozygotes are summed as whole numbers of this part of one, so that no order changes a sum.
const UNIT: f64 = 1.0 / 65_536.0;

/// One sample's calls.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tally {
    pub called: u64,
    pub missing: u64,
    pub hets: u64,
    /// The heterozygotes that the cohort's frequencies would give at the variants that it has calls for.
    pub expected_hets: f64,
}

impl Tally {
    pub fn missing_rate(&self) -> f64 {
        self.missing as f64 / (self.called + self.missing).max(1) as f64
    }

    pub fn heterozygosity(&self) -> f64 {
        self.hets as f64 / self.called as f64
    }

    pub fn inbreeding(&self) -> f64 {
        1.0 - self.hets as f64 / self.expected_hets
    }
}

/// The sums of the blocks that one thread has seen.
#[derive(Default)]
struct Sums {
    variants: u64,
    expected: u64,
    hets: Vec<u32>,
    lacking: Vec<Lacking>,
}

/// A sample's missing calls, and the heterozygotes that were expected of them.
#[derive(Clone, Copy, Default)]
struct Lacking {
    calls: u64,
    expected: u64,
}

/// In one pass, the calls of every variant, and each sample's at those that lack at most this share of them.
pub(crate) fn tally_samples(
    source: &dyn GenotypeSource,
    max_missing: f64,
    resources: Resources,
) -> Result<(Vec<CallCounts>, Vec<Tally>), SourceError> {
    resources.progress.begin("counting calls", source.variants());
    let pool = Pool::<Sums>::default();
    let counts = map_blocks(source, resources, |_, block| {
        let counts: Vec<CallCounts> = block.rows().map(|row| row.counts()).collect();
        let mut used: Vec<usize> = (0..counts.len()).collect();
        used.retain(|&variant| counts[variant].missing_rate() <= max_missing);
        pool.with(|sums| {
            sums.hets.resize(source.samples(), 0);
            sums.lacking.resize(source.samples(), Lacking::default());
            block.add_hets_by_sample(&used, &mut sums.hets);
            let mut missing = Vec::new();
            for &variant in &used {
                let counts = counts[variant];
                let expected = (counts.expected_hets() / f64::from(counts.called().max(1)) / UNIT).round() as u64;
                sums.variants += 1;
                sums.expected += expected;
                if counts.missing > 0 {
                    block.row(variant).missing_samples(&mut missing);
                    for &sample in &missing {
                        let lacking = &mut sums.lacking[sample as usize];
                        lacking.calls += 1;
                        lacking.expected += expected;
                    }
                }
            }
        });
        counts
    })?;

    let mut tallies = vec![Tally::default(); source.samples()];
    for sums in pool.into_buffers() {
        for ((tally, hets), lacking) in tallies.iter_mut().zip(sums.hets).zip(sums.lacking) {
            tally.called += sums.variants - lacking.calls;
            tally.missing += lacking.calls;
            tally.hets += u64::from(hets);
            tally.expected_hets += (sums.expected - lacking.expected) as f64 * UNIT;
        }
    }
    Ok((counts.concat(), tallies))
}
