//! Logistic and Poisson regression.

use eigene_linalg::dense::{column, dot, product};
use eigene_linalg::{Mat, Orthonormal};

use crate::design::Design;
use crate::error::{Error, refuse};
use crate::irls::{Irls, Link, Log, Logit};

/// The distribution of a response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GlmFamily {
    /// 0 or 1, or a share of as many trials as the row's weight. The log odds are linear.
    Binomial,
    /// A count. The log of its mean is linear.
    Poisson,
}

/// The maximum-likelihood fit of a design with its weights and offset, as R's `glm` gives it.
#[derive(Debug, Clone)]
pub struct Glm {
    /// One for each column of the design; NaN for a column that repeats earlier ones.
    pub coefficients: Vec<f64>,
    /// Their covariance, (XᵀWX)⁻¹. It is 0 where a coefficient is NaN.
    pub covariance: Mat<f64>,
}

impl Glm {
    /// Fits the design's response. Data that no finite estimate fits are refused.
    pub fn new(design: &Design, family: GlmFamily) -> Result<Self, Error> {
        let Some(responses) = design.response() else { refuse!("the formula needs a response on the left of `~`") };
        // The first guess at each row's linear predictor is its response, drawn in from the edges.
        match family {
            GlmFamily::Binomial if responses.iter().any(|y| !(0.0..=1.0).contains(y)) => {
                refuse!("a binomial response must lie from 0 to 1")
            }
            GlmFamily::Poisson if responses.iter().any(|&y| y < 0.0) => refuse!("a count cannot be negative"),
            GlmFamily::Binomial => Self::fit::<Logit>(design, responses, |y| ((y + 0.5) / (1.5 - y)).ln()),
            GlmFamily::Poisson => Self::fit::<Log>(design, responses, |y| (y + 0.5).ln()),
        }
    }

    fn fit<L: Link>(design: &Design, responses: &[f64], guess: fn(f64) -> f64) -> Result<Self, Error> {
        let rows = responses.len() as f64;
        let Orthonormal { basis, transform } = Orthonormal::new(design.matrix());
        let mut leading = basis * rows.sqrt();
        let transform = transform * rows.sqrt();
        let rank = leading.ncols();
        if rank == 0 {
            refuse!("every column of the design is 0");
        }

        let offset = |row: usize| design.offset().map_or(0.0, |offset| offset[row]);
        let guesses: Vec<f64> = responses.iter().enumerate().map(|(row, &y)| guess(y) - offset(row)).collect();
        let start = (0..rank).map(|j| dot(leading.col_as_slice(j), &guesses) / rows).collect();
        let last = leading.col_as_slice(rank - 1).to_vec();
        leading.truncate(responses.len(), rank - 1);

        let mut irls = Irls::<L>::new(&leading, responses);
        irls.last = last;
        irls.beta = start;
        irls.offset = design.offset();
        if let Some(weights) = design.weights() {
            irls.prior_weights.copy_from_slice(weights);
        }
        if !irls.fit(rank) {
            refuse!("the fit has no finite estimate: the predictors separate the responses");
        }

        let mut inverse = Mat::identity(rank, rank);
        for j in 0..rank {
            irls.cholesky.solve(inverse.col_as_slice_mut(j));
        }
        let estimates = product(transform.as_ref(), column(&irls.beta));
        let coefficient = |j: usize| if transform.row(j).norm_max() == 0.0 { f64::NAN } else { estimates[(j, 0)] };
        Ok(Self {
            coefficients: (0..transform.nrows()).map(coefficient).collect(),
            covariance: product(product(transform.as_ref(), inverse.as_ref()).as_ref(), transform.transpose()),
        })
    }
}
