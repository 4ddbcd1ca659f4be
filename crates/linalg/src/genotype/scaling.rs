//! Centring and scaling a variant.

/// How one variant is standardised: a call g becomes (g − mean)·factor, and a missing call 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scaling {
    /// The dosage that becomes 0.
    pub mean: f64,
    /// What the centred dosage is multiplied by.
    pub factor: f64,
    /// The share of missing calls. It chooses the method, so an estimate will do, but it may be
    /// 0 only if no call is missing.
    pub missing_rate: f64,
}

impl Scaling {
    /// What each code of a [`Call`](super::Call) becomes.
    pub fn values(self) -> [f64; 4] {
        let value = |dosage: f64| (dosage - self.mean) * self.factor;
        [value(0.0), value(1.0), value(2.0), 0.0]
    }
}
