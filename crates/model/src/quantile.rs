//! Sample quantiles and ranks.

use crate::distribution::normal_quantile;

/// The quantile of `values` at probability `p`, as R's `quantile` gives by default. The values are
/// reordered. NaN if there are none.
pub fn quantile(values: &mut [f64], p: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    let place = p * last as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    match place.fract() {
        0.0 => low,
        share => low + share * (above.iter().copied().fold(f64::INFINITY, f64::min) - low),
    }
}

/// The mean without the `trim` share of the values at each end. The values are reordered.
pub(crate) fn trimmed_mean(values: &mut [f64], trim: f64) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let cut = (values.len() as f64 * trim) as usize;
    mean(&values[cut..values.len() - cut])
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    eigene_linalg::dense::sum_of(values, |value| value) / values.len() as f64
}

/// The places of `values` from the smallest to the largest. Ties keep their order.
pub fn order(values: &[f64]) -> Vec<usize> {
    let mut keyed: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    keyed.into_iter().map(|(_, place)| place).collect()
}

/// Ranks from 1, with ties given their mean rank.
pub(crate) fn ranks(values: &[f64]) -> Vec<f64> {
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in order(values).chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter().for_each(|&place| ranks[place] = below as f64 + (tied.len() + 1) as f64 / 2.0);
        below += tied.len();
    }
    ranks
}

/// The standard normal quantile at each value's rank, with the plotting positions of R's `qqnorm`:
/// (rank − ½)/n, or (rank − ⅜)/(n + ¼) for ten values or fewer. Ties share a score. NaN stays NaN.
pub fn normal_scores(values: &[f64]) -> Vec<f64> {
    let present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let offset = if present.len() <= 10 { 0.375 } else { 0.5 };
    let size = present.len() as f64 + 1.0 - 2.0 * offset;
    let mut scores = ranks(&present).into_iter().map(|rank| normal_quantile((rank - offset) / size));
    values.iter().map(|&value| if value.is_nan() { value } else { scores.next().unwrap_or(value) }).collect()
}

/// The range in which the `rank`-th smallest of `count` uniform values lies with chance 1 − `alpha`.
pub fn uniform_band(rank: f64, count: f64, alpha: f64) -> [f64; 2] {
    let (below, above) = (rank, count - rank + 1.0);
    [1.0 - alpha / 2.0, alpha / 2.0].map(|upper| {
        let f = crate::distribution::FisherF::new(2.0 * below, 2.0 * above).upper_quantile(upper.ln());
        below * f / (below * f + above)
    })
}
