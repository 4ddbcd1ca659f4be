//! The least-squares fit of one response, and inference from it.

mod anova;
mod diagnostics;
mod matrix_form;
mod prediction;
mod robust;

pub use anova::{AnovaRow, AnovaType, ModelComparison};
pub use diagnostics::{Diagnostics, Inflation, Spread};
use eigene_linalg::dense::{self, column, column_mut, dot, product};
use eigene_linalg::{LeastSquares, Mat, MatRef, OrderedQr};
pub use matrix_form::MatrixForm;
pub use prediction::Prediction;
pub use robust::Errors;

use crate::adjust::Adjustment;
use crate::contrast::{Contrast, Family};
use crate::design::{Design, DesignSpec};
use crate::distribution::StudentizedRange;
use crate::error::{Error, refuse};
use crate::estimate::{Alpha, Estimate, FTest, Inference};
use crate::p_value::PValue;

/// Residuals below this share of the response are its own rounding, so the fit is perfect.
const PERFECT: f64 = 1e-16;

/// A linear model fitted by (weighted) least squares, as R's `lm` fits it.
///
/// β̂ = (XᵀWX)⁻¹XᵀWy and σ̂² = eᵀWe/(n − p), where p counts the columns that are not aliased.
#[derive(Debug, Clone)]
pub struct Fit {
    design: Design,
    solution: LeastSquares,
    errors: Errors,
    /// S with Cov(β̂) = scale·S·Sᵀ: a row for each kept column.
    covariance_root: Mat<f64>,
    /// σ̂² for classical errors, 1 for robust ones.
    covariance_scale: f64,
}

/// A column of the design that was left out because it repeats others.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AliasedColumn<'a> {
    /// Its name.
    pub name: &'a str,
    /// The columns that it is a combination of. None if it is all zeros.
    pub repeats: Vec<&'a str>,
}

/// How the tests and intervals of a family of pairs allow for their number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PairAdjustment {
    /// By the studentized range (Tukey 1949; Kramer 1956).
    #[default]
    Tukey,
    /// Holm's p-values, with Bonferroni's intervals.
    Holm,
    /// Not at all.
    None,
}

impl Fit {
    /// Fits the design's response, with classical standard errors.
    pub fn new(design: Design) -> Result<Self, Error> {
        let Some(response) = design.response() else { refuse!("the formula needs a response on the left of `~`") };
        let shifted: Option<Vec<f64>> =
            design.offset().map(|offset| response.iter().zip(offset).map(|(y, offset)| y - offset).collect());
        let solution = LeastSquares::solve(&design, shifted.as_deref().unwrap_or(response), design.weights());
        if !(solution.residual_sum_sq.is_finite() && solution.qr.r().is_all_finite()) {
            refuse!("the values are too large to fit; rescale them");
        }
        let covariance_root = solution.qr.r_inverse();
        let mut fit = Self { design, solution, errors: Errors::Classical, covariance_root, covariance_scale: 0.0 };
        if fit.solution.residual_sum_sq
            <= PERFECT.powi(2) * fit.effects().iter().map(|effect| effect * effect).sum::<f64>()
        {
            fit.solution.residual_sum_sq = 0.0;
            fit.solution.residuals.fill(0.0);
        }
        fit.covariance_scale = fit.sigma().powi(2);
        Ok(fit)
    }

    /// The design.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// What the design's columns mean.
    pub fn spec(&self) -> &DesignSpec {
        self.design.spec()
    }

    /// The kind of standard errors.
    pub fn errors(&self) -> Errors {
        self.errors
    }

    /// The number of rows used.
    pub fn n(&self) -> usize {
        self.solution.residuals.len()
    }

    /// The number of coefficients estimated.
    pub fn rank(&self) -> usize {
        self.solution.qr.rank()
    }

    /// n − p.
    pub fn residual_df(&self) -> usize {
        self.n() - self.rank()
    }

    /// eᵀWe.
    pub fn residual_sum_sq(&self) -> f64 {
        self.solution.residual_sum_sq
    }

    /// σ̂, which is NaN with no residual degrees of freedom.
    pub fn sigma(&self) -> f64 {
        if self.residual_df() == 0 { f64::NAN } else { (self.residual_sum_sq() / self.residual_df() as f64).sqrt() }
    }

    /// y − ŷ for each row used.
    pub fn residuals(&self) -> &[f64] {
        &self.solution.residuals
    }

    /// ŷ for each row used.
    pub fn fitted(&self) -> Vec<f64> {
        self.design.response().unwrap_or_default().iter().zip(self.residuals()).map(|(y, e)| y - e).collect()
    }

    /// Qᵀy: what each kept column adds to the fit, given those before it.
    fn effects(&self) -> Vec<f64> {
        product(self.solution.qr.r(), column(&self.solution.coefficients)).col_as_slice(0).to_vec()
    }

    fn first_slope(&self) -> usize {
        usize::from(self.spec().has_intercept()).min(self.rank())
    }

    /// The share of the variation that is explained: about the mean, or about 0 with no intercept.
    pub fn r_squared(&self) -> f64 {
        let explained = self.effects()[self.first_slope()..].iter().fold(0.0, |sum, effect| sum + effect * effect);
        explained / (explained + self.residual_sum_sq())
    }

    /// R² allowing for the number of coefficients.
    pub fn adjusted_r_squared(&self) -> f64 {
        1.0 - (1.0 - self.r_squared()) * (self.n() - self.first_slope()) as f64 / self.residual_df() as f64
    }

    /// The test that every coefficient but the intercept is 0, if there is any.
    pub fn overall_test(&self) -> Option<FTest> {
        let (first, r) = (self.first_slope(), self.solution.qr.r());
        (first < self.rank()).then(|| self.f_test(self.wald(r.subrows(first, self.rank() - first), 0)))
    }

    fn inference(&self, alpha: Alpha) -> Inference {
        Inference::new(self.residual_df() as f64, alpha, self.spec().formula().log_base())
    }

    /// The test of each column's coefficient; `None` where the column is aliased.
    pub fn coefficients(&self, alpha: Alpha) -> Vec<Option<Estimate>> {
        let inference = self.inference(alpha);
        let mut estimates = vec![None; self.spec().column_names().len()];
        for (place, &column) in self.solution.qr.kept().iter().enumerate() {
            let std_error = self.covariance_scale.sqrt() * self.covariance_root.row(place).norm_l2();
            let log_base = inference.log_base.filter(|_| place >= self.first_slope());
            estimates[column] =
                Some(Inference { log_base, ..inference }.test(self.solution.coefficients[place], std_error, 0.0));
        }
        estimates
    }

    /// Cov(β̂), with a row and a column for each column of the design; NaN where one is aliased.
    pub fn covariance(&self) -> Mat<f64> {
        let (kept, columns) = (dense::gram(self.covariance_root.transpose()), self.spec().column_names().len());
        let places: Vec<Option<usize>> =
            (0..columns).map(|column| self.solution.qr.kept().binary_search(&column).ok()).collect();
        Mat::from_fn(columns, columns, |i, j| {
            places[i].zip(places[j]).map_or(f64::NAN, |at| self.covariance_scale * kept[at])
        })
    }

    /// The columns that were left out.
    pub fn aliased(&self) -> Vec<AliasedColumn<'_>> {
        let name = |column: usize| self.spec().column_names()[column].as_str();
        let aliases = self.solution.qr.aliases().iter();
        aliases
            .map(|alias| AliasedColumn {
                name: name(alias.column),
                repeats: alias.combination.iter().map(|&(k, _)| name(k)).collect(),
            })
            .collect()
    }

    /// The entries of l for the kept columns, if lᵀβ can be estimated.
    fn estimable(&self, contrast: &Contrast) -> Result<Vec<f64>, Error> {
        self.design.require_estimable(&self.solution.qr, &contrast.label, &contrast.coefficients)?;
        Ok(self.solution.qr.kept().iter().map(|&column| contrast.coefficients[column]).collect())
    }

    fn test_with(&self, contrast: &Contrast, inference: Inference) -> Result<Estimate, Error> {
        let l = self.estimable(contrast)?;
        let mut spread = vec![0.0; self.covariance_root.ncols()];
        for (row, weight) in self.covariance_root.row_iter().zip(&l).filter(|(_, weight)| **weight != 0.0) {
            spread.iter_mut().zip(row.iter()).for_each(|(sum, entry)| *sum += weight * entry);
        }
        let std_error = (self.covariance_scale * dot(&spread, &spread)).sqrt();
        Ok(inference.test(dot(&l, &self.solution.coefficients) + contrast.offset, std_error, 0.0))
    }

    /// lᵀβ̂, its standard error √(lᵀ·Cov(β̂)·l), and its t test.
    pub fn test(&self, contrast: &Contrast, alpha: Alpha) -> Result<Estimate, Error> {
        self.test_with(contrast, self.inference(alpha))
    }

    /// The pairs of a family, with p-values and intervals that hold for all of them together.
    /// A pair that cannot be estimated gives its reason.
    pub fn test_pairs(
        &self,
        family: &Family,
        adjustment: PairAdjustment,
        alpha: Alpha,
    ) -> Vec<Result<Estimate, Error>> {
        use std::f64::consts::SQRT_2;
        let mut inference = self.inference(alpha);
        let mut range = StudentizedRange::new(family.means, inference.df);
        let estimable =
            family.pairs.iter().filter(|pair| self.solution.qr.obstacle_to(&pair.coefficients).is_none()).count();
        match (adjustment, Alpha::new(alpha.get() / estimable as f64)) {
            (PairAdjustment::Tukey, Ok(_)) => inference.multiplier = range.upper_quantile(alpha.get()) / SQRT_2,
            (PairAdjustment::Holm, Ok(each)) => inference.multiplier = each.multiplier(inference.df),
            _ => {}
        }
        let mut results: Vec<_> = family.pairs.iter().map(|pair| self.test_with(pair, inference)).collect();
        let tests = results.iter().flatten();
        let adjusted: Vec<PValue> = match adjustment {
            PairAdjustment::Tukey => {
                tests.map(|test| PValue::from_ln(range.ln_upper(SQRT_2 * test.statistic.abs()))).collect()
            }
            PairAdjustment::Holm => Adjustment::Holm.apply(&tests.map(|test| test.p_value).collect::<Vec<_>>()),
            PairAdjustment::None => return results,
        };
        results.iter_mut().flatten().zip(adjusted).for_each(|(test, p_value)| test.p_value = p_value);
        results
    }

    /// The F test that all these contrasts are 0. One that follows from the others adds nothing.
    pub fn test_jointly(&self, contrasts: &[Contrast]) -> Result<FTest, Error> {
        if let Some(shifted) = contrasts.iter().find(|contrast| contrast.offset != 0.0) {
            refuse!("`{}` includes the offset, so it cannot be part of a joint test", shifted.label);
        }
        let rows: Vec<Vec<f64>> =
            contrasts.iter().map(|contrast| self.estimable(contrast)).collect::<Result<_, _>>()?;
        Ok(self.f_test(self.wald(Mat::from_fn(rows.len(), self.rank(), |i, j| rows[i][j]).as_ref(), 0)))
    }

    /// Wald's statistic for Lβ = 0, less that for its first `given` rows alone.
    fn wald(&self, l: MatRef<f64>, given: usize) -> Wald {
        let qr = OrderedQr::new(product(l, self.covariance_root.as_ref()).transpose());
        let values = product(l, column(&self.solution.coefficients));
        let mut whitened: Vec<f64> = qr.kept().iter().map(|&row| values[(row, 0)]).collect();
        dense::solve_lower(qr.r().transpose(), column_mut(&mut whitened));
        let tested = &whitened[qr.kept().partition_point(|&row| row < given)..];
        Wald { sum_sq: dot(tested, tested), df: tested.len() }
    }

    fn f_test(&self, Wald { sum_sq, df }: Wald) -> FTest {
        FTest::new(sum_sq / df as f64 / self.covariance_scale, df, self.residual_df() as f64)
    }
}

/// The numerator of an F test. With classical errors it is a sum of squares.
#[derive(Debug, Clone, Copy)]
struct Wald {
    sum_sq: f64,
    df: usize,
}
