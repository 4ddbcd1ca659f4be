//! The fit of the covariates alone, which is all that the test of a variant needs of the samples.

use eigene_linalg::genotype::{GenotypeBlock, Ploidy, SampleSet, Sex};
use eigene_linalg::{Mat, Orthonormal};

use super::calls::{Calls, Values};
use super::checker::{Checker, Equilibrium};
use super::collector::{Collector, Judge, Results};
use super::dosages::Dosages;
use super::linear::Linear;
use super::logistic::Logistic;
use super::moments::{Moments, Sums};
use super::phenotypes::Phenotypes;
use super::residuals;
use super::rules::{Rules, Tails};
use super::shape::Shape;
use super::traits::TraitKind;

/// The fitted null model of some traits that share their samples, for variants of one ploidy.
pub struct NullModel {
    samples: Vec<usize>,
    /// The same samples for packed calls, unless they are all.
    subset: Option<SampleSet>,
    fit: Fit,
    judge: Judge,
    tails: Tails,
    /// Those of its samples that have one copy, if any have.
    single: Option<Single>,
}

enum Fit {
    Linear(Linear),
    Logistic(Logistic),
    /// Next to no sample has the chromosome, or no test is wanted.
    None,
}

/// The same samples, for dosages and for packed calls.
struct Single {
    flags: Vec<bool>,
    set: SampleSet,
}

/// The null models of a scan. They may differ from one part of the genome to another, as they do
/// between X and the autosomes, or where a mixed model leaves the tested chromosome out.
pub trait NullModels: Sync {
    /// The traits, and the samples that have them.
    fn phenotypes(&self) -> &Phenotypes;

    /// The number of variants.
    fn variants(&self) -> usize;

    /// Any number that a variant shares with just those that have the same null models.
    fn part_of(&self, variant: usize) -> usize;

    /// The null model of some traits, which share their samples, in the part where `variant` lies.
    fn fit(&self, variant: usize, traits: &[usize]) -> NullModel;
}

/// The samples that can be tested, among those that have a trait with these `values`.
fn usable_samples(phenotypes: &Phenotypes, values: &[f64], ploidy: Ploidy) -> Vec<bool> {
    let sexes = phenotypes.sexes();
    let knows_sexes = sexes.iter().any(Option::is_some);
    let is_usable = |sample: usize| match ploidy {
        _ if values[sample].is_nan() => false,
        Ploidy::X | Ploidy::Z => sexes[sample].is_some() || !knows_sexes,
        Ploidy::Y | Ploidy::W => phenotypes.has_one_copy(sample, ploidy),
        Ploidy::Diploid | Ploidy::Haploid => true,
    };
    (0..phenotypes.samples()).map(is_usable).collect()
}

/// An orthonormal basis of the covariates of `samples`.
fn covariate_basis(phenotypes: &Phenotypes, samples: &[usize], ploidy: Ploidy) -> Mat<f64> {
    let given = phenotypes.covariates();
    let is_male = |sample: usize| phenotypes.sexes()[sample] == Some(Sex::Male);
    let covariates = Mat::from_fn(samples.len(), given.ncols() + usize::from(ploidy.is_mixed()), |i, j| {
        if j < given.ncols() { given[(samples[i], j)] } else { f64::from(is_male(samples[i])) }
    });
    Orthonormal::new(covariates).basis
}

impl NullModel {
    /// Fits the covariates to one case/control trait, or to quantitative traits with the same samples.
    ///
    /// On X and Z, sex is a covariate and samples of unknown sex are left out, unless that is all of them.
    /// On Y and W, only those who are known to have one are used.
    pub fn fit(phenotypes: &Phenotypes, traits: &[usize], ploidy: Ploidy, rules: &Rules) -> Self {
        let scanned: Vec<_> = traits.iter().map(|&place| &phenotypes.traits()[place]).collect();
        let used = usable_samples(phenotypes, &scanned[0].values, ploidy);
        let samples: Vec<usize> = (0..used.len()).filter(|&sample| used[sample]).collect();
        let is_single: Vec<bool> = samples.iter().map(|&sample| phenotypes.has_one_copy(sample, ploidy)).collect();
        let can_fit = samples.len() >= 2;
        let basis = if can_fit { covariate_basis(phenotypes, &samples, ploidy) } else { Mat::zeros(samples.len(), 0) };
        let values = Mat::from_fn(samples.len(), traits.len(), |i, j| scanned[j].values[samples[i]]);
        let residuals = residuals::after_least_squares(&basis, values.clone());
        let is_binary = scanned[0].kind != TraitKind::Quantitative;

        let mut checker = Checker::new(rules.limits, rules.least_quality, &residuals);
        if rules.limits.equilibrium_p.is_some() {
            let mut diploid = used.clone();
            for (&sample, &is_single) in samples.iter().zip(&is_single) {
                diploid[sample] = !is_single;
            }
            let controls = (0..samples.len()).map(|i| values[(i, 0)] == 0.0 && !is_single[i]);
            checker.equilibrium = rules.panel.usual_range(ploidy, &SampleSet::new(&diploid)).map(|usual| Equilibrium {
                usual,
                basis: basis.clone(),
                controls: is_binary.then(|| controls.collect()),
            });
        }
        let judge = Judge {
            covariates: basis.ncols(),
            checker,
            shapes: residuals::shapes(basis.as_ref(), &residuals),
            describes: rules.describes && traits[0] == 0,
            per_allele: if ploidy.is_single() { 2.0 } else { 1.0 },
        };
        let fit = if !can_fit || rules.checks_only {
            Fit::None
        } else if is_binary {
            Fit::Logistic(Logistic::new(basis, values.col_as_slice(0)))
        } else {
            Fit::Linear(Linear::new(&basis, &residuals))
        };
        Self {
            subset: (samples.len() < used.len()).then(|| SampleSet::new(&used)),
            samples,
            fit,
            judge,
            tails: rules.tails,
            single: is_single.contains(&true).then(|| Single { set: SampleSet::new(&is_single), flags: is_single }),
        }
    }

    /// Whether it can work on packed calls.
    pub(super) fn takes_calls(&self) -> bool {
        !matches!(self.fit, Fit::Logistic(_))
    }

    fn shapes_for_tails(&self) -> &[Option<Shape>] {
        if self.tails == Tails::Own { &self.judge.shapes } else { &[] }
    }

    /// The results for a block of calls over all the samples, if it [takes calls](Self::takes_calls).
    pub(super) fn test_calls(&self, whole: &GenotypeBlock, scratch: &mut GenotypeBlock) -> Results {
        let block = match &self.subset {
            Some(subset) => {
                subset.copy(whole, scratch);
                scratch
            }
            None => whole,
        };
        let mut linear = match &self.fit {
            Fit::Linear(linear) => Some(linear.begin_calls(block, self.shapes_for_tails())),
            Fit::Logistic(_) | Fit::None => None,
        };
        let mut collector = Collector::new(&self.judge, block.variants());
        let mut missing = Vec::new();
        for (variant, row) in block.rows().enumerate() {
            let counts = row.counts();
            missing.clear();
            if counts.missing > 0 {
                row.missing_samples(&mut missing);
            }
            let mut moments = Moments::of_calls(counts);
            if let Some(single) = &self.single {
                moments.single = Sums::of_calls(single.set.counts_in(row));
            }
            let calls = Calls { moments, missing: &missing, values: Values::Packed(row) };
            collector.add(&calls, |results| {
                if let Some(linear) = &mut linear {
                    linear.test(variant, &calls, results);
                }
            });
        }
        collector.results
    }

    /// The same for dosages, a row of `width` samples for each variant.
    pub(super) fn test_dosages(&self, rows: &[f32], width: usize, dosages: &mut Dosages) -> Results {
        dosages.load(rows, width, &self.samples);
        if let Some(single) = &self.single {
            for (variant, moments) in dosages.moments.iter_mut().enumerate() {
                let values = dosages.values.col_as_slice(variant);
                moments.single = Sums::of_samples(values, &single.flags, &dosages.missing[variant]);
            }
        }
        let mut collector = Collector::new(&self.judge, dosages.moments.len());
        let variants = (0..dosages.moments.len()).map(|variant| (variant, dosages.calls(variant)));
        match &self.fit {
            Fit::Linear(linear) => {
                let mut batch = linear.begin_dosages(dosages, self.shapes_for_tails());
                for (variant, calls) in variants {
                    collector.add(&calls, |results| batch.test(variant, &calls, results));
                }
            }
            Fit::Logistic(logistic) => {
                let mut batch = logistic.begin(dosages);
                for (variant, calls) in variants {
                    collector.add(&calls, |results| results[0] = batch.test(variant));
                }
            }
            Fit::None => {
                for (_, calls) in variants {
                    collector.add(&calls, |_| {});
                }
            }
        }
        collector.results
    }
}
