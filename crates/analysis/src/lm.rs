//! A linear model of one response in a table.

mod tables;

use std::path::{Path, PathBuf};

use eigene_io::output::significant;
use eigene_io::{Table, TableOptions};
use eigene_model::names::list;
use eigene_model::{
    Alpha, AnovaRow, AnovaType, Contrast, Design, DesignOptions, Diagnostics, Errors, Estimate, FTest, Fit, Formula,
    Frame, Inflation, ModelComparison, PairAdjustment, Prediction, normal_scores,
};

use super::estimates::describe_variables;
use super::{Account, Error, Tested, refuse};

/// What to fit and test.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The table.
    pub table: PathBuf,
    /// The model.
    pub formula: Formula,
    /// How to read the table.
    pub reading: TableOptions,
    /// Factors, references, coding and weights.
    pub design: DesignOptions,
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
    /// A table of rows to predict.
    pub predict: Option<PathBuf>,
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
        Self {
            table: table.into(),
            formula,
            reading: Default::default(),
            design: Default::default(),
            contrasts: Vec::new(),
            joint: false,
            pairs: Vec::new(),
            adjustment: Default::default(),
            means: Vec::new(),
            anova: None,
            errors: Default::default(),
            compare: None,
            predict: None,
            alpha: Default::default(),
        }
    }

    fn read(&self) -> Result<Frame, Error> {
        let table = Table::open(&self.table, &self.reading)?;
        let (mut columns, mut factors) = (Vec::new(), self.design.factors.clone());
        for formula in [&self.formula].into_iter().chain(&self.compare) {
            columns.extend(formula.columns(table.names())?);
            factors.extend(formula.factor_columns());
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

    /// Reads the table, fits and tests.
    pub fn run(&self) -> Result<Outcome, Error> {
        let (frame, mut account) = (self.read()?, Account::default());
        let fit = self.fit(&self.formula, &frame)?;
        describe_fit(&fit, &mut account);
        let spec = fit.spec();
        let contrasts =
            self.contrasts.iter().map(|text| Contrast::parse(text, spec)).collect::<Result<Vec<_>, _>>()?.concat();
        if self.joint && contrasts.is_empty() {
            refuse!("--joint tests the contrasts together, and there are none; give some with --contrast");
        }
        let joint = self.joint.then(|| fit.test_jointly(&contrasts)).transpose()?;
        let test = |contrast: Contrast| Ok(Tested { estimate: Some(fit.test(&contrast, self.alpha)?), contrast });
        let contrasts = contrasts.into_iter().map(test).collect::<Result<_, Error>>()?;

        let (mut pairs, mut means) = (Vec::new(), Vec::new());
        for text in &self.pairs {
            let families = Contrast::pairs(text, spec)?.into_iter();
            pairs.extend(keep_estimable(
                families.flat_map(|family| {
                    fit.test_pairs(&family, self.adjustment, self.alpha).into_iter().zip(family.pairs)
                }),
                &mut account,
            )?);
        }
        for text in &self.means {
            means.extend(keep_estimable(
                Contrast::means(text, spec)?.into_iter().map(|mean| (fit.test(&mean, self.alpha), mean)),
                &mut account,
            )?);
        }
        Ok(Outcome {
            coefficients: fit.coefficients(self.alpha),
            anova: self.anova.map(|kind| fit.anova(kind)).transpose()?.unwrap_or_default(),
            comparison: self.compare.as_ref().map(|other| self.compare(&fit, other, &mut account)).transpose()?,
            predictions: self.predict.as_ref().map(|path| self.predict(&fit, path, &mut account)).transpose()?,
            contrasts,
            joint,
            pairs,
            means,
            fit,
            account,
        })
    }

    /// Both models are held to the rows that are complete for both.
    fn compare(&self, fit: &Fit, other: &Formula, account: &mut Account) -> Result<Nested, Error> {
        let frame = fit.design().frame();
        let mut fits = [fit.clone(), self.fit(other, frame)?];
        if fits[0].design().rows() != fits[1].design().rows() {
            let shared: Vec<usize> = fit
                .design()
                .rows()
                .iter()
                .copied()
                .filter(|row| fits[1].design().rows().binary_search(row).is_ok())
                .collect();
            account
                .choose(format!("the two models are compared on the {} rows that are complete for both", shared.len()));
            fits = [self.fit(&self.formula, &frame.select(&shared))?, self.fit(other, &frame.select(&shared))?];
        }
        fits.sort_by_key(Fit::rank);
        let [smaller, larger] = fits.each_ref().map(|fit| fit.spec().formula().to_string());
        Ok(Nested { smaller, larger, comparison: fits[1].compare(&fits[0])? })
    }

    fn predict(&self, fit: &Fit, path: &Path, account: &mut Account) -> Result<Predictions, Error> {
        let table = Table::open(path, &self.reading)?;
        let columns = fit.spec().inputs().iter().map(|name| table.column(name)).collect::<Result<Vec<_>, _>>()?;
        let factors =
            fit.design().frame().columns().filter(|(_, column)| matches!(column, eigene_model::Column::Factor(_)));
        let frame = table.frame(
            if columns.is_empty() { &[0] } else { &columns },
            &factors.map(|(name, _)| name.into()).collect::<Vec<_>>(),
        )?;
        let predictions = fit.predict(&frame, self.alpha)?;
        account.set_aside(
            predictions.iter().filter(|own| own.is_none()).count(),
            "new row",
            "with a missing value, or a mean that cannot be estimated",
        );
        Ok(Predictions { frame, predictions })
    }
}

/// A list that was asked for as a whole keeps what cannot be estimated as missing, unless that is all of it.
fn keep_estimable(
    results: impl Iterator<Item = (Result<Estimate, eigene_model::Error>, Contrast)>,
    account: &mut Account,
) -> Result<Vec<Tested>, Error> {
    let results: Vec<_> = results.collect();
    if let Some((Err(first), _)) = results.first().filter(|_| results.iter().all(|(result, _)| result.is_err())) {
        return Err(first.clone().into());
    }
    let failed = results.iter().filter(|(result, _)| result.is_err()).map(|(_, contrast)| &contrast.label);
    account.note_named(super::Kind::Warning, failed, |_| {
        "empty cells or confounded terms keep these from being estimated".into()
    });
    Ok(results.into_iter().map(|(result, contrast)| Tested { contrast, estimate: result.ok() }).collect())
}

fn describe_fit(fit: &Fit, account: &mut Account) {
    let design = fit.design();
    describe_variables(design, account);
    if let Err(eigene_model::Error::AmbiguousCodes(name)) = design.refuse_ambiguous_codes() {
        account.choose(format!(
            "{name} holds small whole numbers and gets one slope; if they are labels, give --factor {name}"
        ));
    }
    account.set_aside(design.incomplete_rows(), "row", "with a missing value");
    account.set_aside(design.weightless_rows(), "row", "with a weight of 0");
    for aliased in fit.aliased() {
        account.warn(match aliased.repeats.is_empty() {
            true => format!("{} is 0 in every row, so it has no coefficient", aliased.name),
            false => format!(
                "{} is a combination of {}, so it has no coefficient and theirs include its effect",
                aliased.name,
                list(aliased.repeats)
            ),
        });
    }
    if fit.residual_sum_sq() == 0.0 || fit.residual_df() == 0 {
        account.warn("the model fits every row exactly, so there is no variance to test against");
    } else if let Some(spread) =
        fit.growing_spread().filter(|spread| spread.log_may_help || fit.errors() == Errors::Classical)
    {
        let response = fit.spec().formula().response_label().unwrap_or_default();
        let remedy = if spread.log_may_help {
            format!("try log2({response}) as the response")
        } else {
            "consider --errors hc3".into()
        };
        account.warn(format!("the variance grows with the mean: residuals are {} times as wide at high fitted values as at low ones; {remedy}", significant(spread.ratio, 2)));
    }
}

impl Outcome {
    /// The diagnostics, and the means to show beside the data.
    pub fn checks(&self, alpha: Alpha) -> Checks {
        /// More cells than this cannot be told apart in a figure.
        const MOST_CELLS: usize = 60;
        let (fit, spec) = (&self.fit, self.fit.spec());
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
