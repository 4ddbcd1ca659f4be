//! The standard normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, SQRT_2};

use statrs::function::erf::erfc_inv;

use super::incomplete::ln_gamma_tails;

/// ln P(Z > z).
pub fn normal_ln_upper(z: f64) -> f64 {
    /// Beyond this the tail nears the smallest `f64`.
    const FAR: f64 = 30.0;
    if z < 0.0 {
        (-0.5 * libm::erfc(-z * FRAC_1_SQRT_2)).ln_1p()
    } else if z > FAR && z.is_finite() {
        ln_gamma_tails(0.5, z * z / 2.0).upper - LN_2
    } else {
        (0.5 * libm::erfc(z * FRAC_1_SQRT_2)).ln()
    }
}

/// The z with P(Z < z) = `p`.
pub fn normal_quantile(p: f64) -> f64 {
    0.0 - SQRT_2 * erfc_inv(2.0 * p)
}
