//! The tables of a scan, in GWAS-SSF columns (Hayhurst et al. 2022).

use eigene_linalg::genotype::Ploidy;
use eigene_model::scan::Association;
use foldhash::HashMap;

use super::catalog;
use super::number::{push_number, push_p_value};
use super::streamed::compress;
use super::table::push_text;
use crate::genotypes::Variants;

const DIGITS: usize = 8;

/// How results become rows.
#[derive(Debug, Clone)]
pub struct ScanFormat<'a> {
    variants: &'a Variants,
    chromosomes: Vec<String>,
    bgzip: bool,
    /// For the GWAS Catalog, whether it takes each chromosome.
    catalog: Option<Vec<bool>>,
}

impl<'a> ScanFormat<'a> {
    /// The first line of a table.
    pub const HEADER: &'static str = "chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error\teffect_allele_frequency\tp_value\trsid\tn\tnote\n";

    /// Chromosomes are named as the genotypes name them.
    pub fn new(variants: &'a Variants, bgzip: bool) -> Self {
        Self { variants, chromosomes: variants.chromosomes().to_vec(), bgzip, catalog: None }
    }

    /// The same for the GWAS Catalog, given each chromosome's ploidy. Chromosomes get its numbers, and IDs
    /// that are not rs numbers go. So do rows without a test, and variants that it [does not take](Self::takes).
    pub fn for_catalog(self, ploidies: &[Ploidy]) -> Self {
        let codes = catalog::chromosome_codes(self.variants.chromosomes(), ploidies);
        let taken = codes.iter().map(Option::is_some).collect();
        let chromosomes = codes.iter().map(|code| code.unwrap_or(0).to_string()).collect();
        Self { chromosomes, catalog: Some(taken), ..self }
    }

    /// Whether a variant can have a row. The Catalog takes only bases as alleles, on the human chromosomes.
    pub fn takes(&self, index: usize) -> bool {
        let Some(taken) = &self.catalog else { return true };
        let variant = self.variants.get(index);
        taken[self.variants.loci()[index].chromosome as usize]
            && catalog::is_sequence(variant.reference)
            && catalog::is_sequence(variant.alternative)
    }

    /// Puts variants in the order that their rows should have. That of a compressed table is the one that
    /// tabix needs: each chromosome in one run, with rising positions.
    pub fn arrange(&self, variants: &mut [usize]) {
        if !self.bgzip && self.catalog.is_none() {
            return;
        }
        let mut first_with_name = HashMap::default();
        let ranks: Vec<usize> = self
            .chromosomes
            .iter()
            .zip(0..)
            .map(|(name, number)| *first_with_name.entry(name).or_insert(number))
            .collect();
        let loci = self.variants.loci();
        variants.sort_by_key(|&variant| (ranks[loci[variant].chromosome as usize], loci[variant].position));
    }

    /// The file of a table with this stem.
    pub fn file_name(&self, stem: &str) -> String {
        format!("{stem}.tsv{}", if self.bgzip { ".gz" } else { "" })
    }

    /// The rows of these variants' results, ready to append.
    pub fn rows(&self, results: impl Iterator<Item = (usize, Association)>) -> Vec<u8> {
        let mut out = Vec::with_capacity(96 * results.size_hint().1.unwrap_or(0));
        for (index, result) in results {
            if self.catalog.is_none() || self.takes(index) && !result.p_value.is_missing() {
                self.push_row(&mut out, index, result);
            }
        }
        if self.bgzip { compress(&out) } else { out }
    }

    fn push_row(&self, out: &mut Vec<u8>, index: usize, result: Association) {
        let variant = self.variants.get(index);
        let missing = if self.catalog.is_some() { catalog::MISSING } else { "NA" };
        push_text(out, &self.chromosomes[self.variants.loci()[index].chromosome as usize]);
        for cell in [itoa::Buffer::new().format(variant.position), variant.alternative, variant.reference] {
            out.push(b'\t');
            push_text(out, cell);
        }
        for value in [result.beta, result.std_error, result.frequency] {
            out.push(b'\t');
            push_number(out, value, DIGITS);
        }
        out.push(b'\t');
        push_p_value(out, result.p_value, DIGITS);
        out.push(b'\t');
        let has_id = if self.catalog.is_some() { catalog::is_rs_number(variant.id) } else { variant.id != "." };
        push_text(out, if has_id { variant.id } else { missing });
        out.push(b'\t');
        out.extend_from_slice(itoa::Buffer::new().format(result.samples).as_bytes());
        out.push(b'\t');
        match result.note {
            Some(note) => out.extend(note.to_string().bytes()),
            None => out.extend_from_slice(missing.as_bytes()),
        }
        out.push(b'\n');
    }
}
