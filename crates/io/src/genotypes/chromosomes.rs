//! What the name of a chromosome says of it.

use eigene_linalg::genotype::Ploidy;

use super::bare_chromosome;

/// Names in upper case, and RefSeq and GenBank accessions of man (GRCh and T2T) and mouse without their version.
const NAMES: [(Ploidy, &[&str]); 5] = [
    (Ploidy::X, &["X", "NC_000023", "NC_060947", "CM000685", "NC_000086"]),
    (Ploidy::Y, &["Y", "NC_000024", "NC_060948", "CM000686", "NC_000087"]),
    (Ploidy::Z, &["Z"]),
    (Ploidy::W, &["W"]),
    (Ploidy::Haploid, &["MT", "M", "MITO", "PT", "PLTD", "NC_012920", "J01415", "NC_005089"]),
];

/// How a chromosome is inherited, if its name tells.
pub fn ploidy_of_name(name: &str) -> Option<Ploidy> {
    let upper = bare_chromosome(name).to_uppercase();
    let is_patch = ["_RANDOM", "_ALT", "_FIX"].iter().any(|ending| upper.ends_with(ending));
    let stem = upper.split(if is_patch { '_' } else { '.' }).next()?;
    NAMES.iter().find(|(_, names)| names.contains(&stem)).map(|(ploidy, _)| *ploidy)
}

/// Whether a name stands for "not on the map".
pub(super) fn is_unplaced(name: &str) -> bool {
    ["0", "00", "un", "unk", "unknown", "unplaced", "na", "."]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(bare_chromosome(name)))
}
