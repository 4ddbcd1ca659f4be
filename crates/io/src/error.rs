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
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The columns do not make a frame.
    #[error(transparent)]
    Model(#[from] eigene_model::Error),
    /// Genotypes could not be streamed.
    #[error(transparent)]
    Source(#[from] eigene_linalg::genotype::SourceError),
}

impl Error {
    pub(crate) fn content(origin: impl Display, problem: impl Display) -> Self {
        Self::Content { origin: origin.to_string(), line: None, problem: problem.to_string() }
    }

    pub(crate) fn at_line(origin: impl Display, line: usize, problem: impl Display) -> Self {
        Self::Content { origin: origin.to_string(), line: Some(line), problem: problem.to_string() }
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
