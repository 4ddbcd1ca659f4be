//! Principal components of a features × samples matrix, or of genotypes streamed from any source.
//!
//! X has L features in rows and N samples in columns, each row standardised. With X = U·D·Vᵀ and
//! R = XᵀX/L, the eigenvectors of R are V, its eigenvalues are d²/L, the loadings are U and the
//! scores are V·D. [`matrix`] and [`genotypes`] decompose what they are given. [`cohort`] first
//! filters, prunes and sets relatives aside, and a [`Model`] places new samples.
//!
//! ```
//! use eigene_pca::{matrix, simulate};
//!
//! let planted = simulate::Planted::default().generate()?;
//! let pca = matrix::Standardized::new(planted.values, matrix::Scale::Standard)?.decompose(Some(2))?;
//! assert_eq!(pca.scores().shape(), (100, 2));
//! assert!(pca.eigenvalues[0] > 2.0 && pca.residuals[0] < 1e-4);
//! # Ok::<(), eigene_pca::Error>(())
//! ```

pub mod cohort;
mod components;
mod error;
pub mod genotypes;
pub mod heterozygosity;
mod identities;
pub mod kinship;
pub mod matrix;
mod model;
mod noise;
mod preview;
pub mod prune;
pub mod regions;
pub mod samples;
pub mod simulate;

pub use components::Components;
pub use eigene_linalg::{self as linalg, Mat, MatRef, Resources, RowMatrix, Scaling};
pub use error::Error;
pub use model::{Correction, Match, Model, Projection};
pub use noise::Noise;
pub use preview::Preview;

/// Where a variant lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Locus {
    /// Any number that tells its chromosome or contig from the others.
    pub chromosome: u32,
    /// Its position in base pairs.
    pub position: u64,
}
