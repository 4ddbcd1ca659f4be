//! What every command with `--out` does before and after its analysis.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use eigene_io::OutputDir;
use eigene_io::output::Unfinished;
use eigene_linalg::Resources;
use serde_json::json;

use crate::analysis::{Account, Error};
use crate::report::Report;
use crate::terminal::Terminal;

/// The unfinished files of the run in hand. It is locked while they are moved into place, so that
/// Ctrl-C waits for that to end.
static UNFINISHED: Mutex<Option<Unfinished>> = Mutex::new(None);

/// What a command runs in.
pub(super) struct Context<'a> {
    pub terminal: &'a Terminal,
    pub memory: usize,
    /// The arguments after the program's name.
    pub words: &'a [String],
}

/// A run whose results are being written.
pub(super) struct Run<'a> {
    pub out: OutputDir,
    context: &'a Context<'a>,
    inputs: Vec<PathBuf>,
}

/// The command, quoted so that it can be pasted into a shell.
pub(super) fn command_line(words: &[String]) -> String {
    let words = ["eigene"].into_iter().chain(words.iter().map(String::as_str));
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}

impl<'a> Context<'a> {
    pub fn resources(&self) -> Resources<'a> {
        Resources { memory: self.memory, progress: self.terminal }
    }

    /// Claims the folder for results of this `kind`, before any work is done.
    pub fn start(
        &'a self,
        kind: &str,
        folder: &Path,
        inputs: impl IntoIterator<Item = PathBuf>,
    ) -> Result<Run<'a>, Error> {
        let inputs: Vec<PathBuf> =
            inputs.into_iter().map(|path| eigene_io::Genotypes::main_file(&path).unwrap_or(path)).collect();
        let out = OutputDir::for_command(kind, folder, &inputs)?;
        if UNFINISHED.lock().is_ok_and(|mut unfinished| unfinished.replace(out.unfinished()).is_none()) {
            _ = ctrlc::set_handler(|| {
                let unfinished = UNFINISHED.lock();
                unfinished.iter().flat_map(|held| held.iter()).for_each(Unfinished::remove);
                std::process::exit(130);
            });
        }
        Ok(Run { out, context: self, inputs })
    }
}

impl Run<'_> {
    /// Writes the report and the record, and moves all the results into place.
    pub fn finish(self, report: Option<&Report>, account: &Account, png: bool) -> Result<(), Error> {
        let command = command_line(self.context.words);
        report.map(|report| report.save(&self.out, account, &command, png)).transpose()?;
        let input = |path: &PathBuf| json!({ "path": path.to_string_lossy(), "bytes": path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len()) });
        let record = [
            ("version", json!(env!("CARGO_PKG_VERSION"))),
            ("command", json!(command)),
            ("inputs", self.inputs.iter().map(input).collect()),
            ("findings", json!(report.map_or(&[][..], |report| &report.findings))),
            ("account", json!(account)),
        ];
        let _moving = UNFINISHED.lock();
        Ok(self.out.commit(record.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())?)
    }

    /// The same for a command whose results are its files: it also tells the account and the findings.
    pub fn conclude(self, report: &Report, account: &Account, png: bool) -> Result<(), Error> {
        let (terminal, page) = (self.context.terminal, self.out.path().join("report.html"));
        self.finish(Some(report), account, png)?;
        terminal.recount(account.entries());
        terminal
            .tell(&[&[String::new()], &report.findings[..], &[format!("The report is {}", page.display())]].concat());
        Ok(())
    }
}
