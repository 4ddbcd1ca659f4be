//! Allowing for an environment that relatives share.
//!
//! A household or a litter makes relatives more alike than K predicts. No γ can fit that, and with its chromosome
//! left out, a variant that runs in those families looks causal. But whatever the trait, a variant with no effect has
//! a score gᵀx whose variance is xᵀ(I + F)x, where F is twice the kinship of the relatives. The model takes that to
//! be its own expectation of it, so the excess is measured.

use eigene_linalg::dense::dot;
use rayon::prelude::*;

use super::Relatives;
use super::kinship::Kinship;
use super::reml::Components;
use super::space::Space;
use super::system::{Equation, System, solve};
use crate::error::Error;

/// Random vectors that give the model's expectation.
const PROBES: usize = 8;
const TOLERANCE: f64 = 0.05;
/// An excess counts from this many standard errors, so that chance seldom costs power…
const LEAST_ERRORS: f64 = 2.5;
/// …or from this share of the variance, which would give false hits whether or not it came by chance.
const LARGE_EXCESS: f64 = 0.15;
/// With less than this sum of squares in F for each sample, no excess could matter.
const FEW_RELATIVES: f64 = 0.01;

/// A trait's fit on the whole genome.
pub(super) struct Fitted<'a> {
    pub system: &'a System<'a>,
    pub components: &'a Components,
    /// What the tests multiply the fitted σ² by already, for a case/control trait.
    pub dispersion: f64,
    /// x.
    pub residuals: &'a [f64],
}

/// The pairs among some `samples`, numbered by their places there.
pub(super) fn relatives_among(relatives: &[Relatives], samples: &[usize]) -> Vec<Relatives> {
    let renumber = |pair: &Relatives| {
        let [first, second] = pair.samples.map(|sample| samples.binary_search(&sample).ok());
        // Single precision is the same whether the kinship was worked out or read from a table.
        Some(Relatives { samples: [first?, second?], kinship: f64::from(pair.kinship as f32) })
    };
    relatives.iter().filter_map(renumber).collect()
}

/// (S·(I + F)·S − I)·v, which is F·v unless the trait is case/control.
fn by_relatives(relatives: &[Relatives], space: &Space, v: &[f64]) -> Vec<f64> {
    let scaled = space.scaled(v);
    let mut sums = scaled.clone();
    for &Relatives { samples: [first, second], kinship } in relatives {
        sums[first] += 2.0 * kinship * scaled[second];
        sums[second] += 2.0 * kinship * scaled[first];
    }
    space.scaled(&sums).iter().zip(v).map(|(sum, own)| sum - own).collect()
}

/// For each trait, what the variance of its scores is to be multiplied by.
pub(super) fn excess_variances(
    kinship: &Kinship,
    relatives: &[Relatives],
    traits: &[Fitted],
) -> Result<Vec<f64>, Error> {
    let sum_sq: f64 = relatives.iter().map(|pair| 2.0 * (2.0 * pair.kinship).powi(2)).sum();
    if sum_sq < FEW_RELATIVES * kinship.samples() as f64 {
        return Ok(vec![1.0; traits.len()]);
    }
    let mut probes = Vec::new();
    let mut equations = Vec::new();
    for Fitted { system, .. } in traits {
        for seed in 0..PROBES {
            let probe = system.space.noise(seed);
            let tolerance = TOLERANCE * (dot(&probe, &probe) / (1.0 + system.ratio)).sqrt();
            equations.push(Equation { system, right_side: probe.clone(), tolerance });
            probes.push(probe);
        }
    }
    let solved = solve(kinship, "relatives", equations)?;
    let each = traits.par_iter().zip(probes.par_chunks(PROBES)).zip(solved.par_chunks(PROBES));
    let excess_of = each.map(|((Fitted { system, components, dispersion, residuals }, probes), solved)| {
        // The traces of H⁻¹, F·H⁻¹ and about that of (F·H⁻¹)².
        let mut own = 0.0;
        let mut expected = 0.0;
        let mut squares = 0.0;
        for (probe, run) in probes.iter().zip(solved) {
            let image = by_relatives(relatives, system.space, &run.solution);
            own += dot(probe, &run.solution) / PROBES as f64;
            expected += dot(probe, &image) / PROBES as f64;
            squares += dot(&image, &image) / PROBES as f64;
        }
        let variance = components.sum_sq / system.space.df();
        let observed = dot(residuals, &by_relatives(relatives, system.space, residuals)) / variance;
        let excess = (own + observed) / dispersion - (own + expected);
        let std_error = (2.0 * squares * (1.0 + 1.0 / PROBES as f64)).sqrt();
        let modelled = f64::max(own + expected, components.spectrum.information(system.ratio));
        if excess > f64::min(LEAST_ERRORS * std_error, LARGE_EXCESS * modelled) { 1.0 + excess / modelled } else { 1.0 }
    });
    Ok(excess_of.collect())
}
