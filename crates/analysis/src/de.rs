//! The same linear model for every row of a matrix.

mod tables;

use std::path::PathBuf;

use eigene_io::{Matrix, Table, TableOptions};
use eigene_linalg::{Resources, RowMatrix};
use eigene_model::genes::{GeneFits, GeneTests, Hypotheses, Normalization, Prepared, TestOptions, ValueKind};
use eigene_model::{Codes, Column, Contrast, Design, DesignOptions, Factor, Formula, Variable};
use eigene_pca::Components;
use eigene_pca::matrix::{Scale, Standardized};

use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::error::{Error, refuse};
use crate::estimates::{describe_holding, describe_variables};
use crate::study::{Data, Selection, Sheet, SheetOptions, Study, StudyBuilder};
use crate::values;

/// The samples' PCs rest on this many of the most variable genes, as is usual for such a plot.
const VARIABLE_GENES: usize = 500;

/// The tests of a matrix in a file.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The matrix.
    pub matrix: PathBuf,
    /// The sheet. It may be left out where the matrix holds its own.
    pub sheets: SheetOptions,
    /// Whether the matrix has a row for each sample.
    pub samples_in_rows: bool,
    /// How to read the files.
    pub reading: TableOptions,
    /// Which samples and genes to use.
    pub selection: Selection,
    /// The model and its tests.
    pub plan: Plan,
}

/// What to fit and test.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The model, with no left side.
    pub formula: Formula,
    /// Factors and references.
    pub design: DesignOptions,
    /// What is done with numbers that look like codes for a missing value.
    pub codes: Codes,
    /// What the values are. Counts and logs are recognised.
    pub values: Option<ValueKind>,
    /// The normalisation, beside TMM for counts.
    pub normalization: Normalization,
    /// Contrasts to test. With none and no term either, the last main effect is tested.
    pub contrasts: Vec<String>,
    /// Terms that each get an F test.
    pub terms: Vec<String>,
    /// The column that marks repeated measures.
    pub block: Option<String>,
    /// Moderation, threshold and adjustment.
    pub tests: TestOptions,
}

/// Finished tests.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The names and annotations of the matrix. Its values have moved to `prepared`.
    pub matrix: Matrix,
    /// What the values were.
    pub kind: ValueKind,
    /// The kept genes on their log scale.
    pub prepared: Prepared,
    /// The design, with a row for each sample of the matrix.
    pub design: Design,
    /// What was tested.
    pub hypotheses: Hypotheses,
    /// The label of the term behind each joint set.
    pub terms: Vec<String>,
    /// The fits.
    pub fits: GeneFits,
    /// The tests.
    pub tests: GeneTests,
    /// The first PCs of the samples, over the most variable genes.
    pub components: Option<Components>,
    /// What was assumed and left out.
    pub account: Account,
}

impl Settings {
    /// Moderated tests of the last main effect.
    pub fn new(matrix: impl Into<PathBuf>, formula: Formula, sheet: Option<PathBuf>) -> Self {
        Self {
            matrix: matrix.into(),
            sheets: SheetOptions { paths: Vec::from_iter(sheet), id_column: None },
            samples_in_rows: false,
            reading: Default::default(),
            selection: Default::default(),
            plan: Plan::new(formula),
        }
    }

    /// Reads the matrix, and matches it to the sheets.
    pub fn load(&self) -> Result<Study, Error> {
        let describing = |table: &Table| {
            let mut columns = self.plan.formula.columns(table.names()).unwrap_or_default();
            columns.extend(self.plan.block.iter().filter_map(|name| table.column(name).ok()));
            columns
        };
        let builder = StudyBuilder::open(&self.sheets, &self.selection, &self.reading)?;
        builder.open_matrix(&self.matrix, &self.reading, self.samples_in_rows.then_some(describing))
    }

    /// Loads and analyses.
    pub fn run(&self) -> Result<Outcome, Error> {
        self.plan.analyze(self.load()?, Resources::default())
    }
}

impl Plan {
    /// Moderated tests of the last main effect.
    pub fn new(formula: Formula) -> Self {
        Self {
            formula,
            design: Default::default(),
            codes: Codes::Ask,
            values: None,
            normalization: Default::default(),
            contrasts: Vec::new(),
            terms: Vec::new(),
            block: None,
            tests: Default::default(),
        }
    }

    /// Fits and tests every gene of a study of a matrix.
    pub fn analyze(&self, study: Study, resources: Resources) -> Result<Outcome, Error> {
        let Study { sheet, data: Data::Matrix(mut matrix), mut account, .. } = study else {
            refuse!("this analysis needs a study of a matrix")
        };
        let design = self.design(&sheet, &mut account)?;
        let hypotheses = self.hypotheses(&design, &mut account)?;
        let mut terms = Vec::new();
        for label in &self.terms {
            terms.push(design.spec().term(label)?.label().to_owned());
        }
        let block = self.block(&sheet)?;

        matrix.keep_samples(design.rows());
        let kind = values::decide(&mut matrix, self.values, self.codes, false, &mut account)?;
        // Without voom's weights, only a trend allows for the noise of weak genes.
        let mut options = self.tests;
        if let Some(moderation) = options.moderation.as_mut().filter(|_| kind == ValueKind::Abundances) {
            moderation.trend = true;
        }
        resources.check()?;
        let prepared = values::prepare(&mut matrix, kind, self.normalization, Some(&design), &mut account)?;
        resources.check()?;
        let fits = GeneFits::new(&prepared, &design, &hypotheses, block.as_ref())?;
        resources.check()?;
        let (tests, components) = rayon::join(|| fits.test(&options), || sample_components(&prepared.values));
        let tests = tests?;

        self.describe_tests(&hypotheses, &fits, &tests, &mut account);
        let components = components.unwrap_or_else(|cause| {
            account.note(Warning::NoSamplePcs(cause.to_string()));
            None
        });
        Ok(Outcome { matrix, kind, prepared, design, hypotheses, terms, fits, tests, components, account })
    }

    fn design(&self, sheet: &Sheet, account: &mut Account) -> Result<Design, Error> {
        if self.formula.response_label().is_some() {
            refuse!(
                "each gene is the response, so the formula has no left side: write \"{}\"",
                self.formula.without_response()
            );
        }
        if sheet.is_empty() {
            refuse!("a sheet must say which sample is which; give it with --samples");
        }
        let mut frame = sheet.frame_for(&self.formula, &self.design)?;
        account.note_named(Choice::CodesAreMissing, self.codes.apply_to_all(&mut frame)?);
        let design = Design::new(&self.formula, &frame, &self.design)?;
        design.refuse_ambiguous_codes()?;
        let samples = sheet.samples();
        let incomplete = (0..samples.len()).filter(|sample| design.rows().binary_search(sample).is_err());
        account.set_aside_named(incomplete.map(|sample| &samples[sample]), Unit::Sample, Reason::MissingInSheet);
        describe_variables(&design, account);
        let spec = design.spec();
        let is_numeric = |variable: usize| spec.variables()[variable].levels().is_none();
        if spec.terms().iter().any(|term| term.variables().count() > 1 && term.variables().any(is_numeric)) {
            describe_holding(&design, account);
        }
        Ok(design)
    }

    fn hypotheses(&self, design: &Design, account: &mut Account) -> Result<Hypotheses, Error> {
        let spec = design.spec();
        let mut contrasts = Vec::new();
        for text in &self.contrasts {
            contrasts.extend(Contrast::parse(text, spec)?);
        }
        if contrasts.is_empty() && self.terms.is_empty() {
            contrasts = Contrast::last_main_effect(spec)?;
            account.note(Choice::DefaultContrasts(contrasts.iter().map(|contrast| contrast.label.clone()).collect()));
        }
        let joint = self.terms.iter().map(|label| Contrast::of_term(label, spec)).collect::<Result<_, _>>()?;
        Ok(Hypotheses { contrasts, joint })
    }

    fn block(&self, sheet: &Sheet) -> Result<Option<Factor>, Error> {
        let Some(name) = &self.block else { return Ok(None) };
        Ok(Some(sheet.column(name, std::slice::from_ref(name))?.to_factor()))
    }

    fn describe_tests(&self, hypotheses: &Hypotheses, fits: &GeneFits, tests: &GeneTests, account: &mut Account) {
        if let Some((column, correlation)) = self.block.clone().zip(fits.correlation) {
            account.note(Choice::BlockCorrelation { column, correlation });
        }
        if let Some(prior) = &tests.prior {
            account.note(Choice::PriorDf(prior.typical_df));
        }
        for (contrast, table) in hypotheses.contrasts.iter().zip(&tests.contrasts) {
            let untested = table.tests.iter().filter(|test| test.untested.is_some()).count();
            account.set_aside(untested, Unit::Feature, Reason::NotInContrast(contrast.name.clone()));
        }
    }
}

/// The first two PCs, unless the matrix does not have two.
fn sample_components(values: &RowMatrix) -> Result<Option<Components>, eigene_pca::Error> {
    match Standardized::of_most_variable(values, VARIABLE_GENES, Scale::Center)?.decompose(Some(2)) {
        Err(eigene_pca::Error::AboveRank { .. } | eigene_pca::Error::NoVariation) => Ok(None),
        components => components.map(Some),
    }
}

impl Outcome {
    /// The ID of a kept gene.
    pub fn gene(&self, gene: usize) -> &str {
        &self.matrix.features[self.prepared.genes[gene]]
    }

    /// What a figure calls a kept gene: its symbol if an annotation has one, or else its ID.
    pub fn label(&self, gene: usize) -> &str {
        let is_symbol = |name: &str| {
            ["symbol", "gene_name", "gene name", "genename"].iter().any(|word| name.to_lowercase().contains(word))
        };
        let symbol = self
            .matrix
            .annotations
            .iter()
            .find(|own| is_symbol(&own.name))
            .map(|own| own.cells[self.prepared.genes[gene]].as_str());
        symbol.filter(|symbol| !matches!(*symbol, "" | "NA")).unwrap_or(self.gene(gene))
    }

    /// The column behind each variable of the formula, with a value for each sample of the matrix.
    pub fn variables(&self) -> Vec<(String, Column)> {
        let spec = self.design.spec();
        let rows = || self.design.rows().iter().copied().map(Some);
        let column = |(place, variable): (usize, &Variable)| match self.design.factor(place) {
            Some(factor) => Some((variable.name().to_owned(), Column::Factor(factor.clone()).select(rows()))),
            None => {
                let name = spec
                    .inputs()
                    .iter()
                    .filter(|name| variable.label().contains(*name))
                    .max_by_key(|name| name.len())?;
                Some((name.clone(), self.design.frame().column(name).ok()?.select(rows())))
            }
        };
        spec.variables().iter().enumerate().filter_map(column).collect()
    }
}
