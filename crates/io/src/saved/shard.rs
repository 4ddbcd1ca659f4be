//! What a shard of a scan leaves for the merge.

use std::path::Path;

use eigene_model::PValue;
use eigene_model::scan::{Association, Hit, Note, Summary};
use serde::{Deserialize, Serialize};

use super::{Container, VariantV1};
use crate::error::Error;
use crate::genotypes::Variants;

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
    /// The name of its table.
    pub file: String,
    /// The table's CRC-32.
    pub checksum: u32,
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
    histogram: Vec<u32>,
    skyline: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct HitV1 {
    variant: usize,
    /// β, its standard error, ln p and the frequency.
    values: [f64; 4],
    samples: u32,
    /// For Firth's test, the place of its note in [`Note::FIRTH`].
    firth: Option<usize>,
}

impl Shard {
    /// Its name in the folder of a shard.
    pub const FILE: &str = "shard.eigene";

    /// Writes the contents of its file.
    pub fn write(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
        let hit = |&Hit { variant, association: a }: &Hit| HitV1 {
            variant,
            values: [a.beta, a.std_error, a.p_value.ln(), a.frequency],
            samples: a.samples,
            firth: Note::FIRTH.iter().position(|&note| Some(note) == a.note),
        };
        let own = |ShardTrait { name, file, checksum, samples, cases, summary }: ShardTrait| TraitV1 {
            name,
            file,
            checksum,
            samples,
            cases,
            counts: [summary.tested, summary.untested, summary.firth],
            hits: summary.hits.iter().map(hit).collect(),
            histogram: summary.histogram,
            skyline: summary.skyline,
        };
        let (number, count, variants) = (self.number as u64, self.count as u64, VariantV1::all(&self.variants));
        CONTAINER.write(
            out,
            &ShardV1 {
                number,
                count,
                fingerprints: self.fingerprints.clone(),
                genome: self.genome.iter().map(|own| (own.name.clone(), [own.first, own.last])).collect(),
                variants,
                traits: self.traits.iter().cloned().map(own).collect(),
            },
        )
    }

    /// Reads the file in a shard's folder.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(Self::FILE);
        if folder.is_dir() && !(path.exists() && folder.join(crate::output::RECORD).exists()) {
            return Err(Error::content(folder.display(), "this is not a finished shard; run it again"));
        }
        let ShardV1 { number, count, fingerprints, genome, variants, traits } = CONTAINER.open::<ShardV1>(&path)?;
        let is_sound = |own: &TraitV1| {
            own.hits.iter().all(|hit| hit.variant < variants.len()) && crate::output::is_inside(&own.file)
        };
        if !traits.iter().all(is_sound) {
            return Err(CONTAINER.damaged(&path));
        }
        let hit = |HitV1 { variant, values: [beta, std_error, ln_p, frequency], samples, firth }: HitV1| {
            let note = firth.and_then(|place| Note::FIRTH.get(place).copied());
            Hit {
                variant,
                association: Association { beta, std_error, p_value: PValue::from_ln(ln_p), frequency, samples, note },
            }
        };
        let own = |TraitV1 {
                       name,
                       file,
                       checksum,
                       samples,
                       cases,
                       counts: [tested, untested, firth],
                       hits,
                       histogram,
                       skyline,
                   }: TraitV1| {
            ShardTrait {
                name,
                file,
                checksum,
                samples,
                cases,
                summary: Summary {
                    tested,
                    untested,
                    firth,
                    hits: hits.into_iter().map(hit).collect(),
                    histogram,
                    skyline,
                },
            }
        };
        Ok(Self {
            number: number as usize,
            count: count as usize,
            fingerprints,
            genome: genome.into_iter().map(|(name, [first, last])| Extent { name, first, last }).collect(),
            variants: VariantV1::table(&variants),
            traits: traits.into_iter().map(own).collect(),
        })
    }
}
