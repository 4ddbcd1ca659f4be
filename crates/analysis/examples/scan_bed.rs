//! Scans a cohort with the defaults, and prints the lead variants. Run it in `eigene-demo/data`.

use std::path::Path;

use eigene_analysis::io::{GenotypeOptions, Genotypes, Table, TableOptions};
use eigene_analysis::{Resources, Study, gwas};

pub(crate) fn main() -> Result<(), Box<dyn std::error::Error>> {
    let genotypes = Genotypes::open(&["cohort.bed".into()], GenotypeOptions::default())?;
    let sheet = Table::open(Path::new("people.tsv"), &TableOptions::default())?;
    let study = Study::builder().sheet(sheet).genotypes(genotypes)?;

    let plan = gwas::Plan::new("height ~ age".parse()?);
    let outcome = plan.analyze(&study, &mut gwas::Discard, Resources::default())?;
    outcome.hit_table(&outcome.all_leads()).write_tsv(&mut std::io::stdout())?;
    Ok(())
}
