//! Quadratic forms vᵀf(A)v of a symmetric matrix, for every function f at once (Golub and Meurant 2010).

use faer::Mat;

use crate::dense::{NoConvergence, add_scaled, dot, symmetric_eigen};

/// A new direction this short, beside the product that it came from, is only rounding.
const EXHAUSTED: f64 = 1e-3;

/// One term of a quadrature: vᵀf(A)v ≈ Σ weight·f(value).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Node {
    /// A Ritz value of A.
    pub value: f64,
    /// The part of vᵀv that lies there.
    pub weight: f64,
}

/// The Lanczos recurrence from one vector. The caller makes the products, so that many runs can share a pass.
#[derive(Debug, Clone)]
pub struct Lanczos {
    sum_sq: f64,
    previous: Vec<f64>,
    /// `None` once the space has stopped growing.
    current: Option<Vec<f64>>,
    diagonal: Vec<f64>,
    off_diagonal: Vec<f64>,
}

impl Lanczos {
    /// A run from `v`.
    pub fn new(v: &[f64]) -> Self {
        let sum_sq = dot(v, v);
        Self {
            sum_sq,
            previous: vec![0.0; v.len()],
            current: (sum_sq > 0.0).then(|| v.iter().map(|entry| entry / sum_sq.sqrt()).collect()),
            diagonal: Vec::new(),
            off_diagonal: Vec::new(),
        }
    }

    /// The vector to multiply next, unless the run has this many `steps` or is exact already.
    pub fn next_until(&self, steps: usize) -> Option<&[f64]> {
        self.current.as_deref().filter(|_| self.diagonal.len() < steps)
    }

    /// Takes a step, given A times that vector.
    pub fn advance(&mut self, mut image: Vec<f64>) {
        let Some(current) = self.current.take() else { return };
        let size = dot(&image, &image).sqrt();
        add_scaled(&mut image, -self.off_diagonal.last().unwrap_or(&0.0), &self.previous);
        let along = dot(&image, &current);
        add_scaled(&mut image, -along, &current);
        let length = dot(&image, &image).sqrt();
        self.diagonal.push(along);
        self.off_diagonal.push(length);
        self.previous = current;
        self.current = (length > EXHAUSTED * size).then(|| image.iter().map(|entry| entry / length).collect());
    }

    /// Gauss's quadrature from at most the first `steps` steps. It is exact up to degree 2·steps − 1.
    pub fn nodes(&self, steps: usize) -> Result<Vec<Node>, NoConvergence> {
        let size = steps.min(self.diagonal.len());
        if size == 0 {
            return Ok(Vec::new());
        }
        let entry = |i: usize, j: usize| match i.abs_diff(j) {
            0 => self.diagonal[i],
            1 => self.off_diagonal[i.min(j)],
            _ => 0.0,
        };
        let eigen = symmetric_eigen(Mat::from_fn(size, size, entry).as_ref())?;
        let node = |j: usize| Node { value: eigen.values[j], weight: self.sum_sq * eigen.vectors[(0, j)].powi(2) };
        Ok((0..size).map(node).collect())
    }
}
