//! Telling whether two shards are of one scan, and whether a null model is that of a scan.

use eigene_io::Variant;
use eigene_linalg::Resources;
use eigene_linalg::genotype::{GenotypeSource, Subset, map_blocks};
use eigene_model::scan::{Phenotypes, Trait, TraitKind};

use super::phenotypes::Described;
use super::plan::Plan;
use super::scanned::Scanned;
use crate::error::Error;

/// Variants whose calls are compared, since no shard reads them all.
const SAMPLED: usize = 200;

/// The CRC-32 of some values.
fn checksum(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for part in parts {
        hasher.update(part.as_ref());
    }
    hasher.finalize()
}

/// Every missing value counts as the same.
fn of_values<'a>(values: impl IntoIterator<Item = &'a f64>) -> [u8; 4] {
    checksum(values.into_iter().map(|value| if value.is_nan() { f64::NAN } else { *value }.to_le_bytes())).to_le_bytes()
}

/// In single precision, since another machine may work out a log or a spline to another last digit.
fn of_rounded<'a>(values: impl IntoIterator<Item = &'a f64>) -> [u8; 4] {
    of_values(&Vec::from_iter(values.into_iter().map(|&value| f64::from(value as f32))))
}

fn of_kind(scanned: &Trait) -> [u8; 4] {
    let levels = match &scanned.kind {
        TraitKind::Quantitative => String::new(),
        TraitKind::Binary { case, control } => format!("{case}\t{control}"),
    };
    checksum([&scanned.name, "\t", &levels]).to_le_bytes()
}

fn of_trait(scanned: &Trait) -> [[u8; 4]; 2] {
    [of_kind(scanned), of_values(&scanned.values)]
}

fn of_variant(variant: Variant) -> impl Iterator<Item = [u8; 8]> {
    let texts = [variant.chromosome, variant.id, variant.reference, variant.alternative];
    texts.into_iter().map(|text| checksum([text]).into()).chain([variant.position]).map(u64::to_le_bytes)
}

/// What a scan must have in common with its null model, each with a name for messages.
pub(super) fn of_sheets(plan: &Plan, described: &Described) -> Vec<(String, u32)> {
    let sums = [
        ("samples in the sheets", checksum(described.samples.iter().map(|&sample| (sample as u64).to_le_bytes()))),
        ("covariates", checksum(described.covariates.col_iter().map(|column| of_rounded(column.iter())))),
        (
            "traits",
            checksum(described.traits.iter().flat_map(|scanned| [of_kind(scanned), of_rounded(&scanned.values)])),
        ),
        ("transformations of the traits", u32::from(plan.rank_normalize)),
    ];
    sums.map(|(name, sum)| (name.to_owned(), sum)).into()
}

/// What the shards of one scan must have in common, each with a name for messages.
pub(super) fn fingerprints(
    plan: &Plan,
    scanned: &Scanned,
    phenotypes: &Phenotypes,
) -> Result<Vec<(String, u32)>, Error> {
    let genotypes = scanned.genotypes;
    let source = &scanned.source();
    let variants = scanned.variants.iter().map(|&variant| genotypes.table().get(variant));
    let sampled: Vec<usize> = (0..source.variants()).step_by(source.variants().div_ceil(SAMPLED).max(1)).collect();
    let calls = map_blocks(&Subset::new(source, &sampled), Resources::default(), |_, block| {
        checksum(block.rows().map(|row| row.bytes())).to_le_bytes()
    })?;
    let options =
        format!("{:?} {} {:?} {:?}", plan.max_p, plan.least_quality, genotypes.ploidies(), phenotypes.sexes());
    let sums = [
        ("variants", checksum(variants.flat_map(of_variant))),
        ("samples or genotypes", checksum(calls)),
        ("covariates or PCs", checksum(phenotypes.covariates().col_iter().map(|column| of_values(column.iter())))),
        ("traits", checksum(phenotypes.traits().iter().flat_map(of_trait))),
        ("options", checksum([options])),
        ("version of eigene", checksum([env!("CARGO_PKG_VERSION")])),
    ];
    Ok(sums.map(|(name, sum)| (name.to_owned(), sum)).into())
}
