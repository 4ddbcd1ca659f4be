//! The part of a study's genotypes that a scan goes through.

use eigene_linalg::genotype::{Ploidy, Subset};
use eigene_model::scan::{Batch, Panel, Rules, VariantLimits};

use super::sink::{CheckRow, Sink};
use crate::error::Error;
use crate::study::Genotyped;

/// Some samples of a study, and its chosen variants in the order that a sink wants.
pub(crate) struct Scanned<'a> {
    pub genotypes: &'a Genotyped,
    pub samples: Vec<usize>,
    pub variants: Vec<usize>,
    /// For each of those variants.
    pub ploidies: Vec<Ploidy>,
}

impl<'a> Scanned<'a> {
    pub fn new(genotypes: &'a Genotyped, samples: Vec<usize>, sink: &impl Sink) -> Self {
        let mut variants = genotypes.chosen_variants().to_vec();
        sink.arrange(&mut variants);
        let ploidies = variants.iter().map(|&variant| genotypes.ploidy_of(variant)).collect();
        Self { genotypes, samples, variants, ploidies }
    }

    pub fn source(&self) -> Subset<'_> {
        self.genotypes.calls_of(&self.samples, &self.variants)
    }

    /// The rules for these checks. What is usual in the cohort is learnt from every variant, chosen or not.
    pub fn rules(&self, limits: VariantLimits, least_quality: f64) -> Result<Rules, Error> {
        let mut rules = Rules { limits, least_quality, ..Rules::default() };
        if limits.equilibrium_p.is_some() {
            let genome = self.genotypes.all_calls_of(&self.samples);
            rules.panel = Panel::read(&genome, |variant| self.genotypes.ploidy_of(variant))?;
        }
        Ok(rules)
    }

    pub fn check_rows<'b>(&'b self, batch: Batch<'b>) -> impl Iterator<Item = CheckRow> + 'b {
        self.variants[batch.first..].iter().zip(batch.checks).map(|(&variant, &check)| CheckRow { variant, check })
    }
}
