//! Sharing the traits out over null models, and those over passes through the genotypes.

use std::collections::HashMap;

use super::phenotypes::Phenotypes;
use super::traits::{Trait, TraitKind};

/// The most traits that are multiplied together.
const MOST_MEMBERS: usize = 128;

/// The places of traits that have the same samples, and so one null model.
pub(super) type Group = Vec<usize>;

/// The groups in rounds whose null models fit in `memory`. A round is one pass over the genotypes.
pub(super) fn plan(phenotypes: &Phenotypes, memory: usize) -> Vec<Vec<Group>> {
    let mut rounds: Vec<Vec<Group>> = Vec::new();
    let mut used = 0;
    for group in groups(phenotypes.traits()) {
        let bytes = phenotypes.samples() * (phenotypes.covariates().ncols() + group.len() + 4) * 16;
        used += bytes;
        match rounds.last_mut() {
            Some(round) if used <= memory => round.push(group),
            _ => {
                rounds.push(vec![group]);
                used = bytes;
            }
        }
    }
    rounds
}

/// A case/control trait is a group of its own.
fn groups(traits: &[Trait]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut latest_by_gaps = HashMap::<Vec<bool>, usize>::new();
    for (place, scanned) in traits.iter().enumerate() {
        if scanned.kind == TraitKind::Quantitative {
            let gaps: Vec<bool> = scanned.values.iter().map(|value| value.is_nan()).collect();
            if let Some(&latest) = latest_by_gaps.get(&gaps)
                && groups[latest].len() < MOST_MEMBERS
            {
                groups[latest].push(place);
                continue;
            }
            latest_by_gaps.insert(gaps, groups.len());
        }
        groups.push(vec![place]);
    }
    groups
}
