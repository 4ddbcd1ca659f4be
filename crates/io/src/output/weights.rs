//! The fitted effects of a mixed model's markers.

use rayon::prelude::*;

use super::number::push_number;
use super::table::push_text;
use super::{FinishedTable, OutputDir, StreamedTable};
use crate::error::Error;
use crate::genotypes::Variant;

const DIGITS: usize = 6;
/// The rows that one thread writes at a time.
const ROWS: usize = 4096;

/// One marker's row.
#[derive(Debug, Clone, Copy)]
pub struct Weight<'a> {
    /// The marker.
    pub variant: Variant<'a>,
    /// The effect of one copy of its alternative allele.
    pub weight: f64,
    /// That allele's frequency.
    pub frequency: f64,
}

/// How weights become a table.
#[derive(Debug, Clone, Copy)]
pub struct WeightFormat;

impl WeightFormat {
    /// The first line.
    pub const HEADER: &'static str =
        "chromosome\tbase_pair_location\teffect_allele\tother_allele\tweight\teffect_allele_frequency\trsid\n";

    /// Writes the table with this stem.
    pub fn save(out: &OutputDir, stem: &str, weights: &[Weight]) -> Result<FinishedTable, Error> {
        let text_of = |weights: &[Weight]| {
            let mut text = Vec::new();
            for &weight in weights {
                push_row(&mut text, weight);
            }
            text
        };
        let texts: Vec<Vec<u8>> = weights.par_chunks(ROWS).map(text_of).collect();
        let mut table = StreamedTable::create(out, format!("{stem}.tsv"), Self::HEADER)?;
        table.append(out, texts.iter().map(Vec::as_slice))?;
        table.finish(out)
    }
}

fn push_row(out: &mut Vec<u8>, Weight { variant, weight, frequency }: Weight) {
    for cell in
        [variant.chromosome, itoa::Buffer::new().format(variant.position), variant.alternative, variant.reference]
    {
        push_text(out, cell);
        out.push(b'\t');
    }
    for value in [weight, frequency] {
        push_number(out, value, DIGITS);
        out.push(b'\t');
    }
    push_text(out, if variant.id == "." { "NA" } else { variant.id });
    out.push(b'\n');
}
