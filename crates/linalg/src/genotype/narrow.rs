//! XᵀX for samples that fit one strip. A packed product would spend most of its time on rounding
//! its operand and on the upper triangle, so the calls are expanded to single precision.

use faer::{Accum, Mat};
use rayon::prelude::*;

use super::BLOCK;
use super::block::GenotypeBlock;
use super::source::{GenotypeSource, SourceError, block_range};
use crate::dense::{lower_gram_by_faer, mirror_lower};
use crate::resources::Resources;
use crate::scaling::Scaling;
use crate::simd::vectorized;

/// The relative error of one block's sums. Blocks are added in double precision.
pub(super) const PRECISION: f64 = 1e-6;
/// The blocks are cut into this many runs, each with its own sum.
const TASKS: usize = 64;

pub(super) fn gram(
    source: &dyn GenotypeSource,
    scalings: &[Scaling],
    resources: Resources,
) -> Result<Mat<f64>, SourceError> {
    let (samples, blocks) = (source.samples(), source.variants().div_ceil(BLOCK));
    let sum_run = |task: usize| {
        let (mut calls, mut sum) = (GenotypeBlock::default(), Mat::zeros(samples, samples));
        let (mut expanded, mut part) = (Mat::<f32>::zeros(samples, BLOCK), Mat::zeros(samples, samples));
        for variants in (task * blocks / TASKS..(task + 1) * blocks / TASKS).map(|index| block_range(source, index)) {
            source.read(&Vec::from_iter(variants.clone()), &mut calls)?;
            for (column, (row, scaling)) in calls.rows().zip(&scalings[variants]).enumerate() {
                row.expand(scaling.of_calls().map(|value| value as f32), expanded.col_as_slice_mut(column));
            }
            lower_gram_by_faer(part.as_mut(), Accum::Replace, expanded.subcols(0, calls.variants()).transpose());
            vectorized(
                #[inline(always)]
                || {
                    for j in 0..samples {
                        let lower = sum.col_as_slice_mut(j)[j..].iter_mut().zip(&part.col_as_slice(j)[j..]);
                        lower.for_each(|(sum, &part)| *sum += f64::from(part));
                    }
                },
            );
            resources.advance(calls.variants())?;
        }
        Ok(sum)
    };
    let sums: Vec<Mat<f64>> = (0..TASKS).into_par_iter().map(sum_run).collect::<Result<_, SourceError>>()?;
    let mut gram = sums.into_iter().fold(Mat::zeros(samples, samples), |total, sum| total + sum);
    mirror_lower(&mut gram);
    Ok(gram)
}
