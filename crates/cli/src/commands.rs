//! The command line: one thin module for each command, which parses, calls an analysis, and shows it.

mod checks;
mod de;
mod demo;
mod explain;
mod gwas;
mod lm;
mod manual;
mod options;
mod pca;
mod project;
mod qc;
mod run;
mod simulate;
mod ttest;
mod workflow;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::builder::styling::AnsiColor;
use clap::{Parser, Subcommand};
use run::Context;

use crate::analysis::Error;
use crate::limits;
use crate::terminal::{Terminal, say};

/// Linear models and PCA for genomics
///
/// Example, which runs every analysis on real data and shows each command:
///   eigene demo
#[derive(Debug, Parser)]
#[command(name = "eigene", version, verbatim_doc_comment, max_term_width = 110, propagate_version = false)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: those of the machine, container or job]
    #[arg(long, global = true, value_name = "N", help_heading = "Resources", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Memory to stay within, such as 4G [default: three quarters of what is available]
    #[arg(long, global = true, value_name = "SIZE", help_heading = "Resources", value_parser = limits::parse_size)]
    memory: Option<usize>,
    /// Write only warnings and errors to standard error
    #[arg(long, short, global = true, help_heading = "Resources")]
    quiet: bool,
    /// The command line as it was typed.
    #[arg(skip)]
    typed: Vec<OsString>,
}

#[derive(Debug, Subcommand)]
enum Command {
    Ttest(ttest::Arguments),
    Lm(lm::Arguments),
    De(de::Arguments),
    Pca(pca::Arguments),
    Project(project::Arguments),
    Qc(qc::Arguments),
    Gwas(Box<gwas::Arguments>),
    Merge(gwas::MergeArguments),
    Workflow(workflow::Arguments),
    Simulate(simulate::Arguments),
    Demo(demo::Arguments),
    Completions(manual::CompletionArguments),
    Man(manual::ManArguments),
}

impl Arguments {
    /// Parses the process's arguments. A malformed command line ends it with status 2.
    pub fn from_environment() -> Self {
        Self::from_words(std::env::args_os().collect()).unwrap_or_else(|error| error.exit())
    }

    fn from_words(typed: Vec<OsString>) -> Result<Self, clap::Error> {
        let arguments = Self { typed: typed.clone(), ..Self::try_parse_from(typed)? };
        if let Command::Gwas(gwas) = &arguments.command {
            gwas.split()?;
        }
        Ok(arguments)
    }

    /// The threads that the run will use.
    pub fn threads(&self) -> usize {
        self.threads.map_or_else(limits::default_threads, usize::from)
    }

    /// Runs the command, and tells any error.
    pub fn run(self) -> ExitCode {
        // A program that has its own pool keeps it.
        _ = rayon::ThreadPoolBuilder::new().num_threads(self.threads()).build_global();
        let terminal = Terminal::new(self.quiet);
        let outcome = self.dispatch(&terminal, self.memory.unwrap_or_else(limits::default_memory));
        terminal.clear();
        outcome
            .inspect_err(|error| say("error: ", AnsiColor::Red, &error.to_string()))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    }

    fn dispatch(&self, terminal: &Terminal, memory: usize) -> Result<(), Error> {
        let words: Vec<String> = self.typed.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let context = &Context { terminal, memory, words: &words };
        match &self.command {
            Command::Ttest(arguments) => arguments.run(context),
            Command::Lm(arguments) => arguments.run(context),
            Command::De(arguments) => arguments.run(context),
            Command::Pca(arguments) => arguments.run(context),
            Command::Project(arguments) => arguments.run(context),
            Command::Qc(arguments) => arguments.run(context),
            Command::Gwas(arguments) => arguments.run(context),
            Command::Merge(arguments) => arguments.run(context),
            Command::Workflow(arguments) => arguments.run(context),
            Command::Simulate(arguments) => arguments.run(context),
            Command::Demo(arguments) => arguments.run(context),
            Command::Completions(arguments) => arguments.run(context),
            Command::Man(arguments) => arguments.run(context),
        }
    }
}
