//! The checks of samples as files.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use eigene_io::output::{Format, ResultTable};
use eigene_io::{OutputDir, Table, TableOptions, measure_table, read_measures};
use eigene_linalg::genotype::Sex;

use super::limits::SampleLimits;
use super::samples::{SampleChecks, SampleFailure};
use crate::error::Error;
use crate::study::Genotyped;

const STEM: &str = "samples";
const KEEP: &str = "keep.txt";

impl SampleChecks {
    /// A row for each sample.
    pub fn table(&self) -> ResultTable<'_> {
        let fails = |i: usize| match &self.failures[i][..] {
            [] => "NA".to_owned(),
            failures => failures.iter().map(|failure| failure.name()).collect::<Vec<_>>().join(","),
        };
        measure_table(&self.samples, &self.measures)
            .with("stated_sex", |i| self.stated_sexes[i].map_or("NA", Sex::name))
            .with("duplicate_of", |i| self.duplicate_of[i].map_or("NA", |other| &self.samples[other]))
            .with("flags", |i| if self.is_ancestry_outlier(i) { "ancestry_outlier" } else { "NA" })
            .with("fails", fails)
    }

    /// The lines of a list of the samples that pass, as `--keep` reads it here and in PLINK.
    pub(crate) fn keep_list(&self, genotypes: &Genotyped) -> Vec<String> {
        let in_file = &genotypes.file().samples;
        let families = in_file.families.as_ref().filter(|families| families.iter().any(|family| family != "0"));
        let mut lines = Vec::new();
        for (sample, &place) in genotypes.samples_in_file().iter().enumerate() {
            if self.passes(sample) {
                lines.push(match families {
                    Some(families) => format!("{}\t{}", families[place], in_file.ids[place]),
                    None => self.samples[sample].clone(),
                });
            }
        }
        lines
    }

    /// Writes the table and the list, each name after `prefix`.
    pub(crate) fn save(&self, keep_list: &[String], out: &OutputDir, prefix: &str) -> Result<(), Error> {
        self.table().save(out, &format!("{prefix}{STEM}"), Format::Tsv)?;
        Ok(out
            .write(&format!("{prefix}{KEEP}"), |file| keep_list.iter().try_for_each(|line| writeln!(file, "{line}")))?)
    }

    /// Reads the list in a folder.
    pub(crate) fn open_keep_list(folder: &Path) -> Result<Vec<String>, Error> {
        let path = folder.join(KEEP);
        let unreadable = |cause| eigene_io::Error::System { action: "read", path: path.display().to_string(), cause };
        Ok(std::fs::read_to_string(&path).map_err(unreadable)?.lines().map(String::from).collect())
    }

    /// Reads the table in a folder, which was made under these limits.
    pub(crate) fn open(folder: &Path, limits: SampleLimits) -> Result<Self, Error> {
        let table = Table::open(&folder.join(format!("{STEM}.tsv")), &TableOptions::default())?;
        let texts = |name: &str| Ok::<_, Error>(table.texts(&[table.column(name)?])?.concat());
        let samples = texts("sample")?;
        let places: HashMap<&String, usize> = samples.iter().zip(0..).collect();
        let failures_in = |cell: &String| {
            SampleFailure::ALL
                .into_iter()
                .filter(|failure| cell.split(',').any(|name| name == failure.name()))
                .collect()
        };
        Ok(Self {
            limits,
            measures: read_measures(&table)?,
            stated_sexes: texts("stated_sex")?.iter().map(|cell| Sex::of_cell(cell)).collect(),
            duplicate_of: texts("duplicate_of")?.iter().map(|name| places.get(name).copied()).collect(),
            failures: texts("fails")?.iter().map(failures_in).collect(),
            samples,
        })
    }
}
