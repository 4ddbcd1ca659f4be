//! The results of t and F tests.

use crate::distribution::{FisherF, StudentT};
use crate::error::{Error, refuse};
use crate::p_value::PValue;

/// The level of tests; intervals cover 1 − α. The default is 0.05.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Alpha(f64);

impl Alpha {
    /// Checks that the level is above 0 and at most ½. More is nearly always a confidence level
    /// given by mistake.
    pub fn new(level: f64) -> Result<Self, Error> {
        if !(level > 0.0 && level <= 0.5) {
            refuse!("alpha must be above 0 and at most 0.5; for 95% intervals it is 0.05");
        }
        Ok(Self(level))
    }

    /// The level.
    pub fn get(self) -> f64 {
        self.0
    }

    /// How many standard errors an interval reaches to each side.
    pub fn multiplier(self, df: f64) -> f64 {
        StudentT::new(df).upper_quantile(self.0 / 2.0)
    }
}

impl Default for Alpha {
    fn default() -> Self {
        Self(0.05)
    }
}

/// An estimate with its two-sided t test and interval. What the data cannot give is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The estimate.
    pub estimate: f64,
    /// Its standard error.
    pub std_error: f64,
    /// t.
    pub statistic: f64,
    /// The degrees of freedom of t.
    pub df: f64,
    /// The two-sided p-value.
    pub p_value: PValue,
    /// The interval's lower end.
    pub conf_low: f64,
    /// Its upper end.
    pub conf_high: f64,
    /// The same on the original scale, if the response is a logarithm.
    pub fold_change: Option<FoldChange>,
}

/// A difference of logarithms as a ratio. For a single mean, it is the geometric mean.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FoldChange {
    /// The ratio.
    pub estimate: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// What turns an estimate and its standard error into an [`Estimate`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Inference {
    pub df: f64,
    pub multiplier: f64,
    pub log_base: Option<f64>,
}

impl Inference {
    pub fn new(df: f64, alpha: Alpha, log_base: Option<f64>) -> Self {
        Self { df, multiplier: alpha.multiplier(df), log_base }
    }

    /// Tests against the value `null`.
    pub fn test(self, estimate: f64, std_error: f64, null: f64) -> Estimate {
        let statistic = if std_error > 0.0 { (estimate - null) / std_error } else { f64::NAN };
        let (conf_low, conf_high) = (estimate - self.multiplier * std_error, estimate + self.multiplier * std_error);
        let ratios = |base: f64| FoldChange {
            estimate: base.powf(estimate),
            low: base.powf(conf_low),
            high: base.powf(conf_high),
        };
        let p_value = StudentT::new(self.df).two_sided(statistic);
        Estimate {
            estimate,
            std_error,
            statistic,
            df: self.df,
            p_value,
            conf_low,
            conf_high,
            fold_change: self.log_base.map(ratios),
        }
    }
}

/// An F test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FTest {
    /// F.
    pub statistic: f64,
    /// The numerator's degrees of freedom.
    pub df: usize,
    /// The denominator's.
    pub df_residual: f64,
    /// The upper tail.
    pub p_value: PValue,
}

impl FTest {
    pub(crate) fn new(statistic: f64, df: usize, df_residual: f64) -> Self {
        let statistic = if statistic.is_finite() { statistic } else { f64::NAN };
        Self {
            statistic,
            df,
            df_residual,
            p_value: PValue::from_ln(FisherF::new(df as f64, df_residual).ln_upper(statistic)),
        }
    }
}
