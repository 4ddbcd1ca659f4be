//! Predicting the response for new rows.

use eigene_linalg::dense::column;
use eigene_linalg::map_row_blocks;

use super::Fit;
use crate::error::Error;
use crate::estimate::Alpha;
use crate::frame::Frame;

/// The predicted response of one row, as R's `predict.lm` gives it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    /// xᵀβ̂, with the offset.
    pub fitted: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The lower end of the interval for the mean response.
    pub conf_low: f64,
    /// Its upper end.
    pub conf_high: f64,
    /// The lower end of the interval for one new observation of weight 1.
    pub pred_low: f64,
    /// Its upper end.
    pub pred_high: f64,
}

impl Fit {
    /// A prediction for each row of `frame`; `None` where a predictor is missing or the fit cannot
    /// estimate the row's mean. A level that the fit never saw is an error.
    pub fn predict(&self, frame: &Frame, alpha: Alpha) -> Result<Vec<Option<Prediction>>, Error> {
        let design = self.design.for_new_rows(frame)?;
        let (multiplier, qr) = (alpha.multiplier(self.residual_df() as f64), &self.solution.qr);
        let blocks = map_row_blocks(&design, |rows, block| {
            let means = self.kept_product(block, column(&self.solution.coefficients));
            let variances = self.squared_lengths(block, self.covariance_root.as_ref());
            let predict = |(i, row): (usize, usize)| {
                let estimable = qr.aliases().is_empty()
                    || qr.obstacle_to(&block.row(i).iter().copied().collect::<Vec<_>>()).is_none();
                let fitted = means[(i, 0)] + design.offset().map_or(0.0, |offset| offset[row]);
                let std_error = (self.covariance_scale * variances[i]).sqrt();
                let (narrow, wide) = (multiplier * std_error, multiplier * std_error.hypot(self.sigma()));
                let (conf_low, conf_high, pred_low, pred_high) =
                    (fitted - narrow, fitted + narrow, fitted - wide, fitted + wide);
                estimable.then_some(Prediction { fitted, std_error, conf_low, conf_high, pred_low, pred_high })
            };
            rows.enumerate().map(predict).collect::<Vec<_>>()
        });
        let mut predictions = vec![None; frame.rows()];
        design
            .rows()
            .iter()
            .zip(blocks.into_iter().flatten())
            .for_each(|(&row, prediction)| predictions[row] = prediction);
        Ok(predictions)
    }
}
