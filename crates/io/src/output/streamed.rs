//! Tables with a row for each variant, which are written as they are made and can be joined end to end.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::OutputDir;
use crate::error::Error;
use crate::text::bgzip_end_marker;

/// A table while it is written. The file is open only during a write, so any number can be.
#[derive(Debug)]
pub struct StreamedTable {
    name: String,
    /// What the file starts and ends with.
    start: Vec<u8>,
    end: Vec<u8>,
    checksum: crc32fast::Hasher,
}

/// The same, once it is written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinishedTable {
    /// Its name in the folder.
    pub file: String,
    /// The CRC-32 of its rows.
    pub checksum: u32,
}

/// `text` as bgzip blocks, without the end marker.
pub(super) fn compress(text: &[u8]) -> Vec<u8> {
    if text.is_empty() {
        return Vec::new();
    }
    let builder = noodles_bgzf::io::writer::Builder::default()
        .set_compression_level(noodles_bgzf::io::writer::CompressionLevel::FAST);
    let mut writer = builder.build_from_writer(Vec::new());
    writer.write_all(text).and_then(|()| writer.flush()).expect("memory can be written");
    writer.into_inner()
}

impl StreamedTable {
    /// Begins the file with its header, which is compressed if the name ends in `.gz`.
    pub fn create(out: &OutputDir, name: String, header: &str) -> Result<Self, Error> {
        let (start, end) = match name.ends_with(".gz") {
            true => (compress(header.as_bytes()), bgzip_end_marker()),
            false => (header.into(), Vec::new()),
        };
        out.write_bytes(&name, &start)?;
        Ok(Self { name, start, end, checksum: crc32fast::Hasher::new() })
    }

    /// Adds rows, which must be compressed if the table is.
    pub fn append<'a>(&mut self, out: &OutputDir, mut batches: impl Iterator<Item = &'a [u8]>) -> Result<(), Error> {
        out.write(&self.name, |file| {
            batches.try_for_each(|rows| file.write_all(rows).map(|()| self.checksum.update(rows)))
        })
    }

    /// Adds the rows of a finished table of the same kind, whose rows must have this checksum.
    pub fn append_table(&mut self, out: &OutputDir, path: &Path, checksum: u32) -> Result<(), Error> {
        let file = std::fs::File::open(path).map_err(Error::reading(path))?;
        let size = file.metadata().map_err(Error::reading(path))?.len();
        let mut reader = BufReader::with_capacity(1 << 20, file.take(size.saturating_sub(self.end.len() as u64)));
        let mut own = crc32fast::Hasher::new();
        std::io::copy(&mut (&mut reader).take(self.start.len() as u64), &mut std::io::sink())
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
        out.write_bytes(&self.name, &self.end)?;
        Ok(FinishedTable { file: self.name, checksum: self.checksum.finalize() })
    }
}
