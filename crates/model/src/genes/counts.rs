//! Read counts: which genes to keep, and how deep each sample is.

use eigene_linalg::dense::{add_scaled, product};
use eigene_linalg::{Mat, OrderedQr, RowMatrix};
use rayon::prelude::*;

use super::kind::ValueKind;
use crate::design::Design;
use crate::error::Error;
use crate::quantile::{mean, quantile};

/// A gene needs this many reads, at the median depth, in as many samples as the smallest group has…
const LEAST_COUNT: f64 = 10.0;
/// …and this many in all.
const LEAST_TOTAL: f64 = 15.0;
/// Of a group's samples beyond the first ten, this share is asked for.
const LARGE_GROUP: (f64, f64) = (10.0, 0.7);
/// TMM trims this share from each end of the log ratios, and this share of the mean log abundances.
const TRIM: [f64; 2] = [0.3, 0.05];

fn column_sums(counts: &RowMatrix) -> Result<Vec<f64>, Error> {
    let mut sums = vec![0.0; counts.ncols()];
    counts.rows().for_each(|row| add_scaled(&mut sums, 1.0, row));
    sums.iter().position(|&sum| sum == 0.0).map_or(Ok(sums), |sample| Err(Error::EmptySample(sample)))
}

/// The rule of Chen, Lun and Smyth (2016), as in edgeR's `filterByExpr`.
pub(super) struct Filter {
    sizes: Vec<f64>,
    least_per_million: f64,
    least_samples: f64,
}

impl Filter {
    pub fn new(counts: &RowMatrix, design: Option<&Design>) -> Result<Self, Error> {
        let sizes = column_sums(counts)?;
        // The inverse of the highest leverage is the size of the smallest group, and has a meaning without groups.
        let smallest_group = design.map_or(sizes.len() as f64, |design| {
            let x = design.matrix();
            let x = Mat::from_fn(x.nrows(), x.ncols() + 1, |i, j| if j == 0 { 1.0 } else { x[(i, j - 1)] });
            let qr = OrderedQr::new(x.as_ref());
            let q =
                product(eigene_linalg::dense::select_columns(x.as_ref(), qr.kept()).as_ref(), qr.r_inverse().as_ref());
            q.row_iter().map(|row| row.squared_norm_l2()).fold(0.0, f64::max).recip()
        });
        let least_samples =
            smallest_group.min(LARGE_GROUP.0) + (smallest_group - LARGE_GROUP.0).max(0.0) * LARGE_GROUP.1;
        Ok(Self {
            least_per_million: LEAST_COUNT / quantile(&mut sizes.clone(), 0.5) * 1e6,
            least_samples: least_samples - 1e-9,
            sizes,
        })
    }

    pub fn keeps(&self, counts: &[f64]) -> bool {
        // A count of exactly 10 in the median sample passes, whatever the rounding.
        let least = self.least_per_million * 1e-6 * (1.0 - 1e-14);
        let expressed = counts.iter().zip(&self.sizes).filter(|(count, size)| **count >= least * **size).count();
        expressed as f64 >= self.least_samples && counts.iter().sum::<f64>() >= LEAST_TOTAL
    }
}

/// The sequencing depth of each sample.
#[derive(Debug, Clone)]
pub struct Libraries {
    /// The counts in the kept genes.
    pub sizes: Vec<f64>,
    /// The TMM factors, whose geometric mean is 1.
    pub factors: Vec<f64>,
    /// What later samples can be normalised against.
    pub reference: Reference,
}

impl Libraries {
    /// Size times factor.
    pub fn effective_sizes(&self) -> Vec<f64> {
        self.sizes.iter().zip(&self.factors).map(|(size, factor)| size * factor).collect()
    }
}

/// The sample that the others' depths are measured against.
#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    /// Its count in each kept gene.
    pub counts: Vec<f64>,
    /// What its factors are divided by, so that those of the first samples have a geometric mean of 1.
    pub divisor: f64,
}

/// Replaces counts by log₂ counts per million, at depths from TMM (Robinson and Oshlack 2010).
pub(super) fn normalize(counts: &mut RowMatrix) -> Result<Libraries, Error> {
    let sizes = column_sums(counts)?;
    let mut upper_quartiles = counts.map_columns(|sample, column| quantile(column, 0.75) / sizes[sample]);
    let centre = mean(&upper_quartiles);
    let mut distances: Vec<f64> = upper_quartiles.iter().map(|quartile| (quartile - centre).abs()).collect();
    if quantile(&mut upper_quartiles, 0.5) == 0.0 {
        distances = counts.map_columns(|_, column| -column.iter().map(|count| count.sqrt()).sum::<f64>());
    }
    let typical = (0..sizes.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0);
    let mut reference = Reference { counts: counts.rows().map(|row| row[typical]).collect(), divisor: 1.0 };
    let mut factors = reference.factors(counts, &sizes);
    reference.divisor = mean(&factors.iter().map(|factor| factor.ln()).collect::<Vec<_>>()).exp();
    factors.iter_mut().for_each(|factor| *factor /= reference.divisor);
    let libraries = Libraries { sizes, factors, reference };
    to_log_cpm(counts, &libraries.effective_sizes());
    Ok(libraries)
}

/// log₂((count + ½)/(size + 1)·10⁶), as voom defines it.
fn to_log_cpm(counts: &mut RowMatrix, sizes: &[f64]) {
    let scales: Vec<f64> = sizes.iter().map(|size| 1e6 / (size + 1.0)).collect();
    counts.par_rows_mut().for_each(|row| {
        row.iter_mut().zip(&scales).for_each(|(count, scale)| *count = ((*count + 0.5) * scale).log2())
    });
}

impl Reference {
    /// Replaces the counts of new samples by log₂ counts per million on the scale of the first ones.
    /// Row i of `counts` is kept gene `genes[i]`. Each sample is treated on its own.
    pub fn apply(&self, counts: &mut RowMatrix, genes: &[usize]) -> Result<(), Error> {
        ValueKind::Counts.transform(counts)?;
        let shared = Self { counts: genes.iter().map(|&gene| self.counts[gene]).collect(), divisor: self.divisor };
        let sizes = counts.map_columns(|_, column| column.iter().filter(|count| !count.is_nan()).sum::<f64>());
        if let Some(sample) = sizes.iter().position(|&size| size == 0.0) {
            return Err(Error::EmptySample(sample));
        }
        // Absent genes would have held their usual share of the reads.
        let whole = self.counts.iter().sum::<f64>() / shared.counts.iter().sum::<f64>();
        let effective: Vec<f64> =
            shared.factors(counts, &sizes).iter().zip(&sizes).map(|(factor, size)| factor * size * whole).collect();
        to_log_cpm(counts, &effective);
        Ok(())
    }

    fn factors(&self, counts: &RowMatrix, sizes: &[f64]) -> Vec<f64> {
        let size: f64 = self.counts.iter().sum();
        let theirs: Vec<[f64; 3]> = self
            .counts
            .iter()
            .map(|count| [count / size, (count / size).log2(), (size - count) / size / count])
            .collect();
        counts.map_columns(|sample, column| {
            let size = sizes[sample];
            let [mut ratios, mut abundances, mut variances] = [(); 3].map(|()| Vec::with_capacity(column.len()));
            for (&count, &[share, log_share, variance]) in
                column.iter().zip(&theirs).filter(|(count, theirs)| **count > 0.0 && theirs[0] > 0.0)
            {
                ratios.push((count / size / share).log2());
                abundances.push((count / size).log2() + log_share);
                variances.push((size - count) / size / count + variance);
            }
            let (central_ratios, central_abundances) = (central(&ratios, TRIM[0]), central(&abundances, TRIM[1]));
            let kept = (0..ratios.len()).filter(|&gene| {
                central_ratios.contains(&ratios[gene]) && central_abundances.contains(&abundances[gene])
            });
            let (sum, weight) = kept.fold((0.0, 0.0), |(sum, weight), gene| {
                (sum + ratios[gene] / variances[gene], weight + 1.0 / variances[gene])
            });
            Some(sum / weight).filter(|mean: &f64| mean.is_finite()).unwrap_or(0.0).exp2() / self.divisor
        })
    }
}

/// The values whose rank is not in the `trim` share at either end. Tied values go by their mean rank.
fn central(values: &[f64], trim: f64) -> std::ops::RangeInclusive<f64> {
    if values.is_empty() {
        return 0.0..=0.0;
    }
    let (mut scratch, cut) = (values.to_vec(), (values.len() as f64 * trim) as usize);
    let mut end = |sign: f64| {
        let place = if sign > 0.0 { cut } else { values.len() - 1 - cut };
        let edge = sign * *scratch.select_nth_unstable_by(place, f64::total_cmp).1;
        let (outside, tied) = values.iter().fold((0, 0), |(outside, tied), x| {
            (outside + usize::from(sign * x < edge), tied + usize::from(sign * x == edge))
        });
        sign * if 2 * outside + tied > 2 * cut { edge } else { edge.next_up() }
    };
    end(1.0)..=end(-1.0)
}
