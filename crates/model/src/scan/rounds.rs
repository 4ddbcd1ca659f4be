//! Sharing the traits out over null models, and those over passes through the genotypes.

use std::collections::HashMap;

use eigene_linalg::genotype::BLOCK;

use super::phenotypes::Phenotypes;
use super::traits::{Trait, TraitKind};

/// The most traits that are multiplied together.
const MOST_MEMBERS: usize = 128;

/// What the results of one trait for one block take on their way out, as numbers and as text.
pub(super) const RESULT_BYTES: usize = BLOCK * 256;
/// A round leaves room for the results of this many blocks.
const LEAST_PIECES: usize = 4;

/// The places of traits that have the same samples, and so one null model.
pub(super) type Group = Vec<usize>;

/// The groups in rounds whose null models and results fit in `memory`. A round is one pass over the genotypes.
pub(super) fn plan(phenotypes: &Phenotypes, memory: usize) -> Vec<Vec<Group>> {
    let mut rounds: Vec<Vec<Group>> = Vec::new();
    let mut used = 0;
    for group in groups(phenotypes.traits()) {
        let model_bytes = phenotypes.samples() * (phenotypes.covariates().ncols() + group.len() + 4) * 24;
        let bytes = model_bytes + group.len() * LEAST_PIECES * RESULT_BYTES;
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
