//! Least squares for one gene at a time, around one decomposition of the design.
//!
//! With X = Q·R, a gene that has every value and no weights needs only Qᵀy. Any other gene is fitted
//! in the basis Q too, where the normal equations are as well conditioned as its weights are even.
//! One that has lost a whole direction of the design gets a decomposition of its own.

use eigene_linalg::dense::{self, add_scaled, column_mut, dot, serial_lower_gram, sum_of};
use eigene_linalg::{Cholesky, Mat, OrderedQr};

use super::correlation::Blocks;

/// A direction of the design counts as lost below this share of the largest weight on any.
const LOST: f64 = 1e-7;
/// A residual sum of squares below this share of what it was subtracted from is rounding.
const EXACT: f64 = 1e-13;

/// What all genes share.
pub(super) struct Shared {
    pub qr: OrderedQr,
    /// The kept columns of X, and an orthonormal basis of them.
    x: Mat<f64>,
    q: Mat<f64>,
    /// Each linear function of interest, over the kept columns and over the basis.
    functions: Vec<(Vec<f64>, Vec<f64>)>,
}

/// One gene's fit, and the buffers that the next gene reuses.
pub(super) struct Solver<'a> {
    shared: &'a Shared,
    /// Qᵀy and y − QQᵀy, with a missing value taken as the gene's mean.
    start: Vec<f64>,
    residuals: Vec<f64>,
    /// √w, and 0 for a missing value.
    pub root_weights: Vec<f64>,
    /// √w·[Q, residuals].
    pub weighted: Mat<f64>,
    gram: Mat<f64>,
    cholesky: Cholesky,
    pub mean: f64,
    pub observed: usize,
    pub rank: usize,
    pub sum_sq: f64,
    /// For each linear function, its estimate or NaN, and a vector u with Cov = σ²·uᵀu between any two.
    pub estimates: Vec<f64>,
    pub roots: Vec<Vec<f64>>,
}

impl Shared {
    /// `functions` are over all the columns of `x`.
    pub fn new<'a>(x: &Mat<f64>, functions: impl Iterator<Item = &'a [f64]>) -> Self {
        let qr = OrderedQr::new(x.as_ref());
        let x = dense::select_columns(x.as_ref(), qr.kept());
        let mut q = x.transpose().to_owned();
        dense::solve_lower(qr.r().transpose(), q.as_mut());
        let function = |l: &[f64]| {
            let kept: Vec<f64> = qr.kept().iter().map(|&column| l[column]).collect();
            let mut in_basis = kept.clone();
            dense::solve_lower(qr.r().transpose(), column_mut(&mut in_basis));
            (kept, in_basis)
        };
        Self { functions: functions.map(function).collect(), q: q.transpose().to_owned(), x, qr }
    }

    pub fn solver(&self) -> Solver<'_> {
        let (samples, rank) = self.q.shape();
        Solver {
            shared: self,
            start: vec![0.0; rank],
            residuals: vec![0.0; samples],
            root_weights: vec![1.0; samples],
            weighted: Mat::zeros(samples, rank + 1),
            gram: Mat::zeros(rank + 1, rank + 1),
            cholesky: Cholesky::default(),
            mean: 0.0,
            observed: 0,
            rank,
            sum_sq: 0.0,
            estimates: vec![0.0; self.functions.len()],
            roots: vec![Vec::new(); self.functions.len()],
        }
    }
}

impl Solver<'_> {
    /// Takes up a gene, with weight 1 for each value that it has.
    #[inline(always)]
    pub fn load(&mut self, y: &[f64]) {
        let observed = sum_of(y, |y| f64::from(!y.is_nan()));
        (self.observed, self.mean) = (observed as usize, sum_of(y, |y| if y.is_nan() { 0.0 } else { y }) / observed);
        for ((residual, root_weight), &y) in self.residuals.iter_mut().zip(&mut self.root_weights).zip(y) {
            (*residual, *root_weight) = if y.is_nan() { (self.mean, 0.0) } else { (y, 1.0) };
        }
        for (j, start) in self.start.iter_mut().enumerate() {
            *start = dot(self.shared.q.col_as_slice(j), &self.residuals);
            add_scaled(&mut self.residuals, -*start, self.shared.q.col_as_slice(j));
        }
    }

    /// Fits the loaded gene if it has every value and no weights.
    #[inline(always)]
    pub fn fit_plain(&mut self) {
        let sum_sq = dot(&self.residuals, &self.residuals);
        (self.rank, self.sum_sq) =
            (self.start.len(), if sum_sq > EXACT * EXACT * dot(&self.start, &self.start) { sum_sq } else { 0.0 });
        for (((_, l), estimate), root) in self.shared.functions.iter().zip(&mut self.estimates).zip(&mut self.roots) {
            *estimate = dot(l, &self.start);
            root.clone_from(l);
        }
    }

    /// Fills `weighted` from `root_weights`.
    #[inline(always)]
    pub fn weigh(&mut self) {
        for j in 0..=self.start.len() {
            let column = if j < self.start.len() { self.shared.q.col_as_slice(j) } else { &self.residuals };
            self.weighted
                .col_as_slice_mut(j)
                .iter_mut()
                .zip(column)
                .zip(&self.root_weights)
                .for_each(|((out, x), root)| *out = x * root);
        }
    }

    /// Fits the loaded gene `y` under `root_weights`, with a correlation within blocks if there are any.
    #[inline(always)]
    pub fn fit_weighted(&mut self, y: &[f64], blocks: Option<(&Blocks, f64)>) {
        let rank = self.start.len();
        self.weigh();
        if let Some((blocks, correlation)) = blocks {
            blocks.whiten(&mut self.weighted, &self.root_weights, correlation);
        }
        serial_lower_gram(&mut self.gram, &self.weighted, y.len());
        let largest = (0..rank).map(|j| self.gram[(j, j)]).fold(0.0, f64::max);
        self.cholesky.factor(rank, LOST * largest, |i, j| self.gram[(i, j)]);
        if !self.cholesky.is_full_rank() {
            return self.fit_apart(y, blocks);
        }
        let mut effects: Vec<f64> = (0..rank).map(|j| self.gram[(rank, j)]).collect();
        self.cholesky.solve_lower(&mut effects);
        let sum_sq = self.gram[(rank, rank)] - dot(&effects, &effects);
        (self.rank, self.sum_sq) = (rank, if sum_sq > EXACT * self.gram[(rank, rank)] { sum_sq } else { 0.0 });
        for (((_, l), estimate), root) in self.shared.functions.iter().zip(&mut self.estimates).zip(&mut self.roots) {
            root.clone_from(l);
            self.cholesky.solve_lower(root);
            *estimate = dot(l, &self.start) + dot(root, &effects);
        }
    }

    /// Replaces `root_weights` by the fitted values: of the unweighted fit, or of the last weighted one.
    #[inline(always)]
    pub fn fitted_into_weights(&mut self, y: &[f64], weighted: bool) {
        self.root_weights.iter_mut().zip(y).zip(&self.residuals).for_each(|((out, y), residual)| *out = y - residual);
        if weighted {
            let mut shift: Vec<f64> = (0..self.start.len()).map(|j| self.gram[(self.start.len(), j)]).collect();
            self.cholesky.solve(&mut shift);
            shift
                .iter()
                .enumerate()
                .for_each(|(j, &shift)| add_scaled(&mut self.root_weights, shift, self.shared.q.col_as_slice(j)));
        }
    }

    fn fit_apart(&mut self, y: &[f64], blocks: Option<(&Blocks, f64)>) {
        let (x, columns) = (&self.shared.x, self.start.len());
        let entry = |i: usize, j: usize| {
            self.root_weights[i]
                * if j < columns {
                    x[(i, j)]
                } else if y[i].is_nan() {
                    0.0
                } else {
                    y[i]
                }
        };
        let mut augmented = Mat::from_fn(y.len(), columns + 1, entry);
        if let Some((blocks, correlation)) = blocks {
            blocks.whiten(&mut augmented, &self.root_weights, correlation);
        }
        let qr = OrderedQr::with_responses(augmented.as_ref(), 1);
        let effects: Vec<f64> = qr.effects().col(0).iter().copied().collect();
        let mut coefficients = effects.clone();
        dense::solve_upper(qr.r(), column_mut(&mut coefficients));
        let mut residuals = augmented.col_as_slice(columns).to_vec();
        qr.kept()
            .iter()
            .zip(coefficients)
            .for_each(|(&j, b)| add_scaled(&mut residuals, -b, augmented.col_as_slice(j)));
        let sum_sq = dot(&residuals, &residuals);
        (self.rank, self.sum_sq) =
            (qr.rank(), if sum_sq > EXACT * EXACT * dot(&effects, &effects) { sum_sq } else { 0.0 });
        for (((l, _), estimate), root) in self.shared.functions.iter().zip(&mut self.estimates).zip(&mut self.roots) {
            *root = qr.kept().iter().map(|&column| l[column]).collect();
            dense::solve_lower(qr.r().transpose(), column_mut(root));
            *estimate = if qr.obstacle_to(l).is_none() { dot(root, &effects) } else { f64::NAN };
        }
    }

    /// Wald's statistic times σ², for the linear functions in `range` together, and their rank.
    pub fn joint(&self, range: std::ops::Range<usize>) -> (f64, usize) {
        let (roots, mut values) = (&self.roots[range.clone()], self.estimates[range].to_vec());
        let norms: Vec<f64> = roots.iter().map(|root| dot(root, root).sqrt()).collect();
        let mut cholesky = Cholesky::default();
        cholesky.factor(roots.len(), 1e-10, |i, j| dot(&roots[i], &roots[j]) / (norms[i] * norms[j]));
        values.iter_mut().zip(&norms).for_each(|(value, norm)| *value /= norm);
        cholesky.solve_lower(&mut values);
        (dot(&values, &values), cholesky.rank())
    }
}
