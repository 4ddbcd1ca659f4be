//! Whole analyses: read, match, compute, and write. Nothing here parses arguments or prints.
//!
//! Each module has `Settings` with the command's defaults, a `run` that gives an `Outcome`, and a
//! `save` that writes the outcome's tables. What a step assumed or set aside is in its [`Account`].

mod account;
pub mod de;
mod estimates;
pub mod gwas;
pub mod lm;
mod matrices;
pub mod pca;
pub mod project;
mod selection;
mod sheets;
pub mod simulate;
pub mod ttest;

pub use account::{Account, Entry, Kind};
use eigene_io::Remedy;
use eigene_pca::cohort::Filter;
pub use estimates::{Tested, estimate_table};
pub use selection::Selection;
pub use sheets::SheetOptions;

/// Why an analysis failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{0}{advice}", advice = io_advice(.0))]
    Io(#[from] eigene_io::Error),
    /// The model could not be built or fitted.
    #[error("{0}{advice}", advice = model_advice(.0))]
    Model(#[from] eigene_model::Error),
    /// The PCA failed.
    #[error("{0}{advice}", advice = pca_advice(.0))]
    Pca(#[from] eigene_pca::Error),
    /// Genotypes could not be streamed.
    #[error(transparent)]
    Source(#[from] eigene_linalg::genotype::SourceError),
    /// The inputs or settings do not go together. The text says what to change.
    #[error("{0}")]
    Refused(String),
}

/// Returns [`Error::Refused`] with a formatted text.
macro_rules! refuse {
    ($($text:tt)*) => { return Err($crate::Error::Refused(format!($($text)*))) };
}
pub(crate) use refuse;

/// The option that mends an error of a library, which knows of no options.
fn model_advice(error: &eigene_model::Error) -> &'static str {
    match error {
        eigene_model::Error::AmbiguousTrait(_) => "; give --trait-type quantitative or --trait-type binary",
        eigene_model::Error::AmbiguousMinusNine(_) => "; give --minus-nine missing or --minus-nine value",
        _ => "",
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
        Remedy::OtherFolder => ", or choose another --out".into(),
        Remedy::OtherFormat => "; use --format tsv or parquet".into(),
    }
}

fn pca_advice(error: &eigene_pca::Error) -> &'static str {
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

/// `PC1`, `PC2` and so on.
pub fn pc_names(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|pc| format!("PC{pc}"))
}

/// "12.5%".
pub fn percent(share: f64) -> String {
    format!("{}%", eigene_io::output::significant(100.0 * share, 3))
}
