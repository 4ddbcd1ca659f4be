//! A trait as the linear model sees it.

use std::collections::HashMap;
use std::sync::Arc;

use eigene_linalg::dense::{dot, select_rows};
use eigene_linalg::{Mat, MatRef, Orthonormal};
use rayon::prelude::*;

use super::LogisticFit;
use super::kinship::Vector;
use super::space::Space;
use crate::scan::logistic_null::LogisticNull;
use crate::scan::phenotypes::Phenotypes;
use crate::scan::traits::TraitKind;

/// Log odds are held within this, so that no weight vanishes.
const MOST_LOG_ODDS: f64 = 15.0;
/// Less than this share of a trait's sum of squares is rounding.
const ROUNDING: f64 = 1e-24;

/// A trait in its space, with a mean square of 1 for each dimension.
pub(super) struct Response {
    pub trait_index: usize,
    /// Quantitative traits with the same samples share one.
    pub space: Arc<Space>,
    pub values: Vec<f64>,
    /// What 1 is worth on the scale of the trait, or of its log odds.
    pub unit: f64,
    pub logistic: Option<LogisticFit>,
}

/// The traits of a cohort.
pub(super) struct Responses<'a> {
    phenotypes: &'a Phenotypes,
    samples: &'a [usize],
    covariates: Mat<f64>,
    /// That of a quantitative trait that every sample has.
    pub whole: Arc<Space>,
}

fn chance_of(log_odds: f32) -> f64 {
    1.0 / (1.0 + f64::from(-log_odds).exp())
}

impl LogisticFit {
    /// Each sample's chance of being a case.
    pub fn chances(&self) -> Vec<f64> {
        self.log_odds.iter().map(|&log_odds| chance_of(log_odds)).collect()
    }
}

fn mean_variance(chances: &[f64]) -> f64 {
    chances.iter().map(|chance| chance * (1.0 - chance)).sum::<f64>() / chances.len() as f64
}

/// The roots of the weights of samples with these chances. The weights have a mean of 1.
pub(in crate::scan) fn scales_of(chances: &[f64]) -> Vec<f64> {
    let mean = mean_variance(chances);
    chances.iter().map(|chance| (chance * (1.0 - chance) / mean).sqrt()).collect()
}

fn fit_log_odds(covariates: MatRef<f64>, outcomes: &[f64]) -> Vec<f32> {
    let null = LogisticNull::new(Orthonormal::new(covariates.to_owned()).basis, outcomes);
    null.log_odds.iter().map(|log_odds| log_odds.clamp(-MOST_LOG_ODDS, MOST_LOG_ODDS) as f32).collect()
}

impl<'a> Responses<'a> {
    pub fn new(phenotypes: &'a Phenotypes, samples: &'a [usize]) -> Self {
        let covariates = select_rows(phenotypes.covariates(), samples);
        let whole = Arc::new(Space::new(covariates.as_ref(), vec![1.0; samples.len()]));
        Self { phenotypes, samples, covariates, whole }
    }

    fn values(&self, trait_index: usize) -> Vec<f64> {
        self.samples.iter().map(|&sample| self.phenotypes.traits()[trait_index].values[sample]).collect()
    }

    fn is_binary(&self, trait_index: usize) -> bool {
        self.phenotypes.traits()[trait_index].kind != TraitKind::Quantitative
    }

    /// Those of `traits` that the covariates do not fit exactly.
    pub fn of(&self, traits: &[usize]) -> Vec<Response> {
        let presence =
            |trait_index: usize| Vec::from_iter(self.values(trait_index).iter().map(|value| !value.is_nan()));
        let quantitative = traits.iter().filter(|&&trait_index| !self.is_binary(trait_index));
        let mut spaces: HashMap<Vec<bool>, Arc<Space>> =
            quantitative.map(|&trait_index| (presence(trait_index), self.whole.clone())).collect();
        spaces.par_iter_mut().filter(|(present, _)| present.contains(&false)).for_each(|(present, space)| {
            *space = Arc::new(Space::new(self.covariates.as_ref(), present.iter().copied().map(f64::from).collect()));
        });
        let response = |&trait_index: &usize| {
            if self.is_binary(trait_index) {
                self.binary(trait_index)
            } else {
                Response::new(trait_index, spaces[&presence(trait_index)].clone(), self.values(trait_index))
            }
        };
        traits.par_iter().filter_map(response).collect()
    }

    /// The Pearson residuals, on the scale on which a slope is a log odds ratio.
    fn binary(&self, trait_index: usize) -> Option<Response> {
        let all = self.values(trait_index);
        let present: Vec<usize> = (0..all.len()).filter(|&sample| !all[sample].is_nan()).collect();
        let outcomes: Vec<f64> = present.iter().map(|&sample| all[sample]).collect();
        let log_odds = fit_log_odds(select_rows(self.covariates.as_ref(), &present).as_ref(), &outcomes);
        let chances: Vec<f64> = log_odds.iter().map(|&log_odds| chance_of(log_odds)).collect();
        let variance = mean_variance(&chances);

        let mut scales = vec![0.0; all.len()];
        let mut residuals = vec![0.0; all.len()];
        for ((&sample, scale), chance) in present.iter().zip(scales_of(&chances)).zip(&chances) {
            scales[sample] = scale;
            residuals[sample] = (all[sample] - chance) / (scale * variance);
        }
        let response = Response::new(trait_index, Arc::new(Space::new(self.covariates.as_ref(), scales)), residuals)?;
        let logistic = LogisticFit { log_odds, variance: 1.0 / (variance * response.unit.powi(2)) };
        Some(Response { logistic: Some(logistic), ..response })
    }
}

impl Response {
    pub fn vector(&self) -> Vector<'_> {
        Vector { space: &self.space, values: &self.values }
    }

    fn new(trait_index: usize, space: Arc<Space>, values: Vec<f64>) -> Option<Self> {
        let before: f64 = space.samples().map(|sample| values[sample].powi(2)).sum();
        // The second projection mends what the first loses to a large mean.
        let values = space.project(space.project(values));
        let sum_sq = dot(&values, &values);
        let unit = (sum_sq / space.df()).sqrt();
        let values = values.iter().map(|value| value / unit).collect();
        (sum_sq > ROUNDING * before).then_some(Self { trait_index, space, values, unit, logistic: None })
    }
}

/// The distinct spaces of some responses, and each response's place among them.
pub(super) fn distinct_spaces(responses: &[Response]) -> (Vec<Arc<Space>>, Vec<usize>) {
    let mut spaces: Vec<Arc<Space>> = Vec::new();
    let mut places = Vec::new();
    for response in responses {
        let place = spaces.iter().position(|space| Arc::ptr_eq(space, &response.space)).unwrap_or(spaces.len());
        if place == spaces.len() {
            spaces.push(response.space.clone());
        }
        places.push(place);
    }
    (spaces, places)
}
