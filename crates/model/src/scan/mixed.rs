//! The test of a variant under the mixed model.
//!
//! With r = y − Zm and H lacking the variant's own part of the genome, β = gᵀH⁻¹r/gᵀH⁻¹g, in the space that the
//! covariates leave. A missing call takes the variant's mean.

mod approximate;
mod exact;
mod odds;

use approximate::Approximate;
use eigene_linalg::dense::{select_rows, sum_of};
use eigene_linalg::genotype::{CallCounts, GenotypeBlock};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Mat, MatRef};
use exact::Exact;
use odds::Strata;

use super::association::{Association, Note};
use super::calls::Calls;
use super::dosages::Dosages;
use super::phenotypes::Phenotypes;
use super::polygenic::{Form, Polygenic, Relationships, Space, TraitFit, scales_of};
use super::residuals;
use super::rules::Tails;
use super::shape::Shape;
use crate::distribution::{StudentT, chi_square_tail};
use crate::error::Error;

/// A variant counts as determined by the covariates below this share of its variation. Products are rounded
/// more than in the fixed model, so it is higher than there.
const COLLINEAR: f64 = 1e-3;
/// No fit leaves less than this share of a trait's sum of squares that is not rounding.
const ROUNDING: f64 = 1e-6;

/// The mixed model of some traits with the same samples, for variants of one ploidy.
pub(super) struct Mixed<'a> {
    relationships: &'a Relationships,
    fits: Vec<&'a TraitFit>,
    /// The samples that have the traits: their places in the cohort, and their space.
    in_cohort: Vec<usize>,
    space: Space,
    /// Those of them that are tested, as on X only some are: their places among them, and their space.
    tested: Vec<usize>,
    tested_space: Space,
    /// For each trait, the shape from which its tails are taken, if not from Student's t.
    shapes: Vec<Option<Shape>>,
    /// For a case/control trait.
    strata: Option<Strata>,
}

/// The same for the variants of one part of the genome.
pub(super) struct LeftOutModel<'a> {
    mixed: &'a Mixed<'a>,
    kernel: Kernel,
    /// For each trait, rᵀH⁻¹r.
    sums_sq: Vec<f64>,
}

enum Kernel {
    Exact(Exact),
    Approximate(Box<Approximate>),
}

/// What the tests of some variants rest on.
struct Scores {
    /// Each variant's weighted sum of squares about its mean, and what the covariates leave of that.
    variations: Vec<f64>,
    adjusted: Vec<f64>,
    /// gᵀH⁻¹r and gᵀH⁻¹g, variants × traits.
    sums: Mat<f64>,
    information: Mat<f64>,
}

/// Some variants on their way through the model.
pub(super) struct MixedBatch<'a> {
    model: &'a LeftOutModel<'a>,
    scores: Scores,
}

fn places_in(all: &[usize], some: &[usize]) -> Vec<usize> {
    some.iter().map(|sample| all.partition_point(|other| other < sample)).collect()
}

impl<'a> Mixed<'a> {
    /// `None` if the traits have the fixed model. `covariates` are those of the `tested` samples.
    pub fn new(
        polygenic: &'a Polygenic,
        phenotypes: &Phenotypes,
        traits: &[usize],
        tested: &[usize],
        covariates: MatRef<f64>,
        tails: Tails,
    ) -> Option<Self> {
        let fits: Vec<&TraitFit> = traits.iter().map(|&place| polygenic.fits[place].as_ref()).collect::<Option<_>>()?;
        let relationships = &polygenic.cohorts[fits[0].cohort];
        let samples = phenotypes.traits()[traits[0]].present();
        let tested = places_in(&samples, tested);
        let chances = fits[0].logistic.as_ref().map(|logistic| logistic.chances());
        let scales = chances.as_deref().map_or_else(|| vec![1.0; samples.len()], scales_of);
        let tested_space = Space::new(covariates, tested.iter().map(|&place| scales[place]).collect());
        let space = Space::new(select_rows(phenotypes.covariates(), &samples).as_ref(), scales);

        let mut shapes = Vec::new();
        if tails == Tails::Own && chances.is_none() {
            let residuals = Mat::from_fn(samples.len(), fits.len(), |i, j| fits[j].residuals[i].into());
            shapes = residuals::shapes(space.basis.as_ref(), &residuals);
        }
        let strata = chances.map(|chances| {
            let values = &phenotypes.traits()[traits[0]].values;
            let cases = (0..tested.len()).filter(|&row| values[samples[tested[row]]] == 1.0).collect();
            Strata::new(tested.iter().map(|&place| chances[place]), cases)
        });
        let in_cohort = places_in(&relationships.samples, &samples);
        Some(Self { relationships, fits, in_cohort, space, tested, tested_space, shapes, strata })
    }

    /// Whether each variant takes a solve with all the samples.
    pub fn is_exact(&self) -> bool {
        matches!(self.relationships.form, Form::Exact(_))
    }

    /// The model for the variants of one part.
    pub fn leave_out(&self, part: usize) -> Result<LeftOutModel<'_>, Error> {
        if let Form::Exact(triangles) = &self.relationships.form {
            let exact = Exact::new(self, &triangles[part], part)?;
            return Ok(LeftOutModel { mixed: self, sums_sq: vec![exact.sum_sq], kernel: Kernel::Exact(exact) });
        }
        let sums_sq = self.fits.iter().map(|fit| fit.left_out[part].sum_sq).collect();
        Ok(LeftOutModel { mixed: self, kernel: Kernel::Approximate(Box::new(Approximate::new(self, part))), sums_sq })
    }

    /// S·(g − ḡ) for each variant, samples × variants.
    fn centre(&self, dosages: &Dosages) -> Mat<f32> {
        let scales = &self.tested_space.scales;
        let mut centred = Mat::zeros(scales.len(), dosages.moments.len());
        for (variant, moments) in dosages.moments.iter().enumerate() {
            let mean = moments.all.sum / moments.all.called.max(1.0);
            let column = centred.col_as_slice_mut(variant);
            vectorized(
                #[inline(always)]
                || {
                    for (out, (dosage, scale)) in
                        column.iter_mut().zip(dosages.values.col_as_slice(variant).iter().zip(scales))
                    {
                        *out = ((dosage - mean) * scale) as f32;
                    }
                },
            );
            for &sample in &dosages.missing[variant] {
                column[sample as usize] = 0.0;
            }
        }
        centred
    }
}

/// The sum of squares of each column.
fn sums_sq(columns: &Mat<f32>) -> Vec<f64> {
    let of_column = |j: usize| {
        vectorized(
            #[inline(always)]
            || sum_of(columns.col_as_slice(j), |x| f64::from(x * x)),
        )
    };
    (0..columns.ncols()).map(of_column).collect()
}

impl LeftOutModel<'_> {
    /// `None` if it is exact, and so needs dosages. `counts` are those of each variant.
    pub fn begin_calls(&self, block: &GenotypeBlock, counts: &[CallCounts]) -> Option<MixedBatch<'_>> {
        let Kernel::Approximate(approximate) = &self.kernel else { return None };
        Some(MixedBatch { model: self, scores: approximate.of_calls(block, counts) })
    }

    pub fn begin_dosages(&self, dosages: &Dosages) -> MixedBatch<'_> {
        let centred = self.mixed.centre(dosages);
        let scores = match &self.kernel {
            Kernel::Exact(exact) => exact.of_dosages(centred, &self.mixed.tested),
            Kernel::Approximate(approximate) => approximate.of_dosages(&centred),
        };
        MixedBatch { model: self, scores }
    }
}

impl MixedBatch<'_> {
    /// Sets each trait's result for one variant of the batch.
    pub fn test(&self, variant: usize, calls: &Calls, results: &mut [Association]) {
        let LeftOutModel { mixed, sums_sq, .. } = self.model;
        let df = (mixed.in_cohort.len() - mixed.space.basis.ncols()) as f64;
        let moments = calls.moments;
        let variation = self.scores.variations[variant];
        let adjusted = self.scores.adjusted[variant];
        if adjusted <= COLLINEAR * variation {
            return results.fill(moments.untested(Note::Collinear));
        }
        for (place, (result, fit)) in results.iter_mut().zip(&mixed.fits).enumerate() {
            let sum = self.scores.sums[(variant, place)];
            let information = self.scores.information[(variant, place)].max(ROUNDING * adjusted);
            let beta = fit.unit * sum / information;
            let score_variance = fit.excess_variance * sums_sq[place] / df * information;
            if let Some((logistic, strata)) = fit.logistic.as_ref().zip(mixed.strata.as_ref()) {
                let std_error = fit.unit * (logistic.variance * score_variance).sqrt() / information;
                let first_step = moments.tested(beta, std_error, chi_square_tail((beta / std_error).powi(2), 1.0));
                *result = strata.refine(first_step, calls);
                continue;
            }

            let residual_sum_sq = (sums_sq[place] - sum * sum / information).max(ROUNDING * sums_sq[place]);
            let std_error = fit.unit * (fit.excess_variance * residual_sum_sq / (df - 1.0) / information).sqrt();
            *result = moments.tested(beta, std_error, StudentT::new(df - 1.0).two_sided(beta / std_error));
            if let Some(Some(shape)) = mixed.shapes.get(place) {
                let score = shape.score_at(sum / score_variance.sqrt(), variation, adjusted);
                shape.correct(result, score, calls);
            }
        }
    }
}
