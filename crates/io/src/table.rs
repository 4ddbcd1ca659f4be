//! Tables as people have them.

mod arrow;
mod cells;
mod delimited;
mod frame;
mod header;
mod labels;
mod layout;
mod part;
mod records;
mod workbook;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use cells::Decimal;
pub(crate) use cells::Notation;
use delimited::Delimited;
use eigene_model::names;
use foldhash::{HashMap, HashSet};
use layout::Layout;
use part::{NotANumber, Part};
use polars::prelude::{DataFrame, PolarsResult};
use rayon::prelude::*;
pub(crate) use records::{Records, write_record};

use crate::error::{Error, Remedy, excerpt};
use crate::text;

/// Cells of a polars frame that one task reads, unless that is fewer rows than this.
const CELLS_PER_PART: usize = 1 << 16;
const LEAST_ROWS_PER_PART: usize = 128;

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
    /// The columns that the file says are factors, each with its levels in order if it gives them.
    factors: HashMap<String, Vec<String>>,
}

#[derive(Debug, Clone)]
enum Body {
    Text(Arc<Delimited>),
    Columns(DataFrame),
}

impl From<DataFrame> for Table {
    fn from(columns: DataFrame) -> Self {
        Self::from_polars("the data frame", columns, &TableOptions::default())
    }
}

/// Columns of numbers, row by row, and columns of text.
pub(crate) struct Rows {
    pub values: Vec<f64>,
    pub texts: Vec<Vec<String>>,
}

/// What a file holds.
pub(crate) enum Contents {
    /// Text, or a workbook's sheet as text.
    Text(String),
    Columns(Box<Table>),
}

impl Contents {
    pub fn read(path: &Path, options: &TableOptions) -> Result<Self, Error> {
        let origin = &path.display().to_string();
        let bytes = text::read_bytes(path, options.memory)?;
        let columns = match &bytes[..] {
            [b'P', b'A', b'R', b'1', 0..32, ..] => arrow::Columns::of_parquet(bytes),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => arrow::Columns::of_arrow(bytes),
            [b'P', b'K', 3, 4, ..] => {
                return workbook::to_text(origin, bytes, options.sheet.as_deref()).map(Self::Text);
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(Error::content(origin, "this is an old or encrypted Excel file; save it as xlsx"));
            }
            _ => return text::decode(origin, bytes).map(Self::Text),
        };
        match columns.and_then(|columns| columns.into_table(origin, options)) {
            Ok(table) => Ok(Self::Columns(table.into())),
            Err(cause) => Err(Error::content(origin, format!("the file is cut short or damaged ({cause})"))),
        }
    }
}

impl Table {
    /// Opens a file, or standard input for `-`. The format is told from the contents.
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self, Error> {
        match Contents::read(path, options)? {
            Contents::Text(text) => Self::from_text(&path.display().to_string(), text, options),
            Contents::Columns(table) => Ok(*table),
        }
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
            body: Body::Text(Delimited::new(origin, text, layout)?.into()),
            factors: HashMap::default(),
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

    /// A table of a polars frame. Its columns of numbers stay numbers, an `Enum` keeps the order of its
    /// levels, and the rest are read as text.
    pub fn from_polars(origin: &str, columns: DataFrame, options: &TableOptions) -> Self {
        let names = columns.get_column_names().into_iter().map(|name| name.to_string()).collect();
        Self {
            origin: origin.into(),
            names,
            notation: Notation::new(options.decimal.unwrap_or(Decimal::Point), options.missing.clone()),
            body: Body::Columns(columns),
            factors: HashMap::default(),
        }
    }

    pub(crate) fn declare_factor(&mut self, column: &str, levels: Vec<String>) {
        self.factors.insert(column.into(), levels);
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
            Body::Columns(columns) => columns.columns()[column].dtype().is_numeric(),
        }
    }

    /// The cells of some columns exactly as written, but for spaces around them. `NA` is an ID here.
    pub fn texts(&self, columns: &[usize]) -> Result<Vec<Vec<String>>, Error> {
        Ok(self.read_rows(&[], columns)?.texts)
    }

    /// The first cells of every column.
    pub(crate) fn first_cells(&self, rows: usize) -> Result<Vec<Vec<String>>, Error> {
        match &self.body {
            Body::Text(text) => Ok(text.first_cells(rows)),
            Body::Columns(columns) => {
                let first = Self { body: Body::Columns(columns.head(Some(rows))), ..self.clone() };
                first.texts(&Vec::from_iter(0..self.names.len()))
            }
        }
    }

    /// A text table whose header is in truth its first row, under these names.
    pub(crate) fn with_header(&self, names: Vec<String>) -> Result<Option<Self>, Error> {
        let Body::Text(text) = &self.body else { return Ok(None) };
        let body = Body::Text(text.with_header_as_row(&self.origin)?.into());
        Ok(Some(Self { names, body, ..self.clone() }))
    }

    /// The number of rows below the header.
    pub fn rows(&self) -> usize {
        self.parts().last().map_or(0, |part| part.end)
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
    fn explain(&self, fault: &NotANumber, remedy: Remedy) -> Error {
        let cell = excerpt(&fault.cell);
        let column = excerpt(&self.names[fault.column]);
        if Notation::could_be_number(&fault.cell) {
            let problem = format!("the decimal mark of {cell} in column {column} is not clear");
            return self.error_in_row(fault.row, problem).mended_by(Remedy::ChooseDecimal);
        }
        self.error_in_row(fault.row, format!("{cell} in column {column} is not a number; correct it")).mended_by(remedy)
    }

    /// Some columns as numbers, and some as text. Each task turns its own part from columns into rows.
    pub(crate) fn read_rows(&self, number_columns: &[usize], text_columns: &[usize]) -> Result<Rows, Error> {
        let width = number_columns.len();
        let mut values = vec![0.0; self.rows() * width];
        let mut unclaimed = &mut values[..];
        let outs = self.parts().iter().filter_map(|rows| unclaimed.split_off_mut(..rows.len() * width)).collect();
        let read = |part: &Part, out: &mut [f64]| {
            let mut faults = Vec::new();
            for (place, &column) in number_columns.iter().enumerate() {
                faults.extend(part.numbers(column, out[place..].iter_mut().step_by(width))?);
            }
            let mut texts = Vec::new();
            for &column in text_columns {
                let mut cells = Vec::with_capacity(part.rows());
                part.texts(column, |cell| cells.push(cell.to_owned()))?;
                texts.push(cells);
            }
            Ok((texts, faults.into_iter().min_by_key(|fault| fault.row)))
        };
        let mut texts = vec![Vec::new(); text_columns.len()];
        for (cells, fault) in self.map_parts(number_columns, text_columns, outs, read)? {
            if let Some(fault) = fault {
                return Err(self.explain(&fault, Remedy::MarkMissing));
            }
            for (text, cells) in texts.iter_mut().zip(cells) {
                text.extend(cells);
            }
        }
        Ok(Rows { values, texts })
    }

    /// The rows of each part. None is empty.
    fn parts(&self) -> Vec<Range<usize>> {
        match &self.body {
            Body::Text(text) => {
                let mut parts: Vec<Range<usize>> = Vec::new();
                for rows in text.piece_rows() {
                    let start = parts.last().map_or(0, |part| part.end);
                    parts.push(start..start + rows);
                }
                parts
            }
            Body::Columns(columns) => {
                let step = (CELLS_PER_PART / columns.width().max(1)).max(LEAST_ROWS_PER_PART);
                (0..columns.height()).step_by(step).map(|start| start..columns.height().min(start + step)).collect()
            }
        }
    }

    /// Calls `read` in parallel on some columns of each part, with that part's entry of `outs`.
    fn map_parts<O: Send, T: Send>(
        &self,
        number_columns: &[usize],
        text_columns: &[usize],
        outs: Vec<O>,
        read: impl Fn(&Part, O) -> PolarsResult<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        let mut columns = [number_columns, text_columns].concat();
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        columns.sort_unstable();
        columns.dedup();
        let as_text: HashSet<&usize> = text_columns.iter().collect();
        let plain_numbers =
            number_columns.iter().filter(|column| self.notation.is_usual() && !as_text.contains(column));
        let typed = match &self.body {
            Body::Text(text) => text.with_numbers(plain_numbers.copied()),
            Body::Columns(whole) => whole.schema().clone(),
        };
        let read_part = |(place, (rows, out)): (usize, (Range<usize>, O))| {
            let cells = match &self.body {
                Body::Text(text) => text.parse(place, &columns, &typed)?,
                Body::Columns(whole) => {
                    let slice = |&column: &usize| whole.columns()[column].slice(rows.start as i64, rows.len());
                    DataFrame::new(rows.len(), columns.iter().map(slice).collect())?
                }
            };
            read(&Part { first_row: rows.start, columns: &columns, cells, notation: &self.notation }, out)
        };
        let parts: PolarsResult<Vec<T>> = self.parts().into_par_iter().zip(outs).enumerate().map(read_part).collect();
        parts.map_err(|cause| Error::content(&self.origin, cause))
    }
}
