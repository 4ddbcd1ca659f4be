//! Sample sheets, joined to the data by ID.

use std::collections::{HashMap, HashSet};

use eigene_io::{Matching, SampleNames, Table};
use eigene_model::{Column, DesignOptions, Formula, Frame, names};

use crate::account::{Account, Choice, Reason, Unit};
use crate::error::{Error, refuse};

/// What is known of a study's samples: the columns of its sheets, and of the one that the data file
/// holds itself, under one set of names.
///
/// A column is read when it is asked for, so one that no analysis uses can hold anything.
#[derive(Debug, Clone, Default)]
pub struct Sheet {
    samples: Vec<String>,
    tables: Vec<Joined>,
    names: Vec<String>,
    /// Where the column of each name is.
    places: Vec<Place>,
    /// How many of the names, from the first, a `.` in a formula stands for.
    ordinary: usize,
}

/// What a table is to the study.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A sheet that the user gave.
    Sheet,
    /// The same, with a trait in each column.
    Traits,
    /// A sheet within the data file.
    Own,
    /// The matrix itself, with a row for each sample.
    Matrix,
}

#[derive(Debug, Clone)]
struct Joined {
    table: Table,
    role: Role,
    /// For each sample of the study, its row.
    rows: Vec<Option<usize>>,
    /// How a given table was matched to all the samples of the data.
    matching: Option<Matching>,
}

#[derive(Debug, Clone, Copy)]
struct Place {
    table: usize,
    column: usize,
}

impl Sheet {
    /// `own` has a row for each sample in order, and yields to a given sheet that has a column of the same name.
    pub(super) fn join(
        given: Vec<(Table, Role)>,
        own: Option<(Table, Role)>,
        samples: &SampleNames,
        id_column: Option<&str>,
        account: &mut Account,
    ) -> Result<Self, Error> {
        let is_alone = given.len() == 1;
        let mut tables = Vec::new();
        for (mut table, role) in given {
            if let Some(whole) = samples.supply_header(&table, if role == Role::Traits { "PHENO" } else { "COVAR" })? {
                account.note(Choice::NoHeader { sheet: whole.origin().into(), columns: whole.names().to_vec() });
                table = whole;
            }
            let id_column = id_column.filter(|name| is_alone || table.column(name).is_ok());
            let matching = Matching::new(&table, samples, id_column)?;
            account.note(Choice::Matched {
                samples: matching.matched().len(),
                sheet: table.origin().into(),
                column: table.names()[matching.column].clone(),
                rule: matching.rule,
            });
            tables.push(Joined { table, role, rows: matching.rows.clone(), matching: Some(matching) });
        }
        if let Some((table, role)) = own {
            tables.push(Joined { table, role, rows: (0..samples.names.len()).map(Some).collect(), matching: None });
        }
        let mut sheet = Self { samples: samples.names.clone(), tables, ..Self::default() };
        sheet.name_columns();
        Ok(sheet)
    }

    /// The ordinary columns come first. The IDs and the file's own columns follow, where their names are free.
    fn name_columns(&mut self) {
        let has_given = self.has_given();
        let mut others = Vec::new();
        for (table, joined) in self.tables.iter().enumerate() {
            let id_column = joined.matching.as_ref().map(|matching| matching.column);
            for (column, name) in joined.table.names().iter().enumerate() {
                let is_id =
                    Some(column) == id_column || ["", "FID", "IID", "SID"].contains(&name.to_uppercase().as_str());
                if is_id || has_given && joined.matching.is_none() {
                    others.push((name, Place { table, column }));
                } else {
                    self.names.push(name.clone());
                    self.places.push(Place { table, column });
                }
            }
        }
        self.ordinary = self.names.len();
        let mut taken: HashSet<String> = self.names.iter().map(|name| name.to_lowercase()).collect();
        for (name, place) in others {
            if taken.insert(name.to_lowercase()) {
                self.names.push(name.clone());
                self.places.push(place);
            }
        }
    }

    /// Keeps only these samples.
    pub(super) fn keep(&mut self, samples: &[usize]) {
        self.samples = samples.iter().map(|&sample| std::mem::take(&mut self.samples[sample])).collect();
        for joined in &mut self.tables {
            joined.rows = samples.iter().map(|&sample| joined.rows[sample]).collect();
        }
    }

    /// Refuses a given sheet with a row for which there are no data.
    pub(super) fn require_data_for_every_row(&self, samples: &SampleNames) -> Result<(), Error> {
        for joined in &self.tables {
            if let Some(matching) = &joined.matching {
                matching.require_all_rows(&joined.table, samples)?;
            }
        }
        Ok(())
    }

    /// Keeps those of `samples` that every given sheet lists, and records who and which rows have no match.
    pub(crate) fn retain_listed(&self, samples: &mut Vec<usize>, account: &mut Account) {
        for joined in &self.tables {
            let Some(matching) = &joined.matching else { continue };
            let origin = joined.table.origin();
            account.set_aside_named(&matching.unmatched_rows, Unit::Row, Reason::NoData(origin.into()));
            let unlisted = samples.extract_if(.., |sample| joined.rows[*sample].is_none());
            let unlisted = unlisted.map(|sample| &self.samples[sample]);
            account.set_aside_named(unlisted, Unit::Sample, Reason::NotInSheet(origin.into()));
        }
    }

    /// How many samples some sheet does not list.
    pub(crate) fn unlisted(&self) -> usize {
        (0..self.samples.len()).filter(|&sample| self.tables.iter().any(|joined| joined.rows[sample].is_none())).count()
    }

    /// The names of the samples.
    pub fn samples(&self) -> &[String] {
        &self.samples
    }

    /// Whether nothing is known of the samples.
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// Whether a sheet was given beside the data.
    pub(crate) fn has_given(&self) -> bool {
        self.tables.iter().any(|joined| joined.matching.is_some())
    }

    /// Whether the features of the matrix are among its columns.
    pub(crate) fn holds_the_matrix(&self) -> bool {
        self.tables.iter().any(|joined| joined.role == Role::Matrix)
    }

    /// The names of the columns that are not IDs.
    pub fn names(&self) -> &[String] {
        &self.names[..self.ordinary]
    }

    /// The places of the traits, if a table of them was given.
    pub(crate) fn trait_columns(&self) -> Option<Vec<usize>> {
        self.tables.iter().find(|joined| joined.role == Role::Traits)?;
        Some((0..self.ordinary).filter(|&column| self.tables[self.places[column].table].role == Role::Traits).collect())
    }

    /// The place of the column with this name.
    pub(crate) fn place_of(&self, name: &str) -> Result<usize, Error> {
        match names::find(name, &self.names) {
            Some(place) => Ok(place),
            None => refuse!("no sheet has a column `{name}`{}", names::hint(name, &self.names)),
        }
    }

    /// One column, with a value for each sample. It is a factor if it holds labels, or is among `factors`.
    pub fn column(&self, name: &str, factors: &[String]) -> Result<Column, Error> {
        Ok(self.frame(&[self.place_of(name)?], factors)?.column(name)?.clone())
    }

    /// As factors, the columns of the given sheets that have one of these names in any case, and can be read.
    pub(super) fn given_columns(&self, wanted: &[&str]) -> Vec<(String, Column)> {
        let mut columns = Vec::new();
        for joined in self.tables.iter().filter(|joined| joined.matching.is_some()) {
            for (place, name) in joined.table.names().iter().enumerate() {
                if wanted.contains(&name.to_lowercase().as_str())
                    && let Ok(frame) = joined.table.frame(&[place], std::slice::from_ref(name))
                {
                    columns.extend(
                        frame.into_columns().map(|(name, column)| (name, column.select(joined.rows.iter().copied()))),
                    );
                }
            }
        }
        columns
    }

    /// Some columns, with a row for each sample.
    pub(crate) fn frame(&self, columns: &[usize], factors: &[String]) -> Result<Frame, Error> {
        self.require_one_owner(columns)?;
        let mut named = Vec::new();
        for (table, joined) in self.tables.iter().enumerate() {
            let places = columns.iter().map(|&column| self.places[column]);
            let wanted: Vec<usize> = places.filter(|place| place.table == table).map(|place| place.column).collect();
            if let Some(matching) = &joined.matching {
                matching.require_lanes_agree(&joined.table, &wanted)?;
            }
            for (name, column) in joined.table.frame(&wanted, factors)?.into_columns() {
                named.push((name, column.select(joined.rows.iter().copied())));
            }
        }
        Ok(Frame::new(named)?.with_row_names(self.samples.clone())?)
    }

    fn require_one_owner(&self, columns: &[usize]) -> Result<(), Error> {
        let wanted: HashMap<&String, usize> =
            columns.iter().map(|&column| (&self.names[column], self.places[column].table)).collect();
        for (name, place) in self.names.iter().zip(&self.places) {
            if wanted.get(name).is_some_and(|&table| table != place.table) {
                refuse!("two sheets have a column `{name}`; rename one");
            }
        }
        Ok(())
    }

    /// The columns that a formula and its options need, with a row for each sample.
    pub fn frame_for(&self, formula: &Formula, options: &DesignOptions) -> Result<Frame, Error> {
        let mut columns = formula.columns(self.names()).or_else(|_| formula.columns(&self.names))?;
        for name in &options.factors {
            columns.push(self.place_of(name)?);
        }
        self.frame(&columns, &[options.factors.clone(), formula.factor_columns()].concat())
    }
}
