//! Dense products and decompositions on faer, threaded so that results never depend on the threads.
//!
//! faer's own threading splits work by the size of the pool, which changes the order of sums. Here
//! products are cut by shape alone and faer runs each piece on one thread.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::{evd, matmul, svd, triangular_solve};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::ComplexField;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::simd::clear_wide_registers;

/// Multiply-adds below which a product is not worth another task.
const LEAST_TASK: usize = 1 << 22;
/// Large products are cut into about this many tasks.
const TASKS: usize = 64;

/// An iteration inside a dense decomposition did not converge.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("a dense decomposition did not converge; the values may be too large to square")]
pub struct NoConvergence;

/// A·B.
pub fn product(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    add_product(out.as_mut(), a, b, 1.0);
    out
}

/// `out` += `factor`·A·B.
pub fn add_product(out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>, factor: f64) {
    let task = LEAST_TASK.max(a.nrows() * a.ncols() * b.ncols() / TASKS);
    add_product_in_tasks(out, a, b, factor, task);
}

/// `out` = A·B on the calling thread, for use inside a parallel loop.
pub fn serial_product(out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
    matmul::matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
    clear_wide_registers();
}

fn add_product_in_tasks(mut out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>, factor: f64, task: usize) {
    let (rows, inner, columns) = (a.nrows(), a.ncols(), b.ncols());
    if rows * inner * columns <= task {
        matmul::matmul(out, Accum::Add, a, b, factor, Par::Seq);
        clear_wide_registers();
    } else if inner > 8 * rows.max(columns) {
        let ((a0, a1), (b0, b1)) = (a.split_at_col(inner / 2), b.split_at_row(inner / 2));
        let mut rest = Mat::zeros(rows, columns);
        rayon::join(
            || add_product_in_tasks(out.rb_mut(), a0, b0, factor, task),
            || add_product_in_tasks(rest.as_mut(), a1, b1, factor, task),
        );
        out += rest;
    } else if rows >= columns {
        let ((out0, out1), (a0, a1)) = (out.split_at_row_mut(rows / 2), a.split_at_row(rows / 2));
        rayon::join(
            || add_product_in_tasks(out0, a0, b, factor, task),
            || add_product_in_tasks(out1, a1, b, factor, task),
        );
    } else {
        let ((out0, out1), (b0, b1)) = (out.split_at_col_mut(columns / 2), b.split_at_col(columns / 2));
        rayon::join(
            || add_product_in_tasks(out0, a, b0, factor, task),
            || add_product_in_tasks(out1, a, b1, factor, task),
        );
    }
}

/// AᵀA, with both triangles filled.
pub fn gram(a: MatRef<f64>) -> Mat<f64> {
    let size = a.ncols();
    let mut out = Mat::zeros(size, size);
    add_lower_gram(out.as_mut(), a, LEAST_TASK.max(a.nrows() * size * size / TASKS));
    mirror_lower(&mut out);
    out
}

/// The lower triangle of AᵀA, on the calling thread.
pub(crate) fn lower_gram_by_faer<T: ComplexField>(out: MatMut<T>, accumulate: Accum, a: MatRef<T>) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(out, lower, accumulate, a.transpose(), full, a, full, T::one_impl(), Par::Seq);
    clear_wide_registers();
}

fn add_lower_gram(mut out: MatMut<f64>, a: MatRef<f64>, task: usize) {
    let (inner, size) = a.shape();
    if inner * size * size <= task {
        lower_gram_by_faer(out, Accum::Add, a);
    } else if inner > 8 * size {
        let (a0, a1) = a.split_at_row(inner / 2);
        let mut rest = Mat::zeros(size, size);
        rayon::join(|| add_lower_gram(out.rb_mut(), a0, task), || add_lower_gram(rest.as_mut(), a1, task));
        out += rest;
    } else {
        let (a0, a1) = a.split_at_col(size / 2);
        let (top, _, corner, bottom) = out.split_at_mut(size / 2, size / 2);
        rayon::join(
            || add_product_in_tasks(corner, a1.transpose(), a0, 1.0, task),
            || rayon::join(|| add_lower_gram(top, a0, task), || add_lower_gram(bottom, a1, task)),
        );
    }
}

/// Sets the lower triangle of `out` to that of AᵀA, on the calling thread. Narrow matrices are
/// summed in registers, three columns against three, where faer would mostly pad.
#[inline(always)]
pub fn serial_lower_gram(out: &mut Mat<f64>, a: &Mat<f64>, rows: usize) {
    const NARROW: usize = 30;
    let size = a.ncols();
    if size > NARROW {
        return lower_gram_by_faer(out.as_mut(), Accum::Replace, a.subrows(0, rows));
    }
    for first_row in (0..size).step_by(3) {
        for first_column in (0..=first_row).step_by(3) {
            let (left, right) = (three_columns(a, first_row, rows), three_columns(a, first_column, rows));
            let mut sums = [[[0.0; 4]; 3]; 3];
            for step in 0..rows / 4 {
                for (sums, x) in sums.iter_mut().zip(&left) {
                    for (sum, y) in sums.iter_mut().zip(&right) {
                        let (x, y) = (x.as_chunks::<4>().0[step], y.as_chunks::<4>().0[step]);
                        for lane in 0..4 {
                            sum[lane] = x[lane].mul_add(y[lane], sum[lane]);
                        }
                    }
                }
            }
            for (i, sums) in std::hint::black_box(sums).iter().enumerate().take(size - first_row) {
                for (j, [a, b, c, d]) in sums.iter().enumerate().take(size - first_column) {
                    let rest = dot(&left[i][rows / 4 * 4..], &right[j][rows / 4 * 4..]);
                    out[(first_row + i, first_column + j)] = (a + b) + (c + d) + rest;
                }
            }
        }
    }
}

/// The last column stands for those past it.
#[inline(always)]
fn three_columns(a: &Mat<f64>, first: usize, rows: usize) -> [&[f64]; 3] {
    let [x, y, z] = [first, (first + 1).min(a.ncols() - 1), (first + 2).min(a.ncols() - 1)];
    [&a.col_as_slice(x)[..rows], &a.col_as_slice(y)[..rows], &a.col_as_slice(z)[..rows]]
}

/// Copies the lower triangle of a square matrix onto the upper one.
pub fn mirror_lower<T: Copy>(matrix: &mut Mat<T>) {
    const BAND: usize = 32;
    let size = matrix.nrows();
    for start in (0..size).step_by(BAND) {
        for column in start..size {
            for row in start..column.min(start + BAND) {
                matrix[(row, column)] = matrix[(column, row)];
            }
        }
    }
}

/// Eigenvalues, largest first, and their unit eigenvectors in columns.
#[derive(Debug, Clone)]
pub struct Eigen {
    /// The eigenvalues, in falling order.
    pub values: Vec<f64>,
    /// One column for each value.
    pub vectors: Mat<f64>,
}

/// The whole spectrum of a symmetric matrix, of which only the lower triangle is read.
pub fn symmetric_eigen(a: MatRef<f64>) -> Result<Eigen, NoConvergence> {
    let size = a.nrows();
    let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(size, size));
    let need = evd::self_adjoint_evd_scratch::<f64>(size, evd::ComputeEigenvectors::Yes, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(need);
    let stack = MemStack::new(&mut scratch);
    evd::self_adjoint_evd(a, values.as_mut(), Some(vectors.as_mut()), Par::Seq, stack, Default::default())
        .map_err(|_| NoConvergence)?;
    Ok(Eigen {
        values: values.column_vector().iter().rev().copied().collect(),
        vectors: vectors.reverse_cols().to_owned(),
    })
}

/// A = U·diag(d)·Vᵀ, with as many columns in U and V as the shorter side of A.
#[derive(Debug, Clone)]
pub struct Svd {
    /// U.
    pub left: Mat<f64>,
    /// d, in falling order.
    pub values: Vec<f64>,
    /// V.
    pub right: Mat<f64>,
}

/// The thin singular value decomposition.
pub fn thin_svd(a: MatRef<f64>) -> Result<Svd, NoConvergence> {
    let (rows, columns) = a.shape();
    let size = rows.min(columns);
    let (mut left, mut values, mut right) = (Mat::zeros(rows, size), Diag::zeros(size), Mat::zeros(columns, size));
    let thin = svd::ComputeSvdVectors::Thin;
    let mut scratch = MemBuffer::new(svd::svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut scratch);
    svd::svd(a, values.as_mut(), Some(left.as_mut()), Some(right.as_mut()), Par::Seq, stack, Default::default())
        .map_err(|_| NoConvergence)?;
    Ok(Svd { left, values: values.column_vector().iter().copied().collect(), right })
}

/// The square upper triangle R with RᵀR = AᵀA, by Householder QR. `a` is overwritten.
pub fn triangularize(mut a: MatMut<f64>) -> Mat<f64> {
    let (rows, columns) = a.shape();
    let block = qr::recommended_block_size::<f64>(rows, columns);
    let mut reflectors = Mat::zeros(block, rows.min(columns));
    let mut scratch =
        MemBuffer::new(qr::qr_in_place_scratch::<f64>(rows, columns, block, Par::Seq, Default::default()));
    qr::qr_in_place(a.rb_mut(), reflectors.as_mut(), Par::Seq, MemStack::new(&mut scratch), Default::default());
    let a = a.rb();
    Mat::from_fn(columns, columns, |i, j| if i <= j && i < rows { a[(i, j)] } else { 0.0 })
}

/// Replaces B by R⁻¹B, for an upper triangular R.
pub fn solve_upper(r: MatRef<f64>, b: MatMut<f64>) {
    triangular_solve::solve_upper_triangular_in_place(r, b, Par::Seq);
}

/// Replaces B by L⁻¹B, for a lower triangular L.
pub fn solve_lower(l: MatRef<f64>, b: MatMut<f64>) {
    triangular_solve::solve_lower_triangular_in_place(l, b, Par::Seq);
}

/// A slice seen as a matrix of one column.
pub fn column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

/// A mutable slice seen as a matrix of one column.
pub fn column_mut(values: &mut [f64]) -> MatMut<'_, f64> {
    MatMut::from_column_major_slice_mut(values, values.len(), 1)
}

/// The chosen columns of A, in the order given.
pub fn select_columns(a: MatRef<f64>, columns: &[usize]) -> Mat<f64> {
    Mat::from_fn(a.nrows(), columns.len(), |i, j| a[(i, columns[j])])
}

/// The chosen rows of A, in the order given.
pub fn select_rows(a: MatRef<f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), a.ncols(), |i, j| a[(rows[i], j)])
}

/// Σ aᵢbᵢ, in eight running sums so that it vectorises.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() < 16 {
        return a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b);
    }
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    a_rest.iter().zip(b_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
}

/// y += factor·x.
#[inline(always)]
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// Σ f(xᵢ), in eight running sums so that it vectorises.
#[inline(always)]
pub fn sum_of<T: Copy>(values: &[T], f: impl Fn(T) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        for lane in 0..8 {
            sums[lane] += f(chunk[lane]);
        }
    }
    rest.iter().fold(sums.iter().sum(), |sum, &x| sum + f(x))
}
