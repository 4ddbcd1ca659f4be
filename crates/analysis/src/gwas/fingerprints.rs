//! Telling whether two shards are of one scan.

use eigene_io::{Genotypes, Variant};
use eigene_linalg::genotype::{GenotypeSource, Subset, map_blocks};
use eigene_linalg::{Mat, Resources};
use eigene_model::scan::Trait;

use super::Settings;
use crate::Error;

/// The CRC-32 of some values.
fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    parts.into_iter().for_each(|part| hasher.update(part.as_ref()));
    hasher.finalize()
}

/// Every missing value counts as the same.
fn of_values(values: &[f64]) -> [u8; 4] {
    fingerprint(values.iter().map(|value| if value.is_nan() { f64::NAN } else { *value }.to_le_bytes())).to_le_bytes()
}

fn of_trait(own: &Trait) -> [[u8; 4]; 2] {
    [fingerprint([format!("{} {:?}", own.name, own.kind)]).to_le_bytes(), of_values(&own.values)]
}

fn of_variant(own: Variant) -> impl Iterator<Item = [u8; 8]> {
    let texts = [own.chromosome, own.id, own.reference, own.alternative].map(|text| fingerprint([text]).into());
    texts.into_iter().chain([own.position]).map(u64::to_le_bytes)
}

impl Settings {
    /// What the shards of one scan must have in common. The calls are sampled, since no shard reads them all.
    pub(super) fn fingerprints(
        &self,
        genotypes: &Genotypes,
        variants: &[usize],
        source: &dyn GenotypeSource,
        covariates: &Mat<f64>,
        traits: &[Trait],
    ) -> Result<Vec<(String, u32)>, Error> {
        let sampled: Vec<usize> = (0..variants.len()).step_by(variants.len().div_ceil(200)).collect();
        let calls = map_blocks(&Subset::new(source, &sampled), Resources::default(), |_, block| {
            fingerprint(block.rows().map(|row| row.bytes())).to_le_bytes()
        })?;
        let options = format!(
            "{:?} {:?} {} {} {:?}",
            self.max_p,
            self.selection.autosomes,
            self.bgzip,
            self.least_quality,
            genotypes
                .samples
                .sexes
                .iter()
                .map(|sex| sex.map(|sex| sex == eigene_model::scan::Sex::Male))
                .collect::<Vec<_>>()
        );
        let sums = [
            ("variants", fingerprint(variants.iter().flat_map(|&variant| of_variant(genotypes.variants.get(variant))))),
            ("samples or genotypes", fingerprint(calls)),
            ("covariates or PCs", fingerprint((0..covariates.ncols()).map(|j| of_values(covariates.col_as_slice(j))))),
            ("traits", fingerprint(traits.iter().flat_map(of_trait))),
            ("options", fingerprint([options])),
            ("version of eigene", fingerprint([env!("CARGO_PKG_VERSION")])),
        ];
        Ok(sums.map(|(name, sum)| (name.to_owned(), sum)).into())
    }
}
