//! The exact test of a variant given the covariates, by the double saddlepoint approximation.
//!
//! Let T be the alternative alleles among the cases. Given the covariates' sums over the cases, the
//! law of T under no effect has no unknowns; with no covariate it is that of Fisher's exact test. Each
//! tail comes from one fit in which T is moved to half a step short of where the tail begins, so
//! that the fit is finite even where the data separate (Skovgaard 1987; Johnsen et al. 2023).

use super::moments::Sums;
use crate::distribution::{ln_add, normal_ln_upper};
use crate::irls::{Irls, Logit};
use crate::p_value::PValue;

/// The formula is 0/0 at the mean. Within this many standard deviations of it, a tail is taken as ½.
const CENTRAL: f64 = 0.05;

/// The alternative alleles among the cases.
#[derive(Debug, Clone, Copy)]
pub(super) struct CaseAlleles {
    observed: f64,
    /// Bounds on what it could be with the same cases and calls.
    least: f64,
    most: f64,
    /// The gap between its values.
    step: f64,
}

impl CaseAlleles {
    pub fn new(observed: f64, cases: f64, sums: Sums) -> Self {
        Self {
            observed,
            least: (sums.sum - 2.0 * (sums.called - cases)).max(0.0),
            most: sums.sum.min(2.0 * cases),
            step: sums.step(),
        }
    }

    /// Whether it is at a bound, where the usual fit has no finite estimate.
    pub fn separates(self) -> bool {
        !self.is_inside(0.0)
    }

    fn is_inside(self, shift: f64) -> bool {
        self.least < self.observed + shift && self.observed + shift < self.most
    }

    /// The chance that T lies as far from its mean as it does, on either side. `null_beta` is the fit
    /// of the covariates over all the samples.
    pub fn two_sided(self, irls: &mut Irls<Logit>, null_beta: &[f64]) -> Option<PValue> {
        let last = null_beta.len() - 1;
        irls.beta.copy_from_slice(null_beta);
        if !irls.fit(last) {
            // The covariates separate, so the test is given the sums that their penalised fit expects.
            irls.beta.copy_from_slice(null_beta);
            irls.likelihood();
            (0..last).for_each(|j| irls.tilt[j] = -irls.gradient[j]);
        }
        let (null, null_ln_det) = (irls.likelihood(), irls.cholesky.ln_det(last));
        let (start, excess) = (irls.beta.clone(), irls.gradient[last]);
        let mut ln_tail = |shift: f64, side: f64| {
            irls.tilt[last] = shift;
            irls.beta.copy_from_slice(&start);
            if !(self.is_inside(shift) && irls.fit(last + 1)) {
                return None;
            }
            let root = (2.0 * (irls.likelihood() - null)).max(0.0).sqrt();
            let beta = side * irls.beta[last];
            if beta <= 0.0 || root < CENTRAL {
                return Some(0.5f64.ln());
            }
            let ln_wald = (2.0 / self.step * (self.step * beta / 2.0).sinh()).ln()
                + (irls.cholesky.ln_det(last + 1) - null_ln_det) / 2.0;
            Some(normal_ln_upper(root + (ln_wald - root.ln()) / root))
        };
        let (side, steps_across) = (excess.signum(), (2.0 * excess.abs() / self.step - 1e-6).ceil());
        let near = ln_tail(-side * self.step / 2.0, side);
        // A tail that no fit reaches lies beyond what the data could give.
        let far = ln_tail(-side * self.step * (steps_across - 0.5), -side).unwrap_or(f64::NEG_INFINITY);
        irls.tilt.fill(0.0);
        near.map(|near| PValue::from_ln(ln_add(near, far)))
    }
}
