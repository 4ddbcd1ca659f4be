//! Telling the IDs, the samples and the annotations of a table apart.

use std::path::Path;

use eigene_linalg::RowMatrix;
use eigene_model::genes::ValueKind;
use foldhash::HashSet;

use super::long::{self, Long};
use super::producers::{Header, Producer, SampleColumns};
use super::strays::stray_rows;
use super::{Annotation, Matrix, MatrixNotes, folder, preamble, require_distinct, words};
use crate::error::Error;
use crate::matching::{SampleNames, are_row_numbers};
use crate::table::{Contents, Notation, Rows, Table, TableOptions};

/// A matrix whose header has been read, so that its samples can be chosen before its values are.
#[derive(Debug, Clone)]
pub struct MatrixFile {
    pub(super) table: Table,
    /// Whether the samples are the table's rows, and `values` its columns of features.
    transposed: bool,
    id_column: usize,
    pub(super) values: Vec<usize>,
    pub(super) annotations: Vec<usize>,
    rejections: Vec<Rejection>,
    /// What has been left out already.
    controls: Vec<String>,
    pub(super) samples: SampleNames,
    pub(super) sheet: Option<Table>,
    pub(super) producer: Option<String>,
    pub(super) kind: Option<ValueKind>,
}

/// A row is no feature if its cell in this column starts with this mark.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rejection {
    pub column: usize,
    pub mark: &'static str,
}

/// Whether a table's first column of numbers cannot hold its IDs, given that a later one holds text.
///
/// Numeric IDs are whole and never 0, whereas measurements have fractions and counts have zeros. Row numbers
/// stand in a column with no name.
fn starts_without_ids(table: &Table, first_text: usize) -> bool {
    let name = &table.names()[0];
    let cells = || table.texts(&[0]).unwrap_or_default().concat();
    if name.is_empty() {
        return first_text == 1 && are_row_numbers(&cells());
    }
    if first_text == 1 || words::is_id(name) || words::is_annotation(name) {
        return false;
    }
    let is_last = first_text + 1 == table.names().len();
    if is_last && words::names_features(&table.names()[first_text]) && !words::names_features(name) {
        return true;
    }
    let is_value = |cell: &&String| *cell == "0" || cell.contains(['.', ',']) && !cell.ends_with(".0");
    let cells = cells();
    cells.iter().filter(is_value).count() >= cells.len().min(2)
}

/// Counts, if the file's name says so and says nothing else.
fn kind_in_name(origin: &str) -> Option<ValueKind> {
    let name = origin.rsplit(['/', '\\']).next()?.to_lowercase();
    let is_derived = ["cpm", "tpm", "pkm", "norm", "log", "vst"].iter().any(|word| name.contains(word));
    (name.contains("count") && !is_derived).then_some(ValueKind::Counts)
}

impl MatrixFile {
    /// Opens a table with features in rows, the output of a known producer, or a folder with a count
    /// file for each sample.
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self, Error> {
        if path.is_dir() {
            return folder::open(path, options)?.checked();
        }
        match Contents::read(path, options)? {
            Contents::Text(text) => preamble::open(&path.display().to_string(), text, options)?.checked(),
            Contents::Columns(table) => Self::new(*table),
        }
    }

    /// A table with features in rows, or that of a known producer.
    pub fn new(table: Table) -> Result<Self, Error> {
        Self::recognize(table)?.checked()
    }

    /// The IDs come first, and the samples start at column `described`.
    pub(super) fn with_columns(table: Table, described: usize) -> Self {
        let mut file = Self {
            transposed: false,
            id_column: 0,
            values: (described..table.names().len()).collect(),
            annotations: (1..described).collect(),
            rejections: Vec::new(),
            controls: Vec::new(),
            samples: SampleNames::default(),
            sheet: None,
            producer: None,
            kind: kind_in_name(table.origin()),
            table,
        };
        file.name_samples();
        file
    }

    /// The first column holds the IDs, unless it plainly does not. Other columns are samples if they hold
    /// numbers, unless their name, such as `Length`, says that they describe the features.
    pub(super) fn plain(table: Table) -> Self {
        let columns = 0..table.names().len();
        let first_text = columns.clone().find(|&column| !table.looks_numeric(column));
        let id_column = first_text.filter(|&column| column > 0 && starts_without_ids(&table, column)).unwrap_or(0);
        let is_row_numbers = |column: usize| column == 0 && table.names()[0].is_empty();
        let (values, annotations) = columns
            .filter(|&column| {
                column != id_column && !is_row_numbers(column) && !words::is_detection_p(&table.names()[column])
            })
            .partition(|&column| table.looks_numeric(column) && !words::is_annotation(&table.names()[column]));
        let mut file = Self { id_column, values, annotations, ..Self::with_columns(table, 1) };
        file.name_samples();
        file
    }

    pub(super) fn recognize(table: Table) -> Result<Self, Error> {
        let names = table.names().to_vec();
        let header = Header::new(&names);
        let file = Self::plain(table);
        if let Some(producer) = header.producer() {
            return file.arranged_by(producer, &header);
        }
        long::refuse_unknown(&file.table, file.id_column, &file.annotations, file.values.len())?;
        Ok(file)
    }

    fn arranged_by(mut self, producer: &Producer, header: &Header) -> Result<Self, Error> {
        self.id_column = producer.ids.iter().find_map(|name| header.find(name)).unwrap_or(self.id_column);
        self.annotations = producer.annotations.iter().filter_map(|name| header.find(name)).collect();
        let rejection = |&(name, mark): &(&str, &'static str)| Some(Rejection { column: header.find(name)?, mark });
        self.rejections = producer.rejections.iter().filter_map(rejection).collect();
        let mut source = String::new();
        match producer.samples {
            SampleColumns::Named(patterns) => {
                let (values, names): (Vec<usize>, Vec<String>) = header.samples(patterns).into_iter().unzip();
                if let Some(&first) = values.first() {
                    source = format!(", from columns such as `{}`", self.table.names()[first]);
                    self.values = values;
                    self.name_samples();
                    self.samples.aliases = std::mem::replace(&mut self.samples.names, names);
                }
            }
            SampleColumns::Rest => {
                self.values.retain(|column| !self.annotations.contains(column));
                self.name_samples();
            }
            SampleColumns::Long { sample, value } => {
                let [sample, value] = [sample, value].map(|name| header.find(name).unwrap_or(0));
                let long = Long {
                    id: self.id_column,
                    sample,
                    value,
                    annotations: &self.annotations,
                    rejections: &self.rejections,
                };
                let (wide, controls) = long.widen(&self.table)?;
                self = Self { controls, ..Self::with_columns(wide, 1 + self.annotations.len()) };
            }
        }
        Ok(Self { producer: Some(format!("{}{source}", producer.name)), kind: Some(producer.kind), ..self })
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
        if names.iter().any(|name| name.to_lowercase().contains("unmethylated")) {
            return refuse("these are methylated and unmethylated signals; use the series' matrix of beta values");
        }
        require_distinct(self.table.origin(), names)?;
        Ok(self)
    }

    /// A table with a row for each sample. Its columns of numbers are the features, except those in
    /// `described`, and the table is its own sheet.
    pub fn with_samples_in_rows(table: Table, described: &[usize]) -> Result<Self, Error> {
        let is_label = |column: usize| {
            !table.looks_numeric(column) || table.names()[column].is_empty() || words::is_id(&table.names()[column])
        };
        let (labels, mut values): (Vec<usize>, Vec<usize>) =
            (0..table.names().len()).partition(|&column| is_label(column));
        values.retain(|column| !described.contains(column));
        let is_unique = |cells: &Vec<String>| cells.iter().collect::<HashSet<_>>().len() == cells.len();
        let numbered = || (1..=table.rows()).map(|row| row.to_string()).collect();
        let names = table.texts(&labels)?.into_iter().find(is_unique).unwrap_or_else(numbered);
        if values.is_empty() {
            return Err(Error::content(table.origin(), "no column holds numbers"));
        }
        let samples = SampleNames { names, ..SampleNames::default() };
        Ok(Self { transposed: true, values, samples, ..Self::with_columns(table, 1) })
    }

    pub(super) fn name_samples(&mut self) {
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

    /// The matrix of some samples with every row, and which rows are marked as no features.
    fn read_all(&self, samples: &[usize]) -> Result<(Matrix, Vec<bool>), Error> {
        let mut value_columns = self.values.clone();
        let mut text_columns = Vec::new();
        if !self.transposed {
            value_columns = samples.iter().map(|&sample| self.values[sample]).collect();
            text_columns.push(self.id_column);
            text_columns.extend(&self.annotations);
            text_columns.extend(self.rejections.iter().map(|rejection| rejection.column));
        }
        let width = value_columns.len();
        let Rows { values, texts } = self.table.read_rows(&value_columns, &text_columns)?;
        if values.is_empty() {
            let problem = if width > 0 { "there are no rows below the header" } else { "no sample is left" };
            return Err(Error::content(self.table.origin(), problem));
        }
        let mut values = RowMatrix::new(values, width);
        let name = |&column: &usize| self.table.names()[column].clone();
        let mut texts = texts.into_iter();
        let features = texts.next().unwrap_or_else(|| value_columns.iter().map(name).collect());
        if self.transposed {
            values = RowMatrix::from_fn(width, samples.len(), |feature, sample| values.row(samples[sample])[feature]);
        }
        let annotations = self
            .annotations
            .iter()
            .zip(&mut texts)
            .map(|(column, cells)| Annotation { name: name(column), cells })
            .collect();
        let mut is_marked = vec![false; features.len()];
        for (rejection, cells) in self.rejections.iter().zip(texts) {
            for (is_marked, cell) in is_marked.iter_mut().zip(cells) {
                *is_marked |= cell.starts_with(rejection.mark);
            }
        }
        let samples = samples.iter().map(|&sample| self.samples.names[sample].clone()).collect();
        Ok((Matrix { features, samples, annotations, values, notes: MatrixNotes::default() }, is_marked))
    }

    /// Reads the values of some samples, given in rising order.
    pub fn read(self, samples: &[usize]) -> Result<Matrix, Error> {
        let (mut matrix, mut is_stray) = self.read_all(samples)?;
        let has_many = matrix.is_assay();
        for (is_stray, id) in is_stray.iter_mut().zip(&matrix.features) {
            *is_stray |= (has_many || !self.transposed) && words::is_total(id) || has_many && words::is_description(id);
        }
        if self.producer.is_none() {
            for row in stray_rows(&matrix.values) {
                is_stray[row] = true;
            }
        }
        let (others, kept): (Vec<usize>, Vec<usize>) = (0..is_stray.len()).partition(|&row| is_stray[row]);
        let mut not_features = self.controls;
        not_features.extend(others.iter().map(|&row| matrix.features[row].clone()));
        matrix.keep_rows(&kept);
        matrix.notes = MatrixNotes {
            producer: self.producer,
            kind: self.kind,
            not_features,
            ..MatrixNotes::new(&matrix.features)
        };
        Ok(matrix)
    }
}
