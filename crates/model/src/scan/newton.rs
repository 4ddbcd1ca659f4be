//! Logistic regression by Newton's method, with or without Firth's penalty.
//!
//! The columns are the covariates and, last, the genotype. Samples are taken a tile at a time, so
//! that each is read from memory once in a pass.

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
const SETTLED: f64 = 3e-7;
/// No coefficient moves further in one step.
const LONGEST_STEP: f64 = 3.0;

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
    gradient: Vec<f64>,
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
            weighted: Mat::zeros(TILE, size),
            part: Mat::zeros(size, size),
        }
    }

    /// Updates the gradient and what is wanted at `beta`, and factors the information.
    fn pass(&mut self, want: Want) -> f64 {
        let last = self.beta.len() - 1;
        self.gradient.fill(0.0);
        if let Want::LastRow = want {
            self.information.row_mut(last).fill(0.0)
        } else {
            self.information.fill(0.0)
        }
        let mut likelihood = 0.0;
        vectorized(
            #[inline(always)]
            || {
                for start in (0..self.outcomes.len()).step_by(TILE) {
                    likelihood += self.add_tile(start..self.outcomes.len().min(start + TILE), want);
                }
            },
        );
        self.cholesky.factor(last + 1, COLLINEAR * 1e-4 * self.information[(0, 0)], |i, j| self.information[(i, j)]);
        likelihood
    }

    #[inline(always)]
    fn add_tile(&mut self, rows: std::ops::Range<usize>, want: Want) -> f64 {
        let (count, last) = (rows.len(), self.beta.len() - 1);
        let column = |j: usize| {
            if j < last { &self.covariates.col_as_slice(j)[rows.clone()] } else { &self.genotype[rows.clone()] }
        };
        let (outcomes, used) = (&self.outcomes[rows.clone()], &self.used[rows.clone()]);
        let [mut log_odds, mut fitted, mut weights, mut errors] = [[0.0; TILE]; 4];
        for (first, b) in (0..=last).step_by(4).zip(self.beta.chunks(4)) {
            let (b, x) = (
                [0, 1, 2, 3].map(|k| b.get(k).copied().unwrap_or(0.0)),
                [0, 1, 2, 3].map(|k| &column((first + k).min(last))[..count]),
            );
            for (i, sum) in log_odds[..count].iter_mut().enumerate() {
                *sum = (0..4).fold(*sum, |sum, k| x[k][i].mul_add(b[k], sum));
            }
        }
        for i in 0..count.min(TILE) {
            let odds_against = exp(-log_odds[i].clamp(-300.0, 300.0));
            fitted[i] = 1.0 / (1.0 + odds_against);
            (weights[i], errors[i]) =
                (used[i] * odds_against * fitted[i] * fitted[i], used[i] * (outcomes[i] - fitted[i]));
        }

        let mut weigh = |weights: &[f64; TILE]| {
            let roots = weights.map(f64::sqrt);
            (0..=last).for_each(|j| {
                self.weighted
                    .col_as_slice_mut(j)
                    .iter_mut()
                    .zip(column(j))
                    .zip(&roots)
                    .for_each(|((out, x), root)| *out = x * root)
            });
        };
        match want {
            Want::LastRow => {
                weights.iter_mut().zip(column(last)).for_each(|(weight, g)| *weight *= g);
                (0..=last).for_each(|j| self.information[(last, j)] += dot(column(j), &weights));
            }
            Want::Information | Want::Likelihood => weigh(&weights),
            Want::Penalised(inverse) => {
                weigh(&weights);
                let (mut whitened, mut leverages) = (Mat::zeros(count, last + 1), [0.0; TILE]);
                serial_product(whitened.as_mut(), self.weighted.subrows(0, count), inverse.as_ref());
                (0..=last)
                    .for_each(|j| leverages.iter_mut().zip(whitened.col_as_slice(j)).for_each(|(h, z)| *h += z * z));
                errors
                    .iter_mut()
                    .zip(&leverages)
                    .zip(&fitted)
                    .for_each(|((error, h), fitted)| *error += h * (0.5 - fitted));
                let roots = leverages.map(|h| (1.0 + h).sqrt());
                (0..=last).for_each(|j| {
                    self.weighted.col_as_slice_mut(j).iter_mut().zip(&roots).for_each(|(x, root)| *x *= root)
                });
            }
        }
        if !matches!(want, Want::LastRow) {
            serial_lower_gram(&mut self.part, &self.weighted, count);
            (0..=last).for_each(|j| {
                add_scaled(&mut self.information.col_as_slice_mut(j)[j..], 1.0, &self.part.col_as_slice(j)[j..])
            });
        }
        self.gradient.iter_mut().enumerate().for_each(|(j, sum)| *sum += dot(column(j), &errors));
        if !matches!(want, Want::Likelihood) {
            return 0.0;
        }
        // One logarithm serves sixteen samples; their product stays far above the smallest number.
        errors
            .chunks(16)
            .map(|errors| errors.iter().map(|error| (1.0 - error.abs()).max(1e-18)).product::<f64>().ln())
            .sum()
    }

    /// Newton's step for the first `free` coefficients, and its longest entry before it was shortened.
    fn step(&self, free: usize) -> (Vec<f64>, f64) {
        let mut step = self.gradient[..free].to_vec();
        self.cholesky.solve(&mut step);
        let length = step.iter().fold(0.0f64, |length, entry| length.max(entry.abs()));
        step.iter_mut().for_each(|entry| *entry *= (LONGEST_STEP / length).min(1.0));
        (step, length)
    }

    /// Maximises the likelihood from `beta`, and says whether it converged. The first `rough` steps
    /// keep the covariates' block of `information`, which barely moves when a variant is added.
    pub fn fit(&mut self, rough: usize) -> bool {
        let mut rank = None;
        for number in 0..MOST_STEPS {
            self.pass(if number < rough { Want::LastRow } else { Want::Information });
            let (step, length) = self.step(self.beta.len());
            add_scaled(&mut self.beta, 1.0, &step);
            // Weights that vanish take a direction with them, and its coefficient then seems to rest.
            if number >= rough && *rank.get_or_insert(self.cholesky.rank()) != self.cholesky.rank() {
                return false;
            } else if number >= rough && length < SETTLED {
                return true;
            }
        }
        false
    }

    /// Maximises ln L + ½·ln det(XᵀWX) over the first `free` coefficients (Firth 1993; Heinze and
    /// Schemper 2002), and returns the maximum. `cholesky` is left as the factor of XᵀWX there.
    pub fn fit_penalised(&mut self, free: usize) -> Option<f64> {
        let size = self.beta.len();
        let objective = |newton: &mut Self| newton.pass(Want::Likelihood) + newton.cholesky.ln_det(size) / 2.0;
        let mut best = objective(self);
        for _ in 0..MOST_FIRTH_STEPS {
            let mut inverse = Mat::identity(size, size);
            (0..size).for_each(|j| self.cholesky.solve_lower(inverse.col_as_slice_mut(j)));
            let plain = self.cholesky.clone();
            self.pass(Want::Penalised(&inverse.transpose().to_owned()));
            let (mut step, mut length) = self.step(free);
            if length < 10.0 * SETTLED {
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
            best = value;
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
