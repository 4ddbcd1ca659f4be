//! The PCA of genotypes, and its account.

use eigene_io::output::significant;
use eigene_io::{Features, Genotypes, Inheritance, SavedModel, Variants};
use eigene_linalg::Resources;
use eigene_linalg::genotype::Ploidy;
use eigene_linalg::genotype::{CallCounts, Subset};
use eigene_model::names::{count, list, thousands};
use eigene_pca::cohort::{CohortPca, Kinship, Options, Removed, Role};
use eigene_pca::kinship::Measure;
use eigene_pca::regions::Region;
use eigene_pca::{Locus, Preview};

use super::{Input, Outcome, describe_ties};
use crate::{Account, Error, Kind, Selection, percent, refuse};

/// What the steps on genotypes found.
#[derive(Debug, Clone)]
pub struct Cohort {
    /// The steps that were asked for.
    pub steps: Options,
    /// Each sample's FID and IID.
    pub ids: Vec<[String; 2]>,
    /// What became of each sample.
    pub roles: Vec<Role>,
    /// Each sample's share of missing calls, if that was measured.
    pub missing_rates: Vec<f64>,
    /// The calls at each kept variant, among the fitted samples.
    pub counts: Vec<CallCounts>,
    /// The relatives.
    pub kinship: Kinship,
    /// The regions that dominated a PC.
    pub regions: Vec<NamedRegion>,
}

/// A region that dominated a PC, and what became of it.
#[derive(Debug, Clone)]
pub struct NamedRegion {
    /// The name of its chromosome.
    pub chromosome: String,
    /// The region.
    pub region: Region,
    /// Whether it was left out of the PCA.
    pub removed: bool,
}

/// Leaves out what no PCA should use, and gives the loci of the rest.
fn keep_usable(
    genotypes: &Genotypes,
    inheritance: &Inheritance,
    variants: &mut Vec<usize>,
    account: &mut Account,
) -> Result<Vec<Locus>, Error> {
    let (table, loci) = (&genotypes.variants, genotypes.variants.loci());
    let others = variants
        .extract_if(.., |variant| inheritance.kinds[loci[*variant].chromosome as usize] != Ploidy::Diploid)
        .count();
    account.set_aside(others, "variant", "on X, Y or MT");
    account.set_aside(
        variants.extract_if(.., |variant| table.get(*variant).multiallelic).count(),
        "variant",
        "at sites with several alternative alleles",
    );
    if variants.is_empty() {
        refuse!("no variant is left for a PCA, which uses only biallelic ones on autosomes");
    } else if genotypes.holds_dosages {
        account.choose("the PCA uses hard calls: a dosage within 0.1 of 0, 1 or 2 is a call, and any other is missing");
    }
    Ok(variants.iter().map(|&variant| loci[variant]).collect())
}

fn describe_removed(removed: Removed, steps: &Options, account: &mut Account) {
    account.set_aside(
        removed.incomplete,
        "variant",
        format!("with over {} of calls missing", percent(steps.max_variant_missing.unwrap_or(1.0))),
    );
    account.set_aside(
        removed.rare,
        "variant",
        format!("with a minor allele frequency under {}", percent(steps.min_maf.unwrap_or(0.0))),
    );
    if let Some(pruning) = steps.pruning {
        account.set_aside(
            removed.linked,
            "variant",
            format!("in LD with a kept one (r² over {} within {} kb)", pruning.r_squared, pruning.window as f64 / 1e3),
        );
    }
    account.set_aside(removed.constant, "variant", "with the same call, or none, in every fitted sample");
}

pub(super) fn select_variants(
    genotypes: &Genotypes,
    selection: &Selection,
    steps: &Options,
    resources: Resources,
) -> Result<(Variants, Account), Error> {
    let mut account = Account::default();
    let inheritance = selection.describe(genotypes, &mut account)?;
    let (samples, mut variants) = (
        selection.samples(genotypes.samples.names(), &mut account)?,
        selection.variants(&genotypes.variants, &mut account)?,
    );
    let loci = keep_usable(genotypes, &inheritance, &mut variants, &mut account)?;
    let (kept, removed) =
        steps.select_variants(&Subset::new(genotypes.source(), &variants).with_samples(&samples), &loci, resources)?;
    describe_removed(removed, steps, &mut account);
    Ok((genotypes.variants.select(&Vec::from_iter(kept.into_iter().map(|row| variants[row]))), account))
}

/// The relatives among some samples, by the default steps, unless the filters leave too little to tell.
pub(crate) fn find_relatives(
    genotypes: &Genotypes,
    inheritance: &Inheritance,
    samples: &[usize],
    resources: Resources,
) -> Result<Option<Kinship>, Error> {
    let mut variants = Vec::from_iter(0..genotypes.variants.len());
    let loci = keep_usable(genotypes, inheritance, &mut variants, &mut Account::default())?;
    let source = Subset::new(genotypes.source(), &variants).with_samples(samples);
    match Options::default().find_relatives(&source, &loci, resources) {
        Err(eigene_pca::Error::TooFewLeft { .. }) => Ok(None),
        found => Ok(Some(found?)),
    }
}

/// The PCA of some samples and variants, added to `account`.
pub(crate) fn decompose(
    genotypes: &Genotypes,
    inheritance: &Inheritance,
    samples: &[usize],
    mut variants: Vec<usize>,
    steps: &Options,
    mut account: Account,
    resources: Resources,
) -> Result<Outcome, Error> {
    let loci = keep_usable(genotypes, inheritance, &mut variants, &mut account)?;
    let source = Subset::new(genotypes.source(), &variants).with_samples(samples);
    let pca = CohortPca::new(&source, &loci, steps, resources)?;
    drop(loci);
    let names: Vec<String> = samples.iter().map(|&sample| genotypes.samples.names().names[sample].clone()).collect();
    let chromosome = |region: &Region| genotypes.variants.chromosomes()[region.start.chromosome as usize].clone();
    let regions = [(&pca.removed_regions, true), (&pca.remaining_regions, false)].into_iter();
    let regions: Vec<_> = regions
        .flat_map(|(regions, removed)| {
            regions.iter().map(move |region| NamedRegion { chromosome: chromosome(region), region: *region, removed })
        })
        .collect();
    describe(&pca, steps, &names, &regions, &mut account);

    let preview = Preview::of_genotypes(&source, &pca.variants, &pca.model.scalings)?;
    let family =
        |sample: usize| genotypes.samples.families.as_ref().map_or("0".into(), |families| families[sample].clone());
    let CohortPca {
        components,
        noise,
        model,
        variants: kept,
        counts,
        scores,
        roles,
        missing_rates,
        kinship,
        relatedness,
        identities,
        ..
    } = pca;
    let ids = samples.iter().map(|&sample| [family(sample), genotypes.samples.ids[sample].clone()]).collect();
    let features =
        Features::Variants(genotypes.variants.select(&Vec::from_iter(kept.into_iter().map(|row| variants[row]))));
    Ok(Outcome {
        samples: names,
        saved: SavedModel { model, features, variance_explained: components.variance_explained() },
        input: Input::Genotypes(
            Cohort { steps: steps.clone(), ids, roles, missing_rates, counts, kinship, regions }.into(),
        ),
        columns: Vec::new(),
        scores,
        components,
        noise,
        relatedness,
        identities,
        preview,
        account,
    })
}

fn describe(pca: &CohortPca, steps: &Options, names: &[String], regions: &[NamedRegion], account: &mut Account) {
    describe_removed(pca.removed, steps, account);
    let with_role =
        |role: Role| names.iter().zip(&pca.roles).filter(move |(_, own)| **own == role).map(|(name, _)| name);
    let limit = percent(steps.max_sample_missing.unwrap_or(1.0));
    account.note_named(Kind::SetAside, with_role(Role::Incomplete), |number| {
        format!("set aside and projected {} with over {limit} of calls missing", count(number, "sample"))
    });
    if let Some(relatives) = &pca.kinship.relatives {
        if relatives.measure == Measure::AlleleSharing {
            account.choose("heterozygotes are scarce, as in inbred lines, so kinship is judged by allele sharing");
        }
        match pca.kinship.applied {
            applied if applied == steps.max_kinship => {}
            Some(applied) => account.warn(format!("the samples are one large family, so only pairs with kinship over {applied} were broken; the PCs show that family")),
            None => account.warn("nearly all the samples are as alike as duplicates, so none was set aside as a relative"),
        }
        let limit = pca.kinship.applied.unwrap_or(0.0);
        account.note_named(Kind::SetAside, with_role(Role::Relative), |number| {
            format!("set aside and projected {} with kinship over {limit} to a fitted one", count(number, "sample"))
        });
    }
    let spans = |removed: bool| {
        let span = |NamedRegion { chromosome, region, .. }: &NamedRegion| {
            format!(
                "{chromosome}:{}-{} ({} of PC{})",
                thousands(region.start.position as usize),
                thousands(region.end as usize),
                percent(region.share),
                region.pc + 1
            )
        };
        regions.iter().filter(|region| region.removed == removed).map(span).collect::<Vec<_>>()
    };
    account.set_aside(
        pca.removed.in_regions,
        "variant",
        format!("in regions that dominated a PC: {}", list(spans(true))),
    );
    account.note_named(Kind::Warning, spans(false), |_| "these regions dominate a PC and were kept, as too much of the genome does so; in crosses and livestock that is the structure".into());
    account.note_named(
        Kind::Warning,
        names.iter().zip(pca.scores.row_iter()).filter(|(_, row)| !row.is_all_finite()).map(|(name, _)| name),
        |_| "these samples have next to no calls, and so no scores".into(),
    );
    for (pc, correlation) in pca.tracking_missingness() {
        account.warn(format!(
            "PC{} goes with the samples' share of missing calls (r = {}), so it may show a batch",
            pc + 1,
            significant(correlation, 2)
        ));
    }
    describe_ties(&pca.components, &pca.noise, account);
}
