//! Files that a later run reads back: saved PCA models and scores, null models, and the summaries of scan shards.
//!
//! A model or a shard is eight bytes of magic, a little-endian `u32` version, a postcard payload, and a CRC-32 of
//! all before it. The types named `…V1` are that payload, and never change: a new layout gets new ones.

mod measures;
mod model;
mod null;
mod scores;
mod shard;

use std::io::{BufWriter, Write};
use std::path::Path;

pub use measures::{MEASURES_STEM, measure_table, read_measures};
pub use model::{Features, SavedModel};
pub use null::{Partition, SavedNull};
use postcard::SerializerError;
use postcard::ser_flavors::Flavor;
pub use scores::{Contents, PairTable, Relatives, SavedPcs, Scores, pc_names};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};
pub use shard::{Extent, Shard, ShardTrait};

use crate::error::Error;
use crate::genotypes::{Variant, Variants};

/// One kind of saved file.
struct Container {
    magic: &'static [u8; 8],
    version: u32,
    what: &'static str,
}

impl Container {
    fn write(&self, out: &mut impl Write, payload: &impl Serialize) -> std::io::Result<()> {
        let mut sealed = BufWriter::with_capacity(1 << 16, flate2::CrcWriter::new(out));
        sealed.write_all(&[&self.magic[..], &self.version.to_le_bytes()].concat())?;
        postcard::serialize_with_flavor(payload, Written(&mut sealed)).map_err(|error| match error {
            SerializerError::PushError(cause) => cause,
            other => std::io::Error::other(other),
        })?;
        let sealed = sealed.into_inner()?;
        let sum = sealed.crc().sum();
        sealed.into_inner().write_all(&sum.to_le_bytes())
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

/// Takes postcard's bytes straight to a writer, since a model can be too large to hold twice.
struct Written<W>(W);

impl<W: Write> Flavor for Written<W> {
    type Output = ();
    type PushError = std::io::Error;
    type FinalizeError = std::convert::Infallible;

    fn try_push(&mut self, byte: u8) -> std::io::Result<()> {
        self.0.write_all(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.0.write_all(bytes)
    }

    fn finalize(self) -> Result<(), Self::FinalizeError> {
        Ok(())
    }
}

/// A sequence of this length, made as it is written. It is read back as a `Vec`.
struct Streamed<F>(usize, F);

impl<I: Iterator<Item: Serialize>, F: Fn() -> I> Serialize for Streamed<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sequence = serializer.serialize_seq(Some(self.0))?;
        self.1().try_for_each(|item| sequence.serialize_element(&item))?;
        sequence.end()
    }
}

#[derive(Serialize, Deserialize)]
struct VariantV1<Text = String> {
    chromosome: Text,
    position: u64,
    id: Text,
    reference: Text,
    alternative: Text,
}

impl VariantV1 {
    fn all(variants: &Variants) -> impl Serialize {
        Streamed(variants.len(), || {
            variants.iter().map(|Variant { chromosome, position, id, reference, alternative, .. }| VariantV1 {
                chromosome,
                position,
                id,
                reference,
                alternative,
            })
        })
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
