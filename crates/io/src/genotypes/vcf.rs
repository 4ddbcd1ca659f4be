//! The container and the header of VCF, BCF and HapMap files.
//!
//! None can be read at random, so the file is parsed once into a [`Store`].

mod line;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use eigene_linalg::genotype::SourceError;
use line::{parse_line, read_lines};
use rayon::prelude::*;

use super::parsed::Parsed;
use super::store::{Dosages, Rows, Store};
use super::{GenotypeNotes, GenotypeOptions, Genotypes, Samples, Variants, bcf, hapmap};
use crate::error::{Error, Remedy};
use crate::shared_file::SharedFile;
use crate::text::{bgzip_end_marker, damaged, decompressed, is_bgzip, require_end_marker};

/// Bytes parsed by one task, and tasks for each thread between two waits.
const PIECE: usize = 1 << 20;
const PIECES_PER_THREAD: usize = 4;

/// The decompressed stream. A bgzip file is inflated in parallel, and must have its end marker.
fn stream(path: &Path) -> Result<Box<dyn Read + Send>, Error> {
    let (file, mut bytes) = (SharedFile::open(path)?, Vec::new());
    file.read(0..file.size.min(14), &mut bytes)?;
    let raw = File::open(path).map_err(Error::reading(path))?;
    if !is_bgzip(&bytes) {
        return decompressed(raw).map_err(Error::reading(path));
    }
    file.read(file.size.saturating_sub(bgzip_end_marker().len() as u64)..file.size, &mut bytes)?;
    require_end_marker(path, &bytes)?;
    let workers = rayon::current_num_threads().try_into().unwrap_or(std::num::NonZero::<usize>::MIN);
    Ok(Box::new(noodles_bgzf::io::MultithreadedReader::with_worker_count(
        workers,
        BufReader::with_capacity(1 << 18, raw),
    )))
}

/// The kinds of file that are parsed a record at a time.
enum Format {
    Vcf,
    Bcf(bcf::Dictionary),
    HapMap,
}

struct Header {
    format: Format,
    samples: Vec<String>,
    lines: usize,
}

impl Header {
    fn read(path: &Path, reader: &mut impl BufRead) -> Result<Self, Error> {
        let start = reader.fill_buf().map_err(|cause| damaged(path, cause))?;
        let is_bcf = start.starts_with(b"BCF");
        let is_hapmap = start.starts_with(b"rs") || start.starts_with(b"\"rs");
        let mut text = Vec::new();
        let read = if is_bcf {
            bcf::read_header(reader, &mut text)
        } else if is_hapmap {
            reader.read_until(b'\n', &mut text).map(drop)
        } else {
            noodles_vcf::io::Reader::new(reader).header_reader().read_to_end(&mut text).map(drop)
        };
        read.map_err(|cause| damaged(path, cause))?;
        let text = String::from_utf8_lossy(&text);
        let Some(columns) = text.lines().find(|line| is_hapmap || line.starts_with("#CHROM")) else {
            return Err(Error::content(
                path.display(),
                "this is not a genotype file: it has no #CHROM line, and is not named .bed, .pgen or .bgen",
            ));
        };
        let (format, fixed) = match (is_bcf, is_hapmap) {
            (true, _) => (Format::Bcf(bcf::Dictionary::new(&text)), 9),
            (_, true) => (Format::HapMap, hapmap::FIXED),
            _ => (Format::Vcf, 9),
        };
        let samples = columns.trim_end().split('\t').skip(fixed).map(|name| name.trim_matches('"').into()).collect();
        Ok(Self { format, samples, lines: text.lines().count() })
    }
}

pub(super) fn open(path: &Path, options: GenotypeOptions) -> Result<Genotypes, Error> {
    let mut reader = BufReader::new(stream(path)?);
    let Header { format, samples, lines } = Header::read(path, &mut reader)?;
    let is_bcf = matches!(format, Format::Bcf(_));
    let samples = Samples::new(path, samples, None)?;
    let (width, memory) = (samples.count(), options.resources.memory);

    let longest = (memory / 8).max(4 * PIECE);
    let mut read_batch = || {
        let piece = |_| {
            if is_bcf {
                bcf::read_records(&mut reader, PIECE, longest)
            } else {
                read_lines(&mut reader, PIECE, longest)
            }
        };
        (0..PIECES_PER_THREAD * rayon::current_num_threads()).map(piece).collect::<std::io::Result<Vec<Vec<u8>>>>()
    };
    let parse = |piece: &Vec<u8>| {
        let (mut parsed, mut rest) = (Parsed::new(width, options), &piece[..]);
        while !rest.is_empty() {
            let outcome = match &format {
                Format::Vcf => parse_line(&mut rest, &mut parsed),
                Format::Bcf(dictionary) => dictionary.parse_record(&mut rest, &mut parsed),
                Format::HapMap => hapmap::parse_line(&mut rest, &mut parsed),
            };
            parsed.records += 1;
            outcome.map_err(|problem| (parsed.records, problem))?;
        }
        Ok(parsed)
    };

    let (mut variants, mut notes, mut records, mut places) =
        (Variants::default(), GenotypeNotes::default(), 0, Vec::new());
    let (mut calls, mut dosages, mut holds_dosages) =
        (Rows::new(width.div_ceil(4), memory / 3), Rows::new(4 * width, memory / 6), false);
    let place = |records: usize, problem: String| match is_bcf {
        true => Error::content(format!("{}, record {records}", path.display()), problem),
        false => Error::at_line(path.display(), lines + records, problem),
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
            if let Some(record) = parsed.first_in_doubt {
                let problem =
                    "many calls lack one allele, as in `./1`, which a split site has for the other alternative allele";
                return Err(place(records + record, problem.into()).mended_by(Remedy::ChooseHalfCalls));
            }
            notes.add(parsed.notes);
            records += parsed.records;
            holds_dosages |= parsed.has_dosages.contains(&true);
            calls.append(parsed.calls)?;
            dosages.append(parsed.dosages)?;
            options.resources.advance(parsed.records).map_err(SourceError::from)?;
        }
    }
    let store = Store::new(width, calls, Dosages::Stored(places, dosages))?;
    Ok(Genotypes { notes, holds_dosages, ..Genotypes::new(vec![path.into()], samples, variants, store)? })
}
