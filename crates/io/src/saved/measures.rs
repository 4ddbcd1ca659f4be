//! The table of the samples' measures, which a PCA saves for the scans that use it.

use eigene_linalg::genotype::Sex;
use eigene_pca::samples::SampleMeasures;

use crate::error::Error;
use crate::output::ResultTable;
use crate::table::Table;

/// Its stem in the folder of a PCA.
pub const MEASURES_STEM: &str = "sample_measures";

const NUMBERS: [&str; 7] = [
    "missing_rate",
    "heterozygosity",
    "inbreeding",
    "expected_inbreeding",
    "heterozygosity_z",
    "ancestry_z",
    "x_inbreeding",
];

fn numbers(measures: &SampleMeasures) -> [f64; NUMBERS.len()] {
    [
        measures.missing_rate,
        measures.heterozygosity,
        measures.inbreeding,
        measures.expected_inbreeding,
        measures.heterozygosity_z,
        measures.ancestry_z,
        measures.x_inbreeding,
    ]
}

/// A row for each sample.
pub fn measure_table<'a>(samples: &'a [String], measures: &'a [SampleMeasures]) -> ResultTable<'a> {
    let mut table = ResultTable::new(samples.len()).with("sample", |i| &samples[i]);
    for (column, name) in NUMBERS.into_iter().enumerate() {
        table = table.with(name, move |i| numbers(&measures[i])[column]);
    }
    table.with("genetic_sex", |i| measures[i].genetic_sex.map_or("NA", Sex::name))
}

/// The measures in a table that has the columns of [`measure_table`].
pub fn read_measures(table: &Table) -> Result<Vec<SampleMeasures>, Error> {
    let places: Vec<usize> = NUMBERS.iter().map(|name| table.column(name)).collect::<Result<_, _>>()?;
    let cells = table.texts(&places)?;
    let sexes = table.texts(&[table.column("genetic_sex")?])?.concat();
    let mut all = Vec::with_capacity(table.rows());
    for (row, sex) in sexes.iter().enumerate() {
        let mut values = [f64::NAN; NUMBERS.len()];
        for (value, column) in values.iter_mut().zip(&cells) {
            if !matches!(column[row].as_str(), "NA" | "") {
                let damaged = |_| Error::content(table.origin(), "this is damaged; make it again");
                *value = column[row].parse().map_err(damaged)?;
            }
        }
        let [missing_rate, heterozygosity, inbreeding, expected_inbreeding, heterozygosity_z, ancestry_z, x_inbreeding] =
            values;
        all.push(SampleMeasures {
            missing_rate,
            heterozygosity,
            inbreeding,
            expected_inbreeding,
            heterozygosity_z,
            ancestry_z,
            x_inbreeding,
            genetic_sex: Sex::of_cell(sex),
        });
    }
    Ok(all)
}
