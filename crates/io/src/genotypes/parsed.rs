//! What the records of a text or BCF file become: calls by allele number, and then a variant for each alternative allele.

use eigene_linalg::genotype::Ploidy;
use eigene_linalg::simd::vectorized;
use eigene_model::names::count;

use super::chromosomes::ploidy_of_name;
use super::codes::{fill_calls, pack};
use super::site::Site;
use super::{GenotypeNotes, GenotypeOptions, HalfCalls, Variants, bare_chromosome};

/// The allele number of a missing call.
pub(super) const NO_ALLELE: u16 = u16::MAX;
/// The most that the dosage of one copy can be, given rounding.
pub const ONE_COPY: f32 = 1.01;
/// A record has many half calls from this number, if that is over one call in twenty.
const MANY_HALF_CALLS: usize = 5;

/// The fields that can give a dosage, the best first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DosageField {
    /// The dosage of each alternative allele.
    Dosage,
    /// That of each haplotype.
    Haplotypes,
    /// The probability of each genotype.
    Probabilities,
}

impl DosageField {
    /// The best of them that `find` finds in a record, with what it found.
    pub fn choose<T>(site: &Site, find: impl Fn(&str) -> Option<T>) -> Option<(Self, T)> {
        let fields = [("DS", Self::Dosage), ("HDS", Self::Haplotypes), ("GP", Self::Probabilities)];
        let mut usable = fields.into_iter().filter(|(_, field)| *field != Self::Haplotypes || site.allele_count() == 2);
        usable.find_map(|(key, field)| Some((field, find(key)?)))
    }
}

/// What a sample's call says of its ploidy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Copies {
    Two,
    One,
    /// A lone `.`, or no call at all.
    Unstated,
}

impl Copies {
    pub fn of_call(first: u16, second: Option<u16>) -> Self {
        match second {
            Some(_) => Self::Two,
            None if first == NO_ALLELE => Self::Unstated,
            None => Self::One,
        }
    }
}

/// What one piece of the file holds.
#[derive(Default)]
pub(super) struct Parsed {
    pub samples: usize,
    keep_dosages: bool,
    half_calls: Option<HalfCalls>,
    pub variants: Variants,
    pub calls: Vec<u8>,
    pub dosages: Vec<u8>,
    pub has_dosages: Vec<bool>,
    pub notes: GenotypeNotes,
    pub records: usize,
    /// The first record, from 1, with so many half calls that their meaning must be chosen.
    pub first_in_doubt: Option<usize>,
    /// One record's two alleles for each sample. One copy is written twice.
    pub alleles: Vec<[u16; 2]>,
    /// Empty where all have two.
    pub copies: Vec<Copies>,
    /// The samples that have no reads at it.
    pub unread: Vec<usize>,
    field: Option<DosageField>,
    /// For each sample, the dosage of each alternative allele. Empty if the record has none.
    stated: Vec<f32>,
    scaled: Vec<f32>,
    codes: Vec<u8>,
}

impl Parsed {
    pub fn new(samples: usize, options: GenotypeOptions) -> Self {
        Self { samples, keep_dosages: options.dosages, half_calls: options.half_calls, ..Self::default() }
    }

    /// Readies the buffers for a record, and says whether its samples should be read.
    pub fn begin(&mut self, site: &Site, field: Option<DosageField>) -> bool {
        self.notes.filtered += usize::from(!site.passed());
        self.field = field;
        self.alleles.clear();
        self.alleles.resize(self.samples, [NO_ALLELE; 2]);
        self.copies.clear();
        self.unread.clear();
        self.stated.clear();
        self.stated.resize(if field.is_some() { self.samples * (site.allele_count() - 1) } else { 0 }, f32::NAN);
        site.passed()
    }

    /// Takes a sample's values in the record's dosage field, at a site with this many alleles.
    #[inline]
    pub fn state(&mut self, sample: usize, alleles: usize, values: &mut [f32]) -> Result<(), String> {
        let stated = &mut self.stated[sample * (alleles - 1)..][..alleles - 1];
        if self.field == Some(DosageField::Dosage) {
            stated.iter_mut().zip(values).for_each(|(stated, value)| *stated = *value);
            return Ok(());
        }
        let present = values.iter().take_while(|value| !value.is_nan()).count();
        let values = &mut values[..present];
        let is_haplotypes = self.field == Some(DosageField::Haplotypes);
        let copies = match (is_haplotypes, present) {
            (_, 0) => return Ok(()),
            (true, 1) => Copies::One,
            (true, 2) => Copies::Two,
            (false, _) if present == alleles => Copies::One,
            (false, _) if present == alleles * (alleles + 1) / 2 => Copies::Two,
            _ => return Err(polyploid(sample)),
        };
        self.copies[sample] = copies;
        if is_haplotypes {
            stated[0] = values.iter().sum();
        } else {
            expect(values, copies, stated);
        }
        Ok(())
    }

    /// A caller writes `0/0` where it saw nothing. Other calls without reads show that all were imputed.
    fn drop_calls_without_reads(&mut self) {
        self.unread.retain(|&sample| self.alleles[sample] != [NO_ALLELE; 2]);
        if self.field.is_none() && self.unread.iter().all(|&sample| self.alleles[sample] == [0; 2]) {
            self.notes.without_reads += self.unread.len();
            for &sample in &self.unread {
                self.alleles[sample] = [NO_ALLELE; 2];
            }
        }
    }

    fn settle_half_calls(&mut self) {
        let half_calls = vectorized(
            #[inline(always)]
            || self.alleles.iter().filter(|[a, b]| (*a == NO_ALLELE) != (*b == NO_ALLELE)).count(),
        );
        if half_calls > 0 && self.half_calls == Some(HalfCalls::Reference) {
            for call in self.alleles.iter_mut().filter(|call| **call != [NO_ALLELE; 2]) {
                *call = call.map(|allele| if allele == NO_ALLELE { 0 } else { allele });
            }
        } else if self.field.is_none() {
            self.notes.half_calls += half_calls;
            if self.half_calls.is_none() && half_calls >= MANY_HALF_CALLS && 20 * half_calls > self.samples {
                self.first_in_doubt.get_or_insert(self.records + 1);
            }
        }
    }

    /// A lone `.` is a missing haploid call where the record has haploid ones, or is on a sex chromosome.
    fn settle_copies(&mut self, site: &Site) {
        let chromosome = bare_chromosome(site.chromosome);
        let has_haploid = self.copies.contains(&Copies::One);
        if self.field.is_some() && self.copies.contains(&Copies::Unstated) {
            let by_sample = self.stated.chunks(site.allele_count() - 1).zip(&self.copies);
            let mut unstated = by_sample.filter(|(_, copies)| **copies == Copies::Unstated);
            let fit_one = unstated.all(|(stated, _)| !stated.iter().any(|&dosage| dosage > ONE_COPY));
            let has_diploid = self.copies.contains(&Copies::Two);
            if !has_haploid && !has_diploid {
                self.notes.of_unknown_ploidy.insert(chromosome.into());
            } else if fit_one && (has_haploid || ploidy_of_name(chromosome).is_some_and(Ploidy::is_mixed)) {
                let stated = self.stated.chunks(site.allele_count() - 1);
                for (copies, stated) in self.copies.iter_mut().zip(stated) {
                    if *copies == Copies::Unstated && !stated[0].is_nan() {
                        *copies = Copies::One;
                    }
                }
            }
        }
        if self.copies.contains(&Copies::One) {
            let haploid: Vec<bool> = self.copies.iter().map(|&copies| copies == Copies::One).collect();
            self.notes.add_haploid(chromosome, &haploid);
        }
    }

    /// Puts one allele's dosages on the scale of 0 to 2, and completes the calls from them.
    fn take_dosages(&mut self, number: usize, alternatives: usize) -> Result<(), String> {
        self.scaled.clear();
        for (sample, &stated) in self.stated.iter().skip(number - 1).step_by(alternatives).enumerate() {
            let dosage = if self.copies[sample] == Copies::One { 2.0 * stated } else { stated };
            if dosage.is_nan() {
                self.scaled.push([0.0, 1.0, 2.0, f32::NAN][usize::from(self.codes[sample])]);
            } else if (-0.01..=2.01).contains(&dosage) {
                self.scaled.push(dosage.clamp(0.0, 2.0));
            } else {
                return Err(format!(
                    "the dosage {stated} of sample {} is more copies than it can have, or fewer than none",
                    sample + 1
                ));
            }
        }
        fill_calls(&self.scaled, &mut self.codes);
        if self.keep_dosages {
            self.dosages.extend_from_slice(bytemuck::cast_slice(&self.scaled));
        }
        Ok(())
    }

    /// Adds the variants of the record in the buffers.
    pub fn finish(&mut self, site: Site) -> Result<(), String> {
        let alternatives = site.allele_count() - 1;
        let most = self.alleles.as_flattened().iter().map(|allele| allele.wrapping_add(1)).max().unwrap_or(0);
        if usize::from(most) > alternatives + 1 {
            let alternatives = count(alternatives, "alternative allele");
            return Err(format!("a genotype has allele {}, but the site has {alternatives}", most - 1));
        }
        self.drop_calls_without_reads();
        self.settle_half_calls();
        self.settle_copies(&site);
        for (number, variant) in site.variants()? {
            self.variants.push(variant);
            self.codes.clear();
            let code = |&[a, b]: &[u16; 2]| {
                if a == NO_ALLELE || b == NO_ALLELE {
                    3
                } else {
                    u8::from(a == number as u16) + u8::from(b == number as u16)
                }
            };
            vectorized(
                #[inline(always)]
                || self.codes.extend(self.alleles.iter().map(code)),
            );
            if self.field.is_some() {
                self.take_dosages(number, alternatives)?;
            }
            self.has_dosages.push(self.field.is_some());
            let start = self.calls.len();
            self.calls.resize(start + self.codes.len().div_ceil(4), 0);
            vectorized(
                #[inline(always)]
                || pack(&self.codes, &mut self.calls[start..]),
            );
        }
        Ok(())
    }
}

/// The expected copies of each alternative allele. Up to VCF 4.2 the probabilities may be phred-scaled, and
/// IMPUTE writes a missing call as all zeros.
fn expect(probabilities: &mut [f32], copies: Copies, dosages: &mut [f32]) {
    if probabilities.iter().sum::<f32>() > 1.5 {
        probabilities.iter_mut().for_each(|phred| *phred = 10f32.powf(-*phred / 10.0));
    }
    let total: f32 = probabilities.iter().sum();
    if total <= 0.0 {
        return;
    }
    let alleles = dosages.len() + 1;
    for (dosage, number) in dosages.iter_mut().zip(1..) {
        let pairs =
            (0..alleles).flat_map(|high| (0..=high).map(move |low| u8::from(low == number) + u8::from(high == number)));
        let expected = match copies {
            Copies::One => probabilities[number],
            _ => pairs.zip(&*probabilities).map(|(copies, chance)| f32::from(copies) * chance).sum(),
        };
        *dosage = expected / total;
    }
}

pub(super) fn polyploid(sample: usize) -> String {
    format!("sample {} has a polyploid call; only haploid and diploid calls can be analysed", sample + 1)
}
