//! Cholesky factors of the small matrices that each gene or variant brings.

use crate::dense::dot;

/// A = L·Lᵀ, in storage that is reused from one matrix to the next.
///
/// It is for hot loops over matrices of a few dozen rows, where a call into faer costs more than
/// the arithmetic. A column that depends on earlier ones is skipped, and solves give it 0.
#[derive(Debug, Clone, Default)]
pub struct Cholesky {
    size: usize,
    /// The rows of L, with 1/Lᵢᵢ on the diagonal.
    rows: Vec<f64>,
    rank: usize,
}

impl Cholesky {
    /// Factors the matrix whose lower triangle is `entry(row, column)`. A column is skipped when
    /// what the earlier ones leave of its diagonal entry is at most `floor`.
    #[inline(always)]
    pub fn factor(&mut self, size: usize, floor: f64, entry: impl Fn(usize, usize) -> f64) {
        (self.size, self.rank) = (size, 0);
        self.rows.resize(size * size, 0.0);
        for i in 0..size {
            let (above, row) = self.rows.split_at_mut(i * size);
            for (j, other) in above.chunks_exact(size).enumerate() {
                row[j] = (entry(i, j) - dot(&row[..j], other)) * other[j];
            }
            let left = entry(i, i) - dot(&row[..i], row);
            row[i] = if left > floor { left.sqrt().recip() } else { 0.0 };
            self.rank += usize::from(left > floor);
        }
    }

    /// The number of columns that were not skipped.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Whether no column was skipped.
    pub fn is_full_rank(&self) -> bool {
        self.rank == self.size
    }

    /// 1/Lᵢᵢ, or 0 for a skipped column. For the last column its square is the last entry of A⁻¹.
    pub fn inverse_pivot(&self, i: usize) -> f64 {
        self.rows[i * self.size + i]
    }

    /// ln det A over the first `count` columns, without the skipped ones.
    pub fn ln_det(&self, count: usize) -> f64 {
        (0..count)
            .map(|i| self.inverse_pivot(i))
            .filter(|&inverse| inverse > 0.0)
            .map(|inverse| -2.0 * inverse.ln())
            .sum()
    }

    /// Replaces b by L⁻¹b. A shorter b uses the leading rows of L.
    #[inline(always)]
    pub fn solve_lower(&self, b: &mut [f64]) {
        for (i, row) in self.rows.chunks_exact(self.size.max(1)).take(b.len()).enumerate() {
            b[i] = (b[i] - dot(&b[..i], row)) * row[i];
        }
    }

    /// Replaces b by A⁻¹b. A shorter b uses the leading rows and columns of A.
    #[inline(always)]
    pub fn solve(&self, b: &mut [f64]) {
        self.solve_lower(b);
        for (i, row) in self.rows.chunks_exact(self.size.max(1)).take(b.len()).enumerate().rev() {
            b[i] *= row[i];
            let solved = b[i];
            b[..i].iter_mut().zip(row).for_each(|(b, l)| *b -= l * solved);
        }
    }
}
