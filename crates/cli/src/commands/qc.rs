//! `eigene qc`.

use std::path::PathBuf;

use clap::Args;

use super::checks::{OfSamples, OfVariants};
use super::options::{Folder, Places, Reading, Samples};
use super::run::Context;
use crate::analysis::Error;
use crate::analysis::qc::{Plan, Settings};
use crate::report;

/// Check the samples and variants of a cohort, as a scan does
///
/// Example:
///   eigene qc cohort.bed --samples people.tsv --trait diabetes --out checks
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// Genotype files with the same samples: .bed, .pgen, .bgen, .vcf(.gz) or .bcf
    #[arg(required = true)]
    genotypes: Vec<PathBuf>,
    #[command(flatten)]
    of_samples: OfSamples,
    #[command(flatten)]
    of_variants: OfVariants,
    /// The column that missing calls must not depend on [default: status or phenotype, if every sample has it]
    #[arg(long = "trait", value_name = "COLUMN")]
    trait_name: Option<String>,
    #[command(flatten)]
    samples: Samples,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Folder,
    /// Compress the table of variants with bgzip
    #[arg(long)]
    bgzip: bool,
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let usual = Plan::default();
        let settings = Settings {
            genotypes: self.genotypes.clone(),
            sheets: self.samples.sheets(),
            reading: self.reading.resolve(context),
            genotype_reading: self.places.genotype_reading(),
            selection: self.samples.selection(&self.places),
            bgzip: self.bgzip,
            plan: Plan {
                sample_limits: self.of_samples.over(usual.sample_limits),
                variant_limits: self.of_variants.over(usual.variant_limits),
                least_quality: self.of_variants.min_quality.unwrap_or(usual.least_quality),
                trait_name: self.trait_name.clone(),
            },
        };
        let inputs = [self.genotypes.clone(), self.samples.files(&self.places)].concat();
        let run = context.start("qc", &self.output.out, inputs)?;
        let outcome = settings.run(&run.out, context.resources())?;
        run.conclude(&report::qc::report(&outcome), &outcome.account, self.output.png)
    }
}
