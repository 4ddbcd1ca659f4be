//! Files that a later run reads back: saved PCA models, and the summaries of scan shards.
//!
//! Each is eight bytes of magic, a little-endian `u32` version, a postcard payload, and a CRC-32 of
//! all before it. The types named `…V1` are that payload, and never change: a new layout gets new ones.

mod model;
mod shard;

use std::path::Path;

pub use model::{Features, SavedModel};
use serde::{Deserialize, Serialize};
pub use shard::{Shard, ShardTrait};

use crate::error::Error;
use crate::genotypes::{Variant, Variants};

/// One kind of saved file.
struct Container {
    magic: &'static [u8; 8],
    version: u32,
    what: &'static str,
}

impl Container {
    fn seal(&self, payload: &impl Serialize) -> Vec<u8> {
        let header = [&self.magic[..], &self.version.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(payload, header).expect("the payloads hold only sized sequences");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    fn damaged(&self, path: &Path) -> Error {
        Error::content(path.display(), format!("this {} is cut short or damaged; make it again", self.what))
    }

    fn open<T: for<'a> Deserialize<'a>>(&self, path: &Path) -> Result<T, Error> {
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        let Some((version, _)) = bytes.strip_prefix(self.magic).and_then(|rest| rest.split_first_chunk()) else {
            return Err(Error::content(path.display(), format!("this is not a {} of eigene", self.what)));
        };
        let version = u32::from_le_bytes(*version);
        if version > self.version {
            return Err(Error::content(
                path.display(),
                format!(
                    "this {} has format version {version}, and this eigene reads up to {}; upgrade eigene",
                    self.what, self.version
                ),
            ));
        }
        let sealed =
            bytes.split_last_chunk().filter(|(sealed, sum)| crc32fast::hash(sealed) == u32::from_le_bytes(**sum));
        sealed.and_then(|(sealed, _)| postcard::from_bytes(sealed.get(12..)?).ok()).ok_or_else(|| self.damaged(path))
    }
}

#[derive(Serialize, Deserialize)]
struct VariantV1 {
    chromosome: String,
    position: u64,
    id: String,
    reference: String,
    alternative: String,
}

impl VariantV1 {
    fn all(variants: &Variants) -> Vec<Self> {
        let own = |v: Variant| Self {
            chromosome: v.chromosome.into(),
            position: v.position,
            id: v.id.into(),
            reference: v.reference.into(),
            alternative: v.alternative.into(),
        };
        variants.iter().map(own).collect()
    }

    fn table(saved: &[Self]) -> Variants {
        let variants = saved.iter().map(|Self { chromosome, position, id, reference, alternative }| Variant {
            chromosome,
            position: *position,
            id,
            reference,
            alternative,
            multiallelic: false,
            quality: None,
        });
        variants.collect()
    }
}
