//! The incomplete beta and gamma functions, as logarithms.

use std::f64::consts::TAU;

use super::gamma::stirling_error;
use super::{Tails, ln_one_minus_exp};

/// Terms needed grow as the root of the smaller shape, so this covers any design that fits in memory.
const MOST_TERMS: u32 = 200_000;

/// a·ln(a/m) + m − a, given m − a apart so that nothing cancels (Loader 2000).
fn deviance(a: f64, m: f64, excess: f64) -> f64 {
    excess - a * if excess.abs() < 0.5 * a { (excess / a).ln_1p() } else { (m / a).ln() }
}

/// first + α₁/(β₁ + α₂/(β₂ + …)) by Lentz's method, where `term(n)` is (αₙ, βₙ).
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let (mut value, mut c, mut d) = (first, first, 0.0);
    for n in 1..MOST_TERMS {
        let (alpha, beta) = term(f64::from(n));
        (c, d) = (beta + alpha / c, 1.0 / (beta + alpha * d));
        value *= c * d;
        if (c * d - 1.0).abs() <= 2.0 * f64::EPSILON {
            return value;
        }
    }
    f64::NAN
}

/// The beta distribution with shapes a and b.
#[derive(Clone, Copy)]
pub(super) struct Beta {
    pub a: f64,
    pub b: f64,
}

impl Beta {
    /// The tails at x, given y = 1 − x to full precision. `slope` is ln(xᵃyᵇ/B(a, b)).
    pub fn ln_tails(self, x: f64, y: f64) -> Tails {
        let Self { a, b } = self;
        let n = a + b;
        if x * (b + 1.0) > y * (a + 1.0) {
            let mirrored = Self { a: b, b: a }.ln_lower_first(y, x, n);
            return Tails { lower: mirrored.upper, upper: mirrored.lower, ..mirrored };
        }
        self.ln_lower_first(x, y, n)
    }

    /// The continued fraction of DiDonato and Morris (1992), whose terms do not cancel at large shapes.
    fn ln_lower_first(self, x: f64, y: f64, n: f64) -> Tails {
        let Self { a, b } = self;
        let lambda = a * y - b * x;
        let slope = 0.5 * (a * b / (TAU * n)).ln() + stirling_error(n)
            - stirling_error(a)
            - stirling_error(b)
            - deviance(a, n * x, -lambda)
            - deviance(b, n * y, lambda);
        let fraction = continued_fraction(a / (a + 1.0) * (lambda + 1.0), |k| {
            let shared = k * (b - k) * x / (a + 2.0 * k - 1.0);
            let alpha = (a + k - 1.0) * (n + k - 1.0) * x / (a + 2.0 * k - 1.0) * shared;
            (alpha, k + shared + (a + k) / (a + 2.0 * k + 1.0) * (lambda + 1.0 + k * (1.0 + y)))
        });
        let lower = slope - fraction.ln();
        Tails { lower, upper: ln_one_minus_exp(lower), slope }
    }
}

/// The tails at x of the gamma distribution with shape a.
pub(super) fn ln_gamma_tails(a: f64, x: f64) -> Tails {
    let slope = 0.5 * (a / TAU).ln() - stirling_error(a) - deviance(a, x, x - a);
    if x > a + 1.0 {
        let upper = slope - continued_fraction(x + 1.0 - a, |k| (k * (a - k), x + 1.0 - a + 2.0 * k)).ln();
        Tails { lower: ln_one_minus_exp(upper), upper, slope }
    } else {
        let terms = (1..MOST_TERMS).scan(1.0, |term, k| {
            *term *= x / (a + f64::from(k));
            Some(*term)
        });
        let lower = slope + (terms.take_while(|&term| term > 1e-18).sum::<f64>().ln_1p() - a.ln());
        Tails { lower, upper: ln_one_minus_exp(lower), slope }
    }
}
