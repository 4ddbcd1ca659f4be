//! What a scan found.

use std::sync::Arc;

use eigene_io::output::{CatalogMetadata, FinishedTable, Format, ResultTable, significant};
use eigene_io::{OutputDir, Shard, Variants};
use eigene_model::PValue;
use eigene_model::scan::{GENOME_WIDE, Hit, Note, OddsRatio, Summary, Tails, VariantLimits};
use serde::{Deserialize, Serialize};

use super::mixed::{MixedMethod, MixedModel, TraitModel};
use super::shard_account::ShardAccount;
use crate::account::{Account, Entry, PcAdjustment, Reason, Unit, Warning};
use crate::checks::{SampleChecks, SampleLimits, VariantTally};
use crate::error::{Error, refuse};
use crate::pca;

/// The folder of the checks.
pub(super) const CHECKS: &str = "qc/";
const SUMMARY: &str = "scan_summary";
const LEADS: &str = "scan_leads";
/// λ above this is worth a warning…
const INFLATED: f64 = 1.1;
/// …if it rests on this many variants.
const LEAST_FOR_INFLATION: usize = 5000;

/// A finished scan, or one shard of it.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// Each trait's summary, and the variants of its hits.
    pub scan: Shard,
    /// Each trait's genomic inflation λ.
    pub inflation: Vec<Option<f64>>,
    /// Each trait's lead variants, strongest first.
    pub leads: Vec<Vec<Hit>>,
    /// How the variants were tested.
    pub method: Method,
    /// The PCs that the tests were adjusted for, if any.
    pub pcs: Option<PcAdjustment>,
    /// The PCA that they came from, if the scan made it.
    pub pca: Option<pca::Outcome>,
    /// The mixed model, with its weights. That of merged shards is only in their files.
    pub mixed: Option<Arc<MixedModel>>,
    pub(super) writes_weights: bool,
    /// The checks of the samples, if any were made.
    pub sample_checks: Option<SampleChecks>,
    /// Those of the variants, in the samples of the first trait.
    pub variant_checks: Option<VariantTally>,
    pub(super) keep_list: Vec<String>,
    pub(super) check_table: Option<FinishedTable>,
    /// Whether it is to be merged.
    pub is_shard: bool,
    /// What was assumed and left out, and what the results call for.
    pub account: Account,
    /// The part of that which does not depend on the results.
    before_results: Account,
}

/// How a scan was made. The shards of one must agree in it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Method {
    /// The columns of the sheets that the tests were adjusted for.
    pub covariates: Vec<String>,
    /// Where the p-values of quantitative traits came from. A shard of version 1 does not say.
    pub tails: Option<Tails>,
    /// The checks of samples, if any were made.
    pub sample_limits: Option<SampleLimits>,
    /// Those of variants.
    pub variant_limits: Option<VariantLimits>,
    /// The mixed model, unless the scan has the fixed one throughout.
    pub mixed: Option<MixedMethod>,
    /// What goes beside each table, if they are for the GWAS Catalog.
    pub catalog: Option<CatalogMetadata>,
}

impl Method {
    /// The model that a trait got.
    pub fn model_of(&self, trait_index: usize) -> TraitModel {
        self.mixed.as_ref().and_then(|mixed| mixed.traits.get(trait_index).copied()).unwrap_or_default()
    }
}

/// A hit of one trait.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TraitHit {
    /// The trait's place in the scan.
    pub trait_index: usize,
    /// The hit.
    pub hit: Hit,
}

/// Keeps traits from taking the names of the scan's own tables.
pub(super) fn reserve_names(out: &OutputDir) {
    out.stem_for(SUMMARY);
    out.stem_for(LEADS);
}

/// Copies the variants of a summary's hits from one table to the end of another, and renumbers the hits.
pub(super) fn adopt_hits(summary: &mut Summary, from: &Variants, to: &mut Variants) {
    for hit in &mut summary.hits {
        to.push(from.get(hit.variant));
        hit.variant = to.len() - 1;
    }
}

impl Outcome {
    pub(super) fn new(
        scan: Shard,
        pcs: Option<PcAdjustment>,
        method: Method,
        variant_checks: Option<VariantTally>,
        before_results: Account,
    ) -> Self {
        let mapped = scan.variants.mapped_loci();
        let locate = |variant: usize| {
            let locus = mapped(variant);
            (locus.chromosome, locus.position)
        };
        let mut inflation = Vec::new();
        let mut inflated = Vec::new();
        let mut leads = Vec::new();
        for (trait_index, scanned) in scan.traits.iter().enumerate() {
            // What a mixed model leaves of λ is true effects.
            let is_fixed = method.model_of(trait_index).prior.is_none();
            let lambda = scanned.summary.inflation();
            if let Some(lambda) = lambda
                && is_fixed
                && lambda > INFLATED
                && scanned.summary.tested >= LEAST_FOR_INFLATION
            {
                inflated.push(format!("{} (λ = {})", scanned.name, significant(lambda, 3)));
            }
            inflation.push(lambda);
            leads.push(scanned.summary.leads(PValue::new(GENOME_WIDE), locate));
        }

        drop(mapped);

        let mut account = before_results.clone();
        account.note_named(Warning::Inflated, inflated);
        let mut untested = scan.traits.iter().map(|scanned| scanned.summary.untested).max().unwrap_or(0);
        if let Some((tally, limits)) = variant_checks.as_ref().zip(method.variant_limits) {
            tally.describe(limits, &mut account);
            untested = scan.traits[0].summary.untested.saturating_sub(tally.rejected());
        }
        let fewer_for_some = scan.traits.len() > 1 && variant_checks.is_none();
        account.set_aside(untested, Unit::Variant, Reason::Untestable { fewer_for_some });
        Self {
            scan,
            inflation,
            leads,
            method,
            pcs,
            pca: None,
            mixed: None,
            writes_weights: false,
            sample_checks: None,
            variant_checks,
            keep_list: Vec::new(),
            check_table: None,
            is_shard: false,
            account,
            before_results,
        }
    }

    /// Refuses a whole scan that tested nothing, giving the `cause` if one is known.
    pub(super) fn require_a_test(&self, cause: Option<Note>) -> Result<(), Error> {
        if self.scan.count == 1 && self.scan.traits.iter().all(|scanned| scanned.summary.tested == 0) {
            let cause = match cause {
                Some(Note::LowQuality) => format!(" ({}; lower --min-quality)", Note::LowQuality),
                Some(Note::RareAllele) => format!(" ({}; lower --mac or --maf)", Note::RareAllele),
                Some(Note::LowCallRate) => format!(" ({}; raise --max-variant-missing)", Note::LowCallRate),
                Some(Note::TooFewCalls) => {
                    format!(" ({}; a VCF needs GT, DS, HDS or GP, and Y needs the sexes)", Note::TooFewCalls)
                }
                Some(note) => format!(" ({note})"),
                None => String::new(),
            };
            refuse!("no variant could be tested{cause}");
        }
        Ok(())
    }

    /// A row for each trait.
    pub fn summary_table(&self) -> ResultTable<'_> {
        let traits = &self.scan.traits;
        let table = ResultTable::new(traits.len())
            .with("trait", |i| &traits[i].name)
            .with("file", |i| traits[i].table.as_ref().map_or("NA", |table| &table.file))
            .with("n", |i| traits[i].samples)
            .with("cases", |i| traits[i].cases.map_or(f64::NAN, |cases| cases as f64))
            .with("tested", |i| traits[i].summary.tested)
            .with("untested", |i| traits[i].summary.untested)
            .with("firth", |i| traits[i].summary.firth)
            .with("lambda", |i| self.inflation[i].unwrap_or(f64::NAN))
            .with("loci", |i| self.leads[i].len());
        TraitModel::add_columns(table, |i| self.method.model_of(i), |i| traits[i].cases.is_some())
    }

    /// A row for each of these hits. If the scan has a case/control trait, there are odds ratios and their 95% intervals.
    pub fn hit_table<'a>(&'a self, hits: &'a [TraitHit]) -> ResultTable<'a> {
        let variant = |i: usize| self.scan.variants.get(hits[i].hit.variant);
        let result = |i: usize| hits[i].hit.association;
        let table = ResultTable::new(hits.len())
            .with("trait", |i| &self.scan.traits[hits[i].trait_index].name)
            .with("rsid", move |i| variant(i).id)
            .with("chromosome", move |i| variant(i).chromosome)
            .with("base_pair_location", move |i| variant(i).position)
            .with("effect_allele", move |i| variant(i).alternative)
            .with("other_allele", move |i| variant(i).reference)
            .with("beta", move |i| result(i).beta)
            .with("standard_error", move |i| result(i).std_error)
            .with("effect_allele_frequency", move |i| result(i).frequency)
            .with("p_value", move |i| result(i).p_value);
        if self.scan.traits.iter().all(|scanned| scanned.cases.is_none()) {
            return table;
        }
        let odds = move |i: usize, part: fn(OddsRatio) -> f64| {
            let is_binary = self.scan.traits[hits[i].trait_index].cases.is_some();
            if is_binary { part(result(i).odds_ratio()) } else { f64::NAN }
        };
        table
            .with("odds_ratio", move |i| odds(i, |odds| odds.estimate))
            .with("ci_lower", move |i| odds(i, |odds| odds.low))
            .with("ci_upper", move |i| odds(i, |odds| odds.high))
    }

    /// Every trait's lead variants.
    pub fn all_leads(&self) -> Vec<TraitHit> {
        let mut all = Vec::new();
        for (trait_index, leads) in self.leads.iter().enumerate() {
            all.extend(leads.iter().map(|&hit| TraitHit { trait_index, hit }));
        }
        all
    }

    /// Writes the summary, the leads, the weights, the scan's own PCA under `pca/`, and what a shard leaves for the
    /// merge. The rows have gone to the sink.
    pub fn save(&self, out: &OutputDir) -> Result<(), Error> {
        self.summary_table().save(out, SUMMARY, Format::Tsv)?;
        self.hit_table(&self.all_leads()).save(out, LEADS, Format::Tsv)?;
        if let Some(pca) = &self.pca {
            pca.save(out, "pca/", Format::Tsv)?;
        }
        if let Some(checks) = self.sample_checks.as_ref().filter(|_| self.scan.number == 1) {
            checks.save(&self.keep_list, out, CHECKS)?;
        }
        let mut weights = Vec::new();
        if let Some(mixed) = self.mixed.as_ref().filter(|_| self.writes_weights && self.scan.number == 1) {
            let names: Vec<String> = self.scan.traits.iter().map(|scanned| scanned.name.clone()).collect();
            weights = mixed.save_weights(&names, out)?;
        }
        if self.is_shard {
            out.write(Shard::FILE, |file| self.scan.write(file))?;
            let entries = self.before_results.entries().iter().map(Entry::record).collect();
            let account = ShardAccount {
                pcs: self.pcs.clone(),
                method: self.method.clone(),
                variant_checks: self.variant_checks.clone(),
                check_table: self.check_table.clone(),
                weights,
                entries,
            };
            account.save(out)?;
        } else if let Some(catalog) = &self.method.catalog {
            for scanned in &self.scan.traits {
                if let Some(table) = &scanned.table {
                    catalog.save(out, &table.file, &scanned.name, scanned.samples, scanned.cases)?;
                }
            }
        }
        Ok(())
    }
}
