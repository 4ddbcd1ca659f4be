//! A PCA's results as tables and files.

use std::io::Write;

use eigene_io::output::{Format, ResultTable, significant, write_grm};
use eigene_io::{Features, OutputDir, SavedModel, Variants};
use eigene_linalg::{Mat, MatRef};
use eigene_pca::cohort::Role;

use super::{Cohort, Input, Outcome};
use crate::{Error, pc_names};

/// The stems of the tables that later runs read. They are written as TSV whatever the format.
pub(crate) const SCORES: &str = "scores";
pub(crate) const RELATIVES: &str = "relatives";
/// In its place where pairs were too many to list in full.
pub(crate) const PARTIAL_RELATIVES: &str = "closest_relatives";

pub(crate) fn score_table<'a>(samples: &'a [String], scores: MatRef<'a, f64>) -> ResultTable<'a> {
    ResultTable::new(samples.len()).with("sample", |i| &samples[i]).with_matrix(pc_names(scores.ncols()), scores)
}

/// A variant's ID or, if it has none, its position and alleles.
fn variant_names(variants: &Variants) -> ResultTable<'_> {
    ResultTable::new(variants.len()).with("variant", |row| match variants.get(row) {
        own if own.id == "." => eigene_io::output::Cell::from(format!(
            "{}:{}:{}:{}",
            own.chromosome, own.position, own.reference, own.alternative
        )),
        own => own.id.into(),
    })
}

/// Each variant's name, place and alleles.
pub fn variant_table(variants: &Variants) -> ResultTable<'_> {
    let table = variant_names(variants)
        .with("chromosome", |row| variants.get(row).chromosome)
        .with("position", |row| variants.get(row).position);
    table.with("ref", |row| variants.get(row).reference).with("alt", |row| variants.get(row).alternative)
}

impl Outcome {
    /// A row for each PC.
    pub fn eigenvalue_table(&self) -> ResultTable<'_> {
        let (components, singular_values) = (&self.components, self.components.singular_values());
        ResultTable::new(components.count())
            .with("pc", |pc| pc + 1)
            .with("eigenvalue", |pc| components.eigenvalues[pc])
            .with("singular_value", move |pc| singular_values[pc])
            .with("variance_explained", |pc| self.saved.variance_explained[pc])
            .with("residual", |pc| components.residuals[pc])
    }

    /// A row for each sample.
    pub fn score_table(&self) -> ResultTable<'_> {
        score_table(&self.samples, self.scores.as_ref())
    }

    /// For each column of the sheet, the share of each PC that it explains.
    pub fn column_table(&self) -> Option<ResultTable<'_>> {
        let table = ResultTable::new(self.columns.len()).with("column", |row| &self.columns[row].name);
        let share = |pc: usize| move |row: usize| self.columns[row].explained[pc].map_or(f64::NAN, |own| own.r_squared);
        (!self.columns.is_empty()).then(|| {
            pc_names(self.components.count()).enumerate().fold(table, |table, (pc, name)| table.with(name, share(pc)))
        })
    }

    /// Writes the results, each name after `prefix`.
    pub fn save(&self, out: &OutputDir, prefix: &str, format: Format) -> Result<(), Error> {
        let save = |stem: &str, table: ResultTable| {
            let is_read_back = format != Format::Tsv && [SCORES, RELATIVES, PARTIAL_RELATIVES].contains(&stem);
            is_read_back
                .then_some(Format::Tsv)
                .into_iter()
                .chain([format])
                .try_for_each(|format| table.save(out, &format!("{prefix}{stem}"), format))
        };
        let features = match &self.saved.features {
            Features::Variants(variants) => variant_names(variants),
            Features::Rows { ids, .. } => ResultTable::new(ids.len()).with("feature", |row| &ids[row]),
        };
        save(SCORES, self.score_table())?;
        save("eigenvalues", self.eigenvalue_table())?;
        self.column_table().map_or(Ok(()), |table| save("associations", table))?;
        let loadings = || {
            save("loadings", features.with_matrix(pc_names(self.components.count()), self.components.loadings.as_dyn()))
        };
        let (loadings, model) = rayon::join(loadings, || {
            out.write(&format!("{prefix}{}", SavedModel::FILE), |file| self.saved.write(file))
        });
        loadings.and(model)?;
        self.save_as_plink(out, prefix)?;

        let (Input::Genotypes(cohort), Features::Variants(variants)) = (&self.input, &self.saved.features) else {
            let table = |matrix| {
                ResultTable::new(self.samples.len())
                    .with("sample", |i| &self.samples[i])
                    .with_matrix(&self.samples, Mat::as_ref(matrix))
            };
            return Ok(self.relatedness.as_ref().map_or(Ok(()), |matrix| save("relatedness", table(matrix)))?);
        };
        save("variants", variant_table(variants).with("alt_frequency", |row| cohort.counts[row].alt_frequency()))?;
        self.cohort_tables(cohort).into_iter().try_for_each(|(stem, table)| save(stem, table))?;
        if let Some(matrix) = &self.relatedness {
            let ids: Vec<[&str; 2]> = cohort.ids.iter().map(|[family, id]| [family.as_str(), id]).collect();
            write_grm(out, &format!("{prefix}relatedness"), matrix.as_ref(), variants.len(), &ids)?;
        }
        Ok(())
    }

    fn cohort_tables<'a>(&'a self, cohort: &'a Cohort) -> Vec<(&'static str, ResultTable<'a>)> {
        let role = |i: usize| match cohort.roles[i] {
            Role::Fitted => "fitted",
            Role::Relative => "relative",
            Role::Incomplete => "incomplete",
        };
        let roles = ResultTable::new(self.samples.len()).with("sample", |i| &self.samples[i]).with("role", role);
        let mut tables =
            vec![("roles", roles.with("missing_rate", |i| cohort.missing_rates.get(i).copied().unwrap_or(f64::NAN)))];
        if cohort.kinship.relatives.is_some() {
            let pairs = cohort.kinship.pairs();
            let table = ResultTable::new(pairs.len())
                .with("sample_1", |i| &self.samples[pairs[i].samples[0]])
                .with("sample_2", |i| &self.samples[pairs[i].samples[1]])
                .with("kinship", |i| pairs[i].kinship)
                .with("ibs0", |i| pairs[i].opposite)
                .with("variants", |i| u64::from(pairs[i].variants));
            tables.push((if cohort.kinship.is_partial { PARTIAL_RELATIVES } else { RELATIVES }, table));
        }
        let regions = &cohort.regions;
        let table = ResultTable::new(regions.len())
            .with("chromosome", |i| &regions[i].chromosome)
            .with("start", |i| regions[i].region.start.position)
            .with("end", |i| regions[i].region.end)
            .with("pc", |i| regions[i].region.pc + 1)
            .with("share", |i| regions[i].region.share)
            .with("action", |i| if regions[i].removed { "removed" } else { "kept" });
        tables.extend((cohort.steps.region_rounds > 0).then_some(("regions", table)));
        tables
    }

    /// `pca.eigenvec` and `pca.eigenval`. A projected sample is put on the scale of the eigenvectors.
    fn save_as_plink(&self, out: &OutputDir, prefix: &str) -> Result<(), eigene_io::Error> {
        let d = self.components.singular_values();
        let vectors = Mat::from_fn(self.samples.len(), d.len(), |i, pc| self.scores[(i, pc)] / d[pc]);
        let table = ResultTable::new(self.samples.len());
        let table = match &self.input {
            Input::Genotypes(cohort) if cohort.ids.iter().any(|[family, _]| family != "0") => {
                table.with("#FID", |i| &cohort.ids[i][0]).with("IID", |i| &cohort.ids[i][1])
            }
            _ => table.with("#IID", |i| &self.samples[i]),
        };
        out.write(&format!("{prefix}pca.eigenvec"), |file| {
            table.with_matrix(pc_names(d.len()), vectors.as_ref()).write_tsv(file)
        })?;
        out.write(&format!("{prefix}pca.eigenval"), |file| {
            self.components.eigenvalues.iter().try_for_each(|&value| writeln!(file, "{}", significant(value, 10)))
        })
    }
}
