//! PLINK 2 `.pgen`, with its `.pvar` and `.psam`, from the format's specification.

mod record;

use std::ops::Range;
use std::path::Path;

use eigene_linalg::genotype::{GenotypeBlock, GenotypeSource, SourceError};
use eigene_linalg::simd::vectorized;
use eigene_model::names::count;
use record::{Decoder, Kind};

use super::bytes::{Bytes, packed_value};
use super::codes::{ONE_UNCERTAIN_IN, fill_calls, pack};
use super::site_list::{Allele, Alleles, SiteList};
use super::{GenotypeNotes, GenotypeOptions, Genotypes, Samples, with_ending};
use crate::error::Error;
use crate::shared_file::SharedFile;

/// Records that share one entry of the table of offsets.
const GROUP: usize = 1 << 16;

struct Pgen {
    file: SharedFile,
    samples: usize,
    kinds: Vec<Kind>,
    ranges: Vec<Range<u64>>,
    /// For each variant, where it is among the records.
    alleles: Vec<Allele>,
    use_dosages: bool,
}

pub(super) fn open(path: &Path, options: GenotypeOptions) -> Result<Genotypes, Error> {
    let companion = |endings: &[&str]| {
        endings
            .iter()
            .map(|ending| path.with_extension(ending))
            .find(|path| path.is_file())
            .unwrap_or_else(|| path.with_extension(endings[0]))
    };
    let (pvar, psam) = (companion(&["pvar", "pvar.zst", "pvar.gz", "bim"]), companion(&["psam", "fam"]));
    let (samples, file) = (Samples::read(&psam)?, SharedFile::open(path)?);
    let SiteList { variants, alleles, records, filtered, skipped } = SiteList::read(&pvar, Alleles::Passing)?;

    let mut header = Vec::new();
    file.read(0..3, &mut header)?;
    let index = match header[..] {
        [0x6c, 0x1b, 0x20 | 0x21] => Some(SharedFile::open(&with_ending(path, ".pgi"))?),
        [0x6c, 0x1b, 2..=4 | 0x10 | 0x11] => None,
        _ => return Err(Error::content(path.display(), "this is not a PGEN file of a known storage mode")),
    };
    let index = index.as_ref().unwrap_or(&file);
    index.read(0..12, &mut header)?;
    let mut sizes = Bytes(&header[3..]);
    for (stated, found, noun, listing) in
        [(sizes.integer(4), records as usize, "variant", &pvar), (sizes.integer(4), samples.count(), "sample", &psam)]
    {
        if stated != Some(found) {
            return Err(Error::content(
                path.display(),
                format!("it holds {}, but {} lists {found}", count(stated.unwrap_or(0), noun), listing.display()),
            ));
        }
    }
    let (kinds, ranges) = read_index(index, header[2], header[11], records as usize, samples.count())?;
    if let Some(last) = ranges.iter().position(|range| range.end > file.size) {
        return Err(Error::content(
            path.display(),
            format!("the file is cut short: it ends within variant {} of {records}", last + 1),
        ));
    }
    let holds_dosages = kinds.iter().any(|kind| kind.has_dosages());
    let pgen =
        Pgen { file, samples: samples.count(), kinds, ranges, alleles, use_dosages: holds_dosages && options.dosages };
    let notes = GenotypeNotes { filtered, skipped: skipped.len(), ..GenotypeNotes::default() };
    Ok(Genotypes { notes, holds_dosages, ..Genotypes::new(vec![path.into(), pvar, psam], samples, variants, pgen)? })
}

/// The kind and the place of each record.
fn read_index(
    index: &SharedFile,
    mode: u8,
    format: u8,
    records: usize,
    samples: usize,
) -> Result<(Vec<Kind>, Vec<Range<u64>>), Error> {
    let flag_bytes = |records: usize| if format >> 6 == 3 { records.div_ceil(8) } else { 0 };
    if let 2..=4 = mode {
        let (start, width) =
            (12 + flag_bytes(records) as u64, (samples.div_ceil(4) + 2 * samples * usize::from(mode - 2)) as u64);
        let kind = Kind([0, 0x40, 0xc0][usize::from(mode - 2)]);
        return Ok((
            vec![kind; records],
            (0..records as u64).map(|record| start + record * width..start + (record + 1) * width).collect(),
        ));
    } else if format & 8 != 0 {
        return Err(Error::content(index.path.display(), "the header has a layout that the specification reserves"));
    }
    let (kind_bits, length_bytes, count_bytes) =
        (if format & 4 == 0 { 4 } else { 8 }, usize::from(format & 3) + 1, usize::from(format >> 4 & 3));
    let (mut offsets, mut table, mut kinds, mut ranges) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut position = 12 + 8 * records.div_ceil(GROUP) as u64;
    index.read(12..position, &mut offsets)?;
    for (group, offset) in offsets.as_chunks::<8>().0.iter().enumerate() {
        let (size, mut start) = (GROUP.min(records - group * GROUP), u64::from_le_bytes(*offset).min(u64::MAX / 2));
        let kind_bytes = (size * kind_bits).div_ceil(8);
        index.read(position..position + (kind_bytes + size * length_bytes) as u64, &mut table)?;
        position += (table.len() + size * count_bytes + flag_bytes(size)) as u64;
        for record in 0..size {
            kinds.push(Kind(packed_value(&table, record, kind_bits) as u8));
            ranges.push(start..start + packed_value(&table[kind_bytes..], record, 8 * length_bytes));
            start = ranges[ranges.len() - 1].end;
        }
    }
    Ok((kinds, ranges))
}

impl Pgen {
    /// Gives `f` something that decodes the variant at a place in `variants`, taken in order.
    fn with_decoder<T>(
        &self,
        variants: &[usize],
        f: impl FnOnce(&mut dyn FnMut(usize, &mut [u8], Option<&mut [f32]>) -> Result<(), Error>) -> T,
    ) -> T {
        let record_of = |place: usize| self.alleles[variants[place]].record as usize;
        let mut records =
            self.file.records((0..variants.len()).map(|place| self.ranges[record_of(place)].clone()).collect());
        let (mut decoder, mut base, mut bytes) = (Decoder::new(self.samples), None, Vec::new());
        f(&mut |place, calls, dosages| {
            let (record, Allele { number, of, .. }) = (record_of(place), self.alleles[variants[place]]);
            let damaged =
                || Error::content(self.file.path.display(), format!("the record of variant {} is damaged", record + 1));
            // A record may be stored as its differences from the last one that is not.
            let needed = (0..=record).rfind(|&earlier| !self.kinds[earlier].is_relative()).ok_or_else(damaged)?;
            if needed != record && base != Some(needed) {
                self.file.read(self.ranges[needed].clone(), &mut bytes)?;
                decoder.main_track(self.kinds[needed], &mut Bytes(&bytes), calls).ok_or_else(damaged)?;
            }
            base = Some(needed);
            if of > 1 && self.kinds[record].has_dosages() && dosages.is_some() {
                return Err(Error::content(
                    self.file.path.display(),
                    format!("variant {} has dosages for several alleles, which PGEN does not yet define", record + 1),
                ));
            }
            decoder
                .decode(self.kinds[record], Bytes(records.get(place)?), number as usize, of as usize, calls, dosages)
                .ok_or_else(damaged)
        })
    }
}

impl GenotypeSource for Pgen {
    fn samples(&self) -> usize {
        self.samples
    }

    fn variants(&self) -> usize {
        self.alleles.len()
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        Ok(self.with_decoder(variants, |decode| {
            block.fill(self.samples, variants.len(), |row, calls| {
                decode(row, calls, None)?;
                let Allele { record, of, .. } = self.alleles[variants[row]];
                let missing =
                    || calls.iter().map(|four| (four & four >> 1 & 0x55).count_ones() as usize).sum::<usize>();
                if self.kinds[record as usize].has_dosages() && of == 1 && missing() * ONE_UNCERTAIN_IN > self.samples {
                    let mut dosages = vec![0.0; self.samples];
                    decode(row, calls, Some(&mut dosages))?;
                    let mut codes: Vec<[u8; 4]> =
                        calls.iter().map(|four| [0, 2, 4, 6].map(|shift| four >> shift & 3)).collect();
                    let codes = &mut codes.as_flattened_mut()[..self.samples];
                    vectorized(
                        #[inline(always)]
                        || {
                            fill_calls(&dosages, codes);
                            pack(codes, calls);
                        },
                    );
                }
                Ok::<_, Error>(())
            })
        })?)
    }

    fn has_dosages(&self) -> bool {
        self.use_dosages
    }

    fn read_dosages(&self, variants: &[usize], out: &mut Vec<f32>) -> Result<(), SourceError> {
        out.resize(variants.len() * self.samples, 0.0);
        let mut calls = vec![0; self.samples.div_ceil(4)];
        Ok(self.with_decoder(variants, |decode| {
            out.chunks_mut(self.samples).enumerate().try_for_each(|(row, out)| decode(row, &mut calls, Some(out)))
        })?)
    }
}
