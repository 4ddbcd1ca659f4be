//! Model formulas, with R's syntax and meaning.

mod expression;
mod parser;
mod terms;

use std::fmt;
use std::str::FromStr;

pub(crate) use expression::{Argument, Expression, Kind, Operator, is_name_part, quoted};
pub(crate) use terms::{MOST_TERMS, Terms};

use crate::error::{Error, Pointed};
use crate::names;

/// A parsed formula such as `log2(gene) ~ grade * node`. The left side may be absent.
///
/// The right side joins variables with `+ - : * / ^`, parentheses, `.` (every other column), `0`
/// and `1`. A variable is a column, back-quoted if need be, or a call of `I`, `log`, `log2`,
/// `log10`, `log1p`, `exp`, `sqrt`, `abs`, `scale`, `poly`, `ns`, `factor`, `numeric` or `offset`.
#[derive(Debug, Clone)]
pub struct Formula {
    text: String,
    response: Option<Expression>,
    predictors: Expression,
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (response, predictors) = parser::parse(text)?;
        let formula = Self { text: text.to_owned(), response, predictors };
        // An absurd expansion is refused before any data are read.
        Terms::expand(&formula, None)?;
        Ok(formula)
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.response {
            Some(response) => write!(f, "{response} ~ {}", self.predictors),
            None => write!(f, "~ {}", self.predictors),
        }
    }
}

impl Formula {
    /// The left side as R would print it, if there is one.
    pub fn response_label(&self) -> Option<String> {
        self.response.as_ref().map(|response| match &response.kind {
            Kind::Name(name) => name.clone(),
            _ => response.to_string(),
        })
    }

    /// The base of the logarithm, if the response is one.
    pub fn log_base(&self) -> Option<f64> {
        self.response.as_ref()?.log_base()
    }

    /// The formula without its left side.
    pub fn without_response(&self) -> Self {
        Self { response: None, ..self.clone() }
    }

    /// One formula for each response: several for `cbind(a, b) ~ …`, none for `~ …`.
    pub fn each_response(&self) -> Vec<Self> {
        let with = |response: &Expression| Self { response: Some(response.clone()), ..self.clone() };
        match self.response.as_ref().map(|response| (response, &response.kind)) {
            Some((_, Kind::Call { function, arguments })) if function == "cbind" => {
                arguments.iter().map(|a| with(&a.value)).collect()
            }
            Some((response, _)) => vec![with(response)],
            None => Vec::new(),
        }
    }

    /// The places among `available` of the columns that the formula reads, in rising order.
    pub fn columns(&self, available: &[String]) -> Result<Vec<usize>, Error> {
        let (mut places, mut unknown) = (Vec::new(), None);
        for side in self.response.iter().chain([&self.predictors]) {
            side.visit(&mut |part| match &part.kind {
                Kind::Dot => places.extend(0..available.len()),
                Kind::Name(name) => match names::find(name, available) {
                    Some(place) => places.push(place),
                    None => drop(unknown.get_or_insert_with(|| self.unknown_column(part, name, available))),
                },
                _ => {}
            });
        }
        places.sort_unstable();
        places.dedup();
        unknown.map_or(Ok(places), Err)
    }

    /// The columns that the left side reads.
    pub fn response_columns(&self) -> Vec<&str> {
        self.response.as_ref().map(Expression::columns).unwrap_or_default()
    }

    /// The columns that it reads only as labels, by standing alone inside `factor()`.
    pub fn factor_columns(&self) -> Vec<String> {
        let mut columns = Vec::new();
        for side in self.response.iter().chain([&self.predictors]) {
            side.visit(&mut |part| {
                columns.extend(part.sole_argument("factor").and_then(Expression::name).map(String::from))
            });
        }
        columns.retain(|name| !self.reads_outside_factor(name));
        columns
    }

    /// Whether it names a column anywhere but alone inside `factor()`.
    pub fn reads_outside_factor(&self, column: &str) -> bool {
        let is_column = |part: &Expression| part.name().is_some_and(|name| name.eq_ignore_ascii_case(column));
        let mut uses = 0;
        let mut uses_as_labels = 0;
        for side in self.response.iter().chain([&self.predictors]) {
            side.visit(&mut |part| {
                uses += usize::from(is_column(part));
                uses_as_labels += usize::from(part.sole_argument("factor").is_some_and(is_column));
            });
        }
        uses > uses_as_labels
    }

    pub(crate) fn response(&self) -> Option<&Expression> {
        self.response.as_ref()
    }

    pub(crate) fn error_at(&self, part: &Expression, message: impl Into<String>) -> Error {
        Pointed::at(&self.text, part.span.clone(), message)
    }

    fn unknown_column(&self, part: &Expression, name: &str, available: &[String]) -> Error {
        // `my-gene` without back quotes parses as a difference.
        let unquoted = available
            .iter()
            .find(|column| column.len() > name.len() && self.text[part.span.start..].starts_with(*column));
        let hint = match unquoted {
            Some(column) => format!("; a name with spaces or signs needs back quotes: `{column}`"),
            None => names::hint(name, available),
        };
        self.error_at(part, format!("there is no column `{name}`{hint}"))
    }
}
