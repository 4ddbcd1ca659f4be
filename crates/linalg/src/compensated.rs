//! Sums of products carried to about 32 digits (Ogita, Rump and Oishi 2005).

/// A number held as the unevaluated sum `high + low`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Wide {
    pub high: f64,
    pub low: f64,
}

impl Wide {
    #[inline(always)]
    pub fn new(high: f64) -> Self {
        Self { high, low: 0.0 }
    }

    /// The sum, with the rounding error of the addition kept in `low`.
    #[inline(always)]
    pub fn plus(self, other: Wide) -> Self {
        let high = self.high + other.high;
        let taken = high - self.high;
        let error = (self.high - (high - taken)) + (other.high - taken);
        Self { high, low: self.low + other.low + error }
    }

    /// The product, with the rounding error of the multiplication kept in `low`.
    #[inline(always)]
    pub fn times(self, factor: f64) -> Self {
        let high = self.high * factor;
        Self { high, low: self.low.mul_add(factor, self.high.mul_add(factor, -high)) }
    }

    /// The same number with as much as possible in `high`.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        Self::new(self.high).plus(Self::new(self.low))
    }

    #[inline(always)]
    pub fn rounded(self) -> f64 {
        self.high + self.low
    }
}

/// A vector of [`Wide`] numbers, in two arrays so that loops over it vectorise.
pub(crate) struct WideVector {
    high: Vec<f64>,
    low: Vec<f64>,
}

impl WideVector {
    pub fn new(values: &[f64]) -> Self {
        Self { high: values.to_vec(), low: vec![0.0; values.len()] }
    }

    /// Replaces each entry by `f` of it and the matching entry of `x`.
    #[inline(always)]
    pub fn update(&mut self, x: &[f64], f: impl Fn(Wide, f64) -> Wide) {
        for ((high, low), &x) in self.high.iter_mut().zip(&mut self.low).zip(x) {
            Wide { high: *high, low: *low } = f(Wide { high: *high, low: *low }, x);
        }
    }

    #[inline(always)]
    pub fn dot(&self, x: &[f64]) -> Wide {
        const LANES: usize = 8;
        let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
        let chunks = self.high.as_chunks::<LANES>().0.iter().zip(self.low.as_chunks::<LANES>().0);
        for ((own_high, own_low), x) in chunks.zip(x.as_chunks::<LANES>().0) {
            for lane in 0..LANES {
                let term = Wide { high: own_high[lane], low: own_low[lane] }.times(x[lane]);
                Wide { high: high[lane], low: low[lane] } = Wide { high: high[lane], low: low[lane] }.plus(term);
            }
        }
        let lanes = (0..LANES).map(|lane| Wide { high: high[lane], low: low[lane] });
        let rest =
            (x.len() / LANES * LANES..x.len()).map(|i| Wide { high: self.high[i], low: self.low[i] }.times(x[i]));
        lanes.chain(rest).fold(Wide::default(), Wide::plus)
    }

    pub fn rounded(&self) -> Vec<f64> {
        self.high.iter().zip(&self.low).map(|(high, low)| high + low).collect()
    }
}
