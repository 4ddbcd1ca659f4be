//! The report of a linear model.

use eigene_io::output::{p_value_text, percent, significant};
use eigene_model::names::count;
use eigene_model::{Alpha, AnovaType, Contrast, Errors, Fit, MatrixForm, PairAdjustment, order};

use super::{Report, figures, sentence};
use crate::analysis::Tested;
use crate::analysis::lm::{Cells, Checks, Outcome, Plan};
use crate::display;
use crate::plot::{Axis, Chart, Color, Layer, Marker};

/// Estimates that are put into words.
const MOST_SENTENCES: usize = 6;

/// "HC3", if the errors are robust.
pub fn robust_name(errors: Errors) -> Option<String> {
    (errors != Errors::Classical).then(|| format!("{errors:?}").to_uppercase())
}

/// "II".
pub fn anova_name(kind: AnovaType) -> String {
    format!("{kind:?}")
}

/// The contrasts that were asked for or, with none, those of the last main effect.
fn findings(outcome: &Outcome, alpha: Alpha) -> Vec<String> {
    let fit = &outcome.fit;
    let tested = |contrast: Contrast| Tested { estimate: fit.test(&contrast, alpha).ok(), contrast };
    let mut asked = [&outcome.contrasts[..], &outcome.pairs].concat();
    if asked.is_empty() {
        asked = Contrast::last_main_effect(fit.spec())
            .unwrap_or_default()
            .into_iter()
            .take(MOST_SENTENCES)
            .map(tested)
            .collect();
    }
    let words = |Tested { contrast, estimate }: &Tested| {
        Some(sentence(&format!("The effect {}", contrast.label), contrast.comparison.as_ref(), &(*estimate)?, alpha))
    };
    let overall = fit.overall_test().map(|test| {
        format!(
            "The model explains {} of the variation in {} (p = {}).",
            percent(fit.r_squared()),
            count(fit.n(), "row"),
            p_value_text(test.p_value, 2)
        )
    });
    let intercept =
        outcome.coefficients[0].filter(|_| overall.is_none()).map(|mean| sentence("The mean", None, &mean, alpha));
    asked.iter().filter_map(words).take(MOST_SENTENCES).chain(overall).chain(intercept).collect()
}

fn methods(plan: &Plan, outcome: &Outcome) -> Vec<String> {
    let weighted = plan.design.weights.as_ref().map(|name| format!(" weighted by {name}")).unwrap_or_default();
    let mut methods = vec![format!(
        "The linear model {} (Wilkinson and Rogers 1973) was fitted by least squares{weighted}, leaving {} residual degrees of freedom.",
        plan.formula,
        outcome.fit.residual_df()
    )];
    methods.extend(robust_name(plan.errors).map(|name| {
        format!("Standard errors and tests are robust to unequal variances, of type {name} (MacKinnon and White 1985).")
    }));
    methods.push("Means of levels are marginal means, with other factors weighted equally and numbers at their means (Searle et al. 1980).".into());
    methods.extend(
        plan.anova.map(|kind| format!("Terms were tested by analysis of variance of type {}.", anova_name(kind))),
    );
    methods.extend((!outcome.pairs.is_empty()).then(|| match plan.adjustment {
        PairAdjustment::Tukey => "Pairs were adjusted by Tukey's method (Kramer 1956).".into(),
        PairAdjustment::Holm => {
            "Pairs have p-values adjusted by Holm's method (Holm 1979), and Bonferroni intervals.".into()
        }
        PairAdjustment::None => "Pairs were not adjusted for their number.".into(),
    }));
    methods
}

pub fn report<'a>(plan: &Plan, outcome: &Outcome, checks: &Checks, explained: Option<&MatrixForm>) -> Report<'a> {
    let (fit, alpha) = (&outcome.fit, plan.alpha);
    let (response, level) = (plan.formula.response_label().unwrap_or_default(), display::level(alpha));
    let mut report =
        Report::new(format!("Linear model: {}", plan.formula), findings(outcome, alpha), methods(plan, outcome));
    draw_data(&mut report, fit, checks, &response, &level);

    let slopes =
        fit.spec().column_names().iter().zip(&outcome.coefficients).skip(usize::from(fit.spec().has_intercept()));
    let slopes: Vec<_> = slopes.filter_map(|(name, estimate)| Some((name.as_str(), (*estimate)?))).collect();
    let contrasts: Vec<_> = outcome
        .contrasts
        .iter()
        .chain(&outcome.pairs)
        .filter_map(|own| Some((own.contrast.label.as_str(), own.estimate?)))
        .collect();
    for (name, estimates) in
        [("coefficients", slopes), ("contrasts", contrasts)].into_iter().filter(|(_, estimates)| !estimates.is_empty())
    {
        report.figure(
            name,
            format!("The {name} with their {level} intervals."),
            figures::intervals(&estimates, &format!("Effect on {response}")),
        );
    }

    let (fitted, standardized) = (&checks.fitted, &checks.diagnostics.standardized);
    let residuals = figures::scatter(fitted, fit.residuals().iter().copied(), ["Fitted value", "Residual"])
        .with(Layer::Rule(1, 0.0));
    report.figure(
        "residuals",
        "Residuals against fitted values. A curve or a funnel means that the model misses something.",
        residuals,
    );
    report.figure(
        "normal_qq",
        "The residuals against a normal sample. They follow the line if the errors are normal.",
        figures::normal_qq(&checks.normal_quantiles, standardized),
    );
    let spread = figures::scatter(
        fitted,
        standardized.iter().map(|residual| residual.abs().sqrt()),
        ["Fitted value", "√|standardised residual|"],
    );
    report.figure(
        "scale_location",
        "The size of the residuals against fitted values. It is level if the variance is constant.",
        spread,
    );
    let distances = &checks.diagnostics.cooks_distance;
    let influential: Vec<usize> = (0..fit.n()).filter(|&i| distances[i] > 4.0 / fit.n() as f64).collect();
    let influential = order(&influential.iter().map(|&i| -distances[i]).collect::<Vec<_>>())
        .into_iter()
        .take(3)
        .map(|place| influential[place]);
    let labels = influential
        .map(|i| ([checks.diagnostics.leverage[i], standardized[i]], format!("row {}", fit.design().rows()[i] + 1)));
    let leverage = figures::scatter(
        &checks.diagnostics.leverage,
        standardized.iter().copied(),
        ["Leverage", "Standardised residual"],
    )
    .with(Layer::Rule(1, 0.0))
    .labelled(labels);
    report.figure(
        "leverage",
        "Residuals against leverage. The rows with the largest Cook's distance are named.",
        leverage,
    );
    if let Some(form) = explained {
        let (length, height) = if fit.spec().has_intercept() {
            (fit.r_squared().sqrt(), (1.0 - fit.r_squared()).sqrt())
        } else {
            (form.fitted_sum_sq.sqrt(), fit.residual_sum_sq().sqrt())
        };
        let about = if fit.spec().has_intercept() { ", both taken about their mean" } else { "" };
        report.figure("projection", format!("The fit ŷ is the projection of y on the columns of X{about}. The residual e is at right angles to them. Drawn to scale."), projection(length, height));
    }

    let estimates = [
        ("Contrasts", outcome.contrast_table()),
        ("Pairs", outcome.pair_table()),
        ("Coefficients", Some(outcome.coefficient_table())),
        ("Marginal means", outcome.mean_table()),
    ];
    let tests = [
        ("Analysis of variance", outcome.anova_table()),
        ("Joint test", outcome.joint_table()),
        ("Comparison of models", outcome.comparison_table()),
    ];
    let others = [("Predictions", outcome.prediction_table()), ("Variance inflation", checks.inflation_table())];
    let estimates = estimates.map(|(title, table)| (title, table.map(|table| display::estimates(table, alpha))));
    for (title, table) in
        estimates.into_iter().chain(tests.map(|(title, table)| (title, table.map(display::f_tests)))).chain(others)
    {
        table.inspect(|table| report.table(title, table));
    }
    report
}

/// The data by group with the interaction, or against the one covariate, or against the fit.
fn draw_data(report: &mut Report, fit: &Fit, checks: &Checks, response: &str, level: &str) {
    let (design, spec) = (fit.design(), fit.spec());
    let observed = design.response().unwrap_or_default();
    let Some(Cells { variables, means }) = &checks.cells else {
        let single = spec
            .inputs()
            .first()
            .filter(|_| spec.inputs().len() == 1)
            .and_then(|name| Some((name, design.frame().numbers(name).ok()?)));
        let (title, x) = single.map_or(("Fitted value", checks.fitted.clone()), |(name, values)| {
            (name, design.rows().iter().map(|&row| values[row]).collect())
        });
        let along = order(&x);
        let line = along
            .iter()
            .step_by(x.len().div_ceil(300))
            .chain(along.last())
            .map(|&i| [x[i], checks.fitted[i]])
            .collect();
        return report.figure(
            "data",
            "The data, and the fit.",
            figures::scatter(&x, observed.iter().copied(), [title, response]).with(Layer::Lines(
                Color::INK,
                1.8,
                vec![line],
            )),
        );
    };
    let factors: Vec<_> = variables
        .iter()
        .filter_map(|&variable| Some((spec.variables()[variable].name(), design.factor(variable)?)))
        .collect();
    let (first, second) = (factors[0].1.levels(), factors.get(1).map_or(&[][..], |(_, factor)| factor.levels()));
    let name = |cell: usize| {
        [Some(&first[cell % first.len()]), second.get(cell / first.len())]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut groups: Vec<_> =
        means.iter().enumerate().map(|(cell, mean)| (name(cell), Vec::new(), mean.estimate)).collect();
    for (&row, &value) in design.rows().iter().zip(observed) {
        groups[factors
            .iter()
            .rev()
            .fold(0, |cell, (_, factor)| cell * factor.levels().len() + factor.code(row).unwrap_or(0))]
        .1
        .push(value);
    }
    let title = factors.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    report.figure(
        "groups",
        format!("The data by group, and each marginal mean with its {level} interval."),
        figures::strips(&groups, [&title, response]),
    );
    let Some((other, _)) = factors.get(1) else { return };
    let mut chart = Chart::new(Axis::categories(factors[0].0, first), Axis::numbers(response))
        .keyed(*other, second.iter().enumerate().map(|(i, level)| (Marker::group(i, 1), level.clone())));
    for (number, means) in means.chunks(first.len()).enumerate() {
        let (marker, shift) = (Marker::group(number, 1), 0.25 * ((number as f64 + 0.5) / second.len() as f64 - 0.5));
        let cells = || means.iter().zip(0..).filter_map(|(mean, x)| Some((f64::from(x) + shift, mean.estimate?)));
        let (centres, bars) = (
            cells().map(|(x, mean)| [x, mean.estimate]),
            cells().map(|(x, mean)| vec![[x, mean.conf_low], [x, mean.conf_high]]),
        );
        chart = chart
            .with(Layer::Lines(marker.color, 1.5, bars.chain([centres.clone().collect()]).collect()))
            .with(Layer::dots(marker, centres));
    }
    report.figure(
        "interaction",
        format!("Marginal means with {level} intervals. Parallel lines would mean no interaction."),
        chart,
    );
}

/// The right triangle of ŷ, e and y, whose legs have these lengths.
fn projection<'a>(length: f64, height: f64) -> Chart<'a> {
    let size = length.max(height).max(f64::MIN_POSITIVE);
    let (x, y, corner) = (length / size, height / size, 0.05);
    let bare = |title: &str, range| Axis::stretches(title, Vec::new()).over(range);
    let arrow =
        |color, from, to| [Layer::Lines(color, 2.5, vec![vec![from, to]]), Layer::dots(Marker::dot(color, 4.0), [to])];
    let keys = [
        (Color::INK, "y".into()),
        (Color::BLUE, format!("ŷ, {} of its length", significant(x / x.hypot(y), 3))),
        (Color::RED, format!("e, {}", significant(y / x.hypot(y), 3))),
    ];
    Chart::new(
        bare("The space of the columns of X", [-0.1, 1.2]),
        bare("At right angles to it", [-0.1, y.max(0.5) + 0.1]),
    )
    .sized(1.3 * 260.0, (y.max(0.5) + 0.2) * 260.0)
    .with(Layer::Lines(
        Color::GREY,
        1.0,
        vec![vec![[-0.1, 0.0], [1.2, 0.0]], vec![[x + corner, 0.0], [x + corner, corner], [x, corner]]],
    ))
    .with_all(
        [
            arrow(Color::RED, [x, 0.0], [x, y]),
            arrow(Color::BLUE, [0.0; 2], [x, 0.0]),
            arrow(Color::INK, [0.0; 2], [x, y]),
        ]
        .into_iter()
        .flatten(),
    )
    .keyed("", keys.map(|(color, name)| (Marker::dot(color, 4.0), name)))
}
