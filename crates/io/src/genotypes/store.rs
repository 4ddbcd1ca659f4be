//! Genotypes that were decoded once, in memory or, past its limit, in a temporary file.

use std::fs::File;
use std::io::Write;

use eigene_linalg::Resources;
use eigene_linalg::genotype::{BLOCK, GenotypeBlock, GenotypeSource, SourceError, Subset, map_blocks};

use crate::error::Error;
use crate::shared_file::SharedFile;

/// Rows of one width. The temporary file has no name, so it goes however the process ends.
pub(super) struct Rows {
    width: usize,
    limit: usize,
    /// The first rows, in the pieces in which they came, and the number of each piece's first row.
    pieces: Vec<(usize, Vec<u8>)>,
    in_memory: usize,
    count: usize,
    writing: Option<File>,
    spilled: Option<SharedFile>,
}

impl Rows {
    pub fn new(width: usize, limit: usize) -> Self {
        Self { width, limit, pieces: Vec::new(), in_memory: 0, count: 0, writing: None, spilled: None }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn append(&mut self, mut rows: Vec<u8>) -> Result<(), Error> {
        self.count += rows.len() / self.width;
        if self.count * self.width <= self.limit {
            rows.shrink_to_fit();
            self.pieces.extend((!rows.is_empty()).then_some((self.in_memory, rows)));
            self.in_memory = self.count;
            return Ok(());
        }
        let file = self
            .writing
            .take()
            .map_or_else(tempfile::tempfile, Ok)
            .and_then(|mut file| file.write_all(&rows).map(|()| file));
        self.writing = Some(file.map_err(Error::writing(&std::env::temp_dir()))?);
        Ok(())
    }

    fn finish(mut self) -> Result<Self, Error> {
        self.spilled = self.writing.take().map(|file| SharedFile::new(file, &std::env::temp_dir())).transpose()?;
        Ok(self)
    }

    /// Gives `f` something that copies the row at a place in `rows`, which must rise.
    fn with_reader<T>(
        &self,
        rows: &[usize],
        f: impl FnOnce(&mut dyn FnMut(usize, &mut [u8]) -> Result<(), Error>) -> T,
    ) -> T {
        let first_spilled = rows.partition_point(|&row| row < self.in_memory);
        let range = |row: &usize| {
            ((row - self.in_memory) * self.width) as u64..((row + 1 - self.in_memory) * self.width) as u64
        };
        let mut records =
            self.spilled.as_ref().map(|file| file.records(rows[first_spilled..].iter().map(range).collect()));
        f(&mut |place, out| {
            out.copy_from_slice(match records.as_mut().filter(|_| place >= first_spilled) {
                Some(records) => records.get(place - first_spilled)?,
                None => {
                    let (first, piece) =
                        &self.pieces[self.pieces.partition_point(|(first, _)| *first <= rows[place]) - 1];
                    &piece[(rows[place] - first) * self.width..][..self.width]
                }
            });
            Ok(())
        })
    }
}

/// Where the dosages are.
pub(super) enum Dosages {
    None,
    /// For each variant its row, if it has dosages beside its calls.
    Stored(Vec<Option<usize>>, Rows),
    Original(Box<dyn GenotypeSource + Send>),
}

pub(super) struct Store {
    samples: usize,
    calls: Rows,
    dosages: Dosages,
}

impl Store {
    pub fn new(samples: usize, calls: Rows, dosages: Dosages) -> Result<Self, Error> {
        let dosages = match dosages {
            Dosages::Stored(_, rows) if rows.count == 0 => Dosages::None,
            Dosages::Stored(places, rows) => Dosages::Stored(places, rows.finish()?),
            other => other,
        };
        Ok(Self { samples, calls: calls.finish()?, dosages })
    }

    /// Decodes the calls of `source`, and leaves its dosages where they are.
    pub fn in_front_of(source: Box<dyn GenotypeSource + Send>, resources: Resources) -> Result<Self, Error> {
        let mut calls = Rows::new(source.samples().div_ceil(4), resources.memory / 2);
        resources.progress.begin("decoding genotypes", source.variants());
        for batch in Vec::from_iter(0..source.variants()).chunks(4 * BLOCK * rayon::current_num_threads()) {
            let blocks = map_blocks(&Subset::new(&*source, batch), resources, |_, block| {
                block.rows().map(|row| row.bytes()).collect::<Vec<_>>().concat()
            })?;
            blocks.into_iter().try_for_each(|rows| calls.append(rows))?;
        }
        Self::new(source.samples(), calls, if source.has_dosages() { Dosages::Original(source) } else { Dosages::None })
    }
}

impl GenotypeSource for Store {
    fn samples(&self) -> usize {
        self.samples
    }

    fn variants(&self) -> usize {
        self.calls.count
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        Ok(self.calls.with_reader(variants, |copy| block.fill(self.samples, variants.len(), copy))?)
    }

    fn has_dosages(&self) -> bool {
        !matches!(self.dosages, Dosages::None)
    }

    fn read_dosages(&self, variants: &[usize], out: &mut Vec<f32>) -> Result<(), SourceError> {
        let stored = match &self.dosages {
            Dosages::Original(source) => return source.read_dosages(variants, out),
            Dosages::Stored(places, rows) => Some((places, rows)),
            Dosages::None => None,
        };
        out.resize(variants.len() * self.samples, 0.0);
        let mut packed = vec![0; self.calls.width];
        for (&variant, out) in variants.iter().zip(out.chunks_mut(self.samples)) {
            match stored.and_then(|(places, rows)| Some((places[variant]?, rows))) {
                Some((row, rows)) => rows.with_reader(&[row], |copy| copy(0, bytemuck::cast_slice_mut(out)))?,
                None => self
                    .calls
                    .with_reader(&[variant], |copy| copy(0, &mut packed))
                    .map(|()| super::codes::unpack(&packed, out))?,
            }
        }
        Ok(())
    }
}
