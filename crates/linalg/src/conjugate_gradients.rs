//! Solving A·x = b for a positive definite matrix that is known only by its products.

use crate::dense::{add_scaled, dot};

/// Preconditioned conjugate gradients. The caller makes the products, so that many systems can share a pass.
///
/// Each direction is made conjugate to the last by its own product, which keeps the method sound when
/// products are rounded (Notay 2000).
#[derive(Debug, Clone)]
pub struct ConjugateGradients {
    /// x so far.
    pub solution: Vec<f64>,
    /// b − A·x.
    pub residual: Vec<f64>,
    direction: Vec<f64>,
    tolerance: f64,
}

impl ConjugateGradients {
    /// Starts from x = 0, to go on until the residual is no longer than `tolerance`. `precondition`
    /// multiplies by a rough inverse of A, on any scale.
    pub fn new(b: Vec<f64>, tolerance: f64, precondition: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        Self { solution: vec![0.0; b.len()], direction: precondition(&b), residual: b, tolerance }
    }

    /// The vector to multiply next, unless the system is solved.
    pub fn next(&self) -> Option<&[f64]> {
        (dot(&self.residual, &self.residual).sqrt() > self.tolerance).then_some(&self.direction)
    }

    /// Takes a step, given A times that vector.
    pub fn advance(&mut self, image: &[f64], precondition: impl Fn(&[f64]) -> Vec<f64>) {
        let curvature = dot(&self.direction, image);
        let length = dot(&self.direction, &self.residual) / curvature;
        add_scaled(&mut self.solution, length, &self.direction);
        add_scaled(&mut self.residual, -length, image);
        let mut direction = precondition(&self.residual);
        let overlap = dot(&direction, image) / curvature;
        add_scaled(&mut direction, -overlap, &self.direction);
        self.direction = direction;
    }
}
