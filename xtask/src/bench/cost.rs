//! The time and memory that a command takes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

/// What some commands took, run one after another.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cost {
    pub seconds: f64,
    /// Over all threads.
    busy_seconds: f64,
    /// At the peak.
    pub bytes: u64,
}

/// A process's peak memory starts from its parent's, so a fresh copy of this program does the measuring.
#[derive(clap::Args)]
pub struct Measure {
    /// The command's output goes to this name with `.out`
    name: PathBuf,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Measure {
    pub fn run(&self) -> Result<()> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(Stdio::null()).stdout(File::create(self.name.with_extension("out"))?);
        let start = Instant::now();
        let used = command.spawn()?.wait4()?;
        ensure!(used.status.success(), "it ended with {}", used.status);
        let cost = Cost {
            seconds: start.elapsed().as_secs_f64(),
            busy_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
            bytes: used.rusage.maxrss,
        };
        Ok(serde_json::to_writer(std::io::stdout(), &cost)?)
    }
}

impl Cost {
    /// Runs `command` in `work`, where it leaves `name.out` and `name.log`.
    pub fn of(command: &Command, work: &Path, name: &str) -> Result<Self> {
        let (mut measure, log) = (Command::new(std::env::current_exe()?), work.join(name).with_extension("log"));
        measure.args(["measure", name, "--"]).arg(command.get_program()).args(command.get_args());
        for (variable, value) in command.get_envs() {
            match value {
                Some(value) => measure.env(variable, value),
                None => measure.env_remove(variable),
            };
        }
        let output = measure.current_dir(work).stderr(File::create(&log)?).output()?;
        ensure!(output.status.success(), "{command:?} failed:\n{}", fs::read_to_string(log)?);
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    pub fn then(self, next: Self) -> Self {
        Self {
            seconds: self.seconds + next.seconds,
            busy_seconds: self.busy_seconds + next.busy_seconds,
            bytes: self.bytes.max(next.bytes),
        }
    }

    /// The share of the work that Amdahl's law would put on one thread to give this much idle time.
    pub fn serial_share(self, threads: usize) -> f64 {
        (threads as f64 * self.seconds / self.busy_seconds - 1.0) / (threads - 1) as f64
    }
}
