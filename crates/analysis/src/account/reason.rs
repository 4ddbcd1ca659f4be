//! Why something was left out.

use std::fmt;

use eigene_io::output::percent;
use eigene_model::names::list;
use eigene_model::scan::{Check, VariantLimits};
use eigene_pca::prune::Pruning;

/// What was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// A sample.
    Sample,
    /// A variant.
    Variant,
    /// A row of a matrix.
    Feature,
    /// A row of a table.
    Row,
    /// A record of a genotype file, which may hold several variants.
    Record,
    /// A row that was to be predicted.
    NewRow,
    /// One sample's genotype at one site.
    Call,
}

/// Why it was left out.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// This list of what to use does not have it.
    NotIn(String),
    /// This list of what to leave out has it.
    In(String),
    /// Its chromosome was not chosen.
    OtherChromosome,
    /// It failed a FILTER.
    FailedFilter,
    /// Its position is negative, which PLINK takes to mean "skip".
    NegativePosition,
    /// It rests on no reads.
    NoReads,
    /// It lacks one of its two alleles.
    HalfCall,
    /// It is not known to have a Y or W.
    NotKnownToCarry,
    /// This sheet has it, and the data do not.
    NoData(String),
    /// The data have it, and this sheet does not.
    NotInSheet(String),
    /// It is a total, a decoy, a control or a fact about the samples.
    NotAFeature,
    /// It lacks a count.
    MissingCount,
    /// It has too few counts.
    FewCounts,
    /// It does not vary, or has under two values.
    Constant,
    /// It lacks a value that the formula needs.
    MissingValue,
    /// The same, in the sheet of a matrix.
    MissingInSheet,
    /// It lacks a value, or the other of its pair.
    MissingOrUnpaired,
    /// It lacks a covariate of a scan.
    MissingCovariate,
    /// Its weight is 0.
    ZeroWeight,
    /// It lacks a value, or the fit cannot estimate its mean.
    Unpredictable,
    /// Its values cannot estimate this contrast.
    NotInContrast(String),
    /// It is on X, Y or MT.
    NotAutosomal,
    /// Its site has several alternative alleles.
    Multiallelic,
    /// More than this share of its calls are missing.
    MissingCalls(f64),
    /// Its minor allele frequency is under this.
    Rare(f64),
    /// It is in LD with a kept variant.
    Linked(Pruning),
    /// It does not vary among the fitted samples.
    ConstantInFit,
    /// It lies in one of these regions, which dominated a PC.
    InRegions(Vec<String>),
    /// It was projected, because more than this share of its calls are missing.
    ProjectedAsIncomplete(f64),
    /// It was projected, because its kinship to a fitted sample is over this.
    ProjectedAsRelative(f64),
    /// It has no PCs.
    NoPcs,
    /// It is related to a tested sample.
    Related {
        /// Whether some traits lost fewer.
        fewer_for_some: bool,
    },
    /// Its heterozygosity is more than this many SDs from that of its ancestry.
    OddHeterozygosity(f64),
    /// Its genotypes contradict its stated sex.
    WrongSex,
    /// It is the same as a sample that stays.
    Duplicate,
    /// It is a variant that fails a check with these limits.
    Failed(Check, VariantLimits),
    /// It lies far beyond all the other values of this trait.
    LoneValue(String),
    /// Its sex is unknown, so it cannot be tested on X.
    UnknownSex,
    /// It cannot be tested.
    Untestable {
        /// Whether some traits may have lost fewer.
        fewer_for_some: bool,
    },
    /// The GWAS Catalog does not take its chromosome or its alleles.
    NotForCatalog,
    /// Its stated imputation quality is under this.
    LowQuality(f64),
    /// It is A/T or C/G, and strands disagree.
    AmbiguousStrand,
}

impl Unit {
    /// What it is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Sample => "sample",
            Self::Variant => "variant",
            Self::Feature => "feature",
            Self::Row => "row",
            Self::Record => "record",
            Self::Call => "call",
            Self::NewRow => "new row",
        }
    }
}

impl Reason {
    /// What was done to the things.
    pub(super) fn verb(&self) -> &'static str {
        match self {
            Self::ProjectedAsIncomplete(_) | Self::ProjectedAsRelative(_) => "set aside and projected",
            Self::Failed(..) => "rejected",
            _ => "left out",
        }
    }
}

/// The words that follow "left out 3 samples".
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let or_fewer = |fewer_for_some: bool| if fewer_for_some { ", or fewer for some traits" } else { "" };
        match self {
            Self::NotIn(list) => write!(f, "not in {list}"),
            Self::In(list) => write!(f, "in {list}"),
            Self::OtherChromosome => write!(f, "not in --chr"),
            Self::FailedFilter => write!(f, "that failed a FILTER"),
            Self::NegativePosition => write!(f, "with a negative position"),
            Self::NoReads => write!(f, "that rest on no reads"),
            Self::HalfCall => write!(f, "with one allele missing"),
            Self::NotKnownToCarry => write!(f, "on Y or W only, as they have none or their sex is unknown"),
            Self::NoData(sheet) => write!(f, "of {sheet} that the data do not have"),
            Self::NotInSheet(sheet) => write!(f, "that {sheet} does not list"),
            Self::NotAFeature => write!(f, "of totals, decoys, controls or facts about the samples"),
            Self::MissingCount => write!(f, "with a missing count"),
            Self::FewCounts => write!(f, "with too few counts"),
            Self::Constant => write!(f, "with the same value in every sample, or under two values"),
            Self::MissingValue => write!(f, "with a missing value"),
            Self::MissingInSheet => write!(f, "with a missing value in the sheet"),
            Self::MissingOrUnpaired => write!(f, "with a missing value or no partner"),
            Self::MissingCovariate => write!(f, "with a missing covariate"),
            Self::ZeroWeight => write!(f, "with a weight of 0"),
            Self::Unpredictable => write!(f, "with a missing value, or a mean that cannot be estimated"),
            Self::NotInContrast(name) => write!(f, "from {name}, for want of values; the table's note says why"),
            Self::NotAutosomal => write!(f, "on sex chromosomes or MT"),
            Self::Multiallelic => write!(f, "at sites with several alternative alleles"),
            Self::MissingCalls(most) | Self::ProjectedAsIncomplete(most) => {
                write!(f, "with over {} of calls missing", percent(*most))
            }
            Self::Rare(least) => write!(f, "with a minor allele frequency under {}", percent(*least)),
            Self::Linked(Pruning { r_squared, window }) => {
                write!(f, "in LD with a kept one (r² over {r_squared} within {} kb)", *window as f64 / 1e3)
            }
            Self::ConstantInFit => write!(f, "with the same call, or none, in every fitted sample"),
            Self::InRegions(regions) => write!(f, "in regions that dominated a PC: {}", list(regions)),
            Self::ProjectedAsRelative(most) => write!(f, "with kinship over {most} to a fitted one"),
            Self::NoPcs => write!(f, "with no PCs, which `eigene project` would give them"),
            Self::Related { fewer_for_some } => write!(f, "related to a tested one{}", or_fewer(*fewer_for_some)),
            Self::OddHeterozygosity(most) => {
                write!(f, "with heterozygosity over {most} SDs from that of their ancestry")
            }
            Self::WrongSex => write!(f, "whose genotypes contradict the stated sex"),
            Self::Duplicate => write!(f, "as duplicates or identical twins"),
            Self::Failed(check, limits) => word_failure(*check, limits, f),
            Self::LoneValue(name) => write!(f, "from {name}, with a value far beyond all the others"),
            Self::UnknownSex => write!(f, "of unknown sex, on X or Z only"),
            Self::Untestable { fewer_for_some } => {
                write!(f, "that cannot be tested{}; the note in each row says why", or_fewer(*fewer_for_some))
            }
            Self::NotForCatalog => {
                write!(f, "from the tables, as the GWAS Catalog does not take their chromosomes or alleles")
            }
            Self::LowQuality(least) => write!(f, "with a stated imputation quality under {least}"),
            Self::AmbiguousStrand => write!(f, "of A/T or C/G, whose strand cannot be told now that strands disagree"),
        }
    }
}

fn word_failure(check: Check, limits: &VariantLimits, f: &mut fmt::Formatter) -> fmt::Result {
    match check {
        Check::CallRate => write!(f, "{}", Reason::MissingCalls(limits.max_missing.unwrap_or(1.0))),
        Check::MinorAllele => {
            let count = limits.min_count.map(|least| format!("under {least} copies of the minor allele"));
            let frequency =
                limits.min_frequency.map(|least| format!("a minor allele frequency under {}", percent(least)));
            write!(f, "with {}", count.into_iter().chain(frequency).collect::<Vec<_>>().join(" or "))
        }
        Check::Quality => write!(f, "with a low imputation quality"),
        Check::TraitMissingness => write!(f, "whose missing calls depend on the trait"),
        Check::Equilibrium => write!(f, "further from Hardy–Weinberg equilibrium than the cohort explains"),
    }
}
