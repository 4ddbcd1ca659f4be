//! The space in which eigenvectors are sought.

use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

use crate::dense::{self, Eigen, NoConvergence, add_product, product};

/// A new direction is dropped when less than this share of its squared length is new.
const DEPENDENT: f64 = 1e-10;

/// An orthonormal basis V, its image A·V, and the projection Vᵀ·A·V.
pub(super) struct Space {
    basis: Columns,
    image: Columns,
    projection: Mat<f64>,
    capacity: usize,
}

/// A matrix that grows by columns. With many samples it is most of a PCA's memory, so it is never
/// copied, and its room is not touched until it is used.
struct Columns {
    values: Vec<f64>,
    rows: usize,
    count: usize,
}

impl Columns {
    fn empty(rows: usize, capacity: usize) -> Self {
        Self { values: Vec::with_capacity(rows * capacity), rows, count: 0 }
    }

    fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.rows, self.count)
    }

    fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.values, self.rows, self.count)
    }

    /// Adds the columns of A·B.
    fn push_product(&mut self, a: MatRef<f64>, b: MatRef<f64>) {
        let (old, new) = (self.count, b.ncols());
        self.values.par_extend(rayon::iter::repeat_n(0.0, self.rows * new).with_min_len(1 << 16));
        self.count += new;
        add_product(self.view_mut().subcols_mut(old, new), a, b, 1.0);
    }

    /// Replaces the matrix by its product with B, which must not widen it.
    fn combine(&mut self, b: MatRef<f64>) {
        self.view_mut().par_row_chunks_mut(1024).for_each(|rows| {
            let combined = product(rows.as_ref(), b);
            rows.subcols_mut(0, b.ncols()).copy_from(combined);
        });
        self.count = b.ncols();
        self.values.truncate(self.rows * self.count);
    }
}

impl Space {
    pub fn new(size: usize, width: usize) -> Self {
        // More blocks between restarts save passes; with very many rows, memory matters more.
        let capacity = width * if size * width > 1 << 22 { 6 } else { 12 };
        let empty = || Columns::empty(size, capacity.min(size));
        Self { basis: empty(), image: empty(), projection: Mat::new(), capacity }
    }

    pub fn basis(&self) -> MatRef<'_, f64> {
        self.basis.view()
    }

    /// What `block` adds to the space, as orthonormal columns.
    pub fn new_directions(&self, mut block: Mat<f64>) -> Mat<f64> {
        let lengths: Vec<f64> = block.col_iter().map(|column| column.squared_norm_l2()).collect();
        self.remove_known(&mut block);
        let transform = orthonormalizer(block.as_ref(), &lengths);
        let room = self.basis.rows - self.basis.count;
        product(block.as_ref(), transform.subcols(0, transform.ncols().min(room)))
    }

    /// Subtracts from `block` its projection on the basis, and returns that projection's coordinates.
    fn remove_known(&self, block: &mut Mat<f64>) -> Mat<f64> {
        let overlap = product(self.basis.view().transpose(), block.as_ref());
        add_product(block.as_mut(), self.basis(), overlap.as_ref(), -1.0);
        overlap
    }

    /// Adds nearly orthonormal directions, making them exactly so and changing their image to match.
    pub fn extend(&mut self, mut block: Mat<f64>, mut image: Mat<f64>) {
        let overlap = self.remove_known(&mut block);
        add_product(image.as_mut(), self.image.view(), overlap.as_ref(), -1.0);
        let transform = orthonormalizer(block.as_ref(), &vec![1.0; block.ncols()]);
        let (old, new) = (self.basis.count, transform.ncols());
        self.basis.push_product(block.as_ref(), transform.as_ref());
        self.image.push_product(image.as_ref(), transform.as_ref());
        // Both triangles are computed: with a rounded image they differ, and their mean is exact on
        // the null space of A.
        self.projection.resize_with(old + new, old + new, |_, _| 0.0);
        add_product(
            self.projection.subcols_mut(old, new),
            self.basis.view().transpose(),
            self.image.view().subcols(old, new),
            1.0,
        );
        let corner = self.projection.submatrix_mut(old, 0, new, old);
        add_product(corner, self.basis.view().subcols(old, new).transpose(), self.image.view().subcols(0, old), 1.0);
    }

    pub fn ritz_pairs(&self) -> Result<Eigen, NoConvergence> {
        let size = self.projection.nrows();
        dense::symmetric_eigen(
            Mat::from_fn(size, size, |i, j| (self.projection[(i, j)] + self.projection[(j, i)]) / 2.0).as_ref(),
        )
    }

    /// The part of A·v outside the space for each of the first Ritz vectors v, and its length.
    pub fn residuals(&self, ritz: &Eigen, count: usize) -> (Mat<f64>, Vec<f64>) {
        let coordinates = ritz.vectors.subcols(0, count.min(ritz.values.len()));
        let mut residuals = product(self.image.view(), coordinates);
        add_product(residuals.as_mut(), self.basis(), product(self.projection.as_ref(), coordinates).as_ref(), -1.0);
        let norms = residuals.col_iter().map(|column| column.norm_l2()).collect();
        (residuals, norms)
    }

    /// If `columns` more would not fit, keeps only the best Ritz vectors (a thick restart).
    pub fn make_room(&mut self, ritz: &Eigen, columns: usize) {
        if self.basis.count + columns <= self.capacity {
            return;
        }
        let best = ritz.vectors.subcols(0, self.capacity / 3);
        self.basis.combine(best);
        self.image.combine(best);
        self.projection = product(best.transpose(), product(self.projection.as_ref(), best).as_ref());
    }
}

/// T such that `block`·T is orthonormal: Gram–Schmidt in column order, done on the Gram matrix. A
/// column is dropped when little of its `original_lengths` (squared) is left.
fn orthonormalizer(block: MatRef<f64>, original_lengths: &[f64]) -> Mat<f64> {
    let gram = dense::gram(block);
    let size = gram.nrows();
    let mut transform = Mat::<f64>::zeros(size, size);
    let mut kept = 0;
    for (j, original) in original_lengths.iter().enumerate() {
        let overlap = product(transform.subcols(0, kept).transpose(), gram.subcols(j, 1));
        let left = gram[(j, j)] - overlap.squared_norm_l2();
        if left > DEPENDENT * original {
            let earlier = product(transform.subcols(0, kept), overlap.as_ref());
            for i in 0..size {
                transform[(i, kept)] = (f64::from(i == j) - earlier[(i, 0)]) / left.sqrt();
            }
            kept += 1;
        }
    }
    transform.subcols(0, kept).to_owned()
}
