//! What is kept of a scan once its rows are written.

use super::association::{Association, Note};
use super::bins::Bins;
use crate::distribution::FisherF;
use crate::p_value::PValue;

/// The usual threshold of significance in a scan of the genome.
pub const GENOME_WIDE: f64 = 5e-8;
/// Results above this −log₁₀ p are kept one by one, and the others only counted.
const KEPT_FROM: f64 = 4.0;
const BINS: usize = 4000;
/// A significant variant this near to a stronger one belongs to its locus.
const LOCUS_REACH: u64 = 500_000;

/// A variant with a small p-value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// Its place among the variants.
    pub variant: usize,
    /// Its result.
    pub association: Association,
}

/// A summary of one trait's results. Summaries of the parts of a scan add up to that of the whole.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Summary {
    /// Variants with a p-value.
    pub tested: usize,
    /// Variants without one.
    pub untested: usize,
    /// Variants that got Firth's test.
    pub firth: usize,
    /// The results with p below 0.0001, in the order of the variants.
    pub hits: Vec<Hit>,
    /// How many of the others fall in each step of 0.001 in −log₁₀ p.
    pub histogram: Bins,
    /// For each of [`COLUMNS`](Self::COLUMNS) stretches of the genome, a bit for each step of 1/16
    /// in −log₁₀ p at which it has one of the others.
    pub skyline: Bins,
}

impl Summary {
    /// The stretches of the skyline.
    pub const COLUMNS: usize = 1000;

    /// Adds a result. `place` is how far along the genome it lies, from 0 to 1.
    pub fn add(&mut self, variant: usize, place: f64, association: &Association) {
        if association.p_value.is_missing() {
            self.untested += 1;
            return;
        }
        self.tested += 1;
        self.firth += usize::from(association.note.is_some_and(Note::is_firth));
        let height = association.p_value.minus_log10() / KEPT_FROM;
        if height >= 1.0 {
            return self.hits.push(Hit { variant, association: *association });
        }
        let column = ((place * Self::COLUMNS as f64) as usize).min(Self::COLUMNS - 1);
        self.histogram.open(BINS)[(height * BINS as f64) as usize] += 1;
        self.skyline.open(Self::COLUMNS)[column] |= 1 << (height * 64.0) as u32;
    }

    /// Makes it take less memory, once no more is to be added.
    pub fn pack(&mut self) {
        self.histogram.pack();
        self.skyline.pack();
    }

    /// Adds the summary of later variants.
    pub fn join(&mut self, later: Summary) {
        self.tested += later.tested;
        self.untested += later.untested;
        self.firth += later.firth;
        self.hits.extend(later.hits);
        for (count, more) in self.histogram.open(BINS).iter_mut().zip(&*later.histogram.values()) {
            *count = count.saturating_add(*more);
        }
        for (bits, more) in self.skyline.open(Self::COLUMNS).iter_mut().zip(&*later.skyline.values()) {
            *bits |= more;
        }
        self.pack();
    }

    /// The place along the genome and −log₁₀ p of each filled cell of the skyline.
    pub fn skyline_points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.skyline.values().into_owned().into_iter().enumerate().flat_map(|(column, bits)| {
            let point = move |level: u32| {
                ((column as f64 + 0.5) / Self::COLUMNS as f64, (f64::from(level) + 0.5) / 64.0 * KEPT_FROM)
            };
            (0..64).filter(move |level| bits >> level & 1 == 1).map(point)
        })
    }

    /// −log₁₀ p from the largest down, each with how many variants share it.
    fn descending(&self) -> Vec<(f64, usize)> {
        let mut heights: Vec<(f64, usize)> =
            self.hits.iter().map(|hit| (hit.association.p_value.minus_log10(), 1)).collect();
        heights.sort_by(|a, b| b.0.total_cmp(&a.0));
        let histogram = self.histogram.values();
        let bins = histogram.iter().enumerate().rev().filter(|(_, count)| **count > 0);
        heights.extend(bins.map(|(bin, &count)| ((bin as f64 + 0.5) / BINS as f64 * KEPT_FROM, count as usize)));
        heights
    }

    /// How many variants λ and the QQ plot rest on.
    pub fn plotted(&self) -> usize {
        self.descending().iter().map(|(_, count)| count).sum()
    }

    /// The expected and the observed −log₁₀ p, from the largest down.
    pub fn quantiles(&self) -> Vec<(f64, f64)> {
        let (total, mut before) = (self.plotted() as f64, 0.0);
        let pair = |(height, count): (f64, usize)| {
            before += count as f64;
            (-((before - count as f64 / 2.0) / total).log10(), height)
        };
        self.descending().into_iter().map(pair).collect()
    }

    /// λ: the median χ² over that under the null (Devlin and Roeder 1999), to about three digits.
    pub fn inflation(&self) -> Option<f64> {
        let (quantiles, half) = (self.quantiles(), 2f64.log10());
        let after = quantiles.partition_point(|&(expected, _)| expected > half).min(quantiles.len().checked_sub(1)?);
        let ((x0, y0), (x1, y1)) = (quantiles[after.saturating_sub(1)], quantiles[after]);
        let median = if x0 > x1 { y0 + (y1 - y0) * ((x0 - half) / (x0 - x1)).min(1.0) } else { y1 };
        let chi_square =
            |height: f64| FisherF::new(1.0, f64::INFINITY).upper_quantile(-height * std::f64::consts::LN_10);
        Some(chi_square(median) / chi_square(half))
    }

    /// The strongest variant of each locus below `threshold`, strongest first. A locus is a run of
    /// such variants no more than 500 kb apart. `locate` gives a variant's chromosome and position.
    pub fn leads(&self, threshold: PValue, locate: impl Fn(usize) -> (u32, u64)) -> Vec<Hit> {
        let mut significant: Vec<&Hit> = self.hits.iter().filter(|hit| hit.association.p_value < threshold).collect();
        significant.sort_by_key(|hit| locate(hit.variant));
        let is_near = |a: &&Hit, b: &&Hit| {
            locate(a.variant).0 == locate(b.variant).0 && locate(b.variant).1 - locate(a.variant).1 <= LOCUS_REACH
        };
        let by_p = |a: &Hit, b: &Hit| a.association.p_value.ln().total_cmp(&b.association.p_value.ln());
        let mut leads: Vec<Hit> =
            significant.chunk_by(is_near).filter_map(|locus| locus.iter().map(|hit| **hit).min_by(by_p)).collect();
        leads.sort_by(by_p);
        leads
    }
}
