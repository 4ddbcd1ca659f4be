//! P-values that do not underflow.

/// A p-value, held as its natural logarithm. NaN where no test was possible.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct PValue(f64);

impl PValue {
    /// No test was possible.
    pub const MISSING: Self = Self(f64::NAN);

    /// The p-value e^`ln`, or 1 if that is more.
    pub fn from_ln(ln: f64) -> Self {
        Self(if ln > 0.0 { 0.0 } else { ln })
    }

    /// The p-value `p`.
    pub fn new(p: f64) -> Self {
        Self::from_ln(p.ln())
    }

    /// Its natural logarithm.
    pub fn ln(self) -> f64 {
        self.0
    }

    /// −log₁₀ p.
    pub fn minus_log10(self) -> f64 {
        0.0 - self.0 * std::f64::consts::LOG10_E
    }

    /// The value itself, which is 0 below about 1e-323.
    pub fn value(self) -> f64 {
        self.0.exp()
    }

    /// Whether no test was possible.
    pub fn is_missing(self) -> bool {
        self.0.is_nan()
    }

    /// m in [1, 10) and e such that p = m·10^e.
    pub fn scientific(self) -> (f64, i64) {
        let exponent = (self.0 * std::f64::consts::LOG10_E).floor();
        ((self.0 - exponent * std::f64::consts::LN_10).exp().clamp(1.0, 10f64.next_down()), exponent as i64)
    }
}
