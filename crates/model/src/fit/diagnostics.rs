//! Checks of a fit: influence, collinearity and unequal variance.

use eigene_linalg::dense::{select_columns, select_rows, serial_product, triangularize};
use eigene_linalg::{Mat, MatRef, map_row_blocks};

use super::Fit;
use crate::distribution::StudentT;
use crate::p_value::PValue;

/// A leverage above this is 1 but for rounding, and the row's residual says nothing.
pub(super) const FULL_LEVERAGE: f64 = 1.0 - 1e-10;
/// Variance is said to grow with the mean when the evidence has a p-value below this…
const SPREAD_LEVEL: f64 = 0.05;
/// …and the residuals at high fitted values are at least this many times as wide as at low ones.
const SPREAD_RATIO: f64 = 1.5;

/// A value for each row used. NaN where a row's leverage is 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostics {
    /// The diagonal h of the hat matrix: R's `hatvalues`.
    pub leverage: Vec<f64>,
    /// √w·e / (σ̂·√(1 − h)): R's `rstandard`.
    pub standardized: Vec<f64>,
    /// The same with σ̂ from the other rows: R's `rstudent`.
    pub studentized: Vec<f64>,
    /// How far the fit moves without the row (Cook 1977).
    pub cooks_distance: Vec<f64>,
}

/// How much the other terms widen a term's confidence region (Fox and Monette 1992), as `car::vif`.
#[derive(Debug, Clone, PartialEq)]
pub struct Inflation {
    /// The term's label.
    pub term: String,
    /// Its number of columns.
    pub df: usize,
    /// The generalised variance inflation factor. With one column it is the usual 1/(1 − R²).
    pub factor: f64,
}

/// Evidence that the residuals widen as the fitted values rise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    /// The residuals' root mean square above the mean fitted value, over that below it.
    pub ratio: f64,
    /// The test of the correlation between the size of a residual and the fitted value.
    pub p_value: PValue,
    /// Whether the response is positive and not yet a logarithm, so that taking one may help.
    pub log_may_help: bool,
}

impl Fit {
    pub(super) fn weight(&self, row: usize) -> f64 {
        self.design.weights().map_or(1.0, |weights| weights[row])
    }

    /// The kept columns of a block of X, times B.
    pub(super) fn kept_product(&self, block: &Mat<f64>, b: MatRef<f64>) -> Mat<f64> {
        let mut out = Mat::zeros(block.nrows(), b.ncols());
        let kept = (self.rank() < block.ncols()).then(|| select_columns(block.as_ref(), self.solution.qr.kept()));
        serial_product(out.as_mut(), kept.as_ref().unwrap_or(block).as_ref(), b);
        out
    }

    /// ‖xᵀB‖² for each row x of a block.
    pub(super) fn squared_lengths(&self, block: &Mat<f64>, b: MatRef<f64>) -> Vec<f64> {
        let (product, mut lengths) = (self.kept_product(block, b), vec![0.0; block.nrows()]);
        for j in 0..product.ncols() {
            lengths.iter_mut().zip(product.col_as_slice(j)).for_each(|(sum, x)| *sum += x * x);
        }
        lengths
    }

    pub(super) fn leverages(&self) -> Vec<f64> {
        let inverse = self.solution.qr.r_inverse();
        let lengths = map_row_blocks(&self.design, |_, block| self.squared_lengths(block, inverse.as_ref()));
        lengths.into_iter().flatten().enumerate().map(|(row, length)| length * self.weight(row)).collect()
    }

    /// The influence of each row.
    pub fn diagnostics(&self) -> Diagnostics {
        let (leverage, sigma, df) = (self.leverages(), self.sigma(), self.residual_df() as f64);
        let standardize = |(row, &h): (usize, &f64)| match h > FULL_LEVERAGE {
            true => f64::NAN,
            false => self.residuals()[row] * (self.weight(row) / (1.0 - h)).sqrt() / sigma,
        };
        let standardized: Vec<f64> = leverage.iter().enumerate().map(standardize).collect();
        Diagnostics {
            studentized: standardized
                .iter()
                .map(|r| if df > 1.0 { r * ((df - 1.0) / (df - r * r)).sqrt() } else { f64::NAN })
                .collect(),
            cooks_distance: standardized
                .iter()
                .zip(&leverage)
                .map(|(r, h)| r * r * h / (1.0 - h) / self.rank() as f64)
                .collect(),
            standardized,
            leverage,
        }
    }

    /// The variance inflation of each term. Empty without an intercept or with aliased columns,
    /// where it is not defined.
    pub fn variance_inflation(&self) -> Vec<Inflation> {
        let qr = &self.solution.qr;
        if !self.spec().has_intercept() || !qr.aliases().is_empty() {
            return Vec::new();
        }
        // The factor is det(V)·det(P) over the term's block of V = (XᵀX)⁻¹ and of P, the centred XᵀX.
        let (inverse, centred) = (qr.r_inverse(), qr.r().subrows(1, self.rank() - 1));
        let ln_det = |mut root: Mat<f64>| {
            triangularize(root.as_mut()).diagonal().column_vector().iter().map(|d| 2.0 * d.abs().ln()).sum::<f64>()
        };
        let inflation = |term: &crate::design::Term| {
            let places = self.places(term);
            let ln_factor = ln_det(select_rows(inverse.as_ref(), &places).transpose().to_owned())
                + ln_det(select_columns(centred, &places));
            Inflation { term: term.label().into(), df: places.len(), factor: ln_factor.exp() }
        };
        self.spec().terms().iter().map(inflation).collect()
    }

    /// Whether the variance clearly grows with the mean, by Glejser's (1969) test and a ratio of
    /// spreads, so that neither chance in a small study nor a trifle in a large one is reported.
    pub fn growing_spread(&self) -> Option<Spread> {
        if self.rank() <= self.first_slope() || self.residual_df() < 3 {
            return None;
        }
        let (fitted, n) = (self.fitted(), self.n() as f64);
        let size = |row: usize| self.residuals()[row].abs() * self.weight(row).sqrt();
        let (centre, mean_size) = (fitted.iter().sum::<f64>() / n, (0..self.n()).map(size).sum::<f64>() / n);
        let (mut xx, mut xy, mut yy, mut halves) = (0.0, 0.0, 0.0, [(0.0, 0.0); 2]);
        for (row, fitted) in fitted.iter().enumerate() {
            let (x, y) = (fitted - centre, size(row) - mean_size);
            (xx, xy, yy) = (xx + x * x, xy + x * y, yy + y * y);
            let (sum_sq, count) = &mut halves[usize::from(x > 0.0)];
            (*sum_sq, *count) = (*sum_sq + (y + mean_size).powi(2), *count + 1.0);
        }
        let ratio = f64::sqrt(halves[1].0 / halves[1].1 / (halves[0].0 / halves[0].1));
        let p_value = StudentT::new(n - 2.0).two_sided(xy * ((n - 2.0) / (xx * yy - xy * xy)).sqrt());
        let positive = self.design.response()?.iter().all(|&y| y > 0.0);
        let log_may_help = positive && self.spec().formula().log_base().is_none();
        (xy > 0.0 && ratio >= SPREAD_RATIO && p_value.value() < SPREAD_LEVEL).then_some(Spread {
            ratio,
            p_value,
            log_may_help,
        })
    }
}
