//! Standard output and standard error: results, notes and progress.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::builder::styling::{AnsiColor, Style};
use eigene_linalg::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::analysis::{Entry, Kind};

/// A log gets a line of progress this often, and none from a run that is shorter.
const LOG_EVERY: Duration = Duration::from_secs(5);

/// Where a run speaks.
pub struct Terminal {
    quiet: bool,
    bar: Option<ProgressBar>,
    log: Mutex<Log>,
}

struct Log {
    stage: String,
    done: usize,
    steps: usize,
    last_line: Instant,
}

/// Names from a file must not steer the terminal.
fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "?")
}

/// Writes a labelled line to standard error, in colour where that is wanted.
pub fn say(label: &str, color: AnsiColor, text: &str) {
    let is_colored =
        std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let style = if is_colored { color.on_default().bold() } else { Style::new() };
    _ = writeln!(std::io::stderr(), "{style}{label}{style:#}{}", harmless(text));
}

impl Terminal {
    pub fn new(quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{msg:40} {bar:30} {percent:>3}% {elapsed}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = (!quiet && std::io::stderr().is_terminal()).then(|| ProgressBar::new(0).with_style(style));
        Self { quiet, bar, log: Mutex::new(Log { stage: String::new(), done: 0, steps: 0, last_line: Instant::now() }) }
    }

    pub fn is_quiet(&self) -> bool {
        self.quiet
    }

    /// Takes the progress bar away.
    pub fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Writes results to standard output. A reader that has gone away has what it wanted.
    pub fn print(&self, text: &str) -> Result<(), crate::analysis::Error> {
        match std::io::stdout().write_all(harmless(text).as_bytes()) {
            Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(eigene_io::Error::System { action: "write", path: "standard output".into(), cause }.into())
            }
            _ => Ok(()),
        }
    }

    /// Writes lines to standard error, unless quiet.
    pub fn tell(&self, lines: &[String]) {
        lines.iter().filter(|_| !self.quiet).for_each(|line| say("", AnsiColor::White, line));
    }

    /// Tells the entries of an account. Warnings are told even when quiet.
    pub fn recount<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) {
        self.clear();
        for entry in entries {
            match entry.kind() {
                Kind::Warning => say("warning: ", AnsiColor::Yellow, &entry.to_string()),
                _ => self.tell(&[entry.to_string()]),
            }
        }
    }
}

impl Progress for Terminal {
    fn begin(&self, stage: &str, steps: usize) {
        if let Some(bar) = &self.bar {
            bar.set_message(stage.to_owned());
            bar.set_length(steps as u64);
            bar.set_position(0);
        } else if let Ok(mut log) = self.log.lock() {
            (log.stage, log.done, log.steps) = (stage.into(), 0, steps);
        }
    }

    fn advance(&self, steps: usize) {
        if let Some(bar) = &self.bar {
            bar.inc(steps as u64);
        } else if let Ok(mut log) = self.log.lock() {
            log.done += steps;
            if log.last_line.elapsed() >= LOG_EVERY {
                let extent = (100 * log.done)
                    .checked_div(log.steps)
                    .map_or(log.done.to_string(), |percent| format!("{}%", percent.min(100)));
                self.tell(&[format!("{}: {extent}", log.stage)]);
                log.last_line = Instant::now();
            }
        }
    }
}
