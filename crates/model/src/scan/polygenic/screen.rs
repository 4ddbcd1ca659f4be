//! Finding, in half a pass, the traits that a mixed model would do nothing for.

use eigene_linalg::Mat;
use eigene_linalg::dense::dot;

use super::kinship::{COARSE, Kinship, Vector};
use super::response::{Response, distinct_spaces};
use crate::error::Error;

/// Random vectors that show what the markers' χ² would be for a trait with no genetics.
const PROBES: usize = 8;
/// The excess of their mean χ² over that bounds both the inflation by kinship and the gain from normal effects…
const LEAST_EXCESS: f64 = 0.02;
/// …and the share of the variance at strong loci is about the gain from sparse ones.
const LEAST_SHARE: f64 = 0.03;
/// The χ² from which a locus is strong.
const STRONG: f64 = 30.0;

/// The squared scores of one vector over one block of markers.
struct Squares {
    sum: f64,
    largest: f64,
}

fn squares_by_column(scores: Mat<f64>) -> Vec<Squares> {
    let squares = |column: &[f64]| Squares {
        sum: dot(column, column),
        largest: column.iter().fold(0.0, |largest, score| f64::max(largest, score * score)),
    };
    (0..scores.ncols()).map(|j| squares(scores.col_as_slice(j))).collect()
}

/// The traits, among `responses`, whose tests a mixed model would change.
pub(super) fn traits_that_gain(kinship: &Kinship, responses: &[Response]) -> Result<Vec<usize>, Error> {
    let (spaces, places) = distinct_spaces(responses);
    let noise: Vec<Vec<f64>> = spaces.iter().flat_map(|space| (0..PROBES).map(|seed| space.noise(seed))).collect();
    let mut vectors: Vec<Vector> = responses.iter().map(Response::vector).collect();
    vectors.extend(noise.iter().enumerate().map(|(j, values)| Vector { space: &spaces[j / PROBES], values }));

    kinship.begin("screening traits");
    let mut columns = Mat::zeros(kinship.samples(), vectors.len());
    for (j, vector) in vectors.iter().enumerate() {
        columns.col_as_slice_mut(j).copy_from_slice(&vector.space.scaled(vector.values));
    }
    let blocks = kinship.packed.map_products(&mut columns, COARSE, |_, scores| squares_by_column(scores))?;
    // A column's mean square score, for each unit of its own sum of squares.
    let level = |j: usize| {
        let sum: f64 = blocks.iter().map(|block| block[j].sum).sum();
        sum / kinship.markers.count() as f64 / dot(vectors[j].values, vectors[j].values)
    };

    let mut gaining = Vec::new();
    for (j, response) in responses.iter().enumerate() {
        let first_probe = responses.len() + places[j] * PROBES;
        let null_level = (first_probe..first_probe + PROBES).map(level).sum::<f64>() / PROBES as f64;
        let df = response.space.df();
        let peaks = blocks.iter().map(|block| block[j].largest / (null_level * df));
        let at_strong_loci: f64 = peaks.filter(|&chi_square| chi_square > STRONG).sum();
        if level(j) / null_level > 1.0 + LEAST_EXCESS || at_strong_loci / df > LEAST_SHARE {
            gaining.push(response.trait_index);
        }
    }
    Ok(gaining)
}
