//! Packed products against the same products on dense matrices.

use eigene_linalg::dense::{gram, product};
use eigene_linalg::genotype::{
    BitPlanes, BySample, Call, GenotypeSource, InMemory, Operand, Plane, Rounding, ScaledGenotypes, Subset, map_blocks,
};
use eigene_linalg::{Mat, Resources, Scaling};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

struct Case {
    calls: Vec<Vec<Call>>,
    source: InMemory,
    random: Xoshiro256PlusPlus,
}

impl Case {
    fn new(variants: usize, samples: usize, missing_rate: f64, seed: u64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut call = || {
            if random.random_bool(missing_rate) { Call::Missing } else { Call::from_code(random.random_range(0..3)) }
        };
        let calls: Vec<Vec<Call>> = (0..variants).map(|_| (0..samples).map(|_| call()).collect()).collect();
        Self { source: InMemory::from_fn(variants, samples, |i, j| calls[i][j]), calls, random }
    }

    fn dense(&self, value: impl Fn(usize, Call) -> f64) -> Mat<f64> {
        Mat::from_fn(self.calls.len(), self.calls[0].len(), |i, j| value(i, self.calls[i][j]))
    }

    fn noise(&mut self, rows: usize, columns: usize) -> Mat<f64> {
        Mat::from_fn(rows, columns, |_, _| self.random.random::<f64>() - 0.5)
    }

    fn scalings(&mut self) -> Vec<Scaling> {
        let mut scaling =
            || Scaling { centre: self.random.random_range(0.0..2.0), factor: self.random.random_range(1.0..30.0) };
        (0..self.calls.len()).map(|_| scaling()).collect()
    }
}

fn relative_error(found: &Mat<f64>, expected: &Mat<f64>) -> f64 {
    (found - expected).norm_l2() / expected.norm_l2().max(1.0)
}

fn awkward_size() -> impl Strategy<Value = usize> {
    prop_oneof![1..6usize, 62..67usize, 254..259usize, 511..515usize, 6..700usize]
}

fn missing_rate() -> impl Strategy<Value = f64> {
    prop::sample::select(vec![0.0, 0.002, 0.045, 0.3, 0.95])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn block_products_are_exact_for_the_rounded_operand(
        variants in awkward_size(), samples in awkward_size(), rate in missing_rate(), columns in 1..20usize,
        tolerance in prop::sample::select(vec![0.1, 1e-3, 1e-6, 0.0]), seed: u64,
    ) {
        let mut case = Case::new(variants, samples, rate, seed);
        let original = case.noise(samples, columns);
        let mut v = original.clone();
        let operand = Operand::round(&mut v, tolerance);
        prop_assert!(relative_error(&v, &original) <= 2.0 * tolerance.max(1e-9));
        let dosage = case.dense(|_, call| call.dosage().unwrap_or(0.0));
        let missing = case.dense(|_, call| f64::from(call == Call::Missing));
        let hets = case.dense(|_, call| f64::from(call == Call::Het));
        for (plane, dense) in [(Plane::Dosage, dosage), (Plane::Missing, missing), (Plane::Het, hets)] {
            let errors = map_blocks(&case.source, Resources::default(), |range, block| {
                relative_error(&block.product(plane, &operand), &product(dense.subrows(range.start, range.len()), v.as_ref()))
            });
            prop_assert!(errors.unwrap().iter().all(|&error| error < 1e-13));
        }
    }

    #[test]
    fn standardized_products_equal_dense_ones(
        variants in awkward_size(), samples in awkward_size(), rate in missing_rate(), columns in 1..20usize, seed: u64,
    ) {
        let mut case = Case::new(variants, samples, rate, seed);
        let scalings = case.scalings();
        let rates = vec![rate; variants];
        let x = case.dense(|i, call| scalings[i].of_calls()[call as usize]);
        let (mut v, w) = (case.noise(samples, columns), case.noise(variants, columns));
        let packed = ScaledGenotypes::new(&case.source, &scalings, &rates, Resources::default());

        let twice = packed.apply_twice(&mut v, 0.05, 1e-8, true).unwrap();
        let xv = product(x.as_ref(), v.as_ref());
        prop_assert!(relative_error(&twice.by_variant, &xv) < 1e-6);
        prop_assert!(relative_error(&twice.by_sample, &product(x.transpose(), xv.as_ref())) < 1e-6);
        let transposed = packed.transposed_product(w.as_ref(), 1e-8).unwrap();
        prop_assert!(relative_error(&transposed, &product(x.transpose(), w.as_ref())) < 1e-6);
        let lacking = product(case.dense(|_, call| f64::from(call == Call::Missing)).transpose(), w.as_ref());
        let rows_of = |rows: std::ops::Range<usize>| w.subrows(rows.start, rows.len()).to_owned();
        prop_assert!(relative_error(&packed.sum_where_missing(w.ncols(), rows_of, 1e-8).unwrap(), &lacking) < 1e-6);
        for tolerance in [1e-8, 1e-6] {
            prop_assert!(relative_error(&packed.gram(tolerance).unwrap(), &gram(x.as_ref())) < 1e-6);
        }
    }

    #[test]
    fn products_over_some_variants_equal_dense_ones_whatever_is_kept(
        variants in awkward_size(), samples in awkward_size(), rate in missing_rate(), seed: u64,
    ) {
        let mut case = Case::new(variants, samples, rate, seed);
        let scalings = case.scalings();
        let rates = vec![rate; variants];
        let chosen = variants / 3..variants - variants / 4;
        let x = case.dense(|i, call| if chosen.contains(&i) { scalings[i].of_calls()[call as usize] } else { 0.0 });
        let mut v = case.noise(samples, 3);
        let weights = case.noise(variants, 3);
        let streamed = || ScaledGenotypes::new(&case.source, &scalings, &rates, Resources::default());
        let apply = |packed: &ScaledGenotypes, v: &mut Mat<f64>| {
            packed.apply_weighted(chosen.clone(), v, Rounding::Slices(4), |i, j| weights[(i, j)]).unwrap()
        };

        let kept = streamed().keep_in_memory(100_000).unwrap();
        prop_assert_eq!(apply(&streamed(), &mut v.clone()), apply(&kept, &mut v.clone()));
        let found = apply(&kept, &mut v);
        let xv = product(x.as_ref(), v.as_ref());
        let weighted = Mat::from_fn(variants, 3, |i, j| xv[(i, j)] * weights[(i, j)]);
        prop_assert!(relative_error(&found, &product(x.transpose(), weighted.as_ref())) < 1e-6);

        let whole = gram(x.as_ref());
        let mut lower = Mat::zeros(samples, samples);
        kept.add_lower_gram(chosen.clone(), &mut lower).unwrap();
        let mirrored = Mat::from_fn(samples, samples, |i, j| f64::from(lower[(i.max(j), i.min(j))]));
        prop_assert!(relative_error(&mirrored, &whole) < 1e-5);
    }

    #[test]
    fn centred_products_and_correlations_equal_dense_ones(samples in 62..700usize, rate in 0.0..0.3, seed: u64) {
        let mut case = Case::new(9, samples, rate, seed);
        let mut v = case.noise(samples, 2);
        let prepared = BySample::new(&mut v, Rounding::Slices(2));
        let mut block = Default::default();
        case.source.read(&Vec::from_iter(0..9), &mut block).unwrap();
        let counts: Vec<_> = block.rows().map(|row| row.counts()).collect();
        let centred = case.dense(|i, call| call.dosage().map_or(0.0, |dosage| dosage - 2.0 * counts[i].alt_frequency()));
        let expected = product(centred.as_ref(), v.as_ref());
        prop_assert!(relative_error(&block.centred_product(&counts, &prepared), &expected) < 1e-6);

        let major = |i: usize| if counts[i].hom_alt > counts[i].hom_ref { 2.0 } else { 0.0 };
        let filled = case.dense(|i, call| call.dosage().unwrap_or(major(i)));
        let deviations = Mat::from_fn(samples, 9, |i, j| filled[(j, i)] - filled.row(j).sum() / samples as f64);
        let sums = gram(deviations.as_ref());
        let mut planes: [BitPlanes; 2] = Default::default();
        planes[0].load(block.row(0));
        for j in 0..9 {
            planes[1].load(block.row(j));
            let expected = sums[(0, j)] / (sums[(0, 0)] * sums[(j, j)]).sqrt();
            prop_assert!((planes[0].correlation(&planes[1]) - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn a_subset_holds_the_chosen_calls_in_the_order_given(
        variants in 1..300usize, samples in awkward_size(), share in prop::sample::select(vec![0.02, 0.5, 0.98]),
        shuffled: bool, seed: u64,
    ) {
        let mut case = Case::new(variants, samples, 0.2, seed);
        let rows: Vec<usize> = (0..variants).filter(|_| case.random.random_bool(0.9)).collect();
        let mut columns: Vec<usize> = (0..samples).filter(|_| case.random.random_bool(share)).collect();
        if shuffled {
            columns.extend(columns.first().copied());
            columns.shuffle(&mut case.random);
        }
        let subset = Subset::new(&case.source, &rows).with_samples(&columns);
        prop_assert_eq!(subset.samples(), columns.len());
        if let Some(&first) = rows.first() {
            let mut dosages = Vec::new();
            subset.read_dosages(&[0], &mut dosages).unwrap();
            let found = dosages.iter().map(|&dosage| (!dosage.is_nan()).then_some(f64::from(dosage)));
            prop_assert!(found.eq(columns.iter().map(|&j| case.calls[first][j].dosage())));
        }
        let read = map_blocks(&subset, Resources::default(), |_, block| {
            let mut missing = Vec::new();
            for row in block.rows() {
                row.missing_samples(&mut missing);
                missing.sort_unstable();
                assert!(missing.iter().copied().eq(row.calls().zip(0..).filter(|(call, _)| *call == Call::Missing).map(|(_, sample)| sample)));
            }
            block.rows().map(|row| (row.calls().collect::<Vec<_>>(), row.counts())).collect::<Vec<_>>()
        });
        for ((calls, counts), &row) in read.unwrap().into_iter().flatten().zip(&rows) {
            prop_assert_eq!(&calls, &columns.iter().map(|&j| case.calls[row][j]).collect::<Vec<_>>());
            let count = |call| calls.iter().filter(|&&c| c == call).count() as u32;
            let expected = [Call::HomRef, Call::Het, Call::HomAlt, Call::Missing].map(count);
            prop_assert_eq!([counts.hom_ref, counts.het, counts.hom_alt, counts.missing], expected);
        }
    }
}

#[test]
fn threads_and_memory_change_no_bit() {
    let mut case = Case::new(3000, 700, 0.02, 5);
    let scalings = case.scalings();
    let v = case.noise(700, 16);
    let run = |threads, memory| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let packed =
            ScaledGenotypes::new(&case.source, &scalings, &[0.02; 3000], Resources { memory, ..Resources::default() });
        pool.install(|| packed.apply_twice(&mut v.clone(), 0.05, 1e-4, false).unwrap().by_sample)
    };
    assert_eq!(run(1, 1), run(5, 1 << 30));
}

#[test]
fn no_sum_overflows_over_five_million_samples() {
    const SAMPLES: usize = 5_000_000;
    let source = InMemory::from_fn(1, SAMPLES, |_, _| Call::HomAlt);
    // The first entry sets the unit, so that every other has a lowest digit of −128.
    let mut v = Mat::from_fn(SAMPLES, 1, |i, _| if i == 0 { 32_639.0 } else { 32_384.0 });
    let operand = Operand::round(&mut v, 1e-4);
    assert_eq!(operand.slices(), 2);
    let sums = map_blocks(&source, Resources::default(), |_, block| block.product(Plane::Dosage, &operand)[(0, 0)]);
    assert_eq!(sums.unwrap(), [2.0 * (32_639.0 + 32_384.0 * (SAMPLES - 1) as f64)]);
}
