//! A folder with a file of counts for each sample, in it or one folder down.

use std::path::{Path, PathBuf};

use eigene_model::genes::ValueKind;
use eigene_model::names;
use foldhash::HashSet;
use polars::prelude::{Column, DataFrame};
use rayon::prelude::*;

use super::MatrixFile;
use super::words::is_total;
use crate::error::Error;
use crate::matching::file_stem;
use crate::table::{Table, TableOptions};
use crate::text::{numbered_lines, read_text};

/// A library is stranded when this share of its assigned reads lie on one strand.
const STRANDED: f64 = 0.8;
/// Larger files, such as the alignments, are not looked into.
const LARGEST: u64 = 64 << 20;
const STRANDS: [&str; 3] = ["unstranded", "forward-stranded", "reverse-stranded"];

/// A program whose files have a header.
struct Counter {
    name: &'static str,
    /// Its first columns.
    start: &'static [&'static str],
    counts: &'static str,
}

/// Where a folder has the files of several, the first is used.
const COUNTERS: [Counter; 6] = [
    Counter {
        name: "GDC STAR counts, from the column `unstranded`",
        start: &["gene_id", "gene_name", "gene_type"],
        counts: "unstranded",
    },
    Counter {
        name: "GDC STAR counts, from the column `unstranded`",
        start: &["#gene", "unstranded"],
        counts: "unstranded",
    },
    Counter {
        name: "RSEM's expected counts of genes",
        start: &["gene_id", "transcript_id(s)"],
        counts: "expected_count",
    },
    Counter {
        name: "RSEM's expected counts of transcripts",
        start: &["transcript_id", "gene_id"],
        counts: "expected_count",
    },
    Counter { name: "salmon's estimated counts", start: &["Name", "Length", "EffectiveLength"], counts: "NumReads" },
    Counter {
        name: "kallisto's estimated counts",
        start: &["target_id", "length", "eff_length"],
        counts: "est_counts",
    },
];

/// The place in [`COUNTERS`] of the program that writes this header, and the place of its counts.
fn counter_of(header: &[&str]) -> Option<(usize, usize)> {
    COUNTERS
        .iter()
        .enumerate()
        .filter(|(_, own)| header.starts_with(own.start))
        .find_map(|(place, own)| Some((place, header.iter().position(|name| *name == own.counts)?)))
}

pub(super) fn is_of_one_sample(header: &[String]) -> bool {
    counter_of(&header.iter().map(String::as_str).collect::<Vec<_>>()).is_some()
}

struct Counts {
    path: PathBuf,
    /// The place of its program in [`COUNTERS`]. STAR and HTSeq, which write no header, come after them.
    program: usize,
    genes: Vec<String>,
    symbols: Vec<String>,
    /// From STAR, one for each of [`STRANDS`].
    columns: Vec<Vec<f64>>,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Counts {
    /// `None` for a file that has neither a known header nor a row of totals.
    fn read(path: PathBuf) -> Result<Option<Self>, Error> {
        let text = match read_text(&path, 16 * LARGEST as usize) {
            Err(error) if name_of(&path).ends_with(".gz") && name_of(&path).contains("count") => return Err(error),
            text => text.unwrap_or_default(),
        };
        let mut lines =
            numbered_lines(&text).filter(|(_, line)| !line.starts_with('#') || line.starts_with("#gene\t")).peekable();
        let first: Vec<&str> = lines.peek().map(|(_, line)| line.split('\t').collect()).unwrap_or_default();
        let width = first.len();
        let is_unassigned = |line: &str| line.contains("no_feature\t") || line.starts_with("N_unmapped\t");
        let (program, places) = match counter_of(&first) {
            Some((program, place)) => (program, place..place + 1),
            None if width == 4 && text.starts_with("N_unmapped") => (COUNTERS.len(), 1..4),
            None if (2..=3).contains(&width) && text.lines().any(is_unassigned) => {
                (COUNTERS.len() + 1, width - 1..width)
            }
            None => return Ok(None),
        };
        let symbol = first.iter().position(|name| *name == "gene_name");
        let mut counts =
            Self { path, program, genes: Vec::new(), symbols: Vec::new(), columns: vec![Vec::new(); places.len()] };
        for (number, line) in lines {
            let cells: Vec<&str> = line.split('\t').collect();
            let parse =
                |cells: &[&str]| cells.iter().map(|cell| cell.trim().parse().ok()).collect::<Option<Vec<f64>>>();
            match cells.get(places.clone()).and_then(parse) {
                Some(values) if cells.len() == width || is_total(cells[0]) => {
                    counts.genes.push(cells[0].into());
                    counts.symbols.extend(symbol.map(|place| cells[place].into()));
                    counts.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
                }
                None if counts.genes.is_empty() => {}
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

/// The entries of a folder that are not hidden.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listed = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(Error::reading(folder))?;
    paths.retain(|path| !name_of(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

/// Each sample's file, and the names of the folder's own files that are not used.
fn read_samples(folder: &Path) -> Result<(Vec<Counts>, Vec<String>), Error> {
    let read_all = |paths: Vec<PathBuf>| -> Result<Vec<Counts>, Error> {
        let is_small = |path: &PathBuf| path.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST);
        paths.into_par_iter().filter(is_small).map(Counts::read).filter_map(Result::transpose).collect()
    };
    let own = entries(folder)?;
    let mut files = read_all(own.clone())?;
    if files.is_empty() {
        let below: Vec<Vec<PathBuf>> =
            own.iter().filter(|path| path.is_dir()).map(|path| entries(path)).collect::<Result<_, _>>()?;
        let mut paths = below.concat();
        // salmon's own sums over genes take the place of its transcripts.
        paths.retain(|path| !(path.ends_with("quant.sf") && path.with_file_name("quant.genes.sf").exists()));
        files = read_all(paths)?;
    }
    let program = files.iter().map(|file| file.program).min();
    files.retain(|file| Some(file.program) == program);
    let used: HashSet<&Path> = files.iter().flat_map(|file| file.path.ancestors().take(2)).collect();
    let others = own.iter().filter(|path| !used.contains(path.as_path())).map(|path| name_of(path)).collect();
    Ok((files, others))
}

pub(super) fn open(folder: &Path, options: &TableOptions) -> Result<MatrixFile, Error> {
    let (files, others) = read_samples(folder)?;
    let Some(first) = files.first() else {
        return Err(Error::content(
            folder.display(),
            "the folder holds no counts from STAR, HTSeq, salmon, kallisto or RSEM",
        ));
    };
    if let Some(odd) = files.iter().find(|file| file.genes != first.genes) {
        let problem =
            format!("its genes are not those of {}; it is cut short or from another annotation", first.path.display());
        return Err(Error::content(odd.path.display(), problem));
    }
    let stems: Vec<String> = files.iter().map(|file| file_stem(&name_of(&file.path)).into()).collect();
    let folders: Vec<String> =
        files.iter().filter_map(|file| file.path.parent().filter(|own| *own != folder).map(name_of)).collect();
    let is_by_folder = folders.iter().collect::<HashSet<_>>().len() == files.len();
    let strands: Vec<usize> = files.iter().map(Counts::strand).collect();

    let mut columns = vec![Column::new("".into(), &first.genes)];
    if !first.symbols.is_empty() {
        columns.push(Column::new("gene_name".into(), &first.symbols));
    }
    let described = columns.len();
    for ((file, &strand), name) in files.iter().zip(&strands).zip(if is_by_folder { &folders } else { &stems }) {
        columns.push(Column::new(name.as_str().into(), &file.columns[strand]));
    }
    let columns = DataFrame::new_infer_height(columns)
        .map_err(|_| Error::content(folder.display(), "two files give the same sample name"))?;
    let mut file =
        MatrixFile::with_columns(Table::from_polars(&folder.display().to_string(), columns, options), described);
    file.samples.aliases = if is_by_folder { stems } else { Vec::new() };

    let program = match COUNTERS.get(first.program) {
        Some(counter) => counter.name.into(),
        None if first.columns.len() == 1 => "HTSeq counts".into(),
        None => {
            let kinds = (0..STRANDS.len()).filter(|strand| strands.contains(strand)).map(|strand| STRANDS[strand]);
            format!("STAR counts, {} by their totals", names::list(kinds))
        }
    };
    let ignored = if others.is_empty() { String::new() } else { format!(" (not used: {})", names::list(others)) };
    file.producer = Some(format!("a folder of {program}{ignored}"));
    file.kind = Some(ValueKind::Counts);
    Ok(file)
}
