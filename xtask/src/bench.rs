//! Whole commands, timed in turn with their peers on the same input.
//!
//! A machine's speed drifts, so each ratio comes from two runs that follow each other.

mod agreement;
pub mod cost;
mod heritable;
mod inputs;
mod jobs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cost::Cost;
use jobs::{Job, Program};

use crate::{root, run};

const BEGIN: &str = "<!-- cargo xtask bench -->\n";
const END: &str = "<!-- end -->\n";
const HEADER: &str = "| Job | eigene, s | Peak, GB | Serial | Peer | Peer, s | Ratio | Range | Target |\n\
                      |---|--:|--:|--:|---|--:|--:|---|--:|";
/// A job gets no further round once it has taken this long.
const PATIENCE: Duration = Duration::from_secs(45);
/// Short runs are the noisiest, so a job goes on for at least this long.
const BRIEF: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the jobs whose name holds one of these words
    filters: Vec<String>,
    /// Inputs a fiftieth of the size, one round and no micro-benchmarks: about a minute
    #[arg(long)]
    quick: bool,
    /// Rounds of each job; a slow one gets fewer, and a quick one more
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
    /// LDAK
    #[arg(long, default_value = "ldak")]
    ldak: PathBuf,
    /// JAMMA
    #[arg(long, default_value = "jamma")]
    jamma: PathBuf,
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
            cargo(&["bench", "-p", "eigene-linalg", "-p", "eigene-model", "-p", "eigene-pca", "--bench", "*"])?;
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
        println!("\n{HEADER}");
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

    fn command(&self, program: Program, threads: usize) -> Command {
        let built = root().join("target/release/eigene");
        let mut command = Command::new(match program {
            Program::Eigene => self.eigene.as_ref().unwrap_or(&built),
            Program::Plink => &self.plink2,
            Program::PcaOne => &self.pcaone,
            Program::Ldak => &self.ldak,
            Program::Jamma => &self.jamma,
            Program::R => &self.rscript,
            Program::LimmaRust => &self.limma_rust,
            Program::Python => &self.python,
        });
        // These two pin OpenBLAS to older kernels, which would flatter us.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        command.envs(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"].map(|name| (name, threads.to_string())),
        );
        command
    }

    fn version(&self, program: Program) -> Option<String> {
        let output = self.command(program, 1).args(program.version_arguments()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        text.lines()
            .find(|line| line.contains(|c: char| c.is_ascii_digit()))
            .map(|line| line.split("  ").next().unwrap_or(line).into())
    }

    fn measure(&self, program: Program, commands: &[String], threads: usize, work: &Path) -> Result<Cost> {
        let mut cost = Cost::default();
        for line in commands {
            // Words are split at spaces, and `␣` is a space within one.
            let line = line
                .replace("{threads}", &threads.to_string())
                // PCAone refuses a limit that its whole input fits in.
                .replace("{gigabytes}", if self.quick { "0" } else { "2" })
                .replace("{scripts}", &root().join("xtask/peers").to_string_lossy().replace(' ', "␣"));
            let mut command = self.command(program, threads);
            command.args(line.split(' ').map(|word| word.replace('␣', " ")));
            cost = cost.then(Cost::of(&command, work, program.name())?);
        }
        Ok(cost)
    }

    /// The job's row of the table.
    fn time(&self, job: &Job, work: &Path, has_peer: bool) -> Result<String> {
        if !has_peer && job.input.needs_plink() {
            return Ok(format!("| {} | | | | needs PLINK 2 for its input | | | | |", job.name));
        }
        let (threads, has_peer) = (job.threads.unwrap_or(self.threads), has_peer && !job.theirs.is_empty());
        let measure = |program, commands: &[String]| self.measure(program, commands, threads, work);
        for (program, command) in job.before.iter().filter(|(program, _)| has_peer || *program == Program::Eigene) {
            measure(*program, std::slice::from_ref(command))?;
        }
        // Another command's results are never replaced.
        _ = fs::remove_dir_all(work.join("ours"));
        let command = [format!("{} --threads {{threads}}", job.ours)];
        // An untimed run brings the input into the page cache.
        if !self.quick && !job.theirs.is_empty() {
            measure(Program::Eigene, &command)?;
        }
        let (start, mut ours, mut theirs) = (Instant::now(), Vec::new(), Vec::new());
        while ours.is_empty()
            || !self.quick && start.elapsed() < if ours.len() < self.rounds { PATIENCE } else { BRIEF }
        {
            // Removing the last results is no part of the job.
            _ = fs::remove_dir_all(work.join("ours"));
            ours.push(measure(Program::Eigene, &command)?);
            theirs.extend(has_peer.then(|| measure(job.peer, &job.theirs)).transpose()?);
        }
        let seconds = |costs: &[Cost]| median(costs.iter().map(|cost| cost.seconds))[1];
        let peak = ours.iter().map(|cost| cost.bytes).max().unwrap_or(0) as f64 / 1e9;
        let serial = median(ours.iter().map(|cost| cost.serial_share(threads)))[1].clamp(0.0, 1.0);
        let serial = if threads > 1 { format!("{:.0}%", 100.0 * serial) } else { String::new() };
        let row = format!("| {} | {:.3} | {peak:.2} | {serial} |", job.name, seconds(&ours));
        if job.theirs.is_empty() {
            return Ok(format!("{row} none | | | | |"));
        } else if !has_peer {
            return Ok(format!("{row} {} | | | | {}× |", job.peer.name(), job.target));
        }
        let remark = job.agreement.check(work, &|command| measure(job.peer, &[command.into()]).map(drop))?;
        let remark = remark.map(|remark| format!(", {remark}")).unwrap_or_default();
        let [least, ratio, most] = median(ours.iter().zip(&theirs).map(|(ours, theirs)| theirs.seconds / ours.seconds));
        let range = if ours.len() > 1 { format!("{least:.1} to {most:.1}") } else { "one round".into() };
        Ok(format!(
            "{row} {} | {:.2} | **{ratio:.1}×**{remark} | {range} | {}× |",
            job.peer.name(),
            seconds(&theirs),
            job.target
        ))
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
    let table: String = HEADER.lines().chain(rows).flat_map(|line| [line, "\n"]).collect();
    Ok(fs::write(path, [before, BEGIN, &table, END, after].concat())?)
}
