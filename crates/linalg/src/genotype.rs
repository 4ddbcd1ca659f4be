//! Genotypes kept at two bits each, and their products with dense matrices.
//!
//! A [`GenotypeSource`] hands out [`GenotypeBlock`]s of up to [`BLOCK`] variants. Genotypes are small
//! integers, so a dense [`Operand`] is rounded to a few signed bytes and the product is summed
//! exactly in integers. [`ScaledGenotypes`] adds centring, scaling and missing calls on top.

mod block;
mod linkage;
mod missing;
mod narrow;
mod operand;
mod ploidy;
mod product;
mod sample_set;
mod scaled;
mod scaled_block;
mod source;
mod subset;

pub use block::{Call, CallCounts, GenotypeBlock, Row};
pub use linkage::BitPlanes;
pub use operand::{Operand, Rounding};
pub use ploidy::{Ploidy, Sex};
pub use product::Plane;
pub use sample_set::SampleSet;
pub use scaled::{ScaledGenotypes, Twice};
pub use scaled_block::BySample;
pub use source::{GenotypeSource, InMemory, SourceError, map_blocks};
pub use subset::Subset;

/// The most variants in a block. Products work on square tiles, so it is also the samples in a strip.
pub const BLOCK: usize = 256;

const _: () = assert!(cfg!(target_endian = "little"), "packed rows are read as bytes and as words");
