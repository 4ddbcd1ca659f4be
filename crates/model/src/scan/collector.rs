//! What comes before and after the test of a variant.

use super::association::{Association, Note};
use super::calls::Calls;
use super::checker::{Checker, Verdicts};
use super::checks::VariantCheck;
use super::shape::Shape;

/// The results of some traits for some variants.
#[derive(Default)]
pub(super) struct Results {
    /// By trait, and then by variant.
    pub associations: Vec<Vec<Association>>,
    /// The first trait's checks, if they are described.
    pub checks: Vec<VariantCheck>,
}

/// All of a null model but its fit.
pub(super) struct Judge {
    pub covariates: usize,
    pub checker: Checker,
    /// For each trait, the shape of its residuals unless they are normal.
    pub shapes: Vec<Option<Shape>>,
    pub describes: bool,
    /// What an effect on the scale of 0 to 2 is multiplied by to be that of one allele.
    pub per_allele: f64,
}

/// Gathers the results of some variants.
pub(super) struct Collector<'a> {
    judge: &'a Judge,
    pub results: Results,
    /// Each trait's checks and result for the latest variant.
    verdicts: Verdicts,
    latest: Vec<Association>,
}

impl Results {
    /// Adds those of later variants.
    pub fn append(&mut self, later: Self) {
        self.associations.resize(later.associations.len(), Vec::new());
        for (of_trait, more) in self.associations.iter_mut().zip(later.associations) {
            of_trait.extend(more);
        }
        self.checks.extend(later.checks);
    }
}

impl<'a> Collector<'a> {
    pub fn new(judge: &'a Judge, variants: usize) -> Self {
        let associations = judge.shapes.iter().map(|_| Vec::with_capacity(variants)).collect();
        let results = Results { associations, checks: Vec::new() };
        Self { judge, results, verdicts: Verdicts::default(), latest: Vec::new() }
    }

    /// `test` sets each trait's result. It is not called where none could use it.
    pub fn add(&mut self, calls: &Calls, test: impl FnOnce(&mut [Association])) {
        let Judge { covariates, checker, shapes, describes, per_allele } = self.judge;
        let moments = calls.moments;
        checker.judge(calls, shapes, &mut self.verdicts);
        if *describes {
            self.results.checks.push(checker.describe(calls, shapes, &self.verdicts));
        }

        let obstacle = moments.obstacle(*covariates);
        self.latest.clear();
        self.latest.resize(shapes.len(), moments.untested(obstacle.unwrap_or(Note::TooFewCalls)));
        if obstacle.is_none() && self.verdicts.failures.iter().any(|failures| failures.first().is_none()) {
            test(&mut self.latest);
        }
        for (place, of_trait) in self.results.associations.iter_mut().enumerate() {
            let result = self.latest[place];
            of_trait.push(match self.verdicts.failures[place].first() {
                Some(check) if obstacle.is_none() => moments.untested(check.note()),
                _ => Association { beta: result.beta * per_allele, std_error: result.std_error * per_allele, ..result },
            });
        }
    }
}
