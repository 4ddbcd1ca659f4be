//! The principal components of a matrix or of genotypes.

mod cohort;
mod tables;

use std::path::PathBuf;

pub use cohort::{Cohort, NamedRegion};
pub(super) use cohort::{decompose, find_relatives};
use eigene_io::{Features, GenotypeOptions, Genotypes, SampleNames, SavedModel, Table, TableOptions, Variants};
use eigene_linalg::{Mat, Resources};
use eigene_model::genes::{Normalization, ValueKind};
use eigene_model::names::count;
use eigene_model::{Column, Explained};
use eigene_pca::cohort::Options;
use eigene_pca::matrix::{Identities, Route, Scale, Standardized};
use eigene_pca::{Components, Noise, Preview};
pub use tables::variant_table;
pub(super) use tables::{PARTIAL_RELATIVES, RELATIVES, SCORES, score_table};

use super::sheets::Sheets;
use super::{Account, Error, Kind, Selection, SheetOptions, matrices, refuse};

/// Columns of a sheet that are held against the PCs.
const MOST_COLUMNS: usize = 30;

/// What to decompose, and how.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// A matrix, or genotype files with the same samples.
    pub inputs: Vec<PathBuf>,
    /// How many PCs, what else to compute, and for genotypes the steps to take.
    pub steps: Options,
    /// Whether a matrix of counts is left as it is.
    pub as_is: bool,
    /// What a matrix's values are.
    pub values: Option<ValueKind>,
    /// What is done to a matrix's rows.
    pub scale: Option<Scale>,
    /// Whether the matrix has a row for each sample.
    pub samples_in_rows: bool,
    /// How to read tables.
    pub reading: TableOptions,
    /// Which samples and features to use.
    pub selection: Selection,
    /// Sheets that describe the samples.
    pub sheets: SheetOptions,
    /// Their column to colour by.
    pub color: Option<String>,
    /// Their columns of numbers that are labels.
    pub factors: Vec<String>,
}

/// A finished PCA.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// Each sample's name.
    pub samples: Vec<String>,
    /// Samples × PCs.
    pub scores: Mat<f64>,
    /// The decomposition of the fitted samples.
    pub components: Components,
    /// The rest of its spectrum.
    pub noise: Noise,
    /// What places new samples, with the names of the features.
    pub saved: SavedModel,
    /// R, if asked for.
    pub relatedness: Option<Mat<f64>>,
    /// The identities, if asked for.
    pub identities: Option<Identities>,
    /// A part of the matrix, to look at.
    pub preview: Preview,
    /// What is particular to the input.
    pub input: Input,
    /// The sheet's columns over the samples, the one to colour by first.
    pub columns: Vec<SheetColumn>,
    /// What was assumed and left out.
    pub account: Account,
}

/// What is particular to the kind of input.
#[derive(Debug, Clone)]
pub enum Input {
    /// What was done to a matrix's rows, and the route that was taken.
    Matrix(Scale, Route),
    /// What the steps on genotypes found.
    Genotypes(Box<Cohort>),
}

/// A column of a sheet, and how it goes with the PCs.
#[derive(Debug, Clone)]
pub struct SheetColumn {
    /// Its name.
    pub name: String,
    /// Its value for each sample.
    pub values: Column,
    /// How much of each PC it explains.
    pub explained: Vec<Option<Explained>>,
}

impl Settings {
    /// Whether the inputs are genotypes.
    pub fn takes_genotypes(&self) -> bool {
        self.inputs.len() > 1 || self.inputs.iter().all(|input| Genotypes::main_file(input).is_some())
    }

    fn open_genotypes(&self, resources: Resources) -> Result<Genotypes, Error> {
        if self.values.is_some() || self.samples_in_rows || self.scale.is_some_and(|scale| scale != Scale::Standard) {
            refuse!(
                "--values, --scale and --samples-in-rows are for a matrix; genotypes are always scaled by their allele frequency"
            );
        }
        Ok(Genotypes::open(&self.inputs, GenotypeOptions { dosages: false, many_passes: true, resources })?)
    }

    /// Only the variants that the filters and the pruning leave.
    pub fn select_variants(&self, resources: Resources) -> Result<(Variants, Account), Error> {
        cohort::select_variants(&self.open_genotypes(resources)?, &self.selection, &self.steps, resources)
    }

    /// Reads and decomposes.
    pub fn run(&self, resources: Resources) -> Result<Outcome, Error> {
        let mut account = Account::default();
        let (mut outcome, columns) = if self.takes_genotypes() {
            let genotypes = self.open_genotypes(resources)?;
            let inheritance = self.selection.describe(&genotypes, &mut account)?;
            let samples = self.selection.samples(genotypes.samples.names(), &mut account)?;
            let own = self.color.is_some().then(|| genotypes.samples.sheet()).transpose()?;
            let columns = self.sheet_columns(own, genotypes.samples.names(), &samples, &mut account)?;
            let variants = self.selection.variants(&genotypes.variants, &mut account)?;
            (decompose(&genotypes, &inheritance, &samples, variants, &self.steps, account, resources)?, columns)
        } else {
            self.decompose_matrix(account, resources)?
        };
        let explain = |(name, values): (String, Column)| {
            let explained = (0..outcome.scores.ncols())
                .map(|pc| Explained::new(outcome.scores.col_as_slice(pc), &values))
                .collect();
            SheetColumn { name, values, explained }
        };
        outcome.columns = columns.into_iter().map(explain).collect();
        Ok(outcome)
    }

    /// The column to colour by, and any others that could go with a PC.
    fn sheet_columns(
        &self,
        own: Option<Table>,
        names: &SampleNames,
        samples: &[usize],
        account: &mut Account,
    ) -> Result<Vec<(String, Column)>, Error> {
        let sheets = Sheets::open(&self.sheets, own, names, &self.reading, account)?;
        if sheets.is_empty() && self.color.is_some() {
            refuse!("--color names a column of a sheet; give the sheet with --samples");
        }
        let described = sheets.described(samples, false, &mut Account::default())?.len();
        if described < samples.len() {
            account.warn(format!(
                "the sheet does not list {}; they have scores, but no colour",
                count(samples.len() - described, "sample")
            ));
        }
        let read = |column: usize| {
            Ok::<_, Error>(
                sheets
                    .frame(&[column], &self.factors, samples)?
                    .columns()
                    .map(|(name, values)| (name.to_owned(), values.clone()))
                    .collect::<Vec<_>>(),
            )
        };
        let color = self.color.as_deref().map(|name| sheets.column(name)).transpose()?;
        let is_informative = |(_, column): &(String, Column)| match column {
            Column::Factor(factor) => (2..=samples.len() / 2).contains(&factor.levels().len()),
            Column::Numbers(values) => values.iter().any(|value| {
                values.iter().find(|first| !first.is_nan()).is_some_and(|first| (value - first).abs() > 0.0)
            }),
        };
        // A column that nobody asked for is passed over if it cannot be read.
        let others = (0..sheets.ordinary_names().len())
            .filter(|&column| Some(column) != color && !self.samples_in_rows)
            .take(MOST_COLUMNS);
        let others = others.filter_map(|column| read(column).ok()).flatten().filter(is_informative);
        Ok(color.map(read).transpose()?.into_iter().flatten().chain(others).collect())
    }

    fn decompose_matrix(
        &self,
        mut account: Account,
        resources: Resources,
    ) -> Result<(Outcome, Vec<(String, Column)>), Error> {
        let described =
            |table: &Table| self.color.iter().chain(&self.factors).filter_map(|name| table.column(name).ok()).collect();
        let file = matrices::open(&self.inputs[0], &self.reading, self.samples_in_rows.then_some(described))?;
        let mut samples = self.selection.samples(file.samples(), &mut account)?;
        if !self.sheets.paths.is_empty() {
            samples = Sheets::open(&self.sheets, None, file.samples(), &self.reading, &mut Account::default())?
                .described(&samples, true, &mut account)?;
        }
        let columns = self.sheet_columns(file.own_sheet().cloned(), file.samples(), &samples, &mut account)?;
        let mut matrix = matrices::read(file, &samples, &self.selection, &mut account)?;
        let kind = self
            .values
            .or_else(|| (!self.as_is).then(|| ValueKind::recognize(&matrix.values)).flatten())
            .unwrap_or(ValueKind::Plain);
        let prepared = matrices::prepare(&mut matrix, kind, Normalization::None, None, &mut account)?;
        let scale = self.scale.unwrap_or_default();
        let x = Standardized::new(prepared.values, scale)?;
        account.set_aside(prepared.genes.len() - x.rows().len(), "feature", "with the same value in every sample");
        if x.missing() > 0 {
            account.choose(format!("{} set to the mean of the row", count(x.missing(), "missing value")));
        }
        let relatedness = self.steps.relatedness.then(|| x.relatedness(resources)).transpose()?;
        let components = x.decompose(self.steps.count)?;
        let noise = x.noise(&components);
        let model = x.model(&components, &noise);
        let mut reference = prepared.libraries.map(|libraries| libraries.reference);
        reference
            .iter_mut()
            .for_each(|reference| reference.counts = x.rows().iter().map(|&row| reference.counts[row]).collect());
        let ids = x.rows().iter().map(|&row| std::mem::take(&mut matrix.features[prepared.genes[row]])).collect();
        describe_ties(&components, &noise, &mut account);
        let outcome = Outcome {
            samples: matrix.samples,
            scores: components.scores(),
            identities: self.steps.identities.then(|| x.identities(&components)),
            preview: Preview::of_matrix(x.values(), &model.scalings),
            saved: SavedModel {
                model,
                features: Features::Rows { ids, kind, reference },
                variance_explained: components.variance_explained(),
            },
            input: Input::Matrix(scale, x.route()),
            columns: Vec::new(),
            components,
            noise,
            relatedness,
            account,
        };
        Ok((outcome, columns))
    }
}

/// Ties matter only among the PCs that are more than noise, where they are the exception.
fn describe_ties(components: &Components, noise: &Noise, account: &mut Account) {
    let ties = components.near_ties().into_iter().filter(|&pc| pc < noise.significant);
    account.note_named(Kind::Warning, ties.map(|pc| format!("PC{} with PC{}", pc + 1, pc + 2)), |_| {
        "these PCs nearly tie, so the plane of each pair is well defined but the axes in it are not".into()
    });
}
