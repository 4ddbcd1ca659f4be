//! The records of BCF 2, from the VCF specification.

use std::io::{BufRead, Read};

use noodles_vcf::header::StringMaps;

use super::bytes::Bytes;
use super::parsed::{NO_ALLELE, Parsed, polyploid};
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
pub(super) struct Dictionary(StringMaps);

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
    pub fn new(header: &str) -> Result<Self, String> {
        header.parse().map(Self).map_err(|cause| format!("the header cannot be read ({cause})"))
    }

    fn key(&self, bytes: &mut Bytes) -> Option<&str> {
        self.0.strings().get_index(Vector::take(bytes, 1)?.integers().next()??)
    }

    /// Takes one record off `rest`.
    pub fn parse_record(
        &self,
        rest: &mut &[u8],
        samples: usize,
        keep_dosages: bool,
        parsed: &mut Parsed,
    ) -> Result<(), String> {
        let mut bytes = Bytes(rest);
        let outcome = self.parse(&mut bytes, samples, keep_dosages, parsed);
        *rest = bytes.0;
        outcome.unwrap_or_else(|| Err("the record is damaged".into()))
    }

    fn parse(
        &self,
        bytes: &mut Bytes,
        samples: usize,
        keep_dosages: bool,
        parsed: &mut Parsed,
    ) -> Option<Result<(), String>> {
        let lengths = [bytes.integer(4)?, bytes.integer(4)?];
        let (shared, own) = (&mut Bytes(bytes.take(lengths[0])?), &mut Bytes(bytes.take(lengths[1])?));
        let chromosome = self.0.contigs().get_index(shared.integer(4)?)?;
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
            .map(|key| self.0.strings().get_index(key?))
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
        let [gt, ds] =
            ["GT", "DS"].map(|wanted| fields.iter().find(|(key, _)| *key == wanted).map(|(_, values)| *values));
        if !parsed.begin(&site, samples, ds.is_some()) {
            return Some(Ok(()));
        }
        for (sample, call) in gt.iter().flat_map(|gt| gt.of_each(samples)).enumerate().take(samples) {
            let mut alleles =
                call.integers().flatten().map(|code| ((code >> 1).min(usize::from(NO_ALLELE)) as u16).wrapping_sub(1));
            let (first, second) = (alleles.next().unwrap_or(NO_ALLELE), alleles.next());
            if alleles.next().is_some() && first != NO_ALLELE {
                return Some(Err(polyploid(sample)));
            }
            (parsed.alleles[sample], parsed.haploid[sample]) =
                ([first, second.unwrap_or(first)], second.is_none() && first != NO_ALLELE);
        }
        for (stated, values) in
            parsed.stated.chunks_mut(site.allele_count() - 1).zip(ds.iter().flat_map(|ds| ds.of_each(samples)))
        {
            stated.iter_mut().zip(values.floats()).for_each(|(stated, value)| *stated = value);
        }
        Some(parsed.finish(site, gt.is_some(), keep_dosages))
    }
}
