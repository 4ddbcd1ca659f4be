//! Solving H·x = b, for many traits and parts in the same passes.

use eigene_linalg::dense::{add_scaled, column};
use eigene_linalg::{ConjugateGradients, Mat, MatRef, single};
use rayon::prelude::*;

use super::form::Form;
use super::kinship::{COARSE, Kinship, Vector};
use super::space::Space;
use super::woodbury::{Woodbury, gram_in};
use crate::error::Error;

const MOST_PASSES: usize = 300;
/// A guess at the eigenvalues of K beyond its leading directions, which only sets the pace.
const TYPICAL_REST: f64 = 0.5;

/// H = I + γK in one space, with one part of the genome left out.
pub(super) struct System<'a> {
    pub space: &'a Space,
    pub ratio: f64,
    left_out: usize,
    /// The leading directions of K, which may be none, and their Gram matrix in the space.
    factor: MatRef<'a, f32>,
    pub gram: Mat<f64>,
    preconditioner: Woodbury,
}

/// A right-hand side, and the length of a residual that will do.
pub(super) struct Equation<'a> {
    pub system: &'a System<'a>,
    pub right_side: Vec<f64>,
    pub tolerance: f64,
}

impl<'a> System<'a> {
    pub fn new(form: &'a Form, space: &'a Space, ratio: f64, left_out: usize) -> Self {
        let factor = form.factor(left_out, space.scales.len());
        let gram = if factor.ncols() == 0 { Mat::new() } else { gram_in(space, factor) };
        let preconditioner = Woodbury::new(&gram, ratio / (1.0 + ratio * TYPICAL_REST));
        Self { space, ratio, left_out, factor, gram, preconditioner }
    }

    /// Fᵀv.
    pub fn along(&self, v: &[f64]) -> Vec<f64> {
        let v = single::narrow(column(v));
        single::widen(single::product(self.factor.transpose(), v.as_ref()).as_ref()).col_as_slice(0).to_vec()
    }

    fn precondition(&self, v: &[f64]) -> Vec<f64> {
        let mut result = v.to_vec();
        if self.factor.ncols() > 0 {
            let multiples = single::narrow(column(&self.preconditioner.multiples(self.along(v))));
            let taken = single::widen(single::product(self.factor, multiples.as_ref()).as_ref());
            add_scaled(&mut result, -1.0, &self.space.admit(taken.col_as_slice(0)));
        }
        result
    }
}

/// Solves each equation, or leaves it where it has come to after the most passes.
pub(super) fn solve(
    kinship: &Kinship,
    stage: &str,
    equations: Vec<Equation>,
) -> Result<Vec<ConjugateGradients>, Error> {
    let start = |Equation { system, right_side, tolerance }| {
        (system, ConjugateGradients::new(right_side, tolerance, |v| system.precondition(v)))
    };
    let mut runs: Vec<(&System, ConjugateGradients)> = equations.into_par_iter().map(start).collect();
    for _ in 0..MOST_PASSES {
        let open: Vec<_> = runs.iter_mut().filter(|(_, run)| run.next().is_some()).collect();
        if open.is_empty() {
            break;
        }
        let directions =
            open.iter().filter_map(|(system, run)| Some(Vector { space: system.space, values: run.next()? }));
        let left_out: Vec<usize> = open.iter().map(|(system, _)| system.left_out).collect();
        kinship.begin(stage);
        let images = kinship.multiply(&Vec::from_iter(directions), &left_out, COARSE)?;
        open.into_par_iter().zip(images).for_each(|((system, run), by_kinship)| {
            let mut image = run.next().unwrap_or_default().to_vec();
            add_scaled(&mut image, system.ratio, &by_kinship);
            run.advance(&image, |v| system.precondition(v));
        });
    }
    Ok(runs.into_iter().map(|(_, run)| run).collect())
}
