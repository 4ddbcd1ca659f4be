//! Distributions that hold at any degrees of freedom and in the far tails.
//!
//! statrs supplies the special functions. Tails are computed here, as logarithms, because its own
//! underflow to 0 and lose digits at large degrees of freedom. Invalid input gives NaN.

mod gamma;
mod incomplete;
mod normal;
mod studentized_range;

pub use gamma::{digamma, trigamma, trigamma_inverse};
use incomplete::{Beta, ln_gamma_tails};
pub use normal::{normal_ln_upper, normal_quantile};
pub use studentized_range::StudentizedRange;

use crate::p_value::PValue;

/// Student's t. Infinite degrees of freedom give the normal.
#[derive(Debug, Clone, Copy)]
pub struct StudentT {
    df: f64,
}

impl StudentT {
    /// The distribution with `df` degrees of freedom.
    pub fn new(df: f64) -> Self {
        Self { df }
    }

    /// P(|T| > |t|).
    pub fn two_sided(self, t: f64) -> PValue {
        /// The first terms in u² of (sinh(u/2) / (u/2))^−½.
        const SERIES: [f64; 4] = [-1.0 / 48.0, 1.0 / 2560.0, -61.0 / 7_741_440.0, 1261.0 / 7_431_782_400.0];
        let u = (t * t / self.df).ln_1p();
        let rate = self.df / 2.0 - 0.25;
        let x = rate * u;
        if !(self.df >= 100.0 && u < 0.15 && x < 500.0) {
            return PValue::from_ln(FisherF::new(1.0, self.df).ln_upper(t * t));
        }
        // In u the density is e^(−rate·u)·u^−½ times that series, so the tail is a short sum of
        // incomplete gamma functions (DiDonato and Morris 1992). This is many times faster than the
        // continued fraction, and within these bounds as exact.
        let root = x.sqrt();
        let (mut part, mut edge) = (libm::erfc(root), root * (-x).exp() / std::f64::consts::PI.sqrt());
        let (mut tail, mut total, mut whole, mut shape, mut power) = (part, 1.0, 1.0, 0.5, 1.0);
        let step = 1.0 / (rate * rate);
        for coefficient in SERIES {
            for _ in 0..2 {
                (part, whole, edge, shape) = (shape * part + edge, shape * whole, edge * x, shape + 1.0);
            }
            power *= step;
            tail += coefficient * power * part;
            total += coefficient * power * whole;
        }
        PValue::new(tail / total)
    }

    /// ln P(T > t).
    pub fn ln_upper(self, t: f64) -> f64 {
        let ln_half_tail = self.two_sided(t).ln() - std::f64::consts::LN_2;
        if t >= 0.0 { ln_half_tail } else { ln_one_minus_exp(ln_half_tail) }
    }

    /// The t with P(T > t) = `p`.
    pub fn upper_quantile(self, p: f64) -> f64 {
        let size = self.two_sided_quantile(PValue::new(2.0 * p.min(1.0 - p)));
        if p > 0.5 { -size } else { size }
    }

    /// The positive t with P(|T| > t) = `p`.
    pub fn two_sided_quantile(self, p: PValue) -> f64 {
        FisherF::new(1.0, self.df).upper_quantile(p.ln()).sqrt()
    }
}

/// Fisher's F. An infinite denominator gives χ²/df.
#[derive(Debug, Clone, Copy)]
pub struct FisherF {
    numerator: f64,
    denominator: f64,
}

/// The logarithms of both tails at a point x, and of x times the density there.
#[derive(Debug, Clone, Copy)]
struct Tails {
    lower: f64,
    upper: f64,
    slope: f64,
}

impl FisherF {
    /// The distribution with these degrees of freedom.
    pub fn new(numerator: f64, denominator: f64) -> Self {
        Self { numerator, denominator }
    }

    fn tails(self, f: f64) -> Tails {
        let scaled = self.numerator * f;
        if !(self.numerator > 0.0 && self.denominator > 0.0 && f >= 0.0) {
            Tails { lower: f64::NAN, upper: f64::NAN, slope: f64::NAN }
        } else if scaled == 0.0 {
            Tails { lower: f64::NEG_INFINITY, upper: 0.0, slope: f64::NEG_INFINITY }
        } else if scaled.is_infinite() {
            Tails { lower: 0.0, upper: f64::NEG_INFINITY, slope: f64::NEG_INFINITY }
        } else if self.denominator.is_infinite() {
            ln_gamma_tails(self.numerator / 2.0, scaled / 2.0)
        } else {
            let total = scaled + self.denominator;
            Beta { a: self.numerator / 2.0, b: self.denominator / 2.0 }
                .ln_tails(scaled / total, self.denominator / total)
        }
    }

    /// ln P(F > f).
    pub fn ln_upper(self, f: f64) -> f64 {
        self.tails(f).upper
    }

    /// The density at `f`.
    pub fn density(self, f: f64) -> f64 {
        self.tails(f).slope.exp() / f
    }

    /// The f with ln P(F > f) = `ln_p`.
    pub fn upper_quantile(self, ln_p: f64) -> f64 {
        /// Ample for steps of at most `LONGEST_STEP` across the range of an `f64`.
        const MOST_STEPS: usize = 400;
        const LONGEST_STEP: f64 = 4.0;
        if ln_p == 0.0 || ln_p == f64::NEG_INFINITY {
            return ln_p.abs();
        }
        // The logarithm of either tail is concave in ln f, so Newton's method converges from any
        // start. The smaller tail is the one that keeps its digits.
        let ln_lower = ln_one_minus_exp(ln_p);
        let mut ln_f = 0.0f64;
        for _ in 0..MOST_STEPS {
            let Tails { lower, upper, slope } = self.tails(ln_f.exp());
            let step = if ln_p < ln_lower {
                (upper - ln_p) * (upper - slope).exp()
            } else {
                (ln_lower - lower) * (lower - slope).exp()
            };
            ln_f += step.clamp(-LONGEST_STEP, LONGEST_STEP);
            if step.abs() < 1e-9 || step.is_nan() {
                return ln_f.exp();
            }
        }
        f64::NAN
    }
}

/// P(χ² > `statistic`) on `df` degrees of freedom.
pub fn chi_square_tail(statistic: f64, df: f64) -> PValue {
    if df == 1.0 {
        return PValue::from_ln(normal_ln_upper(statistic.sqrt()) + std::f64::consts::LN_2);
    }
    PValue::from_ln(FisherF::new(df, f64::INFINITY).ln_upper(statistic / df))
}

/// ln(1 − eˣ) for x ≤ 0 (Mächler 2012).
fn ln_one_minus_exp(x: f64) -> f64 {
    if x > -std::f64::consts::LN_2 { (-x.exp_m1()).ln() } else { (-x.exp()).ln_1p() }
}

/// ln(eᵃ + eᵇ).
pub(crate) fn ln_add(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}
