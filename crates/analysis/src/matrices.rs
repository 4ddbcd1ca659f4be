//! What the analyses of a matrix share: opening it, and putting its values on a log scale.

use std::path::Path;

use eigene_io::{Matrix, MatrixFile, Table, TableOptions};
use eigene_linalg::RowMatrix;
use eigene_model::Design;
use eigene_model::genes::{Normalization, Prepared, ValueKind};
use eigene_model::names::count;

use super::{Account, Error, Kind, Selection};

/// With `described`, the samples are in rows, and it picks the columns that are not features.
pub(super) fn open(
    path: &Path,
    reading: &TableOptions,
    described: Option<impl FnOnce(&Table) -> Vec<usize>>,
) -> Result<MatrixFile, Error> {
    let Some(described) = described else { return Ok(MatrixFile::open(path, reading)?) };
    let table = Table::open(path, reading)?;
    let described = described(&table);
    Ok(MatrixFile::with_samples_in_rows(table, &described)?)
}

/// Reads the chosen samples and features, and records what reading found.
pub(super) fn read(
    file: MatrixFile,
    samples: &[usize],
    selection: &Selection,
    account: &mut Account,
) -> Result<Matrix, Error> {
    selection.require_no_genome()?;
    let mut matrix = file.read(samples)?;
    let notes = &matrix.notes;
    let producer = notes.producer.as_ref().map(|producer| format!(", as {producer}")).unwrap_or_default();
    account.choose(format!(
        "read {} and {}{producer}",
        count(matrix.features.len(), "feature"),
        count(samples.len(), "sample")
    ));
    account.note_named(Kind::Choice, matrix.annotations.iter().map(|own| &own.name), |_| {
        "these columns describe the features, and are not samples".into()
    });
    account.set_aside_named(&notes.not_features, "row", "of totals, decoys or contaminants");
    account.note_named(Kind::Warning, &notes.repeated, |number| {
        format!("found {} on several rows, and kept each row", count(number, "ID"))
    });
    account.note_named(Kind::Warning, &notes.dates, |number| {
        format!("found {} like dates, as a spreadsheet makes of MARCH1", count(number, "ID"))
    });
    let rows = selection.rows(matrix.features.len(), |row| &matrix.features[row], "feature", account)?;
    matrix.keep_rows(&rows);
    Ok(matrix)
}

/// Gives an error about a row or column of `matrix` their names.
pub(super) fn named(error: eigene_model::Error, matrix: &Matrix) -> Error {
    match error {
        eigene_model::Error::BadValue { row, column, value, problem } => Error::Refused(format!(
            "the value {value} of `{}` in sample `{}` {problem}; check --values",
            matrix.features[row], matrix.samples[column]
        )),
        eigene_model::Error::EmptySample(sample) => {
            Error::Refused(format!("sample `{}` has no counts; leave it out with --remove", matrix.samples[sample]))
        }
        other => other.into(),
    }
}

/// Takes the values out of `matrix`, and prepares them.
pub(super) fn prepare(
    matrix: &mut Matrix,
    kind: ValueKind,
    normalization: Normalization,
    design: Option<&Design>,
    account: &mut Account,
) -> Result<Prepared, Error> {
    let values: RowMatrix = std::mem::take(&mut matrix.values);
    let prepared = Prepared::new(values, kind, normalization, design).map_err(|error| named(error, matrix))?;
    account.choose(match kind {
        ValueKind::Counts => {
            "the values are counts: they were filtered, normalised by TMM and taken as log2 counts per million"
        }
        ValueKind::Intensities => "the values are intensities: they were taken as log2, with 0 as missing",
        ValueKind::Proportions => "the values are proportions: they were taken as log2(p / (1 - p))",
        ValueKind::Log => "the values were taken for logs, and used as they are",
        ValueKind::Plain => "the values were used as they are; --values names a kind that needs a log",
    });
    match normalization {
        Normalization::None => {}
        Normalization::Median => account.choose("the samples were shifted to the same median"),
        Normalization::Quantile => account.choose("the samples were quantile-normalised"),
    }
    account.set_aside(prepared.set_aside.missing_counts, "feature", "with a missing count");
    account.set_aside(prepared.set_aside.low_counts, "feature", "with too few counts");
    account.set_aside(
        prepared.set_aside.constant,
        "feature",
        "with the same value in every sample, or under two values",
    );
    Ok(prepared)
}
