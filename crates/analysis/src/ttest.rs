//! A t test on a table.

use std::path::PathBuf;

use eigene_io::output::{Format, ResultTable};
use eigene_io::{OutputDir, Table, TableOptions};
use eigene_model::{Alpha, Codes, DesignOptions, Formula, TTest, TTestKind};

use crate::account::{Account, Choice, Reason, Unit};
use crate::error::Error;
use crate::estimates::estimate_table;
use crate::study::Study;

/// A test of a table in a file.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The table.
    pub table: PathBuf,
    /// How to read it.
    pub reading: TableOptions,
    /// The test.
    pub plan: Plan,
}

/// What to test.
#[derive(Debug, Clone)]
pub struct Plan {
    /// `y ~ group` or `y ~ 1`.
    pub formula: Formula,
    /// The reference level, if not the first.
    pub design: DesignOptions,
    /// What is done with numbers that look like codes for a missing value.
    pub codes: Codes,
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
        Self { table: table.into(), reading: TableOptions::default(), plan: Plan::new(formula) }
    }

    /// Opens the table.
    pub fn load(&self) -> Result<Study, Error> {
        Ok(Study::of_table(Table::open(&self.table, &self.reading)?))
    }

    /// Loads and analyses.
    pub fn run(&self) -> Result<Outcome, Error> {
        self.plan.analyze(&self.load()?)
    }
}

impl Plan {
    /// Welch's test against 0.
    pub fn new(formula: Formula) -> Self {
        Self {
            formula,
            design: Default::default(),
            codes: Codes::Ask,
            kind: Default::default(),
            null: 0.0,
            alpha: Default::default(),
        }
    }

    /// Tests a study of a table.
    pub fn analyze(&self, study: &Study) -> Result<Outcome, Error> {
        let table = study.table()?;
        let mut columns = self.formula.columns(table.names())?;
        let mut factors = [self.design.factors.clone(), self.formula.factor_columns()].concat();
        let mut reason = Reason::MissingValue;
        if let TTestKind::Paired(column) = &self.kind {
            factors.push(column.clone());
            reason = Reason::MissingOrUnpaired;
        }
        for name in factors.iter().chain(self.design.references.iter().map(|(name, _)| name)) {
            columns.push(table.column(name)?);
        }
        let mut account = study.account().clone();
        let mut frame = table.frame(&columns, &factors)?;
        account.note_named(Choice::CodesAreMissing, self.codes.apply_to_all(&mut frame)?);
        let test = TTest::new(&self.formula, &frame, &self.design, self.kind.clone(), self.null, self.alpha)?;
        account.set_aside(test.dropped_rows, Unit::Row, reason);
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
