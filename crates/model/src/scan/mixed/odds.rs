//! The tail and the odds ratio of a case/control trait, where the linear model of its residuals fails.
//!
//! That model gives the first step of a logistic fit, and a normal tail. Both are wrong when few carriers are
//! cases. So the score is taken to independent samples with the same chances and genotypes, where its exact tail
//! follows from the double saddlepoint (Skovgaard 1987) and its estimate from the whole likelihood.

use std::collections::BTreeMap;

use crate::distribution::{ln_add, normal_ln_upper};
use crate::p_value::PValue;
use crate::scan::association::{Association, NOTABLE, Note, TOO_SMALL};
use crate::scan::calls::{Calls, DOSAGE_STEPS, dosage_step};
use crate::scan::permutation::Atom;
use crate::scan::saddlepoint::CaseAlleles;

/// Samples are grouped by their log odds, in steps of one over this.
const STEPS_PER_LOG_ODDS: f64 = 3.0;
/// The first step is as good as the whole fit while the log odds ratio is under this.
const SLIGHT: f64 = 0.05;
/// Data whose T is beyond this share of its reach get their own estimate.
const NEAR_SEPARATION: f64 = 0.9;
const MOST_STEPS: usize = 50;
const LONGEST_STEP: f64 = 2.0;
const SETTLED: f64 = 1e-8;

/// Groups of samples with about the same chance of being a case.
pub(super) struct Strata {
    of_sample: Vec<u8>,
    chances: Vec<f64>,
    /// The samples that are cases.
    cases: Vec<usize>,
}

/// The samples of one stratum that have about one dosage.
struct Cell {
    count: f64,
    chance: f64,
    /// The dosage less its weighted mean.
    x: f64,
}

/// One variant. T is the sum of x over the cases less its mean, given how many cases there are.
struct Cells {
    cells: Vec<Cell>,
    /// The variances of the number of cases and of T.
    weight: f64,
    variance: f64,
    /// The gap between the values of T.
    step: f64,
    /// T as it is, and whether no logistic fit could be finite.
    observed: f64,
    separates: bool,
}

/// The log odds ratio under which T has a given mean.
struct Tilt {
    beta: f64,
    information: f64,
    /// ln of the chance of T's being beyond that mean by half a step or more, with no effect.
    ln_tail: f64,
}

impl Strata {
    pub fn new(chances: impl Iterator<Item = f64> + Clone, cases: Vec<usize>) -> Self {
        let key = |chance: f64| ((chance / (1.0 - chance)).ln() * STEPS_PER_LOG_ODDS).round() as i64;
        let mut sums = BTreeMap::<i64, Atom>::new();
        for chance in chances.clone() {
            let sum = sums.entry(key(chance)).or_default();
            sum.value += chance;
            sum.count += 1.0;
        }
        let keys: Vec<i64> = sums.keys().copied().collect();
        Self {
            of_sample: chances.map(|chance| keys.partition_point(|&other| other < key(chance)) as u8).collect(),
            chances: sums.into_values().map(|sum| sum.mean_of_sum().value).collect(),
            cases,
        }
    }

    /// The result of a variant, given that of the linear model.
    pub fn refine(&self, first_step: Association, calls: &Calls) -> Association {
        let Association { beta, std_error, p_value, .. } = first_step;
        if p_value.ln() >= NOTABLE.ln() || beta.abs() < SLIGHT {
            return first_step;
        }
        let cells = Cells::new(self, calls);
        let side = beta.signum();
        let mut result = first_step;
        // Near separation the estimate turns on the last few cases, which the mixed model's score blurs.
        let is_near_separation = side * cells.observed > NEAR_SEPARATION * cells.reach(side);
        let size = if is_near_separation { side * cells.observed } else { beta.abs() * cells.variance };
        if let Some(tilt) = cells.tilt(side, cells.reachable(side, size)) {
            result.beta = tilt.beta;
            result.std_error = std_error * (cells.variance / tilt.information).sqrt();
        }

        let size = (beta / std_error).abs() * cells.variance.sqrt();
        let near = cells.tilt(side, cells.reachable(side, size - cells.step / 2.0));
        let far = cells.tilt(-side, size - cells.step / 2.0).map_or(f64::NEG_INFINITY, |tilt| tilt.ln_tail);
        let ln_exact = near.map_or(0.0, |near| ln_add(near.ln_tail, far).min(0.0));
        if cells.separates {
            result.note = Some(Note::Separation);
        }
        if ln_exact > p_value.ln() + TOO_SMALL.ln() {
            result.p_value = PValue::from_ln(ln_exact);
            result.note = result.note.or(Some(Note::Saddlepoint));
        }
        result
    }
}

impl Cells {
    fn new(strata: &Strata, calls: &Calls) -> Self {
        let mut sums = vec![[Atom::default(); DOSAGE_STEPS]; strata.chances.len()];
        let dosages = calls.dosages();
        for (&stratum, &dosage) in strata.of_sample.iter().zip(dosages.iter()) {
            let sum = &mut sums[usize::from(stratum)][dosage_step(dosage)];
            sum.value += dosage;
            sum.count += 1.0;
        }
        for &sample in calls.missing {
            sums[usize::from(strata.of_sample[sample as usize])][0].count -= 1.0;
        }
        let mut cells = Vec::new();
        for (sums, &chance) in sums.into_iter().zip(&strata.chances) {
            let atoms = Atom::occurring(sums.map(Atom::mean_of_sum));
            cells.extend(atoms.iter().map(|atom| Cell { count: atom.count, chance, x: atom.value }));
        }
        cells.sort_by(|a, b| a.x.total_cmp(&b.x));

        let weight_of = |cell: &Cell| cell.count * cell.chance * (1.0 - cell.chance);
        let weight: f64 = cells.iter().map(weight_of).sum();
        let mean = cells.iter().map(|cell| weight_of(cell) * cell.x).sum::<f64>() / weight;
        for cell in &mut cells {
            cell.x -= mean;
        }
        let variance = cells.iter().map(|cell| weight_of(cell) * cell.x * cell.x).sum();

        let is_case = |sample: &&u32| strata.cases.binary_search(&(**sample as usize)).is_ok();
        let cases = (strata.cases.len() - calls.missing.iter().filter(is_case).count()) as f64;
        let in_cases: f64 = strata.cases.iter().map(|&sample| dosages[sample]).sum();
        let observed =
            in_cases - cases * mean - cells.iter().map(|cell| cell.count * cell.chance * cell.x).sum::<f64>();
        let separates = CaseAlleles::new(in_cases, cases, calls.moments.all).separates();
        Self { cells, weight, variance, step: calls.moments.all.step(), observed, separates }
    }

    /// The furthest that T can lie to one `side`: there the cases have the most extreme dosages.
    fn reach(&self, side: f64) -> f64 {
        let mut cases: f64 = self.cells.iter().map(|cell| cell.count * cell.chance).sum();
        let mut reach = 0.0;
        for place in 0..self.cells.len() {
            let cell = &self.cells[if side < 0.0 { place } else { self.cells.len() - 1 - place }];
            let taken = cases.min(cell.count);
            cases -= taken;
            reach += side * cell.x * (taken - cell.count * cell.chance);
        }
        reach
    }

    /// `size`, or half a step short of the reach if that is less, so that the fit is finite.
    fn reachable(&self, side: f64, size: f64) -> f64 {
        let reach = self.reach(side);
        size.min(reach - f64::min(self.step, reach) / 2.0)
    }

    /// The fit that gives T a mean of `size` to one `side`, by Newton's method, if there is one.
    fn tilt(&self, side: f64, size: f64) -> Option<Tilt> {
        if size <= 0.0 || size >= self.reach(side) {
            return None;
        }
        let mut intercept = 0.0;
        let mut beta = 0.0;
        for _ in 0..MOST_STEPS {
            let at = self.at(intercept, beta);
            let centre = at.weighted_x / at.weight;
            let information = at.weighted_x_sq - centre * at.weighted_x;
            let beta_step = (side * size - at.sum + centre * at.cases) / information;
            let intercept_step = -at.cases / at.weight - centre * beta_step;
            let length = beta_step.abs().max(intercept_step.abs());
            if length < SETTLED {
                let root = (2.0 * (beta * side * size - at.cumulant)).sqrt();
                let lattice_beta = 2.0 / self.step * (self.step * beta.abs() / 2.0).sinh();
                let wald = lattice_beta * (information * at.weight / self.weight).sqrt();
                let ln_tail = normal_ln_upper(root + (wald / root).ln() / root);
                return ln_tail.is_finite().then_some(Tilt { beta, information, ln_tail });
            }
            let share = (LONGEST_STEP / length).min(1.0);
            intercept += share * intercept_step;
            beta += share * beta_step;
        }
        None
    }

    fn at(&self, intercept: f64, beta: f64) -> Cumulants {
        let mut at = Cumulants::default();
        for &Cell { count, chance, x } in &self.cells {
            let shift = intercept + beta * x;
            let growth = chance * shift.exp_m1();
            let tilted = (chance + growth) / (1.0 + growth);
            let weight = count * tilted * (1.0 - tilted);
            at.cumulant += count * (growth.ln_1p() - chance * shift);
            at.cases += count * (tilted - chance);
            at.sum += count * (tilted - chance) * x;
            at.weight += weight;
            at.weighted_x += weight * x;
            at.weighted_x_sq += weight * x * x;
        }
        at
    }
}

/// The joint cumulant generating function of the number of cases and T, both centred, and its derivatives.
#[derive(Default)]
struct Cumulants {
    cumulant: f64,
    cases: f64,
    sum: f64,
    weight: f64,
    weighted_x: f64,
    weighted_x_sq: f64,
}
