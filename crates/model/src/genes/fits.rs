//! Fitting every gene.

use eigene_linalg::dense::dot;
use eigene_linalg::simd::vectorized;
use rayon::prelude::*;

use super::correlation::{Blocks, consensus};
use super::prepare::Prepared;
use super::solver::{Shared, Solver};
use super::voom::MeanVariance;
use crate::contrast::Contrast;
use crate::design::Design;
use crate::error::{Error, refuse};
use crate::frame::Factor;

/// What is to be tested in each gene.
#[derive(Debug, Clone, Default)]
pub struct Hypotheses {
    /// Contrasts that each get a t test.
    pub contrasts: Vec<Contrast>,
    /// Sets of contrasts that each get an F test.
    pub joint: Vec<Vec<Contrast>>,
}

/// The least-squares fit of each gene, as limma's `lmFit` makes it.
///
/// A contrast's variance comes from that gene's own samples and weights, so it does not depend on
/// how the design is parametrised, as that from `contrasts.fit` does.
#[derive(Debug, Clone)]
pub struct GeneFits {
    /// Each gene's mean value.
    pub means: Vec<f64>,
    /// How many values it has.
    pub observed: Vec<usize>,
    /// Its residual degrees of freedom.
    pub residual_df: Vec<f64>,
    /// Its residual variance; NaN with no degrees of freedom.
    pub variances: Vec<f64>,
    /// For counts, the trend that gave the weights.
    pub mean_variance: Option<MeanVariance>,
    /// With blocks, the correlation within them.
    pub correlation: Option<f64>,
    /// For each gene: an estimate and its variance over σ² for each contrast, then a Wald statistic
    /// times σ² and a rank for each joint set.
    pairs: Vec<[f64; 2]>,
    pub(super) contrasts: usize,
    pub(super) joint: usize,
}

/// How a gene is weighted.
#[derive(Clone, Copy, Default)]
struct Weighting<'a> {
    /// The trend, and the correlation under which its own fitted values were found.
    voom: Option<(&'a MeanVariance, Option<f64>)>,
    blocks: Option<&'a Blocks>,
}

impl Weighting<'_> {
    /// Loads a gene and sets its root weights.
    #[inline(always)]
    fn load(self, solver: &mut Solver, y: &[f64]) {
        solver.load(y);
        if let Some((trend, correlation)) = self.voom {
            let blocks = self.blocks.zip(correlation);
            if blocks.is_some() {
                solver.fit_weighted(y, blocks);
            }
            solver.fitted_into_weights(y, blocks.is_some());
            trend.to_root_weights(&mut solver.root_weights);
        }
    }
}

impl GeneFits {
    /// Fits `design`, whose rows are the columns of the matrix. `block` has a label for each row of
    /// the design's table, and marks samples that are correlated, such as those of one donor.
    pub fn new(
        prepared: &Prepared,
        design: &Design,
        hypotheses: &Hypotheses,
        block: Option<&Factor>,
    ) -> Result<Self, Error> {
        if design.response().is_some() || design.offset().is_some() || design.weights().is_some() {
            refuse!(
                "each gene is the response, so the formula takes no left side, offset or weights: write it as `~ group`"
            );
        } else if design.rows().len() != prepared.values.ncols() {
            refuse!("the matrix must have a column for each row of the design");
        }
        let x = design.matrix();
        let all = || hypotheses.contrasts.iter().chain(hypotheses.joint.iter().flatten());
        let plain = Shared::new(&x, std::iter::empty());
        for contrast in all() {
            design.require_estimable(&plain.qr, &contrast.label, &contrast.coefficients)?;
        }
        if plain.qr.rank() == x.nrows() {
            refuse!(
                "the design has as many coefficients as there are samples ({}), so no variance can be estimated: it needs replicates",
                x.nrows()
            );
        }

        let blocks = block.map(|factor| Blocks::new(factor, design.rows()));
        blocks.iter().try_for_each(|blocks| require_informative(blocks, &plain))?;
        let (mut mean_variance, mut correlation, mut trend_correlation) = (None, None, None);
        // Weights and correlation each depend on the other, and a second round settles both.
        for _ in 0..if blocks.is_some() && prepared.libraries.is_some() { 2 } else { 1 } {
            if let Some(libraries) = &prepared.libraries {
                let unweighted = Self::fit(
                    prepared,
                    &plain,
                    &Hypotheses::default(),
                    Weighting { voom: None, blocks: blocks.as_ref() },
                    correlation,
                );
                (mean_variance, trend_correlation) = (
                    Some(MeanVariance::new(&unweighted.means, &unweighted.variances, &libraries.effective_sizes())),
                    correlation,
                );
            }
            if let Some(blocks) = &blocks {
                let weighting = Weighting {
                    voom: mean_variance.as_ref().map(|trend| (trend, trend_correlation)),
                    blocks: Some(blocks),
                };
                correlation = Some(estimate_correlation(prepared, &plain, weighting, blocks)?);
            }
        }
        let shared = Shared::new(&x, all().map(|contrast| &contrast.coefficients[..]));
        let weighting =
            Weighting { voom: mean_variance.as_ref().map(|trend| (trend, trend_correlation)), blocks: blocks.as_ref() };
        let fits = Self::fit(prepared, &shared, hypotheses, weighting, correlation);
        Ok(Self { mean_variance, ..fits })
    }

    fn fit(
        prepared: &Prepared,
        shared: &Shared,
        hypotheses: &Hypotheses,
        weighting: Weighting,
        correlation: Option<f64>,
    ) -> Self {
        let (contrasts, joint) = (hypotheses.contrasts.len(), hypotheses.joint.len());
        let width = (contrasts + joint).max(1);
        let mut pairs = vec![[f64::NAN; 2]; prepared.values.nrows() * width];
        let blocks = weighting.blocks.zip(correlation);
        let fit_gene = |solver: &mut Solver, (y, pairs): (&[f64], &mut [[f64; 2]])| {
            vectorized(
                #[inline(always)]
                || {
                    weighting.load(solver, y);
                    let is_plain = solver.observed == y.len() && weighting.voom.is_none() && blocks.is_none();
                    if is_plain { solver.fit_plain() } else { solver.fit_weighted(y, blocks) }
                },
            );
            for (place, pair) in pairs[..contrasts].iter_mut().enumerate() {
                *pair = [solver.estimates[place], dot(&solver.roots[place], &solver.roots[place])];
            }
            let mut first = contrasts;
            for (set, pair) in hypotheses.joint.iter().zip(&mut pairs[contrasts..]) {
                let (statistic, rank) = solver.joint(first..first + set.len());
                (*pair, first) = ([statistic, rank as f64], first + set.len());
            }
            let df = solver.observed.saturating_sub(solver.rank) as f64;
            ((solver.mean, solver.observed), (df, if df > 0.0 { solver.sum_sq / df } else { f64::NAN }))
        };
        let genes = prepared.values.par_rows().zip(pairs.par_chunks_mut(width)).with_min_len(16);
        let ((means, observed), (residual_df, variances)) = genes.map_init(|| shared.solver(), fit_gene).unzip();
        Self { means, observed, residual_df, variances, mean_variance: None, correlation, pairs, contrasts, joint }
    }

    /// Each gene's pair of numbers for one hypothesis, the contrasts being numbered first.
    pub(super) fn of_hypothesis(&self, place: usize) -> impl IndexedParallelIterator<Item = [f64; 2]> {
        self.pairs.par_chunks(self.contrasts + self.joint).map(move |pairs| pairs[place])
    }
}

fn require_informative(blocks: &Blocks, shared: &Shared) -> Result<(), Error> {
    if blocks.largest() < 2 {
        refuse!("no two samples share a block, so there is no correlation to estimate");
    }
    let mut solver = shared.solver();
    let is_in_design = |members: &Vec<usize>| {
        solver.load(
            &(0..solver.root_weights.len()).map(|sample| f64::from(members.contains(&sample))).collect::<Vec<_>>(),
        );
        solver.fit_plain();
        solver.sum_sq < 1e-12
    };
    if blocks.members().iter().all(is_in_design) {
        refuse!("the formula already accounts for the blocks; use them either in the formula or as blocks");
    }
    Ok(())
}

fn estimate_correlation(
    prepared: &Prepared,
    shared: &Shared,
    weighting: Weighting,
    blocks: &Blocks,
) -> Result<f64, Error> {
    let estimate = |solver: &mut Solver, y: &[f64]| {
        vectorized(
            #[inline(always)]
            || {
                weighting.load(solver, y);
                solver.weigh();
                blocks.estimate(&solver.weighted, &solver.root_weights)
            },
        )
    };
    let estimates: Vec<Option<f64>> =
        prepared.values.par_rows().with_min_len(16).map_init(|| shared.solver(), estimate).collect();
    match consensus(estimates.into_iter().flatten()) {
        Some(correlation) => Ok(correlation),
        None => refuse!("there are too few samples or blocks to estimate the correlation within blocks"),
    }
}
