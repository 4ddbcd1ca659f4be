//! The inverse of I + s·F·Fᵀ for a narrow F, by Woodbury's identity.

use eigene_linalg::dense::dot;
use eigene_linalg::{Cholesky, Mat, MatRef, single};

use super::space::Space;

/// (I + s·F·Fᵀ)⁻¹ = I − s·F·(I + s·FᵀF)⁻¹·Fᵀ.
pub(in crate::scan) struct Woodbury {
    strength: f64,
    cholesky: Cholesky,
}

/// FᵀF, where F is Π times `factor`.
pub(in crate::scan) fn gram_in(space: &Space, factor: MatRef<f32>) -> Mat<f64> {
    let mut admitted =
        Mat::from_fn(factor.nrows(), factor.ncols(), |i, j| if space.scales[i] > 0.0 { factor[(i, j)] } else { 0.0 });
    let basis = single::narrow(space.basis.as_ref());
    let along = single::product(basis.transpose(), admitted.as_ref());
    single::add_product(admitted.as_mut(), basis.as_ref(), along.as_ref(), -1.0);
    single::widen(single::product(admitted.transpose(), admitted.as_ref()).as_ref())
}

impl Woodbury {
    /// `gram` is FᵀF, and `strength` is s.
    pub fn new(gram: &Mat<f64>, strength: f64) -> Self {
        let mut cholesky = Cholesky::default();
        cholesky.factor(gram.nrows(), 0.0, |i, j| f64::from(i == j) + strength * gram[(i, j)]);
        Self { strength, cholesky }
    }

    /// What the inverse takes from vᵀv, given Fᵀv.
    pub fn taken(&self, mut along: Vec<f64>) -> f64 {
        self.cholesky.solve_lower(&mut along);
        self.strength * dot(&along, &along)
    }

    /// The multiples of the columns of F that the inverse takes from v, given Fᵀv.
    pub fn multiples(&self, mut along: Vec<f64>) -> Vec<f64> {
        self.cholesky.solve(&mut along);
        along.iter().map(|multiple| self.strength * multiple).collect()
    }
}
