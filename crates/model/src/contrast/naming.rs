//! Names and labels that say which side of a contrast is which.

use super::Comparison;
use super::parser::{Operand, Sum};
use crate::design::{DesignSpec, Setting};
use crate::formula::quoted;
use crate::names::{file_safe, number_label};

pub(super) struct Names {
    pub name: String,
    pub label: String,
    pub comparison: Option<Comparison>,
}

/// The ways in which a setting is written.
#[derive(Clone, Copy)]
enum Style {
    /// `grade[3]`
    Code,
    /// `grade 3`
    Words,
    /// `lactate`, or `grade3` where the level alone would say nothing.
    Short,
}

fn write(spec: &DesignSpec, settings: &[Setting], style: Style) -> String {
    let one = |setting: &Setting| {
        let (name, level) = match *setting {
            Setting::Level { variable, level } => {
                let variable = &spec.variables()[variable];
                (variable.name(), variable.levels().unwrap_or_default()[level].clone())
            }
            Setting::Value { covariate, value } => (spec.covariates()[covariate].as_str(), number_label(value)),
        };
        let says_nothing =
            level.parse::<f64>().is_ok() || ["true", "false", "yes", "no"].contains(&level.to_lowercase().as_str());
        match style {
            Style::Code => format!("{}[{level}]", quoted(name)),
            Style::Words => format!("{name} {level}"),
            Style::Short if says_nothing => format!("{name}{level}"),
            Style::Short => level,
        }
    };
    let separator = match style {
        Style::Code => ":",
        Style::Words => ", ",
        Style::Short => ".",
    };
    settings.iter().map(one).collect::<Vec<_>>().join(separator)
}

/// `expression | node[1]`.
pub(super) fn label(spec: &DesignSpec, expression: &str, within: &[Setting]) -> String {
    if within.is_empty() { expression.into() } else { format!("{expression} | {}", write(spec, within, Style::Code)) }
}

/// `name.node1`.
pub(super) fn suffixed(spec: &DesignSpec, name: String, within: &[Setting]) -> String {
    if within.is_empty() { name } else { format!("{name}.{}", file_safe(&write(spec, within, Style::Short))) }
}

pub(super) fn describe(spec: &DesignSpec, sum: &Sum, within: &[Setting]) -> Names {
    // A lone coefficient such as `conditionuntreated` hides what it is measured against.
    if let [(1.0, Operand::Coefficient(column))] = sum[..]
        && let Some(other @ Setting::Level { variable, .. }) = spec.compared_level(column)
    {
        let reference = Setting::Level { variable, level: 0 };
        return describe(
            spec,
            &vec![(1.0, Operand::Mean(vec![other])), (-1.0, Operand::Mean(vec![reference]))],
            within,
        );
    }
    let text = |operand: &Operand, style| match (operand, style) {
        (Operand::Coefficient(column), Style::Short) => spec.column_names()[*column].replace(':', "."),
        (Operand::Coefficient(column), _) => spec.column_names()[*column].clone(),
        (Operand::Mean(settings), _) => write(spec, settings, style),
    };
    let side = |positive: bool, style, joint| {
        sum.iter()
            .filter(|(weight, _)| (*weight > 0.0) == positive)
            .map(|(_, operand)| text(operand, style))
            .collect::<Vec<_>>()
            .join(joint)
    };
    let name = match (side(true, Style::Short, "_and_"), side(false, Style::Short, "_and_")) {
        (added, subtracted) if subtracted.is_empty() => added,
        (added, subtracted) if added.is_empty() => format!("minus_{subtracted}"),
        (added, subtracted) => format!("{added}_vs_{subtracted}"),
    };
    let comparison = match &sum[..] {
        [(1.0, other @ Operand::Mean(_)), (-1.0, reference @ Operand::Mean(_))]
        | [(-1.0, reference @ Operand::Mean(_)), (1.0, other @ Operand::Mean(_))] => Some(Comparison {
            other: text(other, Style::Words),
            reference: text(reference, Style::Words),
            within: (!within.is_empty()).then(|| write(spec, within, Style::Words)),
        }),
        _ => None,
    };
    let sides = [side(true, Style::Code, " + "), side(false, Style::Code, " - ")];
    let expression = sides.into_iter().filter(|side| !side.is_empty()).collect::<Vec<_>>().join(" - ");
    Names { name: suffixed(spec, file_safe(&name), within), label: label(spec, &expression, within), comparison }
}
