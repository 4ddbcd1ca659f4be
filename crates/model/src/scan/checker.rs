//! Applying the checks to a variant, in the samples of one null model.

use eigene_linalg::dense::{add_scaled, dot, sum_of};
use eigene_linalg::{Mat, RowMatrix};

use super::calls::Calls;
use super::checks::{Check, Failures, VariantCheck, VariantLimits};
use super::equilibrium::UsualRange;
use super::moments::Sums;
use super::permutation::Atom;
use super::shape::{Score, Shape};
use crate::distribution::chi_square_tail;
use crate::p_value::PValue;

/// Missing calls that go with the trait fail a variant only if they could move β by this many standard errors.
const HARMFUL_SHIFT: f64 = 1.0;
/// A variant that is out of equilibrium fails only if the controls alone are so at this level, since a true
/// association distorts the cases.
const IN_CONTROLS: f64 = 1e-3;

pub(super) struct Checker {
    limits: VariantLimits,
    least_quality: f64,
    /// Samples × traits, and each trait's mean square.
    residuals: RowMatrix,
    variances: Vec<f64>,
    pub equilibrium: Option<Equilibrium>,
}

/// What is needed to judge heterozygotes.
pub(super) struct Equilibrium {
    pub usual: UsualRange,
    /// Orthonormal covariates.
    pub basis: Mat<f64>,
    /// For a case/control trait, the controls that have two copies.
    pub controls: Option<Vec<bool>>,
}

/// What the checks found of one variant.
#[derive(Default)]
pub(super) struct Verdicts {
    /// For each trait.
    pub failures: Vec<Failures>,
    /// Each trait's sum of residuals where calls are missing.
    where_missing: Vec<f64>,
}

fn is_under(p_value: PValue, limit: f64) -> bool {
    p_value.ln() < limit.ln()
}

impl Checker {
    pub fn new(limits: VariantLimits, least_quality: f64, residuals: &Mat<f64>) -> Self {
        let variances = residuals.col_iter().map(|column| column.squared_norm_l2() / column.nrows() as f64).collect();
        Self { limits, least_quality, residuals: residuals.as_ref().into(), variances, equilibrium: None }
    }

    fn missing_rate(calls: &Calls) -> f64 {
        let missing = calls.missing.len() as f64;
        missing / (missing + calls.moments.all.called)
    }

    /// Sets `verdicts` to those of a variant. `shapes` has an entry for each trait.
    pub fn judge(&self, calls: &Calls, shapes: &[Option<Shape>], verdicts: &mut Verdicts) {
        let limits = &self.limits;
        let moments = calls.moments;
        let minor_frequency = moments.frequency().min(1.0 - moments.frequency());
        let mut shared = Failures::default();
        shared.set(Check::CallRate, limits.max_missing.is_some_and(|most| Self::missing_rate(calls) > most));
        shared.set(Check::MinorAllele, limits.min_count.is_some_and(|least| moments.minor_alleles() < least));
        shared.set(Check::MinorAllele, limits.min_frequency.is_some_and(|least| minor_frequency < least - 1e-12));
        shared.set(Check::Quality, moments.quality().is_some_and(|quality| quality < self.least_quality));
        verdicts.failures.clear();
        verdicts.failures.resize(self.variances.len(), shared);

        self.sum_where_missing(calls.missing, &mut verdicts.where_missing);
        if let Some(limit) = limits.missingness_p {
            for (place, failures) in verdicts.failures.iter_mut().enumerate() {
                let sum = verdicts.where_missing[place];
                let fails =
                    self.could_harm(calls, place, sum) && is_under(self.missingness(calls, shapes, place, sum), limit);
                failures.set(Check::TraitMissingness, fails);
            }
        }
        if let Some((equilibrium, limit)) = self.equilibrium.as_ref().zip(limits.equilibrium_p) {
            self.judge_heterozygotes(equilibrium, limit, calls, &mut verdicts.failures);
        }
    }

    /// The measures of a variant that has just been judged, for the first trait.
    pub fn describe(&self, calls: &Calls, shapes: &[Option<Shape>], verdicts: &Verdicts) -> VariantCheck {
        let moments = calls.moments;
        VariantCheck {
            missing_rate: Self::missing_rate(calls),
            frequency: moments.frequency(),
            minor_alleles: moments.minor_alleles(),
            quality: moments.quality().unwrap_or(f64::NAN),
            diploid: moments.diploid_counts().unwrap_or_default(),
            missingness_p: self.missingness(calls, shapes, 0, verdicts.where_missing[0]),
            failures: verdicts.failures[0],
        }
    }

    fn sum_where_missing(&self, missing: &[u32], sums: &mut Vec<f64>) {
        sums.clear();
        if self.variances.len() == 1 {
            let residuals = self.residuals.values();
            return sums.push(sum_of(missing, |sample| residuals[sample as usize]));
        }
        sums.resize(self.variances.len(), 0.0);
        for &sample in missing {
            add_scaled(sums, 1.0, self.residuals.row(sample as usize));
        }
    }

    /// Whether the test could be misled, if the calls that were lost were all of one genotype.
    fn could_harm(&self, calls: &Calls, place: usize, sum: f64) -> bool {
        let all = calls.moments.all;
        let mean = all.sum / all.called;
        let shift = sum * mean.max(2.0 - mean);
        shift * shift > HARMFUL_SHIFT.powi(2) * self.variances[place] * all.variation()
    }

    /// The score test of the trait on whether a call is missing.
    fn missingness(&self, calls: &Calls, shapes: &[Option<Shape>], place: usize, sum: f64) -> PValue {
        let missing = calls.missing.len() as f64;
        let called = calls.moments.all.called;
        let variation = missing * called / (missing + called);
        if variation * self.variances[place] == 0.0 {
            return PValue::MISSING;
        }
        let plain = chi_square_tail(sum * sum / (variation * self.variances[place]), 1.0);
        let Some(Some(shape)) = shapes.get(place) else { return plain };
        let atoms = || vec![Atom { value: 0.0, count: called }, Atom { value: 1.0, count: missing }];
        shape.true_tail(plain, Score { sum, variation, information: variation }, atoms).unwrap_or(plain)
    }

    /// A variant fails if neither the cohort, its own structure nor its association explains its calls.
    fn judge_heterozygotes(&self, equilibrium: &Equilibrium, limit: f64, calls: &Calls, failures: &mut [Failures]) {
        let usual = equilibrium.usual;
        let Some(counts) = calls.moments.diploid_counts() else { return };
        if !is_under(usual.p_value(counts), limit) {
            return;
        }
        let mut dosages = calls.dosages().into_owned();
        if let Some(controls) = &equilibrium.controls {
            let in_controls = Sums::of_samples(&dosages, controls, calls.missing).counts();
            let is_same_way = (in_controls.inbreeding() > 0.0) == (counts.inbreeding() > 0.0);
            if !(is_same_way && is_under(usual.p_value(in_controls), IN_CONTROLS.max(limit))) {
                return;
            }
        }

        // Groups whose dosages have a sum of squares of B between them have B/2 fewer heterozygotes.
        let all = calls.moments.all;
        let mean = all.sum / all.called;
        for dosage in &mut dosages {
            *dosage -= mean;
        }
        for &sample in calls.missing {
            dosages[sample as usize] = 0.0;
        }
        let basis = &equilibrium.basis;
        let by_covariates: f64 = (0..basis.ncols()).map(|j| dot(basis.col_as_slice(j), &dosages).powi(2)).sum();
        let mut with_traits = vec![0.0; failures.len()];
        for (row, &dosage) in self.residuals.rows().zip(&dosages) {
            add_scaled(&mut with_traits, dosage, row);
        }
        let expected_hets = all.sum * (1.0 - mean / 2.0);
        for ((failures, product), variance) in failures.iter_mut().zip(with_traits).zip(&self.variances) {
            let by_trait = product * product / (variance * dosages.len() as f64).max(f64::MIN_POSITIVE);
            let range = usual.given_structure((by_covariates + by_trait) / 2.0 / expected_hets);
            failures.set(Check::Equilibrium, is_under(range.p_value(counts), limit));
        }
    }
}
