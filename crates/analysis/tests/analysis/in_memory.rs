//! A study made in memory gives what the same files give.

use std::sync::atomic::{AtomicUsize, Ordering};

use eigene_analysis::account::{Choice, Fact, PcAdjustment, Reason, Unit};
use eigene_analysis::gwas::{Collected, Discard, Row};
use eigene_analysis::io::polars::df;
use eigene_analysis::io::polars::prelude::{Column, DataType, FrozenCategories};
use eigene_analysis::io::{Genotypes, Matrix, MatrixFile, OutputDir, Samples, Table};
use eigene_analysis::linalg::genotype::InMemory;
use eigene_analysis::linalg::{Progress, RowMatrix};
use eigene_analysis::{Error, Resources, Study, de, gwas, lm, pca, project};

use crate::fixtures;

fn table(set: &str, name: &str) -> Table {
    Table::open(&fixtures(set).join(name), &Default::default()).unwrap()
}

fn open_genotypes(name: &str) -> Genotypes {
    Genotypes::open(&[fixtures("genotypes").join(name)], Default::default()).unwrap()
}

fn cohort(genotypes: Genotypes) -> Study {
    Study::builder().sheet(table("genotypes", "people.tsv")).genotypes(genotypes).unwrap()
}

/// The rows of a scan, and the β that a run on the files writes for each.
fn rows_and_written(name: &str, genotypes: Genotypes, pcs: Option<usize>) -> (Vec<Row>, Vec<String>) {
    let folder = fixtures("genotypes");
    let mut settings =
        gwas::Settings::new(folder.join(name), "height ~ age".parse().unwrap(), Some(folder.join("people.tsv")));
    settings.plan.pcs = pcs;
    let mut rows = Collected::default();
    settings.plan.analyze(&cohort(genotypes), &mut rows, Resources::default()).unwrap();

    let scratch = tempfile::tempdir().unwrap();
    let out = OutputDir::create(scratch.path(), &[]).unwrap();
    settings.run(&out, Resources::default()).unwrap();
    out.commit(Default::default()).unwrap();
    let written = Table::open(&scratch.path().join("height.tsv"), &Default::default()).unwrap();
    (rows.into_rows().remove(0), written.texts(&[written.column("beta").unwrap()]).unwrap().remove(0))
}

fn assert_same_betas((rows, written): (Vec<Row>, Vec<String>)) {
    assert_eq!(rows.len(), written.len());
    for (row, written) in rows.iter().zip(written) {
        match written.parse::<f64>() {
            Ok(beta) => assert!((row.association.beta / beta - 1.0).abs() < 1e-7, "{row:?}"),
            Err(_) => assert!(row.association.beta.is_nan(), "{row:?}"),
        }
    }
}

#[test]
fn any_source_is_scanned_like_its_file_with_sex_ploidy_pcs_and_relatives() {
    let file = open_genotypes("cohort.bed");
    let mut samples = Samples::named(&file.samples.ids).unwrap();
    samples.sexes = file.samples.sexes.clone();
    let source = InMemory::load(file.source(), Resources::default()).unwrap();
    let genotypes = Genotypes::from_source(source, samples, file.variants.clone()).unwrap();
    assert_same_betas(rows_and_written("cohort.bed", genotypes, None));
}

#[test]
fn genotypes_opened_with_the_defaults_keep_their_dosages() {
    assert_same_betas(rows_and_written("dosages.pgen", open_genotypes("dosages.pgen"), Some(0)));
}

#[test]
fn the_account_tells_its_facts_without_words() {
    let mut plan = gwas::Plan::new("height ~ age".parse().unwrap());
    plan.relatives = Some(gwas::RelativesRule::Drop);
    let outcome = plan.analyze(&cohort(open_genotypes("cohort.bed")), &mut Discard, Resources::default()).unwrap();
    let adjustment = PcAdjustment::Computed { count: 10, significant: 2 };
    assert_eq!(outcome.pcs, Some(adjustment.clone()));
    let entry = |fact: Fact| outcome.account.entries().iter().find(|entry| entry.fact == fact).unwrap();
    assert!(!entry(Choice::Adjusted(adjustment).into()).within_pca);
    assert_eq!(entry(Fact::SetAside(Unit::Sample, Reason::Related { fewer_for_some: false })).count, Some(10));
    assert!(entry(Fact::SetAside(Unit::Variant, Reason::NotAutosomal)).within_pca);
}

#[test]
fn a_matrix_of_numbers_is_matched_to_its_sheet_by_name() {
    let folder = fixtures("de");
    let settings =
        de::Settings::new(folder.join("counts.tsv"), "~ age + mol".parse().unwrap(), Some(folder.join("sheet.tsv")));
    let expected = settings.run().unwrap();

    // The samples are reversed, and a column that the sheet does not list comes first.
    let read = MatrixFile::new(table("de", "counts.tsv")).unwrap().read(&Vec::from_iter(0..16)).unwrap();
    let samples = ["stray".to_owned()].into_iter().chain(read.samples.into_iter().rev()).collect();
    let values = RowMatrix::from_fn(800, 17, |gene, j| if j == 0 { 0.5 } else { read.values.row(gene)[16 - j] });
    let matrix = Matrix::new(read.features, samples, values).unwrap();
    let study = Study::builder().sheet(table("de", "sheet.tsv")).matrix(matrix).unwrap();
    assert_eq!(study.samples().len(), 16);

    let found = settings.plan.analyze(study, Resources::default()).unwrap();
    assert_eq!(found.prepared.genes, expected.prepared.genes);
    for (found, expected) in found.tests.contrasts[0].tests.iter().zip(&expected.tests.contrasts[0].tests) {
        assert!((found.statistic - expected.statistic).abs() < 1e-8);
    }
}

#[test]
fn a_factor_keeps_the_order_of_its_levels() {
    let levels = DataType::from_frozen_categories(FrozenCategories::new(["none", "low", "unused", "high"]).unwrap());
    let dose = Column::new("dose".into(), ["high", "none", "low", "low", "none", "high"]).cast(&levels).unwrap();
    let mut frame = df!("sample" => ["a", "b", "c", "d", "e", "f"], "y" => [5.0, 1.0, 2.1, 1.9, 1.2, 5.3]).unwrap();
    frame.with_column(dose).unwrap();

    let fit = lm::Plan::new("y ~ dose".parse().unwrap()).analyze(&Study::of_table(frame.clone())).unwrap().fit;
    assert_eq!(fit.spec().column_names(), ["(Intercept)", "doselow", "dosehigh"]);

    let samples = ["f", "e", "d", "c", "b", "a"].map(String::from).to_vec();
    let values = RowMatrix::from_fn(20, 6, |i, j| 5.0 + ((i * 6 + j) as f64).sin());
    let matrix = Matrix::new((0..20).map(|gene| format!("g{gene}")).collect(), samples, values).unwrap();
    let study = Study::builder().sheet(frame).matrix(matrix).unwrap();
    let outcome = de::Plan::new("~ dose".parse().unwrap()).analyze(study, Resources::default()).unwrap();
    let names: Vec<&str> = outcome.hypotheses.contrasts.iter().map(|contrast| contrast.name.as_str()).collect();
    assert_eq!(names, ["low_vs_none", "high_vs_none"]);
}

#[test]
fn a_model_in_memory_gives_its_own_samples_their_scores_back() {
    let study = Study::builder().matrix_table(table("de", "logs.tsv")).unwrap();
    let fitted = pca::Plan::default().analyze(study.clone(), Resources::default()).unwrap();
    let plan = project::Plan { correction: eigene_pca::Correction::None, ..Default::default() };
    let placed = plan.analyze(&fitted.saved, study, Resources::default()).unwrap();
    assert!((&placed.projection.scores - &fitted.scores).norm_max() < 1e-9);
}

/// Cancels once it has been asked this many times.
struct Patience(AtomicUsize);

impl Progress for Patience {
    fn begin(&self, _: &str, _: usize) {}

    fn advance(&self, _: usize) {}

    fn is_cancelled(&self) -> bool {
        self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_err()
    }
}

/// How many points a run can be cancelled at, among those tried. At each it must say so.
fn cancellations(step: usize, run: impl Fn(Resources) -> Result<(), Error>) -> usize {
    let is_cancelled =
        |&patience: &usize| match run(Resources { progress: &Patience(patience.into()), ..Resources::default() }) {
            Ok(()) => false,
            Err(Error::Cancelled(_)) => true,
            Err(other) => panic!("after {patience} steps: {other}"),
        };
    (0..).step_by(step).take_while(is_cancelled).count()
}

#[test]
fn a_run_can_be_cancelled_at_any_stage() {
    let study = cohort(open_genotypes("cohort.bed"));
    let scan = gwas::Plan::new("height ~ age".parse().unwrap());
    assert!(cancellations(3, |resources| scan.analyze(&study, &mut Discard, resources).map(drop)) > 10);

    let study = Study::builder().sheet(table("de", "sheet.tsv")).matrix_table(table("de", "logs.tsv")).unwrap();
    let genes = de::Plan::new("~ mol".parse().unwrap());
    assert!(cancellations(1, |resources| genes.analyze(study.clone(), resources).map(drop)) > 1);

    let vcf = pca::Settings { inputs: vec![fixtures("genotypes").join("dosages.vcf.gz")], ..Default::default() };
    assert!(cancellations(1, |resources| vcf.load(resources).map(drop)) > 0);
}
