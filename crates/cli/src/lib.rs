//! The `eigene` command, and its whole analyses as a library.
//!
//! [`analysis`] is the crate `eigene-analysis`, which runs what a command runs, with the same defaults.
//!
//! ```no_run
//! use eigene_cli::analysis::de;
//!
//! let outcome = de::Settings::new("counts.tsv", "~ batch + treatment".parse()?, Some("samples.tsv".into())).run()?;
//! outcome.contrast_table(0).write_tsv(&mut std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod commands;
mod display;
mod limits;
mod plot;
mod report;
mod terminal;

pub use commands::Arguments;
pub use {eigene_analysis as analysis, eigene_io as io};
