//! `eigene pca`.

use std::path::PathBuf;

use clap::Args;
use eigene_io::output::Format;
use eigene_model::genes::ValueKind;
use eigene_pca::cohort::Options;
use eigene_pca::matrix::Scale;
use eigene_pca::prune::Pruning;

use super::explain;
use super::options::{self, FORMATS, Folder, Places, Reading, Samples, one_of};
use super::run::Context;
use crate::analysis::Error;
use crate::analysis::pca::{Plan, Settings, variant_table};
use crate::report;

/// Find the principal components of a matrix or of genotypes
///
/// Examples:
///   eigene pca cohort.bed --samples people.tsv --color population --out pcs
///   eigene pca counts.tsv --samples targets.txt --color tissue --out pcs
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// A matrix with features in rows, or genotypes: .bed, .pgen, .bgen, .vcf(.gz) or .bcf
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// How many PCs [default: 10, or as many as there are]
    #[arg(short, value_name = "N", value_parser = options::positive, help_heading = "Decomposition")]
    k: Option<usize>,
    /// Decompose the input as it is: no filter, pruning or search for relatives, and no log of counts
    #[arg(long, help_heading = "Decomposition")]
    as_is: bool,
    /// Also write R = XᵀX/L, the relatedness of the samples
    #[arg(long, help_heading = "Decomposition")]
    relatedness: bool,
    /// Show how scores, loadings and eigenvalues follow from each other
    #[arg(long, help_heading = "Decomposition")]
    explain: bool,
    /// What the values are [default: what their producer or their range shows]
    #[arg(long, value_name = "KIND", value_parser = options::kind(), help_heading = "A matrix")]
    values: Option<ValueKind>,
    /// What is done to each row [default: standard]
    #[arg(long, value_name = "HOW", value_parser = one_of(&[("standard", Scale::Standard), ("center", Scale::Center), ("none", Scale::None)]), help_heading = "A matrix")]
    scale: Option<Scale>,
    /// The table has a row for each sample, and is its own sheet
    #[arg(long, help_heading = "A matrix")]
    samples_in_rows: bool,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    samples: Samples,
    /// The sheet's column to colour the plots by
    #[arg(long, value_name = "COLUMN", help_heading = "Samples")]
    color: Option<String>,
    /// The sheet's columns of numbers that are labels
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Samples")]
    factor: Vec<String>,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Folder,
    /// The format of the tables
    #[arg(long, default_value = "tsv", value_parser = one_of(FORMATS))]
    format: Format,
}

#[derive(Debug, Default, PartialEq, Args)]
#[command(next_help_heading = "Steps on genotypes (with --as-is, only those that are named)")]
struct Steps {
    /// The lowest minor allele frequency [default: 0.01]
    #[arg(long, value_name = "SHARE", value_parser = options::share)]
    maf: Option<f64>,
    /// The most missing calls in a variant [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = options::share)]
    max_variant_missing: Option<f64>,
    /// The most missing calls in a fitted sample [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = options::share)]
    max_sample_missing: Option<f64>,
    /// The highest r² between nearby variants [default: 0.2]
    #[arg(long, value_name = "R2", value_parser = options::share)]
    prune_r2: Option<f64>,
    /// How near that is, in kb [default: 500]
    #[arg(long, value_name = "KB", value_parser = options::positive)]
    prune_window: Option<usize>,
    /// Do not prune for LD
    #[arg(long, conflicts_with_all = ["prune_r2", "prune_window", "prune_only"])]
    no_prune: bool,
    /// Stop after pruning, and write only the variants that remain
    #[arg(long)]
    prune_only: bool,
    /// The highest kinship among the fitted samples [default: 0.0884]
    #[arg(long, value_name = "KINSHIP", value_parser = options::share)]
    max_kinship: Option<f64>,
    /// Do not look for relatives
    #[arg(long, conflicts_with = "max_kinship")]
    keep_relatives: bool,
    /// How often regions that dominate a PC may be removed [default: 5]
    #[arg(long, value_name = "N")]
    region_rounds: Option<usize>,
}

impl Steps {
    fn over(&self, base: Options) -> Options {
        let usual = Pruning::default();
        let pruning = Pruning {
            window: self.prune_window.map_or(usual.window, |kb| (kb as u64).saturating_mul(1000)),
            r_squared: self.prune_r2.unwrap_or(usual.r_squared),
        };
        let is_pruned = self.prune_only
            || self.prune_window.is_some()
            || self.prune_r2.is_some()
            || base.pruning.is_some() && !self.no_prune;
        Options {
            min_maf: self.maf.or(base.min_maf),
            max_variant_missing: self.max_variant_missing.or(base.max_variant_missing),
            max_sample_missing: self.max_sample_missing.or(base.max_sample_missing),
            pruning: is_pruned.then_some(pruning),
            max_kinship: self.max_kinship.or(base.max_kinship).filter(|_| !self.keep_relatives),
            region_rounds: self.region_rounds.unwrap_or(base.region_rounds),
            ..base
        }
    }
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let base = if self.as_is { Options::as_is() } else { Options::default() };
        let plan = Plan {
            codes: self.reading.codes(),
            steps: self.steps.over(Options {
                count: self.k,
                relatedness: self.relatedness,
                identities: self.explain,
                ..base
            }),
            as_is: self.as_is,
            values: self.values,
            scale: self.scale,
            color: self.color.clone(),
            factors: self.factor.clone(),
        };
        let settings = Settings {
            inputs: self.input.clone(),
            samples_in_rows: self.samples_in_rows,
            reading: self.reading.resolve(context),
            genotype_reading: self.places.genotype_reading(),
            selection: self.samples.selection(&self.places),
            sheets: self.samples.sheets(),
            plan,
        };
        if !settings.takes_genotypes() && self.steps != Steps::default() && self.input[0].exists() {
            return Err(Error::Refused(format!(
                "filters, pruning and relatives are steps on genotypes, and {} is a matrix",
                self.input[0].display()
            )));
        }
        let kind = if self.steps.prune_only { "pca --prune-only" } else { "pca" };
        let run =
            context.start(kind, &self.output.out, [self.input.clone(), self.samples.files(&self.places)].concat())?;
        if self.steps.prune_only {
            let study = settings.load(context.resources())?;
            let (variants, account) = settings.plan.select_variants(&study, context.resources())?;
            variant_table(&variants).save(&run.out, "variants", self.format)?;
            return run.conclude(&report::pca::selection_report(variants.len()), &account, false);
        }
        let outcome = settings.run(context.resources())?;
        let (saved, report) = rayon::join(
            || outcome.save(&run.out, "", self.format),
            || report::pca::report(&outcome, self.color.is_some()),
        );
        saved?;
        run.conclude(&report, &outcome.account, self.output.png)?;
        outcome
            .identities
            .iter()
            .try_for_each(|identities| context.terminal.print(&explain::principal_components(&outcome, identities)))
    }
}
