//! The mixed model through the command: its defaults, its files, and its shards.

use crate::scratch::{Scratch, assert_near, root, slope_and_correlation};

const SCAN: &str = "gwas cohort.bed 'yield ~ sown' --samples heritable.tsv";
const PLAIN: &str = "--model mixed --pcs 0";

fn cohort() -> Scratch {
    Scratch::with_fixtures("genotypes")
}

#[track_caller]
fn assert_same(scratch: &Scratch, first: &str, second: &str, files: &[&str]) {
    for file in files {
        assert!(
            scratch.read(&format!("{first}/{file}")) == scratch.read(&format!("{second}/{file}")),
            "{second}/{file}"
        );
    }
}

/// A copy of the cohort as `new.bed`, with its `.bim` edited.
fn with_bim(scratch: &Scratch, edit: impl Fn(usize, &mut Vec<String>)) {
    scratch.write("new.bed", scratch.bytes("cohort.bed")).write("new.fam", scratch.bytes("cohort.fam"));
    scratch.edit("cohort.bim", "new.bim", edit);
}

#[test]
fn it_is_the_default_with_a_genome_and_keeps_the_relatives() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --out pcs");
    let model_and_samples = |options: &str| {
        let told = scratch.run(&format!("{SCAN} {options} --out scan"));
        let summary = scratch.table("scan/scan_summary.tsv");
        let is_mixed = summary.cell("yield", "model") == "mixed";
        assert_eq!(told.contains("; mixed model, h² = "), is_mixed, "{told}");
        assert_eq!(scratch.read("scan/report.html").contains("a linear mixed model had"), is_mixed);
        assert_eq!(scratch.path("scan/yield.weights.tsv").exists(), is_mixed);
        (is_mixed, summary.number("yield", "n"))
    };
    for options in ["", "--pcs-from pcs", PLAIN, "--chr 2"] {
        assert_eq!(model_and_samples(options), (true, 271.0), "{options}");
    }
    for options in ["--pcs 0", "--as-is"] {
        assert_eq!(model_and_samples(options), (false, 271.0), "{options}");
    }
    let (is_mixed, unrelated) = model_and_samples("--relatives drop");
    assert!(is_mixed && unrelated < 271.0);
    assert_eq!(model_and_samples("--model fixed"), (false, unrelated));
}

#[test]
fn a_saved_null_model_and_shards_give_the_bytes_of_one_run() {
    let scratch = cohort();
    let files = ["yield.tsv", "yield.weights.tsv", "scan_summary.tsv", "qc/samples.tsv", "qc/variants.tsv"];
    scratch.run(&format!("{SCAN} --out whole"));
    scratch.run(&format!("{SCAN} --null-only --out null"));
    assert!(!scratch.path("null/yield.tsv").exists());
    scratch.run(&format!("{SCAN} --null-from null --out later"));
    assert_same(&scratch, "whole", "later", &files);

    scratch.run(&format!("{SCAN} --pcs-from null/pca --out given"));
    for (source, whole) in [("--null-from null", "whole"), ("--pcs-from null/pca", "given")] {
        for shard in 1..=3 {
            scratch.run(&format!("{SCAN} {source} --shard {shard}/3 --out s{shard}"));
        }
        scratch.run("merge s1 s2 s3 --out merged");
        assert_same(&scratch, whole, "merged", &files);
    }
    scratch.run(&format!("{SCAN} --pcs-from null/pca --model fixed --relatives keep --shard 2/3 --out s2"));
    scratch.refuses("merge s1 s2 s3 --out out", &["differ in their mixed models"]);
}

#[test]
fn a_null_model_of_other_data_or_a_damaged_one_is_refused() {
    let scratch = cohort();
    scratch.run(&format!("{SCAN} --pcs 2 --null-only --out null"));
    scratch.run(&format!("{SCAN} --pcs-from null/pca --null-from null --out same"));
    let refuses = |line: &str, part: &str| scratch.refuses(&format!("{line} --null-from null --out out"), &[part]);
    refuses("gwas cohort.bed 'yield ~ 1' --samples heritable.tsv", "other covariates");
    refuses("gwas cohort.bed 'I(2 * yield) ~ sown' --samples heritable.tsv", "other traits");
    refuses(&format!("{SCAN} --rank-normalize"), "other transformations");
    refuses(&format!("{SCAN} --pcs 5"), "other PCs");
    refuses(&format!("{SCAN} --relatives drop"), "other rules for relatives");
    scratch.write("one", "00007\n");
    refuses(&format!("{SCAN} --remove one"), "1 sample that this scan lacks (00007)");

    let whole = scratch.bytes("null/null.eigene");
    for (place, message) in [(8, "upgrade eigene"), (5000, "damaged")] {
        let mut bytes = whole.clone();
        bytes[place] ^= 2;
        scratch.write("null/null.eigene", bytes);
        refuses(SCAN, message);
    }
}

#[test]
fn a_stored_null_model_of_format_one_still_opens() {
    let scratch = cohort();
    scratch.write("some", (1..=40).map(|sample| format!("{sample:05}\n")).collect::<String>());
    let stored = root().join("fixtures/stored/null-1");
    scratch.run(&format!("{SCAN} --null-from {} --out stored", shlex::try_quote(stored.to_str().unwrap()).unwrap()));
    scratch.run(&format!("{SCAN} {PLAIN} --keep some --out fresh"));
    let [stored, fresh] = ["stored", "fresh"].map(|folder| scratch.table(&format!("{folder}/yield.tsv")));
    assert_near(stored.number("rs7", "standard_error"), fresh.number("rs7", "standard_error"), 1e-4);
}

#[test]
fn the_model_can_come_from_other_genotypes_than_those_tested() {
    let scratch = cohort();
    let formula = "'yield ~ sown' --samples heritable.tsv --min-quality 0";
    scratch.refuses(&format!("gwas dosages.pgen {formula} {PLAIN} --out out"), &["--model-genotypes"]);
    scratch.run(&format!("{SCAN} --out calls"));
    scratch.run(&format!("gwas dosages.pgen {formula} --model-genotypes cohort.bed --out imputed"));
    scratch.run(&format!("{SCAN} --null-only --out null"));
    scratch.run(&format!("gwas dosages.pgen {formula} --null-from null --out later"));
    assert_same(&scratch, "imputed", "later", &["yield.tsv", "yield.weights.tsv"]);
    // The seventh dosage is a copy of the fourth variant of the cohort, with no noise.
    let [calls, imputed] = ["calls", "imputed"].map(|folder| scratch.table(&format!("{folder}/yield.tsv")));
    assert_near(imputed.number("v7", "beta"), calls.number("rs4", "beta"), 1e-4);

    // Chromosomes under other names are told by their variants, so that each is still left out of its own tests.
    with_bim(&scratch, |_, cells| {
        cells[0] =
            if cells[0].len() == 1 && cells[0].as_str() < "5" { format!("LG{}", cells[0]) } else { cells[0].clone() }
    });
    scratch.run(&format!("gwas new.bed {formula} --null-from null --out renamed"));
    assert_eq!(scratch.table("renamed/yield.tsv").texts("p_value"), calls.texts("p_value"));
    with_bim(&scratch, |_, cells| [cells[0], cells[3]] = [format!("contig{}", cells[0]), format!("{}1", cells[3])]);
    scratch.refuses(&format!("gwas new.bed {formula} --null-from null --out out"), &["name them alike"]);
}

#[test]
fn samples_that_a_vcf_names_with_their_family_take_the_names_of_the_model() {
    let scratch = cohort();
    scratch
        .edit("dosages.psam", "dosages.psam", |line, cells| cells[0].insert_str(0, if line > 0 { "0_" } else { "" }));
    let told =
        scratch.run("gwas dosages.pgen 'yield ~ sown' --samples heritable.tsv --model-genotypes cohort.bed --out out");
    assert!(told.contains("tested in 271 samples"), "{told}");
}

#[test]
fn pcs_that_would_show_families_are_not_adjusted_for() {
    let scratch = cohort();
    let families = (1..=10).flat_map(|child| [child, child + 30, 302 - child]).chain(100..115);
    scratch.write("some", families.map(|person| format!("{person:05}\n")).collect::<String>());
    let told = scratch.run(&format!("{SCAN} --keep some --out scan"));
    assert!(told.contains("the mixed model alone adjusts for structure") && !told.contains("adjusted for"), "{told}");
}

#[test]
fn scaffolds_are_left_out_in_groups() {
    let scratch = cohort();
    with_bim(&scratch, |line, cells| cells[0] = format!("scaffold_{}", line / 3));
    let told = scratch.run(&format!("gwas new.bed 'yield ~ sown' --samples heritable.tsv {PLAIN} --out scan"));
    assert!(told.contains("leaving out each of 24 chromosomes or groups"), "{told}");
}

#[test]
fn x_is_tested_within_each_sex() {
    let scratch = cohort();
    scratch.run(&format!("{SCAN} {PLAIN} --out mixed"));
    scratch.run(&format!("{SCAN} --pcs 0 --out fixed"));
    let [mixed, fixed] = ["mixed", "fixed"].map(|folder| scratch.table(&format!("{folder}/yield.tsv")));
    assert_eq!(mixed.texts("n"), fixed.texts("n"));
    let on_x = |column: Vec<f64>| column[1400..1420].iter().copied().filter(|x| x.is_finite()).collect::<Vec<_>>();
    assert!(slope_and_correlation(&on_x(mixed.numbers("beta")), &on_x(fixed.numbers("beta"))).1 > 0.7);
}

#[test]
fn the_weights_are_the_best_linear_predictions_that_r_gives() {
    let scratch = cohort();
    scratch.run(&format!("{SCAN} --as-is --model mixed --prior normal --out scan"));
    let [found, expected] = ["scan/yield.weights.tsv", "weights.tsv"].map(|file| scratch.table(file));
    let weights: Vec<f64> = expected.texts("rsid").iter().map(|id| found.number(id, "weight")).collect();
    let (slope, correlation) = slope_and_correlation(&expected.numbers("weight"), &weights);
    assert!(correlation > 0.999 && (slope - 1.0).abs() < 0.02, "{slope} {correlation}");
    assert_eq!(found.cell("rs1", "effect_allele"), "G");
}

#[test]
fn neither_threads_nor_instruction_set_change_a_byte() {
    let scratch = cohort();
    scratch.run(&format!("{SCAN} --threads 1 --out one"));
    let mut command = scratch.command(&shlex::split(&format!("{SCAN} -q --threads 5 --out five")).unwrap());
    assert!(command.env("EIGENE_SIMD", "portable").status().unwrap().success());
    assert_same(&scratch, "one", "five", &["yield.tsv", "yield.weights.tsv"]);
}
