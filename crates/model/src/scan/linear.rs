//! Least squares at each variant, from one product and a small downdate.
//!
//! Let A = [Q, Y], where Q is an orthonormal basis of the covariates and Y the traits less their fit
//! on Q. A variant g enters only through gᵀA, gᵀg, and the rows of A where it has no call. Taking
//! those rows out of AᵀA gives the normal equations over exactly the called samples.

use eigene_linalg::dense::{self, add_scaled, dot, product, serial_product};
use eigene_linalg::genotype::{GenotypeBlock, Operand, Plane};
use eigene_linalg::simd::{prefetch, vectorized};
use eigene_linalg::{Cholesky, Mat, MatMut, MatRef, RowMatrix};

use super::association::{Association, COLLINEAR, Moments, Note};
use super::dosages::Dosages;
use crate::distribution::StudentT;

/// Rows of A gathered for one product, so that they stay in the cache.
const GATHERED: usize = 256;

pub(super) struct Linear {
    covariates: usize,
    /// A, rounded to 31 bits so that the packed product is exact for it.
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

/// Buffers that one variant hands to the next.
struct Workspace {
    called: Normal,
    gathered: Vec<f64>,
    lost: Vec<f64>,
    crossed: Vec<f64>,
    results: Vec<Vec<Association>>,
}

impl Workspace {
    fn leave_untested(&mut self, moments: Moments, note: Note) {
        for results in &mut self.results {
            results.push(moments.untested(note));
        }
    }
}

impl Linear {
    pub fn new(basis: &Mat<f64>, mut traits: Mat<f64>) -> Self {
        let covariates = basis.ncols();
        // Column by column, so that no trait's rounding depends on the others.
        for j in 0..traits.ncols() {
            let values = traits.col_as_slice_mut(j);
            let size = dot(values, values);
            for q in (0..2 * covariates).map(|k| basis.col_as_slice(k % covariates)) {
                add_scaled(values, -dot(q, values), q);
            }
            if dot(values, values) <= 1e-26 * size {
                values.fill(0.0);
            }
        }
        let mut a = Mat::from_fn(basis.nrows(), covariates + traits.ncols(), |i, j| {
            if j < covariates { basis[(i, j)] } else { traits[(i, j - covariates)] }
        });
        let operand = Operand::round(&mut a, 0.0);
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

    pub fn traits(&self) -> usize {
        self.whole.sum_sq.len()
    }

    fn workspace(&self) -> Workspace {
        let lost = vec![0.0; self.whole.products.len()];
        Workspace {
            called: self.whole.clone(),
            gathered: Vec::new(),
            lost,
            crossed: Vec::new(),
            results: vec![Vec::new(); self.traits()],
        }
    }

    pub fn test_calls(&self, block: &GenotypeBlock) -> Vec<Vec<Association>> {
        let products = block.product(Plane::Dosage, &self.operand);
        let mut workspace = self.workspace();
        let mut missing = Vec::new();
        for (variant, row) in block.rows().enumerate() {
            let counts = row.counts();
            if counts.missing > 0 {
                row.missing_samples(&mut missing)
            } else {
                missing.clear()
            }
            let moments = Moments::of_calls(counts);
            match moments.obstacle(self.covariates) {
                Some(note) => workspace.leave_untested(moments, note),
                None => self.test(moments, products.subrows(variant, 1), &missing, &mut workspace),
            }
        }
        workspace.results
    }

    pub fn test_dosages(&self, dosages: &Dosages, least_quality: f64) -> Vec<Vec<Association>> {
        let mut products = Mat::zeros(self.rows.ncols(), dosages.moments.len());
        let mut workspace = self.workspace();
        serial_product(products.as_mut(), self.rows.view().transpose(), dosages.values.as_ref());
        for (variant, (&moments, missing)) in dosages.moments.iter().zip(&dosages.missing).enumerate() {
            match moments.obstacle(self.covariates).or(moments.low_quality(least_quality)) {
                Some(note) => workspace.leave_untested(moments, note),
                None => self.test(moments, products.subcols(variant, 1).transpose(), missing, &mut workspace),
            }
        }
        workspace.results
    }

    /// Makes `workspace.called` the normal equations without the `missing` samples.
    #[inline(always)]
    fn downdate(&self, missing: &[u32], Workspace { called, gathered, lost, .. }: &mut Workspace) {
        let (width, covariates) = (self.rows.ncols(), self.covariates);
        called.products.copy_from_slice(&self.whole.products);
        called.sum_sq.copy_from_slice(&self.whole.sum_sq);
        for samples in missing.chunks(GATHERED) {
            for row in samples.iter().map(|&sample| self.rows.row(sample as usize)) {
                row.iter().step_by(8).for_each(prefetch);
                prefetch(&row[width - 1]);
            }
            gathered.clear();
            samples.iter().for_each(|&sample| gathered.extend_from_slice(self.rows.row(sample as usize)));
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

    /// Adds each trait's result for a variant whose one row of `products` is gᵀA.
    fn test(&self, moments: Moments, products: MatRef<f64>, missing: &[u32], workspace: &mut Workspace) {
        if !missing.is_empty() {
            vectorized(
                #[inline(always)]
                || self.downdate(missing, workspace),
            );
        }
        let Workspace { called, crossed, results, .. } = workspace;
        let normal = if missing.is_empty() { &self.whole } else { called };
        crossed.clear();
        crossed.extend((0..self.covariates).map(|j| products[(0, j)]));
        normal.cholesky.solve_lower(crossed);
        let gg = moments.sum_sq - dot(crossed, crossed);
        let df = moments.called - normal.cholesky.rank() as f64 - 1.0;
        for (own, results) in results.iter_mut().enumerate() {
            let effects = &normal.effects[own * self.covariates..][..self.covariates];
            let gy = products[(0, self.covariates + own)] - dot(crossed, effects);
            let residual_sum_sq = normal.sum_sq[own] - dot(effects, effects) - gy * gy / gg;
            results.push(if gg <= COLLINEAR * moments.variation() {
                moments.untested(Note::Collinear)
            } else if residual_sum_sq <= 1e-12 * self.whole.sum_sq[own] {
                moments.untested(Note::NoVariation)
            } else {
                let (beta, std_error) = (gy / gg, (residual_sum_sq / df / gg).sqrt());
                moments.tested(beta, std_error, StudentT::new(df).two_sided(beta / std_error))
            });
        }
    }
}
