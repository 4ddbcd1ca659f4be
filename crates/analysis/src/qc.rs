//! The checks of a cohort, as a scan would make them, without a scan.

use std::path::PathBuf;

use eigene_io::output::Format;
use eigene_io::{GenotypeOptions, Genotypes, OutputDir, TableOptions};
use eigene_linalg::{Mat, Resources};
use eigene_model::scan::{Batch, LEAST_QUALITY, MinusNine, Scan, Tester, Trait, TraitOptions, VariantLimits};
use eigene_model::{Column, Factor};

use crate::account::{Account, Choice, Warning};
use crate::checks::{SampleChecks, SampleLimits, VariantTally, describe_conflicts};
use crate::error::{Error, refuse};
use crate::gwas::ancestry::{Ancestry, obstacle};
use crate::gwas::cohort::Cohort;
use crate::gwas::phenotypes::Described;
use crate::gwas::scanned::Scanned;
use crate::gwas::{Sink, Tables};
use crate::pca::{self, Input};
use crate::study::{GenotypeReading, Selection, Sheet, SheetOptions, Study, StudyBuilder};

/// Columns that are taken for the trait unasked, if every sample has a value.
const USUAL_TRAITS: [&str; 2] = ["status", "phenotype"];
/// Columns of the sheets in which duplicates are compared.
const MOST_COMPARED: usize = 100;

/// The checks of files, into a folder.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// Genotype files with the same samples.
    pub genotypes: Vec<PathBuf>,
    /// Sheets with the sexes and traits.
    pub sheets: SheetOptions,
    /// How to read tables.
    pub reading: TableOptions,
    /// How to read genotypes.
    pub genotype_reading: GenotypeReading,
    /// Which samples and variants to check.
    pub selection: Selection,
    /// Whether the table of variants is compressed.
    pub bgzip: bool,
    /// The checks.
    pub plan: Plan,
}

/// What to check.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The checks of samples.
    pub sample_limits: SampleLimits,
    /// Those of variants, which are made in the samples that pass.
    pub variant_limits: VariantLimits,
    /// The lowest imputation quality of a variant.
    pub least_quality: f64,
    /// The column that missing calls must not depend on; by default a complete `status` or `phenotype`.
    pub trait_name: Option<String>,
}

/// The finished checks.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// Those of the samples.
    pub samples: SampleChecks,
    /// A summary of those of the variants, whose rows have gone to the sink.
    pub variants: VariantTally,
    /// The limits of those.
    pub variant_limits: VariantLimits,
    /// The PCA that gave the ancestry and the relatives.
    pub pca: pca::Outcome,
    /// What was assumed, and what failed.
    pub account: Account,
    keep_list: Vec<String>,
}

impl Settings {
    /// Opens the genotypes, and matches them to the sheets.
    pub fn load(&self, resources: Resources) -> Result<Study, Error> {
        let builder = StudyBuilder::open(&self.sheets, &self.selection, &self.reading)?;
        let options = GenotypeOptions { many_passes: true, ..self.genotype_reading.options(resources) };
        builder.genotypes(Genotypes::open(&self.genotypes, options)?)
    }

    /// Loads, analyses and saves.
    pub fn run(&self, out: &OutputDir, resources: Resources) -> Result<Outcome, Error> {
        for name in ["samples.tsv", "keep.txt", "pca/scores.tsv"] {
            out.require_free(name)?;
        }
        let study = self.load(resources)?;
        let mut tables = Tables::of_checks(out, study.genotypes()?, self.bgzip);
        let outcome = self.plan.analyze(&study, &mut tables, resources)?;
        outcome.save(out)?;
        Ok(outcome)
    }
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            sample_limits: SampleLimits::default(),
            variant_limits: VariantLimits::default(),
            least_quality: LEAST_QUALITY,
            trait_name: None,
        }
    }
}

impl Plan {
    /// Checks a study of genotypes. Each variant's checks go to `sink`.
    pub fn analyze(&self, study: &Study, sink: &mut impl Sink, resources: Resources) -> Result<Outcome, Error> {
        let genotypes = study.genotypes()?;
        let mut account = study.account().clone();
        account.note_counted(Warning::NotInSheet, study.sheet().unlisted());
        let described = self.describe(study.sheet(), &mut account)?;
        if let Some(cause) = obstacle(genotypes) {
            account.note(Warning::NotGenomeWide(cause));
        }
        let ancestry = Ancestry::of_genome(genotypes, &self.sample_limits.pca_steps(&self.variant_limits), resources)?;

        let mut cohort = Cohort::new(study, described, &ancestry.scores)?;
        describe_differences(study.sheet(), &ancestry.related.duplicates, &mut account);
        cohort.check(study, &ancestry, self.sample_limits, &mut account)?;
        let (Some(samples), Some(pca)) = (cohort.checks, ancestry.pca) else { refuse!("no sample was checked") };

        let scanned = Scanned::new(genotypes, cohort.samples, sink);
        let rules = scanned.rules(self.variant_limits, self.least_quality)?;
        let scan = Scan::of_checks(cohort.phenotypes, &scanned.ploidies, rules);
        let variants = check_variants(&scan, &scanned, sink, resources)?;
        variants.describe(self.variant_limits, &mut account);
        let keep_list = samples.keep_list(genotypes);
        Ok(Outcome { samples, variants, variant_limits: self.variant_limits, pca, account, keep_list })
    }

    /// Every sample, with the trait or else with one that does not vary.
    fn describe(&self, sheet: &Sheet, account: &mut Account) -> Result<Described, Error> {
        let count = sheet.samples().len();
        let found = match &self.trait_name {
            Some(name) => Some(read_trait(sheet, name)?),
            None => usual_trait(sheet, account),
        };
        if let Some(found) = &found {
            account.note(Choice::MissingnessBy(found.name.clone()));
        }
        Ok(Described {
            samples: (0..count).collect(),
            covariates: Mat::ones(count, 1),
            inputs: Vec::new(),
            traits: vec![found.unwrap_or_else(|| Trait::quantitative("", vec![0.0; count]))],
        })
    }
}

/// A column that is named like a trait, if it varies and every sample has it.
fn usual_trait(sheet: &Sheet, account: &mut Account) -> Option<Trait> {
    let is_there = |name: &&str| sheet.names().iter().any(|column| column.eq_ignore_ascii_case(name));
    for name in USUAL_TRAITS.into_iter().filter(is_there) {
        match read_trait(sheet, name) {
            Ok(found) if found.samples() == sheet.samples().len() && found.range()[0] < found.range()[1] => {
                return Some(found);
            }
            Ok(_) => {}
            Err(cause) => account.note(Warning::UnreadableTrait(cause.to_string())),
        }
    }
    None
}

fn read_trait(sheet: &Sheet, name: &str) -> Result<Trait, Error> {
    let mut column = sheet.column(name, &[])?;
    MinusNine::Judge.apply(name, &mut column)?;
    // Whether 0, 1 and 2 are codes or amounts matters little to a check, so `qc` does not ask.
    match Trait::from_column(name, &column, &TraitOptions::default()) {
        Err(eigene_model::Error::AmbiguousTrait(_)) => {
            let options =
                TraitOptions { trait_type: eigene_model::scan::TraitType::Quantitative, ..Default::default() };
            Ok(Trait::from_column(name, &column, &options)?)
        }
        read => Ok(read?),
    }
}

/// Records the duplicates that differ in a column of the sheets.
fn describe_differences(sheet: &Sheet, duplicates: &[[usize; 2]], account: &mut Account) {
    if duplicates.is_empty() {
        return;
    }
    let readable = sheet.names().iter().filter_map(|name| Some((name, sheet.column(name, &[]).ok()?)));
    let mut columns: Vec<(&str, Factor)> = Vec::new();
    for (name, column) in readable.take(MOST_COMPARED) {
        let factor = column.to_factor();
        let is_id = matches!(column, Column::Factor(_)) && 2 * factor.levels().len() > sheet.samples().len();
        // A `.fam` has its phenotype under several names.
        if !is_id && columns.iter().all(|(_, earlier)| *earlier != factor) {
            columns.push((name, factor));
        }
    }
    let differences = |[first, second]: [usize; 2]| {
        let differs = |factor: &Factor| factor.code(first).zip(factor.code(second)).is_some_and(|(a, b)| a != b);
        columns.iter().filter(|(_, factor)| differs(factor)).map(|(name, _)| *name).collect()
    };
    describe_conflicts(duplicates, sheet.samples(), differences, account);
}

fn check_variants<S: Sink>(
    scan: &Scan,
    scanned: &Scanned,
    sink: &mut S,
    resources: Resources,
) -> Result<VariantTally, Error> {
    sink.begin(&[], true)?;
    let mut tally = VariantTally::default();
    let prepare =
        |batch: Batch| (VariantTally::of(batch.checks), sink.prepare(std::iter::empty(), scanned.check_rows(batch)));
    let keep = |_, batches: Vec<(VariantTally, S::Piece)>| {
        let mut pieces = Vec::new();
        for (more, piece) in batches {
            tally.join(&more);
            pieces.push(piece);
        }
        sink.append(0, pieces)
    };
    Tester.stream(scan, &scanned.source(), 0..scanned.variants.len(), resources, prepare, keep)?;
    sink.finish()?;
    Ok(tally)
}

impl Outcome {
    /// Writes `samples.tsv`, `keep.txt`, `relatives.tsv`, and under `pca/` the PCA, which a scan can use.
    pub fn save(&self, out: &OutputDir) -> Result<(), Error> {
        self.samples.save(&self.keep_list, out, "")?;
        if let Input::Genotypes(cohort) = &self.pca.input {
            self.pca.pair_table(cohort).save(out, "relatives", Format::Tsv)?;
        }
        self.pca.save(out, "pca/", Format::Tsv)
    }
}
