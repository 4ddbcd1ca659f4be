//! The canonical links.

/// Past this size, a linear predictor gives means that no longer differ in any way that counts.
const LARGEST_PREDICTOR: f64 = 300.0;

/// A distribution of the response, and the link from its mean to the linear predictor.
pub(crate) trait Link {
    /// What is expected of a response with this linear predictor.
    fn expected(predictor: f64) -> Expected;
}

pub(crate) struct Expected {
    pub mean: f64,
    pub variance: f64,
}

/// A response from 0 to 1, whose log odds are linear.
pub(crate) struct Logit;

/// A Poisson count, whose log mean is linear.
pub(crate) struct Log;

impl Link for Logit {
    #[inline(always)]
    fn expected(predictor: f64) -> Expected {
        let odds_against = exp(-predictor.clamp(-LARGEST_PREDICTOR, LARGEST_PREDICTOR));
        let mean = 1.0 / (1.0 + odds_against);
        Expected { mean, variance: odds_against * mean * mean }
    }
}

impl Link for Log {
    #[inline(always)]
    fn expected(predictor: f64) -> Expected {
        let mean = exp(predictor.clamp(-LARGEST_PREDICTOR, LARGEST_PREDICTOR));
        Expected { mean, variance: mean }
    }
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_vector_exponential_is_exact_to_rounding() {
        for x in (-3000..=3000).map(|i| f64::from(i) * 0.0999) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-15, "{x}");
        }
    }
}
