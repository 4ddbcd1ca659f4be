//! Reading through the text of a formula or contrast.

use crate::error::{Error, Pointed};

/// Parentheses and signs may nest this deep, which keeps every walk of the tree off the stack's end.
const MOST_NESTING: usize = 40;

/// A place in a text, always at a character that is not white space.
pub(crate) struct Cursor<'a> {
    pub text: &'a str,
    pub position: usize,
    /// Where the last thing taken ended.
    pub end: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: text.len() - text.trim_start().len(), end: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// Takes `length` bytes and the white space after them.
    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest().split_at(length);
        self.end = self.position + length;
        self.position = self.text.len() - rest.trim_start().len();
        taken
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest().find(|c| !wanted(c)).unwrap_or(self.rest().len()))
    }

    /// Takes `symbol` if it is next. Word processors turn a minus into a dash, so those count as one.
    pub fn eat(&mut self, symbol: char) -> bool {
        let next =
            self.rest().chars().next().filter(|&next| next == symbol || symbol == '-' && matches!(next, '−' | '–'));
        next.inspect(|next| _ = self.take(next.len_utf8())).is_some()
    }

    pub fn expect(&mut self, symbol: char) -> Result<(), Error> {
        if self.eat(symbol) { Ok(()) } else { Err(self.error(format!("expected `{symbol}`"))) }
    }

    /// Takes a number without a sign, if one is next.
    pub fn number(&mut self) -> Option<f64> {
        let rest = self.rest();
        let unsigned = rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit());
        let (value, length) = fast_float2::parse_partial(rest).ok().filter(|_| unsigned)?;
        self.take(length);
        Some(value)
    }

    /// Takes a name in back quotes, if one is next.
    pub fn back_quoted(&mut self) -> Result<Option<&'a str>, Error> {
        let Some(inside) = self.rest().strip_prefix('`') else { return Ok(None) };
        let length = inside.find('`').ok_or_else(|| self.error("this back quote is never closed"))?;
        self.take(length + 2);
        Ok(Some(&inside[..length]))
    }

    /// Goes one level deeper; [`leave`](Self::leave) comes back.
    pub fn enter(&mut self) -> Result<(), Error> {
        self.depth += 1;
        if self.depth > MOST_NESTING {
            Err(self.error(format!("this is nested more than {MOST_NESTING} deep")))
        } else {
            Ok(())
        }
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// An error at the next character.
    pub fn error(&self, message: impl Into<String>) -> Error {
        let width = self.rest().chars().next().map_or(0, char::len_utf8);
        Pointed::at(self.text, self.position..self.position + width, message)
    }

    /// An error at what was taken from `start` on.
    pub fn error_since(&self, start: usize, message: impl Into<String>) -> Error {
        Pointed::at(self.text, start..self.end.max(start), message)
    }
}
