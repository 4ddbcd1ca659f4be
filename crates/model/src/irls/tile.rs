//! Rows of a design, few enough to stay in the cache.

use eigene_linalg::Mat;
use eigene_linalg::dense::dot;

/// The most rows in a tile.
pub(super) const TILE: usize = 256;

/// The product of each of four columns with each of two vectors.
#[inline(always)]
pub(super) fn dots(columns: [&[f64]; 4], vectors: [&[f64]; 2]) -> [[f64; 2]; 4] {
    let count = vectors[0].len();
    let (mut lanes, mut sums) = ([[[0.0; 4]; 2]; 4], [[0.0; 2]; 4]);
    for step in 0..count / 4 {
        for (lanes, column) in lanes.iter_mut().zip(&columns) {
            for (lanes, vector) in lanes.iter_mut().zip(&vectors) {
                let (x, y) = (column[..count].as_chunks::<4>().0[step], vector[..count].as_chunks::<4>().0[step]);
                for lane in 0..4 {
                    lanes[lane] = x[lane].mul_add(y[lane], lanes[lane]);
                }
            }
        }
    }
    // Without the barrier, the sums below lead the compiler to vectorise across the wrong index.
    for (j, lanes) in std::hint::black_box(lanes).iter().enumerate() {
        for (k, [a, b, c, d]) in lanes.iter().enumerate() {
            sums[j][k] = (a + b) + (c + d) + dot(&vectors[k][count / 4 * 4..], &columns[j][count / 4 * 4..]);
        }
    }
    sums
}

/// The columns of the design over one run of rows.
pub(super) struct Tile<'a> {
    pub leading: &'a Mat<f64>,
    pub last: &'a [f64],
    pub start: usize,
    pub count: usize,
}

impl Tile<'_> {
    /// The last column also stands for any past it.
    #[inline(always)]
    pub fn column(&self, j: usize) -> &[f64] {
        let whole = if j < self.leading.ncols() { self.leading.col_as_slice(j) } else { self.last };
        &whole[self.start..][..self.count]
    }

    #[inline(always)]
    pub fn four_columns(&self, first: usize) -> [&[f64]; 4] {
        [self.column(first), self.column(first + 1), self.column(first + 2), self.column(first + 3)]
    }

    /// Sets `out` to √W·X.
    #[inline(always)]
    pub fn weigh(&self, weights: &[f64; TILE], out: &mut Mat<f64>) {
        let mut roots = *weights;
        for root in &mut roots {
            *root = root.sqrt();
        }
        for j in 0..out.ncols() {
            for ((out, x), root) in out.col_as_slice_mut(j).iter_mut().zip(self.column(j)).zip(&roots) {
                *out = x * root;
            }
        }
    }
}
