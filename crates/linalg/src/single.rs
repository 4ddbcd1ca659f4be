//! Dense work in single precision, on the calling thread unless it says otherwise. It is twice as fast where six digits are enough.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor;
use faer::linalg::{matmul, triangular_solve};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::simd::{clear_wide_registers, vectorized};

/// The rows of a product that one task works out.
const ROWS: usize = 64;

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

/// A·B on all the threads, for a symmetric A. No column of the result depends on which others there are.
pub fn symmetric_product(a: &Mat<f32>, b: &Mat<f32>) -> Mat<f32> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    out.par_row_chunks_mut(ROWS).enumerate().for_each(|(chunk, mut out)| {
        vectorized(
            #[inline(always)]
            || {
                for row in 0..out.nrows() {
                    let of_a = a.col_as_slice(chunk * ROWS + row);
                    for j in 0..b.ncols() {
                        out[(row, j)] = dot(of_a, b.col_as_slice(j));
                    }
                }
            },
        );
    });
    out
}

/// Σ aᵢbᵢ, in enough running sums to keep the vector units busy.
#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a_chunks, a_rest) = a.as_chunks::<32>();
    let (b_chunks, b_rest) = b.as_chunks::<32>();
    let mut sums = [0.0; 32];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..32 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    a_rest.iter().zip(b_rest).fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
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
