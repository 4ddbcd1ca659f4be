//! From a formula and a table to the design matrix.

mod basis;
mod estimability;
mod marginal;
mod numeric;
mod term;
mod variable;

use std::sync::Arc;

pub(crate) use basis::NaturalSpline;
use eigene_linalg::{Mat, MatMut, RowBlocks};
use marginal::Grid;
pub(crate) use marginal::{Setting, combine};
use numeric::{Compiler, Numeric};
pub use term::{Coding, Term};
pub use variable::{Reading, Variable};
use variable::{Values, require_finite};

use crate::error::{Error, refuse};
use crate::formula::{Expression, Formula, Terms};
use crate::frame::{Column, Factor, Frame};
use crate::names;

/// How to read a table for a formula.
#[derive(Debug, Clone, Default)]
pub struct DesignOptions {
    /// Columns of numbers to read as factors.
    pub factors: Vec<String>,
    /// For some factors, the level to put first. Naming a column here also makes it a factor.
    pub references: Vec<(String, String)>,
    /// How factors are coded.
    pub coding: Coding,
    /// A column of weights, inversely proportional to each row's variance.
    pub weights: Option<String>,
}

/// What a formula means for one table: its variables, their levels, and the columns they make.
/// It can be applied to another table with [`Design::for_new_rows`].
#[derive(Debug, Clone)]
pub struct DesignSpec {
    formula: Formula,
    variables: Vec<Variable>,
    terms: Vec<Term>,
    intercept: bool,
    offsets: Vec<Numeric>,
    column_names: Vec<String>,
    /// The table's columns that the right side reads.
    inputs: Vec<String>,
    grid: Grid,
}

/// The design matrix X of a formula over the complete rows of a table, with the response if any.
///
/// X is written out a block of rows at a time and never held whole, unless [`matrix`](Self::matrix)
/// is asked for. Cloning shares the values.
#[derive(Debug, Clone)]
pub struct Design {
    spec: Arc<DesignSpec>,
    frame: Frame,
    rows: Arc<Vec<usize>>,
    values: Vec<Values>,
    response: Option<Arc<Vec<f64>>>,
    offset: Option<Arc<Vec<f64>>>,
    weights: Option<Arc<Vec<f64>>>,
    weightless: usize,
}

impl DesignSpec {
    /// The formula.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// The variables that some term uses, in the order first written.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The terms in R's order, without the intercept.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Whether the first column is the intercept.
    pub fn has_intercept(&self) -> bool {
        self.intercept
    }

    /// The names of the columns of X, as R gives them.
    pub fn column_names(&self) -> &[String] {
        &self.column_names
    }

    /// The table's columns that the right side reads.
    pub fn inputs(&self) -> &[String] {
        &self.inputs
    }

    /// The term that a column of X belongs to; `None` for the intercept.
    pub fn term_of(&self, column: usize) -> Option<&Term> {
        self.terms.iter().find(|term| term.columns().contains(&column))
    }

    /// The term with this label, its variables in any order.
    pub fn term(&self, label: &str) -> Result<&Term, Error> {
        let wanted: Vec<&str> = label.split(':').map(|name| name.trim().trim_matches('`')).collect();
        let has = |term: &Term, name: &str| {
            term.variables()
                .map(|place| &self.variables[place])
                .any(|v| v.label() == name || v.name().eq_ignore_ascii_case(name))
        };
        let matches = |term: &&Term| term.parts.len() == wanted.len() && wanted.iter().all(|name| has(term, name));
        match self.terms.iter().find(|term| term.label() == label).or_else(|| self.terms.iter().find(matches)) {
            Some(term) => Ok(term),
            None => refuse!(
                "the model has no term `{label}`{}",
                names::hint(label, &self.terms.iter().map(Term::label).collect::<Vec<_>>())
            ),
        }
    }

    /// The factor and level that a column compares with the reference, if that is all it does.
    pub(crate) fn compared_level(&self, column: usize) -> Option<Setting> {
        let term = self
            .term_of(column)
            .filter(|term| term.parts.len() == 1 && !self.terms.iter().any(|other| other.contains(term)))?;
        let (part, own) = term.factors_of(column).next()?;
        Some(Setting::Level { variable: part.variable, level: part.treated_level(own)? })
    }

    fn code(&mut self, products: &[Vec<usize>], coding: Coding) -> Result<(), Error> {
        self.terms = Term::code_all(products, &self.variables, self.intercept, coding)?;
        let named =
            self.terms.iter().flat_map(|term| term.columns().map(|column| term.column_name(column, &self.variables)));
        self.column_names = self.intercept.then(|| "(Intercept)".to_owned()).into_iter().chain(named).collect();
        Ok(())
    }
}

impl Design {
    /// Reads `frame` as `formula` asks. Rows that lack a value of any column in the formula are left
    /// out, and so are levels that only they had.
    pub fn new(formula: &Formula, frame: &Frame, options: &DesignOptions) -> Result<Self, Error> {
        let places = formula.columns(frame.names())?;
        let mut terms = Terms::expand(formula, Some(frame.names()))?;
        let mut used: Vec<&str> = places.into_iter().map(|place| frame.names()[place].as_str()).collect();
        used.extend(options.weights.as_deref());
        let mut rows = complete_rows(frame, &used)?;
        let complete = rows.len();
        let weights =
            options.weights.as_ref().map(|name| frame.numbers(name).map(|weights| (name, weights))).transpose()?;
        if let Some((name, weights)) = weights {
            let bad: Vec<usize> =
                rows.iter().copied().filter(|&row| weights[row] < 0.0 || weights[row].is_infinite()).collect();
            if !bad.is_empty() {
                refuse!(
                    "weights must be finite and not negative, which `{name}` is not in {}",
                    frame.describe_rows(&bad)
                );
            }
            rows.retain(|&row| weights[row] > 0.0);
        }
        if rows.is_empty() {
            let empty = used.iter().find(|name| {
                frame.column(name).is_ok_and(|column| (0..frame.rows()).all(|row| column.is_missing(row)))
            });
            match empty {
                Some(name) => refuse!("`{name}` has no values"),
                None => refuse!(
                    "no row has a value for each of {}",
                    names::list(used.iter().map(|name| format!("`{name}`")))
                ),
            }
        }

        let compiler = Compiler { formula, frame };
        let in_use: Vec<usize> =
            (0..terms.variables.len()).filter(|place| terms.products.iter().any(|p| p.contains(place))).collect();
        terms.products.iter_mut().flatten().for_each(|place| *place = in_use.partition_point(|other| other < place));
        let parts: Vec<&Expression> = in_use.iter().map(|&place| &terms.variables[place]).collect();
        let learnt = parts.iter().map(|part| Variable::learn(compiler, part, &rows, options));
        let (variables, values): (Vec<Variable>, Vec<Values>) = learnt.collect::<Result<_, _>>()?;
        require_known(options, &variables, frame)?;

        let mut inputs: Vec<String> =
            parts.into_iter().chain(&terms.offsets).flat_map(Expression::columns).map(String::from).collect();
        inputs.sort();
        inputs.dedup();
        let grid = Grid::new(frame, &rows, &inputs, &terms.products, &values);
        let offsets = terms.offsets.iter().map(|offset| compiler.numeric(offset)).collect::<Result<_, _>>()?;
        let (formula, intercept) = (formula.clone(), terms.intercept);
        let mut spec = DesignSpec {
            formula,
            variables,
            terms: Vec::new(),
            intercept,
            offsets,
            column_names: Vec::new(),
            inputs,
            grid,
        };
        spec.code(&terms.products, options.coding)?;
        if spec.column_names.is_empty() {
            refuse!("the formula leaves no term to fit");
        }
        Ok(Self {
            response: response_values(compiler, &rows)?.map(|values| gather(&values, &rows)),
            offset: offset_values(&spec, frame, &rows)?,
            weights: weights.map(|(_, weights)| gather(weights, &rows)),
            weightless: complete - rows.len(),
            spec: Arc::new(spec),
            frame: frame.clone(),
            rows: Arc::new(rows),
            values,
        })
    }

    /// The same columns for the complete rows of another table, which needs no response.
    pub fn for_new_rows(&self, frame: &Frame) -> Result<Self, Error> {
        let spec = &self.spec;
        let rows = complete_rows(frame, &spec.inputs.iter().map(String::as_str).collect::<Vec<_>>())?;
        let values = spec.variables.iter().map(|variable| variable.evaluate(frame, &rows)).collect::<Result<_, _>>()?;
        let offset = offset_values(spec, frame, &rows)?;
        Ok(Self {
            spec: spec.clone(),
            frame: frame.clone(),
            rows: Arc::new(rows),
            values,
            response: None,
            offset,
            weights: None,
            weightless: 0,
        })
    }

    /// The same model under another coding.
    pub(crate) fn recoded(&self, coding: Coding) -> Result<Self, Error> {
        let mut spec = DesignSpec::clone(&self.spec);
        spec.code(&self.spec.terms.iter().map(|term| term.variables().collect()).collect::<Vec<_>>(), coding)?;
        Ok(Self { spec: Arc::new(spec), ..self.clone() })
    }

    /// What the columns mean.
    pub fn spec(&self) -> &DesignSpec {
        &self.spec
    }

    /// The whole table that the design was made from.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// For each row of X, its row in the table.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// How many rows of the table were left out for a missing value.
    pub fn incomplete_rows(&self) -> usize {
        self.frame.rows() - self.rows.len() - self.weightless
    }

    /// How many complete rows were left out for a weight of 0.
    pub fn weightless_rows(&self) -> usize {
        self.weightless
    }

    /// The response in each row of X.
    pub fn response(&self) -> Option<&[f64]> {
        self.response.as_deref().map(Vec::as_slice)
    }

    /// The sum of the offsets in each row of X.
    pub fn offset(&self) -> Option<&[f64]> {
        self.offset.as_deref().map(Vec::as_slice)
    }

    /// The weight of each row of X.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref().map(Vec::as_slice)
    }

    /// A variable's values in each row of the table, if it is a factor.
    pub fn factor(&self, variable: usize) -> Option<&Factor> {
        if let Values::Levels(factor) = &self.values[variable] { Some(factor) } else { None }
    }

    /// X, whole.
    pub fn matrix(&self) -> Mat<f64> {
        let mut x = Mat::zeros(self.nrows(), self.ncols());
        self.fill(0, x.as_mut());
        x
    }

    /// Stops at a bare column that holds every code from 0 or 1 up to three or more, with repeats.
    /// Fitted as a slope where labels were meant, it would change every result and show nowhere.
    pub fn refuse_ambiguous_codes(&self) -> Result<(), Error> {
        for variable in self.spec.variables.iter().filter(|variable| variable.is_bare_number()) {
            let values = self.frame.numbers(variable.name())?;
            let values = || self.rows.iter().map(|&row| values[row]);
            if values().all(|value| value >= 0.0 && value.fract() == 0.0) {
                let codes: std::collections::BTreeSet<u64> = values().map(|value| value as u64).collect();
                let consecutive = codes
                    .first()
                    .zip(codes.last())
                    .is_some_and(|(&low, &high)| low <= 1 && high - low == codes.len() as u64 - 1);
                if consecutive && codes.len() >= 3 && codes.len() < self.rows.len() {
                    return Err(Error::AmbiguousCodes(variable.label().into()));
                }
            }
        }
        Ok(())
    }
}

impl RowBlocks for Design {
    fn nrows(&self) -> usize {
        self.rows.len()
    }

    fn ncols(&self) -> usize {
        self.spec.column_names.len()
    }

    fn fill(&self, start: usize, mut out: MatMut<f64>) {
        let rows = &self.rows[start..start + out.nrows()];
        let codes_of =
            |variable| self.factor(variable).map(|factor| rows.iter().map(|&row| factor.codes()[row]).collect());
        let codes: Vec<Vec<u32>> =
            (0..self.values.len()).map(|variable| codes_of(variable).unwrap_or_default()).collect();
        out.fill(1.0);
        let mut columns = out.col_iter_mut().skip(usize::from(self.spec.intercept));
        for term in &self.spec.terms {
            for (column, out) in term.columns().zip(&mut columns) {
                let out = out.try_as_col_major_mut().expect("`fill` is given contiguous columns").as_slice_mut();
                for (part, own) in term.factors_of(column) {
                    match &self.values[part.variable] {
                        Values::Numbers(numbers) => {
                            let numbers = numbers[own].as_slice();
                            out.iter_mut().zip(rows).for_each(|(x, &row)| *x *= numbers[row]);
                        }
                        Values::Levels(_) => part.apply(own, &codes[part.variable], out),
                    }
                }
            }
        }
    }
}

/// The left side of `formula` in every row of `frame`: a factor if it is a column of labels, and
/// otherwise numbers, missing where an input is.
pub(crate) fn response_column(formula: &Formula, frame: &Frame) -> Result<Column, Error> {
    let Some(response) = formula.response() else { refuse!("the formula needs a response on the left of `~`") };
    formula.columns(frame.names())?;
    if let Some(name) = response.name() {
        return frame.column(name).cloned();
    }
    let rows = complete_rows(frame, &response.columns())?;
    Ok(Column::Numbers(response_values(Compiler { formula, frame }, &rows)?.unwrap_or_default()))
}

fn response_values(compiler: Compiler, rows: &[usize]) -> Result<Option<Arc<Vec<f64>>>, Error> {
    let Some(response) = compiler.formula.response() else { return Ok(None) };
    let values = compiler.numeric(response)?.evaluate(compiler.frame)?;
    require_finite(&values, rows, &response.to_string(), compiler.frame)?;
    Ok(Some(values))
}

fn offset_values(spec: &DesignSpec, frame: &Frame, rows: &[usize]) -> Result<Option<Arc<Vec<f64>>>, Error> {
    let mut total = None;
    for offset in &spec.offsets {
        let values = offset.evaluate(frame)?;
        require_finite(&values, rows, "the offset", frame)?;
        let total = total.get_or_insert_with(|| vec![0.0; rows.len()]);
        total.iter_mut().zip(rows).for_each(|(total, &row)| *total += values[row]);
    }
    Ok(total.map(Arc::new))
}

fn complete_rows(frame: &Frame, columns: &[&str]) -> Result<Vec<usize>, Error> {
    let mut complete = vec![true; frame.rows()];
    for name in columns {
        let column = frame.column(name)?;
        complete.iter_mut().enumerate().for_each(|(row, complete)| *complete &= !column.is_missing(row));
    }
    Ok((0..frame.rows()).filter(|&row| complete[row]).collect())
}

fn gather(values: &Arc<Vec<f64>>, rows: &[usize]) -> Arc<Vec<f64>> {
    if rows.len() == values.len() { values.clone() } else { Arc::new(rows.iter().map(|&row| values[row]).collect()) }
}

/// A misspelt name in an option must not pass in silence.
fn require_known(options: &DesignOptions, variables: &[Variable], frame: &Frame) -> Result<(), Error> {
    let is_variable = |name: &str| variables.iter().any(|variable| variable.label() == name);
    let named = options.factors.iter().chain(options.references.iter().map(|(name, _)| name));
    named.filter(|name| !is_variable(name)).try_for_each(|name| frame.column(name).map(drop))
}
