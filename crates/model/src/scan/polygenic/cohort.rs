//! Which traits share their markers, and so their passes over the genotypes.

use std::collections::HashMap;

use super::form::MOST_EXACT;
use crate::scan::phenotypes::Phenotypes;

/// Some samples, and the traits that are fitted in them.
pub(super) struct Cohort {
    pub samples: Vec<usize>,
    pub traits: Vec<usize>,
}

/// Traits share all the samples that have the covariates. In a large study, one that most of those lack
/// is fitted in its own.
pub(super) fn share_out(phenotypes: &Phenotypes) -> Vec<Cohort> {
    let covariates = phenotypes.covariates();
    let complete: Vec<usize> = (0..covariates.nrows()).filter(|&row| covariates.row(row).is_all_finite()).collect();
    let mut cohorts = vec![Cohort { samples: complete, traits: Vec::new() }];
    let mut places = HashMap::<Vec<usize>, usize>::new();
    for (trait_index, scanned) in phenotypes.traits().iter().enumerate() {
        let everyone = cohorts[0].samples.len();
        let mut place = 0;
        if everyone > MOST_EXACT && 2 * scanned.samples() < everyone {
            place = *places.entry(scanned.present()).or_insert(cohorts.len());
        }
        if place == cohorts.len() {
            cohorts.push(Cohort { samples: scanned.present(), traits: Vec::new() });
        }
        cohorts[place].traits.push(trait_index);
    }
    cohorts.retain(|cohort| !cohort.traits.is_empty());
    cohorts
}
