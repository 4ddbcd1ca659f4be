//! `eigene lm`.

use std::path::PathBuf;

use clap::Args;
use eigene_io::output::{ResultTable, p_value_text, significant};
use eigene_model::names::count;
use eigene_model::{AnovaType, Coding, DesignOptions, Errors, PairAdjustment};
use serde::Serialize;

use super::explain;
use super::options::{self, Factors, Printed, Reading, one_of};
use super::run::Context;
use crate::analysis::account::{Choice, Entry, Fact};
use crate::analysis::lm::{Outcome, Plan, Settings};
use crate::analysis::{Account, Error, Kind};
use crate::report::lm::{anova_name, robust_name};
use crate::{display, report};

const ERRORS: &[(&str, Errors)] = &[
    ("classical", Errors::Classical),
    ("hc0", Errors::Hc0),
    ("hc1", Errors::Hc1),
    ("hc2", Errors::Hc2),
    ("hc3", Errors::Hc3),
];
const ADJUSTMENTS: &[(&str, PairAdjustment)] =
    &[("tukey", PairAdjustment::Tukey), ("holm", PairAdjustment::Holm), ("none", PairAdjustment::None)];

/// Fit a linear model to one response
///
/// Example:
///   eigene lm patients.tsv "log2(gene) ~ grade * node" --factor grade,node \
///       --contrast "grade[3] - grade[1] | node" --anova 2
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// A table with a row for each observation; - is standard input
    table: PathBuf,
    /// The model, as in R
    formula: String,
    /// A column of weights, inversely proportional to each row's variance
    #[arg(long, value_name = "COLUMN", help_heading = "Fit")]
    weights: Option<String>,
    /// The standard errors; the hc kinds allow each row its own variance
    #[arg(long, value_name = "KIND", default_value = "classical", ignore_case = true, value_parser = one_of(ERRORS), help_heading = "Fit")]
    errors: Errors,
    /// How factors become columns
    #[arg(long, default_value = "treatment", value_parser = one_of(&[("treatment", Coding::Treatment), ("sum", Coding::Sum)]), help_heading = "Fit")]
    coding: Coding,
    /// Show the fit in matrix form
    #[arg(long, conflicts_with = "json", help_heading = "Fit")]
    explain: bool,
    /// Predict the rows of this table
    #[arg(long, value_name = "TABLE", help_heading = "Fit")]
    predict: Option<PathBuf>,
    /// Test "[name =] expression [| conditions]", over levels or coefficients; may be repeated
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Tests")]
    contrast: Vec<String>,
    /// Also test that all the contrasts are 0, by one F test
    #[arg(long, requires = "contrast", help_heading = "Tests")]
    joint: bool,
    /// Compare all pairs of levels, as in "dose" or "dose | sex"
    #[arg(long, value_name = "FACTOR", help_heading = "Tests")]
    pairs: Vec<String>,
    /// How the pairs allow for their number
    #[arg(long, value_name = "METHOD", default_value = "tukey", requires = "pairs", ignore_case = true, value_parser = one_of(ADJUSTMENTS), help_heading = "Tests")]
    adjust: PairAdjustment,
    /// Give the marginal mean of each level, as in "dose" or "dose:sex"
    #[arg(long, value_name = "FACTOR", help_heading = "Tests")]
    means: Vec<String>,
    /// Test each term, by analysis of variance of this type
    #[arg(long, value_name = "TYPE", value_parser = one_of(&[("1", AnovaType::I), ("2", AnovaType::II), ("3", AnovaType::III)]), help_heading = "Tests")]
    anova: Option<AnovaType>,
    /// Test the model against a smaller or larger one
    #[arg(long, value_name = "FORMULA", help_heading = "Tests")]
    compare: Option<String>,
    #[command(flatten)]
    factors: Factors,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Printed,
}

#[derive(Serialize)]
struct Json<'a, Row> {
    formula: String,
    n: usize,
    df_residual: usize,
    sigma: f64,
    r_squared: f64,
    adj_r_squared: f64,
    f_test: Option<Row>,
    coefficients: ResultTable<'a>,
    covariance: Vec<Vec<f64>>,
    contrasts: ResultTable<'a>,
    anova: ResultTable<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    joint: Option<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pairs: Option<ResultTable<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    means: Option<ResultTable<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    predictions: Option<ResultTable<'a>>,
    account: &'a Account,
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let plan = Plan {
            codes: self.reading.codes(),
            formula: self.formula.parse()?,
            design: DesignOptions { coding: self.coding, weights: self.weights.clone(), ..self.factors.resolve() },
            contrasts: self.contrast.clone(),
            joint: self.joint,
            pairs: self.pairs.clone(),
            adjustment: self.adjust,
            means: self.means.clone(),
            anova: self.anova,
            errors: self.errors,
            compare: self.compare.as_deref().map(str::parse).transpose()?,
            alpha: self.output.alpha,
        };
        let settings = Settings {
            table: self.table.clone(),
            predict: self.predict.clone(),
            reading: self.reading.resolve(context),
            plan,
        };
        let run = self
            .output
            .out
            .as_ref()
            .map(|folder| context.start("lm", folder, [self.table.clone()].into_iter().chain(self.predict.clone())))
            .transpose()?;
        let outcome = settings.run()?;
        let form = self.explain.then(|| outcome.fit.matrix_form(explain::ROWS));
        if let Some(run) = run {
            let checks = outcome.checks(settings.plan.alpha);
            outcome.save(&checks, &run.out, self.output.format)?;
            run.finish(
                Some(&report::lm::report(&settings.plan, &outcome, &checks, form.as_ref())),
                &outcome.account,
                self.output.png,
            )?;
        }
        if self.output.json {
            context.terminal.recount(outcome.account.entries().iter().filter(|entry| entry.kind() != Kind::Choice));
            return context.terminal.print(&json(&outcome));
        }
        context.terminal.print(
            &(summary(&settings.plan, &outcome)
                + &form.map(|form| explain::linear_model(&outcome, &form)).unwrap_or_default()),
        )
    }
}

fn json(outcome: &Outcome) -> String {
    let (fit, none) = (&outcome.fit, || ResultTable::new(0));
    let rows = [outcome.overall_table(), outcome.joint_table(), outcome.comparison_table()];
    let [f_test, joint, comparison] = rows.each_ref().map(|table| table.as_ref().map(|table| table.object(0)));
    options::json(&Json {
        formula: fit.spec().formula().to_string(),
        n: fit.n(),
        df_residual: fit.residual_df(),
        sigma: fit.sigma(),
        r_squared: fit.r_squared(),
        adj_r_squared: fit.adjusted_r_squared(),
        coefficients: outcome.coefficient_table(),
        covariance: fit.covariance().row_iter().map(|row| row.iter().copied().collect()).collect(),
        contrasts: outcome.contrast_table().unwrap_or_else(none),
        anova: outcome.anova_table().unwrap_or_else(none),
        pairs: outcome.pair_table(),
        means: outcome.mean_table(),
        predictions: outcome.prediction_table(),
        account: &outcome.account,
        f_test,
        joint,
        comparison,
    })
}

fn summary(plan: &Plan, outcome: &Outcome) -> String {
    let (fit, account) = (&outcome.fit, &outcome.account);
    let is_holding = |entry: &Entry| matches!(entry.fact, Fact::Choice(Choice::HeldAt(_)));
    let mut text = format!("Linear model: {}, on {}\n", plan.formula, count(fit.n(), "row"));
    text.extend(
        account
            .entries()
            .iter()
            .filter(|entry| entry.kind() != Kind::Warning && !is_holding(entry))
            .map(|entry| format!("  {entry}\n")),
    );
    let section = |title: &str, table: Option<ResultTable>| {
        table.map(|table| format!("\n{title}\n{}", display::table(&table))).unwrap_or_default()
    };
    let estimates = |title: &str, table: Option<ResultTable>| {
        section(title, table.map(|table| display::estimates(table, plan.alpha)))
    };
    let robust = robust_name(plan.errors).map(|name| format!(", with {name} standard errors")).unwrap_or_default();
    text += &estimates(
        &format!("Coefficients{robust}"),
        Some(outcome.coefficient_table().without(&["fold_change", "fold_change_low", "fold_change_high"])),
    );
    let [sigma, r_squared, adjusted] = [(fit.sigma(), 6), (fit.r_squared(), 4), (fit.adjusted_r_squared(), 4)]
        .map(|(value, digits)| significant(value, digits));
    text += &format!(
        "\nResidual standard deviation {sigma} on {} df; R² {r_squared}, adjusted {adjusted}\n",
        fit.residual_df()
    );
    if let Some(test) = fit.overall_test() {
        text += &format!(
            "F = {} on {} and {} df, p = {}\n",
            significant(test.statistic, 5),
            test.df,
            test.df_residual,
            p_value_text(test.p_value, 4)
        );
    }
    text += &section(
        &format!("Analysis of variance, type {}", plan.anova.map(anova_name).unwrap_or_default()),
        outcome.anova_table().map(display::f_tests),
    );
    text += &estimates("Marginal means", outcome.mean_table());
    text += &estimates("Contrasts", outcome.contrast_table());
    text += &section("All those contrasts together", outcome.joint_table().map(display::f_tests));
    text += &estimates(&format!("Pairs, adjustment: {:?}", plan.adjustment), outcome.pair_table());
    text.extend(account.entries().iter().filter(|entry| is_holding(entry)).map(|entry| format!("\nAbove, {entry}\n")));
    text += &section("Comparison of models", outcome.comparison_table().map(display::f_tests));
    text += &section("Predictions", outcome.prediction_table());
    text.extend(account.texts(Kind::Warning).map(|warning| format!("\nWarning: {warning}\n")));
    text
}
