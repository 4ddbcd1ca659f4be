//! A scan that is stopped.

use std::sync::atomic::{AtomicUsize, Ordering};

use eigene_model::linalg::genotype::{Call, InMemory};
use eigene_model::linalg::{Progress, Resources};
use eigene_model::scan::{Phenotypes, Ploidy, Scan, Trait, TraitKind};
use eigene_model::{Column, Design, Error, Frame, Glm, GlmFamily, Mat};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const SAMPLES: usize = 200;

fn genotypes(variants: usize) -> InMemory {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    InMemory::from_fn(variants, SAMPLES, |_, _| Call::from_code(random.random_range(0..4)))
}

/// The same two traits, with a covariate that depends on `seed`.
fn phenotypes(seed: u64) -> Phenotypes {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let covariates = Mat::from_fn(SAMPLES, 2, |_, j| if j == 0 { 1.0 } else { random.random() });
    let height = Trait::quantitative("height", (0..SAMPLES).map(|i| (i as f64).sin()).collect());
    let ill = Trait {
        name: "ill".into(),
        values: (0..SAMPLES).map(|i| f64::from(i % 3 == 0)).collect(),
        kind: TraitKind::Binary { case: "yes".into(), control: "no".into() },
    };
    Phenotypes::new(covariates, vec![height, ill], vec![None; SAMPLES]).unwrap()
}

/// Cancels at the first step.
struct Impatient(AtomicUsize);

impl Progress for Impatient {
    fn begin(&self, _: &str, _: usize) {}

    fn advance(&self, steps: usize) {
        self.0.fetch_add(steps, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 0
    }
}

#[test]
fn a_cancelled_scan_leaves_the_rest_of_the_variants() {
    let ploidies = vec![Ploidy::Diploid; 5000];
    let scan = Scan::of(phenotypes(0), &ploidies).unwrap();
    let progress = Impatient(AtomicUsize::new(0));
    let resources = Resources { progress: &progress, ..Resources::default() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let outcome = pool.install(|| scan.collect(&genotypes(5000), resources));
    assert!(matches!(outcome, Err(Error::Source(cause)) if cause.is_cancelled()));
    assert!(progress.0.into_inner() < 1000);
}

#[test]
fn a_large_case_control_scan_gives_each_variant_its_own_maximum_likelihood() {
    const PEOPLE: usize = 8000;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(4);
    let ancestry: Vec<f64> = (0..PEOPLE).map(|_| random.random()).collect();
    let age: Vec<f64> = (0..PEOPLE).map(|_| random.random_range(-2.0..2.0)).collect();
    let ill: Vec<f64> =
        (0..PEOPLE).map(|i| f64::from(random.random_bool(1.0 / (1.0 + (1.5 - age[i] - ancestry[i]).exp())))).collect();
    let mut variants: Vec<Vec<f64>> = Vec::new();
    for variant in 0..60 {
        let most: f64 = random.random_range(0.1..0.9);
        let mut dosage = |i: usize| {
            let copies = (0..2).filter(|_| random.random_bool(most * (0.2 + 0.8 * ancestry[i].powi(2)))).count();
            if random.random_bool([0.0, 0.002, 0.01][variant % 3]) { f64::NAN } else { copies as f64 }
        };
        variants.push((0..PEOPLE).map(&mut dosage).collect());
    }
    let call = |dosage: f64| Call::from_code(if dosage.is_nan() { 3 } else { dosage as u8 });
    let source = InMemory::from_fn(variants.len(), PEOPLE, |variant, i| call(variants[variant][i]));
    let covariates = Mat::from_fn(PEOPLE, 3, |i, j| [1.0, ancestry[i], age[i]][j]);
    let traits = vec![Trait::from_column("ill", &ill.clone().into(), &Default::default()).unwrap()];
    let ploidies = vec![Ploidy::Diploid; variants.len()];
    let results = Scan::new(covariates, traits, &ploidies, None).unwrap().collect(&source, Default::default()).unwrap();

    let mut worst = 0.0f64;
    for (dosages, result) in variants.into_iter().zip(&results[0]) {
        let columns = [("ill", &ill), ("ancestry", &ancestry), ("age", &age), ("g", &dosages)];
        let frame = Frame::new(columns.map(|(name, values)| (name, Column::from(values.clone())))).unwrap();
        let design = Design::new(&"ill ~ ancestry + age + g".parse().unwrap(), &frame, &Default::default()).unwrap();
        let fit = Glm::new(&design, GlmFamily::Binomial).unwrap();
        let beta = fit.coefficients[3];
        let std_error = fit.covariance[(3, 3)].sqrt();
        worst = worst.max((result.beta - beta).abs() / std_error).max((result.std_error / std_error - 1.0).abs());
    }
    assert!(worst < 5e-5, "{worst}");
}
