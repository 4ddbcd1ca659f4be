//! The p-values of a scan hold their level, whatever the shape of the trait.

use eigene_model::Mat;
use eigene_model::linalg::genotype::{Call, InMemory};
use eigene_model::scan::{Association, Note, Ploidy, Rules, Scan, Tails, Trait};
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal, StudentT};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

const SAMPLES: usize = 1500;

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// Each variant's dosages, with from 1 to 1,000 copies, evenly on the log scale.
fn variants(count: usize, random: &mut Random) -> Vec<Vec<u8>> {
    let variant = |_| {
        let copies = 1000f64.powf(random.random()) as usize;
        let mut dosages = vec![0; SAMPLES];
        for chromosome in sample(random, 2 * SAMPLES, copies) {
            dosages[chromosome / 2] += 1;
        }
        dosages
    };
    (0..count).map(variant).collect()
}

fn scan(variants: &[Vec<u8>], traits: Vec<Vec<f64>>, tails: Tails) -> Vec<Vec<Association>> {
    let mut random = Random::seed_from_u64(0);
    // The last covariate is skewed, so that some samples have a high leverage.
    let covariates = Mat::from_fn(SAMPLES, 4, |_, j| [1.0, normal(&mut random), normal(&mut random).exp()][j.min(2)]);
    let source = InMemory::from_fn(variants.len(), SAMPLES, |variant, i| Call::from_code(variants[variant][i]));
    let traits = traits.into_iter().map(|values| Trait::quantitative("y", values)).collect();
    let ploidies = vec![Ploidy::Diploid; variants.len()];
    let scan = Scan::new(covariates, traits, &ploidies, None).unwrap();
    scan.with_rules(Rules { tails, ..Rules::default() }).collect(&source, Default::default()).unwrap()
}

/// How often p is under `level`, over how often it should be.
fn excess(results: &[Vec<Association>], level: f64) -> f64 {
    let all = || results.iter().flatten();
    all().filter(|result| result.p_value.value() < level).count() as f64 / (level * all().count() as f64)
}

#[test]
fn null_traits_of_any_shape_hold_their_level() {
    type Draw = fn(usize, &mut Random) -> f64;
    let shapes: [(&str, Draw); 6] = [
        ("log-normal", |_, random| normal(random).exp()),
        ("t with 3 df", |_, random| random.sample(StudentT::new(3.0).unwrap())),
        ("95% zeros", |_, random| if random.random_bool(0.05) { normal(random).exp() } else { 0.0 }),
        ("rare counts", |_, random| random.sample(Poisson::new(0.03).unwrap())),
        ("ordinal", |_, random| (normal(random) - 0.5).round().clamp(0.0, 3.0)),
        ("one outlier", |i, random| if i == 0 { 8.0 } else { normal(random) }),
    ];
    let mut random = Random::seed_from_u64(1);
    let variants = variants(10_000, &mut random);
    for (name, draw) in shapes {
        let traits: Vec<Vec<f64>> = (0..10).map(|_| (0..SAMPLES).map(|i| draw(i, &mut random)).collect()).collect();
        assert!(excess(&scan(&variants, traits.clone(), Tails::Student), 1e-4) > 3.0, "{name}");
        let results = scan(&variants, traits, Tails::Own);
        // Each bound is three standard errors above the level, in 100,000 tests.
        for (level, most) in [(1e-2, 1.1), (1e-3, 1.3), (1e-4, 1.95), (5e-8, 0.0)] {
            assert!(excess(&results, level) <= most, "{name} at {level}: {}", excess(&results, level));
        }
        assert!(excess(&results, 1e-2) > 0.4, "{name}: {}", excess(&results, 1e-2));
    }
}

#[test]
fn a_normal_trait_keeps_students_p_and_no_trait_loses_its_estimate() {
    let mut random = Random::seed_from_u64(2);
    let variants = variants(1000, &mut random);
    let plain: Vec<f64> = (0..SAMPLES).map(|_| normal(&mut random)).collect();
    let traits = vec![plain.clone(), plain.iter().map(|value| value.exp()).collect()];
    let [own, student] = [Tails::Own, Tails::Student].map(|tails| scan(&variants, traits.clone(), tails));
    assert_eq!(own[0], student[0]);
    for (own, student) in own[1].iter().zip(&student[1]) {
        assert_eq!((own.beta, own.std_error), (student.beta, student.std_error));
        assert_eq!(own.p_value > student.p_value, own.note == Some(Note::OwnTail));
    }
}

#[test]
fn true_effects_on_a_skewed_trait_are_found() {
    let mut random = Random::seed_from_u64(3);
    let rare: Vec<u8> = (0..SAMPLES).map(|i| u8::from(i < 12)).collect();
    let common: Vec<u8> = (0..SAMPLES).map(|i| (i % 2 + i / 2 % 2) as u8).collect();
    let mut with_effect = |dosages: &[u8], effect: f64| {
        dosages.iter().map(|&dosage| normal(&mut random).exp() + effect * f64::from(dosage)).collect()
    };
    let traits = vec![with_effect(&rare, 12.0), with_effect(&common, 0.6)];
    let results = scan(&[rare, common], traits, Tails::Own);
    assert!(results[0][0].p_value.value() < 5e-8 && results[1][1].p_value.value() < 5e-8, "{results:?}");
}

#[test]
fn a_perfect_association_is_a_hit() {
    let dosages: Vec<u8> = (0..SAMPLES).map(|i| (i % 2 + i / 2 % 2) as u8).collect();
    let copy: Vec<f64> = dosages.iter().map(|&dosage| 3.0 * f64::from(dosage)).collect();
    for tails in [Tails::Own, Tails::Student] {
        let result = scan(std::slice::from_ref(&dosages), vec![copy.clone()], tails)[0][0];
        assert!((result.beta - 3.0).abs() < 1e-7 && result.p_value.minus_log10() > 300.0, "{result:?}");
    }
}
