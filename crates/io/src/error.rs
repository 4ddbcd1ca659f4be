//! What can be wrong with a file.

use std::fmt::Display;
use std::path::Path;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error("cannot {action} {path}: {cause}")]
    System {
        /// What was tried, such as "read".
        action: &'static str,
        /// The file or folder.
        path: String,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// The contents are wrong or ambiguous.
    #[error("{origin}{}: {problem}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Content {
        /// The file.
        origin: String,
        /// The line, counting from 1, where there is one to name.
        line: Option<usize>,
        /// What is wrong.
        problem: String,
        /// The setting that would mend it, if one would.
        remedy: Option<Remedy>,
    },
    /// The columns do not make a frame.
    #[error(transparent)]
    Model(#[from] eigene_model::Error),
    /// Genotypes could not be streamed.
    #[error(transparent)]
    Source(#[from] eigene_linalg::genotype::SourceError),
}

/// A setting that would mend an error. Each interface has its own name for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// Allow more memory.
    MoreMemory,
    /// Say which the decimal mark is.
    ChooseDecimal,
    /// List the cell among those that mean missing.
    MarkMissing,
    /// That, or declare this column a factor.
    MarkMissingOrFactor(String),
    /// Declare this column a factor, so that its levels are taken as they are.
    DeclareFactor(String),
    /// Name the column of IDs.
    ChooseIdColumn,
    /// Name one of a workbook's sheets.
    ChooseSheet,
    /// Name the `.sample` file of a BGEN file.
    NameSampleFile,
    /// Say what the absent allele of a half call is.
    ChooseHalfCalls,
    /// Write to another folder.
    OtherFolder,
    /// Write the tables in another format.
    OtherFormat,
}

impl Error {
    /// The setting that would mend it, if one would.
    pub fn remedy(&self) -> Option<&Remedy> {
        match self {
            Self::Content { remedy, .. } => remedy.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn mended_by(mut self, setting: Remedy) -> Self {
        if let Self::Content { remedy, .. } = &mut self {
            *remedy = Some(setting);
        }
        self
    }

    pub(crate) fn content(origin: impl Display, problem: impl Display) -> Self {
        Self::Content { origin: origin.to_string(), line: None, problem: problem.to_string(), remedy: None }
    }

    pub(crate) fn at_line(origin: impl Display, line: usize, problem: impl Display) -> Self {
        Self::Content { origin: origin.to_string(), line: Some(line), problem: problem.to_string(), remedy: None }
    }

    /// For `map_err` on a read.
    pub(crate) fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::System { action: "read", path: path.display().to_string(), cause }
    }

    /// For `map_err` on a write.
    pub(crate) fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::System { action: "write", path: path.display().to_string(), cause }
    }
}

impl From<Error> for eigene_linalg::genotype::SourceError {
    fn from(error: Error) -> Self {
        Self(error.into())
    }
}

/// A cell as a message quotes it: short, and with nothing that a terminal would act on.
pub(crate) fn excerpt(cell: &str) -> String {
    const SHOWN: usize = 60;
    let shown: String = cell.chars().take(SHOWN).map(|c| if c.is_control() { '?' } else { c }).collect();
    format!("`{shown}{}`", if cell.chars().nth(SHOWN).is_some() { "…" } else { "" })
}
