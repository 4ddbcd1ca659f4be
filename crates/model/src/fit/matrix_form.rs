//! The matrices of the textbook formulas, for teaching and for checking.

use eigene_linalg::dense::{column, dot, gram, product, select_columns};
use eigene_linalg::{Mat, RowBlocks, map_row_blocks};

use super::Fit;

/// A fit in matrix form, over the columns that are not aliased. W is the identity without weights,
/// and y is the response less any offset.
#[derive(Debug, Clone)]
pub struct MatrixForm {
    /// The columns of the design that the matrices cover.
    pub columns: Vec<usize>,
    /// The first rows of X.
    pub x: Mat<f64>,
    /// XᵀWX.
    pub cross_product: Mat<f64>,
    /// (XᵀWX)⁻¹.
    pub inverse: Mat<f64>,
    /// XᵀWy.
    pub moments: Vec<f64>,
    /// β̂.
    pub coefficients: Vec<f64>,
    /// XᵀWe, which is 0 but for rounding.
    pub orthogonality: Vec<f64>,
    /// yᵀWy.
    pub response_sum_sq: f64,
    /// ŷᵀWŷ. With the residual sum of squares it adds up to yᵀWy.
    pub fitted_sum_sq: f64,
}

impl Fit {
    /// The fit in matrix form, with up to `rows` rows of X.
    pub fn matrix_form(&self, rows: usize) -> MatrixForm {
        let (qr, design) = (&self.solution.qr, &self.design);
        let mut x = Mat::zeros(rows.min(self.n()), design.ncols());
        design.fill(0, x.as_mut());
        let weighted_sums = |values: &[f64]| {
            let weighted: Vec<f64> = values.iter().enumerate().map(|(row, value)| value * self.weight(row)).collect();
            let parts = map_row_blocks(design, |rows, block| product(block.transpose(), column(&weighted[rows])));
            let sums: Vec<f64> = qr.kept().iter().map(|&j| parts.iter().map(|part| part[(j, 0)]).sum()).collect();
            (sums, dot(values, &weighted))
        };
        let response = design.response().unwrap_or_default().iter().enumerate();
        let (moments, response_sum_sq) =
            weighted_sums(&response.map(|(i, y)| y - design.offset().map_or(0.0, |o| o[i])).collect::<Vec<_>>());
        let effects = self.effects();
        MatrixForm {
            columns: qr.kept().to_vec(),
            x: select_columns(x.as_ref(), qr.kept()),
            cross_product: gram(qr.r()),
            inverse: gram(qr.r_inverse().transpose()),
            moments,
            coefficients: self.solution.coefficients.clone(),
            orthogonality: weighted_sums(self.residuals()).0,
            response_sum_sq,
            fitted_sum_sq: dot(&effects, &effects),
        }
    }
}
