//! The distribution of a trait's residuals, where it is not normal.

use std::collections::BTreeMap;

use eigene_linalg::dense::sum_of;

use super::association::{Association, NOTABLE, Note, TOO_SMALL};
use super::calls::Calls;
use super::permutation::{Atom, Centred, RandomSum};
use crate::distribution::normal_ln_upper;
use crate::p_value::PValue;

/// Residuals count as normal while their skewness and kurtosis are within this many standard errors
/// of 0 and 3. The estimate of kurtosis is itself skewed, and so gets more room.
const SKEWNESS_ERRORS: f64 = 3.5;
const KURTOSIS_ERRORS: f64 = 5.5;
/// Nor may the largest be one that this few normal samples would reach.
const RAREST_MAXIMUM: f64 = 1e-3;
/// Residuals are grouped in steps of one SD over this.
const STEPS_PER_SD: f64 = 16.0;
/// Above this leverage a residual says little of its sample's own error.
const MOST_LEVERAGE: f64 = 0.5;

/// Residuals that are skewed, heavy-tailed or lumpy.
pub(super) struct Shape {
    errors: Centred,
    variance: f64,
}

/// Σ xᵢ·rᵢ for the residuals r and some predictor x.
pub(super) struct Score {
    pub sum: f64,
    /// Σ(x − x̄)².
    pub variation: f64,
    /// What the covariates leave of that.
    pub information: f64,
}

fn look_normal(residuals: &[f64]) -> bool {
    let count = residuals.len() as f64;
    let mean = sum_of(residuals, |r| r) / count;
    let sd = (sum_of(residuals, |r| (r - mean).powi(2)) / count).sqrt();
    let moment = |power: i32| sum_of(residuals, |r| ((r - mean) / sd).powi(power)) / count;
    let largest = residuals.iter().map(|r| (r - mean).abs()).fold(0.0, f64::max) / sd;
    moment(3).abs() < SKEWNESS_ERRORS * (6.0 / count).sqrt()
        && (moment(4) - 3.0).abs() < KURTOSIS_ERRORS * (24.0 / count).sqrt()
        && 2.0 * count * normal_ln_upper(largest).exp() > RAREST_MAXIMUM
}

impl Shape {
    /// `None` for residuals that could be normal, or that are all 0.
    pub fn unless_normal(residuals: &[f64], leverages: &[f64]) -> Option<Self> {
        let residual_df = residuals.len() as f64 - sum_of(leverages, |leverage| leverage);
        let variance = sum_of(residuals, |r| r * r) / residual_df;
        if !variance.is_normal() || variance < 0.0 || look_normal(residuals) {
            return None;
        }
        let step = variance.sqrt() / STEPS_PER_SD;
        let mut steps = BTreeMap::<i64, Atom>::new();
        for (residual, leverage) in residuals.iter().zip(leverages) {
            // The fit is drawn toward each sample, and this undoes that.
            let error = residual / (1.0 - leverage.min(MOST_LEVERAGE));
            let atom = steps.entry((error / step).round() as i64).or_default();
            atom.value += error;
            atom.count += 1.0;
        }
        let errors = Centred::new(steps.into_values().map(Atom::mean_of_sum).collect(), 1.0);
        Some(Self { errors, variance })
    }

    /// The score that lies `z` SDs from 0.
    pub fn score_at(&self, z: f64, variation: f64, information: f64) -> Score {
        Score { sum: z * (information * self.variance).sqrt(), variation, information }
    }

    /// Gives the `result` of a variant the p-value of this shape, if its own is too small.
    pub fn correct(&self, result: &mut Association, score: Score, calls: &Calls) {
        if let Some(p_value) = self.true_tail(result.p_value, score, || calls.atoms()) {
            result.p_value = p_value;
            result.note = Some(Note::OwnTail);
        }
    }

    /// The p-value of a score, if the `plain` one that takes the residuals for normal is too small.
    /// `atoms` gives the values of the predictor.
    ///
    /// The adjusted predictor is the predictor itself, shrunk, plus a part that is spread thinly over
    /// all the samples and so adds normal noise.
    pub fn true_tail(&self, plain: PValue, score: Score, atoms: impl FnOnce() -> Vec<Atom>) -> Option<PValue> {
        if plain.is_missing() || plain.ln() >= NOTABLE.ln() {
            return None;
        }
        let atoms = atoms();
        if atoms.len() < 2 {
            return None;
        }
        let predictor = Centred::new(atoms, (score.information / score.variation).min(1.0));
        let sum = RandomSum::new(&predictor, &self.errors, score.information * self.variance);
        if sum.is_nearly_normal(score.sum) {
            return None;
        }
        let bearable = PValue::from_ln(plain.ln() + TOO_SMALL.ln());
        Some(sum.two_sided(score.sum, bearable)).filter(|&own| own > bearable)
    }
}
