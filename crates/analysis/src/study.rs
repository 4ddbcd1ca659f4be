//! One study in memory: its samples, their sheet, and what was measured.

mod builder;
mod genotyped;
mod inheritance;
mod selection;
mod sexes;
mod sheet;

pub use builder::{GenotypeReading, SheetOptions, StudyBuilder};
use eigene_io::{Matrix, SavedPcs, Table};
pub use genotyped::Genotyped;
pub use selection::Selection;
pub use sheet::Sheet;

use crate::account::Account;
use crate::error::{Error, refuse};

/// Data that are ready to analyse. Its samples have been chosen and matched to their sheets, and
/// every part of it has them in the same order.
///
/// An analysis of a matrix works in place, so it takes the study; clone it to keep it.
#[derive(Debug, Clone)]
pub struct Study {
    pub(crate) sheet: Sheet,
    pub(crate) data: Data,
    /// PCs of its samples from an earlier run.
    pub(crate) pcs: Option<SavedPcs>,
    /// Other genotypes of its samples, which stand for the whole genome in a scan.
    pub(crate) model_genotypes: Option<Genotyped>,
    pub(crate) account: Account,
}

#[derive(Debug, Clone)]
pub(crate) enum Data {
    /// Observations in rows, which need no names.
    Table(Table),
    Matrix(Matrix),
    Genotypes(Genotyped),
}

impl Study {
    /// A table or a polars frame with a row for each observation, for `lm` and `ttest`.
    pub fn of_table(table: impl Into<Table>) -> Self {
        let data = Data::Table(table.into());
        Self { sheet: Sheet::default(), data, pcs: None, model_genotypes: None, account: Account::default() }
    }

    /// Begins a study of a matrix or of genotypes.
    pub fn builder() -> StudyBuilder {
        StudyBuilder::default()
    }

    /// The names of the samples. The rows of a table have none.
    pub fn samples(&self) -> &[String] {
        self.sheet.samples()
    }

    /// What is known of the samples.
    pub fn sheet(&self) -> &Sheet {
        &self.sheet
    }

    /// How the data were read, and what was left out.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// The table, which it must have.
    pub fn table(&self) -> Result<&Table, Error> {
        let Data::Table(table) = &self.data else { refuse!("this analysis needs a study of a table") };
        Ok(table)
    }

    /// The matrix, which it must have.
    pub fn matrix(&self) -> Result<&Matrix, Error> {
        let Data::Matrix(matrix) = &self.data else { refuse!("this analysis needs a study of a matrix") };
        Ok(matrix)
    }

    /// The genotypes, which it must have.
    pub fn genotypes(&self) -> Result<&Genotyped, Error> {
        let Data::Genotypes(genotypes) = &self.data else { refuse!("this analysis needs a study of genotypes") };
        Ok(genotypes)
    }

    /// The genotypes from which a scan takes its PCs, its relatives and its mixed model.
    pub fn genome(&self) -> Result<&Genotyped, Error> {
        self.model_genotypes.as_ref().map_or_else(|| self.genotypes(), Ok)
    }
}
