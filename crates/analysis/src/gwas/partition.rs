//! Cutting a genome into the parts that a mixed model leaves out in turn.

use std::collections::HashMap;

use eigene_io::{Partition, Variant, Variants, bare_chromosome};
use eigene_linalg::genotype::Ploidy;

use crate::study::Genotyped;

/// Up to this many chromosomes are each a part. More are joined, with their neighbours in the file, into about…
const MOST_CHROMOSOMES: usize = 32;
/// …this many parts.
const GROUPS: usize = 24;
/// Variants on no chromosome may be linked to any, so they are not used while they are under this share.
const FEW_UNPLACED: f64 = 0.2;
/// More variants than this are thinned evenly before their alleles are counted.
const MOST_CANDIDATES: usize = 2_000_000;
/// One chromosome with more than this share of the variants is not a genome.
const MOST_ON_ONE: f64 = 0.8;
/// A scaffold with under this share of them is so short that it has LD with others…
const SHORT: f64 = 0.002;
/// …and a genome has a map unless more than this share is on such scaffolds.
const MOST_ON_SHORT: f64 = 0.2;

/// The variants that may become markers.
pub(super) struct Candidates {
    pub variants: Vec<usize>,
    /// For each of them.
    pub parts: Vec<usize>,
    pub partition: Partition,
    /// Whether variants in LD are mostly in one part. If not, a large effect could be taken out of its own test.
    pub has_map: bool,
    pub is_genome_wide: bool,
}

/// What gives a variant its part: its chromosome or, without one, all that is known of it.
fn name_of(table: &Variants, index: usize) -> String {
    let variant = table.get(index);
    if table.is_unplaced(table.loci()[index].chromosome) {
        format!("{} {} {} {}", variant.id, variant.position, variant.reference, variant.alternative)
    } else {
        bare_chromosome(variant.chromosome).to_uppercase()
    }
}

/// Calls `f` with the name of each run of `variants` that share one, and with that run.
fn for_each_run(table: &Variants, variants: &[usize], mut f: impl FnMut(String, &[usize])) {
    let unplaced: Vec<bool> = (0..table.chromosomes().len()).map(|number| table.is_unplaced(number as u32)).collect();
    let chromosome = |variant: usize| table.loci()[variant].chromosome as usize;
    for run in variants.chunk_by(|&a, &b| chromosome(a) == chromosome(b) && !unplaced[chromosome(a)]) {
        f(name_of(table, run[0]), run);
    }
}

/// The part of each of some variants. One that lies in none gets the number of parts.
pub(super) fn parts_of(partition: &Partition, table: &Variants, variants: &[usize]) -> Vec<usize> {
    let by_name: HashMap<&String, usize> = partition.parts.iter().map(|(name, part)| (name, *part)).collect();
    let mut parts = Vec::with_capacity(variants.len());
    for_each_run(table, variants, |name, run| {
        parts.resize(parts.len() + run.len(), by_name.get(&name).copied().unwrap_or(partition.count));
    });
    parts
}

/// Tells the part of a chromosome that two files name differently, by the markers that it has.
pub(super) struct Landmarks<'a> {
    parts: HashMap<(u64, &'a str, &'a str), usize>,
}

/// A variant's place and alleles, whichever is the reference.
fn landmark(variant: Variant<'_>) -> (u64, &str, &str) {
    (variant.position, variant.reference.min(variant.alternative), variant.reference.max(variant.alternative))
}

impl<'a> Landmarks<'a> {
    pub fn new(partition: &Partition, markers: &'a Variants) -> Self {
        let parts = parts_of(partition, markers, &Vec::from_iter(0..markers.len()));
        Self { parts: markers.iter().map(landmark).zip(parts).collect() }
    }

    /// The part that most of the markers among some variants lie in, if there is one.
    pub fn part_of(&self, variants: impl Iterator<Item = Variant<'a>>) -> Option<usize> {
        let mut votes: Vec<usize> =
            variants.filter_map(|variant| self.parts.get(&landmark(variant)).copied()).collect();
        votes.sort_unstable();
        votes.chunk_by(|a, b| a == b).find(|same| 2 * same.len() > votes.len()).map(|same| same[0])
    }
}

/// The autosomal variants that are worth counting.
fn usable_variants(genome: &Genotyped) -> Vec<usize> {
    let table = genome.table();
    let autosomal: Vec<usize> =
        (0..table.len()).filter(|&variant| genome.ploidy_of(variant) == Ploidy::Diploid).collect();
    let is_placed: Vec<bool> = (0..table.chromosomes().len()).map(|number| !table.is_unplaced(number as u32)).collect();
    let mut placed = autosomal.clone();
    placed.retain(|&variant| is_placed[table.loci()[variant].chromosome as usize]);
    let unplaced = autosomal.len() - placed.len();
    let usable = if (unplaced as f64) < FEW_UNPLACED * autosomal.len() as f64 { placed } else { autosomal };
    let step = usable.len().div_ceil(MOST_CANDIDATES).max(1);
    usable.into_iter().step_by(step).collect()
}

/// `sizes` has each name with its number of variants.
fn group(sizes: &[(String, usize)], total: usize) -> Partition {
    let enough = if sizes.len() <= MOST_CHROMOSOMES { 1 } else { total.div_ceil(GROUPS) };
    let mut partition = Partition::default();
    let mut in_latest = enough;
    for (name, size) in sizes {
        if in_latest >= enough || *size >= enough {
            partition.count += 1;
            in_latest = 0;
        }
        in_latest += size;
        partition.parts.push((name.clone(), partition.count - 1));
    }
    partition
}

impl Candidates {
    /// From every variant of the genotypes, whichever were chosen.
    pub fn of(genome: &Genotyped) -> Self {
        let variants = usable_variants(genome);
        let mut sizes: Vec<(String, usize)> = Vec::new();
        let mut places = HashMap::<String, usize>::new();
        for_each_run(genome.table(), &variants, |name, run| {
            let place = *places.entry(name.clone()).or_insert(sizes.len());
            if place == sizes.len() {
                sizes.push((name, 0));
            }
            sizes[place].1 += run.len();
        });
        let shares = || sizes.iter().map(|(_, size)| *size as f64 / variants.len() as f64);
        let partition = group(&sizes, variants.len());
        Self {
            has_map: shares().filter(|&share| share < SHORT).sum::<f64>() <= MOST_ON_SHORT,
            is_genome_wide: !sizes.is_empty() && shares().all(|share| share <= MOST_ON_ONE),
            parts: parts_of(&partition, genome.table(), &variants),
            partition,
            variants,
        }
    }
}
