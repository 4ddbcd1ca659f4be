//! BGEN 1.2 and 1.3, from the format's specification. The second allele is the one that is counted.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use eigene_linalg::genotype::{GenotypeBlock, GenotypeSource, SourceError};
use eigene_linalg::simd::vectorized;
use eigene_model::names::count;
use foldhash::HashMap;

use super::bytes::{Bytes, packed_value};
use super::codes::{fill_calls, pack};
use super::parsed::polyploid;
use super::{GenotypeNotes, GenotypeOptions, Genotypes, Samples, Variant, Variants, bare_chromosome};
use crate::error::{Error, Remedy, excerpt};
use crate::shared_file::SharedFile;

#[derive(Clone, Copy)]
enum Compression {
    None,
    Zlib,
    Zstd,
}

struct Bgen {
    file: SharedFile,
    samples: usize,
    compression: Compression,
    entries: Vec<Entry>,
    use_dosages: bool,
}

/// Where a variant is in the file.
struct Entry {
    /// The probabilities of its site.
    bytes: Range<u64>,
    /// Its allele's number from 0, and how many the site has.
    number: u16,
    alleles: u16,
}

pub(super) fn open(path: &Path, options: GenotypeOptions) -> Result<Genotypes, Error> {
    let (file, mut bytes) = (SharedFile::open(path)?, Vec::new());
    let refuse = |problem: &str| Error::content(path.display(), problem);
    file.read(0..4, &mut bytes)?;
    let start = 4 + Bytes(&bytes).integer(4).unwrap_or(0) as u64;
    file.read(4..start, &mut bytes)?;
    let Header { sites, samples, flags, ids } =
        Header::parse(&bytes).ok_or_else(|| refuse("this is not a BGEN file, or its header is damaged"))?;
    let compression = *[Compression::None, Compression::Zlib, Compression::Zstd]
        .get(flags & 3)
        .ok_or_else(|| refuse("the header names an unknown compression"))?;
    if flags >> 2 & 15 != 2 {
        return Err(refuse("this is BGEN 1.1 or older; convert it with `plink2 --export bgen-1.2`"));
    }

    let mut files = vec![path.to_owned()];
    let listing = options.sample_file.map(Path::to_owned).or_else(|| find_sample_file(path, ids.is_some()));
    let listed = match (&listing, ids) {
        (Some(listing), ids) => {
            let listed = Samples::read(listing)?;
            if options.sample_file.is_none()
                && let Some(name) = listed.first_contradiction(&ids.unwrap_or_default())
            {
                let problem = format!(
                    "it and {} have sample {} in different places; remove that",
                    listing.display(),
                    excerpt(name)
                );
                return Err(refuse(&problem).mended_by(Remedy::NameSampleFile));
            }
            listed
        }
        (None, Some(ids)) => Samples::new(path, ids, None)?,
        (None, None) => {
            let problem =
                format!("the file does not name its samples; supply {}", path.with_extension("sample").display());
            return Err(refuse(&problem).mended_by(Remedy::NameSampleFile));
        }
    };
    if listed.count() != samples {
        return Err(refuse(&format!("it holds {}, but {} are listed", count(samples, "sample"), listed.count())));
    }
    files.extend(listing);

    let (mut variants, mut entries, mut position) = (Variants::default(), Vec::new(), start);
    for site in 1..=sites {
        // The length of a site's description is not stated, so more is read until it is whole.
        let mut reach = 512;
        position = loop {
            file.read(position..file.size.min(position + reach), &mut bytes)?;
            match read_site(&bytes, position, &mut variants, &mut entries) {
                Some(end) if end <= file.size => break end,
                None if position + reach < file.size && reach < 1 << 26 => reach *= 8,
                _ => return Err(refuse(&format!("the file is cut short or damaged within variant {site} of {sites}"))),
            }
        };
    }
    let bgen = Bgen { file, samples, compression, entries, use_dosages: options.dosages };
    let notes = GenotypeNotes { haploid: bgen.haploid_samples(&variants)?, ..GenotypeNotes::default() };
    Ok(Genotypes { notes, holds_dosages: true, ..Genotypes::new(files, listed, variants, bgen)? })
}

/// `cohort.sample` serves `cohort.bgen` and, where that names no samples, `cohort_chr1.bgen` too. UK Biobank adds
/// the number of samples, as in `cohort_s487409.sample`.
fn find_sample_file(path: &Path, has_ids: bool) -> Option<PathBuf> {
    let own = path.with_extension("sample");
    if own.is_file() || has_ids {
        return own.is_file().then_some(own);
    }
    let stem = path.file_stem()?.to_str()?;
    let is_counted = |other: &PathBuf| {
        let rest = other.file_name().and_then(|name| name.to_str()?.strip_prefix(stem)?.strip_prefix("_s"));
        rest.and_then(|rest| rest.strip_suffix(".sample")).is_some_and(|digits| digits.parse::<u32>().is_ok())
    };
    let beside =
        std::fs::read_dir(path.with_file_name(".")).ok()?.flatten().map(|entry| path.with_file_name(entry.file_name()));
    if let [only] = &beside.filter(is_counted).collect::<Vec<_>>()[..] {
        return Some(only.clone());
    }
    let mut shortened =
        stem.rmatch_indices(['_', '.']).map(|(cut, _)| path.with_file_name(format!("{}.sample", &stem[..cut])));
    shortened.find(|other| other.is_file())
}

struct Header {
    sites: usize,
    samples: usize,
    flags: usize,
    ids: Option<Vec<String>>,
}

impl Header {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut bytes = Bytes(bytes);
        let (length, sites, samples) = (bytes.integer(4)?, bytes.integer(4)?, bytes.integer(4)?);
        bytes.take(length.checked_sub(16)?).filter(|free| free.starts_with(b"bgen") || free.starts_with(&[0; 4]))?;
        let (flags, mut ids) = (bytes.integer(4)?, None);
        if flags >> 31 == 1 {
            bytes.take(8)?;
            ids = Some(
                (0..samples)
                    .map(|_| Some(String::from_utf8_lossy(bytes.counted(2)?).into_owned()))
                    .collect::<Option<_>>()?,
            );
        }
        Some(Self { sites, samples, flags, ids })
    }
}

/// Adds the variants of the site that starts `bytes`, which lie at `position`, and says where it ends.
fn read_site(bytes: &[u8], position: u64, variants: &mut Variants, entries: &mut Vec<Entry>) -> Option<u64> {
    let mut rest = Bytes(bytes);
    let [id, rsid, chromosome] = [rest.counted(2)?, rest.counted(2)?, rest.counted(2)?].map(String::from_utf8_lossy);
    let (place, alleles) = (rest.integer(4)? as u64, rest.integer(2).filter(|alleles| (2..=1000).contains(alleles))?);
    let names = (0..alleles).map(|_| rest.counted(4).map(String::from_utf8_lossy)).collect::<Option<Vec<_>>>()?;
    let length = rest.integer(4)? as u64;
    let start = position + (bytes.len() - rest.0.len()) as u64;
    let id = [&*rsid, &*id].into_iter().find(|id| !matches!(*id, "" | ".")).unwrap_or(".");
    // UK Biobank writes chromosome 1 as `01`.
    let chromosome = chromosome.strip_prefix('0').filter(|rest| rest.len() == 1).unwrap_or(&chromosome);
    for (number, alternative) in names.iter().enumerate().skip(1) {
        variants.push(Variant {
            chromosome,
            position: place,
            id,
            reference: &names[0],
            alternative,
            multiallelic: alleles > 2,
            quality: None,
        });
        entries.push(Entry { bytes: start..start + length, number: number as u16, alleles: alleles as u16 });
    }
    Some(start + length)
}

/// What the records of one batch share.
#[derive(Default)]
struct Unpacker {
    plain: Vec<u8>,
    zstd: zstd::bulk::Decompressor<'static>,
}

impl Bgen {
    fn unpack(&self, record: &[u8], alleles: usize, unpacker: &mut Unpacker) -> std::io::Result<usize> {
        // What a site can hold at most, whatever its length field says.
        let most = 10 + self.samples * (1 + 2 * alleles * (alleles + 1));
        let Unpacker { plain, zstd } = unpacker;
        let (length, packed) = record.split_first_chunk().unwrap_or((&[0; 4], &[]));
        plain.clear();
        match self.compression {
            Compression::None => record.take(most as u64).read_to_end(plain),
            Compression::Zlib => flate2::bufread::ZlibDecoder::new(packed).take(most as u64).read_to_end(plain),
            Compression::Zstd => {
                plain.reserve(most.min(u32::from_le_bytes(*length) as usize));
                zstd.decompress_to_buffer(packed, plain)
            }
        }
    }

    /// Who is haploid in the middle of each of the first chromosomes.
    fn haploid_samples(&self, variants: &Variants) -> Result<HashMap<String, Vec<bool>>, Error> {
        const LOOKED_AT: usize = 100;
        let mut haploid = HashMap::default();
        let mut record = Vec::new();
        let mut unpacker = Unpacker::default();
        let mut start = 0;
        for run in variants.loci().chunk_by(|a, b| a.chromosome == b.chromosome).take(LOOKED_AT) {
            let middle = start + run.len() / 2;
            start += run.len();
            self.file.read(self.entries[middle].bytes.clone(), &mut record)?;
            // Damage is reported when the variant is read.
            let _ = self.unpack(&record, self.entries[middle].alleles.into(), &mut unpacker);
            let ploidies = unpacker.plain.get(8..8 + self.samples).unwrap_or_default();
            if ploidies.contains(&1) {
                let name = bare_chromosome(variants.get(middle).chromosome);
                haploid.insert(name.into(), ploidies.iter().map(|ploidy| ploidy & 0x3f == 1).collect());
            }
        }
        Ok(haploid)
    }

    /// Gives `f` something that writes the dosages of the variant at a place in `variants`.
    fn with_decoder<T>(
        &self,
        variants: &[usize],
        f: impl FnOnce(&mut dyn FnMut(usize, &mut [f32]) -> Result<(), Error>) -> T,
    ) -> T {
        let mut records =
            self.file.records(variants.iter().map(|&variant| self.entries[variant].bytes.clone()).collect());
        let mut unpacker = Unpacker::default();
        f(&mut |place, out| {
            let Entry { number, alleles, .. } = self.entries[variants[place]];
            let (record, alleles) = (records.get(place)?, usize::from(alleles));
            let unpacked = self.unpack(record, alleles, &mut unpacker);
            let outcome = unpacked.ok().and_then(|_| read_probabilities(&unpacker.plain, number.into(), alleles, out));
            let problem = outcome.map_or(Some("its probabilities are damaged".into()), Result::err);
            problem.map_or(Ok(()), |problem| {
                Err(Error::content(format!("{}, variant {}", self.file.path.display(), variants[place] + 1), problem))
            })
        })
    }
}

/// From each sample's two `chances`, out of `one`. The first stands for `weight` copies of the first allele.
#[inline(always)]
fn diploid_dosages<T: Copy>(
    values: &[T],
    chances: impl Fn(T) -> [f32; 2],
    weight: f32,
    one: f32,
    ploidies: &[u8],
    out: &mut [f32],
) {
    for ((out, &value), &ploidy) in out.iter_mut().zip(values).zip(ploidies) {
        let [first, second] = chances(value);
        let dosage = (2.0 * one - weight * first - second).max(0.0) / one;
        *out = std::hint::select_unpredictable(ploidy >= 0x80, f32::NAN, dosage);
    }
}

/// The expected copies of allele `number`, with a haploid sample's doubled. `None` if damaged.
fn read_probabilities(bytes: &[u8], number: usize, alleles: usize, out: &mut [f32]) -> Option<Result<(), String>> {
    let mut bytes = Bytes(bytes);
    let (sizes, ploidy_range) = ([bytes.integer(4)?, bytes.integer(2)?], bytes.take(2)?);
    let (ploidies, phased) = (bytes.take(out.len()).filter(|_| sizes == [out.len(), alleles])?, bytes.integer(1)? == 1);
    let bits = bytes.integer(1).filter(|bits| (1..=32).contains(bits))?;
    let one = ((1u64 << bits) - 1) as f64;
    if alleles == 2 && ploidy_range == [2, 2] && (bits == 8 || bits == 16) {
        // The two values are the chances of the first allele twice and once, or on each haplotype.
        let (weight, one, values) = (if phased { 1.0 } else { 2.0 }, one as f32, bytes.take(out.len() * bits / 4)?);
        vectorized(
            #[inline(always)]
            || {
                if bits == 8 {
                    diploid_dosages(values.as_chunks().0, |[a, b]| [a, b].map(f32::from), weight, one, ploidies, out);
                } else {
                    let chances = |[a, b, c, d]: [u8; 4]| [[a, b], [c, d]].map(|pair| u16::from_le_bytes(pair).into());
                    diploid_dosages(values.as_chunks().0, chances, weight, one, ploidies, out);
                }
            },
        );
        return Some(Ok(()));
    }

    let mut next = 0;
    // The expected copies over outcomes whose last chance is left for the others to imply.
    let mut expected = |outcomes: &mut dyn Iterator<Item = u8>, count: usize| {
        let chances = (next..next + count - 1).map(|index| packed_value(bytes.0, index, bits) as f64 / one);
        let last = 1.0 - chances.clone().sum::<f64>();
        next += count - 1;
        (next * bits <= 8 * bytes.0.len()).then(|| {
            chances.chain([last]).zip(outcomes).map(|(chance, copies)| chance * f64::from(copies)).sum::<f64>()
        })
    };
    for (sample, (out, &ploidy)) in out.iter_mut().zip(ploidies).enumerate() {
        let mut haplotype = || expected(&mut (0..alleles).map(|allele| u8::from(allele == number)), alleles);
        let dosage = match (ploidy & 0x3f, phased) {
            (0, _) => f64::NAN,
            (1, _) => 2.0 * haplotype()?,
            (2, true) => haplotype()? + haplotype()?,
            (2, false) => {
                let mut pairs = (0..alleles)
                    .flat_map(|high| (0..=high).map(move |low| u8::from(low == number) + u8::from(high == number)));
                expected(&mut pairs, alleles * (alleles + 1) / 2)?
            }
            _ => return Some(Err(polyploid(sample))),
        };
        *out = if ploidy >= 0x80 { f32::NAN } else { dosage.clamp(0.0, 2.0) as f32 };
    }
    Some(Ok(()))
}

impl GenotypeSource for Bgen {
    fn samples(&self) -> usize {
        self.samples
    }

    fn variants(&self) -> usize {
        self.entries.len()
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        let (mut dosages, mut codes) = (vec![0.0; self.samples], vec![0; self.samples]);
        self.with_decoder(variants, |decode| {
            block.fill(self.samples, variants.len(), |row, calls| {
                decode(row, &mut dosages)?;
                vectorized(
                    #[inline(always)]
                    || {
                        codes.fill(3);
                        fill_calls(&dosages, &mut codes);
                        pack(&codes, calls);
                    },
                );
                Ok(())
            })
        })
    }

    fn has_dosages(&self) -> bool {
        self.use_dosages
    }

    fn read_dosages(&self, variants: &[usize], out: &mut Vec<f32>) -> Result<(), SourceError> {
        out.resize(variants.len() * self.samples, 0.0);
        Ok(self.with_decoder(variants, |decode| {
            out.chunks_mut(self.samples).enumerate().try_for_each(|(row, out)| decode(row, out))
        })?)
    }
}
