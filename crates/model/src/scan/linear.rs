//! Least squares at each variant, from one product and a small downdate.
//!
//! Let A = [Q, Y], where Q is an orthonormal basis of the covariates and Y the traits less their fit
//! on Q. A variant g enters only through gᵀA, gᵀg, and the rows of A where it has no call. Taking
//! those rows out of AᵀA gives the normal equations over exactly the called samples.

use eigene_linalg::dense::{self, add_scaled, dot, product, serial_product};
use eigene_linalg::genotype::{GenotypeBlock, Operand, Plane};
use eigene_linalg::simd::{prefetch, vectorized};
use eigene_linalg::{Cholesky, Mat, MatMut, MatRef, RowMatrix};

use super::association::{Association, COLLINEAR, Note};
use super::calls::Calls;
use super::dosages::Dosages;
use super::shape::{Score, Shape};
use crate::distribution::StudentT;

/// Rows of A gathered for one product, so that they stay in the cache.
const GATHERED: usize = 256;
/// Traits are rounded to 31 bits. They are orthogonal to the covariates, so rounding those to this share of
/// their norm moves β by no more than that share of its standard error.
const COVARIATE_ROUNDING: f64 = 3e-7;
/// Less than this share of a trait's sum of squares is rounding.
const ROUNDING: f64 = 1e-12;

pub(super) struct Linear {
    covariates: usize,
    /// A, rounded so that the packed product is exact for it.
    rows: RowMatrix,
    operand: Operand,
    whole: Normal,
}

/// The normal equations of the covariates alone, over some samples.
#[derive(Clone)]
struct Normal {
    /// A row for each covariate: its products with all the columns of A.
    products: Vec<f64>,
    /// Each trait's sum of squares.
    sum_sq: Vec<f64>,
    cholesky: Cholesky,
    /// For each trait, L⁻¹Qᵀy.
    effects: Vec<f64>,
}

impl Normal {
    #[inline(always)]
    fn solve(&mut self, covariates: usize) {
        let width = covariates + self.sum_sq.len();
        self.cholesky.factor(covariates, COLLINEAR, |i, j| self.products[i * width + j]);
        self.effects.resize(self.sum_sq.len() * covariates, 0.0);
        for (own, effects) in self.effects.chunks_mut(covariates.max(1)).enumerate() {
            effects
                .iter_mut()
                .enumerate()
                .for_each(|(i, effect)| *effect = self.products[i * width + covariates + own]);
            self.cholesky.solve_lower(effects);
        }
    }
}

/// Some variants on their way through the model.
pub(super) struct LinearBatch<'a> {
    model: &'a Linear,
    /// For each trait, the shape from which its tails are taken, if not from Student's t.
    shapes: &'a [Option<Shape>],
    /// GᵀA, variants × columns.
    products: Mat<f64>,
    /// The normal equations over the samples that the latest variant has calls for.
    called: Normal,
    gathered: Vec<f64>,
    lost: Vec<f64>,
    crossed: Vec<f64>,
}

impl Linear {
    /// `traits` are already orthogonal to the orthonormal `basis`.
    pub fn new(basis: &Mat<f64>, traits: &Mat<f64>) -> Self {
        let covariates = basis.ncols();
        let mut a = Mat::from_fn(basis.nrows(), covariates + traits.ncols(), |i, j| {
            if j < covariates { basis[(i, j)] } else { traits[(i, j - covariates)] }
        });
        let operand = Operand::round_each(&mut a, |j| if j < covariates { COVARIATE_ROUNDING } else { 0.0 });
        let products = product(a.transpose(), a.subcols(0, covariates));
        let mut whole = Normal {
            products: products.col_iter().flat_map(|column| column.iter().copied()).collect(),
            sum_sq: (covariates..a.ncols()).map(|j| dot(a.col_as_slice(j), a.col_as_slice(j))).collect(),
            cholesky: Cholesky::default(),
            effects: Vec::new(),
        };
        whole.solve(covariates);
        Self { covariates, rows: a.as_ref().into(), operand, whole }
    }

    pub fn begin_calls<'a>(&'a self, block: &GenotypeBlock, shapes: &'a [Option<Shape>]) -> LinearBatch<'a> {
        self.begin(block.product(Plane::Dosage, &self.operand), shapes)
    }

    pub fn begin_dosages<'a>(&'a self, dosages: &Dosages, shapes: &'a [Option<Shape>]) -> LinearBatch<'a> {
        let mut products = Mat::zeros(self.rows.ncols(), dosages.moments.len());
        serial_product(products.as_mut(), self.rows.view().transpose(), dosages.values.as_ref());
        self.begin(products.transpose().to_owned(), shapes)
    }

    fn begin<'a>(&'a self, products: Mat<f64>, shapes: &'a [Option<Shape>]) -> LinearBatch<'a> {
        LinearBatch {
            model: self,
            shapes,
            products,
            called: self.whole.clone(),
            gathered: Vec::new(),
            lost: vec![0.0; self.whole.products.len()],
            crossed: Vec::new(),
        }
    }
}

impl LinearBatch<'_> {
    /// Makes `called` the normal equations without the `missing` samples.
    #[inline(always)]
    fn downdate(&mut self, missing: &[u32]) {
        let Self { model, called, gathered, lost, .. } = self;
        let width = model.rows.ncols();
        let covariates = model.covariates;
        called.products.copy_from_slice(&model.whole.products);
        called.sum_sq.copy_from_slice(&model.whole.sum_sq);
        for samples in missing.chunks(GATHERED) {
            for row in samples.iter().map(|&sample| model.rows.row(sample as usize)) {
                row.iter().step_by(8).for_each(prefetch);
                prefetch(&row[width - 1]);
            }
            gathered.clear();
            samples.iter().for_each(|&sample| gathered.extend_from_slice(model.rows.row(sample as usize)));
            let rows = MatRef::from_row_major_slice(gathered, samples.len(), width);
            dense::serial_product(
                MatMut::from_column_major_slice_mut(lost, width, covariates),
                rows.transpose(),
                rows.subcols(0, covariates),
            );
            add_scaled(&mut called.products, -1.0, lost);
            for row in gathered.chunks_exact(width) {
                called.sum_sq.iter_mut().zip(&row[covariates..]).for_each(|(sum_sq, y)| *sum_sq -= y * y);
            }
        }
        called.solve(covariates);
    }

    /// Sets each trait's result for one variant of the batch.
    pub fn test(&mut self, variant: usize, calls: &Calls, results: &mut [Association]) {
        if !calls.missing.is_empty() {
            vectorized(
                #[inline(always)]
                || self.downdate(calls.missing),
            );
        }
        let Self { model, shapes, products, called, crossed, .. } = self;
        let covariates = model.covariates;
        let moments = calls.moments;
        let variation = moments.all.variation();
        let normal = if calls.missing.is_empty() { &model.whole } else { called };
        crossed.clear();
        crossed.extend((0..covariates).map(|j| products[(variant, j)]));
        normal.cholesky.solve_lower(crossed);
        let gg = moments.all.sum_sq - dot(crossed, crossed);
        if gg <= COLLINEAR * variation {
            return results.fill(moments.untested(Note::Collinear));
        }

        let df = moments.all.called - normal.cholesky.rank() as f64 - 1.0;
        for (place, result) in results.iter_mut().enumerate() {
            let effects = &normal.effects[place * covariates..][..covariates];
            let gy = products[(variant, covariates + place)] - dot(crossed, effects);
            let yy = normal.sum_sq[place] - dot(effects, effects);
            let rounding = ROUNDING * model.whole.sum_sq[place];
            if yy <= rounding {
                *result = moments.untested(Note::NoVariation);
                continue;
            }
            // A variant that fits the trait exactly gets the smallest error that can be told from none.
            let residual_sum_sq = (yy - gy * gy / gg).max(rounding);
            let beta = gy / gg;
            let std_error = (residual_sum_sq / df / gg).sqrt();
            *result = moments.tested(beta, std_error, StudentT::new(df).two_sided(beta / std_error));

            if let Some(Some(shape)) = shapes.get(place) {
                shape.correct(result, Score { sum: gy, variation, information: gg }, calls);
            }
        }
    }
}
