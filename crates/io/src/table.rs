//! Tables as people have them.

mod cells;
mod delimited;
mod frame;
mod layout;
mod plain;
mod records;
mod workbook;

use std::borrow::Cow;
use std::io::Cursor;
use std::path::Path;

pub use cells::Decimal;
pub(crate) use cells::Notation;
use delimited::Delimited;
use eigene_model::names;
use layout::Layout;
pub(crate) use plain::Rows;
use polars::prelude::{DataFrame, DataType, IpcReader, ParquetReader, PolarsResult, SerReader};
use rayon::prelude::*;
pub(crate) use records::{Records, write_record};

use crate::error::{Error, Remedy, excerpt};
use crate::text;

/// How to read a table, where it does not tell by itself.
#[derive(Debug, Clone)]
pub struct TableOptions {
    /// The cells that are missing beside empty ones. By default `NA`, `N/A`, `NaN`, `.` and `#N/A`.
    pub missing: Option<Vec<String>>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The most bytes that a file may hold once decompressed.
    pub memory: usize,
}

impl Default for TableOptions {
    fn default() -> Self {
        Self { missing: None, decimal: None, sheet: None, memory: usize::MAX }
    }
}

/// A table whose header is known and whose columns are parsed when asked for.
///
/// Text may be separated by tabs, semicolons, commas or runs of spaces, be compressed, and have a
/// title or comments above its header. What cannot be read in just one way is an error.
#[derive(Debug, Clone)]
pub struct Table {
    origin: String,
    names: Vec<String>,
    notation: Notation,
    body: Body,
}

#[derive(Debug, Clone)]
enum Body {
    Text(Box<Delimited>),
    Columns(DataFrame),
}

/// How a column is to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Want {
    Numbers,
    Text,
}

/// Some rows of the wanted columns, in the order of the table.
pub(crate) struct Part<'a> {
    pub rows: usize,
    pub numbers: Vec<Cow<'a, [f64]>>,
    pub texts: Vec<Vec<&'a str>>,
}

/// Why reading stopped.
pub(crate) enum Stop {
    /// A column that was wanted as numbers holds something else.
    NotANumber {
        column: usize,
        row: usize,
        cell: String,
    },
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Table {
    /// Opens a file, or standard input for `-`. The format is told from the contents.
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self, Error> {
        Self::from_bytes(
            &path.display().to_string(),
            text::read_bytes(path, options.memory)?,
            options,
            |origin, text| Self::from_text(origin, text, options),
        )
    }

    /// `from_text` is given the contents if they are text or a workbook.
    pub(crate) fn from_bytes<T: From<Self>>(
        origin: &str,
        bytes: Vec<u8>,
        options: &TableOptions,
        from_text: impl FnOnce(&str, String) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let columns = match &bytes[..] {
            [b'P', b'A', b'R', b'1', 0..32, ..] => ParquetReader::new(Cursor::new(bytes)).finish(),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => IpcReader::new(Cursor::new(bytes)).finish(),
            [b'P', b'K', 3, 4, ..] => {
                return from_text(origin, workbook::to_text(origin, bytes, options.sheet.as_deref())?);
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(Error::content(origin, "this is an old or encrypted Excel file; save it as xlsx"));
            }
            _ => return from_text(origin, text::decode(origin, bytes)?),
        };
        let columns =
            columns.map_err(|cause| Error::content(origin, format!("the file is cut short or damaged ({cause})")))?;
        Ok(Self::from_polars(origin, columns, options).into())
    }

    /// A table in text whose lines end in `\n`. `origin` names it in messages.
    pub fn from_text(origin: &str, text: String, options: &TableOptions) -> Result<Self, Error> {
        Self::with_separator(origin, text, None, options)
    }

    /// With a separator given, the first line that holds anything is the header.
    pub(crate) fn with_separator(
        origin: &str,
        text: String,
        separator: Option<u8>,
        options: &TableOptions,
    ) -> Result<Self, Error> {
        let layout = Layout::new(origin, &text, separator, options)?;
        Ok(Self {
            origin: origin.into(),
            names: layout.names.clone(),
            notation: layout.notation.clone(),
            body: Body::Text(Delimited { text, layout }.into()),
        })
    }

    /// A table of these named columns of text.
    pub(crate) fn from_columns<S: AsRef<str>>(
        origin: &str,
        columns: &[(String, Vec<S>)],
        options: &TableOptions,
    ) -> Result<Self, Error> {
        let mut text = String::new();
        write_record(&mut text, b'\t', columns.iter().map(|(name, _)| name));
        (0..columns[0].1.len()).for_each(|row| {
            write_record(&mut text, b'\t', columns.iter().map(|(_, cells)| cells.get(row).map_or("", S::as_ref)))
        });
        Self::with_separator(
            origin,
            text,
            Some(b'\t'),
            &TableOptions { decimal: Some(Decimal::Point), ..options.clone() },
        )
    }

    /// A table of a polars frame. Its columns of numbers stay numbers, and the rest are read as text.
    pub fn from_polars(origin: &str, columns: DataFrame, options: &TableOptions) -> Self {
        let names = columns.get_column_names().into_iter().map(|name| name.to_string()).collect();
        Self {
            origin: origin.into(),
            names,
            notation: Notation::new(options.decimal.unwrap_or(Decimal::Point), options.missing.clone()),
            body: Body::Columns(columns),
        }
    }

    /// What messages call it.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The names of the columns. One with no header, such as R's row names, has an empty name.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The place of the column with this name, or of the only one that has it in another case.
    pub fn column(&self, name: &str) -> Result<usize, Error> {
        names::find(name, &self.names).ok_or_else(|| {
            Error::content(&self.origin, format!("there is no column `{name}`{}", names::hint(name, &self.names)))
        })
    }

    /// Whether a column's first cells are mostly numbers.
    pub fn looks_numeric(&self, column: usize) -> bool {
        match &self.body {
            Body::Text(text) => text.layout.numeric[column],
            Body::Columns(columns) => columns.columns()[column].dtype().is_primitive_numeric(),
        }
    }

    /// The cells of some columns exactly as written, but for spaces around them. `NA` is an ID here.
    pub fn texts(&self, columns: &[usize]) -> Result<Vec<Vec<String>>, Error> {
        let mut rising = columns.to_vec();
        rising.sort_unstable();
        rising.dedup();
        let mut texts = vec![Vec::new(); columns.len()];
        let keep = |parts: &[Part]| {
            for (text, column) in texts.iter_mut().zip(columns) {
                let place = rising.partition_point(|other| other < column);
                text.extend(parts.iter().flat_map(|part| &part.texts[place]).map(|&cell| cell.to_owned()));
            }
        };
        self.read(&rising.iter().map(|&column| (column, Want::Text)).collect::<Vec<_>>(), keep)
            .map_err(|stop| self.explain(stop, Remedy::MarkMissing))?;
        Ok(texts)
    }

    /// No fewer than the rows.
    pub(crate) fn most_rows(&self) -> usize {
        match &self.body {
            Body::Text(text) => text.most_rows(),
            Body::Columns(columns) => columns.height(),
        }
    }

    /// An error about a row, counting from 0.
    pub(crate) fn error_in_row(&self, row: usize, problem: String) -> Error {
        match &self.body {
            Body::Text(text) => {
                Error::Content { origin: self.origin.clone(), line: text.line_of(row), problem, remedy: None }
            }
            Body::Columns(_) => Error::content(format!("{}, row {}", self.origin, row + 1), problem),
        }
    }

    /// `remedy` is for a cell that is a number under neither decimal mark.
    pub(crate) fn explain(&self, stop: Stop, remedy: Remedy) -> Error {
        let (column, row, cell) = match stop {
            Stop::NotANumber { column, row, cell } => (excerpt(&self.names[column]), row, cell),
            Stop::Failed(error) => return error,
        };
        if Notation::could_be_number(&cell) {
            let problem = format!("the decimal mark of {} in column {column} is not clear", excerpt(&cell));
            return self.error_in_row(row, problem).mended_by(Remedy::ChooseDecimal);
        }
        self.error_in_row(row, format!("{} in column {column} is not a number; correct it", excerpt(&cell)))
            .mended_by(remedy)
    }

    /// Calls `sink` with each batch of rows of the wanted columns, which must rise.
    pub(crate) fn read(&self, wanted: &[(usize, Want)], mut sink: impl FnMut(&[Part])) -> Result<(), Stop> {
        let mut rows_before = 0;
        let mut take = |mut batch: DataFrame| {
            let pieces: Vec<DataFrame> = batch.split_chunks().collect();
            let parts: Vec<Result<Part, Stop>> = pieces.par_iter().map(|piece| self.part(piece, wanted)).collect();
            let mut good = Vec::new();
            for part in parts {
                let part = part.map_err(|stop| match stop {
                    Stop::NotANumber { column, row, cell } => Stop::NotANumber { column, row: rows_before + row, cell },
                    failed => failed,
                })?;
                rows_before += part.rows;
                good.push(part);
            }
            sink(&good);
            Ok(())
        };
        match &self.body {
            _ if wanted.is_empty() => Ok(()),
            Body::Text(text) => text.for_each_batch(&self.origin, wanted, take),
            Body::Columns(columns) => {
                let cast = |&(column, want): &(usize, Want)| {
                    let as_numbers =
                        want == Want::Numbers && self.looks_numeric(column) && self.notation.suits_polars();
                    columns.columns()[column]
                        .cast(if as_numbers { &DataType::Float64 } else { &DataType::String })
                        .map(|column| column.rechunk())
                };
                let batch = wanted.iter().map(cast).collect::<PolarsResult<_>>().and_then(DataFrame::new_infer_height);
                take(batch.map_err(|cause| Error::content(&self.origin, cause))?)
            }
        }
    }

    fn part<'a>(&self, piece: &'a DataFrame, wanted: &[(usize, Want)]) -> Result<Part<'a>, Stop> {
        let mut part = Part { rows: piece.height(), numbers: Vec::new(), texts: Vec::new() };
        for (values, &(column, want)) in piece.columns().iter().zip(wanted) {
            if let Ok(numbers) = values.f64() {
                part.numbers.push(
                    numbers.cont_slice().map_or_else(
                        |_| numbers.iter().map(|value| value.unwrap_or(f64::NAN)).collect(),
                        Cow::Borrowed,
                    ),
                );
                continue;
            }
            let cells = values
                .str()
                .map_err(|cause| Error::content(&self.origin, cause))?
                .iter()
                .map(|cell| cell.unwrap_or_default().trim());
            match want {
                Want::Text => part.texts.push(cells.collect()),
                Want::Numbers => {
                    let value = |(row, cell): (usize, &str)| {
                        self.notation.value(cell).ok_or_else(|| Stop::NotANumber { column, row, cell: cell.into() })
                    };
                    part.numbers.push(cells.enumerate().map(value).collect::<Result<_, _>>()?);
                }
            }
        }
        Ok(part)
    }
}
