//! The test of a variant for a case/control trait.

use eigene_linalg::Mat;
use eigene_linalg::dense::{dot, sum_of};

use super::association::{Association, COLLINEAR, NOTABLE, Note};
use super::dosages::Dosages;
use super::logistic_null::{Called, LogisticNull};
use super::logistic_series::{Expansion, Series};
use super::moments::{Moments, Sums};
use super::saddlepoint::CaseAlleles;
use crate::distribution::chi_square_tail;
use crate::irls::{Irls, Logit};

/// A notable Wald's test is never trusted when the rarer class expects fewer minor alleles than this…
const VERY_FEW: f64 = 5.0;
/// …and always with more than this.
const PLENTY: f64 = 100.0;
/// In between, skew makes ln p too small by about (1 − 2·share)·z³/(6·√expected). This is the most allowed.
const MOST_SKEW: f64 = 0.3;

pub(super) struct Logistic {
    null: LogisticNull,
    series: Option<Series>,
    cases: f64,
}

/// Some variants on their way through the model.
pub(super) struct LogisticBatch<'a> {
    model: &'a Logistic,
    dosages: &'a Dosages,
    called: Vec<Called>,
    /// For each variant, if the model has a series.
    expansions: Vec<Expansion>,
    irls: Irls<'a, Logit>,
}

impl LogisticBatch<'_> {
    pub fn test(&mut self, variant: usize) -> Association {
        let Self { model, dosages, called, expansions, irls } = self;
        let moments = dosages.moments[variant];
        let outcomes = &model.null.outcomes;
        let cases = model.cases - dosages.missing[variant].iter().map(|&sample| outcomes[sample as usize]).sum::<f64>();
        if cases == 0.0 || cases == moments.all.called {
            return moments.untested(Note::NoVariation);
        }
        if let Some((beta, std_error)) = expansions.get(variant).and_then(|sums| sums.solve(&called[variant]))
            && let Ok(result) = wald(beta, std_error, moments, cases)
        {
            return result;
        }
        if model.null.start(irls, &dosages.calls(variant), &called[variant]) <= COLLINEAR {
            return moments.untested(Note::Collinear);
        }
        let values = dosages.values.col_as_slice(variant);
        let alleles = CaseAlleles::new(dot(values, outcomes), cases, moments.all);
        model.fit(irls, moments, alleles, cases).unwrap_or_else(|why| model.firth(irls, values, moments, alleles, why))
    }
}

impl Logistic {
    pub fn new(basis: Mat<f64>, outcomes: &[f64]) -> Self {
        let null = LogisticNull::new(basis, outcomes);
        Self { series: null.series(), null, cases: sum_of(outcomes, |outcome| outcome) }
    }

    pub fn begin<'a>(&'a self, dosages: &'a Dosages) -> LogisticBatch<'a> {
        let called = self.null.adjust(dosages);
        let expansions = self.series.as_ref().map_or(Vec::new(), |series| series.expand(dosages, &called));
        LogisticBatch { model: self, dosages, called, expansions, irls: self.null.irls() }
    }

    /// The usual fit and its test, or why Firth's must take their place.
    fn fit(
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
        wald(beta, std_error, moments, cases)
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
        irls.beta[last] = self.null.rough_effect(dosages, &irls.prior_weights, moments.all);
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

/// Wald's test, or why it is not to be trusted.
fn wald(beta: f64, std_error: f64, moments: Moments, cases: f64) -> Result<Association, Note> {
    let result = moments.tested(beta, std_error, chi_square_tail((beta / std_error).powi(2), 1.0));
    let Sums { called, sum, .. } = moments.all;
    let smaller_class = cases.min(called - cases);
    let share = smaller_class / called;
    let minor_alleles = sum.min(2.0 * called - sum);
    let expected = minor_alleles * share;
    let skew = (1.0 - 2.0 * share) * (beta / std_error).abs().powi(3) / (6.0 * expected.sqrt());
    let has_few = expected < VERY_FEW || expected < PLENTY && skew > MOST_SKEW;
    if !has_few || result.p_value.value() >= NOTABLE {
        Ok(result)
    } else if minor_alleles < smaller_class {
        Err(Note::FirthFewCarriers)
    } else {
        Err(Note::FirthFewCases)
    }
}
