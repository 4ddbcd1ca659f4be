//! The logistic fit of the covariates alone, from which each variant's fit starts.

use eigene_linalg::dense::{add_scaled, dot, serial_lower_gram, serial_product};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Cholesky, Mat};

use super::association::COLLINEAR;
use super::calls::Calls;
use super::dosages::Dosages;
use super::logistic_series::Series;
use super::moments::Sums;
use crate::irls::{Irls, LONGEST_STEP, Logit};

/// A variant counts as rare when at most one sample in this many carries its minor allele.
const RARE: usize = 10;
/// The rough effect of a rare variant is sought for this many steps, or until one is this short.
const ROUGH_STEPS: usize = 20;
const ROUGHLY_SETTLED: f64 = 1e-4;

pub(super) struct LogisticNull {
    /// X: samples × covariates, with orthogonal columns of root mean square 1.
    covariates: Mat<f64>,
    pub outcomes: Vec<f64>,
    /// With a last entry of 0 for the genotype.
    pub beta: Vec<f64>,
    /// The same under Firth's penalty.
    pub penalised_beta: Vec<f64>,
    /// Whether the covariates alone separate cases from controls, so that every fit needs the penalty.
    pub separated: bool,
    /// Each sample's, under the fit.
    pub log_odds: Vec<f64>,
    /// The diagonal of W: each outcome's variance under the fit.
    weights: Vec<f64>,
    total_weight: f64,
    /// W·X, and a last column of the outcomes less their fitted values.
    weighted: Mat<f64>,
    /// The lower triangle of XᵀWX.
    information: Mat<f64>,
}

/// The null fit over the samples that one variant has calls for, and the variant's weighted fit on the
/// covariates. Taking that from it changes no estimate or test, but parts its row of the information from the rest.
pub(super) struct Called {
    information: Mat<f64>,
    /// The factor of that.
    pub cholesky: Cholesky,
    /// Newton's step for the covariates, which were fitted on all the samples.
    pub step: Vec<f64>,
    pub slopes: Vec<f64>,
    /// The gradient for the adjusted genotype.
    pub score: f64,
}

impl LogisticNull {
    /// `basis` has orthonormal columns.
    pub fn new(basis: Mat<f64>, outcomes: &[f64]) -> Self {
        let covariates = basis * (outcomes.len() as f64).sqrt();
        let (samples, last) = covariates.shape();
        let mut irls = Irls::new(&covariates, outcomes);
        let separated = !irls.fit(last);
        if separated {
            irls.beta.fill(0.0);
        }
        let plain_beta = irls.beta.clone();
        irls.fit_penalised(last);
        let penalised_beta = irls.beta;
        let beta = if separated { penalised_beta.clone() } else { plain_beta };
        let mut log_odds = vec![0.0; samples];
        (0..last).for_each(|j| add_scaled(&mut log_odds, beta[j], covariates.col_as_slice(j)));
        let fitted: Vec<f64> = log_odds.iter().map(|log_odds| 1.0 / (1.0 + (-log_odds).exp())).collect();
        let weights: Vec<f64> = fitted.iter().map(|fitted| fitted * (1.0 - fitted)).collect();
        let weighted = Mat::from_fn(samples, last + 1, |i, j| {
            if j < last { weights[i] * covariates[(i, j)] } else { outcomes[i] - fitted[i] }
        });
        let mut information = Mat::zeros(last, last);
        serial_product(information.as_mut(), covariates.transpose(), weighted.subcols(0, last));
        let total_weight = weights.iter().sum();
        Self {
            covariates,
            outcomes: outcomes.to_vec(),
            beta,
            penalised_beta,
            separated,
            log_odds,
            weights,
            total_weight,
            weighted,
            information,
        }
    }

    pub fn covariates(&self) -> usize {
        self.covariates.ncols()
    }

    pub fn irls(&self) -> Irls<'_, Logit> {
        Irls::new(&self.covariates, &self.outcomes)
    }

    pub fn adjust(&self, dosages: &Dosages) -> Vec<Called> {
        let last = self.covariates();
        let mut products = Mat::zeros(last + 1, dosages.moments.len());
        serial_product(products.as_mut(), self.weighted.transpose(), dosages.values.as_ref());
        let fit_variant = |(variant, missing): (usize, &Vec<u32>)| {
            let (information, mut step) = self.without(missing);
            let mut cholesky = Cholesky::default();
            cholesky.factor(last, COLLINEAR * self.total_weight, |i, j| information[(i, j)]);
            let mut slopes = products.col_as_slice(variant)[..last].to_vec();
            cholesky.solve(&mut slopes);
            let score = products[(last, variant)] - dot(&slopes, &step);
            cholesky.solve(&mut step);
            Called { information, cholesky, step, slopes, score }
        };
        dosages.missing.iter().enumerate().map(fit_variant).collect()
    }

    /// What can spare most of a large cohort's variants their fits.
    pub fn series(&self) -> Option<Series> {
        let errors = self.weighted.col_as_slice(self.covariates());
        let fitted = self.outcomes.iter().zip(errors).map(|(outcome, error)| outcome - error);
        (!self.separated).then(|| Series::new(&self.covariates, fitted)).flatten()
    }

    /// The information and the gradient without these samples.
    fn without(&self, missing: &[u32]) -> (Mat<f64>, Vec<f64>) {
        let last = self.covariates();
        let gather = |column: &[f64]| missing.iter().map(|&sample| column[sample as usize]).collect::<Vec<f64>>();
        let errors = gather(self.weighted.col_as_slice(last));
        let roots: Vec<f64> = gather(&self.weights).into_iter().map(f64::sqrt).collect();
        let (mut rows, mut gradient) = (Mat::zeros(missing.len(), last), Vec::new());
        for j in 0..last {
            let x = gather(self.covariates.col_as_slice(j));
            gradient.push(-dot(&x, &errors));
            rows.col_as_slice_mut(j).iter_mut().zip(x.iter().zip(&roots)).for_each(|(out, (x, root))| *out = x * root);
        }
        let mut lost = Mat::zeros(last, last);
        vectorized(
            #[inline(always)]
            || serial_lower_gram(&mut lost, &rows, missing.len()),
        );
        (&self.information - lost, gradient)
    }

    /// Firth's estimate for a rare variant with the covariates held at this fit, which takes only its
    /// carriers and so spares most passes over the others. It is 0 for a common variant.
    pub fn rough_effect(&self, dosages: &[f64], used: &[f64], sums: Sums) -> f64 {
        let major = if sums.sum > sums.called { 2.0 } else { 0.0 };
        let carriers: Vec<usize> = (0..used.len()).filter(|&i| dosages[i] != major && used[i] > 0.0).collect();
        let (errors, mut effect) = (self.weighted.col_as_slice(self.covariates()), 0.0);
        for _ in (0..ROUGH_STEPS).filter(|_| RARE * carriers.len() <= used.len()) {
            let (mut score, mut information, mut skew, mut leverage) = (0.0, 0.0, 0.0, 0.0);
            for &i in &carriers {
                let (x, before) = (dosages[i] - major, self.outcomes[i] - errors[i]);
                let fitted = before / (before + (1.0 - before) * f64::exp(-effect * x));
                let weight = x * x * fitted * (1.0 - fitted);
                score += x * (self.outcomes[i] - fitted);
                information += weight;
                skew += x * weight * (0.5 - fitted);
                leverage += weight * weight;
            }
            let step = (score * information + skew) / (information * information + leverage);
            if step.abs() < ROUGHLY_SETTLED || step.is_nan() {
                break;
            }
            effect += step.clamp(-1.0, 1.0);
        }
        effect
    }

    /// Gives `irls` one variant of a batch, and takes the first step of its fit. Returns the
    /// variant's information as a share of what it would be without covariates.
    pub fn start(&self, irls: &mut Irls<Logit>, calls: &Calls, called: &Called) -> f64 {
        let last = self.covariates();
        irls.last.copy_from_slice(&calls.dosages());
        vectorized(
            #[inline(always)]
            || {
                for (j, slope) in called.slopes.iter().enumerate() {
                    add_scaled(&mut irls.last, -slope, self.covariates.col_as_slice(j));
                }
            },
        );
        irls.prior_weights.fill(1.0);
        for &sample in calls.missing {
            irls.prior_weights[sample as usize] = 0.0;
            irls.last[sample as usize] = 0.0;
        }
        let information = irls.weighted_sum_sq(&self.weights);
        irls.information.submatrix_mut(0, 0, last, last).copy_from(&called.information);
        irls.beta.copy_from_slice(&self.beta);
        add_scaled(&mut irls.beta, 1.0, &called.step);
        irls.beta[last] = (called.score / information).clamp(-LONGEST_STEP, LONGEST_STEP);
        let mean_weight = self.total_weight / self.outcomes.len() as f64;
        information / (mean_weight * calls.moments.all.variation())
    }
}
