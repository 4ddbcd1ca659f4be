//! Whole analyses through the library, on small and large inputs in memory.
#![allow(missing_docs)]

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use eigene_model::genes::{GeneFits, Hypotheses, Normalization, Prepared, ValueKind};
use eigene_model::linalg::genotype::{Call, InMemory};
use eigene_model::scan::{Ploidy, Scan, Trait};
use eigene_model::{Column, Contrast, Design, Error, Factor, Fit, Frame, Mat, RowMatrix};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

/// Numbers y and x, and factors f and g with these many levels.
fn sheet(rows: usize, levels: [usize; 2], random: &mut Random) -> Frame {
    let [y, x] = [(); 2].map(|()| Column::from((0..rows).map(|_| random.random()).collect::<Vec<f64>>()));
    let [f, g] = levels.map(|levels| {
        Column::Factor(Factor::from_numbers(
            &(0..rows).map(|_| random.random_range(0..levels) as f64).collect::<Vec<_>>(),
        ))
    });
    Frame::new([("y", y), ("x", x), ("f", f), ("g", g)]).unwrap()
}

fn design(formula: &str, sheet: &Frame) -> Result<Design, Error> {
    Design::new(&formula.parse()?, sheet, &Default::default())
}

fn test_genes(values: RowMatrix, kind: ValueKind, sheet: &Frame) -> Result<usize, Error> {
    let design = design("~ f + g", sheet)?;
    let hypotheses = Hypotheses { contrasts: Contrast::last_main_effect(design.spec())?, joint: Vec::new() };
    let prepared = Prepared::new(values, kind, Normalization::None, Some(&design))?;
    Ok(GeneFits::new(&prepared, &design, &hypotheses, None)?.test(&Default::default())?.contrasts[0].ranking[0])
}

fn analyses(criterion: &mut Criterion) {
    let (mut group, mut random) = (criterion.benchmark_group("library"), Random::seed_from_u64(0));
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (rows, levels) in [(24, [3, 2]), (200_000, [200, 2])] {
        let sheet = sheet(rows, levels, &mut random);
        let fit = || Fit::new(design("y ~ x + f + g", &sheet).unwrap()).unwrap().coefficients(Default::default());
        group.bench_function(format!("lm, {rows} rows"), |bencher| bencher.iter(fit));
    }
    for (samples, kind) in [(24, ValueKind::Log), (1000, ValueKind::Counts)] {
        let sheet = sheet(samples, [3, 2], &mut random);
        let values = RowMatrix::from_fn(20_000, samples, |gene, _| random.random_range(20..40 + gene % 500) as f64);
        let test = || test_genes(values.clone(), kind, &sheet).unwrap();
        group.bench_function(format!("de, {}, 20000 × {samples}", kind.name()), |bencher| bencher.iter(test));
    }
    let (samples, variants) = (20_000, 2048);
    let call = |_, _| if random.random_bool(0.01) { Call::Missing } else { Call::from_code(random.random_range(0..3)) };
    let (genotypes, ploidies) = (InMemory::from_fn(variants, samples, call), vec![Ploidy::Diploid; variants]);
    let covariates = Mat::from_fn(samples, 12, |_, j| if j == 0 { 1.0 } else { random.random() });
    for (name, levels) in [("quantitative", 1000), ("case/control", 2)] {
        let values = Column::from((0..samples).map(|_| f64::from(random.random_range(0..levels))).collect::<Vec<_>>());
        let traits = vec![Trait::from_column(name, &values, &Default::default()).unwrap()];
        let scan = Scan::new(covariates.clone(), traits, &ploidies, None).unwrap();
        let run = || scan.collect(&genotypes, Default::default()).unwrap();
        group.bench_function(format!("gwas, {name}, {samples} × {variants}"), |bencher| bencher.iter(run));
    }
}

criterion_group!(benches, analyses);
criterion_main!(benches);
