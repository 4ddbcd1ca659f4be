//! How an input was read, and which methods were chosen.

use std::fmt;

use eigene_io::output::{percent, significant};
use eigene_io::{MatchedBy, NameRule};
use eigene_model::genes::{Normalization, ValueKind};
use eigene_model::names::{count, list, thousands};
use eigene_pca::Correction;
use serde::{Deserialize, Serialize};

/// How an input was read, or a method that was chosen.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each field is told of in its variant's comment")]
pub enum Choice {
    /// The genotypes have this many samples and variants.
    ReadGenotypes { samples: usize, variants: usize },
    /// So have those that a scan takes its PCs and its mixed model from.
    ReadModelGenotypes { samples: usize, variants: usize },
    /// The matrix has this many features and samples, and was taken for the output of `producer`.
    ReadMatrix { features: usize, samples: usize, producer: Option<String> },
    /// Transcripts were summed into this many genes.
    SummedToGenes(usize),
    /// The named columns of the matrix describe its features.
    Annotations,
    /// Samples are named `FID_IID`, because IIDs repeat.
    NamedByFamily,
    /// How chromosomes 23 to 26 were read.
    ChromosomeCodes(CodeReading),
    /// This many samples were found in a column of a sheet, under this rule.
    Matched { samples: usize, sheet: String, column: String, rule: NameRule },
    /// This sheet has no header, so its columns got these names.
    NoHeader { sheet: String, columns: Vec<String> },
    /// A variable is a factor with these levels, the reference first.
    Factor { variable: String, levels: Vec<String> },
    /// These variables are numbers.
    Numeric(Vec<String>),
    /// This column could be labels, and gets a slope.
    OneSlope(String),
    /// Two models are compared on this many rows, which are complete for both.
    ComparedOn(usize),
    /// The kind of a matrix's values.
    Values(ValueKind),
    /// The kind of a projected matrix's values, which is the model's.
    ValuesOfModel(ValueKind),
    /// How the samples were made alike.
    Normalized(Normalization),
    /// No contrast was asked for, so these are tested.
    DefaultContrasts(Vec<String>),
    /// Samples with the same value in a column have this correlation.
    BlockCorrelation { column: String, correlation: f64 },
    /// The degrees of freedom of the prior variance.
    PriorDf(f64),
    /// The table with this stem holds this contrast.
    Table { stem: String, contrast: String },
    /// This many missing values became their row's mean.
    MeanImputed(usize),
    /// In this column of sexes, the genotypes show that 1 is female.
    SexReversed(String),
    /// This many variants have no place on the map.
    Unmapped(usize),
    /// A PCA took calls from the dosages.
    HardCalls,
    /// The PCs from this one on, counting from 0, were not iterated to the tolerance.
    RoughPcs(usize),
    /// Kinship was judged by allele sharing.
    AlleleSharing,
    /// −9 is missing in the named columns.
    MinusNineIsMissing,
    /// Codes are missing in the named columns.
    CodesAreMissing,
    /// Means, pairs and contrasts are at these values of the numeric covariates.
    HeldAt(Vec<(String, f64)>),
    /// The PCs that a scan is adjusted for.
    Adjusted(PcAdjustment),
    /// The PCs from here came with no relatives, so the scan looked for them.
    RelativesSought(String),
    /// This many independent variants are too few for PCs, so the mixed model alone adjusts for structure.
    TooFewForPcs(usize),
    /// This many related pairs stay, for the mixed model to account for.
    RelativesStay(usize),
    /// The named traits have a mixed model of this many markers, which leaves out this many parts in turn.
    MixedModel { markers: usize, parts: usize },
    /// The named traits have sparse effects.
    SparseEffects,
    /// The named traits have the fixed model, as a mixed one would change nothing.
    FellThrough,
    /// The named chromosomes have other names in the mixed model, and were told by their markers.
    MatchedByMarkers,
    /// The PCs show families or single regions, so the mixed model alone adjusts for structure.
    PcsUnsuited,
    /// The scan has the fixed model, for this cause.
    NoMixedModel(String),
    /// The null model came from this folder.
    NullFrom(String),
    /// Quantitative traits became normal scores.
    RankNormalized,
    /// Dosages are tested, from this imputation quality up.
    DosagesTested(f64),
    /// The tables of a scan are as the GWAS Catalog asks.
    ForCatalog,
    /// Dosages are projected.
    DosagesProjected,
    /// Males count 0 or 2 on X, and sex is a covariate there.
    XCoding,
    /// Y and MT count one copy.
    HaploidCoding,
    /// A trait has this many cases and controls, marked by these values.
    BinaryTrait { name: String, cases: usize, controls: usize, case: String, control: String },
    /// A trait is quantitative, in this many samples, and has this range.
    QuantitativeTrait { name: String, samples: usize, least: f64, greatest: f64 },
    /// Variants are checked in the samples of each trait, and the counts and the table are those of this one.
    ChecksShownFor(String),
    /// Missing calls are held against this trait.
    MissingnessBy(String),
    /// This many of a model's features were found: variants by `by`, and rows by their IDs.
    MatchedFeatures { matched: usize, total: usize, by: Option<MatchedBy> },
    /// This many matched variants count the other allele, and this many are on the other strand.
    Reoriented { swapped: usize, flipped: usize },
    /// What was done to projected scores.
    Corrected(Correction),
}

/// How chromosomes 23 to 26 were read, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CodeReading {
    /// As X, Y, XY and MT.
    Human,
    /// As autosomes, because there are higher codes.
    HigherCodes,
    /// As autosomes, because X has its own name.
    NamedX,
    /// As autosomes, because males are heterozygous on 23.
    DiploidMales,
    /// As autosomes, because 24 or 26 has heterozygotes.
    Heterozygotes,
}

/// The PCs that a scan is adjusted for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PcAdjustment {
    /// The scan's own.
    Computed {
        /// How many.
        count: usize,
        /// How many of them stand above the noise.
        significant: usize,
    },
    /// Those of an earlier run.
    Given {
        /// How many.
        count: usize,
        /// Where they came from.
        origin: String,
    },
}

impl PcAdjustment {
    /// The number of PCs.
    pub fn count(&self) -> usize {
        match self {
            Self::Computed { count, .. } | Self::Given { count, .. } => *count,
        }
    }
}

impl fmt::Display for PcAdjustment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Computed { count: pcs, significant } => {
                write!(f, "{}, of which {significant} stand above the noise", count(*pcs, "PC"))
            }
            Self::Given { count: pcs, origin } => write!(f, "{} from {origin}", count(*pcs, "PC")),
        }
    }
}

impl fmt::Display for CodeReading {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Human => "as the human X, Y, XY and MT",
            Self::HigherCodes => "as autosomes, because there are higher codes",
            Self::NamedX => "as autosomes, because X has its own name",
            Self::DiploidMales => "as autosomes, because males are heterozygous on 23",
            Self::Heterozygotes => "as autosomes, because 24 or 26 has heterozygotes",
        })
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ReadGenotypes { samples, variants } => {
                write!(f, "read {} and {}", count(*samples, "sample"), count(*variants, "variant"))
            }
            Self::ReadModelGenotypes { samples, variants } => {
                write!(f, "read {} and {} for the model", count(*samples, "sample"), count(*variants, "variant"))
            }
            Self::ReadMatrix { features, samples, producer } => {
                write!(f, "read {} and {}", count(*features, "feature"), count(*samples, "sample"))?;
                producer.iter().try_for_each(|producer| write!(f, ", as {producer}"))
            }
            Self::SummedToGenes(genes) => write!(f, "the transcripts were summed into {}", count(*genes, "gene")),
            Self::Annotations => write!(f, "these columns describe the features, and are not samples"),
            Self::NamedByFamily => write!(f, "IIDs repeat, so samples are named FID_IID"),
            Self::ChromosomeCodes(reading) => {
                write!(f, "chromosome codes 23 to 26 are read {reading}; --autosomes changes that")
            }
            Self::Matched { samples, sheet, column, rule } => {
                let by = if column.is_empty() { "its row names".into() } else { format!("column {column}") };
                write!(f, "matched {} to {sheet} by {by}{}", count(*samples, "sample"), how_compared(*rule))
            }
            Self::NoHeader { sheet, columns } => {
                write!(f, "{sheet} has no header, so its columns are {}", list(columns))
            }
            Self::Factor { variable, levels } => {
                write!(
                    f,
                    "{variable} is a factor with {}: {} (the reference)",
                    count(levels.len(), "level"),
                    levels[0]
                )?;
                match &levels[1..] {
                    [other] => write!(f, " and {other}"),
                    others => write!(f, ", {}", list(others)),
                }
            }
            Self::Numeric(names) => {
                write!(f, "{} {} numeric", list(names), if names.len() == 1 { "is" } else { "are" })
            }
            Self::OneSlope(name) => write!(
                f,
                "{name} holds small whole numbers and gets one slope; if they are labels, give --factor {name}"
            ),
            Self::ComparedOn(rows) => {
                write!(f, "the two models are compared on the {rows} rows that are complete for both")
            }
            Self::Values(kind) => f.write_str(what_was_done(*kind)),
            Self::ValuesOfModel(kind) => write!(f, "the values are taken as `{}`, like the model's", kind.name()),
            Self::Normalized(Normalization::None) => write!(f, "the samples were not normalised"),
            Self::Normalized(Normalization::Median) => write!(f, "the samples were shifted to the same median"),
            Self::Normalized(Normalization::Quantile) => write!(f, "the samples were quantile-normalised"),
            Self::DefaultContrasts(labels) => {
                write!(f, "no --contrast was given, so the last main effect is tested: {}", list(labels))
            }
            Self::BlockCorrelation { column, correlation } => write!(
                f,
                "samples with the same {column} have a consensus correlation of {}",
                significant(*correlation, 4)
            ),
            Self::PriorDf(df) => write!(f, "the variances are moderated with prior df {}", significant(*df, 6)),
            Self::Table { stem, contrast } => write!(f, "the table {stem} is {contrast}"),
            Self::MeanImputed(values) => write!(f, "{} set to the mean of the row", count(*values, "missing value")),
            Self::SexReversed(column) => write!(f, "the genotypes show that 1 is female in `{column}`"),
            Self::Unmapped(variants) => {
                write!(f, "{} with no place on the map cannot be pruned for LD", count(*variants, "variant"))
            }
            Self::HardCalls => write!(f, "the PCA uses hard calls: the file's own, or else the nearest to each dosage"),
            Self::RoughPcs(pc) => write!(
                f,
                "from PC{} on they hardly stand out from the next, and are left rough; `eigene pca` makes them exact",
                pc + 1
            ),
            Self::AlleleSharing => {
                write!(f, "heterozygotes are scarce, as in inbred lines, so kinship is judged by allele sharing")
            }
            Self::MinusNineIsMissing => write!(f, "-9 is read as missing in"),
            Self::CodesAreMissing => write!(f, "codes are read as missing in"),
            Self::HeldAt(means) => {
                let means = means.iter().map(|(name, mean)| format!("{name} = {}", significant(*mean, 4)));
                write!(f, "numeric covariates are held at their means, unless a condition sets them: {}", list(means))
            }
            Self::Adjusted(pcs) => write!(f, "adjusted for {pcs}"),
            Self::RelativesSought(origin) => {
                write!(f, "{origin} lists no relatives, so they were looked for here, and the samples measured")
            }
            Self::TooFewForPcs(variants) => write!(
                f,
                "{} remain after pruning, too few for sound PCs, so the mixed model alone adjusts for structure",
                count(*variants, "variant")
            ),
            Self::RelativesStay(pairs) => write!(f, "the relatives stay, of whom there are {}", count(*pairs, "pair")),
            Self::MixedModel { markers, parts } => write!(
                f,
                "a mixed model of {}, leaving out each of {parts} chromosomes or groups of them in turn, is used for",
                count(*markers, "marker")
            ),
            Self::SparseEffects => {
                write!(f, "a few large effects predict held-out samples better, and are fitted, for")
            }
            Self::FellThrough => write!(f, "a mixed model would change nothing, so the fixed one is used, for"),
            Self::MatchedByMarkers => {
                write!(f, "the mixed model has other names for these chromosomes, which their variants tell")
            }
            Self::PcsUnsuited => write!(
                f,
                "the PCs show families or single regions and would cost true hits, so the mixed model alone adjusts for structure; --pcs 10 adds them"
            ),
            Self::NoMixedModel(cause) => {
                write!(f, "the fixed model is used, as {cause}; --model-genotypes would give a mixed one")
            }
            Self::NullFrom(origin) => write!(f, "the checks of samples, the PCs and the mixed model are from {origin}"),
            Self::RankNormalized => write!(f, "quantitative traits were replaced by the normal scores of their ranks"),
            Self::DosagesTested(least) => {
                write!(f, "dosages are used, and variants with an imputation quality under {least} are not tested")
            }
            Self::ForCatalog => write!(
                f,
                "the tables are for the GWAS Catalog, so they have only tested variants, and only rs numbers as IDs"
            ),
            Self::DosagesProjected => write!(f, "dosages are used"),
            Self::XCoding => write!(f, "on X or Z, one copy is coded 0 or 2 and sex is a covariate"),
            Self::HaploidCoding => {
                write!(f, "on Y, W and MT the effect is that of the one copy")
            }
            Self::BinaryTrait { name, cases, controls, case, control } => {
                let cases = count(*cases, "case");
                let controls = count(*controls, "control");
                write!(f, "{name} is case/control: {cases} ({case}) and {controls} ({control})")
            }
            Self::QuantitativeTrait { name, samples, least, greatest } => {
                let [least, greatest] = [least, greatest].map(|value| significant(*value, 4));
                write!(f, "{name} is quantitative, in {} samples, from {least} to {greatest}", thousands(*samples))
            }
            Self::ChecksShownFor(name) => write!(
                f,
                "each trait's variants are checked in its own samples; the counts here and the files in qc are those of {name}"
            ),
            Self::MissingnessBy(name) => write!(
                f,
                "variants are checked in the samples that have {name}, and their missing calls are held against it"
            ),
            Self::MatchedFeatures { matched, total, by } => {
                let share = percent(*matched as f64 / *total as f64);
                let how = match by {
                    Some(MatchedBy::Position) => "position and alleles",
                    Some(MatchedBy::Id) => "ID and alleles, as the positions differ",
                    None => "ID",
                };
                write!(
                    f,
                    "matched {} of the model's {} ({share}) by {how}",
                    thousands(*matched),
                    count(*total, "feature")
                )
            }
            Self::Reoriented { swapped, flipped } => write!(
                f,
                "of those, {} count the other allele and {} are on the other strand",
                thousands(*swapped),
                thousands(*flipped)
            ),
            Self::Corrected(Correction::Full) => {
                write!(f, "scores are corrected for absent values and for the shrinkage of new samples")
            }
            Self::Corrected(Correction::None) => {
                write!(f, "scores are not corrected, so those of new samples shrink toward 0")
            }
        }
    }
}

fn how_compared(rule: NameRule) -> &'static str {
    match rule {
        NameRule::Exact => "",
        NameRule::Retyped => ", whatever their case and however numbers are written",
        NameRule::Mangled => ", once both are rewritten as R rewrites names",
        NameRule::FileStem => ", without folders and file endings",
    }
}

fn what_was_done(kind: ValueKind) -> &'static str {
    match kind {
        ValueKind::Counts => {
            "the values are counts: they were filtered, normalised by TMM and taken as log2 counts per million"
        }
        ValueKind::Abundances => {
            "the values are abundances: they were taken as log2(x + 1), and a prior variance follows the mean"
        }
        ValueKind::Intensities => "the values are intensities: they were taken as log2, with 0 as missing",
        ValueKind::Proportions => "the values are proportions: they were taken as log2(p / (1 - p))",
        ValueKind::Log => "the values were taken for logs, and used as they are",
        ValueKind::Plain => "the values were used as they are; --values names a kind that needs a log",
    }
}
