//! The tail of Σ aᵢ·bᵢ when the two lists are paired at random, by the saddlepoint approximation.
//!
//! Holding one list fixed and drawing the other with replacement makes the terms independent
//! (Bi et al. 2020). Either way round that has the heavier tail (Hoeffding 1963), so both are worked
//! out and the smaller is taken: drawing residuals suits a rare variant, and drawing genotypes suits
//! a trait with a few huge values.

use crate::distribution::{ln_add, normal_ln_upper};
use crate::p_value::PValue;

const MOST_STEPS: usize = 60;
/// The saddlepoint is found once the tilted mean is within this many SDs of the sum.
const SETTLED: f64 = 1e-4;
/// The tilt is at most this, in units of the largest a and the SD of b. Beyond it only the grouping
/// of values into atoms would decide the tail.
const MOST_TILT: f64 = 16.0;
/// The normal tail serves while the third and fourth cumulants would change it by less than this share…
const SLIGHT: f64 = 0.05;
/// …and no one term, once tilted, is so large that the later cumulants count.
const MOST_TILTED_TERM: f64 = 3.0;

/// A value, and how often it occurs.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Atom {
    pub value: f64,
    pub count: f64,
}

impl Atom {
    /// For an atom whose value is still the sum of its members.
    pub fn mean_of_sum(self) -> Self {
        Self { value: self.value / self.count, ..self }
    }

    pub fn occurring(atoms: impl IntoIterator<Item = Self>) -> Vec<Self> {
        atoms.into_iter().filter(|atom| atom.count > 0.0).collect()
    }
}

/// A list of values with mean 0.
#[derive(Debug, Clone)]
pub(super) struct Centred {
    /// In rising order.
    atoms: Vec<Atom>,
    count: f64,
    variance: f64,
    skewness: f64,
    /// The mean fourth power, over the square of the variance.
    kurtosis: f64,
    /// The largest magnitude.
    reach: f64,
}

impl Centred {
    /// `atoms` are in rising order. They are centred, and multiplied by the positive `scale`.
    pub fn new(mut atoms: Vec<Atom>, scale: f64) -> Self {
        let count: f64 = atoms.iter().map(|atom| atom.count).sum();
        let moment = |atoms: &[Atom], power: i32| {
            atoms.iter().map(|atom| atom.count * atom.value.powi(power)).sum::<f64>() / count
        };
        let mean = moment(&atoms, 1);
        for atom in &mut atoms {
            atom.value = (atom.value - mean) * scale;
        }
        let variance = moment(&atoms, 2);
        Self {
            count,
            variance,
            skewness: moment(&atoms, 3) / variance.powf(1.5),
            kurtosis: moment(&atoms, 4) / (variance * variance),
            reach: atoms.iter().map(|atom| atom.value.abs()).fold(0.0, f64::max),
            atoms,
        }
    }
}

/// Σ aᵢ·bᵢ over the entries of a, plus normal noise.
pub(super) struct RandomSum<'a> {
    a: &'a Centred,
    b: &'a Centred,
    variance: f64,
    noise: f64,
}

/// One list held fixed, and the other drawn.
#[derive(Clone, Copy)]
struct Draws<'a> {
    fixed: &'a Centred,
    drawn: &'a Centred,
    /// How many terms each entry of `fixed` stands for.
    repeats: f64,
}

/// The cumulant generating function K at a tilt t, and its two derivatives.
#[derive(Clone, Copy)]
struct Tilted {
    k: f64,
    mean: f64,
    variance: f64,
    /// The typical gap between the values that a term can take.
    span: f64,
}

impl<'a> RandomSum<'a> {
    /// The noise makes up what the terms lack of `variance`.
    pub fn new(a: &'a Centred, b: &'a Centred, variance: f64) -> Self {
        let of_terms = a.count * a.variance * b.variance;
        let noise = (variance - of_terms).max(0.0);
        Self { a, b, variance: of_terms + noise, noise }
    }

    /// Whether the normal tail at `sum` is as good as the true one, by Edgeworth's series.
    pub fn is_nearly_normal(&self, sum: f64) -> bool {
        let z = sum.abs() / self.variance.sqrt();
        let third = self.a.skewness * self.b.skewness / self.a.count.sqrt() * z.powi(3) / 6.0;
        let fourth = self.a.kurtosis * self.b.kurtosis / self.a.count * z.powi(4) / 24.0;
        let largest_term = sum.abs() / self.variance * self.a.reach * self.b.reach;
        third * third / 2.0 + fourth < SLIGHT && largest_term < MOST_TILTED_TERM
    }

    /// The chance of a sum at least as far from 0, or some value under `enough` if it is under that.
    pub fn two_sided(&self, sum: f64, enough: PValue) -> PValue {
        let both_tails = |draws: Draws| ln_add(self.ln_tail(draws, sum.abs()), self.ln_tail(draws, -sum.abs()));
        let drawing_b = both_tails(Draws { fixed: self.a, drawn: self.b, repeats: 1.0 });
        if drawing_b < enough.ln() {
            return PValue::from_ln(drawing_b);
        }
        let drawing_a = both_tails(Draws { fixed: self.b, drawn: self.a, repeats: self.a.count / self.b.count });
        PValue::from_ln(drawing_b.min(drawing_a))
    }

    /// ln of the tail beyond `sum`, on its side of 0.
    fn ln_tail(&self, draws: Draws, sum: f64) -> f64 {
        let side = sum.signum();
        let size = sum.abs();
        let most_tilt = MOST_TILT / (self.a.reach * self.b.variance.sqrt());
        let mut low = 0.0;
        let mut high = f64::INFINITY;
        let mut tilt = (size / self.variance).min(most_tilt);
        let mut at = self.tilted(draws, side * tilt);
        for _ in 0..MOST_STEPS {
            let mean = at.mean.abs();
            if (mean - size).abs() < SETTLED * at.variance.sqrt() {
                break;
            } else if mean > size {
                high = tilt;
            } else if tilt == most_tilt {
                return at.k - tilt * size;
            } else {
                low = tilt;
            }
            // Newton's step for ln K′, which is nearly straight where a heavy tail makes K′ explode.
            let next = (tilt + (size / mean).ln() * mean / at.variance).min(most_tilt);
            tilt = if low < next && next < high { next } else { low.midpoint(high.min(most_tilt)) };
            at = self.tilted(draws, side * tilt);
        }

        // Barndorff-Nielsen's form, with Daniels's (1987) term for a sum that moves in steps.
        let chernoff_bound = (at.k - tilt * size).min(0.0);
        let root = (-2.0 * chernoff_bound).sqrt();
        let wald = -(-tilt * at.span).exp_m1() / at.span * at.variance.sqrt();
        normal_ln_upper(root + (wald / root).ln() / root).min(chernoff_bound)
    }

    fn tilted(&self, draws: Draws, tilt: f64) -> Tilted {
        let drawn = &draws.drawn.atoms;
        let mut total =
            Tilted { k: self.noise * tilt * tilt / 2.0, mean: self.noise * tilt, variance: self.noise, span: 0.0 };
        let mut gaps = 0.0;
        let mut weights = vec![0.0; drawn.len()];
        for fixed in &draws.fixed.atoms {
            let rate = tilt * fixed.value;
            let top = if rate > 0.0 { drawn[drawn.len() - 1].value } else { drawn[0].value };
            let mut sums = [0.0; 3];
            for (weight, atom) in weights.iter_mut().zip(drawn) {
                let offset = atom.value - top;
                *weight = atom.count * (rate * offset).exp();
                sums = [sums[0] + *weight, sums[1] + *weight * offset, sums[2] + *weight * offset * offset];
            }
            let [mass, first, second] = sums;
            let terms = fixed.count * draws.repeats;
            total.k += terms * (rate * top + (mass / draws.drawn.count).ln());
            total.mean += terms * fixed.value * (top + first / mass);
            total.variance += terms * fixed.value.powi(2) * (second / mass - (first / mass).powi(2)).max(0.0);

            // Each gap counts by its length, and by the chance that two draws fall on opposite sides of it.
            let mut below = 0.0;
            for (weight, [lower, upper]) in weights.iter().zip(drawn.array_windows()) {
                below += weight;
                let gap = (fixed.value * (upper.value - lower.value)).abs();
                let share = terms * gap * below * (mass - below).max(0.0) / (mass * mass);
                gaps += share;
                total.span += share * gap;
            }
        }
        Tilted { span: total.span / gaps, ..total }
    }
}
