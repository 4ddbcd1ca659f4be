//! Tasks for those who work on eigene: `cargo xtask --help`.

mod bench;
mod fixtures;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Regenerate fixtures/ and the demo's data, with answers from R and PLINK 2
    Fixtures(fixtures::Arguments),
    /// Run the micro-benchmarks, then time whole commands beside their peers
    Bench(Box<bench::Arguments>),
    #[command(hide = true)]
    Measure(bench::cost::Measure),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Fixtures(arguments) => arguments.run(),
        Task::Bench(arguments) => arguments.run(),
        Task::Measure(arguments) => arguments.run(),
    }
}

/// The top of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

/// Runs a command to its end, and fails if it does.
fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot run {:?}; is it installed?", command.get_program()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
