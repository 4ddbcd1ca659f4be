//! Features × samples matrices.

mod folder;
mod producers;

use std::path::Path;

use eigene_linalg::RowMatrix;
use foldhash::HashSet;

use crate::error::{Error, excerpt};
use crate::matching::SampleNames;
use crate::table::{Notation, Rows, Table, TableOptions};
use crate::text;

/// A matrix whose header has been read, so that its samples can be chosen before its values are.
#[derive(Debug, Clone)]
pub struct MatrixFile {
    table: Table,
    /// Whether the samples are the table's rows, and `values` its columns of features.
    transposed: bool,
    id_column: Option<usize>,
    values: Vec<usize>,
    annotations: Vec<usize>,
    /// Columns in which any mark means that the row is not a real feature.
    rejections: Vec<usize>,
    samples: SampleNames,
    sheet: Option<Table>,
    producer: Option<String>,
}

/// A column that describes the features.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Annotation {
    /// Its name.
    pub name: String,
    /// Its text for each feature.
    pub cells: Vec<String>,
}

/// The values of a matrix, and the names of its rows and columns.
#[derive(Debug, Clone)]
pub struct Matrix {
    /// Each row's ID. They may repeat.
    pub features: Vec<String>,
    /// Each column's name.
    pub samples: Vec<String>,
    /// The other columns that describe the features.
    pub annotations: Vec<Annotation>,
    /// Features × samples, with NaN for a missing value.
    pub values: RowMatrix,
    /// What reading found.
    pub notes: MatrixNotes,
}

/// What reading a matrix found that its user should know.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MatrixNotes {
    /// The program whose output it was taken for, and what followed from that.
    pub producer: Option<String>,
    /// Rows that were left out as totals, decoys or contaminants.
    pub not_features: Vec<String>,
    /// IDs that stand on more than one row.
    pub repeated: Vec<String>,
    /// IDs that look like dates, as a spreadsheet makes of `MARCH1`.
    pub dates: Vec<String>,
}

/// Numeric IDs are whole and never 0, whereas measurements have fractions and counts have zeros.
fn starts_with_values(table: &Table) -> bool {
    let is_value = |cell: &String| cell == "0" || cell.contains(['.', ',']) && !cell.ends_with(".0");
    let name = &table.names()[0];
    !name.is_empty()
        && !producers::is_id(name)
        && table.texts(&[0]).is_ok_and(|cells| {
            let values = cells[0].iter().filter(|cell| is_value(cell)).count();
            values > 1 || values == cells[0].len()
        })
}

impl From<Table> for MatrixFile {
    /// The first column holds the IDs, unless it plainly holds values. Other columns are samples if they hold numbers, unless their
    /// name, such as `Length`, says that they describe the features.
    fn from(table: Table) -> Self {
        let is_sample =
            |&column: &usize| table.looks_numeric(column) && !producers::is_annotation(&table.names()[column]);
        let first_text = (0..table.names().len()).find(|&column| !table.looks_numeric(column));
        let id_column =
            first_text.filter(|&column| column > 1 && is_sample(&0) && starts_with_values(&table)).unwrap_or(0);
        let (values, annotations) = (0..table.names().len()).filter(|&column| column != id_column).partition(is_sample);
        let mut file = Self {
            transposed: false,
            id_column: Some(id_column),
            values,
            annotations,
            rejections: Vec::new(),
            samples: SampleNames::default(),
            sheet: None,
            producer: None,
            table,
        };
        file.name_samples();
        file
    }
}

impl MatrixFile {
    /// Opens a table with features in rows, the output of a known producer, or a folder with a count
    /// file for each sample.
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self, Error> {
        let file: Self = match path.is_dir() {
            true => folder::open(path, options)?,
            false => Table::from_bytes(
                &path.display().to_string(),
                text::read_bytes(path, options.memory)?,
                options,
                |origin, text| producers::open(origin, text, options),
            )?,
        };
        file.checked()
    }

    /// A table with features in rows.
    pub fn new(table: Table) -> Result<Self, Error> {
        Self::from(table).checked()
    }

    fn checked(self) -> Result<Self, Error> {
        let names = &self.samples.names;
        let refuse = |problem: &str| Err(Error::content(self.table.origin(), problem));
        if names.is_empty() {
            return refuse(
                "no column holds numbers; a matrix has IDs in its first column and a column for each sample",
            );
        }
        let is_value = |name: &&String| Notation::could_be_number(name) && name.contains(['.', ',']) || *name == "0";
        if !self.table.names()[0].is_empty()
            && names.iter().all(|name| Notation::could_be_number(name))
            && 2 * names.iter().filter(is_value).count() > names.len()
        {
            return refuse("the first line holds values; a matrix needs a header that names its samples");
        }
        if names.iter().any(String::is_empty) {
            return refuse("a column of numbers has no name");
        }
        require_distinct(self.table.origin(), names)?;
        Ok(self)
    }

    /// A table with a row for each sample. Its columns of numbers are the features, except those in
    /// `described`, and the table is its own sheet.
    pub fn with_samples_in_rows(table: Table, described: &[usize]) -> Result<Self, Error> {
        let is_label = |column: usize| {
            !table.looks_numeric(column) || table.names()[column].is_empty() || producers::is_id(&table.names()[column])
        };
        let (labels, mut values): (Vec<usize>, Vec<usize>) =
            (0..table.names().len()).partition(|&column| is_label(column));
        values.retain(|column| !described.contains(column));
        let texts = table.texts(&[&labels[..], &[0]].concat())?;
        let is_unique = |cells: &Vec<String>| cells.iter().collect::<HashSet<_>>().len() == cells.len();
        let place = texts[..labels.len()].iter().position(is_unique);
        let names = place
            .map_or_else(|| (1..=texts[0].len()).map(|row| row.to_string()).collect(), |place| texts[place].clone());
        if values.is_empty() {
            return Err(Error::content(table.origin(), "no column holds numbers"));
        }
        let samples = SampleNames { names, ..SampleNames::default() };
        Ok(Self {
            transposed: true,
            id_column: None,
            values,
            annotations: Vec::new(),
            rejections: Vec::new(),
            samples,
            sheet: None,
            producer: None,
            table,
        })
    }

    fn name_samples(&mut self) {
        self.samples.names = self.values.iter().map(|&column| self.table.names()[column].clone()).collect();
    }

    /// The samples that it has.
    pub fn samples(&self) -> &SampleNames {
        &self.samples
    }

    /// Whether the table has a row for each sample, and so is its own sheet.
    pub fn has_samples_in_rows(&self) -> bool {
        self.transposed
    }

    /// The sheet that the file holds itself, with a row for each sample in order.
    pub fn own_sheet(&self) -> Option<&Table> {
        if self.transposed { Some(&self.table) } else { self.sheet.as_ref() }
    }

    /// Reads the values of some samples, given in rising order.
    pub fn read(self, samples: &[usize]) -> Result<Matrix, Error> {
        let value_columns: Vec<usize> = if self.transposed {
            self.values.clone()
        } else {
            samples.iter().map(|&sample| self.values[sample]).collect()
        };
        let mut text_columns: Vec<usize> =
            self.id_column.iter().chain(&self.annotations).chain(&self.rejections).copied().collect();
        text_columns.sort_unstable();
        let width = value_columns.len();
        let Rows { values, mut texts } = self.table.read_rows(&value_columns, &text_columns)?;
        if values.is_empty() {
            return Err(Error::content(
                self.table.origin(),
                if width > 0 { "there are no rows below the header" } else { "no sample is left" },
            ));
        }
        let values = RowMatrix::new(values, width);
        let sample_names = samples.iter().map(|&sample| self.samples.names[sample].clone()).collect();
        if self.transposed {
            let values =
                RowMatrix::from_fn(width, samples.len(), |feature, sample| values.row(samples[sample])[feature]);
            let features: Vec<String> =
                value_columns.iter().map(|&column| self.table.names()[column].clone()).collect();
            return Matrix::new(features, sample_names, values);
        }

        let id = self.id_column.unwrap_or(0);
        let text_of = |column: usize| text_columns.partition_point(|&other| other < column);
        let is_feature = |row: &usize| {
            !producers::is_total(&texts[text_of(id)][*row])
                && self.rejections.iter().all(|&column| texts[text_of(column)][*row].is_empty())
        };
        let (kept, others): (Vec<usize>, Vec<usize>) = (0..values.nrows()).partition(is_feature);
        let not_features = others.iter().map(|&row| texts[text_of(id)][row].clone()).collect();
        let mut take = |column: usize| std::mem::take(&mut texts[text_of(column)]);
        let features = take(id);
        let annotations = self
            .annotations
            .iter()
            .map(|&column| Annotation { name: self.table.names()[column].clone(), cells: take(column) })
            .collect();
        let mut matrix = Matrix { features, samples: sample_names, annotations, values, notes: MatrixNotes::default() };
        matrix.keep_rows(&kept);
        Ok(Matrix {
            notes: MatrixNotes { producer: self.producer, not_features, ..MatrixNotes::new(&matrix.features) },
            ..matrix
        })
    }
}

fn require_distinct(origin: &str, samples: &[String]) -> Result<(), Error> {
    let mut seen = HashSet::default();
    match samples.iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::content(
            origin,
            format!("two columns are named {}; each sample needs its own name", excerpt(name)),
        )),
        None => Ok(()),
    }
}

impl Matrix {
    /// A matrix of these values, with an ID for each row and a distinct name for each column.
    pub fn new(features: Vec<String>, samples: Vec<String>, values: RowMatrix) -> Result<Self, Error> {
        if values.nrows() != features.len() || values.ncols() != samples.len() {
            let problem = format!(
                "it has {} rows and {} columns, but {} and {} are named",
                values.nrows(),
                values.ncols(),
                features.len(),
                samples.len()
            );
            return Err(Error::content("the matrix", problem));
        }
        require_distinct("the matrix", &samples)?;
        Ok(Self { notes: MatrixNotes::new(&features), features, samples, annotations: Vec::new(), values })
    }

    /// Keeps only the given samples, which must rise.
    pub fn keep_samples(&mut self, samples: &[usize]) {
        self.values.keep_columns(samples);
        self.samples = samples.iter().map(|&sample| std::mem::take(&mut self.samples[sample])).collect();
    }

    /// Keeps only the given rows, which must rise.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        if rows.len() < self.features.len() {
            self.values.keep_rows(rows);
            for cells in self.annotations.iter_mut().map(|own| &mut own.cells).chain([&mut self.features]) {
                *cells = rows.iter().map(|&row| std::mem::take(&mut cells[row])).collect();
            }
        }
    }
}

impl MatrixNotes {
    fn new(features: &[String]) -> Self {
        let (mut seen, mut reported) =
            (HashSet::with_capacity_and_hasher(features.len(), Default::default()), HashSet::default());
        let repeated = features.iter().filter(|id| !seen.insert(*id) && reported.insert(*id)).cloned().collect();
        Self { repeated, dates: features.iter().filter(|id| is_date(id)).cloned().collect(), ..Self::default() }
    }
}

/// `1-Mar`, `Sep-02`, `2024-03-01` or `3/1/2024`.
fn is_date(id: &str) -> bool {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    if id.len() > 11 || !id.contains(['-', '/']) {
        return false;
    }
    let parts: Vec<&str> = id.split(['-', '/']).collect();
    let numbers = parts.iter().filter(|part| part.len() <= 4 && part.parse::<u16>().is_ok()).count();
    let months = parts.iter().filter(|part| MONTHS.contains(part)).count();
    numbers + months == parts.len() && (months == 1 || parts.len() == 3 && parts.iter().any(|part| part.len() == 4))
}
