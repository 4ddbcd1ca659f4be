//! `eigene completions` and `eigene man`.

use clap::{Args, CommandFactory};

use super::run::Context;
use crate::analysis::Error;

/// Print a script that completes commands and options in a shell
///
/// Example:
///   eigene completions bash > ~/.local/share/bash-completion/completions/eigene
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct CompletionArguments {
    /// The shell
    shell: clap_complete::Shell,
}

impl CompletionArguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Arguments::command(), "eigene", &mut script);
        context.terminal.print(&String::from_utf8_lossy(&script))
    }
}

/// Print the man page of eigene, or of one command
///
/// Example:
///   eigene man gwas | man -l -
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct ManArguments {
    /// The command
    command: Option<String>,
}

impl ManArguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let (mut whole, mut page) = (super::Arguments::command(), Vec::new());
        whole.build();
        let Some(command) = self.command.as_ref().map_or(Some(&whole), |name| whole.find_subcommand(name)) else {
            return Err(Error::Refused(format!(
                "the commands are {}",
                whole.get_subcommands().map(clap::Command::get_name).collect::<Vec<_>>().join(", ")
            )));
        };
        clap_mangen::Man::new(command.clone()).render(&mut page).map_err(|cause| Error::Refused(cause.to_string()))?;
        context.terminal.print(&String::from_utf8_lossy(&page))
    }
}
