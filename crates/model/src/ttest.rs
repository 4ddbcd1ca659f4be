//! t tests of one mean or of two.

use crate::design::{Design, DesignOptions};
use crate::error::{Error, refuse};
use crate::estimate::{Alpha, Estimate, Inference};
use crate::formula::Formula;
use crate::frame::{Factor, Frame};
use crate::names;

/// A standard error below this share of the values is their rounding, not their spread.
const CONSTANT: f64 = 10.0 * f64::EPSILON;

/// Which t test. A formula `y ~ 1` always gives the one-sample test.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum TTestKind {
    /// Two groups, each with its own variance (Welch 1947).
    #[default]
    Welch,
    /// Two groups with one variance (Student 1908).
    Pooled,
    /// The differences within pairs, which the named column identifies.
    Paired(String),
    /// One mean.
    OneSample,
}

/// The result of a t test, as R's `t.test` gives it, but as other level minus reference.
#[derive(Debug, Clone)]
pub struct TTest {
    /// The test that was made.
    pub kind: TTestKind,
    /// The name of the grouping variable, if any.
    pub factor: Option<String>,
    /// The one group, or the reference and the other.
    pub groups: Vec<GroupSummary>,
    /// The mean, or the difference of means.
    pub estimate: Estimate,
    /// Rows left out for a missing value or a missing partner.
    pub dropped_rows: usize,
}

/// One group's values of the response.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupSummary {
    /// Its level.
    pub level: String,
    /// The values; in a paired test, in the order of the pairs.
    pub values: Vec<f64>,
    /// Their mean, with its own interval.
    pub mean: Estimate,
    /// Their standard deviation.
    pub std_dev: f64,
}

/// The mean, and the variance of the values about it.
fn moments(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    let rough = values.iter().sum::<f64>() / n;
    let mean = rough + values.iter().map(|x| x - rough).sum::<f64>() / n;
    (mean, values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (n - 1.0))
}

impl TTest {
    /// Tests `y ~ group` or `y ~ 1` against the value `null`. The group is a factor whatever it holds.
    pub fn new(
        formula: &Formula,
        frame: &Frame,
        options: &DesignOptions,
        kind: TTestKind,
        null: f64,
        alpha: Alpha,
    ) -> Result<Self, Error> {
        let predictors = formula.without_response().columns(frame.names())?;
        let factors = predictors
            .iter()
            .map(|&place| frame.names()[place].clone())
            .chain(options.factors.iter().cloned())
            .collect();
        let design = Design::new(formula, frame, &DesignOptions { factors, ..options.clone() })?;
        let spec = design.spec();
        let Some(response) = design.response().filter(|_| spec.variables().len() <= 1 && design.offset().is_none())
        else {
            refuse!("a t test takes `y ~ group` or `y ~ 1`; for more terms use a linear model");
        };
        let (kind, levels, samples) = match spec.variables().first().map(|variable| (variable.name(), design.factor(0)))
        {
            None if matches!(kind, TTestKind::Paired(_)) => refuse!("a paired test needs two groups, as in `y ~ time`"),
            None => (TTestKind::OneSample, vec!["all".to_owned()], vec![response.to_vec()]),
            Some((_, Some(groups))) if groups.levels().len() == 2 && kind != TTestKind::OneSample => {
                let samples = match &kind {
                    TTestKind::Paired(column) => paired(&design, groups, &frame.column(column)?.to_factor(), column)?,
                    _ => [0, 1].map(|level| {
                        (0..response.len())
                            .filter(|&i| groups.code(design.rows()[i]) == Some(level))
                            .map(|i| response[i])
                            .collect()
                    }),
                };
                (kind, groups.levels().to_vec(), samples.to_vec())
            }
            Some((name, groups)) => {
                let levels = groups.map_or_else(
                    || "is not a factor".into(),
                    |groups| format!("has the levels {}", names::list(groups.levels())),
                );
                refuse!("a t test compares two groups, but `{name}` {levels}; use a linear model with a contrast");
            }
        };

        let (estimate, variance, df) = statistic(&kind, &samples);
        let size = samples.iter().flatten().fold(0.0f64, |size, x| size.max(x.abs()));
        if !(df > 0.0 && variance.is_finite()) && variance != 0.0 {
            refuse!(
                "there are too few values to estimate a variance: {}",
                names::list(
                    levels.iter().zip(&samples).map(|(level, values)| format!("{} in `{level}`", values.len()))
                )
            );
        } else if variance.sqrt() <= CONSTANT * size {
            refuse!("the values do not vary, so there is no standard error to test against");
        }
        let summary = |(level, values): (String, Vec<f64>)| {
            let ((mean, variance), n) = (moments(&values), values.len() as f64);
            let mean = Inference::new(n - 1.0, alpha, formula.log_base()).test(mean, (variance / n).sqrt(), 0.0);
            GroupSummary { level, values, mean, std_dev: variance.sqrt() }
        };
        Ok(Self {
            factor: spec.variables().first().map(|variable| variable.name().into()),
            estimate: Inference::new(df, alpha, formula.log_base()).test(estimate, variance.sqrt(), null),
            dropped_rows: frame.rows() - samples.iter().map(Vec::len).sum::<usize>(),
            groups: levels.into_iter().zip(samples).map(summary).collect(),
            kind,
        })
    }

    /// What was compared with a mean, in sets that share one: the groups, or the differences within pairs.
    fn sets(&self) -> Vec<Vec<f64>> {
        match (&self.kind, &self.groups[..]) {
            (TTestKind::Paired(_), [reference, other]) => {
                vec![other.values.iter().zip(&reference.values).map(|(a, b)| a - b).collect()]
            }
            _ => self.groups.iter().map(|group| group.values.clone()).collect(),
        }
    }

    /// The mean that each value, or each difference within a pair, is compared with.
    pub fn fitted(&self) -> Vec<f64> {
        self.sets().iter().flat_map(|values| vec![moments(values).0; values.len()]).collect()
    }

    /// How far each lies from that mean, in standard deviations of its own group.
    pub fn standardized_residuals(&self) -> Vec<f64> {
        let standardize = |values: Vec<f64>| {
            let (mean, variance) = moments(&values);
            values.into_iter().map(move |value| (value - mean) / variance.sqrt())
        };
        self.sets().into_iter().flat_map(standardize).collect()
    }
}

/// The estimate, its variance and their degrees of freedom.
fn statistic(kind: &TTestKind, samples: &[Vec<f64>]) -> (f64, f64, f64) {
    let one = |values: &[f64]| {
        let ((mean, variance), n) = (moments(values), values.len() as f64);
        (mean, variance / n, n - 1.0)
    };
    let [reference, other] = samples else { return one(&samples[0]) };
    let [(mean_0, variance_0, df_0), (mean_1, variance_1, df_1)] = [one(reference), one(other)];
    match kind {
        TTestKind::Paired(_) => {
            one(&other.iter().zip(reference).map(|(other, reference)| other - reference).collect::<Vec<_>>())
        }
        TTestKind::Pooled => {
            let sum_sq = |variance: f64, df: f64| if df > 0.0 { variance * df * (df + 1.0) } else { 0.0 };
            let pooled = (sum_sq(variance_0, df_0) + sum_sq(variance_1, df_1)) / (df_0 + df_1);
            (mean_1 - mean_0, pooled * (1.0 / (df_0 + 1.0) + 1.0 / (df_1 + 1.0)), df_0 + df_1)
        }
        _ => {
            let variance = variance_0 + variance_1;
            (mean_1 - mean_0, variance, variance.powi(2) / (variance_0.powi(2) / df_0 + variance_1.powi(2) / df_1))
        }
    }
}

/// The two groups' values for the pairs that have both.
fn paired(design: &Design, groups: &Factor, pairs: &Factor, column: &str) -> Result<[Vec<f64>; 2], Error> {
    let mut members = vec![[None; 2]; pairs.levels().len()];
    for (&row, &value) in design.rows().iter().zip(design.response().unwrap_or_default()) {
        if let Some((pair, group)) = pairs.code(row).zip(groups.code(row))
            && members[pair][group].replace(value).is_some()
        {
            let (pair, group) = (&pairs.levels()[pair], &groups.levels()[group]);
            refuse!("`{column}` {pair} has more than one row in group `{group}`, so the pairs are not clear");
        }
    }
    let (reference, other): (Vec<f64>, Vec<f64>) =
        members.into_iter().filter_map(|[reference, other]| reference.zip(other)).unzip();
    if reference.is_empty() {
        refuse!("no value of `{column}` occurs in both groups, so there are no pairs");
    }
    Ok([reference, other])
}
