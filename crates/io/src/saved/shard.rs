//! What a shard of a scan leaves for the merge.

use std::path::Path;

use eigene_model::PValue;
use eigene_model::scan::{Association, Bins, Hit, Note, Summary};
use serde::{Deserialize, Serialize};

use super::{Container, VariantV1};
use crate::error::Error;
use crate::genotypes::Variants;
use crate::output::{FinishedTable, RECORD, is_inside};

const CONTAINER: Container = Container { magic: b"EIGENESH", version: 1, what: "scan shard" };

/// One shard of a scan.
#[derive(Debug, Clone, PartialEq)]
pub struct Shard {
    /// Its number, from 1.
    pub number: usize,
    /// How many there are.
    pub count: usize,
    /// What must be the same in all of them, each with a name for messages.
    pub fingerprints: Vec<(String, u32)>,
    /// Each chromosome of the whole scan.
    pub genome: Vec<Extent>,
    /// The variants that the summaries' hits number.
    pub variants: Variants,
    /// Each trait.
    pub traits: Vec<ShardTrait>,
}

/// How far a chromosome's variants reach. One that ends before it starts has none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extent {
    /// The chromosome.
    pub name: String,
    /// The position of its first variant.
    pub first: u64,
    /// That of its last.
    pub last: u64,
}

/// One trait of a shard.
#[derive(Debug, Clone, PartialEq)]
pub struct ShardTrait {
    /// The trait's name.
    pub name: String,
    /// Its table, if one was written.
    pub table: Option<FinishedTable>,
    /// How many samples it has.
    pub samples: usize,
    /// How many of them are cases, if it is binary.
    pub cases: Option<usize>,
    /// Its summary.
    pub summary: Summary,
}

#[derive(Serialize, Deserialize)]
struct ShardV1<V = Vec<VariantV1>> {
    number: u64,
    count: u64,
    fingerprints: Vec<(String, u32)>,
    genome: Vec<(String, [u64; 2])>,
    variants: V,
    traits: Vec<TraitV1>,
}

#[derive(Serialize, Deserialize)]
struct TraitV1 {
    name: String,
    file: String,
    checksum: u32,
    samples: usize,
    cases: Option<usize>,
    /// Tested, untested, and tested by Firth's method.
    counts: [usize; 3],
    hits: Vec<HitV1>,
    histogram: BinsV1,
    skyline: BinsV1,
}

/// A list of whole numbers in the file, which is packed as soon as it is read.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Vec<u64>", into = "Vec<u64>")]
struct BinsV1(Bins);

impl From<Vec<u64>> for BinsV1 {
    fn from(values: Vec<u64>) -> Self {
        Self(values[..].into())
    }
}

impl From<BinsV1> for Vec<u64> {
    fn from(bins: BinsV1) -> Self {
        bins.0.values().into_owned()
    }
}

#[derive(Serialize, Deserialize)]
struct HitV1 {
    variant: usize,
    /// β, its standard error, ln p and the frequency.
    values: [f64; 4],
    samples: u32,
    /// The place of its note in [`Note::OF_TESTS`].
    note: Option<usize>,
}

impl From<&Hit> for HitV1 {
    fn from(hit: &Hit) -> Self {
        let Association { beta, std_error, p_value, frequency, samples, note } = hit.association;
        let note = Note::OF_TESTS.iter().position(|&known| Some(known) == note);
        Self { variant: hit.variant, values: [beta, std_error, p_value.ln(), frequency], samples, note }
    }
}

impl From<HitV1> for Hit {
    fn from(hit: HitV1) -> Self {
        let [beta, std_error, ln_p, frequency] = hit.values;
        let note = hit.note.and_then(|place| Note::OF_TESTS.get(place).copied());
        let p_value = PValue::from_ln(ln_p);
        Self {
            variant: hit.variant,
            association: Association { beta, std_error, p_value, frequency, samples: hit.samples, note },
        }
    }
}

impl TraitV1 {
    fn new(scanned: &ShardTrait) -> Option<Self> {
        let FinishedTable { file, checksum } = scanned.table.clone()?;
        let summary = &scanned.summary;
        Some(Self {
            name: scanned.name.clone(),
            file,
            checksum,
            samples: scanned.samples,
            cases: scanned.cases,
            counts: [summary.tested, summary.untested, summary.firth],
            hits: summary.hits.iter().map(HitV1::from).collect(),
            histogram: BinsV1(summary.histogram.clone()),
            skyline: BinsV1(summary.skyline.clone()),
        })
    }
}

impl From<TraitV1> for ShardTrait {
    fn from(saved: TraitV1) -> Self {
        let [tested, untested, firth] = saved.counts;
        let hits = saved.hits.into_iter().map(Hit::from).collect();
        Self {
            name: saved.name,
            table: Some(FinishedTable { file: saved.file, checksum: saved.checksum }),
            samples: saved.samples,
            cases: saved.cases,
            summary: Summary { tested, untested, firth, hits, histogram: saved.histogram.0, skyline: saved.skyline.0 },
        }
    }
}

impl Shard {
    /// Its name in the folder of a shard.
    pub const FILE: &str = "shard.eigene";

    /// Writes the contents of its file. Each trait must have its table.
    pub fn write(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
        let Some(traits) = self.traits.iter().map(TraitV1::new).collect() else {
            return Err(std::io::Error::other("a shard cannot be saved without its tables"));
        };
        let payload = ShardV1 {
            number: self.number as u64,
            count: self.count as u64,
            fingerprints: self.fingerprints.clone(),
            genome: self.genome.iter().map(|extent| (extent.name.clone(), [extent.first, extent.last])).collect(),
            variants: VariantV1::all(&self.variants),
            traits,
        };
        CONTAINER.write(out, &payload)
    }

    /// Reads the file in a shard's folder.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(Self::FILE);
        if folder.is_dir() && !(path.exists() && folder.join(RECORD).exists()) {
            return Err(Error::content(folder.display(), "this is not a finished shard; run it again"));
        }
        let ShardV1 { number, count, fingerprints, genome, variants, traits } = CONTAINER.open::<ShardV1>(&path)?;
        let is_sound =
            |saved: &TraitV1| saved.hits.iter().all(|hit| hit.variant < variants.len()) && is_inside(&saved.file);
        if !traits.iter().all(is_sound) {
            return Err(CONTAINER.damaged(&path));
        }
        Ok(Self {
            number: number as usize,
            count: count as usize,
            fingerprints,
            genome: genome.into_iter().map(|(name, [first, last])| Extent { name, first, last }).collect(),
            variants: VariantV1::table(&variants),
            traits: traits.into_iter().map(ShardTrait::from).collect(),
        })
    }
}
