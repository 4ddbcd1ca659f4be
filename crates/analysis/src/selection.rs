//! Choosing samples and variants by hand.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use eigene_io::{Genotypes, Inheritance, SampleNames, Variants, read_intervals, read_list, read_sample_list};
use eigene_model::names::{count, hint};

use super::{Account, Error, Kind, refuse};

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
    /// The chromosomes to use, each a name or a range such as `1-5`.
    pub chromosomes: Vec<String>,
    /// A file of the regions to use.
    pub regions: Option<PathBuf>,
    /// A file of regions to leave out.
    pub exclude_regions: Option<PathBuf>,
    /// How many autosomes the species has.
    pub autosomes: Option<u32>,
}

/// Keeps the items for which `is_listed` is `wanted`, and records how many went.
fn retain(
    items: &mut Vec<usize>,
    noun: &str,
    (path, wanted): (&Path, bool),
    account: &mut Account,
    is_listed: impl Fn(usize) -> bool,
) -> Result<(), Error> {
    let before = items.len();
    items.retain(|&item| is_listed(item) == wanted);
    account.set_aside(
        before - items.len(),
        noun,
        format!("{} {}", if wanted { "not in" } else { "in" }, path.display()),
    );
    if items.is_empty() {
        refuse!("{} leaves no {noun}", path.display());
    }
    Ok(())
}

/// The files that were given, each with whether what it lists is wanted.
fn given<'a>(wanted: &'a Option<PathBuf>, unwanted: &'a Option<PathBuf>) -> impl Iterator<Item = (&'a Path, bool)> {
    [(wanted, true), (unwanted, false)].into_iter().filter_map(|(path, is_wanted)| Some((path.as_deref()?, is_wanted)))
}

impl Selection {
    /// The files that it reads.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        [&self.keep, &self.remove, &self.extract, &self.exclude, &self.regions, &self.exclude_regions]
            .into_iter()
            .flatten()
            .cloned()
    }

    pub(super) fn samples(&self, names: &SampleNames, account: &mut Account) -> Result<Vec<usize>, Error> {
        let mut samples: Vec<usize> = (0..names.names.len()).collect();
        for list in given(&self.keep, &self.remove) {
            let (listed, unknown) = read_sample_list(list.0, names)?;
            account.note_named(Kind::Warning, unknown, |number| {
                format!("{} lists {} that the data do not have", list.0.display(), count(number, "sample"))
            });
            retain(&mut samples, "sample", list, account, |sample| listed[sample])?;
        }
        Ok(samples)
    }

    /// The rows that the lists of IDs leave.
    pub(super) fn rows<'a>(
        &self,
        rows: usize,
        id: impl Fn(usize) -> &'a str,
        noun: &str,
        account: &mut Account,
    ) -> Result<Vec<usize>, Error> {
        let mut rows: Vec<usize> = (0..rows).collect();
        for list in given(&self.extract, &self.exclude) {
            let ids: HashSet<String> = read_list(list.0)?.into_iter().filter(|id| id != ".").collect();
            retain(&mut rows, noun, list, account, |row| ids.contains(id(row)))?;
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
        let (mut variants, loci) =
            (self.rows(table.len(), |variant| table.get(variant).id, "variant", account)?, table.loci());
        if !self.chromosomes.is_empty() {
            let mut wanted = HashSet::new();
            for name in &self.chromosomes {
                let range = name
                    .split_once('-')
                    .and_then(|(first, last)| Some(first.parse::<u16>().ok()?..=last.parse().ok()?));
                let found: Vec<u32> = table
                    .chromosome(name)
                    .into_iter()
                    .chain(range.into_iter().flatten().filter_map(|code| table.chromosome(&code.to_string())))
                    .collect();
                if found.is_empty() {
                    refuse!("the genotypes have no chromosome `{name}`{}", hint(name, table.chromosomes()));
                }
                wanted.extend(found);
            }
            retain(&mut variants, "variant", (Path::new("--chr"), true), account, |variant| {
                wanted.contains(&loci[variant].chromosome)
            })?;
        }
        for list in given(&self.regions, &self.exclude_regions) {
            let intervals = read_intervals(list.0)?;
            let known = intervals.iter().filter_map(|own| {
                Some((table.chromosome(&own.chromosome)?, *own.positions.start(), *own.positions.end()))
            });
            let mut spans: Vec<(u32, u64, u64)> = known.collect();
            spans.sort_unstable();
            // Each span reaches as far as any before it, so that one search settles a variant.
            (1..spans.len()).for_each(|i| {
                spans[i].2 = spans[i].2.max(if spans[i - 1].0 == spans[i].0 { spans[i - 1].2 } else { 0 })
            });
            retain(&mut variants, "variant", list, account, |variant| {
                let at = (loci[variant].chromosome, loci[variant].position);
                spans[..spans.partition_point(|span| (span.0, span.1) <= at)]
                    .last()
                    .is_some_and(|span| span.0 == at.0 && span.2 >= at.1)
            })?;
        }
        Ok(variants)
    }

    /// Records what reading the genotypes found, and decides which chromosomes are autosomes.
    pub(super) fn describe(&self, genotypes: &Genotypes, account: &mut Account) -> Result<Inheritance, Error> {
        account.choose(format!(
            "read {} and {}",
            count(genotypes.samples.count(), "sample"),
            count(genotypes.variants.len(), "variant")
        ));
        account.set_aside(genotypes.filtered, "record", "that failed a FILTER");
        if genotypes.samples.names().by_family {
            account.choose("IIDs repeat, so samples are named FID_IID");
        }
        let inheritance = genotypes.inheritance(self.autosomes)?;
        if let Some(reading) = inheritance.reading {
            account.choose(format!("chromosome codes 23 to 26 are read {reading}; --autosomes changes that"));
        }
        Ok(inheritance)
    }
}
