//! Centring and scaling a row.

/// How a variant, or a row of a matrix, is standardised: x becomes (x − centre)·factor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scaling {
    /// The value that becomes 0. For a variant it is twice the frequency of the alternative allele.
    pub centre: f64,
    /// What the centred value is multiplied by.
    pub factor: f64,
}

impl Scaling {
    /// What a value becomes. A missing one becomes 0.
    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        if value.is_nan() { 0.0 } else { (value - self.centre) * self.factor }
    }

    /// What each code of a [`Call`](crate::genotype::Call) becomes.
    pub fn of_calls(self) -> [f64; 4] {
        [self.apply(0.0), self.apply(1.0), self.apply(2.0), 0.0]
    }

    /// The same scaling for a variant that counts the other allele.
    pub fn for_other_allele(self) -> Self {
        Self { centre: 2.0 - self.centre, factor: -self.factor }
    }
}
