//! `eigene de`.

use std::path::PathBuf;

use clap::Args;
use eigene_io::output::Format;
use eigene_model::genes::{Moderation, Normalization, TestOptions, ValueKind};
use eigene_model::{Adjustment, Alpha};

use super::options::{self, FORMATS, Factors, Folder, Places, Reading, Samples, one_of};
use super::run::Context;
use crate::analysis::Error;
use crate::analysis::account::Choice;
use crate::analysis::de::{Plan, Settings};
use crate::report;

const NORMALIZATIONS: &[(&str, Normalization)] =
    &[("none", Normalization::None), ("median", Normalization::Median), ("quantile", Normalization::Quantile)];
const ADJUSTMENTS: &[(&str, Adjustment)] = &[
    ("bh", Adjustment::BenjaminiHochberg),
    ("by", Adjustment::BenjaminiYekutieli),
    ("holm", Adjustment::Holm),
    ("bonferroni", Adjustment::Bonferroni),
    ("none", Adjustment::None),
];

/// Test every gene of a matrix, with limma's statistics
///
/// Example:
///   eigene de counts.tsv "~ CellType * Status" --samples targets.txt \
///       --contrast "Status[lactate] - Status[pregnant] | CellType" --out results
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// Genes in rows and samples in columns, or a folder with the counts of each sample
    matrix: PathBuf,
    /// The model, as in R, with no left side
    formula: String,
    /// What the values are [default: what their producer or their range shows]
    #[arg(long, value_name = "KIND", value_parser = options::kind(), help_heading = "Values")]
    values: Option<ValueKind>,
    /// Make the samples alike, once on the log scale; counts always get TMM
    #[arg(long, value_name = "METHOD", default_value = "none", value_parser = one_of(NORMALIZATIONS), help_heading = "Values")]
    normalize: Normalization,
    /// The table has a row for each sample, and is its own sheet
    #[arg(long, help_heading = "Values")]
    samples_in_rows: bool,
    /// Test "[name =] expression [| conditions]"; may be repeated [default: the last main effect]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Tests")]
    contrast: Vec<String>,
    /// Test a whole term of the formula by an F test; may be repeated
    #[arg(long, value_name = "TERM", help_heading = "Tests")]
    term: Vec<String>,
    /// The column that marks repeated measures, such as the donor
    #[arg(long, value_name = "COLUMN", help_heading = "Tests")]
    block: Option<String>,
    /// Let the prior variance follow a gene's mean
    #[arg(long, help_heading = "Tests")]
    trend: bool,
    /// Keep outlying variances from shaping the prior
    #[arg(long, help_heading = "Tests")]
    robust: bool,
    /// Use each gene's own variance alone
    #[arg(long, conflicts_with_all = ["trend", "robust"], help_heading = "Tests")]
    unmoderated: bool,
    /// Test whether the log2 fold change is larger than this, as treat does
    #[arg(long, value_name = "LOG2", default_value = "0", value_parser = options::finite, help_heading = "Tests")]
    lfc: f64,
    /// The correction for the number of genes
    #[arg(long, value_name = "METHOD", default_value = "bh", ignore_case = true, value_parser = one_of(ADJUSTMENTS), help_heading = "Tests")]
    adjust: Adjustment,
    /// The level of tests; intervals cover 1 - alpha
    #[arg(long, default_value = "0.05", value_parser = options::alpha, help_heading = "Tests")]
    alpha: Alpha,
    #[command(flatten)]
    samples: Samples,
    #[command(flatten)]
    factors: Factors,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Folder,
    /// The format of the tables
    #[arg(long, default_value = "tsv", value_parser = one_of(FORMATS))]
    format: Format,
    /// Also write the normalised log matrix
    #[arg(long)]
    write_normalized: bool,
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let moderation = (!self.unmoderated).then_some(Moderation { trend: self.trend, robust: self.robust });
        let plan = Plan {
            codes: self.reading.codes(),
            formula: self.formula.parse()?,
            design: self.factors.resolve(),
            values: self.values,
            normalization: self.normalize,
            contrasts: self.contrast.clone(),
            terms: self.term.clone(),
            block: self.block.clone(),
            tests: TestOptions { moderation, threshold: self.lfc, adjustment: self.adjust, alpha: self.alpha },
        };
        let settings = Settings {
            matrix: self.matrix.clone(),
            sheets: self.samples.sheets(),
            samples_in_rows: self.samples_in_rows,
            reading: self.reading.resolve(context),
            selection: self.samples.selection(&Places::default()),
            plan,
        };
        let run = context.start(
            "de",
            &self.output.out,
            [vec![self.matrix.clone()], self.samples.files(&Places::default())].concat(),
        )?;
        let outcome = settings.run()?;
        let save = || outcome.save(&run.out, self.format, self.write_normalized);
        let (stems, report) = rayon::join(save, || report::de::report(&settings.plan, &outcome));
        let mut account = outcome.account.clone();
        for (contrast, stem) in outcome.hypotheses.contrasts.iter().zip(stems?) {
            account.note(Choice::Table { stem, contrast: contrast.label.clone() });
        }
        run.conclude(&report, &account, self.output.png)
    }
}
