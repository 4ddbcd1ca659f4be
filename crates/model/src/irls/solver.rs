//! Newton's method, a tile of rows at a time, so that each is read from memory once in a pass.

use std::marker::PhantomData;
use std::ops::Range;

use eigene_linalg::dense::{add_scaled, dot, serial_lower_gram, serial_product};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Cholesky, Mat};

use super::link::Link;
use super::tile::{TILE, Tile, dots};

/// A column whose information, given the earlier ones, is under this share of the first's has none.
const UNINFORMATIVE: f64 = 1e-12;
/// A fit that has not settled by now is running off to infinity.
const MOST_STEPS: usize = 25;
/// A fit has converged when the next step moves no coefficient by more than this. Columns have a
/// root mean square of at most 1, so it bounds the change in the linear predictor, and so in the variance.
pub(super) const SETTLED: f64 = 1e-7;
/// After a rough step this short, the next step is likely to be the last.
const NEARLY_SETTLED: f64 = 1e-3;
/// Rough steps, after which the whole information is worth its cost.
const MOST_ROUGH_STEPS: usize = 4;
/// The relative error that a stale block of the information may leave in the last coefficient's variance, at worst.
const STALE: f64 = 1e-6;
/// No coefficient moves further in one step.
pub(crate) const LONGEST_STEP: f64 = 3.0;

/// A regression on a design X, with buffers that one fit hands to the next.
///
/// The columns of X should be near to orthogonal, with a root mean square of at most 1. The last is
/// held apart, so that a scan can put one variant after another in its place.
pub(crate) struct Irls<'a, L> {
    /// Every column of X but the last.
    leading: &'a Mat<f64>,
    pub last: Vec<f64>,
    responses: &'a [f64],
    /// What is added to each row's linear predictor.
    pub offset: Option<&'a [f64]>,
    /// How many times each row counts. A row of weight 0 is left out.
    pub prior_weights: Vec<f64>,
    pub beta: Vec<f64>,
    /// The lower triangle of XᵀWX.
    pub information: Mat<f64>,
    pub cholesky: Cholesky,
    pub gradient: Vec<f64>,
    /// What is added to Xᵀy, so that the fit is of other sums than those observed.
    pub tilt: Vec<f64>,
    weighted: Mat<f64>,
    part: Mat<f64>,
    link: PhantomData<L>,
}

/// What a pass over the rows computes beside the gradient.
#[derive(Clone, Copy)]
pub(super) enum Want<'a> {
    /// The last row of the information. The rest is left as it is.
    LastRow,
    Information,
    /// The log likelihood of a logistic regression as well.
    Likelihood,
    /// The gradient and information of data in which each sample is joined by half its leverage in
    /// cases and half in controls, which is Firth's correction. The matrix is L⁻ᵀ.
    Penalised(&'a Mat<f64>),
}

impl<'a, L: Link> Irls<'a, L> {
    /// With a last column of zeros, which gives the model of the `leading` ones alone.
    pub fn new(leading: &'a Mat<f64>, responses: &'a [f64]) -> Self {
        let size = leading.ncols() + 1;
        Self {
            leading,
            last: vec![0.0; responses.len()],
            responses,
            offset: None,
            prior_weights: vec![1.0; responses.len()],
            beta: vec![0.0; size],
            information: Mat::zeros(size, size),
            cholesky: Cholesky::default(),
            gradient: vec![0.0; size],
            tilt: vec![0.0; size],
            weighted: Mat::zeros(TILE, size),
            part: Mat::zeros(size, size),
            link: PhantomData,
        }
    }

    /// Updates the gradient and what is wanted at `beta`, and factors the information.
    pub(super) fn pass(&mut self, want: Want) -> f64 {
        let last = self.beta.len() - 1;
        self.gradient.copy_from_slice(&self.tilt);
        if let Want::LastRow = want {
            self.information.row_mut(last).fill(0.0)
        } else {
            self.information.fill(0.0)
        }
        let mut likelihood = dot(&self.tilt, &self.beta);
        let mut buffers = [[0.0; TILE]; 4];
        vectorized(
            #[inline(always)]
            || {
                for start in (0..self.responses.len()).step_by(TILE) {
                    likelihood += self.add_tile(start..self.responses.len().min(start + TILE), want, &mut buffers);
                }
            },
        );
        self.cholesky.factor(last + 1, UNINFORMATIVE * self.information[(0, 0)], |i, j| self.information[(i, j)]);
        likelihood
    }

    /// Plain loops throughout: an adaptor that is not inlined would lose the instruction set.
    #[inline(always)]
    fn add_tile(
        &mut self,
        rows: Range<usize>,
        want: Want,
        [predictors, fitted, weights, errors]: &mut [[f64; TILE]; 4],
    ) -> f64 {
        let count = rows.len().min(TILE);
        let last = self.beta.len() - 1;
        let tile = Tile { leading: self.leading, last: &self.last, start: rows.start, count };
        let responses = &self.responses[rows.start..][..count];
        let prior_weights = &self.prior_weights[rows.start..][..count];
        match self.offset {
            Some(offset) => predictors[..count].copy_from_slice(&offset[rows.start..][..count]),
            None => predictors.fill(0.0),
        }
        for (first, beta) in (0..).step_by(4).zip(self.beta.chunks(4)) {
            let x = tile.four_columns(first);
            let mut b = [0.0; 4];
            b[..beta.len()].copy_from_slice(beta);
            for i in 0..count {
                let sum = x[1][i].mul_add(b[1], x[0][i].mul_add(b[0], predictors[i]));
                predictors[i] = x[3][i].mul_add(b[3], x[2][i].mul_add(b[2], sum));
            }
        }
        for i in 0..count {
            let expected = L::expected(predictors[i]);
            fitted[i] = expected.mean;
            weights[i] = prior_weights[i] * expected.variance;
            errors[i] = prior_weights[i] * (responses[i] - expected.mean);
        }

        if let Want::Penalised(inverse) = want {
            tile.weigh(weights, &mut self.weighted);
            let mut whitened = Mat::zeros(count, last + 1);
            let mut leverages = [0.0; TILE];
            serial_product(whitened.as_mut(), self.weighted.subrows(0, count), inverse.as_ref());
            for j in 0..=last {
                for (h, z) in leverages.iter_mut().zip(whitened.col_as_slice(j)) {
                    *h += z * z;
                }
            }
            for i in 0..count {
                errors[i] += leverages[i] * (0.5 - fitted[i]);
                weights[i] *= 1.0 + leverages[i];
            }
        }
        if !matches!(want, Want::LastRow) {
            tile.weigh(weights, &mut self.weighted);
            serial_lower_gram(&mut self.part, &self.weighted, count);
            for j in 0..last {
                add_scaled(
                    &mut self.information.col_as_slice_mut(j)[j..last],
                    1.0,
                    &self.part.col_as_slice(j)[j..last],
                );
            }
        }
        for (weight, g) in weights.iter_mut().zip(tile.column(last)) {
            *weight *= g;
        }
        for first in (0..=last).step_by(4) {
            let sums = dots(tile.four_columns(first), [&errors[..count], &weights[..count]]);
            for (j, [gradient, information]) in (first..=last).zip(sums) {
                self.gradient[j] += gradient;
                self.information[(last, j)] += information;
            }
        }
        if !matches!(want, Want::Likelihood) {
            return 0.0;
        }
        // One logarithm serves sixteen samples; their product stays far above the smallest number.
        let product = |errors: &[f64]| errors.iter().map(|error| (1.0 - error.abs()).max(1e-18)).product::<f64>();
        errors[..count].chunks(16).map(|errors| product(errors).ln()).sum()
    }

    /// Newton's step for the first `free` coefficients, and its longest entry before it was shortened.
    pub(super) fn step(&self, free: usize) -> (Vec<f64>, f64) {
        let mut step = self.gradient[..free].to_vec();
        self.cholesky.solve(&mut step);
        let length = step.iter().fold(0.0f64, |length, entry| length.max(entry.abs()));
        for entry in &mut step {
            *entry *= (LONGEST_STEP / length).min(1.0);
        }
        (step, length)
    }

    /// The last coefficient and its standard error.
    pub fn effect(&self) -> (f64, f64) {
        let last = self.beta.len() - 1;
        (self.beta[last], self.cholesky.inverse_pivot(last))
    }

    /// Σ weight·x² over the last column.
    pub fn weighted_sum_sq(&self, weights: &[f64]) -> f64 {
        let mut weighted = [0.0; TILE];
        let mut sum = 0.0;
        for (column, weights) in self.last.chunks(TILE).zip(weights.chunks(TILE)) {
            for (out, (x, weight)) in weighted.iter_mut().zip(column.iter().zip(weights)) {
                *out = x * weight;
            }
            sum += dot(column, &weighted);
        }
        sum
    }

    /// Maximises the likelihood over the first `free` coefficients, and says whether it converged.
    pub fn fit(&mut self, free: usize) -> bool {
        let mut rank = None;
        for _ in 0..MOST_STEPS {
            self.pass(Want::Information);
            let (step, length) = self.step(free);
            add_scaled(&mut self.beta, 1.0, &step);
            // Weights that vanish take a direction with them, and its coefficient then seems to rest.
            if *rank.get_or_insert(self.cholesky.rank()) != self.cholesky.rank() {
                return false;
            } else if length < SETTLED {
                return free < self.beta.len() || self.effect().1 > 0.0;
            }
        }
        false
    }

    /// The same for all the coefficients, where the leading block of `information` is that at `origin`.
    ///
    /// That block is most of the work, and it barely moves when the last column is added. It enters
    /// that column's variance only through the share that the others explain, so it is kept for as long
    /// as that share, times the root mean square change in the linear predictor, is too small to show.
    pub fn fit_near(&mut self, origin: &[f64]) -> bool {
        let last = origin.len() - 1;
        for _ in 0..MOST_ROUGH_STEPS {
            self.pass(Want::LastRow);
            let (step, length) = self.step(last + 1);
            add_scaled(&mut self.beta, 1.0, &step);
            let moved = |j: usize| (self.beta[j] - origin[j]).powi(2) * self.information[(j, j)];
            let drift = ((0..=last).map(moved).sum::<f64>() / self.information[(0, 0)]).sqrt();
            let explained = 1.0 - self.effect().1.powi(-2) / self.information[(last, last)];
            let is_fresh = drift < 1.0 && explained.abs() * drift < STALE;
            if is_fresh && length < SETTLED {
                return true;
            } else if !is_fresh && length < NEARLY_SETTLED {
                break;
            }
        }
        self.fit(last + 1)
    }
}
