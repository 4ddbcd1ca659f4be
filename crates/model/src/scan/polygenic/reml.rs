//! Heritability by REML. One Lanczos run gives a trait's likelihood at every value (Border and Becker 2019).

use eigene_linalg::Lanczos;
use rayon::prelude::*;

use super::Heritability;
use super::kinship::Kinship;
use super::probes::{Probes, Run, advance};
use super::spectrum::{Spectrum, ratio_of};
use crate::error::Error;

/// The steps after which estimates are compared. The last is taken as it is.
const CHECKS: [usize; 14] = [2, 3, 4, 5, 6, 8, 11, 15, 20, 27, 36, 48, 64, 96];
/// An estimate has settled when it moves by less than this, or by less than this share of its error…
const SETTLED: f64 = 1e-3;
const SHARE_OF_ERROR: f64 = 0.1;
/// …and yᵀH⁻¹y by less than this share.
const SETTLED_FORM: f64 = 1e-3;

/// A vector whose heritability is wanted, and the place of the probes of its space.
pub(super) struct Subject<'a> {
    pub values: &'a [f64],
    pub probes: usize,
    /// The part that its K lacks. That changes the spectrum too little to need probes of its own.
    pub left_out: usize,
}

/// What REML found of one.
#[derive(Clone)]
pub(super) struct Components {
    pub heritability: Heritability,
    /// γ.
    pub ratio: f64,
    /// yᵀH⁻¹y.
    pub sum_sq: f64,
    /// The spectrum of K.
    pub spectrum: Spectrum,
}

impl Components {
    /// The mean χ² that a marker gains from a given effect, on some scale.
    pub fn power(&self) -> f64 {
        self.spectrum.information(self.ratio) / self.sum_sq
    }
}

struct Search {
    lanczos: Lanczos,
    probes: usize,
    left_out: usize,
    latest: Option<Components>,
    is_settled: bool,
}

impl Search {
    fn update(&mut self, probes: &Probes, spectrum: Spectrum, steps: usize) -> Result<(), Error> {
        let of_trait = Spectrum(self.lanczos.nodes(steps)?);
        let heritability = spectrum.with_error(spectrum.best_heritability(&of_trait), probes.runs.len());
        let ratio = ratio_of(heritability.estimate);
        self.is_settled = self.latest.as_ref().is_some_and(|earlier| {
            let moved = (heritability.estimate - earlier.heritability.estimate).abs();
            let form_moved = (of_trait.inverse_form(earlier.ratio) - earlier.sum_sq).abs();
            moved <= SETTLED.max(SHARE_OF_ERROR * heritability.std_error) && form_moved <= SETTLED_FORM * earlier.sum_sq
        });
        self.latest = Some(Components { heritability, ratio, sum_sq: of_trait.inverse_form(ratio), spectrum });
        Ok(())
    }
}

/// The components of each subject. The probes are taken only as far as needed, and can serve again.
pub(super) fn estimate(
    kinship: &Kinship,
    subjects: &[Subject],
    probes: &mut [Probes],
) -> Result<Vec<Components>, Error> {
    let start = |subject: &Subject| Search {
        lanczos: Lanczos::new(subject.values),
        probes: subject.probes,
        left_out: subject.left_out,
        latest: None,
        is_settled: false,
    };
    let mut searches: Vec<Search> = subjects.iter().map(start).collect();
    let spaces: Vec<_> = probes.iter().map(|probes| probes.space.clone()).collect();
    for steps in CHECKS {
        let mut open: Vec<&mut Search> = searches.iter_mut().filter(|search| !search.is_settled).collect();
        let is_needed: Vec<bool> = (0..probes.len()).map(|j| open.iter().any(|search| search.probes == j)).collect();
        let mut runs: Vec<Run> = open
            .iter_mut()
            .map(|search| Run {
                space: &spaces[search.probes],
                left_out: search.left_out,
                lanczos: &mut search.lanczos,
            })
            .collect();
        for (probes, _) in probes.iter_mut().zip(&is_needed).filter(|(_, is_needed)| **is_needed) {
            runs.extend(probes.runs_mut(kinship.markers.no_part()));
        }
        advance(kinship, &mut runs, steps)?;

        let spectrum_of = |j: usize| if is_needed[j] { probes[j].spectrum(steps) } else { Ok(Spectrum::default()) };
        let spectra: Vec<Spectrum> = (0..probes.len()).map(spectrum_of).collect::<Result<_, _>>()?;
        open.into_par_iter()
            .try_for_each(|search| search.update(&probes[search.probes], spectra[search.probes].clone(), steps))?;
    }
    Ok(searches.into_iter().filter_map(|search| search.latest).collect())
}
