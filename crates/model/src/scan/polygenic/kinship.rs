//! Products with the markers Z and with K, for many traits in one pass.

use std::ops::Range;

use eigene_linalg::genotype::{GenotypeSource, Rounding, ScaledGenotypes, SourceError, Subset};
use eigene_linalg::{Mat, Resources, single};
use rayon::prelude::*;

use super::markers::Markers;
use super::space::Space;
use crate::error::Error;

/// A product is then off by a few hundredths, which does no harm to a step that is itself a small correction.
pub(super) const COARSE: Rounding = Rounding::Slices(1);
/// It is then off by about one part in ten thousand.
pub(super) const FINE: Rounding = Rounding::Slices(2);

/// The markers of a cohort.
pub(super) struct Kinship<'a> {
    pub markers: &'a Markers,
    /// Their calls.
    pub source: &'a dyn GenotypeSource,
    /// Zᵀ.
    pub packed: ScaledGenotypes<'a>,
    /// K for the whole genome, if it has been formed.
    pub formed: Option<Mat<f32>>,
    pub resources: Resources<'a>,
}

/// A vector of some space.
#[derive(Clone, Copy)]
pub(super) struct Vector<'a> {
    pub space: &'a Space,
    pub values: &'a [f64],
}

impl<'a> Kinship<'a> {
    pub fn new(markers: &'a Markers, source: &'a dyn GenotypeSource, resources: Resources<'a>) -> Self {
        let packed = ScaledGenotypes::new(source, &markers.scalings, &markers.missing_rates, resources);
        Self { markers, source, packed, formed: None, resources }
    }

    pub fn samples(&self) -> usize {
        self.source.samples()
    }

    /// Reports that a pass over the markers begins.
    pub fn begin(&self, stage: &str) {
        self.resources.progress.begin(&format!("mixed model: {stage}"), self.markers.count());
    }

    /// The vectors as columns.
    fn columns(&self, vectors: &[Vector]) -> Mat<f64> {
        let mut columns = Mat::zeros(self.samples(), vectors.len());
        for (j, vector) in vectors.iter().enumerate() {
            columns.col_as_slice_mut(j).copy_from_slice(vector.values);
        }
        columns
    }

    /// K·v for each vector, where K lacks the part that is `left_out` for it.
    pub fn multiply(&self, vectors: &[Vector], left_out: &[usize], rounding: Rounding) -> Result<Vec<Vec<f64>>, Error> {
        let markers = self.markers;
        let is_formed = |j: &usize| self.formed.is_some() && left_out[*j] == markers.no_part();
        let (dense, packed): (Vec<usize>, Vec<usize>) = (0..vectors.len()).partition(is_formed);
        let columns_of = |places: &[usize]| self.columns(&Vec::from_iter(places.iter().map(|&j| vectors[j])));
        self.resources.check().map_err(SourceError::from)?;

        let mut by_dense = Mat::new();
        if let Some(formed) = self.formed.as_ref().filter(|_| !dense.is_empty()) {
            let columns = single::narrow(columns_of(&dense).as_ref());
            by_dense = single::widen(single::symmetric_product(formed, &columns).as_ref());
        }
        let mut by_packed = Mat::new();
        if !packed.is_empty() {
            let parts: Vec<&Range<usize>> = packed.iter().map(|&j| &markers.parts[left_out[j]]).collect();
            let shares: Vec<f64> = packed.iter().map(|&j| 1.0 / markers.outside(left_out[j])).collect();
            let weight =
                |marker: usize, column: usize| if parts[column].contains(&marker) { 0.0 } else { shares[column] };
            by_packed = self.packed.apply_weighted(0..markers.count(), &mut columns_of(&packed), rounding, weight)?;
        }
        let image = |j: usize| match dense.binary_search(&j) {
            Ok(column) => by_dense.col_as_slice(column),
            Err(before) => by_packed.col_as_slice(j - before),
        };
        Ok((0..vectors.len()).into_par_iter().map(|j| vectors[j].space.admit(image(j))).collect())
    }

    /// Zᵀ·v for each vector: its score at every marker.
    pub fn scores(&self, vectors: &[Vector], rounding: Rounding) -> Result<Vec<Vec<f64>>, Error> {
        scores(&self.packed, self.columns(vectors), rounding)
    }

    /// The same at a few `markers`.
    pub fn scores_at(&self, markers: &[usize], vectors: &[Vector]) -> Result<Vec<Vec<f64>>, Error> {
        self.with_few(markers, |packed| scores(packed, self.columns(vectors), COARSE))
    }

    /// Z·b over some `markers`, in a column for each b of `effects`.
    pub fn sum(&self, markers: Range<usize>, effects: &[&[f64]], rounding: Rounding) -> Result<Mat<f64>, Error> {
        Ok(self.packed.combine(markers, effects.len(), rounding, |marker, column| effects[column][marker])?)
    }

    /// The same over a few `markers`, for which alone each b has entries.
    pub fn sum_few(&self, markers: &[usize], effects: &[&[f64]]) -> Result<Mat<f64>, Error> {
        let entry = |place: usize, column: usize| effects[column][place];
        Ok(self.with_few(markers, |packed| packed.combine(0..markers.len(), effects.len(), FINE, entry))?)
    }

    fn with_few<T>(&self, markers: &[usize], f: impl FnOnce(&ScaledGenotypes) -> T) -> T {
        let source = Subset::new(self.source, markers);
        let scalings: Vec<_> = markers.iter().map(|&marker| self.markers.scalings[marker]).collect();
        let missing_rates: Vec<f64> = markers.iter().map(|&marker| self.markers.missing_rates[marker]).collect();
        let unreported = Resources { memory: self.resources.memory, ..Resources::default() };
        f(&ScaledGenotypes::new(&source, &scalings, &missing_rates, unreported))
    }
}

fn scores(packed: &ScaledGenotypes, mut columns: Mat<f64>, rounding: Rounding) -> Result<Vec<Vec<f64>>, Error> {
    let blocks = packed.map_products(&mut columns, rounding, |_, product| product)?;
    let column = |j: usize| blocks.iter().flat_map(|block| block.col_as_slice(j)).copied().collect();
    Ok((0..columns.ncols()).map(column).collect())
}
