//! Where the rows of a scan go, since they can be far more than memory holds.

use std::sync::{Mutex, MutexGuard, PoisonError};

use eigene_io::OutputDir;
use eigene_io::output::{FinishedTable, ScanFormat, StreamedTable};
use eigene_model::scan::{Association, Trait};

use super::outcome::reserve_names;
use crate::error::Error;
use crate::study::Genotyped;

/// One variant's result for one trait.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    /// Its place in the study's [table](Genotyped::table) of variants.
    pub variant: usize,
    /// The result.
    pub association: Association,
}

/// A taker of a scan's rows.
pub trait Sink: Sync {
    /// What some rows become on their way.
    type Piece: Send;

    /// May change the order in which the variants are scanned.
    fn arrange(&self, _variants: &mut [usize]) {}

    /// Is told the traits, before any row.
    fn begin(&mut self, traits: &[Trait]) -> Result<(), Error>;

    /// Turns some rows of one trait into a piece. It is called on every thread, so the work belongs here.
    fn prepare(&self, rows: impl Iterator<Item = Row>) -> Self::Piece;

    /// Takes the next pieces of one trait, in the order of the variants.
    fn append(&self, trait_index: usize, pieces: Vec<Self::Piece>) -> Result<(), Error>;

    /// Is told that every row has come. A sink that wrote a table for each trait returns them.
    fn finish(&mut self) -> Result<Vec<FinishedTable>, Error> {
        Ok(Vec::new())
    }
}

/// Keeps nothing, for when the leads and the summary are enough.
#[derive(Debug, Clone, Copy)]
pub struct Discard;

/// Keeps every row in memory.
#[derive(Debug, Default)]
pub struct Collected(Vec<Mutex<Vec<Row>>>);

/// Writes a table in GWAS-SSF columns for each trait.
#[derive(Debug)]
pub struct Tables<'a> {
    out: &'a OutputDir,
    format: ScanFormat<'a>,
    tables: Vec<Mutex<StreamedTable>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unwrap<T>(shared: Mutex<T>) -> T {
    shared.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Sink for Discard {
    type Piece = ();

    fn begin(&mut self, _: &[Trait]) -> Result<(), Error> {
        Ok(())
    }

    fn prepare(&self, _: impl Iterator<Item = Row>) {}

    fn append(&self, _: usize, _: Vec<()>) -> Result<(), Error> {
        Ok(())
    }
}

impl Collected {
    /// The rows of each trait.
    pub fn into_rows(self) -> Vec<Vec<Row>> {
        self.0.into_iter().map(unwrap).collect()
    }
}

impl Sink for Collected {
    type Piece = Vec<Row>;

    fn begin(&mut self, traits: &[Trait]) -> Result<(), Error> {
        self.0 = traits.iter().map(|_| Mutex::default()).collect();
        Ok(())
    }

    fn prepare(&self, rows: impl Iterator<Item = Row>) -> Vec<Row> {
        rows.collect()
    }

    fn append(&self, trait_index: usize, pieces: Vec<Vec<Row>>) -> Result<(), Error> {
        lock(&self.0[trait_index]).extend(pieces.into_iter().flatten());
        Ok(())
    }
}

impl<'a> Tables<'a> {
    /// Tables in `out` for a scan of these genotypes, compressed if asked.
    pub fn new(out: &'a OutputDir, genotypes: &'a Genotyped, bgzip: bool) -> Self {
        Self { out, format: ScanFormat::new(genotypes.table(), bgzip), tables: Vec::new() }
    }

    /// With only what the GWAS Catalog takes, under its names.
    pub fn for_catalog(self, genotypes: &Genotyped) -> Self {
        Self { format: self.format.for_catalog(genotypes.ploidies()), ..self }
    }

    /// Whether a variant of the study's table can have a row.
    pub fn takes(&self, variant: usize) -> bool {
        self.format.takes(variant)
    }
}

impl Sink for Tables<'_> {
    type Piece = Vec<u8>;

    fn arrange(&self, variants: &mut [usize]) {
        self.format.arrange(variants);
    }

    fn begin(&mut self, traits: &[Trait]) -> Result<(), Error> {
        reserve_names(self.out);
        for scanned in traits {
            let name = self.format.file_name(&self.out.stem_for(&scanned.name));
            self.tables.push(StreamedTable::create(self.out, name, ScanFormat::HEADER)?.into());
        }
        Ok(())
    }

    fn prepare(&self, rows: impl Iterator<Item = Row>) -> Vec<u8> {
        self.format.rows(rows.map(|row| (row.variant, row.association)))
    }

    fn append(&self, trait_index: usize, pieces: Vec<Vec<u8>>) -> Result<(), Error> {
        Ok(lock(&self.tables[trait_index]).append(self.out, pieces.iter().map(Vec::as_slice))?)
    }

    fn finish(&mut self) -> Result<Vec<FinishedTable>, Error> {
        self.tables.drain(..).map(|table| Ok(unwrap(table).finish(self.out)?)).collect()
    }
}
