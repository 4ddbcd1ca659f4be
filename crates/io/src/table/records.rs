//! Splitting delimited text into records and cells.
//!
//! polars splits the rows into cells. This looks at the structure, which polars takes on trust: it finds the
//! header, refuses ragged rows, and rewrites the few lines that polars would misread.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter};

/// One row of the text. A quoted cell may carry it over several lines.
#[derive(Debug, Clone)]
pub(crate) struct Record<'a> {
    /// The line it starts on, from 1.
    pub line: usize,
    /// Where it starts and where the next does.
    pub span: std::ops::Range<usize>,
    /// Its cells, without quotes or surrounding spaces.
    pub cells: Vec<Cow<'a, str>>,
}

impl Record<'_> {
    /// The number of cells up to the last that holds anything.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn is_comment(&self) -> bool {
        self.cells[0].starts_with(['#', '!'])
    }
}

/// The records of `text` from `position` on. A space as separator stands for any run of spaces and tabs.
#[derive(Debug, Clone)]
pub(crate) struct Records<'a> {
    pub text: &'a str,
    pub separator: u8,
    pub position: usize,
    pub line: usize,
}

/// The place of the quote that closes the one at `open`.
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let quote = from + memchr(b'"', &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        Self { text, separator, position: 0, line: 1 }
    }

    fn after_spaces(&self, from: usize) -> usize {
        let is_space = |byte: &&u8| **byte == b' ' || **byte == b'\t' && self.separator != b'\t';
        from + self.text.as_bytes()[from..].iter().take_while(is_space).count()
    }

    /// Takes one cell, and stops at the separator or the end of the line.
    fn cell(&mut self) -> Cow<'a, str> {
        let (bytes, start) = (self.text.as_bytes(), self.after_spaces(self.position));
        let ends_cell = |byte: u8| byte == self.separator || byte == b'\n' || self.separator == b' ' && byte == b'\t';
        if let Some(close) = (bytes.get(start) == Some(&b'"')).then(|| closing_quote(bytes, start)).flatten() {
            let end = if self.separator == b' ' { close + 1 } else { self.after_spaces(close + 1) };
            // Otherwise the quote is part of the cell, as in `"5" tall`.
            if bytes.get(end).is_none_or(|&byte| ends_cell(byte)) {
                let inside = &self.text[start + 1..close];
                (self.position, self.line) = (end, self.line + inside.matches('\n').count());
                return if inside.contains('"') {
                    inside.trim().replace("\"\"", "\"").into()
                } else {
                    inside.trim().into()
                };
            }
        }
        self.position = start + bytes[start..].iter().take_while(|&&byte| !ends_cell(byte)).count();
        self.text[start..self.position].trim().into()
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let (start, line, mut cells) = (self.position, self.line, Vec::new());
        self.text.as_bytes().get(start)?;
        loop {
            cells.push(self.cell());
            let next = if self.separator == b' ' { self.after_spaces(self.position) } else { self.position };
            if self.text.as_bytes().get(next).is_none_or(|&byte| byte == b'\n') {
                (self.position, self.line) = (self.text.len().min(next + 1), self.line + 1);
                return Some(Record { line, span: start..self.position, cells });
            }
            self.position += 1;
        }
    }
}

/// Whether a line is a whole record of exactly `width` cells, which polars reads as [`Records`] does.
pub(crate) fn is_regular(line: &[u8], separator: u8, width: usize) -> bool {
    if line.iter().all(|&byte| byte == separator || byte == b' ' || byte == b'"') {
        return false;
    } else if separator == b' ' {
        let has_run = line.iter().zip(&line[1..]).fold(false, |any, (&a, &b)| any | (a == b' ') & (b == b' '));
        if has_run || line[0] == b' ' || line[line.len() - 1] == b' ' || memchr(b'\t', line).is_some() {
            return false;
        }
    }
    let (mut from, mut separators) = (0, 0);
    while let Some(open) = memchr(b'"', &line[from..]).map(|offset| from + offset) {
        let whole_cell = |close: &usize| {
            (open == 0 || line[open - 1] == separator) && line.get(close + 1).is_none_or(|&next| next == separator)
        };
        let Some(close) = closing_quote(line, open).filter(whole_cell) else { return false };
        separators += line[from..open].iter().filter(|&&byte| byte == separator).count();
        from = close + 1;
    }
    separators + memchr_iter(separator, &line[from..]).count() + 1 == width
}

/// Appends cells as one regular line.
pub(crate) fn write_record<S: AsRef<str>>(out: &mut String, separator: u8, cells: impl IntoIterator<Item = S>) {
    for (place, cell) in cells.into_iter().enumerate() {
        let cell = cell.as_ref();
        out.extend((place > 0).then_some(char::from(separator)));
        if cell.bytes().any(|byte| byte == separator || b"\"\n\t".contains(&byte))
            || cell.is_empty() && separator == b' '
        {
            out.extend(["\"", &cell.replace('"', "\"\""), "\""]);
        } else {
            out.push_str(cell);
        }
    }
    out.push('\n');
}
