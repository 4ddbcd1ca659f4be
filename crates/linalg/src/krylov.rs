//! The largest eigenpairs of a symmetric matrix that is known only by its products.
//!
//! Each pass multiplies a block of vectors, so streamed data is read few times. The space grows by
//! the residuals of the current Ritz vectors, which is block Lanczos in exact arithmetic (Golub and
//! Underwood 1977) and, unlike the three-term recurrence, stays sound when the operator rounds the
//! vectors it is given. Pairs that have converged cost nothing further. No answer is returned until
//! a precise product has confirmed its residual.

use faer::{Mat, MatRef};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::dense::{self, Eigen, NoConvergence, add_product, product, select_columns};

/// Vectors carried beyond those wanted, so that a near tie at the cut does not slow convergence.
const GUARD: usize = 6;
/// The genotype kernel works on four columns at once, so fewer cost the same.
const BLOCK_MULTIPLE: usize = 4;
/// Passes before a small Ritz value is believed, or a guard vector judged useless.
const OPENING_PASSES: usize = 3;
/// A guard vector helps only if its eigenvalue may be above this share of the last wanted one.
const GUARD_REACH: f64 = 0.6;
/// The search aims this far under the tolerance, to leave room for its own rounding.
const MARGIN: f64 = 0.8;
/// A new direction is dropped when less than this share of its squared length is new.
const DEPENDENT: f64 = 1e-10;

/// A symmetric matrix A with no negative eigenvalue.
pub trait Operator {
    /// What a product can fail with.
    type Error;

    /// The order of A.
    fn size(&self) -> usize;

    /// A·V. The operator may first round V in place, and must return the product of what it leaves.
    fn apply(&mut self, v: &mut Mat<f64>, pass: Pass) -> Result<Mat<f64>, Self::Error>;
}

/// What a product is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pass {
    /// To extend the search space. V may be rounded coarsely, and the product may be off by about
    /// the tolerance.
    Search {
        /// The worst relative residual so far; infinite at first.
        residual: f64,
    },
    /// To confirm the answer. V holds the eigenvectors, and the product must be precise.
    Check,
    /// To estimate a trace. Both V and the product may be rounded coarsely. The solver never asks for it.
    Probe,
}

impl Operator for MatRef<'_, f64> {
    type Error = std::convert::Infallible;

    fn size(&self) -> usize {
        self.nrows()
    }

    fn apply(&mut self, v: &mut Mat<f64>, _: Pass) -> Result<Mat<f64>, Self::Error> {
        Ok(product(*self, v.as_ref()))
    }
}

/// When to stop.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// How many pairs are wanted.
    pub count: usize,
    /// The largest ‖Av − λv‖/λ that a pair may have.
    pub tolerance: f64,
    /// Eigenvalues below this share of the largest count as zero, and are not returned.
    pub negligible: f64,
    /// Products after which the solver gives up.
    pub most_passes: usize,
}

/// The largest eigenpairs: fewer than were wanted if the rank is lower.
#[derive(Debug, Clone)]
pub struct Solution {
    /// The pairs. The vectors are those of the last [`Pass::Check`].
    pub eigen: Eigen,
    /// ‖Av − λv‖/λ of each.
    pub residuals: Vec<f64>,
    /// How many products it took.
    pub passes: usize,
}

/// Why there is no solution.
#[derive(Debug, thiserror::Error)]
pub enum Error<E> {
    /// A product failed.
    #[error(transparent)]
    Operator(E),
    /// The small dense problem failed.
    #[error(transparent)]
    Dense(#[from] NoConvergence),
    /// The tolerance was not reached.
    #[error("the eigensolver stopped after {passes} passes with a residual of {residual:.1e}")]
    Stalled {
        /// Products made.
        passes: usize,
        /// The worst relative residual at the end.
        residual: f64,
    },
}

/// Finds the largest eigenpairs. `start` may hold guesses at them, or no columns.
pub fn solve<A: Operator>(operator: &mut A, start: MatRef<f64>, options: Options) -> Result<Solution, Error<A::Error>> {
    let size = operator.size();
    let count = options.count.min(size);
    let width = (count + GUARD).next_multiple_of(BLOCK_MULTIPLE).min(size);
    let mut space = Space::new(size, width);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut block =
        Mat::from_fn(size, width, |i, j| if j < start.ncols() { start[(i, j)] } else { random.random::<f64>() - 0.5 });
    let (mut passes, mut residual) = (0, f64::INFINITY);
    while passes < options.most_passes {
        let mut directions = space.new_directions(block);
        let exhausted = directions.ncols() == 0;
        if !exhausted {
            let image = operator.apply(&mut directions, Pass::Search { residual }).map_err(Error::Operator)?;
            space.extend(directions, image);
            passes += 1;
        }

        let ritz = space.ritz_pairs()?;
        let (residuals, norms) = space.residuals(&ritz, width);
        let values = &ritz.values;
        let rank = values.iter().take(count).take_while(|&&value| value > options.negligible * values[0]).count();
        let unconverged: Vec<usize> =
            (0..rank).filter(|&j| norms[j] > MARGIN * options.tolerance * values[j]).collect();
        residual = (0..rank).map(|j| norms[j] / values[j]).fold(0.0, f64::max);
        let opening = passes < OPENING_PASSES && !exhausted;

        if exhausted || unconverged.is_empty() && !(opening && rank < count) {
            let mut vectors = product(space.basis(), ritz.vectors.subcols(0, rank));
            let image = operator.apply(&mut vectors, Pass::Check).map_err(Error::Operator)?;
            passes += 1;
            let solution = measure(vectors, image.as_ref(), passes);
            residual = solution.residuals.iter().copied().fold(0.0, f64::max);
            if solution.residuals.iter().all(|&residual| residual <= options.tolerance) {
                return Ok(solution);
            }
            // The search was misled by its rounding. From the precise product on, only small
            // corrections are rounded.
            space = Space::new(size, width);
            space.extend(solution.eigen.vectors, image);
            block = space.residuals(&space.ritz_pairs()?, width).0;
            continue;
        }

        let may_help = |j: usize| opening || values[j] + norms[j] > GUARD_REACH * values[rank.max(1) - 1];
        let (helpful, others): (Vec<usize>, Vec<usize>) = (rank..norms.len()).partition(|&j| may_help(j));
        let mut active = [unconverged, helpful].concat();
        let spare = active.len().next_multiple_of(BLOCK_MULTIPLE) - active.len();
        active.extend(others.into_iter().take(spare));
        block = select_columns(residuals.as_ref(), &active);
        space.make_room(&ritz, block.ncols());
    }
    Err(Error::Stalled { passes, residual })
}

/// Measures eigenvectors that were found another way, with one precise product.
pub fn confirm<A: Operator>(operator: &mut A, mut vectors: Mat<f64>) -> Result<Solution, A::Error> {
    let image = operator.apply(&mut vectors, Pass::Check)?;
    Ok(measure(vectors, image.as_ref(), 1))
}

/// Rayleigh quotients and residuals, from the vectors and their product with A.
fn measure(vectors: Mat<f64>, image: MatRef<f64>, passes: usize) -> Solution {
    let (mut values, mut residuals) = (Vec::<f64>::new(), Vec::new());
    for (vector, image) in vectors.col_iter().zip(image.col_iter()) {
        // Rounding must not put tied values out of order.
        let value = (vector.transpose() * image / vector.squared_norm_l2())
            .min(values.last().copied().unwrap_or(f64::INFINITY));
        residuals.push((image - faer::Scale(value) * vector).norm_l2() / value);
        values.push(value);
    }
    Solution { eigen: Eigen { values, vectors }, residuals, passes }
}

/// An orthonormal basis V, its image A·V, and the projection Vᵀ·A·V.
struct Space {
    basis: Mat<f64>,
    image: Mat<f64>,
    projection: Mat<f64>,
    capacity: usize,
}

impl Space {
    fn new(size: usize, width: usize) -> Self {
        // More blocks between restarts save passes; with very many rows, memory matters more.
        let capacity = width * if size * width > 1 << 22 { 6 } else { 12 };
        let empty = || {
            let mut matrix = Mat::with_capacity(size, capacity.min(size));
            matrix.resize_with(size, 0, |_, _| 0.0);
            matrix
        };
        Self { basis: empty(), image: empty(), projection: Mat::new(), capacity }
    }

    fn basis(&self) -> MatRef<'_, f64> {
        self.basis.as_ref()
    }

    /// What `block` adds to the space, as orthonormal columns.
    fn new_directions(&self, mut block: Mat<f64>) -> Mat<f64> {
        let lengths: Vec<f64> = block.col_iter().map(|column| column.squared_norm_l2()).collect();
        self.remove_known(&mut block);
        let transform = orthonormalizer(block.as_ref(), &lengths);
        let room = self.basis.nrows() - self.basis.ncols();
        product(block.as_ref(), transform.subcols(0, transform.ncols().min(room)))
    }

    /// Subtracts from `block` its projection on the basis, and returns that projection's coordinates.
    fn remove_known(&self, block: &mut Mat<f64>) -> Mat<f64> {
        let overlap = product(self.basis.transpose(), block.as_ref());
        add_product(block.as_mut(), self.basis(), overlap.as_ref(), -1.0);
        overlap
    }

    /// Adds nearly orthonormal directions, making them exactly so and changing their image to match.
    fn extend(&mut self, mut block: Mat<f64>, mut image: Mat<f64>) {
        let overlap = self.remove_known(&mut block);
        add_product(image.as_mut(), self.image.as_ref(), overlap.as_ref(), -1.0);
        let transform = orthonormalizer(block.as_ref(), &vec![1.0; block.ncols()]);
        let (old, new) = (self.basis.ncols(), transform.ncols());
        for (whole, part) in [(&mut self.basis, block), (&mut self.image, image)] {
            whole.resize_with(part.nrows(), old + new, |_, _| 0.0);
            add_product(whole.subcols_mut(old, new), part.as_ref(), transform.as_ref(), 1.0);
        }
        // Both triangles are computed: with a rounded image they differ, and their mean is exact on
        // the null space of A.
        self.projection.resize_with(old + new, old + new, |_, _| 0.0);
        add_product(self.projection.subcols_mut(old, new), self.basis.transpose(), self.image.subcols(old, new), 1.0);
        let corner = self.projection.submatrix_mut(old, 0, new, old);
        add_product(corner, self.basis.subcols(old, new).transpose(), self.image.subcols(0, old), 1.0);
    }

    fn ritz_pairs(&self) -> Result<Eigen, NoConvergence> {
        let size = self.projection.nrows();
        dense::symmetric_eigen(
            Mat::from_fn(size, size, |i, j| (self.projection[(i, j)] + self.projection[(j, i)]) / 2.0).as_ref(),
        )
    }

    /// The part of A·v outside the space for each of the first Ritz vectors v, and its length.
    fn residuals(&self, ritz: &Eigen, count: usize) -> (Mat<f64>, Vec<f64>) {
        let coordinates = ritz.vectors.subcols(0, count.min(ritz.values.len()));
        let mut residuals = product(self.image.as_ref(), coordinates);
        add_product(residuals.as_mut(), self.basis(), product(self.projection.as_ref(), coordinates).as_ref(), -1.0);
        let norms = residuals.col_iter().map(|column| column.norm_l2()).collect();
        (residuals, norms)
    }

    /// If `columns` more would not fit, keeps only the best Ritz vectors (a thick restart).
    fn make_room(&mut self, ritz: &Eigen, columns: usize) {
        if self.basis.ncols() + columns <= self.capacity {
            return;
        }
        let best = ritz.vectors.subcols(0, self.capacity / 3);
        for matrix in [&mut self.basis, &mut self.image] {
            let rotated = product(matrix.as_ref(), best);
            matrix.truncate(rotated.nrows(), rotated.ncols());
            matrix.copy_from(&rotated);
        }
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
