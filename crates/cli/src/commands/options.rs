//! Options that several commands share, so that the same idea has the same flag everywhere.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use eigene_io::output::Format;
use eigene_io::{Decimal, HalfCalls, TableOptions, ploidy_of_name};
use eigene_linalg::genotype::Ploidy;
use eigene_model::genes::ValueKind;
use eigene_model::{Alpha, Codes, DesignOptions};

use super::run::Context;
use crate::analysis::{GenotypeReading, Selection, SheetOptions};

/// A parser for one of some words, each of which stands for a value of a library that knows nothing of clap.
pub(super) fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &[(&'static str, T)],
) -> impl TypedValueParser<Value = T> + use<T> {
    let (words, choices) = (PossibleValuesParser::new(choices.iter().map(|(word, _)| word)), choices.to_vec());
    words.map(move |word: String| {
        choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(&word)).map_or(choices[0].1, |(_, value)| *value)
    })
}

pub(super) const FORMATS: &[(&str, Format)] =
    &[("tsv", Format::Tsv), ("parquet", Format::Parquet), ("xlsx", Format::Xlsx)];

pub(super) fn kind() -> impl TypedValueParser<Value = ValueKind> {
    one_of(&ValueKind::ALL.map(|kind| (kind.name(), kind)))
}

pub(super) fn finite(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| "expected a number".into())
}

pub(super) fn share(text: &str) -> Result<f64, String> {
    finite(text).ok().filter(|value| (0.0..=1.0).contains(value)).ok_or_else(|| "expected a number from 0 to 1".into())
}

pub(super) fn alpha(text: &str) -> Result<Alpha, String> {
    Alpha::new(finite(text)?).map_err(|error| error.to_string())
}

pub(super) fn positive(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&value| value > 0).ok_or_else(|| "expected a whole number from 1".into())
}

fn reference(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, level)| (name.trim().into(), level.trim().into()))
        .ok_or_else(|| "expected COLUMN=LEVEL".into())
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Reading tables")]
pub(super) struct Reading {
    /// Cells that mean missing, in place of NA, N/A, NaN, . and #N/A; empty cells always do
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    na: Option<Vec<String>>,
    /// What numbers such as -1, 99 or -999 are where they stand apart from the rest, and 0 among logs [default: ask]
    #[arg(long, value_name = "MEANING", value_parser = one_of(&[("missing", Codes::Missing), ("value", Codes::Value)]))]
    codes: Option<Codes>,
    /// The decimal mark, where the table does not show it
    #[arg(long, value_name = "MARK", value_parser = one_of(&[("point", Decimal::Point), ("comma", Decimal::Comma)]))]
    decimal: Option<Decimal>,
    /// The sheet of an xlsx workbook that has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl Reading {
    pub fn codes(&self) -> Codes {
        self.codes.unwrap_or_default()
    }

    pub fn resolve(&self, context: &Context) -> TableOptions {
        TableOptions {
            missing: self.na.clone(),
            decimal: self.decimal,
            sheet: self.sheet.clone(),
            memory: context.memory,
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Factors")]
pub(super) struct Factors {
    /// Columns of numbers that are labels
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    factor: Vec<String>,
    /// The level of a factor that the others are compared with [default: the first]
    #[arg(long, value_name = "A=LEVEL", value_parser = reference)]
    reference: Vec<(String, String)>,
}

impl Factors {
    pub fn resolve(&self) -> DesignOptions {
        DesignOptions {
            factors: self.factor.iter().map(|name| name.trim().into()).collect(),
            references: self.reference.clone(),
            ..DesignOptions::default()
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Samples")]
pub(super) struct Samples {
    /// A sheet with a row for each sample, matched by ID; several are joined
    #[arg(long, value_name = "SHEET")]
    samples: Vec<PathBuf>,
    /// The sheet's column of IDs, where two could be it
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// Use only the samples in this file, one ID a line
    #[arg(long, value_name = "FILE")]
    keep: Option<PathBuf>,
    /// Leave out the samples in this file
    #[arg(long, value_name = "FILE")]
    remove: Option<PathBuf>,
    /// Use only the variants or features whose IDs are in this file
    #[arg(long, value_name = "FILE", help_heading = "Variants and features")]
    extract: Option<PathBuf>,
    /// Leave out the variants or features whose IDs are in this file
    #[arg(long, value_name = "FILE", help_heading = "Variants and features")]
    exclude: Option<PathBuf>,
    /// Sum the rows of a matrix by this table of transcripts and their genes
    #[arg(long, value_name = "FILE", help_heading = "Variants and features")]
    tx2gene: Option<PathBuf>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Variants and features")]
pub(super) struct Places {
    /// Use only these chromosomes, such as 1-22,X
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    chr: Vec<String>,
    /// Use only the regions in this file: a chromosome, a start and an end on each line
    #[arg(long, value_name = "FILE")]
    regions: Option<PathBuf>,
    /// Leave out the regions in this file
    #[arg(long, value_name = "FILE")]
    exclude_regions: Option<PathBuf>,
    /// The species' number of autosomes; the next four codes are X, Y, XY and MT
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    autosomes: Option<u32>,
    /// What a chromosome is whose name does not tell: X, Y, Z, W, MT or autosome
    #[arg(long, value_name = "NAME=TYPE", value_delimiter = ',', value_parser = chromosome_type)]
    chr_type: Vec<(String, Ploidy)>,
    /// The .sample file of BGEN files [default: the one named like them]
    #[arg(long, value_name = "FILE", help_heading = "Reading genotypes")]
    sample_file: Option<PathBuf>,
    /// What the absent allele of ./1 is [default: missing, but stop where there are many]
    #[arg(long, value_name = "MEANING", value_parser = one_of(&[("missing", HalfCalls::Missing), ("reference", HalfCalls::Reference)]), help_heading = "Reading genotypes")]
    half_calls: Option<HalfCalls>,
}

fn chromosome_type(text: &str) -> Result<(String, Ploidy), String> {
    let parsed = text.rsplit_once('=').and_then(|(name, kind)| {
        let ploidy = if kind == "autosome" { Ploidy::Diploid } else { ploidy_of_name(kind)? };
        Some((name.into(), ploidy))
    });
    parsed.ok_or_else(|| "expected NAME=TYPE, with X, Y, Z, W, MT or autosome as the type".into())
}

impl Places {
    pub fn genotype_reading(&self) -> GenotypeReading {
        GenotypeReading { sample_file: self.sample_file.clone(), half_calls: self.half_calls }
    }
}

impl Samples {
    pub fn sheets(&self) -> SheetOptions {
        SheetOptions { paths: self.samples.clone(), id_column: self.id_column.clone() }
    }

    pub fn selection(&self, places: &Places) -> Selection {
        Selection {
            keep: self.keep.clone(),
            remove: self.remove.clone(),
            extract: self.extract.clone(),
            exclude: self.exclude.clone(),
            transcript_genes: self.tx2gene.clone(),
            chromosomes: places.chr.clone(),
            regions: places.regions.clone(),
            exclude_regions: places.exclude_regions.clone(),
            autosomes: places.autosomes,
            chromosome_types: places.chr_type.clone(),
        }
    }

    /// Every file that these options name.
    pub fn files(&self, places: &Places) -> Vec<PathBuf> {
        self.samples.iter().cloned().chain(self.selection(places).files()).collect()
    }
}

/// Where the results of a command go that has nothing to print.
#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Folder {
    /// The folder for the results and the report; a rerun replaces what it wrote
    #[arg(long, short, value_name = "DIR")]
    pub out: PathBuf,
    /// Draw the figures as PNG as well as SVG
    #[arg(long)]
    pub png: bool,
}

/// Where the results of a command go that prints them.
#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Printed {
    /// The level of tests; intervals cover 1 - alpha
    #[arg(long, default_value = "0.05", value_parser = alpha)]
    pub alpha: Alpha,
    /// Print the results as JSON, with every digit
    #[arg(long)]
    pub json: bool,
    /// Also write tables, figures and a report to this folder
    #[arg(long, short, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The format of the tables in --out
    #[arg(long, default_value = "tsv", requires = "out", value_parser = one_of(FORMATS))]
    pub format: Format,
    /// Draw the figures as PNG as well as SVG
    #[arg(long, requires = "out")]
    pub png: bool,
}

/// `value` as JSON and a line end.
pub(super) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
