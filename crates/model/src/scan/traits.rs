//! Deciding what a column of a sample sheet means as a trait.

use crate::design::response_column;
use crate::error::{Error, refuse};
use crate::formula::Formula;
use crate::frame::{Column, Frame, find_level};
use crate::names::{self, number_label};
use crate::quantile::normal_scores;

/// Levels that name the controls, and levels that name the cases, whichever sorts first.
const CONTROL_WORDS: [&str; 12] =
    ["control", "controls", "ctrl", "ctl", "cn", "hc", "unaffected", "healthy", "normal", "no", "false", "negative"];
const CASE_WORDS: [&str; 7] = ["case", "cases", "affected", "patient", "yes", "true", "positive"];

/// A trait of each sample.
#[derive(Debug, Clone, PartialEq)]
pub struct Trait {
    /// Its name.
    pub name: String,
    /// Its value, NaN if missing. A binary trait is 1 for a case and 0 for a control.
    pub values: Vec<f64>,
    /// Which model it gets.
    pub kind: TraitKind,
}

/// Which model a trait gets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TraitKind {
    /// Least squares.
    Quantitative,
    /// Logistic regression.
    Binary {
        /// The value that marks a case in the sheet.
        case: String,
        /// The value that marks a control.
        control: String,
    },
}

/// What a trait of numbers is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TraitType {
    /// Binary if it has two distinct values, an error if it has just 0, 1 and 2, and else quantitative.
    #[default]
    Judge,
    /// Quantitative.
    Quantitative,
    /// Binary, with 0, 1 and 2 as missing, control and case.
    Binary,
}

/// How to read traits.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TraitOptions {
    /// What traits of numbers are.
    pub trait_type: TraitType,
    /// For some traits, the level of the controls.
    pub references: Vec<(String, String)>,
}

impl Trait {
    /// A trait for least squares.
    pub fn quantitative(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values, kind: TraitKind::Quantitative }
    }

    /// The left side of `formula`. Inside `numeric()` it is quantitative whatever it holds.
    pub fn from_formula(formula: &Formula, frame: &Frame, options: &TraitOptions) -> Result<Self, Error> {
        let (column, name) = (response_column(formula, frame)?, formula.response_label().unwrap_or_default());
        match formula.response().and_then(|response| response.sole_argument("numeric")) {
            Some(inner) => Self::from_column(
                inner.name().unwrap_or(&name),
                &column,
                &TraitOptions { trait_type: TraitType::Quantitative, ..options.clone() },
            ),
            None => Self::from_column(&name, &column, options),
        }
    }

    /// A column with two distinct values is binary: the higher number or later level is the case,
    /// unless words such as `control` or a reference say otherwise. Other numbers are quantitative.
    pub fn from_column(name: &str, column: &Column, options: &TraitOptions) -> Result<Self, Error> {
        let mut factor = match column {
            Column::Factor(factor) => factor.clone(),
            Column::Numbers(values) => {
                if let Some(row) = values.iter().position(|value| value.is_infinite()) {
                    refuse!("`{name}` is infinite for sample {}", row + 1);
                }
                let mut distinct = Vec::new();
                let few = !values.iter().filter(|value| !value.is_nan()).any(|value| {
                    distinct.extend(Some(*value).filter(|value| !distinct.contains(value)));
                    distinct.len() > 3
                });
                let is_plink_coded = few && [0.0, 1.0, 2.0].iter().all(|code| distinct.contains(code));
                match options.trait_type {
                    TraitType::Judge if is_plink_coded => return Err(Error::AmbiguousTrait(name.into())),
                    TraitType::Binary if is_plink_coded => {
                        column.to_factor().with_levels(&[1.0, 2.0].map(number_label))
                    }
                    TraitType::Judge | TraitType::Binary if distinct.len() == 2 => column.to_factor(),
                    TraitType::Binary => {
                        refuse!("`{name}` cannot be a case/control trait, because it does not have two distinct values")
                    }
                    _ => return Ok(Self::quantitative(name, values.to_vec())),
                }
            }
        };
        let mut levels = factor.levels_in(0..factor.codes().len());
        if levels.len() != 2 {
            refuse!(
                "a trait of labels needs exactly two, for controls and cases, but `{name}` has {}",
                if levels.is_empty() { "none".into() } else { names::list(&levels) }
            );
        }
        let is_in = |words: &[&str], level: &str| words.contains(&level.to_lowercase().as_str());
        let control = match options.references.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)) {
            Some((_, level)) => find_level(level, &levels).ok_or_else(|| Error::UnknownLevel {
                factor: name.into(),
                level: level.clone(),
                hint: names::hint(level, &levels),
            })?,
            None => usize::from(is_in(&CONTROL_WORDS, &levels[1]) || is_in(&CASE_WORDS, &levels[0])),
        };
        levels.swap(0, control);
        factor = factor.with_levels(&levels);
        let values =
            (0..factor.codes().len()).map(|row| factor.code(row).map_or(f64::NAN, |code| code as f64)).collect();
        Ok(Self {
            name: name.into(),
            values,
            kind: TraitKind::Binary { case: levels[1].clone(), control: levels[0].clone() },
        })
    }

    /// Replaces a quantitative trait by the normal scores of its ranks.
    pub fn rank_normalize(&mut self) {
        if self.kind == TraitKind::Quantitative {
            self.values = normal_scores(&self.values);
        }
    }

    /// Makes it missing in the samples that are not `kept`.
    pub fn keep_only(&mut self, kept: &[bool]) {
        for (value, &is_kept) in self.values.iter_mut().zip(kept) {
            if !is_kept {
                *value = f64::NAN;
            }
        }
    }

    /// What each sample is worth to its test, for choosing among relatives: nothing without a
    /// value, and most if it is a case.
    pub fn priorities(&self) -> Vec<Option<u8>> {
        let is_case = |value: f64| self.kind != TraitKind::Quantitative && value == 1.0;
        self.values.iter().map(|&value| (!value.is_nan()).then(|| u8::from(is_case(value)))).collect()
    }

    /// How many samples have it.
    pub fn samples(&self) -> usize {
        self.values.iter().filter(|value| !value.is_nan()).count()
    }

    /// The samples that have it.
    pub fn present(&self) -> Vec<usize> {
        (0..self.values.len()).filter(|&sample| !self.values[sample].is_nan()).collect()
    }

    /// Its least and its greatest value.
    pub fn range(&self) -> [f64; 2] {
        [f64::min, f64::max].map(|extreme| self.values.iter().copied().fold(f64::NAN, extreme))
    }

    /// How many cases it has, if it is binary.
    pub fn cases(&self) -> Option<usize> {
        (self.kind != TraitKind::Quantitative).then(|| self.values.iter().filter(|&&value| value == 1.0).count())
    }

    pub(super) fn require_testable(&self, covariates: usize) -> Result<(), Error> {
        let mut present = self.values.iter().filter(|value| !value.is_nan());
        if self.samples() < covariates + 2 {
            let (samples, covariates) = (names::count(self.samples(), "sample"), names::count(covariates, "column"));
            refuse!(
                "`{}` has {samples} with all the covariates, too few for their {covariates} and a variant",
                self.name
            );
        } else if present.next().is_some_and(|first| present.all(|value| value == first)) {
            refuse!("`{}` has the same value in every sample that can be used", self.name);
        }
        Ok(())
    }
}
