//! Chromosomes laid end to end.

use std::collections::HashMap;

use eigene_io::{Extent, Variants};
use eigene_pca::Locus;

/// The share of the whole length that is left free between chromosomes.
const GAPS: f64 = 0.08;

/// A line from 0 to 1 on which each chromosome has a stretch as long as its variants reach.
#[derive(Debug, Clone, PartialEq)]
pub struct Genome {
    extents: Vec<Extent>,
    /// The number of each chromosome that has variants.
    numbers: HashMap<String, u32>,
    /// Where each stretch starts, and the share of the line that one base takes.
    starts: Vec<f64>,
    scale: f64,
}

impl Genome {
    /// For some variants of a table. Chromosomes keep the table's numbers.
    pub fn new(table: &Variants, variants: impl Iterator<Item = usize>) -> Self {
        let mut extents: Vec<Extent> =
            table.chromosomes().iter().map(|name| Extent { name: name.clone(), first: u64::MAX, last: 0 }).collect();
        for locus in variants.map(|variant| table.loci()[variant]) {
            let Extent { first, last, .. } = &mut extents[locus.chromosome as usize];
            (*first, *last) = (locus.position.min(*first), locus.position.max(*last));
        }
        Self::from_extents(extents)
    }

    /// From each chromosome's extent.
    pub fn from_extents(extents: Vec<Extent>) -> Self {
        let lengths: Vec<Option<f64>> =
            extents.iter().map(|own| own.last.checked_sub(own.first).map(|length| length as f64 + 1.0)).collect();
        let (scale, gap) =
            ((1.0 - GAPS) / lengths.iter().flatten().sum::<f64>(), GAPS / lengths.iter().flatten().count() as f64);
        let starts = lengths.iter().scan(gap / 2.0, |next, length| {
            Some(std::mem::replace(next, *next + length.map_or(0.0, |length| length * scale + gap)))
        });
        let used = extents.iter().zip(0..).filter(|(own, _)| own.first <= own.last);
        let numbers = used.map(|(own, number)| (own.name.clone(), number)).collect();
        Self { starts: starts.collect(), numbers, extents, scale }
    }

    /// What [`from_extents`](Self::from_extents) takes.
    pub fn extents(&self) -> Vec<Extent> {
        self.extents.clone()
    }

    /// Where a locus lies on the line.
    pub fn place_of(&self, locus: Locus) -> f64 {
        let chromosome = locus.chromosome as usize;
        self.starts[chromosome] + (locus.position as f64 - self.extents[chromosome].first as f64) * self.scale
    }

    /// Where a position on a named chromosome lies, if that has a stretch.
    pub fn place(&self, chromosome: &str, position: u64) -> Option<f64> {
        let chromosome = *self.numbers.get(chromosome)?;
        Some(self.place_of(Locus { chromosome, position }))
    }

    /// Each chromosome that has variants, with where its stretch starts and ends.
    pub fn stretches(&self) -> impl Iterator<Item = (&str, [f64; 2])> {
        let used = self.extents.iter().zip(0..).filter(|(own, _)| own.first <= own.last);
        used.map(|(own, chromosome)| {
            (own.name.as_str(), [own.first, own.last].map(|position| self.place_of(Locus { chromosome, position })))
        })
    }
}
