//! A clean matrix, read straight into rows.
//!
//! polars builds columns, and turning those into rows takes three times as long as this. Whatever is
//! not plainly a row of the table is left to the general reader, which also words every error.

use rayon::prelude::*;

use super::delimited::{Delimited, next_line};
use super::{Body, Table, Want};

const TASK_BYTES: usize = 1 << 18;

/// The wanted columns of a table.
#[derive(Debug, Default)]
pub(crate) struct Rows {
    /// The numbers, row by row.
    pub values: Vec<f64>,
    /// The texts, column by column.
    pub texts: Vec<Vec<String>>,
}

impl Table {
    /// The wanted columns, which must rise, if every line below the header is a plain row.
    pub(crate) fn plain_rows(&self, wanted: &[(usize, Want)]) -> Option<Rows> {
        let Body::Text(table) = &self.body else { return None };
        let (layout, text) = (&table.layout, table.text.get(table.layout.start..)?.trim_end_matches('\n'));
        let width = wanted.iter().filter(|(_, want)| *want == Want::Numbers).count();
        if !self.notation.suits_polars() || layout.separator == b' ' || layout.width != layout.extent || width == 0 {
            return None;
        }
        let mut wants = vec![None; layout.width];
        wanted.iter().for_each(|&(column, want)| wants[layout.cells[column]] = Some(want));

        let (mut pieces, mut rest) = (Vec::new(), text);
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(next_line(rest.as_bytes(), TASK_BYTES));
            pieces.push(piece.strip_suffix('\n').unwrap_or(piece));
            rest = after;
        }
        let lines: Vec<usize> =
            pieces.par_iter().map(|piece| 1 + memchr::memchr_iter(b'\n', piece.as_bytes()).count()).collect();
        let size = Some(lines.iter().sum::<usize>() * width).filter(|&size| size <= text.len())?;
        let mut values = vec![0.0; size];
        let mut unwritten = &mut values[..];
        let outs: Vec<&mut [f64]> = lines.iter().filter_map(|lines| unwritten.split_off_mut(..lines * width)).collect();
        let read = |(piece, out): (&&str, &mut [f64])| {
            let mut cells = Vec::new();
            for (line, out) in piece.split('\n').zip(out.chunks_mut(width)) {
                table.plain_row(line, &wants, out, &mut cells)?;
            }
            Some(cells)
        };
        let cells: Vec<Vec<String>> = pieces.par_iter().zip(outs).map(read).collect::<Option<_>>()?;
        let mut texts = vec![Vec::new(); wanted.len() - width];
        let columns = (0..texts.len()).cycle();
        cells.into_iter().flatten().zip(columns).for_each(|(cell, column)| texts[column].push(cell));
        Some(Rows { values, texts })
    }
}

impl Delimited {
    fn plain_row(&self, line: &str, wants: &[Option<Want>], out: &mut [f64], texts: &mut Vec<String>) -> Option<()> {
        let (bytes, separator, mut out, mut start) = (line.as_bytes(), self.layout.separator, out.iter_mut(), 0);
        for want in wants {
            let rest = bytes.get(start..)?;
            if *want == Some(Want::Numbers)
                && let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(rest)
                && !value.is_nan()
                && rest.get(length).is_none_or(|&next| next == separator)
            {
                *out.next()? = value;
                start += length + 1;
                continue;
            }
            let whole = line.get(start..start + memchr::memchr(separator, rest).unwrap_or(rest.len()))?;
            let cell = whole.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(whole).trim();
            if cell.contains('"') || start == 0 && cell.is_empty() {
                return None;
            }
            match want {
                Some(Want::Numbers) => *out.next()? = self.layout.notation.value(cell)?,
                Some(Want::Text) => texts.push(cell.into()),
                None => {}
            }
            start += whole.len() + 1;
        }
        (start == bytes.len() + 1).then_some(())
    }
}
