//! A linear model of one response in a table.

mod tables;

use std::path::PathBuf;

use eigene_io::{Table, TableOptions};
use eigene_model::{
    Alpha, AnovaRow, AnovaType, Codes, Column, Contrast, Design, DesignOptions, Diagnostics, Errors, Estimate, FTest,
    Fit, Formula, Frame, Inflation, ModelComparison, PairAdjustment, Prediction, normal_scores,
};

use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::error::{Error, refuse};
use crate::estimates::{Tested, describe_holding, describe_variables};
use crate::study::Study;

/// A linear model of a table in a file.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The table.
    pub table: PathBuf,
    /// A table of rows to predict.
    pub predict: Option<PathBuf>,
    /// How to read the tables.
    pub reading: TableOptions,
    /// The model and its tests.
    pub plan: Plan,
}

/// What to fit and test.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The model.
    pub formula: Formula,
    /// Factors, references, coding and weights.
    pub design: DesignOptions,
    /// What is done with numbers that look like codes for a missing value.
    pub codes: Codes,
    /// Contrasts to test.
    pub contrasts: Vec<String>,
    /// Whether to test those contrasts together as well.
    pub joint: bool,
    /// Factors whose levels are compared in all pairs.
    pub pairs: Vec<String>,
    /// How those pairs allow for their number.
    pub adjustment: PairAdjustment,
    /// Factors whose marginal means are wanted.
    pub means: Vec<String>,
    /// The analysis of variance, if any.
    pub anova: Option<AnovaType>,
    /// The kind of standard errors.
    pub errors: Errors,
    /// A model that is nested in this one, or that this one is nested in.
    pub compare: Option<Formula>,
    /// The level of the intervals.
    pub alpha: Alpha,
}

/// A finished fit.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The fit.
    pub fit: Fit,
    /// Each column's coefficient.
    pub coefficients: Vec<Option<Estimate>>,
    /// The contrasts.
    pub contrasts: Vec<Tested>,
    /// Their joint test.
    pub joint: Option<FTest>,
    /// The pairs.
    pub pairs: Vec<Tested>,
    /// The marginal means.
    pub means: Vec<Tested>,
    /// The analysis of variance.
    pub anova: Vec<AnovaRow>,
    /// The test against another model.
    pub comparison: Option<Nested>,
    /// The predictions of new rows.
    pub predictions: Option<Predictions>,
    /// How the table was read, and what needs attention.
    pub account: Account,
}

/// Two models of which one contains the other.
#[derive(Debug, Clone)]
pub struct Nested {
    /// The formula of the smaller.
    pub smaller: String,
    /// That of the larger.
    pub larger: String,
    /// Their test.
    pub comparison: ModelComparison,
}

/// New rows and what the fit expects of them.
#[derive(Debug, Clone)]
pub struct Predictions {
    /// The rows.
    pub frame: Frame,
    /// One for each, unless it cannot be made.
    pub predictions: Vec<Option<Prediction>>,
}

/// The marginal means of one factor, or of two that interact.
#[derive(Debug, Clone)]
pub struct Cells {
    /// The factors' places among the variables.
    pub variables: Vec<usize>,
    /// The mean of each cell. The first factor varies fastest.
    pub means: Vec<Tested>,
}

/// What is needed to judge a fit. It costs another pass over the rows, so it is made on request.
#[derive(Debug, Clone)]
pub struct Checks {
    /// ŷ.
    pub fitted: Vec<f64>,
    /// The influence of each row.
    pub diagnostics: Diagnostics,
    /// The normal quantile that each standardised residual is plotted against.
    pub normal_quantiles: Vec<f64>,
    /// The variance inflation of each term.
    pub inflation: Vec<Inflation>,
    /// The means to show beside the data.
    pub cells: Option<Cells>,
}

impl Settings {
    /// The fit alone.
    pub fn new(table: impl Into<PathBuf>, formula: Formula) -> Self {
        Self { table: table.into(), predict: None, reading: TableOptions::default(), plan: Plan::new(formula) }
    }

    /// Opens the table.
    pub fn load(&self) -> Result<Study, Error> {
        Ok(Study::of_table(Table::open(&self.table, &self.reading)?))
    }

    /// Loads, analyses and predicts.
    pub fn run(&self) -> Result<Outcome, Error> {
        // The text of the table is let go before the fit.
        let frame = self.plan.frame(self.load()?.table()?)?;
        let mut outcome = self.plan.analyze_frame(frame)?;
        if let Some(path) = &self.predict {
            outcome.predict(&Table::open(path, &self.reading)?, self.plan.alpha)?;
        }
        Ok(outcome)
    }
}

impl Plan {
    /// The fit alone.
    pub fn new(formula: Formula) -> Self {
        Self {
            formula,
            design: Default::default(),
            codes: Codes::Ask,
            contrasts: Vec::new(),
            joint: false,
            pairs: Vec::new(),
            adjustment: Default::default(),
            means: Vec::new(),
            anova: None,
            errors: Default::default(),
            compare: None,
            alpha: Default::default(),
        }
    }

    /// Fits and tests a study of a table.
    pub fn analyze(&self, study: &Study) -> Result<Outcome, Error> {
        self.analyze_frame(self.frame(study.table()?)?)
    }

    /// The columns that the models need.
    fn frame(&self, table: &Table) -> Result<Frame, Error> {
        let mut columns = Vec::new();
        let formulas: Vec<&Formula> = [&self.formula].into_iter().chain(&self.compare).collect();
        let mut factors = self.design.factors.clone();
        for formula in &formulas {
            columns.extend(formula.columns(table.names())?);
            let labels = formula.factor_columns().into_iter();
            factors.extend(labels.filter(|name| !formulas.iter().any(|other| other.reads_outside_factor(name))));
        }
        for name in self.design.factors.iter().chain(&self.design.weights) {
            columns.push(table.column(name)?);
        }
        columns.extend(self.design.references.iter().filter_map(|(name, _)| table.column(name).ok()));
        Ok(table.frame(&columns, &factors)?)
    }

    fn fit(&self, formula: &Formula, frame: &Frame) -> Result<Fit, Error> {
        Ok(Fit::new(Design::new(formula, frame, &self.design)?)?.with_errors(self.errors)?)
    }

    fn analyze_frame(&self, mut frame: Frame) -> Result<Outcome, Error> {
        let mut account = Account::default();
        account.note_named(Choice::CodesAreMissing, self.codes.apply_to_all(&mut frame)?);
        let fit = self.fit(&self.formula, &frame)?;
        describe_fit(&fit, &mut account);

        let mut asked = Vec::new();
        for text in &self.contrasts {
            asked.extend(Contrast::parse(text, fit.spec())?);
        }
        if self.joint && asked.is_empty() {
            refuse!("--joint tests the contrasts together, and there are none; give some with --contrast");
        }
        let joint = if self.joint { Some(fit.test_jointly(&asked)?) } else { None };
        let mut contrasts = Vec::new();
        for contrast in asked {
            contrasts.push(Tested { estimate: Some(fit.test(&contrast, self.alpha)?), contrast });
        }
        let pairs = self.test_pairs(&fit, &mut account)?;
        let means = self.estimate_means(&fit, &mut account)?;
        if !(contrasts.is_empty() && pairs.is_empty() && means.is_empty()) {
            describe_holding(fit.design(), &mut account);
        }
        let anova = self.anova.map(|kind| fit.anova(kind)).transpose()?.unwrap_or_default();
        let comparison = self.compare.as_ref().map(|other| self.compare(&fit, other, &mut account)).transpose()?;
        let coefficients = fit.coefficients(self.alpha);
        Ok(Outcome { fit, coefficients, contrasts, joint, pairs, means, anova, comparison, predictions: None, account })
    }

    fn test_pairs(&self, fit: &Fit, account: &mut Account) -> Result<Vec<Tested>, Error> {
        let mut pairs = Vec::new();
        for text in &self.pairs {
            let mut results = Vec::new();
            for family in Contrast::pairs(text, fit.spec())? {
                results.extend(fit.test_pairs(&family, self.adjustment, self.alpha).into_iter().zip(family.pairs));
            }
            pairs.extend(keep_estimable(results, account)?);
        }
        Ok(pairs)
    }

    fn estimate_means(&self, fit: &Fit, account: &mut Account) -> Result<Vec<Tested>, Error> {
        let mut means = Vec::new();
        for text in &self.means {
            let results =
                Contrast::means(text, fit.spec())?.into_iter().map(|mean| (fit.test(&mean, self.alpha), mean));
            means.extend(keep_estimable(results.collect(), account)?);
        }
        Ok(means)
    }

    /// Both models are held to the rows that are complete for both.
    fn compare(&self, fit: &Fit, other: &Formula, account: &mut Account) -> Result<Nested, Error> {
        let frame = fit.design().frame();
        let mut fits = [fit.clone(), self.fit(other, frame)?];
        if fits[0].design().rows() != fits[1].design().rows() {
            let mut shared = fit.design().rows().to_vec();
            shared.retain(|row| fits[1].design().rows().binary_search(row).is_ok());
            account.note(Choice::ComparedOn(shared.len()));
            let frame = frame.select(&shared);
            fits = [self.fit(&self.formula, &frame)?, self.fit(other, &frame)?];
        }
        fits.sort_by_key(Fit::rank);
        let [smaller, larger] = fits.each_ref().map(|fit| fit.spec().formula().to_string());
        Ok(Nested { smaller, larger, comparison: fits[1].compare(&fits[0])? })
    }
}

/// A list that was asked for as a whole keeps what cannot be estimated as missing, unless that is all of it.
fn keep_estimable(
    results: Vec<(Result<Estimate, eigene_model::Error>, Contrast)>,
    account: &mut Account,
) -> Result<Vec<Tested>, Error> {
    if results.iter().all(|(result, _)| result.is_err())
        && let Some((Err(first), _)) = results.first()
    {
        return Err(first.clone().into());
    }
    let failed = results.iter().filter(|(result, _)| result.is_err()).map(|(_, contrast)| &contrast.label);
    account.note_named(Warning::Inestimable, failed);
    Ok(results.into_iter().map(|(result, contrast)| Tested { contrast, estimate: result.ok() }).collect())
}

fn describe_fit(fit: &Fit, account: &mut Account) {
    let design = fit.design();
    describe_variables(design, account);
    if let Err(eigene_model::Error::AmbiguousCodes(name)) = design.refuse_ambiguous_codes() {
        account.note(Choice::OneSlope(name));
    }
    account.set_aside(design.incomplete_rows(), Unit::Row, Reason::MissingValue);
    account.set_aside(design.weightless_rows(), Unit::Row, Reason::ZeroWeight);
    for aliased in fit.aliased() {
        let repeats = aliased.repeats.iter().map(ToString::to_string).collect();
        account.note(Warning::Aliased { column: aliased.name.to_string(), repeats });
    }
    if fit.residual_sum_sq() == 0.0 || fit.residual_df() == 0 {
        account.note(Warning::ExactFit);
    } else if let Some(spread) = fit.growing_spread()
        && (spread.log_may_help || fit.errors() == Errors::Classical)
    {
        let try_log_of = fit.spec().formula().response_label().filter(|_| spread.log_may_help);
        account.note(Warning::GrowingSpread { ratio: spread.ratio, try_log_of });
    }
}

impl Outcome {
    /// Adds the predictions of the rows of a table.
    pub fn predict(&mut self, table: &Table, alpha: Alpha) -> Result<(), Error> {
        let mut columns = Vec::new();
        for name in self.fit.spec().inputs() {
            columns.push(table.column(name)?);
        }
        if columns.is_empty() {
            columns.push(0);
        }
        let fitted_columns = self.fit.design().frame().columns();
        let factors: Vec<String> = fitted_columns
            .filter(|(_, column)| matches!(column, Column::Factor(_)))
            .map(|(name, _)| name.into())
            .collect();
        let frame = table.frame(&columns, &factors)?;
        let predictions = self.fit.predict(&frame, alpha)?;
        let failed = predictions.iter().filter(|prediction| prediction.is_none()).count();
        self.account.set_aside(failed, Unit::NewRow, Reason::Unpredictable);
        self.predictions = Some(Predictions { frame, predictions });
        Ok(())
    }

    /// The diagnostics, and the means to show beside the data.
    pub fn checks(&self, alpha: Alpha) -> Checks {
        /// More cells than this cannot be told apart in a figure.
        const MOST_CELLS: usize = 60;
        let fit = &self.fit;
        let spec = fit.spec();
        let cells_in = |factors: &Vec<usize>| {
            factors
                .iter()
                .map(|&variable| spec.variables()[variable].levels().map(<[_]>::len))
                .product::<Option<usize>>()
        };
        let terms = spec.terms().iter().map(|term| term.variables().collect::<Vec<_>>());
        let factors = terms
            .filter(|factors| factors.len() <= 2 && cells_in(factors).is_some_and(|cells| cells <= MOST_CELLS))
            .min_by_key(|factors| 2 - factors.len());
        let tested = |contrast: Contrast| Tested { estimate: fit.test(&contrast, alpha).ok(), contrast };
        let cells = factors.and_then(|variables| {
            Some(Cells {
                means: Contrast::means_of(&variables, spec).ok()?.into_iter().map(tested).collect(),
                variables,
            })
        });
        let diagnostics = fit.diagnostics();
        Checks {
            fitted: fit.fitted(),
            normal_quantiles: normal_scores(&diagnostics.standardized),
            diagnostics,
            inflation: fit.variance_inflation(),
            cells,
        }
    }
}
