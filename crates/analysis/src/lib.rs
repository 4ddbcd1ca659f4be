//! Whole analyses with the command's defaults, on files or on data in memory.
//!
//! Each has three stages. The data are loaded into a [`Study`], which matches the samples to their
//! sheets. A `Plan` analyses it, and touches no file. Its `Outcome` holds the results, with an
//! [`Account`] of what was chosen and set aside, and can `save` them.
//!
//! ```
//! use eigene_analysis::io::polars::df;
//! use eigene_analysis::{Study, lm};
//!
//! let frame = df!("dose" => [0.0, 1.0, 2.0, 4.0], "signal" => [1.1, 2.9, 5.1, 8.9])?;
//! let outcome = lm::Plan::new("signal ~ dose".parse()?).analyze(&Study::of_table(frame))?;
//! assert!((outcome.coefficients[1].unwrap().estimate - 2.0).abs() < 0.1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For files, each module's `Settings` hold their paths beside the plan, and `run` loads and analyses.
//!
//! ```no_run
//! use eigene_analysis::de;
//!
//! let mut settings = de::Settings::new("counts.tsv", "~ batch + treatment".parse()?, Some("samples.tsv".into()));
//! settings.plan.terms.push("treatment".into());
//! settings.run()?.term_table(0).write_tsv(&mut std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A run reports to the [`Progress`](linalg::Progress) in its [`Resources`], which can cancel it:
//! within a step on genotypes, and between the steps on a matrix.

pub mod account;
pub mod checks;
pub mod de;
mod error;
mod estimates;
pub mod gwas;
pub mod lm;
pub mod pca;
pub mod project;
pub mod qc;
pub mod simulate;
mod study;
pub mod ttest;
mod values;

pub use account::{Account, Entry, Kind};
// Their types are in this interface, so a user gets them at the versions that match.
pub use eigene_io::{self as io, linalg, model};
pub use eigene_linalg::Resources;
pub use error::Error;
pub use estimates::{Tested, estimate_table};
pub use study::{GenotypeReading, Genotyped, Selection, Sheet, SheetOptions, Study, StudyBuilder};
