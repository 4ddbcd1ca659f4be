//! `eigene simulate`.

use std::ops::RangeInclusive;

use clap::Args;
use eigene_pca::simulate::{Effect, Planted};

use super::options::{self, Folder};
use super::run::Context;
use crate::analysis::{Account, Error, simulate};
use crate::report;

/// Make a matrix with three planted groups of samples
///
/// Example:
///   eigene simulate --seed 7 --out planted
///   eigene pca planted/matrix.tsv --samples planted/samples.tsv --color group --out pcs
#[derive(Debug, Args)]
#[command(verbatim_doc_comment, allow_negative_numbers = true, next_help_heading = "Matrix")]
pub(super) struct Arguments {
    /// The same seed gives the same matrix
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
    /// The number of features
    #[arg(long, value_name = "N", default_value = "1000", value_parser = options::positive)]
    rows: usize,
    /// The number of samples
    #[arg(long, value_name = "N", default_value = "100", value_parser = options::positive)]
    columns: usize,
    /// The standard deviation of the noise, and of each added effect
    #[arg(long, default_value = "0.5", value_parser = options::finite)]
    sd: f64,
    /// The mean added to groups B and C
    #[arg(long, value_name = "MEAN", default_value = "0.25", value_parser = options::finite)]
    first_effect: f64,
    /// How many samples get it [default: two thirds]
    #[arg(long, value_name = "N")]
    first_samples: Option<usize>,
    /// The rows that get it [default: the first half]
    #[arg(long, value_name = "FROM-TO", value_parser = rows)]
    first_rows: Option<RangeInclusive<usize>>,
    /// The mean also added to group C
    #[arg(long, value_name = "MEAN", default_value = "-0.4", value_parser = options::finite)]
    second_effect: f64,
    /// How many samples get it [default: half of the first's]
    #[arg(long, value_name = "N")]
    second_samples: Option<usize>,
    /// The rows that get it [default: the second quarter]
    #[arg(long, value_name = "FROM-TO", value_parser = rows)]
    second_rows: Option<RangeInclusive<usize>>,
    #[command(flatten)]
    output: Folder,
}

fn rows(text: &str) -> Result<RangeInclusive<usize>, String> {
    let range = text.split_once('-').and_then(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?));
    range.filter(|range| !range.is_empty()).ok_or_else(|| "expected rows such as 1-500".into())
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let usual = Planted::sized(self.rows, self.columns);
        let [first, second] = usual.effects.clone();
        let first = Effect {
            samples: self.first_samples.unwrap_or(first.samples),
            rows: self.first_rows.clone().unwrap_or(first.rows),
            mean: self.first_effect,
        };
        let second = Effect {
            samples: self.second_samples.unwrap_or(first.samples / 2),
            rows: self.second_rows.clone().unwrap_or(second.rows),
            mean: self.second_effect,
        };
        let planted = Planted { std_dev: self.sd, effects: [first, second], seed: self.seed, ..usual };
        let run = context.start("simulate", &self.output.out, [])?;
        let simulation = simulate::run(&planted, &run.out, context.resources())?;
        run.conclude(&report::simulate::report(&planted, &simulation.values), &Account::default(), self.output.png)
    }
}
