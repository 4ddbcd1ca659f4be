//! The same linear model for every row of a matrix.

use std::path::PathBuf;

use eigene_io::output::{Format, ResultTable, significant};
use eigene_io::{Matrix, OutputDir, Table, TableOptions};
use eigene_linalg::RowMatrix;
use eigene_model::genes::{GeneFits, GeneTests, Hypotheses, Normalization, Prepared, TestOptions, Untested, ValueKind};
use eigene_model::names::list;
use eigene_model::{Column, Contrast, Design, DesignOptions, Formula, Variable};
use eigene_pca::Components;
use eigene_pca::matrix::{Scale, Standardized};

use super::estimates::describe_variables;
use super::sheets::Sheets;
use super::{Account, Error, Selection, SheetOptions, matrices, refuse};

/// The samples' PCs rest on this many of the most variable genes, as is usual for such a plot.
const VARIABLE_GENES: usize = 500;

/// What to fit and test.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The matrix.
    pub matrix: PathBuf,
    /// The model, with no left side.
    pub formula: Formula,
    /// The sheet. It may be left out where the matrix holds its own.
    pub sheets: SheetOptions,
    /// Whether the matrix has a row for each sample.
    pub samples_in_rows: bool,
    /// How to read the files.
    pub reading: TableOptions,
    /// Which samples and genes to use.
    pub selection: Selection,
    /// Factors and references.
    pub design: DesignOptions,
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
            formula,
            sheets: SheetOptions { paths: Vec::from_iter(sheet), id_column: None },
            samples_in_rows: false,
            reading: Default::default(),
            selection: Default::default(),
            design: Default::default(),
            values: None,
            normalization: Default::default(),
            contrasts: Vec::new(),
            terms: Vec::new(),
            block: None,
            tests: Default::default(),
        }
    }

    /// Reads, matches, fits and tests.
    pub fn run(&self) -> Result<Outcome, Error> {
        if self.formula.response_label().is_some() {
            refuse!(
                "each gene is the response, so the formula has no left side: write \"{}\"",
                self.formula.without_response()
            );
        }
        let mut account = Account::default();
        let described = |table: &Table| {
            self.formula
                .columns(table.names())
                .unwrap_or_default()
                .into_iter()
                .chain(self.block.iter().filter_map(|name| table.column(name).ok()))
                .collect()
        };
        let file = matrices::open(&self.matrix, &self.reading, self.samples_in_rows.then_some(described))?;
        let names = file.samples().clone();
        let sheets = Sheets::open(&self.sheets, file.own_sheet().cloned(), &names, &self.reading, &mut account)?;
        if sheets.is_empty() {
            refuse!("a sheet must say which sample is which; give it with --samples");
        }
        let samples = sheets.described(&self.selection.samples(&names, &mut account)?, true, &mut account)?;
        let design =
            Design::new(&self.formula, &sheets.frame_for(&self.formula, &self.design, &samples)?, &self.design)?;
        design.refuse_ambiguous_codes()?;
        let incomplete = (0..samples.len()).filter(|row| design.rows().binary_search(row).is_err());
        account.set_aside_named(
            incomplete.map(|row| &names.names[samples[row]]),
            "sample",
            "with a missing value in the sheet",
        );
        describe_variables(&design, &mut account);
        let (hypotheses, terms) = self.hypotheses(&design, &mut account)?;
        let block_of = |name: &String| {
            Ok::<_, Error>(
                sheets.frame(&[sheets.column(name)?], std::slice::from_ref(name), &samples)?.column(name)?.to_factor(),
            )
        };
        let block = self.block.as_ref().map(block_of).transpose()?;

        let mut matrix = matrices::read(
            file,
            &design.rows().iter().map(|&row| samples[row]).collect::<Vec<_>>(),
            &self.selection,
            &mut account,
        )?;
        let Some(kind) = self.values.or_else(|| ValueKind::recognize(&matrix.values)) else {
            refuse!(
                "the values are neither counts nor plausible logs; say what they are with --values counts, intensities, log, proportions or plain"
            );
        };
        let prepared = matrices::prepare(&mut matrix, kind, self.normalization, Some(&design), &mut account)?;
        let fits = GeneFits::new(&prepared, &design, &hypotheses, block.as_ref())?;
        let (tests, components) = rayon::join(|| fits.test(&self.tests), || sample_components(&prepared.values));
        let tests = tests?;
        if let Some((name, correlation)) = self.block.as_ref().zip(fits.correlation) {
            account.choose(format!(
                "samples with the same {name} have a consensus correlation of {}",
                significant(correlation, 4)
            ));
        }
        if let Some(prior) = &tests.prior {
            account.choose(format!("the variances are moderated with prior df {}", significant(prior.typical_df, 6)));
        }
        for (contrast, table) in hypotheses.contrasts.iter().zip(&tests.contrasts) {
            let untested = table.tests.iter().filter(|test| test.untested.is_some()).count();
            account.set_aside(
                untested,
                "feature",
                format!("from {}, for want of values; the table's note says why", contrast.name),
            );
        }
        Ok(Outcome { matrix, kind, prepared, design, hypotheses, terms, fits, tests, components, account })
    }

    fn hypotheses(&self, design: &Design, account: &mut Account) -> Result<(Hypotheses, Vec<String>), Error> {
        let spec = design.spec();
        let mut contrasts =
            self.contrasts.iter().map(|text| Contrast::parse(text, spec)).collect::<Result<Vec<_>, _>>()?.concat();
        if contrasts.is_empty() && self.terms.is_empty() {
            contrasts = Contrast::last_main_effect(spec)?;
            account.choose(format!(
                "no --contrast was given, so the last main effect is tested: {}",
                list(contrasts.iter().map(|contrast| &contrast.label))
            ));
        }
        let joint = self.terms.iter().map(|label| Contrast::of_term(label, spec)).collect::<Result<_, _>>()?;
        let terms =
            self.terms.iter().map(|label| Ok(spec.term(label)?.label().to_owned())).collect::<Result<_, Error>>()?;
        Ok((Hypotheses { contrasts, joint }, terms))
    }
}

fn sample_components(values: &RowMatrix) -> Option<Components> {
    Standardized::of_most_variable(values, VARIABLE_GENES, Scale::Center).and_then(|x| x.decompose(Some(2))).ok()
}

fn note(untested: Option<Untested>) -> String {
    untested.map_or_else(|| "NA".into(), |reason| reason.to_string())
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
        let (spec, rows) = (self.design.spec(), || self.design.rows().iter().copied().map(Some));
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

    /// The ID and annotations of the genes `gene_in(row)`.
    fn gene_table<'a>(&'a self, gene_in: impl Fn(usize) -> usize + Copy + Send + Sync + 'a) -> ResultTable<'a> {
        let table = ResultTable::new(self.prepared.genes.len()).with("ID", move |row| self.gene(gene_in(row)));
        self.matrix
            .annotations
            .iter()
            .fold(table, |table, own| table.with(&own.name, move |row| &own.cells[self.prepared.genes[gene_in(row)]]))
    }

    /// One contrast's genes, ranked, under limma's names.
    pub fn contrast_table(&self, contrast: usize) -> ResultTable<'_> {
        let table = &self.tests.contrasts[contrast];
        let (gene, test) = (|row: usize| table.ranking[row], |row: usize| &table.tests[table.ranking[row]]);
        self.gene_table(gene)
            .with("logFC", move |row| test(row).estimate)
            .with("CI.L", move |row| test(row).conf_low)
            .with("CI.R", move |row| test(row).conf_high)
            .with("AveExpr", move |row| self.fits.means[gene(row)])
            .with("t", move |row| test(row).statistic)
            .with("P.Value", move |row| test(row).p_value)
            .with("adj.P.Val", move |row| test(row).adjusted)
            .with("B", move |row| test(row).log_odds)
            .with("SE", move |row| test(row).std_error)
            .with("df", move |row| test(row).df)
            .with("n", move |row| self.fits.observed[gene(row)])
            .with("note", move |row| note(test(row).untested))
    }

    /// One term's genes, ranked by their F tests.
    pub fn term_table(&self, term: usize) -> ResultTable<'_> {
        let table = &self.tests.joint[term];
        let (gene, test) = (|row: usize| table.ranking[row], |row: usize| &table.tests[table.ranking[row]]);
        self.gene_table(gene)
            .with("AveExpr", move |row| self.fits.means[gene(row)])
            .with("F", move |row| test(row).test.statistic)
            .with("P.Value", move |row| test(row).test.p_value)
            .with("adj.P.Val", move |row| test(row).adjusted)
            .with("df1", move |row| test(row).test.df)
            .with("df2", move |row| test(row).test.df_residual)
            .with("n", move |row| self.fits.observed[gene(row)])
            .with("note", move |row| note(test(row).untested))
    }

    /// Writes a table for each contrast and term, and if asked the normalised matrix. Returns the
    /// stems of the contrasts' and then the terms' files.
    pub fn save(&self, out: &OutputDir, format: Format, normalized: bool) -> Result<Vec<String>, Error> {
        let contrasts = self
            .hypotheses
            .contrasts
            .iter()
            .enumerate()
            .map(|(place, contrast)| (contrast.name.clone(), self.contrast_table(place)));
        let terms = self
            .terms
            .iter()
            .enumerate()
            .map(|(place, term)| (format!("{}.F", term.replace(':', ".")), self.term_table(place)));
        let matrix = normalized.then(|| {
            (
                "normalized".into(),
                self.gene_table(|row| row).with_matrix(&self.matrix.samples, self.prepared.values.view()),
            )
        });
        let save = |(name, table): (String, ResultTable)| {
            let stem = out.stem_for(&name);
            table.save(out, &stem, format).map(|()| stem)
        };
        Ok(contrasts.chain(terms).chain(matrix).map(save).collect::<Result<_, _>>()?)
    }
}
