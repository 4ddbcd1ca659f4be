//! The fit of the covariates alone, which is all that the test of a variant needs of the samples.

use eigene_linalg::genotype::{GenotypeBlock, Ploidy, SampleSet, Sex};
use eigene_linalg::{Mat, Orthonormal};

use super::association::{Association, Moments, Note};
use super::dosages::Dosages;
use super::linear::Linear;
use super::logistic::Logistic;
use super::phenotypes::Phenotypes;
use super::traits::TraitKind;

/// The fitted null model of some traits that share their samples, for variants of one ploidy.
pub struct NullModel {
    samples: Vec<usize>,
    /// The same samples for packed calls, unless they are all.
    subset: Option<SampleSet>,
    fit: Fit,
    /// What an effect on the scale of 0 to 2 is multiplied by to be that of one allele.
    per_allele: f64,
    /// For each of its samples, whether that has one copy. Empty on an autosome.
    single: Vec<bool>,
    /// On X and Z, those with one copy among all the samples.
    single_set: Option<SampleSet>,
}

enum Fit {
    Linear(Linear),
    Logistic(Logistic),
    /// Next to no sample has the chromosome.
    Impossible {
        traits: usize,
    },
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

impl NullModel {
    /// Fits the covariates to one case/control trait, or to quantitative traits with the same samples.
    ///
    /// On X and Z, sex is a covariate and samples of unknown sex are left out, unless that is all of them.
    /// On Y and W, only those who are known to have one are used.
    pub fn fit(phenotypes: &Phenotypes, traits: &[usize], ploidy: Ploidy) -> Self {
        let traits: Vec<_> = traits.iter().map(|&place| &phenotypes.traits()[place]).collect();
        let sexes = phenotypes.sexes();
        let knows_sexes = sexes.iter().any(Option::is_some);
        let is_used = |sample: usize| match ploidy {
            _ if traits[0].values[sample].is_nan() => false,
            Ploidy::X | Ploidy::Z => sexes[sample].is_some() || !knows_sexes,
            Ploidy::Y | Ploidy::W => phenotypes.has_one_copy(sample, ploidy),
            Ploidy::Diploid | Ploidy::Haploid => true,
        };
        let used: Vec<bool> = (0..phenotypes.samples()).map(is_used).collect();
        let samples: Vec<usize> = (0..used.len()).filter(|&sample| used[sample]).collect();

        let given = phenotypes.covariates();
        let columns = given.ncols() + usize::from(ploidy.is_mixed());
        let covariates = Mat::from_fn(samples.len(), columns, |i, j| {
            if j < given.ncols() { given[(samples[i], j)] } else { f64::from(sexes[samples[i]] == Some(Sex::Male)) }
        });
        let basis = || Orthonormal::new(covariates).basis;
        let values = Mat::from_fn(samples.len(), traits.len(), |i, j| traits[j].values[samples[i]]);
        let fit = match traits[0].kind {
            _ if samples.len() < 2 => Fit::Impossible { traits: traits.len() },
            TraitKind::Quantitative => Fit::Linear(Linear::new(&basis(), values)),
            TraitKind::Binary { .. } => Fit::Logistic(Logistic::new(basis(), values.col_as_slice(0))),
        };
        let per_allele = if ploidy.is_single() { 2.0 } else { 1.0 };
        let subset = (samples.len() < used.len()).then(|| SampleSet::new(&used));
        let is_single: Vec<bool> =
            (0..used.len()).map(|sample| used[sample] && phenotypes.has_one_copy(sample, ploidy)).collect();
        let has_single = is_single.contains(&true);
        let single = samples.iter().filter(|_| has_single).map(|&sample| is_single[sample]).collect();
        let single_set = (has_single && ploidy.is_mixed()).then(|| SampleSet::new(&is_single));
        Self { samples, subset, fit, per_allele, single, single_set }
    }

    /// The number of traits.
    pub(super) fn traits(&self) -> usize {
        match &self.fit {
            Fit::Linear(linear) => linear.traits(),
            Fit::Logistic(_) => 1,
            Fit::Impossible { traits } => *traits,
        }
    }

    /// Whether it can work on packed calls.
    pub(super) fn takes_calls(&self) -> bool {
        matches!(self.fit, Fit::Linear(_))
    }

    /// Each trait's results for a block of calls over all the samples, if it [takes calls](Self::takes_calls).
    pub(super) fn test_calls(&self, block: &GenotypeBlock, scratch: &mut GenotypeBlock) -> Vec<Vec<Association>> {
        let Fit::Linear(linear) = &self.fit else { return Vec::new() };
        let mut results = match &self.subset {
            Some(subset) => {
                subset.copy(block, scratch);
                linear.test_calls(scratch)
            }
            None => linear.test_calls(block),
        };
        if let Some(single) = &self.single_set {
            single.copy(block, scratch);
            for (variant, row) in scratch.rows().enumerate() {
                let Moments { called, sum, .. } = Moments::of_calls(row.counts());
                results.iter_mut().for_each(|of_trait| of_trait[variant].count_once(called, sum));
            }
        }
        self.for_one_allele(results)
    }

    /// The same for dosages, a row of `width` samples for each variant.
    pub(super) fn test_dosages(&self, rows: &[f32], width: usize, least_quality: f64) -> Vec<Vec<Association>> {
        let mut dosages = Dosages::new(rows, width, &self.samples);
        let singles = dosages.count_single(&self.single);
        let mut results = match &self.fit {
            Fit::Linear(linear) => linear.test_dosages(&dosages, least_quality),
            Fit::Impossible { traits } => {
                vec![dosages.moments.iter().map(|moments| moments.untested(Note::TooFewCalls)).collect(); *traits]
            }
            Fit::Logistic(logistic) => vec![logistic.test(&dosages, least_quality)],
        };
        for (variant, sum) in singles.into_iter().enumerate() {
            results.iter_mut().for_each(|of_trait| of_trait[variant].count_once(dosages.moments[variant].single, sum));
        }
        self.for_one_allele(results)
    }

    fn for_one_allele(&self, mut results: Vec<Vec<Association>>) -> Vec<Vec<Association>> {
        for result in results.iter_mut().flatten() {
            result.beta *= self.per_allele;
            result.std_error *= self.per_allele;
        }
        results
    }
}
