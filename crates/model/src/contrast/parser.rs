//! The language of contrasts.
//!
//! Names of coefficients and levels may hold any character, so they are matched against those that
//! the design has, longest first, and never split into tokens.

use crate::cursor::Cursor;
use crate::design::{DesignSpec, Setting};
use crate::error::Error;
use crate::formula::is_name_part;
use crate::frame::find_level;
use crate::names;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Operand {
    Coefficient(usize),
    Mean(Vec<Setting>),
}

/// Operands with their weights.
pub(super) type Sum = Vec<(f64, Operand)>;

#[derive(Debug, Clone, Copy)]
pub(super) enum Condition {
    At(Setting),
    Each { variable: usize },
}

impl Condition {
    fn fixes_the_same_as(self, other: Condition) -> bool {
        let any = |condition| match condition {
            Self::At(setting) => setting,
            Self::Each { variable } => Setting::Level { variable, level: 0 },
        };
        any(self).fixes_the_same_as(any(other))
    }
}

pub(super) struct Parsed<'a> {
    pub name: Option<&'a str>,
    pub expression: &'a str,
    pub sum: Sum,
    pub conditions: Vec<Condition>,
}

enum Value {
    Number(f64),
    Sum(Sum),
}

/// What can stand before `[`.
#[derive(Clone, Copy)]
enum Subject {
    Factor(usize),
    Covariate(usize),
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    spec: &'a DesignSpec,
}

pub(super) fn contrast<'a>(text: &'a str, spec: &'a DesignSpec) -> Result<Parsed<'a>, Error> {
    let mut parser = Parser { cursor: Cursor::new(text), spec };
    let name = parser.name()?;
    let start = parser.cursor.position;
    let Value::Sum(sum) = parser.sum()? else {
        return Err(parser
            .cursor
            .error_since(start, "a contrast needs a coefficient or a level, such as group[treated]"));
    };
    let expression = &text[start..parser.cursor.end];
    if !sum.iter().all(|(weight, _)| weight.is_finite()) {
        return Err(parser.cursor.error_since(start, "a weight in this contrast is not a finite number"));
    }
    let bar = parser.cursor.position;
    let conditions = parser.conditions()?;
    for (_, operand) in &sum {
        match operand {
            Operand::Coefficient(_) if !conditions.is_empty() => {
                return Err(parser
                    .cursor
                    .error_since(bar, "conditions apply to levels in brackets, not to coefficients"));
            }
            Operand::Coefficient(_) => {}
            Operand::Mean(settings) => {
                parser.require_distinct(start, settings.iter().copied().map(Condition::At).chain(conditions.clone()))?
            }
        }
    }
    Ok(Parsed { name, expression, sum, conditions })
}

/// `a:b | c`: the factors, and the conditions.
pub(super) fn factors(text: &str, spec: &DesignSpec) -> Result<(Vec<Condition>, Vec<Condition>), Error> {
    let mut parser = Parser { cursor: Cursor::new(text), spec };
    let (factors, conditions) = (parser.list()?, parser.conditions()?);
    parser.require_distinct(0, factors.iter().chain(&conditions).copied())?;
    Ok((factors, conditions))
}

impl<'a> Parser<'a> {
    fn name(&mut self) -> Result<Option<&'a str>, Error> {
        let before = self.cursor.rest().split_once('=').map(|(before, _)| before);
        let inside_coefficient =
            |before: &str| self.coefficient_ahead().is_some_and(|(_, length)| length > before.len());
        let Some(before) = before.filter(|before| !before.contains(['[', '(', '`']) && !inside_coefficient(before))
        else {
            return Ok(None);
        };
        if before.is_empty() {
            return Err(self.cursor.error("a name must stand before `=`"));
        }
        self.cursor.take(before.len() + 1);
        Ok(Some(before.trim()))
    }

    fn sum(&mut self) -> Result<Value, Error> {
        let start = self.cursor.position;
        let mut total = self.product()?;
        while let Some((_, sign)) = [('+', 1.0), ('-', -1.0)].into_iter().find(|(symbol, _)| self.cursor.eat(*symbol)) {
            total = match (total, self.product()?.times(sign)) {
                (Value::Number(a), Value::Number(b)) => Value::Number(a + b),
                (Value::Sum(mut a), Value::Sum(b)) => {
                    a.extend(b);
                    Value::Sum(a)
                }
                _ => {
                    return Err(self.cursor.error_since(
                        start,
                        "a number cannot be added to a contrast; a level goes in brackets, as in grade[1]",
                    ));
                }
            };
        }
        Ok(total)
    }

    fn product(&mut self) -> Result<Value, Error> {
        let start = self.cursor.position;
        let mut total = self.signed()?;
        while let Some(symbol) = ['*', '/'].into_iter().find(|&symbol| self.cursor.eat(symbol)) {
            total = match (total, symbol, self.signed()?) {
                (value, '/', Value::Number(divisor)) => value.times(1.0 / divisor),
                (value, '*', Value::Number(factor)) | (Value::Number(factor), '*', value) => value.times(factor),
                _ => {
                    return Err(self
                        .cursor
                        .error_since(start, "a contrast must be linear: multiply and divide only by numbers"));
                }
            };
        }
        Ok(total)
    }

    fn signed(&mut self) -> Result<Value, Error> {
        self.cursor.enter()?;
        let value = if self
            .subject_ahead()
            .is_some_and(|(_, length)| self.cursor.rest()[length..].trim_start().starts_with('['))
        {
            Value::Sum(vec![(1.0, Operand::Mean(self.cell()?))])
        } else if let Some((column, length)) = self.coefficient_ahead() {
            self.cursor.take(length);
            Value::Sum(vec![(1.0, Operand::Coefficient(column))])
        } else if self.cursor.eat('-') {
            self.signed()?.times(-1.0)
        } else if self.cursor.eat('+') {
            self.signed()?
        } else if self.cursor.eat('(') {
            let inner = self.sum()?;
            self.cursor.expect(')')?;
            inner
        } else {
            Value::Number(self.cursor.number().ok_or_else(|| self.unknown_operand())?)
        };
        self.cursor.leave();
        Ok(value)
    }

    /// The length of `name` if it stands next as a whole word, bare or in back quotes.
    fn ahead(&self, name: &str, same: impl Fn(&str, &str) -> bool) -> Option<usize> {
        let rest = self.cursor.rest();
        let starts = |text: &str| text.get(..name.len()).is_some_and(|start| same(start, name));
        let bare = (starts(rest) && !rest[name.len()..].starts_with(is_name_part)).then_some(name.len());
        bare.or_else(|| {
            rest.strip_prefix('`')
                .filter(|inside| starts(inside) && inside[name.len()..].starts_with('`'))
                .map(|_| name.len() + 2)
        })
    }

    fn coefficient_ahead(&self) -> Option<(usize, usize)> {
        let names = self.spec.column_names();
        let matches =
            names.iter().enumerate().filter_map(|(column, name)| Some((column, self.ahead(name, |a, b| a == b)?)));
        // `a` with level `b1` and `ab` with level `1` share a name, which then means neither.
        let unique = |&(column, _): &(usize, usize)| names.iter().filter(|name| **name == names[column]).count() == 1;
        matches
            .max_by_key(|&(_, length)| length)
            .filter(|&(_, length)| !self.cursor.rest()[length..].starts_with(':'))
            .filter(unique)
    }

    fn subjects(&self) -> impl Iterator<Item = (&'a str, Subject)> {
        let factors = self.spec.variables().iter().enumerate().filter(|(_, variable)| variable.levels().is_some());
        let factors = factors.flat_map(|(place, variable)| {
            [variable.name(), variable.label()].map(|name| (name, Subject::Factor(place)))
        });
        factors.chain(
            self.spec.covariates().iter().enumerate().map(|(place, name)| (name.as_str(), Subject::Covariate(place))),
        )
    }

    fn subject_ahead(&self) -> Option<(Subject, usize)> {
        let longest = |same: fn(&str, &str) -> bool| {
            let matches = self.subjects().filter_map(|(name, subject)| Some((subject, self.ahead(name, same)?)));
            matches.min_by_key(|&(_, length)| std::cmp::Reverse(length))
        };
        longest(|a, b| a == b).or_else(|| longest(str::eq_ignore_ascii_case))
    }

    /// `a[x]:b[y]`.
    fn cell(&mut self) -> Result<Vec<Setting>, Error> {
        let mut settings = Vec::new();
        loop {
            match self.condition()? {
                Condition::At(setting) => settings.push(setting),
                Condition::Each { .. } => return Err(self.cursor.error("expected a level in brackets")),
            }
            if !self.cursor.eat(':') {
                return Ok(settings);
            }
        }
    }

    /// What follows a `|`, to the end of the text.
    fn conditions(&mut self) -> Result<Vec<Condition>, Error> {
        let conditions = if self.cursor.eat('|') { self.list()? } else { Vec::new() };
        if self.cursor.rest().is_empty() {
            Ok(conditions)
        } else {
            Err(self.cursor.error("expected `+`, `-`, `*`, `/`, `|` or the end"))
        }
    }

    fn list(&mut self) -> Result<Vec<Condition>, Error> {
        let mut conditions = vec![self.condition()?];
        while [',', ':', '*'].into_iter().any(|symbol| self.cursor.eat(symbol)) {
            conditions.push(self.condition()?);
        }
        Ok(conditions)
    }

    fn condition(&mut self) -> Result<Condition, Error> {
        let (subject, length) = self.subject_ahead().ok_or_else(|| self.unknown_subject())?;
        let start = self.cursor.position;
        let name = self.cursor.take(length);
        match (subject, self.cursor.eat('[')) {
            (Subject::Factor(variable), false) => Ok(Condition::Each { variable }),
            (Subject::Factor(variable), true) => {
                Ok(Condition::At(Setting::Level { variable, level: self.level(variable)? }))
            }
            (Subject::Covariate(covariate), bracket) => {
                let value = bracket.then(|| self.cursor.take_while(|c| c != ']').trim().parse::<f64>().ok()).flatten();
                let message =
                    format!("`{name}` was read as numbers: give a value, as in {name}[1], or make it a factor");
                let value =
                    value.filter(|value| value.is_finite()).ok_or_else(|| self.cursor.error_since(start, message))?;
                self.cursor.expect(']')?;
                Ok(Condition::At(Setting::Value { covariate, value }))
            }
        }
    }

    /// A level and its closing bracket.
    fn level(&mut self, variable: usize) -> Result<usize, Error> {
        let variable = &self.spec.variables()[variable];
        let (levels, rest, start) = (variable.levels().unwrap_or_default(), self.cursor.rest(), self.cursor.position);
        let closes =
            |level: &&String| rest.strip_prefix(*level).is_some_and(|after| after.trim_start().starts_with(']'));
        let written = match levels.iter().filter(closes).max_by_key(|level| level.len()) {
            Some(level) => self.cursor.take(level.len()),
            None => self.cursor.take_while(|c| c != ']').trim().trim_matches(['"', '\'', '`']),
        };
        let unknown = || {
            self.cursor.error_since(
                start,
                format!("`{}` has no level `{written}`{}", variable.name(), names::hint(written, levels)),
            )
        };
        let level = find_level(written, levels).ok_or_else(unknown)?;
        self.cursor.expect(']').map(|()| level)
    }

    fn require_distinct(&self, start: usize, conditions: impl Iterator<Item = Condition>) -> Result<(), Error> {
        let conditions: Vec<Condition> = conditions.collect();
        let repeats = |(place, a): (usize, &Condition)| conditions[..place].iter().any(|b| a.fixes_the_same_as(*b));
        if conditions.iter().enumerate().any(repeats) {
            Err(self.cursor.error_since(start, "one variable is set twice here"))
        } else {
            Ok(())
        }
    }

    fn unknown_subject(&mut self) -> Error {
        let (start, known) =
            (self.cursor.position, self.subjects().map(|(name, _)| name).collect::<std::collections::BTreeSet<_>>());
        match self.cursor.take_while(is_name_part) {
            "" => self.cursor.error("expected the name of a factor"),
            name => self.cursor.error_since(
                start,
                format!("the model has no variable `{name}`{}", names::hint(name, &Vec::from_iter(known))),
            ),
        }
    }

    fn unknown_operand(&mut self) -> Error {
        if self.cursor.rest().trim_start_matches(is_name_part).starts_with('[') {
            return self.unknown_subject();
        }
        let start = self.cursor.position;
        let name = self.cursor.take_while(|c| is_name_part(c) || c == ':' || c == '`');
        if name.is_empty() {
            return self.cursor.error("expected a coefficient, a level in brackets or a number");
        }
        let as_level = self.spec.variables().iter().find_map(|variable| {
            let level = name.strip_prefix(variable.label()).unwrap_or(name);
            variable
                .levels()?
                .iter()
                .any(|known| known == level)
                .then(|| format!("; for the level, write {}[{level}]", variable.name()))
        });
        let hint = as_level.unwrap_or_else(|| names::hint(name, self.spec.column_names()));
        self.cursor.error_since(start, format!("no one coefficient is named `{name}`{hint}"))
    }
}

impl Value {
    fn times(self, factor: f64) -> Self {
        match self {
            Self::Number(value) => Self::Number(value * factor),
            Self::Sum(sum) => Self::Sum(sum.into_iter().map(|(weight, operand)| (weight * factor, operand)).collect()),
        }
    }
}
