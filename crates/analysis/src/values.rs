//! Putting the values of a matrix on a log scale.

use eigene_io::Matrix;
use eigene_model::genes::{Normalization, Prepared, Survey, ValueKind};
use eigene_model::{Codes, Design};
use rayon::prelude::*;

use crate::account::{Account, Choice, Reason, Unit};
use crate::error::{Error, refuse};

/// Gives an error about a row or column of `matrix` their names.
pub(crate) fn named(error: eigene_model::Error, matrix: &Matrix) -> Error {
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

/// Deals with a 0 or a code that lies far below logs.
fn settle_code(matrix: &mut Matrix, code: f64, codes: Codes, account: &mut Account) -> Result<(), Error> {
    match codes {
        Codes::Ask => refuse!(
            "the matrix holds {code} far below its other values, which may be a code for missing; give --codes missing or --codes value"
        ),
        Codes::Missing => {
            matrix.values.par_rows_mut().for_each(|row| {
                row.iter_mut().filter(|value| **value == code).for_each(|value| *value = f64::NAN);
            });
            account.note_named(Choice::CodesAreMissing, [format!("the matrix ({code})")]);
        }
        Codes::Value => {}
    }
    Ok(())
}

/// What the values are: as `given`, or as their producer and their range show. Codes for missing are settled first.
///
/// With `may_be_plain`, values that cannot need a log, or are of a few unlike features, are taken as they are.
pub(crate) fn decide(
    matrix: &mut Matrix,
    given: Option<ValueKind>,
    codes: Codes,
    may_be_plain: bool,
    account: &mut Account,
) -> Result<ValueKind, Error> {
    let is_assay = matrix.is_assay();
    if let Some(kind) = given.filter(|&kind| kind != ValueKind::Log) {
        return Ok(kind);
    }
    let mut survey = Survey::of(&matrix.values);
    if let Some(code) = survey.suspected_code().filter(|_| is_assay) {
        settle_code(matrix, code, codes, account)?;
        survey = Survey::of(&matrix.values);
    }
    match given.or_else(|| survey.kind(matrix.notes.kind)) {
        Some(kind) => Ok(kind),
        None if may_be_plain && !(is_assay && survey.may_need_a_log()) => Ok(ValueKind::Plain),
        None => refuse!(
            "the values are neither counts nor plausible logs; say what they are with --values counts, abundances (CPM, TPM or FPKM), intensities (signals or ratios), log, proportions or plain"
        ),
    }
}

/// Takes the values out of `matrix`, and prepares them.
pub(crate) fn prepare(
    matrix: &mut Matrix,
    kind: ValueKind,
    normalization: Normalization,
    design: Option<&Design>,
    account: &mut Account,
) -> Result<Prepared, Error> {
    let values = std::mem::take(&mut matrix.values);
    let prepared = Prepared::new(values, kind, normalization, design).map_err(|error| named(error, matrix))?;
    account.note(Choice::Values(kind));
    if normalization != Normalization::None {
        account.note(Choice::Normalized(normalization));
    }
    account.set_aside(prepared.set_aside.missing_counts, Unit::Feature, Reason::MissingCount);
    account.set_aside(prepared.set_aside.low_counts, Unit::Feature, Reason::FewCounts);
    account.set_aside(prepared.set_aside.constant, Unit::Feature, Reason::Constant);
    Ok(prepared)
}
