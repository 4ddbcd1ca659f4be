//! Whole commands, timed in turn with their peers on the same input.
//!
//! A machine's speed drifts, so each ratio comes from two runs that follow each other.

mod agreement;
mod inputs;
mod jobs;

use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jobs::{Job, Program};
use wait4::Wait4;

use crate::{root, run};

const BEGIN: &str = "<!-- cargo xtask bench -->\n";
const END: &str = "<!-- end -->\n";

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the jobs whose name holds one of these words
    filters: Vec<String>,
    /// Inputs a fiftieth of the size, one round and no micro-benchmarks: about a minute
    #[arg(long)]
    quick: bool,
    /// Rounds of each job
    #[arg(long, default_value = "3")]
    rounds: usize,
    /// Threads for each program
    #[arg(long, default_value = "2")]
    threads: usize,
    /// Put these jobs' rows into the table of docs/benchmarks.md
    #[arg(long, conflicts_with = "quick")]
    write: bool,
    /// Where inputs are generated and kept [default: target/bench]
    #[arg(long)]
    work: Option<PathBuf>,
    /// An eigene to time, in place of building one
    #[arg(long)]
    eigene: Option<PathBuf>,
    /// PLINK 2
    #[arg(long, default_value = "plink2")]
    plink2: PathBuf,
    /// PCAone
    #[arg(long, default_value = "PCAone")]
    pcaone: PathBuf,
    /// Rscript, with data.table, limma and edgeR
    #[arg(long, default_value = "Rscript")]
    rscript: PathBuf,
    /// The command of the limma-rust crate
    #[arg(long, default_value = "limma")]
    limma_rust: PathBuf,
    /// Python, with pyarrow and scikit-learn
    #[arg(long, default_value = "python3")]
    python: PathBuf,
}

/// The seconds and the peak bytes of some commands run one after another.
#[derive(Clone, Copy, Default)]
struct Cost {
    seconds: f64,
    bytes: u64,
}

fn median(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    [values[0], values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]), values[values.len() - 1]]
}

impl Arguments {
    pub fn run(&self) -> Result<()> {
        let cargo = |arguments: &[&str]| run(Command::new(env!("CARGO")).args(arguments).current_dir(root()));
        if self.eigene.is_none() {
            cargo(&["build", "--release"])?;
        }
        if !self.quick && self.filters.is_empty() {
            cargo(&["bench", "--package", "eigene-linalg", "--bench", "kernels"])?;
        }
        let work = self.work.clone().unwrap_or_else(|| root().join("target/bench")).join(if self.quick {
            "quick"
        } else {
            "full"
        });
        fs::create_dir_all(&work)?;
        let versions: Vec<(Program, Option<String>)> =
            Program::PEERS.map(|program| (program, self.version(program))).to_vec();
        for (program, version) in &versions {
            println!("{}: {}", program.name(), version.as_deref().unwrap_or("not found, so its rows have no ratio"));
        }
        let is_found = |program: Program| versions.iter().any(|(own, version)| *own == program && version.is_some());
        println!(
            "\n| Job | eigene, s | Peak, GB | Peer | Peer, s | Ratio | Range | Target |\n|---|--:|--:|---|--:|--:|---|--:|"
        );
        let mut failures = 0;
        for job in jobs::all().iter().filter(|job| {
            self.filters.is_empty() && !job.theirs.is_empty() || self.filters.iter().any(|word| job.name.contains(word))
        }) {
            job.input.generate(
                &work,
                if self.quick { 50 } else { 1 },
                is_found(Program::Plink).then_some(&self.plink2),
            )?;
            let Ok(row) =
                self.time(job, &work, is_found(job.peer)).inspect_err(|error| eprintln!("{}: {error:#}", job.name))
            else {
                failures += 1;
                continue;
            };
            println!("{row}");
            if self.write {
                write_row(job, &row)?;
            }
        }
        ensure!(failures == 0, "{failures} jobs failed");
        Ok(())
    }

    fn command(&self, program: Program) -> Command {
        let built = root().join("target/release/eigene");
        let mut command = Command::new(match program {
            Program::Eigene => self.eigene.as_ref().unwrap_or(&built),
            Program::Plink => &self.plink2,
            Program::PcaOne => &self.pcaone,
            Program::R => &self.rscript,
            Program::LimmaRust => &self.limma_rust,
            Program::Python => &self.python,
        });
        // These two pin OpenBLAS to older kernels, which would flatter us.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        command.envs(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"]
                .map(|name| (name, self.threads.to_string())),
        );
        command
    }

    fn version(&self, program: Program) -> Option<String> {
        let output = self.command(program).args(program.version_arguments()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        text.lines()
            .find(|line| line.contains(|c: char| c.is_ascii_digit()))
            .map(|line| line.split("  ").next().unwrap_or(line).into())
    }

    fn measure(&self, program: Program, commands: &[String], work: &Path) -> Result<Cost> {
        let mut cost = Cost::default();
        for line in commands {
            // Words are split at spaces, and `␣` is a space within one.
            let line = line
                .replace("{threads}", &self.threads.to_string())
                // PCAone refuses a limit that its whole input fits in.
                .replace("{gigabytes}", if self.quick { "0" } else { "2" })
                .replace("{scripts}", &root().join("xtask/peers").to_string_lossy().replace(' ', "␣"));
            let (mut command, log) = (self.command(program), work.join(format!("{}.log", program.name())));
            command.args(line.split(' ').map(|word| word.replace('␣', " "))).current_dir(work).stdin(Stdio::null());
            command.stdout(File::create(work.join(format!("{}.out", program.name())))?).stderr(File::create(&log)?);
            let start = Instant::now();
            let used = command.spawn()?.wait4()?;
            ensure!(used.status.success(), "{command:?} failed:\n{}", fs::read_to_string(log)?);
            cost = Cost {
                seconds: cost.seconds + start.elapsed().as_secs_f64(),
                bytes: cost.bytes.max(used.rusage.maxrss),
            };
        }
        Ok(cost)
    }

    fn time(&self, job: &Job, work: &Path, has_peer: bool) -> Result<String> {
        if !has_peer && job.input.needs_plink() {
            return Ok(format!("| {} | | | needs PLINK 2 for its input | | | | |", job.name));
        }
        let ours = [format!("{} --threads {{threads}}", job.ours)];
        if job.theirs.is_empty() {
            let cost = self.measure(Program::Eigene, &ours, work)?;
            return Ok(format!(
                "| {} | {:.1} | {:.2} | none | | | one round | |",
                job.name,
                cost.seconds,
                cost.bytes as f64 / 1e9
            ));
        }
        // An untimed run brings the input into the page cache.
        self.measure(Program::Eigene, &ours, work)?;
        let mut rounds = Vec::new();
        for _ in 0..if self.quick { 1 } else { self.rounds.max(1) } {
            rounds.push((
                self.measure(Program::Eigene, &ours, work)?,
                has_peer.then(|| self.measure(job.peer, &job.theirs, work)).transpose()?,
            ));
        }
        let peak = rounds.iter().map(|(ours, _)| ours.bytes).max().unwrap_or(0) as f64 / 1e9;
        let mut row = format!(
            "| {} | {:.3} | {peak:.2} | {} |",
            job.name,
            median(rounds.iter().map(|(ours, _)| ours.seconds))[1],
            job.peer.name()
        );
        if has_peer {
            job.agreement.check(work, &|command| self.measure(job.peer, &[command.into()], work).map(drop))?;
            let [least, ratio, most] =
                median(rounds.iter().filter_map(|(ours, theirs)| Some(theirs.as_ref()?.seconds / ours.seconds)));
            let range = if rounds.len() > 1 { format!("{least:.1} to {most:.1}") } else { "one round".into() };
            write!(
                row,
                " {:.2} | **{ratio:.1}×** | {range} |",
                median(rounds.iter().filter_map(|(_, theirs)| Some(theirs.as_ref()?.seconds)))[1]
            )?;
        } else {
            row.push_str(" | | |");
        }
        Ok(format!("{row} {}× |", job.target))
    }
}

/// Replaces the job's row in the docs, keeping the rows in the order of the jobs.
fn write_row(job: &Job, row: &str) -> Result<()> {
    let path = root().join("docs/benchmarks.md");
    let page = fs::read_to_string(&path)?;
    let (before, rest) = page.split_once(BEGIN).context("the page has no table")?;
    let (table, after) = rest.split_once(END).context("the table has no end")?;
    let old = |own: &Job| {
        table.lines().find(|line| {
            line.starts_with(&format!("| {} |", own.name))
                && (own.theirs.is_empty() || line.contains(&format!("| {} |", own.peer.name())))
        })
    };
    let jobs = jobs::all();
    let rows =
        jobs.iter().filter_map(|own| if (&own.name, own.peer) == (&job.name, job.peer) { Some(row) } else { old(own) });
    let table: String = table.lines().take(2).chain(rows).flat_map(|line| [line, "\n"]).collect();
    Ok(fs::write(path, [before, BEGIN, &table, END, after].concat())?)
}
