//! Arithmetic on columns: the inside of `I()`, `log()` and their like.

use std::sync::Arc;

use crate::error::Error;
use crate::formula::{Argument, Expression, Formula, Kind, Operator};
use crate::frame::{Column, Frame};
use crate::names;

const FUNCTIONS: [&str; 14] =
    ["I", "log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "scale", "poly", "ns", "factor", "numeric", "offset"];

/// A number for each row. What `scale` learnt from the first table is kept for later ones.
#[derive(Debug, Clone)]
pub(crate) enum Numeric {
    Constant(f64),
    Column(String),
    Function(fn(f64) -> f64, Box<Numeric>),
    Chain(Box<Numeric>, Vec<(Operator, Numeric)>),
}

/// Turns parts of a formula into computations on the columns of a frame.
#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    pub formula: &'a Formula,
    pub frame: &'a Frame,
}

impl<'a> Compiler<'a> {
    pub fn numeric(self, part: &Expression) -> Result<Numeric, Error> {
        Ok(match &part.kind {
            Kind::Number(value) => Numeric::Constant(*value),
            Kind::Name(name) => match self.frame.column(name)? {
                Column::Numbers(_) => Numeric::Column(name.clone()),
                Column::Factor(factor) => {
                    let levels = names::list(factor.levels());
                    return Err(self.formula.error_at(
                        part,
                        format!("numbers are needed here, but `{name}` is a factor with levels {levels}"),
                    ));
                }
            },
            Kind::Parenthesized(inner) => self.numeric(inner)?,
            Kind::Negated(inner) => Numeric::Function(|x| -x, self.numeric(inner)?.into()),
            Kind::Chain(first, rest) if rest[0].0 != Operator::Colon => {
                let rest = rest.iter().map(|(operator, next)| Ok((*operator, self.numeric(next)?)));
                Numeric::Chain(self.numeric(first)?.into(), rest.collect::<Result<_, Error>>()?)
            }
            Kind::Call { function, arguments } => self.call(part, function, arguments)?,
            Kind::Chain(..) | Kind::Logical(_) | Kind::Dot => {
                return Err(self.formula.error_at(part, "this has no meaning in arithmetic"));
            }
        })
    }

    fn call(self, part: &Expression, function: &str, arguments: &[Argument]) -> Result<Numeric, Error> {
        let apply: fn(f64) -> f64 = match function {
            "I" | "numeric" => return self.numeric(self.bind(part, arguments, [])?.0),
            "scale" => return self.scale(part, arguments),
            "log" => {
                let (x, [base]) = self.bind(part, arguments, ["base"])?;
                let ln = |part| Ok::<_, Error>(Numeric::Function(f64::ln, self.numeric(part)?.into()));
                return base.map_or_else(
                    || ln(x),
                    |base| Ok(Numeric::Chain(ln(x)?.into(), vec![(Operator::Over, ln(base)?)])),
                );
            }
            "log2" => f64::log2,
            "log10" => f64::log10,
            "log1p" => f64::ln_1p,
            "exp" => f64::exp,
            "sqrt" => f64::sqrt,
            "abs" => f64::abs,
            "cbind" => {
                return Err(self.formula.error_at(part, "only a scan takes several responses; fit one at a time"));
            }
            _ if FUNCTIONS.contains(&function) => {
                return Err(self.formula.error_at(
                    part,
                    format!("{function}() must stand as a variable of its own, with its usual arguments"),
                ));
            }
            _ => {
                return Err(self.formula.error_at(
                    part,
                    format!("there is no function `{function}`{}", names::hint(function, &FUNCTIONS)),
                ));
            }
        };
        Ok(Numeric::Function(apply, self.numeric(self.bind(part, arguments, [])?.0)?.into()))
    }

    fn scale(self, part: &Expression, arguments: &[Argument]) -> Result<Numeric, Error> {
        let (x, [center, scale]) = self.bind(part, arguments, ["center", "scale"])?;
        let x = self.numeric(x)?;
        let values = self.finite_values(&x)?;
        let size = values.len() as f64;
        let mean = if self.flag(center, true)? { values.iter().sum::<f64>() / size } else { 0.0 };
        let sum_sq: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let spread = if self.flag(scale, true)? { (sum_sq / (size - 1.0)).sqrt() } else { 1.0 };
        if spread == 0.0 {
            return Err(self.formula.error_at(part, "this cannot be scaled, because all its values are the same"));
        }
        Ok(Numeric::Chain(
            x.into(),
            vec![(Operator::Minus, Numeric::Constant(mean)), (Operator::Over, Numeric::Constant(spread))],
        ))
    }

    /// The first argument, and those called `names`, given by name or in that order.
    pub fn bind<'e, const N: usize>(
        self,
        call: &Expression,
        arguments: &'e [Argument],
        names: [&str; N],
    ) -> Result<(&'e Expression, [Option<&'e Expression>; N]), Error> {
        let Some((Argument { name: None, value: first }, rest)) = arguments.split_first() else {
            return Err(self.formula.error_at(call, "the first argument must be the variable, without a name"));
        };
        let mut bound = [None; N];
        let (named, positional): (Vec<_>, Vec<_>) = rest.iter().partition(|argument| argument.name.is_some());
        for Argument { name, value } in named.into_iter().chain(positional) {
            let free = (0..N).find(|&i| bound[i].is_none() && name.as_ref().is_none_or(|name| name == names[i]));
            let others = if N == 0 { "no other".into() } else { names::list(names) };
            bound[free.ok_or_else(|| {
                self.formula.error_at(value, format!("unexpected argument; the function takes {others}"))
            })?] = Some(value);
        }
        Ok((first, bound))
    }

    pub fn flag(self, argument: Option<&Expression>, default: bool) -> Result<bool, Error> {
        match argument {
            None => Ok(default),
            Some(Expression { kind: Kind::Logical(value), .. }) => Ok(*value),
            Some(other) => Err(self.formula.error_at(other, "expected TRUE or FALSE")),
        }
    }

    /// The numbers of `c(1, 2)`, or a single number.
    pub fn constants(self, part: &Expression) -> Result<Vec<f64>, Error> {
        match &part.kind {
            Kind::Number(value) if value.is_finite() => Ok(vec![*value]),
            Kind::Negated(inner) => Ok(self.constants(inner)?.into_iter().map(|value| -value).collect()),
            Kind::Call { function, arguments } if function == "c" => Ok(arguments
                .iter()
                .map(|argument| self.constants(&argument.value))
                .collect::<Result<Vec<_>, _>>()?
                .concat()),
            _ => Err(self.formula.error_at(part, "expected a number, or numbers as in c(1, 2)")),
        }
    }

    /// What a transformation learns from: as in R, every row where it can be computed.
    pub fn finite_values(self, numeric: &Numeric) -> Result<Vec<f64>, Error> {
        Ok(numeric.evaluate(self.frame)?.iter().copied().filter(|value| value.is_finite()).collect())
    }
}

impl Numeric {
    pub fn evaluate(&self, frame: &Frame) -> Result<Arc<Vec<f64>>, Error> {
        Ok(match self {
            Self::Column(name) => frame.numbers(name)?.clone(),
            Self::Constant(value) => Arc::new(vec![*value; frame.rows()]),
            Self::Function(apply, inner) => Arc::new(inner.evaluate(frame)?.iter().map(|&x| apply(x)).collect()),
            Self::Chain(first, rest) => {
                let mut values = Arc::unwrap_or_clone(first.evaluate(frame)?);
                for (operator, next) in rest {
                    for (a, &b) in values.iter_mut().zip(next.evaluate(frame)?.iter()) {
                        *a = match operator {
                            Operator::Plus => *a + b,
                            Operator::Minus => *a - b,
                            Operator::Times | Operator::Colon => *a * b,
                            Operator::Over => *a / b,
                            Operator::Power => power(*a, b),
                        };
                    }
                }
                Arc::new(values)
            }
        })
    }
}

/// Rounded once, where repeated multiplication would round at each step.
pub(super) fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 { base * base } else { base.powf(exponent) }
}
