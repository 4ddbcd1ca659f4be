//! The PCs that a scan adjusts for, and the relatives that it leaves out.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use eigene_io::output::Format;
use eigene_io::{Genotypes, Inheritance, OutputDir, SavedModel, Table};
use eigene_linalg::genotype::Ploidy;
use eigene_linalg::{Mat, Resources};
use eigene_model::names::{count, thousands};
use eigene_model::scan::{Trait, TraitKind};
use eigene_pca::cohort::{Kinship, Options};
use eigene_pca::kinship::unrelated;

use crate::pca::{self, Input, PARTIAL_RELATIVES, RELATIVES};
use crate::project::Scores;
use crate::{Account, Error, percent, refuse};

/// Fewer independent variants than this describe themselves more than they describe ancestry.
const LEAST_VARIANTS: usize = 1000;
/// Leaving out more than this share of the samples needs the user's word.
const MOST_RELATIVES: f64 = 0.2;
const OTHER_WAYS: &str = "give PCs from the whole genome with --pcs-from, or adjust for none with --pcs 0";

/// Where the PCs come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pcs {
    /// This many are computed, with the default steps. With 0, neither structure nor kinship is checked.
    Compute(usize),
    /// From the folder of a PCA or a projection: all of them, or the first so many.
    From(PathBuf, Option<usize>),
}

/// What is done about related samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RelativesRule {
    /// One of each pair goes, however many that is.
    Drop,
    /// All stay.
    Keep,
}

/// The PCs and relatives of the genotyped samples.
pub(super) struct Ancestry {
    /// Samples × PCs; NaN for a sample without any.
    scores: Mat<f64>,
    pairs: Vec<[usize; 2]>,
    /// Whether pairs were too many to list.
    one_family: bool,
}

impl Pcs {
    /// PCs that are computed are saved under `pca/`, where `--pcs-from` can find them.
    pub(super) fn find(
        &self,
        genotypes: &Genotypes,
        inheritance: &Inheritance,
        samples: &[usize],
        out: &OutputDir,
        account: &mut Account,
        resources: Resources,
    ) -> Result<Ancestry, Error> {
        let wanted = match self {
            Self::From(folder, wanted) => {
                let mut ancestry = read(folder, *wanted, &genotypes.samples.names().names, account)?;
                // A projection has not looked for relatives, whereas a PCA without a list was told not to.
                let may_search = !SavedModel::file_in(folder).exists() && obstacle(genotypes, inheritance).is_none();

                let lacking = format!("{} lists no relatives", folder.display());
                if let Some(list) = list_of_relatives(folder) {
                    ancestry.read_relatives(&list, &genotypes.samples.names().names)?;
                } else if may_search
                    && let Some(kinship) = pca::find_relatives(genotypes, inheritance, samples, resources)?
                {
                    ancestry.set_relatives(&kinship, samples);
                    account.choose(format!("{lacking}, so they were looked for here"));
                } else {
                    account.warn(format!(
                        "{lacking}, so kinship was not checked; a default `eigene pca` of these samples does that"
                    ));
                }
                return Ok(ancestry);
            }
            Self::Compute(0) => {
                account.warn("with --pcs 0 the samples are tested as given: neither population structure nor kinship was checked");
                return Ok(Ancestry::new(Mat::zeros(genotypes.samples.count(), 0)));
            }
            Self::Compute(wanted) => *wanted,
        };
        if let Some(cause) = obstacle(genotypes, inheritance) {
            refuse!("{cause}; {OTHER_WAYS}");
        }
        let (steps, all) =
            (Options { count: Some(wanted), ..Options::default() }, (0..genotypes.variants.len()).collect());
        let pca = pca::decompose(genotypes, inheritance, samples, all, &steps, Account::default(), resources)
            .map_err(without_pca_advice)?;
        if pca.components.loadings.nrows() < LEAST_VARIANTS {
            refuse!(
                "{} remain after pruning, too few for sound PCs; {OTHER_WAYS}",
                count(pca.components.loadings.nrows(), "variant")
            );
        }
        pca.save(out, "pca/", Format::Tsv)?;
        account.0.extend(
            pca.account.0.into_iter().map(|entry| crate::Entry { text: format!("PCA: {}", entry.text), ..entry }),
        );
        account.choose(format!(
            "adjusted for {}, of which {} stand above the noise",
            count(wanted, "PC"),
            pca.noise.significant
        ));
        let mut ancestry = Ancestry::new(Mat::full(genotypes.samples.count(), wanted, f64::NAN));
        samples
            .iter()
            .zip(pca.scores.row_iter())
            .for_each(|(&sample, scores)| ancestry.scores.row_mut(sample).copy_from(scores));
        if let Input::Genotypes(cohort) = &pca.input {
            ancestry.set_relatives(&cohort.kinship, samples);
        }
        Ok(ancestry)
    }
}

fn read(folder: &Path, wanted: Option<usize>, names: &[String], account: &mut Account) -> Result<Ancestry, Error> {
    let (saved, places) = (Scores::open(folder)?, places(names));
    let pcs = wanted.unwrap_or(saved.values.ncols());
    if pcs > saved.values.ncols() {
        refuse!("{} has only {}", folder.display(), count(saved.values.ncols(), "PC"));
    } else if !saved.samples.iter().any(|name| places.contains_key(name)) {
        refuse!("{} has PCs for none of these samples; place them on it with `eigene project`", folder.display());
    }
    let mut scores = Mat::full(names.len(), pcs, f64::NAN);
    for (sample, values) in saved
        .samples
        .iter()
        .zip(saved.values.row_iter())
        .filter_map(|(name, values)| Some((*places.get(name)?, values)))
    {
        scores.row_mut(sample).copy_from(values.subcols(0, pcs));
    }
    account.choose(format!("adjusted for {} from {}", count(pcs, "PC"), folder.display()));
    Ok(Ancestry::new(scores))
}

/// Why the genotypes cannot tell ancestry or kinship, if they cannot.
fn obstacle(genotypes: &Genotypes, inheritance: &Inheritance) -> Option<String> {
    if inheritance.kinds.iter().filter(|kind| **kind == Ploidy::Diploid).count() < 2 {
        return Some("PCs from one chromosome would describe its own variants, not ancestry".into());
    }
    let variants = genotypes.variants.len();
    (variants < LEAST_VARIANTS).then(|| format!("{} are too few for sound PCs", count(variants, "variant")))
}

/// The options of `eigene pca`, which its own errors name, are of no use in a scan.
fn without_pca_advice(error: Error) -> Error {
    match error {
        Error::Pca(eigene_pca::Error::Source(error)) => error.into(),
        Error::Pca(cause) => Error::Refused(format!("the PCA failed: {cause}; {OTHER_WAYS}")),
        other => other,
    }
}

fn list_of_relatives(folder: &Path) -> Option<PathBuf> {
    [RELATIVES, PARTIAL_RELATIVES].map(|stem| folder.join(format!("{stem}.tsv"))).into_iter().find(|path| path.exists())
}

fn places(names: &[String]) -> HashMap<&String, usize> {
    names.iter().zip(0..).collect()
}

impl Ancestry {
    fn new(scores: Mat<f64>) -> Self {
        Self { scores, pairs: Vec::new(), one_family: false }
    }

    /// `kinship` numbers the samples by their places in `samples`.
    fn set_relatives(&mut self, kinship: &Kinship, samples: &[usize]) {
        self.pairs = kinship.pairs().iter().map(|pair| pair.samples.map(|place| samples[place])).collect();
        self.one_family = kinship.is_partial;
    }

    fn read_relatives(&mut self, list: &Path, names: &[String]) -> Result<(), Error> {
        let (listed, places) = (Table::open(list, &Default::default())?.texts(&[0, 1])?, places(names));
        self.pairs =
            listed[0].iter().zip(&listed[1]).filter_map(|(a, b)| Some([*places.get(a)?, *places.get(b)?])).collect();
        self.one_family = list.file_stem().is_some_and(|stem| stem == PARTIAL_RELATIVES);
        Ok(())
    }

    /// `covariates`, whose rows are `samples`, with the PCs beside them.
    pub fn join(&self, covariates: Mat<f64>, samples: &[usize], names: &[String], account: &mut Account) -> Mat<f64> {
        account.set_aside_named(
            samples.iter().filter(|&&sample| !self.scores.row(sample).is_all_finite()).map(|&sample| &names[sample]),
            "sample",
            "with no PCs, which `eigene project` would give them",
        );
        let given = covariates.ncols();
        Mat::from_fn(samples.len(), given + self.scores.ncols(), |i, j| {
            if j < given { covariates[(i, j)] } else { self.scores[(samples[i], j - given)] }
        })
    }

    /// Makes each trait missing where a covariate is, and in one of each related pair that has it. Cases are kept first.
    pub fn drop_relatives(
        &self,
        traits: &mut [Trait],
        covariates: &Mat<f64>,
        samples: &[usize],
        rule: Option<RelativesRule>,
        account: &mut Account,
    ) -> Result<(), Error> {
        const MIXED_MODEL: &str = "such a cohort needs a mixed model, which eigene does not fit; to go on all the same, give --relatives drop or --relatives keep";
        let pairs: Vec<[usize; 2]> = self
            .pairs
            .iter()
            .filter_map(|[a, b]| Some([samples.binary_search(a).ok()?, samples.binary_search(b).ok()?]))
            .collect();
        let incomplete: Vec<usize> = (0..samples.len()).filter(|&row| !covariates.row(row).is_all_finite()).collect();
        traits.iter_mut().for_each(|own| incomplete.iter().for_each(|&row| own.values[row] = f64::NAN));
        match rule {
            None if self.one_family => refuse!("the samples are one large family; {MIXED_MODEL}"),
            Some(RelativesRule::Drop) if self.one_family => {
                account.warn("the samples are one large family, and only the closest pairs could be broken")
            }
            Some(RelativesRule::Keep) if self.one_family || !pairs.is_empty() => {
                account.warn("related samples were kept, so p-values may be too small")
            }
            _ => {}
        }
        let (mut fewest, mut most) = (usize::MAX, 0);
        for own in traits.iter_mut().filter(|_| !pairs.is_empty() && rule != Some(RelativesRule::Keep)) {
            let priority =
                |value: &f64| (!value.is_nan()).then(|| u8::from(own.kind != TraitKind::Quantitative && *value == 1.0));
            let (before, kept) =
                (own.samples(), unrelated(pairs.iter().copied(), &own.values.iter().map(priority).collect::<Vec<_>>()));
            own.values.iter_mut().zip(kept).filter(|(_, kept)| !kept).for_each(|(value, _)| *value = f64::NAN);
            let dropped = before - own.samples();
            if rule.is_none() && dropped as f64 > MOST_RELATIVES * before as f64 {
                refuse!(
                    "leaving out relatives would take {} of the {} with `{}` ({}); {MIXED_MODEL}",
                    thousands(dropped),
                    count(before, "sample"),
                    own.name,
                    percent(dropped as f64 / before as f64)
                );
            }
            (fewest, most) = (fewest.min(dropped), most.max(dropped));
        }
        account.set_aside(
            most,
            "sample",
            if fewest == most {
                "related to a tested one"
            } else {
                "related to a tested one, or fewer for some traits"
            },
        );
        Ok(())
    }
}
