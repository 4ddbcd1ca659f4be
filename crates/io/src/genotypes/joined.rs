//! Several genotype files as one.

use eigene_linalg::genotype::{GenotypeBlock, GenotypeSource, SourceError};

/// Files with the same samples, one after another.
pub(super) struct Joined(pub Vec<Box<dyn GenotypeSource + Send>>);

impl Joined {
    /// Each part that has some of `variants`, with its own numbers for them.
    fn split(&self, variants: &[usize]) -> impl Iterator<Item = (&dyn GenotypeSource, Vec<usize>)> {
        let parts = self.0.iter().scan(0, move |next, part| {
            let own = *next..*next + part.variants();
            *next = own.end;
            Some((
                &**part as &dyn GenotypeSource,
                variants
                    .iter()
                    .filter(|variant| own.contains(variant))
                    .map(|variant| variant - own.start)
                    .collect::<Vec<_>>(),
            ))
        });
        parts.filter(|(_, own)| !own.is_empty())
    }
}

impl GenotypeSource for Joined {
    fn samples(&self) -> usize {
        self.0[0].samples()
    }

    fn variants(&self) -> usize {
        self.0.iter().map(|part| part.variants()).sum()
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        let mut rows = Vec::new();
        for (part, own) in self.split(variants) {
            part.read(&own, block)?;
            if own.len() == variants.len() {
                return Ok(());
            }
            block.rows().for_each(|row| rows.extend_from_slice(row.bytes()));
        }
        block.fill(self.samples(), variants.len(), |row, out| {
            out.copy_from_slice(&rows[row * out.len()..][..out.len()]);
            Ok(())
        })
    }

    fn has_dosages(&self) -> bool {
        self.0.iter().any(|part| part.has_dosages())
    }

    fn read_dosages(&self, variants: &[usize], out: &mut Vec<f32>) -> Result<(), SourceError> {
        let mut rows = Vec::new();
        out.clear();
        self.split(variants)
            .try_for_each(|(part, own)| part.read_dosages(&own, &mut rows).map(|()| out.extend_from_slice(&rows)))
    }
}
