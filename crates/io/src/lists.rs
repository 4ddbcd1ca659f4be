//! Small files that choose samples, variants or regions.

use std::ops::RangeInclusive;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::error::{Error, excerpt};
use crate::matching::{NameRule, SampleNames};
use crate::text::{numbered_lines, read_text};

/// No list is near this size.
const LARGEST: usize = 1 << 30;

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || c == ',' || c == ';')
        .map(|cell| cell.trim_matches('"'))
        .filter(|cell| !cell.is_empty())
}

/// The IDs in a file, separated by white space.
pub fn read_list(path: &Path) -> Result<Vec<String>, Error> {
    Ok(read_text(path, LARGEST)?.split_whitespace().map(|id| id.trim_matches('"').to_owned()).collect())
}

/// For each sample whether a file lists it, and the lines that name no sample. A line is an ID, or
/// a family and an ID as PLINK has them.
pub fn read_sample_list(path: &Path, samples: &SampleNames) -> Result<(Vec<bool>, Vec<String>), Error> {
    let places = |rule: NameRule| {
        let mut places = HashMap::<_, Option<usize>>::default();
        for (name, sample) in samples.aliases.iter().zip(0..).chain(samples.names.iter().zip(0..)) {
            let place = places.entry(rule.key(name)).or_insert(Some(sample));
            // A loose key that two samples share names neither.
            *place = if rule == NameRule::Exact { Some(sample) } else { place.filter(|&other| other == sample) };
        }
        (rule, places)
    };
    let by_rule = [NameRule::Exact, NameRule::Retyped].map(places);
    let find = |name: &&str| by_rule.iter().find_map(|(rule, places)| *places.get(&*rule.key(name))?);
    let (mut listed, mut unknown) = (vec![false; samples.names.len()], Vec::new());
    for (_, line) in numbered_lines(&read_text(path, LARGEST)?) {
        let (line, parts) = (line.trim().trim_matches('"'), cells(line).take(2).collect::<Vec<_>>());
        let readings = [
            line,
            &parts.join("_"),
            parts.last().copied().unwrap_or_default(),
            parts.first().copied().unwrap_or_default(),
        ];
        match readings.iter().take(if samples.aliases.is_empty() { 4 } else { 3 }).find_map(find) {
            Some(sample) => listed[sample] = true,
            None if line.starts_with('#') => {}
            None => unknown.push(line.to_owned()),
        }
    }
    Ok((listed, unknown))
}

/// A stretch of a chromosome, with both ends included and the first base at 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interval {
    /// The chromosome's name.
    pub chromosome: String,
    /// The positions.
    pub positions: RangeInclusive<u64>,
}

/// Lines of a chromosome, a start and an end. In a file named `.bed` the start counts from 0, as UCSC has it.
pub fn read_intervals(path: &Path) -> Result<Vec<Interval>, Error> {
    let (text, mut intervals) = (read_text(path, LARGEST)?, Vec::new());
    let shift = u64::from(path.to_string_lossy().trim_end_matches(".gz").ends_with(".bed"));
    for (number, line) in
        numbered_lines(&text).filter(|(_, line)| !["#", "track", "browser"].iter().any(|start| line.starts_with(start)))
    {
        let parts: Vec<&str> = cells(line).take(3).collect();
        match parts[..] {
            [chromosome, start, end]
                if let (Ok(start), Ok(end)) = (start.parse::<u64>(), end.parse::<u64>())
                    && start <= end =>
            {
                intervals
                    .push(Interval { chromosome: chromosome.into(), positions: start.saturating_add(shift)..=end });
            }
            [_, start, _] if intervals.is_empty() && start.starts_with(char::is_alphabetic) => {}
            _ => {
                return Err(Error::at_line(
                    path.display(),
                    number,
                    "a region is a chromosome, a start and an end that is not before it",
                ));
            }
        }
    }
    Ok(intervals)
}

/// `ENST1` for `ENST1.4`.
pub(crate) fn without_version(id: &str) -> &str {
    id.rsplit_once('.').filter(|(_, version)| version.parse::<u16>().is_ok()).map_or(id, |(bare, _)| bare)
}

/// The cells of a line whose names may hold spaces.
fn spaced_cells(line: &str) -> Vec<&str> {
    match ['\t', ',', ';'].into_iter().find(|&separator| line.contains(separator)) {
        Some(separator) => line.split(separator).map(|cell| cell.trim().trim_matches('"')).collect(),
        None => cells(line).collect(),
    }
}

/// The column that a header names as the genes, IDs before symbols, or else the only one beside the transcripts.
fn gene_column(header: &[&str], transcripts: usize) -> Option<usize> {
    let others: Vec<usize> =
        (0..header.len()).filter(|&column| column != transcripts && !header[column].is_empty()).collect();
    let has = |column: usize, word: &str| header[column].to_lowercase().contains(word);
    let named =
        others.iter().copied().filter(|&column| (has(column, "gene") || has(column, "symbol")) && !has(column, "type"));
    // nf-core writes the transcript, the gene and its symbol under no header.
    let is_bare = header[transcripts].contains(|c: char| c.is_ascii_digit());
    named
        .min_by_key(|&column| !has(column, "id"))
        .or((others.len() == 1 || is_bare).then(|| others.first().copied()).flatten())
}

/// The gene of each transcript, with and without its version. The column that has most of `transcripts` holds them.
pub fn read_transcript_genes(path: &Path, transcripts: &[String]) -> Result<HashMap<String, String>, Error> {
    let text = read_text(path, LARGEST)?;
    let mut rows: Vec<Vec<&str>> = numbered_lines(&text).map(|(_, line)| spaced_cells(line)).collect();
    let width = rows.last().map_or(0, Vec::len);
    // R writes no name over its row names.
    if let Some(header) = rows.first_mut().filter(|header| header.len() + 1 == width) {
        header.insert(0, "");
    }
    rows.retain(|row| row.len() == width);
    let known: HashSet<&str> = transcripts.iter().filter_map(|id| id.split('|').next()).map(without_version).collect();
    let found = |&column: &usize| rows.iter().filter(|row| known.contains(without_version(row[column]))).count();
    let column = (0..width).rev().max_by_key(found).unwrap_or(0);
    let Some(gene_column) = rows.first().and_then(|header| gene_column(header, column)) else {
        return Err(Error::content(path.display(), "it is not clear which column has the genes; name it `gene`"));
    };
    let mut genes = HashMap::default();
    for row in rows.iter().filter(|row| !matches!(row[gene_column], "" | "NA")) {
        let (id, gene) = (row[column], row[gene_column]);
        if genes.insert(id.to_owned(), gene.to_owned()).is_some_and(|other| other != gene) {
            let problem =
                format!("it gives {} several genes, so the rows of the matrix may be genes already", excerpt(id));
            return Err(Error::content(path.display(), problem));
        }
    }
    for row in &rows {
        if let Some(gene) = genes.get(row[column]).cloned() {
            genes.entry(without_version(row[column]).to_owned()).or_insert(gene);
        }
    }
    Ok(genes)
}
