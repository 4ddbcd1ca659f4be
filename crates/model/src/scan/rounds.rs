//! Sharing the traits out over null models, and those over passes through the genotypes.

use std::collections::HashMap;

use eigene_linalg::genotype::BLOCK;

use super::Scan;
use super::polygenic::Form;
use super::traits::TraitKind;

/// The most traits that are multiplied together.
const MOST_MEMBERS: usize = 128;

/// What the results of one trait for one block take on their way out, as numbers and as text.
pub(super) const RESULT_BYTES: usize = BLOCK * 256;
/// A round leaves room for the results of this many blocks.
const LEAST_PIECES: usize = 4;
/// It also leaves room for mixed models of this many parts of the genome.
const PARTS_AT_ONCE: usize = 4;

/// The places of traits that have the same samples, and so one null model.
pub(super) type Group = Vec<usize>;

/// The groups in rounds whose null models and results fit in `memory`. A round is one pass over the genotypes.
pub(super) fn plan(scan: &Scan, memory: usize) -> Vec<Vec<Group>> {
    let mut rounds: Vec<Vec<Group>> = Vec::new();
    let mut used = 0;
    for group in groups(scan) {
        let bytes = model_bytes(scan, &group) + group.len() * LEAST_PIECES * RESULT_BYTES;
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

fn model_bytes(scan: &Scan, group: &Group) -> usize {
    let samples = scan.phenotypes.samples();
    let columns = scan.phenotypes.covariates().ncols() + group.len() + 4;
    let of_part = match scan.relationships_of(group[0]) {
        None => 0,
        Some(cohort) if matches!(cohort.form, Form::Exact(_)) => cohort.samples.len().pow(2) * size_of::<f32>(),
        Some(cohort) => samples * (columns + cohort.form.factor(0, cohort.samples.len()).ncols()) * 12,
    };
    samples * columns * 24 + PARTS_AT_ONCE * of_part
}

/// A case/control trait is a group of its own, and so is one with an exact mixed model.
fn groups(scan: &Scan) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut latest_by_kind = HashMap::<(bool, Vec<bool>), usize>::new();
    for (place, scanned) in scan.phenotypes.traits().iter().enumerate() {
        let relationships = scan.relationships_of(place);
        let is_exact = relationships.is_some_and(|cohort| matches!(cohort.form, Form::Exact(_)));
        if scanned.kind == TraitKind::Quantitative && !is_exact {
            let gaps: Vec<bool> = scanned.values.iter().map(|value| value.is_nan()).collect();
            let kind = (relationships.is_some(), gaps);
            if let Some(&latest) = latest_by_kind.get(&kind)
                && groups[latest].len() < MOST_MEMBERS
            {
                groups[latest].push(place);
                continue;
            }
            latest_by_kind.insert(kind, groups.len());
        }
        groups.push(vec![place]);
    }
    groups
}
