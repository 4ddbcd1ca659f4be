//! Deciding which columns are numbers and which are factors.

use eigene_model::names::{self, number_label};
use eigene_model::{Column, Factor, Frame};
use foldhash::{HashMap, HashSet};
use icu_normalizer::ComposingNormalizerBorrowed;
use polars::prelude::DataType;
use rayon::prelude::*;

use super::labels::Labels;
use super::part::{NotANumber, Part};
use super::{Body, Notation, Table};
use crate::error::{Error, Remedy, excerpt};

/// A column as it was read, before what it means is settled.
enum Cells {
    Numbers(Vec<f64>),
    Labels(Labels),
    /// It starts with numbers, but does not hold them throughout.
    Mixed,
}

/// `<0.01`, `12%`, `$5` or `3.2 mg`: a number with something around it.
fn is_adorned_number(cell: &str) -> bool {
    let bare = cell
        .trim_start_matches(|c: char| !c.is_alphanumeric() && c != '.')
        .trim_end_matches(|c: char| !c.is_ascii_digit());
    Notation::could_be_number(bare)
}

/// `Aa` or `AaBb`, where case is the meaning.
fn is_genotype_code(level: &str) -> bool {
    let letters: Vec<char> = level.to_lowercase().chars().filter(|c| !"/| ".contains(*c)).collect();
    letters.chunks(2).all(|pair| pair.len() == 2 && pair[0] == pair[1])
}

/// What two ways of typing one word share, whatever their case, spaces, final stop and Unicode form.
fn spelling_key(level: &str) -> String {
    let normal = ComposingNormalizerBorrowed::new_nfkc().normalize(level).to_lowercase();
    normal.trim_end_matches('.').split_whitespace().collect()
}

/// Those of the last few rows that hold the sum or the mean of the rows above.
fn summary_rows(values: &[f64]) -> Vec<usize> {
    const LAST_ROWS: usize = 6;
    let first = values.len().saturating_sub(LAST_ROWS).max(2).min(values.len());
    let present = values[..first].iter().filter(|value| !value.is_nan());
    let (mut sum, mut count) = present.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    let mut rows = Vec::new();
    for (row, &value) in values.iter().enumerate().skip(first).filter(|(_, value)| !value.is_nan()) {
        if [sum, sum / count].iter().any(|summary| (summary - value).abs() < 1e-2 * value.abs()) {
            rows.push(row);
        }
        sum += value;
        count += 1.0;
    }
    rows
}

impl Table {
    /// The given columns as numbers and factors. Those named in `factors` are factors whatever they hold.
    ///
    /// A column that is mostly numbers but not wholly, or has one word typed two ways, is an error
    /// unless it is named. Columns without a name are left out.
    pub fn frame(&self, columns: &[usize], factors: &[String]) -> Result<Frame, Error> {
        let declared: HashSet<usize> =
            factors.iter().chain(self.factors.keys()).filter_map(|name| names::find(name, &self.names)).collect();
        let mut columns = columns.to_vec();
        columns.retain(|&column| !self.names[column].is_empty());
        columns.sort_unstable();
        columns.dedup();
        self.require_distinct_names(&columns)?;
        if self.rows() == 0 && !columns.is_empty() {
            return Err(Error::content(&self.origin, "there are no rows below the header"));
        }

        let (numeric, others): (Vec<usize>, Vec<usize>) =
            columns.iter().partition(|&&column| self.looks_numeric(column) && !declared.contains(&column));
        let mut read = self.read_columns(&numeric, &others)?;
        // The whole of a mixed column decides whether it holds labels or a mistake.
        let mixed: Vec<usize> = numeric.iter().copied().filter(|column| matches!(read[column], Cells::Mixed)).collect();
        read.extend(self.read_columns(&[], &mixed)?);
        self.refuse_total(read.values())?;

        let mut named = Vec::new();
        for column in columns {
            let values = match read.remove(&column) {
                Some(Cells::Numbers(values)) => values.into(),
                Some(Cells::Labels(labels)) => self.interpret(column, labels, declared.contains(&column))?,
                Some(Cells::Mixed) | None => continue,
            };
            named.push((self.names[column].clone(), values));
        }
        Ok(Frame::new(named)?)
    }

    fn require_distinct_names(&self, columns: &[usize]) -> Result<(), Error> {
        let mut uses = HashMap::<&str, usize>::default();
        for name in &self.names {
            *uses.entry(name).or_default() += 1;
        }
        match columns.iter().map(|&column| &self.names[column]).find(|name| uses[name.as_str()] > 1) {
            Some(name) => {
                Err(Error::content(&self.origin, format!("two columns are named {}; rename one", excerpt(name))))
            }
            None => Ok(()),
        }
    }

    fn read_columns(&self, number_columns: &[usize], label_columns: &[usize]) -> Result<HashMap<usize, Cells>, Error> {
        let parts = self.parts();
        let rows = self.rows();
        let mut numbers: Vec<Vec<f64>> = number_columns.iter().map(|_| vec![0.0; rows]).collect();
        let mut outs: Vec<Vec<&mut [f64]>> = parts.iter().map(|_| Vec::new()).collect();
        for column in &mut numbers {
            let mut unclaimed = &mut column[..];
            for (out, rows) in outs.iter_mut().zip(&parts) {
                out.extend(unclaimed.split_off_mut(..rows.len()));
            }
        }
        let read_part = |part: &Part, outs: Vec<&mut [f64]>| {
            let mut faults = Vec::new();
            for (&column, out) in number_columns.iter().zip(outs) {
                faults.extend(part.numbers(column, out.iter_mut())?);
            }
            let mut labels = Vec::new();
            for &column in label_columns {
                let mut of_column = Labels::default();
                part.texts(column, |cell| of_column.push(cell))?;
                labels.push(of_column);
            }
            Ok((labels, faults))
        };
        let read = self.map_parts(number_columns, label_columns, outs, read_part)?;

        let join = |(place, &column): (usize, &usize)| {
            let mut whole = Labels::default();
            for (labels, _) in &read {
                whole.append(&labels[place]);
            }
            (column, Cells::Labels(whole))
        };
        let mut columns: HashMap<usize, Cells> = label_columns.par_iter().enumerate().map(join).collect();
        columns.extend(number_columns.iter().copied().zip(numbers.into_iter().map(Cells::Numbers)));
        for fault in read.iter().flat_map(|(_, faults)| faults) {
            columns.insert(fault.column, Cells::Mixed);
        }
        Ok(columns)
    }

    /// A row at the foot that sums up the others and says so would pass for an observation.
    fn refuse_total<'a>(&self, columns: impl Iterator<Item = &'a Cells>) -> Result<(), Error> {
        /// No one adds such rows to a longer table, and reading its labels takes time.
        const LONGEST_BY_HAND: usize = 1 << 20;
        const WORDS: [&str; 6] = ["total", "totals", "sum", "mean", "average", "avg"];
        let mut rows = Vec::new();
        for cells in columns {
            if let Cells::Numbers(values) = cells {
                rows.extend(summary_rows(values));
            }
        }
        if rows.is_empty() || self.rows() > LONGEST_BY_HAND {
            return Ok(());
        }
        let is_summary =
            |cell: &String| cell.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| WORDS.contains(&word));
        let labels = self.texts(&[0])?.concat();
        match rows.into_iter().filter(|&row| is_summary(&labels[row])).min() {
            Some(row) if !labels[..row].iter().any(is_summary) => Err(self.error_in_row(
                row,
                "this row is the total or the mean of the others; remove it and any like it".into(),
            )),
            _ => Ok(()),
        }
    }

    /// A level that may as well mark a missing value would pass for a group, and often for the reference.
    fn refuse_missing_marks(&self, column: usize, labels: &Labels) -> Result<(), Error> {
        const MARKS: [&str; 8] = ["<NA>", "nan", "NULL", "?", "-", "-9", "-99", "-999"];
        let has_plus = labels.distinct.iter().any(|level| level.contains('+'));
        let is_mark = |level: &String| {
            MARKS.contains(&level.as_str()) && !(level == "-" && has_plus) && !self.notation.is_missing(level)
        };
        let Some(place) = labels.distinct.iter().position(is_mark) else { return Ok(()) };
        let problem = format!(
            "{} in column {} may mean missing; correct it",
            excerpt(&labels.distinct[place]),
            excerpt(&self.names[column])
        );
        Err(self
            .error_in_row(labels.first_row(place), problem)
            .mended_by(Remedy::MarkMissingOrFactor(self.names[column].clone())))
    }

    /// The levels of a column whose type lists them, in order.
    fn given_levels(&self, column: usize) -> Option<Vec<String>> {
        if let Some(levels) = self.factors.get(&self.names[column]) {
            return Some(levels.clone());
        }
        let Body::Columns(columns) = &self.body else { return None };
        let DataType::Enum(levels, _) = columns.columns()[column].dtype() else { return None };
        Some(levels.categories().values_iter().map(|level| level.trim().to_owned()).collect())
    }

    fn interpret(&self, column: usize, labels: Labels, is_declared: bool) -> Result<Column, Error> {
        if let Some(levels) = self.given_levels(column) {
            return Ok(Column::Factor(self.factor(labels).in_order(&levels)));
        }
        if !is_declared {
            let values: Vec<Option<f64>> = labels.distinct.iter().map(|cell| self.notation.value(cell)).collect();
            if values.iter().all(Option::is_some) {
                let numbers: Vec<f64> = labels.codes.iter().filter_map(|&code| values[code as usize]).collect();
                return Ok(numbers.into());
            }
            self.refuse_spoiled_numbers(column, &labels, &values)?;
            self.refuse_two_spellings(column, &labels)?;
            self.refuse_missing_marks(column, &labels)?;
        }
        Ok(Column::Factor(self.factor(labels)))
    }

    /// `values` has the number, if any, of each distinct cell.
    fn refuse_spoiled_numbers(&self, column: usize, labels: &Labels, values: &[Option<f64>]) -> Result<(), Error> {
        let by_row = || labels.codes.iter().map(|&code| values[code as usize]);
        let number_rows = by_row().filter(|value| value.is_some_and(|value| !value.is_nan())).count();
        let word_rows = by_row().filter(Option::is_none).count();
        let words: Vec<usize> = (0..values.len()).filter(|&place| values[place].is_none()).collect();
        let cells = || words.iter().map(|&place| labels.distinct[place].as_str());
        let is_failed_number = |cell: &str| {
            cell.starts_with(['<', '>', '#']) && number_rows > 0
                || cell.contains([',', '.']) && Notation::could_be_number(cell)
        };
        let are_measurements = cells().all(is_adorned_number) && words.len() >= 6 && 2 * words.len() > word_rows;
        if number_rows > word_rows || are_measurements || cells().any(is_failed_number) {
            let fault = NotANumber { column, row: labels.first_row(words[0]), cell: labels.distinct[words[0]].clone() };
            return Err(self.explain(&fault, Remedy::MarkMissingOrFactor(self.names[column].clone())));
        }
        Ok(())
    }

    fn refuse_two_spellings(&self, column: usize, labels: &Labels) -> Result<(), Error> {
        let name = &self.names[column];
        let mut spellings = HashMap::<String, &str>::default();
        for (place, level) in labels.distinct.iter().enumerate() {
            if is_genotype_code(level) || self.notation.is_missing(level) {
                continue;
            }
            if let Some(other) = spellings.insert(spelling_key(level), level) {
                let problem = format!(
                    "{} and {} in column `{name}` look like one word typed two ways; correct one",
                    excerpt(level),
                    excerpt(other)
                );
                let error = self.error_in_row(labels.first_row(place), problem);
                return Err(error.mended_by(Remedy::DeclareFactor(name.clone())));
            }
        }
        Ok(())
    }

    fn factor(&self, labels: Labels) -> Factor {
        let mut levels = Vec::new();
        let mut codes = Vec::new();
        for cell in &labels.distinct {
            if self.notation.is_missing(cell) {
                codes.push(Factor::MISSING);
            } else {
                codes.push(levels.len() as u32);
                levels.push(self.level_of(cell));
            }
        }
        Factor::from_codes(levels, labels.codes.into_iter().map(|code| codes[code as usize]).collect())
    }

    /// `1.0` is the level `1`, but `007` stays as it is.
    fn level_of(&self, cell: &str) -> String {
        let has_idle_zeros = cell.ends_with('0') && cell.trim_end_matches('0').ends_with(['.', ',']);
        match self.notation.number(cell) {
            Some(number) if has_idle_zeros || cell.contains(',') => number_label(number),
            _ => cell.into(),
        }
    }
}
