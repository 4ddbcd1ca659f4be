//! Traits that share their samples, prepared for variants of one ploidy.

use eigene_linalg::genotype::{GenotypeBlock, SampleSet};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Mat, Orthonormal};

use super::association::{Association, Moments};
use super::linear::Linear;
use super::logistic::Logistic;
use super::{Ploidy, Scan, TraitKind};

pub(super) struct Group {
    samples: Vec<usize>,
    /// The same samples for packed calls, unless they are all.
    subset: Option<SampleSet>,
    model: Model,
    /// What an effect on the scale of 0 to 2 is multiplied by to be that of one allele.
    per_allele: f64,
}

enum Model {
    Linear(Linear),
    Logistic(Logistic),
}

/// A batch of variants over a group's samples.
pub(super) struct Dosages {
    /// Samples × variants, with 0 where a dosage is missing.
    pub values: Mat<f64>,
    pub missing: Vec<Vec<u32>>,
    pub moments: Vec<Moments>,
}

impl Group {
    pub fn new(scan: &Scan, members: &[usize], ploidy: Ploidy) -> Self {
        let first = &scan.traits[members[0]];
        let sex = |sample: usize| scan.is_male.as_ref().map(|sexes| sexes[sample]);
        let is_used = |sample: usize| match ploidy {
            _ if first.values[sample].is_nan() => false,
            Ploidy::X => sex(sample) != Some(None),
            Ploidy::Y => sex(sample) != Some(Some(false)),
            Ploidy::Diploid | Ploidy::Haploid => true,
        };
        let used: Vec<bool> = (0..first.values.len()).map(is_used).collect();
        let samples: Vec<usize> = (0..used.len()).filter(|&sample| used[sample]).collect();

        let given = scan.covariates.ncols();
        let entry = |i: usize, j: usize| {
            if j < given { scan.covariates[(samples[i], j)] } else { f64::from(sex(samples[i]) == Some(Some(true))) }
        };
        let basis =
            Orthonormal::new(Mat::from_fn(samples.len(), given + usize::from(ploidy == Ploidy::X), entry)).basis;
        let values = Mat::from_fn(samples.len(), members.len(), |i, j| scan.traits[members[j]].values[samples[i]]);
        let model = match first.kind {
            TraitKind::Quantitative => Model::Linear(Linear::new(&basis, values, scan.least_quality)),
            TraitKind::Binary { .. } => {
                Model::Logistic(Logistic::new(basis, values.col_as_slice(0), scan.least_quality))
            }
        };
        let per_allele = if matches!(ploidy, Ploidy::Y | Ploidy::Haploid) { 2.0 } else { 1.0 };
        Self { subset: (samples.len() < used.len()).then(|| SampleSet::new(&used)), samples, model, per_allele }
    }

    pub fn traits(&self) -> usize {
        match &self.model {
            Model::Linear(linear) => linear.traits(),
            Model::Logistic(_) => 1,
        }
    }

    /// Whether it can work on packed calls.
    pub fn takes_calls(&self) -> bool {
        matches!(self.model, Model::Linear(_))
    }

    /// Each trait's results for a block of calls over all the samples.
    pub fn test_calls(&self, block: &GenotypeBlock, scratch: &mut GenotypeBlock) -> Vec<Vec<Association>> {
        let Model::Linear(linear) = &self.model else { return Vec::new() };
        if let Some(subset) = &self.subset {
            subset.copy(block, scratch);
        }
        self.rescaled(linear.test_calls(if self.subset.is_some() { scratch } else { block }))
    }

    /// The same for dosages, a row of `width` samples for each variant.
    pub fn test_dosages(&self, rows: &[f32], width: usize) -> Vec<Vec<Association>> {
        let mut dosages = Dosages {
            values: Mat::zeros(self.samples.len(), rows.len() / width),
            missing: Vec::new(),
            moments: Vec::new(),
        };
        vectorized(
            #[inline(always)]
            || {
                for (variant, row) in rows.chunks(width).enumerate() {
                    let (values, mut missing) = (dosages.values.col_as_slice_mut(variant), Vec::new());
                    match self.subset {
                        None => values.iter_mut().zip(row).for_each(|(value, &dosage)| *value = dosage.into()),
                        Some(_) => values
                            .iter_mut()
                            .zip(&self.samples)
                            .for_each(|(value, &sample)| *value = row[sample].into()),
                    }
                    take_missing(values, &mut missing);
                    dosages.moments.push(Moments::of_dosages(values, missing.len()));
                    dosages.missing.push(missing);
                }
            },
        );
        self.rescaled(match &self.model {
            Model::Linear(linear) => linear.test_dosages(&dosages),
            Model::Logistic(logistic) => vec![logistic.test(&dosages)],
        })
    }

    fn rescaled(&self, mut results: Vec<Vec<Association>>) -> Vec<Vec<Association>> {
        for result in results.iter_mut().flatten() {
            result.beta *= self.per_allele;
            result.std_error *= self.per_allele;
        }
        results
    }
}

/// Lists the places of NaN, and sets them to 0. A branch on each value could not be predicted.
#[inline(always)]
fn take_missing(values: &mut [f64], missing: &mut Vec<u32>) {
    for (part, start) in values.chunks_mut(64).zip((0..).step_by(64)) {
        let mut mask = 0u64;
        for (place, value) in part.iter().enumerate() {
            mask |= u64::from(value.is_nan()) << place;
        }
        while mask != 0 {
            part[mask.trailing_zeros() as usize] = 0.0;
            missing.push(start + mask.trailing_zeros());
            mask &= mask - 1;
        }
    }
}
