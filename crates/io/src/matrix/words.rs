//! The names of rows and columns that are neither samples nor features. All are in lower case, without punctuation.

/// Columns of numbers that describe the features.
const ANNOTATIONS: &[&str] = &[
    "length",
    "genelength",
    "effectivelength",
    "efflength",
    "transcriptlength",
    "width",
    "start",
    "end",
    "stop",
    "chr",
    "chrom",
    "chromosome",
    "strand",
    "position",
    "mapinfo",
    "geneid",
    "entrez",
    "entrezid",
    "entrezgeneid",
    "gc",
    "gccontent",
    "description",
    "ncells",
    "npeptides",
    "peptides",
    "uniquepeptides",
    "nsequences",
    "nproteotypicsequences",
    "proteotypic",
    "precursorcharge",
    "molweightkda",
    "numberpsm",
    "maxpepprob",
    "referenceintensity",
    "basemean",
    "aveexpr",
    "logfc",
    "log2fc",
    "log2foldchange",
    "pvalue",
    "padj",
    "adjpval",
    "qvalue",
    "fdr",
];
/// Rows or columns that sum up the others.
const SUMMARIES: &[&str] = &[
    "total",
    "totals",
    "sum",
    "mean",
    "average",
    "median",
    "grandtotal",
    "totalcounts",
    "totalreads",
    "rowsum",
    "rowsums",
    "rowmeans",
    "colsums",
];
/// The rows in which counters total the reads that belong to no gene.
const UNASSIGNED: &[&str] = &[
    "assigned",
    "assignedreads",
    "nunmapped",
    "nmultimapping",
    "nnofeature",
    "nambiguous",
    "nofeature",
    "ambiguous",
    "toolowaqual",
    "notaligned",
    "alignmentnotunique",
];
/// What describes a sample.
const DESCRIPTIONS: &[&str] = &[
    "age",
    "sex",
    "gender",
    "bmi",
    "batch",
    "plate",
    "lane",
    "group",
    "condition",
    "replicate",
    "timepoint",
    "visit",
    "ncells",
    "ncounts",
    "ngenes",
    "libsize",
    "librarysize",
    "sizefactor",
    "pmi",
    "weight",
    "height",
    "reads",
    "ncountrna",
    "nfeaturerna",
    "ngenesbycounts",
    "percentmt",
    "pctcountsmt",
];

fn squeezed(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn is_among(words: &[&[&str]], name: &str) -> bool {
    let name = squeezed(name);
    words.iter().any(|list| list.contains(&name.as_str()))
}

/// Whether a column describes the features.
pub(super) fn is_annotation(name: &str) -> bool {
    is_among(&[ANNOTATIONS, SUMMARIES], name)
}

/// Whether a column is the detection p-value that follows a sample of an Illumina array.
pub(super) fn is_detection_p(name: &str) -> bool {
    let name = squeezed(name);
    name.contains("detectionp") || name.ends_with("detection")
}

/// Whether a column is named like one of feature IDs.
pub(super) fn names_features(name: &str) -> bool {
    let name = squeezed(name);
    ["id", "gene", "protein", "probe", "entrez"].iter().any(|word| name.contains(word))
}

pub(super) fn is_id(name: &str) -> bool {
    is_among(&[&["id", "iid", "fid", "sample", "sampleid"]], name)
}

/// Whether a row is a total. R puts an `X` before HTSeq's `__`.
pub(super) fn is_total(id: &str) -> bool {
    let has_digits = id.bytes().any(|byte| byte.is_ascii_digit());
    ["__", "X__", "Unassigned_"].iter().any(|start| id.starts_with(start))
        || !has_digits && is_among(&[UNASSIGNED, SUMMARIES], id)
}

/// Whether a row describes the samples.
pub(super) fn is_description(id: &str) -> bool {
    // `rin` is a gene of the fly.
    id == "RIN" || !id.bytes().any(|byte| byte.is_ascii_digit()) && is_among(&[DESCRIPTIONS], id)
}
