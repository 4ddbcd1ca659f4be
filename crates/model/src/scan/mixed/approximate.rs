//! gᵀH⁻¹r exactly, and gᵀH⁻¹g from the leading directions of K and a constant for the rest.

use std::sync::OnceLock;

use eigene_linalg::genotype::{BySample, CallCounts, GenotypeBlock, Operand, Plane, Rounding};
use eigene_linalg::{Mat, single};

use super::{Mixed, Scores, sums_sq};
use crate::scan::polygenic::{LeftOut, Woodbury, gram_in};

/// It leaves an error of about one part in ten thousand.
const ROUNDING: Rounding = Rounding::Slices(2);

/// H is taken as I/κ + γ·F·Fᵀ, where F may have no column.
pub(super) struct Approximate {
    covariates: usize,
    scales: Vec<f64>,
    /// The basis of the covariates, each trait's H⁻¹r, and F, over the tested samples.
    columns: Mat<f32>,
    /// For each trait, κ and the inverse of I + κγ·F·Fᵀ.
    inverses: Vec<(f64, Woodbury)>,
    has_weights: bool,
    packed: OnceLock<Packed>,
}

/// What packed calls are multiplied by.
struct Packed {
    /// The columns times S, and then the weights if there are any.
    columns: BySample,
    weights: Option<Weights>,
}

struct Weights {
    values: Mat<f64>,
    total: f64,
    operand: Operand,
}

impl Approximate {
    pub fn new(mixed: &Mixed, part: usize) -> Self {
        let Mixed { relationships, fits, in_cohort, space, tested, tested_space, .. } = mixed;
        let of_cohort = relationships.form.factor(part, relationships.samples.len());
        let factor = Mat::from_fn(in_cohort.len(), of_cohort.ncols(), |i, j| of_cohort[(in_cohort[i], j)]);
        let gram = if factor.ncols() == 0 { Mat::new() } else { gram_in(space, factor.as_ref()) };

        let covariates = tested_space.basis.ncols();
        let mut columns = Mat::zeros(tested.len(), covariates + fits.len() + factor.ncols());
        let (mut basis, mut rest) = columns.split_at_col_mut(covariates);
        basis.copy_from(single::narrow(tested_space.basis.as_ref()));
        for (row, &sample) in tested.iter().enumerate() {
            for (j, fit) in fits.iter().enumerate() {
                rest[(row, j)] = fit.left_out[part].values[sample];
            }
        }
        for j in 0..factor.ncols() {
            for (row, &sample) in tested.iter().enumerate() {
                rest[(row, fits.len() + j)] = factor[(sample, j)];
            }
        }
        let along = single::product(basis.as_ref().transpose(), rest.as_ref());
        single::add_product(rest, basis.as_ref(), along.as_ref(), -1.0);

        let inverse_of = |fit: &LeftOut| (fit.attenuation, Woodbury::new(&gram, fit.attenuation * fit.ratio));
        Self {
            covariates,
            scales: tested_space.scales.clone(),
            columns,
            inverses: fits.iter().map(|fit| inverse_of(&fit.left_out[part])).collect(),
            has_weights: mixed.strata.is_some(),
            packed: OnceLock::new(),
        }
    }

    fn pack(&self) -> Packed {
        let (samples, count) = self.columns.shape();
        let mut columns = Mat::from_fn(samples, count + usize::from(self.has_weights), |i, j| {
            self.scales[i] * if j < count { self.columns[(i, j)].into() } else { self.scales[i] }
        });
        let weights = self.has_weights.then(|| {
            let mut values = columns.subcols(count, 1).to_owned();
            let operand = Operand::new(&mut values, ROUNDING);
            Weights { total: values.sum(), values, operand }
        });
        Packed { columns: BySample::new(&mut columns, ROUNDING), weights }
    }

    pub fn of_calls(&self, block: &GenotypeBlock, counts: &[CallCounts]) -> Scores {
        let packed = self.packed.get_or_init(|| self.pack());
        let products = block.centred_product(counts, &packed.columns);
        let of_hets = packed.weights.as_ref().map(|weights| (weights, block.product(Plane::Het, &weights.operand)));
        let mut missing = Vec::new();
        let mut variations = Vec::new();
        // For a call g and any mean m, (g − m)² = (2 − 2m)(g − m) + m(2 − m), less 1 for a heterozygote.
        for (variant, counts) in counts.iter().enumerate() {
            let mean = 2.0 * counts.alt_frequency();
            let Some((weights, of_hets)) = &of_hets else {
                variations.push(mean * (2.0 - mean) * f64::from(counts.called()) - f64::from(counts.het));
                continue;
            };
            block.row(variant).missing_samples(&mut missing);
            let called =
                weights.total - missing.iter().map(|&sample| weights.values[(sample as usize, 0)]).sum::<f64>();
            let centred = products[(variant, self.columns.ncols())];
            variations.push((2.0 - 2.0 * mean) * centred + mean * (2.0 - mean) * called - of_hets[(variant, 0)]);
        }
        self.scores(&products, variations)
    }

    /// `centred` has a column for each variant.
    pub fn of_dosages(&self, centred: &Mat<f32>) -> Scores {
        let products = single::product(self.columns.transpose(), centred.as_ref());
        self.scores(&single::widen(products.transpose()), sums_sq(centred))
    }

    /// `products` is variants × columns.
    fn scores(&self, products: &Mat<f64>, variations: Vec<f64>) -> Scores {
        let traits = self.inverses.len();
        let by_covariates = |variant: usize| products.row(variant).subcols(0, self.covariates).squared_norm_l2();
        let adjusted: Vec<f64> =
            (0..products.nrows()).map(|variant| variations[variant] - by_covariates(variant)).collect();
        let information = Mat::from_fn(products.nrows(), traits, |variant, place| {
            let (attenuation, inverse) = &self.inverses[place];
            let along = (self.covariates + traits..self.columns.ncols()).map(|j| products[(variant, j)]).collect();
            attenuation * (adjusted[variant] - inverse.taken(along))
        });
        Scores { variations, adjusted, sums: products.subcols(self.covariates, traits).to_owned(), information }
    }
}
