//! Whole analyses through the library, on small and large inputs in memory.
#![allow(missing_docs)]

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use eigene_pca::cohort::{CohortPca, Options};
use eigene_pca::linalg::genotype::{Call, InMemory};
use eigene_pca::simulate::Planted;
use eigene_pca::{Correction, Locus, Match, matrix};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

/// Four populations, so that seven of ten PCs lie in the noise, with 1% of calls missing.
fn cohort(samples: usize, variants: usize) -> InMemory {
    let mut random = Random::seed_from_u64(0);
    let frequencies: Vec<[f64; 4]> = (0..variants).map(|_| [(); 4].map(|()| random.random_range(0.2..0.4))).collect();
    InMemory::from_fn(variants, samples, |variant, sample| {
        let copies = (0..2).filter(|_| random.random_bool(frequencies[variant][sample % 4])).count();
        if random.random_bool(0.01) { Call::Missing } else { Call::from_code(copies as u8) }
    })
}

fn analyses(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("library");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (features, samples) in [(1000, 100), (20_000, 1000)] {
        let values = Planted::sized(features, samples).generate().unwrap().values;
        let run = || matrix::Standardized::new(values.clone(), Default::default()).unwrap().decompose(None).unwrap();
        group.bench_function(format!("pca, matrix, {features} × {samples}"), |bencher| bencher.iter(run));
    }
    for (samples, variants) in [(200, 20_000), (5000, 20_000)] {
        let genotypes = cohort(samples, variants);
        let loci: Vec<Locus> = (0..variants as u64).map(|i| Locus { chromosome: 1, position: 5000 * i }).collect();
        let run = || CohortPca::new(&genotypes, &loci, &Options::default(), Default::default()).unwrap();
        group.bench_function(format!("pca, default steps, {samples} × {variants}"), |bencher| bencher.iter(run));
        let pca = run();
        let matches: Vec<Match> =
            pca.variants.iter().enumerate().map(|(feature, &row)| Match { row, feature, swapped: false }).collect();
        let project =
            || pca.model.project_genotypes(&genotypes, &matches, Correction::Full, Default::default()).unwrap();
        group.bench_function(format!("project, {samples} × {variants}"), |bencher| bencher.iter(project));
    }
}

criterion_group!(benches, analyses);
criterion_main!(benches);
