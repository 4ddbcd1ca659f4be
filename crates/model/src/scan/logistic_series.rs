//! The logistic fit of a variant with a small effect, from a power series about the null fit.
//!
//! Let u be the variant less its weighted fit on the covariates X, and wₖ the k-th derivative of each
//! outcome's variance in its log odds. The fit moves the log odds by β·u + X·δ, where δ is of the order of β².
//! The likelihood is then known from mₖ = Σ wₖ·uᵏ⁺², c₁ = Xᵀ(w₁·u²) and c₂ = Xᵀ(w₂·u³). Those take one pass
//! with no exponential, where Newton's method takes three.

use eigene_linalg::dense::{dot, serial_product};
use eigene_linalg::simd::vectorized;
use eigene_linalg::{Mat, MatRef};

use super::dosages::Dosages;
use super::logistic_null::Called;

/// In a smaller cohort few effects are small enough.
const LEAST_SAMPLES: usize = 5000;
/// The series serves while β moves no sample's log odds by more than this, and δ moves them by this in the
/// mean square. β and its standard error are then right to about 10⁻⁵ of that error.
const MOST_SHIFT: f64 = 0.2;
const MOST_COVARIATE_SHIFT: f64 = 0.01;
const LEAST_REACH: f64 = 1e-3;
/// Any variant that anyone will look at gets the full fit.
const MOST_Z: f64 = 3.0;
/// Each round gains more than a digit.
const ROUNDS: usize = 8;
/// The powers of u that are summed, from the second.
const TERMS: usize = 5;
/// Samples that are worked on at once, so that they stay in the cache, and running sums of them.
const TILE: usize = 256;
const LANES: usize = 8;

pub(super) struct Series {
    /// X and wₖ, with rows of 0 up to a whole number of tiles.
    covariates: Mat<f64>,
    derivatives: Vec<[[f64; LANES]; TERMS]>,
}

/// The sums of one variant.
pub(super) struct Expansion {
    /// mₖ.
    moments: [f64; TERMS],
    /// c₁ and c₂.
    couplings: [Vec<f64>; 2],
    /// The largest |u|.
    reach: f64,
}

/// The running sums of one variant.
#[derive(Clone, Copy, Default)]
struct Running {
    moments: [[f64; LANES]; TERMS],
    largest_square: [f64; LANES],
}

impl Series {
    /// For a null fit with these `fitted` values, unless it has too few samples.
    pub fn new(covariates: &Mat<f64>, fitted: impl Iterator<Item = f64>) -> Option<Self> {
        let samples = covariates.nrows();
        if samples < LEAST_SAMPLES {
            return None;
        }
        let mut padded = covariates.clone();
        padded.resize_with(samples.next_multiple_of(TILE), covariates.ncols(), |_, _| 0.0);
        let mut derivatives = vec![[[0.0; LANES]; TERMS]; padded.nrows() / LANES];
        for (sample, mean) in fitted.enumerate() {
            let w = mean * (1.0 - mean);
            let skew = 1.0 - 2.0 * mean;
            let factors = [1.0, skew, 1.0 - 6.0 * w, skew * (1.0 - 12.0 * w), 1.0 - 30.0 * w + 120.0 * w * w];
            for (lanes, factor) in derivatives[sample / LANES].iter_mut().zip(factors) {
                lanes[sample % LANES] = w * factor;
            }
        }
        Some(Self { covariates: padded, derivatives })
    }

    pub fn expand(&self, dosages: &Dosages, called: &[Called]) -> Vec<Expansion> {
        let variants = called.len();
        let columns = self.covariates.ncols();
        let slopes = Mat::from_fn(columns, variants, |j, variant| called[variant].slopes[j]);
        let mut running = vec![Running::default(); variants];
        let mut missing: Vec<&[u32]> = dosages.missing.iter().map(Vec::as_slice).collect();
        let mut adjusted = Mat::zeros(TILE, variants);
        let mut powers = Mat::zeros(TILE, 2 * variants);
        let mut part = Mat::zeros(columns, 2 * variants);
        let mut couplings = Mat::<f64>::zeros(columns, 2 * variants);
        for start in (0..self.covariates.nrows()).step_by(TILE) {
            let x: MatRef<f64> = self.covariates.subrows(start, TILE);
            serial_product(adjusted.as_mut(), x, slopes.as_ref());
            vectorized(
                #[inline(always)]
                || {
                    for variant in 0..variants {
                        let u = adjusted.col_as_slice_mut(variant);
                        for (u, dosage) in u.iter_mut().zip(&dosages.values.col_as_slice(variant)[start..]) {
                            *u = dosage - *u;
                        }
                        while let Some((&sample, later)) = missing[variant].split_first()
                            && (sample as usize) < start + TILE
                        {
                            u[sample as usize - start] = 0.0;
                            missing[variant] = later;
                        }
                        running[variant] =
                            running[variant].plus(u, &self.derivatives[start / LANES..], &mut powers, variant);
                    }
                },
            );
            serial_product(part.as_mut(), x.transpose(), powers.as_ref());
            couplings += &part;
        }
        let expansion = |(variant, running): (usize, Running)| Expansion {
            moments: running.moments.map(|lanes| lanes.iter().sum()),
            couplings: [0, 1].map(|k| couplings.col_as_slice(2 * variant + k).to_vec()),
            reach: running.largest_square.into_iter().fold(0.0, f64::max).sqrt(),
        };
        running.into_iter().enumerate().map(expansion).collect()
    }
}

impl Running {
    /// Adds a tile of u, and writes w₁·u² and w₂·u³ to the variant's two columns of `powers`.
    #[inline(always)]
    fn plus(mut self, u: &[f64], derivatives: &[[[f64; LANES]; TERMS]], powers: &mut Mat<f64>, variant: usize) -> Self {
        let mut coupled = [[[0.0; LANES]; TILE / LANES]; 2];
        for (step, (&u, w)) in u[..TILE].as_chunks::<LANES>().0.iter().zip(derivatives).enumerate() {
            let mut power = times(u, u);
            for (largest, square) in self.largest_square.iter_mut().zip(power) {
                *largest = if square > *largest { square } else { *largest };
            }
            for k in 0..TERMS {
                if k < 2 {
                    coupled[k][step] = times(w[k + 1], power);
                }
                let term = times(w[k], power);
                for (moment, term) in self.moments[k].iter_mut().zip(term) {
                    *moment += term;
                }
                power = times(power, u);
            }
        }
        for (k, coupled) in coupled.iter().enumerate() {
            powers.col_as_slice_mut(2 * variant + k).copy_from_slice(coupled.as_flattened());
        }
        self
    }
}

#[inline(always)]
fn times(mut a: [f64; LANES], b: [f64; LANES]) -> [f64; LANES] {
    for lane in 0..LANES {
        a[lane] *= b[lane];
    }
    a
}

impl Expansion {
    /// β and its standard error, unless they need the full fit.
    pub fn solve(&self, called: &Called) -> Option<(f64, f64)> {
        let [m0, m1, m2, m3, m4] = self.moments;
        let [c1, c2] = &self.couplings;
        let solved = |a: f64, b: f64| {
            let combined: Vec<f64> = c1.iter().zip(c2).map(|(c1, c2)| a * c1 + b * c2).collect();
            let mut solution = combined.clone();
            called.cholesky.solve(&mut solution);
            (combined, solution)
        };
        let mut beta = called.score / m0;
        let mut information = m0;
        let mut shift = Vec::new();
        for _ in 0..ROUNDS {
            let b = beta;
            let (_, pull) = solved(b * b / 2.0, b * b * b / 6.0);
            shift = called.step.iter().zip(pull).map(|(step, pull)| step - pull).collect();
            let (crossed, explained) = solved(b, b * b / 2.0);
            let own = m0 + b * (m1 / 2.0 + b * (m2 / 6.0 + b * (m3 / 24.0 + b * m4 / 120.0)));
            let curvature = m0 + b * (m1 + b * (m2 / 2.0 + b * (m3 / 6.0 + b * m4 / 24.0)));
            information = curvature + dot(c1, &shift) + b * dot(c2, &shift) - dot(&crossed, &explained);
            let step = (called.score - b * own - dot(&crossed, &shift)) / information;
            beta += step;
            if step.abs() < 1e-9 {
                break;
            }
        }
        let std_error = information.sqrt().recip();
        let is_small = beta.abs() * self.reach < MOST_SHIFT && dot(&shift, &shift).sqrt() < MOST_COVARIATE_SHIFT;
        // A variant that the covariates determine has a u of rounding alone.
        (is_small && self.reach > LEAST_REACH && beta.abs() < MOST_Z * std_error).then_some((beta, std_error))
    }
}
