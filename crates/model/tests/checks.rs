//! The checks of variants fail what is broken, and nothing that biology explains.

use eigene_model::linalg::genotype::{Call, InMemory};
use eigene_model::scan::{Note, Panel, Ploidy, Rules, Scan, Trait, VariantLimits};
use eigene_model::{Column, Mat};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

const SAMPLES: usize = 2000;
const MISSING: u8 = 3;

fn is_case(sample: usize) -> bool {
    sample.is_multiple_of(2)
}

fn outbred(frequency: f64, random: &mut Random) -> u8 {
    u8::from(random.random_bool(frequency)) + u8::from(random.random_bool(frequency))
}

/// 600 variants, each of which `call` makes from its frequency and the sample.
fn genome(call: impl Fn(f64, usize, &mut Random) -> u8) -> Vec<Vec<u8>> {
    let mut random = Random::seed_from_u64(1);
    let variant = |_| {
        let frequency = random.random_range(0.05..0.95);
        (0..SAMPLES).map(|sample| call(frequency, sample, &mut random)).collect()
    };
    (0..600).map(variant).collect()
}

/// The checks that each variant fails for a case/control trait. The second half of the samples is a group.
fn failures(variants: &[Vec<u8>]) -> Vec<(usize, Note)> {
    let source = InMemory::from_fn(variants.len(), SAMPLES, |variant, i| Call::from_code(variants[variant][i]));
    let status = Column::from((0..SAMPLES).map(|i| f64::from(is_case(i))).collect::<Vec<_>>());
    let traits = vec![Trait::from_column("ill", &status, &Default::default()).unwrap()];
    let covariates = Mat::from_fn(SAMPLES, 2, |i, j| f64::from(j == 0 || 2 * i >= SAMPLES));
    let panel = Panel::read(&source, |_| Ploidy::Diploid).unwrap();
    let ploidies = vec![Ploidy::Diploid; variants.len()];
    let rules = Rules { limits: VariantLimits::default(), panel, ..Rules::default() };
    let scan = Scan::new(covariates, traits, &ploidies, None).unwrap().with_rules(rules);
    let results = scan.collect(&source, Default::default()).unwrap().remove(0);
    let untested = results.iter().enumerate().filter(|(_, result)| result.p_value.is_missing());
    untested.map(|(variant, result)| (variant, result.note.unwrap())).collect()
}

#[test]
fn broken_variants_fail_for_their_reasons() {
    let mut variants =
        genome(|frequency, _, random| if random.random_bool(0.01) { MISSING } else { outbred(frequency, random) });
    let mut random = Random::seed_from_u64(2);
    let [poor, rare, biased, dropped, gained, ..] = &mut variants[..] else { unreachable!() };
    for sample in 0..SAMPLES {
        let call = outbred(0.4, &mut random);
        poor[sample] = if random.random_bool(0.15) { MISSING } else { call };
        rare[sample] = u8::from(sample < 4);
        biased[sample] = if is_case(sample) && call == 2 && random.random_bool(0.7) { MISSING } else { call };
        dropped[sample] = if call == 1 && random.random_bool(0.4) { 0 } else { call };
        gained[sample] = call.max(1);
    }
    let notes =
        [Note::LowCallRate, Note::RareAllele, Note::MissingByTrait, Note::OutOfEquilibrium, Note::OutOfEquilibrium];
    assert_eq!(failures(&variants), Vec::from_iter(notes.into_iter().enumerate()));
}

#[test]
fn inbred_lines_crosses_and_populations_lose_nothing() {
    let inbred = genome(|frequency, _, random| {
        if random.random_bool(0.03) { outbred(frequency, random) } else { 2 * u8::from(random.random_bool(frequency)) }
    });
    let backcross = genome(|_, _, random| random.random_range(0..2));
    let of_outbred_parents =
        genome(|frequency, _, random| if frequency < 0.7 { random.random_range(0..2) } else { outbred(0.5, random) });
    let populations = genome(|frequency, sample, random| outbred(frequency.powi(1 + sample as i32 % 3), random));
    for variants in [inbred, backcross, of_outbred_parents, populations] {
        assert_eq!(failures(&variants), []);
    }
}

#[test]
fn a_true_association_and_a_variant_that_marks_a_population_stay() {
    let mut variants = genome(|frequency, _, random| outbred(frequency, random));
    let mut random = Random::seed_from_u64(2);
    let [associated, marking, ..] = &mut variants[..] else { unreachable!() };
    for sample in 0..SAMPLES {
        let recessive = is_case(sample) && random.random_bool(0.6);
        associated[sample] = if recessive { 2 } else { outbred(0.1, &mut random).min(1) };
        marking[sample] = outbred(if 2 * sample < SAMPLES { 0.02 } else { 0.98 }, &mut random);
    }
    assert_eq!(failures(&variants), []);
}

#[test]
fn the_test_of_missingness_holds_its_level() {
    let mut random = Random::seed_from_u64(3);
    let rates: Vec<f64> = (0..20_000).map(|_| 0.1f64.powf(random.random_range(1.0..3.0))).collect();
    let source = InMemory::from_fn(rates.len(), 500, |variant, i| {
        Call::from_code(if random.random_bool(rates[variant]) { MISSING } else { i as u8 % 3 })
    });
    let rare_illness = Trait::quantitative("y", (0..500).map(|i| f64::from(i < 15)).collect());
    let ploidies = vec![Ploidy::Diploid; rates.len()];
    let rules = Rules { describes: true, ..Rules::default() };
    let scan = Scan::new(Mat::ones(500, 1), vec![rare_illness], &ploidies, None).unwrap().with_rules(rules);
    let mut small = 0;
    let count = |batch: eigene_model::scan::Batch| {
        batch.checks.iter().filter(|check| check.missingness_p.value() < 1e-3).count()
    };
    let add = |_, counts: Vec<usize>| {
        small += counts.iter().sum::<usize>();
        Ok::<_, eigene_model::Error>(())
    };
    eigene_model::scan::Tester.stream(&scan, &source, 0..rates.len(), Default::default(), count, add).unwrap();
    assert!((1..=30).contains(&small), "{small} where 20 are expected");
}
