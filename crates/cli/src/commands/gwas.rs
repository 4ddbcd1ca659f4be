//! `eigene gwas` and `eigene merge`.

use std::path::PathBuf;

use clap::Args;
use eigene_io::{SavedNull, Shard};
use eigene_model::Formula;
use eigene_model::scan::{MinusNine, Prior, TraitType};

use super::checks::{OfSamples, OfVariants};
use super::options::{self, Factors, Folder, Places, Reading, Samples, one_of};
use super::run::Context;
use crate::analysis::Error;
use crate::analysis::gwas::{LoneValues, Model, Plan, RelativesRule, Settings, Share, merge};
use crate::report;

/// Check a cohort, and test every variant for a trait, adjusted for structure and kinship
///
/// Examples:
///   eigene gwas cohort.bed "height ~ age + sex" --samples people.tsv --out scan
///   eigene gwas chr*.pgen "~ age" --samples people.tsv --traits proteins.tsv --pcs-from pcs --out scan
#[derive(Debug, Args)]
#[command(verbatim_doc_comment, override_usage = "eigene gwas [OPTIONS] --out <DIR> <GENOTYPES>... <FORMULA>")]
pub(super) struct Arguments {
    /// Genotype files with the same samples, and the formula, which is the one with ~; cbind(a, b) names several traits
    #[arg(required = true, value_name = "GENOTYPES and FORMULA")]
    positional: Vec<String>,
    /// Test as plink2 --glm omit-ref does: no mixed model, PCs, checks or search for relatives but those named, and Student's t
    #[arg(long)]
    as_is: bool,
    /// A table of which every column but the IDs is a trait; the formula then has no left side
    #[arg(long, value_name = "TABLE", help_heading = "Traits")]
    traits: Option<PathBuf>,
    /// What traits of numbers are; binary reads 0, 1 and 2 as missing, control and case [default: binary with two values]
    #[arg(long, value_name = "TYPE", value_parser = one_of(&[("quantitative", TraitType::Quantitative), ("binary", TraitType::Binary)]), help_heading = "Traits")]
    trait_type: Option<TraitType>,
    /// What -9 is in a sheet [default: missing, where it is plainly a code]
    #[arg(long, value_name = "MEANING", value_parser = one_of(&[("missing", MinusNine::Missing), ("value", MinusNine::Value)]), help_heading = "Traits")]
    minus_nine: Option<MinusNine>,
    /// What is done with a value so far out that it swamps the rest [default: stop]
    #[arg(long, value_name = "RULE", value_parser = one_of(&[("missing", LoneValues::Missing), ("keep", LoneValues::Keep)]), help_heading = "Traits")]
    lone_values: Option<LoneValues>,
    /// Replace each quantitative trait by the normal scores of its ranks
    #[arg(long, help_heading = "Traits")]
    rank_normalize: bool,
    /// How many PCs to adjust for; 0 alone checks neither structure, kinship nor the samples [default: 10, or all of --pcs-from]
    #[arg(long, value_name = "N", help_heading = "Structure and kinship")]
    pcs: Option<usize>,
    /// Take the PCs, the related pairs and the samples' measures from this run of `eigene pca`
    #[arg(long, value_name = "PCA_DIR", help_heading = "Structure and kinship")]
    pcs_from: Option<PathBuf>,
    /// Drop one of each related pair, or keep them [default: keep in a mixed model; else drop, but stop if over a fifth would go]
    #[arg(long, value_name = "RULE", value_parser = one_of(&[("drop", RelativesRule::Drop), ("keep", RelativesRule::Keep)]), help_heading = "Structure and kinship")]
    relatives: Option<RelativesRule>,
    /// A mixed model, or least squares and logistic regression [default: mixed, for each trait that it would change]
    #[arg(long, value_name = "MODEL", value_parser = one_of(&[("mixed", Model::Mixed), ("fixed", Model::Fixed)]), help_heading = "Mixed model")]
    model: Option<Model>,
    /// Whether a few markers may have large effects [default: sparse, where that predicts better]
    #[arg(long, value_name = "PRIOR", value_parser = one_of(&[("sparse", Prior::Sparse), ("normal", Prior::Normal)]), help_heading = "Mixed model")]
    prior: Option<Prior>,
    /// Take the PCs, the relatives and the mixed model from these genotypes, such as array calls; repeat it for several files
    #[arg(long, value_name = "FILE", help_heading = "Mixed model")]
    model_genotypes: Vec<PathBuf>,
    /// Only check the samples and fit the model, and save that for --null-from
    #[arg(long, conflicts_with_all = ["null_from", "shard"], help_heading = "Mixed model")]
    null_only: bool,
    /// Take the checks of samples, the PCs and the model from this run of --null-only
    #[arg(long, value_name = "DIR", help_heading = "Mixed model")]
    null_from: Option<PathBuf>,
    #[command(flatten)]
    of_samples: OfSamples,
    #[command(flatten)]
    of_variants: OfVariants,
    #[command(flatten)]
    samples: Samples,
    #[command(flatten)]
    places: Places,
    /// Scan only share I of N, for `eigene merge`
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Share>,
    #[command(flatten)]
    factors: Factors,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Folder,
    /// Write only the rows with a p-value up to this
    #[arg(long, value_name = "P", value_parser = options::share)]
    max_p: Option<f64>,
    /// Compress the tables with bgzip, and sort them for tabix
    #[arg(long)]
    bgzip: bool,
    /// Write only what the GWAS Catalog takes, with X, Y and MT as 23, 24 and 25, and its metadata files
    #[arg(long, conflicts_with = "max_p")]
    gwas_catalog: bool,
    /// The genome build for those metadata, such as GRCh38
    #[arg(long, value_name = "NAME", requires = "gwas_catalog")]
    genome_build: Option<String>,
}

fn shard(text: &str) -> Result<Share, String> {
    let parts = text
        .split_once('/')
        .and_then(|(number, count)| Some(Share { number: number.parse().ok()?, count: count.parse().ok()? }));
    parts
        .filter(|&Share { number, count }| (1..=count).contains(&number) && count <= 1_000_000)
        .ok_or_else(|| "expected I/N, with I from 1 to N".into())
}

impl Arguments {
    /// The genotype files, and the formula.
    pub fn split(&self) -> Result<(Vec<PathBuf>, &str), clap::Error> {
        let is_file = |word: &&String| {
            !word.contains('~') || eigene_io::Genotypes::main_file(word.as_ref()).is_some_and(|path| path.exists())
        };
        match self.positional.iter().partition::<Vec<_>, _>(is_file) {
            (files, formulas) if formulas.len() == 1 && !files.is_empty() => {
                Ok((files.into_iter().map(PathBuf::from).collect(), formulas[0]))
            }
            _ => Err(clap::Error::raw(
                clap::error::ErrorKind::MissingRequiredArgument,
                "gwas needs genotype files and one quoted formula, such as \"height ~ age\"\n",
            )),
        }
    }

    fn plan(&self, formula: Formula) -> Plan {
        let mut base = if self.as_is { Plan::as_is(formula) } else { Plan::new(formula) };
        // To name a folder of PCs is to ask for them.
        base.pcs = self.pcs.or(base.pcs.filter(|_| self.pcs_from.is_none()));
        if self.null_only || self.null_from.is_some() || !self.model_genotypes.is_empty() {
            base.model = None;
        }
        Plan {
            model: self.model.or(base.model),
            prior: self.prior.unwrap_or_default(),
            codes: self.reading.codes(),
            design: self.factors.resolve(),
            trait_type: self.trait_type.unwrap_or_default(),
            minus_nine: self.minus_nine.unwrap_or_default(),
            rank_normalize: self.rank_normalize,
            relatives: self.relatives.or(base.relatives),
            sample_limits: Some(self.of_samples.over(base.limits_of_samples(self.pcs_from.is_some()))),
            variant_limits: self.of_variants.over(base.variant_limits),
            lone_values: self.lone_values.unwrap_or(base.lone_values),
            least_quality: self.of_variants.min_quality.unwrap_or(base.least_quality),
            max_p: self.max_p,
            shard: self.shard,
            ..base
        }
    }

    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let (genotypes, formula) = self.split().map_err(|error| Error::Refused(error.to_string()))?;
        let plan = self.plan(formula.parse()?);
        let settings = Settings {
            genotypes,
            sheets: self.samples.sheets(),
            traits: self.traits.clone(),
            pcs_from: self.pcs_from.clone(),
            model_genotypes: self.model_genotypes.clone(),
            null_from: self.null_from.clone(),
            reading: self.reading.resolve(context),
            genotype_reading: self.places.genotype_reading(),
            selection: self.samples.selection(&self.places),
            bgzip: self.bgzip,
            for_catalog: self.gwas_catalog,
            genome_build: self.genome_build.clone(),
            plan,
        };
        let mut others = self.model_genotypes.clone();
        others.extend(self.traits.clone());
        others.extend(self.pcs_from.as_ref().map(|folder| folder.join("scores.tsv")));
        others.extend(self.null_from.as_ref().map(|folder| folder.join(SavedNull::FILE)));
        let run = context.start(
            "gwas",
            &self.output.out,
            settings.genotypes.iter().cloned().chain(self.samples.files(&self.places)).chain(others),
        )?;
        if self.null_only {
            let (null, account) = settings.run_null(&run.out, context.resources())?;
            return run.conclude(&report::mixed::report(&null), &account, self.output.png);
        }
        let outcome = settings.run(&run.out, context.resources())?;
        run.conclude(&report::gwas::report(&outcome), &outcome.account, self.output.png)
    }
}

/// Join the shards of a scan into the results of one run
///
/// Example:
///   eigene merge shards/* --out scan
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct MergeArguments {
    /// The --out folder of each `eigene gwas --shard`
    #[arg(required = true)]
    shard_dir: Vec<PathBuf>,
    #[command(flatten)]
    output: Folder,
}

impl MergeArguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let run =
            context.start("merge", &self.output.out, self.shard_dir.iter().map(|folder| folder.join(Shard::FILE)))?;
        let outcome = merge(&self.shard_dir, &run.out)?;
        run.conclude(&report::gwas::report(&outcome), &outcome.account, self.output.png)
    }
}
