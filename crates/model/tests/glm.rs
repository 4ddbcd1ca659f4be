//! Reweighted least squares on designs that no scan has, against R 4.2's `glm`.

use eigene_model::{Column, Design, DesignOptions, Error, Frame, Glm, GlmFamily};

fn fit(formula: &str, family: GlmFamily, weights: Option<&str>) -> Result<Glm, Error> {
    let column = |value: fn(u32) -> u32| Column::from((0..600).map(|i| f64::from(value(i))).collect::<Vec<_>>());
    let frame = Frame::new([
        ("year", column(|i| 1950 + i % 41)),
        ("site", Column::factor((0..600).map(|i| ["a", "b", "c"][i % 3]))),
        ("trials", column(|i| 1 + i % 5)),
        ("successes", column(|i| (i * 7 + (i % 3) * (i % 11)) % (2 + i % 5))),
        ("hours", column(|i| 10u32.pow(i % 4))),
        ("events", column(|i| i * i % 13 * (10u32.pow(i % 4) / 3) + i % 3)),
        ("late", column(|i| u32::from(i % 41 > 20))),
    ])?;
    let options = DesignOptions { weights: weights.map(String::from), ..DesignOptions::default() };
    Glm::new(&Design::new(&formula.parse()?, &frame, &options)?, family)
}

#[track_caller]
fn assert_column(fit: &Glm, column: usize, estimate: f64, std_error: f64) {
    assert!((fit.coefficients[column] / estimate - 1.0).abs() < 1e-7, "{:?}", fit.coefficients);
    assert!((fit.covariance[(column, column)].sqrt() / std_error - 1.0).abs() < 1e-6, "{:?}", fit.covariance);
}

#[test]
fn a_weighted_logistic_fit_with_a_repeated_column_agrees_with_r() {
    let fit = fit("I(successes / trials) ~ site * year + I(2 * year)", GlmFamily::Binomial, Some("trials")).unwrap();
    assert_column(&fit, 0, -2.705_241_654_81, 14.892_813_355_5);
    assert_column(&fit, 3, 9.432_617_535_07e-4, 7.560_714_812_06e-3);
    assert!(fit.coefficients[4].is_nan());
    assert_column(&fit, 6, -7.623_527_712_58e-3, 1.028_989_230_02e-2);
}

#[test]
fn a_poisson_fit_with_an_offset_agrees_with_r() {
    let fit = fit("events ~ 0 + site + year + offset(log(hours))", GlmFamily::Poisson, None).unwrap();
    assert_column(&fit, 0, 1.468_389_250_20, 0.290_379_642_946);
    assert_column(&fit, 3, -4.015_427_973_17e-4, 1.474_107_597_33e-4);
}

#[test]
fn separated_and_impossible_responses_are_refused() {
    assert!(fit("late ~ year", GlmFamily::Binomial, None).unwrap_err().to_string().contains("separate"));
    assert!(fit("events ~ year", GlmFamily::Binomial, None).unwrap_err().to_string().contains("from 0 to 1"));
}
