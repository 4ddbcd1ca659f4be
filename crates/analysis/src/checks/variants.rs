//! What is kept of the checks of variants once their rows are written.

use eigene_model::scan::{Check, VariantCheck, VariantLimits};
use serde::{Deserialize, Serialize};

use crate::account::{Account, Reason, Unit};

/// F is shown only from this minor allele frequency up, below which it is mostly noise.
const COMMON: f64 = 0.05;

/// How many variants fail each check, and how their measures are spread. Those of shards add up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VariantTally {
    /// The variants that were checked.
    pub checked: usize,
    /// For each of [`Check::ALL`], those that fail it and no earlier one.
    rejected: [usize; Check::ALL.len()],
    /// The share of missing calls.
    pub missing_rate: Histogram,
    /// log₁₀ of the minor allele count, with 0 copies taken as ½.
    pub minor_count: Histogram,
    /// −log₁₀ p of missingness by trait.
    pub missingness: Histogram,
    /// F, for variants that are common or fail by it.
    pub inbreeding: Histogram,
}

/// Equal steps of one measure. A value beyond the range is in the nearest step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// Where the first step begins.
    pub start: f64,
    /// The width of each.
    pub step: f64,
    /// In each step, the variants that pass the check of this measure.
    pub passed: Vec<u64>,
    /// Those that fail it.
    pub failed: Vec<u64>,
}

impl Histogram {
    fn new(start: f64, end: f64, steps: usize) -> Self {
        Self { start, step: (end - start) / steps as f64, passed: vec![0; steps], failed: vec![0; steps] }
    }

    fn add(&mut self, value: f64, fails: bool) {
        if !value.is_nan() {
            let counts = if fails { &mut self.failed } else { &mut self.passed };
            let step = (((value - self.start) / self.step) as usize).min(counts.len() - 1);
            counts[step] += 1;
        }
    }

    fn join(&mut self, other: &Self) {
        for (counts, more) in [(&mut self.passed, &other.passed), (&mut self.failed, &other.failed)] {
            for (count, more) in counts.iter_mut().zip(more) {
                *count = count.saturating_add(*more);
            }
        }
    }
}

impl Default for VariantTally {
    fn default() -> Self {
        Self {
            checked: 0,
            rejected: Default::default(),
            missing_rate: Histogram::new(0.0, 1.0, 200),
            minor_count: Histogram::new(-0.4, 6.6, 70),
            missingness: Histogram::new(0.0, 20.0, 40),
            inbreeding: Histogram::new(-1.0, 1.0, 50),
        }
    }
}

impl VariantTally {
    pub(crate) fn of(checks: &[VariantCheck]) -> Self {
        let mut tally = Self::default();
        for check in checks {
            tally.add(check);
        }
        tally
    }

    fn add(&mut self, check: &VariantCheck) {
        let fails = |wanted: Check| check.failures.iter().any(|failed| failed == wanted);
        self.checked += 1;
        if let Some(first) = check.failures.first() {
            self.rejected[first as usize] += 1;
        }
        self.missing_rate.add(check.missing_rate, fails(Check::CallRate));
        self.minor_count.add(check.minor_alleles.max(0.5).log10(), fails(Check::MinorAllele));
        self.missingness.add(check.missingness_p.minus_log10(), fails(Check::TraitMissingness));
        if check.diploid.minor_frequency() >= COMMON || fails(Check::Equilibrium) {
            self.inbreeding.add(check.diploid.inbreeding(), fails(Check::Equilibrium));
        }
    }

    pub(crate) fn join(&mut self, other: &Self) {
        self.checked += other.checked;
        for (count, more) in self.rejected.iter_mut().zip(other.rejected) {
            *count += more;
        }
        self.missing_rate.join(&other.missing_rate);
        self.minor_count.join(&other.minor_count);
        self.missingness.join(&other.missingness);
        self.inbreeding.join(&other.inbreeding);
    }

    /// The variants that fail a check, and no earlier one.
    pub fn rejected_by(&self, check: Check) -> usize {
        self.rejected[check as usize]
    }

    /// The variants that fail any check.
    pub fn rejected(&self) -> usize {
        self.rejected.iter().sum()
    }

    pub(crate) fn describe(&self, limits: VariantLimits, account: &mut Account) {
        for check in Check::ALL {
            account.set_aside(self.rejected_by(check), Unit::Variant, Reason::Failed(check, limits));
        }
    }
}
