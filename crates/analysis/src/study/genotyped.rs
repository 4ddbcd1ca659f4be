//! The genotypes of a study.

use std::fmt;
use std::sync::Arc;

use eigene_io::{Genotypes, SampleNames, Variants};
use eigene_linalg::genotype::{Ploidy, Sex, Subset};

use super::inheritance;
use super::selection::Selection;
use super::sexes::Sexes;
use super::sheet::Sheet;
use crate::account::Account;
use crate::error::Error;

/// The genotypes of a study's samples, with each sample's sex and each chromosome's ploidy.
///
/// Samples are numbered as in the study, and variants as in the whole [`table`](Self::table).
#[derive(Clone)]
pub struct Genotyped {
    file: Arc<Genotypes>,
    samples_in_file: Vec<usize>,
    sexes: Sexes,
    chosen: Vec<usize>,
    ploidies: Vec<Ploidy>,
}

impl Genotyped {
    /// `sheet` has a row for each sample of the file.
    pub(super) fn new(
        file: Genotypes,
        sheet: &Sheet,
        selection: &Selection,
        account: &mut Account,
    ) -> Result<Self, Error> {
        let ploidies = inheritance::ploidies(&file, selection, account)?;
        let mut sexes = Sexes::find(&file, sheet, &ploidies, account)?;
        let file = sexes.scale_dosages(file, &ploidies)?;
        let samples_in_file = selection.samples(file.samples.names(), account)?;
        let chosen = selection.variants(&file.variants, account)?;
        sexes.keep(&samples_in_file);
        Ok(Self { file: Arc::new(file), samples_in_file, sexes, chosen, ploidies })
    }

    /// Keeps some of its samples, in the order given.
    pub(super) fn keep(&mut self, samples: &[usize]) {
        self.samples_in_file = self.in_file(samples);
        self.sexes.keep(samples);
    }

    /// The names of its samples.
    pub(crate) fn names(&self) -> SampleNames {
        self.file.samples.names().select(&self.samples_in_file)
    }

    /// The same samples in another `file`, where they have these places.
    pub(super) fn in_other(&self, file: Genotypes, places: Vec<usize>, selection: &Selection) -> Result<Self, Error> {
        let mut selection = selection.clone();
        selection.chromosome_types.retain(|(name, _)| file.variants.chromosome(name).is_some());
        let ploidies = inheritance::ploidies(&file, &selection, &mut Account::default())?;
        let chosen = (0..file.variants.len()).collect();
        Ok(Self { file: Arc::new(file), samples_in_file: places, sexes: self.sexes.clone(), chosen, ploidies })
    }

    /// Whether each sample's calls show that it has one X or Z.
    pub fn hemizygous(&self) -> &[bool] {
        &self.sexes.hemizygous
    }

    /// Refuses to go on to the sex chromosomes where the sexes are in doubt.
    pub(crate) fn require_clear_sexes(&self) -> Result<(), Error> {
        self.sexes.obstacle.clone().map_or(Ok(()), |cause| {
            Err(Error::Refused(format!("{cause}, or leave the sex chromosomes out with --chr")))
        })
    }

    /// The genotypes before anything was chosen.
    pub fn file(&self) -> &Genotypes {
        &self.file
    }

    /// For each sample of the study, its number in the [`file`](Self::file).
    pub fn samples_in_file(&self) -> &[usize] {
        &self.samples_in_file
    }

    /// Each sample's sex, where it is known.
    pub fn sexes(&self) -> &[Option<Sex>] {
        &self.sexes.known
    }

    /// Each sample's sex as the sheet states it or, where that is silent, the genotype file.
    pub fn stated_sexes(&self) -> &[Option<Sex>] {
        &self.sexes.stated
    }

    /// Every variant, chosen or not.
    pub fn table(&self) -> &Variants {
        &self.file.variants
    }

    /// The variants that were chosen.
    pub fn chosen_variants(&self) -> &[usize] {
        &self.chosen
    }

    /// The ploidy of each chromosome of the table.
    pub fn ploidies(&self) -> &[Ploidy] {
        &self.ploidies
    }

    /// The ploidy of a variant.
    pub fn ploidy_of(&self, variant: usize) -> Ploidy {
        self.ploidies[self.table().loci()[variant].chromosome as usize]
    }

    /// The calls of all the study's samples at some variants.
    pub fn calls<'a>(&'a self, variants: &'a [usize]) -> Subset<'a> {
        Subset::new(self.file.source(), variants).with_samples(&self.samples_in_file)
    }

    /// The calls of all the study's samples at every variant of the table.
    pub fn all_calls(&self) -> Subset<'_> {
        Subset::of_samples(self.file.source(), &self.samples_in_file)
    }

    /// The calls of some of the study's samples at some variants.
    pub fn calls_of<'a>(&'a self, samples: &[usize], variants: &'a [usize]) -> Subset<'a> {
        Subset::new(self.file.source(), variants).with_samples(&self.in_file(samples))
    }

    /// The calls of some of the study's samples at every variant of the table.
    pub fn all_calls_of(&self, samples: &[usize]) -> Subset<'_> {
        Subset::of_samples(self.file.source(), &self.in_file(samples))
    }

    fn in_file(&self, samples: &[usize]) -> Vec<usize> {
        samples.iter().map(|&sample| self.samples_in_file[sample]).collect()
    }
}

impl fmt::Debug for Genotyped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Genotyped({} samples × {} variants)", self.samples_in_file.len(), self.chosen.len())
    }
}
