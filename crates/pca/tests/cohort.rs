//! The steps on genotypes, on cohorts whose truth is known.

use eigene_linalg::dense::{gram, product, symmetric_eigen};
use eigene_linalg::genotype::{Call, InMemory, Sex, Subset};
use eigene_pca::cohort::{CohortPca, Filter, Options, Role};
use eigene_pca::genotypes::{GenotypeMatrix, count_calls};
use eigene_pca::kinship::{Measure, SECOND_DEGREE, find_relatives};
use eigene_pca::prune::Pruning;
use eigene_pca::samples::measure_sex_chromosome;
use eigene_pca::{Correction, Error, Locus, Mat, Match, Resources};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Each sample's dosages, with 3 for missing. Sample i comes from population i % 3.
struct Cohort {
    samples: Vec<Vec<u8>>,
    random: Xoshiro256PlusPlus,
}

impl Cohort {
    fn new(samples: usize, variants: usize, fst: f64) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut frequencies = || {
            let common: f64 = random.random_range(0.1..0.9);
            [1.0, 1.5, 2.0].map(|drift| {
                (common + random.sample::<f64, _>(StandardNormal) * (drift * fst * common * (1.0 - common)).sqrt())
                    .clamp(0.02, 0.98)
            })
        };
        let frequencies: Vec<[f64; 3]> = (0..variants).map(|_| frequencies()).collect();
        let mut sample = |i: usize| {
            frequencies
                .iter()
                .map(|p| u8::from(random.random_bool(p[i % 3])) + u8::from(random.random_bool(p[i % 3])))
                .collect()
        };
        Self { samples: (0..samples).map(&mut sample).collect(), random }
    }

    fn add_child(&mut self, mother: usize, father: usize) -> usize {
        let mut gamete = |dosage: u8| u8::from(self.random.random_range(0..2) < dosage);
        let child =
            self.samples[mother].iter().zip(&self.samples[father]).map(|(&a, &b)| gamete(a) + gamete(b)).collect();
        self.samples.push(child);
        self.samples.len() - 1
    }

    fn lose_calls(&mut self, rate: f64) {
        self.samples.iter_mut().flatten().filter(|_| self.random.random_bool(rate)).for_each(|dosage| *dosage = 3);
    }

    fn source(&self) -> InMemory {
        InMemory::from_fn(self.samples[0].len(), self.samples.len(), |variant, sample| {
            Call::from_code(self.samples[sample][variant])
        })
    }

    /// Ten chromosomes, with variants this far apart.
    fn loci(&self, spacing: u64) -> Vec<Locus> {
        let each = self.samples[0].len() / 10;
        (0..self.samples[0].len())
            .map(|variant| Locus { chromosome: (variant / each) as u32, position: (variant % each) as u64 * spacing })
            .collect()
    }

    fn pca(&self, options: Options) -> Result<CohortPca, Error> {
        CohortPca::new(
            &self.source(),
            &self.loci(200_000),
            &Options { count: Some(2), ..options },
            Resources::default(),
        )
    }
}

/// The share of PC1's variance that lies between the three populations.
fn between_populations(pca: &CohortPca, samples: usize) -> f64 {
    let scores = &pca.scores.col_as_slice(0)[..samples];
    let between: f64 =
        (0..3).map(|group| scores.iter().skip(group).step_by(3).sum::<f64>().powi(2) / (samples / 3) as f64).sum();
    between / scores.iter().map(|score| score * score).sum::<f64>()
}

#[test]
fn streamed_pcs_meet_their_residual_where_structure_is_weak_and_variants_are_rare() {
    for missing in [0.0, 0.01, 0.3] {
        let mut cohort = Cohort::new(400, 1500, 0.002);
        (0..1500)
            .step_by(7)
            .for_each(|variant| (0..400).for_each(|i| cohort.samples[i][variant] = u8::from(i == variant % 400)));
        cohort.lose_calls(missing);
        let source = cohort.source();
        let (x, counts) = (
            GenotypeMatrix::new(&source, Resources::default()).unwrap(),
            count_calls(&source, Resources::default()).unwrap(),
        );
        let dense = Mat::from_fn(x.variants().len(), 400, |row, i| {
            let (dosage, p) = (cohort.samples[i][x.variants()[row]], counts[x.variants()[row]].alt_frequency());
            if dosage == 3 { 0.0 } else { (f64::from(dosage) - 2.0 * p) / (2.0 * p * (1.0 - p)).sqrt() }
        });
        let (r, pca) = (gram(dense.as_ref()) / dense.nrows() as f64, x.decompose(Some(10)).unwrap());
        let (exact, image) = (symmetric_eigen(r.as_ref()).unwrap(), product(r.as_ref(), pca.eigenvectors.as_ref()));
        for (pc, value) in pca.eigenvalues.iter().enumerate() {
            let residual = (image.col(pc) - pca.eigenvectors.col(pc) * *value).norm_l2() / value;
            assert!(
                (value / exact.values[pc] - 1.0).abs() < 1e-6
                    && residual < 1e-4
                    && (residual - pca.residuals[pc]).abs() < 1e-5
            );
        }
        assert!((x.relatedness().unwrap() - r).norm_max() < 1e-6);
    }
}

#[test]
fn copies_of_a_few_samples_have_only_a_few_pcs() {
    let mut cohort = Cohort::new(5, 800, 0.05);
    cohort.samples = (0..300).map(|i| cohort.samples[i % 5].clone()).collect();
    assert_eq!(
        GenotypeMatrix::new(&cohort.source(), Resources::default()).unwrap().decompose(None).unwrap().count(),
        4
    );
}

#[test]
fn pruning_leaves_no_linked_pair_in_a_window_across_pieces_and_missing_calls() {
    let mut cohort = Cohort::new(150, 9000, 0.01);
    for sample in &mut cohort.samples {
        (1..9000)
            .filter(|variant| variant % 5 > 0 && cohort.random.random_bool(0.6))
            .for_each(|variant| sample[variant] = sample[variant - 1]);
    }
    cohort.lose_calls(0.08);
    let loci: Vec<Locus> = (0..9000).map(|variant| Locus { chromosome: 0, position: variant * 50_000 }).collect();
    let kept =
        Pruning::default().apply(&cohort.source(), &loci, &Vec::from_iter(0..9000), Resources::default()).unwrap();
    let r_squared = |a: usize, b: usize| {
        let both = || cohort.samples.iter().filter(|sample| sample[a] < 3 && sample[b] < 3);
        let sum = |f: &dyn Fn(&Vec<u8>) -> u8| both().map(|sample| f64::from(f(sample))).sum::<f64>();
        let moment = |a: usize, b: usize| sum(&|_| 1) * sum(&|s| s[a] * s[b]) - sum(&|s| s[a]) * sum(&|s| s[b]);
        moment(a, b).powi(2) / (moment(a, a) * moment(b, b))
    };
    let linked = |variant: usize| {
        kept.iter().any(|&other| other != variant && other.abs_diff(variant) <= 10 && r_squared(variant, other) > 0.2)
    };
    assert!(!kept.iter().any(|&variant| linked(variant)));
    assert!((0..4000).filter(|variant| kept.binary_search(variant).is_err()).all(linked));
}

#[test]
fn the_screen_loses_no_pair_of_a_pedigree_in_a_structured_cohort() {
    let mut cohort = Cohort::new(120, 20_000, 0.05);
    for founder in (0..96).step_by(12) {
        let [first, second] = [(); 2].map(|()| cohort.add_child(founder, founder + 3));
        cohort.add_child(founder, founder + 1);
        let grandchildren = [cohort.add_child(first, founder + 6), cohort.add_child(second, founder + 9)];
        cohort.add_child(grandchildren[0], grandchildren[1]);
    }
    cohort.lose_calls(0.03);
    let (source, all) = (cohort.source(), Vec::from_iter(0..20_000));
    let found = find_relatives(
        &source,
        &count_calls(&source, Resources::default()).unwrap(),
        &all,
        &all,
        SECOND_DEGREE,
        Resources::default(),
    )
    .unwrap();
    let kinship = |[i, j]: [usize; 2]| {
        let mut table = [[0.0; 4]; 4];
        cohort.samples[i]
            .iter()
            .zip(&cohort.samples[j])
            .for_each(|(&a, &b)| table[usize::from(a)][usize::from(b)] += 1.0);
        let (own, other): (f64, f64) = (table[1][0] + table[1][2], table[0][1] + table[2][1]);
        0.5 - (own + other + 4.0 * (table[0][2] + table[2][0])) / (4.0 * (table[1][1] + own.min(other)))
    };
    let expected: Vec<[usize; 2]> = (0..168)
        .flat_map(|i| (i + 1..168).map(move |j| [i, j]))
        .filter(|&pair| kinship(pair) > SECOND_DEGREE)
        .collect();
    let pairs = found.pairs.unwrap();
    assert!(expected.len() > 150 && pairs.iter().all(|pair| (pair.kinship - kinship(pair.samples)).abs() < 1e-12));
    assert_eq!(pairs.iter().map(|pair| pair.samples).collect::<Vec<_>>(), expected);
}

#[test]
fn a_duplicated_inbred_line_is_found_and_subpopulations_are_not_families() {
    let mut cohort = Cohort::new(90, 3000, 0.15);
    cohort
        .samples
        .iter_mut()
        .flatten()
        .filter(|dosage| **dosage == 1)
        .for_each(|dosage| *dosage = 2 * cohort.random.random_range(0..2));
    cohort.samples.push(
        cohort.samples[4]
            .iter()
            .map(|&dosage| if cohort.random.random_bool(0.01) { 2 - dosage } else { dosage })
            .collect(),
    );
    let relatives = cohort.pca(Options::default()).unwrap().kinship.relatives.unwrap();
    assert_eq!(
        (relatives.measure, relatives.pairs.unwrap().iter().map(|pair| pair.samples).collect()),
        (Measure::AlleleSharing, vec![[4, 90]])
    );
}

fn pairs_of(pca: &CohortPca) -> Vec<[usize; 2]> {
    pca.kinship.pairs().iter().map(|pair| pair.samples).collect()
}

#[test]
fn isolated_populations_are_not_taken_for_inbred_lines() {
    // Fifteen populations of three, each fixed at three quarters of the variants.
    let mut cohort = Cohort::new(45, 4000, 0.0);
    for population in cohort.samples.chunks_mut(3) {
        for variant in 0..4000 {
            if cohort.random.random_bool(0.75) {
                let fixed = 2 * cohort.random.random_range(0..2);
                population.iter_mut().for_each(|sample| sample[variant] = fixed);
            }
        }
    }
    let pca = cohort.pca(Options::default()).unwrap();
    assert_eq!((pca.kinship.relatives.as_ref().unwrap().measure, pairs_of(&pca)), (Measure::King, vec![]));
}

#[test]
fn a_duplicate_with_many_missing_calls_is_found() {
    let mut cohort = Cohort::new(60, 3000, 0.02);
    let copy =
        cohort.samples[4].iter().map(|&dosage| if cohort.random.random_bool(0.3) { 3 } else { dosage }).collect();
    cohort.samples.push(copy);
    let pca = cohort.pca(Options::default()).unwrap();
    assert_eq!((pairs_of(&pca), pca.roles[4], pca.roles[60]), (vec![[4, 60]], Role::Fitted, Role::Incomplete));
}

#[test]
fn one_of_many_copies_stays_in_inbred_and_in_outbred_cohorts() {
    for is_inbred in [false, true] {
        let mut cohort = Cohort::new(60, 3000, 0.02);
        for dosage in cohort.samples.iter_mut().flatten().filter(|dosage| is_inbred && **dosage == 1) {
            *dosage = 2 * cohort.random.random_range(0..2);
        }
        for _ in 0..30 {
            let with_errors = |&dosage: &u8| if cohort.random.random_bool(0.005) { 2 - dosage } else { dosage };
            let copy = cohort.samples[0].iter().map(with_errors).collect();
            cohort.samples.push(copy);
        }
        let pca = cohort.pca(Options::default()).unwrap();
        assert_eq!(pca.components.eigenvectors.nrows(), 60, "{is_inbred}");
        assert!(pca.kinship.pairs().iter().all(|pair| pair.kinship > 0.354) && pairs_of(&pca).len() == 31 * 30 / 2);
    }
}

/// The samples whose heterozygotes are over five SDs from what their ancestry gives.
fn odd_heterozygosity(pca: &CohortPca) -> Vec<usize> {
    (0..pca.measures.len()).filter(|&sample| pca.measures[sample].heterozygosity_z.abs() > 5.0).collect()
}

#[test]
fn contamination_and_dropout_stand_out_and_mixed_ancestry_does_not() {
    let mut cohort = Cohort::new(300, 8000, 0.15);
    let hybrid = cohort.add_child(1, 2);
    for variant in 0..8000 {
        if cohort.samples[10][variant] != cohort.samples[13][variant] && cohort.random.random_bool(0.2) {
            cohort.samples[10][variant] = 1;
        }
        if cohort.samples[20][variant] == 1 && cohort.random.random_bool(0.4) {
            cohort.samples[20][variant] = 2 * cohort.random.random_range(0..2);
        }
    }
    cohort.lose_calls(0.02);
    let pca = cohort.pca(Options::default()).unwrap();
    assert!(pca.measures[hybrid].inbreeding < pca.measures[10].inbreeding);
    assert_eq!(odd_heterozygosity(&pca), [10, 20]);

    let calls = || cohort.samples[5].iter().filter(|&&dosage| dosage < 3);
    assert_eq!(pca.measures[5].missing_rate, (8000 - calls().count()) as f64 / 8000.0);
    assert_eq!(
        pca.measures[5].heterozygosity,
        calls().filter(|&&dosage| dosage == 1).count() as f64 / calls().count() as f64
    );
}

#[test]
fn a_few_foreigners_are_far_on_the_pcs_and_keep_their_heterozygotes() {
    let mut cohort = Cohort::new(600, 5000, 0.1);
    let is_kept = |sample: &usize| sample.is_multiple_of(3) || *sample < 6;
    cohort.samples = (0..600).filter(is_kept).map(|sample| cohort.samples[sample].clone()).collect();
    let pca = cohort.pca(Options::default()).unwrap();
    let far: Vec<usize> = (0..cohort.samples.len()).filter(|&sample| pca.measures[sample].ancestry_z > 6.0).collect();
    assert_eq!((far, odd_heterozygosity(&pca)), (vec![1, 2, 4, 5], vec![]));
}

#[test]
fn one_x_is_told_from_two_unless_two_can_be_alike() {
    let mut measures = Cohort::new(100, 2000, 0.01).pca(Options::default()).unwrap().measures;
    let mut sexes = |alike_share: fn(usize) -> f64| {
        let mut x = Cohort::new(100, 500, 0.01);
        for (sample, dosages) in x.samples.iter_mut().enumerate() {
            for dosage in dosages[..(500.0 * alike_share(sample)) as usize].iter_mut().filter(|dosage| **dosage == 1) {
                *dosage = 2 * x.random.random_range(0..2);
            }
        }
        measure_sex_chromosome(&x.source(), Sex::Male, &mut measures, Resources::default()).unwrap();
        measures.iter().map(|measures| measures.genetic_sex).collect::<Vec<_>>()
    };
    assert_eq!(sexes(|sample| (sample % 2) as f64), [Some(Sex::Female), Some(Sex::Male)].repeat(50));
    assert!(!sexes(|sample| (sample as f64 / 50.0).min(1.0)).contains(&Some(Sex::Male)));
}

#[test]
fn one_large_family_still_gets_its_pcs() {
    let mut cohort = Cohort::new(2, 3000, 0.01);
    (0..100).for_each(|_| _ = cohort.add_child(0, 1));
    let pca = cohort.pca(Options::default()).unwrap();
    assert_eq!((pca.kinship.applied, pca.components.eigenvectors.nrows()), (Some(0.354), 102));
}

#[test]
fn an_inversion_is_removed_and_the_true_structure_returns() {
    let mut cohort = Cohort::new(300, 4000, 0.01);
    for sample in &mut cohort.samples {
        let arrangement = cohort.random.random_range(0..2) + cohort.random.random_range(0..2);
        sample[1300..1500]
            .iter_mut()
            .filter(|_| cohort.random.random_bool(0.65))
            .for_each(|dosage| *dosage = arrangement);
    }
    assert!(between_populations(&cohort.pca(Options::as_is()).unwrap(), 300) < 0.2);
    let pca = cohort.pca(Options::default()).unwrap();
    assert!(between_populations(&pca, 300) > 0.9 && pca.remaining_regions.is_empty());
    assert!(
        pca.removed_regions.iter().all(|region| region.start.chromosome == 3)
            && !pca.variants.iter().any(|variant| (1305..1495).contains(variant))
    );
}

#[test]
fn whole_chromosomes_that_dominate_stay() {
    let mut cohort = Cohort::new(200, 2000, 0.0);
    cohort.samples.iter_mut().flat_map(|sample| sample.chunks_mut(200).take(4)).for_each(|chromosome| {
        let inherited = chromosome[0];
        chromosome.iter_mut().filter(|_| cohort.random.random_bool(0.5)).for_each(|dosage| *dosage = inherited);
    });
    let pca = cohort.pca(Options { pruning: None, max_kinship: None, ..Options::default() }).unwrap();
    assert!(pca.removed_regions.is_empty() && !pca.remaining_regions.is_empty());
}

#[test]
fn failed_samples_and_variants_are_set_aside_and_sparse_data_name_the_filter() {
    let mut cohort = Cohort::new(60, 2000, 0.05);
    cohort.samples.iter_mut().for_each(|sample| sample[..3].copy_from_slice(&[3, 0, 2]));
    cohort.samples[7][..1500].fill(3);
    let pca = cohort.pca(Options::default()).unwrap();
    assert_eq!((pca.roles[7], pca.removed.incomplete, pca.variants[0]), (Role::Incomplete, 1, 3));
    assert!((pca.scores[(7, 0)] / pca.scores[(4, 0)] - 1.0).abs() < 0.6 && pca.noise.significant == 2);
    cohort.lose_calls(0.4);
    assert!(matches!(cohort.pca(Options::default()), Err(Error::TooFewLeft { filter: Filter::VariantMissing, .. })));
}

#[test]
fn a_part_of_the_genome_with_its_own_history_places_each_population_where_the_whole_does() {
    let mut cohort = Cohort::new(300, 6000, 0.03);
    // In the first sixth, two of the three populations are alike.
    for sample in (0..300).step_by(3) {
        let shared = cohort.samples[(sample + 4) % 300][..1000].to_vec();
        cohort.samples[sample][..1000].copy_from_slice(&shared);
    }
    let pca = cohort.pca(Options::as_is()).unwrap();
    let all: Vec<Match> =
        pca.variants.iter().enumerate().map(|(feature, &row)| Match { row, feature, swapped: false }).collect();
    let project = |cohort: &Cohort, matches: &[Match]| {
        pca.model.project_genotypes(&cohort.source(), matches, Correction::Full, Resources::default()).unwrap().scores
    };
    let whole = project(&cohort, &all);
    let part = project(&cohort, &all[..1200]);
    for sample in &mut cohort.samples {
        sample[pca.variants[1200]..].fill(3);
    }
    assert!((project(&cohort, &all) - &part).norm_max() < 1e-3);
    for pc in 0..2 {
        for group in 0..3 {
            let mean = |scores: &Mat<f64>| scores.col_as_slice(pc).iter().skip(group).step_by(3).sum::<f64>() / 100.0;
            assert!((mean(&part) - mean(&whole)).abs() < 0.3, "{} and {}", mean(&part), mean(&whole));
        }
    }
}

#[test]
fn a_tie_with_the_first_pc_that_is_left_out_is_flagged() {
    // Three populations that are each other's likeness, with the variants in another order.
    let mut cohort = Cohort::new(300, 3000, 0.05);
    for sample in (0..300).step_by(3) {
        for (copy, turn) in [(sample + 1, 1000), (sample + 2, 2000)] {
            cohort.samples[copy] = cohort.samples[sample].clone();
            cohort.samples[copy].rotate_left(turn);
        }
    }
    for samples in [90, 300] {
        let whole = cohort.source();
        let source = Subset::of_samples(&whole, &Vec::from_iter(0..samples));
        let x = GenotypeMatrix::new(&source, Resources::default()).unwrap();
        assert_eq!(x.decompose(Some(1)).unwrap().near_ties(), [0]);
        assert_eq!(x.decompose(Some(2)).unwrap().near_ties(), [0]);
    }
}

#[test]
fn held_out_samples_do_not_shrink() {
    let cohort = Cohort::new(480, 5000, 0.004);
    let source = cohort.source();
    let [fitted, held] = [0..180, 180..480].map(|samples| Subset::of_samples(&source, &Vec::from_iter(samples)));
    let pca = CohortPca::new(&fitted, &cohort.loci(1), &Options::as_is(), Resources::default()).unwrap();
    let matches: Vec<Match> =
        pca.variants.iter().enumerate().map(|(feature, &row)| Match { row, feature, swapped: false }).collect();
    let means = |scores: &Mat<f64>| {
        [0, 1, 2].map(|group| {
            scores.col_as_slice(0).iter().skip(group).step_by(3).sum::<f64>() * 3.0 / scores.nrows() as f64
        })
    };
    let slope = |correction| {
        let (own, new) = (
            means(&pca.scores),
            means(&pca.model.project_genotypes(&held, &matches, correction, Resources::default()).unwrap().scores),
        );
        (0..3).map(|group| own[group] * new[group]).sum::<f64>() / own.iter().map(|mean| mean * mean).sum::<f64>()
    };
    assert!(
        slope(Correction::None) < 0.7 && (slope(Correction::Full) - 1.0).abs() < 0.1,
        "{}",
        slope(Correction::Full)
    );
    assert_eq!(pca.noise.significant, 2);
}
