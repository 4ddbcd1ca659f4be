//! A row of counters that can be put away small, since a scan may have thousands of traits.

use std::borrow::Cow;

/// A row of whole numbers, most of which are small or 0.
#[derive(Debug, Clone)]
pub struct Bins(Form);

#[derive(Debug, Clone)]
enum Form {
    Open(Vec<u64>),
    /// For each bin that is not 0, the number of empty ones before it and then its value, in seven bits a byte.
    Packed {
        length: usize,
        bytes: Box<[u8]>,
    },
}

fn push(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

impl Bins {
    /// The value of each bin.
    pub fn values(&self) -> Cow<'_, [u64]> {
        let (length, bytes) = match &self.0 {
            Form::Open(values) => return values.into(),
            Form::Packed { length, bytes } => (*length, bytes),
        };
        let decode = |digits: &[u8]| digits.iter().rev().fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f));
        let mut numbers = bytes.split_inclusive(|&byte| byte < 0x80).map(decode);
        let mut values = Vec::with_capacity(length);
        while let (Some(empty), Some(value)) = (numbers.next(), numbers.next()) {
            values.resize(values.len() + empty as usize, 0);
            values.push(value);
        }
        values.resize(length, 0);
        values.into()
    }

    /// The first `length` bins, to change.
    #[inline]
    pub(super) fn open(&mut self, length: usize) -> &mut [u64] {
        if !matches!(&self.0, Form::Open(values) if values.len() == length) {
            let mut values = self.values().into_owned();
            values.resize(length, 0);
            self.0 = Form::Open(values);
        }
        match &mut self.0 {
            Form::Open(values) => values,
            Form::Packed { .. } => &mut [],
        }
    }

    pub(super) fn pack(&mut self) {
        if let Form::Open(values) = &self.0 {
            *self = Self::from(&values[..]);
        }
    }
}

impl Default for Bins {
    fn default() -> Self {
        Self(Form::Open(Vec::new()))
    }
}

impl From<&[u64]> for Bins {
    fn from(values: &[u64]) -> Self {
        let mut bytes = Vec::new();
        let mut empty = 0;
        for &value in values {
            if value == 0 {
                empty += 1;
            } else {
                push(&mut bytes, std::mem::take(&mut empty));
                push(&mut bytes, value);
            }
        }
        Self(Form::Packed { length: values.len(), bytes: bytes.into() })
    }
}

impl PartialEq for Bins {
    fn eq(&self, other: &Self) -> bool {
        self.values() == other.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_every_value() {
        let values = [&[0, 0, 1, 127, 128, 0, u64::MAX][..], &[0; 300], &[1 << 40, 0]].concat();
        assert_eq!(*Bins::from(&values[..]).values(), values);
    }
}
