//! Placing new samples on fitted PCs.

use std::sync::Arc;

use eigene_linalg::dense::{add_product, product};
use eigene_linalg::genotype::{BLOCK, GenotypeSource, ScaledGenotypes, Subset};
use eigene_linalg::{Mat, MatRef, Resources, RowMatrix, Scaling};
use rayon::prelude::*;

use crate::components::{Components, PRECISE_ROUNDING};
use crate::error::Error;
use crate::noise::Noise;

/// New data must hold this share of the model's features.
const LEAST_SHARED: f64 = 0.1;
/// A sample gets no score on a PC when its values carry less than this share of the PC's loadings.
const LEAST_COVERAGE: f64 = 1e-3;

/// What is kept of a PCA to place new samples. A sample's scores never depend on the others given with it.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// How each feature is standardised.
    pub scalings: Vec<Scaling>,
    /// U: features × PCs.
    pub loadings: Arc<Mat<f64>>,
    /// For each PC, the [shrinkage](Noise::shrinkage) of a new sample's score.
    pub shrinkage: Vec<f64>,
}

/// A row of the new data that is a feature of the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Match {
    /// The row of the new data.
    pub row: usize,
    /// The feature of the model.
    pub feature: usize,
    /// Whether the new variant counts the other allele.
    pub swapped: bool,
}

/// What is done to the plain product Xᵀ·U.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Correction {
    /// Each score is divided by the share of the PC's squared loadings that the sample has values
    /// for, and by the PC's shrinkage.
    #[default]
    Full,
    /// Nothing. Samples that were in the fit get their own scores back.
    None,
}

/// New samples on a model's PCs.
#[derive(Debug, Clone)]
pub struct Projection {
    /// Samples × PCs, on the scale of the fitted scores. NaN for a sample with next to no values.
    pub scores: Mat<f64>,
    /// For each sample, the share of the model's features that it has a value for.
    pub coverage: Vec<f64>,
}

/// The matched features, in the order and the allele coding of the new data.
struct Aligned {
    rows: Vec<usize>,
    scalings: Vec<Scaling>,
    loadings: Mat<f64>,
    /// The squared loadings, and a last column of 1/L.
    shares: Mat<f64>,
}

impl Model {
    pub(crate) fn new(scalings: Vec<Scaling>, components: &Components, noise: &Noise) -> Self {
        let shrinkage = components.eigenvalues.iter().map(|&value| noise.shrinkage(value)).collect();
        Self { scalings, loadings: components.loadings.clone(), shrinkage }
    }

    fn align(&self, matches: &[Match]) -> Result<Aligned, Error> {
        let (total, count) = self.loadings.shape();
        if matches.is_empty() || (matches.len() as f64) < LEAST_SHARED * total as f64 {
            return Err(Error::TooLittleShared { shared: matches.len(), total });
        }
        let mut matches = matches.to_vec();
        matches.sort_unstable_by_key(|found| found.row);
        let scaling = |found: &Match| {
            let scaling = self.scalings[found.feature];
            if found.swapped { scaling.for_other_allele() } else { scaling }
        };
        let loadings = Mat::from_fn(matches.len(), count, |i, j| self.loadings[(matches[i].feature, j)]);
        let shares = Mat::from_fn(matches.len(), count + 1, |i, j| {
            if j < count { loadings[(i, j)].powi(2) } else { 1.0 / total as f64 }
        });
        Ok(Aligned {
            rows: matches.iter().map(|found| found.row).collect(),
            scalings: matches.iter().map(scaling).collect(),
            loadings,
            shares,
        })
    }

    pub(crate) fn project_calls(
        &self,
        source: &dyn GenotypeSource,
        matches: &[Match],
        correction: Correction,
        resources: Resources,
    ) -> Result<Projection, Error> {
        let aligned = self.align(matches)?;
        let subset = Subset::new(source, &aligned.rows);
        resources.progress.begin("projecting", 2 * subset.variants());
        // Any small rate selects the list of missing calls, which is right at every true rate.
        let missing_rates = vec![1e-3; subset.variants()];
        let x = ScaledGenotypes::new(&subset, &aligned.scalings, &missing_rates, resources);
        let sums = x.transposed_product(aligned.loadings.as_ref(), PRECISE_ROUNDING)?;
        Ok(self.finish(&aligned, sums, x.sum_where_missing(aligned.shares.as_ref(), PRECISE_ROUNDING)?, correction))
    }

    /// Places the samples of `source`, using its dosages if it has them.
    pub fn project_genotypes(
        &self,
        source: &dyn GenotypeSource,
        matches: &[Match],
        correction: Correction,
        resources: Resources,
    ) -> Result<Projection, Error> {
        if !source.has_dosages() {
            return self.project_calls(source, matches, correction, resources);
        }
        let aligned = self.align(matches)?;
        let subset = Subset::new(source, &aligned.rows);
        resources.progress.begin("projecting", subset.variants());
        let (mut sums, mut lacking) = aligned.empty_sums(source.samples());
        let variants: Vec<usize> = (0..subset.variants()).collect();
        for batch in variants.chunks(BLOCK) {
            let read = |part: &[usize]| {
                let mut dosages = Vec::new();
                subset.read_dosages(part, &mut dosages).map(|()| dosages.into_iter().map(f64::from).collect::<Vec<_>>())
            };
            let parts: Vec<Vec<f64>> = batch.par_chunks(BLOCK / 16).map(read).collect::<Result<_, _>>()?;
            aligned.add_rows(batch[0], RowMatrix::new(parts.concat(), source.samples()), &mut sums, &mut lacking);
            resources.advance(batch.len())?;
        }
        Ok(self.finish(&aligned, sums, lacking, correction))
    }

    /// Places the samples of a features × samples matrix, which must be on the scale that was fitted.
    pub fn project_matrix(
        &self,
        mut x: RowMatrix,
        matches: &[Match],
        correction: Correction,
    ) -> Result<Projection, Error> {
        let aligned = self.align(matches)?;
        x.keep_rows(&aligned.rows);
        let (mut sums, mut lacking) = aligned.empty_sums(x.ncols());
        aligned.add_rows(0, x, &mut sums, &mut lacking);
        Ok(self.finish(&aligned, sums, lacking, correction))
    }

    fn finish(&self, aligned: &Aligned, sums: Mat<f64>, lacking: Mat<f64>, correction: Correction) -> Projection {
        let present: Vec<f64> = aligned.shares.col_iter().map(|column| column.sum()).collect();
        let share = |sample: usize, column: usize| (present[column] - lacking[(sample, column)]).max(0.0);
        let scores = Mat::from_fn(sums.nrows(), sums.ncols(), |i, j| match correction {
            _ if share(i, j) < LEAST_COVERAGE => f64::NAN,
            Correction::Full => sums[(i, j)] / share(i, j) / self.shrinkage[j],
            Correction::None => sums[(i, j)],
        });
        Projection { coverage: (0..sums.nrows()).map(|sample| share(sample, sums.ncols())).collect(), scores }
    }
}

impl Aligned {
    fn empty_sums(&self, samples: usize) -> (Mat<f64>, Mat<f64>) {
        (Mat::zeros(samples, self.loadings.ncols()), Mat::zeros(samples, self.shares.ncols()))
    }

    /// Adds the rows of `x`, which are the features from `first` on.
    fn add_rows(&self, first: usize, mut x: RowMatrix, sums: &mut Mat<f64>, lacking: &mut Mat<f64>) {
        let rows = |matrix: MatRef<'_, f64>| matrix.subrows(first, x.nrows()).to_owned();
        let (loadings, shares) = (rows(self.loadings.as_ref()), rows(self.shares.as_ref()));
        if x.values().iter().any(|value| value.is_nan()) {
            let missing = RowMatrix::new(x.values().iter().map(|value| f64::from(value.is_nan())).collect(), x.ncols());
            *lacking += product(missing.view().transpose(), shares.as_ref());
        }
        x.par_rows_mut().zip(&self.scalings[first..]).for_each(|(row, scaling)| {
            for value in row {
                *value = scaling.apply(*value);
            }
        });
        add_product(sums.as_mut(), x.view().transpose(), loadings.as_ref(), 1.0);
    }
}
