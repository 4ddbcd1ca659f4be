//! Matching the samples of the data to the rows of a sheet: by name, never by position.

use std::borrow::Cow;

use eigene_model::names;
use foldhash::HashMap;

use crate::error::{Error, Remedy, excerpt};
use crate::table::Table;

/// Column names, in lower case, that mark a column of sample IDs, the surest first.
const ID_COLUMNS: [&str; 8] = ["iid", "sample", "sample_id", "sampleid", "id", "id_2", "eid", "geo_accession"];
/// What aligners and counters append to a sample's name.
const FILE_ENDINGS: [&str; 17] = [
    "aligned.sortedbycoord.out",
    "aligned.out",
    "readspergene.out",
    ".gz",
    ".bam",
    ".sam",
    ".cram",
    ".cel",
    ".raw",
    ".fastq",
    ".fq",
    ".txt",
    ".tsv",
    ".tab",
    ".counts",
    ".htseq",
    ".sorted",
];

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

/// How names were compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameRule {
    /// As they are.
    Exact,
    /// As R's `make.names` rewrites them: `MCL1-DG` becomes `MCL1.DG`.
    Mangled,
    /// Without folders and file endings: `/data/a.bam` becomes `a`.
    FileStem,
}

/// A file's name without its folder and the usual endings.
pub(crate) fn file_stem(name: &str) -> &str {
    let mut stem = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let without = |stem: &'_ str, ending: &str| {
        stem.len()
            .checked_sub(ending.len())
            .filter(|&cut| cut > 0 && stem.as_bytes()[cut..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    while let Some(cut) = FILE_ENDINGS.iter().find_map(|ending| without(stem, ending)) {
        stem = stem[..cut].trim_end_matches(['.', '_', '-']);
    }
    stem
}

impl NameRule {
    fn key(self, name: &str) -> Cow<'_, str> {
        let name = match self {
            Self::Exact => return name.into(),
            Self::Mangled => name,
            Self::FileStem => file_stem(name),
        };
        let prefix = if name.starts_with(char::is_alphabetic) { "" } else { "X" };
        prefix.chars().chain(name.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '.' })).collect()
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
}

/// A column of a sheet that may hold the IDs.
struct Candidate {
    column: usize,
    /// Its name's place in [`ID_COLUMNS`], or past them.
    rank: usize,
    ids: Vec<String>,
}

/// One column compared with the samples under one rule.
struct Attempt<'a> {
    candidate: &'a Candidate,
    rule: NameRule,
    rows: Vec<Option<usize>>,
    matched: usize,
    /// A row that names the same sample as an earlier one.
    repeat: Option<usize>,
}

impl Candidate {
    /// The likeliest first.
    fn all(sheet: &Table, samples: &SampleNames, id_column: Option<&str>) -> Result<Vec<Self>, Error> {
        let lower: Vec<String> = sheet.names().iter().map(|name| name.to_lowercase()).collect();
        let rank =
            |column: usize| ID_COLUMNS.iter().position(|name| *name == lower[column]).unwrap_or(ID_COLUMNS.len());
        let family = lower.iter().position(|name| name == "fid" || name == "id_1").filter(|_| samples.by_family);
        let mut columns: Vec<usize> = match (id_column, lower.iter().position(|name| name == "iid")) {
            (Some(name), _) => vec![sheet.column(name)?],
            (None, Some(iid)) => vec![iid],
            (None, None) => (0..lower.len())
                .filter(|&column| column < 2 || rank(column) < ID_COLUMNS.len() || !sheet.looks_numeric(column))
                .collect(),
        };
        columns.sort_by_key(|&column| rank(column));
        let mut texts = sheet.texts(&[&columns[..], family.as_slice()].concat())?;
        if let Some(families) = family.and_then(|_| texts.pop()) {
            texts
                .iter_mut()
                .for_each(|ids| ids.iter_mut().zip(&families).for_each(|(id, family)| *id = format!("{family}_{id}")));
        }

        Ok(columns.into_iter().zip(texts).map(|(column, ids)| Self { column, rank: rank(column), ids }).collect())
    }
}

impl<'a> Attempt<'a> {
    /// `places` has each sample under its key.
    fn new(candidate: &'a Candidate, rule: NameRule, places: &HashMap<Cow<str>, usize>) -> Self {
        let mut attempt = Self { candidate, rule, rows: vec![None; places.len()], matched: 0, repeat: None };
        for (row, id) in candidate.ids.iter().enumerate() {
            match places.get(&*rule.key(id)).map(|&sample| attempt.rows[sample].replace(row)) {
                Some(Some(_)) => attempt.repeat = attempt.repeat.or(Some(row)),
                Some(None) => attempt.matched += 1,
                None => {}
            }
        }
        attempt
    }

    /// Whether nothing favours either, and yet they differ.
    fn contradicts(&self, other: &Self) -> bool {
        (self.matched, self.rule, self.candidate.rank) == (other.matched, other.rule, other.candidate.rank)
            && self.repeat.or(other.repeat).is_none()
            && self.rows != other.rows
    }

    /// The first that matches most, from the strictest rule to the loosest.
    fn best(candidates: &'a [Candidate], sheet: &Table, samples: &SampleNames) -> Result<Option<Self>, Error> {
        let mut best: Option<Self> = None;
        for rule in [NameRule::Exact, NameRule::Mangled, NameRule::FileStem] {
            if best.as_ref().is_some_and(|best| best.matched == best.candidate.ids.len().min(samples.names.len())) {
                break;
            }
            for names in [&samples.names, &samples.aliases] {
                let places: HashMap<_, usize> = names.iter().map(|name| rule.key(name)).zip(0..).collect();
                for candidate in candidates.iter().filter(|_| places.len() == samples.names.len()) {
                    let attempt = Self::new(candidate, rule, &places);
                    match &best {
                        Some(best) if best.contradicts(&attempt) => {
                            let [a, b] = [best.candidate, candidate].map(|own| excerpt(&sheet.names()[own.column]));
                            let problem = format!("both {a} and {b} name the samples, and they disagree");
                            return Err(Error::content(sheet.origin(), problem).mended_by(Remedy::ChooseIdColumn));
                        }
                        Some(best) if best.matched >= attempt.matched => {}
                        _ => best = Some(attempt),
                    }
                }
            }
        }
        Ok(best)
    }
}

impl Matching {
    /// Finds the column of `sheet` that names most samples, unless `id_column` names it. Names are
    /// compared loosely only where that matches more, and keeps the samples apart.
    pub fn new(sheet: &Table, samples: &SampleNames, id_column: Option<&str>) -> Result<Self, Error> {
        let candidates = Candidate::all(sheet, samples, id_column)?;
        let best = Attempt::best(&candidates, sheet, samples)?;
        let Some(best) = best.filter(|best| best.matched > 0) else {
            let nearness = |ids: &&Vec<String>| {
                std::cmp::Reverse(ids.iter().take(20).filter(|id| nearest(id, &samples.names).is_some()).count())
            };
            let ids = candidates.iter().map(|own| &own.ids).min_by_key(nearness).map_or(&[][..], |ids| &ids[..]);
            let advice =
                if samples.by_family { "; the genotypes repeat IIDs, so the sheet needs FID and IID" } else { "" };
            return Err(Error::content(
                sheet.origin(),
                format!("no column names the samples{advice}\n{}", compare(ids, &samples.names)),
            ));
        };
        if let Some(row) = best.repeat {
            return Err(sheet.error_in_row(
                row,
                format!(
                    "sample {} has a second row here; each sample needs exactly one",
                    excerpt(&best.candidate.ids[row])
                ),
            ));
        }
        let mut used = vec![false; best.candidate.ids.len()];
        best.rows.iter().flatten().for_each(|&row| used[row] = true);
        let unmatched_rows =
            best.candidate.ids.iter().zip(used).filter(|(_, used)| !used).map(|(id, _)| id.clone()).collect();
        Ok(Self { rows: best.rows, column: best.candidate.column, rule: best.rule, unmatched_rows })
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
