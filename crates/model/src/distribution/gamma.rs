//! The gamma function's relatives.

pub use statrs::function::gamma::digamma;
use statrs::function::gamma::ln_gamma;

/// From here on the asymptotic series below are exact to rounding.
const LARGE: f64 = 15.0;
/// The Bernoulli numbers B₂, B₄, …
const BERNOULLI: [f64; 6] = [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0];

/// Σ weight(2k)·B₂ₖ/x²ᵏ.
fn bernoulli_series(x: f64, weight: impl Fn(f64) -> f64) -> f64 {
    let inverse_sq = 1.0 / (x * x);
    BERNOULLI.iter().enumerate().rev().fold(0.0, |sum, (k, b)| (sum + b * weight(2.0 * (k + 1) as f64)) * inverse_sq)
}

/// ln Γ(x) less Stirling's approximation to it.
pub(super) fn stirling_error(x: f64) -> f64 {
    if x >= LARGE {
        x * bernoulli_series(x, |n| 1.0 / (n * (n - 1.0)))
    } else {
        ln_gamma(x) - (x - 0.5) * x.ln() + x - statrs::consts::LN_SQRT_2PI
    }
}

/// ψ′(x) and ψ″(x), for x > 0.
fn polygammas(mut x: f64) -> (f64, f64) {
    let (mut first, mut second) = (0.0, 0.0);
    while x > 0.0 && x < LARGE {
        first += x.powi(-2);
        second -= 2.0 * x.powi(-3);
        x += 1.0;
    }
    first += (1.0 + 0.5 / x + bernoulli_series(x, |_| 1.0)) / x;
    second -= (1.0 + 1.0 / x + bernoulli_series(x, |n| n + 1.0)) / (x * x);
    (first, second)
}

/// ψ′(x), the variance of the logarithm of a gamma variable of shape x > 0.
pub fn trigamma(x: f64) -> f64 {
    polygammas(x).0
}

/// The x with ψ′(x) = `y`, by Newton's method on 1/ψ′, which is nearly linear (Smyth 2004).
pub fn trigamma_inverse(y: f64) -> f64 {
    const MOST_STEPS: usize = 100;
    let mut x = 0.5 + 1.0 / y;
    for _ in 0..MOST_STEPS {
        let (first, second) = polygammas(x);
        let step = first * (1.0 - first / y) / second;
        x += step;
        if step.abs() < 1e-12 * x {
            return x;
        }
    }
    f64::NAN
}
