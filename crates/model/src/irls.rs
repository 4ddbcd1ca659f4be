//! Iteratively reweighted least squares (Nelder and Wedderburn 1972), for any design.
//!
//! Under a canonical link it is Newton's method: each step solves XᵀWX·δ = Xᵀ(y − μ).

mod firth;
mod link;
mod solver;
mod tile;

pub(crate) use link::{Link, Log, Logit};
pub(crate) use solver::{Irls, LONGEST_STEP};
