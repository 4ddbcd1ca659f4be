//! The records of a VCF.

use std::io::{BufRead, Read};

use eigene_linalg::simd::vectorized;
use eigene_model::names::count;

use crate::error::excerpt;
use crate::genotypes::parsed::{Copies, DosageField, NO_ALLELE, Parsed, polyploid};
use crate::genotypes::site::Site;
use crate::text::take_line;

/// Whole lines of about `size` bytes in all.
pub(super) fn read_lines(reader: &mut impl BufRead, size: usize, longest: usize) -> std::io::Result<Vec<u8>> {
    let mut piece = Vec::with_capacity(size + size / 4);
    reader.take(size as u64).read_to_end(&mut piece)?;
    match reader.take(longest as u64).read_until(b'\n', &mut piece)? {
        length if length == longest => Err(std::io::Error::other("a line is longer than the memory allows")),
        _ => Ok(piece),
    }
}

/// Takes one line off `rest`.
pub(super) fn parse_line(rest: &mut &[u8], parsed: &mut Parsed) -> Result<(), String> {
    let line = take_line(rest).trim_ascii_end();
    if line.is_empty() {
        return Ok(());
    }
    let cut = memchr::memchr_iter(b'\t', line)
        .nth(8)
        .ok_or("the line ends before its genotypes; the file may be cut short")?;
    let (fixed, fields) = (String::from_utf8_lossy(&line[..cut]), &line[cut + 1..]);
    let mut cells = fixed.split('\t');
    let [chromosome, position, id, reference, alternatives, _, filter, info, format] =
        std::array::from_fn(|_| cells.next().unwrap_or_default());
    let site = Site { chromosome, position, id, reference, alternatives, filter, info };
    let place_of = |key: &str| format.split(':').position(|own| own == key);
    let dosage = DosageField::choose(&site, place_of);
    if site.allele_count() > 1000 {
        return Err("the site has more than 1,000 alleles".into());
    } else if !parsed.begin(&site, dosage.map(|(field, _)| field)) {
        return Ok(());
    }
    if !(format == "GT" && fields.len() + 1 == 4 * parsed.samples && read_plain_calls(fields, &mut parsed.alleles)) {
        let depth = place_of("DP").or_else(|| place_of("AD")).filter(|_| dosage.is_none());
        let places = Places { call: place_of("GT"), dosage: dosage.map(|(_, place)| place), depth };
        places.read(fields, site.allele_count(), parsed)?;
    }
    parsed.finish(site)
}

/// Where the fields that are read stand among those of a sample.
struct Places {
    call: Option<usize>,
    dosage: Option<usize>,
    depth: Option<usize>,
}

impl Places {
    fn read(&self, fields: &[u8], alleles: usize, parsed: &mut Parsed) -> Result<(), String> {
        let found = memchr::memchr_iter(b'\t', fields).count() + 1;
        if found != parsed.samples {
            let found = count(found, "sample");
            return Err(format!(
                "the line has {found} where the header has {}; the file may be cut short",
                parsed.samples
            ));
        }
        parsed.copies.resize(found, Copies::Unstated);
        let wanted = self.call.max(self.dosage).max(self.depth).map_or(0, |last| last + 1);
        let mut values = Vec::new();
        let mut start = 0;
        for (sample, end) in memchr::memchr_iter(b'\t', fields).chain([fields.len()]).enumerate() {
            for (place, value) in fields[start..end].split(|&byte| byte == b':').take(wanted).enumerate() {
                let unreadable = || {
                    let value = excerpt(&String::from_utf8_lossy(value));
                    format!("sample {} has {value}, which is not a genotype or dosage", sample + 1)
                };
                if Some(place) == self.call {
                    (parsed.alleles[sample], parsed.copies[sample]) =
                        read_call(value, sample).ok_or_else(unreadable)??;
                } else if Some(place) == self.dosage {
                    values.clear();
                    for text in value.split(|&byte| byte == b',') {
                        let is_missing = matches!(text, [] | [b'.']);
                        values.push(if is_missing {
                            f32::NAN
                        } else {
                            fast_float2::parse(text).map_err(|_| unreadable())?
                        });
                    }
                    parsed.state(sample, alleles, &mut values)?;
                } else if Some(place) == self.depth
                    && value.starts_with(b"0")
                    && value.iter().all(|byte| b"0,".contains(byte))
                {
                    parsed.unread.push(sample);
                }
            }
            start = end + 1;
        }
        Ok(())
    }
}

/// The usual line, in which every sample is like `0/1`. Returns whether it was.
fn read_plain_calls(fields: &[u8], alleles: &mut [[u16; 2]]) -> bool {
    #[inline(always)]
    fn read(word: u32, alleles: &mut [u16; 2]) -> bool {
        let (first, middle, second) = (word & 0xff, word >> 8 & 0xff, word >> 16 & 0xff);
        let allele =
            |digit: u32| if digit == u32::from(b'.') { NO_ALLELE } else { digit.wrapping_sub(u32::from(b'0')) as u16 };
        let is_allele = |digit: u32| (digit == u32::from(b'.')) | (digit.wrapping_sub(u32::from(b'0')) < 10);
        *alleles = [allele(first), allele(second)];
        is_allele(first)
            & is_allele(second)
            & ((middle == u32::from(b'/')) | (middle == u32::from(b'|')))
            & (word >> 24 == u32::from(b'\t'))
    }
    let (words, &[a, b, c]) = fields.as_chunks::<4>() else { return false };
    let all = vectorized(
        #[inline(always)]
        || {
            words
                .iter()
                .zip(&mut *alleles)
                .fold(true, |all, (&word, alleles)| all & read(u32::from_le_bytes(word), alleles))
        },
    );
    all && read(u32::from_le_bytes([a, b, c, b'\t']), &mut alleles[words.len()])
}

/// The alleles of a call and how many it has; `None` if it is not a call.
fn read_call(text: &[u8], sample: usize) -> Option<Result<([u16; 2], Copies), String>> {
    let is_mark = |byte: &u8| matches!(byte, b'/' | b'|');
    let allele = |digits: &[u8]| match digits {
        [] | [b'.'] => Some(NO_ALLELE),
        _ => digits.iter().try_fold(0u16, |value, &digit| {
            digit.is_ascii_digit().then(|| value.checked_mul(10)?.checked_add((digit - b'0').into())).flatten()
        }),
    };
    // From VCF 4.4 on, the first allele may have a mark of its own.
    let mut alleles = text[usize::from(text.first().is_some_and(is_mark))..].split(is_mark).map(allele);
    let (first, second) = (alleles.next()??, alleles.next());
    if alleles.next().is_some() {
        return Some(if text.iter().any(u8::is_ascii_digit) {
            Err(polyploid(sample))
        } else {
            Ok(([NO_ALLELE; 2], Copies::Unstated))
        });
    }
    let second = match second {
        Some(second) => Some(second?),
        None => None,
    };
    Some(Ok(([first, second.unwrap_or(first)], Copies::of_call(first, second))))
}
