//! The scores and relatives in the folder of a PCA or a projection, which a scan can use.

use std::io::Write;
use std::path::Path;

use eigene_linalg::{Mat, MatRef};
use eigene_model::names::count;
use eigene_pca::kinship::{DUPLICATE, RelatedPairs};
use eigene_pca::samples::SampleMeasures;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::measures::{MEASURES_STEM, read_measures};
use super::model::SavedModel;
use crate::error::{Error, excerpt};
use crate::output::{OutputDir, ResultTable};
use crate::table::{Table, TableOptions};

/// The file that says what else the folder holds. A folder of version 1 has none.
const CONTENTS: &str = "scores.json";
const VERSION: u32 = 2;

/// Some samples' places on PCs.
#[derive(Debug, Clone)]
pub struct Scores {
    /// Each sample's name.
    pub samples: Vec<String>,
    /// Samples × PCs.
    pub values: Mat<f64>,
}

/// PCs from an earlier run, and what it knew of relatives.
#[derive(Debug, Clone)]
pub struct SavedPcs {
    /// What messages call them.
    pub origin: String,
    /// The scores.
    pub scores: Scores,
    /// The relatives, with samples numbered as in `scores`.
    pub relatives: Relatives<RelatedPairs>,
    /// The measures of the same samples, if they were taken.
    pub measures: Option<Vec<SampleMeasures>>,
}

/// What a run knew of relatives.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relatives<List> {
    /// It looked for them.
    Listed(List),
    /// It was a PCA that was told not to look, or one of a matrix.
    Skipped,
    /// It was a projection, which does not look.
    Unknown,
}

/// A table of related pairs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PairTable {
    /// Its rows, where the folder says.
    pub pairs: Option<usize>,
    /// Whether they are only the closest pairs of one large family.
    pub is_partial: bool,
}

/// What a folder holds beside its scores.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    version: u32,
    relatives: Relatives<PairTable>,
    #[serde(default)]
    has_measures: bool,
}

/// `PC1`, `PC2` and so on.
pub fn pc_names(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|pc| format!("PC{pc}"))
}

impl Scores {
    /// The stem of their table, which is read back as TSV.
    pub const STEM: &str = "scores";

    /// The table of these samples' scores.
    pub fn table<'a>(samples: &'a [String], values: MatRef<'a, f64>) -> ResultTable<'a> {
        ResultTable::new(samples.len()).with("sample", |i| &samples[i]).with_matrix(pc_names(values.ncols()), values)
    }

    /// Reads their table in the folder of a PCA or a projection.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let table = Table::open(&folder.join(format!("{}.tsv", Self::STEM)), &TableOptions::default())?;
        let frame = table.frame(&Vec::from_iter(1..table.names().len()), &[])?;
        let columns = frame.names().iter().map(|name| frame.numbers(name)).collect::<Result<Vec<_>, _>>()?;
        let values = Mat::from_fn(frame.rows(), columns.len(), |i, j| columns[j][i]);
        Ok(Self { samples: table.texts(&[0])?.concat(), values })
    }
}

impl PairTable {
    /// The stem of the table, which is read back as TSV.
    pub fn stem(self) -> &'static str {
        if self.is_partial { "closest_relatives" } else { "relatives" }
    }

    fn read(self, folder: &Path, samples: &[String]) -> Result<RelatedPairs, Error> {
        let table = Table::open(&folder.join(format!("{}.tsv", self.stem())), &TableOptions::default())?;
        if let Some(written) = self.pairs.filter(|&written| written != table.rows()) {
            let problem =
                format!("it lists {} where the PCA wrote {written}; run that again", count(table.rows(), "pair"));
            return Err(Error::content(table.origin(), problem));
        }
        let names = table.texts(&[table.column("sample_1")?, table.column("sample_2")?])?;
        if self.pairs.is_none() {
            require_every_relative(folder, &table, &names)?;
        }
        let places: HashMap<&String, usize> = samples.iter().zip(0..).collect();
        let mut related = RelatedPairs { is_partial: self.is_partial, ..RelatedPairs::default() };
        if table.rows() == 0 {
            return Ok(related);
        }
        let frame = table.frame(&[table.column("kinship")?], &[])?;
        for (row, &kinship) in frame.numbers("kinship")?.iter().enumerate() {
            if let [Some(&first), Some(&second)] = [0, 1].map(|column| places.get(&names[column][row])) {
                related.pairs.push([first, second]);
                related.kinships.push(kinship);
                if kinship > DUPLICATE {
                    related.duplicates.push([first, second]);
                }
            }
        }
        Ok(related)
    }
}

/// A folder of version 1 does not count its pairs, but each sample that its PCA set aside as a relative is in one.
fn require_every_relative(folder: &Path, table: &Table, paired: &[Vec<String>]) -> Result<(), Error> {
    let path = folder.join("roles.tsv");
    if !path.exists() {
        return Ok(());
    }
    let roles = Table::open(&path, &TableOptions::default())?;
    let cells = roles.texts(&[roles.column("sample")?, roles.column("role")?])?;
    let paired: HashSet<&String> = paired.iter().flatten().collect();
    for (sample, role) in cells[0].iter().zip(&cells[1]) {
        if role == "relative" && !paired.contains(sample) {
            let problem =
                format!("it has lost the pairs of {}, whom the PCA found related; run that again", excerpt(sample));
            return Err(Error::content(table.origin(), problem));
        }
    }
    Ok(())
}

impl Contents {
    /// Of a folder with these relatives, and with or without the table of the samples' measures.
    pub fn new(relatives: Relatives<PairTable>, has_measures: bool) -> Self {
        Self { version: VERSION, relatives, has_measures }
    }

    /// Records this beside the scores, whose names start with `prefix`.
    pub fn save(self, out: &OutputDir, prefix: &str) -> Result<(), Error> {
        out.write(&format!("{prefix}{CONTENTS}"), |file| {
            serde_json::to_writer_pretty(&mut *file, &self)?;
            writeln!(file)
        })
    }

    fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(CONTENTS);
        if !path.exists() {
            return Ok(Self::new(Relatives::of_version_1(folder), false));
        }
        let bytes = std::fs::read(&path).map_err(Error::reading(&path))?;
        match serde_json::from_slice::<Contents>(&bytes) {
            Ok(contents) if contents.version <= VERSION => Ok(contents),
            _ => Err(Error::content(path.display(), "this is damaged, or from a later eigene")),
        }
    }
}

impl Relatives<PairTable> {
    /// A folder of version 1 tells it only by which files it has.
    fn of_version_1(folder: &Path) -> Self {
        for is_partial in [false, true] {
            let table = PairTable { pairs: None, is_partial };
            if folder.join(format!("{}.tsv", table.stem())).exists() {
                return Self::Listed(table);
            }
        }
        if folder.join(SavedModel::FILE).exists() { Self::Skipped } else { Self::Unknown }
    }
}

impl SavedPcs {
    /// Reads the folder of a PCA or a projection.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let scores = Scores::open(folder)?;
        let contents = Contents::open(folder)?;
        let relatives = match contents.relatives {
            Relatives::Listed(table) => Relatives::Listed(table.read(folder, &scores.samples)?),
            Relatives::Skipped => Relatives::Skipped,
            Relatives::Unknown => Relatives::Unknown,
        };
        let mut measures = None;
        if contents.has_measures {
            let table = Table::open(&folder.join(format!("{MEASURES_STEM}.tsv")), &TableOptions::default())?;
            if table.texts(&[0])?[0] != scores.samples {
                return Err(Error::content(
                    table.origin(),
                    "it does not have the samples of the scores; run the PCA again",
                ));
            }
            measures = Some(read_measures(&table)?);
        }
        Ok(Self { origin: folder.display().to_string(), scores, relatives, measures })
    }
}
