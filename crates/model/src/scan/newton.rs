//! Logistic regression by Newton's method, with or without Firth's penalty.
//!
//! The columns are the covariates and, last, the genotype. Samples are taken a tile at a time, so
//! that each is read from memory once in a pass.

use std::ops::Range;

use eigene_linalg::dense::{add_scaled, dot, serial_lower_gram, serial_product};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Cholesky, Mat};

use super::linear::COLLINEAR;

const TILE: usize = 256;
/// A fit that has not settled by now is running off to infinity.
const MOST_STEPS: usize = 25;
/// The penalised fit always has a maximum, but nears it more slowly.
const MOST_FIRTH_STEPS: usize = 200;
/// A fit has converged when the next step moves no coefficient by more than this. Columns have a
/// root mean square of at most 1, so it bounds the change in the log odds, and so in the variance.
const SETTLED: f64 = 1e-7;
/// The same for the penalised fit.
const FIRTH_SETTLED: f64 = 3e-6;
/// After a rough step this short, the next step is likely to be the last.
const NEARLY_SETTLED: f64 = 1e-3;
/// Rough steps, after which the whole information is worth its cost.
const MOST_ROUGH_STEPS: usize = 4;
/// The relative error that a stale block of the information may leave in the genotype's variance, at worst.
const STALE: f64 = 1e-6;
/// No coefficient moves further in one step.
pub(super) const LONGEST_STEP: f64 = 3.0;

/// A regression of 0/1 outcomes, with buffers that one variant hands to the next.
pub(super) struct Newton<'a> {
    /// Samples × covariates, with orthogonal columns of root mean square 1.
    covariates: &'a Mat<f64>,
    outcomes: &'a [f64],
    /// The last column, and 1 for each sample that is used.
    pub genotype: Vec<f64>,
    pub used: Vec<f64>,
    pub beta: Vec<f64>,
    /// The lower triangle of XᵀWX.
    pub information: Mat<f64>,
    pub cholesky: Cholesky,
    pub gradient: Vec<f64>,
    /// What is added to Xᵀy, so that the fit is of other sums than those observed.
    pub tilt: Vec<f64>,
    weighted: Mat<f64>,
    part: Mat<f64>,
}

/// What a pass over the samples computes beside the gradient.
#[derive(Clone, Copy)]
enum Want<'a> {
    /// The genotype's row of the information. The rest is left as it is.
    LastRow,
    Information,
    /// The log likelihood as well.
    Likelihood,
    /// The gradient and information of data in which each sample is joined by half its leverage in
    /// cases and half in controls, which is Firth's correction. The matrix is L⁻ᵀ.
    Penalised(&'a Mat<f64>),
}

/// eˣ for |x| < 700, within a unit in the last place, in arithmetic that vectorises.
#[inline(always)]
fn exp(x: f64) -> f64 {
    const SHIFT: f64 = (3u64 << 51) as f64;
    const LN_2_LOW: f64 = 2.319_046_813_846_299_6e-17;
    let shifted = x.mul_add(std::f64::consts::LOG2_E, SHIFT);
    let r = (SHIFT - shifted).mul_add(LN_2_LOW, (SHIFT - shifted).mul_add(std::f64::consts::LN_2, x));
    let (r2, r4) = (r * r, r * r * (r * r));
    let four = |a: f64, b: f64, c: f64, d: f64| r2.mul_add(r.mul_add(1.0 / d, 1.0 / c), r.mul_add(1.0 / b, 1.0 / a));
    let high = r4.mul_add(1.0 / 479_001_600.0, four(40_320.0, 362_880.0, 3_628_800.0, 39_916_800.0));
    let series = r4.mul_add(r4.mul_add(high, four(24.0, 120.0, 720.0, 5040.0)), four(1.0, 1.0, 2.0, 6.0));
    f64::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 52))
}

/// The product of each of four columns with each of two vectors.
#[inline(always)]
fn dots(columns: [&[f64]; 4], vectors: [&[f64]; 2]) -> [[f64; 2]; 4] {
    let count = vectors[0].len();
    let (mut lanes, mut sums) = ([[[0.0; 4]; 2]; 4], [[0.0; 2]; 4]);
    for step in 0..count / 4 {
        for (lanes, column) in lanes.iter_mut().zip(&columns) {
            for (lanes, vector) in lanes.iter_mut().zip(&vectors) {
                let (x, y) = (column[..count].as_chunks::<4>().0[step], vector[..count].as_chunks::<4>().0[step]);
                for lane in 0..4 {
                    lanes[lane] = x[lane].mul_add(y[lane], lanes[lane]);
                }
            }
        }
    }
    // Without the barrier, the sums below lead the compiler to vectorise across the wrong index.
    for (j, lanes) in std::hint::black_box(lanes).iter().enumerate() {
        for (k, [a, b, c, d]) in lanes.iter().enumerate() {
            sums[j][k] = (a + b) + (c + d) + dot(&vectors[k][count / 4 * 4..], &columns[j][count / 4 * 4..]);
        }
    }
    sums
}

/// The columns of the design over one run of samples.
struct Tile<'a> {
    covariates: &'a Mat<f64>,
    genotype: &'a [f64],
    start: usize,
    count: usize,
}

impl Tile<'_> {
    /// The genotype stands for every column past the covariates.
    #[inline(always)]
    fn column(&self, j: usize) -> &[f64] {
        let whole = if j < self.covariates.ncols() { self.covariates.col_as_slice(j) } else { self.genotype };
        &whole[self.start..][..self.count]
    }

    #[inline(always)]
    fn four_columns(&self, first: usize) -> [&[f64]; 4] {
        [self.column(first), self.column(first + 1), self.column(first + 2), self.column(first + 3)]
    }

    /// Sets `out` to √W·X.
    #[inline(always)]
    fn weigh(&self, weights: &[f64; TILE], out: &mut Mat<f64>) {
        let mut roots = *weights;
        for root in &mut roots {
            *root = root.sqrt();
        }
        for j in 0..out.ncols() {
            for ((out, x), root) in out.col_as_slice_mut(j).iter_mut().zip(self.column(j)).zip(&roots) {
                *out = x * root;
            }
        }
    }
}

impl<'a> Newton<'a> {
    /// With a genotype of zeros, which gives the model of the covariates alone.
    pub fn new(covariates: &'a Mat<f64>, outcomes: &'a [f64]) -> Self {
        let size = covariates.ncols() + 1;
        Self {
            covariates,
            outcomes,
            genotype: vec![0.0; outcomes.len()],
            used: vec![1.0; outcomes.len()],
            beta: vec![0.0; size],
            information: Mat::zeros(size, size),
            cholesky: Cholesky::default(),
            gradient: vec![0.0; size],
            tilt: vec![0.0; size],
            weighted: Mat::zeros(TILE, size),
            part: Mat::zeros(size, size),
        }
    }

    /// Updates the gradient and what is wanted at `beta`, and factors the information.
    fn pass(&mut self, want: Want) -> f64 {
        let last = self.beta.len() - 1;
        self.gradient.copy_from_slice(&self.tilt);
        if let Want::LastRow = want {
            self.information.row_mut(last).fill(0.0)
        } else {
            self.information.fill(0.0)
        }
        let (mut likelihood, mut buffers) = (dot(&self.tilt, &self.beta), [[0.0; TILE]; 4]);
        vectorized(
            #[inline(always)]
            || {
                for start in (0..self.outcomes.len()).step_by(TILE) {
                    likelihood += self.add_tile(start..self.outcomes.len().min(start + TILE), want, &mut buffers);
                }
            },
        );
        self.cholesky.factor(last + 1, COLLINEAR * 1e-4 * self.information[(0, 0)], |i, j| self.information[(i, j)]);
        likelihood
    }

    /// Plain loops throughout: an adaptor that is not inlined would lose the instruction set.
    #[inline(always)]
    fn add_tile(
        &mut self,
        rows: Range<usize>,
        want: Want,
        [log_odds, fitted, weights, errors]: &mut [[f64; TILE]; 4],
    ) -> f64 {
        let (count, last) = (rows.len().min(TILE), self.beta.len() - 1);
        let tile = Tile { covariates: self.covariates, genotype: &self.genotype, start: rows.start, count };
        let (outcomes, used) = (&self.outcomes[rows.start..][..count], &self.used[rows.start..][..count]);
        log_odds.fill(0.0);
        for (first, beta) in (0..).step_by(4).zip(self.beta.chunks(4)) {
            let (x, mut b) = (tile.four_columns(first), [0.0; 4]);
            b[..beta.len()].copy_from_slice(beta);
            for i in 0..count {
                let sum = x[1][i].mul_add(b[1], x[0][i].mul_add(b[0], log_odds[i]));
                log_odds[i] = x[3][i].mul_add(b[3], x[2][i].mul_add(b[2], sum));
            }
        }
        for i in 0..count {
            let odds_against = exp(-log_odds[i].clamp(-300.0, 300.0));
            fitted[i] = 1.0 / (1.0 + odds_against);
            weights[i] = used[i] * odds_against * fitted[i] * fitted[i];
            errors[i] = used[i] * (outcomes[i] - fitted[i]);
        }

        if let Want::Penalised(inverse) = want {
            tile.weigh(weights, &mut self.weighted);
            let (mut whitened, mut leverages) = (Mat::zeros(count, last + 1), [0.0; TILE]);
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
    fn step(&self, free: usize) -> (Vec<f64>, f64) {
        let mut step = self.gradient[..free].to_vec();
        self.cholesky.solve(&mut step);
        let length = step.iter().fold(0.0f64, |length, entry| length.max(entry.abs()));
        step.iter_mut().for_each(|entry| *entry *= (LONGEST_STEP / length).min(1.0));
        (step, length)
    }

    /// The log likelihood at `beta`, where it also leaves the gradient and the information.
    pub fn likelihood(&mut self) -> f64 {
        self.pass(Want::Likelihood)
    }

    /// The genotype's coefficient and its standard error.
    pub fn effect(&self) -> (f64, f64) {
        let last = self.beta.len() - 1;
        (self.beta[last], self.cholesky.inverse_pivot(last))
    }

    /// Σ weight·genotype².
    pub fn weighted_sum_sq(&self, weights: &[f64]) -> f64 {
        let mut weighted = [0.0; TILE];
        let sum = |(genotype, weights): (&[f64], &[f64])| {
            weighted.iter_mut().zip(genotype.iter().zip(weights)).for_each(|(out, (g, weight))| *out = g * weight);
            dot(genotype, &weighted)
        };
        self.genotype.chunks(TILE).zip(weights.chunks(TILE)).map(sum).sum()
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

    /// The same for all the coefficients, where the covariates' block of `information` is that at `origin`.
    ///
    /// That block is most of the work, and it barely moves when a variant is added. It enters the
    /// genotype's variance only through the share that the covariates explain, so it is kept for as long
    /// as that share, times the root mean square change in the log odds, is too small to show.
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

    /// Maximises ln L + ½·ln det(XᵀWX) over the first `free` coefficients (Firth 1993; Heinze and
    /// Schemper 2002), and returns the maximum. `cholesky` is left as the factor of XᵀWX there.
    pub fn fit_penalised(&mut self, free: usize) -> Option<f64> {
        let size = self.beta.len();
        let objective = |newton: &mut Self| newton.likelihood() + newton.cholesky.ln_det(size) / 2.0;
        let (mut best, mut last_length) = (objective(self), 0.0);
        for _ in 0..MOST_FIRTH_STEPS {
            let mut inverse = Mat::identity(size, size);
            (0..size).for_each(|j| self.cholesky.solve_lower(inverse.col_as_slice_mut(j)));
            let plain = self.cholesky.clone();
            self.pass(Want::Penalised(&inverse.transpose().to_owned()));
            let (mut step, whole_length) = self.step(free);
            let mut length = whole_length;
            if length < FIRTH_SETTLED {
                self.cholesky = plain;
                return Some(best);
            }
            add_scaled(&mut self.beta, 1.0, &step);
            let mut value = objective(self);
            while (value < best - 1e-9 || self.cholesky.rank() < plain.rank()) && length > SETTLED {
                step.iter_mut().for_each(|entry| *entry /= 2.0);
                add_scaled(&mut self.beta, -1.0, &step);
                (value, length) = (objective(self), length / 2.0);
            }
            // Steps shrink by a steady ratio, which tells the length of the next without a pass.
            if length * length < FIRTH_SETTLED * last_length && value >= best && length == whole_length {
                return Some(value);
            }
            (best, last_length) = (value, whole_length);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_vector_exponential_is_exact_to_rounding() {
        for x in (-3000..=3000).map(|i| f64::from(i) * 0.0999) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-15, "{x}");
        }
    }
}
