//! Repeated measures: one correlation within blocks, shared by all genes (Smyth, Michaud and Scott 2005).
//!
//! The weighted errors of a gene have covariance σ²·((1 − ρ)·I + ρ·ZZᵀ), where Z marks the blocks.

use std::collections::BTreeMap;

use eigene_linalg::dense::serial_lower_gram;
use eigene_linalg::{Cholesky, Mat};

use crate::frame::Factor;
use crate::quantile::trimmed_mean;

/// The share of genes left out at each end of the consensus.
const TRIM: f64 = 0.15;
/// A gene's correlation stays this far inside the range where the covariance is valid.
const INSIDE: f64 = 0.01;
/// Points tried before the best is refined, since a small study's likelihood can have two peaks.
const GRID: usize = 8;

/// The samples of each block.
pub(super) struct Blocks(Vec<Vec<usize>>);

impl Blocks {
    /// The blocks of the given rows; a row with no block is alone in one.
    pub fn new(factor: &Factor, rows: &[usize]) -> Self {
        let mut members = vec![Vec::new(); factor.levels().len()];
        for (sample, &row) in rows.iter().enumerate() {
            match factor.code(row) {
                Some(block) => members[block].push(sample),
                None => members.push(vec![sample]),
            }
        }
        members.retain(|members| !members.is_empty());
        Self(members)
    }

    pub fn largest(&self) -> usize {
        self.0.iter().map(Vec::len).max().unwrap_or(0)
    }

    pub fn members(&self) -> &[Vec<usize>] {
        &self.0
    }

    /// Makes the rows of `matrix` independent. Rows whose root weight is 0 are absent.
    pub fn whiten(&self, matrix: &mut Mat<f64>, root_weights: &[f64], correlation: f64) {
        let scale = (1.0 - correlation).sqrt().recip();
        for members in &self.0 {
            let present = || members.iter().copied().filter(|&i| root_weights[i] > 0.0);
            let size = present().count() as f64;
            let shrink = (1.0 - ((1.0 - correlation) / (1.0 + (size - 1.0) * correlation)).sqrt()) / size;
            for j in 0..matrix.ncols() {
                let column = matrix.col_as_slice_mut(j);
                let shared = shrink * present().map(|i| column[i]).sum::<f64>();
                present().for_each(|i| column[i] = (column[i] - shared) * scale);
            }
        }
    }

    /// The ρ that maximises one gene's restricted likelihood, given √w·[X, y], if its data can tell.
    #[inline(always)]
    pub fn estimate(&self, weighted: &Mat<f64>, root_weights: &[f64]) -> Option<f64> {
        let (columns, mut by_size) = (weighted.ncols(), BTreeMap::<usize, Vec<&[usize]>>::new());
        for members in &self.0 {
            by_size.entry(members.iter().filter(|&&i| root_weights[i] > 0.0).count()).or_default().push(members);
        }
        by_size.remove(&0);
        let (observed, blocks) = by_size
            .iter()
            .fold((0, 0), |(n, blocks), (size, members)| (n + size * members.len(), blocks + members.len()));
        if observed <= columns + 1 || blocks < 2 || blocks + 1 >= observed {
            return None;
        }
        // The likelihood depends on the data through their Gram matrix, and those of the block sums of each size.
        let mut total = Mat::zeros(columns, columns);
        serial_lower_gram(&mut total, weighted, weighted.nrows());
        let mut classes = Vec::new();
        for (&size, members) in &by_size {
            let sums =
                Mat::from_fn(members.len(), columns, |block, j| members[block].iter().map(|&i| weighted[(i, j)]).sum());
            let mut gram = Mat::zeros(columns, columns);
            serial_lower_gram(&mut gram, &sums, members.len());
            classes.push((size as f64, members.len() as f64, gram));
        }
        let floor = 1e-10 * (0..columns - 1).map(|j| total[(j, j)]).fold(0.0, f64::max);
        let (mut cholesky, mut matrix, mut effects) = (Cholesky::default(), total.clone(), vec![0.0; columns - 1]);
        let deviance = |correlation: f64| {
            let (ratio, last, mut ln_det) = (correlation / (1.0 - correlation), columns - 1, 0.0);
            matrix.copy_from(&total);
            for (size, count, gram) in &classes {
                ln_det += count * (ratio * size).ln_1p();
                (0..columns).for_each(|j| {
                    eigene_linalg::dense::add_scaled(
                        matrix.col_as_slice_mut(j),
                        -ratio / (1.0 + ratio * size),
                        gram.col_as_slice(j),
                    )
                });
            }
            cholesky.factor(last, floor, |i, j| matrix[(i, j)]);
            effects.iter_mut().enumerate().for_each(|(j, effect)| *effect = matrix[(last, j)]);
            cholesky.solve_lower(&mut effects);
            let sum_sq = matrix[(last, last)] - eigene_linalg::dense::dot(&effects, &effects);
            ln_det + cholesky.ln_det(last) + (observed - cholesky.rank()) as f64 * sum_sq.ln()
        };
        minimize(deviance, 1.0 / (1.0 - self.largest() as f64) + INSIDE, 1.0 - INSIDE)
    }
}

/// The trimmed mean of the genes' correlations on Fisher's scale, as limma's `duplicateCorrelation` takes it.
pub(super) fn consensus(correlations: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut transformed: Vec<f64> = correlations.into_iter().map(f64::atanh).collect();
    (!transformed.is_empty()).then(|| trimmed_mean(&mut transformed, TRIM).tanh())
}

/// Where `f` is least between `low` and `high`, by a grid and then golden sections. `None` if it is level.
#[inline(always)]
fn minimize(mut f: impl FnMut(f64) -> f64, low: f64, high: f64) -> Option<f64> {
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let step = (high - low) / GRID as f64;
    let values: [f64; GRID + 1] = std::array::from_fn(|i| f(low + i as f64 * step));
    let place = (0..=GRID).min_by(|&a, &b| values[a].total_cmp(&values[b]))?;
    if !values.iter().all(|value| value.is_finite()) || values.iter().all(|value| value - values[place] < 1e-8) {
        return None;
    }
    let (mut best, mut least) = (low + place as f64 * step, values[place]);
    let (mut left, mut right) = ((best - step).max(low), (best + step).min(high));
    while right - left > 1e-5 {
        let trial = best + GOLDEN * if right - best > best - left { right - best } else { left - best };
        let value = f(trial);
        let dropped = if value < least { std::mem::replace(&mut best, trial) } else { trial };
        least = least.min(value);
        if dropped < best { left = dropped } else { right = dropped }
    }
    Some(best)
}
