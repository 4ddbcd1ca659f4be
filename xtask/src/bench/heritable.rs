//! Traits with known causes, and the power of a scan of them.
//!
//! Causes lie on odd chromosomes only, so the even ones show a scan's level.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::inputs::{Cohort, normal};

const HERITABILITY: f64 = 0.5;
const COVARIATES: usize = 11;
/// By code in a `.bed` file.
const DOSAGES: [Option<f64>; 4] = [Some(2.0), None, Some(1.0), Some(0.0)];
/// Most that the mean χ² at null variants may differ from 1. It is wide for the sake of small inputs.
const LEVEL: f64 = 0.2;

/// The tables of two scans of the first trait, of which this share of the variants are causes.
#[derive(Clone, Copy)]
pub struct Power {
    pub ours: &'static str,
    pub theirs: &'static str,
    pub share: f64,
}

/// The stem of the sheets.
pub fn stem(cohort: Cohort, share: f64) -> String {
    format!("{}_{}", cohort.name, (1.0 / share).round())
}

fn is_on_odd_chromosome(variant: usize, variants: usize) -> bool {
    (variant / variants.div_ceil(22)).is_multiple_of(2)
}

fn causes(variants: usize, share: f64, trait_index: usize) -> Vec<usize> {
    let odd: Vec<usize> = (0..variants).filter(|&variant| is_on_odd_chromosome(variant, variants)).collect();
    let count = (share * variants as f64).ceil() as usize;
    let places = rand::seq::index::sample(&mut Random::seed_from_u64(trait_index as u64), odd.len(), count);
    places.iter().map(|place| odd[place]).collect()
}

fn standardize(values: &mut [f64]) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
    for value in values {
        *value = (*value - mean) / variance.sqrt().max(f64::MIN_POSITIVE);
    }
}

fn draw_trait(cohort: Cohort, causes: &[usize], bed: &mut File, random: &mut Random) -> Result<Vec<f64>> {
    let mut row = vec![0u8; cohort.samples.div_ceil(4)];
    let mut genetic = vec![0.0; cohort.samples];
    for &variant in causes {
        bed.seek(SeekFrom::Start((3 + variant * row.len()) as u64))?;
        bed.read_exact(&mut row)?;
        let call = |sample: usize| DOSAGES[usize::from(row[sample / 4] >> (2 * (sample % 4)) & 3)];
        let called: Vec<f64> = (0..cohort.samples).filter_map(call).collect();
        let mean = called.iter().sum::<f64>() / called.len() as f64;
        let mut dosages: Vec<f64> = (0..cohort.samples).map(|sample| call(sample).unwrap_or(mean)).collect();
        standardize(&mut dosages);
        let effect = normal(random);
        for (value, dosage) in genetic.iter_mut().zip(dosages) {
            *value += effect * dosage;
        }
    }
    standardize(&mut genetic);
    Ok(genetic.iter().map(|value| value * HERITABILITY.sqrt() + normal(random) * (1.0 - HERITABILITY).sqrt()).collect())
}

/// Writes our sheet, and the traits, the case/control trait and the covariates as LDAK reads them.
pub fn write_sheets(cohort: Cohort, share: f64, work: &Path) -> Result<()> {
    let mut bed = File::open(work.join(format!("{}.bed", cohort.name)))?;
    let mut random = Random::seed_from_u64(u64::MAX);
    let mut traits = Vec::new();
    for trait_index in 0..cohort.traits {
        traits.push(draw_trait(cohort, &causes(cohort.variants, share, trait_index), &mut bed, &mut random)?);
    }
    let mut sorted = traits[0].clone();
    sorted.sort_by(f64::total_cmp);
    let threshold = sorted[((1.0 - cohort.cases) * cohort.samples as f64) as usize];

    let names = |letter: char, count: usize| (1..=count).map(|i| format!(" {letter}{i}")).collect::<String>();
    let mut ours = format!("IID ill{}{}\n", names('y', cohort.traits), names('c', COVARIATES));
    let [mut pheno, mut ill, mut covar] = [(); 3].map(|()| String::new());
    for sample in 0..cohort.samples {
        let status = u8::from(traits[0][sample] >= threshold);
        let values: String = traits.iter().map(|values| format!(" {:.4}", values[sample])).collect();
        let covariates: String = (0..COVARIATES).map(|_| format!(" {:.4}", normal(&mut random))).collect();
        writeln!(ours, "per{sample} {status}{values}{covariates}")?;
        writeln!(pheno, "0 per{sample}{values}")?;
        writeln!(ill, "0 per{sample} {status}")?;
        writeln!(covar, "0 per{sample}{covariates}")?;
    }
    for (ending, text) in [("tsv", ours.replace(' ', "\t")), ("pheno", pheno), ("ill", ill), ("covar", covar)] {
        fs::write(work.join(stem(cohort, share)).with_extension(ending), text)?;
    }
    Ok(())
}

/// The numbers in one column of a table.
fn column(path: &Path, name: &str) -> Result<Vec<f64>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut rows = text.lines().map(|line| line.split('\t'));
    let place = rows.next().and_then(|mut header| header.position(|own| own == name));
    let place = place.with_context(|| format!("{} has no column {name}", path.display()))?;
    Ok(rows.map(|mut cells| cells.nth(place).and_then(|cell| cell.parse().ok()).unwrap_or(f64::NAN)).collect())
}

impl Power {
    /// Each scan's mean χ² at the causes, over that at the null variants.
    pub fn compare(self, work: &Path) -> Result<String> {
        let betas = column(&work.join(self.ours), "beta")?;
        let errors = column(&work.join(self.ours), "standard_error")?;
        let ours = self.of(betas.iter().zip(errors).map(|(beta, error)| beta / error))?;
        let theirs = self.of(column(&work.join(self.theirs), "Wald_Stat")?.into_iter())?;
        Ok(format!("χ² {ours:.2} against {theirs:.2}"))
    }

    fn of(self, z_scores: impl Iterator<Item = f64>) -> Result<f64> {
        let chi_squares: Vec<f64> = z_scores.map(|z| z * z).collect();
        let variants = chi_squares.len();
        let mean = |chosen: Vec<usize>| {
            let values: Vec<f64> =
                chosen.iter().map(|&variant| chi_squares[variant]).filter(|x| x.is_finite()).collect();
            values.iter().sum::<f64>() / values.len() as f64
        };
        let null = mean((0..variants).filter(|&variant| !is_on_odd_chromosome(variant, variants)).collect());
        ensure!((null - 1.0).abs() < LEVEL, "the mean χ² at null variants is {null}");
        Ok(mean(causes(variants, self.share, 0)) / null)
    }
}
