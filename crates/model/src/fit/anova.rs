//! Tests of whole terms, and of one model against another.

use eigene_linalg::dense::{self, column_mut, select_rows};
use eigene_linalg::{LeastSquares, Mat, OrderedQr, RowBlocks, map_row_blocks};

use super::{Errors, Fit, Wald};
use crate::design::{Coding, Term};
use crate::error::{Error, refuse};
use crate::estimate::FTest;

/// A column counts as inside the larger model when less than this share of it lies outside.
const NESTED: f64 = 1e-7;

/// What each term is adjusted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AnovaType {
    /// The terms before it, as in R's `anova`.
    I,
    /// Every term that does not contain it, as in `car::Anova`.
    II,
    /// Every other term, with the levels of a factor weighted equally: `car::Anova(type = 3)` under
    /// `contr.sum`, whatever coding the fit has.
    III,
}

/// One line of an analysis of variance.
#[derive(Debug, Clone, PartialEq)]
pub struct AnovaRow {
    /// The term's label, or `Residuals`.
    pub term: String,
    /// Its degrees of freedom.
    pub df: usize,
    /// Its sum of squares. Robust tests have none.
    pub sum_sq: Option<f64>,
    /// Its test. The residuals have none, nor has a term that adds no column.
    pub test: Option<FTest>,
}

/// The test of a smaller model against a larger one that contains it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ModelComparison {
    /// How much of the smaller model's residual sum of squares the larger explains.
    pub sum_sq: f64,
    /// The test, with the larger model's kind of errors.
    pub test: FTest,
}

impl Fit {
    /// A test for each term, and the residuals. With robust errors they are Wald tests.
    pub fn anova(&self, kind: AnovaType) -> Result<Vec<AnovaRow>, Error> {
        let terms = self.spec().terms();
        let labelled = |test: &dyn Fn(&Term) -> Wald| {
            terms.iter().map(|term| self.row(term.label(), test(term))).collect::<Vec<_>>()
        };
        let mut rows = match kind {
            AnovaType::I => {
                let mut rows =
                    labelled(&|term| self.wald(select_rows(self.solution.qr.r(), &self.places(term)).as_ref(), 0));
                rows.retain(|row| row.df > 0);
                rows
            }
            AnovaType::II if self.solution.qr.aliases().is_empty() => labelled(&|term| {
                let containing: Vec<usize> =
                    terms.iter().filter(|other| other.contains(term)).flat_map(Term::columns).collect();
                self.wald_of_columns(&[&containing[..], &self.places(term)].concat(), containing.len())
            }),
            AnovaType::II => labelled(&|term| self.adjusted_despite_aliases(term)),
            AnovaType::III => return self.type_three(),
        };
        rows.push(self.residual_row());
        Ok(rows)
    }

    fn residual_row(&self) -> AnovaRow {
        let sum_sq = (self.errors == Errors::Classical).then(|| self.residual_sum_sq());
        AnovaRow { term: "Residuals".into(), df: self.residual_df(), sum_sq, test: None }
    }

    fn row(&self, term: &str, wald: Wald) -> AnovaRow {
        let sum_sq = (self.errors == Errors::Classical).then_some(wald.sum_sq);
        AnovaRow { term: term.into(), df: wald.df, sum_sq, test: (wald.df > 0).then(|| self.f_test(wald)) }
    }

    /// The places of a term's columns among the kept ones.
    pub(super) fn places(&self, term: &Term) -> Vec<usize> {
        term.columns().filter_map(|column| self.solution.qr.kept().binary_search(&column).ok()).collect()
    }

    fn wald_of_columns(&self, places: &[usize], given: usize) -> Wald {
        self.wald(Mat::from_fn(places.len(), self.rank(), |i, j| f64::from(places[i] == j)).as_ref(), given)
    }

    /// A column that is aliased in the whole model may count once other terms are gone, so the
    /// hypothesis comes from decomposing the smaller model anew, in the coordinates of Q.
    fn adjusted_despite_aliases(&self, term: &Term) -> Wald {
        let (spec, qr) = (self.spec(), &self.solution.qr);
        let mut whole = Mat::<f64>::zeros(self.rank(), spec.column_names().len());
        qr.kept().iter().zip(qr.r().col_iter()).for_each(|(&column, values)| whole.col_mut(column).copy_from(values));
        for alias in qr.aliases() {
            for &(column, multiplier) in &alias.combination {
                (0..self.rank()).for_each(|row| whole[(row, alias.column)] += multiplier * whole[(row, column)]);
            }
        }
        let is_adjusted_for = |column: &usize| {
            !term.columns().contains(column) && spec.term_of(*column).is_none_or(|other| !other.contains(term))
        };
        let others: Vec<usize> = (0..whole.ncols()).filter(is_adjusted_for).collect();
        let order = [&others[..], &Vec::from_iter(term.columns()), qr.kept()].concat();
        let smaller = OrderedQr::with_responses(dense::select_columns(whole.as_ref(), &order).as_ref(), self.rank());
        let first = smaller.kept().partition_point(|&column| column < others.len());
        self.wald(smaller.effects().subrows(first, smaller.rank() - first), 0)
    }

    fn type_three(&self) -> Result<Vec<AnovaRow>, Error> {
        if let Some(aliased) = self.aliased().first() {
            refuse!(
                "type III tests are not defined with empty cells or confounded terms, and `{}` is aliased; use type II",
                aliased.name
            );
        }
        let fit = Self::new(self.design.recoded(Coding::Sum)?)?.with_errors(self.errors)?;
        let intercept = fit.spec().has_intercept().then(|| fit.row("(Intercept)", fit.wald_of_columns(&[0], 0)));
        let terms =
            fit.spec().terms().iter().map(|term| fit.row(term.label(), fit.wald_of_columns(&fit.places(term), 0)));
        Ok(intercept.into_iter().chain(terms).chain([fit.residual_row()]).collect())
    }

    /// Tests whether this model fits better than `smaller`, as R's `anova(smaller, larger)` does.
    /// Both must have the same response, offset, weights and rows, and `smaller` must be nested in this one.
    pub fn compare(&self, smaller: &Fit) -> Result<ModelComparison, Error> {
        let (own, other) = (&self.design, &smaller.design);
        let names = [smaller, self].map(|fit| fit.spec().formula().to_string());
        if (own.response(), own.offset(), own.weights()) != (other.response(), other.offset(), other.weights()) {
            refuse!("`{}` and `{}` must have the same response, offset and rows to be compared", names[0], names[1]);
        }
        // Any one generic vector of the smaller model's space lies in the larger only if all do.
        let weights: Vec<f64> = (0..smaller.rank()).map(|k| (1.0 + k as f64).sin() + 2.0).collect();
        let mut mixture = weights.clone();
        dense::solve_upper(smaller.solution.qr.r(), column_mut(&mut mixture));
        let probe = map_row_blocks(other, |_, block| {
            smaller.kept_product(block, dense::column(&mixture)).col_as_slice(0).to_vec()
        });
        let outside = LeastSquares::solve(own, &probe.concat(), own.weights()).residual_sum_sq;
        if outside > NESTED.powi(2) * dense::dot(&weights, &weights) || smaller.rank() >= self.rank() {
            refuse!("`{}` is not a smaller model nested in `{}`", names[0], names[1]);
        }
        let sum_sq = (smaller.residual_sum_sq() - self.residual_sum_sq()).max(0.0);
        let wald = match self.errors {
            Errors::Classical => Wald { sum_sq, df: self.rank() - smaller.rank() },
            _ => self.wald(
                dense::product(
                    OrderedQr::complement(self.coordinates(smaller).as_ref()).as_ref(),
                    self.solution.qr.r(),
                )
                .as_ref(),
                0,
            ),
        };
        Ok(ModelComparison { sum_sq, test: self.f_test(wald) })
    }

    /// Qᵀ·√W·X₀ for the kept columns X₀ of a model on the same rows.
    fn coordinates(&self, smaller: &Fit) -> Mat<f64> {
        let inverse = self.solution.qr.r_inverse();
        let parts = map_row_blocks(&self.design, |rows, block| {
            let mut theirs = Mat::zeros(rows.len(), smaller.design.ncols());
            smaller.design.fill(rows.start, theirs.as_mut());
            let kept = smaller.solution.qr.kept();
            let weighted =
                Mat::from_fn(rows.len(), kept.len(), |i, j| theirs[(i, kept[j])] * self.weight(rows.start + i));
            dense::product(self.kept_product(block, inverse.as_ref()).transpose(), weighted.as_ref())
        });
        parts.into_iter().fold(Mat::zeros(self.rank(), smaller.rank()), |sum, part| sum + part)
    }
}
