//! The PCA of a cohort, with the steps that make it describe ancestry.
//!
//! 1. Rare and poorly called variants go, and poorly called samples are set aside.
//! 2. Variants are [pruned](crate::prune) for LD.
//! 3. [Relatives](crate::kinship) are set aside.
//! 4. The rest is decomposed; [regions](crate::regions) that dominate a PC go, and it is done again.
//! 5. The samples that were set aside are projected.

mod filter;
mod relatives;

use eigene_linalg::genotype::{CallCounts, GenotypeSource, Subset};
use eigene_linalg::{Mat, Resources};
pub use relatives::Kinship;

use crate::Locus;
use crate::components::Components;
use crate::error::Error;
pub use crate::error::Filter;
use crate::genotypes::{GenotypeMatrix, count_calls};
use crate::identities::Identities;
use crate::kinship::SECOND_DEGREE;
use crate::model::{Correction, Match, Model};
use crate::noise::Noise;
use crate::prune::Pruning;
use crate::regions::{Region, dominant_regions};

/// Regions may take this share of the pruned variants in all. Past it they are the structure
/// itself, as whole chromosomes are in a cross.
const MOST_IN_REGIONS: f64 = 0.1;
/// A PC tracks missingness when its correlation with the samples' missing rates is at least this.
const TRACKS: f64 = 0.5;

/// The steps to take. `None` or 0 skips one.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    /// How many PCs; by default ten, or as many as there are.
    pub count: Option<usize>,
    /// The lowest minor allele frequency of a variant.
    pub min_maf: Option<f64>,
    /// The highest share of missing calls of a variant.
    pub max_variant_missing: Option<f64>,
    /// The highest share of missing calls of a fitted sample.
    pub max_sample_missing: Option<f64>,
    /// The pruning for LD.
    pub pruning: Option<Pruning>,
    /// The highest kinship among the fitted samples.
    pub max_kinship: Option<f64>,
    /// How many times dominating regions may be removed.
    pub region_rounds: usize,
    /// Whether to compute R for all the samples.
    pub relatedness: bool,
    /// Whether to work out the [`Identities`].
    pub identities: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            min_maf: Some(0.01),
            max_variant_missing: Some(0.1),
            max_sample_missing: Some(0.1),
            pruning: Some(Pruning::default()),
            max_kinship: Some(SECOND_DEGREE),
            region_rounds: 5,
            ..Self::as_is()
        }
    }
}

impl Options {
    /// No step but the decomposition.
    pub fn as_is() -> Self {
        Self {
            count: None,
            min_maf: None,
            max_variant_missing: None,
            max_sample_missing: None,
            pruning: None,
            max_kinship: None,
            region_rounds: 0,
            relatedness: false,
            identities: false,
        }
    }
}

/// What became of a sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It was in the decomposition.
    Fitted,
    /// It was projected, because it is related to a fitted sample.
    Relative,
    /// It was projected, because it has too many missing calls.
    Incomplete,
}

/// How many variants each step removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Removed {
    /// With too many missing calls.
    pub incomplete: usize,
    /// With too rare a minor allele.
    pub rare: usize,
    /// In LD with a kept variant.
    pub linked: usize,
    /// With the same call in every fitted sample.
    pub constant: usize,
    /// In a region that dominated a PC.
    pub in_regions: usize,
}

/// The PCs of a cohort, and an account of each step.
#[derive(Debug, Clone)]
pub struct CohortPca {
    /// The decomposition of the fitted samples at the kept variants.
    pub components: Components,
    /// The rest of its spectrum.
    pub noise: Noise,
    /// What places new samples.
    pub model: Model,
    /// The kept variants: one for each row of the loadings.
    pub variants: Vec<usize>,
    /// Their calls among the fitted samples.
    pub counts: Vec<CallCounts>,
    /// Scores for every sample, fitted or projected.
    pub scores: Mat<f64>,
    /// What became of each sample.
    pub roles: Vec<Role>,
    /// Each sample's share of missing calls, if the sample filter ran.
    pub missing_rates: Vec<f64>,
    /// What became of the other variants.
    pub removed: Removed,
    /// The relatives.
    pub kinship: Kinship,
    /// The regions that were removed.
    pub removed_regions: Vec<Region>,
    /// The regions that still dominate a PC, because a cap was reached.
    pub remaining_regions: Vec<Region>,
    /// R for all the samples at the kept variants, if asked for.
    pub relatedness: Option<Mat<f64>>,
    /// The identities, if asked for.
    pub identities: Option<Identities>,
}

impl Options {
    /// The first two steps alone: the variants that pass the filters and the pruning.
    pub fn select_variants(
        &self,
        source: &dyn GenotypeSource,
        loci: &[Locus],
        resources: Resources,
    ) -> Result<(Vec<usize>, Removed), Error> {
        filter::apply(source, loci, self, resources).map(|filtered| (filtered.pruned, filtered.removed))
    }

    /// The first three steps alone: the related pairs, unless they are not looked for.
    pub fn find_relatives(
        &self,
        source: &dyn GenotypeSource,
        loci: &[Locus],
        resources: Resources,
    ) -> Result<Kinship, Error> {
        let mut filtered = filter::apply(source, loci, self, resources)?;
        Ok(relatives::set_aside(source, &mut filtered, self, resources)?)
    }
}

impl CohortPca {
    /// Runs the steps on `source`, whose variants lie at `loci` and should be autosomal.
    pub fn new(
        source: &dyn GenotypeSource,
        loci: &[Locus],
        options: &Options,
        resources: Resources,
    ) -> Result<Self, Error> {
        if options.relatedness {
            crate::components::require_room(source.samples(), resources)?;
        }
        let mut filtered = filter::apply(source, loci, options, resources)?;
        let kinship = relatives::set_aside(source, &mut filtered, options, resources)?;
        let filter::Filtered { mut counts, passing, pruned, roles, missing_rates, mut removed } = filtered;
        drop(passing);

        let fitted = samples_where(&roles, |role| role == Role::Fitted);
        let aside = samples_where(&roles, |role| role != Role::Fitted);
        let fit_source = Subset::new(source, &pruned).with_samples(&fitted);
        if roles.contains(&Role::Relative) {
            counts = count_calls(&fit_source, resources)?;
        } else {
            keep_entries(&mut counts, &pruned);
        }
        let mut x = GenotypeMatrix::from_counts(&fit_source, counts.iter().copied().enumerate(), resources);
        removed.constant = pruned.len() - x.variants().len();
        let mut relatedness = (options.relatedness && aside.is_empty() && options.region_rounds == 0)
            .then(|| x.relatedness())
            .transpose()?;
        let mut components = match &relatedness {
            Some(relatedness) => x.decompose_relatedness(relatedness.as_ref(), options.count)?,
            None => x.decompose(options.count)?,
        };

        let (mut removed_regions, mut remaining_regions) = (Vec::new(), Vec::new());
        for round in (0..=options.region_rounds).filter(|_| options.region_rounds > 0) {
            let used: Vec<Locus> = x.variants().iter().map(|&row| loci[pruned[row]]).collect();
            let found = dominant_regions(components.loadings.as_dyn(), &used);
            let is_outside = |&row: &usize| !found.iter().any(|region| region.contains(loci[pruned[row]]));
            let outside: Vec<usize> = x.variants().iter().copied().filter(is_outside).collect();
            let in_regions = removed.in_regions + x.variants().len() - outside.len();
            if found.is_empty()
                || round == options.region_rounds
                || in_regions as f64 > MOST_IN_REGIONS * pruned.len() as f64
            {
                remaining_regions = found;
                break;
            }
            removed.in_regions = in_regions;
            removed_regions.extend(found);
            x = GenotypeMatrix::from_counts(&fit_source, outside.into_iter().map(|row| (row, counts[row])), resources);
            components = x.decompose_from(components.eigenvectors, options.count)?;
        }

        let noise = x.noise(&components)?;
        let model = x.model(&components, &noise);
        let variants: Vec<usize> = x.variants().iter().map(|&row| pruned[row]).collect();
        let mut scores = Mat::zeros(source.samples(), components.count());
        let mut place = |samples: &[usize], values: Mat<f64>| {
            samples.iter().zip(values.row_iter()).for_each(|(&i, row)| scores.row_mut(i).copy_from(row))
        };
        place(&fitted, components.scores());
        if !aside.is_empty() {
            let matches: Vec<Match> =
                variants.iter().enumerate().map(|(feature, &row)| Match { row, feature, swapped: false }).collect();
            let others = Subset::of_samples(source, &aside);
            place(&aside, model.project_calls(&others, &matches, Correction::Full, resources)?.scores);
        }
        if options.relatedness && relatedness.is_none() {
            relatedness = Some(GenotypeMatrix::new(&Subset::new(source, &variants), resources)?.relatedness()?);
        }
        keep_entries(&mut counts, x.variants());
        Ok(Self {
            identities: options.identities.then(|| x.identities(&components)).transpose()?,
            counts,
            components,
            noise,
            model,
            variants,
            scores,
            roles,
            missing_rates,
            removed,
            kinship,
            removed_regions,
            remaining_regions,
            relatedness,
        })
    }

    /// The PCs, counting from 0, that go with the fitted samples' share of missing calls, each with
    /// that correlation. Such a PC may show a batch and not ancestry.
    pub fn tracking_missingness(&self) -> Vec<(usize, f64)> {
        let fitted = self.missing_rates.iter().zip(&self.roles).filter(|(_, role)| **role == Role::Fitted);
        let rates: Vec<f64> = fitted.map(|(rate, _)| *rate).collect();
        let mean = rates.iter().sum::<f64>() / rates.len() as f64;
        let norm = rates.iter().map(|rate| (rate - mean).powi(2)).sum::<f64>().sqrt();
        let correlations = self
            .components
            .eigenvectors
            .col_iter()
            .map(|v| v.iter().zip(&rates).map(|(v, rate)| v * (rate - mean)).sum::<f64>() / norm);
        // In a small cohort chance alone reaches the threshold, so three standard errors are asked too.
        correlations.enumerate().filter(|(_, r)| r.abs() >= TRACKS.max(3.0 / (rates.len() as f64).sqrt())).collect()
    }
}

/// Keeps the entries at these rising places.
fn keep_entries<T: Copy>(entries: &mut Vec<T>, places: &[usize]) {
    places.iter().enumerate().for_each(|(to, &from)| entries[to] = entries[from]);
    entries.truncate(places.len());
}

fn samples_where(roles: &[Role], wanted: impl Fn(Role) -> bool) -> Vec<usize> {
    (0..roles.len()).filter(|&sample| wanted(roles[sample])).collect()
}
