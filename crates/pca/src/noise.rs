//! The bulk of the spectrum: which PCs stand above it, and how much it inflates them.

use eigene_linalg::Mat;
use eigene_linalg::dense::{add_product, product};
use eigene_linalg::krylov::{Operator, Pass};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::components::Components;

/// Probes hold at least this many entries in all, which gives the bulk's variance to about 2%.
const PROBE_ENTRIES: usize = 8000;
/// The upper 0.1% point of the Tracy–Widom law for real matrices.
const TRACY_WIDOM: f64 = 3.27;

/// The eigenvalues of R that are noise, summed up by their mean and variance.
///
/// They are taken to follow the Marchenko–Pastur law with those moments. Measuring the variance,
/// rather than taking it from the shape of X, allows for correlated features such as variants in LD.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Noise {
    /// How many of the leading PCs stand above the noise (Patterson et al. 2006).
    pub significant: usize,
    /// The mean of the other eigenvalues.
    pub mean: f64,
    /// Their variance.
    pub variance: f64,
}

impl Noise {
    /// Estimates the moments beyond `components` from one product with random vectors (Hutchinson 1989).
    pub(crate) fn measure<A: Operator>(r: &mut A, components: &Components) -> Result<Self, A::Error> {
        let (v, values) = (components.eigenvectors.as_ref(), &components.eigenvalues);
        let samples = v.nrows();
        let deflate = |block: &mut Mat<f64>| {
            let overlap = product(v.transpose(), block.as_ref());
            add_product(block.as_mut(), v, overlap.as_ref(), -1.0);
            block.col_iter_mut().for_each(|mut column| {
                let mean = column.sum() / samples as f64;
                column.as_mut().iter_mut().for_each(|entry| *entry -= mean);
            });
        };
        // Centring takes one dimension, and each PC another.
        let mut size = samples.saturating_sub(1 + values.len()) as f64;
        let mut sum = (components.total_variance - values.iter().sum::<f64>()).max(0.0);
        let mut sum_sq = 0.0;
        if size > 0.0 {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
            let columns = PROBE_ENTRIES.div_ceil(samples).next_multiple_of(4).min(32);
            let mut probes = Mat::from_fn(samples, columns, |_, _| if random.random() { 1.0 } else { -1.0 });
            deflate(&mut probes);
            let mut image = r.apply(&mut probes, Pass::Probe)?;
            image -= &probes * (sum / size);
            deflate(&mut image);
            sum_sq = size * image.squared_norm_l2() / probes.squared_norm_l2() + sum * sum / size;
        }

        // From the last PC up, each joins the noise unless it lies beyond the edge.
        let moments = |significant, size: f64, sum: f64, sum_sq: f64| {
            let mean = sum / size.max(1.0);
            Self { significant, mean, variance: (sum_sq / size.max(1.0) - mean * mean).max(0.0) }
        };
        let mut noise = moments(values.len(), size, sum, sum_sq);
        for (pc, value) in values.iter().enumerate().rev() {
            (size, sum, sum_sq) = (size + 1.0, sum + value, sum_sq + value * value);
            let with_pc = moments(pc, size, sum, sum_sq);
            let ratio = with_pc.variance.sqrt() / with_pc.mean;
            let spread = with_pc.mean * ratio * (1.0 + ratio).powf(4.0 / 3.0) * size.powf(-2.0 / 3.0);
            // In a handful of dimensions a strong PC widens the very edge that it is held against.
            if *value > with_pc.edge() + TRACY_WIDOM * spread || size > 3.0 && *value > 2.0 * noise.edge() {
                break;
            }
            noise = with_pc;
        }
        Ok(noise)
    }

    /// The largest eigenvalue that noise alone would give in a very large study.
    pub fn edge(&self) -> f64 {
        if self.mean > 0.0 { (self.mean + self.variance.sqrt()).powi(2) / self.mean } else { 0.0 }
    }

    /// The score of a new sample on a PC, as a share of what it would be had it been fitted.
    ///
    /// A fitted sample pulls the loadings toward itself. Leaving it out divides its score by
    /// λ·G(λ), where G(λ) is the mean of 1/(λ − λⱼ) over the noise (Lee, Zou and Wright 2010). For
    /// a PC inside the noise, the value at the edge matches the spreads of new and fitted samples.
    pub fn shrinkage(&self, eigenvalue: f64) -> f64 {
        if self.mean <= 0.0 {
            return 1.0;
        }
        let (value, scatter) = (eigenvalue.max(self.edge()), self.variance / self.mean);
        let b = value - self.mean + scatter;
        ((b + (b * b - 4.0 * value * scatter).max(0.0).sqrt()) / (2.0 * value)).clamp(0.01, 1.0)
    }
}
