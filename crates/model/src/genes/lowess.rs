//! Robust locally weighted regression (Cleveland 1979), with the settings of R's `lowess`.

use eigene_linalg::simd::vectorized;
use rayon::prelude::*;

use crate::quantile::{mean, order, quantile};

/// Refits with outliers weighted down.
const ROUNDS: usize = 3;
/// Lines are fitted at points about this share of the range apart, and joined by interpolation.
const SPACING: f64 = 0.01;

/// A function that is linear between its points and level beyond them.
#[derive(Debug, Clone, PartialEq)]
pub struct Curve {
    /// The points' rising x.
    pub x: Vec<f64>,
    /// Their y.
    pub y: Vec<f64>,
}

impl Curve {
    /// The value at `x`.
    #[inline]
    pub fn at(&self, x: f64) -> f64 {
        match self.x.partition_point(|&knot| knot <= x) {
            0 => self.y[0],
            after if after == self.x.len() => self.y[after - 1],
            after => {
                self.y[after - 1]
                    + (self.y[after] - self.y[after - 1]) * (x - self.x[after - 1])
                        / (self.x[after] - self.x[after - 1])
            }
        }
    }

    /// Smooths at least one point, each local line using the nearest `span` share of them.
    pub(super) fn lowess(x: &[f64], y: &[f64], span: f64) -> Self {
        let (x, y): (Vec<f64>, Vec<f64>) = order(x).into_iter().map(|i| (x[i], y[i])).unzip();
        let range = x[x.len() - 1] - x[0];
        let neighbours = ((span * x.len() as f64 + 1e-7) as usize).max(2).min(x.len());
        let mut anchors = vec![0];
        loop {
            let last = x[anchors[anchors.len() - 1]];
            let (next_distinct, beyond) =
                (x.partition_point(|&x| x <= last), x.partition_point(|&x| x <= last + SPACING * range));
            if next_distinct == x.len() {
                break;
            }
            anchors.push(next_distinct.max(beyond - 1));
        }

        let mut robustness = vec![1.0; x.len()];
        let mut curve = Self { x: anchors.iter().map(|&i| x[i]).collect(), y: Vec::new() };
        for round in 0..=ROUNDS {
            curve.y = anchors.par_iter().map(|&anchor| local_line(&x, &y, &robustness, anchor, neighbours)).collect();
            let errors: Vec<f64> = x.iter().zip(&y).map(|(&x, y)| (y - curve.at(x)).abs()).collect();
            let reach = 6.0 * quantile(&mut errors.clone(), 0.5);
            if round == ROUNDS || reach <= 1e-7 * mean(&errors) {
                break;
            }
            robustness
                .iter_mut()
                .zip(errors)
                .for_each(|(weight, error)| *weight = taper(error / reach, |u| (1.0 - u * u).powi(2)));
        }
        curve
    }
}

/// A weight function of u ≥ 0, taken as 1 and 0 within a thousandth of its ends.
#[inline(always)]
fn taper(u: f64, shape: impl Fn(f64) -> f64) -> f64 {
    let inner = if u > 0.001 { shape(u) } else { 1.0 };
    if u > 0.999 { 0.0 } else { inner }
}

/// The value at `anchor` of the line through its neighbours under tricube weights.
fn local_line(x: &[f64], y: &[f64], robustness: &[f64], anchor: usize, neighbours: usize) -> f64 {
    let centre = x[anchor];
    let (mut first, mut last_start) = (0, x.len() - neighbours);
    while first < last_start {
        let middle = first.midpoint(last_start);
        if centre - x[middle] > x[middle + neighbours] - centre { first = middle + 1 } else { last_start = middle }
    }
    let radius = (centre - x[first]).max(x[first + neighbours - 1] - centre);
    let window = first..x.partition_point(|&x| x - centre <= radius);
    let inverse = radius.max(f64::MIN_POSITIVE).recip();
    let [w, wx, wxx, wy, wxy] = vectorized(
        #[inline(always)]
        || {
            let mut sums = [[0.0; 4]; 5];
            let mut add = |lane: usize, x: f64, y: f64, robustness: f64| {
                let dx = x - centre;
                let weight = robustness * taper(dx.abs() * inverse, |u| (1.0 - u.powi(3)).powi(3));
                sums.iter_mut().zip([1.0, dx, dx * dx, y, dx * y]).for_each(|(sum, term)| sum[lane] += weight * term);
            };
            let [(x, x_rest), (y, y_rest), (r, r_rest)] =
                [x, y, robustness].map(|values| values[window.clone()].as_chunks::<4>());
            x.iter().zip(y).zip(r).for_each(|((x, y), r)| (0..4).for_each(|lane| add(lane, x[lane], y[lane], r[lane])));
            (0..x_rest.len()).for_each(|i| add(0, x_rest[i], y_rest[i], r_rest[i]));
            sums.map(|lanes| lanes.iter().sum::<f64>())
        },
    );
    if w <= 0.0 {
        return y[anchor];
    }
    let (mean_x, mean_y) = (wx / w, wy / w);
    let variance = wxx / w - mean_x * mean_x;
    // Neighbours that barely differ in x cannot carry a slope.
    if variance.sqrt() > 0.001 * (x[x.len() - 1] - x[0]) {
        mean_y - mean_x * (wxy / w - mean_x * mean_y) / variance
    } else {
        mean_y
    }
}
