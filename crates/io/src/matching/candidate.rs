//! The columns of a sheet that may say who each row is.

use foldhash::HashSet;

use super::SampleNames;
use crate::error::Error;
use crate::table::Table;

/// Column names, in lower case, that mark a column of sample IDs.
const ID_COLUMNS: [&str; 10] =
    ["iid", "sample", "sample_id", "sampleid", "sample id", "id", "id_2", "eid", "f.eid", "geo_accession"];
/// What R, readr and pandas call a column of row names once they have read it back.
const ROW_NAMES: [&str; 4] = ["", "x", "...1", "unnamed: 0"];
/// Rows that show whether a column of numbers could hold IDs.
const FIRST_ROWS: usize = 40;

/// How strongly a sheet itself says that a column holds its IDs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// Not at all.
    None,
    /// By a name such as `sample`, or by making it the row names.
    Named,
    /// By PLINK's name for it, `IID`.
    Defined,
}

/// A column, or two that are joined, as IDs.
pub(super) struct Candidate {
    pub column: usize,
    pub evidence: Evidence,
    /// Whether it counts the rows, and so matches samples that are named by numbers whoever they are.
    pub is_counter: bool,
    pub ids: Vec<String>,
}

pub(super) fn is_id_name(name: &str) -> bool {
    let name = name.to_lowercase();
    ID_COLUMNS.contains(&name.as_str()) || ["", "fid", "id_1"].contains(&name.as_str())
}

fn is_row_names(name: &str) -> bool {
    ROW_NAMES.contains(&name.to_lowercase().as_str())
}

/// Whether row names are only numbers that a program gave the rows. They keep their gaps when rows are dropped.
pub(crate) fn are_row_numbers(names: &[String]) -> bool {
    /// At least one row in this many remains.
    const SPARSEST: usize = 20;
    let is_number = |name: &String| name.parse().is_ok_and(|number: usize| number <= SPARSEST * names.len());
    names.iter().all(|name| is_number(name) && !name.starts_with("00"))
}

/// A counter that has a name of its own has no gaps.
fn is_counter(name: &str, ids: &[String]) -> bool {
    if is_row_names(name) {
        return are_row_numbers(ids);
    }
    let Ok(numbers) = ids.iter().map(|id| id.parse()).collect::<Result<Vec<usize>, _>>() else { return false };
    numbers.first().is_some_and(|&first| first <= 1 && numbers.iter().copied().eq(first..first + ids.len()))
}

/// The columns worth comparing with the samples.
fn plausible_columns(sheet: &Table, samples: &SampleNames) -> Result<Vec<usize>, Error> {
    let has_numbers = samples.names.iter().any(|name| name.parse::<u64>().is_ok());
    let first_cells = if has_numbers { sheet.first_cells(FIRST_ROWS)? } else { Vec::new() };
    let could_number_samples = |cells: &Vec<String>| {
        let mut seen = HashSet::default();
        cells.iter().all(|cell| cell.trim_end_matches(".0").parse::<u64>().is_ok() && seen.insert(cell))
    };
    let is_plausible = |&column: &usize| {
        column < 2
            || is_id_name(&sheet.names()[column])
            || !sheet.looks_numeric(column)
            || first_cells.get(column).is_some_and(could_number_samples)
    };
    Ok((0..sheet.names().len()).filter(is_plausible).collect())
}

impl Candidate {
    fn new(name: &str, column: usize, ids: Vec<String>) -> Self {
        let lower = name.to_lowercase();
        let is_defined = lower == "iid" || lower == "id_2";
        let is_counter = !is_defined && is_counter(name, &ids);
        let evidence = if is_defined {
            Evidence::Defined
        } else if !is_counter && (ID_COLUMNS.contains(&lower.as_str()) || name.is_empty()) {
            Evidence::Named
        } else {
            Evidence::None
        };
        Self { column, evidence, is_counter, ids }
    }

    /// Every reading of the sheet, or of the column that the user named.
    pub fn all(sheet: &Table, samples: &SampleNames, id_column: Option<&str>) -> Result<Vec<Self>, Error> {
        let columns = match id_column {
            Some(name) => vec![sheet.column(name)?],
            None => plausible_columns(sheet, samples)?,
        };
        let mut candidates = Vec::new();
        for (&column, ids) in columns.iter().zip(sheet.texts(&columns)?) {
            candidates.push(Self::new(&sheet.names()[column], column, ids));
        }
        let individuals = candidates.iter().position(|own| own.evidence == Evidence::Defined || id_column.is_some());
        if let Some(place) = individuals {
            let joined = candidates[place].joined(sheet)?;
            candidates.extend(joined);
        }
        Ok(candidates)
    }

    /// These IDs as `FID_IID` and as `IID_SID`, where the sheet has those columns.
    fn joined(&self, sheet: &Table) -> Result<Vec<Self>, Error> {
        let mut joined = Vec::new();
        for (name, comes_first) in [("FID", true), ("ID_1", true), ("SID", false)] {
            let Ok(column) = sheet.column(name) else { continue };
            let join = |(id, other): (&String, String)| {
                if comes_first { format!("{other}_{id}") } else { format!("{id}_{other}") }
            };
            let ids = self.ids.iter().zip(sheet.texts(&[column])?.concat()).map(join).collect();
            joined.push(Self { ids, ..*self });
        }
        Ok(joined)
    }

    /// Whether it is nothing but the row numbers that a program wrote beside the table.
    pub fn is_row_numbers(&self, sheet: &Table) -> bool {
        self.is_counter && is_row_names(&sheet.names()[self.column])
    }
}
