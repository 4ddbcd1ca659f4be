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
    /// One copy in females, and two in males, as in birds.
    Z,
    /// One copy in females, and none in males.
    W,
}

impl Ploidy {
    /// For a sex chromosome, the sex that has one copy of it.
    pub fn single_sex(self) -> Option<Sex> {
        match self {
            Self::X | Self::Y => Some(Sex::Male),
            Self::Z | Self::W => Some(Sex::Female),
            Self::Diploid | Self::Haploid => None,
        }
    }

    /// Whether one sex has one copy, and the other two.
    pub fn is_mixed(self) -> bool {
        matches!(self, Self::X | Self::Z)
    }

    /// Whether no one has more than one copy.
    pub fn is_single(self) -> bool {
        matches!(self, Self::Y | Self::W | Self::Haploid)
    }
}

/// A sample's sex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sex {
    /// 1 in a PLINK file.
    Male,
    /// 2 in a PLINK file.
    Female,
}

impl Sex {
    /// The other one.
    pub fn opposite(self) -> Self {
        if self == Self::Male { Self::Female } else { Self::Male }
    }

    /// `male` or `female`.
    pub fn name(self) -> &'static str {
        if self == Self::Male { "male" } else { "female" }
    }

    /// The sex that a word, a letter or PLINK's 1 or 2 stands for.
    pub fn of_cell(cell: &str) -> Option<Self> {
        match cell.to_lowercase().as_str() {
            "1" | "m" | "male" | "man" => Some(Self::Male),
            "2" | "f" | "female" | "woman" => Some(Self::Female),
            _ => None,
        }
    }
}
