//! Matching new variants or features to those of a saved model.

use std::hash::Hash;

use eigene_pca::Match;
use foldhash::{HashMap, HashMapExt};

use crate::genotypes::{Variant, Variants, bare_chromosome};

/// What identified a variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchedBy {
    /// Its chromosome, position and alleles.
    Position,
    /// Its ID and alleles, which match more: the builds differ.
    Id,
}

/// The new variants that are in a model.
#[derive(Debug, Clone, PartialEq)]
pub struct Harmonized {
    /// Each with its place in the model.
    pub matches: Vec<Match>,
    /// What identified them.
    pub by: MatchedBy,
    /// How many are on the other strand.
    pub flipped: usize,
    /// How many A/T and C/G variants were left out, because with strands in doubt they could go either way.
    pub ambiguous: usize,
}

fn complement(allele: &str) -> &str {
    ["A", "C", "G", "T"]
        .iter()
        .position(|base| base.eq_ignore_ascii_case(allele))
        .map_or("", |place| ["T", "G", "C", "A"][place])
}

/// Whether the new variant counts the other allele, and whether it is on the other strand.
fn orient(new: Variant, old: Variant) -> Option<(bool, bool)> {
    // A file of few samples gives an allele that it never saw as `0` or `.`.
    let is_unknown = |allele: &str| matches!(allele, "0" | ".");
    let fits = |found: &str, wanted: &str| is_unknown(found) || found.eq_ignore_ascii_case(wanted);
    let strands = [(false, [old.reference, old.alternative]), (true, [old.reference, old.alternative].map(complement))];
    let ways = strands.into_iter().flat_map(|(flipped, [a, b])| [(false, flipped, a, b), (true, flipped, b, a)]);
    let mut ways = ways
        .filter(|&(_, _, reference, alternative)| fits(new.reference, reference) && fits(new.alternative, alternative));
    ways.next()
        .filter(|_| !(is_unknown(new.reference) && is_unknown(new.alternative)))
        .map(|(swapped, flipped, ..)| (swapped, flipped))
}

/// The places of each key.
fn index<K: Hash + Eq>(keys: impl Iterator<Item = Option<K>>) -> HashMap<K, Vec<usize>> {
    let mut places = HashMap::<K, Vec<usize>>::with_capacity(keys.size_hint().0);
    keys.enumerate()
        .filter_map(|(place, key)| Some((place, key?)))
        .for_each(|(place, key)| places.entry(key).or_default().push(place));
    places
}

impl Harmonized {
    /// Matches the `usable` variants of `new` by position, or by ID if that matches more. Only names
    /// and alleles are compared, so the samples at hand play no part.
    pub fn new(model: &Variants, new: &Variants, usable: &[usize]) -> Self {
        let by_position = Self::by(model, new, usable, MatchedBy::Position, |v| {
            (v.position > 0).then(|| (bare_chromosome(v.chromosome), v.position))
        });
        if by_position.matches.len() == model.len() {
            return by_position;
        }
        let by_id = Self::by(model, new, usable, MatchedBy::Id, |variant| (variant.id != ".").then_some(variant.id));
        if by_id.matches.len() + by_id.ambiguous > by_position.matches.len() + by_position.ambiguous {
            by_id
        } else {
            by_position
        }
    }

    fn by<'a, K: Hash + Eq>(
        model: &'a Variants,
        new: &'a Variants,
        usable: &[usize],
        by: MatchedBy,
        key: impl Fn(Variant<'a>) -> Option<K>,
    ) -> Self {
        let (places, mut taken) = (index(model.iter().map(&key)), vec![false; model.len()]);
        let (mut matches, mut flipped) = (Vec::new(), 0);
        for &row in usable {
            // A position can hold several variants, but an ID that repeats identifies none.
            let candidates = key(new.get(row))
                .and_then(|key| places.get(&key))
                .filter(|places| places.len() <= if by == MatchedBy::Id { 1 } else { 64 });
            let free = candidates.into_iter().flatten().filter(|&&feature| !taken[feature]);
            if let Some((feature, (swapped, is_flipped))) = free
                .filter_map(|&feature| Some((feature, orient(new.get(row), model.get(feature))?)))
                .min_by_key(|(_, way)| way.1)
            {
                taken[feature] = true;
                flipped += usize::from(is_flipped);
                matches.push(Match { row, feature, swapped });
            }
        }
        let found = matches.len();
        if flipped > 0 {
            matches.retain(|found| {
                !complement(model.get(found.feature).reference)
                    .eq_ignore_ascii_case(model.get(found.feature).alternative)
            });
        }
        Self { ambiguous: found - matches.len(), matches, by, flipped }
    }

    /// Matches the rows of a matrix by ID. A repeated ID is matched in order, if it repeats as often in both.
    pub fn features(model: &[String], new: &[String]) -> Vec<Match> {
        let (old, rows) = (index(model.iter().map(Some)), index(new.iter().map(Some)));
        let shared = rows.iter().filter_map(|(id, rows)| {
            Some(rows.iter().zip(old.get(id).filter(|features| features.len() == rows.len())?))
        });
        let mut matches: Vec<Match> =
            shared.flatten().map(|(&row, &feature)| Match { row, feature, swapped: false }).collect();
        matches.sort_unstable_by_key(|found| found.row);
        matches
    }
}
