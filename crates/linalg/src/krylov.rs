//! The largest eigenpairs of a symmetric matrix that is known only by its products.
//!
//! Each pass multiplies a block of vectors, so streamed data is read few times. The space grows by
//! the residuals of the current Ritz vectors, which is block Lanczos in exact arithmetic (Golub and
//! Underwood 1977) and, unlike the three-term recurrence, stays sound when the operator rounds the
//! vectors it is given. Pairs that have converged cost nothing further. No answer is returned until
//! a precise product has confirmed its residual.

mod space;

use faer::{Mat, MatRef};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use self::space::Space;
use crate::dense::{Eigen, NoConvergence, product, select_columns};

/// Vectors carried beyond those wanted, so that a near tie at the cut does not slow convergence.
const GUARD: usize = 6;
/// The genotype kernel works on four columns at once, so fewer cost the same.
const BLOCK_MULTIPLE: usize = 4;
/// Passes before a small Ritz value is believed, or a guard vector judged useless.
const OPENING_PASSES: usize = 3;
/// Passes after which a value that stands apart has shown itself.
const PASSES_FOR_FLAT: usize = 5;
/// A guard vector helps only if its eigenvalue may be above this share of the last wanted one.
const GUARD_REACH: f64 = 0.6;
/// The search aims this far under the tolerance, to leave room for its own rounding.
const MARGIN: f64 = 0.8;
/// Rounding leaves about this share of the largest eigenvalue in every ‖Av − λv‖, however small λ is.
const ROUNDING_FLOOR: f64 = 8.0 * f64::EPSILON;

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
    /// To make a [`guess`] or estimate a trace. Both V and the product may be rounded coarsely.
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
    /// The largest ‖Av − λv‖/λ that a pair may have, unless λ is so small beside the largest that
    /// rounding alone leaves more.
    pub tolerance: f64,
    /// Eigenvalues below this share of the largest count as zero, and are not returned.
    pub negligible: f64,
    /// A pair is left rough, after a few passes, if its value is within this share of those that are not wanted.
    /// Such a vector is slow to settle, and its neighbours would serve as well. With 0, none is.
    pub flat: f64,
    /// Products after which the solver gives up.
    pub most_passes: usize,
}

impl Options {
    /// The largest ‖Av − λv‖/λ that the pair with this eigenvalue may have.
    fn allowed(&self, value: f64, largest: f64) -> f64 {
        self.tolerance.max(ROUNDING_FLOOR * largest / value)
    }
}

/// The largest eigenpairs: fewer than were wanted if the rank is lower.
#[derive(Debug, Clone)]
pub struct Solution {
    /// The pairs. The vectors are those of the last [`Pass::Check`].
    pub eigen: Eigen,
    /// ‖Av − λv‖/λ of each.
    pub residuals: Vec<f64>,
    /// The next eigenvalue as a share of the last of these: at least this, and near it if the two nearly tie.
    pub following: f64,
    /// How many products it took.
    pub passes: usize,
}

/// Leading eigenvectors that have yet to be [confirmed](confirm).
#[derive(Debug, Clone)]
pub struct Leading {
    /// The vectors.
    pub vectors: Mat<f64>,
    /// As in a [`Solution`].
    pub following: f64,
}

impl Leading {
    /// The first `count` of a whole spectrum, without those whose value is a `negligible` share of the largest.
    pub fn of(Eigen { values, vectors }: Eigen, count: usize, negligible: f64) -> Self {
        let rank = values.iter().take(count).take_while(|&&value| value > negligible * values[0]).count();
        Self { vectors: vectors.subcols(0, rank).to_owned(), following: following_share(&values, rank) }
    }
}

fn following_share(values: &[f64], rank: usize) -> f64 {
    if 0 < rank && rank < values.len() { values[rank] / values[rank - 1] } else { 0.0 }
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
pub fn solve<A: Operator>(operator: &mut A, start: Mat<f64>, options: Options) -> Result<Solution, Error<A::Error>> {
    let size = operator.size();
    let count = options.count.min(size);
    let mut block = first_block(size, count, start);
    let width = block.ncols();
    let mut space = Space::new(size, width);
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
        let flat_below = if passes < PASSES_FOR_FLAT { 0.0 } else { flat_ceiling(values, width, options.flat) };
        let precise = values[..rank].partition_point(|&value| value >= flat_below);
        let unconverged: Vec<usize> =
            (0..precise).filter(|&j| norms[j] > MARGIN * options.allowed(values[j], values[0]) * values[j]).collect();
        residual = (0..rank).map(|j| norms[j] / values[j]).fold(0.0, f64::max);
        let opening = passes < OPENING_PASSES && !exhausted;

        if exhausted || unconverged.is_empty() && !(opening && rank < count) {
            let mut vectors = product(space.basis(), ritz.vectors.subcols(0, rank));
            let following = following_share(values, rank);
            drop((space, residuals));
            let image = operator.apply(&mut vectors, Pass::Check).map_err(Error::Operator)?;
            passes += 1;
            let solution = measure(Leading { vectors, following }, image.as_ref(), passes);
            residual = solution.residuals.iter().copied().fold(0.0, f64::max);
            let values = &solution.eigen.values;
            if (0..precise).all(|j| solution.residuals[j] <= options.allowed(values[j], values[0])) {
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

/// The value under which a pair is within a share of the last of `width`.
fn flat_ceiling(values: &[f64], width: usize, share: f64) -> f64 {
    values.get(width - 1).filter(|_| share > 0.0).map_or(0.0, |last| last * (1.0 + share))
}

/// Rough eigenvectors from a set number of passes, to start [`solve`] on a matrix like this one.
pub fn guess<A: Operator>(operator: &mut A, count: usize, passes: usize) -> Result<Mat<f64>, Error<A::Error>> {
    let mut block = first_block(operator.size(), count, Mat::new());
    let mut space = Space::new(operator.size(), block.ncols());
    for _ in 0..passes {
        let mut directions = space.new_directions(block);
        if directions.ncols() == 0 {
            break;
        }
        block = operator.apply(&mut directions, Pass::Probe).map_err(Error::Operator)?;
        space.extend(directions, block.clone());
    }
    let ritz = space.ritz_pairs()?;
    // The rest of the first block stays random, to find whatever this matrix lacks.
    let kept = (count + GUARD).next_multiple_of(BLOCK_MULTIPLE) - BLOCK_MULTIPLE;
    Ok(product(space.basis(), ritz.vectors.subcols(0, kept.min(ritz.values.len()))))
}

/// `start`, and random vectors up to the width that `count` pairs need.
fn first_block(size: usize, count: usize, start: Mat<f64>) -> Mat<f64> {
    let width = (count + GUARD).next_multiple_of(BLOCK_MULTIPLE).min(size);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(start.ncols() as u64);
    Mat::from_fn(size, width, |i, j| if j < start.ncols() { start[(i, j)] } else { random.random::<f64>() - 0.5 })
}

/// Measures eigenvectors that were found another way, with one precise product.
pub fn confirm<A: Operator>(operator: &mut A, mut leading: Leading) -> Result<Solution, A::Error> {
    let image = operator.apply(&mut leading.vectors, Pass::Check)?;
    Ok(measure(leading, image.as_ref(), 1))
}

/// Rayleigh quotients and residuals, from the vectors and their product with A.
fn measure(Leading { vectors, following }: Leading, image: MatRef<f64>, passes: usize) -> Solution {
    let (mut values, mut residuals) = (Vec::<f64>::new(), Vec::new());
    for (vector, image) in vectors.col_iter().zip(image.col_iter()) {
        // Rounding must not put tied values out of order.
        let value = (vector.transpose() * image / vector.squared_norm_l2())
            .min(values.last().copied().unwrap_or(f64::INFINITY));
        residuals.push((image - faer::Scale(value) * vector).norm_l2() / value);
        values.push(value);
    }
    Solution { eigen: Eigen { values, vectors }, residuals, following, passes }
}
