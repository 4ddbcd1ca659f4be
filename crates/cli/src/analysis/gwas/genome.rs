//! Chromosomes laid end to end.

use eigene_io::Variants;
use eigene_pca::Locus;

/// The share of the whole length that is left free between chromosomes.
const GAPS: f64 = 0.08;

/// A line from 0 to 1 on which each chromosome has a stretch as long as its variants reach.
#[derive(Debug, Clone, PartialEq)]
pub struct Genome {
    extents: Vec<(String, [u64; 2])>,
    /// Where each stretch starts, and the share of the line that one base takes.
    starts: Vec<f64>,
    scale: f64,
}

impl Genome {
    /// For some variants of a table. Chromosomes keep the table's numbers.
    pub fn new(table: &Variants, variants: impl Iterator<Item = usize>) -> Self {
        let mut extents: Vec<(String, [u64; 2])> =
            table.chromosomes().iter().map(|name| (name.clone(), [u64::MAX, 0])).collect();
        for locus in variants.map(|variant| table.loci()[variant]) {
            let [first, last] = &mut extents[locus.chromosome as usize].1;
            (*first, *last) = (locus.position.min(*first), locus.position.max(*last));
        }
        Self::from_extents(extents)
    }

    /// From each chromosome's name and its first and last position. One that ends before it starts has no variants.
    pub fn from_extents(extents: Vec<(String, [u64; 2])>) -> Self {
        let lengths: Vec<Option<f64>> = extents
            .iter()
            .map(|(_, [first, last])| last.checked_sub(*first).map(|length| length as f64 + 1.0))
            .collect();
        let (scale, gap) =
            ((1.0 - GAPS) / lengths.iter().flatten().sum::<f64>(), GAPS / lengths.iter().flatten().count() as f64);
        let starts = lengths.iter().scan(gap / 2.0, |next, length| {
            Some(std::mem::replace(next, *next + length.map_or(0.0, |length| length * scale + gap)))
        });
        Self { starts: starts.collect(), extents, scale }
    }

    /// What [`from_extents`](Self::from_extents) takes.
    pub fn extents(&self) -> Vec<(String, [u64; 2])> {
        self.extents.clone()
    }

    /// Where a locus lies on the line.
    pub fn place_of(&self, locus: Locus) -> f64 {
        let (start, (_, [first, _])) =
            (self.starts[locus.chromosome as usize], &self.extents[locus.chromosome as usize]);
        start + (locus.position as f64 - *first as f64) * self.scale
    }

    /// Where a position on a named chromosome lies, if that has a stretch.
    pub fn place(&self, chromosome: &str, position: u64) -> Option<f64> {
        let chromosome =
            self.extents.iter().position(|(name, [first, last])| name == chromosome && first <= last)? as u32;
        Some(self.place_of(Locus { chromosome, position }))
    }

    /// Each chromosome that has variants, with where its stretch starts and ends.
    pub fn stretches(&self) -> impl Iterator<Item = (&str, [f64; 2])> {
        let used = self.extents.iter().zip(0..).filter(|((_, [first, last]), _)| first <= last);
        used.map(|((name, ends), chromosome)| {
            (name.as_str(), ends.map(|position| self.place_of(Locus { chromosome, position })))
        })
    }
}
