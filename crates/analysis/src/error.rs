//! Why an analysis failed, and the option that would mend it.

use eigene_io::Remedy;
use eigene_linalg::Cancelled;
use eigene_linalg::genotype::SourceError;
use eigene_pca::cohort::Filter;

/// Why an analysis failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{0}{advice}", advice = io_advice(.0))]
    Io(#[source] eigene_io::Error),
    /// The model could not be built or fitted.
    #[error("{0}{advice}", advice = model_advice(.0))]
    Model(#[source] eigene_model::Error),
    /// The PCA failed.
    #[error("{0}{advice}", advice = pca_advice(.0))]
    Pca(#[source] eigene_pca::Error),
    /// Genotypes could not be streamed.
    #[error(transparent)]
    Source(SourceError),
    /// The inputs or settings do not go together. The text says what to change.
    #[error("{0}")]
    Refused(String),
    /// The run's [`Progress`](eigene_linalg::Progress) asked it to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Returns [`Error::Refused`] with a formatted text.
macro_rules! refuse {
    ($($text:tt)*) => { return Err($crate::error::Error::Refused(format!($($text)*))) };
}
pub(crate) use refuse;

impl From<SourceError> for Error {
    fn from(error: SourceError) -> Self {
        if error.is_cancelled() { Cancelled.into() } else { Self::Source(error) }
    }
}

impl From<eigene_io::Error> for Error {
    fn from(error: eigene_io::Error) -> Self {
        match error {
            eigene_io::Error::Source(cause) => cause.into(),
            other => Self::Io(other),
        }
    }
}

impl From<eigene_model::Error> for Error {
    fn from(error: eigene_model::Error) -> Self {
        match error {
            eigene_model::Error::Source(cause) if cause.is_cancelled() => Cancelled.into(),
            other => Self::Model(other),
        }
    }
}

impl From<eigene_pca::Error> for Error {
    fn from(error: eigene_pca::Error) -> Self {
        match error {
            eigene_pca::Error::Source(cause) => cause.into(),
            other => Self::Pca(other),
        }
    }
}

/// The option that mends an error of a library, which knows of no options.
fn model_advice(error: &eigene_model::Error) -> String {
    match error {
        eigene_model::Error::AmbiguousTrait(_) => "; give --trait-type quantitative or --trait-type binary".into(),
        eigene_model::Error::AmbiguousMinusNine(_) => "; give --minus-nine missing or --minus-nine value".into(),
        eigene_model::Error::SuspectedCodes { codes, .. } => {
            let codes: Vec<String> = codes.iter().map(f64::to_string).collect();
            format!("; give --codes missing or --codes value, or list every code, as in --na=NA,{}", codes.join(","))
        }
        _ => String::new(),
    }
}

fn io_advice(error: &eigene_io::Error) -> String {
    let Some(remedy) = error.remedy() else { return String::new() };
    match remedy {
        Remedy::MoreMemory => "; raise --memory".into(),
        Remedy::ChooseDecimal => "; give --decimal point or --decimal comma".into(),
        Remedy::MarkMissing => ", or list it with --na".into(),
        Remedy::MarkMissingOrFactor(column) => {
            format!(", or list it with --na; if the column holds labels, give --factor {column}")
        }
        Remedy::DeclareFactor(column) => format!(", or give --factor {column} if they differ"),
        Remedy::ChooseIdColumn => "; choose one with --id-column".into(),
        Remedy::ChooseSheet => "; choose one with --sheet".into(),
        Remedy::NameSampleFile => ", or name the right list with --sample-file".into(),
        Remedy::ChooseHalfCalls => "; give --half-calls reference if so, or else --half-calls missing".into(),
        Remedy::OtherFolder => ", or choose another --out".into(),
        Remedy::OtherFormat => "; use --format tsv or parquet".into(),
    }
}

pub(crate) fn pca_advice(error: &eigene_pca::Error) -> &'static str {
    match error {
        eigene_pca::Error::AboveRank { .. } => "; ask for fewer with -k",
        eigene_pca::Error::TooLarge { .. } => "; raise --memory, or leave out --relatedness",
        eigene_pca::Error::TooFewLeft { filter: Filter::VariantMissing, .. } => {
            "; raise --max-variant-missing and --max-sample-missing, to 0.5 say"
        }
        eigene_pca::Error::TooFewLeft { filter: Filter::SampleMissing, .. } => {
            "; raise --max-sample-missing, to 0.5 say"
        }
        eigene_pca::Error::TooFewLeft { filter: Filter::Frequency, .. } => "; lower --maf",
        _ => "",
    }
}
