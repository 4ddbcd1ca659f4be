//! Standard errors that allow each row its own variance.

use eigene_linalg::dense::{product, select_columns};
use eigene_linalg::weighted_triangle;

use super::Fit;
use super::diagnostics::FULL_LEVERAGE;
use crate::error::{Error, refuse};

/// The estimate of Cov(β̂).
///
/// The robust ones are (XᵀX)⁻¹·Xᵀ·diag(ω)·X·(XᵀX)⁻¹ with ω from the squared residuals e² and
/// leverages h (White 1980; MacKinnon and White 1985), as in `sandwich::vcovHC`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Errors {
    /// σ̂²(XᵀX)⁻¹.
    #[default]
    Classical,
    /// ω = e².
    Hc0,
    /// ω = e²·n/(n − p).
    Hc1,
    /// ω = e²/(1 − h).
    Hc2,
    /// ω = e²/(1 − h)².
    Hc3,
}

impl Fit {
    /// The same fit with another kind of standard errors, which every test then uses.
    pub fn with_errors(mut self, errors: Errors) -> Result<Self, Error> {
        let inverse = self.solution.qr.r_inverse();
        self.errors = errors;
        if errors == Errors::Classical {
            (self.covariance_root, self.covariance_scale) = (inverse, self.sigma().powi(2));
            return Ok(self);
        }
        let leverages = self.leverages();
        let alone: Vec<usize> =
            (0..self.n()).filter(|&i| leverages[i] > FULL_LEVERAGE).map(|i| self.design.rows()[i]).collect();
        if !alone.is_empty() {
            let rows = self.design.frame().describe_rows(&alone);
            refuse!(
                "robust errors cannot be estimated: the model fits {rows} exactly (leverage 1), as it does a level with one row"
            );
        }
        let inflation = |leverage: f64| match errors {
            Errors::Classical | Errors::Hc0 => 1.0,
            Errors::Hc1 => self.n() as f64 / self.residual_df() as f64,
            Errors::Hc2 => 1.0 / (1.0 - leverage),
            Errors::Hc3 => (1.0 - leverage).powi(-2),
        };
        let omega: Vec<f64> =
            (0..self.n()).map(|i| (self.weight(i) * self.residuals()[i]).powi(2) * inflation(leverages[i])).collect();
        let meat = select_columns(weighted_triangle(&self.design, &omega).as_ref(), self.solution.qr.kept());
        self.covariance_root = product(inverse.as_ref(), product(meat.as_ref(), inverse.as_ref()).transpose());
        self.covariance_scale = 1.0;
        Ok(self)
    }
}
