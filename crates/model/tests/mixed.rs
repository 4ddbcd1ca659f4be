//! The mixed model on simulated families: against generalised least squares, and at its level.

use std::sync::LazyLock;

use eigene_model::linalg::dense::{gram, select_rows};
use eigene_model::linalg::genotype::{Call, InMemory};
use eigene_model::linalg::{LeastSquares, Resources, single};
use eigene_model::scan::{
    Association, Form, ModelGenotypes, Phenotypes, Ploidy, Polygenic, PolygenicOptions, Prior, Relatives, Scan, Trait,
    TraitKind,
};
use eigene_model::{Mat, distribution};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus as Random;

const PARTS: usize = 10;
const NORMAL: PolygenicOptions = PolygenicOptions { is_forced: true, prior: Prior::Normal };
const FORCED: PolygenicOptions = PolygenicOptions { is_forced: true, prior: Prior::Sparse };

/// Too many for K to be formed.
static SIBSHIPS: LazyLock<Cohort> = LazyLock::new(|| Cohort::new(2600, 6000, 5, 0.0));

/// Unlinked variants in equal parts. Only the odd parts hold causes.
struct Cohort {
    /// By variant, and then by sample.
    calls: Vec<Vec<u8>>,
    source: InMemory,
    parts: Vec<usize>,
    relatives: Vec<Relatives>,
}

struct Planted {
    values: Vec<f64>,
    /// Each cause, and its effect.
    causes: Vec<(usize, f64)>,
}

impl Cohort {
    /// Sibships of this `size`, from four populations whose frequencies differ by up to `drift`.
    fn new(samples: usize, variants: usize, size: usize, drift: f64) -> Self {
        let mut random = Random::seed_from_u64(1);
        let mut calls = Vec::new();
        for _ in 0..variants {
            let common: f64 = random.random_range(0.2..0.8);
            let frequencies = [(); 4].map(|()| common + drift * random.random_range(-1.0..1.0));
            let mut row = Vec::new();
            while row.len() < samples {
                let parents = [(); 4].map(|()| u8::from(random.random_bool(frequencies[4 * row.len() / samples])));
                let bits: u64 = random.random();
                row.extend(
                    (0..size).map(|i| parents[(bits >> i & 1) as usize] + parents[2 + (bits >> (32 + i) & 1) as usize]),
                );
            }
            row.truncate(samples);
            calls.push(row);
        }
        let siblings = (0..samples).flat_map(|second| (second / size * size..second).map(move |first| [first, second]));
        Self { relatives: siblings.map(|samples| Relatives { samples, kinship: 0.25 }).collect(), ..Self::of(calls) }
    }

    fn of(calls: Vec<Vec<u8>>) -> Self {
        let source = InMemory::from_fn(calls.len(), calls[0].len(), |i, j| Call::from_code(calls[i][j]));
        Self {
            parts: (0..calls.len()).map(|variant| variant * PARTS / calls.len()).collect(),
            source,
            calls,
            relatives: Vec::new(),
        }
    }

    fn samples(&self) -> usize {
        self.calls[0].len()
    }

    /// A trait with about this heritability, from this many causes.
    fn plant(&self, count: usize, heritability: f64, seed: u64) -> Planted {
        let mut random = Random::seed_from_u64(seed);
        let odd: Vec<usize> = (0..self.calls.len()).filter(|&variant| self.parts[variant] % 2 == 1).collect();
        let mut values: Vec<f64> = (0..self.samples())
            .map(|_| random.sample::<f64, _>(StandardNormal) * (1.0 - heritability).sqrt())
            .collect();
        let mut causes = Vec::new();
        for place in rand::seq::index::sample(&mut random, odd.len(), count) {
            let effect = random.sample::<f64, _>(StandardNormal) * (heritability / count as f64 / 0.44).sqrt();
            for (value, &call) in values.iter_mut().zip(&self.calls[odd[place]]) {
                *value += effect * f64::from(call);
            }
            causes.push((odd[place], effect));
        }
        Planted { values, causes }
    }

    fn scan(&self, traits: Vec<Trait>, options: PolygenicOptions) -> (Polygenic, Vec<Vec<Association>>) {
        self.scan_within(traits, options, Resources::default())
    }

    fn scan_within(
        &self,
        traits: Vec<Trait>,
        options: PolygenicOptions,
        resources: Resources,
    ) -> (Polygenic, Vec<Vec<Association>>) {
        let phenotypes = Phenotypes::new(Mat::ones(self.samples(), 1), traits, vec![None; self.samples()]).unwrap();
        let genotypes =
            ModelGenotypes { source: &self.source, parts: &self.parts, part_count: PARTS, relatives: &self.relatives };
        let fitted = Polygenic::fit(&phenotypes, genotypes, options, resources).unwrap();
        let ploidies = vec![Ploidy::Diploid; self.parts.len()];
        let scan = Scan::of(phenotypes, &ploidies).unwrap().with_mixed_model(&fitted, &self.parts).unwrap();
        let results = scan.collect(&self.source, resources).unwrap();
        (fitted, results)
    }

    /// β and its standard error at each variant of the first part, by whitening with the whole matrix.
    fn least_squares(&self, values: &[f64], heritability: f64) -> Vec<[f64; 2]> {
        let samples = self.samples();
        let tested = self.parts.partition_point(|&part| part == 0);
        let mut z = Mat::from_fn(self.calls.len(), samples, |i, j| f64::from(self.calls[i][j]));
        for mut row in z.row_iter_mut() {
            let mean = row.sum() / samples as f64;
            row.as_mut().iter_mut().for_each(|x| *x -= mean);
            row /= row.norm_l2() / (samples as f64).sqrt();
        }
        let others = select_rows(z.as_ref(), &Vec::from_iter(tested..z.nrows()));
        let kinship = gram(others.as_ref()) * (heritability / others.nrows() as f64);
        let mut factor =
            single::narrow((kinship + Mat::<f64>::identity(samples, samples) * (1.0 - heritability)).as_ref());
        assert!(single::factor_in_place(factor.as_mut()));
        let entry =
            |i: usize, j: usize| [1.0, values[i] as f32].get(j).copied().unwrap_or_else(|| self.calls[j - 2][i].into());
        let mut columns = Mat::from_fn(samples, 2 + tested, entry);
        single::solve_lower(factor.as_ref(), columns.as_mut());
        let columns = single::widen(columns.as_ref());

        let less_intercept = |j: usize| {
            let slope = LeastSquares::solve(&columns.subcols(0, 1), columns.col_as_slice(j), None).coefficients[0];
            columns.col(j) - columns.col(0) * slope
        };
        let y = less_intercept(1);
        let fit = |j: usize| {
            let g = less_intercept(2 + j);
            let beta = g.transpose() * &y / g.squared_norm_l2();
            [beta, ((&y - &g * beta).squared_norm_l2() / (samples - 2) as f64 / g.squared_norm_l2()).sqrt()]
        };
        (0..tested).map(fit).collect()
    }

    /// The p-values where there is no cause.
    fn null_p_values(&self, results: &[Vec<Association>]) -> Vec<f64> {
        let even =
            results.iter().flat_map(|results| results.iter().zip(&self.parts).filter(|(_, part)| *part % 2 == 0));
        even.map(|(result, _)| result.p_value.value()).filter(|p| !p.is_nan()).collect()
    }
}

impl Planted {
    fn as_trait(&self) -> Trait {
        Trait::quantitative("y", self.values.clone())
    }

    /// Its highest values are this share of cases.
    fn as_illness(&self, share: f64) -> Trait {
        let threshold = eigene_model::order(&self.values)[((1.0 - share) * self.values.len() as f64) as usize];
        let values = self.values.iter().map(|&value| f64::from(value >= self.values[threshold])).collect();
        Trait { name: "ill".into(), values, kind: TraitKind::Binary { case: "1".into(), control: "0".into() } }
    }

    fn mean_chi_square(&self, results: &[Association]) -> f64 {
        let chi_square = |&(variant, _): &(usize, f64)| (results[variant].beta / results[variant].std_error).powi(2);
        self.causes.iter().map(chi_square).sum::<f64>() / self.causes.len() as f64
    }
}

#[track_caller]
fn assert_level(p_values: &[f64]) {
    let chi_square = |p: &f64| distribution::normal_quantile(p / 2.0).powi(2);
    let mean = p_values.iter().map(chi_square).sum::<f64>() / p_values.len() as f64;
    assert!((0.95..1.05).contains(&mean), "the mean χ² is {mean}");
    for level in [1e-2, 1e-3, 1e-4] {
        let expected = level * p_values.len() as f64;
        let found = p_values.iter().filter(|&&p| p < level).count() as f64;
        assert!(found <= 1.05 * expected + 3.0 * expected.sqrt(), "{found} under {level}, for {expected}");
    }
}

#[test]
fn each_form_of_the_kinship_gives_generalised_least_squares() {
    let small = Cohort::new(700, 2000, 5, 0.1);
    let structured = Cohort::new(2600, 3000, 1, 0.19);
    for (cohort, tolerance) in [(&small, 1e-4), (&*SIBSHIPS, 0.07), (&structured, 0.05)] {
        let planted = cohort.plant(500, 0.5, 2);
        let (fitted, results) = cohort.scan(vec![planted.as_trait()], NORMAL);
        let heritability = fitted.heritabilities[0].unwrap();
        assert!((heritability.estimate - 0.5).abs() < 3.0 * heritability.std_error, "{heritability:?}");
        assert_eq!(matches!(fitted.cohorts[0].form, Form::Exact(_)), cohort.samples() == 700);
        for (found, [beta, std_error]) in
            results[0].iter().zip(cohort.least_squares(&planted.values, heritability.estimate))
        {
            let z = beta / std_error;
            assert!((found.std_error / std_error - 1.0).abs() < tolerance, "{found:?} against {std_error}");
            assert!((found.beta / found.std_error - z).abs() < tolerance * z.abs().max(1.0), "{found:?} against {z}");
        }
    }
}

#[test]
fn sparse_effects_gain_power_and_keep_the_level_the_estimates_and_the_intervals() {
    let planted: Vec<Planted> = (0..6).map(|seed| SIBSHIPS.plant(60, 0.5, seed)).collect();
    let traits = || planted.iter().map(Planted::as_trait).collect();
    let (fitted, sparse) = SIBSHIPS.scan(traits(), PolygenicOptions::default());
    let (_, normal) = SIBSHIPS.scan(traits(), NORMAL);
    assert!(fitted.fits.iter().all(|fit| fit.as_ref().is_some_and(|fit| fit.is_sparse && fit.has_converged)));
    assert_level(&SIBSHIPS.null_p_values(&sparse));
    assert_level(&SIBSHIPS.null_p_values(&normal));

    let mut errors = Vec::new();
    let mut slope = [0.0; 2];
    for ((planted, sparse), normal) in planted.iter().zip(&sparse).zip(&normal) {
        assert!(planted.mean_chi_square(sparse) > 1.3 * planted.mean_chi_square(normal));
        for &(variant, effect) in &planted.causes {
            errors.push((sparse[variant].beta - effect) / sparse[variant].std_error);
            slope = [slope[0] + effect * sparse[variant].beta, slope[1] + effect * effect];
        }
    }
    let covered = errors.iter().filter(|error| error.abs() < 1.96).count() as f64 / errors.len() as f64;
    assert!(covered > 0.92 && (slope[0] / slope[1] - 1.0).abs() < 0.04, "{covered} {slope:?}");
}

#[test]
fn a_large_effect_that_follows_the_structure_does_not_inflate_its_own_chromosome() {
    for samples in [1000, 2600] {
        let cohort = Cohort::new(samples, 5000, 1, 0.19);
        let planted: Vec<Planted> = (0..8).map(|seed| cohort.plant(5, 0.6, seed)).collect();
        let (fitted, results) = cohort.scan(planted.iter().map(Planted::as_trait).collect(), FORCED);
        assert!(fitted.fits.iter().flatten().all(|fit| fit.is_sparse));
        let mut beside_causes = Vec::new();
        for (planted, results) in planted.iter().zip(&results) {
            for (variant, result) in results.iter().enumerate() {
                let shares_part = planted.causes.iter().any(|&(cause, _)| cohort.parts[cause] == cohort.parts[variant]);
                if shares_part && planted.causes.iter().all(|&(cause, _)| cause != variant) {
                    beside_causes.push(result.p_value.value());
                }
            }
        }
        assert_level(&beside_causes);
    }
}

#[test]
fn markers_placed_on_other_chromosomes_take_nothing_from_a_large_effect() {
    let mut calls = Cohort::new(1500, 4000, 1, 0.0).calls;
    let (cause, effect) = (500, 0.6);
    let shared = calls[cause][..1400].to_vec();
    for misplaced in [100, 900] {
        calls[misplaced][..1400].copy_from_slice(&shared);
    }
    let cohort = Cohort::of(calls);
    let mut planted = cohort.plant(10, 0.4, 1);
    for (value, &call) in planted.values.iter_mut().zip(&cohort.calls[cause]) {
        *value += effect * f64::from(call);
    }
    let (fitted, results) = cohort.scan(vec![planted.as_trait()], FORCED);
    assert!(fitted.fits.iter().flatten().all(|fit| fit.is_sparse));
    let found = &results[0][cause];
    assert!((found.beta - effect).abs() < 3.0 * found.std_error, "{found:?}");
}

#[test]
fn skewed_and_case_control_traits_hold_their_level_in_families() {
    let planted: Vec<Planted> = (0..6).map(|seed| SIBSHIPS.plant(300, 0.6, seed)).collect();
    let skewed =
        planted.iter().map(|own| Trait::quantitative("y", own.values.iter().map(|value| value.exp()).collect()));
    assert_level(&SIBSHIPS.null_p_values(&SIBSHIPS.scan(skewed.collect(), FORCED).1));
    for share in [0.5, 0.05, 0.01] {
        let traits = planted.iter().map(|own| own.as_illness(share)).collect();
        assert_level(&SIBSHIPS.null_p_values(&SIBSHIPS.scan(traits, FORCED).1));
    }
}

#[test]
fn an_environment_that_siblings_share_does_not_inflate_the_tests() {
    for samples in [1200, 2600] {
        let cohort = Cohort::new(samples, samples, 20, 0.0);
        let mut planted: Vec<Planted> = (0..6).map(|seed| cohort.plant(1, 0.0, seed)).collect();
        for (seed, own) in planted.iter_mut().enumerate() {
            let homes = cohort.plant(1, 0.0, 100 + seed as u64).values;
            own.values.iter_mut().enumerate().for_each(|(sample, value)| *value += homes[sample / 20]);
        }
        let (fitted, results) = cohort.scan(planted.iter().map(Planted::as_trait).collect(), FORCED);
        assert!(fitted.fits.iter().flatten().all(|fit| fit.excess_variance > 1.15));
        let p_values = cohort.null_p_values(&results);
        let under =
            |level: f64| p_values.iter().filter(|&&p| p < level).count() as f64 / (level * p_values.len() as f64);
        assert!((0.6..1.25).contains(&under(0.01)), "{}", under(0.01));
    }
}

#[test]
fn an_odds_ratio_is_that_of_logistic_regression() {
    let cohort = Cohort::new(2600, 2000, 1, 0.0);
    let planted = cohort.plant(10, 0.4, 3);
    let illness = planted.as_illness(0.05);
    let (fitted, mixed) = cohort.scan(vec![illness.clone()], NORMAL);
    assert!(fitted.fits[0].is_some());
    let ploidies = vec![Ploidy::Diploid; 2000];
    let fixed = Scan::new(Mat::ones(2600, 1), vec![illness], &ploidies, None).unwrap();
    let fixed = fixed.collect(&cohort.source, Resources::default()).unwrap();
    assert!(planted.causes.iter().any(|&(variant, _)| fixed[0][variant].beta.abs() > 1.0));
    for &(variant, _) in &planted.causes {
        let [mixed, fixed] = [mixed[0][variant], fixed[0][variant]];
        assert!((mixed.beta - fixed.beta).abs() < 0.75 * fixed.std_error, "{mixed:?} against {fixed:?}");
        assert!((mixed.std_error / fixed.std_error - 1.0).abs() < 0.1, "{mixed:?} against {fixed:?}");
    }
}

#[test]
fn a_variant_that_separates_the_cases_has_no_tight_interval() {
    let cohort = Cohort::new(600, 1000, 5, 0.0);
    let values = cohort.calls[150].iter().map(|&call| f64::from(call > 0)).collect();
    let (_, results) = cohort.scan(vec![Trait { values, ..cohort.plant(1, 0.0, 1).as_illness(0.5) }], NORMAL);
    assert!(results[0][150].odds_ratio().estimate > 1000.0 && results[0][150].std_error > 1.0, "{:?}", results[0][150]);
    assert!(results[0][150].p_value.value() < 1e-30);
}

#[test]
fn a_trait_does_not_depend_on_the_other_traits_the_threads_or_the_memory() {
    let mut gappy = SIBSHIPS.plant(40, 0.5, 1).as_trait();
    gappy.values.iter_mut().step_by(20).for_each(|value| *value = f64::NAN);
    let mut scarce = SIBSHIPS.plant(40, 0.5, 2).as_trait();
    scarce.values[600..].fill(f64::NAN);
    let traits = vec![SIBSHIPS.plant(40, 0.5, 3).as_illness(0.3), gappy, scarce];
    let (fitted, together) = SIBSHIPS.scan(traits.clone(), FORCED);
    assert_eq!(fitted.cohorts.len(), 2);

    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    let scant = Resources { memory: 2 << 20, ..Resources::default() };
    for (scanned, expected) in traits.into_iter().zip(together) {
        assert!(pool.install(|| SIBSHIPS.scan_within(vec![scanned], FORCED, scant)).1[0] == expected);
    }
}

#[test]
fn a_trait_with_no_genetics_falls_through_to_least_squares() {
    let cohort = Cohort::new(600, 20_000, 1, 0.0);
    let traits: Vec<Trait> = (0..30).map(|seed| cohort.plant(1, 0.0, seed).as_trait()).collect();
    let (fitted, results) = cohort.scan(traits.clone(), PolygenicOptions::default());
    assert!(fitted.fits.iter().flatten().count() <= 3);
    let ploidies = vec![Ploidy::Diploid; 20_000];
    let fixed = Scan::new(Mat::ones(600, 1), traits, &ploidies, None).unwrap();
    for ((fit, found), expected) in
        fitted.fits.iter().zip(results).zip(fixed.collect(&cohort.source, Resources::default()).unwrap())
    {
        assert_eq!(found == expected, fit.is_none());
    }
}

#[test]
fn awkward_cohorts_get_a_result() {
    let with_clones_and_constants = |samples: usize| {
        let mut calls = Cohort::new(samples, 600, 5, 0.0).calls;
        for row in &mut calls {
            row.copy_within(..samples / 3, samples / 3);
        }
        calls[5].fill(2);
        Cohort::of(calls)
    };
    for samples in [60, 900, 2700] {
        let cohort = with_clones_and_constants(samples);
        let planted = [cohort.plant(1, 0.0, 1), cohort.plant(200, 1.0, 2), cohort.plant(1, 1.0, 3)];
        let (fitted, results) = cohort.scan(planted.iter().map(Planted::as_trait).collect(), FORCED);
        assert!(
            fitted.heritabilities[1].unwrap().estimate > 0.9
                && fitted.fits.iter().flatten().all(|fit| fit.has_converged)
        );
        for results in &results {
            assert_eq!(results.iter().filter(|result| result.p_value.is_missing()).count(), 1);
        }
        assert!(results[2][planted[2].causes[0].0].p_value.value() < 1e-20);
        assert!(cohort.null_p_values(&results).iter().all(|&p| p > 1e-6), "{samples}");
    }
}
