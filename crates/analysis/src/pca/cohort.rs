//! The PCA of genotypes, and its account.

use eigene_io::output::percent;
use eigene_io::{Features, SavedModel, Variants};
use eigene_linalg::Resources;
use eigene_linalg::genotype::Ploidy;
use eigene_model::names::thousands;
use eigene_pca::cohort::{CohortPca, Options, Removed, Role};
use eigene_pca::kinship::Measure;
use eigene_pca::samples::{SampleMeasures, measure_sex_chromosome};
use eigene_pca::{Locus, Preview};

use super::outcome::{Cohort, Input, NamedRegion, Outcome, describe_ties};
use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::error::{Error, refuse};
use crate::study::Genotyped;

/// Leaves out what no PCA should use, and gives the loci of the rest.
fn keep_usable(genotypes: &Genotyped, variants: &mut Vec<usize>, account: &mut Account) -> Result<Vec<Locus>, Error> {
    let table = genotypes.table();
    let elsewhere = variants.extract_if(.., |variant| genotypes.ploidy_of(*variant) != Ploidy::Diploid).count();
    account.set_aside(elsewhere, Unit::Variant, Reason::NotAutosomal);
    let multiallelic = variants.extract_if(.., |variant| table.get(*variant).multiallelic).count();
    account.set_aside(multiallelic, Unit::Variant, Reason::Multiallelic);
    if variants.is_empty() {
        refuse!("no variant is left for a PCA, which uses only biallelic ones on autosomes");
    }
    if genotypes.file().holds_dosages {
        account.note(Choice::HardCalls);
    }
    let loci: Vec<Locus> = variants.iter().copied().map(table.mapped_loci()).collect();
    if let unmapped @ 1.. = loci.iter().filter(|&&locus| !table.is_mapped(locus)).count() {
        account.note(Choice::Unmapped(unmapped));
    }
    Ok(loci)
}

/// The table of those `variants` that are at the places `kept`.
fn table_of(genotypes: &Genotyped, variants: &[usize], kept: Vec<usize>) -> Variants {
    let kept: Vec<usize> = kept.into_iter().map(|place| variants[place]).collect();
    genotypes.table().select(&kept)
}

pub(super) fn select_variants(
    genotypes: &Genotyped,
    steps: &Options,
    account: &mut Account,
    resources: Resources,
) -> Result<Variants, Error> {
    let mut variants = genotypes.chosen_variants().to_vec();
    let loci = keep_usable(genotypes, &mut variants, account)?;
    let (kept, removed) = steps.select_variants(&genotypes.calls(&variants), &loci, resources)?;
    describe_removed(removed, steps, account);
    Ok(table_of(genotypes, &variants, kept))
}

/// Adds the sex that each sample's calls show, from every chromosome of the file whether chosen or not.
fn measure_sexes(genotypes: &Genotyped, measures: &mut [SampleMeasures], resources: Resources) -> Result<(), Error> {
    let mixed = genotypes.ploidies().iter().copied().find(|ploidy| ploidy.is_mixed());
    let Some((ploidy, single)) = mixed.zip(mixed.and_then(Ploidy::single_sex)) else { return Ok(()) };
    let mut variants: Vec<usize> = (0..genotypes.table().len()).collect();
    variants.retain(|&variant| genotypes.ploidy_of(variant) == ploidy);
    Ok(measure_sex_chromosome(&genotypes.calls(&variants), single, measures, resources)?)
}

/// The PCA of some variants, added to `account`.
pub(crate) fn decompose(
    genotypes: &Genotyped,
    mut variants: Vec<usize>,
    steps: &Options,
    mut account: Account,
    resources: Resources,
) -> Result<Outcome, Error> {
    let loci = keep_usable(genotypes, &mut variants, &mut account)?;
    let source = genotypes.calls(&variants);
    let mut pca = CohortPca::new(&source, &loci, steps, resources)?;
    drop(loci);
    if steps.measures_samples {
        measure_sexes(genotypes, &mut pca.measures, resources)?;
    }
    let preview = Preview::of_genotypes(&source, &pca.variants, &pca.model.scalings)?;

    let in_file = &genotypes.file().samples;
    let mut samples = Vec::new();
    let mut ids = Vec::new();
    for &sample in genotypes.samples_in_file() {
        let family = in_file.families.as_ref().map_or("0", |families| &families[sample]);
        samples.push(in_file.names().names[sample].clone());
        ids.push([family.to_owned(), in_file.ids[sample].clone()]);
    }
    let regions = name_regions(&pca, genotypes.table());
    describe_removed(pca.removed, steps, &mut account);
    describe_samples(&pca, steps, &samples, &mut account);
    describe_pcs(&pca, &samples, &regions, &mut account);

    let cohort = Cohort {
        steps: steps.clone(),
        ids,
        roles: pca.roles,
        missing_rates: pca.missing_rates,
        measures: pca.measures,
        counts: pca.counts,
        kinship: pca.kinship,
        regions,
    };
    let features = Features::Variants(table_of(genotypes, &variants, pca.variants));
    Ok(Outcome {
        samples,
        saved: SavedModel { model: pca.model, features, variance_explained: pca.components.variance_explained() },
        input: Input::Genotypes(cohort.into()),
        columns: Vec::new(),
        scores: pca.scores,
        components: pca.components,
        noise: pca.noise,
        relatedness: pca.relatedness,
        identities: pca.identities,
        preview,
        account,
    })
}

fn name_regions(pca: &CohortPca, table: &Variants) -> Vec<NamedRegion> {
    let mut named = Vec::new();
    for (regions, removed) in [(&pca.removed_regions, true), (&pca.remaining_regions, false)] {
        for &region in regions {
            let chromosome = table.chromosomes()[region.start.chromosome as usize].clone();
            named.push(NamedRegion { chromosome, region, removed });
        }
    }
    named
}

fn describe_removed(removed: Removed, steps: &Options, account: &mut Account) {
    if let Some(most) = steps.max_variant_missing {
        account.set_aside(removed.incomplete, Unit::Variant, Reason::MissingCalls(most));
    }
    if let Some(least) = steps.min_maf {
        account.set_aside(removed.rare, Unit::Variant, Reason::Rare(least));
    }
    if let Some(pruning) = steps.pruning {
        account.set_aside(removed.linked, Unit::Variant, Reason::Linked(pruning));
    }
    account.set_aside(removed.constant, Unit::Variant, Reason::ConstantInFit);
}

fn describe_samples(pca: &CohortPca, steps: &Options, names: &[String], account: &mut Account) {
    let with_role =
        |wanted: Role| names.iter().zip(&pca.roles).filter(move |(_, role)| **role == wanted).map(|(name, _)| name);
    if let Some(most) = steps.max_sample_missing {
        account.set_aside_named(with_role(Role::Incomplete), Unit::Sample, Reason::ProjectedAsIncomplete(most));
    }
    let Some(relatives) = &pca.kinship.relatives else { return };
    if relatives.measure == Measure::AlleleSharing {
        account.note(Choice::AlleleSharing);
    }
    let Some(applied) = pca.kinship.applied else { return account.note(Warning::AllAlike) };
    if Some(applied) != steps.max_kinship {
        account.note(Warning::OneFamily(applied));
    }
    account.set_aside_named(with_role(Role::Relative), Unit::Sample, Reason::ProjectedAsRelative(applied));
}

fn describe_pcs(pca: &CohortPca, names: &[String], regions: &[NamedRegion], account: &mut Account) {
    let removed = regions.iter().filter(|region| region.removed).map(label).collect();
    account.set_aside(pca.removed.in_regions, Unit::Variant, Reason::InRegions(removed));
    account.note_named(Warning::KeptRegions, regions.iter().filter(|region| !region.removed).map(label));
    let unplaced = (0..names.len()).filter(|&sample| !pca.scores.row(sample).is_all_finite());
    account.note_named(Warning::NoScores, unplaced.map(|sample| &names[sample]));
    for (pc, correlation) in pca.tracking_missingness() {
        account.note(Warning::TracksMissingness { pc, correlation });
    }
    describe_ties(&pca.components, &pca.noise, account);
}

/// "6:25,000,000-33,000,000 (41% of PC4)".
fn label(NamedRegion { chromosome, region, .. }: &NamedRegion) -> String {
    let start = thousands(region.start.position as usize);
    let end = thousands(region.end as usize);
    format!("{chromosome}:{start}-{end} ({} of PC{})", percent(region.share), region.pc + 1)
}
