//! The syntax tree of a formula.

use std::fmt;
use std::ops::Range;

use crate::names::number_label;

/// A part of a formula, and where it stands in the text. It prints as R would print it.
#[derive(Debug, Clone)]
pub(crate) struct Expression {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Number(f64),
    Logical(bool),
    Name(String),
    Dot,
    Call {
        function: String,
        arguments: Vec<Argument>,
    },
    Parenthesized(Box<Expression>),
    Negated(Box<Expression>),
    /// Operators of one precedence, applied from the left. A list keeps long sums from nesting.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
}

#[derive(Debug, Clone)]
pub(crate) struct Argument {
    pub name: Option<String>,
    pub value: Expression,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Plus,
    Minus,
    Times,
    Over,
    Colon,
    Power,
}

impl Expression {
    /// Calls `f` on this part and on each part inside it.
    pub fn visit<'a>(&'a self, f: &mut impl FnMut(&'a Expression)) {
        f(self);
        match &self.kind {
            Kind::Call { arguments, .. } => arguments.iter().for_each(|argument| argument.value.visit(f)),
            Kind::Parenthesized(inner) | Kind::Negated(inner) => inner.visit(f),
            Kind::Chain(first, rest) => {
                std::iter::once(&**first).chain(rest.iter().map(|(_, next)| next)).for_each(|part| part.visit(f))
            }
            Kind::Number(_) | Kind::Logical(_) | Kind::Name(_) | Kind::Dot => {}
        }
    }

    /// The names of the columns that it reads.
    pub fn columns(&self) -> Vec<&str> {
        let mut columns = Vec::new();
        self.visit(&mut |part| columns.extend(part.name()));
        columns
    }

    pub fn name(&self) -> Option<&str> {
        if let Kind::Name(name) = &self.kind { Some(name) } else { None }
    }

    /// x, if this is `wanted(x)`.
    pub fn sole_argument(&self, wanted: &str) -> Option<&Expression> {
        match &self.kind {
            Kind::Call { function, arguments } if function == wanted && arguments.len() == 1 => {
                Some(&arguments[0].value)
            }
            _ => None,
        }
    }

    /// The base, if the outermost step is a logarithm.
    pub fn log_base(&self) -> Option<f64> {
        match &self.kind {
            Kind::Parenthesized(inner) => inner.log_base(),
            Kind::Call { function, arguments } => match (function.as_str(), &arguments[..]) {
                ("I", [inner]) => inner.value.log_base(),
                ("log", [_]) => Some(std::f64::consts::E),
                ("log", [_, Argument { value: Expression { kind: Kind::Number(base), .. }, .. }]) => Some(*base),
                ("log2", _) => Some(2.0),
                ("log10", _) => Some(10.0),
                _ => None,
            },
            _ => None,
        }
    }
}

pub(crate) fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '.' || c == '_'
}

/// A column's name as a formula has it: in back quotes unless it is a plain name in R.
pub(crate) fn quoted(name: &str) -> String {
    let starts_well = name.strip_prefix('.').unwrap_or(name).starts_with(char::is_alphabetic);
    if starts_well && name.chars().all(is_name_part) { name.to_owned() } else { format!("`{name}`") }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Kind::Number(value) => f.write_str(&number_label(*value)),
            Kind::Logical(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            Kind::Name(name) => f.write_str(&quoted(name)),
            Kind::Dot => f.write_str("."),
            Kind::Parenthesized(inner) => write!(f, "({inner})"),
            Kind::Negated(inner) => write!(f, "-{inner}"),
            Kind::Call { function, arguments } => {
                let argument = |Argument { name, value }: &Argument| match name {
                    Some(name) => format!("{name} = {value}"),
                    None => value.to_string(),
                };
                write!(f, "{function}({})", arguments.iter().map(argument).collect::<Vec<_>>().join(", "))
            }
            Kind::Chain(first, rest) => {
                write!(f, "{first}")?;
                rest.iter().try_for_each(|(operator, next)| {
                    let symbol = match operator {
                        Operator::Plus => " + ",
                        Operator::Minus => " - ",
                        Operator::Times => " * ",
                        Operator::Over => "/",
                        Operator::Colon => ":",
                        Operator::Power => "^",
                    };
                    write!(f, "{symbol}{next}")
                })
            }
        }
    }
}
