//! VCF, and what it shares with BCF: the container, the header, and calls by allele number.
//!
//! Neither can be read at random, so the file is parsed once into a [`Store`].

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use eigene_linalg::simd::vectorized;
use eigene_model::names::count;
use rayon::prelude::*;

use super::store::{Dosages, Rows, Store};
use super::variants::{Site, Variants};
use super::{GenotypeOptions, Genotypes, Samples, bcf, hard_call, pack};
use crate::error::{Error, excerpt};
use crate::shared_file::SharedFile;
use crate::text::{damaged, decompressed};

/// Bytes parsed by one task, and tasks for each thread between two waits.
const PIECE: usize = 1 << 20;
const PIECES_PER_THREAD: usize = 4;
/// The allele number of a missing call.
pub(super) const NO_ALLELE: u16 = u16::MAX;

/// What one piece of the file holds.
#[derive(Default)]
pub(super) struct Parsed {
    variants: Variants,
    calls: Vec<u8>,
    dosages: Vec<u8>,
    has_dosages: Vec<bool>,
    filtered: usize,
    records: usize,
    /// One record's two alleles for each sample, and whether they are one allele written twice.
    pub alleles: Vec<[u16; 2]>,
    pub haploid: Vec<bool>,
    /// One record's DS: for each sample a value for each alternative allele. Empty if it has none.
    pub stated: Vec<f32>,
    codes: Vec<u8>,
}

impl Parsed {
    /// Readies the buffers for a record, and says whether its samples should be read.
    pub fn begin(&mut self, site: &Site, samples: usize, has_dosages: bool) -> bool {
        self.filtered += usize::from(!site.passed());
        self.alleles.clear();
        self.alleles.resize(samples, [NO_ALLELE; 2]);
        self.haploid.clear();
        self.haploid.resize(samples, false);
        self.stated.clear();
        self.stated.resize(if has_dosages { samples * (site.allele_count() - 1) } else { 0 }, f32::NAN);
        site.passed()
    }

    /// Adds the variants of the record in the buffers.
    pub fn finish(&mut self, site: Site, has_calls: bool, keep_dosages: bool) -> Result<(), String> {
        let alternatives = site.allele_count() - 1;
        if let Some(allele) = self
            .alleles
            .as_flattened()
            .iter()
            .map(|allele| allele.wrapping_add(1))
            .max()
            .filter(|&most| usize::from(most) > alternatives + 1)
        {
            return Err(format!(
                "a genotype has allele {}, but the site has {}",
                allele - 1,
                count(alternatives, "alternative allele")
            ));
        }
        for (number, variant) in site.variants()? {
            self.variants.push(variant);
            self.codes.clear();
            let code = |&[a, b]: &[u16; 2]| {
                if a == NO_ALLELE || b == NO_ALLELE {
                    3
                } else {
                    u8::from(a == number as u16) + u8::from(b == number as u16)
                }
            };
            vectorized(
                #[inline(always)]
                || self.codes.extend(self.alleles.iter().map(code)),
            );
            for (sample, stated) in self.stated.iter().skip(number - 1).step_by(alternatives).enumerate() {
                let (dosage, code) =
                    (if self.haploid[sample] { 2.0 * stated } else { *stated }, &mut self.codes[sample]);
                if !(-0.01..=2.01).contains(&dosage) && !dosage.is_nan() {
                    return Err(format!(
                        "the dosage {stated} of sample {} is more copies than it can have, or fewer than none",
                        sample + 1
                    ));
                }
                let dosage = if dosage.is_nan() {
                    [0.0, 1.0, 2.0, f32::NAN][usize::from(*code)]
                } else {
                    dosage.clamp(0.0, 2.0)
                };
                *code = Some(hard_call(dosage)).filter(|call| !has_calls || call == code).unwrap_or(3);
                self.dosages.extend(dosage.to_ne_bytes().into_iter().filter(|_| keep_dosages));
            }
            self.has_dosages.push(!self.stated.is_empty());
            let start = self.calls.len();
            self.calls.resize(start + self.codes.len().div_ceil(4), 0);
            vectorized(
                #[inline(always)]
                || pack(&self.codes, &mut self.calls[start..]),
            );
        }
        Ok(())
    }
}

pub(super) fn polyploid(sample: usize) -> String {
    format!("sample {} has a polyploid call; only haploid and diploid calls can be analysed", sample + 1)
}

/// The decompressed stream. A bgzip file is inflated in parallel, and must have its end marker.
fn stream(path: &Path) -> Result<Box<dyn Read + Send>, Error> {
    let (file, mut bytes) = (SharedFile::open(path)?, Vec::new());
    file.read(0..file.size.min(14), &mut bytes)?;
    let raw = File::open(path).map_err(Error::reading(path))?;
    if !matches!(bytes[..], [0x1f, 0x8b, 8, 4, .., b'B', b'C']) {
        return decompressed(raw).map_err(Error::reading(path));
    }
    let marker = noodles_bgzf::io::Writer::new(Vec::new()).finish().unwrap_or_default();
    file.read(file.size.saturating_sub(marker.len() as u64)..file.size, &mut bytes)?;
    if bytes != marker {
        return Err(Error::content(
            path.display(),
            format!("the file is cut short: its {} bytes lack bgzip's end marker", file.size),
        ));
    }
    let workers = rayon::current_num_threads().try_into().unwrap_or(std::num::NonZero::<usize>::MIN);
    Ok(Box::new(noodles_bgzf::io::MultithreadedReader::with_worker_count(
        workers,
        BufReader::with_capacity(1 << 18, raw),
    )))
}

pub(super) fn open(path: &Path, options: GenotypeOptions) -> Result<Genotypes, Error> {
    let mut reader = BufReader::new(stream(path)?);
    let is_bcf = reader.fill_buf().map_err(|cause| damaged(path, cause))?.starts_with(b"BCF");
    let mut header = Vec::new();
    match is_bcf {
        true => bcf::read_header(&mut reader, &mut header),
        false => noodles_vcf::io::Reader::new(&mut reader).header_reader().read_to_end(&mut header).map(drop),
    }
    .map_err(|cause| damaged(path, cause))?;
    let header = String::from_utf8_lossy(&header);
    let Some(columns) = header.lines().find(|line| line.starts_with("#CHROM")) else {
        return Err(Error::content(
            path.display(),
            "this is not a genotype file: it has no #CHROM line, and is not named .bed, .pgen or .bgen",
        ));
    };
    let samples = Samples::new(path, columns.trim_end().split('\t').skip(9).map(String::from).collect(), None)?;
    let dictionary = is_bcf
        .then(|| bcf::Dictionary::new(&header))
        .transpose()
        .map_err(|problem| Error::content(path.display(), problem))?;
    let (width, memory) = (samples.count(), options.resources.memory);

    let longest = (memory / 8).max(4 * PIECE);
    let mut read_batch = || {
        let piece =
            |_| if is_bcf { bcf::read_records(&mut reader, PIECE, longest) } else { read_lines(&mut reader, longest) };
        (0..PIECES_PER_THREAD * rayon::current_num_threads()).map(piece).collect::<std::io::Result<Vec<Vec<u8>>>>()
    };
    let parse = |piece: &Vec<u8>| {
        let (mut parsed, mut rest) = (Parsed::default(), &piece[..]);
        while !rest.is_empty() {
            let outcome = match &dictionary {
                Some(dictionary) => dictionary.parse_record(&mut rest, width, options.dosages, &mut parsed),
                None => parse_line(&mut rest, width, options.dosages, &mut parsed),
            };
            parsed.records += 1;
            outcome.map_err(|problem| (parsed.records, problem))?;
        }
        Ok(parsed)
    };

    let (mut variants, mut filtered, mut records, mut places) = (Variants::default(), 0, 0, Vec::new());
    let (mut calls, mut dosages, mut holds_dosages) =
        (Rows::new(width.div_ceil(4), memory / 3), Rows::new(4 * width, memory / 6), false);
    let place = |records: usize, problem: String| match is_bcf {
        true => Error::content(format!("{}, record {records}", path.display()), problem),
        false => Error::at_line(path.display(), header.lines().count() + records, problem),
    };
    options.resources.progress.begin("reading genotypes", 0);
    let mut batch = read_batch();
    loop {
        let pieces = batch.map_err(|cause| {
            place(records + 1, format!("the file is cut short or damaged here or soon after ({cause})"))
        })?;
        if pieces[0].is_empty() {
            break;
        }
        let parsed;
        (batch, parsed) = rayon::join(&mut read_batch, || {
            pieces.par_iter().map(parse).collect::<Vec<Result<Parsed, (usize, String)>>>()
        });
        for parsed in parsed {
            let parsed = parsed.map_err(|(record, problem)| place(records + record, problem))?;
            parsed.variants.iter().for_each(|variant| variants.push(variant));
            let mut rows = dosages.count()..;
            places.extend(parsed.has_dosages.iter().map(|&has| has.then(|| rows.next()).flatten()));
            (filtered, records, holds_dosages) = (
                filtered + parsed.filtered,
                records + parsed.records,
                holds_dosages || parsed.has_dosages.contains(&true),
            );
            calls.append(parsed.calls)?;
            dosages.append(parsed.dosages)?;
            options.resources.progress.advance(parsed.records);
        }
    }
    let store = Store::new(width, calls, Dosages::Stored(places, dosages))?;
    Ok(Genotypes { filtered, holds_dosages, ..Genotypes::new(vec![path.into()], samples, variants, store)? })
}

/// About a piece of whole lines.
fn read_lines(reader: &mut impl BufRead, longest: usize) -> std::io::Result<Vec<u8>> {
    let mut piece = Vec::with_capacity(PIECE + PIECE / 4);
    reader.take(PIECE as u64).read_to_end(&mut piece)?;
    match reader.take(longest as u64).read_until(b'\n', &mut piece)? {
        length if length == longest => Err(std::io::Error::other("a line is longer than the memory allows")),
        _ => Ok(piece),
    }
}

/// Takes one line off `rest`.
fn parse_line(rest: &mut &[u8], samples: usize, keep_dosages: bool, parsed: &mut Parsed) -> Result<(), String> {
    let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
    let line = rest.split_off(..length).unwrap_or_default().trim_ascii_end();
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
    let [gt, ds] = ["GT", "DS"].map(|key| format.split(':').position(|own| own == key));
    if site.allele_count() > 1000 {
        return Err("the site has more than 1,000 alleles".into());
    } else if !parsed.begin(&site, samples, ds.is_some()) {
        return Ok(());
    }
    if !(format == "GT" && fields.len() + 1 == 4 * samples && read_plain_calls(fields, &mut parsed.alleles)) {
        let found = memchr::memchr_iter(b'\t', fields).count() + 1;
        if found != samples {
            return Err(format!(
                "the line has {} where the header has {samples}; the file may be cut short",
                count(found, "sample")
            ));
        }
        let (mut start, last) = (0, gt.max(ds).map_or(0, |last| last + 1));
        for (sample, end) in memchr::memchr_iter(b'\t', fields).chain([fields.len()]).enumerate() {
            for (place, value) in fields[start..end].split(|&byte| byte == b':').take(last).enumerate() {
                let unreadable = || {
                    format!(
                        "sample {} has {}, which is not a genotype or dosage",
                        sample + 1,
                        excerpt(&String::from_utf8_lossy(value))
                    )
                };
                if Some(place) == gt {
                    (parsed.alleles[sample], parsed.haploid[sample]) =
                        read_call(value, sample).ok_or_else(unreadable)??;
                } else if Some(place) == ds {
                    let stated = &mut parsed.stated[sample * (site.allele_count() - 1)..][..site.allele_count() - 1];
                    for (stated, text) in stated
                        .iter_mut()
                        .zip(value.split(|&byte| byte == b','))
                        .filter(|(_, text)| !matches!(text, [] | [b'.']))
                    {
                        *stated = fast_float2::parse(text).map_err(|_| unreadable())?;
                    }
                }
            }
            start = end + 1;
        }
    }
    parsed.finish(site, gt.is_some(), keep_dosages)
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

/// The alleles of a call and whether it is haploid; `None` if it is not a call.
fn read_call(text: &[u8], sample: usize) -> Option<Result<([u16; 2], bool), String>> {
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
            Ok(([NO_ALLELE; 2], false))
        });
    }
    Some(Ok(([first, second.unwrap_or(Some(first))?], second.is_none() && first != NO_ALLELE)))
}
