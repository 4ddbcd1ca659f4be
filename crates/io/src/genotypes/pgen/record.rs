//! One variant record of a PGEN file. Every function gives `None` for a damaged one.

use eigene_linalg::simd::vectorized;

use crate::genotypes::bytes::{Bytes, packed_value};
use crate::genotypes::codes::unpack;

/// A record's type: how its calls are compressed, and which other tracks follow.
#[derive(Debug, Clone, Copy)]
pub(super) struct Kind(pub u8);

impl Kind {
    /// Whether it is stored as differences from an earlier record.
    pub fn is_relative(self) -> bool {
        matches!(self.0 & 7, 2 | 3)
    }

    pub fn has_dosages(self) -> bool {
        self.0 & 0x60 != 0
    }
}

pub(super) struct Decoder {
    samples: usize,
    /// The calls of the last record that was not relative.
    base: Vec<u8>,
    /// The dosages of the samples that have one.
    listed: Vec<f32>,
}

fn code_of(calls: &[u8], sample: usize) -> u8 {
    calls[sample / 4] >> (2 * (sample % 4)) & 3
}

fn set_code(calls: &mut [u8], sample: usize, code: u8) {
    calls[sample / 4] = calls[sample / 4] & !(3 << (2 * (sample % 4))) | code << (2 * (sample % 4));
}

fn is_set(bits: &[u8], index: usize) -> bool {
    bits[index / 8] >> (index % 8) & 1 == 1
}

fn ones(bits: &[u8]) -> usize {
    vectorized(
        #[inline(always)]
        || bits.iter().map(|byte| byte.count_ones() as usize).sum(),
    )
}

#[inline(always)]
fn dosage(bytes: [u8; 2]) -> f32 {
    let value = u16::from_le_bytes(bytes);
    if value <= 32768 { f32::from(value) / 16384.0 } else { f32::NAN }
}

fn read_dosages(bytes: &[u8], out: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || {
            for (out, &value) in out.iter_mut().zip(bytes.as_chunks().0) {
                *out = dosage(value);
            }
        },
    );
}

/// Puts each of `values` at the place of a bit that is set in `present`.
#[inline(always)]
fn scatter(mut values: &[f32], present: &[u8], out: &mut [f32]) -> Option<()> {
    let (parts, rest) = out.as_chunks_mut::<64>();
    for (part, &bits) in parts.iter_mut().zip(present.as_chunks().0) {
        let mut bits = u64::from_le_bytes(bits);
        for &value in values.split_off(..bits.count_ones() as usize)? {
            part[bits.trailing_zeros() as usize % 64] = value;
            bits &= bits - 1;
        }
    }
    let present = &present[8 * parts.len()..];
    let mut places = (0..rest.len()).filter(|&place| is_set(present, place));
    for &value in values {
        rest[places.next()?] = value;
    }
    Some(())
}

/// The bits that PGEN gives each of `choices` values.
fn width_for(choices: usize) -> usize {
    [0, 1, 2, 4, 8, 16].into_iter().find(|bits| choices <= 1 << bits).unwrap_or(24)
}

impl Decoder {
    pub fn new(samples: usize) -> Self {
        Self { samples, base: vec![0; samples.div_ceil(4)], listed: Vec::new() }
    }

    /// Calls `f` with each sample of a difflist, and its code if the list has codes.
    fn difflist(&self, bytes: &mut Bytes, with_codes: bool, mut f: impl FnMut(usize, u8)) -> Option<()> {
        let length = bytes.varint().filter(|&length| length <= self.samples)?;
        if length == 0 {
            return Some(());
        }
        let (groups, width) = (length.div_ceil(64), (self.samples.ilog2() as usize / 8 + 1).min(4));
        let mut firsts = Bytes(bytes.take(groups * width)?);
        bytes.take(groups - 1)?;
        let codes = bytes.take(if with_codes { length.div_ceil(4) } else { 0 })?;
        let mut sample = 0;
        for index in 0..length {
            sample = if index % 64 == 0 { firsts.integer(width)? } else { sample + bytes.varint()? };
            f(
                Some(sample).filter(|&sample| sample < self.samples)?,
                if with_codes { code_of(codes, index) } else { 0 },
            );
        }
        Some(())
    }

    /// The calls with all alternative alleles taken as one.
    pub fn main_track(&mut self, kind: Kind, bytes: &mut Bytes, calls: &mut [u8]) -> Option<()> {
        match kind.0 & 7 {
            0 => calls.copy_from_slice(bytes.take(calls.len())?),
            1 => {
                let common = bytes.take(1)?[0];
                let (low, step) = (common >> 2, common & 3);
                if low + step > 3 {
                    return None;
                }
                let fours: [u8; 16] =
                    std::array::from_fn(|bits| (0..4).map(|i| (low + step * (bits >> i & 1) as u8) << (2 * i)).sum());
                for (pair, &bits) in calls.chunks_mut(2).zip(bytes.take(self.samples.div_ceil(8))?) {
                    pair.iter_mut()
                        .zip([bits & 15, bits >> 4])
                        .for_each(|(four, bits)| *four = fours[usize::from(bits)]);
                }
            }
            2 | 3 => calls.copy_from_slice(&self.base),
            common => calls.fill((common & 3) * 0x55),
        }
        if kind.0 & 7 != 0 {
            self.difflist(bytes, true, |sample, code| set_code(calls, sample, code))?;
        }
        match kind.0 & 7 {
            2 => {}
            3 => calls.iter_mut().for_each(|four| *four ^= (!*four & 0x55) << 1),
            _ => self.base.copy_from_slice(calls),
        }
        Some(())
    }

    /// The copies of alternative allele `number`, of `alternatives`, as calls and if wanted as dosages.
    pub fn decode(
        &mut self,
        kind: Kind,
        mut bytes: Bytes,
        number: usize,
        alternatives: usize,
        calls: &mut [u8],
        dosages: Option<&mut [f32]>,
    ) -> Option<()> {
        self.main_track(kind, &mut bytes, calls)?;
        if alternatives > 1 {
            let patches = if kind.0 & 8 != 0 { self.patches(&mut bytes, alternatives, calls)? } else { Vec::new() };
            if number > 1 {
                calls.iter_mut().for_each(|four| *four = (*four & *four >> 1 & 0x55) * 3);
            }
            patches.into_iter().for_each(|(sample, alleles)| {
                set_code(calls, sample, alleles.iter().filter(|&&allele| allele == number).count() as u8)
            });
        } else if kind.0 & 8 != 0 {
            return None;
        }
        let Some(dosages) = dosages else { return Some(()) };
        unpack(calls, dosages);
        if kind.has_dosages() {
            if kind.0 & 0x10 != 0 {
                skip_phases(&mut bytes, dosages.iter().filter(|&&dosage| dosage == 1.0).count())?;
            }
            self.dosages(kind, &mut bytes, dosages)?;
        }
        Some(())
    }

    /// The samples whose calls hold an allele beyond the first alternative one, with their two alleles.
    fn patches(&self, bytes: &mut Bytes, alternatives: usize, calls: &[u8]) -> Option<Vec<(usize, [usize; 2])>> {
        let (formats, mut patches) = (bytes.take(1)?[0], Vec::new());
        for (code, format) in [(1, formats & 15), (2, formats >> 4)] {
            let mut patched = Vec::new();
            match format {
                0 => {
                    let members: Vec<usize> =
                        (0..self.samples).filter(|&sample| code_of(calls, sample) == code).collect();
                    let bits = bytes.take(members.len().div_ceil(8))?;
                    patched.extend(
                        members
                            .into_iter()
                            .enumerate()
                            .filter(|&(index, _)| is_set(bits, index))
                            .map(|(_, sample)| sample),
                    );
                }
                1 => self.difflist(bytes, false, |sample, _| patched.push(sample))?,
                15 => continue,
                _ => return None,
            }
            let (width, each) = match code {
                1 => (width_for(alternatives - 1), 1),
                _ if alternatives == 2 => (1, 1),
                _ => (width_for(alternatives), 2),
            };
            let values = bytes.take((patched.len() * each * width).div_ceil(8))?;
            let value = |index: usize| packed_value(values, index, width) as usize;
            patches.extend(patched.into_iter().enumerate().map(|(index, sample)| match (code, each) {
                (1, _) => (sample, [0, value(index) + 2]),
                (_, 1) => (sample, [value(index) + 1, 2]),
                _ => (sample, [value(2 * index) + 1, value(2 * index + 1) + 1]),
            }));
        }
        Some(patches)
    }

    /// Overwrites the dosages of the samples that have one of their own.
    fn dosages(&mut self, kind: Kind, bytes: &mut Bytes, out: &mut [f32]) -> Option<()> {
        match kind.0 & 0x60 {
            0x40 => read_dosages(bytes.take(2 * self.samples)?, out),
            0x60 => {
                let present = bytes.take(self.samples.div_ceil(8))?;
                self.listed.resize(ones(present), 0.0);
                read_dosages(bytes.take(2 * self.listed.len())?, &mut self.listed);
                vectorized(
                    #[inline(always)]
                    || scatter(&self.listed, present, out),
                )?;
            }
            _ => {
                let mut samples = Vec::new();
                self.difflist(bytes, false, |sample, _| samples.push(sample))?;
                samples
                    .iter()
                    .zip(bytes.take(2 * samples.len())?.as_chunks().0)
                    .for_each(|(&sample, value)| out[sample] = dosage(*value));
            }
        }
        Some(())
    }
}

fn skip_phases(bytes: &mut Bytes, heterozygotes: usize) -> Option<()> {
    let bits = bytes.take(heterozygotes / 8 + 1)?;
    bytes.take(if is_set(bits, 0) { (ones(bits) - 1).div_ceil(8) } else { 0 }).map(drop)
}
