//! The test of a variant for a case/control trait.

use eigene_linalg::Mat;
use eigene_linalg::dense::dot;

use super::association::{Association, Moments, Note};
use super::group::Dosages;
use super::linear::COLLINEAR;
use super::newton::Newton;
use crate::distribution::chi_square_tail;

/// Wald's test is doubted only beyond this z, which is p = 0.05.
const NOTABLE: f64 = 1.96;
/// It is never trusted there when the rarer class expects fewer minor alleles than this…
const VERY_FEW: f64 = 5.0;
/// …and always with more than this.
const PLENTY: f64 = 100.0;
/// In between, skew makes ln p too small by about (1 − 2·share)·z³/(6·√expected). This is the most allowed.
const MOST_SKEW: f64 = 0.3;

pub(super) struct Logistic {
    covariates: Mat<f64>,
    outcomes: Vec<f64>,
    /// The fit of the covariates alone, from which each variant starts.
    null_beta: Vec<f64>,
    null_information: Mat<f64>,
    /// Whether the covariates alone separate cases from controls, so that every fit needs the penalty.
    separated: bool,
    least_quality: f64,
}

impl Logistic {
    pub fn new(basis: Mat<f64>, outcomes: &[f64], least_quality: f64) -> Self {
        let covariates = basis * (outcomes.len() as f64).sqrt();
        let mut null = Newton::new(&covariates, outcomes);
        let separated = !null.fit(0);
        if separated {
            null.beta.fill(0.0);
            null.fit_penalised(covariates.ncols());
        }
        let (null_beta, null_information) = (null.beta, null.information);
        Self { covariates, outcomes: outcomes.to_vec(), null_beta, null_information, separated, least_quality }
    }

    pub fn test(&self, dosages: &Dosages) -> Vec<Association> {
        let mut newton = Newton::new(&self.covariates, &self.outcomes);
        let test = |(variant, (&moments, missing)): (usize, (&Moments, &Vec<u32>))| {
            if let Some(note) = moments.obstacle(self.covariates.ncols(), self.least_quality) {
                return moments.untested(note);
            }
            // The fit counts the minor allele, so that a rare variant is 0 in nearly everyone.
            let (origin, sign) = if moments.sum > moments.called { (2.0, -1.0) } else { (0.0, 1.0) };
            newton
                .genotype
                .iter_mut()
                .zip(dosages.values.col_as_slice(variant))
                .for_each(|(minor, g)| *minor = origin + sign * g);
            missing
                .iter()
                .for_each(|&sample| (newton.used[sample as usize], newton.genotype[sample as usize]) = (0.0, 0.0));
            let result = self.test_loaded(&mut newton, moments);
            missing.iter().for_each(|&sample| newton.used[sample as usize] = 1.0);
            Association { beta: sign * result.beta, ..result }
        };
        dosages.moments.iter().zip(&dosages.missing).enumerate().map(test).collect()
    }

    fn test_loaded(&self, newton: &mut Newton, moments: Moments) -> Association {
        let last = self.covariates.ncols();
        let cases = dot(&newton.used, &self.outcomes);
        if cases == 0.0 || cases == moments.called {
            return moments.untested(Note::NoVariation);
        }
        let (minor, in_cases) = (dot(&newton.genotype, &newton.used), dot(&newton.genotype, &self.outcomes));
        let is_collinear = |newton: &Newton| {
            newton.cholesky.inverse_pivot(last).powi(2) * COLLINEAR * newton.information[(last, last)] > 1.0
                || newton.cholesky.inverse_pivot(last) == 0.0
        };
        newton.beta.copy_from_slice(&self.null_beta);
        newton.information.copy_from(&self.null_information);
        newton.information *= moments.called / self.outcomes.len() as f64;

        let mut note = Note::FirthSeparation;
        if !self.separated && in_cases > 0.0 && in_cases < minor && newton.fit(4) {
            if is_collinear(newton) {
                return moments.untested(Note::Collinear);
            }
            let (beta, std_error) = (newton.beta[last], newton.cholesky.inverse_pivot(last));
            let (z, share) = ((beta / std_error).abs(), cases.min(moments.called - cases) / moments.called);
            let expected = minor * share;
            let is_skewed = expected < PLENTY && (1.0 - 2.0 * share) * z.powi(3) / (6.0 * expected.sqrt()) > MOST_SKEW;
            if z < NOTABLE || !(expected < VERY_FEW || is_skewed) {
                return moments.tested(beta, std_error, chi_square_tail(z * z, 1.0));
            }
            note = Note::FirthFewCarriers;
        }

        // The likelihood ratio compares two fits under the same penalty, one with the effect held at 0.
        newton.beta.copy_from_slice(&self.null_beta);
        let without = newton.fit_penalised(last);
        if is_collinear(newton) {
            return moments.untested(Note::Collinear);
        }
        let Some((without, with)) = without.zip(newton.fit_penalised(last + 1)) else {
            return moments.untested(Note::NotConverged);
        };
        let p_value = chi_square_tail((2.0 * (with - without)).max(0.0), 1.0);
        Association {
            note: Some(note),
            ..moments.tested(newton.beta[last], newton.cholesky.inverse_pivot(last), p_value)
        }
    }
}
