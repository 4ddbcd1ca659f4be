//! Deciding which columns are numbers and which are factors.

use eigene_model::names::{self, number_label};
use eigene_model::{Column, Factor, Frame};
use foldhash::HashMap;
use rayon::prelude::*;

use super::{Notation, Part, Stop, Table, Want};
use crate::error::{Error, Remedy, excerpt};

/// A column of text as its distinct cells and, for each row, the place of its cell among them.
#[derive(Default)]
struct Labels {
    distinct: Vec<String>,
    places: HashMap<String, u32>,
    codes: Vec<u32>,
}

impl Labels {
    fn extend(&mut self, parts: &[&[&str]]) {
        let code_apart = |cells: &&[&'_ str]| {
            let (mut distinct, mut places) = (Vec::<String>::new(), HashMap::<&str, u32>::default());
            let mut code =
                |cell| *places.entry(cell).or_insert_with(|| (distinct.len() as u32, distinct.push(cell.into())).0);
            let codes: Vec<u32> = cells.iter().map(|&cell| code(cell)).collect();
            (distinct, codes)
        };
        for (distinct, codes) in parts.par_iter().map(code_apart).collect::<Vec<_>>() {
            let mut place = |cell: String| {
                *self.places.entry(cell).or_insert_with_key(|cell| {
                    self.distinct.push(cell.clone());
                    self.distinct.len() as u32 - 1
                })
            };
            let places: Vec<u32> = distinct.into_iter().map(&mut place).collect();
            self.codes.extend(codes.into_iter().map(|code| places[code as usize]));
        }
    }

    fn first_row(&self, place: usize) -> usize {
        self.codes.iter().position(|&code| code as usize == place).unwrap_or(0)
    }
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

impl Table {
    /// The given columns as numbers and factors. Those named in `factors` are factors whatever they hold.
    ///
    /// A column that is mostly numbers but not wholly, or has one word typed two ways, is an error
    /// unless it is named. Columns without a name are left out.
    pub fn frame(&self, columns: &[usize], factors: &[String]) -> Result<Frame, Error> {
        let declared: Vec<usize> = factors.iter().filter_map(|name| names::find(name, &self.names)).collect();
        let mut columns: Vec<usize> =
            columns.iter().copied().filter(|&column| !self.names[column].is_empty()).collect();
        columns.sort_unstable();
        columns.dedup();
        let mut uses = HashMap::<&str, usize>::default();
        self.names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
        if let Some(&twin) = columns.iter().find(|&&column| uses[self.names[column].as_str()] > 1) {
            return Err(Error::content(
                &self.origin,
                format!("two columns are named {}; rename one", excerpt(&self.names[twin])),
            ));
        }
        let want = |column: usize| {
            if self.looks_numeric(column) && !declared.contains(&column) { Want::Numbers } else { Want::Text }
        };
        let mut wanted: Vec<(usize, Want)> = columns.into_iter().map(|column| (column, want(column))).collect();
        loop {
            let count = |want| wanted.iter().filter(|(_, own)| *own == want).count();
            let most_rows = self.most_rows();
            let mut numbers: Vec<Vec<f64>> = (0..count(Want::Numbers)).map(|_| Vec::with_capacity(most_rows)).collect();
            let mut labels: Vec<Labels> = (0..count(Want::Text)).map(|_| Labels::default()).collect();
            let keep = |parts: &[Part]| {
                numbers
                    .par_iter_mut()
                    .enumerate()
                    .for_each(|(i, values)| parts.iter().for_each(|part| values.extend_from_slice(&part.numbers[i])));
                labels.iter_mut().enumerate().for_each(|(i, labels)| {
                    labels.extend(&parts.iter().map(|part| &part.texts[i][..]).collect::<Vec<_>>())
                });
            };
            match self.read(&wanted, keep) {
                // The whole column decides what the cell means, so it is read again as text.
                Err(Stop::NotANumber { column, .. }) => {
                    wanted.iter_mut().filter(|(own, _)| *own == column).for_each(|(_, want)| *want = Want::Text)
                }
                Err(Stop::Failed(error)) => return Err(error),
                Ok(()) => {
                    self.refuse_total(&numbers)?;
                    let (mut numbers, mut labels) = (numbers.into_iter(), labels.into_iter());
                    let column = |&(column, want): &(usize, Want)| {
                        let values = match want {
                            Want::Numbers => numbers.next().unwrap_or_default().into(),
                            Want::Text => {
                                self.interpret(column, labels.next().unwrap_or_default(), declared.contains(&column))?
                            }
                        };
                        Ok((self.names[column].clone(), values))
                    };
                    let frame = Frame::new(wanted.iter().map(column).collect::<Result<Vec<_>, Error>>()?)?;
                    return if frame.rows() == 0 && !wanted.is_empty() {
                        Err(Error::content(&self.origin, "there are no rows below the header"))
                    } else {
                        Ok(frame)
                    };
                }
            }
        }
    }

    /// A last row that sums the others and says so would pass for an observation.
    fn refuse_total(&self, numbers: &[Vec<f64>]) -> Result<(), Error> {
        let ends_in_sum = |values: &&Vec<f64>| {
            values.split_last().is_some_and(|(last, rest)| {
                let sum: f64 = rest.iter().filter(|value| !value.is_nan()).sum();
                rest.len() > 1 && (sum - last).abs() < 1e-3 * last.abs()
            })
        };
        let Some(summed) = numbers.iter().find(ends_in_sum) else { return Ok(()) };
        let is_total = |cell: &String| {
            cell.to_lowercase()
                .split(|c: char| !c.is_alphabetic())
                .any(|word| ["total", "totals", "sum"].contains(&word))
        };
        if self.texts(&[0])?[0].last().is_some_and(is_total) {
            return Err(self.error_in_row(summed.len() - 1, "this row is the total of the others; remove it".into()));
        }
        Ok(())
    }

    fn interpret(&self, column: usize, labels: Labels, declared: bool) -> Result<Column, Error> {
        let values: Vec<Option<f64>> = labels.distinct.iter().map(|cell| self.notation.value(cell)).collect();
        let Some(odd) = values.iter().position(Option::is_none).or(declared.then_some(0)) else {
            return Ok(labels
                .codes
                .iter()
                .map(|&code| values[code as usize].unwrap_or(f64::NAN))
                .collect::<Vec<_>>()
                .into());
        };
        if !declared {
            let name = &self.names[column];
            let tally = |wanted: fn(Option<f64>) -> bool| {
                labels.codes.iter().filter(|&&code| wanted(values[code as usize])).count()
            };
            let (numbers, others) =
                (tally(|value| value.is_some_and(|value| !value.is_nan())), tally(|value| value.is_none()));
            let words = || {
                labels.distinct.iter().zip(&values).filter(|(_, value)| value.is_none()).map(|(cell, _)| cell.as_str())
            };
            let is_failed_number = |cell: &str| {
                cell.starts_with(['<', '>', '#']) && numbers > 0
                    || cell.contains([',', '.']) && Notation::could_be_number(cell)
            };
            let are_measurements =
                words().all(is_adorned_number) && words().count() >= 6 && 2 * words().count() > others;
            if numbers > others || are_measurements || words().any(is_failed_number) {
                let stop = Stop::NotANumber { column, row: labels.first_row(odd), cell: labels.distinct[odd].clone() };
                return Err(self.explain(stop, Remedy::MarkMissingOrFactor(name.clone())));
            }
            let mut spellings = HashMap::<String, &str>::default();
            for (place, level) in labels
                .distinct
                .iter()
                .enumerate()
                .filter(|(_, level)| !is_genotype_code(level) && !self.notation.is_missing(level))
            {
                if let Some(other) = spellings.insert(level.to_lowercase().split_whitespace().collect(), level) {
                    let (level, other) = (excerpt(level), excerpt(other));
                    let problem = format!(
                        "{level} and {other} in column `{name}` look like one word typed two ways; correct one"
                    );
                    return Err(self
                        .error_in_row(labels.first_row(place), problem)
                        .mended_by(Remedy::DeclareFactor(name.clone())));
                }
            }
        }

        // `1.0` is the level `1`, but `007` stays as it is.
        let (mut levels, mut codes) = (Vec::new(), Vec::new());
        for cell in &labels.distinct {
            codes.push(if self.notation.is_missing(cell) { Factor::MISSING } else { levels.len() as u32 });
            let number = self.notation.number(cell).filter(|_| {
                cell.ends_with('0') && cell.trim_end_matches('0').ends_with(['.', ',']) || cell.contains(',')
            });
            levels.extend((!self.notation.is_missing(cell)).then(|| number.map_or_else(|| cell.clone(), number_label)));
        }
        Ok(Column::Factor(Factor::from_codes(
            levels,
            labels.codes.into_iter().map(|code| codes[code as usize]).collect(),
        )))
    }
}
