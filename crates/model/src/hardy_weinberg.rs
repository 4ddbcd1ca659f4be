//! The exact test of Hardy–Weinberg equilibrium (Wigginton et al. 2005), as `plink2 --hardy` gives it.

use eigene_linalg::genotype::CallCounts;

use crate::distribution::ln_add;
use crate::p_value::PValue;

/// Two tables whose log chances differ by less than this are equally likely.
const TIE: f64 = 1e-7;
/// A tail is summed until its terms are this share of the first.
const NEGLIGIBLE: f64 = 1e-8;

/// The test, for any number of samples up to a limit.
#[derive(Debug, Clone)]
pub struct HardyWeinberg {
    ln_factorials: Vec<f64>,
}

/// The tables with the same alleles. Each is known by its number of minor homozygotes.
struct Tables<'a> {
    ln_factorials: &'a [f64],
    samples: usize,
    minor_alleles: usize,
}

impl HardyWeinberg {
    /// For variants with up to this many calls.
    pub fn new(samples: usize) -> Self {
        Self { ln_factorials: (0..=2 * samples).map(|n| libm::lgamma(n as f64 + 1.0)).collect() }
    }

    /// The chance, given the alleles, of calls that are no more likely than these.
    pub fn p_value(&self, counts: CallCounts) -> PValue {
        let observed = counts.hom_ref.min(counts.hom_alt) as usize;
        let samples = counts.called() as usize;
        if samples == 0 {
            return PValue::MISSING;
        }
        let minor_alleles = counts.het as usize + 2 * observed;
        let tables = Tables { ln_factorials: &self.ln_factorials, samples, minor_alleles };
        let mode = tables.mode();
        let level = tables.ln_chance(observed) + TIE;
        if tables.ln_chance(mode) <= level {
            return PValue::new(1.0);
        }

        // Chances fall on both sides of the mode, so each tail starts at the first table under the level.
        let is_likelier = |homs: usize| tables.ln_chance(homs) > level;
        let above = first_without(mode, minor_alleles / 2 + 1, is_likelier);
        let below = first_without(0, mode, |homs| !is_likelier(homs));
        let upper = if above <= minor_alleles / 2 { tables.ln_from(above) } else { f64::NEG_INFINITY };
        let lower = if below > 0 { tables.ln_up_to(below - 1) } else { f64::NEG_INFINITY };
        PValue::from_ln(ln_add(lower, upper))
    }
}

/// The first number from `low` and under `high` that lacks a property, which only the earlier ones have.
fn first_without(mut low: usize, mut high: usize, has: impl Fn(usize) -> bool) -> usize {
    while low < high {
        let middle = low.midpoint(high);
        if has(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

impl Tables<'_> {
    fn mode(&self) -> usize {
        first_without(0, self.minor_alleles / 2, |homs| {
            let [minor, hets, major] = self.counts(homs);
            hets * (hets - 1.0) > 4.0 * (minor + 1.0) * (major + 1.0)
        })
    }

    /// The minor homozygotes, the heterozygotes and the major homozygotes.
    fn counts(&self, homs: usize) -> [f64; 3] {
        [homs, self.minor_alleles - 2 * homs, self.samples + homs - self.minor_alleles].map(|count| count as f64)
    }

    fn ln_chance(&self, homs: usize) -> f64 {
        let Self { ln_factorials: ln, samples, minor_alleles } = *self;
        let hets = minor_alleles - 2 * homs;
        let of_alleles = ln[samples] + ln[minor_alleles] + ln[2 * samples - minor_alleles] - ln[2 * samples];
        of_alleles + hets as f64 * std::f64::consts::LN_2 - ln[homs] - ln[hets] - ln[samples - homs - hets]
    }

    /// ln of the chance of this many minor homozygotes or more.
    fn ln_from(&self, homs: usize) -> f64 {
        let [mut minor, mut hets, mut major] = self.counts(homs);
        let mut term = 1.0;
        let mut sum = 0.0;
        while term > NEGLIGIBLE {
            sum += term;
            minor += 1.0;
            major += 1.0;
            term *= hets * (hets - 1.0) / (4.0 * minor * major);
            hets -= 2.0;
        }
        self.ln_chance(homs) + sum.ln()
    }

    /// The same for this many or fewer.
    fn ln_up_to(&self, homs: usize) -> f64 {
        let [mut minor, mut hets, mut major] = self.counts(homs);
        let mut term = 1.0;
        let mut sum = 0.0;
        while term > NEGLIGIBLE {
            sum += term;
            hets += 2.0;
            term *= 4.0 * minor * major / (hets * (hets - 1.0));
            minor -= 1.0;
            major -= 1.0;
        }
        self.ln_chance(homs) + sum.ln()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn p_value(test: &HardyWeinberg, hom_ref: u32, het: u32, hom_alt: u32) -> f64 {
        test.p_value(CallCounts { hom_ref, het, hom_alt, missing: 0 }).value()
    }

    #[test]
    fn p_values_are_those_of_the_paper() {
        // Table 1 of Wigginton et al. 2005: 100 people with 21 minor alleles.
        let test = HardyWeinberg::new(100);
        for (hets, expected) in
            [(11, 0.000919), (13, 0.010293), (15, 0.069576), (17, 0.284042), (19, 1.0), (21, 0.593645)]
        {
            let homs = (21 - hets) / 2;
            assert!((p_value(&test, 100 - hets - homs, hets, homs) - expected).abs() < 1e-6, "{hets}");
        }
    }

    #[test]
    fn a_p_value_is_the_chance_of_one_as_small() {
        let test = HardyWeinberg::new(60);
        for minor_alleles in 0..=60 {
            let tables = Tables { ln_factorials: &test.ln_factorials, samples: 60, minor_alleles };
            let p_of = |homs: usize| {
                let [minor, hets, major] = tables.counts(homs).map(|count| count as u32);
                p_value(&test, minor, hets, major)
            };
            for homs in 0..=minor_alleles / 2 {
                let as_small = (0..=minor_alleles / 2).filter(|&other| p_of(other) <= p_of(homs));
                let chance: f64 = as_small.map(|other| tables.ln_chance(other).exp()).sum();
                assert!((chance / p_of(homs) - 1.0).abs() < 1e-6);
            }
        }
    }
}
