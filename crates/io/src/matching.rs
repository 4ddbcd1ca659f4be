//! Matching the samples of the data to the rows of a sheet: by name, never by position.

mod candidate;
mod headless;
mod rule;

use std::borrow::Cow;

pub(crate) use candidate::are_row_numbers;
use candidate::{Candidate, Evidence};
use eigene_model::names;
use foldhash::HashMap;
pub use rule::NameRule;
pub(crate) use rule::file_stem;

use crate::error::{Error, Remedy, excerpt};
use crate::table::Table;

/// Parts of the names of columns that tell the lanes or runs of one sample apart.
const LANE_WORDS: [&str; 3] = ["fastq", "lane", "run"];

/// The names of the data's samples.
#[derive(Debug, Clone, Default)]
pub struct SampleNames {
    /// One distinct name for each sample.
    pub names: Vec<String>,
    /// Another name for each that a sheet may use, or none.
    pub aliases: Vec<String>,
    /// Whether the names are `FID_IID`, because the IID alone is not unique.
    pub by_family: bool,
}

impl SampleNames {
    /// The names of some of the samples.
    pub fn select(&self, samples: &[usize]) -> Self {
        let select = |all: &[String]| samples.iter().filter_map(|&sample| all.get(sample).cloned()).collect();
        Self { names: select(&self.names), aliases: select(&self.aliases), by_family: self.by_family }
    }

    /// The place among these of each sample of `other`. One side's aliases stand in for its names if more match so,
    /// as when a VCF has `FID_IID` and a `.fam` has the two apart.
    pub fn places_of(&self, other: &Self) -> Vec<Option<usize>> {
        let mut best = vec![None; other.names.len()];
        for (own, wanted) in [(&self.names, &other.names), (&self.names, &other.aliases), (&self.aliases, &other.names)]
        {
            let places: std::collections::HashMap<&String, usize> = own.iter().zip(0..).collect();
            let found: Vec<Option<usize>> = wanted.iter().map(|name| places.get(name).copied()).collect();
            if found.iter().flatten().count() > best.iter().flatten().count() {
                best = found;
            }
        }
        best
    }
}

/// Which row of a sheet describes each sample.
#[derive(Debug, Clone)]
pub struct Matching {
    /// For each sample of the data, its row in the sheet.
    pub rows: Vec<Option<usize>>,
    /// The sheet's column of IDs.
    pub column: usize,
    /// How names were compared.
    pub rule: NameRule,
    /// The IDs of the sheet's rows that no sample has.
    pub unmatched_rows: Vec<String>,
    /// The further rows of samples that have one for each lane.
    lanes: Vec<Repeat>,
}

/// A row that names the same sample as an earlier one.
#[derive(Debug, Clone, Copy)]
struct Repeat {
    first: usize,
    row: usize,
}

/// One column compared with the samples under one rule.
struct Attempt<'a> {
    candidate: &'a Candidate,
    rule: NameRule,
    rows: Vec<Option<usize>>,
    matched: usize,
    repeats: Vec<Repeat>,
}

impl<'a> Attempt<'a> {
    /// `places` has each sample under its key.
    fn new(candidate: &'a Candidate, rule: NameRule, places: &HashMap<Cow<str>, usize>) -> Self {
        let mut attempt = Self { candidate, rule, rows: vec![None; places.len()], matched: 0, repeats: Vec::new() };
        for (row, id) in candidate.ids.iter().enumerate() {
            let Some(&sample) = places.get(&*rule.key(id)) else { continue };
            if let Some(first) = attempt.rows[sample] {
                attempt.repeats.push(Repeat { first, row });
            } else {
                attempt.rows[sample] = Some(row);
                attempt.matched += 1;
            }
        }
        attempt
    }

    /// For each candidate that names any sample, the strictest attempt that names most.
    fn of_each(candidates: &'a [Candidate], samples: &SampleNames) -> Vec<Self> {
        let mut attempts: Vec<Option<Self>> = candidates.iter().map(|_| None).collect();
        for rule in NameRule::ALL {
            for names in [&samples.names, &samples.aliases] {
                let places: HashMap<_, usize> = names.iter().map(|name| rule.key(name)).zip(0..).collect();
                if places.len() < samples.names.len() {
                    continue;
                }
                for (best, candidate) in attempts.iter_mut().zip(candidates) {
                    let attempt = Self::new(candidate, rule, &places);
                    if attempt.matched > best.as_ref().map_or(0, |best| best.matched) {
                        *best = Some(attempt);
                    }
                }
                if attempts.iter().flatten().any(Self::is_beyond_doubt) {
                    return attempts.into_iter().flatten().collect();
                }
            }
        }
        attempts.into_iter().flatten().collect()
    }

    fn is_beyond_doubt(&self) -> bool {
        let is_complete = self.matched == self.rows.len().min(self.candidate.ids.len());
        is_complete && self.repeats.is_empty() && self.candidate.evidence > Evidence::None
    }

    /// Whether the two give a sample different rows, or a row different samples.
    fn contradicts(&self, other: &Self) -> bool {
        let mut owners = vec![None; self.candidate.ids.len()];
        for (sample, row) in self.rows.iter().enumerate() {
            if let Some(row) = *row {
                owners[row] = Some(sample);
            }
        }
        other.rows.iter().enumerate().any(|(sample, row)| {
            row.is_some_and(|row| {
                self.rows[sample].is_some_and(|own| own != row) || owners[row].is_some_and(|owner| owner != sample)
            })
        })
    }

    /// The attempt that the sheet gives most evidence for, among those that name a fair share of the samples.
    fn choose(mut attempts: Vec<Self>, candidates: &[Candidate], sheet: &Table) -> Result<Option<Self>, Error> {
        let most = attempts.iter().map(|attempt| attempt.matched).max().unwrap_or(0);
        attempts.retain(|attempt| 2 * attempt.matched >= most);
        attempts.sort_by_key(|own| std::cmp::Reverse((own.candidate.evidence, own.matched, own.repeats.is_empty())));
        let mut attempts = attempts.into_iter();
        let Some(best) = attempts.next() else { return Ok(None) };
        let title = |candidate: &Candidate| match sheet.names()[candidate.column].as_str() {
            "" => "the row names (the column \"\")".to_owned(),
            name => excerpt(name),
        };
        let ask = |problem: String| Err(Error::content(sheet.origin(), problem).mended_by(Remedy::ChooseIdColumn));

        for rival in attempts {
            let is_peer = rival.candidate.evidence == best.candidate.evidence && rival.repeats.is_empty();
            if is_peer && best.contradicts(&rival) {
                return ask(format!(
                    "both {} and {} name the samples, and they disagree",
                    title(best.candidate),
                    title(rival.candidate)
                ));
            }
        }
        if best.candidate.is_row_numbers(sheet)
            && let Some(named) = candidates.iter().find(|own| own.evidence > Evidence::None)
        {
            return ask(format!("only the row numbers match the samples, and the IDs in {} do not", title(named)));
        }
        Ok(Some(best))
    }
}

fn no_match(sheet: &Table, samples: &SampleNames, candidates: &[Candidate]) -> Error {
    let nearness = |ids: &&Vec<String>| {
        std::cmp::Reverse(ids.iter().take(20).filter(|id| nearest(id, &samples.names).is_some()).count())
    };
    let ids = candidates.iter().take(20).map(|own| &own.ids).min_by_key(nearness).map_or(&[][..], |ids| &ids[..]);
    let advice = if samples.by_family { "; the genotypes repeat IIDs, so the sheet needs FID and IID" } else { "" };
    Error::content(sheet.origin(), format!("no column names the samples{advice}\n{}", compare(ids, &samples.names)))
}

fn has_lanes(sheet: &Table) -> bool {
    sheet
        .names()
        .iter()
        .any(|name| name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| LANE_WORDS.contains(&word)))
}

impl Matching {
    /// Finds the column of `sheet` that names the samples, unless `id_column` names it. Names are
    /// compared loosely only where that matches more, and keeps the samples apart. Two columns that
    /// could both be the IDs must agree.
    pub fn new(sheet: &Table, samples: &SampleNames, id_column: Option<&str>) -> Result<Self, Error> {
        let candidates = Candidate::all(sheet, samples, id_column)?;
        let best = Attempt::choose(Attempt::of_each(&candidates, samples), &candidates, sheet)?;
        let Some(Attempt { candidate, rule, rows, repeats, .. }) = best else {
            return Err(no_match(sheet, samples, &candidates));
        };
        if let Some(repeat) = repeats.first().filter(|_| !has_lanes(sheet)) {
            let id = excerpt(&candidate.ids[repeat.row]);
            let problem = format!("sample {id} has a second row here; each sample needs exactly one");
            return Err(sheet.error_in_row(repeat.row, problem));
        }
        let mut used = vec![false; candidate.ids.len()];
        for row in rows.iter().flatten().copied().chain(repeats.iter().map(|repeat| repeat.row)) {
            used[row] = true;
        }
        let unmatched_rows =
            candidate.ids.iter().zip(used).filter(|(_, used)| !used).map(|(id, _)| id.clone()).collect();
        Ok(Self { rows, column: candidate.column, rule, unmatched_rows, lanes: repeats })
    }

    /// Refuses columns in which the rows of one sample, a row for each lane, differ.
    pub fn require_lanes_agree(&self, sheet: &Table, columns: &[usize]) -> Result<(), Error> {
        if self.lanes.is_empty() {
            return Ok(());
        }
        for (&column, cells) in columns.iter().zip(sheet.texts(columns)?) {
            if let Some(repeat) = self.lanes.iter().find(|repeat| cells[repeat.row] != cells[repeat.first]) {
                let problem = format!(
                    "this is a second row of one sample, and its {} is {} where the first has {}",
                    excerpt(&sheet.names()[column]),
                    excerpt(&cells[repeat.row]),
                    excerpt(&cells[repeat.first])
                );
                return Err(sheet.error_in_row(repeat.row, problem));
            }
        }
        Ok(())
    }

    /// Refuses a sheet with a row for which there are no data.
    pub fn require_all_rows(&self, sheet: &Table, samples: &SampleNames) -> Result<(), Error> {
        if self.unmatched_rows.is_empty() {
            return Ok(());
        }
        let free: Vec<String> = samples
            .names
            .iter()
            .zip(&self.rows)
            .filter(|(_, row)| row.is_none())
            .map(|(name, _)| name.clone())
            .collect();
        let problem =
            format!("the data have no sample for {} of the sheet", names::count(self.unmatched_rows.len(), "row"));
        Err(Error::content(sheet.origin(), format!("{problem}\n{}", compare(&self.unmatched_rows, &free))))
    }

    /// The samples that have a row.
    pub fn matched(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&sample| self.rows[sample].is_some()).collect()
    }
}

fn nearest<'a>(id: &str, names: &'a [String]) -> Option<&'a str> {
    /// Enough to show the pattern, and quick at any size.
    const SEARCHED: usize = 20_000;
    let names = &names[..names.len().min(SEARCHED)];
    names
        .iter()
        .find(|name| name.trim_start_matches('0') == id.trim_start_matches('0'))
        .map(String::as_str)
        .or_else(|| names::nearest(id, names))
}

/// A few IDs of the sheet, each beside the sample that is most like it.
fn compare(ids: &[String], samples: &[String]) -> String {
    let line = |id: &String| match nearest(id, samples) {
        Some(near) => format!("    the sheet has {}, and the data have {}", excerpt(id), excerpt(near)),
        None => format!("    the sheet has {}", excerpt(id)),
    };
    let mut lines: Vec<String> = ids.iter().take(5).map(line).collect();
    if !samples.is_empty() && ids.iter().take(5).all(|id| nearest(id, samples).is_none()) {
        lines.push(format!("    the data have {}", names::list(samples.iter().map(|name| excerpt(name)))));
    }
    lines.join("\n")
}
