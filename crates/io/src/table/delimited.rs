//! The rows of a text table, in pieces that polars splits into cells.

use std::ops::Range;
use std::sync::Arc;

use eigene_model::names::count;
use polars::prelude::_csv_read_internal::read_chunk;
use polars::prelude::{CsvParseOptions, DataFrame, DataType, PlSmallStr, PolarsResult, Schema, SchemaRef};
use rayon::prelude::*;

use super::layout::Layout;
use super::records::{Record, Records, is_regular, write_record};
use crate::error::Error;

/// Bytes in a piece: enough that polars' cost for each column is small, and few enough that the
/// cells are still in the cache when they are read as numbers.
const PIECE_PER_COLUMN: usize = 1 << 10;
const SMALLEST_PIECE: usize = 256 << 10;
const LARGEST_PIECE: usize = 4 << 20;

/// A text table in which every row has been found to have the right number of cells.
#[derive(Debug, Clone)]
pub(super) struct Delimited {
    text: String,
    pub layout: Layout,
    pieces: Vec<Piece>,
    /// Every cell as text.
    schema: SchemaRef,
}

/// Whole rows, as lines that polars reads as [`Records`] does.
#[derive(Debug, Clone)]
struct Piece {
    lines: Lines,
    rows: usize,
}

#[derive(Debug, Clone)]
enum Lines {
    AsWritten(Range<usize>),
    Rewritten(String),
}

/// The end of the line that holds `place`, past its line break.
fn end_of_line(text: &str, place: usize) -> usize {
    let rest = text.as_bytes().get(place..).unwrap_or_default();
    memchr::memchr(b'\n', rest).map_or(text.len(), |offset| place + offset + 1)
}

impl Delimited {
    /// Checks the structure of each row. `origin` names the text in messages.
    pub fn new(origin: &str, text: String, layout: Layout) -> Result<Self, Error> {
        let name = |place: usize| PlSmallStr::from(itoa::Buffer::new().format(place));
        let schema: Schema = (0..layout.width).map(|place| (name(place), DataType::String)).collect();
        let mut table = Self { text, layout, pieces: Vec::new(), schema: Arc::new(schema) };
        table.pieces = table.cut(origin)?;
        Ok(table)
    }

    fn cut(&self, origin: &str) -> Result<Vec<Piece>, Error> {
        let size = (self.layout.width * PIECE_PER_COLUMN).clamp(SMALLEST_PIECE, LARGEST_PIECE);
        let mut spans = Vec::new();
        let mut position = self.layout.start;
        while position < self.text.len() {
            let end = end_of_line(&self.text, position + size);
            spans.push(position..end);
            position = end;
        }
        let regular_rows: Vec<Option<usize>> = spans.par_iter().map(|span| self.regular_rows(span.clone())).collect();

        // A quoted cell may carry the last record of one span into the next.
        let mut pieces = Vec::new();
        let mut position = self.layout.start;
        for (span, regular_rows) in spans.into_iter().zip(regular_rows) {
            if let Some(rows) = regular_rows
                && position == span.start
            {
                position = span.end;
                pieces.push(Piece { lines: Lines::AsWritten(span), rows });
            } else {
                pieces.push(self.rewrite(origin, &mut position, span.end)?);
            }
        }
        pieces.retain(|piece| piece.rows > 0);
        Ok(pieces)
    }

    fn is_regular(&self, line: &str) -> bool {
        let Layout { separator, width, extent, .. } = self.layout;
        let line = line.strip_suffix('\n').unwrap_or(line).as_bytes();
        let ends_empty = || line.trim_ascii_end().ends_with(&vec![separator; width - extent]);
        is_regular(line, separator, width) && (width == extent || ends_empty())
    }

    /// The number of lines in a span, if all are regular.
    fn regular_rows(&self, span: Range<usize>) -> Option<usize> {
        let mut rows = 0;
        let mut position = span.start;
        while position < span.end {
            let end = end_of_line(&self.text, position);
            if !self.is_regular(&self.text[position..end]) {
                return None;
            }
            rows += 1;
            position = end;
        }
        Some(rows)
    }

    /// The records that start from `position` up to `end`, as regular lines. `position` moves past them.
    fn rewrite(&self, origin: &str, position: &mut usize, end: usize) -> Result<Piece, Error> {
        let mut lines = String::new();
        let mut rows = 0;
        while *position < end {
            let line = &self.text[*position..end_of_line(&self.text, *position)];
            if self.is_regular(line) {
                lines.push_str(line);
                rows += 1;
                *position += line.len();
                continue;
            }
            let Some(mut record) = self.records(*position, 0).next() else { break };
            if self.is_row(&record) {
                self.require_width(origin, &record)?;
                record.cells.resize(self.layout.width, "".into());
                write_record(&mut lines, self.layout.separator, &record.cells);
                rows += 1;
            }
            *position = record.span.end;
        }
        Ok(Piece { lines: Lines::Rewritten(lines), rows })
    }

    fn require_width(&self, origin: &str, record: &Record) -> Result<(), Error> {
        let extent = self.layout.extent;
        let (found, cause) = if record.cells.len() < extent {
            (record.cells.len(), "write NA for a missing value, and remove notes below the table")
        } else if record.extent() > extent {
            (record.extent(), "a cell that holds the separator needs quotes")
        } else {
            return Ok(());
        };
        let line = self.text[..record.span.start].matches('\n').count() + 1;
        Err(Error::at_line(
            origin,
            line,
            format!("this row has {} where the table has {extent}; {cause}", count(found, "cell")),
        ))
    }

    fn records(&self, position: usize, line: usize) -> Records<'_> {
        Records { text: &self.text, separator: self.layout.separator, position, line }
    }

    fn is_row(&self, record: &Record) -> bool {
        record.extent() > 0 && !(record.is_comment() && record.cells.len() != self.layout.width)
    }

    /// The line on which a row starts.
    pub fn line_of(&self, row: usize) -> Option<usize> {
        let mut rows = self.records(self.layout.start, self.layout.start_line).filter(|record| self.is_row(record));
        rows.nth(row).map(|record| record.line)
    }

    /// The first cells of every column.
    pub fn first_cells(&self, rows: usize) -> Vec<Vec<String>> {
        let mut columns = vec![Vec::new(); self.layout.cells.len()];
        for record in self.records(self.layout.start, 0).filter(|record| self.is_row(record)).take(rows) {
            for (cells, &place) in columns.iter_mut().zip(&self.layout.cells) {
                cells.extend(record.cells.get(place).map(ToString::to_string));
            }
        }
        columns
    }

    pub fn with_header_as_row(&self, origin: &str) -> Result<Self, Error> {
        let start = self.layout.header_start;
        let start_line = self.text[..start].matches('\n').count() + 1;
        Self::new(origin, self.text.clone(), Layout { start, start_line, ..self.layout.clone() })
    }

    /// The number of rows in each piece.
    pub fn piece_rows(&self) -> impl Iterator<Item = usize> {
        self.pieces.iter().map(|piece| piece.rows)
    }

    /// The types under which polars reads some columns straight to numbers.
    pub fn with_numbers(&self, columns: impl Iterator<Item = usize>) -> SchemaRef {
        let mut schema = Schema::clone(&self.schema);
        for column in columns {
            schema.set_dtype_at_index(self.layout.cells[column], DataType::Float64);
        }
        schema.into()
    }

    /// The cells of one piece in some columns, which must rise. They have the types of `typed` if all
    /// of them can, and else are text, for [`Notation`](super::Notation) to judge.
    pub fn parse(&self, piece: usize, columns: &[usize], typed: &SchemaRef) -> PolarsResult<DataFrame> {
        self.parse_as(piece, columns, typed).or_else(|_| self.parse_as(piece, columns, &self.schema))
    }

    fn parse_as(&self, piece: usize, columns: &[usize], schema: &SchemaRef) -> PolarsResult<DataFrame> {
        let lines = match &self.pieces[piece].lines {
            Lines::AsWritten(span) => &self.text[span.clone()],
            Lines::Rewritten(lines) => lines,
        };
        let places: Vec<usize> = columns.iter().map(|&column| self.layout.cells[column]).collect();
        let options = CsvParseOptions::default().with_separator(self.layout.separator);
        let rows = self.pieces[piece].rows;
        // This is the step that polars' own readers take on each of their threads. Taking it on
        // ours lets each piece go from text to rows while it is in the cache.
        read_chunk(lines.as_bytes(), &options, schema, false, &places, 0, rows, None, usize::MAX, lines.len(), Some(0))
    }
}
