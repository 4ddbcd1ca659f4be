//! Adjusting p-values for the number of tests.

use crate::p_value::PValue;
use crate::quantile::order;

/// A correction for many tests, as in R's `p.adjust`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Adjustment {
    /// Controls the false discovery rate (Benjamini and Hochberg 1995).
    #[default]
    BenjaminiHochberg,
    /// The same under any dependence (Benjamini and Yekutieli 2001).
    BenjaminiYekutieli,
    /// Controls the chance of any false discovery (Holm 1979).
    Holm,
    /// The same, more cautiously: each p times the number of tests.
    Bonferroni,
    /// Leaves the p-values as they are.
    None,
}

impl Adjustment {
    /// The adjusted p-values, in the same order. Missing ones stay missing and are not counted.
    pub fn apply(self, p_values: &[PValue]) -> Vec<PValue> {
        let mut logs: Vec<f64> = p_values.iter().map(|p| p.ln()).collect();
        let mut sorted = order(&logs);
        sorted.retain(|&place| !logs[place].is_nan());
        let tests = sorted.len() as f64;
        match self {
            Self::None => {}
            Self::Bonferroni => logs.iter_mut().for_each(|ln| *ln += tests.ln()),
            Self::Holm => {
                let mut highest = f64::NEG_INFINITY;
                for (smaller, &place) in sorted.iter().enumerate() {
                    highest = highest.max(logs[place] + (tests - smaller as f64).ln());
                    logs[place] = highest;
                }
            }
            Self::BenjaminiHochberg | Self::BenjaminiYekutieli => {
                let harmonic = || (1..=sorted.len()).map(|rank| 1.0 / rank as f64).sum();
                let factor = tests * if self == Self::BenjaminiYekutieli { harmonic() } else { 1.0 };
                let mut lowest = f64::INFINITY;
                for (smaller, &place) in sorted.iter().enumerate().rev() {
                    lowest = lowest.min(logs[place] + (factor / (smaller + 1) as f64).ln());
                    logs[place] = lowest;
                }
            }
        }
        logs.into_iter().map(PValue::from_ln).collect()
    }
}
