//! Logistic regression under Firth's penalty, whose estimates are always finite.

use eigene_linalg::Mat;
use eigene_linalg::dense::add_scaled;

use super::link::Logit;
use super::solver::{Irls, SETTLED, Want};

/// The penalised fit always has a maximum, but nears it more slowly than the plain one.
const MOST_STEPS: usize = 200;
/// It has converged when the next step moves no coefficient by more than this.
const FIRTH_SETTLED: f64 = 3e-6;

/// The responses and their prior weights must all be 0 or 1.
impl Irls<'_, Logit> {
    /// The log likelihood at `beta`, where it also leaves the gradient and the information.
    pub fn likelihood(&mut self) -> f64 {
        self.pass(Want::Likelihood)
    }

    fn penalised_likelihood(&mut self) -> f64 {
        self.likelihood() + self.cholesky.ln_det(self.beta.len()) / 2.0
    }

    /// Maximises ln L + ½·ln det(XᵀWX) over the first `free` coefficients (Firth 1993; Heinze and
    /// Schemper 2002), and returns the maximum. `cholesky` is left as the factor of XᵀWX there.
    pub fn fit_penalised(&mut self, free: usize) -> Option<f64> {
        let size = self.beta.len();
        let mut best = self.penalised_likelihood();
        let mut last_length = 0.0;
        for _ in 0..MOST_STEPS {
            let mut inverse = Mat::identity(size, size);
            for j in 0..size {
                self.cholesky.solve_lower(inverse.col_as_slice_mut(j));
            }
            let plain = self.cholesky.clone();
            self.pass(Want::Penalised(&inverse.transpose().to_owned()));
            let (mut step, whole_length) = self.step(free);
            if whole_length < FIRTH_SETTLED {
                self.cholesky = plain;
                return Some(best);
            }
            add_scaled(&mut self.beta, 1.0, &step);
            let mut value = self.penalised_likelihood();
            let mut length = whole_length;
            while (value < best - 1e-9 || self.cholesky.rank() < plain.rank()) && length > SETTLED {
                for entry in &mut step {
                    *entry /= 2.0;
                }
                length /= 2.0;
                add_scaled(&mut self.beta, -1.0, &step);
                value = self.penalised_likelihood();
            }
            // Steps shrink by a steady ratio, which tells the length of the next without a pass.
            if length * length < FIRTH_SETTLED * last_length && value >= best && length == whole_length {
                return Some(value);
            }
            best = value;
            last_length = whole_length;
        }
        None
    }
}
