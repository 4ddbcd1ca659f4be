//! Whether a trait gets sparse effects: they must predict samples that they were not fitted on.

use eigene_linalg::dense::dot;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::form::Form;
use super::kinship::{COARSE, Kinship, Vector};
use super::refit::{Sparse, refit};
use super::reml::Components;
use super::response::Response;
use super::space::Space;
use super::sparse::{SparseFit, improve};
use super::system::{Equation, System, solve};
use crate::error::Error;

const HELD_OUT: f64 = 0.2;
/// With fewer dimensions than this, chance would decide.
const LEAST_DF: f64 = 100.0;
/// The error of the first solve, as a share of its right-hand side.
const TOLERANCE: f64 = 0.05;

/// A trait with its normal effects alone.
pub(super) struct Plain<'a> {
    pub response: &'a Response,
    pub components: &'a Components,
}

/// For each trait, its sparse effects if they predict better than the normal ones alone.
pub(super) fn sparse_effects(kinship: &Kinship, form: &Form, traits: &[Plain]) -> Result<Vec<Option<Sparse>>, Error> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(u64::MAX);
    let held_out: Vec<bool> = (0..kinship.samples()).map(|_| random.random_bool(HELD_OUT)).collect();
    let tried: Vec<usize> = (0..traits.len()).filter(|&j| traits[j].response.space.df() >= LEAST_DF).collect();
    let folds: Vec<Space> = tried.par_iter().map(|&j| traits[j].response.space.without(&held_out)).collect();
    let systems_of = |(&j, fold)| {
        let Plain { response, components }: &Plain = &traits[j];
        [&*response.space, fold].map(|space| System::new(form, space, components.ratio, kinship.markers.no_part()))
    };
    let systems: Vec<[System; 2]> = tried.par_iter().zip(&folds).map(systems_of).collect();
    let mut fits = start(kinship, systems.as_flattened(), |place| &traits[tried[place / 2]])?;
    let (pairs, _) = fits.as_chunks_mut::<2>();

    let mut trials = Vec::new();
    let mut moving = Vec::new();
    for (place, [whole, fold]) in pairs.iter_mut().enumerate() {
        let Some(of_whole) = whole.propose(kinship)? else { continue };
        let Some(of_fold) = fold.propose(kinship)? else { continue };
        trials.push((place, fold.all_effects()));
        moving.extend([(whole, of_whole), (fold, of_fold)]);
    }
    improve(kinship, moving)?;

    let mut chosen: Vec<Option<Sparse>> = traits.iter().map(|_| None).collect();
    if trials.is_empty() {
        return Ok(chosen);
    }
    let with_sparse: Vec<Vec<f64>> = trials.iter().map(|(place, _)| pairs[*place][1].all_effects()).collect();
    let effects = trials.iter().zip(&with_sparse).flat_map(|((_, without), with)| [&without[..], with]);
    kinship.begin("cross-validation");
    let predictions = kinship.sum(0..kinship.markers.count(), &Vec::from_iter(effects), COARSE)?;
    let mut better = Vec::new();
    for (trial, &(place, _)) in trials.iter().enumerate() {
        let response = traits[tried[place]].response;
        let [without, with] = [0, 1].map(|j| error(response, predictions.col_as_slice(2 * trial + j), &held_out));
        if with < without {
            better.push(place);
        }
    }
    if !better.is_empty() {
        let fits: Vec<&SparseFit> = better.iter().map(|&place| &pairs[place][0]).collect();
        for (place, sparse) in better.iter().zip(refit(kinship, form, &fits)?) {
            chosen[tried[*place]] = Some(sparse);
        }
    }
    Ok(chosen)
}

/// A fit with no sparse effect yet for each system, given the trait at each place.
fn start<'a>(
    kinship: &Kinship,
    systems: &'a [System<'a>],
    trait_at: impl Fn(usize) -> &'a Plain<'a>,
) -> Result<Vec<SparseFit<'a>>, Error> {
    if systems.is_empty() {
        return Ok(Vec::new());
    }
    let equations = systems.iter().enumerate().map(|(place, system)| {
        let right_side = system.space.project(trait_at(place).response.values.clone());
        Equation { system, tolerance: TOLERANCE * dot(&right_side, &right_side).sqrt(), right_side }
    });
    let solved = solve(kinship, "large effects", equations.collect())?;
    let vectors =
        systems.iter().zip(&solved).map(|(system, run)| Vector { space: system.space, values: &run.solution });
    kinship.begin("large effects");
    let scores = kinship.scores(&Vec::from_iter(vectors), COARSE)?;
    let fit = |(place, (system, scores)): (usize, (&'a System, Vec<f64>))| {
        let Plain { response, components } = trait_at(place);
        let information = components.spectrum.information(system.ratio) * system.space.df() / response.space.df();
        SparseFit { system, information, effects: vec![0.0; scores.len()], scores, candidates: None }
    };
    Ok(systems.iter().zip(scores).enumerate().map(fit).collect())
}

/// The sum of squared errors in the samples that were held out.
fn error(response: &Response, prediction: &[f64], held_out: &[bool]) -> f64 {
    let prediction = response.space.admit(prediction);
    (0..held_out.len()).filter(|&i| held_out[i]).map(|i| (response.values[i] - prediction[i]).powi(2)).sum()
}
