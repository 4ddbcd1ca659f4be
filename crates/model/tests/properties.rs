//! What must not change a result, and what must not break the parsers.

use eigene_model::{AnovaType, Coding, Column, Contrast, Design, DesignOptions, Error, Fit, Formula, Frame};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Unbalanced, with no empty cell.
fn study(seed: u64) -> Frame {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let cells: Vec<usize> = (0..40).map(|row| if row < 12 { row % 6 } else { random.random_range(0..6) }).collect();
    let mut numbers = || Column::from((0..40).map(|_| random.random::<f64>() + 0.5).collect::<Vec<_>>());
    let (a, b) = (
        Column::factor(cells.iter().map(|cell| ["p", "q", "r"][cell % 3])),
        Column::factor(cells.iter().map(|cell| ["u", "v"][cell / 3])),
    );
    Frame::new([("y", numbers()), ("x", numbers()), ("a", a), ("b", b)]).unwrap()
}

fn fit(formula: &str, frame: &Frame, options: &DesignOptions) -> Result<Fit, Error> {
    Fit::new(Design::new(&formula.parse()?, frame, options)?)
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn soup(tokens: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(tokens), 0..12).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_contrast_by_level_ignores_coding_reference_and_order(
        seed: u64,
        formula in prop::sample::select(vec!["y ~ x + b * a", "y ~ 0 + a * b + x", "y ~ a:b + scale(x) - 1", "y ~ b/a + I(2 * x)"]),
        coding in prop::sample::select(vec![Coding::Treatment, Coding::Sum]),
        reference in prop::sample::select(vec!["p", "q", "r"]),
        contrast in prop::sample::select(vec!["a[r] - a[p]", "a[q] - (a[p] + a[r]) / 2 | b[v]", "a[q]:b[u]", "x[2] - x[1]"]),
    ) {
        let (frame, mut rows) = (study(seed), Vec::from_iter(0..40));
        rows.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let options = DesignOptions { coding, references: vec![("a".into(), reference.into())], ..Default::default() };
        let [first, second] = [fit("y ~ a * b + x", &frame, &Default::default()), fit(formula, &frame.select(&rows), &options)].map(|fit| {
            let fit = fit.unwrap();
            fit.test(&Contrast::parse(contrast, fit.spec()).unwrap()[0], Default::default()).unwrap()
        });
        prop_assert!((first.estimate - second.estimate).abs() < 1e-11 && (first.std_error - second.std_error).abs() < 1e-11);
    }

    #[test]
    fn type_three_tests_ignore_coding_and_reference(seed: u64, coding in prop::sample::select(vec![Coding::Treatment, Coding::Sum])) {
        let options = DesignOptions { coding, references: vec![("a".into(), "r".into())], ..Default::default() };
        let [first, second] = [Default::default(), options].map(|options| fit("y ~ a * b", &study(seed), &options).unwrap().anova(AnovaType::III).unwrap());
        prop_assert!(first.iter().zip(second).all(|(a, b)| (a.sum_sq.unwrap() - b.sum_sq.unwrap()).abs() < 1e-10));
    }
}

proptest! {
    #![proptest_config(seeded(std::env::var("EIGENE_FUZZ_CASES").map_or(3000, |cases| cases.parse().unwrap())))]

    #[test]
    fn no_formula_panics(text in prop_oneof![".*", soup(&[
        "a", "b", "x", "y", "+", "-", ":", "*", "/", "^", "(", ")", ".", "0", "1", "2", "1e9", ",", "`", " ", "é", "~", "=", "TRUE", "log(", "poly(", "ns(", "factor(",
        "offset(", "scale(", "I(", "c(", "knots=", "x)", "x,2)", "+a", "+x",
    ])]) {
        for text in [format!("y ~ {text}"), format!("{text} ~ a"), text] {
            let outcome = fit(&text, &study(0), &Default::default()).and_then(|fit| Contrast::last_main_effect(fit.spec()).and(fit.anova(AnovaType::II)));
            prop_assert!(outcome.err().is_none_or(|error| !error.to_string().is_empty()));
        }
    }

    #[test]
    fn no_contrast_panics(text in prop_oneof![".*", soup(&["a", "b", "x", "[", "]", "[p]", "[u]", "[1]", "aq", "+", "-", "−", "*", "/", "(", ")", "|", ":", ",", "=", "0", "2", "`", " ", "é"])]) {
        let design = Design::new(&"y ~ a * b + log(x)".parse().unwrap(), &study(0), &Default::default()).unwrap();
        let errors = [Contrast::parse(&text, design.spec()).err(), Contrast::pairs(&text, design.spec()).err(), Contrast::means(&text, design.spec()).err()];
        prop_assert!(errors.iter().flatten().all(|error| !error.to_string().is_empty()));
    }
}

#[test]
fn absurd_nesting_and_expansion_are_refused_before_any_data() {
    let names = |joint: &str| (0..40).map(|i| format!("v{i}")).collect::<Vec<_>>().join(joint);
    for text in
        ["(".repeat(100_000), "-".repeat(100_000), names("*"), format!("({})^40", names("+")), "a^".repeat(100_000)]
    {
        let message = format!("y ~ {text}").parse::<Formula>().unwrap_err().to_string();
        assert!(message.len() < 500 && (message.contains("nested") || message.contains("expands")), "{message}");
    }
}

#[test]
fn levels_sort_by_value_or_as_in_english() {
    let levels = |labels: &[&str]| Column::factor(labels.iter().copied()).to_factor().levels().join(" ");
    assert_eq!(levels(&["10", "9", "-1", "2.5"]), "-1 2.5 9 10");
    assert_eq!(
        levels(&["Treated", "control", "ER+", "ER-", "étoile", "10x", "B", "b"]),
        "10x b B control ER- ER+ étoile Treated"
    );
}
