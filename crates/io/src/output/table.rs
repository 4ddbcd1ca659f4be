//! Tables of results, as TSV, Parquet or xlsx.

use std::borrow::Cow;
use std::io::Write;

use eigene_linalg::MatRef;
use eigene_model::PValue;
use eigene_model::names::thousands;
use polars::prelude::{Column, DataFrame, ParquetWriter};
use rayon::prelude::*;
use rust_xlsxwriter::{Workbook, XlsxError};

use serde::{Serialize, Serializer};

use super::OutputDir;
use super::number::{p_value_text, push_number, push_p_value};
use crate::error::{Error, Remedy};

/// Significant digits in text.
const DIGITS: usize = 10;
/// Cells that one task turns into text.
const CELLS_PER_TASK: usize = 1 << 14;

/// The format of a table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// Tab-separated text, with `NA` for a missing value.
    #[default]
    Tsv,
    /// Parquet. A p-value below the smallest normal `f64` is stored as that.
    Parquet,
    /// An Excel workbook, in which text is always a text cell.
    Xlsx,
}

/// One value of a table.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell<'a> {
    /// Text, written as it is.
    Text(Cow<'a, str>),
    /// A number; NaN is missing.
    Number(f64),
    /// A whole number.
    Count(u64),
    /// A p-value.
    P(PValue),
}

macro_rules! cell_from {
    ($($kind:ty => |$value:ident| $cell:expr,)*) => {$(
        impl<'a> From<$kind> for Cell<'a> {
            fn from($value: $kind) -> Self {
                $cell
            }
        }
    )*};
}

cell_from! {
    &'a str => |text| Self::Text(text.into()),
    &'a String => |text| Self::Text(text.into()),
    String => |text| Self::Text(text.into()),
    f64 => |value| Self::Number(value),
    usize => |count| Self::Count(count as u64),
    u64 => |count| Self::Count(count),
    PValue => |p| Self::P(p),
}

type Cells<'a> = Box<dyn Fn(usize) -> Cell<'a> + Send + Sync + 'a>;

/// A table whose cells are fetched as they are written.
pub struct ResultTable<'a> {
    rows: usize,
    names: Vec<String>,
    columns: Vec<Cells<'a>>,
}

/// In JSON a number keeps every digit, a missing one is `null`, and a p-value too small for an `f64`
/// is still written in full.
impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Text(ref text) => serializer.serialize_str(text),
            Self::Number(value) => serializer.serialize_f64(value),
            Self::Count(count) => serializer.serialize_u64(count),
            Self::P(p) if p.ln() < -700.0 => serde_json::value::RawValue::from_string(p_value_text(p, 12))
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer),
            Self::P(p) => serializer.serialize_f64(p.value()),
        }
    }
}

/// A list with an object for each row.
impl Serialize for ResultTable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.rows).map(|row| self.object(row)))
    }
}

struct Object<'t, 'a>(&'t ResultTable<'a>, usize);

impl Serialize for Object<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.names.iter().zip(self.0.row(self.1)))
    }
}

/// Appends text as one cell of a tab-separated line.
pub(super) fn push_text(out: &mut Vec<u8>, text: &str) {
    if text.bytes().any(|byte| matches!(byte, b'\t' | b'\n' | b'\r' | b'"')) {
        out.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}

impl<'a> ResultTable<'a> {
    /// A table of this many rows and no columns yet.
    pub fn new(rows: usize) -> Self {
        Self { rows, names: Vec::new(), columns: Vec::new() }
    }

    /// Adds a column, whose cell in each row is `cell(row)`.
    pub fn with<C: Into<Cell<'a>>>(
        mut self,
        name: impl Into<String>,
        cell: impl Fn(usize) -> C + Send + Sync + 'a,
    ) -> Self {
        self.names.push(name.into());
        self.columns.push(Box::new(move |row| cell(row).into()));
        self
    }

    /// Adds the columns of a matrix under these names.
    pub fn with_matrix(self, names: impl IntoIterator<Item = impl Into<String>>, matrix: MatRef<'a, f64>) -> Self {
        names
            .into_iter()
            .zip(matrix.col_iter())
            .fold(self, |table, (name, column)| table.with(name, move |row| column[row]))
    }

    /// The table without the columns of these names.
    pub fn without(self, names: &[&str]) -> Self {
        let (names, columns) =
            self.names.into_iter().zip(self.columns).filter(|(name, _)| !names.contains(&name.as_str())).unzip();
        Self { rows: self.rows, names, columns }
    }

    /// The table of these rows.
    pub fn select(self, rows: Vec<usize>) -> Self {
        let rows = std::sync::Arc::new(rows);
        let mut table = Self::new(rows.len());
        for (name, cells) in self.names.into_iter().zip(self.columns) {
            let rows = rows.clone();
            table = table.with(name, move |row| cells(rows[row]));
        }
        table
    }

    /// The table with some columns renamed, each pair being an old name and a new.
    pub fn renamed(mut self, pairs: &[(&str, &str)]) -> Self {
        for name in &mut self.names {
            *name = pairs.iter().find(|(old, _)| old == name).map_or(name.as_str(), |(_, new)| new).to_owned();
        }
        self
    }

    /// One row as a map from names to cells, to serialize.
    pub fn object(&self, row: usize) -> impl Serialize {
        Object(self, row)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The cells of one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = Cell<'a>> {
        self.columns.iter().map(move |cells| cells(row))
    }

    /// Writes the table as `stem` with the format's ending.
    pub fn save(&self, out: &OutputDir, stem: &str, format: Format) -> Result<(), Error> {
        match format {
            Format::Tsv => out.write(&format!("{stem}.tsv"), |file| self.write_tsv(file)),
            Format::Parquet => out.write(&format!("{stem}.parquet"), |file| self.write_parquet(file)),
            Format::Xlsx if self.rows >= 1 << 20 || self.columns.len() > 1 << 14 => {
                let size = format!("{} rows and {} columns", thousands(self.rows), thousands(self.columns.len()));
                Err(Error::content(format!("{stem}.xlsx"), format!("{size} do not fit a sheet of 1,048,576 by 16,384"))
                    .mended_by(Remedy::OtherFormat))
            }
            Format::Xlsx => out
                .write(&format!("{stem}.xlsx"), |file| file.write_all(&self.to_xlsx().map_err(std::io::Error::other)?)),
        }
    }

    /// Writes the table as tab-separated text with a header.
    pub fn write_tsv(&self, out: &mut (impl Write + Send)) -> std::io::Result<()> {
        let push_line = |text: &mut Vec<u8>, cells: &mut dyn Iterator<Item = Cell>| {
            for cell in cells {
                match cell {
                    Cell::Text(cell) => push_text(text, &cell),
                    Cell::Number(value) => push_number(text, value, DIGITS),
                    Cell::Count(count) => text.extend_from_slice(itoa::Buffer::new().format(count).as_bytes()),
                    Cell::P(p) => push_p_value(text, p, DIGITS),
                }
                text.push(b'\t');
            }
            text.pop();
            text.push(b'\n');
        };
        let mut header = Vec::new();
        push_line(&mut header, &mut self.names.iter().map(Cell::from));
        out.write_all(&header)?;
        let rows_per_task = CELLS_PER_TASK.div_ceil(self.columns.len().max(1));
        let lines = |&start: &usize| {
            let mut text = Vec::with_capacity(18 * CELLS_PER_TASK);
            (start..self.rows.min(start + rows_per_task)).for_each(|row| push_line(&mut text, &mut self.row(row)));
            text
        };
        // One batch is written while the next is made.
        let mut write = |texts: Vec<Vec<u8>>| texts.iter().try_for_each(|text| out.write_all(text));
        let mut ready = Vec::new();
        for starts in Vec::from_iter((0..self.rows).step_by(rows_per_task)).chunks(8 * rayon::current_num_threads()) {
            let (written, made) = rayon::join(|| write(ready), || starts.par_iter().map(lines).collect());
            written?;
            ready = made;
        }
        write(ready)
    }

    fn write_parquet(&self, out: &mut (impl Write + Send)) -> std::io::Result<()> {
        let mut taken = std::collections::HashSet::new();
        let column = |(name, cells): (&String, &Cells)| {
            // An annotation may share a result's name, which Parquet does not allow.
            let name = (0..)
                .map(|primes| format!("{name}{}", "_".repeat(primes)))
                .find(|name| taken.insert(name.clone()))
                .unwrap_or_default()
                .into();
            let cells = || (0..self.rows).map(cells);
            let number = |cell| match cell {
                Cell::Number(value) => value,
                Cell::Count(count) => count as f64,
                Cell::P(p) => p.value().clamp(f64::MIN_POSITIVE, 1.0),
                Cell::Text(_) => f64::NAN,
            };
            match cells().next() {
                Some(Cell::Text(_)) => Column::new(
                    name,
                    cells()
                        .map(|cell| if let Cell::Text(text) = cell { text.into_owned() } else { String::new() })
                        .collect::<Vec<_>>(),
                ),
                Some(Cell::Count(_)) => Column::new(name, cells().map(|cell| number(cell) as i64).collect::<Vec<_>>()),
                _ => Column::new(
                    name,
                    cells().map(|cell| Some(number(cell)).filter(|value| !value.is_nan())).collect::<Vec<_>>(),
                ),
            }
        };
        let frame = DataFrame::new_infer_height(self.names.iter().zip(&self.columns).map(column).collect());
        frame.and_then(|mut frame| ParquetWriter::new(out).finish(&mut frame)).map(drop).map_err(std::io::Error::other)
    }

    fn to_xlsx(&self) -> Result<Vec<u8>, XlsxError> {
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet();
        sheet
            .write_row_with_format(0, 0, &self.names, &rust_xlsxwriter::Format::new().set_bold())?
            .set_freeze_panes(1, 1)?;
        for (row, line) in (0..self.rows).zip(1..) {
            for (cell, column) in self.row(row).zip(0..) {
                match cell {
                    Cell::Text(text) => sheet.write_string(line, column, text)?,
                    Cell::Count(count) => sheet.write_number(line, column, count as f64)?,
                    Cell::Number(value) if value.is_finite() => sheet.write_number(line, column, value)?,
                    Cell::P(p) if p.ln() > -700.0 => sheet.write_number(line, column, p.value())?,
                    Cell::P(p) if !p.is_missing() => sheet.write_string(line, column, p_value_text(p, DIGITS))?,
                    _ => sheet,
                };
            }
        }
        workbook.save_to_buffer()
    }
}
