//! Why there are no components.

use std::convert::Infallible;

use eigene_linalg::Cancelled;
use eigene_linalg::dense::NoConvergence;
use eigene_linalg::genotype::SourceError;
use eigene_linalg::krylov;

/// Why a PCA or a projection failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Genotypes could not be read, or the run was cancelled.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// A dense decomposition failed.
    #[error(transparent)]
    Dense(#[from] NoConvergence),
    /// The solver did not reach the residual.
    #[error("the PCs did not converge: after {passes} passes the residual is {residual:.1e}; ask for fewer")]
    Stalled {
        /// Passes over the data.
        passes: usize,
        /// The worst ‖Rv − λv‖/λ.
        residual: f64,
    },
    /// More PCs were asked for than exist.
    #[error("{wanted} PCs were asked for, but the data have only {rank}")]
    AboveRank {
        /// The number asked for.
        wanted: usize,
        /// The rank of the standardised matrix, or a bound on it.
        rank: usize,
    },
    /// Nothing varies.
    #[error("no feature varies among the samples, so there are no PCs")]
    NoVariation,
    /// A value is infinite.
    #[error("row {0} holds an infinite value, or one too large to square")]
    NotFinite(usize),
    /// A filter of [`cohort`](crate::cohort) left too little.
    #[error("{filter} leaves {left} of {before}, too few for a PCA")]
    TooFewLeft {
        /// The filter at fault.
        filter: Filter,
        /// How many variants or samples remain.
        left: usize,
        /// How many there were.
        before: usize,
    },
    /// The job needs more memory than it may use.
    #[error("the relatedness of {samples} samples needs {:.1} GB of memory, more than is allowed", *bytes as f64 / 1e9)]
    TooLarge {
        /// The number of samples.
        samples: usize,
        /// What it would take.
        bytes: usize,
    },
    /// New data share too little with a model.
    #[error("the new data have only {shared} of the model's {total} features, too few to place a sample")]
    TooLittleShared {
        /// Features in both.
        shared: usize,
        /// Features in the model.
        total: usize,
    },
    /// The settings contradict each other.
    #[error("{0}")]
    Invalid(&'static str),
}

/// A filter that can leave too little.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Filter {
    /// On a variant's missing calls.
    #[error("the limit on a variant's missing calls")]
    VariantMissing,
    /// On a sample's missing calls.
    #[error("the limit on a sample's missing calls")]
    SampleMissing,
    /// On the minor allele frequency.
    #[error("the limit on the minor allele frequency")]
    Frequency,
}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::Source(cancelled.into())
    }
}

impl From<Infallible> for Error {
    fn from(never: Infallible) -> Self {
        match never {}
    }
}

impl<E: Into<Error>> From<krylov::Error<E>> for Error {
    fn from(error: krylov::Error<E>) -> Self {
        match error {
            krylov::Error::Operator(error) => error.into(),
            krylov::Error::Dense(error) => error.into(),
            krylov::Error::Stalled { passes, residual } => Self::Stalled { passes, residual },
        }
    }
}
