//! Making the samples' distributions alike.

use eigene_linalg::RowMatrix;
use rayon::prelude::*;

use crate::quantile::{mean, quantile, ranks};

/// What is done to the samples once they are on a log scale. Missing values stay missing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Normalization {
    /// Nothing.
    #[default]
    None,
    /// Each sample is shifted so that its median is the mean of the medians.
    Median,
    /// Each sample gets the mean distribution (Bolstad et al. 2003), as in limma's `normalizeQuantiles`.
    Quantile,
}

fn present(column: &[f64]) -> Vec<f64> {
    column.iter().copied().filter(|value| !value.is_nan()).collect()
}

/// The value a `share` of the way through `sorted`, by linear interpolation.
fn interpolate(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[place as usize], sorted[(place as usize + 1).min(sorted.len() - 1)]);
    low + place.fract() * (high - low)
}

impl Normalization {
    pub(super) fn apply(self, values: &mut RowMatrix) {
        match self {
            Self::None => {}
            Self::Median => {
                let medians = values.map_columns(|_, column| quantile(&mut present(column), 0.5));
                let target = mean(&present(&medians));
                values
                    .par_rows_mut()
                    .for_each(|row| row.iter_mut().zip(&medians).for_each(|(value, median)| *value += target - median));
            }
            Self::Quantile => {
                let share = |rank: f64, count: usize| if count > 1 { rank / (count - 1) as f64 } else { 0.5 };
                let mut sorted = values.map_columns(|_, column| {
                    let mut values = present(column);
                    values.sort_unstable_by(f64::total_cmp);
                    values
                });
                sorted.retain(|column| !column.is_empty());
                let genes = values.nrows();
                let mean_at = |rank| {
                    sorted.iter().map(|column| interpolate(column, share(rank as f64, genes))).sum::<f64>()
                        / sorted.len() as f64
                };
                let target: Vec<f64> = (0..genes).into_par_iter().map(mean_at).collect();
                drop(sorted);
                let columns = values.map_columns(|_, column| {
                    let ranks = ranks(&present(column));
                    let places = column.iter_mut().filter(|value| !value.is_nan()).zip(&ranks);
                    places.for_each(|(value, rank)| *value = interpolate(&target, share(rank - 1.0, ranks.len())));
                    column.to_vec()
                });
                values.par_rows_mut().enumerate().for_each(|(gene, row)| {
                    row.iter_mut().zip(&columns).for_each(|(value, column)| *value = column[gene])
                });
            }
        }
    }
}
