//! What can be wrong with a formula, a contrast or the data they meet.

use std::fmt;
use std::ops::Range;

use crate::codes::code_list;
use crate::cross_table::CrossTable;
use crate::names::count;

/// Why a model cannot be built, fitted or tested.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A formula or a contrast is wrong at a known place.
    #[error(transparent)]
    Pointed(#[from] Pointed),
    /// An option names a column that is not there.
    #[error("there is no column `{name}`{hint}")]
    UnknownColumn {
        /// The name asked for.
        name: String,
        /// Near names, ready to append.
        hint: String,
    },
    /// A level that the factor does not have.
    #[error("`{factor}` has no level `{level}`{hint}")]
    UnknownLevel {
        /// The factor.
        factor: String,
        /// The level asked for.
        level: String,
        /// Near levels, ready to append.
        hint: String,
    },
    /// A transformation fails on some rows.
    #[error("`{variable}` is not a finite number in {rows}{hint}")]
    NotFinite {
        /// The variable, as the formula has it.
        variable: String,
        /// The rows, in words.
        rows: String,
        /// The likely cause, ready to append.
        hint: &'static str,
    },
    /// Small whole numbers that are more likely labels than amounts.
    #[error(
        "`{0}` holds repeated consecutive codes, which may be labels (of donors or batches, say) or amounts; \
         write factor({0}) for labels or numeric({0}) for a slope"
    )]
    AmbiguousCodes(String),
    /// A contrast that the design cannot estimate.
    #[error("`{contrast}` cannot be estimated: {reason}{}", table.as_ref().map(|table| format!("\n\n{table}")).unwrap_or_default())]
    NotEstimable {
        /// The contrast, as written.
        contrast: String,
        /// Which columns stand in the way.
        reason: String,
        /// The rows in each cell of the factors involved.
        table: Option<Box<CrossTable>>,
    },
    /// A value of a matrix does not fit the kind that the matrix is said to hold.
    #[error("the value {value} in row {} and column {} {problem}", row + 1, column + 1)]
    BadValue {
        /// Its row, from 0.
        row: usize,
        /// Its column, from 0.
        column: usize,
        /// The value.
        value: f64,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The sample in this column, from 0, has no counts in the genes that are kept.
    #[error("sample {} has no counts", .0 + 1)]
    EmptySample(usize),
    /// A trait holds 0, 1 and 2.
    #[error("`{0}` holds exactly 0, 1 and 2, which may be amounts, or controls and cases with 0 for missing")]
    AmbiguousTrait(String),
    /// A column holds −9 among values like it.
    #[error("`{0}` holds -9, which may be PLINK's code for missing or a true value")]
    AmbiguousMinusNine(String),
    /// A column holds numbers that look like codes for a missing value.
    #[error(
        "`{column}` holds {} in {}, unlike its other values, which may be a code for missing",
        code_list(codes),
        count(*rows, "row")
    )]
    SuspectedCodes {
        /// The column.
        column: String,
        /// The numbers.
        codes: Vec<f64>,
        /// How many rows have one of them.
        rows: usize,
    },
    /// The data do not allow what was asked. The text says why, and what to change.
    #[error("{0}")]
    Unsuitable(String),
    /// Genotypes could not be read.
    #[error(transparent)]
    Source(std::sync::Arc<eigene_linalg::genotype::SourceError>),
}

impl From<eigene_linalg::dense::NoConvergence> for Error {
    fn from(error: eigene_linalg::dense::NoConvergence) -> Self {
        Self::Unsuitable(error.to_string())
    }
}

impl From<eigene_linalg::genotype::SourceError> for Error {
    fn from(error: eigene_linalg::genotype::SourceError) -> Self {
        Self::Source(error.into())
    }
}

/// Returns [`Error::Unsuitable`] with a formatted text.
macro_rules! refuse {
    ($($text:tt)*) => { return Err($crate::error::Error::Unsuitable(format!($($text)*))) };
}
pub(crate) use refuse;

/// A message about a part of a formula or contrast. It prints the text with that part underlined.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pointed {
    /// What is wrong.
    pub message: String,
    /// The whole formula or contrast.
    pub text: String,
    /// The bytes of `text` at fault.
    pub span: Range<usize>,
}

impl Pointed {
    pub(crate) fn at(text: &str, span: Range<usize>, message: impl Into<String>) -> Error {
        Self { message: message.into(), text: text.to_owned(), span }.into()
    }
}

impl fmt::Display for Pointed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        /// Characters shown of the fault and on each side of it.
        const CONTEXT: usize = 60;
        let visible = |c: char| if c.is_control() { ' ' } else { c };
        let before: Vec<char> = self.text[..self.span.start].chars().rev().take(CONTEXT).map(visible).collect();
        let width = self.text[self.span.clone()].chars().take(CONTEXT).count();
        let rest = self.text[self.span.start..].chars().take(width + CONTEXT).map(visible);
        let line: String = before.iter().rev().copied().chain(rest).collect();
        write!(f, "{}\n    {line}\n    {}{}", self.message, " ".repeat(before.len()), "^".repeat(width.max(1)))
    }
}

impl std::error::Error for Pointed {}
