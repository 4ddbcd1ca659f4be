//! Decomposing again and again, until no region of the genome dominates a PC.

use eigene_linalg::Mat;
use eigene_linalg::genotype::CallCounts;

use super::steps::Options;
use crate::Locus;
use crate::components::Components;
use crate::error::Error;
use crate::genotypes::GenotypeMatrix;
use crate::regions::{Region, dominant_regions};

/// Regions may take this share of the pruned variants in all. Past it they are the structure
/// itself, as whole chromosomes are in a cross.
const MOST_IN_REGIONS: f64 = 0.1;

pub(super) struct Decomposition<'a> {
    pub x: GenotypeMatrix<'a>,
    pub components: Components,
    pub removed_regions: Vec<Region>,
    /// The regions that still dominate a PC, because a cap was reached.
    pub remaining_regions: Vec<Region>,
}

impl<'a> Decomposition<'a> {
    /// The PCs of `x`, by way of its `relatedness` if that has been formed.
    pub fn new(x: GenotypeMatrix<'a>, relatedness: Option<&Mat<f64>>, count: Option<usize>) -> Result<Self, Error> {
        let components = match relatedness {
            Some(relatedness) => x.decompose_relatedness(relatedness.as_ref(), count)?,
            None => x.decompose(count)?,
        };
        Ok(Self { x, components, removed_regions: Vec::new(), remaining_regions: Vec::new() })
    }

    /// `locus_of` and `counts` tell of each variant of the source of `x`.
    pub fn remove_regions(
        &mut self,
        locus_of: impl Fn(usize) -> Locus,
        counts: &[CallCounts],
        options: &Options,
    ) -> Result<(), Error> {
        if options.region_rounds == 0 {
            return Ok(());
        }
        let at_first = self.x.variants().len();
        for round in 0.. {
            let loci: Vec<Locus> = self.x.variants().iter().map(|&variant| locus_of(variant)).collect();
            let regions = dominant_regions(self.components.loadings.as_dyn(), &loci);
            let mut outside = self.x.variants().to_vec();
            outside.retain(|&variant| !regions.iter().any(|region| region.contains(locus_of(variant))));
            let takes_too_many = (at_first - outside.len()) as f64 > MOST_IN_REGIONS * counts.len() as f64;
            if regions.is_empty() || round == options.region_rounds || takes_too_many {
                self.remaining_regions = regions;
                break;
            }
            self.removed_regions.extend(regions);
            self.x = self.x.with_variants(outside.into_iter().map(|variant| (variant, counts[variant])));
            let guesses = std::mem::replace(&mut self.components.eigenvectors, Mat::new());
            self.components = self.x.decompose_from(guesses, options.count)?;
        }
        Ok(())
    }
}
