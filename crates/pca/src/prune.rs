//! Thinning variants until no two near each other are in linkage disequilibrium.

use std::collections::VecDeque;

use eigene_linalg::Resources;
use eigene_linalg::genotype::{BLOCK, BitPlanes, GenotypeBlock, GenotypeSource, SourceError};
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
        let (mut window, mut spare) = (VecDeque::<(Locus, BitPlanes)>::new(), Vec::<BitPlanes>::new());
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
