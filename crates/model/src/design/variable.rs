//! The variables of a model, and their values in a table.

use std::sync::Arc;

use super::DesignOptions;
use super::basis::Basis;
use super::numeric::{Compiler, Numeric};
use crate::error::{Error, refuse};
use crate::formula::Expression;
use crate::frame::{Column, Factor, Frame, find_level};
use crate::names;

/// A variable of the right side, such as `age`, `poly(age, 2)` or `factor(batch)`.
#[derive(Debug, Clone)]
pub struct Variable {
    label: String,
    /// The column that it is, if it is a bare column or `factor(column)`.
    column: Option<String>,
    recipe: Recipe,
}

#[derive(Debug, Clone)]
enum Recipe {
    Numbers(Numeric, Basis),
    Levels { computed: Option<Numeric>, levels: Vec<String> },
}

/// How a variable was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading<'a> {
    /// As numbers, giving this many columns.
    Numbers(usize),
    /// As a factor with these levels, the reference first.
    Factor(&'a [String]),
}

/// A variable's values in every row of a frame.
#[derive(Debug, Clone)]
pub(crate) enum Values {
    Numbers(Vec<Arc<Vec<f64>>>),
    Levels(Factor),
}

impl Variable {
    /// Decides what `part` is, and learns its levels from the given rows.
    pub(super) fn learn(
        compiler: Compiler,
        part: &Expression,
        rows: &[usize],
        options: &DesignOptions,
    ) -> Result<(Self, Values), Error> {
        let frame = compiler.frame;
        let (label, inside) = (part.to_string(), part.sole_argument("factor"));
        let column = inside.unwrap_or(part).name().map(String::from);
        let place = column.as_ref().and_then(|column| names::find(column, frame.names()));
        let is_named = |name: &String| *name == label || place.is_some() && names::find(name, frame.names()) == place;
        let reference = options.references.iter().rev().find(|(name, _)| is_named(name)).map(|(_, level)| level);
        let holds_labels = matches!(column.as_ref().map(|column| frame.column(column)), Some(Ok(Column::Factor(_))));
        let declared = column.is_some() && (reference.is_some() || options.factors.iter().any(is_named));
        if !(inside.is_some() || holds_labels || declared) {
            let (numeric, basis) = Basis::compile(compiler, part)?;
            let variable = Self { label, column, recipe: Recipe::Numbers(numeric, basis) };
            return variable.evaluate(frame, rows).map(|values| (variable, values));
        }

        let computed = inside.filter(|_| column.is_none()).map(|inside| compiler.numeric(inside)).transpose()?;
        let factor = labels(frame, column.as_deref(), computed.as_ref(), rows, &label)?;
        let mut levels = factor.levels_in(rows.iter().copied());
        if let Some(reference) = reference {
            let unknown = || Error::UnknownLevel {
                factor: label.clone(),
                level: reference.clone(),
                hint: names::hint(reference, &levels),
            };
            let place = find_level(reference, &levels).ok_or_else(unknown)?;
            levels[..=place].rotate_right(1);
        }
        if let [only] = &levels[..] {
            refuse!(
                "`{label}` is `{only}` in every row that is used, so it can explain nothing; leave it out of the formula"
            );
        }
        let values = Values::Levels(factor.with_levels(&levels));
        Ok((Self { label, column, recipe: Recipe::Levels { computed, levels } }, values))
    }

    /// Its values in `frame`, checked in the given rows.
    pub(super) fn evaluate(&self, frame: &Frame, rows: &[usize]) -> Result<Values, Error> {
        match &self.recipe {
            Recipe::Numbers(numeric, basis) => {
                let columns = basis.expand(numeric.evaluate(frame)?);
                columns.iter().try_for_each(|column| require_finite(column, rows, &self.label, frame))?;
                Ok(Values::Numbers(columns))
            }
            Recipe::Levels { computed, levels } => {
                let found = labels(frame, self.column.as_deref(), computed.as_ref(), rows, &self.label)?;
                let known = found.with_levels(levels);
                match rows.iter().find(|&&row| known.code(row).is_none()).and_then(|&row| found.label(row)) {
                    Some(level) => Err(Error::UnknownLevel {
                        factor: self.label.clone(),
                        level: level.into(),
                        hint: names::hint(level, levels),
                    }),
                    None => Ok(Values::Levels(known)),
                }
            }
        }
    }

    /// The variable as R prints it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// What a contrast calls it: its column, if it is one or a factor of one, and else its label.
    pub fn name(&self) -> &str {
        self.column.as_deref().unwrap_or(&self.label)
    }

    /// How it was read.
    pub fn reading(&self) -> Reading<'_> {
        match &self.recipe {
            Recipe::Numbers(_, basis) => Reading::Numbers(basis.width()),
            Recipe::Levels { levels, .. } => Reading::Factor(levels),
        }
    }

    /// Its levels, if it is a factor.
    pub fn levels(&self) -> Option<&[String]> {
        if let Reading::Factor(levels) = self.reading() { Some(levels) } else { None }
    }

    /// Whether it is a column of numbers that the formula names with no function around it.
    pub(crate) fn is_bare_number(&self) -> bool {
        self.column.is_some() && self.levels().is_none()
    }
}

fn labels(
    frame: &Frame,
    column: Option<&str>,
    computed: Option<&Numeric>,
    rows: &[usize],
    label: &str,
) -> Result<Factor, Error> {
    let Some(computed) = computed else { return Ok(frame.column(column.unwrap_or(label))?.to_factor()) };
    let values = computed.evaluate(frame)?;
    require_finite(&values, rows, label, frame)?;
    Ok(Factor::from_numbers(&values))
}

/// Rows with a missing input are already gone, so whatever is not finite here is the formula's doing.
pub(crate) fn require_finite(values: &[f64], rows: &[usize], label: &str, frame: &Frame) -> Result<(), Error> {
    let bad: Vec<usize> = rows.iter().copied().filter(|&row| !values[row].is_finite()).collect();
    if bad.is_empty() {
        return Ok(());
    }
    let is_log = ["log(", "log2(", "log10("].iter().any(|call| label.contains(call));
    let hint = if is_log {
        "; a logarithm needs values above 0, so add a constant as in log2(x + 1) or mark those values as missing"
    } else {
        ""
    };
    Err(Error::NotFinite { variable: label.into(), rows: frame.describe_rows(&bad), hint })
}
