//! The duality of scores and loadings, in numbers.

use eigene_linalg::Mat;

use crate::components::Components;

/// The identities that tie the routes together, with the numbers of one matrix. Each list has an
/// entry for each PC.
#[derive(Debug, Clone)]
pub struct Identities {
    /// The eigenvalues of XᵀX, as vᵀXᵀXv.
    pub sample_side: Vec<f64>,
    /// The eigenvalues of XXᵀ, as uᵀXXᵀu.
    pub feature_side: Vec<f64>,
    /// d², from d = uᵀXv.
    pub singular_squared: Vec<f64>,
    /// Xᵀu/d, samples × PCs, which should equal V.
    pub recovered: Mat<f64>,
}

impl Identities {
    /// From U, XᵀU and the eigenpairs.
    pub(crate) fn new(components: &Components, mut xtu: Mat<f64>) -> Self {
        let features = components.loadings.nrows() as f64;
        let feature_side = xtu.col_iter().map(|column| column.squared_norm_l2()).collect();
        let singular_squared =
            xtu.col_iter().zip(components.eigenvectors.col_iter()).map(|(a, v)| (a.transpose() * v).powi(2)).collect();
        xtu.col_iter_mut().zip(components.singular_values()).for_each(|(mut column, d)| column *= 1.0 / d);
        Self {
            sample_side: components.eigenvalues.iter().map(|value| value * features).collect(),
            feature_side,
            singular_squared,
            recovered: xtu,
        }
    }
}
