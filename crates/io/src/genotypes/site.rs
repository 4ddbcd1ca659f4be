//! A site as text, and the `.bim` and `.pvar` files that list them.

use std::path::Path;

use super::Variant;
use crate::error::{Error, excerpt};
use crate::text::{numbered_lines, read_text};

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
            || self.filter.split(';').all(|filter| matches!(filter, "PASS" | "GENOTYPED" | "GENOTYPED_ONLY"))
    }

    pub fn allele_count(&self) -> usize {
        2 + self.alternatives.matches(',').count()
    }

    /// A variant for each alternative allele, with that allele's number from 1. The placeholder that a
    /// gVCF adds for alleles not seen is not one.
    pub fn variants(self) -> Result<impl Iterator<Item = (usize, Variant<'a>)>, String> {
        let position = self
            .position
            .parse()
            .map_err(|_| format!("the position {} is not a whole number from 0", excerpt(self.position)))?;
        let alleles = (1..)
            .zip(self.alternatives.split(','))
            .filter(|&(number, allele)| number == 1 || !matches!(allele, "<NON_REF>" | "<*>"));
        let multiallelic = alleles.clone().nth(1).is_some();
        let stated = |entry: &'a str| {
            entry
                .split_once('=')
                .filter(|(key, _)| matches!(*key, "R2" | "DR2" | "INFO"))
                .and_then(|(_, value)| value.parse().ok())
        };
        let quality = self.info.split(';').find_map(stated);
        let Self { chromosome, id, reference, .. } = self;
        Ok(alleles.map(move |(number, alternative)| {
            (number, Variant { chromosome, position, id, reference, alternative, multiallelic, quality })
        }))
    }
}

/// Calls `f` with each site of a `.bim` or `.pvar` file.
pub(super) fn for_each_site(path: &Path, mut f: impl FnMut(Site) -> Result<(), String>) -> Result<(), Error> {
    const COLUMNS: [&str; 7] = ["CHROM", "POS", "ID", "REF", "ALT", "FILTER", "INFO"];
    let text = read_text(path, usize::MAX)?;
    let (mut places, mut cells) = (None, Vec::new());
    for (number, line) in numbered_lines(&text).filter(|(_, line)| !line.starts_with("##")) {
        cells.clear();
        cells.extend(line.split_ascii_whitespace());
        if line.starts_with("#CHROM") {
            places = Some(COLUMNS.map(|name| cells.iter().position(|cell| cell.trim_start_matches('#') == name)));
            continue;
        }
        // A `.bim` has no header, its column of centimorgans is optional, and its first allele is ALT.
        let shift = usize::from(cells.len() > 5);
        let places =
            *places.get_or_insert([Some(0), Some(2 + shift), Some(1), Some(4 + shift), Some(3 + shift), None, None]);
        let fields = places.map(|place| cells.get(place?).copied());
        let [Some(chromosome), Some(position), Some(id), Some(reference), Some(alternatives), filter, info] = fields
        else {
            return Err(Error::at_line(
                path.display(),
                number,
                format!(
                    "a variant needs a chromosome, an ID, a position and two alleles, but this has {} cells",
                    cells.len()
                ),
            ));
        };
        let site = Site {
            chromosome,
            position,
            id,
            reference,
            alternatives,
            filter: filter.unwrap_or_default(),
            info: info.unwrap_or_default(),
        };
        f(site).map_err(|problem| Error::at_line(path.display(), number, problem))?;
    }
    Ok(())
}
