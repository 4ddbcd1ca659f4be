//! Which chromosomes are autosomes.

use eigene_io::{Genotypes, bare_chromosome};
use eigene_linalg::genotype::{Ploidy, Sex};
use eigene_pca::heterozygosity::shows_two_copies;

use crate::account::{Account, Choice, CodeReading};
use crate::error::Error;

const HUMAN_AUTOSOMES: u32 = 22;

/// The ploidy of each chromosome.
///
/// Names such as X, Y and MT are taken at their word. The four codes after the last of `autosomes`
/// are X, Y, XY and MT, as in PLINK. Without that number, it is the human 22 unless the data show
/// otherwise.
pub(super) fn ploidies(
    genotypes: &Genotypes,
    autosomes: Option<u32>,
    account: &mut Account,
) -> Result<Vec<Ploidy>, Error> {
    let names: Vec<String> =
        genotypes.variants.chromosomes().iter().map(|name| bare_chromosome(name).to_uppercase()).collect();
    let mut autosomes = autosomes;
    if autosomes.is_none()
        && let Some(reading) = read_codes(genotypes, &names)?
    {
        account.note(Choice::ChromosomeCodes(reading));
        if reading == CodeReading::Human {
            autosomes = Some(HUMAN_AUTOSOMES);
        }
    }
    Ok(names.iter().map(|name| ploidy(name, autosomes)).collect())
}

fn ploidy(name: &str, autosomes: Option<u32>) -> Ploidy {
    let past_autosomes = name.parse::<u32>().ok().zip(autosomes).and_then(|(code, last)| code.checked_sub(last));
    match (name, past_autosomes) {
        ("X", _) | (_, Some(1)) => Ploidy::X,
        ("Y", _) | (_, Some(2)) => Ploidy::Y,
        ("MT" | "M", _) | (_, Some(4)) => Ploidy::Haploid,
        _ => Ploidy::Diploid,
    }
}

/// What the codes 23 to 26 are, if there are any.
fn read_codes(genotypes: &Genotypes, names: &[String]) -> Result<Option<CodeReading>, Error> {
    let codes: Vec<u32> = names.iter().filter_map(|name| name.parse().ok()).collect();
    if !codes.iter().any(|code| (23..=26).contains(code)) {
        return Ok(None);
    }
    let everyone: Vec<usize> = (0..genotypes.samples.count()).collect();
    let mut males = everyone.clone();
    males.retain(|&sample| genotypes.samples.sexes[sample] == Some(Sex::Male));
    let reading = if codes.iter().any(|&code| code > 26) {
        CodeReading::HigherCodes
    } else if names.iter().any(|name| name == "X") {
        CodeReading::NamedX
    } else if is_diploid(genotypes, "23", &males)? {
        CodeReading::DiploidMales
    } else if is_diploid(genotypes, "24", &everyone)? || is_diploid(genotypes, "26", &everyone)? {
        CodeReading::Heterozygotes
    } else {
        CodeReading::Human
    };
    Ok(Some(reading))
}

fn is_diploid(genotypes: &Genotypes, chromosome: &str, samples: &[usize]) -> Result<bool, Error> {
    let Some(number) = genotypes.variants.chromosome(chromosome) else { return Ok(false) };
    let loci = genotypes.variants.loci();
    let variants: Vec<usize> = (0..loci.len()).filter(|&variant| loci[variant].chromosome == number).collect();
    Ok(shows_two_copies(genotypes.source(), &variants, samples)?)
}
