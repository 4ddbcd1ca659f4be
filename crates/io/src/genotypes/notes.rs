//! What reading genotypes found beside the calls.

use foldhash::{HashMap, HashSet};

/// What reading genotypes found that their user should know. Chromosomes are named without `chr`.
#[derive(Debug, Clone, Default)]
pub struct GenotypeNotes {
    /// Records that were left out for a failed FILTER.
    pub filtered: usize,
    /// Records that were left out for a negative position.
    pub skipped: usize,
    /// Calls that were made missing because they rest on no reads.
    pub without_reads: usize,
    /// Calls such as `./1` that were made missing.
    pub half_calls: usize,
    /// For each chromosome with haploid calls, the samples that have any.
    pub haploid: HashMap<String, Vec<bool>>,
    /// The chromosomes with dosages of which the file does not say whether they are of one copy or two.
    pub of_unknown_ploidy: HashSet<String>,
}

impl GenotypeNotes {
    pub(super) fn add_haploid(&mut self, chromosome: &str, samples: &[bool]) {
        let known = self.haploid.entry(chromosome.into()).or_insert_with(|| vec![false; samples.len()]);
        for (known, &is_haploid) in known.iter_mut().zip(samples) {
            *known |= is_haploid;
        }
    }

    pub(super) fn add(&mut self, more: Self) {
        self.filtered += more.filtered;
        self.skipped += more.skipped;
        self.without_reads += more.without_reads;
        self.half_calls += more.half_calls;
        for (chromosome, samples) in &more.haploid {
            self.add_haploid(chromosome, samples);
        }
        self.of_unknown_ploidy.extend(more.of_unknown_ploidy);
    }
}
