//! How closely one column goes with a list of numbers.

use crate::estimate::FTest;
use crate::frame::Column;

/// The fit of numbers on one column: a line for numbers, and group means for a factor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Explained {
    /// The share of their variance that it explains, counting the rows where it is missing as unexplained.
    pub r_squared: f64,
    /// The test that it explains none.
    pub test: FTest,
}

impl Explained {
    /// Fits `values` on `column` over the rows that have both. `None` where nothing can be tested.
    pub fn new(values: &[f64], column: &Column) -> Option<Self> {
        let rows: Vec<usize> =
            (0..values.len()).filter(|&row| !values[row].is_nan() && !column.is_missing(row)).collect();
        let centred = |values: &[f64]| {
            let mean = rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
            rows.iter().map(|&row| values[row] - mean).collect::<Vec<_>>()
        };
        let (y, dot) = (centred(values), eigene_linalg::dense::dot);
        let (explained, df) = match column {
            Column::Numbers(x) => (dot(&centred(x), &y).powi(2) / dot(&centred(x), &centred(x)), 1),
            Column::Factor(factor) => {
                let mut groups = vec![(0.0, 0.0); factor.levels().len()];
                for (code, y) in rows.iter().filter_map(|&row| factor.code(row)).zip(&y) {
                    groups[code] = (groups[code].0 + y, groups[code].1 + 1.0);
                }
                groups.retain(|(_, count)| *count > 0.0);
                (groups.iter().map(|(sum, count)| sum * sum / count).sum(), groups.len().checked_sub(1)?)
            }
        };
        let (r_squared, residual_df) =
            ((explained / dot(&y, &y)).min(1.0 - f64::EPSILON), rows.len().checked_sub(df + 1)? as f64);
        let test = FTest::new(r_squared / df as f64 / ((1.0 - r_squared) / residual_df), df, residual_df);
        let all = || values.iter().filter(|value| !value.is_nan());
        let mean = all().sum::<f64>() / all().count() as f64;
        let r_squared = (explained / all().map(|value| (value - mean).powi(2)).sum::<f64>()).min(1.0);
        (explained.is_finite() && !test.p_value.is_missing()).then_some(Self { r_squared, test })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_that_few_rows_have_explains_little() {
        let column = Column::from(vec![1.0, 2.0, 3.0, f64::NAN, f64::NAN]);
        let found = Explained::new(&[-1.0, 0.0, 1.0, -7.0, 7.0], &column).unwrap();
        assert!((found.r_squared - 0.02).abs() < 1e-12);
    }
}
