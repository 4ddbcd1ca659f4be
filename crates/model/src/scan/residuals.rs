//! What the covariates leave of some traits.

use eigene_linalg::dense::{add_scaled, dot};
use eigene_linalg::{Mat, MatRef};

use super::shape::Shape;

/// Each trait less its least-squares fit on the orthonormal `basis`. One that is fitted exactly becomes 0.
pub(super) fn after_least_squares(basis: &Mat<f64>, mut traits: Mat<f64>) -> Mat<f64> {
    // Column by column, so that no trait's rounding depends on the others.
    for j in 0..traits.ncols() {
        let values = traits.col_as_slice_mut(j);
        let size = dot(values, values);
        for _ in 0..2 {
            for k in 0..basis.ncols() {
                let q = basis.col_as_slice(k);
                add_scaled(values, -dot(q, values), q);
            }
        }
        if dot(values, values) <= 1e-26 * size {
            values.fill(0.0);
        }
    }
    traits
}

/// The shape of each column of `residuals` that is not normal.
pub(super) fn shapes(basis: MatRef<f64>, residuals: &Mat<f64>) -> Vec<Option<Shape>> {
    let mut leverages = vec![0.0; basis.nrows()];
    for column in basis.col_iter() {
        for (leverage, q) in leverages.iter_mut().zip(column.iter()) {
            *leverage += q * q;
        }
    }
    (0..residuals.ncols()).map(|j| Shape::unless_normal(residuals.col_as_slice(j), &leverages)).collect()
}
