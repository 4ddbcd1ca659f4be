//! The stages of a scan.

use eigene_io::output::FinishedTable;
use eigene_io::{Shard, ShardTrait, Variants};
use eigene_linalg::Resources;
use eigene_linalg::genotype::{GenotypeSource, Ploidy};
use eigene_model::PValue;
use eigene_model::scan::{
    Association, Batch, Note, NullModels, Phenotypes, Rules, Scan, Summary, Tester, Trait, TraitKind, VariantLimits,
};

use super::ancestry::Ancestry;
use super::cohort::Cohort;
use super::fingerprints::fingerprints;
use super::genome::Genome;
use super::outcome::{Method, Outcome, adopt_hits};
use super::phenotypes::Described;
use super::plan::{Plan, Share};
use super::relatives;
use super::scanned::Scanned;
use super::sink::{Row, Sink};
use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::checks::{SampleLimits, VariantTally};
use crate::error::Error;
use crate::study::Study;

/// Quantitative traits that the account names. The summary table has the rest.
const DESCRIBED_TRAITS: usize = 100;

/// One trait's results for a run of variants, on their way from the threads to the summary and the sink.
struct Finished<Piece> {
    first: usize,
    results: Vec<Association>,
    tally: Option<VariantTally>,
    piece: Piece,
}

/// What is kept of the tests.
struct Tested {
    shard: Shard,
    tally: Option<VariantTally>,
    check_table: Option<FinishedTable>,
    /// The note of the first result that has one.
    first_note: Option<Note>,
}

impl Plan {
    /// Scans a study of genotypes. Each variant's row goes to `sink`, and the outcome keeps a summary.
    pub fn analyze(&self, study: &Study, sink: &mut impl Sink, resources: Resources) -> Result<Outcome, Error> {
        self.check(study.sheet.trait_columns().is_some(), study.pcs.is_some())?;
        let genotypes = study.genotypes()?;
        let mut account = study.account().clone();
        let described = Described::read(study.sheet(), self, &mut account)?;
        let covariates = described.inputs.clone();
        let ancestry = Ancestry::find(study, self, &mut account, resources)?;
        let Cohort { samples, mut phenotypes, checks } = self.cohort(study, described, &ancestry, &mut account)?;

        let scanned = Scanned::new(genotypes, samples, sink);
        if scanned.ploidies.iter().any(|ploidy| ploidy.single_sex().is_some()) {
            genotypes.require_clear_sexes()?;
        }
        self.describe_coding(&scanned.source(), &scanned.ploidies, &phenotypes, &mut account);
        describe_traits(phenotypes.traits(), &mut account);
        if self.rank_normalize {
            phenotypes.rank_normalize();
            account.note(Choice::RankNormalized);
        }
        let rules = Rules {
            tails: self.tails,
            describes: self.has_variant_checks(),
            ..scanned.rules(self.variant_limits, self.least_quality)?
        };
        if rules.describes && phenotypes.traits().len() > 1 {
            account.note(Choice::ChecksShownFor(phenotypes.traits()[0].name.clone()));
        }
        let scan = Scan::of(phenotypes, &scanned.ploidies)?.with_rules(rules);

        let tested = self.test_variants(&scan, &scanned, sink, resources)?;
        let method = Method {
            covariates,
            tails: Some(self.tails),
            sample_limits: checks.as_ref().map(|checks| checks.limits),
            variant_limits: self.has_variant_checks().then_some(self.variant_limits),
            catalog: None,
        };
        let mut outcome = Outcome::new(tested.shard, ancestry.adjustment, method, tested.tally, account);
        outcome.require_a_test(tested.first_note)?;
        outcome.pca = ancestry.pca;
        outcome.is_shard = self.shard.is_some();
        outcome.check_table = tested.check_table;
        outcome.keep_list = checks.as_ref().map(|checks| checks.keep_list(genotypes)).unwrap_or_default();
        outcome.sample_checks = checks;
        Ok(outcome)
    }

    fn has_variant_checks(&self) -> bool {
        self.variant_limits != VariantLimits::NONE
    }

    /// The samples as they are tested: with PCs, and without those that fail or are related.
    fn cohort(
        &self,
        study: &Study,
        described: Described,
        ancestry: &Ancestry,
        account: &mut Account,
    ) -> Result<Cohort, Error> {
        let limits = self.limits_of_samples(study.pcs.is_some());
        let mut cohort = Cohort::new(study, described, ancestry)?;
        cohort.describe_unplaced(study, ancestry, account);
        cohort.describe_conflicts(study, ancestry, account);
        if limits != SampleLimits::NONE {
            cohort.check(study, ancestry, limits, account)?;
        }
        let related = ancestry.related.renumbered(|sample| cohort.samples.binary_search(&sample).ok());
        relatives::leave_out(&mut cohort.phenotypes, &related, self.relatives, account)?;
        Ok(cohort)
    }

    fn test_variants<S: Sink>(
        &self,
        scan: &Scan,
        scanned: &Scanned,
        sink: &mut S,
        resources: Resources,
    ) -> Result<Tested, Error> {
        let table = scanned.genotypes.table();
        let variants = &scanned.variants;
        let source = scanned.source();
        let traits = scan.phenotypes().traits();
        let genome = Genome::new(table, variants.iter().copied());
        let share = self.shard.unwrap_or(Share { number: 1, count: 1 });
        let fingerprints = match self.shard {
            Some(_) => fingerprints(self, scanned, scan.phenotypes())?,
            None => Vec::new(),
        };

        sink.begin(traits, self.has_variant_checks())?;
        let range = Scan::shard(variants.len(), share.number - 1, share.count);
        let mut summaries = vec![Summary::default(); traits.len()];
        let mut tally = VariantTally::default();
        let mut first_note = None;
        let most_p = self.max_p.map(PValue::new);
        let prepare = |batch: Batch| {
            let rows = variants[batch.first..].iter().zip(batch.results);
            let rows = rows.map(|(&variant, &association)| Row { variant, association });
            let rows = rows.filter(|row| most_p.is_none_or(|most| row.association.p_value <= most));
            let checks =
                scanned.check_rows(batch).filter(|row| most_p.is_none() || row.check.failures.first().is_some());
            Finished {
                first: batch.first,
                results: batch.results.to_vec(),
                tally: (!batch.checks.is_empty()).then(|| VariantTally::of(batch.checks)),
                piece: sink.prepare(rows, checks),
            }
        };
        let keep = |trait_index: usize, batches: Vec<Finished<S::Piece>>| {
            let summary = &mut summaries[trait_index];
            for batch in &batches {
                first_note = first_note.or(batch.results[0].note);
                for (&variant, result) in variants[batch.first..].iter().zip(&batch.results) {
                    summary.add(variant, genome.place_of(table.loci()[variant]), result);
                }
                if let Some(more) = &batch.tally {
                    tally.join(more);
                }
            }
            if summary.tested + summary.untested == range.len() {
                summary.pack();
            }
            sink.append(trait_index, batches.into_iter().map(|batch| batch.piece).collect())
        };
        Tester.stream(scan, &source, range.clone(), resources, prepare, keep)?;

        let written = sink.finish()?;
        let mut tables = written.traits.into_iter();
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
        Ok(Tested { shard, tally: self.has_variant_checks().then_some(tally), check_table: written.checks, first_note })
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
            let [least, greatest] = scanned.range();
            account.note(Choice::QuantitativeTrait { name, samples, least, greatest });
        }
    }
}
