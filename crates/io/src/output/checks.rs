//! The table of what the checks found of each variant.

use eigene_model::HardyWeinberg;
use eigene_model::scan::VariantCheck;

use super::number::{push_number, push_p_value};
use super::streamed::compress;
use super::table::push_text;
use crate::genotypes::Variants;

const DIGITS: usize = 6;

/// How checks become rows.
#[derive(Debug, Clone)]
pub struct CheckFormat<'a> {
    variants: &'a Variants,
    exact_test: HardyWeinberg,
    bgzip: bool,
}

impl<'a> CheckFormat<'a> {
    /// The first line of the table.
    pub const HEADER: &'static str = "variant\tchromosome\tposition\tref\talt\tmissing_rate\talt_frequency\tminor_count\tquality\thom_ref\thet\thom_alt\tinbreeding\thwe_p\tmissingness_p\tfails\n";

    /// For checks in up to this many samples.
    pub fn new(variants: &'a Variants, samples: usize, bgzip: bool) -> Self {
        Self { variants, exact_test: HardyWeinberg::new(samples), bgzip }
    }

    /// The rows of these variants' checks, ready to append.
    pub fn rows(&self, checks: impl Iterator<Item = (usize, VariantCheck)>) -> Vec<u8> {
        let mut out = Vec::with_capacity(112 * checks.size_hint().1.unwrap_or(0));
        for (index, check) in checks {
            self.push_row(&mut out, index, &check);
        }
        if self.bgzip { compress(&out) } else { out }
    }

    fn push_row(&self, out: &mut Vec<u8>, index: usize, check: &VariantCheck) {
        let variant = self.variants.get(index);
        let mut digits = itoa::Buffer::new();
        for cell in [
            &variant.name(),
            variant.chromosome,
            digits.format(variant.position),
            variant.reference,
            variant.alternative,
        ] {
            push_text(out, cell);
            out.push(b'\t');
        }
        for value in [check.missing_rate, check.frequency, check.minor_alleles, check.quality] {
            push_number(out, value, DIGITS);
            out.push(b'\t');
        }
        let calls = check.diploid;
        for count in [calls.hom_ref, calls.het, calls.hom_alt] {
            out.extend_from_slice(if calls.called() > 0 { digits.format(count) } else { "NA" }.as_bytes());
            out.push(b'\t');
        }
        push_number(out, calls.inbreeding(), DIGITS);
        for p_value in [self.exact_test.p_value(calls), check.missingness_p] {
            out.push(b'\t');
            push_p_value(out, p_value, DIGITS);
        }
        if check.failures.first().is_none() {
            out.extend_from_slice(b"\tNA");
        }
        for (place, failed) in check.failures.iter().enumerate() {
            out.push(if place == 0 { b'\t' } else { b',' });
            out.extend_from_slice(failed.name().as_bytes());
        }
        out.push(b'\n');
    }
}
