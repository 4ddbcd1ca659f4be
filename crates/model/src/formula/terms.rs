//! Expanding the right side of a formula into terms (Wilkinson and Rogers 1973).

use std::collections::{HashMap, HashSet};

use super::Formula;
use super::expression::{Expression, Kind, Operator};
use crate::error::Error;
use crate::names::{self, thousands};

/// No design may have more columns than this, so no formula needs more terms.
pub(crate) const MOST_TERMS: usize = 5000;
/// Variables that expansion may handle in all, which bounds its time whatever the formula.
const MOST_WORK: usize = 4_000_000;

/// A product of variables, by their rising places in [`Terms::variables`].
type Product = Vec<usize>;

/// The right side of a formula with its operators worked out.
#[derive(Debug, Clone)]
pub(crate) struct Terms {
    /// Each variable once, in the order first written. One that was only subtracted is here too.
    pub variables: Vec<Expression>,
    /// Main effects, then pairs, and so on; otherwise in the order written.
    pub products: Vec<Product>,
    pub offsets: Vec<Expression>,
    pub intercept: bool,
}

struct Expansion<'a> {
    formula: &'a Formula,
    columns: Option<&'a [String]>,
    places: HashMap<String, usize>,
    terms: Terms,
    work: usize,
}

impl Terms {
    /// Expands `formula` for a table with these columns. Without them, `.` counts as one variable.
    pub fn expand(formula: &Formula, columns: Option<&[String]>) -> Result<Self, Error> {
        let terms = Self { variables: Vec::new(), products: Vec::new(), offsets: Vec::new(), intercept: true };
        let mut expansion = Expansion { formula, columns, places: HashMap::new(), terms, work: 0 };
        let mut products = expansion.expand(&formula.predictors, true)?;
        products.sort_by_key(Vec::len);
        let mut terms = expansion.terms;
        let response = formula.response().map(Expression::to_string);
        for product in products {
            let mut variables = product.iter().map(|&place| &terms.variables[place]);
            if let Some(repeated) = variables.clone().find(|variable| Some(variable.to_string()) == response) {
                return Err(formula.error_at(repeated, "the response cannot also be a predictor"));
            }
            match variables.find_map(|variable| variable.sole_argument("offset")) {
                Some(offset) if product.len() == 1 => terms.offsets.push(offset.clone()),
                Some(offset) => return Err(formula.error_at(offset, "an offset cannot be part of an interaction")),
                None => terms.products.push(product),
            }
        }
        Ok(terms)
    }
}

impl Expansion<'_> {
    /// The terms of `part`. `added` is false under a minus sign, which turns `1` and `0` around.
    fn expand(&mut self, part: &Expression, added: bool) -> Result<Vec<Product>, Error> {
        let products = match &part.kind {
            Kind::Number(value @ (0.0 | 1.0)) => {
                self.terms.intercept = (*value == 1.0) == added;
                Vec::new()
            }
            Kind::Number(_) | Kind::Logical(_) => {
                return Err(self
                    .formula
                    .error_at(part, "only 0 and 1 can stand alone in a formula; arithmetic goes inside I()"));
            }
            Kind::Parenthesized(inner) => self.expand(inner, added)?,
            Kind::Negated(inner) => self.expand(inner, !added).map(|_| Vec::new())?,
            Kind::Chain(first, rest) => {
                let first = self.expand(first, added)?;
                rest.iter().try_fold(first, |left, (operator, right)| self.apply(left, *operator, right, added))?
            }
            Kind::Dot if self.columns.is_some() => {
                let columns = self.columns.unwrap_or_default();
                let response = self.formula.response_columns();
                let taken: Vec<usize> = response.iter().filter_map(|name| names::find(name, columns)).collect();
                if columns.len() > MOST_TERMS + taken.len() {
                    return Err(self.too_large(part));
                }
                let others = (0..columns.len()).filter(|place| !taken.contains(place));
                let named =
                    |place: usize| Expression { kind: Kind::Name(columns[place].clone()), span: part.span.clone() };
                others.map(|place| vec![self.variable(&named(place))]).collect()
            }
            Kind::Name(_) | Kind::Call { .. } | Kind::Dot => vec![vec![self.variable(part)]],
        };
        self.within_limits(products, part)
    }

    fn variable(&mut self, part: &Expression) -> usize {
        // A column is one variable however its name is cased.
        let column =
            part.name().zip(self.columns).and_then(|(name, columns)| Some(&columns[names::find(name, columns)?]));
        let key = column.map_or_else(|| part.to_string(), |column| super::quoted(column));
        *self.places.entry(key).or_insert_with(|| {
            self.terms.variables.push(part.clone());
            self.terms.variables.len() - 1
        })
    }

    fn apply(
        &mut self,
        mut left: Vec<Product>,
        operator: Operator,
        part: &Expression,
        added: bool,
    ) -> Result<Vec<Product>, Error> {
        if operator == Operator::Power {
            return self.power(left, part);
        }
        let right = self.expand(part, added != (operator == Operator::Minus))?;
        let combined = match operator {
            Operator::Plus => {
                let new: Vec<Product> = right.into_iter().filter(|product| !left.contains(product)).collect();
                left.extend(new);
                left
            }
            Operator::Minus => {
                left.retain(|product| !right.contains(product));
                left
            }
            _ if left.is_empty() || right.is_empty() => {
                return Err(self.formula.error_at(part, "both sides of an interaction must name variables"));
            }
            Operator::Times => {
                let crossed = self.cross(&left, &right, part)?;
                distinct([left, right, crossed])
            }
            Operator::Over => {
                let nested = self.cross(&[union(left.concat())], &right, part)?;
                distinct([left, nested])
            }
            _ => self.cross(&left, &right, part)?,
        };
        self.within_limits(combined, part)
    }

    fn power(&mut self, base: Vec<Product>, exponent: &Expression) -> Result<Vec<Product>, Error> {
        let order = match exponent.kind {
            Kind::Number(order) if order >= 1.0 && order.fract() == 0.0 => order as usize,
            _ => {
                return Err(self.formula.error_at(
                    exponent,
                    "the order of interactions must be a whole number from 1; a power goes inside I()",
                ));
            }
        };
        let mut products = base.clone();
        for _ in 1..order.min(base.len() + 1) {
            products = self.cross(&base, &products, exponent)?;
        }
        Ok(products)
    }

    fn cross(&mut self, left: &[Product], right: &[Product], part: &Expression) -> Result<Vec<Product>, Error> {
        let size = |products: &[Product]| products.iter().map(Vec::len).sum::<usize>();
        self.work += size(left) * right.len() + size(right) * left.len();
        self.within_limits(Vec::new(), part)?;
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| union([&a[..], b].concat())));
        self.within_limits(distinct([pairs.collect()]), part)
    }

    fn within_limits(&self, products: Vec<Product>, part: &Expression) -> Result<Vec<Product>, Error> {
        if products.len() > MOST_TERMS || self.work > MOST_WORK {
            return Err(self.too_large(part));
        }
        Ok(products)
    }

    fn too_large(&self, part: &Expression) -> Error {
        self.formula.error_at(part, format!("this expands too far; a model may have {} terms", thousands(MOST_TERMS)))
    }
}

fn union(mut variables: Vec<usize>) -> Product {
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// The lists joined, each product kept where it first stands.
fn distinct(lists: impl IntoIterator<Item = Vec<Product>>) -> Vec<Product> {
    let mut seen = HashSet::new();
    lists.into_iter().flatten().filter(|product| seen.insert(product.clone())).collect()
}
