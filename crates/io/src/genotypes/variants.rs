//! The table of variants, and the `.bim` and `.pvar` files that hold one.

use std::path::Path;

use eigene_pca::Locus;
use foldhash::HashMap;

use crate::error::{Error, excerpt};
use crate::text::{numbered_lines, read_text};

/// One variant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Variant<'a> {
    /// Its chromosome or contig, as the file names it.
    pub chromosome: &'a str,
    /// Its position in base pairs.
    pub position: u64,
    /// Its ID, which may be `.` or repeated.
    pub id: &'a str,
    /// The allele that is not counted.
    pub reference: &'a str,
    /// The allele that is counted.
    pub alternative: &'a str,
    /// Whether its site has other alternative alleles.
    pub multiallelic: bool,
    /// Its imputation r², if the file states one.
    pub quality: Option<f32>,
}

/// The variants of a file, stored compactly.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Variants {
    chromosomes: Vec<String>,
    places: HashMap<String, u32>,
    loci: Vec<Locus>,
    entries: Vec<Entry>,
    text: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Entry {
    start: usize,
    /// The lengths of the ID and the two alleles.
    lengths: [u32; 3],
    multiallelic: bool,
    quality: Option<f32>,
}

/// A chromosome's name without `chr`, so that `chr1` and `1` are one.
pub(crate) fn bare_chromosome(name: &str) -> &str {
    name.get(..3).filter(|start| start.eq_ignore_ascii_case("chr") && name.len() > 3).map_or(name, |_| &name[3..])
}

impl Variants {
    fn with_capacity(variants: usize) -> Self {
        Self { loci: Vec::with_capacity(variants), entries: Vec::with_capacity(variants), ..Self::default() }
    }

    /// Adds a variant at the end.
    pub fn push(&mut self, variant: Variant) {
        let same = self
            .loci
            .last()
            .map(|last| last.chromosome)
            .filter(|&last| self.chromosomes[last as usize] == variant.chromosome);
        let chromosome = same.unwrap_or_else(|| {
            *self.places.entry(bare_chromosome(variant.chromosome).into()).or_insert_with(|| {
                self.chromosomes.push(variant.chromosome.into());
                self.chromosomes.len() as u32 - 1
            })
        });
        self.loci.push(Locus { chromosome, position: variant.position });
        let parts = [variant.id, variant.reference, variant.alternative];
        self.entries.push(Entry {
            start: self.text.len(),
            lengths: parts.map(|part| part.len() as u32),
            multiallelic: variant.multiallelic,
            quality: variant.quality,
        });
        self.text.extend(parts);
    }

    /// The number of variants.
    pub fn len(&self) -> usize {
        self.loci.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.loci.is_empty()
    }

    /// One variant.
    #[inline]
    pub fn get(&self, index: usize) -> Variant<'_> {
        let (Entry { start, lengths, multiallelic, quality }, locus) = (self.entries[index], self.loci[index]);
        let (id, alleles) = self.text[start..].split_at(lengths[0] as usize);
        let (reference, rest) = alleles.split_at(lengths[1] as usize);
        let alternative = &rest[..lengths[2] as usize];
        Variant {
            chromosome: &self.chromosomes[locus.chromosome as usize],
            position: locus.position,
            id,
            reference,
            alternative,
            multiallelic,
            quality,
        }
    }

    /// Each variant.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Variant<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Where each variant lies. A locus numbers its chromosome as [`chromosomes`](Self::chromosomes) does.
    pub fn loci(&self) -> &[Locus] {
        &self.loci
    }

    /// The chromosomes, in the order first met.
    pub fn chromosomes(&self) -> &[String] {
        &self.chromosomes
    }

    /// The number of the chromosome with this name, with or without `chr`.
    pub fn chromosome(&self, name: &str) -> Option<u32> {
        self.places.get(bare_chromosome(name)).copied()
    }
}

impl<'a> FromIterator<Variant<'a>> for Variants {
    fn from_iter<I: IntoIterator<Item = Variant<'a>>>(variants: I) -> Self {
        let variants = variants.into_iter();
        let mut all = Self::with_capacity(variants.size_hint().0);
        variants.for_each(|variant| all.push(variant));
        all
    }
}

/// The columns that VCF and `.pvar` share.
#[derive(Debug, Clone, Copy)]
pub(super) struct Site<'a> {
    pub chromosome: &'a str,
    pub position: &'a str,
    pub id: &'a str,
    pub reference: &'a str,
    pub alternatives: &'a str,
    pub filter: &'a str,
    pub info: &'a str,
}

impl<'a> Site<'a> {
    pub fn passed(&self) -> bool {
        matches!(self.filter, "PASS" | "." | "")
            || self.filter.split(';').all(|filter| matches!(filter, "PASS" | "GENOTYPED" | "GENOTYPED_ONLY"))
    }

    pub fn allele_count(&self) -> usize {
        2 + self.alternatives.matches(',').count()
    }

    /// A variant for each alternative allele, with that allele's number from 1. The placeholder that a
    /// gVCF adds for alleles not seen is not one.
    pub fn variants(self) -> Result<impl Iterator<Item = (usize, Variant<'a>)>, String> {
        let position = self
            .position
            .parse()
            .map_err(|_| format!("the position {} is not a whole number from 0", excerpt(self.position)))?;
        let alleles = (1..)
            .zip(self.alternatives.split(','))
            .filter(|&(number, allele)| number == 1 || !matches!(allele, "<NON_REF>" | "<*>"));
        let multiallelic = alleles.clone().nth(1).is_some();
        let stated = |entry: &'a str| {
            entry
                .split_once('=')
                .filter(|(key, _)| matches!(*key, "R2" | "DR2" | "INFO"))
                .and_then(|(_, value)| value.parse().ok())
        };
        let quality = self.info.split(';').find_map(stated);
        let Self { chromosome, id, reference, .. } = self;
        Ok(alleles.map(move |(number, alternative)| {
            (number, Variant { chromosome, position, id, reference, alternative, multiallelic, quality })
        }))
    }
}

/// Calls `f` with each site of a `.bim` or `.pvar` file.
pub(super) fn for_each_site(path: &Path, mut f: impl FnMut(Site) -> Result<(), String>) -> Result<(), Error> {
    const COLUMNS: [&str; 7] = ["CHROM", "POS", "ID", "REF", "ALT", "FILTER", "INFO"];
    let text = read_text(path, usize::MAX)?;
    let (mut places, mut cells) = (None, Vec::new());
    for (number, line) in numbered_lines(&text).filter(|(_, line)| !line.starts_with("##")) {
        cells.clear();
        cells.extend(line.split_ascii_whitespace());
        if line.starts_with("#CHROM") {
            places = Some(COLUMNS.map(|name| cells.iter().position(|cell| cell.trim_start_matches('#') == name)));
            continue;
        }
        // A `.bim` has no header, its column of centimorgans is optional, and its first allele is ALT.
        let shift = usize::from(cells.len() > 5);
        let places =
            *places.get_or_insert([Some(0), Some(2 + shift), Some(1), Some(4 + shift), Some(3 + shift), None, None]);
        let fields = places.map(|place| cells.get(place?).copied());
        let [Some(chromosome), Some(position), Some(id), Some(reference), Some(alternatives), filter, info] = fields
        else {
            return Err(Error::at_line(
                path.display(),
                number,
                format!(
                    "a variant needs a chromosome, an ID, a position and two alleles, but this has {} cells",
                    cells.len()
                ),
            ));
        };
        let site = Site {
            chromosome,
            position,
            id,
            reference,
            alternatives,
            filter: filter.unwrap_or_default(),
            info: info.unwrap_or_default(),
        };
        f(site).map_err(|problem| Error::at_line(path.display(), number, problem))?;
    }
    Ok(())
}
