//! Regenerating test data and reference answers. The scripts are in `xtask/r`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{root, run};

const PEDDY: &str = "0.4.8";

#[derive(clap::Args)]
pub struct Arguments {
    /// Change nothing, and fail if anything would change
    #[arg(long)]
    check: bool,
    /// Only these sets
    #[arg(value_parser = ["lm", "de", "genotypes", "demo"], default_values = ["lm", "de", "genotypes", "demo"])]
    sets: Vec<String>,
}

impl Arguments {
    pub fn run(&self) -> Result<()> {
        let mut drifted = Vec::new();
        for set in &self.sets {
            let fresh = tempfile::tempdir()?;
            let kept = root().join(if set == "demo" { "crates/cli/demo".into() } else { format!("fixtures/{set}") });
            if set == "demo" {
                demo(fresh.path())?
            } else {
                run(&mut script(set, fresh.path()))?
            }
            fs::create_dir_all(&kept)?;
            for name in names(fresh.path())?.union(&names(&kept)?).filter(|name| !name.ends_with("README.md")) {
                let (new, path) = (fs::read(fresh.path().join(name)).ok(), kept.join(name));
                match new {
                    _ if new == fs::read(&path).ok() => {}
                    _ if self.check => drifted.push(path),
                    Some(bytes) => fs::write(path, bytes)?,
                    None => fs::remove_file(path)?,
                }
            }
        }
        ensure!(drifted.is_empty(), "these files differ from what the installed tools give: {drifted:#?}");
        Ok(())
    }
}

fn names(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().into())).collect()
}

/// The locale decides R's order of levels. R collates as English does once it is not the C locale.
fn script(name: &str, out: &Path) -> Command {
    let mut command = Command::new("Rscript");
    command
        .current_dir(root().join("xtask/r"))
        .env("LC_ALL", "C.UTF-8")
        .env("R_ICU_LOCALE", "en_US")
        .arg(format!("{name}.R"))
        .arg(out);
    command.stdout(std::process::Stdio::null());
    command
}

fn demo(out: &Path) -> Result<()> {
    let source = tempfile::tempdir()?;
    run(Command::new("pip")
        .args(["download", "--quiet", "--no-deps", &format!("peddy=={PEDDY}")])
        .current_dir(&source))?;
    run(Command::new("tar").args(["xf", &format!("peddy-{PEDDY}.tar.gz")]).current_dir(&source))?;
    run(script("demo", out).arg(source.path().join(format!("peddy-{PEDDY}/peddy"))))?;
    run(Command::new("zstd").args(["-19", "--quiet", "--rm"]).args(names(out)?).current_dir(out))
}
