//! Working out from its first lines how a text table is laid out.

use std::collections::HashMap;

use super::TableOptions;
use super::cells::Notation;
use super::header::Shape;
use super::records::{Record, Records};
use crate::error::Error;
use crate::text::numbered_lines;

/// Records looked at, beside comments. A wide table needs fewer, so bytes are limited too.
const LOOK: usize = 200;
const LOOK_BYTES: usize = 1 << 18;
const LEAST_LOOK: usize = 6;
/// Cells that a line may hold.
const MOST_COLUMNS: usize = 2_000_000;

/// Where the table is in its text, and how it is written.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub separator: u8,
    /// Cells in each row, and how many of them belong to columns.
    pub width: usize,
    pub extent: usize,
    /// For each column, its name and the place of its cell.
    pub names: Vec<String>,
    pub cells: Vec<usize>,
    /// Whether most of the column's first cells are numbers.
    pub numeric: Vec<bool>,
    pub header_start: usize,
    /// Where the first row is.
    pub start: usize,
    pub start_line: usize,
    pub notation: Notation,
}

/// The first records, with blank ones dropped.
fn first_records(text: &str, separator: u8) -> Vec<Record<'_>> {
    let (mut records, mut rows, mut bytes) = (Vec::new(), 0, 0);
    for record in Records::new(text, separator).filter(|record| record.extent() > 0) {
        if !record.is_comment() {
            (rows, bytes) = (rows + 1, bytes + record.span.len());
        }
        records.push(record);
        if rows >= LOOK || rows >= LEAST_LOOK && bytes >= LOOK_BYTES || records.len() > 20 * LOOK {
            break;
        }
    }
    records
}

/// The commonest number of cells in the later records, and the share of them that have it.
fn usual_width(records: &[Record]) -> (usize, f64) {
    let mut rows: Vec<&Record> = records.iter().filter(|record| !record.is_comment()).collect();
    if rows.is_empty() {
        rows = records.iter().collect();
    }
    let later = &rows[rows.len() / 3..];
    let mut counts = HashMap::new();
    later.iter().for_each(|record| *counts.entry(record.cells.len()).or_insert(0usize) += 1);
    let (count, width) = counts.into_iter().map(|(width, count)| (count, width)).max().unwrap_or((0, 1));
    (width, count as f64 / later.len().max(1) as f64)
}

/// Tab, semicolon, comma or spaces: the first that splits most rows alike. A table of one column gets a tab.
fn choose_separator(text: &str) -> u8 {
    let splits = |&separator: &u8| {
        let records = first_records(text, separator);
        let (width, share) = usual_width(&records);
        let first = records.iter().find(|record| !record.is_comment()).map_or(0, |record| record.cells.len());
        // `height` above `1,5` is one column with decimal commas, and not two with row names.
        let is_one_number =
            |record: &Record| record.cells.len() == 1 || Notation::could_be_number(text[record.span.clone()].trim());
        width > 1 && share >= 0.5 && !(first == 1 && records.iter().all(is_one_number))
    };
    b"\t;, ".iter().copied().find(splits).unwrap_or(b'\t')
}

/// For each place, whether most of the cells there that are not missing could be numbers.
fn numeric_places(rows: &[Record], width: usize, notation: &Notation) -> Vec<bool> {
    /// More rows would rarely change the verdict, and reading settles it anyway.
    const ROWS: usize = 40;
    let vote = |cell: &str| match notation.value(cell) {
        Some(value) => i32::from(!value.is_nan()),
        None if Notation::could_be_number(cell) => 1,
        None => -1,
    };
    let rows = || rows.iter().rev().filter(|row| !row.is_comment() || row.cells.len() == width).take(ROWS);
    (0..width)
        .map(|place| rows().filter_map(|row| row.cells.get(place)).map(|cell| vote(cell)).sum::<i32>() >= 0)
        .collect()
}

impl Layout {
    pub fn new(origin: &str, text: &str, separator: Option<u8>, options: &TableOptions) -> Result<Self, Error> {
        let is_huge = |line: &str| {
            line.len() > MOST_COLUMNS && line.bytes().filter(|byte| b"\t;, ".contains(byte)).count() >= MOST_COLUMNS
        };
        if let Some((line, _)) = numbered_lines(text).take(LEAST_LOOK).find(|(_, line)| is_huge(line)) {
            return Err(Error::at_line(origin, line, "a table may have 2,000,000 columns; put the features in rows"));
        }
        let known = separator.is_some();
        let separator = separator.unwrap_or_else(|| choose_separator(text));
        let records = first_records(text, separator);
        if records.is_empty() {
            return Err(Error::content(origin, "the file is empty"));
        }
        let plain = Notation::new(super::Decimal::Point, options.missing.clone());
        let (width, _) = usual_width(&records);
        let rows_extent =
            records.iter().filter(|record| record.cells.len() == width).map(Record::extent).max().unwrap_or(width);
        let place = if known {
            0
        } else {
            let numeric = numeric_places(&records[records.len() / 3..], width, &plain);
            Shape { extent: rows_extent, numeric: &numeric }.find_header(&records)
        };
        let (header, rows) = (&records[place], &records[place + 1..]);

        let mut names: Vec<String> =
            header.cells[..header.extent()].iter().map(|name| name.replace(['\n', '\t'], " ")).collect();
        names[0] = names[0].trim_start_matches('#').trim_start().into();
        let is_empty = |place: usize| rows.iter().all(|row| row.cells.get(place).is_none_or(|cell| cell.is_empty()));
        // R writes no name over its row names.
        if header.cells.len() + 1 == width && !is_empty(width - 1) {
            names.insert(0, String::new());
        }
        let extent = names.len().max(if header.cells.len() >= width { rows_extent } else { 0 });
        let width = if rows.is_empty() { extent } else { width.max(extent) };
        names.resize(extent, String::new());
        let numeric = numeric_places(rows, width, &plain);
        let cells: Vec<usize> = (0..extent).filter(|&place| !names[place].is_empty() || !is_empty(place)).collect();
        let among_numbers = || {
            rows.iter()
                .flat_map(|row| row.cells.iter().zip(&numeric))
                .filter(|(_, numeric)| **numeric)
                .map(|(cell, _)| &**cell)
        };
        Ok(Self {
            separator,
            width,
            extent,
            names: cells.iter().map(|&place| names[place].clone()).collect(),
            numeric: cells.iter().map(|&place| numeric[place]).collect(),
            cells,
            header_start: header.span.start,
            start: header.span.end,
            start_line: header.line + text[header.span.clone()].matches('\n').count(),
            notation: match options.decimal {
                Some(decimal) => Notation::new(decimal, options.missing.clone()),
                None => Notation::infer(among_numbers().take(4000), separator, options.missing.clone()),
            },
        })
    }
}
