//! The mixed model of a scan: whether there is one, its fit, and what is told of it.

use std::collections::BTreeMap;

use eigene_io::output::{FinishedTable, ResultTable, Weight, WeightFormat, percent};
use eigene_io::{OutputDir, Partition, Variants};
use eigene_linalg::Resources;
use eigene_linalg::genotype::Ploidy;
use eigene_model::names::list;
use eigene_model::scan::{Form, Heritability, ModelGenotypes, Polygenic, PolygenicOptions, Prior, Relatives};
use eigene_pca::kinship::RelatedPairs;
use serde::{Deserialize, Serialize};

use super::ancestry::obstacle;
use super::cohort::Cohort;
use super::partition::{Candidates, Landmarks, parts_of};
use super::plan::{Model, Plan};
use super::scanned::Scanned;
use crate::account::{Account, Choice, Warning};
use crate::error::{Error, refuse};
use crate::study::Study;

pub(super) const NEEDS_GENOME: &str =
    "a mixed model needs variants from all over the genome; give them with --model-genotypes, once for each file";

/// A fitted mixed model, with its place on the genome.
#[derive(Debug, Clone)]
pub struct MixedModel {
    /// The fit of every trait.
    pub polygenic: Polygenic,
    /// The parts of the genome.
    pub partition: Partition,
    /// The variants that its markers number.
    pub markers: Variants,
}

/// What a report says of a mixed model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MixedMethod {
    /// The most markers that a trait's model has.
    pub markers: usize,
    /// The parts of the genome that are left out in turn.
    pub parts: usize,
    /// Whether every test has its exact denominator.
    pub is_exact: bool,
    /// For each trait.
    pub traits: Vec<TraitModel>,
}

/// The model that one trait got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct TraitModel {
    /// The prior of its mixed model, or `None` if it has the fixed one.
    pub prior: Option<Prior>,
    /// Its heritability, if that was estimated.
    pub heritability: Option<Heritability>,
}

/// The variants to fit a mixed model on, or `None` if the scan is to have the fixed one.
pub(super) fn candidates(study: &Study, plan: &Plan, account: &mut Account) -> Result<Option<Candidates>, Error> {
    if !plan.seeks_mixed_model(study.pcs.is_some(), study.model_genotypes.is_some()) {
        return Ok(None);
    }
    let genome = study.genome()?;
    let candidates = Candidates::of(genome);
    let is_wanted = plan.model == Some(Model::Mixed) || study.model_genotypes.is_some();
    if candidates.is_genome_wide && (is_wanted || obstacle(genome).is_none()) {
        return Ok(Some(candidates));
    }
    if is_wanted {
        refuse!("{NEEDS_GENOME}");
    }
    account.note(Choice::NoMixedModel("these variants do not cover a genome".into()));
    Ok(None)
}

impl MixedModel {
    pub(super) fn fit(
        study: &Study,
        plan: &Plan,
        candidates: Candidates,
        cohort: &Cohort,
        related: &RelatedPairs,
        resources: Resources,
    ) -> Result<Self, Error> {
        let Candidates { variants, parts, partition, has_map, .. } = candidates;
        let genome = study.genome()?;
        let source = genome.calls_of(&cohort.samples, &variants);
        let pairs = related.pairs.iter().zip(&related.kinships);
        let relatives: Vec<Relatives> = pairs.map(|(&samples, &kinship)| Relatives { samples, kinship }).collect();
        let genotypes =
            ModelGenotypes { source: &source, parts: &parts, part_count: partition.count, relatives: &relatives };
        let prior = if has_map { plan.prior } else { Prior::Normal };
        let options = PolygenicOptions { is_forced: plan.model == Some(Model::Mixed), prior };
        cohort.phenotypes.require_testable()?;
        let mut polygenic = match Polygenic::fit(&cohort.phenotypes, genotypes, options, resources) {
            Err(eigene_model::Error::Unsuitable(cause)) => refuse!("{cause}; give --model-genotypes, or --model fixed"),
            fitted => fitted?,
        };

        let mut used: Vec<usize> = polygenic.cohorts.iter().flat_map(|cohort| cohort.markers.clone()).collect();
        used.sort_unstable();
        used.dedup();
        for marker in polygenic.cohorts.iter_mut().flat_map(|cohort| &mut cohort.markers) {
            *marker = used.partition_point(|other| other < marker);
        }
        let in_table: Vec<usize> = used.iter().map(|&candidate| variants[candidate]).collect();
        Ok(Self { polygenic, partition, markers: genome.table().select(&in_table) })
    }

    /// The part of the genome of each variant of a scan.
    pub(super) fn parts_of(&self, scanned: &Scanned, account: &mut Account) -> Result<Vec<usize>, Error> {
        let table = scanned.genotypes.table();
        let mut parts = parts_of(&self.partition, table, &scanned.variants);
        let mut unknown = BTreeMap::<u32, Vec<usize>>::new();
        for (place, &variant) in scanned.variants.iter().enumerate() {
            if parts[place] == self.partition.count && scanned.ploidies[place] == Ploidy::Diploid {
                unknown.entry(table.loci()[variant].chromosome).or_default().push(place);
            }
        }
        unknown.retain(|&chromosome, _| !table.is_unplaced(chromosome));
        if unknown.is_empty() {
            return Ok(parts);
        }

        let landmarks = Landmarks::new(&self.partition, &self.markers);
        let mut renamed = Vec::new();
        let mut unmatched = Vec::new();
        for (chromosome, places) in unknown {
            let name = &table.chromosomes()[chromosome as usize];
            let Some(part) = landmarks.part_of(places.iter().map(|&place| table.get(scanned.variants[place]))) else {
                unmatched.push(name);
                continue;
            };
            renamed.push(name);
            for place in places {
                parts[place] = part;
            }
        }
        if !unmatched.is_empty() && parts.iter().all(|&part| part == self.partition.count) {
            let known = list(self.partition.parts.iter().map(|(name, _)| name));
            refuse!(
                "the variants to test are on {}, and the mixed model's on {known}; name them alike, or give --model fixed",
                list(unmatched)
            );
        }
        account.note_named(Choice::MatchedByMarkers, renamed);
        account.note_named(Warning::NothingLeftOut, unmatched);
        Ok(parts)
    }

    /// The model that a trait got.
    pub fn model_of(&self, trait_index: usize) -> TraitModel {
        let fit = self.polygenic.fits[trait_index].as_ref();
        TraitModel {
            prior: fit.map(|fit| if fit.is_sparse { Prior::Sparse } else { Prior::Normal }),
            heritability: self.polygenic.heritabilities[trait_index],
        }
    }

    /// What a report says of it.
    pub fn method(&self) -> MixedMethod {
        let Polygenic { cohorts, fits, .. } = &self.polygenic;
        MixedMethod {
            markers: cohorts.iter().map(|cohort| cohort.markers.len()).max().unwrap_or(0),
            parts: self.partition.count,
            is_exact: cohorts.iter().all(|cohort| matches!(cohort.form, Form::Exact(_))),
            traits: (0..fits.len()).map(|trait_index| self.model_of(trait_index)).collect(),
        }
    }

    /// Records which of the named traits got which model.
    pub(super) fn describe(&self, names: &[String], account: &mut Account) {
        let MixedMethod { markers, parts, .. } = self.method();
        let fits = || names.iter().zip(&self.polygenic.fits);
        let mixed = || fits().filter_map(|(name, fit)| Some((name, fit.as_ref()?)));
        account.note_named(Choice::MixedModel { markers, parts }, mixed().map(|(name, _)| name));
        account.note_named(Choice::SparseEffects, mixed().filter(|(_, fit)| fit.is_sparse).map(|(name, _)| name));
        let widened = mixed().filter(|(_, fit)| fit.excess_variance > 1.0);
        let widened = widened.map(|(name, fit)| format!("{name} (by {})", percent(fit.excess_variance.sqrt() - 1.0)));
        account.note_named(Warning::SharedEnvironment, widened);
        account.note_named(Choice::FellThrough, fits().filter(|(_, fit)| fit.is_none()).map(|(name, _)| name));
        account.note_named(Warning::NotConverged, mixed().filter(|(_, fit)| !fit.has_converged).map(|(name, _)| name));
    }

    /// The fitted effect of one marker on a trait that has the mixed model. Its cohort says how many there are.
    pub fn weight(&self, trait_index: usize, marker: usize) -> Option<Weight<'_>> {
        let fit = self.polygenic.fits[trait_index].as_ref()?;
        let cohort = &self.polygenic.cohorts[fit.cohort];
        Some(Weight {
            variant: self.markers.get(*cohort.markers.get(marker)?),
            weight: fit.weights[marker].into(),
            frequency: cohort.frequencies[marker].into(),
        })
    }

    /// Writes `TRAIT.weights.tsv` for each of the named traits that has the mixed model.
    pub(super) fn save_weights(&self, names: &[String], out: &OutputDir) -> Result<Vec<FinishedTable>, Error> {
        let mut tables = Vec::new();
        for (trait_index, name) in names.iter().enumerate() {
            let weights: Vec<Weight> = (0..).map_while(|marker| self.weight(trait_index, marker)).collect();
            if !weights.is_empty() {
                tables.push(WeightFormat::save(out, &out.stem_for(&format!("{name}.weights")), &weights)?);
            }
        }
        Ok(tables)
    }
}

impl TraitModel {
    /// `table` with columns for the model of each row's trait.
    pub(super) fn add_columns<'a>(
        table: ResultTable<'a>,
        model: impl Fn(usize) -> Self + Copy + Send + Sync + 'a,
        is_binary: impl Fn(usize) -> bool + Send + Sync + 'a,
    ) -> ResultTable<'a> {
        let scale = move |i: usize| match model(i).heritability {
            None => "NA",
            Some(_) if is_binary(i) => "observed",
            Some(_) => "trait",
        };
        let prior = move |i: usize| match model(i).prior {
            None => "NA",
            Some(Prior::Sparse) => "sparse",
            Some(Prior::Normal) => "normal",
        };
        table
            .with("model", move |i| if model(i).prior.is_some() { "mixed" } else { "fixed" })
            .with("prior", prior)
            .with("h2", move |i| model(i).heritability.map_or(f64::NAN, |h2| h2.estimate))
            .with("h2_se", move |i| model(i).heritability.map_or(f64::NAN, |h2| h2.std_error))
            .with("h2_scale", scale)
    }
}
