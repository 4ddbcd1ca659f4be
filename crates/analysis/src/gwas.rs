//! The test of every variant, adjusted for PCs and for the rest of the genome.

pub(crate) mod ancestry;
pub(crate) mod cohort;
mod fingerprints;
mod genome;
mod merge;
mod mixed;
mod null;
mod null_folder;
mod outcome;
mod partition;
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
pub use mixed::{MixedMethod, MixedModel, TraitModel};
pub use null::{FittedTrait, NullMethod, NullModel};
pub use outcome::{Method, Outcome, TraitHit};
pub use plan::{LoneValues, Model, Plan, RelativesRule, Share};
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
    /// Other genotype files of the same samples, from which the PCs, the relatives and the mixed model are taken.
    pub model_genotypes: Vec<PathBuf>,
    /// The folder of a null model, which takes the place of all those.
    pub null_from: Option<PathBuf>,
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
            model_genotypes: Vec::new(),
            null_from: None,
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
        self.load_for(None, resources)
    }

    fn load_for(&self, null: Option<&NullModel>, resources: Resources) -> Result<Study, Error> {
        let has_pcs = self.pcs_from.is_some() || null.is_some();
        // Opening a VCF can take long, so a plan that cannot work is refused first.
        self.plan.check(self.traits.is_some(), has_pcs)?;
        let mut builder = StudyBuilder::open(&self.sheets, &self.selection, &self.reading)?;
        if let Some(path) = &self.traits {
            builder = builder.traits(Table::open(path, &self.reading)?);
        }
        if let Some(folder) = &self.pcs_from {
            builder = builder.pcs(SavedPcs::open(folder)?);
        }
        let options = self.genotype_reading.options(resources);
        if let Some(null) = null {
            return builder.fitted_samples(null.samples.clone()).genotypes(Genotypes::open(&self.genotypes, options)?);
        }
        if self.model_genotypes.is_empty() {
            let many_passes = self.plan.computes_pcs(has_pcs);
            return builder.genotypes(Genotypes::open(&self.genotypes, GenotypeOptions { many_passes, ..options })?);
        }
        let for_model = GenotypeOptions { dosages: false, many_passes: true, ..options };
        builder.genotypes_with_model(
            Genotypes::open(&self.genotypes, options)?,
            Genotypes::open(&self.model_genotypes, for_model)?,
        )
    }

    fn require_room_for_pca(&self, out: &OutputDir) -> Result<(), Error> {
        if self.plan.computes_pcs(self.pcs_from.is_some() || self.null_from.is_some()) {
            out.require_free("pca/scores.tsv")?;
        }
        Ok(())
    }

    /// Loads, fits the null model and saves it. The account is that of the whole run.
    pub fn run_null(&self, out: &OutputDir, resources: Resources) -> Result<(NullModel, Account), Error> {
        self.require_room_for_pca(out)?;
        let (null, account) = self.plan.fit_null(&self.load(resources)?, resources)?;
        null.save(out)?;
        Ok((null, account))
    }

    /// Loads, analyses and saves. Rows are written to `out` as they are made.
    pub fn run(&self, out: &OutputDir, resources: Resources) -> Result<Outcome, Error> {
        self.require_room_for_pca(out)?;
        let null = self.null_from.as_deref().map(NullModel::open).transpose()?;
        let mut study = self.load_for(null.as_ref(), resources)?;
        let genotypes = study.genotypes()?.clone();
        let mut tables = Tables::new(out, &genotypes, self.bgzip);
        if self.for_catalog {
            tables = tables.for_catalog(&genotypes);
            self.describe_catalog(&tables, genotypes.chosen_variants(), &mut study.account)?;
        }
        let mut outcome = match &null {
            Some(null) => self.plan.analyze_from(null, &study, &mut tables, resources)?,
            None => self.plan.analyze(&study, &mut tables, resources)?,
        };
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
