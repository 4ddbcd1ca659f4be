//! Placing new samples on fitted PCs.

mod coverage;

use std::sync::Arc;

use coverage::Coverage;
use eigene_linalg::dense::add_product;
use eigene_linalg::genotype::{BLOCK, GenotypeSource, ScaledGenotypes, Subset};
use eigene_linalg::{Mat, Resources, RowMatrix, Scaling};
use rayon::prelude::*;

use crate::components::{Components, PRECISE_ROUNDING};
use crate::error::Error;
use crate::noise::Noise;

/// New data must hold this share of the model's features.
const LEAST_SHARED: f64 = 0.1;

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
    /// The scores are fitted by least squares to the values that the sample has, and divided by
    /// each PC's shrinkage.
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
        Ok(Aligned {
            rows: matches.iter().map(|found| found.row).collect(),
            scalings: matches.iter().map(scaling).collect(),
            loadings,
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
        let coverage = Coverage::new(aligned.loadings.as_ref(), self.scalings.len());
        let subset = Subset::new(source, &aligned.rows);
        resources.progress.begin("projecting", 2 * subset.variants());
        // Any small rate selects the list of missing calls, which is right at every true rate.
        let missing_rates = vec![1e-3; subset.variants()];
        let x = ScaledGenotypes::new(&subset, &aligned.scalings, &missing_rates, resources);
        let sums = x.transposed_product(aligned.loadings.as_ref(), PRECISE_ROUNDING)?;
        let lacking = x.sum_where_missing(coverage.entries(), |features| coverage.terms(features), PRECISE_ROUNDING)?;
        Ok(self.finish(&coverage, sums, lacking, correction))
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
        let coverage = Coverage::new(aligned.loadings.as_ref(), self.scalings.len());
        let subset = Subset::new(source, &aligned.rows);
        resources.progress.begin("projecting", subset.variants());
        let mut sums = Mat::zeros(source.samples(), self.shrinkage.len());
        let mut lacking = Mat::zeros(source.samples(), coverage.entries());
        let variants: Vec<usize> = (0..subset.variants()).collect();
        for batch in variants.chunks(BLOCK) {
            let read = |part: &[usize]| {
                let mut dosages = Vec::new();
                subset.read_dosages(part, &mut dosages).map(|()| dosages.into_iter().map(f64::from).collect::<Vec<_>>())
            };
            let parts: Vec<Vec<f64>> = batch.par_chunks(BLOCK / 16).map(read).collect::<Result<_, _>>()?;
            aligned.add_rows(
                &coverage,
                batch[0],
                RowMatrix::new(parts.concat(), source.samples()),
                &mut sums,
                &mut lacking,
            );
            resources.advance(batch.len())?;
        }
        Ok(self.finish(&coverage, sums, lacking, correction))
    }

    /// Places the samples of a features × samples matrix, which must be on the scale that was fitted.
    pub fn project_matrix(
        &self,
        mut x: RowMatrix,
        matches: &[Match],
        correction: Correction,
    ) -> Result<Projection, Error> {
        let aligned = self.align(matches)?;
        let coverage = Coverage::new(aligned.loadings.as_ref(), self.scalings.len());
        x.keep_rows(&aligned.rows);
        let mut sums = Mat::zeros(x.ncols(), self.shrinkage.len());
        let mut lacking = Mat::zeros(x.ncols(), coverage.entries());
        aligned.add_rows(&coverage, 0, x, &mut sums, &mut lacking);
        Ok(self.finish(&coverage, sums, lacking, correction))
    }

    fn finish(&self, coverage: &Coverage, sums: Mat<f64>, lacking: Mat<f64>, correction: Correction) -> Projection {
        let place = |sample: usize| {
            let covered = coverage.of_sample(lacking.row(sample).iter().copied());
            let mut scores: Vec<f64> = sums.row(sample).iter().copied().collect();
            if correction == Correction::Full {
                covered.solve(&mut scores);
            }
            for (pc, score) in scores.iter_mut().enumerate() {
                if !covered.reaches(pc) {
                    *score = f64::NAN;
                } else if correction == Correction::Full {
                    *score /= self.shrinkage[pc];
                }
            }
            (scores, covered.share())
        };
        let (scores, coverage): (Vec<Vec<f64>>, _) = (0..sums.nrows()).into_par_iter().map(place).unzip();
        Projection { scores: Mat::from_fn(sums.nrows(), sums.ncols(), |sample, pc| scores[sample][pc]), coverage }
    }
}

impl Aligned {
    /// Adds the rows of `x`, which are the features from `first` on.
    fn add_rows(
        &self,
        coverage: &Coverage,
        first: usize,
        mut x: RowMatrix,
        sums: &mut Mat<f64>,
        lacking: &mut Mat<f64>,
    ) {
        let loadings = self.loadings.subrows(first, x.nrows());
        if x.values().iter().any(|value| value.is_nan()) {
            let missing = RowMatrix::new(x.values().iter().map(|value| f64::from(value.is_nan())).collect(), x.ncols());
            let terms = coverage.terms(first..first + x.nrows());
            add_product(lacking.as_mut(), missing.view().transpose(), terms.as_ref(), 1.0);
        }
        x.par_rows_mut().zip(&self.scalings[first..]).for_each(|(row, scaling)| {
            for value in row {
                *value = scaling.apply(*value);
            }
        });
        add_product(sums.as_mut(), x.view().transpose(), loadings, 1.0);
    }
}
