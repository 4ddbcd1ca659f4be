//! P-values mean what they say.

use eigene_linalg::genotype::{Call, InMemory};
use eigene_model::genes::{GeneFits, GeneTest, Hypotheses, Normalization, Prepared, ValueKind};
use eigene_model::scan::{Association, Note, Ploidy, Scan, Trait};
use eigene_model::{Column, Contrast, Design, Frame, Mat, RowMatrix};
use rand::{RngExt, SeedableRng};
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

/// Samples with the same covariates: how many there are, and how many are cases.
#[derive(Clone, Copy)]
struct Stratum {
    samples: usize,
    cases: usize,
}

/// A variant in one stratum: its carriers, and how many of them are cases.
#[derive(Clone, Copy)]
struct Carriers {
    all: usize,
    ill: usize,
}

impl Stratum {
    /// The hypergeometric chance of so many ill carriers.
    fn chance(self, Carriers { all, ill }: Carriers) -> f64 {
        let ln_choose = |n: usize, k: usize| (0..k).map(|i| ((n - i) as f64 / (i + 1) as f64).ln()).sum::<f64>();
        (ln_choose(self.cases, ill) + ln_choose(self.samples - self.cases, all - ill) - ln_choose(self.samples, all))
            .exp()
    }

    fn tables(self, all: usize) -> impl Iterator<Item = Carriers> {
        (0..=all.min(self.cases)).map(move |ill| Carriers { all, ill })
    }
}

/// Scans variants with an intercept for each stratum. Carriers have `calls[1]`, and the others `calls[0]`.
fn scan<const N: usize>(strata: [Stratum; N], variants: &[[Carriers; N]], calls: [Call; 2]) -> Vec<Association> {
    let people: Vec<(usize, usize)> = (0..N).flat_map(|own| (0..strata[own].samples).map(move |i| (own, i))).collect();
    let genotypes = InMemory::from_fn(variants.len(), people.len(), |variant, sample| {
        let (own, i) = people[sample];
        let Carriers { all, ill } = variants[variant][own];
        calls[usize::from((strata[own].cases - ill..strata[own].cases - ill + all).contains(&i))]
    });
    let status = Column::from(people.iter().map(|&(own, i)| f64::from(i < strata[own].cases)).collect::<Vec<_>>());
    let traits = vec![Trait::from_column("ill", &status, &Default::default()).unwrap()];
    let covariates = Mat::from_fn(people.len(), N, |sample, j| f64::from(j == 0 || people[sample].0 == j));
    let ploidies = vec![Ploidy::Diploid; variants.len()];
    Scan::new(covariates, traits, &ploidies, None).unwrap().collect(&genotypes, Default::default()).unwrap().remove(0)
}

const HETS: [Call; 2] = [Call::HomRef, Call::Het];

#[test]
fn four_cases_among_twenty_carriers_get_the_exact_p() {
    let stratum = Stratum { samples: 10_000, cases: 100 };
    let exact: f64 = stratum.tables(20).skip(4).map(|table| stratum.chance(table)).sum();
    // With one binary predictor, Firth's estimate is the log odds ratio once ½ is added to each cell.
    let log_odds_ratio = (4.5f64 / 16.5 / (96.5 / 9884.5)).ln();
    for (calls, copies) in [(HETS, 1.0), ([Call::HomAlt, Call::Het], -1.0), ([Call::HomRef, Call::HomAlt], 2.0)] {
        let result = scan([stratum], &[[Carriers { all: 20, ill: 4 }]], calls)[0];
        assert_eq!(result.note, Some(Note::FirthSaddlepoint));
        assert!((result.beta * copies - log_odds_ratio).abs() < 1e-4);
        assert!((result.p_value.value() / exact - 1.0).abs() < 0.03, "{} and {exact}", result.p_value.value());
    }
}

#[test]
fn the_exact_p_is_that_given_the_covariates() {
    let risky = Stratum { samples: 500, cases: 25 };
    // The second has no case, so that the covariates alone separate.
    for (safe, within) in [(Stratum { samples: 2500, cases: 5 }, 0.05), (Stratum { samples: 2500, cases: 0 }, 0.2)] {
        let pairs = risky.tables(10).flat_map(|a| safe.tables(30).map(move |b| (a, b)));
        let exact: f64 = pairs.filter(|(a, b)| a.ill + b.ill >= 5).map(|(a, b)| risky.chance(a) * safe.chance(b)).sum();
        let result = scan([risky, safe], &[[Carriers { all: 10, ill: 5 }, Carriers { all: 30, ill: 0 }]], HETS)[0];
        assert!((result.p_value.value() / exact - 1.0).abs() < within, "{} and {exact}", result.p_value.value());
    }
}

/// With no covariate, the chance of each table is hypergeometric, so the level can be added up.
#[test]
fn with_one_case_in_a_hundred_small_p_values_are_no_more_frequent_than_their_level() {
    let stratum = Stratum { samples: 3000, cases: 30 };
    for counts in
        [vec![1], vec![2], (3..=10).collect(), (11..=60).step_by(7).collect(), (70..=600).step_by(53).collect()]
    {
        let likely = |table: &Carriers| stratum.chance(*table) > 1e-12;
        let tables: Vec<[Carriers; 1]> =
            counts.iter().flat_map(|&all| stratum.tables(all)).filter(likely).map(|table| [table]).collect();
        let results = scan([stratum], &tables, HETS);
        assert!(results.iter().all(|result| !result.p_value.is_missing()));
        for level in [0.05, 0.01, 1e-3, 1e-4, 1e-5, 1e-6, 5e-8] {
            let rejected = tables.iter().zip(&results).filter(|(_, result)| result.p_value.value() < level);
            let ratio = rejected.map(|([table], _)| stratum.chance(*table)).sum::<f64>() / counts.len() as f64 / level;
            println!("{counts:?} carriers at {level}: {ratio:.2}");
            // A handful of carriers cannot reach every level.
            assert!(ratio <= 1.0 + 1e-9 && (ratio > 0.15 || counts[0] < 11), "{counts:?} carriers at {level}: {ratio}");
        }
    }
}
