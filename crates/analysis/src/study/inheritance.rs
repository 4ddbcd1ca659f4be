//! Which chromosomes are autosomes.

use eigene_io::{Genotypes, bare_chromosome, ploidy_of_name};
use eigene_linalg::genotype::{Ploidy, Sex};
use eigene_pca::heterozygosity::shows_two_copies;

use super::selection::Selection;
use crate::account::{Account, Choice, CodeReading};
use crate::error::{Error, refuse};
use eigene_model::names::hint;

const HUMAN_AUTOSOMES: u32 = 22;

/// The ploidy of each chromosome.
///
/// Names such as X, Y, Z, W and MT are taken at their word. The four codes after the last of `autosomes`
/// are X, Y, XY and MT, as in PLINK. Without that number, it is the human 22 unless the data show
/// otherwise.
pub(super) fn ploidies(
    genotypes: &Genotypes,
    selection: &Selection,
    account: &mut Account,
) -> Result<Vec<Ploidy>, Error> {
    let names: Vec<String> =
        genotypes.variants.chromosomes().iter().map(|name| bare_chromosome(name).to_uppercase()).collect();
    let mut autosomes = selection.autosomes;
    if autosomes.is_none()
        && let Some(reading) = read_codes(genotypes, &names)?
    {
        account.note(Choice::ChromosomeCodes(reading));
        if reading == CodeReading::Human {
            autosomes = Some(HUMAN_AUTOSOMES);
        }
    }
    let mut ploidies: Vec<Ploidy> = names.iter().map(|name| ploidy(name, autosomes)).collect();
    for (name, ploidy) in &selection.chromosome_types {
        let Some(number) = genotypes.variants.chromosome(name) else {
            refuse!("the genotypes have no chromosome `{name}`{}", hint(name, genotypes.variants.chromosomes()));
        };
        ploidies[number as usize] = *ploidy;
    }
    Ok(ploidies)
}

fn ploidy(name: &str, autosomes: Option<u32>) -> Ploidy {
    let past_autosomes = name.parse::<u32>().ok().zip(autosomes).and_then(|(code, last)| code.checked_sub(last));
    match past_autosomes {
        Some(1) => Ploidy::X,
        Some(2) => Ploidy::Y,
        Some(4) => Ploidy::Haploid,
        _ => ploidy_of_name(name).unwrap_or(Ploidy::Diploid),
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
    } else if names.iter().any(|name| name == "X" || name == "Z") {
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
    // A dosage of 1 is no heterozygote where it may be of one copy.
    if genotypes.notes.of_unknown_ploidy.contains(chromosome) && chromosome == "23" {
        return Ok(false);
    }
    let loci = genotypes.variants.loci();
    let variants: Vec<usize> = (0..loci.len()).filter(|&variant| loci[variant].chromosome == number).collect();
    Ok(shows_two_copies(genotypes.source(), &variants, samples)?)
}
