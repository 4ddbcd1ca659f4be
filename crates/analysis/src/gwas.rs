//! The test of every variant, adjusted for PCs.

mod ancestry;
mod fingerprints;
mod genome;
mod merge;
mod outcome;
mod phenotypes;
mod plan;
mod relatives;
mod scan;
mod shard_account;
mod sink;

use std::path::PathBuf;

use eigene_io::{GenotypeOptions, Genotypes, OutputDir, SavedPcs, Table, TableOptions};
use eigene_linalg::Resources;
use eigene_model::Formula;
pub use genome::Genome;
pub use merge::merge;
pub use outcome::{Outcome, TraitHit};
pub use plan::{Plan, RelativesRule, Share};
pub use sink::{Collected, Discard, Row, Sink, Tables};

use crate::error::Error;
use crate::study::{GenotypeReading, Selection, SheetOptions, Study, StudyBuilder};

/// A scan of files, into a folder.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Genotype files with the same samples.
    pub genotypes: Vec<PathBuf>,
    /// Sheets with the traits and covariates.
    pub sheets: SheetOptions,
    /// A table of which every column but the IDs is a trait.
    pub traits: Option<PathBuf>,
    /// The folder of a PCA or a projection, whose PCs take the place of the scan's own.
    pub pcs_from: Option<PathBuf>,
    /// How to read tables.
    pub reading: TableOptions,
    /// How to read genotypes.
    pub genotype_reading: GenotypeReading,
    /// Which samples and variants to use.
    pub selection: Selection,
    /// Whether the tables of results are compressed.
    pub bgzip: bool,
    /// Whether they number the chromosomes as the GWAS Catalog asks.
    pub for_catalog: bool,
    /// The scan.
    pub plan: Plan,
}

impl Settings {
    /// A scan adjusted for ten PCs.
    pub fn new(genotypes: impl Into<PathBuf>, formula: Formula, sheet: Option<PathBuf>) -> Self {
        Self {
            genotypes: vec![genotypes.into()],
            sheets: SheetOptions { paths: Vec::from_iter(sheet), id_column: None },
            traits: None,
            pcs_from: None,
            reading: Default::default(),
            genotype_reading: Default::default(),
            selection: Default::default(),
            bgzip: false,
            for_catalog: false,
            plan: Plan::new(formula),
        }
    }

    /// Opens the genotypes, and matches them to the sheets.
    pub fn load(&self, resources: Resources) -> Result<Study, Error> {
        // Opening a VCF can take long, so a plan that cannot work is refused first.
        self.plan.check(self.traits.is_some(), self.pcs_from.is_some())?;
        let mut builder = StudyBuilder::open(&self.sheets, &self.selection, &self.reading)?;
        if let Some(path) = &self.traits {
            builder = builder.traits(Table::open(path, &self.reading)?);
        }
        if let Some(folder) = &self.pcs_from {
            builder = builder.pcs(SavedPcs::open(folder)?);
        }
        let many_passes = self.plan.computes_pcs(self.pcs_from.is_some());
        builder.genotypes(Genotypes::open(
            &self.genotypes,
            GenotypeOptions { many_passes, ..self.genotype_reading.options(resources) },
        )?)
    }

    /// Loads, analyses and saves. Rows are written to `out` as they are made.
    pub fn run(&self, out: &OutputDir, resources: Resources) -> Result<Outcome, Error> {
        if self.plan.computes_pcs(self.pcs_from.is_some()) {
            out.require_free("pca/scores.tsv")?;
        }
        let study = self.load(resources)?;
        let mut tables = Tables::new(out, study.genotypes()?, self.bgzip);
        if self.for_catalog {
            tables = tables.for_catalog(study.genotypes()?);
        }
        let outcome = self.plan.analyze(&study, &mut tables, resources)?;
        outcome.save(out)?;
        Ok(outcome)
    }
}
