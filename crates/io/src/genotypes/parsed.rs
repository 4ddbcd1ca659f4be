//! What VCF and BCF records become: calls by allele number, and then a variant for each alternative allele.

use eigene_linalg::simd::vectorized;
use eigene_model::names::count;

use super::Variants;
use super::codes::{hard_call, pack};
use super::site::Site;

/// The allele number of a missing call.
pub(super) const NO_ALLELE: u16 = u16::MAX;

/// What one piece of the file holds.
#[derive(Default)]
pub(super) struct Parsed {
    pub variants: Variants,
    pub calls: Vec<u8>,
    pub dosages: Vec<u8>,
    pub has_dosages: Vec<bool>,
    pub filtered: usize,
    pub records: usize,
    /// One record's two alleles for each sample, and whether they are one allele written twice.
    pub alleles: Vec<[u16; 2]>,
    pub haploid: Vec<bool>,
    /// One record's DS: for each sample a value for each alternative allele. Empty if it has none.
    pub stated: Vec<f32>,
    codes: Vec<u8>,
}

impl Parsed {
    /// Readies the buffers for a record, and says whether its samples should be read.
    pub fn begin(&mut self, site: &Site, samples: usize, has_dosages: bool) -> bool {
        self.filtered += usize::from(!site.passed());
        self.alleles.clear();
        self.alleles.resize(samples, [NO_ALLELE; 2]);
        self.haploid.clear();
        self.haploid.resize(samples, false);
        self.stated.clear();
        self.stated.resize(if has_dosages { samples * (site.allele_count() - 1) } else { 0 }, f32::NAN);
        site.passed()
    }

    /// Adds the variants of the record in the buffers.
    pub fn finish(&mut self, site: Site, has_calls: bool, keep_dosages: bool) -> Result<(), String> {
        let alternatives = site.allele_count() - 1;
        if let Some(allele) = self
            .alleles
            .as_flattened()
            .iter()
            .map(|allele| allele.wrapping_add(1))
            .max()
            .filter(|&most| usize::from(most) > alternatives + 1)
        {
            return Err(format!(
                "a genotype has allele {}, but the site has {}",
                allele - 1,
                count(alternatives, "alternative allele")
            ));
        }
        for (number, variant) in site.variants()? {
            self.variants.push(variant);
            self.codes.clear();
            let code = |&[a, b]: &[u16; 2]| {
                if a == NO_ALLELE || b == NO_ALLELE {
                    3
                } else {
                    u8::from(a == number as u16) + u8::from(b == number as u16)
                }
            };
            vectorized(
                #[inline(always)]
                || self.codes.extend(self.alleles.iter().map(code)),
            );
            for (sample, stated) in self.stated.iter().skip(number - 1).step_by(alternatives).enumerate() {
                let (dosage, code) =
                    (if self.haploid[sample] { 2.0 * stated } else { *stated }, &mut self.codes[sample]);
                if !(-0.01..=2.01).contains(&dosage) && !dosage.is_nan() {
                    return Err(format!(
                        "the dosage {stated} of sample {} is more copies than it can have, or fewer than none",
                        sample + 1
                    ));
                }
                let dosage = if dosage.is_nan() {
                    [0.0, 1.0, 2.0, f32::NAN][usize::from(*code)]
                } else {
                    dosage.clamp(0.0, 2.0)
                };
                *code = Some(hard_call(dosage)).filter(|call| !has_calls || call == code).unwrap_or(3);
                self.dosages.extend(dosage.to_ne_bytes().into_iter().filter(|_| keep_dosages));
            }
            self.has_dosages.push(!self.stated.is_empty());
            let start = self.calls.len();
            self.calls.resize(start + self.codes.len().div_ceil(4), 0);
            vectorized(
                #[inline(always)]
                || pack(&self.codes, &mut self.calls[start..]),
            );
        }
        Ok(())
    }
}

pub(super) fn polyploid(sample: usize) -> String {
    format!("sample {} has a polyploid call; only haploid and diploid calls can be analysed", sample + 1)
}
