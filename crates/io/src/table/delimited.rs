//! The rows of a text table, parsed by polars a batch at a time.

use std::borrow::Cow;
use std::io::Cursor;
use std::sync::Arc;

use polars::prelude::{
    CsvEncoding, CsvReadOptions, DataFrame, DataType, NullValues, PlSmallStr, PolarsResult, Schema, SerReader,
};
use rayon::prelude::*;

use super::Want;
use super::layout::Layout;
use super::records::{Record, Records, is_regular, write_record};
use crate::error::Error;

/// Bytes given to polars at once: enough that its cost for each column is small, and few enough
/// that the next batch reuses this one's memory.
const BATCH_PER_COLUMN: usize = 16 << 10;
const SMALLEST_BATCH: usize = 8 << 20;
const LARGEST_BATCH: usize = 48 << 20;
const CHECKED_TOGETHER: usize = 1 << 20;

#[derive(Debug, Clone)]
pub(super) struct Delimited {
    pub text: String,
    pub layout: Layout,
}

/// The start of the first line that begins after `from`, or the end.
pub(super) fn next_line(bytes: &[u8], from: usize) -> usize {
    bytes.get(from..).and_then(|rest| memchr::memchr(b'\n', rest)).map_or(bytes.len(), |offset| from + offset + 1)
}

impl Delimited {
    fn is_row(&self, record: &Record) -> bool {
        record.extent() > 0 && !(record.is_comment() && record.cells.len() != self.layout.width)
    }

    /// The line on which a row starts.
    pub fn line_of(&self, row: usize) -> Option<usize> {
        let records = Records {
            text: &self.text,
            separator: self.layout.separator,
            position: self.layout.start,
            line: self.layout.start_line,
        };
        records.filter(|record| self.is_row(record)).nth(row).map(|record| record.line)
    }

    /// No fewer than the rows.
    pub fn most_rows(&self) -> usize {
        let lines: usize = self
            .text
            .as_bytes()
            .par_chunks(CHECKED_TOGETHER)
            .map(|part| memchr::memchr_iter(b'\n', part).count())
            .sum();
        (lines + 1).min(self.text.len() / self.layout.extent.max(1) + 1)
    }

    /// Regular lines for about a batch from `start`, and where the next batch starts.
    fn batch(&self, origin: &str, start: usize) -> Result<(Cow<'_, str>, usize), Error> {
        let (bytes, &Layout { separator, width, extent, .. }) = (self.text.as_bytes(), &self.layout);
        let end = next_line(bytes, start + (width * BATCH_PER_COLUMN).clamp(SMALLEST_BATCH, LARGEST_BATCH));
        let line_at = |from: usize| {
            &bytes[from..memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |length| from + length)]
        };
        let is_plain = |line: &[u8]| {
            is_regular(line, separator, width)
                && (width == extent || line.trim_ascii_end().ends_with(&vec![separator; width - extent]))
        };
        let all_plain = |from: usize| {
            let (mut position, last) =
                (if from == start { from } else { next_line(bytes, from - 1) }, end.min(from + CHECKED_TOGETHER));
            while position < last {
                let line = line_at(position);
                if !is_plain(line) {
                    return false;
                }
                position += line.len() + 1;
            }
            true
        };
        if (start..end).into_par_iter().step_by(CHECKED_TOGETHER).all(all_plain) {
            return Ok((self.text[start..end].into(), end));
        }

        let (mut out, mut position) = (String::with_capacity(end - start + 1), start);
        while position < end {
            let length = line_at(position).len();
            if is_plain(&bytes[position..position + length]) {
                out.extend([&self.text[position..position + length], "\n"]);
                position += length + 1;
                continue;
            }
            let Some(mut record) = (Records { text: &self.text, separator, position, line: 0 }).next() else { break };
            if self.is_row(&record) {
                if record.cells.len() < extent || record.extent() > extent {
                    let (line, found) = (
                        self.text[..position].matches('\n').count() + 1,
                        record.cells.len().min(record.extent().max(extent)),
                    );
                    let cause = if found < extent {
                        "write NA for a missing value, and remove notes below the table"
                    } else {
                        "a cell that holds the separator needs quotes"
                    };
                    return Err(Error::at_line(
                        origin,
                        line,
                        format!(
                            "this row has {} where the table has {extent}; {cause}",
                            eigene_model::names::count(found, "cell")
                        ),
                    ));
                }
                record.cells.resize(width, "".into());
                write_record(&mut out, separator, &record.cells);
            }
            position = record.span.end;
        }
        Ok((out.into(), position))
    }

    /// Calls `f` with each batch of the wanted columns, which must rise. A column of numbers comes
    /// as text if polars cannot read all the numbers of the batch.
    pub fn for_each_batch<E: From<Error>>(
        &self,
        origin: &str,
        wanted: &[(usize, Want)],
        mut f: impl FnMut(DataFrame) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut position, mut typed) = (self.layout.start, self.layout.notation.suits_polars());
        while position < self.text.len() {
            let (lines, next) = self.batch(origin, position)?;
            position = next;
            if lines.is_empty() {
                continue;
            }
            let parsed = typed.then(|| self.parse(&lines, wanted, true).ok()).flatten();
            typed = parsed.is_some();
            f(parsed
                .map_or_else(|| self.parse(&lines, wanted, false), Ok)
                .map_err(|cause| Error::content(origin, cause))?)?;
        }
        Ok(())
    }

    fn parse(&self, lines: &str, wanted: &[(usize, Want)], typed: bool) -> PolarsResult<DataFrame> {
        let layout = &self.layout;
        let mut types = vec![DataType::String; layout.width];
        wanted
            .iter()
            .filter(|(_, want)| typed && *want == Want::Numbers)
            .for_each(|&(column, _)| types[layout.cells[column]] = DataType::Float64);
        let name = |place: usize| PlSmallStr::from(itoa::Buffer::new().format(place));
        // No cell is a lone line break, so text columns keep every word.
        let word_for = |word: &str, place: usize| {
            (name(place), if types[place] == DataType::Float64 { word } else { "\n" }.into())
        };
        let nulls = layout
            .missing_word
            .as_ref()
            .filter(|_| typed)
            .map(|word| NullValues::Named((0..layout.width).map(|place| word_for(word, place)).collect()));
        CsvReadOptions::default()
            .with_has_header(false)
            .with_schema(Some(Arc::new(
                types.iter().enumerate().map(|(place, kind)| (name(place), kind.clone())).collect::<Schema>(),
            )))
            .with_projection(Some(Arc::new(wanted.iter().map(|&(column, _)| layout.cells[column]).collect())))
            .map_parse_options(|options| {
                options
                    .with_separator(layout.separator)
                    .with_encoding(CsvEncoding::LossyUtf8)
                    .with_null_values(nulls.clone())
            })
            .into_reader_with_file_handle(Cursor::new(lines.as_bytes()))
            .finish()
    }
}
