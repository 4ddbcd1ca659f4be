//! The sparse effects m, by variational Bayes with the normal ones integrated out.
//!
//! Each round starts from every marker's score Zᵀ·H⁻¹(y − Zm), fits the likeliest markers, and brings the scores
//! up to date.

use eigene_linalg::dense::{add_scaled, dot};
use rayon::prelude::*;

use super::candidates::Candidates;
use super::kinship::{COARSE, Kinship, Vector};
use super::system::{Equation, System, solve};
use crate::error::Error;

const MOST_ROUNDS: usize = 6;
/// A round is not worth its passes unless it would account for this share of the variance.
const LEAST_GAIN: f64 = 0.005;
/// The error of a round's solve, as a share of its right-hand side. Any m gives a sound test, so it can be rough.
const TOLERANCE: f64 = 0.1;

/// The sparse effects of one trait, in all its samples or in some.
pub(super) struct SparseFit<'a> {
    pub system: &'a System<'a>,
    /// The mean of zᵀH⁻¹z over the markers.
    pub information: f64,
    /// m.
    pub effects: Vec<f64>,
    pub scores: Vec<f64>,
    /// Those of the latest proposal.
    pub candidates: Option<Candidates>,
}

/// A change to some effects.
pub(super) struct Step {
    markers: Vec<usize>,
    changes: Vec<f64>,
    /// (ZΔ)ᵀH⁻¹(ZΔ) for that change Δ, as far as the LD within parts tells.
    curvature: f64,
}

impl SparseFit<'_> {
    /// m + u.
    pub fn all_effects(&self) -> Vec<f64> {
        let mut effects = self.effects.clone();
        add_scaled(&mut effects, self.system.ratio / self.scores.len() as f64, &self.scores);
        effects
    }

    /// The next step, if it is worth its passes. A smaller one is taken here and now, and leaves the scores as they are.
    pub fn propose(&mut self, kinship: &Kinship) -> Result<Option<Step>, Error> {
        self.candidates = Candidates::fit(kinship, &self.effects, &self.scores, self.information)?;
        let Some(Candidates { parts, score_sd, error_sd, .. }) = &self.candidates else { return Ok(None) };
        let mut step = Step { markers: Vec::new(), changes: Vec::new(), curvature: 0.0 };
        for part in parts {
            for (place, &marker) in part.markers.iter().enumerate() {
                let change = part.effects[place] * error_sd - self.effects[marker];
                step.curvature += change * (self.scores[marker] - part.excesses[place] * score_sd);
                if change != 0.0 {
                    step.markers.push(marker);
                    step.changes.push(change);
                }
            }
        }
        let gain = step.curvature / (error_sd * score_sd * self.system.space.df());
        if gain > LEAST_GAIN {
            return Ok(Some(step));
        }
        self.take(&step, 1.0);
        Ok(None)
    }

    /// Moves the effects by a share of a step.
    fn take(&mut self, step: &Step, length: f64) {
        for (&marker, change) in step.markers.iter().zip(&step.changes) {
            self.effects[marker] += length * change;
        }
    }
}

/// Takes each fit's step, and goes on with further rounds while they gain.
pub(super) fn improve<'a>(kinship: &Kinship, mut moving: Vec<(&mut SparseFit<'a>, Step)>) -> Result<(), Error> {
    for _ in 0..MOST_ROUNDS {
        if moving.is_empty() {
            break;
        }
        take_steps(kinship, &mut moving)?;
        let next = moving.into_par_iter().map(|(fit, _)| Ok(fit.propose(kinship)?.map(|step| (fit, step))));
        moving = next.filter_map(Result::transpose).collect::<Result<_, Error>>()?;
    }
    Ok(())
}

fn take_steps(kinship: &Kinship, moving: &mut [(&mut SparseFit, Step)]) -> Result<(), Error> {
    let shift_of = |(fit, step): &(&mut SparseFit, Step)| {
        Ok(fit.system.space.admit(kinship.sum_few(&step.markers, &[&step.changes])?.col_as_slice(0)))
    };
    let shifts: Vec<Vec<f64>> = moving.par_iter().map(shift_of).collect::<Result<_, Error>>()?;
    let equations = moving.iter().zip(&shifts).map(|((fit, _), shift)| Equation {
        system: fit.system,
        right_side: shift.clone(),
        tolerance: TOLERANCE * dot(shift, shift).sqrt(),
    });
    let solved = solve(kinship, "large effects", equations.collect())?;
    let vectors =
        moving.iter().zip(&solved).map(|((fit, _), run)| Vector { space: fit.system.space, values: &run.solution });
    kinship.begin("large effects");
    let lost_scores = kinship.scores(&Vec::from_iter(vectors), COARSE)?;

    for (place, (fit, step)) in moving.iter_mut().enumerate() {
        // Markers in different parts can stand for the same thing, and then the whole step would overshoot.
        let length = (step.curvature / dot(&shifts[place], &solved[place].solution)).min(1.0);
        add_scaled(&mut fit.scores, -length, &lost_scores[place]);
        fit.take(step, length);
    }
    Ok(())
}
