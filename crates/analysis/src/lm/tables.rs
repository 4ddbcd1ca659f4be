//! A linear model's results as tables.

use eigene_io::OutputDir;
use eigene_io::output::{Cell, Format, ResultTable};
use eigene_model::{Column, FTest, PValue, Prediction};

use super::{Checks, Nested, Outcome, Predictions};
use crate::{Error, Tested, estimate_table};

fn tested_table(tested: &[Tested]) -> Option<ResultTable<'_>> {
    let table = ResultTable::new(tested.len())
        .with("name", |i| &tested[i].contrast.name)
        .with("contrast", |i| &tested[i].contrast.label);
    (!tested.is_empty()).then(|| estimate_table(table, |i| tested[i].estimate))
}

fn with_f_test(table: ResultTable<'_>, test: FTest) -> ResultTable<'_> {
    let table = table.with("df", move |_| test.df).with("df_residual", move |_| test.df_residual as usize);
    table.with("statistic", move |_| test.statistic).with("p_value", move |_| test.p_value)
}

impl Outcome {
    /// The coefficients.
    pub fn coefficient_table(&self) -> ResultTable<'_> {
        estimate_table(
            ResultTable::new(self.coefficients.len()).with("name", |i| &self.fit.spec().column_names()[i]),
            |i| self.coefficients[i],
        )
    }

    /// The contrasts, if there are any.
    pub fn contrast_table(&self) -> Option<ResultTable<'_>> {
        tested_table(&self.contrasts)
    }

    /// The pairs, with adjusted p-values and intervals.
    pub fn pair_table(&self) -> Option<ResultTable<'_>> {
        tested_table(&self.pairs)
    }

    /// The marginal means. After a log transform they are geometric means on the original scale.
    pub fn mean_table(&self) -> Option<ResultTable<'_>> {
        let names = [
            ("contrast", "mean"),
            ("fold_change", "geometric_mean"),
            ("fold_change_low", "geometric_mean_low"),
            ("fold_change_high", "geometric_mean_high"),
        ];
        Some(tested_table(&self.means)?.without(&["statistic", "p_value"]).renamed(&names))
    }

    /// The analysis of variance.
    pub fn anova_table(&self) -> Option<ResultTable<'_>> {
        let rows = &self.anova;
        let table = ResultTable::new(rows.len())
            .with("term", |i| &rows[i].term)
            .with("df", |i| rows[i].df)
            .with("sum_sq", |i| rows[i].sum_sq.unwrap_or(f64::NAN))
            .with("statistic", |i| rows[i].test.map_or(f64::NAN, |test| test.statistic))
            .with("p_value", |i| rows[i].test.map_or(PValue::MISSING, |test| test.p_value));
        (!rows.is_empty()).then_some(table)
    }

    /// The test that every slope is 0, in one row.
    pub fn overall_table(&self) -> Option<ResultTable<'_>> {
        Some(with_f_test(ResultTable::new(1), self.fit.overall_test()?))
    }

    /// The joint test of the contrasts, in one row.
    pub fn joint_table(&self) -> Option<ResultTable<'_>> {
        Some(with_f_test(ResultTable::new(1), self.joint?))
    }

    /// The comparison of two models, in one row.
    pub fn comparison_table(&self) -> Option<ResultTable<'_>> {
        let Nested { smaller, larger, comparison } = self.comparison.as_ref()?;
        Some(with_f_test(
            ResultTable::new(1)
                .with("smaller", move |_| smaller)
                .with("larger", move |_| larger)
                .with("sum_sq", |_| comparison.sum_sq),
            comparison.test,
        ))
    }

    /// The new rows with their predictions.
    pub fn prediction_table(&self) -> Option<ResultTable<'_>> {
        let Predictions { frame, predictions } = self.predictions.as_ref()?;
        let table = frame.columns().fold(ResultTable::new(predictions.len()), |table, (name, column)| {
            table.with(name, move |row| match column {
                Column::Numbers(values) => Cell::Number(values[row]),
                Column::Factor(factor) => factor.label(row).unwrap_or("NA").into(),
            })
        });
        let number = |part: fn(Prediction) -> f64| move |row: usize| predictions[row].map_or(f64::NAN, part);
        let table = table.with("fitted", number(|own| own.fitted)).with("std_error", number(|own| own.std_error));
        let table = table.with("conf_low", number(|own| own.conf_low)).with("conf_high", number(|own| own.conf_high));
        Some(table.with("pred_low", number(|own| own.pred_low)).with("pred_high", number(|own| own.pred_high)))
    }

    /// Writes each table that the run has.
    pub fn save(&self, checks: &Checks, out: &OutputDir, format: Format) -> Result<(), Error> {
        let (fit, names, covariance) = (&self.fit, self.fit.spec().column_names(), self.fit.covariance());
        let diagnostics = ResultTable::new(fit.n())
            .with("row", |i| fit.design().rows()[i] + 1)
            .with("observed", |i| fit.design().response().unwrap_or_default()[i])
            .with("fitted", |i| checks.fitted[i])
            .with("residual", |i| fit.residuals()[i])
            .with("standardized", |i| checks.diagnostics.standardized[i])
            .with("studentized", |i| checks.diagnostics.studentized[i])
            .with("leverage", |i| checks.diagnostics.leverage[i])
            .with("cooks_distance", |i| checks.diagnostics.cooks_distance[i])
            .with("normal_quantile", |i| checks.normal_quantiles[i]);
        let tables = [
            ("coefficients", Some(self.coefficient_table())),
            (
                "covariance",
                Some(ResultTable::new(names.len()).with("name", |i| &names[i]).with_matrix(names, covariance.as_ref())),
            ),
            ("diagnostics", Some(diagnostics)),
            ("variance_inflation", checks.inflation_table()),
            ("contrasts", self.contrast_table()),
            ("joint", self.joint_table()),
            ("pairs", self.pair_table()),
            ("means", self.mean_table()),
            ("anova", self.anova_table()),
            ("comparison", self.comparison_table()),
            ("predictions", self.prediction_table()),
        ];
        Ok(tables
            .into_iter()
            .try_for_each(|(stem, table)| table.map_or(Ok(()), |table| table.save(out, stem, format)))?)
    }
}

impl Checks {
    /// The variance inflation of each term, where it is defined.
    pub fn inflation_table(&self) -> Option<ResultTable<'_>> {
        let rows = &self.inflation;
        (!rows.is_empty()).then(|| {
            ResultTable::new(rows.len())
                .with("term", |i| &rows[i].term)
                .with("df", |i| rows[i].df)
                .with("vif", |i| rows[i].factor)
        })
    }
}
