//! Least squares over a tall matrix that is never held whole.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use crate::compensated::{Wide, WideVector};
use crate::dense::{column_mut, dot, solve_lower, solve_upper, triangularize};
use crate::ordered_qr::OrderedQr;
use crate::simd::vectorized;

/// Each round gains about 16 − log₁₀κ digits, and aliasing keeps the condition number κ under 1e11.
const MOST_REFINEMENTS: usize = 8;
/// Refinement ends when a round moves the fitted values by less than this share of the residuals.
const SETTLED: f64 = 1e-13;
/// The same for a perfect fit, as a share of the response: the limit of the wide arithmetic.
const SETTLED_PERFECT: f64 = 1e-28;
/// Blocks that one task folds into its triangle before triangles are merged.
const BLOCKS_PER_TASK: usize = 32;

/// A matrix that can write out any run of its rows.
pub trait RowBlocks: Sync {
    /// The number of rows.
    fn nrows(&self) -> usize;
    /// The number of columns.
    fn ncols(&self) -> usize;
    /// Overwrites `out`, whose columns are contiguous, with the rows from `start` on.
    fn fill(&self, start: usize, out: MatMut<f64>);
}

impl RowBlocks for MatRef<'_, f64> {
    fn nrows(&self) -> usize {
        MatRef::nrows(self)
    }

    fn ncols(&self) -> usize {
        MatRef::ncols(self)
    }

    fn fill(&self, start: usize, mut out: MatMut<f64>) {
        out.copy_from(self.subrows(start, out.nrows()));
    }
}

fn block_rows(x: &dyn RowBlocks) -> usize {
    (4 * x.ncols()).max(512)
}

/// Calls `f` in parallel on each block of rows of `x`, and returns the results in order.
pub fn map_row_blocks<T: Send>(x: &dyn RowBlocks, f: impl Fn(Range<usize>, &Mat<f64>) -> T + Sync) -> Vec<T> {
    let starts = (0..x.nrows()).into_par_iter().step_by(block_rows(x));
    let visit = |block: &mut Mat<f64>, start: usize| {
        let rows = start..x.nrows().min(start + block_rows(x));
        block.resize_with(rows.len(), x.ncols(), |_, _| 0.0);
        x.fill(start, block.as_mut());
        f(rows, block)
    };
    starts.map_init(Mat::new, visit).collect()
}

/// The β that minimises Σ wᵢ(yᵢ − xᵢᵀβ)².
///
/// Blocks of rows are reduced to one triangle by Householder QR (Demmel et al. 2012). The solution
/// is then refined with residuals and gradients in twice the working precision (Björck 1987), which
/// takes it to what exact arithmetic gives on the same inputs.
#[derive(Debug, Clone)]
pub struct LeastSquares {
    /// The decomposition of √w·X.
    pub qr: OrderedQr,
    /// β for the columns that `qr` kept.
    pub coefficients: Vec<f64>,
    /// y − Xβ, not weighted.
    pub residuals: Vec<f64>,
    /// Σ wᵢ(yᵢ − xᵢᵀβ)².
    pub residual_sum_sq: f64,
}

impl LeastSquares {
    /// Solves the problem. Values must be finite and weights not negative.
    ///
    /// # Panics
    /// If `y` or `weights` do not have an entry for each row of `x`.
    pub fn solve(x: &dyn RowBlocks, y: &[f64], weights: Option<&[f64]>) -> Self {
        assert!(y.len() == x.nrows() && weights.is_none_or(|weights| weights.len() == y.len()));
        let problem = Problem { x, y, weights };
        let triangle = problem.triangle(0..y.len());
        let response_norm = triangle.col(x.ncols()).norm_l2();
        let qr = OrderedQr::with_responses(triangle.as_ref(), 1);

        let mut first = qr.effects().to_owned();
        solve_upper(qr.r(), first.as_mut());
        let mut beta: Vec<Wide> = first.col(0).iter().map(|&b| Wide::new(b)).collect();
        let mut round = 1;
        loop {
            let Misfit { residuals, sum_sq, gradient } = problem.misfit(qr.kept(), &beta);
            let mut step: Vec<f64> = gradient.iter().map(|g| g.rounded()).collect();
            solve_lower(qr.r().transpose(), column_mut(&mut step));
            let moved = dot(&step, &step).sqrt();
            solve_upper(qr.r(), column_mut(&mut step));
            beta.iter_mut().zip(step).for_each(|(b, step)| *b = b.plus(Wide::new(step)).normalized());
            if moved <= SETTLED * sum_sq.sqrt() + SETTLED_PERFECT * response_norm || round == MOST_REFINEMENTS {
                let coefficients = beta.iter().map(|b| b.rounded()).collect();
                return Self { qr, coefficients, residuals, residual_sum_sq: sum_sq };
            }
            round += 1;
        }
    }
}

/// The upper triangle T with TᵀT = XᵀWX.
pub fn weighted_triangle(x: &dyn RowBlocks, weights: &[f64]) -> Mat<f64> {
    let triangle = Problem { x, y: &vec![0.0; x.nrows()], weights: Some(weights) }.triangle(0..x.nrows());
    triangle.submatrix(0, 0, x.ncols(), x.ncols()).to_owned()
}

struct Problem<'a> {
    x: &'a dyn RowBlocks,
    y: &'a [f64],
    weights: Option<&'a [f64]>,
}

/// How a trial β misses: e = y − Xβ, eᵀWe and XᵀWe.
struct Misfit {
    residuals: Vec<f64>,
    sum_sq: f64,
    gradient: Vec<Wide>,
}

impl Problem<'_> {
    /// The triangle of √w·[X y] over `rows`.
    fn triangle(&self, rows: Range<usize>) -> Mat<f64> {
        let (size, block) = (self.x.ncols() + 1, block_rows(self.x));
        if rows.len() > block * BLOCKS_PER_TASK {
            let middle = rows.start + rows.len() / 2;
            let (top, bottom) = rayon::join(|| self.triangle(rows.start..middle), || self.triangle(middle..rows.end));
            let mut both =
                Mat::from_fn(2 * size, size, |i, j| if i < size { top[(i, j)] } else { bottom[(i - size, j)] });
            return triangularize(both.as_mut());
        }
        let mut triangle = Mat::zeros(size, size);
        let mut stack = Mat::zeros(size + block.min(rows.len()), size);
        for start in rows.clone().step_by(block) {
            let count = block.min(rows.end - start);
            stack.subrows_mut(0, size).copy_from(&triangle);
            self.x.fill(start, stack.submatrix_mut(size, 0, count, size - 1));
            stack.col_as_slice_mut(size - 1)[size..size + count].copy_from_slice(&self.y[start..start + count]);
            if let Some(weights) = self.weights {
                let roots: Vec<f64> = weights[start..start + count].iter().map(|w| w.sqrt()).collect();
                for j in 0..size {
                    stack.col_as_slice_mut(j)[size..].iter_mut().zip(&roots).for_each(|(x, root)| *x *= root);
                }
            }
            triangle = triangularize(stack.subrows_mut(0, size + count));
        }
        triangle
    }

    fn misfit(&self, kept: &[usize], beta: &[Wide]) -> Misfit {
        let parts = map_row_blocks(self.x, |rows, block| {
            vectorized(
                #[inline(always)]
                || {
                    let mut errors = WideVector::new(&self.y[rows.clone()]);
                    for (&j, b) in kept.iter().zip(beta) {
                        errors.update(block.col_as_slice(j), |e, x| e.plus(b.times(-x)));
                    }
                    let residuals = errors.rounded();
                    if let Some(weights) = self.weights {
                        errors.update(&weights[rows], |e, w| e.normalized().times(w));
                    }
                    let mut gradient = Vec::with_capacity(kept.len());
                    for &j in kept {
                        gradient.push(errors.dot(block.col_as_slice(j)));
                    }
                    Misfit { sum_sq: errors.dot(&residuals).rounded(), gradient, residuals }
                },
            )
        });
        let mut sum_sq = Wide::default();
        let mut gradient = vec![Wide::default(); kept.len()];
        let mut residuals = Vec::with_capacity(self.y.len());
        for part in parts {
            sum_sq = sum_sq.plus(Wide::new(part.sum_sq));
            gradient.iter_mut().zip(part.gradient).for_each(|(total, part)| *total = total.plus(part));
            residuals.extend(part.residuals);
        }
        Misfit { residuals, sum_sq: sum_sq.rounded(), gradient }
    }
}
