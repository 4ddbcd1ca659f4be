//! Each sample's sex, from the genotype file and the sheets together.

use eigene_io::{Genotypes, ONE_COPY, bare_chromosome};
use eigene_linalg::genotype::{Ploidy, Sex};
use eigene_model::Column;
use eigene_pca::heterozygosity::shows_two_copies;

use super::sheet::Sheet;
use crate::account::{Account, Choice, Warning};
use crate::error::Error;

/// Variants whose dosages show their scale.
const LOOKED_AT: usize = 500;

/// Labels, in lower case, for a sex that is not known.
const UNKNOWN: [&str; 6] = ["0", "-9", "u", "unknown", "other", "not reported"];

/// What is known of the sex of every sample in a file.
#[derive(Debug, Clone)]
pub(super) struct Sexes {
    pub known: Vec<Option<Sex>>,
    /// What the sheet says or, where it is silent, the file.
    pub stated: Vec<Option<Sex>>,
    /// Whether the sample's calls show one X or Z.
    pub hemizygous: Vec<bool>,
    /// Why the sex chromosomes cannot be tested, if they cannot.
    pub obstacle: Option<String>,
}

/// The variants on chromosomes that `is_wanted`, which is given a chromosome's number.
fn variants_on(file: &Genotypes, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
    let loci = file.variants.loci();
    (0..loci.len()).filter(|&variant| is_wanted(loci[variant].chromosome as usize)).collect()
}

fn of_sex(sexes: &[Option<Sex>], sex: Sex) -> Vec<usize> {
    (0..sexes.len()).filter(|&sample| sexes[sample] == Some(sex)).collect()
}

/// Which samples have haploid calls on X or Z or, if none has, on Y or W; and the sex that this means.
fn hemizygous(file: &Genotypes, ploidies: &[Ploidy]) -> Option<(Vec<bool>, Ploidy)> {
    let chromosomes =
        file.variants.chromosomes().iter().zip(ploidies).filter(|(_, ploidy)| ploidy.single_sex().is_some());
    let called = chromosomes
        .filter_map(|(name, &ploidy)| Some((file.notes.haploid.get(bare_chromosome(name))?.clone(), ploidy)));
    called.min_by_key(|(_, ploidy)| !ploidy.is_mixed())
}

/// Whether the genotypes show `guess` to be right, or to be the wrong way round.
fn is_right_way_round(guess: &[Option<Sex>], file: &Genotypes, ploidies: &[Ploidy]) -> Result<Option<bool>, Error> {
    let pairs = || guess.iter().zip(&file.samples.sexes).filter_map(|(a, b)| a.zip(*b));
    if pairs().next().is_some() {
        return Ok(Some(2 * pairs().filter(|(a, b)| a == b).count() >= pairs().count()));
    }
    let Some(single) = ploidies.iter().find(|ploidy| ploidy.is_mixed()).and_then(|ploidy| ploidy.single_sex()) else {
        return Ok(None);
    };
    let is_unscaled =
        |number: usize| file.notes.of_unknown_ploidy.contains(bare_chromosome(&file.variants.chromosomes()[number]));
    let unscaled = variants_on(file, |number| ploidies[number].is_mixed() && is_unscaled(number));
    let exceeds = exceeds_one_copy(file, &unscaled)?;
    let any_exceeds = |sex: Sex| of_sex(guess, sex).iter().any(|&sample| exceeds[sample]);
    if any_exceeds(single) != any_exceeds(single.opposite()) {
        return Ok(Some(!any_exceeds(single)));
    }
    let variants = variants_on(file, |number| ploidies[number].is_mixed() && !is_unscaled(number));
    let has_two = |sex: Sex| {
        let samples = of_sex(guess, sex);
        Ok::<_, Error>(!samples.is_empty() && shows_two_copies(file.source(), &variants, &samples)?)
    };
    let other_has_two = has_two(single.opposite())?;
    Ok((has_two(single)? != other_has_two).then_some(other_has_two))
}

impl Sexes {
    /// Keeps some of the samples, in the order given.
    pub fn keep(&mut self, samples: &[usize]) {
        self.known = samples.iter().map(|&sample| self.known[sample]).collect();
        self.stated = samples.iter().map(|&sample| self.stated[sample]).collect();
        self.hemizygous = samples.iter().map(|&sample| self.hemizygous[sample]).collect();
    }

    /// The file's and the sheet's, which has a row for each sample of the file. Where they disagree it is unknown.
    pub fn find(file: &Genotypes, sheet: &Sheet, ploidies: &[Ploidy], account: &mut Account) -> Result<Self, Error> {
        let mut sexes = Self {
            known: file.samples.sexes.clone(),
            stated: file.samples.sexes.clone(),
            hemizygous: vec![false; file.samples.count()],
            obstacle: None,
        };
        let mut in_conflict = vec![false; sexes.known.len()];
        for (name, column) in sheet.given_columns(&["sex", "gender"]) {
            let Some(stated) = sexes.read(&name, &column, file, ploidies, account)? else { continue };
            for (sample, stated) in stated.into_iter().enumerate() {
                in_conflict[sample] |= sexes.known[sample].zip(stated).is_some_and(|(known, stated)| known != stated);
                sexes.known[sample] = sexes.known[sample].or(stated);
                sexes.stated[sample] = stated.or(sexes.stated[sample]);
            }
        }
        if let Some((haploid, ploidy)) = hemizygous(file, ploidies) {
            for (sample, &is_haploid) in haploid.iter().enumerate() {
                let has_two = sexes.known[sample].is_some_and(|sex| Some(sex) != ploidy.single_sex());
                in_conflict[sample] |= is_haploid && has_two && ploidy.is_mixed();
                sexes.hemizygous[sample] = is_haploid;
            }
        }
        let doubtful: Vec<usize> = (0..in_conflict.len()).filter(|&sample| in_conflict[sample]).collect();
        for &sample in &doubtful {
            sexes.known[sample] = None;
            sexes.hemizygous[sample] = false;
        }
        account.note_named(Warning::SexConflict, doubtful.iter().map(|&sample| &sheet.samples()[sample]));
        Ok(sexes)
    }

    /// Words speak for themselves. Numbers are held against the genotypes, and 1 and 2 are otherwise PLINK's.
    fn read(
        &mut self,
        name: &str,
        column: &Column,
        file: &Genotypes,
        ploidies: &[Ploidy],
        account: &mut Account,
    ) -> Result<Option<Vec<Option<Sex>>>, Error> {
        let factor = column.to_factor();
        let has = |level: &str| factor.levels().iter().any(|own| own == level);
        let is_zero_one = has("0") && has("1") && !has("2");
        let sex_of = |label: &str| if is_zero_one && label == "0" { Some(Sex::Female) } else { Sex::of_cell(label) };
        let mut stated: Vec<Option<Sex>> =
            (0..self.known.len()).map(|row| factor.label(row).and_then(sex_of)).collect();
        let is_foreign = |label: &&str| sex_of(label).is_none() && !UNKNOWN.contains(&label.to_lowercase().as_str());
        let foreign: Vec<&str> = (0..stated.len()).filter_map(|row| factor.label(row)).filter(is_foreign).collect();
        // `M` is not male where the other sex is `H`, so no label of such a column is trusted.
        if 4 * foreign.len() > stated.iter().flatten().count() {
            if self.known.iter().all(Option::is_none) {
                self.obstacle = Some(format!("`{name}` holds `{}`, which is no known sex; write M and F", foreign[0]));
            }
            return Ok(None);
        }
        if !has("1") || !(has("0") || has("2")) {
            return Ok(Some(stated));
        }
        match is_right_way_round(&stated, file, ploidies)? {
            Some(false) => {
                stated.iter_mut().for_each(|sex| *sex = sex.map(Sex::opposite));
                account.note(Choice::SexReversed(name.into()));
            }
            None if is_zero_one => {
                self.obstacle = Some(format!("`{name}` holds 0 and 1, and nothing shows which is male; write M and F"));
                return Ok(None);
            }
            _ => {}
        }
        Ok(Some(stated))
    }

    /// `file` with every dosage of one copy on the scale of 0 to 2, where it does not say whose those are.
    pub fn scale_dosages(&mut self, mut file: Genotypes, ploidies: &[Ploidy]) -> Result<Genotypes, Error> {
        for (number, &ploidy) in ploidies.iter().enumerate().filter(|(_, ploidy)| **ploidy != Ploidy::Diploid) {
            let name = file.variants.chromosomes()[number].clone();
            if !file.source().has_dosages() || !file.notes.of_unknown_ploidy.contains(bare_chromosome(&name)) {
                continue;
            }
            let variants = variants_on(&file, |other| other == number);
            let has_two = exceeds_one_copy(&file, &variants)?;
            let single = match ploidy.single_sex().filter(|_| ploidy.is_mixed()) {
                Some(sex) => of_sex(&self.known, sex),
                None => (0..self.known.len()).collect(),
            };
            if ploidy.is_mixed() && self.known.iter().all(Option::is_none) && has_two.contains(&false) {
                self.obstacle.get_or_insert(format!(
                    "the dosages on {name} come without calls, so nothing shows who has one copy; give a sheet with a column `sex`"
                ));
            } else if !single.iter().any(|&sample| has_two[sample]) {
                file = file.with_doubled(variants, single);
            }
        }
        Ok(file)
    }
}

/// For each sample, whether it has more than one copy can give at any of `variants`.
fn exceeds_one_copy(file: &Genotypes, variants: &[usize]) -> Result<Vec<bool>, Error> {
    let mut exceeds = vec![false; file.samples.count()];
    let mut dosages = Vec::new();
    for &variant in variants.iter().step_by(variants.len().div_ceil(LOOKED_AT).max(1)) {
        file.source().read_dosages(&[variant], &mut dosages)?;
        for (exceeds, &dosage) in exceeds.iter_mut().zip(&dosages) {
            *exceeds |= dosage > ONE_COPY;
        }
    }
    Ok(exceeds)
}
