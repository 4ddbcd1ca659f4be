//! Tables with a row for each sample and feature.

use foldhash::{HashMap, HashSet};
use polars::prelude::{Column, DataFrame};

use super::Rejection;
use crate::error::{Error, excerpt};
use crate::table::{Rows, Table};

/// A table of no known producer is looked at only if it has no more columns of numbers than this.
const FEW_VALUES: usize = 8;

/// The columns of a long table.
pub(super) struct Long<'a> {
    pub id: usize,
    pub sample: usize,
    pub value: usize,
    pub annotations: &'a [usize],
    pub rejections: &'a [Rejection],
}

/// The distinct cells among some rows, each with its number and by its first row.
fn distinct<'a>(cells: &'a [String], rows: &[usize]) -> (HashMap<&'a String, usize>, Vec<usize>) {
    let mut numbers = HashMap::default();
    let mut first_rows = Vec::new();
    for &row in rows {
        numbers.entry(&cells[row]).or_insert_with(|| {
            first_rows.push(row);
            first_rows.len() - 1
        });
    }
    (numbers, first_rows)
}

impl Long<'_> {
    /// A table of the IDs, the annotations and a column for each sample, and the names of the controls that it lacks.
    pub fn widen(&self, table: &Table) -> Result<(Table, Vec<String>), Error> {
        let marks = self.rejections.iter().map(|rejection| rejection.column);
        let columns: Vec<usize> =
            [self.sample, self.id].into_iter().chain(self.annotations.iter().copied()).chain(marks).collect();
        let Rows { values, texts } = table.read_rows(&[self.value], &columns)?;
        let (described, marks) = texts[1..].split_at(1 + self.annotations.len());
        let is_kept =
            |&row: &usize| !self.rejections.iter().zip(marks).any(|(own, cells)| cells[row].starts_with(own.mark));
        let (kept, rejected): (Vec<usize>, Vec<usize>) = (0..values.len()).partition(is_kept);
        let (samples, sample_rows) = distinct(&texts[0], &kept);
        let (features, feature_rows) = distinct(&texts[1], &kept);
        if samples.len() * features.len() > 100 * values.len().max(10_000) {
            return Err(Error::content(table.origin(), "nearly every sample lacks nearly every feature"));
        }

        let mut wide = vec![vec![f64::NAN; features.len()]; samples.len()];
        for &row in kept.iter().filter(|&&row| !values[row].is_nan()) {
            let cell = &mut wide[samples[&texts[0][row]]][features[&texts[1][row]]];
            if !cell.is_nan() && *cell != values[row] {
                let [sample, feature] = [&texts[0][row], &texts[1][row]].map(|name| excerpt(name));
                return Err(
                    table.error_in_row(row, format!("sample {sample} has a second value of {feature} here; keep one"))
                );
            }
            *cell = values[row];
        }
        let mut frame = Vec::new();
        for (&column, cells) in columns[1..].iter().zip(described) {
            let cells: Vec<&str> = feature_rows.iter().map(|&row| cells[row].as_str()).collect();
            frame.push(Column::new(table.names()[column].as_str().into(), cells));
        }
        frame.extend(
            sample_rows.iter().zip(wide).map(|(&row, values)| Column::new(texts[0][row].as_str().into(), values)),
        );
        let frame = DataFrame::new_infer_height(frame).map_err(|cause| Error::content(table.origin(), cause))?;

        let mut controls = Vec::new();
        for (cells, known) in [(&texts[0], &samples), (&texts[1], &features)] {
            let first_rows = distinct(cells, &rejected).1;
            controls
                .extend(first_rows.iter().map(|&row| &cells[row]).filter(|name| !known.contains_key(name)).cloned());
        }
        Ok((Table::from_polars(table.origin(), frame, &Default::default()), controls))
    }
}

/// Refuses a table in which the IDs and another column of labels cross to name each row once.
pub(super) fn refuse_unknown(table: &Table, id: usize, labels: &[usize], values: usize) -> Result<(), Error> {
    if values > FEW_VALUES || labels.is_empty() {
        return Ok(());
    }
    let ids = table.texts(&[id])?.concat();
    let levels = |cells: &[String]| cells.iter().collect::<HashSet<_>>().len();
    let features = levels(&ids);
    if features < 2 || 2 * features > ids.len() {
        return Ok(());
    }
    for (&column, cells) in labels.iter().zip(table.texts(labels)?) {
        let is_full = 10 * ids.len() >= 7 * features * levels(&cells);
        if is_full && ids.iter().zip(&cells).collect::<HashSet<_>>().len() == ids.len() {
            let [first, second] = [id, column].map(|column| excerpt(&table.names()[column]));
            let problem = format!(
                "this is a long table, with a row for each {first} and {second}; pivot it to a column for each sample"
            );
            return Err(Error::content(table.origin(), problem));
        }
    }
    Ok(())
}
