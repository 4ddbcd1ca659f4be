//! The principal components of a matrix or of genotypes.

pub(crate) mod cohort;
mod matrix;
mod outcome;
mod tables;

use std::path::PathBuf;

use eigene_io::{GenotypeOptions, Genotypes, Table, TableOptions, Variants};
use eigene_linalg::Resources;
use eigene_model::genes::ValueKind;
use eigene_model::{Codes, Column, Explained};
use eigene_pca::cohort::Options;
use eigene_pca::matrix::Scale;
pub use outcome::{Cohort, Input, NamedRegion, Outcome, SheetColumn};
pub use tables::variant_table;

use crate::account::{Account, Warning};
use crate::error::{Error, refuse};
use crate::study::{Data, GenotypeReading, Selection, Sheet, SheetOptions, Study, StudyBuilder};

/// Columns of a sheet that are held against the PCs.
const MOST_COLUMNS: usize = 30;

/// A PCA of files.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// A matrix, or genotype files with the same samples.
    pub inputs: Vec<PathBuf>,
    /// Whether the matrix has a row for each sample.
    pub samples_in_rows: bool,
    /// How to read tables.
    pub reading: TableOptions,
    /// How to read genotypes.
    pub genotype_reading: GenotypeReading,
    /// Which samples and features to use.
    pub selection: Selection,
    /// Sheets that describe the samples.
    pub sheets: SheetOptions,
    /// The decomposition.
    pub plan: Plan,
}

/// How to decompose.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// How many PCs, what else to compute, and for genotypes the steps to take.
    pub steps: Options,
    /// Whether a matrix of counts is left as it is.
    pub as_is: bool,
    /// What a matrix's values are.
    pub values: Option<ValueKind>,
    /// What is done with numbers that look like codes for a missing value.
    pub codes: Codes,
    /// What is done to a matrix's rows.
    pub scale: Option<Scale>,
    /// The sheet's column to colour by.
    pub color: Option<String>,
    /// The sheet's columns of numbers that are labels.
    pub factors: Vec<String>,
}

impl Settings {
    /// Whether the inputs are genotypes.
    pub fn takes_genotypes(&self) -> bool {
        self.inputs.len() > 1 || self.inputs.iter().all(|input| Genotypes::main_file(input).is_some())
    }

    /// Opens the inputs, and matches them to the sheets.
    pub fn load(&self, resources: Resources) -> Result<Study, Error> {
        let builder = StudyBuilder::open(&self.sheets, &self.selection, &self.reading)?;
        if self.takes_genotypes() {
            if self.samples_in_rows {
                refuse!("--samples-in-rows is for a matrix");
            }
            let options =
                GenotypeOptions { dosages: false, many_passes: true, ..self.genotype_reading.options(resources) };
            return builder.genotypes(Genotypes::open(&self.inputs, options)?);
        }
        let describing = |table: &Table| {
            self.plan.color.iter().chain(&self.plan.factors).filter_map(|name| table.column(name).ok()).collect()
        };
        builder.open_matrix(&self.inputs[0], &self.reading, self.samples_in_rows.then_some(describing))
    }

    /// Loads and analyses.
    pub fn run(&self, resources: Resources) -> Result<Outcome, Error> {
        self.plan.analyze(self.load(resources)?, resources)
    }
}

impl Plan {
    /// Decomposes a study of a matrix or of genotypes.
    pub fn analyze(&self, study: Study, resources: Resources) -> Result<Outcome, Error> {
        let Study { sheet, data, mut account, .. } = study;
        account.note_counted(Warning::Unlisted, sheet.unlisted());
        // The sex and phenotype of a `.fam` are not held against the PCs unasked.
        let is_described = matches!(data, Data::Matrix(_)) || sheet.has_given() || self.color.is_some();
        let mut columns = if is_described { self.sheet_columns(&sheet)? } else { Vec::new() };
        let mut outcome = match data {
            Data::Genotypes(genotypes) => {
                self.require_no_matrix_options()?;
                cohort::decompose(&genotypes, genotypes.chosen_variants().to_vec(), &self.steps, account, resources)?
            }
            Data::Matrix(matrix) => matrix::decompose(matrix, self, account, resources)?,
            Data::Table(_) => refuse!("a PCA needs a study of a matrix or of genotypes"),
        };
        for column in &mut columns {
            for pc in 0..outcome.scores.ncols() {
                column.explained.push(Explained::new(outcome.scores.col_as_slice(pc), &column.values));
            }
        }
        outcome.columns = columns;
        Ok(outcome)
    }

    /// Only the variants that the filters and the pruning leave of a study of genotypes.
    pub fn select_variants(&self, study: &Study, resources: Resources) -> Result<(Variants, Account), Error> {
        self.require_no_matrix_options()?;
        let mut account = study.account().clone();
        let variants = cohort::select_variants(study.genotypes()?, &self.steps, &mut account, resources)?;
        Ok((variants, account))
    }

    fn require_no_matrix_options(&self) -> Result<(), Error> {
        if self.values.is_some() || self.scale.is_some_and(|scale| scale != Scale::Standard) {
            refuse!("--values and --scale are for a matrix; genotypes are always scaled by their allele frequency");
        }
        Ok(())
    }

    /// The column to colour by, and any others that could go with a PC.
    fn sheet_columns(&self, sheet: &Sheet) -> Result<Vec<SheetColumn>, Error> {
        let read = |place: usize| -> Result<Option<SheetColumn>, Error> {
            let frame = sheet.frame(&[place], &self.factors)?;
            let first = frame.columns().next();
            Ok(first.map(|(name, values)| SheetColumn {
                name: name.into(),
                values: values.clone(),
                explained: Vec::new(),
            }))
        };
        let mut columns = Vec::new();
        let mut others: Vec<usize> = (0..sheet.names().len()).collect();
        if let Some(name) = &self.color {
            if sheet.is_empty() {
                refuse!("--color names a column of a sheet; give the sheet with --samples");
            }
            let color = sheet.place_of(name)?;
            columns.extend(read(color)?);
            others.retain(|&place| place != color);
        }
        if sheet.holds_the_matrix() {
            return Ok(columns);
        }
        for place in others.into_iter().take(MOST_COLUMNS) {
            // A column that nobody asked for is passed over if it cannot be read.
            if let Ok(Some(column)) = read(place)
                && is_informative(&column.values, sheet.samples().len())
            {
                columns.push(column);
            }
        }
        Ok(columns)
    }
}

/// Whether a column varies, and is not a name for each sample.
fn is_informative(column: &Column, samples: usize) -> bool {
    match column {
        Column::Factor(factor) => (2..=samples / 2).contains(&factor.levels().len()),
        Column::Numbers(values) => {
            let mut present = values.iter().filter(|value| !value.is_nan());
            present.next().is_some_and(|first| present.any(|value| value != first))
        }
    }
}
