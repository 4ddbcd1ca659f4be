//! How many copies of a variant a sample has.

/// How a variant, or a whole chromosome, is inherited. One copy is coded 0 or 2, like two alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ploidy {
    /// Two copies in everyone: an autosome, a contig, or the pseudoautosomal region XY.
    Diploid,
    /// One copy in males, and two in females.
    X,
    /// One copy in males, and none in females.
    Y,
    /// One copy in everyone, as of the mitochondrial genome.
    Haploid,
}

/// A sample's sex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sex {
    /// 1 in a PLINK file.
    Male,
    /// 2 in a PLINK file.
    Female,
}
