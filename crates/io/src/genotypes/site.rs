//! A site as text.

use super::Variant;
use crate::error::excerpt;

/// The columns that VCF and `.pvar` share.
#[derive(Debug, Clone, Copy)]
pub(super) struct Site<'a> {
    pub chromosome: &'a str,
    pub position: &'a str,
    pub id: &'a str,
    pub reference: &'a str,
    pub alternatives: &'a str,
    pub filter: &'a str,
    pub info: &'a str,
}

impl<'a> Site<'a> {
    pub fn passed(&self) -> bool {
        matches!(self.filter, "PASS" | "." | "")
            || self.filter.split([';']).all(|filter| matches!(filter, "PASS" | "GENOTYPED" | "GENOTYPED_ONLY"))
    }

    pub fn allele_count(&self) -> usize {
        2 + self.alternatives.matches([',']).count()
    }

    /// A variant for each alternative allele, with that allele's number from 1. The placeholder that a
    /// gVCF adds for alleles not seen is not one.
    pub fn variants(self) -> Result<impl Iterator<Item = (usize, Variant<'a>)>, String> {
        // R writes 100000 as `1e+05`.
        let in_any_form = || self.position.parse().ok().filter(|value: &f64| *value >= 0.0 && value.fract() == 0.0);
        let Some(position) = self.position.parse().ok().or_else(|| in_any_form().map(|value| value as u64)) else {
            return Err(format!("the position {} is not a whole number from 0", excerpt(self.position)));
        };
        let alleles = (1..)
            .zip(self.alternatives.split([',']))
            .filter(|&(number, allele)| number == 1 || !matches!(allele, "<NON_REF>" | "<*>"));
        let multiallelic = alleles.clone().nth(1).is_some();
        let stated = |entry: &'a str| {
            entry
                .split_once(['='])
                .filter(|(key, _)| matches!(*key, "R2" | "DR2" | "INFO"))
                .and_then(|(_, value)| value.parse().ok())
        };
        let quality = self.info.split([';']).find_map(stated);
        let Self { chromosome, id, reference, .. } = self;
        Ok(alleles.map(move |(number, alternative)| {
            (number, Variant { chromosome, position, id, reference, alternative, multiallelic, quality })
        }))
    }
}
