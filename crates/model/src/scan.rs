//! The linear or logistic model at every variant.
//!
//! Each test uses exactly the samples that have the trait, the covariates and a call at that
//! variant. Nothing is imputed, and no trait's results depend on the other traits.
//!
//! [`Phenotypes`] make fitted [`NullModel`]s, and a [`Tester`] streams variants past them. [`Scan`]
//! joins the two for the usual model, whose covariates are the same along the whole genome.
//!
//! ```
//! use eigene_model::linalg::genotype::{Call, InMemory};
//! use eigene_model::Mat;
//! use eigene_model::scan::{Ploidy, Scan, Trait};
//!
//! let genotypes = InMemory::from_fn(2, 90, |variant, sample| Call::from_code((sample / (1 + 4 * variant) % 3) as u8));
//! let height = (0..90).map(|sample| 170.0 + 2.0 * (sample % 3) as f64 + (sample as f64).sin()).collect();
//! let scan = Scan::new(Mat::ones(90, 1), vec![Trait::quantitative("height", height)], &[Ploidy::Diploid; 2], None)?;
//! let results = scan.collect(&genotypes, Default::default())?;
//! assert!((results[0][0].beta - 2.0).abs() < 0.05);
//! # Ok::<(), eigene_model::Error>(())
//! ```

mod association;
mod bins;
mod calls;
mod checker;
mod checks;
mod collector;
mod dosages;
mod equilibrium;
mod linear;
mod logistic;
mod logistic_null;
mod logistic_series;
mod lone_values;
mod moments;
mod null_model;
mod permutation;
mod phenotypes;
mod residuals;
mod rounds;
mod rules;
mod saddlepoint;
mod shape;
mod summary;
mod tester;
mod traits;

use std::ops::Range;

pub use association::{Association, Note, OddsRatio};
pub use bins::Bins;
pub use checks::{Check, Failures, VariantCheck, VariantLimits};
use eigene_linalg::genotype::{BLOCK, GenotypeSource};
pub use eigene_linalg::genotype::{Ploidy, Sex};
use eigene_linalg::{Mat, Resources};
pub use equilibrium::Panel;
pub use lone_values::lone_values;
pub use null_model::{NullModel, NullModels};
pub use phenotypes::Phenotypes;
pub use rules::{LEAST_QUALITY, Rules, Tails};
pub use summary::{GENOME_WIDE, Hit, Summary};
pub use tester::{Batch, Tester};
pub use traits::{Trait, TraitKind, TraitOptions, TraitType};

pub use crate::codes::MinusNine;
use crate::error::Error;

/// The usual null models: one for each trait and ploidy.
#[derive(Debug, Clone)]
pub struct Scan<'a> {
    phenotypes: Phenotypes,
    ploidies: &'a [Ploidy],
    rules: Rules,
}

impl<'a> Scan<'a> {
    /// A scan of these [`Phenotypes`]. `ploidies` has an entry for each variant.
    pub fn new(
        covariates: Mat<f64>,
        traits: Vec<Trait>,
        ploidies: &'a [Ploidy],
        sexes: Option<Vec<Option<Sex>>>,
    ) -> Result<Self, Error> {
        let sexes = sexes.unwrap_or_else(|| vec![None; covariates.nrows()]);
        Self::of(Phenotypes::new(covariates, traits, sexes)?, ploidies)
    }

    /// The same for phenotypes that are already made.
    pub fn of(phenotypes: Phenotypes, ploidies: &'a [Ploidy]) -> Result<Self, Error> {
        phenotypes.require_testable()?;
        Ok(Self { phenotypes, ploidies, rules: Rules::default() })
    }

    /// The checks of the first trait and no tests, so the trait need not vary.
    pub fn of_checks(phenotypes: Phenotypes, ploidies: &'a [Ploidy], rules: Rules) -> Self {
        Self { phenotypes, ploidies, rules: Rules { describes: true, checks_only: true, ..rules } }
    }

    /// The same scan under other rules.
    pub fn with_rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// Share `index` (from 0) of `count` of the variants. Shares begin at whole blocks, so that they
    /// give the same bits as one run.
    pub fn shard(variants: usize, index: usize, count: usize) -> Range<usize> {
        let edge = |index: usize| {
            ((variants.div_ceil(BLOCK) as u128 * index as u128 / count as u128) as usize * BLOCK).min(variants)
        };
        edge(index)..edge(index + 1)
    }

    /// All the results, by trait and then by variant.
    pub fn collect(&self, source: &dyn GenotypeSource, resources: Resources) -> Result<Vec<Vec<Association>>, Error> {
        Tester.collect(self, source, resources)
    }
}

impl NullModels for Scan<'_> {
    fn phenotypes(&self) -> &Phenotypes {
        &self.phenotypes
    }

    fn variants(&self) -> usize {
        self.ploidies.len()
    }

    fn part_of(&self, variant: usize) -> usize {
        self.ploidies[variant] as usize
    }

    fn fit(&self, variant: usize, traits: &[usize]) -> NullModel {
        NullModel::fit(&self.phenotypes, traits, self.ploidies[variant], &self.rules)
    }
}
