//! PCA of a dense matrix.

use std::convert::Infallible;

use eigene_linalg::dense::{self, product, sum_of};
use eigene_linalg::krylov::{self, Operator, Pass};
use eigene_linalg::{Mat, MatRef, Orthonormal, Resources, RowMatrix, Scaling};
use rayon::prelude::*;

use crate::components::{Components, MOST_PASSES, count_to_seek, leading_vectors, require_room};
use crate::error::Error;
pub use crate::identities::Identities;
use crate::model::Model;
use crate::noise::Noise;

/// Eigenvalues below this share of the first are lost in the rounding of a Gram matrix.
const NEGLIGIBLE: f64 = 1e-11;
/// Past this order, forming a Gram matrix costs more than iterating on X.
const LARGEST_GRAM: usize = 2000;
/// Up to this size the SVD takes no time that a user would notice.
const LARGEST_SVD: usize = 150;

/// What is done to each row first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scale {
    /// Its mean is subtracted, and it is divided by its sample standard deviation.
    #[default]
    Standard,
    /// Its mean is subtracted.
    Center,
    /// Nothing.
    None,
}

/// A way to the same components.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The eigenvectors of XᵀX, which are V. Best with few samples.
    SampleGram,
    /// The eigenvectors of XXᵀ, which are U; then V = XᵀU/d. Best with few features.
    FeatureGram,
    /// The singular value decomposition of X.
    Svd,
    /// Block Krylov iteration on X. Best when both sides are long.
    Krylov,
}

/// A matrix X ready to decompose: constant rows gone, rows standardised, and each missing value at
/// its row's mean.
#[derive(Debug, Clone)]
pub struct Standardized {
    x: RowMatrix,
    rows: Vec<usize>,
    scalings: Vec<Scaling>,
    centred: bool,
    missing: usize,
    sum_sq: f64,
}

struct RowSummary {
    scaling: Scaling,
    missing: usize,
    sum_sq: f64,
}

/// Standardises a row in place, unless it is constant.
fn standardize(row: &mut [f64], scale: Scale) -> Option<RowSummary> {
    let first = *row.iter().find(|value| !value.is_nan())?;
    let present =
        |f: fn(f64) -> f64, about: f64| sum_of(row, |value| if value.is_nan() { 0.0 } else { f(value - about) });
    let observed = present(|_| 1.0, 0.0);
    let mean = first + present(|x| x, first) / observed;
    let variance = present(|x| x * x, mean) / (observed - 1.0);
    if observed < 2.0 || variance == 0.0 {
        return None;
    }
    let centre = if scale == Scale::None { 0.0 } else { mean };
    let factor = if scale == Scale::Standard { variance.sqrt().recip() } else { 1.0 };
    row.iter_mut().for_each(|value| *value = (if value.is_nan() { mean } else { *value } - centre) * factor);
    let sum_sq = if variance.is_finite() { sum_of(row, |x| x * x) } else { f64::NAN };
    Some(RowSummary { scaling: Scaling { centre, factor }, missing: row.len() - observed as usize, sum_sq })
}

impl Standardized {
    /// Prepares a features × samples matrix.
    pub fn new(mut x: RowMatrix, scale: Scale) -> Result<Self, Error> {
        let summaries: Vec<Option<RowSummary>> = x.par_rows_mut().map(|row| standardize(row, scale)).collect();
        if let Some(row) =
            summaries.iter().position(|summary| summary.as_ref().is_some_and(|summary| !summary.sum_sq.is_finite()))
        {
            return Err(Error::NotFinite(row + 1));
        }
        let rows: Vec<usize> = (0..summaries.len()).filter(|&row| summaries[row].is_some()).collect();
        x.keep_rows(&rows);
        let kept = || summaries.iter().flatten();
        Ok(Self {
            x,
            rows,
            scalings: kept().map(|row| row.scaling).collect(),
            centred: scale != Scale::None,
            missing: kept().map(|row| row.missing).sum(),
            sum_sq: kept().map(|row| row.sum_sq).sum(),
        })
    }

    /// Prepares the `count` rows of `x` that vary most, in that order.
    pub fn of_most_variable(x: &RowMatrix, count: usize, scale: Scale) -> Result<Self, Error> {
        let variances = x.row_variances();
        let most_first = |a: &usize, b: &usize| variances[*b].total_cmp(&variances[*a]).then(b.cmp(a));
        let mut chosen: Vec<usize> = (0..x.nrows()).collect();
        if count < chosen.len() {
            chosen.select_nth_unstable_by(count, most_first);
            chosen.truncate(count);
        }
        chosen.sort_unstable_by(most_first);
        let values = chosen.iter().flat_map(|&row| x.row(row)).copied().collect();
        let mut standardized = Self::new(RowMatrix::new(values, x.ncols()), scale)?;
        for row in &mut standardized.rows {
            *row = chosen[*row];
        }
        Ok(standardized)
    }

    /// X.
    pub fn values(&self) -> &RowMatrix {
        &self.x
    }

    /// For each row of X, its row in the matrix that was given.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// How many values of X were missing.
    pub fn missing(&self) -> usize {
        self.missing
    }

    /// The route that suits the shape of X.
    pub fn route(&self) -> Route {
        match (self.x.nrows(), self.x.ncols()) {
            (features, samples) if features.max(samples) <= LARGEST_SVD => Route::Svd,
            (features, samples) if features.min(samples) > LARGEST_GRAM => Route::Krylov,
            (features, samples) if features < samples => Route::FeatureGram,
            _ => Route::SampleGram,
        }
    }

    /// The first `count` PCs; by default ten, or as many as there are.
    pub fn decompose(&self, count: Option<usize>) -> Result<Components, Error> {
        self.decompose_by(self.route(), count)
    }

    /// The same by a chosen route.
    pub fn decompose_by(&self, route: Route, wanted: Option<usize>) -> Result<Components, Error> {
        let x = self.x.view();
        let count = count_to_seek(wanted, x.nrows().min(x.ncols().saturating_sub(usize::from(self.centred))))?;
        let mut operator = Relatedness { x, last_product: Mat::new() };
        let solution = match route {
            Route::SampleGram => {
                krylov::confirm(&mut operator, leading_vectors(dense::gram(x).as_ref(), count, NEGLIGIBLE)?)?
            }
            Route::FeatureGram => {
                let u = leading_vectors(dense::gram(x.transpose()).as_ref(), count, NEGLIGIBLE)?;
                // Xᵀ magnifies whatever a later u has of an earlier one, so that is taken out again.
                let vectors = Orthonormal::new(product(x.transpose(), u.vectors.as_ref())).basis;
                krylov::confirm(&mut operator, krylov::Leading { vectors, ..u })?
            }
            Route::Svd => {
                let svd = dense::thin_svd(x)?;
                let eigen = dense::Eigen { values: svd.values.iter().map(|d| d * d).collect(), vectors: svd.right };
                krylov::confirm(&mut operator, krylov::Leading::of(eigen, count, NEGLIGIBLE))?
            }
            Route::Krylov => {
                let options = krylov::Options {
                    count,
                    tolerance: 1e-5,
                    negligible: NEGLIGIBLE,
                    flat: 0.0,
                    most_passes: MOST_PASSES,
                };
                krylov::solve(&mut operator, Mat::new(), options)?
            }
        };
        Components::new(solution, operator.last_product, self.sum_sq / x.nrows() as f64, wanted)?.require_precise()
    }

    /// R = XᵀX/L.
    pub fn relatedness(&self, resources: Resources) -> Result<Mat<f64>, Error> {
        require_room(self.x.ncols(), resources)?;
        Ok(dense::gram(self.x.view()) / self.x.nrows() as f64)
    }

    /// The duality of scores and loadings, worked out on X.
    pub fn identities(&self, components: &Components) -> Identities {
        Identities::new(components, product(self.x.view().transpose(), components.loadings.as_dyn()))
    }

    /// The rest of the spectrum, beyond `components`.
    pub fn noise(&self, components: &Components) -> Noise {
        let Ok(noise) = Noise::measure(&mut Relatedness { x: self.x.view(), last_product: Mat::new() }, components);
        noise
    }

    /// What is needed to place new samples.
    pub fn model(&self, components: &Components, noise: &Noise) -> Model {
        Model::new(self.scalings.clone(), components, noise)
    }
}

/// R, applied through X.
struct Relatedness<'a> {
    x: MatRef<'a, f64>,
    last_product: Mat<f64>,
}

impl Operator for Relatedness<'_> {
    type Error = Infallible;

    fn size(&self) -> usize {
        self.x.ncols()
    }

    fn apply(&mut self, v: &mut Mat<f64>, _: Pass) -> Result<Mat<f64>, Infallible> {
        self.last_product = product(self.x, v.as_ref());
        Ok(product(self.x.transpose(), self.last_product.as_ref()) / self.x.nrows() as f64)
    }
}
