//! A matrix stored row by row.

use faer::MatRef;
use rayon::prelude::*;

use crate::dense::sum_of;

/// A dense matrix whose rows are contiguous: features × samples, with NaN for a missing value.
///
/// Analyses take it by value and transform it in place, so a large matrix is held once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RowMatrix {
    values: Vec<f64>,
    columns: usize,
}

impl RowMatrix {
    /// The matrix whose rows stand end to end in `values`.
    ///
    /// # Panics
    /// Unless `values` holds a whole number of rows.
    pub fn new(values: Vec<f64>, columns: usize) -> Self {
        assert!(values.len().is_multiple_of(columns));
        Self { values, columns }
    }

    /// The matrix whose entries are `f(row, column)`, asked for a row at a time.
    pub fn from_fn(rows: usize, columns: usize, mut f: impl FnMut(usize, usize) -> f64) -> Self {
        Self { values: (0..rows * columns).map(|place| f(place / columns, place % columns)).collect(), columns }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.values.len() / self.columns.max(1)
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.columns
    }

    /// All the rows, end to end.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// Each row.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.columns.max(1))
    }

    /// Each row, in parallel.
    pub fn par_rows(&self) -> rayon::slice::ChunksExact<'_, f64> {
        self.values.par_chunks_exact(self.columns.max(1))
    }

    /// Each row, in parallel, to change.
    pub fn par_rows_mut(&mut self) -> rayon::slice::ChunksExactMut<'_, f64> {
        self.values.par_chunks_exact_mut(self.columns.max(1))
    }

    /// `f` of each column's number and values, in parallel. Columns are gathered a few at a time,
    /// so that each cache line is read once.
    pub fn map_columns<T: Send>(&self, f: impl Fn(usize, &mut [f64]) -> T + Sync) -> Vec<T> {
        const TOGETHER: usize = 8;
        let (rows, width) = (self.nrows(), TOGETHER.min(self.columns.div_ceil(rayon::current_num_threads())).max(1));
        let group = |buffer: &mut Vec<f64>, first: usize| {
            let count = width.min(self.columns - first);
            buffer.resize(count * rows, 0.0);
            for (i, row) in self.rows().enumerate() {
                row[first..first + count].iter().enumerate().for_each(|(j, &value)| buffer[j * rows + i] = value);
            }
            (0..count).map(|j| f(first + j, &mut buffer[j * rows..][..rows])).collect::<Vec<T>>()
        };
        (0..self.columns).into_par_iter().step_by(width).map_init(Vec::new, group).flatten_iter().collect()
    }

    /// Keeps only the given rows, which must rise.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        for (to, &from) in rows.iter().enumerate().filter(|(to, from)| to != *from) {
            self.values.copy_within(from * self.columns..(from + 1) * self.columns, to * self.columns);
        }
        self.values.truncate(rows.len() * self.columns);
    }

    /// Keeps only the given columns, which must rise.
    pub fn keep_columns(&mut self, columns: &[usize]) {
        if columns.len() == self.columns {
            return;
        }
        let rows = self.nrows();
        for row in 0..rows {
            for (to, &from) in columns.iter().enumerate() {
                self.values[row * columns.len() + to] = self.values[row * self.columns + from];
            }
        }
        self.values.truncate(rows * columns.len());
        self.columns = columns.len();
    }

    /// The variance of each row's values that are not missing.
    pub fn row_variances(&self) -> Vec<f64> {
        let variance = |row: &[f64]| {
            let count = sum_of(row, |x| f64::from(!x.is_nan()));
            let mean = sum_of(row, |x| if x.is_nan() { 0.0 } else { x }) / count;
            sum_of(row, |x| if x.is_nan() { 0.0 } else { (x - mean).powi(2) }) / (count - 1.0)
        };
        self.par_rows().map(variance).collect()
    }

    /// A view for faer.
    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.values, self.nrows(), self.columns)
    }
}

impl From<MatRef<'_, f64>> for RowMatrix {
    fn from(matrix: MatRef<f64>) -> Self {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
    }
}
