//! A folder of STAR or HTSeq counts, one file for each sample.

use std::path::{Path, PathBuf};

use eigene_model::names;
use polars::prelude::{Column, DataFrame};
use rayon::prelude::*;

use super::MatrixFile;
use super::producers::is_total;
use crate::error::Error;
use crate::matching::file_stem;
use crate::table::{Table, TableOptions};
use crate::text::{numbered_lines, read_text};

/// A library is stranded when this share of its assigned reads lie on one strand.
const STRANDED: f64 = 0.8;
/// Larger files, such as the alignments, are not looked into.
const LARGEST: u64 = 64 << 20;
const STRANDS: [&str; 3] = ["unstranded", "forward-stranded", "reverse-stranded"];

struct Counts {
    path: PathBuf,
    genes: Vec<String>,
    /// One column from HTSeq; from STAR, one for each of [`STRANDS`].
    columns: Vec<Vec<f64>>,
}

impl Counts {
    /// `None` for a file that has no row of totals, and so is not from either program.
    fn read(path: PathBuf) -> Result<Option<Self>, Error> {
        let text = match read_text(&path, 16 * LARGEST as usize) {
            Err(error)
                if path.extension().is_some_and(|ending| ending == "gz")
                    && file_stem(&path.to_string_lossy()).contains("count") =>
            {
                return Err(error);
            }
            text => text.unwrap_or_default(),
        };
        let Some(width) = text
            .lines()
            .find(|line| is_total(line.split('\t').next().unwrap_or_default()))
            .map(|line| line.split('\t').count())
        else {
            return Ok(None);
        };
        let mut counts = Self {
            path,
            genes: Vec::new(),
            columns: vec![Vec::new(); if text.starts_with("N_unmapped") { 3 } else { 1 }],
        };
        for (number, line) in numbered_lines(&text).filter(|(_, line)| !line.starts_with('#')) {
            let cells: Vec<&str> = line.split('\t').collect();
            let values: Result<Vec<f64>, _> =
                cells.iter().skip(width.saturating_sub(counts.columns.len())).map(|cell| cell.trim().parse()).collect();
            match values {
                Ok(values) if cells.len() == width && values.len() == counts.columns.len() => {
                    counts.genes.push(cells[0].into());
                    counts.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
                }
                Err(_) if counts.genes.is_empty() => {}
                _ => return Err(Error::at_line(counts.path.display(), number, "this is not a gene with its counts")),
            }
        }
        Ok(Some(counts))
    }

    /// The place in [`STRANDS`] of the column that suits the library.
    fn strand(&self) -> usize {
        let assigned = |column: &Vec<f64>| {
            column.iter().zip(&self.genes).filter(|(_, gene)| !is_total(gene)).map(|(count, _)| count).sum::<f64>()
        };
        let totals: Vec<f64> = self.columns.iter().map(assigned).collect();
        (1..totals.len()).find(|&strand| totals[strand] > STRANDED * (totals[1] + totals[2])).unwrap_or(0)
    }
}

pub(super) fn open(folder: &Path, options: &TableOptions) -> Result<MatrixFile, Error> {
    let entries = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>());
    let mut paths = entries.map_err(Error::reading(folder))?;
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    paths.retain(|path| {
        !name(path).starts_with('.') && path.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST)
    });
    paths.sort();
    let read: Vec<Option<Counts>> = paths.par_iter().cloned().map(Counts::read).collect::<Result<_, _>>()?;
    let others: Vec<String> =
        paths.iter().zip(&read).filter(|(_, counts)| counts.is_none()).map(|(path, _)| name(path)).collect();
    let files: Vec<Counts> = read.into_iter().flatten().collect();
    let Some(first) = files.first() else {
        return Err(Error::content(folder.display(), "the folder holds no STAR or HTSeq counts"));
    };
    if let Some(odd) = files.iter().find(|file| file.genes != first.genes) {
        return Err(Error::content(
            odd.path.display(),
            format!("its genes are not those of {}; it is cut short or from another annotation", name(&first.path)),
        ));
    }
    let strands: Vec<usize> = files.iter().map(Counts::strand).collect();
    let mut kinds: Vec<&str> =
        STRANDS.iter().enumerate().filter(|(strand, _)| strands.contains(strand)).map(|(_, kind)| *kind).collect();
    kinds.retain(|_| first.columns.len() > 1);
    let samples = files
        .iter()
        .zip(&strands)
        .map(|(file, &strand)| Column::new(file_stem(&name(&file.path)).into(), &file.columns[strand]));
    let columns =
        DataFrame::new_infer_height([Column::new("".into(), &first.genes)].into_iter().chain(samples).collect());
    let columns = columns.map_err(|_| Error::content(folder.display(), "two files give the same sample name"))?;

    let mut file = MatrixFile::from(Table::from_polars(&folder.display().to_string(), columns, options));
    let program = if kinds.is_empty() {
        "HTSeq counts".into()
    } else {
        format!("STAR counts, {} by their totals", names::list(kinds))
    };
    let ignored =
        if others.is_empty() { String::new() } else { format!(" (not count files: {})", names::list(others)) };
    file.producer = Some(format!("a folder of {program}{ignored}"));
    Ok(file)
}
