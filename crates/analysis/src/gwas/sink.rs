//! Where the rows of a scan go, since they can be far more than memory holds.

use std::sync::{Mutex, MutexGuard, PoisonError};

use eigene_io::OutputDir;
use eigene_io::output::{CheckFormat, FinishedTable, ScanFormat, StreamedTable};
use eigene_model::scan::{Association, Trait, VariantCheck};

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

/// What the checks found of one variant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CheckRow {
    /// Its place in the study's table of variants.
    pub variant: usize,
    /// The measures, and the checks that it fails.
    pub check: VariantCheck,
}

/// A taker of a scan's rows.
pub trait Sink: Sync {
    /// What some rows become on their way.
    type Piece: Send;

    /// May change the order in which the variants are scanned.
    fn arrange(&self, _variants: &mut [usize]) {}

    /// Is told the traits, and whether checks will come, before any row.
    fn begin(&mut self, traits: &[Trait], has_checks: bool) -> Result<(), Error>;

    /// Turns some rows of one trait into a piece; checks come only with the first trait. It is called on
    /// every thread, so the work belongs here.
    fn prepare(&self, rows: impl Iterator<Item = Row>, checks: impl Iterator<Item = CheckRow>) -> Self::Piece;

    /// Takes the next pieces of one trait, in the order of the variants.
    fn append(&self, trait_index: usize, pieces: Vec<Self::Piece>) -> Result<(), Error>;

    /// Is told that every row has come. A sink that wrote tables returns them.
    fn finish(&mut self) -> Result<Written, Error> {
        Ok(Written::default())
    }
}

/// The tables that a sink wrote.
#[derive(Debug, Default)]
pub struct Written {
    /// One for each trait.
    pub traits: Vec<FinishedTable>,
    /// That of the checks.
    pub checks: Option<FinishedTable>,
}

/// Keeps nothing, for when the leads and the summary are enough.
#[derive(Debug, Clone, Copy)]
pub struct Discard;

/// Keeps every row in memory.
#[derive(Debug, Default)]
pub struct Collected {
    rows: Vec<Mutex<Vec<Row>>>,
    checks: Mutex<Vec<CheckRow>>,
}

/// Writes a table in GWAS-SSF columns for each trait, and one of the checks.
#[derive(Debug)]
pub struct Tables<'a> {
    out: &'a OutputDir,
    format: ScanFormat<'a>,
    tables: Vec<Mutex<StreamedTable>>,
    check_format: CheckFormat<'a>,
    check_stem: &'static str,
    check_table: Option<Mutex<StreamedTable>>,
}

/// Some results and the checks that go with them, in the form that a sink wants.
#[derive(Debug)]
pub struct Piece<Rows, Checks> {
    rows: Rows,
    checks: Checks,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unwrap<T>(shared: Mutex<T>) -> T {
    shared.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Sink for Discard {
    type Piece = ();

    fn begin(&mut self, _: &[Trait], _: bool) -> Result<(), Error> {
        Ok(())
    }

    fn prepare(&self, _: impl Iterator<Item = Row>, _: impl Iterator<Item = CheckRow>) {}

    fn append(&self, _: usize, _: Vec<()>) -> Result<(), Error> {
        Ok(())
    }
}

impl Collected {
    /// Takes out the checks of the variants.
    pub fn take_checks(&mut self) -> Vec<CheckRow> {
        std::mem::take(&mut lock(&self.checks))
    }

    /// The rows of each trait.
    pub fn into_rows(self) -> Vec<Vec<Row>> {
        self.rows.into_iter().map(unwrap).collect()
    }
}

impl Sink for Collected {
    type Piece = Piece<Vec<Row>, Vec<CheckRow>>;

    fn begin(&mut self, traits: &[Trait], _: bool) -> Result<(), Error> {
        *self = Self { rows: traits.iter().map(|_| Mutex::default()).collect(), ..Self::default() };
        Ok(())
    }

    fn prepare(&self, rows: impl Iterator<Item = Row>, checks: impl Iterator<Item = CheckRow>) -> Self::Piece {
        Piece { rows: rows.collect(), checks: checks.collect() }
    }

    fn append(&self, trait_index: usize, pieces: Vec<Self::Piece>) -> Result<(), Error> {
        for piece in pieces {
            if let Some(rows) = self.rows.get(trait_index) {
                lock(rows).extend(piece.rows);
            }
            lock(&self.checks).extend(piece.checks);
        }
        Ok(())
    }
}

impl<'a> Tables<'a> {
    /// Tables in `out` for a scan of these genotypes, compressed if asked.
    pub fn new(out: &'a OutputDir, genotypes: &'a Genotyped, bgzip: bool) -> Self {
        Self {
            out,
            format: ScanFormat::new(genotypes.table(), bgzip),
            tables: Vec::new(),
            check_format: CheckFormat::new(genotypes.table(), genotypes.samples_in_file().len(), bgzip),
            check_stem: "qc/variants",
            check_table: None,
        }
    }

    /// The table of a run that only checks.
    pub fn of_checks(out: &'a OutputDir, genotypes: &'a Genotyped, bgzip: bool) -> Self {
        Self { check_stem: "variants", ..Self::new(out, genotypes, bgzip) }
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
    type Piece = Piece<Vec<u8>, Vec<u8>>;

    fn arrange(&self, variants: &mut [usize]) {
        self.format.arrange(variants);
    }

    fn begin(&mut self, traits: &[Trait], has_checks: bool) -> Result<(), Error> {
        reserve_names(self.out);
        for scanned in traits {
            let name = self.format.file_name(&self.out.stem_for(&scanned.name));
            self.tables.push(StreamedTable::create(self.out, name, ScanFormat::HEADER)?.into());
        }
        if has_checks {
            let name = self.format.file_name(self.check_stem);
            self.check_table = Some(StreamedTable::create(self.out, name, CheckFormat::HEADER)?.into());
        }
        Ok(())
    }

    fn prepare(&self, rows: impl Iterator<Item = Row>, checks: impl Iterator<Item = CheckRow>) -> Self::Piece {
        Piece {
            rows: self.format.rows(rows.map(|row| (row.variant, row.association))),
            checks: self.check_format.rows(checks.map(|row| (row.variant, row.check))),
        }
    }

    fn append(&self, trait_index: usize, pieces: Vec<Self::Piece>) -> Result<(), Error> {
        if let Some(table) = self.tables.get(trait_index) {
            lock(table).append(self.out, pieces.iter().map(|piece| &piece.rows[..]))?;
        }
        if let Some(table) = self.check_table.as_ref().filter(|_| trait_index == 0) {
            lock(table).append(self.out, pieces.iter().map(|piece| &piece.checks[..]))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Written, Error> {
        let finish = |table: Mutex<StreamedTable>| unwrap(table).finish(self.out);
        Ok(Written {
            traits: self.tables.drain(..).map(finish).collect::<Result<_, _>>()?,
            checks: self.check_table.take().map(finish).transpose()?,
        })
    }
}
