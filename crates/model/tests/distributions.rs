//! Tails and quantiles against R's, with `log.p = TRUE`.

use eigene_model::distribution::*;

#[test]
fn distributions_agree_with_r_at_any_df_and_in_the_far_tails() {
    let text =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/lm/distributions.tsv")).unwrap();
    let mut faults = Vec::new();
    for line in text.lines().skip(1) {
        let mut cells = line.split('\t');
        let name = cells.next().unwrap();
        let [x, a, b, expected] = std::array::from_fn(|_| cells.next().unwrap().parse().unwrap_or(f64::NAN));
        let found = match name {
            "t_ln_upper" => StudentT::new(a).ln_upper(x),
            "f_ln_upper" => FisherF::new(a, b).ln_upper(x),
            "t_upper_quantile" => StudentT::new(a).upper_quantile(x),
            "normal_ln_upper" => normal_ln_upper(x),
            "normal_quantile" => normal_quantile(x),
            "trigamma" => trigamma(x),
            _ => digamma(x),
        };
        faults.extend(
            (found.is_nan() || (found - expected).abs() > 1e-11 * expected.abs()).then(|| format!("{line}: {found:e}")),
        );
    }
    assert!(text.lines().count() > 250 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_far_tail_of_f_agrees_with_quadrature_to_forty_digits() {
    assert!((FisherF::new(7.0, 1e7).ln_upper(400.0) + 1_382.893_354_387_371_6).abs() < 1e-9);
}

#[test]
fn the_range_of_two_means_is_a_t() {
    for (q, df) in [(0.1, 1.0), (3.0, 5.0), (40.0, 30.0), (70.0, 1e6)] {
        let (found, expected) =
            (StudentizedRange::new(2, df).ln_upper(q), StudentT::new(df).two_sided(q / 2f64.sqrt()).ln());
        assert!((found / expected - 1.0).abs() < 1e-10, "{q} {df}: {found} {expected}");
    }
    // Harter's (1960) table has 3.958 for four means on 20 degrees of freedom.
    assert!((StudentizedRange::new(4, 20.0).upper_quantile(0.05) - 3.958).abs() < 5e-4);
}

#[test]
fn trigamma_is_inverted() {
    for x in [1e-3, 0.7, 30.0, 1e7] {
        assert!((trigamma_inverse(trigamma(x)) / x - 1.0).abs() < 1e-9);
    }
}
