//! The sparse effects without each part of the genome.
//!
//! It is not enough to drop the part's own. The others were fitted with its effects taken out, so they leave a
//! trace of those in the residuals, and a variant that chance has favoured would be favoured again.

use eigene_linalg::dense::{add_scaled, dot};
use rayon::prelude::*;

use super::candidates::Candidates;
use super::form::Form;
use super::kinship::{COARSE, Kinship, Vector};
use super::sparse::SparseFit;
use super::system::{Equation, System, solve};
use crate::error::Error;

/// The error of each solve, as a share of its right-hand side. It serves only a small correction.
const TOLERANCE: f64 = 0.3;
/// The refit is a linear response, measured with scores that rise by this many SDs. A whole refit would let other
/// markers spring up to stand for a large effect, which is no trace of chance.
const NUDGE: f64 = 0.05;
/// The others are never taken to absorb more of a part than this.
const MOST_ABSORBED: f64 = 0.5;

/// The sparse effects of a trait.
pub(super) struct Sparse {
    /// m.
    pub effects: Vec<f64>,
    /// Z·m as it is fitted without each part, and at last without none.
    pub sums: Vec<Vec<f64>>,
    /// The share of a variant's effect that is left once the other parts have absorbed what they can.
    pub retained: f64,
}

/// Refits each of `fits` without each part.
pub(super) fn refit(kinship: &Kinship, form: &Form, fits: &[&SparseFit]) -> Result<Vec<Sparse>, Error> {
    let parts = &kinship.markers.parts;
    let all_effects: Vec<Vec<f64>> = fits.iter().map(|fit| fit.all_effects()).collect();
    let all_effects: Vec<&[f64]> = all_effects.iter().map(Vec::as_slice).collect();
    kinship.begin("leaving out each chromosome");
    // By part, and then by trait.
    let mut systems = Vec::new();
    let mut returned = Vec::new();
    for (part, markers) in parts.iter().enumerate() {
        let sums = kinship.sum(markers.clone(), &all_effects, COARSE)?;
        systems.par_extend(fits.par_iter().map(|fit| System::new(form, fit.system.space, fit.system.ratio, part)));
        returned.par_extend(fits.par_iter().enumerate().map(|(j, fit)| fit.system.space.admit(sums.col_as_slice(j))));
    }
    let equations = systems.iter().zip(&returned).map(|(system, sum)| Equation {
        system,
        right_side: sum.clone(),
        tolerance: TOLERANCE * dot(sum, sum).sqrt(),
    });
    let solved = solve(kinship, "leaving out each chromosome", equations.collect())?;

    let mut all = Vec::new();
    for (place, fit) in fits.iter().enumerate() {
        let own = || (place..solved.len()).step_by(fits.len());
        let vectors: Vec<Vector> =
            own().map(|j| Vector { space: fit.system.space, values: &solved[j].solution }).collect();
        let size: f64 = own().map(|j| dot(&returned[j], &solved[j].solution)).sum();
        all.push(refit_one(kinship, fit, &vectors, size)?);
    }
    Ok(all)
}

/// `returned` is, for each part, H⁻¹ times what leaving it out returns to the trait. `size` sums their products.
fn refit_one(kinship: &Kinship, fit: &SparseFit, returned: &[Vector], size: f64) -> Result<Sparse, Error> {
    let mut markers: Vec<usize> = (0..fit.effects.len()).filter(|&marker| fit.effects[marker] != 0.0).collect();
    let mut changes = vec![Vec::new(); returned.len()];
    let mut moved = Vec::new();
    let mut absorbed = 0.0;
    if let Some(candidates) = &fit.candidates {
        moved = candidates.markers();
        let scores = kinship.scores_at(&moved, returned)?;
        let unmoved = settle(candidates, &scores[0], 0.0);
        changes =
            scores.par_iter().enumerate().map(|(part, scores)| respond(candidates, part, scores, &unmoved)).collect();
        absorbed = changes.iter().zip(&scores).map(|(changes, scores)| dot(changes, scores)).sum::<f64>() / size;
    }
    markers.extend(&moved);
    markers.sort_unstable();
    markers.dedup();

    let effects_without = |(own, changes): (&std::ops::Range<usize>, &Vec<f64>)| {
        let effect = |&marker: &usize| match moved.binary_search(&marker) {
            _ if own.contains(&marker) => 0.0,
            Ok(place) => fit.effects[marker] + changes[place],
            Err(_) => fit.effects[marker],
        };
        markers.iter().map(effect).collect()
    };
    let effects: Vec<Vec<f64>> = kinship.markers.parts.iter().zip(&changes).map(effects_without).collect();
    let sums = kinship.sum_few(&markers, &Vec::from_iter(effects.iter().map(Vec::as_slice)))?;
    Ok(Sparse {
        effects: fit.effects.clone(),
        sums: (0..sums.ncols()).into_par_iter().map(|part| fit.system.space.admit(sums.col_as_slice(part))).collect(),
        retained: 1.0 - absorbed.clamp(0.0, MOST_ABSORBED),
    })
}

/// How the effects of the candidates outside one part move as their scores rise.
fn respond(candidates: &Candidates, left_out: usize, rises: &[f64], unmoved: &[f64]) -> Vec<f64> {
    let start: usize = candidates.parts[..left_out].iter().map(|part| part.markers.len()).sum();
    let mut rises = rises.to_vec();
    rises[start..][..candidates.parts[left_out].markers.len()].fill(0.0);
    let size = (dot(&rises, &rises) / rises.len() as f64).sqrt() / candidates.score_sd;
    let share = (NUDGE / size).min(1.0);
    settle(candidates, &rises, share).iter().zip(unmoved).map(|(moved, unmoved)| (moved - unmoved) / share).collect()
}

/// The effects of the candidates once their scores have risen by a `share` of so much.
fn settle(candidates: &Candidates, rises: &[f64], share: f64) -> Vec<f64> {
    let mut effects = Vec::new();
    for part in &candidates.parts {
        let mut part = part.clone();
        add_scaled(&mut part.excesses, share / candidates.score_sd, &rises[effects.len()..]);
        part.settle(&candidates.prior);
        effects.extend(part.effects.iter().map(|effect| effect * candidates.error_sd));
    }
    effects
}
