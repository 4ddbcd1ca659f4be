//! P-values mean what they say.

use eigene_linalg::genotype::{Call, InMemory};
use eigene_model::genes::{GeneFits, GeneTest, Hypotheses, Normalization, Prepared, ValueKind};
use eigene_model::scan::{Association, Note, Ploidy, Scan, Trait};
use eigene_model::{Column, Contrast, Design, Frame, Mat, RowMatrix};
use rand::{Rng, SeedableRng};
use rand_distr::{Gamma, Poisson, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Six samples against six, with a fourfold change, up or down, in the first `changed` of 10,000 genes.
fn gene_tests(kind: ValueKind, changed: usize) -> Vec<GeneTest> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(changed as u64);
    let genes: Vec<[f64; 2]> = (0..10_000)
        .map(|_| [random.random_range(6.0..12.0), 0.3 / random.sample(Gamma::<f64>::new(4.0, 0.25).unwrap()).sqrt()])
        .collect();
    let values = RowMatrix::from_fn(genes.len(), 12, |gene, sample| {
        let effect = if gene < changed && sample >= 6 { [2.0, -2.0][gene % 2] } else { 0.0 };
        let log = genes[gene][0] + effect + genes[gene][1] * random.sample::<f64, _>(StandardNormal);
        if kind == ValueKind::Counts { random.sample(Poisson::new(log.exp2()).unwrap()) } else { log }
    });
    let sheet = Frame::new([("group", Column::factor((0..12).map(|sample| ["a", "b"][sample / 6])))]).unwrap();
    let design = Design::new(&"~ group".parse().unwrap(), &sheet, &Default::default()).unwrap();
    let hypotheses = Hypotheses { contrasts: Contrast::last_main_effect(design.spec()).unwrap(), joint: Vec::new() };
    let prepared = Prepared::new(values, kind, Normalization::None, Some(&design)).unwrap();
    assert_eq!(prepared.genes.len(), genes.len());
    GeneFits::new(&prepared, &design, &hypotheses, None)
        .unwrap()
        .test(&Default::default())
        .unwrap()
        .contrasts
        .remove(0)
        .tests
}

#[test]
fn null_p_values_of_genes_are_uniform() {
    for kind in [ValueKind::Log, ValueKind::Counts] {
        let mut p: Vec<f64> = gene_tests(kind, 0).iter().map(|test| test.p_value.value()).collect();
        p.sort_by(f64::total_cmp);
        let distance =
            p.iter().enumerate().map(|(rank, own)| (own - rank as f64 / p.len() as f64).abs()).fold(0.0, f64::max);
        // The 1% point of Kolmogorov's distance.
        assert!(distance < 1.63 / (p.len() as f64).sqrt(), "{kind:?}: {distance}");
    }
}

#[test]
fn the_false_discovery_rate_holds() {
    for kind in [ValueKind::Log, ValueKind::Counts] {
        let tests = gene_tests(kind, 2000);
        let [right, wrong] = [&tests[..2000], &tests[2000..]]
            .map(|part| part.iter().filter(|test| test.adjusted.value() < 0.05).count() as f64);
        assert!(right > 1900.0 && wrong / (right + wrong) < 0.05, "{kind:?}: {right} and {wrong}");
    }
}

fn scan_cases(genotypes: &InMemory, variants: usize, samples: usize, cases: usize) -> Vec<Association> {
    let status = Column::from((0..samples).map(|sample| f64::from(sample < cases)).collect::<Vec<_>>());
    let (traits, ploidies) =
        (vec![Trait::from_column("ill", &status, &Default::default()).unwrap()], vec![Ploidy::Diploid; variants]);
    Scan::new(Mat::ones(samples, 1), traits, &ploidies, None)
        .unwrap()
        .collect(genotypes, Default::default())
        .unwrap()
        .remove(0)
}

#[test]
fn four_cases_among_twenty_carriers_are_no_false_hit() {
    let genotypes =
        InMemory::from_fn(1, 10_000, |_, sample| if (96..116).contains(&sample) { Call::Het } else { Call::HomRef });
    let result = scan_cases(&genotypes, 1, 10_000, 100)[0];
    assert_eq!(result.note, Some(Note::FirthFewCarriers));
    // With one binary predictor, Firth's estimate is the log odds ratio once ½ is added to each cell.
    assert!((result.beta - (4.5f64 / 16.5 / (96.5 / 9884.5)).ln()).abs() < 1e-4);
    assert!((5e-6..1e-4).contains(&result.p_value.value()), "{}", result.p_value.value());
}

/// With no covariate, the chance of each table is hypergeometric, so the level is exact. Firth's test
/// is itself a little liberal for so few carriers, which the manual states.
#[test]
fn rare_variants_with_few_cases_stay_within_half_again_of_their_level() {
    let (samples, cases) = (3000, 30);
    let carriers: Vec<usize> =
        (0..40).map(|step| (6.0 * 25f64.powf(f64::from(step) / 39.0)).round() as usize).collect();
    let tables: Vec<(usize, usize)> =
        carriers.iter().flat_map(|&all| (0..=all.min(16)).map(move |ill| (all, ill))).collect();
    let genotypes = InMemory::from_fn(tables.len(), samples, |variant, sample| {
        let (all, ill) = tables[variant];
        if (cases - ill..cases - ill + all).contains(&sample) { Call::Het } else { Call::HomRef }
    });
    let results = scan_cases(&genotypes, tables.len(), samples, cases);
    assert!(results.iter().all(|result| result.note != Some(Note::NotConverged)));
    let ln_choose = |n: usize, k: usize| (0..k).map(|i| ((n - i) as f64 / (i + 1) as f64).ln()).sum::<f64>();
    let chance =
        |(all, ill)| (ln_choose(cases, ill) + ln_choose(samples - cases, all - ill) - ln_choose(samples, all)).exp();
    for level in [0.05, 0.01, 1e-3, 1e-4, 1e-6] {
        let rejected = tables.iter().zip(&results).filter(|(_, result)| result.p_value.value() < level);
        let ratio = rejected.map(|(&table, _)| chance(table)).sum::<f64>() / carriers.len() as f64 / level;
        println!("{level}: {ratio:.2}");
        assert!((0.5..1.5).contains(&ratio), "{level}: {ratio}");
    }
}
