//! The stages of a scan.

use eigene_io::output::FinishedTable;
use eigene_io::{Shard, ShardTrait, Variants};
use eigene_linalg::Resources;
use eigene_linalg::genotype::{GenotypeSource, Ploidy};
use eigene_model::PValue;
use eigene_model::scan::{Association, Batch, Note, Phenotypes, Rules, Scan, Summary, Tester, VariantLimits};

use super::cohort::Cohort;
use super::fingerprints::fingerprints;
use super::genome::Genome;
use super::mixed::NEEDS_GENOME;
use super::null::NullModel;
use super::outcome::{Method, Outcome, adopt_hits};
use super::partition::Candidates;
use super::phenotypes::Described;
use super::plan::{Plan, Share};
use super::scanned::Scanned;
use super::sink::{Row, Sink};
use crate::account::{Account, Choice, Reason, Unit, Warning};
use crate::checks::VariantTally;
use crate::error::{Error, refuse};
use crate::study::Study;

/// What a scan has once its sheets are read and its samples chosen.
struct Prepared {
    cohort: Cohort,
    /// The columns that the covariates are made from.
    covariates: Vec<String>,
    account: Account,
}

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
        let (described, account) = self.read_sheets(study, study.pcs.is_some())?;
        let covariates = described.inputs.clone();
        let (mut null, cohort) = NullModel::fit(study, self, described, resources)?;
        let mut outcome = self.scan(study, &null, Prepared { cohort, covariates, account }, sink, resources)?;
        outcome.pca = null.pca.take();
        Ok(outcome)
    }

    /// Only the step that needs the whole genome, which must give a mixed model. The account is that of the whole run.
    pub fn fit_null(&self, study: &Study, resources: Resources) -> Result<(NullModel, Account), Error> {
        if !self.seeks_mixed_model(study.pcs.is_some(), study.model_genotypes.is_some()) {
            refuse!("only a mixed model has a null model to save; give --model mixed");
        } else if !Candidates::of(study.genome()?).is_genome_wide {
            refuse!("{NEEDS_GENOME}");
        }
        let (described, mut account) = self.read_sheets(study, study.pcs.is_some())?;
        let (null, _) = NullModel::fit(study, self, described, resources)?;
        account.append(&null.account);
        Ok((null, account))
    }

    /// Scans with a null model that is already fitted. The study must have just its samples.
    pub fn analyze_from(
        &self,
        null: &NullModel,
        study: &Study,
        sink: &mut impl Sink,
        resources: Resources,
    ) -> Result<Outcome, Error> {
        let (described, mut account) = self.read_sheets(study, true)?;
        if let Some(origin) = &null.origin {
            account.note(Choice::NullFrom(origin.clone()));
        }
        let covariates = described.inputs.clone();
        let cohort = null.cohort(study, self, described)?;
        self.scan(study, null, Prepared { cohort, covariates, account }, sink, resources)
    }

    fn read_sheets(&self, study: &Study, has_given_pcs: bool) -> Result<(Described, Account), Error> {
        self.check(study.sheet.trait_columns().is_some(), has_given_pcs)?;
        let genotypes = study.genotypes()?;
        let has_sex_chromosome = |&variant: &usize| genotypes.ploidy_of(variant).single_sex().is_some();
        let mut account = study.account().clone();
        let described = Described::read(study.sheet(), self, &mut account)?;
        if genotypes.chosen_variants().iter().any(has_sex_chromosome) {
            genotypes.require_clear_sexes()?;
        }
        Ok((described, account))
    }

    fn scan(
        &self,
        study: &Study,
        null: &NullModel,
        Prepared { cohort, covariates, mut account }: Prepared,
        sink: &mut impl Sink,
        resources: Resources,
    ) -> Result<Outcome, Error> {
        let Cohort { samples, phenotypes, .. } = cohort;
        let scanned = Scanned::new(study.genotypes()?, samples, sink);
        account.append(&null.account);
        self.describe_coding(&scanned.source(), &scanned.ploidies, &phenotypes, &mut account);
        let rules = Rules {
            tails: self.tails,
            describes: self.has_variant_checks(),
            ..scanned.rules(self.variant_limits, self.least_quality)?
        };
        if rules.describes && phenotypes.traits().len() > 1 {
            account.note(Choice::ChecksShownFor(phenotypes.traits()[0].name.clone()));
        }
        let parts = null.mixed.as_ref().map(|mixed| mixed.parts_of(&scanned, &mut account)).transpose()?;
        let mut scan = Scan::of(phenotypes, &scanned.ploidies)?.with_rules(rules);
        if let Some((mixed, parts)) = null.mixed.as_ref().zip(parts.as_ref()) {
            scan = scan.with_mixed_model(&mixed.polygenic, parts)?;
        }

        let tested = self.test_variants(&scan, &scanned, sink, resources)?;
        let method = Method {
            covariates,
            tails: Some(self.tails),
            sample_limits: null.method.sample_limits,
            variant_limits: self.has_variant_checks().then_some(self.variant_limits),
            mixed: null.mixed.as_ref().map(|mixed| mixed.method()),
            catalog: None,
        };
        let mut outcome = Outcome::new(tested.shard, null.method.pcs.clone(), method, tested.tally, account);
        outcome.require_a_test(tested.first_note)?;
        outcome.mixed = null.mixed.clone();
        outcome.writes_weights = self.max_p.is_none();
        outcome.is_shard = self.shard.is_some();
        outcome.check_table = tested.check_table;
        outcome.keep_list = null.keep_list.clone();
        outcome.sample_checks = null.sample_checks.clone();
        Ok(outcome)
    }

    fn has_variant_checks(&self) -> bool {
        self.variant_limits != VariantLimits::NONE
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
