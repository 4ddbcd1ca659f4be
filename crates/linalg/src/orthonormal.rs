//! An orthonormal basis of a design.

use faer::Mat;

use crate::dense::{select_columns, solve_lower, triangularize};
use crate::ordered_qr::OrderedQr;

/// Orthonormal columns Q that span those of X, however they are scaled.
#[derive(Debug, Clone)]
pub struct Orthonormal {
    /// Q, with a column for each independent column of X.
    pub basis: Mat<f64>,
    /// T in Q = X·T, which turns coefficients of Q into those of X. A dependent column's row is 0.
    pub transform: Mat<f64>,
}

impl Orthonormal {
    /// It takes two rounds: the second mends what the first loses on nearly dependent columns, such
    /// as a year and its square.
    pub fn new(x: Mat<f64>) -> Self {
        let mut transform = Mat::identity(x.ncols(), x.ncols());
        let mut basis = x;
        for _ in 0..2 {
            let qr = OrderedQr::new(triangularize(basis.clone().as_mut()).as_ref());
            for matrix in [&mut basis, &mut transform] {
                *matrix = select_columns(matrix.as_ref(), qr.kept());
                solve_lower(qr.r().transpose(), matrix.as_mut().transpose_mut());
            }
        }
        Self { basis, transform }
    }
}
