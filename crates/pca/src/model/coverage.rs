//! Scores from the features that a sample has.
//!
//! Over all the features the loadings U are orthonormal, and the scores are Uᵀx. Over some of them they
//! are not, and one PC leaks into another unless the scores solve (UᵀU)·s = Uᵀx over just those features.

use std::ops::Range;

use eigene_linalg::dense::gram;
use eigene_linalg::{Cholesky, Mat, MatRef};

/// A sample gets no score on a PC when its values carry less than this share of the PC's loadings.
const LEAST_COVERAGE: f64 = 1e-3;
/// This many PCs are solved for together. Each sample needs a sum for every pair of them, so the
/// later ones, which are small, are solved for alone.
const JOINT: usize = 20;

/// The entries of UᵀU that are needed, and a last one for the share of the features.
pub(super) struct Coverage<'a> {
    /// The matched features × PCs.
    loadings: MatRef<'a, f64>,
    model_features: usize,
    /// The two PCs of each entry: the lower triangle of the joint ones by rows, and then the others.
    pairs: Vec<[usize; 2]>,
    /// The entries over all the matched features.
    matched: Vec<f64>,
}

impl<'a> Coverage<'a> {
    pub fn new(loadings: MatRef<'a, f64>, model_features: usize) -> Self {
        let mut pairs = Vec::new();
        for pc in 0..loadings.ncols() {
            let first = if pc < JOINT { 0 } else { pc };
            pairs.extend((first..=pc).map(|other| [pc, other]));
        }
        let whole = gram(loadings);
        let mut matched: Vec<f64> = pairs.iter().map(|&[i, j]| whole[(i, j)]).collect();
        matched.push(loadings.nrows() as f64 / model_features as f64);
        Self { loadings, model_features, pairs, matched }
    }

    pub fn entries(&self) -> usize {
        self.matched.len()
    }

    /// What each of these features adds to each entry.
    pub fn terms(&self, features: Range<usize>) -> Mat<f64> {
        let loadings = self.loadings.subrows(features.start, features.len()).to_owned();
        let mut terms = Mat::full(features.len(), self.entries(), 1.0 / self.model_features as f64);
        for (entry, &[i, j]) in self.pairs.iter().enumerate() {
            let factors = loadings.col_as_slice(i).iter().zip(loadings.col_as_slice(j));
            for (term, (a, b)) in terms.col_as_slice_mut(entry).iter_mut().zip(factors) {
                *term = a * b;
            }
        }
        terms
    }

    /// The entries for one sample, given what it is `lacking` of each.
    pub fn of_sample(&self, lacking: impl Iterator<Item = f64>) -> Covered {
        let entries = self.matched.iter().zip(lacking).map(|(matched, lacking)| matched - lacking).collect();
        Covered { entries, joint: self.loadings.ncols().min(JOINT) }
    }
}

/// The entries of a [`Coverage`] over the features that one sample has.
pub(super) struct Covered {
    entries: Vec<f64>,
    joint: usize,
}

impl Covered {
    /// The share of the model's features.
    pub fn share(&self) -> f64 {
        self.entries[self.entries.len() - 1].max(0.0)
    }

    fn entry(&self, row: usize, column: usize) -> f64 {
        let triangle = |rows: usize| rows * (rows + 1) / 2;
        self.entries[if row < self.joint { triangle(row) + column } else { triangle(self.joint) + row - self.joint }]
    }

    /// Whether the sample can have a score on a PC.
    pub fn reaches(&self, pc: usize) -> bool {
        self.entry(pc, pc) >= LEAST_COVERAGE
    }

    /// Turns Uᵀx into the scores, with NaN for one that cannot be had.
    pub fn solve(&self, scores: &mut [f64]) {
        let mut cholesky = Cholesky::default();
        cholesky.factor(self.joint, LEAST_COVERAGE, |row, column| self.entry(row, column));
        cholesky.solve(&mut scores[..self.joint]);
        for (pc, score) in scores.iter_mut().enumerate() {
            if !self.reaches(pc) || pc < self.joint && cholesky.inverse_pivot(pc) == 0.0 {
                *score = f64::NAN;
            } else if pc >= self.joint {
                *score /= self.entry(pc, pc);
            }
        }
    }
}
