//! New samples on saved PCs.

use std::path::{Path, PathBuf};

use eigene_io::output::{Format, ResultTable};
use eigene_io::{
    Features, GenotypeOptions, Genotypes, Harmonized, MatchedBy, OutputDir, SavedModel, Table, TableOptions, Variants,
};
use eigene_linalg::genotype::Subset;
use eigene_linalg::{Mat, Resources};
use eigene_model::genes::{Reference, ValueKind};
use eigene_model::names::{count, thousands};
use eigene_model::{Column, Frame};
use eigene_pca::{Correction, Match, Projection};

use super::pca::{SCORES, score_table};
use super::sheets::Sheets;
use super::{Account, Error, Kind, Selection, SheetOptions, matrices, percent, refuse};

/// Below this share of the model's features, scores are noisy enough to say so.
const THIN: f64 = 0.5;

/// What to project, and on what.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The folder of a PCA, or its model file.
    pub model: PathBuf,
    /// A matrix, or genotype files with the same samples.
    pub inputs: Vec<PathBuf>,
    /// What is done about shrinkage and absent values.
    pub correction: Correction,
    /// The lowest imputation quality that a file may state for a variant.
    pub least_quality: f64,
    /// Whether the matrix has a row for each sample.
    pub samples_in_rows: bool,
    /// How to read tables.
    pub reading: TableOptions,
    /// Which samples and features to use.
    pub selection: Selection,
    /// Sheets that describe the new samples.
    pub sheets: SheetOptions,
    /// Their column to colour by.
    pub color: Option<String>,
}

/// The scores that a run wrote.
#[derive(Debug, Clone)]
pub struct Scores {
    /// Each sample's name.
    pub samples: Vec<String>,
    /// Samples × PCs.
    pub values: Mat<f64>,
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
    /// The scores of the model's own samples, if they lie beside it.
    pub reference: Option<Scores>,
    /// The column to colour by.
    pub color: Option<(String, Column)>,
    /// What was assumed and left out.
    pub account: Account,
}

impl Scores {
    /// Reads `scores.tsv` in the folder of a PCA or a projection.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let table = Table::open(&folder.join(format!("{SCORES}.tsv")), &TableOptions::default())?;
        let frame: Frame = table.frame(&Vec::from_iter(1..table.names().len()), &[])?;
        let columns = frame.names().iter().map(|name| frame.numbers(name)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            samples: table.texts(&[0])?.concat(),
            values: Mat::from_fn(frame.rows(), columns.len(), |i, j| columns[j][i]),
        })
    }
}

impl Settings {
    /// With the full correction.
    pub fn new(model: impl Into<PathBuf>, input: impl Into<PathBuf>) -> Self {
        Self {
            model: model.into(),
            inputs: vec![input.into()],
            correction: Correction::Full,
            least_quality: eigene_model::scan::LEAST_QUALITY,
            samples_in_rows: false,
            reading: Default::default(),
            selection: Default::default(),
            sheets: Default::default(),
            color: None,
        }
    }

    /// Reads, matches and projects.
    pub fn run(&self, resources: Resources) -> Result<Outcome, Error> {
        let saved = SavedModel::open(&self.model)?;
        let mut outcome = match (&saved.features, self.inputs.iter().all(|input| Genotypes::main_file(input).is_some()))
        {
            (Features::Variants(variants), true) => self.project_genotypes(&saved, variants, resources)?,
            (Features::Rows { ids, kind, reference }, false) if self.inputs.len() == 1 => {
                self.project_matrix(&saved, ids, *kind, reference.as_ref())?
            }
            (Features::Variants(_), _) => {
                refuse!("the model was fitted on genotypes, and {} is not a genotype file", self.inputs[0].display())
            }
            _ => refuse!("the model was fitted on a matrix, so the new samples must be in one matrix too"),
        };
        outcome.account.choose(match self.correction {
            Correction::Full => "scores are corrected for absent values and for the shrinkage of new samples",
            Correction::None => "scores are not corrected, so those of new samples shrink toward 0",
        });
        let thin = outcome
            .samples
            .iter()
            .zip(&outcome.projection.coverage)
            .filter(|(_, coverage)| **coverage < THIN)
            .map(|(name, _)| name);
        outcome.account.note_named(Kind::Warning, thin, |number| {
            format!(
                "the scores of {} rest on under half of the model's features, and are noisy",
                count(number, "sample")
            )
        });
        outcome.reference =
            Scores::open(&self.model).ok().filter(|scores| scores.values.ncols() == saved.variance_explained.len());
        Ok(outcome)
    }

    fn start(
        &self,
        saved: &SavedModel,
        names: &eigene_io::SampleNames,
        own: Option<Table>,
        mut account: Account,
    ) -> Result<(Vec<usize>, Outcome), Error> {
        let samples = self.selection.samples(names, &mut account)?;
        let sheets = Sheets::open(&self.sheets, own, names, &self.reading, &mut account)?;
        let color = |name: &String| {
            Ok::<_, Error>((name.clone(), sheets.frame(&[sheets.column(name)?], &[], &samples)?.column(name)?.clone()))
        };
        let outcome = Outcome {
            samples: samples.iter().map(|&sample| names.names[sample].clone()).collect(),
            projection: Projection { scores: Mat::new(), coverage: Vec::new() },
            variance_explained: saved.variance_explained.clone(),
            reference: None,
            color: self.color.as_ref().map(color).transpose()?,
            account,
        };
        Ok((samples, outcome))
    }

    fn project_genotypes(
        &self,
        saved: &SavedModel,
        variants: &Variants,
        resources: Resources,
    ) -> Result<Outcome, Error> {
        let (genotypes, mut account) = (
            Genotypes::open(&self.inputs, GenotypeOptions { dosages: true, many_passes: false, resources })?,
            Account::default(),
        );
        self.selection.describe(&genotypes, &mut account)?;
        let (samples, mut outcome) =
            self.start(saved, genotypes.samples.names(), Some(genotypes.samples.sheet()?), account)?;
        let account = &mut outcome.account;
        let mut usable = self.selection.variants(&genotypes.variants, account)?;
        let is_poor = |variant: &mut usize| {
            genotypes.variants.get(*variant).quality.is_some_and(|quality| f64::from(quality) < self.least_quality)
        };
        account.set_aside(
            usable.extract_if(.., is_poor).count(),
            "variant",
            format!("with a stated imputation quality under {}", self.least_quality),
        );
        let Harmonized { matches, by, flipped, ambiguous } = Harmonized::new(variants, &genotypes.variants, &usable);
        describe_matches(
            &matches,
            variants.len(),
            if by == MatchedBy::Id { "by ID and alleles, as the positions differ" } else { "by position and alleles" },
            account,
        );
        let swapped = matches.iter().filter(|found| found.swapped).count();
        if swapped + flipped > 0 {
            account.choose(format!(
                "of those, {} count the other allele and {} are on the other strand",
                thousands(swapped),
                thousands(flipped)
            ));
        }
        account.set_aside(ambiguous, "A/T or C/G variant", "whose strand cannot be told, now that strands disagree");
        if genotypes.source().has_dosages() {
            account.choose("dosages are used");
        }
        outcome.projection = saved.model.project_genotypes(
            &Subset::of_samples(genotypes.source(), &samples),
            &matches,
            self.correction,
            resources,
        )?;
        Ok(outcome)
    }

    fn project_matrix(
        &self,
        saved: &SavedModel,
        ids: &[String],
        kind: ValueKind,
        reference: Option<&Reference>,
    ) -> Result<Outcome, Error> {
        let file =
            matrices::open(&self.inputs[0], &self.reading, self.samples_in_rows.then_some(|_: &Table| Vec::new()))?;
        let (samples, mut outcome) =
            self.start(saved, file.samples(), file.own_sheet().cloned(), Account::default())?;
        let mut matrix = matrices::read(file, &samples, &self.selection, &mut outcome.account)?;
        if let Some(found) = ValueKind::recognize(&matrix.values)
            .filter(|&found| found != kind && matches!(kind, ValueKind::Counts | ValueKind::Log))
        {
            refuse!(
                "the model was fitted on values of the kind `{}`, but the new ones look like `{}`",
                kind.name(),
                found.name()
            );
        }
        let mut matches = Harmonized::features(ids, &matrix.features);
        describe_matches(&matches, ids.len(), "by ID", &mut outcome.account);
        matrix.keep_rows(&matches.iter().map(|found| found.row).collect::<Vec<_>>());
        matches.iter_mut().zip(0..).for_each(|(found, row)| found.row = row);
        let mut values = std::mem::take(&mut matrix.values);
        match reference.filter(|_| !matches.is_empty()) {
            Some(reference) => {
                reference.apply(&mut values, &matches.iter().map(|found| found.feature).collect::<Vec<_>>())
            }
            None => kind.transform(&mut values),
        }
        .map_err(|error| matrices::named(error, &matrix))?;
        outcome.account.choose(format!("the values are taken as `{}`, like the model's", kind.name()));
        outcome.projection = saved.model.project_matrix(values, &matches, self.correction)?;
        Ok(outcome)
    }
}

fn describe_matches(matches: &[Match], total: usize, how: &str, account: &mut Account) {
    account.choose(format!(
        "matched {} of the model's {} ({}) {how}",
        thousands(matches.len()),
        count(total, "feature"),
        percent(matches.len() as f64 / total as f64)
    ));
}

impl Outcome {
    /// A row for each sample.
    pub fn score_table(&self) -> ResultTable<'_> {
        score_table(&self.samples, self.projection.scores.as_ref())
    }

    /// Writes `scores.tsv` and `coverage.tsv`.
    pub fn save(&self, out: &OutputDir) -> Result<(), Error> {
        self.score_table().save(out, SCORES, Format::Tsv)?;
        let coverage = ResultTable::new(self.samples.len())
            .with("sample", |i| &self.samples[i])
            .with("coverage", |i| self.projection.coverage[i]);
        Ok(coverage.save(out, "coverage", Format::Tsv)?)
    }
}
