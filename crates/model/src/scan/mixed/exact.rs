//! gᵀH⁻¹g and gᵀH⁻¹r from the Cholesky factor of H, for a small cohort.

use eigene_linalg::dense::dot;
use eigene_linalg::{Mat, single};

use super::{Mixed, Scores, sums_sq};
use crate::error::{Error, refuse};
use crate::scan::polygenic::{Form, Space};

/// With H = L·Lᵀ, the test is least squares on L⁻¹ times the trait, the covariates and the variant.
pub(super) struct Exact {
    /// An orthonormal basis of the covariates of the tested samples.
    basis: Mat<f32>,
    factor: Mat<f32>,
    /// An orthonormal basis of the whitened covariates, and in a last column what they leave of the whitened trait.
    whitened: Mat<f32>,
    /// That column's sum of squares.
    pub sum_sq: f64,
}

impl Exact {
    /// For the one trait of `mixed`, given the lower triangle of K without `part`.
    pub fn new(mixed: &Mixed, triangle: &[f32], part: usize) -> Result<Self, Error> {
        let Mixed { relationships, in_cohort, space, .. } = mixed;
        let fit = &mixed.fits[0].left_out[part];
        let samples = in_cohort.len();
        let mut factor = Mat::zeros(samples, samples);
        for (j, &first) in in_cohort.iter().enumerate() {
            let kinships = Form::column(triangle, relationships.samples.len(), first);
            for (entry, sample) in factor.col_as_slice_mut(j)[j..].iter_mut().zip(&in_cohort[j..]) {
                *entry = kinships[sample - first] * fit.ratio as f32;
            }
            factor[(j, j)] += 1.0;
        }
        if !single::factor_in_place(factor.as_mut()) {
            refuse!("the kinship of the mixed model has no Cholesky factor");
        }

        let covariates = space.basis.ncols();
        let values = &fit.values;
        let mut columns =
            Mat::from_fn(
                samples,
                covariates + 1,
                |i, j| if j < covariates { space.basis[(i, j)] as f32 } else { values[i] },
            );
        single::solve_lower(factor.as_ref(), columns.as_mut());
        let columns = single::widen(columns.as_ref());
        let whitened_space = Space::new(columns.subcols(0, covariates), vec![1.0; samples]);
        let residuals = whitened_space.project(columns.col_as_slice(covariates).to_vec());
        let rank = whitened_space.basis.ncols();
        let whitened = Mat::from_fn(
            samples,
            rank + 1,
            |i, j| if j < rank { whitened_space.basis[(i, j)] } else { residuals[i] } as f32,
        );
        let basis = single::narrow(mixed.tested_space.basis.as_ref());
        Ok(Self { basis, factor, whitened, sum_sq: dot(&residuals, &residuals) })
    }

    /// `centred` has a column for each variant, and a row for each of the `tested` samples.
    pub fn of_dosages(&self, mut centred: Mat<f32>, tested: &[usize]) -> Scores {
        let variants = centred.ncols();
        let variations = sums_sq(&centred);
        let along = single::product(self.basis.transpose(), centred.as_ref());
        single::add_product(centred.as_mut(), self.basis.as_ref(), along.as_ref(), -1.0);
        let adjusted = sums_sq(&centred);
        if tested.len() < self.factor.nrows() {
            let mut padded = Mat::zeros(self.factor.nrows(), variants);
            for (&sample, row) in tested.iter().zip(centred.row_iter()) {
                padded.row_mut(sample).copy_from(row);
            }
            centred = padded;
        }

        single::solve_lower(self.factor.as_ref(), centred.as_mut());
        let products = single::widen(single::product(self.whitened.transpose(), centred.as_ref()).as_ref());
        let rank = products.nrows() - 1;
        let whole = sums_sq(&centred);
        let information = Mat::from_fn(variants, 1, |variant, _| {
            let by_covariates = &products.col_as_slice(variant)[..rank];
            whole[variant] - dot(by_covariates, by_covariates)
        });
        Scores { variations, adjusted, sums: products.subrows(rank, 1).transpose().to_owned(), information }
    }
}
