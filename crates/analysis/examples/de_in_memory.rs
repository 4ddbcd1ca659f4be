//! Tests every gene of a frame that was made in memory.

use eigene_analysis::io::polars::df;
use eigene_analysis::{Resources, Study, de};

pub(crate) fn main() -> Result<(), Box<dyn std::error::Error>> {
    let logs = df!(
        "gene" => ["ACTB", "IFIT1", "GAPDH", "TP53"],
        "a" => [12.1, 4.2, 11.3, 7.9], "b" => [12.3, 3.9, 11.1, 8.2],
        "c" => [12.2, 9.1, 11.4, 8.0], "d" => [12.0, 8.8, 11.2, 8.3],
    )?;
    let sheet = df!("sample" => ["d", "c", "b", "a"], "virus" => ["yes", "yes", "no", "no"])?;
    let study = Study::builder().sheet(sheet).matrix_table(logs)?;

    let outcome = de::Plan::new("~ virus".parse()?).analyze(study, Resources::default())?;
    outcome.contrast_table(0).write_tsv(&mut std::io::stdout())?;
    Ok(())
}
