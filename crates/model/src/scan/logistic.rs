//! The test of a variant for a case/control trait.

use eigene_linalg::Mat;
use eigene_linalg::dense::{dot, sum_of};

use super::association::{Association, COLLINEAR, Moments, Note};
use super::dosages::Dosages;
use super::logistic_null::LogisticNull;
use super::saddlepoint::CaseAlleles;
use crate::distribution::chi_square_tail;
use crate::irls::{Irls, Logit};

/// A test is doubted only where its p is below this.
const NOTABLE: f64 = 0.05;
/// Wald's test is never trusted there when the rarer class expects fewer minor alleles than this…
const VERY_FEW: f64 = 5.0;
/// …and always with more than this.
const PLENTY: f64 = 100.0;
/// In between, skew makes ln p too small by about (1 − 2·share)·z³/(6·√expected). This is the most allowed.
const MOST_SKEW: f64 = 0.3;

pub(super) struct Logistic {
    null: LogisticNull,
    cases: f64,
}

impl Logistic {
    pub fn new(basis: Mat<f64>, outcomes: &[f64]) -> Self {
        Self { null: LogisticNull::new(basis, outcomes), cases: sum_of(outcomes, |outcome| outcome) }
    }

    pub fn test(&self, dosages: &Dosages, least_quality: f64) -> Vec<Association> {
        let mut irls = self.null.irls();
        let adjusted = self.null.adjust(dosages);
        let outcomes = &self.null.outcomes;
        let test = |(variant, &moments): (usize, &Moments)| {
            let cases =
                self.cases - dosages.missing[variant].iter().map(|&sample| outcomes[sample as usize]).sum::<f64>();
            if let Some(note) = moments.obstacle(self.null.covariates()).or(moments.low_quality(least_quality)) {
                moments.untested(note)
            } else if cases == 0.0 || cases == moments.called {
                moments.untested(Note::NoVariation)
            } else if self.null.start(&mut irls, dosages, &adjusted, variant) <= COLLINEAR {
                moments.untested(Note::Collinear)
            } else {
                let values = dosages.values.col_as_slice(variant);
                let alleles = CaseAlleles::new(dot(values, outcomes), cases, moments);
                self.wald(&mut irls, moments, alleles, cases)
                    .unwrap_or_else(|why| self.firth(&mut irls, values, moments, alleles, why))
            }
        };
        dosages.moments.iter().enumerate().map(test).collect()
    }

    /// Wald's test, or why Firth's must take its place.
    fn wald(
        &self,
        irls: &mut Irls<Logit>,
        moments: Moments,
        alleles: CaseAlleles,
        cases: f64,
    ) -> Result<Association, Note> {
        if self.null.separated || alleles.separates() || !irls.fit_near(&self.null.beta) {
            return Err(Note::FirthSeparation);
        }
        let (beta, std_error) = irls.effect();
        let result = moments.tested(beta, std_error, chi_square_tail((beta / std_error).powi(2), 1.0));
        let share = cases.min(moments.called - cases) / moments.called;
        let expected = result.minor_alleles() * share;
        let skew = (1.0 - 2.0 * share) * (beta / std_error).abs().powi(3) / (6.0 * expected.sqrt());
        let has_few = expected < VERY_FEW || expected < PLENTY && skew > MOST_SKEW;
        if has_few && result.p_value.value() < NOTABLE { Err(Note::FirthFewCarriers) } else { Ok(result) }
    }

    /// The likelihood ratio of two fits under the same penalty, one with the effect held at 0. Its χ²
    /// law is itself too kind to a handful of carriers, so a small p is never below the exact one.
    fn firth(
        &self,
        irls: &mut Irls<Logit>,
        dosages: &[f64],
        moments: Moments,
        alleles: CaseAlleles,
        why: Note,
    ) -> Association {
        let last = self.null.covariates();
        irls.beta.copy_from_slice(&self.null.penalised_beta);
        let without = irls.fit_penalised(last);
        irls.beta[last] = self.null.rough_effect(dosages, &irls.prior_weights, moments);
        let Some((without, with)) = without.zip(irls.fit_penalised(last + 1)) else {
            return moments.untested(Note::NotConverged);
        };
        let ((beta, std_error), p_value) = (irls.effect(), chi_square_tail((2.0 * (with - without)).max(0.0), 1.0));
        let exact = (p_value.value() < NOTABLE).then(|| alleles.two_sided(irls, &self.null.beta)).flatten();
        let (p_value, note) =
            exact.filter(|&exact| exact > p_value).map_or((p_value, why), |exact| (exact, Note::FirthSaddlepoint));
        Association { note: Some(note), ..moments.tested(beta, std_error, p_value) }
    }
}
