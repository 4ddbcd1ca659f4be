//! A small part of a matrix, to look at.

use eigene_linalg::dense::gram;
use eigene_linalg::genotype::{GenotypeSource, SourceError, Subset, map_blocks};
use eigene_linalg::{Mat, Resources, RowMatrix, Scaling};

const ROWS: usize = 2048;
const SAMPLES: usize = 120;

/// Evenly spaced rows and samples of X: all of them, if there are few.
#[derive(Debug, Clone)]
pub struct Preview {
    /// The samples that it shows.
    pub samples: Vec<usize>,
    /// Its rows of X.
    pub standardized: RowMatrix,
    /// The same values before they were standardised.
    pub original: RowMatrix,
    /// R over its rows and samples.
    pub relatedness: Mat<f64>,
}

fn spaced(total: usize, most: usize) -> Vec<usize> {
    (0..total.min(most)).map(|i| i * total / total.min(most)).collect()
}

impl Preview {
    fn new(samples: Vec<usize>, standardized: RowMatrix, original: RowMatrix) -> Self {
        Self { relatedness: gram(standardized.view()) / standardized.nrows() as f64, samples, standardized, original }
    }

    /// Of a matrix that has been standardised by `scalings`.
    pub fn of_matrix(x: &RowMatrix, scalings: &[Scaling]) -> Self {
        let (rows, samples) = (spaced(x.nrows(), ROWS), spaced(x.ncols(), SAMPLES));
        let standardized = RowMatrix::from_fn(rows.len(), samples.len(), |i, j| x.row(rows[i])[samples[j]]);
        let original = RowMatrix::from_fn(rows.len(), samples.len(), |i, j| {
            standardized.row(i)[j] / scalings[rows[i]].factor + scalings[rows[i]].centre
        });
        Self::new(samples, standardized, original)
    }

    /// Of some variants of a source, with a scaling for each.
    pub fn of_genotypes(
        source: &dyn GenotypeSource,
        variants: &[usize],
        scalings: &[Scaling],
    ) -> Result<Self, SourceError> {
        let (rows, samples) = (spaced(variants.len(), ROWS), spaced(source.samples(), SAMPLES));
        let chosen: Vec<usize> = rows.iter().map(|&row| variants[row]).collect();
        let dosages = map_blocks(&Subset::new(source, &chosen), Resources::default(), |_, block| {
            block
                .rows()
                .flat_map(|row| samples.iter().map(move |&sample| row.call(sample).dosage().unwrap_or(f64::NAN)))
                .collect::<Vec<_>>()
        })?;
        let original = RowMatrix::new(dosages.concat(), samples.len());
        let standardized =
            RowMatrix::from_fn(rows.len(), samples.len(), |i, j| scalings[rows[i]].apply(original.row(i)[j]));
        Ok(Self::new(samples, standardized, original))
    }
}
