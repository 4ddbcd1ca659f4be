//! What may make results mislead.

use std::fmt;

use eigene_io::output::significant;
use eigene_model::names::{count, list};

/// Something that may make the results mislead. The entry counts or names what it concerns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each field is told of in its variant's comment")]
pub enum Warning {
    /// This list has samples that the data do not.
    UnknownSamples(String),
    /// Features have the same ID.
    RepeatedIds,
    /// IDs look like dates.
    DateIds,
    /// A column of the design repeats these others or, with none, is 0 throughout.
    Aliased { column: String, repeats: Vec<String> },
    /// The model fits every row exactly.
    ExactFit,
    /// Residuals are `ratio` times as wide at high fitted values. A log of the response in `try_log_of` may help.
    GrowingSpread { ratio: f64, try_log_of: Option<String> },
    /// Means or pairs cannot be estimated.
    Inestimable,
    /// The samples' PCs could not be found, for this cause.
    NoSamplePcs(String),
    /// Samples have scores, but no row in the sheet.
    Unlisted,
    /// Samples are checked, but have no row in the sheet.
    NotInSheet,
    /// Eigenvalues nearly tie.
    NearTies,
    /// The samples are one family, so only pairs with kinship over this were broken.
    OneFamily(f64),
    /// Nearly all the samples are as alike as duplicates.
    AllAlike,
    /// Regions dominate a PC, and were kept.
    KeptRegions,
    /// Samples have too few calls for scores.
    NoScores,
    /// A PC, counting from 0, has this correlation with the samples' share of missing calls.
    TracksMissingness { pc: usize, correlation: f64 },
    /// Projected samples have under half of the model's features.
    ThinCoverage,
    /// The PCs from here came with no relatives, and none could be looked for.
    KinshipUnchecked(String),
    /// The PCs from here came with no measures of the samples.
    SamplesUnchecked(String),
    /// The genotypes are too few, for this cause, to say much of ancestry and kinship.
    NotGenomeWide(String),
    /// A column that is named like a trait cannot be one, for this cause.
    UnreadableTrait(String),
    /// Both sexes are stated, and X or Z looks the same in all the samples.
    OneGeneticSex,
    /// Samples lie more than this many SDs out on a PC.
    AncestryOutliers(f64),
    /// Pairs of duplicates differ in their traits.
    DuplicatesDiffer,
    /// A scan checked neither structure, kinship nor the samples.
    Unadjusted,
    /// A mixed model took the samples without checks.
    Unchecked,
    /// Relatives are more alike in the named traits than their genotypes explain.
    SharedEnvironment,
    /// The mixed model has no marker on the named chromosomes.
    NothingLeftOut,
    /// The mixed model of the named traits stopped short of its tolerance.
    NotConverged,
    /// In one large family, a scan could break only the closest pairs.
    FamilyPartlyBroken,
    /// A scan kept relatives.
    RelativesKept,
    /// X is tested, and no sample's sex is known.
    NoSexes,
    /// The sheet and the genotypes give samples different sexes.
    SexConflict,
    /// The metadata for the GWAS Catalog lack the genome build.
    NoGenomeBuild,
    /// Traits have a high λ.
    Inflated,
}

impl Warning {
    /// Words it, for `number` of things.
    pub(super) fn word(&self, f: &mut fmt::Formatter, number: usize) -> fmt::Result {
        let samples = count(number, "sample");
        match self {
            Self::UnknownSamples(list) => write!(f, "{list} lists {samples} that the data do not have"),
            Self::RepeatedIds => write!(f, "found {} on several rows, and kept each row", count(number, "ID")),
            Self::DateIds => write!(f, "found {} like dates, as a spreadsheet makes of MARCH1", count(number, "ID")),
            Self::Aliased { column, repeats } if repeats.is_empty() => {
                write!(f, "{column} is 0 in every row, so it has no coefficient")
            }
            Self::Aliased { column, repeats } => write!(
                f,
                "{column} is a combination of {}, so it has no coefficient and theirs include its effect",
                list(repeats)
            ),
            Self::ExactFit => write!(f, "the model fits every row exactly, so there is no variance to test against"),
            Self::GrowingSpread { ratio, try_log_of } => {
                let ratio = significant(*ratio, 2);
                write!(
                    f,
                    "the variance grows with the mean: residuals are {ratio} times as wide at high fitted values as at low ones; "
                )?;
                match try_log_of {
                    Some(response) => write!(f, "try log2({response}) as the response"),
                    None => write!(f, "consider --errors hc3"),
                }
            }
            Self::Inestimable => write!(f, "empty cells or confounded terms keep these from being estimated"),
            Self::NoSamplePcs(cause) => write!(f, "there is no plot of the samples' PCs: {cause}"),
            Self::Unlisted => write!(f, "the sheet does not list {samples}; they have scores, but no colour"),
            Self::NotInSheet => write!(f, "the sheet does not list {samples}"),
            Self::NearTies => {
                write!(f, "these PCs nearly tie, so the plane of each pair is well defined but the axes in it are not")
            }
            Self::OneFamily(most) => write!(
                f,
                "the samples are one large family, so only pairs with kinship over {most} were broken; the PCs show that family"
            ),
            Self::AllAlike => {
                write!(f, "nearly all the samples are as alike as duplicates, so none was set aside as a relative")
            }
            Self::KeptRegions => write!(
                f,
                "these regions dominate a PC and were kept, as too much of the genome does so; in crosses and livestock that is the structure"
            ),
            Self::NoScores => write!(f, "these samples have next to no calls, and so no scores"),
            Self::TracksMissingness { pc, correlation } => write!(
                f,
                "PC{} goes with the samples' share of missing calls (r = {}), so it may show a batch",
                pc + 1,
                significant(*correlation, 2)
            ),
            Self::ThinCoverage => {
                write!(f, "the scores of {samples} rest on under half of the model's features, and are noisy")
            }
            Self::KinshipUnchecked(origin) => write!(
                f,
                "{origin} lists no relatives, so kinship was not checked; a default `eigene pca` of these samples does that"
            ),
            Self::Unadjusted => write!(
                f,
                "without PCs the samples are tested as given: neither their quality, population structure nor kinship was checked"
            ),
            Self::Unchecked => write!(
                f,
                "without PCs the samples are tested as given, with no check of their quality, or for an environment that relatives share"
            ),
            Self::SharedEnvironment => write!(
                f,
                "relatives are more alike than their genotypes explain, as in a shared home or litter, so h² is too high and the standard errors were widened, for"
            ),
            Self::NothingLeftOut => write!(
                f,
                "the mixed model has no marker on these chromosomes, and would hide their hits if it had them under other names"
            ),
            Self::NotConverged => {
                write!(f, "the mixed model stopped short of its tolerance, so these p-values are rough")
            }
            Self::SamplesUnchecked(origin) => write!(
                f,
                "{origin} has no measures of the samples, so their call rate, heterozygosity and sex were not checked; a default `eigene pca` takes them"
            ),
            Self::NotGenomeWide(cause) => {
                write!(f, "{cause}, so heterozygosity, kinship and ancestry are judged only roughly")
            }
            Self::UnreadableTrait(cause) => write!(f, "{cause}, so missing calls are not held against it"),
            Self::OneGeneticSex => {
                write!(f, "X or Z shows the same number of copies in both stated sexes, so sex was not checked")
            }
            Self::AncestryOutliers(most) => {
                write!(f, "kept {samples} over {most} SDs out on a PC, whose ancestry may be unlike the rest")
            }
            Self::DuplicatesDiffer => {
                write!(
                    f,
                    "these samples have the same genotypes and different values, so unless they are twins one is mislabelled"
                )
            }
            Self::FamilyPartlyBroken => {
                write!(f, "the samples are one large family, and only the closest pairs could be broken")
            }
            Self::RelativesKept => write!(f, "related samples were kept, so p-values may be too small"),
            Self::NoSexes => write!(
                f,
                "X or Z is coded 0 or 2 in haploid calls, but no file gives the sexes, so sex is a covariate there only if the formula has it"
            ),
            Self::SexConflict => write!(
                f,
                "the sheet and the genotypes disagree on the sex of {samples}, which may be mislabelled; it counts as unknown on the sex chromosomes"
            ),
            Self::NoGenomeBuild => {
                write!(f, "the metadata give the genome build as not reported; name it with --genome-build")
            }
            Self::Inflated => {
                write!(f, "the tests are inflated, by structure, by kinship, or by very many true effects")
            }
        }
    }
}
