//! What the GWAS Catalog asks of a table of summary statistics, and the metadata file that goes with one.

use std::io::Write;
use std::time::SystemTime;

use eigene_linalg::genotype::Ploidy;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::OutputDir;
use crate::error::Error;
use crate::genotypes::bare_chromosome;

pub(super) const MISSING: &str = "#NA";
const AUTOSOMES: u8 = 22;

/// The Catalog's number for each chromosome that has one: X and its pseudoautosomal part are 23, Y is 24 and MT 25.
pub(super) fn chromosome_codes(names: &[String], ploidies: &[Ploidy]) -> Vec<Option<u8>> {
    let code = |(name, ploidy): (&String, &Ploidy)| match (bare_chromosome(name).to_uppercase().as_str(), ploidy) {
        ("25" | "XY" | "PAR1" | "PAR2", Ploidy::Diploid) | (_, Ploidy::X) => Some(AUTOSOMES + 1),
        (_, Ploidy::Y) => Some(AUTOSOMES + 2),
        (_, Ploidy::Haploid) => Some(AUTOSOMES + 3),
        (name, _) => name.parse().ok().filter(|code| (1..=AUTOSOMES).contains(code)),
    };
    let is_further_autosome = |(name, ploidy): (&String, &Ploidy)| {
        let number = bare_chromosome(name).parse::<u8>();
        *ploidy == Ploidy::Diploid && number.is_ok_and(|number| number > AUTOSOMES && number != 25)
    };
    let is_human = !names.iter().zip(ploidies).any(is_further_autosome);
    names.iter().zip(ploidies).map(|chromosome| code(chromosome).filter(|_| is_human)).collect()
}

pub(super) fn is_sequence(allele: &str) -> bool {
    !allele.is_empty() && allele.bytes().all(|base| b"ACGTacgt".contains(&base))
}

pub(super) fn is_rs_number(id: &str) -> bool {
    id.strip_prefix("rs").is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit()))
}

/// What the metadata of all the tables of a scan have in common.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CatalogMetadata {
    /// Such as GRCh38.
    pub genome_build: Option<String>,
    /// What the tests were adjusted for.
    pub covariates: Vec<String>,
}

impl CatalogMetadata {
    /// Writes `FILE-meta.yaml` for the finished table `file` of a trait, with the number of its samples and cases.
    pub fn save(
        &self,
        out: &OutputDir,
        file: &str,
        name: &str,
        samples: usize,
        cases: Option<usize>,
    ) -> Result<(), Error> {
        let mut digest = md5::Context::new();
        std::io::copy(&mut out.read(file)?, &mut digest).map_err(Error::reading(&out.path().join(file)))?;
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let today = chrono::DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default().date_naive();
        let sample = match cases {
            Some(cases) => json!({
                "sample_size": samples, "case_control_study": true, "case_count": cases, "control_count": samples - cases
            }),
            None => json!({ "sample_size": samples, "case_control_study": false }),
        };
        let fields = [
            ("trait_description", json!([name])),
            ("genome_assembly", json!(self.genome_build.as_deref().unwrap_or("NR"))),
            ("coordinate_system", json!("1-based")),
            ("samples", json!([sample])),
            ("data_file_name", json!(file)),
            ("file_type", json!("GWAS-SSF v1.0")),
            ("data_file_md5sum", json!(format!("{:x}", digest.finalize()))),
            ("analysis_software", json!(concat!("eigene ", env!("CARGO_PKG_VERSION")))),
            ("adjusted_covariates", json!(self.covariates)),
            ("is_harmonised", json!(false)),
            ("is_sorted", json!(true)),
        ];
        // JSON is YAML, and keeps a user's text as text.
        out.write(&format!("{file}-meta.yaml"), |yaml| {
            writeln!(yaml, "date_metadata_last_modified: {today}")?;
            fields.iter().try_for_each(|(key, value)| writeln!(yaml, "{key}: {value}"))
        })
    }
}
