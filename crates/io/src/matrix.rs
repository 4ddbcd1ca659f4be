//! Features × samples matrices.

mod file;
mod folder;
mod long;
mod preamble;
mod producers;
mod strays;
mod words;

use eigene_linalg::RowMatrix;
use eigene_model::genes::ValueKind;
pub use file::MatrixFile;
use file::Rejection;
use foldhash::{HashMap, HashSet};

use crate::error::{Error, excerpt};
use crate::lists::without_version;

/// A column that describes the features.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Annotation {
    /// Its name.
    pub name: String,
    /// Its text for each feature.
    pub cells: Vec<String>,
}

/// The values of a matrix, and the names of its rows and columns.
#[derive(Debug, Clone)]
pub struct Matrix {
    /// Each row's ID. They may repeat.
    pub features: Vec<String>,
    /// Each column's name.
    pub samples: Vec<String>,
    /// The other columns that describe the features.
    pub annotations: Vec<Annotation>,
    /// Features × samples, with NaN for a missing value.
    pub values: RowMatrix,
    /// What reading found.
    pub notes: MatrixNotes,
}

/// What reading a matrix found that its user should know.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MatrixNotes {
    /// The program whose output it was taken for, and what followed from that.
    pub producer: Option<String>,
    /// What the producer or the file's name says the values are.
    pub kind: Option<ValueKind>,
    /// Rows that were left out as totals, decoys, controls or descriptions of the samples.
    pub not_features: Vec<String>,
    /// IDs that stand on more than one row.
    pub repeated: Vec<String>,
    /// IDs that look like dates, as a spreadsheet makes of `MARCH1`.
    pub dates: Vec<String>,
}

fn require_distinct(origin: &str, samples: &[String]) -> Result<(), Error> {
    let mut seen = HashSet::default();
    match samples.iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::content(
            origin,
            format!("two columns are named {}; each sample needs its own name", excerpt(name)),
        )),
        None => Ok(()),
    }
}

impl Matrix {
    /// A matrix of these values, with an ID for each row and a distinct name for each column.
    pub fn new(features: Vec<String>, samples: Vec<String>, values: RowMatrix) -> Result<Self, Error> {
        if values.nrows() != features.len() || values.ncols() != samples.len() {
            let problem = format!(
                "it has {} rows and {} columns, but {} and {} are named",
                values.nrows(),
                values.ncols(),
                features.len(),
                samples.len()
            );
            return Err(Error::content("the matrix", problem));
        }
        require_distinct("the matrix", &samples)?;
        Ok(Self { notes: MatrixNotes::new(&features), features, samples, annotations: Vec::new(), values })
    }

    /// Keeps only the given samples, which must rise.
    pub fn keep_samples(&mut self, samples: &[usize]) {
        self.values.keep_columns(samples);
        self.samples = samples.iter().map(|&sample| std::mem::take(&mut self.samples[sample])).collect();
    }

    /// Whether it has so many features that they must be of one assay, and not unlike measurements.
    pub fn is_assay(&self) -> bool {
        self.features.len() >= strays::MANY_FEATURES
    }

    /// A column that is plainly unlike the other samples, such as a total or a length.
    pub fn stray_sample(&self) -> Option<&String> {
        strays::stray_column(&self.values).map(|column| &self.samples[column])
    }

    /// Sums the rows of each gene, and gives the IDs of the transcripts that have none. Where `genes` lacks an ID
    /// itself, it is looked up without its version or what follows a `|`.
    pub fn sum_transcripts(&mut self, genes: &HashMap<String, String>) -> Vec<String> {
        let width = self.samples.len();
        let mut places = HashMap::<&String, usize>::default();
        let mut ids = Vec::new();
        let mut sums = Vec::new();
        let mut unknown = Vec::new();
        for (row, id) in self.features.iter().enumerate() {
            let short = id.split('|').next().unwrap_or(id);
            let Some(gene) = [id, short, without_version(short)].into_iter().find_map(|key| genes.get(key)) else {
                unknown.push(id.clone());
                continue;
            };
            let place = *places.entry(gene).or_insert_with(|| {
                ids.push(gene.clone());
                sums.resize(ids.len() * width, 0.0);
                ids.len() - 1
            });
            for (sum, value) in sums[place * width..].iter_mut().zip(self.values.row(row)) {
                *sum += value;
            }
        }
        self.features = ids;
        self.values = RowMatrix::new(sums, width);
        self.annotations.clear();
        unknown
    }

    /// Keeps only the given rows, which must rise.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        if rows.len() < self.features.len() {
            self.values.keep_rows(rows);
            for cells in self.annotations.iter_mut().map(|own| &mut own.cells).chain([&mut self.features]) {
                *cells = rows.iter().map(|&row| std::mem::take(&mut cells[row])).collect();
            }
        }
    }
}

impl MatrixNotes {
    fn new(features: &[String]) -> Self {
        let (mut seen, mut reported) =
            (HashSet::with_capacity_and_hasher(features.len(), Default::default()), HashSet::default());
        let repeated = features.iter().filter(|id| !seen.insert(*id) && reported.insert(*id)).cloned().collect();
        Self { repeated, dates: features.iter().filter(|id| is_date(id)).cloned().collect(), ..Self::default() }
    }
}

/// `1-Mar`, `Sep-02`, `2024-03-01` or `3/1/2024`.
fn is_date(id: &str) -> bool {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    if id.len() > 11 || !id.contains(['-', '/']) {
        return false;
    }
    let parts: Vec<&str> = id.split(['-', '/']).collect();
    let numbers = parts.iter().filter(|part| part.len() <= 4 && part.parse::<u16>().is_ok()).count();
    let months = parts.iter().filter(|part| MONTHS.contains(part)).count();
    numbers + months == parts.len() && (months == 1 || parts.len() == 3 && parts.iter().any(|part| part.len() == 4))
}
