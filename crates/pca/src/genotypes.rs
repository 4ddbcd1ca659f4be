//! PCA of genotypes as they are given, streamed and never expanded.
//!
//! A call g becomes (g − 2p)/√(2p(1 − p)) and a missing call 0 (Price et al. 2006), which is
//! `plink2 --nonfounders --pca meanimpute` where no variant is constant.

use std::sync::OnceLock;

use eigene_linalg::genotype::{BLOCK, CallCounts, GenotypeSource, ScaledGenotypes, SourceError, Subset, map_blocks};
use eigene_linalg::krylov::{self, Operator, Pass};
use eigene_linalg::{Mat, MatRef, Resources, Scaling};

use crate::components::{
    Components, MOST_PASSES, PRECISE_ROUNDING, TOLERANCE, count_to_seek, leading_vectors, require_room,
};
use crate::error::Error;
use crate::identities::Identities;
use crate::model::Model;
use crate::noise::Noise;

/// A search direction need only be roughly right, and one byte an entry usually meets this.
const DIRECTION_ROUNDING: f64 = 0.03;
/// Roundings of single terms of R average out over the variants.
const RELATEDNESS_ROUNDING: f64 = 2e-4;
/// Eigenvalues below this share of the first are lost in those roundings.
const NEGLIGIBLE: f64 = 1e-7;
/// Up to this many genotypes, passes cost so little that a ten times smaller residual is sought.
const SMALL_JOB: usize = 50_000_000;
/// Noise gives eigenvalues within this share of each other. They take five times the passes of those that stand out.
const FLAT: f64 = 0.15;
/// Up to this many samples, or this many for each PC, forming R is faster than iterating.
const FEW_SAMPLES: usize = 256;
const SAMPLES_PER_PC: usize = 25;

/// The first guess at the PCs rests on one block of variants in this many…
const SKETCH_STEP: usize = 8;
/// …if that leaves this many variants…
const LEAST_SKETCHED: usize = 2000;
/// …and takes this many passes over them.
const SKETCH_PASSES: usize = 3;

/// The calls of each variant, counted.
pub fn count_calls(source: &dyn GenotypeSource, resources: Resources) -> Result<Vec<CallCounts>, SourceError> {
    resources.progress.begin("counting alleles", source.variants());
    Ok(map_blocks(source, resources, |_, block| block.rows().map(|row| row.counts()).collect::<Vec<_>>())?.concat())
}

/// The matrix X of a source's variants that vary.
pub struct GenotypeMatrix<'a> {
    source: &'a dyn GenotypeSource,
    variants: Vec<usize>,
    scalings: Vec<Scaling>,
    missing_rates: Vec<f64>,
    sum_sq: f64,
    /// The share within which eigenvalues count as flat, and their PCs are left rough.
    flat: f64,
    /// R, once a decomposition of few samples has formed it.
    formed: OnceLock<Mat<f64>>,
    resources: Resources<'a>,
}

impl<'a> GenotypeMatrix<'a> {
    /// Counts the alleles of `source`, and leaves out the variants whose calls are all the same.
    pub fn new(source: &'a dyn GenotypeSource, resources: Resources<'a>) -> Result<Self, Error> {
        Ok(Self::from_counts(source, count_calls(source, resources)?.into_iter().enumerate(), resources))
    }

    /// The same for some variants, in rising order, whose calls are already counted.
    pub fn from_counts(
        source: &'a dyn GenotypeSource,
        counts: impl ExactSizeIterator<Item = (usize, CallCounts)>,
        resources: Resources<'a>,
    ) -> Self {
        let mut variants = Vec::with_capacity(counts.len());
        let mut scalings = Vec::with_capacity(counts.len());
        let mut missing_rates = Vec::with_capacity(counts.len());
        let mut sum_sq = 0.0;
        for (variant, counts) in counts.filter(|(_, counts)| !counts.is_constant()) {
            let p = counts.alt_frequency();
            let scaling = Scaling { centre: 2.0 * p, factor: (2.0 * p * (1.0 - p)).sqrt().recip() };
            let calls = [counts.hom_ref, counts.het, counts.hom_alt];
            sum_sq += calls.into_iter().zip(scaling.of_calls()).map(|(n, x)| f64::from(n) * x * x).sum::<f64>();
            variants.push(variant);
            scalings.push(scaling);
            missing_rates.push(counts.missing_rate());
        }
        Self { source, variants, scalings, missing_rates, sum_sq, flat: 0.0, formed: OnceLock::new(), resources }
    }

    /// The matrix of other variants of the same source.
    pub(crate) fn with_variants(&self, counts: impl ExactSizeIterator<Item = (usize, CallCounts)>) -> Self {
        Self { flat: self.flat, ..Self::from_counts(self.source, counts, self.resources) }
    }

    /// In a large job, leaves rough the PCs that hardly stand out from those after them.
    pub(crate) fn allow_rough_pcs(&mut self) {
        if self.variants.len() * self.source.samples() > SMALL_JOB {
            self.flat = FLAT;
        }
    }

    /// For each row of X, its variant in the source.
    pub fn variants(&self) -> &[usize] {
        &self.variants
    }

    fn with_operator<T>(&self, f: impl FnOnce(&mut Relatedness) -> T) -> T {
        let subset = Subset::new(self.source, &self.variants);
        let tolerance =
            if self.variants.len() * self.source.samples() <= SMALL_JOB { TOLERANCE / 10.0 } else { TOLERANCE };
        let x = ScaledGenotypes::new(&subset, &self.scalings, &self.missing_rates, self.resources);
        f(&mut Relatedness { x, tolerance, resources: self.resources, passes: 0, last_product: Mat::new() })
    }

    fn count_to_seek(&self, wanted: Option<usize>) -> Result<usize, Error> {
        count_to_seek(wanted, self.variants.len().min(self.source.samples().saturating_sub(1)))
    }

    /// The first `count` PCs; by default ten, or as many as there are.
    pub fn decompose(&self, count: Option<usize>) -> Result<Components, Error> {
        self.decompose_from(Mat::new(), count)
    }

    /// The same, starting from guesses at the eigenvectors.
    pub(crate) fn decompose_from(&self, start: Mat<f64>, wanted: Option<usize>) -> Result<Components, Error> {
        let count = self.count_to_seek(wanted)?;
        if self.source.samples() <= FEW_SAMPLES.max(SAMPLES_PER_PC * count) {
            let relatedness = self.relatedness()?;
            return self.decompose_relatedness(self.formed.get_or_init(|| relatedness).as_ref(), wanted);
        }
        if start.ncols() == 0 && self.variants.len() >= SKETCH_STEP * LEAST_SKETCHED {
            return self.iterate(self.guess(count)?, count, wanted);
        }
        self.iterate(start, count, wanted)
    }

    /// The PCs of a share of the variants, which spare the first passes over all of them.
    fn guess(&self, count: usize) -> Result<Mat<f64>, Error> {
        let rows = || (0..self.variants.len()).filter(|row| (row / BLOCK).is_multiple_of(SKETCH_STEP));
        let sketch = Self {
            variants: rows().map(|row| self.variants[row]).collect(),
            scalings: rows().map(|row| self.scalings[row]).collect(),
            missing_rates: rows().map(|row| self.missing_rates[row]).collect(),
            formed: OnceLock::new(),
            ..*self
        };
        Ok(sketch.with_operator(|operator| krylov::guess(operator, count, SKETCH_PASSES))?)
    }

    fn iterate(&self, start: Mat<f64>, count: usize, wanted: Option<usize>) -> Result<Components, Error> {
        self.with_operator(|operator| {
            let options = krylov::Options {
                count,
                tolerance: operator.tolerance,
                negligible: NEGLIGIBLE,
                flat: self.flat,
                most_passes: MOST_PASSES,
            };
            let solution = krylov::solve(operator, start, options)?;
            let components = Components::new(solution, operator.take_product(), self.trace(), wanted)?;
            if self.flat > 0.0 { Ok(components) } else { components.require_precise() }
        })
    }

    /// The PCs from the result of [`relatedness`](Self::relatedness), which spares the iteration.
    pub fn decompose_relatedness(&self, relatedness: MatRef<f64>, wanted: Option<usize>) -> Result<Components, Error> {
        let count = self.count_to_seek(wanted)?;
        let leading = leading_vectors(relatedness, count, NEGLIGIBLE)?;
        let confirmed = self.with_operator(|operator| {
            let solution = krylov::confirm(operator, leading.clone())?;
            Components::new(solution, operator.take_product(), self.trace(), wanted)?.require_precise()
        });
        if let Err(Error::Stalled { .. }) = confirmed {
            self.iterate(leading.vectors, count, wanted)
        } else {
            confirmed
        }
    }

    fn trace(&self) -> f64 {
        self.sum_sq / self.variants.len() as f64
    }

    /// R = XᵀX/L, the genomic relationship matrix, to about seven digits.
    pub fn relatedness(&self) -> Result<Mat<f64>, Error> {
        self.count_to_seek(None)?;
        require_room(self.source.samples(), self.resources)?;
        self.resources.progress.begin("relatedness", self.variants.len());
        let mut gram = self.with_operator(|r| {
            r.x.gram(if r.tolerance < TOLERANCE { PRECISE_ROUNDING / 100.0 } else { RELATEDNESS_ROUNDING })
        })?;
        gram /= self.variants.len() as f64;
        Ok(gram)
    }

    /// The duality of scores and loadings, worked out on X.
    pub fn identities(&self, components: &Components) -> Result<Identities, Error> {
        self.resources.progress.begin("checking the identities", self.variants.len());
        Ok(Identities::new(
            components,
            self.with_operator(|r| r.x.transposed_product(components.loadings.as_dyn(), PRECISE_ROUNDING))?,
        ))
    }

    /// The rest of the spectrum, beyond `components`. It takes at most one light pass.
    pub fn noise(&self, components: &Components) -> Result<Noise, Error> {
        if let Some(relatedness) = self.formed.get() {
            let Ok(noise) = Noise::measure(&mut relatedness.as_ref(), components);
            return Ok(noise);
        }
        Ok(self.with_operator(|operator| Noise::measure(operator, components))?)
    }

    /// What is needed to place new samples.
    pub fn model(&self, components: &Components, noise: &Noise) -> Model {
        Model::new(self.scalings.clone(), components, noise)
    }
}

/// R, applied by streaming X.
struct Relatedness<'a> {
    x: ScaledGenotypes<'a>,
    tolerance: f64,
    resources: Resources<'a>,
    passes: usize,
    /// X·V of the last check: the loadings, but for their length.
    last_product: Mat<f64>,
}

impl Relatedness<'_> {
    fn take_product(&mut self) -> Mat<f64> {
        std::mem::replace(&mut self.last_product, Mat::new())
    }
}

impl Operator for Relatedness<'_> {
    type Error = SourceError;

    fn size(&self) -> usize {
        self.x.samples()
    }

    fn apply(&mut self, v: &mut Mat<f64>, pass: Pass) -> Result<Mat<f64>, SourceError> {
        self.passes += 1;
        let (stage, v_rounding, w_rounding) = match pass {
            Pass::Search { residual } if residual.is_finite() => (
                format!("PCs: pass {}, residual {residual:.0e}", self.passes),
                DIRECTION_ROUNDING,
                2.0 * self.tolerance,
            ),
            Pass::Search { .. } => (format!("PCs: pass {}", self.passes), DIRECTION_ROUNDING, 2.0 * self.tolerance),
            Pass::Probe => ("PCs: a rough pass".into(), DIRECTION_ROUNDING, DIRECTION_ROUNDING),
            Pass::Check => ("PCs: loadings and residuals".into(), PRECISE_ROUNDING, PRECISE_ROUNDING),
        };
        self.resources.progress.begin(&stage, self.x.variants());
        let mut twice = self.x.apply_twice(v, v_rounding, w_rounding, pass == Pass::Check)?;
        self.last_product = twice.by_variant;
        twice.by_sample /= self.x.variants() as f64;
        Ok(twice.by_sample)
    }
}
