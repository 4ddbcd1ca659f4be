//! Sample sheets, joined to the data by ID.

use std::path::PathBuf;

use eigene_io::{Matching, NameRule, SampleNames, Table, TableOptions};
use eigene_model::{DesignOptions, Formula, Frame, names};

use super::{Account, Error, refuse};

/// Which sheets describe the samples.
#[derive(Debug, Clone, Default)]
pub struct SheetOptions {
    /// The sheets.
    pub paths: Vec<PathBuf>,
    /// Their column of IDs, where it cannot be told.
    pub id_column: Option<String>,
}

/// The columns of some sheets, and of the one that the data file holds itself, under one set of names.
pub(super) struct Sheets<'a> {
    samples: &'a SampleNames,
    tables: Vec<(Table, Matching)>,
    /// How many of the tables the user gave.
    given: usize,
    names: Vec<String>,
    /// For each name, its table and its column there.
    places: Vec<(usize, usize)>,
    /// How many of the names, from the first, a `.` in a formula stands for.
    ordinary: usize,
}

impl<'a> Sheets<'a> {
    /// `own` has a row for each sample in order, and yields to a given sheet that has a column of the same name.
    pub fn open(
        options: &SheetOptions,
        own: Option<Table>,
        samples: &'a SampleNames,
        reading: &TableOptions,
        account: &mut Account,
    ) -> Result<Self, Error> {
        let mut tables = Vec::new();
        for path in &options.paths {
            let table = Table::open(path, reading)?;
            let matching = Matching::new(
                &table,
                samples,
                options.id_column.as_deref().filter(|name| options.paths.len() == 1 || table.column(name).is_ok()),
            )?;
            let column = Some(table.names()[matching.column].as_str())
                .filter(|name| !name.is_empty())
                .map_or("its row names".into(), |name| format!("column {name}"));
            let how = match matching.rule {
                NameRule::Exact => "",
                NameRule::Mangled => ", once both are rewritten as R rewrites names",
                NameRule::FileStem => ", without folders and file endings",
            };
            account.choose(format!(
                "matched {} to {} by {column}{how}",
                names::count(matching.matched().len(), "sample"),
                table.origin()
            ));
            tables.push((table, matching));
        }
        let given = tables.len();
        let in_order = Matching {
            rows: (0..samples.names.len()).map(Some).collect(),
            column: usize::MAX,
            rule: NameRule::Exact,
            unmatched_rows: Vec::new(),
        };
        tables.extend(own.map(|table| (table, in_order)));

        let columns = tables
            .iter()
            .enumerate()
            .flat_map(|(sheet, (table, _))| (0..table.names().len()).map(move |column| (sheet, column)));
        let name = |&(sheet, column): &(usize, usize)| tables[sheet].0.names()[column].clone();
        let is_ordinary = |place: &(usize, usize)| {
            place.0 < given.max(1)
                && place.1 != tables[place.0].1.column
                && !["", "FID", "IID"].contains(&name(place).as_str())
        };
        let (mut places, others): (Vec<_>, Vec<_>) = columns.partition(is_ordinary);
        let (ordinary, mut taken) = (
            places.len(),
            places.iter().map(|place| name(place).to_lowercase()).collect::<std::collections::HashSet<_>>(),
        );
        places.extend(others.into_iter().filter(|place| taken.insert(name(place).to_lowercase())));
        Ok(Self { samples, names: places.iter().map(name).collect(), tables, given, places, ordinary })
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// The names of the columns that are not IDs.
    pub fn ordinary_names(&self) -> &[String] {
        &self.names[..self.ordinary]
    }

    /// The places of the last given sheet's columns that are not IDs.
    pub fn columns_of_last(&self) -> Vec<usize> {
        (0..self.ordinary).filter(|&name| self.places[name].0 + 1 == self.given).collect()
    }

    pub fn column(&self, name: &str) -> Result<usize, Error> {
        match names::find(name, &self.names) {
            Some(place) => Ok(place),
            None => refuse!("no sheet has a column `{name}`{}", names::hint(name, &self.names)),
        }
    }

    /// Of `samples`, those that every given sheet has. With `strict`, a row with no sample is an error.
    pub fn described(&self, samples: &[usize], strict: bool, account: &mut Account) -> Result<Vec<usize>, Error> {
        let mut samples = samples.to_vec();
        for (table, matching) in &self.tables[..self.given] {
            if strict {
                matching.require_all_rows(table, self.samples)?;
            }
            account.set_aside_named(
                &matching.unmatched_rows,
                "row",
                format!("of {} that the data do not have", table.origin()),
            );
            let unlisted = samples
                .extract_if(.., |sample| matching.rows[*sample].is_none())
                .map(|sample| &self.samples.names[sample]);
            account.set_aside_named(unlisted, "sample", format!("that {} does not list", table.origin()));
        }
        Ok(samples)
    }

    /// Some columns, with a row for each of `samples`.
    pub fn frame(&self, columns: &[usize], factors: &[String], samples: &[usize]) -> Result<Frame, Error> {
        let mut joined = Vec::new();
        for (sheet, (table, matching)) in self.tables.iter().enumerate() {
            let own: Vec<usize> = columns
                .iter()
                .map(|&name| self.places[name])
                .filter(|place| place.0 == sheet)
                .map(|place| place.1)
                .collect();
            let elsewhere = |name: &&String| {
                self.names.iter().zip(&self.places).any(|(other, place)| other == *name && place.0 != sheet)
            };
            if let Some(name) =
                own.iter().map(|&column| &table.names()[column]).filter(|_| self.given > 1).find(elsewhere)
            {
                refuse!("two sheets have a column `{name}`; rename one");
            }
            joined.extend(matching.arrange(&table.frame(&own, factors)?, samples));
        }
        Ok(Frame::new(joined)?
            .with_row_names(samples.iter().map(|&sample| self.samples.names[sample].clone()).collect())?)
    }

    /// The columns that a formula and its options need.
    pub fn frame_for(&self, formula: &Formula, options: &DesignOptions, samples: &[usize]) -> Result<Frame, Error> {
        let mut columns = formula.columns(self.ordinary_names()).or_else(|_| formula.columns(&self.names))?;
        for name in &options.factors {
            columns.push(self.column(name)?);
        }
        self.frame(&columns, &[options.factors.clone(), formula.factor_columns()].concat(), samples)
    }
}
