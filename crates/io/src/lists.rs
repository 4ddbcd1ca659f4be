//! Small files that choose samples, variants or regions.

use std::ops::RangeInclusive;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::error::Error;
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

/// The gene of each transcript, with and without its version. The column that has most of `transcripts` holds
/// them, and the genes are in the next or, if there is none, the one before.
pub fn read_transcript_genes(path: &Path, transcripts: &[String]) -> Result<HashMap<String, String>, Error> {
    let text = read_text(path, LARGEST)?;
    let rows: Vec<Vec<&str>> = numbered_lines(&text).map(|(_, line)| cells(line).collect()).collect();
    let known: HashSet<&str> = transcripts.iter().filter_map(|id| id.split('|').next()).map(without_version).collect();
    let found = |&column: &usize| {
        rows.iter().filter_map(|row| row.get(column)).filter(|id| known.contains(without_version(id))).count()
    };
    let column = (0..3).rev().max_by_key(found).unwrap_or(0);
    let mut genes = HashMap::default();
    for row in rows.iter().filter(|row| row.len() > column.max(1)) {
        let gene = row.get(column + 1).unwrap_or_else(|| &row[column - 1]);
        genes.insert(row[column].to_owned(), gene.to_string());
        genes.entry(without_version(row[column]).to_owned()).or_insert_with(|| gene.to_string());
    }
    Ok(genes)
}
