//! Turning one number into several columns: polynomials and natural splines.

use std::sync::Arc;

use eigene_linalg::{Mat, OrderedQr};

use super::numeric::{Compiler, Numeric, power};
use crate::error::Error;
use crate::formula::{Expression, Kind};
use crate::quantile::quantile;

/// More than this many columns for one variable is a slip of the hand.
const MOST_COLUMNS: f64 = 200.0;

/// The functions of a variable that enter the design.
#[derive(Debug, Clone)]
pub(crate) enum Basis {
    Itself,
    Powers(usize),
    Orthogonal(Vec<Recurrence>),
    Spline(NaturalSpline),
}

/// pₖ₊₁ = ((x − centre)·pₖ − normₖ·pₖ₋₁) / normₖ₊₁, with polynomials of unit length on the data.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Recurrence {
    centre: f64,
    norm: f64,
    next_norm: f64,
}

impl Basis {
    /// The variable inside `part`, and the basis that `part` asks for.
    pub fn compile(compiler: Compiler, part: &Expression) -> Result<(Numeric, Self), Error> {
        let fail = |message: &str| Err(compiler.formula.error_at(part, message));
        let whole = |argument: Option<&Expression>| match argument.map(|value| (value, &value.kind)) {
            None => Ok(1),
            Some((_, &Kind::Number(value))) if value.fract() == 0.0 && (1.0..=MOST_COLUMNS).contains(&value) => {
                Ok(value as usize)
            }
            Some((value, _)) => {
                Err(compiler.formula.error_at(value, format!("expected a whole number from 1 to {MOST_COLUMNS}")))
            }
        };
        match &part.kind {
            Kind::Call { function, arguments } if function == "poly" => {
                let (x, [degree, raw]) = compiler.bind(part, arguments, ["degree", "raw"])?;
                let (x, degree) = (compiler.numeric(x)?, whole(degree)?);
                if compiler.flag(raw, false)? {
                    return Ok((x, Self::Powers(degree)));
                }
                let values = compiler.finite_values(&x)?;
                let mut distinct = std::collections::HashSet::new();
                if !values.iter().any(|value| distinct.insert(value.to_bits()) && distinct.len() > degree) {
                    return fail("the degree must be less than the number of distinct values");
                }
                Ok((x, Self::Orthogonal(learn_recurrence(&values, degree))))
            }
            Kind::Call { function, arguments } if function == "ns" => {
                let (x, [df, knots, boundary]) = compiler.bind(part, arguments, ["df", "knots", "Boundary.knots"])?;
                let (x, df) = (compiler.numeric(x)?, whole(df)?);
                let mut values = compiler.finite_values(&x)?;
                let range = || Ok(vec![quantile(&mut values, 0.0), quantile(&mut values, 1.0)]);
                let [low, high] = boundary.map_or_else(range, |given| compiler.constants(given))?[..] else {
                    return fail("Boundary.knots must be two numbers");
                };
                values.retain(|value| (low..=high).contains(value));
                let even = || Ok((1..df).map(|k| quantile(&mut values, k as f64 / df as f64)).collect());
                let mut knots = knots.map_or_else(even, |given| compiler.constants(given))?;
                knots.sort_by(f64::total_cmp);
                if !(low < high
                    && knots.iter().all(|&knot| low < knot && knot < high)
                    && knots.len() as f64 <= MOST_COLUMNS)
                {
                    return fail(
                        "the knots must lie strictly between the ends; with many tied values, lower df or give knots",
                    );
                }
                Ok((x, Self::Spline(NaturalSpline::new(low, &knots, high))))
            }
            _ => Ok((compiler.numeric(part)?, Self::Itself)),
        }
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Itself => 1,
            Self::Powers(degree) => *degree,
            Self::Orthogonal(steps) => steps.len(),
            Self::Spline(spline) => spline.natural.nrows(),
        }
    }

    pub fn expand(&self, x: Arc<Vec<f64>>) -> Vec<Arc<Vec<f64>>> {
        let columns: Vec<Vec<f64>> = match self {
            Self::Itself => return vec![x],
            Self::Powers(degree) => (1..=*degree).map(|k| x.iter().map(|&x| power(x, k as f64)).collect()).collect(),
            Self::Orthogonal(steps) => {
                let mut polynomials = Polynomials::new(&x, steps[0].norm);
                steps
                    .iter()
                    .map(|step| polynomials.advance(step.centre, step.norm, |_| step.next_norm).0.to_vec())
                    .collect()
            }
            Self::Spline(spline) => spline.columns(&x),
        };
        columns.into_iter().map(Arc::new).collect()
    }
}

/// The last two orthonormal polynomials at each x.
struct Polynomials<'a> {
    x: &'a [f64],
    previous: Vec<f64>,
    current: Vec<f64>,
}

impl<'a> Polynomials<'a> {
    fn new(x: &'a [f64], first_norm: f64) -> Self {
        Self { x, previous: vec![0.0; x.len()], current: vec![1.0 / first_norm; x.len()] }
    }

    fn advance(&mut self, centre: f64, norm: f64, next_norm: impl Fn(&[f64]) -> f64) -> (&[f64], f64) {
        for ((next, current), x) in self.previous.iter_mut().zip(&self.current).zip(self.x) {
            *next = (x - centre) * current - norm * *next;
        }
        std::mem::swap(&mut self.previous, &mut self.current);
        let next_norm = next_norm(&self.current);
        self.current.iter_mut().for_each(|value| *value /= next_norm);
        (&self.current, next_norm)
    }
}

/// Stieltjes's procedure (Forsythe 1957), which gives the columns of R's `poly`.
fn learn_recurrence(x: &[f64], degree: usize) -> Vec<Recurrence> {
    let mut norm = (x.len() as f64).sqrt();
    let mut polynomials = Polynomials::new(x, norm);
    let mut step = |_| {
        let centre = x[0] + x.iter().zip(&polynomials.current).map(|(value, p)| (value - x[0]) * p * p).sum::<f64>();
        let (_, next_norm) = polynomials.advance(centre, norm, |p| eigene_linalg::dense::dot(p, p).sqrt());
        Recurrence { centre, norm: std::mem::replace(&mut norm, next_norm), next_norm }
    };
    (0..degree).map(&mut step).collect()
}

/// Cubic splines that are straight beyond their end knots, in the basis of R's `ns`.
#[derive(Debug, Clone)]
pub(crate) struct NaturalSpline {
    /// The inner knots between four copies of each end.
    knots: Vec<f64>,
    /// A row for each natural spline: its weights on the B-splines after the first.
    natural: Mat<f64>,
}

impl NaturalSpline {
    pub fn new(low: f64, inner: &[f64], high: f64) -> Self {
        let mut spline = Self { knots: [&[low; 4], inner, &[high; 4]].concat(), natural: Mat::new() };
        let curvatures = [low, high].map(|end| spline.b_splines(end, 2));
        let constraints = Mat::from_fn(inner.len() + 3, 2, |i, j| curvatures[j][i + 1]);
        spline.natural = OrderedQr::complement(constraints.as_ref());
        spline
    }

    /// The given derivative of each cubic B-spline at x, by de Boor's recurrences.
    fn b_splines(&self, x: f64, derivative: usize) -> Vec<f64> {
        let t = &self.knots;
        let interval = t.partition_point(|&knot| knot <= x).clamp(4, t.len() - 4) - 1;
        let mut values = vec![0.0; t.len()];
        values[interval] = 1.0;
        for degree in 1..=3 {
            for i in interval - degree..=interval {
                let part = |j: usize| if values[j] == 0.0 { 0.0 } else { values[j] / (t[j + degree] - t[j]) };
                values[i] = if degree + derivative > 3 {
                    degree as f64 * (part(i) - part(i + 1))
                } else {
                    (x - t[i]) * part(i) + (t[i + degree + 1] - x) * part(i + 1)
                };
            }
        }
        values.truncate(t.len() - 4);
        values
    }

    pub fn columns(&self, x: &[f64]) -> Vec<Vec<f64>> {
        let mut columns = vec![Vec::with_capacity(x.len()); self.natural.nrows()];
        for &x in x {
            let inside = x.clamp(self.knots[0], self.knots[self.knots.len() - 1]);
            let mut values = self.b_splines(inside, 0);
            if x != inside {
                values
                    .iter_mut()
                    .zip(self.b_splines(inside, 1))
                    .for_each(|(value, slope)| *value += slope * (x - inside));
            }
            for (column, weights) in columns.iter_mut().zip(self.natural.row_iter()) {
                column.push(weights.iter().zip(&values[1..]).map(|(weight, value)| weight * value).sum());
            }
        }
        columns
    }
}
