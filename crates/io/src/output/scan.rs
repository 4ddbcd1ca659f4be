//! The tables of a scan, in GWAS-SSF columns (Hayhurst et al. 2022).

use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use eigene_linalg::genotype::Ploidy;
use eigene_model::scan::Association;

use super::OutputDir;
use super::number::{push_number, push_p_value};
use super::table::push_text;
use crate::error::Error;
use crate::genotypes::{Variants, bare_chromosome};
use crate::text::bgzip_end_marker;

const HEADER: &str = "chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error\teffect_allele_frequency\tp_value\trsid\tn\tnote\n";
const MISSING: &[u8] = b"#NA";
const DIGITS: usize = 8;

/// How results become rows.
#[derive(Debug, Clone)]
pub struct ScanFormat<'a> {
    variants: &'a Variants,
    chromosomes: Vec<String>,
    bgzip: bool,
}

/// One trait's table while it is written. The file is open only during a write, so any number can be.
#[derive(Debug)]
pub struct ScanTable {
    name: String,
    checksum: crc32fast::Hasher,
}

/// One trait's table, once it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FinishedTable {
    /// Its name in the folder.
    pub file: String,
    /// The CRC-32 of its rows.
    pub checksum: u32,
}

/// `text` as bgzip blocks, without the end marker.
fn compress(text: &[u8]) -> Vec<u8> {
    let builder = noodles_bgzf::io::writer::Builder::default()
        .set_compression_level(noodles_bgzf::io::writer::CompressionLevel::FAST);
    let mut writer = builder.build_from_writer(Vec::new());
    writer.write_all(text).and_then(|()| writer.flush()).expect("memory can be written");
    writer.into_inner()
}

/// What a table starts and ends with.
fn ends(name: &str) -> (Vec<u8>, Vec<u8>) {
    match name.ends_with(".gz") {
        true => (compress(HEADER.as_bytes()), bgzip_end_marker()),
        false => (HEADER.into(), Vec::new()),
    }
}

impl<'a> ScanFormat<'a> {
    /// Chromosomes are named as the genotypes name them.
    pub fn new(variants: &'a Variants, bgzip: bool) -> Self {
        Self { variants, chromosomes: variants.chromosomes().to_vec(), bgzip }
    }

    /// The same for the GWAS Catalog: chromosomes lose their `chr`, and the human X, Y and MT become 23, 24 and 25.
    pub fn for_catalog(self, kinds: &[Ploidy]) -> Self {
        let variants = self.variants;
        let names = || variants.chromosomes().iter().map(|name| bare_chromosome(name)).zip(kinds);
        let is_numbered_on = |(name, kind): (&str, &Ploidy)| {
            *kind == Ploidy::Diploid && name.parse::<u32>().is_ok_and(|code| code > 22 && code != 25)
        };
        let is_human = !names().any(is_numbered_on);
        let code = |((name, kind), whole): ((&str, &Ploidy), &String)| match kind {
            Ploidy::Diploid if is_human && matches!(name, "25" | "XY" | "PAR1" | "PAR2") => "23".into(),
            Ploidy::X if is_human => "23".into(),
            Ploidy::Y if is_human => "24".into(),
            Ploidy::Haploid if is_human => "25".into(),
            _ if name.parse::<u32>().is_ok() => name.into(),
            _ => whole.clone(),
        };
        Self { chromosomes: names().zip(variants.chromosomes()).map(code).collect(), ..self }
    }

    /// The file of a trait whose files have this stem.
    pub fn file_name(&self, stem: &str) -> String {
        format!("{stem}.tsv{}", if self.bgzip { ".gz" } else { "" })
    }

    /// The rows of these variants' results, ready to append.
    pub fn rows(&self, results: impl Iterator<Item = (usize, Association)>) -> Vec<u8> {
        let mut out = Vec::with_capacity(96 * results.size_hint().1.unwrap_or(0));
        for (index, result) in results {
            let variant = self.variants.get(index);
            push_text(&mut out, &self.chromosomes[self.variants.loci()[index].chromosome as usize]);
            for cell in [itoa::Buffer::new().format(variant.position), variant.alternative, variant.reference] {
                out.push(b'\t');
                push_text(&mut out, cell);
            }
            for value in [result.beta, result.std_error, result.frequency] {
                out.push(b'\t');
                if value.is_nan() { out.extend_from_slice(MISSING) } else { push_number(&mut out, value, DIGITS) }
            }
            out.push(b'\t');
            if result.p_value.is_missing() {
                out.extend_from_slice(MISSING)
            } else {
                push_p_value(&mut out, result.p_value, DIGITS)
            }
            out.push(b'\t');
            if variant.id == "." {
                out.extend_from_slice(MISSING)
            } else {
                push_text(&mut out, variant.id)
            }
            out.push(b'\t');
            out.extend_from_slice(itoa::Buffer::new().format(result.samples).as_bytes());
            out.push(b'\t');
            match result.note {
                Some(note) => out.extend(note.to_string().bytes()),
                None => out.extend_from_slice(MISSING),
            }
            out.push(b'\n');
        }
        if self.bgzip { compress(&out) } else { out }
    }
}

impl ScanTable {
    /// Begins the file with its header.
    pub fn create(out: &OutputDir, name: String) -> Result<Self, Error> {
        out.write_bytes(&name, ends(&name).0)?;
        Ok(Self { name, checksum: crc32fast::Hasher::new() })
    }

    /// Adds what [`ScanFormat::rows`] made.
    pub fn append<'a>(&mut self, out: &OutputDir, mut batches: impl Iterator<Item = &'a [u8]>) -> Result<(), Error> {
        out.write(&self.name, |file| {
            batches.try_for_each(|rows| file.write_all(rows).map(|()| self.checksum.update(rows)))
        })
    }

    /// Adds the rows of a finished table of the same kind, whose rows must have this checksum.
    pub fn append_table(&mut self, out: &OutputDir, path: &Path, checksum: u32) -> Result<(), Error> {
        use std::io::Read;
        let (start, end) = ends(&self.name);
        let file = std::fs::File::open(path).map_err(Error::reading(path))?;
        let size = file.metadata().map_err(Error::reading(path))?.len();
        let mut reader = BufReader::with_capacity(1 << 20, file.take(size.saturating_sub(end.len() as u64)));
        let mut own = crc32fast::Hasher::new();
        std::io::copy(&mut (&mut reader).take(start.len() as u64), &mut std::io::sink())
            .map_err(Error::reading(path))?;
        while let rows @ [_, ..] = reader.fill_buf().map_err(Error::reading(path))? {
            let length = rows.len();
            own.update(rows);
            self.append(out, [rows].into_iter())?;
            reader.consume(length);
        }
        if own.finalize() == checksum {
            Ok(())
        } else {
            Err(Error::content(path.display(), "this table has changed since its shard finished; run the shard again"))
        }
    }

    /// Ends the file.
    pub fn finish(self, out: &OutputDir) -> Result<FinishedTable, Error> {
        out.write_bytes(&self.name, ends(&self.name).1)?;
        Ok(FinishedTable { file: self.name, checksum: self.checksum.finalize() })
    }
}
