//! B: the log odds that a gene differs (Lönnstedt and Speed 2002; Smyth 2004).

use super::testing::GeneTest;
use crate::distribution::StudentT;
use crate::p_value::PValue;

/// The share of genes that is assumed to differ.
const PROPORTION: f64 = 0.01;
/// The standard deviation of true log fold changes is taken to lie in this range.
const EFFECT_RANGE: [f64; 2] = [0.1, 4.0];

/// The prior variance v₀ of a true effect, in units of σ², that makes the largest t statistics as
/// large as they are. `ranking` lists the tested genes by p-value, and `unscaled` their variances over σ².
pub(super) fn effect_variance(tests: &[GeneTest], ranking: &[usize], unscaled: &[f64], typical_variance: f64) -> f64 {
    let genes = ranking.len() as f64;
    let top = (PROPORTION / 2.0 * genes).ceil();
    let share = PROPORTION.max(top / genes);
    let distribution = StudentT::new(ranking.iter().map(|&gene| tests[gene].df).fold(0.0, f64::max));
    let [least, most] = EFFECT_RANGE.map(|limit| limit * limit / typical_variance);
    let matching = |(rank, &gene): (usize, &usize)| {
        let p = tests[gene].p_value;
        let among_true = ((rank as f64 + 0.5) / genes - (1.0 - share) * p.value()) / share;
        let inflation =
            || (distribution.two_sided_quantile(p) / distribution.two_sided_quantile(PValue::new(among_true))).powi(2);
        if among_true > p.value() { (unscaled[gene] * (inflation() - 1.0)).max(least).min(most) } else { least }
    };
    ranking.iter().take(top as usize).enumerate().map(matching).sum::<f64>() / top
}

/// B, where a true effect widens t by √`ratio`.
pub(super) fn log_odds(t: f64, df: f64, ratio: f64, known_variance: bool) -> f64 {
    let evidence = if known_variance {
        t * t * (1.0 - 1.0 / ratio)
    } else {
        (1.0 + df) * ((t * t + df) / (t * t / ratio + df)).ln()
    };
    (PROPORTION / (1.0 - PROPORTION)).ln() + (evidence - ratio.ln()) / 2.0
}
