//! Marginal means as linear functions of the coefficients (Searle, Speed and Milliken 1980).

use std::collections::{BTreeMap, BTreeSet};

use super::term::Term;
use super::variable::{Reading, Values};
use super::{DesignSpec, offset_values};
use crate::error::Error;
use crate::frame::{Column, Frame};

/// Holding one thing fixed in a marginal mean.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Setting {
    /// A factor at one of its levels.
    Level { variable: usize, level: usize },
    /// One of [`DesignSpec::covariates`] at a value.
    Value { covariate: usize, value: f64 },
}

impl Setting {
    pub fn fixes_the_same_as(self, other: Setting) -> bool {
        match (self, other) {
            (Self::Level { variable: a, .. }, Self::Level { variable: b, .. }) => a == b,
            (Self::Value { covariate: a, .. }, Self::Value { covariate: b, .. }) => a == b,
            _ => false,
        }
    }
}

/// What marginal means need to know of the data.
#[derive(Debug, Clone)]
pub(super) struct Grid {
    /// The columns of numbers that the model reads, and their means over the rows in use.
    covariates: Vec<String>,
    means: Vec<f64>,
    nested: BTreeMap<usize, Nesting>,
}

/// A factor that the formula has only within others, as `b` in `a/b`.
#[derive(Debug, Clone)]
struct Nesting {
    parents: Vec<usize>,
    /// For each combination of the parents' levels, the factor's levels that occur in it.
    members: BTreeMap<Vec<u32>, BTreeSet<u32>>,
}

impl Grid {
    pub fn new(frame: &Frame, rows: &[usize], inputs: &[String], products: &[Vec<usize>], values: &[Values]) -> Self {
        let mean = |values: &[f64]| rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
        let (covariates, means) =
            inputs.iter().filter_map(|name| Some((name.clone(), mean(frame.numbers(name).ok()?)))).unzip();
        let codes =
            |variable: usize| if let Values::Levels(factor) = &values[variable] { Some(factor.codes()) } else { None };
        let always_with =
            |a: usize, b: usize| products.iter().all(|product| !product.contains(&a) || product.contains(&b));
        let factors: Vec<(usize, &[u32])> =
            (0..values.len()).filter_map(|variable| Some((variable, codes(variable)?))).collect();
        let mut nested = BTreeMap::new();
        for &(child, own) in &factors {
            let (parents, theirs): (Vec<usize>, Vec<&[u32]>) = factors
                .iter()
                .copied()
                .filter(|&(other, _)| always_with(child, other) && !always_with(other, child))
                .unzip();
            if !parents.is_empty() {
                let mut members = BTreeMap::<_, BTreeSet<u32>>::new();
                for &row in rows {
                    members.entry(theirs.iter().map(|codes| codes[row]).collect()).or_default().insert(own[row]);
                }
                nested.insert(child, Nesting { parents, members });
            }
        }
        Self { covariates, means, nested }
    }
}

/// lᵀβ + offset.
pub(crate) struct Marginal {
    pub coefficients: Vec<f64>,
    pub offset: f64,
}

impl DesignSpec {
    /// Each column of numbers, with the mean at which marginal means hold it.
    pub fn covariate_means(&self) -> impl Iterator<Item = (&str, f64)> {
        self.grid.covariates.iter().map(String::as_str).zip(self.grid.means.iter().copied())
    }

    pub(crate) fn covariates(&self) -> &[String] {
        &self.grid.covariates
    }

    /// The mean response under `settings`, with other factors weighted equally and other numbers at
    /// their means. A nested factor is averaged over the levels that occur.
    pub(crate) fn marginal(&self, settings: &[Setting]) -> Result<Marginal, Error> {
        self.marginal_with(settings, |_| {})
    }

    /// The effects of a term's variables taken together and averaged over all else: each level
    /// against the first, a step of 1 in each column of numbers, and differences of those differences.
    pub(crate) fn marginal_effects(&self, term: &Term) -> Result<Vec<Vec<f64>>, Error> {
        let steps = |variable: usize| match self.variables[variable].reading() {
            Reading::Numbers(columns) => columns,
            Reading::Factor(levels) => levels.len() - 1,
        };
        let effect = |mut number: usize| {
            let mut chosen = Vec::new();
            for variable in term.variables() {
                chosen.push((variable, number % steps(variable)));
                number /= steps(variable);
            }
            let mut corners = Vec::new();
            for corner in 0..1usize << chosen.len() {
                let is_high = |place: usize| corner >> place & 1;
                let (factors, numbers): (Vec<_>, Vec<_>) = chosen
                    .iter()
                    .enumerate()
                    .partition(|(_, (variable, _))| self.variables[*variable].levels().is_some());
                let settings: Vec<Setting> = factors
                    .iter()
                    .map(|&(place, &(variable, step))| Setting::Level { variable, level: is_high(place) * (step + 1) })
                    .collect();
                let set = |values: &mut [Vec<f64>]| {
                    numbers
                        .iter()
                        .for_each(|&(place, &(variable, step))| values[variable][step] = is_high(place) as f64)
                };
                let sign = if (chosen.len() - corner.count_ones() as usize).is_multiple_of(2) { 1.0 } else { -1.0 };
                corners.push((sign, self.marginal_with(&settings, set)?.coefficients));
            }
            Ok(combine(&corners, self.column_names.len()))
        };
        (0..term.variables().map(steps).product()).map(effect).collect()
    }

    /// `adjust` may change the columns of each numeric variable before they are used.
    fn marginal_with(&self, settings: &[Setting], adjust: impl Fn(&mut [Vec<f64>])) -> Result<Marginal, Error> {
        let (mut numbers, mut fixed) = (self.grid.means.clone(), vec![None; self.variables.len()]);
        for &setting in settings {
            match setting {
                Setting::Value { covariate, value } => numbers[covariate] = value,
                Setting::Level { variable, level } => {
                    fixed[variable] = Some(level as u32);
                    // `dose` may be in the model both as a factor and as a number.
                    let variable = &self.variables[variable];
                    let value = variable.levels().and_then(|levels| levels[level].parse().ok());
                    if let Some((place, value)) =
                        self.covariates().iter().position(|name| name == variable.name()).zip(value)
                    {
                        numbers[place] = value;
                    }
                }
            }
        }
        let point =
            Frame::new(self.covariates().iter().zip(numbers).map(|(name, value)| (name, Column::from(vec![value]))))?;
        let point = point.with_row_names(vec!["of marginal means".into()])?;
        let mut at_point = Vec::new();
        for variable in &self.variables {
            at_point.push(
                match variable.levels().map_or_else(|| variable.evaluate(&point, &[0]).map(Some), |_| Ok(None))? {
                    Some(Values::Numbers(columns)) => columns.iter().map(|column| column[0]).collect(),
                    _ => Vec::new(),
                },
            );
        }
        adjust(&mut at_point);
        let mut coefficients = vec![1.0; usize::from(self.intercept)];
        for term in &self.terms {
            coefficients.extend(self.term_average(term, &fixed, &at_point));
        }
        Ok(Marginal { coefficients, offset: offset_values(self, &point, &[0])?.map_or(0.0, |offset| offset[0]) })
    }

    /// The weighted sum of a term's row of X over the cells of its factors.
    fn term_average(&self, term: &Term, fixed: &[Option<u32>], numbers: &[Vec<f64>]) -> Vec<f64> {
        let level_count = |variable: usize| self.variables[variable].levels().map(|levels| levels.len() as u32);
        // Only factors in a nesting are weighted jointly. The rest average one by one.
        let in_nesting = |variable: &usize| {
            self.grid.nested.iter().any(|(child, nesting)| child == variable || nesting.parents.contains(variable))
        };
        let mut cells = vec![BTreeMap::new()];
        for variable in term.variables().filter(in_nesting) {
            let levels = fixed[variable].map_or(0..level_count(variable).unwrap_or(0), |level| level..level + 1);
            let with_level =
                |cell: &BTreeMap<usize, u32>, level| cell.clone().into_iter().chain([(variable, level)]).collect();
            cells = cells.iter().flat_map(|cell| levels.clone().map(move |level| with_level(cell, level))).collect();
        }
        let mut row = vec![0.0; term.columns().len()];
        for cell in &cells {
            let weight = |(&variable, level): (&usize, &u32)| match self.grid.nested.get(&variable) {
                _ if fixed[variable].is_some() => 1.0,
                None => 1.0 / f64::from(level_count(variable).unwrap_or(1)),
                Some(nesting) => {
                    let members =
                        nesting.members.get(&nesting.parents.iter().map(|parent| cell[parent]).collect::<Vec<_>>());
                    members.filter(|members| members.contains(level)).map_or(0.0, |members| 1.0 / members.len() as f64)
                }
            };
            let mut product = vec![cell.iter().map(weight).product::<f64>()];
            if product[0] == 0.0 {
                continue;
            }
            for part in &term.parts {
                let entry = |column| match (
                    cell.get(&part.variable).copied().or(fixed[part.variable]),
                    level_count(part.variable),
                ) {
                    (Some(level), _) => part.code(column, level),
                    (None, Some(levels)) => part.code_total() / f64::from(levels),
                    (None, None) => numbers[part.variable][column],
                };
                product = (0..part.width)
                    .map(entry)
                    .flat_map(|entry| product.iter().map(move |earlier| earlier * entry))
                    .collect();
            }
            row.iter_mut().zip(product).for_each(|(sum, entry)| *sum += entry);
        }
        row
    }
}

/// Σ weight·row, with 0 wherever the terms cancel but for rounding.
pub(crate) fn combine(rows: &[(f64, Vec<f64>)], length: usize) -> Vec<f64> {
    const CANCELLED: f64 = 1e-12;
    let entry = |place: usize| {
        let terms = || rows.iter().map(|(weight, row)| weight * row[place]);
        Some(terms().sum::<f64>())
            .filter(|sum| sum.abs() > CANCELLED * terms().map(f64::abs).sum::<f64>())
            .unwrap_or(0.0)
    };
    (0..length).map(entry).collect()
}
