//! Rows and columns that are plainly unlike the rest. People add such things at the edges of a table.

use eigene_linalg::RowMatrix;
use eigene_linalg::dense::dot;
use eigene_model::{normal_scores, quantile};

/// With fewer features, a table may be one of unlike measurements.
pub(super) const MANY_FEATURES: usize = 50;
/// The rows or columns at each edge that are looked at, and about how many of the others they are held against.
const EDGE: usize = 10;
const LOOKED_AT: usize = 200;

fn present(values: &[f64]) -> impl Iterator<Item = f64> + Clone {
    values.iter().copied().filter(|value| !value.is_nan())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    if values.is_empty() { f64::NAN } else { quantile(&mut values, 0.5) }
}

/// The rows at the top and the bottom that total the others, are whole among fractions, or lie far above logs.
pub(super) fn stray_rows(values: &RowMatrix) -> Vec<usize> {
    let rows = values.nrows();
    if rows < MANY_FEATURES || values.ncols() < 4 {
        return Vec::new();
    }
    let inner = || (EDGE..rows - EDGE).step_by(rows.div_ceil(LOOKED_AT)).map(|row| values.row(row));
    let is_whole = |row: &[f64]| present(row).count() >= 4 && present(row).all(|value| value.fract() == 0.0);
    let holds_fractions = !inner().any(is_whole);
    let least = inner().flat_map(present).fold(f64::INFINITY, f64::min);
    let most = inner().flat_map(present).fold(f64::NEG_INFINITY, f64::max);
    let is_total = |row: usize, column: usize| {
        let sum: f64 = (0..rows).map(|other| values.row(other)[column]).filter(|value| !value.is_nan()).sum();
        sum != 0.0 && (2.0 * values.row(row)[column] - sum).abs() <= 1e-3 * sum.abs()
    };
    let is_stray = |&row: &usize| {
        let own = values.row(row);
        let varies = present(own).any(|value| Some(value) != present(own).next());
        let is_among_logs = most <= 40.0 && holds_fractions && varies;
        is_among_logs && (is_whole(own) || median(present(own)) > most + (most - least))
            || (0..own.len().min(EDGE)).all(|column| is_total(row, column))
    };
    let top = (0..EDGE).take_while(is_stray);
    top.chain((rows - EDGE..rows).rev().take_while(is_stray)).collect()
}

/// A column that is the sum or the mean of the others, or that is on another scale and does not follow them.
pub(super) fn stray_column(values: &RowMatrix) -> Option<usize> {
    let width = values.ncols();
    if values.nrows() < MANY_FEATURES || width < 4 {
        return None;
    }
    let rows: Vec<&[f64]> =
        (0..values.nrows()).step_by(values.nrows().div_ceil(LOOKED_AT)).map(|row| values.row(row)).collect();
    let edges: Vec<usize> = (0..width).filter(|&column| column < EDGE || column + EDGE >= width).collect();
    let sums: Vec<f64> = rows.iter().map(|row| present(row).sum()).collect();
    let typical: Vec<f64> = rows.iter().map(|row| median(edges.iter().map(|&column| row[column]))).collect();
    let ranks = |values: &[f64]| {
        normal_scores(values).into_iter().map(|z| if z.is_nan() { 0.0 } else { z }).collect::<Vec<_>>()
    };
    let typical = ranks(&typical);

    let mut levels = Vec::new();
    let mut likenesses = Vec::new();
    for &column in &edges {
        let own: Vec<f64> = rows.iter().map(|row| row[column]).collect();
        let is_share = |parts: usize| {
            own.iter().zip(&sums).all(|(value, sum)| (value * parts as f64 - sum).abs() <= 1e-5 * sum.abs())
        };
        if present(&own).any(|value| value != 0.0) && (is_share(2) || is_share(width)) {
            return Some(column);
        }
        levels.push(median(present(&own).filter(|&value| value > 0.0)).ln());
        let own = ranks(&own);
        likenesses.push(dot(&own, &typical) / (dot(&own, &own) * dot(&typical, &typical)).sqrt());
    }
    let usual_level = median(levels.iter().copied());
    let spread = median(levels.iter().map(|level| (level - usual_level).abs()));
    let are_alike = median(likenesses.iter().copied()) > 0.8;
    let is_stray = |&place: &usize| {
        let distance = (levels[place] - usual_level).abs();
        let follows = likenesses[place] > 0.3;
        are_alike && distance > 6.0 * spread && distance > if follows { 1000f64.ln() } else { 2f64.ln() }
    };
    (0..edges.len()).find(is_stray).map(|place| edges[place])
}
