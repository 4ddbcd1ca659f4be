//! New samples on saved PCs.

use std::path::PathBuf;

use eigene_io::output::{Format, ResultTable};
use eigene_io::{
    Contents, Features, Genotypes, Harmonized, Matrix, OutputDir, Relatives, SavedModel, Scores, Table, TableOptions,
    Variants,
};
use eigene_linalg::Resources;
use eigene_model::genes::{Reference, ValueKind};
use eigene_model::scan::LEAST_QUALITY;
use eigene_model::{Codes, Column};
use eigene_pca::{Correction, Match, Model, Projection};

use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::error::{Error, refuse};
use crate::study::{Data, GenotypeReading, Genotyped, Selection, SheetOptions, Study, StudyBuilder};
use crate::values;

/// Below this share of the model's features, scores are noisy enough to say so.
const THIN: f64 = 0.5;

/// A projection of files on a saved PCA.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The folder of a PCA, or its model file.
    pub model: PathBuf,
    /// A matrix, or genotype files with the same samples.
    pub inputs: Vec<PathBuf>,
    /// Whether the matrix has a row for each sample.
    pub samples_in_rows: bool,
    /// How to read tables.
    pub reading: TableOptions,
    /// How to read genotypes.
    pub genotype_reading: GenotypeReading,
    /// Which samples and features to use.
    pub selection: Selection,
    /// Sheets that describe the new samples.
    pub sheets: SheetOptions,
    /// The projection.
    pub plan: Plan,
}

/// How to project.
#[derive(Debug, Clone)]
pub struct Plan {
    /// What is done about shrinkage and absent values.
    pub correction: Correction,
    /// The lowest imputation quality that a file may state for a variant.
    pub least_quality: f64,
    /// What is done with numbers that look like codes for a missing value.
    pub codes: Codes,
    /// The sheet's column to colour by.
    pub color: Option<String>,
}

/// A finished projection.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// Each new sample's name.
    pub samples: Vec<String>,
    /// Their scores.
    pub projection: Projection,
    /// Each PC's share of the variance.
    pub variance_explained: Vec<f64>,
    /// The scores of the model's own samples, if they lie beside its file.
    pub reference: Option<Scores>,
    /// The column to colour by.
    pub color: Option<(String, Column)>,
    /// What was assumed and left out.
    pub account: Account,
}

impl Settings {
    /// With the full correction.
    pub fn new(model: impl Into<PathBuf>, input: impl Into<PathBuf>) -> Self {
        Self {
            model: model.into(),
            inputs: vec![input.into()],
            samples_in_rows: false,
            reading: Default::default(),
            genotype_reading: Default::default(),
            selection: Default::default(),
            sheets: Default::default(),
            plan: Default::default(),
        }
    }

    /// Opens the new samples, and matches them to the sheets.
    pub fn load(&self, resources: Resources) -> Result<Study, Error> {
        let builder = StudyBuilder::open(&self.sheets, &self.selection, &self.reading)?.keep_unlisted();
        match &self.inputs[..] {
            [matrix] if Genotypes::main_file(matrix).is_none() => {
                builder.open_matrix(matrix, &self.reading, self.samples_in_rows.then_some(|_: &Table| Vec::new()))
            }
            files => builder.genotypes(Genotypes::open(files, self.genotype_reading.options(resources))?),
        }
    }

    /// Loads the model and the new samples, and analyses.
    pub fn run(&self, resources: Resources) -> Result<Outcome, Error> {
        let saved = SavedModel::open(&self.model)?;
        let mut outcome = self.plan.analyze(&saved, self.load(resources)?, resources)?;
        outcome.reference =
            Scores::open(&self.model).ok().filter(|scores| scores.values.ncols() == saved.variance_explained.len());
        Ok(outcome)
    }
}

impl Default for Plan {
    fn default() -> Self {
        Self { correction: Correction::Full, least_quality: LEAST_QUALITY, codes: Codes::Ask, color: None }
    }
}

impl Plan {
    /// Places the samples of a study, which must be of the kind that the model was fitted on.
    pub fn analyze(&self, saved: &SavedModel, study: Study, resources: Resources) -> Result<Outcome, Error> {
        let Study { sheet, data, mut account, .. } = study;
        let color = match &self.color {
            Some(name) => Some((name.clone(), sheet.column(name, &[])?)),
            None => None,
        };
        let projection = match (&saved.features, data) {
            (Features::Variants(variants), Data::Genotypes(genotypes)) => {
                let matches = self.match_variants(variants, &genotypes, &mut account);
                if genotypes.file().source().has_dosages() {
                    account.note(Choice::DosagesProjected);
                }
                saved.model.project_genotypes(&genotypes.all_calls(), &matches, self.correction, resources)?
            }
            (Features::Rows { ids, kind, reference }, Data::Matrix(matrix)) => {
                self.project_matrix(&saved.model, ids, *kind, reference.as_ref(), matrix, &mut account)?
            }
            (Features::Variants(_), _) => {
                refuse!("the model was fitted on genotypes, so the new samples must be genotypes too")
            }
            (Features::Rows { .. }, _) => {
                refuse!("the model was fitted on a matrix, so the new samples must be in one matrix too")
            }
        };
        account.note(Choice::Corrected(self.correction));
        let samples = sheet.samples().to_vec();
        let thin = (0..samples.len()).filter(|&sample| projection.coverage[sample] < THIN);
        account.note_named(Warning::ThinCoverage, thin.map(|sample| &samples[sample]));
        let variance_explained = saved.variance_explained.clone();
        Ok(Outcome { samples, projection, variance_explained, reference: None, color, account })
    }

    fn match_variants(&self, of_model: &Variants, genotypes: &Genotyped, account: &mut Account) -> Vec<Match> {
        let table = genotypes.table();
        let mut usable = genotypes.chosen_variants().to_vec();
        usable.retain(|&variant| {
            !table.get(variant).quality.is_some_and(|stated| f64::from(stated) < self.least_quality)
        });
        let poor = genotypes.chosen_variants().len() - usable.len();
        account.set_aside(poor, Unit::Variant, Reason::LowQuality(self.least_quality));

        let Harmonized { matches, by, flipped, ambiguous } = Harmonized::new(of_model, table, &usable);
        account.note(Choice::MatchedFeatures { matched: matches.len(), total: of_model.len(), by: Some(by) });
        let swapped = matches.iter().filter(|found| found.swapped).count();
        if swapped + flipped > 0 {
            account.note(Choice::Reoriented { swapped, flipped });
        }
        account.set_aside(ambiguous, Unit::Variant, Reason::AmbiguousStrand);
        matches
    }

    fn project_matrix(
        &self,
        model: &Model,
        ids: &[String],
        kind: ValueKind,
        reference: Option<&Reference>,
        mut matrix: Matrix,
        account: &mut Account,
    ) -> Result<Projection, Error> {
        values::decide(&mut matrix, Some(kind), self.codes, false, account)?;
        if matches!(kind, ValueKind::Counts | ValueKind::Log)
            && let Some(found) = ValueKind::recognize(&matrix.values)
            && found != kind
        {
            refuse!(
                "the model was fitted on values of the kind `{}`, but the new ones look like `{}`",
                kind.name(),
                found.name()
            );
        }
        let mut matches = Harmonized::features(ids, &matrix.features);
        account.note(Choice::MatchedFeatures { matched: matches.len(), total: ids.len(), by: None });
        matrix.keep_rows(&matches.iter().map(|found| found.row).collect::<Vec<_>>());
        for (row, found) in matches.iter_mut().enumerate() {
            found.row = row;
        }

        let mut values = std::mem::take(&mut matrix.values);
        let features: Vec<usize> = matches.iter().map(|found| found.feature).collect();
        let transformed = match reference {
            Some(reference) if !features.is_empty() => reference.apply(&mut values, &features),
            _ => kind.transform(&mut values),
        };
        transformed.map_err(|error| values::named(error, &matrix))?;
        account.note(Choice::ValuesOfModel(kind));
        Ok(model.project_matrix(values, &matches, self.correction)?)
    }
}

impl Outcome {
    /// A row for each sample.
    pub fn score_table(&self) -> ResultTable<'_> {
        Scores::table(&self.samples, self.projection.scores.as_ref())
    }

    /// Writes `scores.tsv` and `coverage.tsv`.
    pub fn save(&self, out: &OutputDir) -> Result<(), Error> {
        self.score_table().save(out, Scores::STEM, Format::Tsv)?;
        Contents::new(Relatives::Unknown, false).save(out, "")?;
        let coverage = ResultTable::new(self.samples.len())
            .with("sample", |i| &self.samples[i])
            .with("coverage", |i| self.projection.coverage[i]);
        Ok(coverage.save(out, "coverage", Format::Tsv)?)
    }
}
