//! A QR decomposition that leaves out dependent columns in order.

use faer::{Mat, MatRef};

use crate::dense::{column_mut, dot, solve_upper};

/// A column is aliased when what the earlier columns leave of it is below this share of the terms
/// that cancelled to leave it. Values saved with twelve digits stay below it, and the tenth power
/// in NIST's Filip problem, which is a true column, stays above.
const ALIAS_TOLERANCE: f64 = 1e-11;
/// Terms of an alias below this share of the whole are rounding noise.
const NOISE_SHARE: f64 = 1e-8;
/// How far, relative to its terms, a linear function may miss the row space and count as inside.
const ESTIMABLE_TOLERANCE: f64 = 1e-6;

/// X = Q·R over the columns of X that do not depend on the columns before them.
///
/// Of two dependent columns the later one goes, as in R's `lm`. The test does not depend on the
/// scale of any column.
#[derive(Debug, Clone)]
pub struct OrderedQr {
    kept: Vec<usize>,
    aliases: Vec<Alias>,
    r: Mat<f64>,
    effects: Mat<f64>,
}

/// A column that is a combination of earlier ones.
#[derive(Debug, Clone, PartialEq)]
pub struct Alias {
    /// The dependent column.
    pub column: usize,
    /// The kept columns it is made of, each with its multiplier. Empty for a column of zeros.
    pub combination: Vec<(usize, f64)>,
}

impl OrderedQr {
    /// Decomposes X.
    pub fn new(x: MatRef<f64>) -> Self {
        Self::with_responses(x, 0)
    }

    /// Decomposes X from [X Y], where Y is the last `responses` columns, and keeps QᵀY.
    pub fn with_responses(augmented: MatRef<f64>, responses: usize) -> Self {
        let mut a = augmented.to_owned();
        let columns = a.ncols() - responses;
        let norms: Vec<f64> = (0..columns).map(|j| a.col(j).norm_l2()).collect();
        let (mut kept, mut aliases) = (Vec::new(), Vec::new());
        let size = columns.min(a.nrows());
        let mut r = Mat::zeros(size, size);
        for j in 0..columns {
            let rank = kept.len();
            let mut multipliers = a.col_as_slice(j)[..rank].to_vec();
            solve_upper(r.submatrix(0, 0, rank, rank), column_mut(&mut multipliers));
            let sizes = || kept.iter().zip(&multipliers).map(|(&k, c): (&usize, &f64)| c.abs() * norms[k]);
            let cancelled = norms[j] + sizes().sum::<f64>();
            if a.col(j).get(rank..).norm_l2() > ALIAS_TOLERANCE * cancelled {
                reflect(&mut a, rank, j);
                r.col_as_slice_mut(rank)[..=rank].copy_from_slice(&a.col_as_slice(j)[..=rank]);
                kept.push(j);
            } else {
                let terms = kept.iter().copied().zip(multipliers.iter().copied()).zip(sizes());
                let combination =
                    terms.filter(|(_, size)| *size > NOISE_SHARE * norms[j]).map(|(term, _)| term).collect();
                aliases.push(Alias { column: j, combination });
            }
        }
        let rank = kept.len();
        r.truncate(rank, rank);
        Self { kept, aliases, r, effects: a.submatrix(0, columns, rank, responses).to_owned() }
    }

    /// Orthonormal rows that span what is orthogonal to the columns of X, which must be independent:
    /// the last rows of Qᵀ.
    pub fn complement(x: MatRef<f64>) -> Mat<f64> {
        let (rows, columns) = x.shape();
        let mut a =
            Mat::from_fn(
                rows,
                columns + rows,
                |i, j| if j < columns { x[(i, j)] } else { f64::from(i + columns == j) },
            );
        (0..columns).for_each(|j| reflect(&mut a, j, j));
        a.submatrix(columns, columns, rows - columns, rows).to_owned()
    }

    /// The number of independent columns.
    pub fn rank(&self) -> usize {
        self.kept.len()
    }

    /// The independent columns, in rising order.
    pub fn kept(&self) -> &[usize] {
        &self.kept
    }

    /// The other columns.
    pub fn aliases(&self) -> &[Alias] {
        &self.aliases
    }

    /// R: upper triangular, with a row and a column for each kept column.
    pub fn r(&self) -> MatRef<'_, f64> {
        self.r.as_ref()
    }

    /// R⁻¹, so that (XᵀX)⁻¹ = R⁻¹R⁻ᵀ over the kept columns.
    pub fn r_inverse(&self) -> Mat<f64> {
        let mut inverse = Mat::identity(self.rank(), self.rank());
        solve_upper(self.r(), inverse.as_mut());
        inverse
    }

    /// QᵀY: a row for each kept column, a column for each response.
    pub fn effects(&self) -> MatRef<'_, f64> {
        self.effects.as_ref()
    }

    /// The first alias that keeps lᵀβ from being estimable, if any. `l` has an entry for each column of X.
    pub fn obstacle_to(&self, l: &[f64]) -> Option<&Alias> {
        self.aliases.iter().find(|alias| {
            let terms = || alias.combination.iter().map(|&(k, c)| c * l[k]).chain([-l[alias.column]]);
            terms().sum::<f64>().abs() > ESTIMABLE_TOLERANCE * terms().map(f64::abs).sum::<f64>()
        })
    }
}

/// Zeroes `column` below `row` with a Householder reflection, which the later columns also get.
/// Trailing zeros are skipped, so input that is already triangular costs little.
fn reflect(a: &mut Mat<f64>, row: usize, column: usize) {
    let end = a.col_as_slice(column).iter().rposition(|&x| x != 0.0).map_or(row, |last| last + 1);
    if end <= row + 1 {
        return;
    }
    let norm = a.col(column).get(row..end).norm_l2().copysign(a[(row, column)]);
    let mut normal: Vec<f64> = a.col_as_slice(column)[row..end].iter().map(|x| x / norm).collect();
    normal[0] += 1.0;
    for later in column + 1..a.ncols() {
        let values = &mut a.col_as_slice_mut(later)[row..end];
        let factor = dot(&normal, values) / normal[0];
        values.iter_mut().zip(&normal).for_each(|(value, n)| *value -= factor * n);
    }
    a[(row, column)] = -norm;
}
