//! The records of BCF 2, from the VCF specification.

use std::io::{BufRead, Read};

use foldhash::HashMap;

use super::bytes::Bytes;
use super::parsed::{Copies, DosageField, NO_ALLELE, Parsed, polyploid};
use super::site::Site;

/// The type code of floats. A missing one and the end of a short vector are both NaN.
const FLOAT: u8 = 5;

pub(super) fn read_header(reader: &mut impl BufRead, text: &mut Vec<u8>) -> std::io::Result<()> {
    let mut reader = noodles_bcf::io::Reader::from(reader);
    let mut header = reader.header_reader();
    header.read_magic_number()?;
    header.read_format_version()?;
    let mut raw = header.raw_vcf_header_reader()?;
    raw.read_to_end(text)?;
    raw.discard_to_end().map(drop)
}

/// Whole records of about `size` bytes in all. Memory grows with what is there, not with what a length says.
pub(super) fn read_records(reader: &mut impl BufRead, size: usize, longest: usize) -> std::io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    while piece.len() < size && !reader.fill_buf()?.is_empty() {
        let mut lengths = [[0; 4]; 2];
        reader.read_exact(lengths.as_flattened_mut())?;
        piece.extend(lengths.as_flattened());
        let length: u64 = lengths.iter().map(|&length| u64::from(u32::from_le_bytes(length))).sum();
        if reader.take(length.min(longest as u64)).read_to_end(&mut piece)? as u64 != length {
            return Err(std::io::Error::other("a record is longer than the file or the memory"));
        }
    }
    Ok(piece)
}

/// The header's numbering of contigs and keys.
pub(super) struct Dictionary {
    contigs: Numbering,
    keys: Numbering,
}

/// Names, numbered in the order first met unless their line gives an `IDX`.
#[derive(Default)]
struct Numbering {
    names: HashMap<usize, String>,
    numbers: HashMap<String, usize>,
}

impl Numbering {
    fn add(&mut self, name: &str, stated: Option<usize>) {
        let next = self.numbers.len();
        let number = *self.numbers.entry(name.into()).or_insert(stated.unwrap_or(next));
        self.names.insert(number, name.into());
    }

    fn get_index(&self, number: usize) -> Option<&str> {
        self.names.get(&number).map(String::as_str)
    }
}

/// Values of one type.
#[derive(Clone, Copy)]
struct Vector<'a> {
    kind: u8,
    width: usize,
    bytes: &'a [u8],
}

impl<'a> Vector<'a> {
    /// Takes a type and a length, and then `repeats` vectors of them.
    fn take(bytes: &mut Bytes<'a>, repeats: usize) -> Option<Self> {
        let width_of = |kind: u8| [0, 1, 2, 4, 0, 4, 0, 1].get(usize::from(kind)).copied();
        let descriptor = bytes.take(1)?[0];
        let length = match descriptor >> 4 {
            15 => bytes.take(1).and_then(|inner| width_of(inner[0] & 15)).and_then(|width| bytes.integer(width))?,
            short => short.into(),
        };
        let (kind, width) = (descriptor & 15, width_of(descriptor & 15)?);
        Some(Self { kind, width, bytes: bytes.take(length.checked_mul(width)?.checked_mul(repeats)?)? })
    }

    fn text(self) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(self.bytes.split(|&byte| byte == 0).next().unwrap_or_default())
    }

    /// The integers that are not negative. Missing values and the end of a short vector are negative.
    fn integers(self) -> impl Iterator<Item = Option<usize>> + use<'a> {
        self.bytes
            .chunks(self.width.max(1))
            .map(move |bytes| Bytes(bytes).integer(self.width).filter(|_| bytes[bytes.len() - 1] < 0x80))
    }

    fn floats(self) -> impl Iterator<Item = f32> + use<'a> {
        self.bytes.as_chunks::<4>().0.iter().filter(move |_| self.kind == FLOAT).map(|&bytes| f32::from_le_bytes(bytes))
    }

    fn of_each(self, samples: usize) -> impl Iterator<Item = Self> {
        self.bytes.chunks((self.bytes.len() / samples).max(1)).map(move |bytes| Self { bytes, ..self })
    }
}

impl Dictionary {
    /// Only the IDs are needed, so whatever else a header holds cannot make it unreadable.
    pub fn new(header: &str) -> Self {
        let mut dictionary = Self { contigs: Numbering::default(), keys: Numbering::default() };
        dictionary.keys.add("PASS", None);
        for (kind, entries) in header.lines().filter_map(|line| line.trim_end().strip_suffix('>')?.split_once("=<")) {
            let Some(name) = entries.split(',').find_map(|entry| entry.trim_start().strip_prefix("ID=")) else {
                continue;
            };
            let stated = entries.rsplit(',').find_map(|entry| entry.strip_prefix("IDX=")?.parse().ok());
            match kind {
                "##contig" => dictionary.contigs.add(name, stated),
                "##INFO" | "##FILTER" | "##FORMAT" => dictionary.keys.add(name, stated),
                _ => {}
            }
        }
        dictionary
    }

    fn key(&self, bytes: &mut Bytes) -> Option<&str> {
        self.keys.get_index(Vector::take(bytes, 1)?.integers().next()??)
    }

    /// Takes one record off `rest`.
    pub fn parse_record(&self, rest: &mut &[u8], parsed: &mut Parsed) -> Result<(), String> {
        let mut bytes = Bytes(rest);
        let outcome = self.parse(&mut bytes, parsed);
        *rest = bytes.0;
        outcome.unwrap_or_else(|| Err("the record is damaged".into()))
    }

    fn parse(&self, bytes: &mut Bytes, parsed: &mut Parsed) -> Option<Result<(), String>> {
        let samples = parsed.samples;
        let lengths = [bytes.integer(4)?, bytes.integer(4)?];
        let (shared, own) = (&mut Bytes(bytes.take(lengths[0])?), &mut Bytes(bytes.take(lengths[1])?));
        let chromosome = self.contigs.get_index(shared.integer(4)?)?;
        let position = (shared.integer(4)? as u32).wrapping_add(1).to_string();
        shared.take(8)?;
        let [infos, alleles, _, formats] = [
            shared.integer(2)?,
            shared.integer(2)?,
            shared.integer(3).filter(|&found| found == samples)?,
            shared.integer(1)?,
        ];
        let texts =
            (0..=alleles.min(1000)).map(|_| Some(Vector::take(shared, 1)?.text())).collect::<Option<Vec<_>>>()?;
        let filter = Vector::take(shared, 1)?
            .integers()
            .map(|key| self.keys.get_index(key?))
            .collect::<Option<Vec<_>>>()?
            .join(";");
        let mut info = String::new();
        for _ in 0..infos {
            if let (key @ ("R2" | "DR2" | "INFO"), Some(value)) =
                (self.key(shared)?, Vector::take(shared, 1)?.floats().next())
            {
                info = format!("{key}={value}");
            }
        }
        let or_dot = |text: &str| if text.is_empty() { ".".to_owned() } else { text.to_owned() };
        let (id, alternatives) = (or_dot(&texts[0]), or_dot(&texts.get(2..)?.join(",")));
        let site = Site {
            chromosome,
            position: &position,
            id: &id,
            reference: &texts[1],
            alternatives: &alternatives,
            filter: &filter,
            info: &info,
        };

        let fields =
            (0..formats).map(|_| Some((self.key(own)?, Vector::take(own, samples)?))).collect::<Option<Vec<_>>>()?;
        Some(read_samples(site, &fields, parsed))
    }
}

/// Each sample's part of a field, if the record has it.
fn each(samples: usize, field: Option<Vector<'_>>) -> impl Iterator<Item = (usize, Vector<'_>)> {
    field.into_iter().flat_map(move |values| values.of_each(samples)).take(samples).enumerate()
}

fn read_samples(site: Site, fields: &[(&str, Vector)], parsed: &mut Parsed) -> Result<(), String> {
    let samples = parsed.samples;
    let field = |wanted: &str| fields.iter().find(|(key, _)| *key == wanted).map(|(_, values)| *values);
    let dosage = DosageField::choose(&site, field);
    if !parsed.begin(&site, dosage.map(|(field, _)| field)) {
        return Ok(());
    }
    parsed.copies.resize(samples, Copies::Unstated);
    for (sample, call) in each(samples, field("GT")) {
        let mut alleles =
            call.integers().flatten().map(|code| ((code >> 1).min(usize::from(NO_ALLELE)) as u16).wrapping_sub(1));
        let (first, second) = (alleles.next().unwrap_or(NO_ALLELE), alleles.next());
        if alleles.next().is_some() && first != NO_ALLELE {
            return Err(polyploid(sample));
        }
        parsed.alleles[sample] = [first, second.unwrap_or(first)];
        parsed.copies[sample] = Copies::of_call(first, second);
    }
    let alleles = site.allele_count();
    let mut values = Vec::new();
    for (sample, stated) in each(samples, dosage.map(|(_, values)| values)) {
        values.clear();
        values.extend(stated.floats());
        parsed.state(sample, alleles, &mut values)?;
    }
    for (sample, depths) in each(samples, field("DP").or_else(|| field("AD"))) {
        if depths.integers().flatten().max() == Some(0) {
            parsed.unread.push(sample);
        }
    }
    parsed.finish(site)
}
