//! Dosages of one copy, on the scale of two.

use eigene_linalg::genotype::{GenotypeBlock, GenotypeSource, SourceError};

/// A source in which the dosages of some samples are doubled at some rising variants.
pub(super) struct Doubled {
    pub source: Box<dyn GenotypeSource + Send>,
    pub variants: Vec<usize>,
    pub samples: Vec<usize>,
}

impl GenotypeSource for Doubled {
    fn samples(&self) -> usize {
        self.source.samples()
    }

    fn variants(&self) -> usize {
        self.source.variants()
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        self.source.read(variants, block)
    }

    fn has_dosages(&self) -> bool {
        self.source.has_dosages()
    }

    fn read_dosages(&self, variants: &[usize], out: &mut Vec<f32>) -> Result<(), SourceError> {
        self.source.read_dosages(variants, out)?;
        for (variant, row) in variants.iter().zip(out.chunks_mut(self.samples())) {
            if self.variants.binary_search(variant).is_ok() {
                for &sample in &self.samples {
                    row[sample] = (2.0 * row[sample]).clamp(0.0, 2.0);
                }
            }
        }
        Ok(())
    }
}
