//! The stages of a scan.

use eigene_io::{Shard, ShardTrait, Variants};
use eigene_linalg::Resources;
use eigene_linalg::genotype::{GenotypeSource, Ploidy};
use eigene_model::PValue;
use eigene_model::scan::{
    Association, Batch, Note, NullModels, Phenotypes, Rules, Scan, Summary, Tester, Trait, TraitKind,
};

use super::ancestry::Ancestry;
use super::fingerprints::fingerprints;
use super::genome::Genome;
use super::outcome::{Outcome, adopt_hits};
use super::phenotypes::Described;
use super::plan::{Plan, Share};
use super::relatives;
use super::sink::{Row, Sink};
use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::error::Error;
use crate::study::{Genotyped, Study};

/// Quantitative traits that the account names. The summary table has the rest.
const DESCRIBED_TRAITS: usize = 10;

/// One trait's results for a run of variants, on their way from the threads to the summary and the sink.
struct Finished<Piece> {
    first: usize,
    results: Vec<Association>,
    piece: Piece,
}

impl Plan {
    /// Scans a study of genotypes. Each variant's row goes to `sink`, and the outcome keeps a summary.
    pub fn analyze(&self, study: &Study, sink: &mut impl Sink, resources: Resources) -> Result<Outcome, Error> {
        self.check(study.sheet.trait_columns().is_some(), study.pcs.is_some())?;
        let genotypes = study.genotypes()?;
        let mut account = study.account().clone();
        let described = Described::read(study.sheet(), self, &mut account)?;
        let ancestry = Ancestry::find(study, self.pcs, &mut account, resources)?;

        let mut variants = genotypes.chosen_variants().to_vec();
        sink.arrange(&mut variants);
        let source = genotypes.calls_of(&described.samples, &variants);
        let ploidies: Vec<Ploidy> = variants.iter().map(|&variant| genotypes.ploidy_of(variant)).collect();
        if ploidies.iter().any(|ploidy| ploidy.single_sex().is_some()) {
            genotypes.require_clear_sexes()?;
        }
        let covariates = described.inputs.clone();
        let phenotypes = self.phenotypes(study, described, &ancestry, &mut account)?;
        self.describe_coding(&source, &ploidies, &phenotypes, &mut account);
        let scan = Scan::of(phenotypes, &ploidies)?
            .with_rules(Rules { least_quality: self.least_quality, ..Rules::default() });
        describe_traits(scan.phenotypes().traits(), &mut account);

        let (results, first_note) = self.test_variants(&scan, genotypes, &variants, &source, sink, resources)?;
        let mut outcome = Outcome::new(results, ancestry.adjustment, account);
        outcome.require_a_test(first_note)?;
        outcome.covariates = covariates;
        outcome.pca = ancestry.pca;
        outcome.is_shard = self.shard.is_some();
        Ok(outcome)
    }

    /// The traits as they are tested, with the PCs among their covariates and without relatives.
    fn phenotypes(
        &self,
        study: &Study,
        described: Described,
        ancestry: &Ancestry,
        account: &mut Account,
    ) -> Result<Phenotypes, Error> {
        let Described { samples, covariates, traits, .. } = described;
        let unplaced = samples.iter().filter(|&&sample| !ancestry.scores.row(sample).is_all_finite());
        account.set_aside_named(unplaced.map(|&sample| &study.samples()[sample]), Unit::Sample, Reason::NoPcs);
        let all_sexes = study.genotypes()?.sexes();
        let sexes = samples.iter().map(|&sample| all_sexes[sample]).collect();
        let all_hemizygous = study.genotypes()?.hemizygous();
        let hemizygous = samples.iter().map(|&sample| all_hemizygous[sample]).collect();
        let mut phenotypes =
            Phenotypes::new(ancestry.beside(&covariates, &samples), traits, sexes)?.with_hemizygous(hemizygous);

        let related = ancestry.related.renumbered(|sample| samples.binary_search(&sample).ok());
        relatives::leave_out(&mut phenotypes, &related, self.relatives, account)?;
        if self.rank_normalize {
            phenotypes.rank_normalize();
            account.note(Choice::RankNormalized);
        }
        Ok(phenotypes)
    }

    /// `source` has the scan's samples and these `variants` of `genotypes`. The note is the first result's.
    fn test_variants<S: Sink>(
        &self,
        scan: &Scan,
        genotypes: &Genotyped,
        variants: &[usize],
        source: &dyn GenotypeSource,
        sink: &mut S,
        resources: Resources,
    ) -> Result<(Shard, Option<Note>), Error> {
        let table = genotypes.table();
        let traits = scan.phenotypes().traits();
        let genome = Genome::new(table, variants.iter().copied());
        let share = self.shard.unwrap_or(Share { number: 1, count: 1 });
        let fingerprints = match self.shard {
            Some(_) => fingerprints(self, genotypes, variants, source, scan.phenotypes())?,
            None => Vec::new(),
        };

        sink.begin(traits)?;
        let range = Scan::shard(variants.len(), share.number - 1, share.count);
        let mut summaries = vec![Summary::default(); traits.len()];
        let mut first_note = None;
        let most_p = self.max_p.map(PValue::new);
        let prepare = |batch: Batch| {
            let rows = variants[batch.first..].iter().zip(batch.results);
            let rows = rows.map(|(&variant, &association)| Row { variant, association });
            let piece = sink.prepare(rows.filter(|row| most_p.is_none_or(|most| row.association.p_value <= most)));
            Finished { first: batch.first, results: batch.results.to_vec(), piece }
        };
        let keep = |trait_index: usize, batches: Vec<Finished<S::Piece>>| {
            let summary = &mut summaries[trait_index];
            for batch in &batches {
                first_note = first_note.or(batch.results[0].note);
                for (&variant, result) in variants[batch.first..].iter().zip(&batch.results) {
                    summary.add(variant, genome.place_of(table.loci()[variant]), result);
                }
            }
            if summary.tested + summary.untested == range.len() {
                summary.pack();
            }
            sink.append(trait_index, batches.into_iter().map(|batch| batch.piece).collect())
        };
        Tester.stream(scan, source, range.clone(), resources, prepare, keep)?;

        let mut tables = sink.finish()?.into_iter();
        let mut hit_variants = Variants::default();
        let mut scanned_traits = Vec::new();
        for (scanned, mut summary) in traits.iter().zip(summaries) {
            adopt_hits(&mut summary, table, &mut hit_variants);
            scanned_traits.push(ShardTrait {
                name: scanned.name.clone(),
                table: tables.next(),
                samples: scanned.samples(),
                cases: scanned.cases(),
                summary,
            });
        }
        let shard = Shard {
            number: share.number,
            count: share.count,
            fingerprints,
            genome: genome.extents(),
            variants: hit_variants,
            traits: scanned_traits,
        };
        Ok((shard, first_note))
    }

    fn describe_coding(
        &self,
        source: &dyn GenotypeSource,
        ploidies: &[Ploidy],
        phenotypes: &Phenotypes,
        account: &mut Account,
    ) {
        if source.has_dosages() {
            account.note(Choice::DosagesTested(self.least_quality));
        }
        if ploidies.iter().any(|ploidy| ploidy.is_mixed()) {
            let unknown = phenotypes.sexes().iter().filter(|sex| sex.is_none()).count();
            if unknown == phenotypes.samples() {
                account.note(Warning::NoSexes);
            } else {
                account.note(Choice::XCoding);
                account.set_aside(unknown, Unit::Sample, Reason::UnknownSex);
            }
        }
        if ploidies.iter().any(|ploidy| ploidy.is_single()) {
            account.note(Choice::HaploidCoding);
        }
        if let Some(&ploidy) = ploidies.iter().find(|ploidy| matches!(ploidy, Ploidy::Y | Ploidy::W)) {
            let without = (0..phenotypes.samples()).filter(|&sample| !phenotypes.has_one_copy(sample, ploidy));
            account.set_aside(without.count(), Unit::Sample, Reason::NotKnownToCarry);
        }
    }
}

fn describe_traits(traits: &[Trait], account: &mut Account) {
    for (place, scanned) in traits.iter().enumerate() {
        let name = scanned.name.clone();
        let samples = scanned.samples();
        if let TraitKind::Binary { case, control } = scanned.kind.clone() {
            let cases = scanned.cases().unwrap_or(0);
            account.note(Choice::BinaryTrait { name, cases, controls: samples - cases, case, control });
        } else if place < DESCRIBED_TRAITS {
            account.note(Choice::QuantitativeTrait { name, samples });
        }
    }
}
