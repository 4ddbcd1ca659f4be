//! The PCA of a cohort, with the steps that make it describe ancestry.
//!
//! 1. Rare and poorly called variants go, and poorly called samples are set aside.
//! 2. Variants are [pruned](crate::prune) for LD.
//! 3. [Relatives](crate::kinship) are set aside.
//! 4. The rest is decomposed; [regions](crate::regions) that dominate a PC go, and it is done again.
//! 5. The samples that were set aside are projected.

mod decomposition;
mod filter;
mod relatives;
mod steps;

use decomposition::Decomposition;
use eigene_linalg::genotype::{CallCounts, GenotypeSource, Subset};
use eigene_linalg::{Mat, Resources};
use filter::Filtered;
pub use relatives::Kinship;
use steps::samples_where;
pub use steps::{Options, Removed, Role};

use crate::Locus;
use crate::components::{Components, require_room};
use crate::error::Error;
pub use crate::error::Filter;
use crate::genotypes::{GenotypeMatrix, count_calls};
use crate::identities::Identities;
use crate::model::{Correction, Match, Model};
use crate::noise::Noise;
use crate::regions::Region;
use crate::samples::{self, SampleMeasures, Tally};

/// A PC tracks missingness when its correlation with the samples' missing rates is at least this.
const TRACKS: f64 = 0.5;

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
    /// The measures of each sample, if asked for.
    pub measures: Vec<SampleMeasures>,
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
            require_room(source.samples(), resources)?;
        }
        let mut filtered = filter::apply(source, loci, options, resources)?;
        let kinship = relatives::set_aside(source, &mut filtered, options, resources)?;
        let Filtered { mut counts, passing, pruned, roles, tallies, mut removed } = filtered;
        drop(passing);

        let fitted = samples_where(&roles, |role| role == Role::Fitted);
        let fitted_source = Subset::new(source, &pruned).with_samples(&fitted);
        if roles.contains(&Role::Relative) {
            counts = count_calls(&fitted_source, resources)?;
        } else {
            keep_entries(&mut counts, &pruned);
        }
        let mut x = GenotypeMatrix::from_counts(&fitted_source, counts.iter().copied().enumerate(), resources);
        if options.allows_rough_pcs {
            x.allow_rough_pcs();
        }
        removed.constant = pruned.len() - x.variants().len();

        // With no sample or region to set aside, the R that was asked for also gives the PCs.
        let is_final = fitted.len() == source.samples() && options.region_rounds == 0;
        let mut relatedness = if options.relatedness && is_final { Some(x.relatedness()?) } else { None };
        let mut decomposition = Decomposition::new(x, relatedness.as_ref(), options.count)?;
        decomposition.remove_regions(|row| loci[pruned[row]], &counts, options)?;
        let Decomposition { x, components, removed_regions, remaining_regions } = decomposition;
        removed.in_regions = pruned.len() - removed.constant - x.variants().len();
        keep_entries(&mut counts, x.variants());
        let variants: Vec<usize> = x.variants().iter().map(|&row| pruned[row]).collect();

        let noise = x.noise(&components)?;
        let model = x.model(&components, &noise);
        let scores = score_everyone(source, &variants, &roles, &components, &model, resources)?;
        let mut measures = Vec::new();
        if options.measures_samples {
            let sound = samples_where(&roles, |role| role != Role::Incomplete);
            measures = samples::measure(&tallies, scores.subcols(0, noise.significant), variants.len(), &sound);
        }
        if options.relatedness && !is_final {
            relatedness = Some(GenotypeMatrix::new(&Subset::new(source, &variants), resources)?.relatedness()?);
        }
        let identities = if options.identities { Some(x.identities(&components)?) } else { None };
        Ok(Self {
            components,
            noise,
            model,
            variants,
            counts,
            scores,
            roles,
            missing_rates: tallies.iter().map(Tally::missing_rate).collect(),
            measures,
            removed,
            kinship,
            removed_regions,
            remaining_regions,
            relatedness,
            identities,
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

/// The scores of the fitted samples, and the projections of the others, in the order of the source.
fn score_everyone(
    source: &dyn GenotypeSource,
    variants: &[usize],
    roles: &[Role],
    components: &Components,
    model: &Model,
    resources: Resources,
) -> Result<Mat<f64>, Error> {
    let mut scores = Mat::zeros(source.samples(), components.count());
    let mut place = |samples: &[usize], values: Mat<f64>| {
        for (&sample, row) in samples.iter().zip(values.row_iter()) {
            scores.row_mut(sample).copy_from(row);
        }
    };
    place(&samples_where(roles, |role| role == Role::Fitted), components.scores());
    let aside = samples_where(roles, |role| role != Role::Fitted);
    if !aside.is_empty() {
        let matches: Vec<Match> =
            variants.iter().enumerate().map(|(feature, &row)| Match { row, feature, swapped: false }).collect();
        let projection =
            model.project_calls(&Subset::of_samples(source, &aside), &matches, Correction::Full, resources)?;
        place(&aside, projection.scores);
    }
    Ok(scores)
}

/// Keeps the entries at these rising places.
fn keep_entries<T: Copy>(entries: &mut Vec<T>, places: &[usize]) {
    for (to, &from) in places.iter().enumerate() {
        entries[to] = entries[from];
    }
    entries.truncate(places.len());
}
