//! The linear, logistic or mixed model at every variant.
//!
//! Under the fixed model, each test uses exactly the samples that have the trait, the covariates and a call at
//! that variant. A [`Polygenic`] fit makes it a mixed model. No trait's results depend on the other traits.
//!
//! [`Phenotypes`] make a [`Scan`], and a [`Tester`] streams variants past its null models.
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
mod mixed;
mod moments;
mod null_model;
mod permutation;
mod phenotypes;
mod polygenic;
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
pub use phenotypes::Phenotypes;
pub use polygenic::{
    Form, Heritability, ModelGenotypes, Polygenic, PolygenicOptions, Prior, Relationships, Relatives, TraitFit,
};
pub use rules::{LEAST_QUALITY, Rules, Tails};
pub use summary::{GENOME_WIDE, Hit, Summary};
pub use tester::{Batch, Tester};
pub use traits::{Trait, TraitKind, TraitOptions, TraitType};

pub use crate::codes::MinusNine;
use crate::error::{Error, refuse};

/// The null models of some traits, for the variants of a genome.
#[derive(Debug, Clone)]
pub struct Scan<'a> {
    phenotypes: Phenotypes,
    ploidies: &'a [Ploidy],
    rules: Rules,
    mixed: Option<MixedScan<'a>>,
}

#[derive(Debug, Clone, Copy)]
struct MixedScan<'a> {
    polygenic: &'a Polygenic,
    parts: &'a [usize],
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
        Ok(Self { phenotypes, ploidies, rules: Rules::default(), mixed: None })
    }

    /// The checks of the first trait and no tests, so the trait need not vary.
    pub fn of_checks(phenotypes: Phenotypes, ploidies: &'a [Ploidy], rules: Rules) -> Self {
        Self { phenotypes, ploidies, rules: Rules { describes: true, checks_only: true, ..rules }, mixed: None }
    }

    /// The same scan under other rules.
    pub fn with_rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// The same scan under a mixed model of its phenotypes. `parts` gives each variant's part of the genome,
    /// numbered as in the [`ModelGenotypes`].
    pub fn with_mixed_model(self, polygenic: &'a Polygenic, parts: &'a [usize]) -> Result<Self, Error> {
        let last_part = parts.iter().copied().max().unwrap_or(0);
        let suits = |(scanned, fit): (&Trait, &Option<TraitFit>)| {
            fit.as_ref().is_none_or(|fit| fit.residuals.len() == scanned.samples() && last_part < fit.left_out.len())
        };
        let traits = self.phenotypes.traits();
        if polygenic.fits.len() != traits.len() || !traits.iter().zip(&polygenic.fits).all(suits) {
            refuse!("the mixed model is not that of these traits and parts");
        } else if parts.len() != self.ploidies.len() {
            refuse!("each variant must have its part of the genome");
        }
        Ok(Self { mixed: Some(MixedScan { polygenic, parts }), ..self })
    }

    /// The traits, and the samples that have them.
    pub fn phenotypes(&self) -> &Phenotypes {
        &self.phenotypes
    }

    /// The cohort of a trait's mixed model, if it has one.
    fn relationships_of(&self, trait_index: usize) -> Option<&Relationships> {
        let polygenic = self.mixed?.polygenic;
        Some(&polygenic.cohorts[polygenic.fits[trait_index].as_ref()?.cohort])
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
