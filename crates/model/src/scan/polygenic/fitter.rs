//! The stages of the fit, for the traits of one cohort.

use std::sync::Arc;

use eigene_linalg::Resources;
use eigene_linalg::dense::{add_scaled, dot};
use eigene_linalg::genotype::Subset;
use rayon::prelude::*;

use super::cohort::{Cohort, FEW_TRAITS};
use super::environment::relatives_among;
use super::form::{ALWAYS_EXACT, Form, MOST_EXACT};
use super::kinship::Kinship;
use super::leave_out::{Settled, finish};
use super::markers::Markers;
use super::probes::Probes;
use super::reml::{self, Components, Subject};
use super::response::{Response, Responses, distinct_spaces};
use super::screen::traits_that_gain;
use super::validation::{Plain, sparse_effects};
use super::{ModelGenotypes, Polygenic, PolygenicOptions, Prior, Relationships, Relatives};
use crate::error::Error;
use crate::scan::phenotypes::Phenotypes;

/// The most traits in one pass of the screen, and of the fit. More would share little more.
const SCREENED_TOGETHER: usize = 64;
const FITTED_TOGETHER: usize = 24;
/// The bytes of markers that stay in memory. A cohort that needs more spends little of its time on reading.
const MOST_KEPT: usize = 2 << 30;
/// Under this, with no sparse effect, the model is the fixed one.
const LEAST_HERITABILITY: f64 = 1e-3;
/// A part gets a γ of its own if its sparse effects could otherwise add this much to the mean χ².
const LEAST_INFLATION: f64 = 0.04;

struct Fitter<'a> {
    kinship: Kinship<'a>,
    /// Chosen when it is first needed.
    form: Option<Form>,
    /// Those of the cohort's whole space, and then those of the latest traits' own spaces.
    probes: Vec<Probes>,
    relatives: Vec<Relatives>,
    prior: Prior,
}

/// A trait whose heritability is known.
struct Estimated {
    response: Response,
    probes: usize,
    components: Components,
}

/// Adds the fits of a cohort's traits to `fitted`.
pub(super) fn fit_cohort(
    phenotypes: &Phenotypes,
    Cohort { samples, traits }: Cohort,
    genotypes: ModelGenotypes,
    options: PolygenicOptions,
    resources: Resources,
    fitted: &mut Polygenic,
) -> Result<(), Error> {
    let markers = Markers::choose(genotypes, &samples, resources)?;
    let source = Subset::new(genotypes.source, &markers.variants).with_samples(&samples);
    let mut kinship = Kinship::new(&markers, &source, resources);
    kinship.begin("reading markers");
    kinship.packed = kinship.packed.keep_in_memory(MOST_KEPT.min(resources.memory / 2))?;
    let responses = Responses::new(phenotypes, &samples);

    let vector_bytes = samples.len() * size_of::<f64>();
    let together = |bytes_each: usize, most: usize| (resources.memory / 2 / bytes_each).clamp(1, most);
    let mut gaining = Vec::new();
    for batch in traits.chunks(together(vector_bytes * (phenotypes.covariates().ncols() + 32), SCREENED_TOGETHER)) {
        if options.is_forced {
            gaining.extend(batch);
        } else {
            gaining.extend(traits_that_gain(&kinship, &responses.of(batch))?);
        }
    }
    let estimated = if phenotypes.traits().len() <= FEW_TRAITS { &traits } else { &gaining };
    if estimated.is_empty() {
        return Ok(());
    }

    let mut fitter = Fitter::new(kinship, &responses, relatives_among(genotypes.relatives, &samples), options.prior)?;
    let trait_bytes = 12 * (markers.parts.len() + 8) * vector_bytes + 8 * markers.count() * size_of::<f64>();
    for batch in estimated.chunks(together(trait_bytes, FITTED_TOGETHER)) {
        let mut batch = fitter.estimate(responses.of(batch))?;
        for own in &batch {
            fitted.heritabilities[own.response.trait_index] = Some(own.components.heritability);
        }
        batch.retain(|own| gaining.binary_search(&own.response.trait_index).is_ok());
        fitter.fit(batch, fitted)?;
    }

    let is_used = traits.iter().any(|&trait_index| fitted.fits[trait_index].is_some());
    if let Some(form) = fitter.form.filter(|_| is_used) {
        let frequencies = markers.scalings.iter().map(|scaling| (scaling.centre / 2.0) as f32).collect();
        fitted.cohorts.push(Relationships { samples, markers: markers.variants.clone(), frequencies, form });
    }
    Ok(())
}

impl<'a> Fitter<'a> {
    fn new(
        mut kinship: Kinship<'a>,
        responses: &Responses,
        relatives: Vec<Relatives>,
        prior: Prior,
    ) -> Result<Self, Error> {
        let mut form = None;
        if kinship.samples() <= ALWAYS_EXACT {
            form = Some(Form::exact(&mut kinship)?);
        }
        let mut probes = Probes::new(&kinship, responses.whole.clone())?;
        // A larger cohort's K is never formed, so its choice can wait, and share the first traits' passes.
        if form.is_none() && kinship.samples() <= MOST_EXACT {
            form = Some(Form::choose(&mut kinship, &mut probes)?);
        }
        Ok(Self { kinship, form, probes: vec![probes], relatives, prior })
    }

    fn estimate(&mut self, responses: Vec<Response>) -> Result<Vec<Estimated>, Error> {
        let (mut spaces, _) = distinct_spaces(&responses);
        spaces.retain(|space| !Arc::ptr_eq(space, &self.probes[0].space));
        let own =
            spaces.into_par_iter().map(|space| Probes::new(&self.kinship, space)).collect::<Result<Vec<_>, _>>()?;
        self.probes.splice(1.., own);

        let place_of = |response: &Response| {
            self.probes.iter().position(|probes| Arc::ptr_eq(&probes.space, &response.space)).unwrap_or(0)
        };
        let places: Vec<usize> = responses.iter().map(place_of).collect();
        let subjects = responses.iter().zip(&places).map(|(own, &probes)| Subject {
            values: &own.values,
            probes,
            left_out: self.kinship.markers.no_part(),
        });
        let all = reml::estimate(&self.kinship, &Vec::from_iter(subjects), &mut self.probes)?;
        let each = responses.into_iter().zip(places).zip(all);
        Ok(each.map(|((response, probes), components)| Estimated { response, probes, components }).collect())
    }

    fn fit(&mut self, traits: Vec<Estimated>, fitted: &mut Polygenic) -> Result<(), Error> {
        if traits.is_empty() {
            return Ok(());
        }
        let form = match self.form.take() {
            Some(form) => form,
            None => Form::choose(&mut self.kinship, &mut self.probes[0])?,
        };
        let settled = self.settle(&form, &traits)?;
        if !settled.is_empty() {
            for (settled, fit) in
                settled.iter().zip(finish(&self.kinship, &form, &self.relatives, fitted.cohorts.len(), &settled)?)
            {
                fitted.fits[settled.response.trait_index] = Some(fit);
            }
        }
        self.form = Some(form);
        Ok(())
    }

    /// The traits that have sparse effects or some heritability, each with the components of what those leave.
    fn settle<'b>(&mut self, form: &Form, traits: &'b [Estimated]) -> Result<Vec<Settled<'b>>, Error> {
        let mut all_sparse = Vec::from_iter(traits.iter().map(|_| None));
        if self.prior == Prior::Sparse {
            let plain = traits.iter().map(|own| Plain { response: &own.response, components: &own.components });
            all_sparse = sparse_effects(&self.kinship, form, &Vec::from_iter(plain))?;
        }
        let no_part = self.kinship.markers.no_part();
        let plain = |own: &'b Estimated| Settled {
            response: &own.response,
            sparse: None,
            remainder: own.response.values.clone(),
            components: own.components.clone(),
            ratios: vec![own.components.ratio; no_part + 1],
        };
        let mut settled: Vec<Settled> = traits.iter().map(plain).collect();

        let mut trials = Vec::new();
        for (place, sparse) in all_sparse.into_iter().enumerate() {
            let Some(sparse) = sparse else { continue };
            let mut remainder = traits[place].response.values.clone();
            add_scaled(&mut remainder, -1.0, &sparse.sums[no_part]);
            trials.push((place, sparse, remainder));
        }
        let subjects = trials.iter().map(|(place, _, values)| Subject {
            values,
            probes: traits[*place].probes,
            left_out: no_part,
        });
        let all = reml::estimate(&self.kinship, &Vec::from_iter(subjects), &mut self.probes)?;
        for ((place, sparse, remainder), components) in trials.into_iter().zip(all) {
            // In a small cohort, the effects of other parts can take more of a variant's own than they take of the noise.
            if sparse.retained.powi(2) * components.power() > settled[place].components.power() {
                let ratios = vec![components.ratio; no_part + 1];
                settled[place] =
                    Settled { response: &traits[place].response, sparse: Some(sparse), remainder, components, ratios };
            }
        }
        self.raise_ratios(&mut settled, traits)?;
        settled.retain(|own| own.sparse.is_some() || own.components.heritability.estimate >= LEAST_HERITABILITY);
        Ok(settled)
    }

    /// Leaving out a part returns its sparse effects to the trait. Where there is structure they follow it, so γ
    /// must rise, or else every variant of that part that follows it too would be a hit.
    fn raise_ratios(&mut self, settled: &mut [Settled], traits: &[Estimated]) -> Result<(), Error> {
        let mut remainders = Vec::new();
        for (place, own) in settled.iter().enumerate().filter(|(_, own)| own.sparse.is_some()) {
            for part in 0..self.kinship.markers.no_part() {
                let remainder = own.remainder_without(part);
                let returned: f64 =
                    remainder.iter().zip(&own.remainder).map(|(with, without)| (with - without).powi(2)).sum();
                if returned / dot(&own.remainder, &own.remainder) * own.components.spectrum.variance() > LEAST_INFLATION
                {
                    remainders.push((place, part, remainder));
                }
            }
        }
        let subjects = remainders.iter().map(|(place, part, values)| Subject {
            values,
            probes: traits[*place].probes,
            left_out: *part,
        });
        let all = reml::estimate(&self.kinship, &Vec::from_iter(subjects), &mut self.probes)?;
        for (&(place, part, _), components) in remainders.iter().zip(all) {
            settled[place].ratios[part] = components.ratio.max(settled[place].components.ratio);
        }
        Ok(())
    }
}
