//! The ways in which two files may write one sample's name.

use std::borrow::Cow;

/// What aligners and counters append to a sample's name.
const FILE_ENDINGS: &[&str] = &[
    "aligned.sortedbycoord.out",
    "aligned.out",
    "readspergene.out",
    ".gz",
    ".bam",
    ".sam",
    ".cram",
    ".cel",
    ".raw",
    ".d",
    ".mzml",
    ".wiff",
    ".genes.results",
    ".isoforms.results",
    ".rna_seq.augmented_star_gene_counts",
    ".fastq",
    ".fq",
    ".txt",
    ".tsv",
    ".tab",
    ".counts",
    ".htseq",
    ".sorted",
];

/// How names were compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameRule {
    /// As they are.
    Exact,
    /// In either case, and with a whole number in any form: R writes 100000 as `1e+05`, and pandas 12 as `12.0`.
    Retyped,
    /// As R's `make.names` rewrites them: `MCL1-DG` becomes `MCL1.DG`.
    Mangled,
    /// Without folders and file endings: `/data/a.bam` becomes `a`.
    FileStem,
}

/// A file's name without its folder and the usual endings.
pub(crate) fn file_stem(name: &str) -> &str {
    let mut stem = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let without = |stem: &'_ str, ending: &str| {
        stem.len()
            .checked_sub(ending.len())
            .filter(|&cut| cut > 0 && stem.as_bytes()[cut..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    while let Some(cut) = FILE_ENDINGS.iter().find_map(|ending| without(stem, ending)) {
        stem = stem[..cut].trim_end_matches(['.', '_', '-']);
    }
    stem
}

fn retyped(name: &str) -> Cow<'_, str> {
    if (name.ends_with(".0") || name.contains("e+"))
        && let Ok(number) = name.parse::<f64>()
        && number.fract() == 0.0
        && number.abs() < 1e15
    {
        return number.to_string().into();
    }
    if name.contains(char::is_uppercase) { name.to_lowercase().into() } else { name.into() }
}

fn mangled(name: &str) -> String {
    let prefix = if name.starts_with(char::is_alphabetic) { "" } else { "x" };
    let rest = retyped(name).replace(|c: char| !c.is_alphanumeric() && c != '_', ".");
    format!("{prefix}{rest}")
}

impl NameRule {
    /// From the strictest to the loosest.
    pub(crate) const ALL: [Self; 4] = [Self::Exact, Self::Retyped, Self::Mangled, Self::FileStem];

    /// What two names have in common if this rule takes them for one.
    pub(crate) fn key(self, name: &str) -> Cow<'_, str> {
        match self {
            Self::Exact => name.into(),
            Self::Retyped => retyped(name),
            Self::Mangled => mangled(name).into(),
            Self::FileStem => mangled(file_stem(name)).into(),
        }
    }
}
