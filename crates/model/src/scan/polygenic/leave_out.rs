//! The fit of a trait without each part of the genome in turn.

use eigene_linalg::dense::{add_scaled, dot};
use rayon::prelude::*;

use super::attenuation::{Example, attenuation, examples, typical_eigenvalue};
use super::environment::{Fitted, excess_variances};
use super::form::Form;
use super::kinship::{FINE, Kinship, Vector};
use super::refit::Sparse;
use super::reml::Components;
use super::response::Response;
use super::system::{Equation, System, solve};
use super::{LeftOut, Relatives, TraitFit};
use crate::error::Error;

/// The errors of the solve for the whole genome and of those without each part, as shares of √(yᵀH⁻¹y).
/// The second is about the error of a z-score.
const WHOLE_TOLERANCE: f64 = 0.03;
const PART_TOLERANCE: f64 = 0.005;

/// A trait whose variance and sparse effects are settled.
pub(super) struct Settled<'a> {
    pub response: &'a Response,
    pub sparse: Option<Sparse>,
    /// y − Zm, and its components.
    pub remainder: Vec<f64>,
    pub components: Components,
    /// γ without each part.
    pub ratios: Vec<f64>,
}

/// Its fit on the whole genome.
struct Whole {
    /// H⁻¹(y − Zm), and its score at each marker.
    residuals: Vec<f64>,
    scores: Vec<f64>,
    excess_variance: f64,
}

impl Settled<'_> {
    /// y less the sparse effects as they are fitted without one part.
    pub fn remainder_without(&self, part: usize) -> Vec<f64> {
        let mut remainder = self.response.values.clone();
        if let Some(sparse) = &self.sparse {
            add_scaled(&mut remainder, -1.0, &sparse.sums[part]);
        }
        remainder
    }
}

/// The fit of each trait. Its cohort is given as `cohort`.
pub(super) fn finish(
    kinship: &Kinship,
    form: &Form,
    relatives: &[Relatives],
    cohort: usize,
    traits: &[Settled],
) -> Result<Vec<TraitFit>, Error> {
    let wholes = fit_whole(kinship, form, relatives, traits)?;
    let mut fits = Vec::new();
    for (settled, whole) in traits.iter().zip(&wholes) {
        let Response { space, unit, logistic, .. } = settled.response;
        let left_out = |part: usize| {
            let remainder = settled.remainder_without(part);
            LeftOut {
                values: space.stored(&remainder),
                sum_sq: dot(&remainder, &remainder),
                ratio: settled.ratios[part],
                attenuation: 1.0,
            }
        };
        fits.push(TraitFit {
            cohort,
            is_sparse: settled.sparse.is_some(),
            has_converged: true,
            excess_variance: whole.excess_variance,
            weights: weights(kinship, settled, whole),
            unit: unit / settled.sparse.as_ref().map_or(1.0, |sparse| sparse.retained),
            logistic: logistic.clone(),
            residuals: space.stored(&whole.residuals),
            left_out: (0..kinship.markers.parts.len()).into_par_iter().map(left_out).collect(),
        });
    }
    if !matches!(form, Form::Exact(_)) {
        solve_parts(kinship, form, traits, &wholes, &mut fits)?;
    }
    Ok(fits)
}

fn fit_whole(kinship: &Kinship, form: &Form, relatives: &[Relatives], traits: &[Settled]) -> Result<Vec<Whole>, Error> {
    let no_part = kinship.markers.no_part();
    let systems = traits.par_iter().map(|own| System::new(form, &own.response.space, own.components.ratio, no_part));
    let systems: Vec<System> = systems.collect();
    let equations = traits.iter().zip(&systems).map(|(settled, system)| Equation {
        system,
        right_side: settled.remainder.clone(),
        tolerance: WHOLE_TOLERANCE * settled.components.sum_sq.sqrt(),
    });
    let solved = solve(kinship, "small effects", equations.collect())?;
    let vectors =
        systems.iter().zip(&solved).map(|(system, run)| Vector { space: system.space, values: &run.solution });
    kinship.begin("small effects");
    let scores = kinship.scores(&Vec::from_iter(vectors), FINE)?;

    let fitted = |place: usize| Fitted {
        system: &systems[place],
        components: &traits[place].components,
        dispersion: traits[place].response.logistic.as_ref().map_or(1.0, |logistic| logistic.variance),
        residuals: &solved[place].solution,
    };
    let excesses = excess_variances(kinship, relatives, &Vec::from_iter((0..traits.len()).map(fitted)))?;
    let each = solved.into_iter().zip(scores).zip(excesses);
    Ok(each
        .map(|((run, scores), excess_variance)| Whole { residuals: run.solution, scores, excess_variance })
        .collect())
}

/// For each trait and part, ZZᵀ times the whole fit's residuals, over the markers of that part.
fn split(kinship: &Kinship, traits: &[Settled], wholes: &[Whole]) -> Result<Vec<Vec<Vec<f64>>>, Error> {
    let scores: Vec<&[f64]> = wholes.iter().map(|whole| &whole.scores[..]).collect();
    kinship.begin("leaving out each chromosome");
    let mut by_trait = vec![Vec::new(); traits.len()];
    for markers in &kinship.markers.parts {
        let sums = kinship.sum(markers.clone(), &scores, FINE)?;
        by_trait.par_iter_mut().zip(traits).enumerate().for_each(|(place, (by_part, settled))| {
            by_part.push(settled.response.space.admit(sums.col_as_slice(place)));
        });
    }
    Ok(by_trait)
}

fn weights(kinship: &Kinship, settled: &Settled, whole: &Whole) -> Vec<f32> {
    let markers = kinship.markers;
    let mut effects =
        settled.sparse.as_ref().map_or_else(|| vec![0.0; markers.count()], |sparse| sparse.effects.clone());
    add_scaled(&mut effects, settled.components.ratio / markers.count() as f64, &whole.scores);
    let per_allele = effects.iter().zip(&markers.scalings).map(|(effect, scaling)| effect * scaling.factor);
    per_allele.map(|effect| (effect * settled.response.unit) as f32).collect()
}

/// The equations for what leaving out each part adds to the whole fit's residuals. That is little, so few
/// passes and coarse products will do.
fn corrections<'a>(
    kinship: &Kinship,
    settled: &Settled,
    whole: &Whole,
    by_part: &[Vec<f64>],
    systems: &'a [System<'a>],
) -> Vec<Equation<'a>> {
    let mut all_fitted = vec![0.0; kinship.samples()];
    for fitted in by_part {
        add_scaled(&mut all_fitted, 1.0, fitted);
    }
    let mut equations = Vec::new();
    for (part, (fitted, system)) in by_part.iter().zip(systems).enumerate() {
        let per_marker = system.ratio / kinship.markers.outside(part);
        let mut right_side = settled.remainder_without(part);
        add_scaled(&mut right_side, -1.0, &whole.residuals);
        add_scaled(&mut right_side, -per_marker, &all_fitted);
        add_scaled(&mut right_side, per_marker, fitted);
        equations.push(Equation { system, right_side, tolerance: PART_TOLERANCE * settled.components.sum_sq.sqrt() });
    }
    equations
}

/// Replaces each remainder r of `fits` by H⁻¹r, and sets their attenuations.
fn solve_parts(
    kinship: &Kinship,
    form: &Form,
    traits: &[Settled],
    wholes: &[Whole],
    fits: &mut [TraitFit],
) -> Result<(), Error> {
    let mut systems: Vec<Vec<System>> = Vec::new();
    for settled in traits {
        let system = |part: usize| System::new(form, &settled.response.space, settled.ratios[part], part);
        systems.push((0..kinship.markers.parts.len()).into_par_iter().map(system).collect());
    }
    let fitted = split(kinship, traits, wholes)?;
    let mut equations = Vec::new();
    let mut all_examples = Vec::new();
    for (place, settled) in traits.iter().enumerate() {
        let examples = examples(kinship, &systems[place], &settled.components.spectrum)?;
        equations.extend(corrections(kinship, settled, &wholes[place], &fitted[place], &systems[place]));
        equations.extend(examples.iter().map(Example::equation));
        all_examples.push(examples);
    }
    drop(fitted);
    let mut solved = solve(kinship, "leaving out each chromosome", equations)?.into_iter();

    for (place, fit) in fits.iter_mut().enumerate() {
        for ((part, left_out), mut run) in fit.left_out.iter_mut().enumerate().zip(&mut solved) {
            fit.has_converged &= run.next().is_none();
            add_scaled(&mut run.solution, 1.0, &wholes[place].residuals);
            left_out.values = traits[place].response.space.stored(&run.solution);
            // The second term takes out the first-order error of the solve.
            left_out.sum_sq =
                dot(&run.solution, &traits[place].remainder_without(part)) + dot(&run.solution, &run.residual);
        }
        let runs: Vec<_> = solved.by_ref().take(all_examples[place].len()).collect();
        let rest = typical_eigenvalue(&all_examples[place], runs.iter().map(|run| &run.solution[..]));
        for left_out in &mut fit.left_out {
            left_out.attenuation = attenuation(left_out.ratio, rest);
        }
    }
    Ok(())
}
