//! Thinning variants until no two near each other are in linkage disequilibrium.

use std::collections::VecDeque;

use eigene_linalg::Resources;
use eigene_linalg::genotype::{BLOCK, GenotypeBlock, GenotypeSource, Row, SourceError};
use eigene_linalg::simd::vectorized;
use rayon::prelude::*;

use crate::Locus;

/// A variant is compared with at most this many kept ones, so that a file without positions does
/// not take quadratic time. Real windows keep far fewer.
const MOST_NEIGHBOURS: usize = 2000;
/// No genome has more unlinked variants than this at every other base. Positions so dense only number the
/// variants, which are then compared with just this many before them.
const NUMBERED_NEIGHBOURS: usize = 20;
/// A chromosome is cut into pieces for the threads, each of at least this many variants and two windows.
const PIECE: usize = 4096;

/// Which variants count as near, and as linked.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pruning {
    /// The greatest distance in base pairs at which two variants are compared.
    pub window: u64,
    /// The greatest squared correlation allowed, over the samples called at both.
    pub r_squared: f64,
}

impl Default for Pruning {
    fn default() -> Self {
        Self { window: 500_000, r_squared: 0.2 }
    }
}

impl Pruning {
    /// The `candidates` that remain, in rising order. Going along each chromosome, a variant is kept
    /// unless it is linked to one already kept. This meets the condition of `plink2 --indep-pairwise`.
    pub fn apply(
        self,
        source: &dyn GenotypeSource,
        loci: &[Locus],
        candidates: &[usize],
        resources: Resources,
    ) -> Result<Vec<usize>, SourceError> {
        resources.progress.begin("pruning", candidates.len());
        let mut sorted = candidates.to_vec();
        sorted.sort_by_key(|&variant| loci[variant]);
        let mut pieces = Vec::new();
        let mut rest = &sorted[..];
        while let Some(&first) = rest.first() {
            // Measured from the last contig, so that many small ones share a piece.
            let anchor = loci[rest.get(PIECE - 1).copied().unwrap_or(first)];
            let wide = rest.partition_point(|&variant| self.reaches(loci[first], loci[variant], 2));
            let length = if anchor.chromosome == loci[first].chromosome { wide.max(PIECE) } else { PIECE };
            let piece;
            (piece, rest) = rest.split_at(length.min(rest.len()));
            pieces.push(piece);
        }
        let thin_piece = |piece: &&[usize]| -> Result<Vec<usize>, SourceError> {
            let kept = self.thin(source, loci, piece)?;
            resources.advance(piece.len())?;
            Ok(kept)
        };
        let kept: Vec<Vec<usize>> = pieces.par_iter().map(thin_piece).collect::<Result<_, _>>()?;

        // Pieces were thinned apart, so the variants around each cut are thinned once more.
        let across = |pair: &[Vec<usize>]| {
            let (Some(&last), Some(&first)) = (pair[0].last(), pair[1].first()) else { return Ok(Vec::new()) };
            let before = pair[0].iter().filter(|&&variant| self.reaches(loci[variant], loci[first], 1));
            let seam: Vec<usize> = before
                .chain(pair[1].iter().filter(|&&variant| self.reaches(loci[last], loci[variant], 1)))
                .copied()
                .collect();
            let survivors = self.thin(source, loci, &seam)?;
            Ok(seam.into_iter().filter(|variant| !survivors.contains(variant)).collect())
        };
        let dropped: Vec<Vec<usize>> = kept.par_windows(2).map(across).collect::<Result<_, SourceError>>()?;
        let dropped: std::collections::HashSet<usize> = dropped.into_iter().flatten().collect();
        let mut kept: Vec<usize> = kept.into_iter().flatten().filter(|variant| !dropped.contains(variant)).collect();
        kept.sort_unstable();
        Ok(kept)
    }

    fn reaches(self, from: Locus, to: Locus, windows: u64) -> bool {
        from.chromosome == to.chromosome && from.position.abs_diff(to.position) <= self.window.saturating_mul(windows)
    }

    /// Thins variants that are sorted by locus.
    fn thin(self, source: &dyn GenotypeSource, loci: &[Locus], variants: &[usize]) -> Result<Vec<usize>, SourceError> {
        let (mut kept, mut block) = (Vec::new(), GenotypeBlock::default());
        let (mut window, mut spare) = (VecDeque::<(Locus, Bits)>::new(), Vec::<Bits>::new());
        for batch in variants.chunks(BLOCK) {
            let mut in_file_order = batch.to_vec();
            in_file_order.sort_unstable();
            source.read(&in_file_order, &mut block)?;
            for &variant in batch {
                let is_numbering = |first: &Locus, kept: usize| {
                    kept > NUMBERED_NEIGHBOURS && first.position.abs_diff(loci[variant].position) <= 2 * kept as u64
                };
                while window.len() > MOST_NEIGHBOURS
                    || window.front().is_some_and(|(locus, _)| is_numbering(locus, window.len()))
                    || window.front().is_some_and(|(locus, _)| !self.reaches(*locus, loci[variant], 1))
                {
                    spare.extend(window.pop_front().map(|(_, bits)| bits));
                }
                let mut bits = spare.pop().unwrap_or_default();
                bits.load(block.row(in_file_order.partition_point(|&other| other < variant)));
                if window.iter().rev().any(|(_, other)| bits.is_linked(other, self.r_squared)) {
                    spare.push(bits);
                } else {
                    kept.push(variant);
                    window.push_back((loci[variant], bits));
                }
            }
        }
        Ok(kept)
    }
}

/// One variant as bit planes. Its dosage x counts the minor allele, and is 0 where missing.
#[derive(Default)]
struct Bits {
    het: Vec<u64>,
    hom_minor: Vec<u64>,
    missing: Vec<u64>,
    samples: f64,
    missing_count: f64,
    /// Σx and Σx².
    sum: f64,
    sum_sq: f64,
}

#[inline(always)]
fn count(words: impl Iterator<Item = u64>) -> f64 {
    words.map(|word| u64::from(word.count_ones())).sum::<u64>() as f64
}

impl Bits {
    fn load(&mut self, row: Row) {
        let counts = row.counts();
        let flip = counts.hom_alt > counts.hom_ref;
        let (first, second) = row.words().split_at(row.words().len() / 2);
        for plane in [&mut self.het, &mut self.hom_minor, &mut self.missing] {
            plane.resize(first.len(), 0);
        }
        let samples = (counts.called() + counts.missing) as usize;
        vectorized(
            #[inline(always)]
            || {
                let planes = self.het.iter_mut().zip(&mut self.hom_minor).zip(&mut self.missing);
                for (((het, hom_minor), missing), (&a, &b)) in planes.zip(first.iter().zip(second)) {
                    let (low, high) = Row::bit_planes(a, b);
                    (*het, *hom_minor, *missing) = (low & !high, !low & if flip { !high } else { high }, low & high);
                }
            },
        );
        // Padding reads as the reference genotype, which must not count as minor.
        for sample in (samples..32 * row.words().len()).filter(|_| flip) {
            self.hom_minor[sample / 32 % first.len()] &= !(1 << (2 * (sample % 32) + sample / 32 / first.len()));
        }
        let (het, hom_minor) = (f64::from(counts.het), f64::from(counts.hom_alt.min(counts.hom_ref)));
        (self.samples, self.missing_count) = (samples as f64, f64::from(counts.missing));
        (self.sum, self.sum_sq) = (het + 2.0 * hom_minor, het + 4.0 * hom_minor);
    }

    fn is_linked(&self, other: &Bits, limit: f64) -> bool {
        let products = self.sum_of_products(other);
        // Each variant loses some of its sums at the other's missing calls. Bounding that loss
        // settles nearly every pair without counting it.
        let fewest = self.samples - self.missing_count - other.missing_count;
        let [(least_x, variation_x), (least_y, variation_y)] =
            [self.bounds(other.missing_count, fewest), other.bounds(self.missing_count, fewest)];
        let covariation =
            f64::max(products - least_x * least_y / self.samples, self.sum * other.sum / fewest - products);
        if fewest > 0.0 && covariation * covariation <= limit * variation_x * variation_y {
            return false;
        }
        let both_missing = vectorized(
            #[inline(always)]
            || count(self.missing.iter().zip(&other.missing).map(|(a, b)| a & b)),
        );
        let n = fewest + both_missing;
        let [(x, xx), (y, yy)] = [self.sums_where_called(other), other.sums_where_called(self)];
        let variation = (n * xx - x * x) * (n * yy - y * y);
        variation > 0.0 && (n * products - x * y).powi(2) > limit * variation
    }

    /// The least that Σx and Σ(x − x̄)² can be once `lost` samples go and at least `fewest` remain.
    fn bounds(&self, lost: f64, fewest: f64) -> (f64, f64) {
        let homs_lost = lost.min((self.sum_sq - self.sum) / 2.0);
        let (sum, sum_sq) = (self.sum - lost - homs_lost, self.sum_sq - lost - 3.0 * homs_lost);
        (sum.max(0.0), (sum_sq - self.sum * self.sum / fewest).max(0.0))
    }

    /// Σxy, from Σ(x − y)² = (calls that differ by one) + 4·(calls that differ by two).
    fn sum_of_products(&self, other: &Bits) -> f64 {
        let (by_one, by_two) = vectorized(
            #[inline(always)]
            || {
                let words = self.het.iter().zip(&self.hom_minor).zip(other.het.iter().zip(&other.hom_minor));
                words.fold((0u64, 0u64), |(by_one, by_two), ((het_x, hom_x), (het_y, hom_y))| {
                    (
                        by_one + u64::from((het_x ^ het_y).count_ones()),
                        by_two + u64::from(((hom_x ^ hom_y) & !(het_x | het_y)).count_ones()),
                    )
                })
            },
        );
        (self.sum_sq + other.sum_sq - (by_one + 4 * by_two) as f64) / 2.0
    }

    /// Σx and Σx² over the samples that `other` has calls for.
    fn sums_where_called(&self, other: &Bits) -> (f64, f64) {
        let [het, hom] = [&self.het, &self.hom_minor].map(|plane| {
            vectorized(
                #[inline(always)]
                || count(plane.iter().zip(&other.missing).map(|(a, b)| a & b)),
            )
        });
        (self.sum - het - 2.0 * hom, self.sum_sq - het - 4.0 * hom)
    }
}
