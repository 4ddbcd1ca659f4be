//! Contrasts: linear functions of a model's coefficients, written over coefficients or over levels.

mod naming;
mod parser;

use parser::{Condition, Operand, Sum};

use crate::design::{DesignSpec, Setting, combine};
use crate::error::{Error, refuse};
use crate::names::{file_safe, thousands};

/// One expression may stand for this many contrasts.
const MOST_CONTRASTS: usize = 50_000;

/// The linear function lᵀβ + offset.
#[derive(Debug, Clone, PartialEq)]
pub struct Contrast {
    /// The name that was given, or a readable one that is safe as a file name.
    pub name: String,
    /// What it computes, in the language of contrasts.
    pub label: String,
    /// l: an entry for each column of the design.
    pub coefficients: Vec<f64>,
    /// What the formula's offsets add. It is 0 in a difference of levels.
    pub offset: f64,
    /// The two sides in words, if it is one marginal mean less another.
    pub comparison: Option<Comparison>,
}

/// A contrast of two marginal means, in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comparison {
    /// The side that counts as positive, such as "grade 3".
    pub other: String,
    /// The side that is subtracted.
    pub reference: String,
    /// What is held fixed on both sides, such as "node 1".
    pub within: Option<String>,
}

/// All the pairs among some marginal means: one family for the adjustment of p-values.
#[derive(Debug, Clone, PartialEq)]
pub struct Family {
    /// How many means are compared.
    pub means: usize,
    /// Each later mean less each earlier one.
    pub pairs: Vec<Contrast>,
}

impl Contrast {
    /// Reads `[name =] expression [| conditions]`, giving one contrast for each combination of the
    /// levels that the conditions leave open.
    ///
    /// `grade[3]` is the marginal mean of that level as emmeans defines it: other factors weighted
    /// equally, and numbers at their means. `dose[10]` sets a number. Any other name is a coefficient.
    ///
    /// ```text
    /// grade3 + grade3:node1
    /// positive = grade[3] - grade[1] | node[1]
    /// grade[3] - grade[1] | node
    /// mol[BCR/ABL] - (mol[NEG] + mol[ALL1/AF4]) / 2
    /// ```
    pub fn parse(text: &str, spec: &DesignSpec) -> Result<Vec<Self>, Error> {
        let parsed = parser::contrast(text, spec)?;
        let open = |condition: &Condition| matches!(condition, Condition::Each { .. });
        let suffixed = parsed.conditions.iter().any(open);
        let build = |within: Vec<Setting>| {
            let mut contrast = Self::build(spec, &parsed.sum, &within)?;
            if contrast.coefficients.iter().all(|&entry| entry == 0.0) {
                refuse!("`{}` is 0 whatever the data, so there is nothing to test", text.trim());
            }
            contrast.label = naming::label(spec, parsed.expression, &within);
            if let Some(name) = parsed.name {
                contrast.name = if suffixed { naming::suffixed(spec, name.into(), &within) } else { name.into() };
            }
            Ok(contrast)
        };
        combinations(spec, &parsed.conditions)?.into_iter().map(build).collect()
    }

    /// The marginal means of `factor`, `a:b` or `a | b`, as R's `emmeans` lists them.
    pub fn means(text: &str, spec: &DesignSpec) -> Result<Vec<Self>, Error> {
        let (factors, conditions) = parser::factors(text, spec)?;
        Self::means_under(spec, &[factors, conditions].concat())
    }

    /// The same for the factors at these places among the design's variables. The first varies fastest.
    pub fn means_of(factors: &[usize], spec: &DesignSpec) -> Result<Vec<Self>, Error> {
        Self::means_under(spec, &factors.iter().map(|&variable| Condition::Each { variable }).collect::<Vec<_>>())
    }

    fn means_under(spec: &DesignSpec, conditions: &[Condition]) -> Result<Vec<Self>, Error> {
        combinations(spec, conditions)?
            .into_iter()
            .map(|cell| Self::build(spec, &vec![(1.0, Operand::Mean(cell))], &[]))
            .collect()
    }

    /// All pairs of the means of `factor` or `a:b`; for `a | b`, one family for each level of b.
    pub fn pairs(text: &str, spec: &DesignSpec) -> Result<Vec<Family>, Error> {
        let (factors, conditions) = parser::factors(text, spec)?;
        let (cells, groups) = (combinations(spec, &factors)?, combinations(spec, &conditions)?);
        require_few(cells.len() * (cells.len() - 1) / 2 * groups.len())?;
        let family = |within: &Vec<Setting>| {
            let pairs = (0..cells.len()).flat_map(|first| (first + 1..cells.len()).map(move |second| (first, second)));
            let pairs = pairs.map(|(first, second)| Self::difference(spec, &cells[second], &cells[first], within));
            Ok(Family { means: cells.len(), pairs: pairs.collect::<Result<_, Error>>()? })
        };
        groups.iter().map(family).collect()
    }

    /// The last main effect as written: each level against the reference, or each slope.
    pub fn last_main_effect(spec: &DesignSpec) -> Result<Vec<Self>, Error> {
        let Some(term) = spec.terms().iter().rfind(|term| term.variables().len() == 1) else {
            refuse!("the formula has no main effect to test, so name a contrast");
        };
        let variable = term.variables().next().unwrap_or_default();
        match spec.variables()[variable].levels() {
            Some(levels) => {
                let at = |level| [Setting::Level { variable, level }];
                (1..levels.len()).map(|level| Self::difference(spec, &at(level), &at(0), &[])).collect()
            }
            None => {
                let slopes = term.columns().zip(spec.marginal_effects(term)?);
                Ok(slopes
                    .map(|(column, coefficients)| Self { coefficients, ..Self::coefficient(spec, column) })
                    .collect())
            }
        }
    }

    /// Contrasts that are all 0 when a term has no effect. A term that is part of an interaction is
    /// averaged over it, so the hypothesis does not depend on the coding.
    pub fn of_term(label: &str, spec: &DesignSpec) -> Result<Vec<Self>, Error> {
        let term = spec.term(label)?;
        if term.variables().len() > 1 && !spec.terms().iter().any(|other| other.contains(term)) {
            return Ok(term.columns().map(|column| Self::coefficient(spec, column)).collect());
        }
        let (name, label) = (file_safe(&term.label().replace(':', ".")), term.label().to_owned());
        let contrast = |coefficients| Self {
            name: name.clone(),
            label: label.clone(),
            coefficients,
            offset: 0.0,
            comparison: None,
        };
        Ok(spec.marginal_effects(term)?.into_iter().map(contrast).collect())
    }

    /// One coefficient alone.
    pub fn coefficient(spec: &DesignSpec, column: usize) -> Self {
        let mut coefficients = vec![0.0; spec.column_names().len()];
        coefficients[column] = 1.0;
        let naming::Names { name, label, comparison } =
            naming::describe(spec, &vec![(1.0, Operand::Coefficient(column))], &[]);
        Self { name, label, coefficients, offset: 0.0, comparison }
    }

    fn difference(
        spec: &DesignSpec,
        other: &[Setting],
        reference: &[Setting],
        within: &[Setting],
    ) -> Result<Self, Error> {
        Self::build(
            spec,
            &vec![(1.0, Operand::Mean(other.to_vec())), (-1.0, Operand::Mean(reference.to_vec()))],
            within,
        )
    }

    fn build(spec: &DesignSpec, sum: &Sum, within: &[Setting]) -> Result<Self, Error> {
        let columns = spec.column_names().len();
        // The offset rides along as a last entry.
        let row = |operand: &Operand| match operand {
            Operand::Coefficient(column) => Ok((0..=columns).map(|place| f64::from(place == *column)).collect()),
            Operand::Mean(settings) => spec
                .marginal(&[&settings[..], within].concat())
                .map(|mean| [mean.coefficients, vec![mean.offset]].concat()),
        };
        let rows =
            sum.iter().map(|(weight, operand)| Ok((*weight, row(operand)?))).collect::<Result<Vec<_>, Error>>()?;
        let mut entries = combine(&rows, columns + 1);
        let naming::Names { name, label, comparison } = naming::describe(spec, sum, within);
        Ok(Self { name, label, offset: entries.pop().unwrap_or(0.0), coefficients: entries, comparison })
    }
}

/// Every way to meet the conditions, the first varying fastest.
fn combinations(spec: &DesignSpec, conditions: &[Condition]) -> Result<Vec<Vec<Setting>>, Error> {
    let mut combinations = vec![Vec::new()];
    for condition in conditions {
        let settings: Vec<Setting> = match *condition {
            Condition::At(setting) => vec![setting],
            Condition::Each { variable } => (0..spec.variables()[variable].levels().map_or(0, <[_]>::len))
                .map(|level| Setting::Level { variable, level })
                .collect(),
        };
        require_few(settings.len() * combinations.len())?;
        combinations = settings
            .iter()
            .flat_map(|&setting| combinations.iter().map(move |earlier| [&earlier[..], &[setting]].concat()))
            .collect();
    }
    Ok(combinations)
}

fn require_few(contrasts: usize) -> Result<(), Error> {
    if contrasts > MOST_CONTRASTS {
        refuse!(
            "that asks for {} contrasts, and the limit is {}; fix some levels",
            thousands(contrasts),
            thousands(MOST_CONTRASTS)
        );
    }
    Ok(())
}
