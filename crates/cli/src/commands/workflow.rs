//! `eigene workflow`.

use std::path::PathBuf;

use clap::Args;

use super::run::Context;
use crate::analysis::Error;

const FILES: [(&str, &str); 3] = [
    ("Snakefile", include_str!("../../workflow/Snakefile")),
    ("config.yaml", include_str!("../../workflow/config.yaml")),
    ("slurm/config.yaml", include_str!("../../workflow/slurm/config.yaml")),
];

/// Write a Snakemake workflow that runs a PCA, the null model, a scan in shards, and the merge
///
/// Example:
///   eigene workflow --out study
///   cd study, edit config.yaml, then: snakemake --profile slurm
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// The folder for the workflow
    #[arg(long, short, value_name = "DIR", default_value = "eigene-workflow")]
    out: PathBuf,
}

impl Arguments {
    /// The files are the user's to edit, so they are not results, and none is ever replaced.
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        if let Some(path) =
            FILES.iter().map(|(name, _)| self.out.join(name)).find(|path| path.symlink_metadata().is_ok())
        {
            return Err(Error::Refused(format!(
                "{} exists, and may hold your settings; remove it, or choose another --out",
                path.display()
            )));
        }
        let write = || {
            std::fs::create_dir_all(self.out.join("slurm"))
                .and_then(|()| FILES.iter().try_for_each(|(name, text)| std::fs::write(self.out.join(name), text)))
        };
        write().map_err(|cause| eigene_io::Error::System {
            action: "write",
            path: self.out.display().to_string(),
            cause,
        })?;
        context.terminal.tell(&[format!(
            "Edit {}. Then, in that folder, run `snakemake --cores 8` or `snakemake --profile slurm`.",
            self.out.join("config.yaml").display()
        )]);
        Ok(())
    }
}
