//! The table of variants.

use std::borrow::Cow;

use eigene_pca::Locus;
use foldhash::HashMap;
use rayon::prelude::*;

use super::chromosomes::is_unplaced;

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

impl<'a> Variant<'a> {
    /// Its ID or, if it has none, its position and alleles.
    pub fn name(&self) -> Cow<'a, str> {
        match self.id {
            "." => format!("{}:{}:{}:{}", self.chromosome, self.position, self.reference, self.alternative).into(),
            id => id.into(),
        }
    }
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
pub fn bare_chromosome(name: &str) -> &str {
    name.get(..3).filter(|start| start.eq_ignore_ascii_case("chr") && name.len() > 3).map_or(name, |_| &name[3..])
}

impl Variants {
    /// Makes room for this many more, so that a large table is not copied as it grows.
    pub(crate) fn reserve(&mut self, variants: usize) {
        self.loci.reserve(variants);
        self.entries.reserve(variants);
    }

    fn number_of(&mut self, chromosome: &str) -> u32 {
        *self.places.entry(bare_chromosome(chromosome).into()).or_insert_with(|| {
            self.chromosomes.push(chromosome.into());
            self.chromosomes.len() as u32 - 1
        })
    }

    /// Adds a variant at the end.
    pub fn push(&mut self, variant: Variant) {
        let last = self.loci.last().map(|last| last.chromosome);
        let same = last.filter(|&last| self.chromosomes[last as usize] == variant.chromosome);
        let chromosome = same.unwrap_or_else(|| self.number_of(variant.chromosome));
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

    /// Adds the variants of another table at the end.
    pub(crate) fn append(&mut self, other: &Self) {
        let numbers: Vec<u32> = other.chromosomes.iter().map(|name| self.number_of(name)).collect();
        self.loci.extend(other.loci.iter().map(|&own| Locus { chromosome: numbers[own.chromosome as usize], ..own }));
        self.entries.extend(other.entries.iter().map(|&own| Entry { start: self.text.len() + own.start, ..own }));
        self.text.push_str(&other.text);
    }

    /// The table of some of the variants.
    pub fn select(&self, indices: &[usize]) -> Self {
        const PIECE: usize = 1 << 13;
        let mut all = Self::default();
        all.reserve(indices.len());
        for batch in indices.chunks(PIECE * 4 * rayon::current_num_threads()) {
            let pieces = batch.par_chunks(PIECE).map(|piece| piece.iter().map(|&index| self.get(index)).collect());
            pieces.collect::<Vec<Self>>().iter().for_each(|piece| all.append(piece));
        }
        all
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

    /// The same for judging what is near what. A variant with no place on the map is on a chromosome of
    /// its own, numbered past the real ones.
    pub fn mapped_loci(&self) -> impl Fn(usize) -> Locus + Sync {
        let unplaced: Vec<bool> = self.chromosomes.iter().map(|name| is_unplaced(name)).collect();
        move |index| match self.loci[index] {
            Locus { chromosome, position } if position == 0 || unplaced[chromosome as usize] => {
                Locus { chromosome: (unplaced.len() + index) as u32, position }
            }
            placed => placed,
        }
    }

    /// Whether a locus from [`mapped_loci`](Self::mapped_loci) is on the map.
    pub fn is_mapped(&self, locus: Locus) -> bool {
        (locus.chromosome as usize) < self.chromosomes.len()
    }

    /// Whether a chromosome's name stands for "not on the map".
    pub fn is_unplaced(&self, chromosome: u32) -> bool {
        is_unplaced(&self.chromosomes[chromosome as usize])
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
        let mut all = Self::default();
        all.reserve(variants.size_hint().0);
        variants.for_each(|variant| all.push(variant));
        all
    }
}
