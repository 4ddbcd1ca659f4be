//! Which chromosomes are autosomes.

use eigene_linalg::genotype::Ploidy;
use eigene_linalg::genotype::Sex;
use eigene_pca::heterozygosity::shows_two_copies;

use super::{Genotypes, bare_chromosome};
use crate::error::Error;

/// The kind of each chromosome of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inheritance {
    /// One for each of [`Variants::chromosomes`](super::Variants::chromosomes).
    pub kinds: Vec<Ploidy>,
    /// How the codes 23 to 26 were read and why, if the file has any and the user did not say.
    pub reading: Option<&'static str>,
}

impl Genotypes {
    /// Names such as X, Y and MT are taken at their word. The four codes after the last of
    /// `autosomes` are X, Y, XY and MT, as in PLINK. Without that number, it is the human 22 unless
    /// there are higher codes, or heterozygotes where a human would have none.
    pub fn inheritance(&self, autosomes: Option<u32>) -> Result<Inheritance, Error> {
        let names = || self.variants.chromosomes().iter().map(|name| bare_chromosome(name).to_uppercase());
        let codes: Vec<u32> = names().filter_map(|name| name.parse().ok()).collect();
        let (autosomes, reading) = match autosomes {
            Some(_) => (autosomes, None),
            None if !codes.iter().any(|code| (23..=26).contains(code)) => (None, None),
            None if codes.iter().any(|&code| code > 26) => (None, Some("as autosomes, because there are higher codes")),
            None if names().any(|name| name == "X") => (None, Some("as autosomes, because X has its own name")),
            None if self.has_heterozygotes("23", true)? => {
                (None, Some("as autosomes, because males are heterozygous on 23"))
            }
            None if self.has_heterozygotes("24", false)? || self.has_heterozygotes("26", false)? => {
                (None, Some("as autosomes, because 24 or 26 has heterozygotes"))
            }
            None => (Some(22), Some("as the human X, Y, XY and MT")),
        };
        let kind = |name: String| match (
            name.as_str(),
            name.parse::<u32>().ok().zip(autosomes).and_then(|(code, last)| code.checked_sub(last)),
        ) {
            ("X", _) | (_, Some(1)) => Ploidy::X,
            ("Y", _) | (_, Some(2)) => Ploidy::Y,
            ("MT" | "M", _) | (_, Some(4)) => Ploidy::Haploid,
            _ => Ploidy::Diploid,
        };
        Ok(Inheritance { kinds: names().map(kind).collect(), reading })
    }

    fn has_heterozygotes(&self, name: &str, males_only: bool) -> Result<bool, Error> {
        let chromosome = self.variants.chromosome(name);
        let on_it: Vec<usize> = (0..self.variants.len())
            .filter(|&variant| Some(self.variants.loci()[variant].chromosome) == chromosome)
            .collect();
        let samples: Vec<usize> = (0..self.samples.count())
            .filter(|&sample| !males_only || self.samples.sexes[sample] == Some(Sex::Male))
            .collect();
        Ok(shows_two_copies(self.source(), &on_it, &samples)?)
    }
}
