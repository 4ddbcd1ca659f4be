//! The studentized range, behind Tukey's test of all pairs.

use std::collections::HashMap;

use statrs::consts::LN_SQRT_2PI;

use super::gamma::stirling_error;
use super::{StudentT, ln_add, ln_one_minus_exp, normal_ln_upper};

/// Terms this far below a sum, in natural logarithms, no longer change it.
const NEGLIGIBLE: f64 = 40.0;

/// The range of some normal means over an independent estimate of their standard error.
///
/// The tail is a double integral of smooth functions that vanish at both ends, for which the
/// trapezoid rule converges geometrically. Inner integrals lie on one grid and are remembered.
#[derive(Debug, Clone)]
pub struct StudentizedRange {
    means: f64,
    df: f64,
    /// The grid's spacing, in the logarithm of the range.
    step: f64,
    range_tails: HashMap<i64, f64>,
}

impl StudentizedRange {
    /// The distribution for this many means (two or more) and finite residual degrees of freedom.
    pub fn new(means: usize, df: f64) -> Self {
        Self { means: means as f64, df, step: (0.3 / df.sqrt()).min(0.04), range_tails: HashMap::new() }
    }

    /// ln P(Q > q).
    pub fn ln_upper(&mut self, q: f64) -> f64 {
        if !(q > 0.0 && q.is_finite() && self.df > 0.0) {
            return if q == 0.0 { 0.0 } else { f64::NAN };
        }
        let half = self.df / 2.0;
        let constant = (2.0 * self.step * half.sqrt()).ln() - LN_SQRT_2PI - stirling_error(half);
        let peak = ((q.ln() - 0.5 * (q * q / (2.0 * self.df)).ln_1p()) / self.step) as i64;
        let mut sum = f64::NEG_INFINITY;
        for (mut node, direction) in [(peak, 1), (peak - 1, -1)] {
            loop {
                let ln_range = node as f64 * self.step;
                let ln_variance = 2.0 * (ln_range - q.ln());
                let tail = *self.range_tails.entry(node).or_insert_with(|| ln_range_upper(self.means, ln_range.exp()));
                let term = tail + half * (ln_variance - ln_variance.exp_m1());
                if !term.is_finite() || term < sum - NEGLIGIBLE {
                    break;
                }
                (sum, node) = (ln_add(sum, term), node + direction);
            }
        }
        (sum + constant).min(0.0)
    }

    /// The q with P(Q > q) = `p`.
    pub fn upper_quantile(&mut self, p: f64) -> f64 {
        // One pair alone and Bonferroni's bound on all pairs lie to either side.
        let for_pairs =
            |pairs: f64| std::f64::consts::SQRT_2 * StudentT::new(self.df).upper_quantile(p / (2.0 * pairs));
        let (mut low, mut high) = (for_pairs(1.0), for_pairs(self.means * (self.means - 1.0) / 2.0));
        while high - low > 1e-13 * high {
            let middle = (low + high) / 2.0;
            *if self.ln_upper(middle) > p.ln() { &mut low } else { &mut high } = middle;
        }
        high
    }
}

/// ln P(range of k standard normals > w): the largest is at z, and not all others are within w of it.
fn ln_range_upper(k: f64, w: f64) -> f64 {
    const STEP: f64 = 0.1;
    const REACH: i32 = 90;
    let term = |z: f64| {
        let ln_below = normal_ln_upper(-z);
        let ln_far = (normal_ln_upper(w - z) - ln_below).min(0.0);
        let ln_any_far = if ln_far < -NEGLIGIBLE {
            (k - 1.0).ln() + ln_far
        } else {
            ln_one_minus_exp((k - 1.0) * ln_one_minus_exp(ln_far))
        };
        (k - 1.0) * ln_below + ln_any_far - z * z / 2.0
    };
    (-REACH..=REACH).map(|node| term(w / 2.0 + f64::from(node) * STEP)).fold(f64::NEG_INFINITY, ln_add)
        + (k * STEP).ln()
        - LN_SQRT_2PI
}
