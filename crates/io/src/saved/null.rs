//! The null model of a scan, which later scans and shards can share.

use std::path::Path;

use eigene_linalg::Mat;
use eigene_model::scan::Polygenic;
use serde::{Deserialize, Serialize};

use super::{Container, VariantV1};
use crate::error::Error;
use crate::genotypes::Variants;
use crate::matching::SampleNames;
use crate::output::RECORD;

const CONTAINER: Container = Container { magic: b"EIGENENL", version: 1, what: "null model" };

/// The parts of the genome that a mixed model leaves out in turn.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Partition {
    /// How many there are.
    pub count: usize,
    /// The part of each chromosome, and of each variant that has no chromosome, by name.
    pub parts: Vec<(String, usize)>,
}

/// All that a scan takes from the whole genome.
#[derive(Debug, Clone)]
pub struct SavedNull {
    /// The samples of the study.
    pub samples: SampleNames,
    /// What a scan must have in common with it, each with a name for messages.
    pub fingerprints: Vec<(String, u32)>,
    /// Samples × PCs.
    pub pcs: Mat<f64>,
    /// For each trait, whether it keeps each of the samples that the sheets list.
    pub kept: Vec<Vec<bool>>,
    /// The parts of the genome.
    pub partition: Partition,
    /// The variants that the markers of `polygenic` number.
    pub markers: Variants,
    /// The fit.
    pub polygenic: Polygenic,
    /// What was chosen and left out, as JSON.
    pub notes: String,
}

#[derive(Serialize, Deserialize)]
struct NullV1<V = Vec<VariantV1>, P = Polygenic> {
    names: Vec<String>,
    aliases: Vec<String>,
    fingerprints: Vec<(String, u32)>,
    /// Column by column.
    pcs: Vec<Vec<f64>>,
    kept: Vec<Vec<bool>>,
    part_count: usize,
    parts: Vec<(String, usize)>,
    markers: V,
    polygenic: P,
    notes: String,
}

impl SavedNull {
    /// Its name in its folder.
    pub const FILE: &str = "null.eigene";

    /// Writes the contents of its file.
    pub fn write(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
        let payload = NullV1 {
            names: self.samples.names.clone(),
            aliases: self.samples.aliases.clone(),
            fingerprints: self.fingerprints.clone(),
            pcs: (0..self.pcs.ncols()).map(|pc| self.pcs.col_as_slice(pc).to_vec()).collect(),
            kept: self.kept.clone(),
            part_count: self.partition.count,
            parts: self.partition.parts.clone(),
            markers: VariantV1::all(&self.markers),
            polygenic: &self.polygenic,
            notes: self.notes.clone(),
        };
        CONTAINER.write(out, &payload)
    }

    /// Reads the file in a folder.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(Self::FILE);
        if folder.is_dir() && !(path.exists() && folder.join(RECORD).exists()) {
            return Err(Error::content(folder.display(), "this folder has no finished null model"));
        }
        let saved = CONTAINER.open::<NullV1>(&path)?;
        if saved.pcs.iter().any(|scores| scores.len() != saved.names.len()) {
            return Err(CONTAINER.damaged(&path));
        }
        Ok(Self {
            pcs: Mat::from_fn(saved.names.len(), saved.pcs.len(), |i, j| saved.pcs[j][i]),
            samples: SampleNames { names: saved.names, aliases: saved.aliases, by_family: false },
            fingerprints: saved.fingerprints,
            kept: saved.kept,
            partition: Partition { count: saved.part_count, parts: saved.parts },
            markers: VariantV1::table(&saved.markers),
            polygenic: saved.polygenic,
            notes: saved.notes,
        })
    }
}
