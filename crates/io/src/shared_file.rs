//! Reading a file at any place from any thread, and never past its end.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::error::Error;

/// Bytes read at once when the records wanted lie close together: they then stay in the cache.
const WINDOW: u64 = 128 << 10;
/// Unwanted bytes that cost less to read than another call to the system.
const GAP: u64 = 8 << 10;

/// A file that several threads read at once.
#[derive(Debug)]
pub(crate) struct SharedFile {
    file: File,
    pub path: PathBuf,
    pub size: u64,
}

impl SharedFile {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(File::open(path).map_err(Error::reading(path))?, path)
    }

    pub fn new(file: File, path: &Path) -> Result<Self, Error> {
        Ok(Self { size: file.metadata().map_err(Error::reading(path))?.len(), file, path: path.into() })
    }

    /// Replaces `out` by the bytes of `range`. Nothing is allocated for bytes that the file lacks.
    pub fn read(&self, range: Range<u64>, out: &mut Vec<u8>) -> Result<(), Error> {
        if range.end > self.size || range.start > range.end {
            return Err(Error::content(
                self.path.display(),
                format!(
                    "the file is cut short or damaged: it has {} bytes, and byte {} is needed",
                    self.size, range.end
                ),
            ));
        }
        out.resize((range.end - range.start) as usize, 0);
        read_at(&self.file, range.start, out).map_err(Error::reading(&self.path))
    }

    /// The whole file. Most of the time goes to touching new memory, which the threads share.
    pub fn read_all(&self) -> Result<Vec<u8>, Error> {
        const PIECE: usize = 4 << 20;
        let mut bytes = vec![0; self.size as usize];
        let read = |(piece, out): (usize, &mut [u8])| read_at(&self.file, (piece * PIECE) as u64, out);
        bytes.par_chunks_mut(PIECE).enumerate().try_for_each(read).map_err(Error::reading(&self.path))?;
        Ok(bytes)
    }

    /// A reader for records at these rising `ranges`.
    pub fn records(&self, ranges: Vec<Range<u64>>) -> Records<'_> {
        Records { file: self, ranges, held: 0..0, buffer: Vec::new() }
    }
}

#[cfg(unix)]
fn read_at(file: &File, offset: u64, out: &mut [u8]) -> std::io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, offset)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, offset: u64, out: &mut [u8]) -> std::io::Result<()> {
    use std::io::{Read, Seek, SeekFrom};
    static POSITION: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _guard = POSITION.lock();
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(out)
}

/// Records of a file, of which neighbours are read together.
pub(crate) struct Records<'a> {
    file: &'a SharedFile,
    ranges: Vec<Range<u64>>,
    held: Range<u64>,
    buffer: Vec<u8>,
}

impl Records<'_> {
    pub fn get(&mut self, index: usize) -> Result<&[u8], Error> {
        let wanted = self.ranges[index].clone();
        if wanted.start < self.held.start || wanted.end > self.held.end {
            let near = self.ranges[index..]
                .windows(2)
                .take_while(|pair| pair[1].start <= pair[0].end + GAP && pair[1].end <= wanted.start + WINDOW);
            self.held = wanted.start..near.map(|pair| pair[1].end).fold(wanted.end, u64::max);
            self.file.read(self.held.clone(), &mut self.buffer)?;
        }
        Ok(&self.buffer[(wanted.start - self.held.start) as usize..(wanted.end - self.held.start) as usize])
    }
}
