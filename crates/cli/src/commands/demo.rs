//! `eigene demo`.

use std::path::PathBuf;

use clap::Args;

use super::run::{Context, command_line};
use crate::analysis::{Account, Error};
use crate::terminal::Terminal;

macro_rules! packed {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("../../demo/", $name, ".zst")))),*] };
}

const DATA: [(&str, &[u8]); 10] = packed!(
    "genes.tsv",
    "leukaemia.tsv",
    "patients.tsv",
    "people.tsv",
    "cohort.bed",
    "cohort.bim",
    "cohort.fam",
    "visitors.bed",
    "visitors.bim",
    "visitors.fam"
);

/// What each step shows, and its arguments. `@` stands for the demo's folder.
const STEPS: [(&str, &[&str]); 8] = [
    (
        "Is the gene ABL1 higher in leukaemias with the BCR/ABL fusion?",
        &["ttest", "@/data/genes.tsv", "log2(ABL1) ~ bcr_abl", "--out", "@/ttest"],
    ),
    (
        "Is that so in both sexes?",
        &[
            "lm",
            "@/data/genes.tsv",
            "log2(ABL1) ~ bcr_abl * sex",
            "--contrast",
            "bcr_abl[yes] - bcr_abl[no] | sex",
            "--anova",
            "2",
            "--out",
            "@/lm",
        ],
    ),
    (
        "Which genes mark the BCR/ABL fusion?",
        &[
            "de",
            "@/data/leukaemia.tsv",
            "~ lineage + fusion",
            "--samples",
            "@/data/patients.tsv",
            "--contrast",
            "fusion[BCR/ABL] - fusion[none]",
            "--out",
            "@/de",
        ],
    ),
    ("A matrix with three planted groups", &["simulate", "--out", "@/planted"]),
    (
        "Its PCs find the groups",
        &[
            "pca",
            "@/planted/matrix.tsv",
            "--samples",
            "@/planted/samples.tsv",
            "--color",
            "group",
            "--out",
            "@/planted-pcs",
        ],
    ),
    (
        "The ancestry of people in the 1000 Genomes Project",
        &["pca", "@/data/cohort.bed", "--samples", "@/data/people.tsv", "--color", "ancestry", "--out", "@/ancestry"],
    ),
    (
        "Other people, placed on those PCs",
        &[
            "project",
            "@/ancestry",
            "@/data/visitors.bed",
            "--samples",
            "@/data/people.tsv",
            "--color",
            "ancestry",
            "--out",
            "@/visitors",
        ],
    ),
    (
        "A scan for a simulated trait, which differs by ancestry and has three causal variants",
        &["gwas", "@/data/cohort.bed", "height ~ age", "--samples", "@/data/people.tsv", "--out", "@/scan"],
    ),
];

/// Run every analysis on small real data sets, and show each command
///
/// Example:
///   eigene demo --out tour
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// The folder for the data and the results
    #[arg(long, short, value_name = "DIR", default_value = "eigene-demo")]
    out: PathBuf,
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let run = context.start("demo", &self.out.join("data"), [])?;
        DATA.iter()
            .try_for_each(|(name, packed)| run.out.write(name, |file| zstd::stream::copy_decode(*packed, file)))?;
        run.out.write_bytes("README.md", include_str!("../../demo/README.md"))?;
        run.finish(None, &Account::default(), false)?;

        // A folder named like an option must not be taken for one.
        let folder = if self.out.to_string_lossy().starts_with('-') {
            PathBuf::from(".").join(&self.out)
        } else {
            self.out.clone()
        };
        for (question, words) in STEPS {
            let words: Vec<String> = words
                .iter()
                .map(|word| {
                    word.strip_prefix("@/").map_or((*word).into(), |rest| folder.join(rest).to_string_lossy().into())
                })
                .collect();
            context.terminal.print(&format!("\n# {question}\n$ {}\n\n", command_line(&words)))?;
            let step = super::Arguments::from_words(
                ["eigene".into()].into_iter().chain(words.iter().map(Into::into)).collect(),
            );
            step.map_err(|error| Error::Refused(error.to_string()))?
                .dispatch(&Terminal::new(context.terminal.is_quiet()), context.memory)?;
        }
        context.terminal.print(&format!("\nEach folder under {} has a report.html.\n", self.out.display()))
    }
}
