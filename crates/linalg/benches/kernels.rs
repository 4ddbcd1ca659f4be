//! The packed products, in multiply-adds a second. `EIGENE_SIMD` chooses the instruction set.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use eigene_linalg::genotype::{Call, InMemory, Operand, Plane, ScaledGenotypes, map_blocks};
use eigene_linalg::{Mat, Resources, Scaling};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const SAMPLES: usize = 20_000;
const VARIANTS: usize = 4096;
const COLUMNS: usize = 16;
/// The tolerance that two slices meet.
const TWO_SLICES: f64 = 1e-3;

fn products(criterion: &mut Criterion) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut noise = |rows| Mat::from_fn(rows, COLUMNS, |_, _| random.random::<f64>() - 0.5);
    let (mut v, w) = (noise(SAMPLES), noise(VARIANTS));
    let operand = Operand::round(&mut v, TWO_SLICES);
    let mut group = criterion.benchmark_group("genotypes");
    group.sample_size(20).throughput(Throughput::Elements((SAMPLES * VARIANTS * COLUMNS * operand.slices()) as u64));
    for missing_rate in [0.0, 0.01, 0.1] {
        let call = |_, _| {
            if random.random_bool(missing_rate) { Call::Missing } else { Call::from_code(random.random_range(0..3)) }
        };
        let source = InMemory::from_fn(VARIANTS, SAMPLES, call);
        if missing_rate == 0.0 {
            let along_samples =
                || map_blocks(&source, Resources::default(), |_, block| block.product(Plane::Dosage, &operand));
            group.bench_function("along samples", |bencher| bencher.iter(along_samples));
        }
        let scalings = vec![Scaling { centre: 1.0, factor: 1.4 }; VARIANTS];
        let missing_rates = vec![missing_rate; VARIANTS];
        let matrix = ScaledGenotypes::new(&source, &scalings, &missing_rates, Resources::default());
        group.bench_function(format!("along variants, {missing_rate} missing"), |bencher| {
            bencher.iter(|| matrix.transposed_product(w.as_ref(), TWO_SLICES));
        });
    }
}

criterion_group!(benches, products);
criterion_main!(benches);
