//! Choosing samples and variants by hand.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use eigene_io::{SampleNames, Variants, read_intervals, read_list, read_sample_list};
use eigene_linalg::genotype::Ploidy;
use eigene_model::names::hint;
use eigene_pca::Locus;

use crate::account::{Account, Reason, Unit, Warning};
use crate::error::{Error, refuse};

/// Files and lists that choose samples and variants. The default chooses all.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    /// A file of the samples to use.
    pub keep: Option<PathBuf>,
    /// A file of samples to leave out.
    pub remove: Option<PathBuf>,
    /// A file of the IDs of the variants or features to use.
    pub extract: Option<PathBuf>,
    /// A file of IDs to leave out.
    pub exclude: Option<PathBuf>,
    /// A table of transcripts and their genes, by which the rows of a matrix are summed.
    pub transcript_genes: Option<PathBuf>,
    /// The chromosomes to use, each a name or a range such as `1-5`.
    pub chromosomes: Vec<String>,
    /// A file of the regions to use.
    pub regions: Option<PathBuf>,
    /// A file of regions to leave out.
    pub exclude_regions: Option<PathBuf>,
    /// How many autosomes the species has.
    pub autosomes: Option<u32>,
    /// How some chromosomes are inherited, where their names do not tell.
    pub chromosome_types: Vec<(String, Ploidy)>,
}

/// A file that lists what to use, or what to leave out.
#[derive(Clone, Copy)]
struct List<'a> {
    path: &'a Path,
    is_wanted: bool,
}

impl<'a> List<'a> {
    /// Those of the two files that were given.
    fn given(wanted: &'a Option<PathBuf>, unwanted: &'a Option<PathBuf>) -> impl Iterator<Item = Self> {
        let wanted = wanted.as_deref().map(|path| Self { path, is_wanted: true });
        let unwanted = unwanted.as_deref().map(|path| Self { path, is_wanted: false });
        wanted.into_iter().chain(unwanted)
    }

    /// Keeps the items that it wants, and records how many went.
    fn apply(
        self,
        items: &mut Vec<usize>,
        unit: Unit,
        account: &mut Account,
        is_listed: impl Fn(usize) -> bool,
    ) -> Result<(), Error> {
        let name = self.path.display().to_string();
        let before = items.len();
        items.retain(|&item| is_listed(item) == self.is_wanted);
        if items.is_empty() {
            refuse!("{name} leaves no {}", unit.noun());
        }
        let reason = if self.is_wanted { Reason::NotIn(name) } else { Reason::In(name) };
        account.set_aside(before - items.len(), unit, reason);
        Ok(())
    }
}

/// Stretches of the genome that do not overlap, in order.
struct Regions(Vec<Stretch>);

struct Stretch {
    start: Locus,
    end: u64,
}

impl Regions {
    fn read(path: &Path, table: &Variants) -> Result<Self, Error> {
        let mut stretches = Vec::new();
        for interval in read_intervals(path)? {
            if let Some(chromosome) = table.chromosome(&interval.chromosome) {
                let start = Locus { chromosome, position: *interval.positions.start() };
                stretches.push(Stretch { start, end: *interval.positions.end() });
            }
        }
        stretches.sort_unstable_by_key(|stretch| stretch.start);
        let mut joined: Vec<Stretch> = Vec::new();
        for stretch in stretches {
            match joined.last_mut() {
                Some(last) if last.contains(stretch.start) => last.end = last.end.max(stretch.end),
                _ => joined.push(stretch),
            }
        }
        Ok(Self(joined))
    }

    fn contains(&self, locus: Locus) -> bool {
        let started = self.0.partition_point(|stretch| stretch.start <= locus);
        self.0[..started].last().is_some_and(|stretch| stretch.contains(locus))
    }
}

impl Stretch {
    fn contains(&self, locus: Locus) -> bool {
        locus.chromosome == self.start.chromosome && (self.start.position..=self.end).contains(&locus.position)
    }
}

/// The chromosomes that a name or a range such as `1-5` stands for.
fn chromosomes_named(name: &str, table: &Variants) -> Vec<u32> {
    let mut found = Vec::from_iter(table.chromosome(name));
    if let Some((first, last)) = name.split_once('-')
        && let (Ok(first), Ok(last)) = (first.parse::<u16>(), last.parse())
    {
        found.extend((first..=last).filter_map(|code| table.chromosome(&code.to_string())));
    }
    found
}

impl Selection {
    /// The files that it reads.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        [
            &self.keep,
            &self.remove,
            &self.extract,
            &self.exclude,
            &self.regions,
            &self.exclude_regions,
            &self.transcript_genes,
        ]
        .into_iter()
        .flatten()
        .cloned()
    }

    pub(super) fn samples(&self, names: &SampleNames, account: &mut Account) -> Result<Vec<usize>, Error> {
        let mut samples: Vec<usize> = (0..names.names.len()).collect();
        for list in List::given(&self.keep, &self.remove) {
            let (listed, unknown) = read_sample_list(list.path, names)?;
            account.note_named(Warning::UnknownSamples(list.path.display().to_string()), unknown);
            list.apply(&mut samples, Unit::Sample, account, |sample| listed[sample])?;
        }
        Ok(samples)
    }

    /// The rows that the lists of IDs leave.
    pub(super) fn rows<'a>(
        &self,
        rows: usize,
        id: impl Fn(usize) -> &'a str,
        unit: Unit,
        account: &mut Account,
    ) -> Result<Vec<usize>, Error> {
        let mut rows: Vec<usize> = (0..rows).collect();
        for list in List::given(&self.extract, &self.exclude) {
            let ids: HashSet<String> = read_list(list.path)?.into_iter().filter(|id| id != ".").collect();
            list.apply(&mut rows, unit, account, |row| ids.contains(id(row)))?;
        }
        Ok(rows)
    }

    pub(super) fn require_no_genome(&self) -> Result<(), Error> {
        if !self.chromosomes.is_empty()
            || self.regions.is_some()
            || self.exclude_regions.is_some()
            || self.autosomes.is_some()
        {
            refuse!("chromosomes and regions can be chosen only in genotypes, and this is a matrix");
        }
        Ok(())
    }

    pub(super) fn variants(&self, table: &Variants, account: &mut Account) -> Result<Vec<usize>, Error> {
        let loci = table.loci();
        let mut variants = self.rows(table.len(), |variant| table.get(variant).id, Unit::Variant, account)?;
        if !self.chromosomes.is_empty() {
            let wanted = self.wanted_chromosomes(table)?;
            let before = variants.len();
            variants.retain(|&variant| wanted.contains(&loci[variant].chromosome));
            if variants.is_empty() {
                refuse!("--chr leaves no variant");
            }
            account.set_aside(before - variants.len(), Unit::Variant, Reason::OtherChromosome);
        }
        for list in List::given(&self.regions, &self.exclude_regions) {
            let regions = Regions::read(list.path, table)?;
            list.apply(&mut variants, Unit::Variant, account, |variant| regions.contains(loci[variant]))?;
        }
        Ok(variants)
    }

    fn wanted_chromosomes(&self, table: &Variants) -> Result<HashSet<u32>, Error> {
        let mut wanted = HashSet::new();
        for name in &self.chromosomes {
            let found = chromosomes_named(name, table);
            if found.is_empty() {
                refuse!("the genotypes have no chromosome `{name}`{}", hint(name, table.chromosomes()));
            }
            wanted.extend(found);
        }
        Ok(wanted)
    }
}
