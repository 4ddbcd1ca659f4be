//! Samples with the same genotypes.

use std::collections::BTreeMap;

use eigene_model::names::list;

use crate::account::{Account, Warning};

/// The samples that must go to break every pair, each with one that stays. Those with the least `missing_rate` stay.
pub(super) fn surplus_copies(
    pairs: impl Iterator<Item = [usize; 2]>,
    missing_rate: impl Fn(usize) -> f64,
) -> Vec<[usize; 2]> {
    let mut copies_of = BTreeMap::<usize, Vec<usize>>::new();
    for [first, second] in pairs {
        copies_of.entry(first).or_default().push(second);
        copies_of.entry(second).or_default().push(first);
    }
    let mut best_first: Vec<usize> = copies_of.keys().copied().collect();
    best_first.sort_by(|&a, &b| missing_rate(a).total_cmp(&missing_rate(b)));
    let mut original_of = BTreeMap::new();
    for sample in best_first {
        if !original_of.contains_key(&sample) {
            for &copy in &copies_of[&sample] {
                original_of.entry(copy).or_insert(sample);
            }
        }
    }
    original_of.into_iter().map(<[usize; 2]>::from).collect()
}

/// Records the pairs for which `differences` names any trait or column.
pub(crate) fn describe_conflicts<'a>(
    pairs: &[[usize; 2]],
    names: &[String],
    differences: impl Fn([usize; 2]) -> Vec<&'a str>,
    account: &mut Account,
) {
    let mut conflicts = Vec::new();
    for &[first, second] in pairs {
        let differing = differences([first, second]);
        if !differing.is_empty() {
            conflicts.push(format!("{} with {} ({})", names[first], names[second], list(differing)));
        }
    }
    account.note_named(Warning::DuplicatesDiffer, conflicts);
}
