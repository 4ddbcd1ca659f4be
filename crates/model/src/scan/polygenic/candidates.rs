//! The likeliest markers of each part, fitted together through their LD with no pass over the genome.

use std::ops::Range;
use std::sync::Arc;

use eigene_linalg::dense::{add_scaled, dot, sum_of};
use eigene_linalg::genotype::{BLOCK, BitPlanes, GenotypeBlock};
use eigene_linalg::{RowMatrix, simd};
use rayon::prelude::*;

use super::kinship::Kinship;
use super::mixture::{LEAST_ESTIMATE, Mixture};
use crate::error::Error;

/// The prior is fitted this many times, each followed by this many sweeps over the markers.
const PRIORS: usize = 3;
const SWEEPS: usize = 4;
/// A marker waits for a later round if LD with another part explains this share of its score.
const ECHO: f64 = 0.5;

/// The candidates of every part, once their effects have settled.
pub(super) struct Candidates {
    pub parts: Vec<OfPart>,
    pub prior: Mixture,
    /// The SDs of a marker's score and of its estimate.
    pub score_sd: f64,
    pub error_sd: f64,
}

/// Those of one part. Effects are in SDs of their estimates.
#[derive(Clone)]
pub(super) struct OfPart {
    pub markers: Vec<usize>,
    pub effects: Vec<f64>,
    /// What each one's estimate exceeds its effect by, given the others.
    pub excesses: Vec<f64>,
    correlations: Arc<RowMatrix>,
    /// Their places, strongest first.
    order: Vec<usize>,
}

impl Candidates {
    /// From every marker's effect and score, and their mean `information`. `None` if no score is left.
    pub fn fit(kinship: &Kinship, effects: &[f64], scores: &[f64], information: f64) -> Result<Option<Self>, Error> {
        let score_sd = (dot(scores, scores) / scores.len() as f64).sqrt();
        let error_sd = score_sd / information;
        if !error_sd.is_normal() {
            return Ok(None);
        }
        let effects: Vec<f64> = effects.iter().map(|effect| effect / error_sd).collect();
        let mut estimates = effects.clone();
        add_scaled(&mut estimates, 1.0 / score_sd, scores);
        for marker in echoes(kinship, scores, LEAST_ESTIMATE * score_sd)? {
            if effects[marker] == 0.0 {
                estimates[marker] = 0.0;
            }
        }
        let parts =
            kinship.markers.parts.par_iter().map(|part| OfPart::new(kinship, part.clone(), &effects, &estimates));
        let mut parts: Vec<OfPart> = parts.collect::<Result<_, _>>()?;

        let count: usize = parts.iter().map(|part| part.markers.len()).sum();
        let squares: f64 = parts.iter().map(|part| sum_of(part.correlations.values(), |r| r * r)).sum();
        let repeats = (squares / count as f64).max(1.0);
        let mut prior = Mixture::fit(&estimates, repeats);
        for round in 1..=PRIORS {
            parts.par_iter_mut().for_each(|part| part.settle(&prior));
            for part in &parts {
                for (place, &marker) in part.markers.iter().enumerate() {
                    estimates[marker] = part.effects[place] + part.excesses[place];
                }
            }
            if round < PRIORS {
                prior = Mixture::fit(&estimates, repeats);
            }
        }
        Ok(Some(Self { parts, prior, score_sd, error_sd }))
    }

    /// Their markers, in rising order.
    pub fn markers(&self) -> Vec<usize> {
        self.parts.iter().flat_map(|part| &part.markers).copied().collect()
    }
}

impl OfPart {
    fn new(kinship: &Kinship, part: Range<usize>, effects: &[f64], estimates: &[f64]) -> Result<Self, Error> {
        let by_strength = |a: &usize, b: &usize| estimates[*b].abs().total_cmp(&estimates[*a].abs());
        let mut markers: Vec<usize> =
            part.filter(|&j| estimates[j].abs() > LEAST_ESTIMATE || effects[j] != 0.0).collect();
        markers.sort_by(by_strength);
        markers.truncate(BLOCK);
        markers.sort_unstable();
        let mut order: Vec<usize> = (0..markers.len()).collect();
        order.sort_by(|a, b| by_strength(&markers[*a], &markers[*b]));
        Ok(Self {
            correlations: Arc::new(correlations(kinship, &markers)?),
            effects: markers.iter().map(|&j| effects[j]).collect(),
            excesses: markers.iter().map(|&j| estimates[j] - effects[j]).collect(),
            markers,
            order,
        })
    }

    /// Fits each effect in turn, a few times over.
    pub fn settle(&mut self, prior: &Mixture) {
        for _ in 0..SWEEPS {
            self.sweep(prior);
        }
    }

    fn sweep(&mut self, prior: &Mixture) {
        for &place in &self.order {
            let change = prior.shrink(self.effects[place] + self.excesses[place]) - self.effects[place];
            self.effects[place] += change;
            simd::vectorized(
                #[inline(always)]
                || add_scaled(&mut self.excesses, -change, self.correlations.row(place)),
            );
        }
    }
}

/// The markers with scores over `least` that repeat a higher one in another part, as a misplaced marker or a piece
/// of a scaffold does. Parts are fitted apart, so both would get the effect, and its own part would lose it.
fn echoes(kinship: &Kinship, scores: &[f64], least: f64) -> Result<Vec<usize>, Error> {
    let mut markers: Vec<usize> = (0..scores.len()).filter(|&j| scores[j].abs() > least).collect();
    markers.sort_by(|a, b| scores[*b].abs().total_cmp(&scores[*a].abs()));
    markers.truncate(BLOCK);
    markers.sort_unstable();
    let correlations = correlations(kinship, &markers)?;
    let part_of = |marker: usize| kinship.markers.parts.partition_point(|part| part.end <= marker);

    let mut found = Vec::new();
    for (place, &marker) in markers.iter().enumerate() {
        let is_repeated = |(&other, correlation): (&usize, &f64)| {
            let is_higher = scores[other].abs() > scores[marker].abs();
            is_higher && correlation * scores[other] / scores[marker] > ECHO && part_of(other) != part_of(marker)
        };
        if markers.iter().zip(correlations.row(place)).any(is_repeated) {
            found.push(marker);
        }
    }
    Ok(found)
}

fn correlations(kinship: &Kinship, markers: &[usize]) -> Result<RowMatrix, Error> {
    let count = markers.len();
    if count == 0 {
        return Ok(RowMatrix::default());
    }
    let mut block = GenotypeBlock::default();
    kinship.source.read(markers, &mut block)?;
    let mut planes: Vec<BitPlanes> = Vec::new();
    let mut values = vec![1.0; count * count];
    for (i, row) in block.rows().enumerate() {
        let mut own = BitPlanes::default();
        own.load(row);
        for (j, other) in planes.iter().enumerate() {
            values[i * count + j] = own.correlation(other);
            values[j * count + i] = values[i * count + j];
        }
        planes.push(own);
    }
    Ok(RowMatrix::new(values, count))
}
