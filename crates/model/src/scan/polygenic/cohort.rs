//! Which traits share their markers, and so their passes over the genotypes.

use std::collections::HashMap;

use super::form::MOST_EXACT;
use crate::scan::phenotypes::Phenotypes;

/// In a scan of up to this many traits, each gets its heritability whether or not it gets the model.
pub(super) const FEW_TRAITS: usize = 20;

/// Some samples, and the traits that are fitted in them.
pub(super) struct Cohort {
    pub samples: Vec<usize>,
    pub traits: Vec<usize>,
}

/// Whether a trait that has so many of all the samples is fitted in its own.
fn stands_alone(samples: usize, everyone: usize, traits: usize) -> bool {
    // An exact model deserves markers that are standardised in its own samples, but each takes up to 300 MB.
    let is_exact = samples <= MOST_EXACT && traits <= FEW_TRAITS;
    is_exact && 10 * samples < 9 * everyone || everyone > MOST_EXACT && 2 * samples < everyone
}

/// Traits share all the samples that have the covariates, unless they lack many of them.
pub(super) fn share_out(phenotypes: &Phenotypes) -> Vec<Cohort> {
    let covariates = phenotypes.covariates();
    let complete: Vec<usize> = (0..covariates.nrows()).filter(|&row| covariates.row(row).is_all_finite()).collect();
    let mut cohorts = vec![Cohort { samples: complete, traits: Vec::new() }];
    let mut places = HashMap::<Vec<usize>, usize>::new();
    for (trait_index, scanned) in phenotypes.traits().iter().enumerate() {
        let everyone = cohorts[0].samples.len();
        let mut place = 0;
        if stands_alone(scanned.samples(), everyone, phenotypes.traits().len()) {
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
