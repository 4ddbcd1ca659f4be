//! Putting the values of a matrix on a log scale.

use eigene_io::Matrix;
use eigene_model::Design;
use eigene_model::genes::{Normalization, Prepared, ValueKind};

use crate::account::{Account, Choice, Reason, Unit};
use crate::error::Error;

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
