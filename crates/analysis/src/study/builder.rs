//! Choosing the samples of a study, and matching them to their sheets.

use std::path::{Path, PathBuf};

use eigene_io::{
    GenotypeOptions, Genotypes, HalfCalls, Matrix, MatrixFile, SampleNames, SavedPcs, Table, TableOptions,
    read_transcript_genes,
};
use eigene_linalg::Resources;
use eigene_model::genes::ValueKind;
use eigene_model::names::{count, list};

use super::genotyped::Genotyped;
use super::selection::Selection;
use super::sheet::{Role, Sheet};
use super::{Data, Study};
use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::error::{Error, refuse};

/// The files that describe the samples.
#[derive(Debug, Clone, Default)]
pub struct SheetOptions {
    /// The sheets.
    pub paths: Vec<PathBuf>,
    /// Their column of IDs, where it cannot be told.
    pub id_column: Option<String>,
}

/// How to read genotype files, where they do not tell by themselves.
#[derive(Debug, Clone, Default)]
pub struct GenotypeReading {
    /// The `.sample` file of BGEN files.
    pub sample_file: Option<PathBuf>,
    /// What a call such as `./1` is.
    pub half_calls: Option<HalfCalls>,
}

impl GenotypeReading {
    pub(crate) fn options<'a>(&'a self, resources: Resources<'a>) -> GenotypeOptions<'a> {
        GenotypeOptions {
            sample_file: self.sample_file.as_deref(),
            half_calls: self.half_calls,
            resources,
            ..Default::default()
        }
    }
}

/// What goes into a [`Study`] beside its matrix or genotypes, which come last.
///
/// The sheets choose the samples of a matrix: a column that they do not list is no sample, and a row
/// of theirs with no column is an error. Genotyped samples stay whether or not they are listed.
#[derive(Debug, Clone, Default)]
pub struct StudyBuilder {
    sheets: Vec<(Table, Role)>,
    id_column: Option<String>,
    selection: Selection,
    keeps_unlisted: bool,
    pcs: Option<SavedPcs>,
    /// The samples of a saved null model.
    fitted_samples: Option<SampleNames>,
}

impl StudyBuilder {
    /// With the sheets in these files, and this selection.
    pub(crate) fn open(sheets: &SheetOptions, selection: &Selection, reading: &TableOptions) -> Result<Self, Error> {
        let mut builder = Self { id_column: sheets.id_column.clone(), selection: selection.clone(), ..Self::default() };
        for path in &sheets.paths {
            builder = builder.sheet(Table::open(path, reading)?);
        }
        Ok(builder)
    }

    /// Adds a table or polars frame with a row for each sample. Several are joined by ID.
    pub fn sheet(mut self, sheet: impl Into<Table>) -> Self {
        self.sheets.push((sheet.into(), Role::Sheet));
        self
    }

    /// Adds a sheet of which every column but the IDs is a trait to scan.
    pub fn traits(mut self, traits: impl Into<Table>) -> Self {
        self.sheets.push((traits.into(), Role::Traits));
        self
    }

    /// Names the sheets' column of IDs.
    pub fn id_column(self, name: impl Into<String>) -> Self {
        Self { id_column: Some(name.into()), ..self }
    }

    /// Chooses samples, variants or features by hand.
    pub fn selection(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    /// Keeps the columns of a matrix that the sheets do not list.
    pub fn keep_unlisted(self) -> Self {
        Self { keeps_unlisted: true, ..self }
    }

    /// Gives a scan the PCs and relatives of an earlier run.
    pub fn pcs(self, pcs: SavedPcs) -> Self {
        Self { pcs: Some(pcs), ..self }
    }

    /// Keeps just the samples that a null model was fitted in, in its order.
    pub fn fitted_samples(self, samples: SampleNames) -> Self {
        Self { fitted_samples: Some(samples), ..self }
    }

    /// The study of `tested` genotypes, of the samples that also have genotypes for the `model`. A scan takes
    /// its PCs, its relatives and its mixed model from those.
    pub fn genotypes_with_model(self, mut tested: Genotypes, model: Genotypes) -> Result<Study, Error> {
        tested.samples.adopt_names(model.samples.names());
        let selection = self.selection.clone();
        let mut study = self.genotypes(tested)?;
        let Study { sheet, data: Data::Genotypes(genotyped), account, .. } = &mut study else { return Ok(study) };
        let places = model.samples.names().places_of(&genotyped.names());
        let (shared, others): (Vec<usize>, Vec<usize>) =
            (0..places.len()).partition(|&sample| places[sample].is_some());
        if shared.is_empty() {
            let [tested, model] = [sheet.samples(), &model.samples.names().names].map(list);
            refuse!(
                "the two sets of genotypes share no sample: those to test have {tested}, and those of the model {model}"
            );
        }
        account.note(Choice::ReadModelGenotypes { samples: model.samples.count(), variants: model.variants.len() });
        let unmodelled = others.iter().map(|&sample| &sheet.samples()[sample]);
        account.set_aside_named(unmodelled, Unit::Sample, Reason::NotIn("the genotypes of the model".into()));
        genotyped.keep(&shared);
        sheet.keep(&shared);
        study.model_genotypes = Some(genotyped.in_other(model, places.into_iter().flatten().collect(), &selection)?);
        Ok(study)
    }

    /// The study of these genotypes.
    pub fn genotypes(mut self, mut genotypes: Genotypes) -> Result<Study, Error> {
        let mut account = Account::default();
        if self.selection.transcript_genes.is_some() {
            refuse!("--tx2gene is for a matrix");
        }
        if let Some(fitted) = &self.fitted_samples {
            genotypes.samples.adopt_names(fitted);
        }
        let own_sheet = genotypes.samples.sheet()?;
        describe_genotypes(&genotypes, &mut account);
        let mut sheet = self.join(genotypes.samples.names(), Some((own_sheet, Role::Own)), &mut account)?;
        let mut genotyped = Genotyped::new(genotypes, &sheet, &self.selection, &mut account)?;
        if let Some(fitted) = &self.fitted_samples {
            keep_fitted(&mut genotyped, fitted, &mut account)?;
        }
        sheet.keep(genotyped.samples_in_file());
        Ok(Study { sheet, data: Data::Genotypes(genotyped), pcs: self.pcs, model_genotypes: None, account })
    }

    /// The study of a matrix of numbers.
    pub fn matrix(self, mut matrix: Matrix) -> Result<Study, Error> {
        let names = SampleNames { names: matrix.samples.clone(), ..SampleNames::default() };
        self.with_values(&names, None, |samples| {
            matrix.keep_samples(samples);
            Ok(matrix)
        })
    }

    /// The study of a table or polars frame with a column of IDs and a column for each sample.
    pub fn matrix_table(self, table: impl Into<Table>) -> Result<Study, Error> {
        self.matrix_file(MatrixFile::new(table.into())?)
    }

    /// The study of a matrix in a file, of which only the chosen samples are read.
    pub fn matrix_file(self, file: MatrixFile) -> Result<Study, Error> {
        let names = file.samples().clone();
        let role = if file.has_samples_in_rows() { Role::Matrix } else { Role::Own };
        let own_sheet = file.own_sheet().map(|table| (table.clone(), role));
        self.with_values(&names, own_sheet, |samples| Ok(file.read(samples)?))
    }

    /// The study of the matrix at `path`. With `describing`, the samples are in rows, and it picks
    /// the columns that are not features.
    pub(crate) fn open_matrix(
        self,
        path: &Path,
        reading: &TableOptions,
        describing: Option<impl FnOnce(&Table) -> Vec<usize>>,
    ) -> Result<Study, Error> {
        let Some(describing) = describing else { return self.matrix_file(MatrixFile::open(path, reading)?) };
        let table = Table::open(path, reading)?;
        let columns = describing(&table);
        self.matrix_file(MatrixFile::with_samples_in_rows(table, &columns)?)
    }

    fn join(&mut self, names: &SampleNames, own: Option<(Table, Role)>, account: &mut Account) -> Result<Sheet, Error> {
        Sheet::join(std::mem::take(&mut self.sheets), own, names, self.id_column.as_deref(), account)
    }

    /// `read` gives the matrix of some of the samples.
    fn with_values(
        mut self,
        names: &SampleNames,
        own_sheet: Option<(Table, Role)>,
        read: impl FnOnce(&[usize]) -> Result<Matrix, Error>,
    ) -> Result<Study, Error> {
        self.selection.require_no_genome()?;
        let mut account = Account::default();
        let mut sheet = self.join(names, own_sheet, &mut account)?;
        let mut samples = self.selection.samples(names, &mut account)?;
        if !self.keeps_unlisted {
            sheet.require_data_for_every_row(names)?;
            sheet.retain_listed(&mut samples, &mut account);
        }
        sheet.keep(&samples);

        let mut matrix = read(&samples)?;
        let is_chosen = sheet.has_given() && !self.keeps_unlisted || self.selection.keep.is_some();
        if !is_chosen
            && !sheet.holds_the_matrix()
            && matrix.notes.producer.is_none()
            && let Some(name) = matrix.stray_sample()
        {
            refuse!(
                "the column `{name}` is unlike the others, as a total or a length would be; leave it out with --remove, or list the samples with --samples or --keep"
            );
        }
        describe_matrix(&matrix, &mut account);
        if let Some(path) = &self.selection.transcript_genes {
            sum_transcripts(&mut matrix, path, &mut account)?;
        }
        let rows =
            self.selection.rows(matrix.features.len(), |row| &matrix.features[row], Unit::Feature, &mut account)?;
        matrix.keep_rows(&rows);
        Ok(Study { sheet, data: Data::Matrix(matrix), pcs: self.pcs, model_genotypes: None, account })
    }
}

fn keep_fitted(genotyped: &mut Genotyped, fitted: &SampleNames, account: &mut Account) -> Result<(), Error> {
    let names = genotyped.names();
    let places = names.places_of(fitted);
    let lacking: Vec<&String> =
        fitted.names.iter().zip(&places).filter(|(_, place)| place.is_none()).map(|(name, _)| name).collect();
    if !lacking.is_empty() {
        refuse!(
            "the null model has {} that this scan lacks ({}); fit it again on the samples and genotypes of this scan, with its own as --model-genotypes",
            count(lacking.len(), "sample"),
            list(lacking)
        );
    }
    account.set_aside(names.names.len() - places.len(), Unit::Sample, Reason::NotIn("the null model".into()));
    genotyped.keep(&Vec::from_iter(places.into_iter().flatten()));
    Ok(())
}

fn sum_transcripts(matrix: &mut Matrix, path: &Path, account: &mut Account) -> Result<(), Error> {
    if ValueKind::recognize(&matrix.values) == Some(ValueKind::Log) {
        refuse!("--tx2gene sums the rows, and these values look like logs");
    }
    let transcripts = matrix.features.len();
    let unknown = matrix.sum_transcripts(&read_transcript_genes(path, &matrix.features)?);
    if 2 * unknown.len() > transcripts {
        refuse!("{} lacks most of the transcripts, such as `{}`", path.display(), unknown[0]);
    }
    account.set_aside_named(unknown, Unit::Row, Reason::NotIn(path.display().to_string()));
    account.note(Choice::SummedToGenes(matrix.features.len()));
    Ok(())
}

fn describe_genotypes(file: &Genotypes, account: &mut Account) {
    account.note(Choice::ReadGenotypes { samples: file.samples.count(), variants: file.variants.len() });
    account.set_aside(file.notes.filtered, Unit::Record, Reason::FailedFilter);
    account.set_aside(file.notes.skipped, Unit::Record, Reason::NegativePosition);
    account.set_aside(file.notes.without_reads, Unit::Call, Reason::NoReads);
    account.set_aside(file.notes.half_calls, Unit::Call, Reason::HalfCall);
    if file.samples.names().by_family {
        account.note(Choice::NamedByFamily);
    }
}

fn describe_matrix(matrix: &Matrix, account: &mut Account) {
    let notes = &matrix.notes;
    account.note(Choice::ReadMatrix {
        features: matrix.features.len(),
        samples: matrix.samples.len(),
        producer: notes.producer.clone(),
    });
    account.note_named(Choice::Annotations, matrix.annotations.iter().map(|annotation| &annotation.name));
    account.set_aside_named(&notes.not_features, Unit::Row, Reason::NotAFeature);
    account.note_named(Warning::RepeatedIds, &notes.repeated);
    account.note_named(Warning::DateIds, &notes.dates);
}
