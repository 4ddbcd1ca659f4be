//! The test of every variant, adjusted for PCs.

pub(crate) mod ancestry;
pub(crate) mod cohort;
mod fingerprints;
mod genome;
mod merge;
mod outcome;
pub(crate) mod phenotypes;
mod plan;
mod relatives;
mod scan;
pub(crate) mod scanned;
mod shard_account;
mod sink;

use std::path::PathBuf;

use eigene_io::output::CatalogMetadata;
use eigene_io::{GenotypeOptions, Genotypes, OutputDir, SavedPcs, Table, TableOptions, pc_names};
use eigene_linalg::Resources;
use eigene_model::Formula;
pub use genome::Genome;
pub use merge::merge;
pub use outcome::{Method, Outcome, TraitHit};
pub use plan::{LoneValues, Plan, RelativesRule, Share};
pub use sink::{CheckRow, Collected, Discard, Piece, Row, Sink, Tables, Written};

use crate::account::{Account, Choice, PcAdjustment, Reason, Unit, Warning};
use crate::error::{Error, refuse};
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
    /// Whether they are as the GWAS Catalog asks, each with its metadata.
    pub for_catalog: bool,
    /// The genome build for those metadata, such as GRCh38.
    pub genome_build: Option<String>,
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
            genome_build: None,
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
        let mut study = self.load(resources)?;
        let genotypes = study.genotypes()?.clone();
        let mut tables = Tables::new(out, &genotypes, self.bgzip);
        if self.for_catalog {
            tables = tables.for_catalog(&genotypes);
            self.describe_catalog(&tables, genotypes.chosen_variants(), &mut study.account)?;
        }
        let mut outcome = self.plan.analyze(&study, &mut tables, resources)?;
        if self.for_catalog {
            let mut covariates = outcome.method.covariates.clone();
            covariates.extend(pc_names(outcome.pcs.as_ref().map_or(0, PcAdjustment::count)));
            outcome.method.catalog = Some(CatalogMetadata { genome_build: self.genome_build.clone(), covariates });
        }
        outcome.save(out)?;
        Ok(outcome)
    }

    fn describe_catalog(&self, tables: &Tables, variants: &[usize], account: &mut Account) -> Result<(), Error> {
        let refused = variants.iter().filter(|&&variant| !tables.takes(variant)).count();
        if refused == variants.len() {
            refuse!("the GWAS Catalog takes only human variants whose alleles are bases, and there are none");
        }
        account.note(Choice::ForCatalog);
        account.set_aside(refused, Unit::Variant, Reason::NotForCatalog);
        if self.genome_build.is_none() {
            account.note(Warning::NoGenomeBuild);
        }
        Ok(())
    }
}
