//! A PCA's results as tables and files.

use std::io::Write;

use eigene_io::output::{Cell, Format, ResultTable, significant, write_grm};
use eigene_io::{
    Contents, Features, MEASURES_STEM, OutputDir, PairTable, Relatives, SavedModel, Scores, Variants, measure_table,
    pc_names,
};
use eigene_linalg::Mat;
use eigene_pca::cohort::Role;

use super::outcome::{Cohort, Input, Outcome};
use crate::error::Error;

/// Where a PCA's tables go.
struct Folder<'a> {
    out: &'a OutputDir,
    prefix: &'a str,
    format: Format,
}

impl Folder<'_> {
    fn save(&self, stem: &str, table: &ResultTable) -> Result<(), eigene_io::Error> {
        table.save(self.out, &format!("{}{stem}", self.prefix), self.format)
    }

    /// For a table that later runs read, which is written as TSV too.
    fn save_for_later(&self, stem: &str, table: &ResultTable) -> Result<(), eigene_io::Error> {
        if self.format != Format::Tsv {
            Self { format: Format::Tsv, ..*self }.save(stem, table)?;
        }
        self.save(stem, table)
    }
}

fn variant_names(variants: &Variants) -> ResultTable<'_> {
    ResultTable::new(variants.len()).with("variant", |row| Cell::Text(variants.get(row).name()))
}

/// Each variant's name, place and alleles.
pub fn variant_table(variants: &Variants) -> ResultTable<'_> {
    let table = variant_names(variants)
        .with("chromosome", |row| variants.get(row).chromosome)
        .with("position", |row| variants.get(row).position);
    table.with("ref", |row| variants.get(row).reference).with("alt", |row| variants.get(row).alternative)
}

fn region_table(cohort: &Cohort) -> ResultTable<'_> {
    let regions = &cohort.regions;
    ResultTable::new(regions.len())
        .with("chromosome", |i| &regions[i].chromosome)
        .with("start", |i| regions[i].region.start.position)
        .with("end", |i| regions[i].region.end)
        .with("pc", |i| regions[i].region.pc + 1)
        .with("share", |i| regions[i].region.share)
        .with("action", |i| if regions[i].removed { "removed" } else { "kept" })
}

impl Outcome {
    /// A row for each PC.
    pub fn eigenvalue_table(&self) -> ResultTable<'_> {
        let components = &self.components;
        let singular_values = components.singular_values();
        ResultTable::new(components.count())
            .with("pc", |pc| pc + 1)
            .with("eigenvalue", |pc| components.eigenvalues[pc])
            .with("singular_value", move |pc| singular_values[pc])
            .with("variance_explained", |pc| self.saved.variance_explained[pc])
            .with("residual", |pc| components.residuals[pc])
    }

    /// A row for each sample.
    pub fn score_table(&self) -> ResultTable<'_> {
        Scores::table(&self.samples, self.scores.as_ref())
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
        let folder = Folder { out, prefix, format };
        folder.save_for_later(Scores::STEM, &self.score_table())?;
        folder.save("eigenvalues", &self.eigenvalue_table())?;
        if let Some(table) = self.column_table() {
            folder.save("associations", &table)?;
        }
        let save_model = || out.write(&format!("{prefix}{}", SavedModel::FILE), |file| self.saved.write(file));
        let (loadings, model) = rayon::join(|| folder.save("loadings", &self.loading_table()), save_model);
        loadings?;
        model?;
        self.save_as_plink(out, prefix)?;

        if let (Input::Genotypes(cohort), Features::Variants(variants)) = (&self.input, &self.saved.features) {
            return Ok(self.save_cohort(cohort, variants, &folder)?);
        }
        if let Some(matrix) = &self.relatedness {
            let table = ResultTable::new(self.samples.len()).with("sample", |i| &self.samples[i]);
            folder.save("relatedness", &table.with_matrix(&self.samples, matrix.as_ref()))?;
        }
        Ok(Contents::new(Relatives::Skipped, false).save(out, prefix)?)
    }

    /// A row for each feature.
    pub fn loading_table(&self) -> ResultTable<'_> {
        let names = match &self.saved.features {
            Features::Variants(variants) => variant_names(variants),
            Features::Rows { ids, .. } => ResultTable::new(ids.len()).with("feature", |row| &ids[row]),
        };
        names.with_matrix(pc_names(self.components.count()), self.components.loadings.as_dyn())
    }

    fn save_cohort(&self, cohort: &Cohort, variants: &Variants, folder: &Folder) -> Result<(), eigene_io::Error> {
        folder.save(
            "variants",
            &variant_table(variants).with("alt_frequency", |row| cohort.counts[row].alt_frequency()),
        )?;
        folder.save("roles", &self.role_table(cohort))?;
        if cohort.steps.region_rounds > 0 {
            folder.save("regions", &region_table(cohort))?;
        }
        if let Some(matrix) = &self.relatedness {
            let ids: Vec<[&str; 2]> = cohort.ids.iter().map(|[family, id]| [family.as_str(), id]).collect();
            write_grm(folder.out, &format!("{}relatedness", folder.prefix), matrix.as_ref(), variants.len(), &ids)?;
        }
        let mut relatives = Relatives::Skipped;
        if cohort.kinship.relatives.is_some() {
            let listed = PairTable { pairs: Some(cohort.kinship.pairs().len()), is_partial: cohort.kinship.is_partial };
            folder.save_for_later(listed.stem(), &self.pair_table(cohort))?;
            relatives = Relatives::Listed(listed);
        }
        let has_measures = !cohort.measures.is_empty();
        if has_measures {
            folder.save_for_later(MEASURES_STEM, &measure_table(&self.samples, &cohort.measures))?;
        }
        Contents::new(relatives, has_measures).save(folder.out, folder.prefix)
    }

    fn role_table<'a>(&'a self, cohort: &'a Cohort) -> ResultTable<'a> {
        let role = |i: usize| match cohort.roles[i] {
            Role::Fitted => "fitted",
            Role::Relative => "relative",
            Role::Incomplete => "incomplete",
        };
        ResultTable::new(self.samples.len())
            .with("sample", |i| &self.samples[i])
            .with("role", role)
            .with("missing_rate", |i| cohort.missing_rates.get(i).copied().unwrap_or(f64::NAN))
    }

    /// A row for each related pair.
    pub fn pair_table<'a>(&'a self, cohort: &'a Cohort) -> ResultTable<'a> {
        let pairs = cohort.kinship.pairs();
        ResultTable::new(pairs.len())
            .with("sample_1", |i| &self.samples[pairs[i].samples[0]])
            .with("sample_2", |i| &self.samples[pairs[i].samples[1]])
            .with("kinship", |i| pairs[i].kinship)
            .with("ibs0", |i| pairs[i].opposite)
            .with("variants", |i| u64::from(pairs[i].variants))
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
