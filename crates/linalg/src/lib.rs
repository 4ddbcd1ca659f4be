//! The numerical floor of eigene: least squares, eigensolvers, and products with packed genotypes.
//!
//! Dense work runs on [faer]. Every routine splits its work by the shape of the problem alone, so
//! no result depends on the number of threads.
//!
//! ```
//! use eigene_linalg::{LeastSquares, mat};
//!
//! // The third column repeats the second, so it is left out.
//! let x = mat![[1.0, 0.0, 0.0], [1.0, 1.0, 2.0], [1.0, 2.0, 4.0], [1.0, 3.0, 6.0]];
//! let fit = LeastSquares::solve(&x.as_ref(), &[1.0, 3.0, 5.0, 7.0], None);
//! assert_eq!(fit.qr.kept(), [0, 1]);
//! assert_eq!(fit.coefficients, [1.0, 2.0]);
//! ```

mod cholesky;
mod compensated;
mod conjugate_gradients;
pub mod dense;
pub mod genotype;
pub mod krylov;
mod lanczos;
mod least_squares;
mod ordered_qr;
mod orthonormal;
mod resources;
mod row_matrix;
mod scaling;
pub mod simd;
pub mod single;

pub use cholesky::Cholesky;
pub use conjugate_gradients::ConjugateGradients;
pub use faer::{self, Mat, MatMut, MatRef, mat};
pub use lanczos::{Lanczos, Node};
pub use least_squares::{LeastSquares, RowBlocks, map_row_blocks, weighted_triangle};
pub use ordered_qr::{Alias, OrderedQr};
pub use orthonormal::Orthonormal;
pub use resources::{Cancelled, Pool, Progress, Resources};
pub use row_matrix::RowMatrix;
pub use scaling::Scaling;
