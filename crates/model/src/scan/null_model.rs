//! The fit of the covariates alone, which is all that the test of a variant needs of the samples.

use eigene_linalg::genotype::{CallCounts, GenotypeBlock, Ploidy, SampleSet, Sex};
use eigene_linalg::{Mat, Orthonormal};

use super::Scan;
use super::calls::{Calls, Values};
use super::checker::{Checker, Equilibrium};
use super::collector::{Collector, Judge, Results};
use super::dosages::Dosages;
use super::linear::Linear;
use super::logistic::Logistic;
use super::mixed::{LeftOutModel, Mixed};
use super::moments::{Moments, Sums};
use super::phenotypes::Phenotypes;
use super::residuals;
use super::rules::Tails;
use super::shape::Shape;
use super::traits::TraitKind;
use crate::error::Error;

/// The fitted null model of some traits that share their samples, for variants of one ploidy.
pub(super) struct NullModel<'a> {
    samples: Vec<usize>,
    /// The same samples for packed calls, unless they are all.
    subset: Option<SampleSet>,
    fit: Fit<'a>,
    judge: Judge,
    tails: Tails,
    /// Those of its samples that have one copy, if any have.
    single: Option<Single>,
}

/// The same for one part of the genome, which makes a difference only to a mixed model.
pub(super) struct PartModel<'a> {
    null: &'a NullModel<'a>,
    mixed: Option<LeftOutModel<'a>>,
}

enum Fit<'a> {
    Linear(Linear),
    Logistic(Logistic),
    Mixed(Mixed<'a>),
    /// Next to no sample has the chromosome, or no test is wanted.
    None,
}

/// The same samples, for dosages and for packed calls.
struct Single {
    flags: Vec<bool>,
    set: SampleSet,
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

impl<'a> NullModel<'a> {
    /// Fits the covariates to one case/control trait, or to quantitative traits with the same samples.
    ///
    /// On X and Z, sex is a covariate and samples of unknown sex are left out, unless that is all of them.
    /// On Y and W, only those who are known to have one are used.
    pub fn fit(scan: &Scan<'a>, traits: &[usize], ploidy: Ploidy) -> Self {
        let Scan { phenotypes, rules, .. } = scan;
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
        let mixed = || Mixed::new(scan.mixed?.polygenic, phenotypes, traits, &samples, basis.as_ref(), rules.tails);
        let fit = if !can_fit || rules.checks_only {
            Fit::None
        } else if let Some(mixed) = mixed() {
            Fit::Mixed(mixed)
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

    /// The model for the variants of one part of the genome.
    pub fn for_part(&self, part: usize) -> Result<PartModel<'_>, Error> {
        let mixed = if let Fit::Mixed(mixed) = &self.fit { Some(mixed.leave_out(part)?) } else { None };
        Ok(PartModel { null: self, mixed })
    }

    fn shapes_for_tails(&self) -> &[Option<Shape>] {
        if self.tails == Tails::Own { &self.judge.shapes } else { &[] }
    }
}

impl PartModel<'_> {
    /// Whether each variant takes a solve with all the samples.
    pub fn is_exact(&self) -> bool {
        matches!(&self.null.fit, Fit::Mixed(mixed) if mixed.is_exact())
    }

    /// Whether it can work on packed calls.
    pub fn takes_calls(&self) -> bool {
        !matches!(self.null.fit, Fit::Logistic(_)) && !self.is_exact()
    }

    /// The results for a block of calls over all the samples, if it [takes calls](Self::takes_calls).
    pub fn test_calls(&self, whole: &GenotypeBlock, scratch: &mut GenotypeBlock) -> Results {
        let null = self.null;
        let block = match &null.subset {
            Some(subset) => {
                subset.copy(whole, scratch);
                scratch
            }
            None => whole,
        };
        let counts: Vec<CallCounts> = block.rows().map(|row| row.counts()).collect();
        let mixed = self.mixed.as_ref().and_then(|mixed| mixed.begin_calls(block, &counts));
        let mut linear = match &null.fit {
            Fit::Linear(linear) => Some(linear.begin_calls(block, null.shapes_for_tails())),
            Fit::Logistic(_) | Fit::Mixed(_) | Fit::None => None,
        };
        let mut collector = Collector::new(&null.judge, block.variants());
        let mut missing = Vec::new();
        for (variant, (row, counts)) in block.rows().zip(counts).enumerate() {
            missing.clear();
            if counts.missing > 0 {
                row.missing_samples(&mut missing);
            }
            let mut moments = Moments::of_calls(counts);
            if let Some(single) = &null.single {
                moments.single = Sums::of_calls(single.set.counts_in(row));
            }
            let calls = Calls { moments, missing: &missing, values: Values::Packed(row) };
            collector.add(&calls, |results| {
                if let Some(linear) = &mut linear {
                    linear.test(variant, &calls, results);
                } else if let Some(mixed) = &mixed {
                    mixed.test(variant, &calls, results);
                }
            });
        }
        collector.results
    }

    /// The same for dosages, a row of `width` samples for each variant.
    pub fn test_dosages(&self, rows: &[f32], width: usize, dosages: &mut Dosages) -> Results {
        let null = self.null;
        dosages.load(rows, width, &null.samples);
        if let Some(single) = &null.single {
            for (variant, moments) in dosages.moments.iter_mut().enumerate() {
                let values = dosages.values.col_as_slice(variant);
                moments.single = Sums::of_samples(values, &single.flags, &dosages.missing[variant]);
            }
        }
        let mut collector = Collector::new(&null.judge, dosages.moments.len());
        let variants = (0..dosages.moments.len()).map(|variant| (variant, dosages.calls(variant)));
        match (&null.fit, &self.mixed) {
            (_, Some(mixed)) => {
                let batch = mixed.begin_dosages(dosages);
                for (variant, calls) in variants {
                    collector.add(&calls, |results| batch.test(variant, &calls, results));
                }
            }
            (Fit::Linear(linear), None) => {
                let mut batch = linear.begin_dosages(dosages, null.shapes_for_tails());
                for (variant, calls) in variants {
                    collector.add(&calls, |results| batch.test(variant, &calls, results));
                }
            }
            (Fit::Logistic(logistic), None) => {
                let mut batch = logistic.begin(dosages);
                for (variant, calls) in variants {
                    collector.add(&calls, |results| results[0] = batch.test(variant));
                }
            }
            (Fit::Mixed(_) | Fit::None, None) => {
                for (_, calls) in variants {
                    collector.add(&calls, |_| {});
                }
            }
        }
        collector.results
    }
}
