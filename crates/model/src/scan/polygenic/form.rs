//! What the test of a variant needs of K, for its denominator gᵀH⁻¹g.
//!
//! Among unrelated people that is nearly a constant times gᵀg. In families, crosses and breeds it is not, and the
//! test needs K itself or, where that is too large, its leading directions.

use eigene_linalg::dense::{mirror_lower, symmetric_eigen};
use eigene_linalg::{Mat, MatRef, Orthonormal, Pool, single};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::kinship::{COARSE, FINE, Kinship, Vector};
use super::probes::{Probes, advance};
use super::space::Space;
use crate::error::Error;

/// Up to this many samples, forming K is the fastest way.
pub(super) const ALWAYS_EXACT: usize = 512;
/// Up to this many it is formed if a constant would be off by more than…
pub(super) const MOST_EXACT: usize = 2500;
/// …this relative SD.
const SPREAD_FOR_EXACT: f64 = 0.02;
/// In larger cohorts, directions are kept to bring the error down to this. It adds a tenth to the chance of a
/// false hit at 5e-8.
const BEARABLE_SPREAD: f64 = 0.03;
/// The Lanczos steps that give the spread, and those that tell how many directions cause it.
const STEPS_FOR_SPREAD: usize = 3;
const STEPS_FOR_DIRECTIONS: usize = 11;
const LEAST_DIRECTIONS: usize = 16;
const MOST_DIRECTIONS: usize = 256;
/// The numbers that the directions of all the parts may take, unless that allows fewer than the least.
const MOST_NUMBERS: usize = 32 << 20;
/// A direction whose value is under this share of the root of the largest is lost in the rounding of the products.
const NEGLIGIBLE: f64 = 1e-3;

/// K without each part of the genome in turn, and at last without none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// Nothing is kept.
    Constant,
    /// Factors F, column by column, such that F·Fᵀ is K along its leading directions.
    Leading(Vec<Vec<f32>>),
    /// The lower triangles, column by column.
    Exact(Vec<Vec<f32>>),
}

impl Form {
    /// F without one part, for a cohort of this many samples. It has no column unless the form is `Leading`.
    pub(in crate::scan) fn factor(&self, part: usize, samples: usize) -> MatRef<'_, f32> {
        let values = if let Self::Leading(factors) = self { &factors[part][..] } else { &[] };
        MatRef::from_column_major_slice(values, samples, values.len() / samples)
    }

    /// A column of a lower triangle, from the diagonal down.
    pub(in crate::scan) fn column(triangle: &[f32], samples: usize, column: usize) -> &[f32] {
        &triangle[column * (2 * samples + 1 - column) / 2..][..samples - column]
    }

    /// The form that a cohort needs. `probes` are of its whole space.
    pub(super) fn choose(kinship: &mut Kinship, probes: &mut Probes) -> Result<Self, Error> {
        let mut spectrum_after = |steps: usize| {
            advance(kinship, &mut Vec::from_iter(probes.runs_mut(kinship.markers.no_part())), steps)?;
            probes.spectrum(steps)
        };
        let spread = spectrum_after(STEPS_FOR_SPREAD)?.spread(f64::INFINITY);
        if kinship.samples() <= MOST_EXACT && spread > SPREAD_FOR_EXACT {
            Self::exact(kinship)
        } else if spread > BEARABLE_SPREAD {
            // A sketch finds well only the first half of its directions.
            let wanted = 2 * spectrum_after(STEPS_FOR_DIRECTIONS)?.directions_beyond(BEARABLE_SPREAD) as usize + 4;
            let affordable = MOST_NUMBERS / (kinship.samples() * kinship.markers.parts.len());
            let count = wanted.min(affordable).clamp(LEAST_DIRECTIONS, MOST_DIRECTIONS).next_multiple_of(4);
            Self::leading(kinship, &probes.space, count)
        } else {
            Ok(Self::Constant)
        }
    }

    /// Forms K, which then serves the kinship's products too.
    pub(super) fn exact(kinship: &mut Kinship) -> Result<Self, Error> {
        let samples = kinship.samples();
        let markers = kinship.markers;
        kinship.begin("kinship");
        let spare = Pool::<Option<Mat<f32>>>::default();
        let triangle_of = |part: &std::ops::Range<usize>| {
            spare.with(|gram| {
                let gram = gram.get_or_insert_with(|| Mat::zeros(samples, samples));
                kinship.packed.add_lower_gram(part.clone(), gram)?;
                let mut triangle = Vec::with_capacity(samples * (samples + 1) / 2);
                for j in 0..samples {
                    let column = &mut gram.col_as_slice_mut(j)[j..];
                    triangle.extend_from_slice(column);
                    column.fill(0.0);
                }
                Ok(triangle)
            })
        };
        let triangles = markers.parts.par_iter().with_max_len(1).map(triangle_of);
        let triangles = leave_each_out(triangles.collect::<Result<_, Error>>()?, kinship);
        let mut formed = spare.into_buffers().pop().flatten().unwrap_or_else(|| Mat::zeros(samples, samples));
        for j in 0..samples {
            formed.col_as_slice_mut(j)[j..].copy_from_slice(Self::column(&triangles[markers.no_part()], samples, j));
        }
        mirror_lower(&mut formed);
        kinship.formed = Some(formed);
        Ok(Self::Exact(triangles))
    }

    /// Nyström's approximation K·B·(BᵀK·B)⁻¹·BᵀK, from one basis B for all the parts (Halko et al. 2011).
    fn leading(kinship: &Kinship, space: &Space, count: usize) -> Result<Self, Error> {
        let samples = kinship.samples();
        let noise: Vec<Vec<f64>> = (0..count).into_par_iter().map(|seed| space.noise(seed)).collect();
        let vectors: Vec<Vector> = noise.iter().map(|values| Vector { space, values }).collect();
        kinship.begin("leading directions");
        let images = kinship.multiply(&vectors, &vec![kinship.markers.no_part(); count], COARSE)?;
        let basis = Orthonormal::new(Mat::from_fn(samples, count, |i, j| images[j][i])).basis;

        kinship.begin("leading directions");
        let mut by_part = Vec::new();
        for part in &kinship.markers.parts {
            let image = kinship.packed.apply_weighted(part.clone(), &mut basis.clone(), FINE, |_, _| 1.0)?;
            let columns = (0..image.ncols()).into_par_iter().map(|j| space.stored(&space.admit(image.col_as_slice(j))));
            by_part.push(columns.collect::<Vec<_>>().concat());
        }
        let basis = single::narrow(basis.as_ref());
        let factor_of = |image: Vec<f32>| {
            let image = MatRef::from_column_major_slice(&image, samples, basis.ncols());
            let core = symmetric_eigen(single::widen(single::product(basis.transpose(), image).as_ref()).as_ref())?;
            let rank = core.values.partition_point(|&value| value > NEGLIGIBLE * core.values[0].sqrt());
            let inverse_root =
                Mat::from_fn(basis.ncols(), rank, |i, j| (core.vectors[(i, j)] / core.values[j].sqrt()) as f32);
            let factor = single::product(image, inverse_root.as_ref());
            Ok((0..rank).flat_map(|j| factor.col_as_slice(j)).copied().collect())
        };
        Ok(Self::Leading(
            leave_each_out(by_part, kinship).into_par_iter().map(factor_of).collect::<Result<_, Error>>()?,
        ))
    }
}

/// Turns sums over the markers of each part into means over the markers outside it.
fn leave_each_out(mut sums: Vec<Vec<f32>>, kinship: &Kinship) -> Vec<Vec<f32>> {
    let mut total = vec![0.0; sums[0].len()];
    for of_part in &sums {
        for (total, sum) in total.iter_mut().zip(of_part) {
            *total += sum;
        }
    }
    sums.par_iter_mut().enumerate().for_each(|(part, of_part)| {
        let share = kinship.markers.outside(part).recip() as f32;
        for (sum, total) in of_part.iter_mut().zip(&total) {
            *sum = (total - *sum) * share;
        }
    });
    sums
}
