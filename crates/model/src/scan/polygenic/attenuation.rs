//! The constant that turns gᵀg into gᵀH⁻¹g, from the exact value at a few markers (Svishcheva et al. 2012).

use eigene_linalg::dense::dot;
use eigene_linalg::genotype::GenotypeBlock;

use super::kinship::Kinship;
use super::spectrum::Spectrum;
use super::system::{Equation, System};
use super::woodbury::Woodbury;
use crate::error::Error;

/// The relative error that the constant may have from resting on so few markers.
const PRECISION: f64 = 0.004;
const FEWEST: usize = 3;
const MOST: usize = 40;
/// The error of each solve. That of gᵀH⁻¹g is about its square.
const TOLERANCE: f64 = 0.04;
/// The steps that find the constant.
const ROUNDS: usize = 8;

/// A marker in the space of a trait, and the system that leaves its part out.
pub(super) struct Example<'a> {
    system: &'a System<'a>,
    values: Vec<f64>,
}

/// Common markers from along the genome, as many as the `spectrum` calls for. `systems` has one for each part.
pub(super) fn examples<'a>(
    kinship: &Kinship,
    systems: &'a [System<'a>],
    spectrum: &Spectrum,
) -> Result<Vec<Example<'a>>, Error> {
    let markers = kinship.markers;
    let count =
        ((spectrum.spread(f64::INFINITY) / PRECISION).powi(2) as usize).clamp(FEWEST, MOST).min(markers.count());
    let commonest = |place: usize| {
        let stretch = place * markers.count() / count..(place + 1) * markers.count() / count;
        stretch.take(5).min_by(|&a, &b| markers.scalings[a].factor.total_cmp(&markers.scalings[b].factor))
    };
    let chosen: Vec<usize> = (0..count).filter_map(commonest).collect();
    let mut block = GenotypeBlock::default();
    kinship.source.read(&chosen, &mut block)?;

    let mut examples = Vec::new();
    let mut values = vec![0.0; kinship.samples()];
    for (&marker, row) in chosen.iter().zip(block.rows()) {
        row.expand(markers.scalings[marker].of_calls(), &mut values);
        let system = &systems[markers.parts.partition_point(|part| part.end <= marker)];
        examples.push(Example { system, values: system.space.project(system.space.scaled(&values)) });
    }
    Ok(examples)
}

impl<'a> Example<'a> {
    pub fn equation(&self) -> Equation<'a> {
        let tolerance = TOLERANCE * (dot(&self.values, &self.values) / (1.0 + self.system.ratio).sqrt()).sqrt();
        Equation { system: self.system, right_side: self.values.clone(), tolerance }
    }
}

/// κ for this γ, if K were a `typical` eigenvalue times I beyond its leading directions.
pub(super) fn attenuation(ratio: f64, typical: f64) -> f64 {
    1.0 / (1.0 + ratio * typical)
}

/// The typical eigenvalue for which κ·gᵀ(I + κγFFᵀ)⁻¹g is right on the whole, given H⁻¹g for each example.
pub(super) fn typical_eigenvalue<'a>(examples: &[Example], solutions: impl Iterator<Item = &'a [f64]>) -> f64 {
    let exact: f64 = examples.iter().zip(solutions).map(|(example, solution)| dot(&example.values, solution)).sum();
    let along: Vec<Vec<f64>> = examples.iter().map(|example| example.system.along(&example.values)).collect();
    let mut typical = 0.0;
    for _ in 0..ROUNDS {
        let mut approximate = 0.0;
        let mut slope = 0.0;
        for (Example { system, values }, along) in examples.iter().zip(&along) {
            let attenuation = attenuation(system.ratio, typical);
            let taken = Woodbury::new(&system.gram, attenuation * system.ratio).taken(along.clone());
            let own = attenuation * (dot(values, values) - taken);
            approximate += own;
            slope += own * attenuation * system.ratio;
        }
        // Newton's step for 1/approximate, which is nearly straight.
        if slope > 0.0 {
            typical = f64::max(typical + (approximate / exact - 1.0) * approximate / slope, 0.0);
        }
    }
    typical
}
