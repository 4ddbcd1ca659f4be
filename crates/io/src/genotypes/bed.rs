//! PLINK 1 `.bed`, with its `.bim` and `.fam`.

use std::path::Path;

use eigene_linalg::genotype::{GenotypeBlock, GenotypeSource, SourceError};
use eigene_linalg::simd::vectorized;
use eigene_model::names::{count, thousands};

use super::site_list::{Alleles, SiteList};
use super::{GenotypeNotes, Genotypes, Samples};
use crate::error::Error;
use crate::shared_file::SharedFile;

const HEADER: u64 = 3;

struct Bed {
    file: SharedFile,
    samples: usize,
    variants: usize,
    /// For each record that is skipped, how many variants come before it.
    gaps: Vec<usize>,
}

pub(super) fn open(path: &Path) -> Result<Genotypes, Error> {
    let (file, mut magic) = (SharedFile::open(path)?, Vec::new());
    file.read(0..HEADER.min(file.size), &mut magic)?;
    match magic[..] {
        [0x6c, 0x1b, 1] => {}
        [0x6c, 0x1b, 0] => {
            return Err(Error::content(
                path.display(),
                "this .bed is in the old sample-major order; rewrite it with `plink2 --make-bed`",
            ));
        }
        _ => {
            return Err(Error::content(
                path.display(),
                "this is not a PLINK .bed file: it does not start with the right three bytes",
            ));
        }
    }
    let is_bed = path.extension().is_none_or(|ending| ending != "pgen");
    let [bim, fam] = if is_bed { ["bim", "fam"] } else { ["pvar", "psam"] }.map(|ending| path.with_extension(ending));
    let (samples, sites) = rayon::join(|| Samples::read(&fam), || SiteList::read(&bim, Alleles::First));
    let SiteList { variants, skipped, records, .. } = sites?;
    let samples = samples?;
    let records = records as usize;

    let (width, size) = (samples.count().div_ceil(4) as u64, file.size - HEADER);
    if size != width * records as u64 {
        let cause = match size.checked_rem(records as u64) {
            Some(0) if size > 0 => format!(
                "it fits about {}, so {} has the wrong length",
                count((size / records as u64 * 4) as usize, "sample"),
                fam.display()
            ),
            _ if size.is_multiple_of(width) => format!(
                "it holds {}, so it is cut short or {} has the wrong length",
                count((size / width) as usize, "variant"),
                bim.display()
            ),
            _ => "it is cut short, or the three files do not belong together".into(),
        };
        let expected = format!(
            "{} and {} need {}",
            count(samples.count(), "sample"),
            count(records, "variant"),
            thousands((HEADER + width * records as u64) as usize)
        );
        return Err(Error::content(
            path.display(),
            format!("the file has {} bytes where {expected}; {cause}", thousands(file.size as usize)),
        ));
    }
    let gaps = skipped.iter().enumerate().map(|(earlier, &record)| record as usize - earlier).collect();
    let bed = Bed { file, samples: samples.count(), variants: variants.len(), gaps };
    bed.require_clear_padding(&fam)?;
    let notes = GenotypeNotes { skipped: skipped.len(), ..GenotypeNotes::default() };
    Ok(Genotypes { notes, ..Genotypes::new(vec![path.into(), bim, fam], samples, variants, bed)? })
}

impl Bed {
    fn row(&self, variant: usize) -> std::ops::Range<u64> {
        let width = self.samples.div_ceil(4) as u64;
        let record = (variant + self.gaps.partition_point(|&gap| gap <= variant)) as u64;
        HEADER + record * width..HEADER + (record + 1) * width
    }

    /// A `.fam` that has lost up to three lines still fits the file's size, and would shift the IDs.
    /// It shows as calls in the padding. Writers pad with any constant, so only variety counts.
    fn require_clear_padding(&self, fam: &Path) -> Result<(), Error> {
        const LOOKED_AT: usize = 200;
        let (mut paddings, mut byte) = (std::collections::BTreeSet::new(), Vec::new());
        for variant in (0..self.variants)
            .step_by(self.variants.div_ceil(LOOKED_AT).max(1))
            .filter(|_| !self.samples.is_multiple_of(4))
        {
            self.file.read(self.row(variant).end - 1..self.row(variant).end, &mut byte)?;
            paddings.insert(byte[0] >> (2 * (self.samples % 4)) & 3);
        }
        if paddings.len() > 1 && paddings.contains(&2) {
            return Err(Error::content(
                fam.display(),
                format!(
                    "it lists {}, but {} holds calls for more; lines are missing",
                    count(self.samples, "sample"),
                    self.file.path.display()
                ),
            ));
        }
        Ok(())
    }
}

impl GenotypeSource for Bed {
    fn samples(&self) -> usize {
        self.samples
    }

    fn variants(&self) -> usize {
        self.variants
    }

    fn read(&self, variants: &[usize], block: &mut GenotypeBlock) -> Result<(), SourceError> {
        let mut records = self.file.records(variants.iter().map(|&variant| self.row(variant)).collect());
        block.fill(self.samples, variants.len(), |row, out| {
            let codes = records.get(row)?;
            // The file has 00 for two copies of the first allele, 01 for missing, 10 for one and 11 for none.
            vectorized(
                #[inline(always)]
                || out.iter_mut().zip(codes).for_each(|(out, code)| *out = !code & 0xaa | (code ^ code >> 1) & 0x55),
            );
            Ok(())
        })
    }
}
