//! The result of a decomposition.

use std::sync::Arc;

use eigene_linalg::dense::{self, Eigen};
use eigene_linalg::krylov::{self, Leading, Solution};
use eigene_linalg::{Mat, MatRef, Resources};
use rayon::prelude::*;

use crate::error::Error;

/// No PC is returned with a larger ‖Rv − λv‖/λ, unless rough ones are allowed.
pub(crate) const TOLERANCE: f64 = 1e-4;
/// Passes after which the solver gives up. PCs deep in the noise take about fifty.
pub(crate) const MOST_PASSES: usize = 400;
/// The rounding of a product with genotypes whose result is reported.
pub(crate) const PRECISE_ROUNDING: f64 = 2e-6;
/// The number of PCs when none is asked for, if the rank allows.
const DEFAULT_COUNT: usize = 10;
/// Eigenvalues closer than this share can swap or mix with a few more samples.
const NEAR_TIE: f64 = 0.01;

/// The leading principal components of a standardised L × N matrix X.
///
/// Each eigenvector's entry of largest magnitude is positive.
#[derive(Debug, Clone)]
pub struct Components {
    /// The eigenvalues λ = d²/L of R = XᵀX/L, largest first.
    pub eigenvalues: Vec<f64>,
    /// V: samples × PCs, with columns of unit length.
    pub eigenvectors: Mat<f64>,
    /// U: features × PCs, with columns of unit length. It can be gigabytes, so a [`Model`](crate::Model) shares it.
    pub loadings: Arc<Mat<f64>>,
    /// ‖Rv − λv‖/λ for each PC, measured on the data.
    pub residuals: Vec<f64>,
    /// The eigenvalue after the last of these, as a share of that. It is exact only where the two nearly tie.
    pub following: f64,
    /// The trace of R: the sum of all its eigenvalues.
    pub total_variance: f64,
    /// How often the solver went through the data.
    pub passes: usize,
}

/// How many PCs to look for, given how many were asked for and a bound on the rank.
pub(crate) fn count_to_seek(wanted: Option<usize>, rank: usize) -> Result<usize, Error> {
    match wanted {
        _ if rank == 0 => Err(Error::NoVariation),
        Some(0) => Err(Error::Invalid("at least one PC must be asked for")),
        Some(wanted) if wanted > rank => Err(Error::AboveRank { wanted, rank }),
        _ => Ok(wanted.unwrap_or(DEFAULT_COUNT).min(rank)),
    }
}

/// Refuses an N × N matrix that would not fit, with the sums from which it is made.
pub(crate) fn require_room(samples: usize, resources: Resources) -> Result<(), Error> {
    let bytes = samples.saturating_mul(samples).saturating_mul(2 * size_of::<f64>());
    if bytes > resources.memory { Err(Error::TooLarge { samples, bytes }) } else { Ok(()) }
}

/// The leading eigenvectors of a Gram matrix, without those whose value is a `negligible` share.
pub(crate) fn leading_vectors(gram: MatRef<f64>, count: usize, negligible: f64) -> Result<Leading, Error> {
    // Iterating pays only where few of many pairs are wanted.
    if gram.nrows() > 25 * (count + 6) {
        let options = krylov::Options { count, tolerance: 1e-9, negligible, flat: 0.0, most_passes: MOST_PASSES };
        let solution = krylov::solve(&mut { gram }, Mat::new(), options)?;
        return Ok(Leading { vectors: solution.eigen.vectors, following: solution.following });
    }
    Ok(Leading::of(dense::symmetric_eigen(gram)?, count, negligible))
}

impl Components {
    /// From the eigenpairs of R and the product X·V.
    pub(crate) fn new(
        solution: Solution,
        mut loadings: Mat<f64>,
        total_variance: f64,
        wanted: Option<usize>,
    ) -> Result<Self, Error> {
        let Solution { eigen: Eigen { values, mut vectors }, residuals, following, passes } = solution;
        count_to_seek(wanted, values.len())?;
        vectors.par_col_iter_mut().zip(loadings.par_col_iter_mut()).for_each(|(mut vector, mut loading)| {
            // Entries that tie in theory must not be told apart by rounding.
            let largest = vector.norm_max() * (1.0 - 1e-6);
            let sign = vector.as_ref().iter().find(|entry| entry.abs() >= largest).map_or(1.0, |entry| entry.signum());
            vector *= sign / vector.norm_l2();
            loading *= sign / loading.norm_l2();
        });
        Ok(Self {
            eigenvalues: values,
            eigenvectors: vectors,
            loadings: loadings.into(),
            residuals,
            following,
            total_variance,
            passes,
        })
    }

    /// The first PC, counting from 0, that falls short of the tolerance. Only a PCA that was allowed to has one.
    pub fn first_rough(&self) -> Option<usize> {
        self.residuals.iter().position(|&residual| residual.is_nan() || residual > TOLERANCE)
    }

    pub(crate) fn require_precise(self) -> Result<Self, Error> {
        match self.first_rough() {
            Some(pc) => Err(Error::Stalled { passes: self.passes, residual: self.residuals[pc] }),
            None => Ok(self),
        }
    }

    /// The number of PCs.
    pub fn count(&self) -> usize {
        self.eigenvalues.len()
    }

    /// d = √(L·λ).
    pub fn singular_values(&self) -> Vec<f64> {
        self.eigenvalues.iter().map(|value| (value * self.loadings.nrows() as f64).sqrt()).collect()
    }

    /// Each PC's share of the total variance.
    pub fn variance_explained(&self) -> Vec<f64> {
        self.eigenvalues.iter().map(|value| value / self.total_variance).collect()
    }

    /// V·D = XᵀU, samples × PCs, as R's `prcomp` gives.
    pub fn scores(&self) -> Mat<f64> {
        let d = self.singular_values();
        Mat::from_fn(self.eigenvectors.nrows(), self.count(), |i, j| self.eigenvectors[(i, j)] * d[j])
    }

    /// Each PC, counting from 0, whose eigenvalue is within 1% of the next, kept or not. The plane of the two is
    /// well defined, but the axes within it are not.
    pub fn near_ties(&self) -> Vec<usize> {
        let shares = self.eigenvalues.array_windows().map(|[value, next]| next / value).chain([self.following]);
        shares.enumerate().filter(|(_, share)| *share > 1.0 - NEAR_TIE).map(|(pc, _)| pc).collect()
    }
}
