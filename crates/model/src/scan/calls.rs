//! One variant over the samples of a null model.

use std::borrow::Cow;

use eigene_linalg::genotype::Row;

use super::moments::Moments;
use super::permutation::Atom;

/// Dosages are grouped in steps of one copy over this.
const STEPS_PER_COPY: usize = 8;
pub(super) const DOSAGE_STEPS: usize = 2 * STEPS_PER_COPY + 1;

/// The group of a dosage.
#[inline(always)]
pub(super) fn dosage_step(dosage: f64) -> usize {
    ((dosage * STEPS_PER_COPY as f64 + 0.5) as u32 as usize).min(DOSAGE_STEPS - 1)
}

/// One variant, as calls or as dosages.
#[derive(Clone, Copy)]
pub(super) struct Calls<'a> {
    pub moments: Moments,
    /// The samples without a value.
    pub missing: &'a [u32],
    pub values: Values<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Values<'a> {
    Packed(Row<'a>),
    /// With 0 where one is missing.
    Dosages(&'a [f64]),
}

impl<'a> Calls<'a> {
    /// Each sample's dosage, with 0 where it is missing.
    pub fn dosages(&self) -> Cow<'a, [f64]> {
        match self.values {
            Values::Dosages(dosages) => dosages.into(),
            Values::Packed(row) => {
                let mut dosages = vec![0.0; row.calls().len()];
                row.expand([0.0, 1.0, 2.0, 0.0], &mut dosages);
                dosages.into()
            }
        }
    }

    /// The dosages that occur, with near ones taken together.
    pub fn atoms(&self) -> Vec<Atom> {
        if !self.moments.imputed {
            let counts = self.moments.all.counts();
            let atoms = [(0.0, counts.hom_ref), (1.0, counts.het), (2.0, counts.hom_alt)];
            return Atom::occurring(atoms.map(|(value, count)| Atom { value, count: count.into() }));
        }
        let mut steps = [Atom::default(); DOSAGE_STEPS];
        for &dosage in self.dosages().iter() {
            let step = dosage_step(dosage);
            steps[step].value += dosage;
            steps[step].count += 1.0;
        }
        steps[0].count -= self.missing.len() as f64;
        Atom::occurring(steps.map(Atom::mean_of_sum))
    }
}
