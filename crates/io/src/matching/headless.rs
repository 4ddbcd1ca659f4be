//! PLINK's phenotype and covariate files, which need no header.

use foldhash::HashSet;

use super::candidate::is_id_name;
use super::{NameRule, SampleNames};
use crate::error::Error;
use crate::table::Table;

/// A cell that no one would choose as the name of a column.
fn is_value(cell: &str) -> bool {
    cell == "NA" || cell.parse::<f64>().is_ok_and(|value| value.fract() != 0.0 || value <= 2.0)
}

impl SampleNames {
    /// `sheet` with its first line as a row, if that line describes a sample. Its columns are then `FID`,
    /// unless the IDs come first, `IID`, and `stem` with a number from 1.
    pub fn supply_header(&self, sheet: &Table, stem: &str) -> Result<Option<Table>, Error> {
        let header = sheet.names();
        if header.len() < 2 || header.iter().any(|name| is_id_name(name)) {
            return Ok(None);
        }
        let known: HashSet<_> =
            self.names.iter().chain(&self.aliases).map(|name| NameRule::Retyped.key(name)).collect();
        let is_sample = |cell: &String| known.contains(&NameRule::Retyped.key(cell));
        let numeric: Vec<usize> = (1..header.len()).filter(|&column| sheet.looks_numeric(column)).collect();
        let names_the_numbers =
            numeric.iter().any(|&column| header[column] != "NA" && header[column].parse::<f64>().is_err());
        let has_values = numeric.iter().any(|&column| is_value(&header[column]));
        if names_the_numbers || !(has_values || header[..2].iter().any(is_sample)) {
            return Ok(None);
        }

        let first = sheet.texts(&[0, 1])?;
        let distinct_samples =
            |cells: &Vec<String>| cells.iter().filter(|cell| is_sample(cell)).collect::<HashSet<_>>().len();
        let has_families = header.len() > 2 && distinct_samples(&first[1]) >= distinct_samples(&first[0]);
        let mut names: Vec<String> = if has_families { vec!["FID".into(), "IID".into()] } else { vec!["IID".into()] };
        names.extend((1..=header.len() - names.len()).map(|number| format!("{stem}{number}")));
        sheet.with_header(names)
    }
}
