//! `eigene ttest`.

use std::path::PathBuf;

use clap::Args;
use eigene_io::output::{p_value_text, significant};
use eigene_model::TTestKind;
use serde::Serialize;

use super::options::{self, Factors, Printed, Reading};
use super::run::Context;
use crate::analysis::Error;
use crate::analysis::ttest::{Outcome, Plan, Settings};
use crate::{display, report};

/// Compare the means of two groups, or test one mean
///
/// Example:
///   eigene ttest patients.tsv "log2(gene) ~ grade"
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// A table with a row for each observation; - is standard input
    table: PathBuf,
    /// "y ~ group", or "y ~ 1" for one mean; a log of y also gives the fold change
    formula: String,
    /// Assume the same variance in both groups [default: Welch's test]
    #[arg(long, help_heading = "Test", conflicts_with = "paired_by")]
    equal_var: bool,
    /// Test the differences within the pairs that this column identifies
    #[arg(long, value_name = "COLUMN", help_heading = "Test")]
    paired_by: Option<String>,
    /// The mean, or difference, under the null hypothesis
    #[arg(long, default_value = "0", allow_negative_numbers = true, value_parser = options::finite, help_heading = "Test")]
    mu: f64,
    #[command(flatten)]
    factors: Factors,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Printed,
}

#[derive(Serialize)]
struct Json<T, G> {
    method: &'static str,
    #[serde(flatten)]
    test: T,
    groups: G,
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let kind = self
            .paired_by
            .clone()
            .map_or(if self.equal_var { TTestKind::Pooled } else { TTestKind::Welch }, TTestKind::Paired);
        let plan = Plan {
            codes: self.reading.codes(),
            formula: self.formula.parse()?,
            design: self.factors.resolve(),
            kind,
            null: self.mu,
            alpha: self.output.alpha,
        };
        let settings = Settings { table: self.table.clone(), reading: self.reading.resolve(context), plan };
        let run =
            self.output.out.as_ref().map(|folder| context.start("ttest", folder, [self.table.clone()])).transpose()?;
        let outcome = settings.run()?;
        if let Some(run) = run {
            outcome.save(&run.out, self.output.format)?;
            run.finish(Some(&report::ttest::report(&settings.plan, &outcome)), &outcome.account, self.output.png)?;
        }
        context.terminal.recount(outcome.account.entries());
        context.terminal.print(&match self.output.json {
            true => options::json(&Json {
                method: outcome.method(),
                test: outcome.table().object(0),
                groups: outcome.groups(),
            }),
            false => summary(&settings.plan, &outcome),
        })
    }
}

fn summary(plan: &Plan, outcome: &Outcome) -> String {
    let (test, level) = (&outcome.test.estimate, display::level(plan.alpha));
    let [estimate, error, low, high, t, df] =
        [test.estimate, test.std_error, test.conf_low, test.conf_high, test.statistic, test.df]
            .map(|value| significant(value, 6));
    let ratio = test.fold_change.map(|ratio| {
        let [estimate, low, high] = [ratio.estimate, ratio.low, ratio.high].map(|value| significant(value, 6));
        format!(
            "{} {estimate}, {level} interval {low} to {high}\n",
            if outcome.test.groups.len() == 1 { "geometric mean" } else { "fold change" }
        )
    });
    let against = if plan.null == 0.0 { String::new() } else { format!(" against {}", plan.null) };
    format!(
        "{}: {}\n\n{}\n{} = {estimate}, standard error {error}, {level} interval {low} to {high}\n{}t = {t}{against} on {df} df, p = {}\n",
        outcome.method(),
        plan.formula,
        display::table(
            &outcome
                .groups()
                .renamed(&[("level", outcome.test.factor.as_deref().unwrap_or_default()), ("std_dev", "sd")])
        ),
        outcome.label(),
        ratio.unwrap_or_default(),
        p_value_text(test.p_value, 4),
    )
}
