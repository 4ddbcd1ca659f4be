//! Taking numbers from a binary record, and never past its end.

/// What is left of a record. Each read gives `None` past its end.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A little-endian integer of up to eight bytes.
    pub fn integer(&mut self, width: usize) -> Option<usize> {
        self.take(width)?.iter().rev().fold(0u64, |value, &byte| value << 8 | u64::from(byte)).try_into().ok()
    }

    /// Bytes that follow their count, which is `width` bytes wide.
    pub fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        self.integer(width).and_then(|count| self.take(count))
    }

    /// An integer in groups of seven bits, the lowest first.
    pub fn varint(&mut self) -> Option<usize> {
        let length = self.0.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        Some(self.take(length)?.iter().rev().fold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)))
    }
}

/// Value number `index` of those packed `width` bits each, up to 32, from the lowest bit on.
#[inline]
pub(super) fn packed_value(bytes: &[u8], index: usize, width: usize) -> u64 {
    let (first, shift) = (index * width / 8, index * width % 8);
    bytes
        .iter()
        .skip(first)
        .take((shift + width).div_ceil(8))
        .rev()
        .fold(0u64, |value, &byte| value << 8 | u64::from(byte))
        >> shift
        & ((1 << width) - 1)
}
