//! The test of every variant, adjusted for PCs.

mod ancestry;
mod fingerprints;
mod genome;
mod merge;
mod outcome;
mod phenotypes;

use std::path::PathBuf;

pub use ancestry::{Pcs, RelativesRule};
use eigene_io::output::{ScanFormat, ScanTable};
use eigene_io::{GenotypeOptions, Genotypes, OutputDir, Shard, ShardTrait, TableOptions, Variants};
use eigene_linalg::Resources;
use eigene_linalg::genotype::Subset;
use eigene_model::names::{count, thousands};
use eigene_model::scan::{
    Batch, LEAST_QUALITY, MinusNine, NullModels, Ploidy, Scan, Sex, Summary, Tester, Trait, TraitKind, TraitType,
};
use eigene_model::{DesignOptions, Formula, PValue};
pub use genome::Genome;
pub use merge::merge;
pub use outcome::Outcome;

use self::phenotypes::Phenotypes;
use super::{Account, Error, Selection, SheetOptions, refuse};

/// What to scan.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Genotype files with the same samples.
    pub genotypes: Vec<PathBuf>,
    /// The traits, unless `traits` has them, and the covariates.
    pub formula: Formula,
    /// Sheets with the traits and covariates.
    pub sheets: SheetOptions,
    /// A table of which every column but the IDs is a trait.
    pub traits: Option<PathBuf>,
    /// How to read tables.
    pub reading: TableOptions,
    /// Which samples and variants to use.
    pub selection: Selection,
    /// Factors and references.
    pub design: DesignOptions,
    /// `Some` settles whether traits of numbers are binary.
    pub trait_type: TraitType,
    /// What −9 means in a sheet.
    pub minus_nine: MinusNine,
    /// Whether quantitative traits are replaced by the normal scores of their ranks.
    pub rank_normalize: bool,
    /// Where the PCs come from.
    pub pcs: Pcs,
    /// What is done about relatives. By default they go, unless that is over a fifth of the samples.
    pub relatives: Option<RelativesRule>,
    /// The lowest imputation quality of a tested variant.
    pub least_quality: f64,
    /// Only rows with a p-value up to this are written.
    pub max_p: Option<f64>,
    /// Whether the tables are compressed.
    pub bgzip: bool,
    /// The share of the variants that this run scans, if not all.
    pub shard: Option<Share>,
}

/// One of several runs that share the variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Share {
    /// Its number, from 1.
    pub number: usize,
    /// How many there are.
    pub count: usize,
}

impl Settings {
    /// A scan adjusted for ten PCs.
    pub fn new(genotypes: impl Into<PathBuf>, formula: Formula, sheet: Option<PathBuf>) -> Self {
        Self {
            genotypes: vec![genotypes.into()],
            formula,
            sheets: SheetOptions { paths: Vec::from_iter(sheet), id_column: None },
            traits: None,
            reading: Default::default(),
            selection: Default::default(),
            design: Default::default(),
            trait_type: TraitType::Judge,
            minus_nine: Default::default(),
            rank_normalize: false,
            pcs: Pcs::Compute(10),
            relatives: None,
            least_quality: LEAST_QUALITY,
            max_p: None,
            bgzip: false,
            shard: None,
        }
    }

    /// Reads, matches and scans. Rows are written to `out` as they are made.
    pub fn run(&self, out: &OutputDir, resources: Resources) -> Result<Outcome, Error> {
        let computes_pcs = matches!(self.pcs, Pcs::Compute(1..));
        if self.shard.is_some() && computes_pcs {
            refuse!("a shard needs --pcs-from or --pcs 0, so that the PCA is not done again in each");
        } else if self.shard.is_some_and(|share| !(1..=share.count).contains(&share.number)) {
            refuse!("a shard's number must be from 1 to the number of shards");
        } else if self.traits.is_some() == self.formula.response_label().is_some() {
            refuse!("name the traits either on the left of `~` or with --traits");
        }
        let (genotypes, mut account) = (
            Genotypes::open(&self.genotypes, GenotypeOptions { dosages: true, many_passes: computes_pcs, resources })?,
            Account::default(),
        );
        let inheritance = self.selection.describe(&genotypes, &mut account)?;
        let chosen = self.selection.samples(genotypes.samples.names(), &mut account)?;
        let variants = self.selection.variants(&genotypes.variants, &mut account)?;
        let Phenotypes { samples, covariates, mut traits } = self.read_sheets(&genotypes, &chosen, &mut account)?;

        let ancestry = self.pcs.find(&genotypes, &inheritance, &chosen, out, &mut account, resources)?;
        let covariates = ancestry.join(covariates, &samples, &genotypes.samples.names().names, &mut account);
        ancestry.drop_relatives(&mut traits, &covariates, &samples, self.relatives, &mut account)?;
        if self.rank_normalize {
            traits.iter_mut().for_each(Trait::rank_normalize);
            account.choose("quantitative traits were replaced by the normal scores of their ranks");
        }
        let ploidy = |&variant: &usize| inheritance.kinds[genotypes.variants.loci()[variant].chromosome as usize];
        let (ploidies, sexes) = (
            variants.iter().map(ploidy).collect::<Vec<_>>(),
            samples.iter().map(|&sample| genotypes.samples.sexes[sample]).collect::<Vec<_>>(),
        );
        describe_coding(&genotypes, &ploidies, &sexes, self.least_quality, &mut account);
        let source = Subset::new(genotypes.source(), &variants).with_samples(&samples);
        let fingerprints = self
            .shard
            .map(|_| self.fingerprints(&genotypes, &variants, &source, &covariates, &traits))
            .transpose()?
            .unwrap_or_default();
        let scan = Scan::new(covariates, traits, &ploidies, Some(sexes))?;
        describe_traits(scan.phenotypes().traits(), &mut account);

        let Share { number, count: shards } = self.shard.unwrap_or(Share { number: 1, count: 1 });
        let (genome, format) = (
            Genome::new(&genotypes.variants, variants.iter().copied()),
            ScanFormat::new(&genotypes.variants, &inheritance.kinds, self.bgzip),
        );
        outcome::reserve_names(out);
        let tables = scan
            .phenotypes()
            .traits()
            .iter()
            .map(|own| ScanTable::create(out, format.file_name(&out.stem_for(&own.name))));
        let mut tables: Vec<ScanTable> = tables.collect::<Result<_, _>>()?;
        let mut summaries = vec![Summary::default(); tables.len()];
        let is_wanted = |p: PValue| self.max_p.is_none_or(|most| p <= PValue::new(most));
        let convert = |batch: Batch| {
            let results = variants[batch.first..].iter().copied().zip(batch.results);
            (format.rows(results.filter(|(_, result)| is_wanted(result.p_value))), batch.first, batch.results.to_vec())
        };
        Tester { least_quality: self.least_quality }.stream(
            &scan,
            &source,
            Scan::shard(variants.len(), number - 1, shards),
            resources,
            convert,
            |index, batches| {
                for (&variant, result) in
                    batches.iter().flat_map(|(_, first, results)| variants[*first..].iter().zip(results))
                {
                    summaries[index].add(variant, genome.place_of(genotypes.variants.loci()[variant]), result);
                }
                Ok::<_, Error>(tables[index].append(out, batches.iter().map(|(rows, ..)| &rows[..]))?)
            },
        )?;

        let mut hits = Variants::default();
        for hit in summaries.iter_mut().flat_map(|summary| &mut summary.hits) {
            hits.push(genotypes.variants.get(std::mem::replace(&mut hit.variant, hits.len())));
        }
        let finish = |((own, table), summary): ((&Trait, ScanTable), Summary)| {
            table.finish(out).map(|(file, checksum)| ShardTrait {
                name: own.name.clone(),
                file,
                checksum,
                samples: own.samples(),
                cases: own.cases(),
                summary,
            })
        };
        let traits =
            scan.phenotypes().traits().iter().zip(tables).zip(summaries).map(finish).collect::<Result<_, _>>()?;
        Outcome::new(
            Shard { number, count: shards, fingerprints, genome: genome.extents(), variants: hits, traits },
            account,
        )
        .save(out, self.shard.is_some())
    }
}

fn describe_coding(
    genotypes: &Genotypes,
    ploidies: &[Ploidy],
    sexes: &[Option<Sex>],
    least_quality: f64,
    account: &mut Account,
) {
    if genotypes.source().has_dosages() {
        account.choose(format!(
            "dosages are used, and variants with an imputation quality under {least_quality} are not tested"
        ));
    }
    let unknown = sexes.iter().filter(|sex| sex.is_none()).count();
    if ploidies.contains(&Ploidy::X) && unknown == sexes.len() {
        account.warn("X is coded 0 or 2 in haploid calls, but the genotype file gives no sexes, so sex is a covariate there only if the formula has it");
    } else if ploidies.contains(&Ploidy::X) {
        account.choose("on X, males are coded 0 or 2 and sex is a covariate");
        account.set_aside(unknown, "sample", "of unknown sex, on X only");
    }
    if ploidies.iter().any(|ploidy| matches!(ploidy, Ploidy::Y | Ploidy::Haploid)) {
        account.choose("on Y and MT the effect is that of the one copy, and females are left out on Y");
    }
}

fn describe_traits(traits: &[Trait], account: &mut Account) {
    /// The summary table has the rest.
    const DESCRIBED: usize = 10;
    for (place, own) in traits.iter().enumerate() {
        match (&own.kind, own.cases()) {
            (TraitKind::Binary { case, control }, Some(cases)) => {
                account.choose(format!(
                    "{} is case/control: {} ({case}) and {} ({control})",
                    own.name,
                    count(cases, "case"),
                    count(own.samples() - cases, "control")
                ));
            }
            _ if place < DESCRIBED => {
                account.choose(format!("{} is quantitative, in {} samples", own.name, thousands(own.samples())))
            }
            _ => {}
        }
    }
}
