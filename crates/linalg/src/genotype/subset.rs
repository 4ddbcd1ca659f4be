//! A part of a source.

use std::convert::Infallible;

use super::block::GenotypeBlock;
use super::sample_set::SampleSet;
use super::source::{GenotypeSource, SourceError};
use crate::resources::Pool;

/// Some variants and samples of another source.
pub struct Subset<'a> {
    source: &'a dyn GenotypeSource,
    variants: Option<&'a [usize]>,
    samples: Samples,
    spare: Pool<GenotypeBlock>,
}

enum Samples {
    All,
    /// In the order of the source, so that whole words can be moved at once.
    InOrder(SampleSet),
    Reordered(Vec<usize>),
}

fn rises(places: &[usize]) -> bool {
    places.is_sorted_by(|a, b| a < b)
}

/// The variants in rising order, and the place there of each as it was given.
fn sort(variants: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let mut sorted = variants.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    let places = variants.iter().map(|variant| sorted.partition_point(|other| other < variant)).collect();
    (sorted, places)
}

impl<'a> Subset<'a> {
    /// The given variants in the order given, with all the samples. Rising order is read fastest.
    pub fn new(source: &'a dyn GenotypeSource, variants: &'a [usize]) -> Self {
        Self { source, variants: Some(variants), samples: Samples::All, spare: Pool::default() }
    }

    /// The given samples in the order given, with all the variants.
    pub fn of_samples(source: &'a dyn GenotypeSource, samples: &[usize]) -> Self {
        Self { source, variants: None, samples: Samples::All, spare: Pool::default() }.with_samples(samples)
    }

    /// Keeps only the given samples of the whole source, in the order given. Rising order is read fastest.
    ///
    /// # Panics
    /// If the source has no such sample.
    pub fn with_samples(mut self, samples: &[usize]) -> Self {
        let mut chosen = vec![false; self.source.samples()];
        for &sample in samples {
            chosen[sample] = true;
        }
        self.samples = if !rises(samples) {
            Samples::Reordered(samples.to_vec())
        } else if samples.len() < chosen.len() {
            Samples::InOrder(SampleSet::new(&chosen))
        } else {
            Samples::All
        };
        self
    }

    fn in_source(&self, variants: &[usize]) -> Vec<usize> {
        variants.iter().map(|&variant| self.variants.map_or(variant, |chosen| chosen[variant])).collect()
    }

    /// Reads all the samples of the source's `variants`, which may be in any order.
    fn read_source(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        if rises(variants) {
            return self.source.read(variants, block);
        }
        let (sorted, rows) = sort(variants);
        self.spare.with(|in_order| {
            self.source.read(&sorted, in_order)?;
            block.fill(self.source.samples(), rows.len(), |row, bytes| {
                bytes.copy_from_slice(in_order.row(rows[row]).bytes());
                Ok(())
            })
        })
    }

    /// Reads all the samples of the source's `variants`, and hands them to `narrow`.
    fn read_whole(&self, variants: &[usize], narrow: impl FnOnce(&GenotypeBlock)) -> Result<(), SourceError> {
        self.spare.with(|whole| {
            self.read_source(variants, whole)?;
            narrow(whole);
            Ok(())
        })
    }
}

fn gather(whole: &GenotypeBlock, samples: &[usize], out: &mut GenotypeBlock) {
    let Ok(()) = out.fill::<Infallible>(samples.len(), whole.variants(), |variant, bytes| {
        let row = whole.row(variant);
        for (byte, four) in bytes.iter_mut().zip(samples.chunks(4)) {
            *byte = four.iter().rev().fold(0, |byte, &sample| byte << 2 | row.call(sample) as u8);
        }
        Ok(())
    });
}

impl GenotypeSource for Subset<'_> {
    fn samples(&self) -> usize {
        match &self.samples {
            Samples::All => self.source.samples(),
            Samples::InOrder(set) => set.count(),
            Samples::Reordered(samples) => samples.len(),
        }
    }

    fn variants(&self) -> usize {
        self.variants.map_or(self.source.variants(), <[usize]>::len)
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        let variants = self.in_source(variants);
        match &self.samples {
            Samples::All => self.read_source(&variants, block),
            Samples::InOrder(set) => self.read_whole(&variants, |whole| set.copy(whole, block)),
            Samples::Reordered(samples) => self.read_whole(&variants, |whole| gather(whole, samples, block)),
        }
    }

    fn has_dosages(&self) -> bool {
        self.source.has_dosages()
    }

    fn read_dosages(&self, variants: &[usize], out: &mut Vec<f32>) -> Result<(), SourceError> {
        let variants = self.in_source(variants);
        let width = self.source.samples();
        if rises(&variants) {
            self.source.read_dosages(&variants, out)?;
        } else {
            let (sorted, rows) = sort(&variants);
            self.source.read_dosages(&sorted, out)?;
            *out = rows.iter().flat_map(|row| &out[row * width..][..width]).copied().collect();
        }
        match &self.samples {
            Samples::All => {}
            Samples::InOrder(set) => set.apply_to_rows(out, width),
            Samples::Reordered(samples) => {
                *out = out.chunks(width).flat_map(|row| samples.iter().map(|&sample| row[sample])).collect();
            }
        }
        Ok(())
    }
}
