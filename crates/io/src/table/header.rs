//! Finding the header of a text table, below any title, comments and notes.

use super::cells::{Decimal, Notation};
use super::records::Record;

/// What the rows of a table look like.
pub(super) struct Shape<'a> {
    /// The number of cells in a row, up to the last that any row fills.
    pub extent: usize,
    /// For each place in a row, whether it mostly holds numbers.
    pub numeric: &'a [bool],
}

impl Shape<'_> {
    /// The place of the header among the first records of the table.
    pub fn find_header(&self, records: &[Record]) -> usize {
        for (place, record) in records.iter().enumerate() {
            if self.is_header(record, records.get(place + 1)) {
                return place;
            }
        }
        records.iter().position(|record| !record.is_comment()).unwrap_or(0)
    }

    fn is_header(&self, record: &Record, next: Option<&Record>) -> bool {
        // R writes one name over a single column and its row names.
        let is_lone_name = self.extent == 2 && record.cells.len() == 1 && record.line == 1;
        if !self.is_wide(record) && !is_lone_name {
            return false;
        }
        let Some(next) = next else { return true };
        let is_short = record.extent() < self.extent;
        if record.is_comment() {
            // `#FID IID` is a header; `# made on Monday` above one is not.
            let is_prose = record.cells[0].contains(' ');
            return !is_prose && !is_short && !next.is_comment() && !self.names_the_numbers(next);
        }
        let stands_apart = next.line > record.line + 1;
        if is_short && (stands_apart || !self.is_wide(next)) {
            return false;
        }
        let is_doubtful = is_short || stands_apart;
        !(is_doubtful && self.names_the_numbers(next))
    }

    /// Whether it has a cell for every column, or for all but one.
    fn is_wide(&self, record: &Record) -> bool {
        record.filled() + 1 >= self.extent && (record.filled() > 1 || record.extent() >= self.extent)
    }

    /// Whether it has words, and nothing but words, where the rows have numbers.
    fn names_the_numbers(&self, record: &Record) -> bool {
        let notation = Notation::new(Decimal::Point, None);
        let mut has_name = false;
        for (cell, &is_numeric) in record.cells.iter().zip(self.numeric) {
            if !is_numeric || cell.is_empty() {
                continue;
            }
            if notation.value(cell).is_some() || Notation::could_be_number(cell) {
                return false;
            }
            has_name = true;
        }
        has_name
    }
}
