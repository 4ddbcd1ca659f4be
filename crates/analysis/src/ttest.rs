//! A t test on a table.

use std::path::PathBuf;

use eigene_io::output::{Format, ResultTable};
use eigene_io::{OutputDir, Table, TableOptions};
use eigene_model::{Alpha, DesignOptions, Formula, TTest, TTestKind};

use super::{Account, Error, estimate_table};

/// What to test.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The table.
    pub table: PathBuf,
    /// `y ~ group` or `y ~ 1`.
    pub formula: Formula,
    /// How to read the table.
    pub reading: TableOptions,
    /// The reference level, if not the first.
    pub design: DesignOptions,
    /// Which test.
    pub kind: TTestKind,
    /// The value under the null hypothesis.
    pub null: f64,
    /// The level of the interval.
    pub alpha: Alpha,
}

/// A finished test.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The test.
    pub test: TTest,
    /// What was left out.
    pub account: Account,
}

impl Settings {
    /// Welch's test against 0.
    pub fn new(table: impl Into<PathBuf>, formula: Formula) -> Self {
        Self {
            table: table.into(),
            formula,
            reading: Default::default(),
            design: Default::default(),
            kind: Default::default(),
            null: 0.0,
            alpha: Default::default(),
        }
    }

    /// Reads the table and tests.
    pub fn run(&self) -> Result<Outcome, Error> {
        let table = Table::open(&self.table, &self.reading)?;
        let (mut columns, mut factors) = (
            self.formula.columns(table.names())?,
            [self.design.factors.clone(), self.formula.factor_columns()].concat(),
        );
        if let TTestKind::Paired(column) = &self.kind {
            factors.push(column.clone());
        }
        for name in factors.iter().chain(self.design.references.iter().map(|(name, _)| name)) {
            columns.push(table.column(name)?);
        }
        let test = TTest::new(
            &self.formula,
            &table.frame(&columns, &factors)?,
            &self.design,
            self.kind.clone(),
            self.null,
            self.alpha,
        )?;
        let mut account = Account::default();
        let reason = if matches!(test.kind, TTestKind::Paired(_)) {
            "with a missing value or no partner"
        } else {
            "with a missing value"
        };
        account.set_aside(test.dropped_rows, "row", reason);
        Ok(Outcome { test, account })
    }
}

impl Outcome {
    /// The test's name.
    pub fn method(&self) -> &'static str {
        match self.test.kind {
            TTestKind::Welch => "Welch two-sample t test",
            TTestKind::Pooled => "Two-sample t test with pooled variance",
            TTestKind::Paired(_) => "Paired t test",
            TTestKind::OneSample => "One-sample t test",
        }
    }

    /// What the estimate is, with both sides named.
    pub fn label(&self) -> String {
        match (&self.test.factor, &self.test.groups[..]) {
            (Some(factor), [reference, other]) => format!("{factor}[{}] - {factor}[{}]", other.level, reference.level),
            _ => "mean".into(),
        }
    }

    /// The test, in one row.
    pub fn table(&self) -> ResultTable<'_> {
        estimate_table(ResultTable::new(1).with("name", |_| self.label()), |_| Some(self.test.estimate))
    }

    /// A row for each group.
    pub fn groups(&self) -> ResultTable<'_> {
        let groups = &self.test.groups;
        ResultTable::new(groups.len())
            .with("level", |i| &groups[i].level)
            .with("n", |i| groups[i].values.len())
            .with("mean", |i| groups[i].mean.estimate)
            .with("std_dev", |i| groups[i].std_dev)
    }

    /// Writes `test` and `groups`.
    pub fn save(&self, out: &OutputDir, format: Format) -> Result<(), Error> {
        self.table().save(out, "test", format)?;
        Ok(self.groups().save(out, "groups", format)?)
    }
}
