//! Traces of functions of K, from a few random vectors (Ubaru et al. 2017).

use std::sync::Arc;

use eigene_linalg::dense::symmetric_eigen;
use eigene_linalg::{Lanczos, Mat, Node, single};
use rayon::prelude::*;

use super::form::ALWAYS_EXACT;
use super::kinship::{FINE, Kinship, Vector};
use super::space::Space;
use super::spectrum::Spectrum;
use crate::error::Error;

/// Each probe is as noisy as the trait itself, so a small cohort, whose estimate is rough, gets more of them.
const PROBES_TIMES_SAMPLES: usize = 65_536;

/// What gives the spectrum of K in one space.
pub(super) struct Probes {
    pub space: Arc<Space>,
    pub runs: Vec<Lanczos>,
    /// In a cohort so small that it needs no runs.
    exact: Option<Spectrum>,
}

/// A run of Lanczos's method in some space.
pub(super) struct Run<'a> {
    pub space: &'a Space,
    pub left_out: usize,
    pub lanczos: &'a mut Lanczos,
}

impl Probes {
    pub fn new(kinship: &Kinship, space: Arc<Space>) -> Result<Self, Error> {
        if let Some(formed) = kinship.formed.as_ref().filter(|_| kinship.samples() <= ALWAYS_EXACT) {
            return Ok(Self {
                exact: Some(eigenvalues(&single::widen(formed.as_ref()), &space)?),
                runs: Vec::new(),
                space,
            });
        }
        // With the trait's own run, they fill whole groups of the kernel.
        let count = (PROBES_TIMES_SAMPLES / kinship.samples()).clamp(8, 64) / 4 * 4 - 1;
        let runs = (0..count).into_par_iter().map(|seed| Lanczos::new(&space.noise(seed))).collect();
        Ok(Self { space, runs, exact: None })
    }

    /// `no_part` is the number that stands for the whole genome.
    pub fn runs_mut(&mut self, no_part: usize) -> impl Iterator<Item = Run<'_>> {
        let space = &*self.space;
        self.runs.iter_mut().map(move |lanczos| Run { space, left_out: no_part, lanczos })
    }

    /// The spectrum after this many steps, which the runs must have taken.
    pub fn spectrum(&self, steps: usize) -> Result<Spectrum, Error> {
        if let Some(exact) = &self.exact {
            return Ok(exact.clone());
        }
        let nodes: Vec<Vec<Node>> = self.runs.par_iter().map(|run| run.nodes(steps)).collect::<Result<_, _>>()?;
        let mut spectrum = Spectrum(nodes.concat());
        let scale = self.space.df() / spectrum.sum(|_| 1.0);
        for node in &mut spectrum.0 {
            node.weight *= scale;
        }
        Ok(spectrum)
    }
}

/// Brings each run to this many steps. They share their passes.
pub(super) fn advance(kinship: &Kinship, runs: &mut [Run], steps: usize) -> Result<(), Error> {
    loop {
        let mut due: Vec<&mut Run> = runs.iter_mut().filter(|run| run.lanczos.next_until(steps).is_some()).collect();
        if due.is_empty() {
            return Ok(());
        }
        let next =
            due.iter().filter_map(|run| Some(Vector { space: run.space, values: run.lanczos.next_until(steps)? }));
        kinship.begin("heritability");
        let images =
            kinship.multiply(&Vec::from_iter(next), &Vec::from_iter(due.iter().map(|run| run.left_out)), FINE)?;
        due.par_iter_mut().zip(images).for_each(|(run, image)| run.lanczos.advance(image));
    }
}

fn eigenvalues(formed: &Mat<f64>, space: &Space) -> Result<Spectrum, Error> {
    let admit_and_turn = |matrix: &Mat<f64>| {
        let columns: Vec<Vec<f64>> = (0..matrix.ncols()).map(|j| space.admit(matrix.col_as_slice(j))).collect();
        Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| columns[i][j])
    };
    let values = symmetric_eigen(admit_and_turn(&admit_and_turn(formed)).as_ref())?.values;
    Ok(Spectrum(values.into_iter().take(space.df() as usize).map(|value| Node { value, weight: 1.0 }).collect()))
}
