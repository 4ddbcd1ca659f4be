//! The samples of a trait, their weights, and what its covariates leave.

use eigene_linalg::dense::{add_scaled, dot};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Mat, MatRef, Orthonormal};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// S, the diagonal of the roots of the weights, and Π, which takes out the covariates times S.
///
/// A trait's K is Π·K·Π, and a tested variant g is Π·S·g. A sample that lacks the trait has a weight of 0.
pub(in crate::scan) struct Space {
    pub scales: Vec<f64>,
    /// Orthonormal columns that span what Π takes out.
    pub basis: Mat<f64>,
}

impl Space {
    /// `covariates` is samples × columns.
    pub fn new(covariates: MatRef<f64>, scales: Vec<f64>) -> Self {
        let scaled = Mat::from_fn(scales.len(), covariates.ncols(), |i, j| scales[i] * covariates[(i, j)]);
        Self { basis: Orthonormal::new(scaled).basis, scales }
    }

    /// The same without the samples that are `held_out`.
    pub fn without(&self, held_out: &[bool]) -> Self {
        let kept = Self::new(self.basis.as_ref(), held_out.iter().map(|&is_out| f64::from(!is_out)).collect());
        Self { scales: kept.scales.iter().zip(&self.scales).map(|(kept, scale)| kept * scale).collect(), ..kept }
    }

    /// The samples with a weight.
    pub fn samples(&self) -> impl Iterator<Item = usize> {
        (0..self.scales.len()).filter(|&sample| self.scales[sample] > 0.0)
    }

    /// Its dimension.
    pub fn df(&self) -> f64 {
        (self.samples().count() - self.basis.ncols()) as f64
    }

    /// Π·v.
    pub fn project(&self, mut v: Vec<f64>) -> Vec<f64> {
        vectorized(
            #[inline(always)]
            || {
                for (entry, &scale) in v.iter_mut().zip(&self.scales) {
                    *entry = if scale > 0.0 { *entry } else { 0.0 };
                }
                for j in 0..self.basis.ncols() {
                    let q = self.basis.col_as_slice(j);
                    let along = dot(q, &v);
                    add_scaled(&mut v, -along, q);
                }
            },
        );
        v
    }

    /// The same, of a copy.
    pub fn admit(&self, v: &[f64]) -> Vec<f64> {
        self.project(v.to_vec())
    }

    /// S·v.
    pub fn scaled(&self, v: &[f64]) -> Vec<f64> {
        v.iter().zip(&self.scales).map(|(entry, scale)| entry * scale).collect()
    }

    /// Π times random signs.
    pub fn noise(&self, seed: usize) -> Vec<f64> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
        self.project(self.scales.iter().map(|_| if random.random() { 1.0 } else { -1.0 }).collect())
    }

    /// The entries of `v` at the samples with a weight.
    pub fn stored(&self, v: &[f64]) -> Vec<f32> {
        self.samples().map(|sample| v[sample] as f32).collect()
    }
}
