//! Dense work in single precision, on the calling thread. It is twice as fast where six digits are enough.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor;
use faer::linalg::{matmul, triangular_solve};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::simd::clear_wide_registers;

/// A copy in single precision.
pub fn narrow(a: MatRef<f64>) -> Mat<f32> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] as f32)
}

/// A copy in double precision.
pub fn widen(a: MatRef<f32>) -> Mat<f64> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)].into())
}

/// A·B.
pub fn product(a: MatRef<f32>, b: MatRef<f32>) -> Mat<f32> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    add_product(out.as_mut(), a, b, 1.0);
    out
}

/// `out` += `factor`·A·B.
pub fn add_product(out: MatMut<f32>, a: MatRef<f32>, b: MatRef<f32>, factor: f32) {
    matmul::matmul(out, Accum::Add, a, b, factor, Par::Seq);
    clear_wide_registers();
}

/// Replaces the lower triangle of A by its Cholesky factor, and says whether A has one.
pub fn factor_in_place(a: MatMut<f32>) -> bool {
    let mut scratch = MemBuffer::new(factor::cholesky_in_place_scratch::<f32>(a.nrows(), Par::Seq, Default::default()));
    let stack = MemStack::new(&mut scratch);
    let outcome = factor::cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default());
    clear_wide_registers();
    outcome.is_ok()
}

/// Replaces B by L⁻¹B, for a lower triangular L.
pub fn solve_lower(l: MatRef<f32>, b: MatMut<f32>) {
    triangular_solve::solve_lower_triangular_in_place(l, b, Par::Seq);
    clear_wide_registers();
}
