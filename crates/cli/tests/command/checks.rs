//! `qc`, and the checks within a scan.

use rand::RngExt;

use crate::scratch::{Scratch, Tsv, assert_near};
use crate::simulated::{MISSING, Simulated};

const SCAN: &str = "gwas cohort.bed 'cbind(ill, height) ~ 1' --samples people.tsv";

/// Samples 10 and 11 are swapped, 20 is contaminated, 31 is poorly called, and 43 is a copy of 45 with
/// some calls lost. Variant 0 is poorly called, 1 is rare, 2 fails in cases, and 3 has lost its heterozygotes.
fn dirty() -> Scratch {
    let mut cohort = Simulated::new(600, 4000);
    let random = &mut cohort.random;
    for calls in &mut cohort.calls {
        calls.swap(10, 11);
        if calls[20] != calls[22] && random.random_bool(0.4) {
            calls[20] = 1;
        }
        calls[31] = if random.random_bool(0.2) { MISSING } else { calls[31] };
        calls[43] = if random.random_bool(0.02) { MISSING } else { calls[45] };
    }
    for sample in 0..600 {
        let call = u8::from(random.random_bool(0.4)) + u8::from(random.random_bool(0.4));
        cohort.calls[0][sample] = if random.random_bool(0.2) { MISSING } else { call };
        cohort.calls[1][sample] = u8::from(sample < 3);
        cohort.calls[2][sample] = if Simulated::is_ill(sample) && call == 2 { MISSING } else { call };
        cohort.calls[3][sample] = call / 2 * 2;
    }
    cohort.write()
}

/// The name and the reasons of each row that fails.
fn failing(table: &Tsv) -> Vec<(&str, &str)> {
    let named = table.rows.iter().map(|row| row[0].as_str()).zip(table.texts("fails"));
    named.filter(|(_, fails)| *fails != "NA").collect()
}

const BAD_SAMPLES: [(&str, &str); 5] =
    [("s10", "sex"), ("s11", "sex"), ("s20", "heterozygosity"), ("s31", "call_rate"), ("s43", "duplicate")];
const BAD_VARIANTS: [(&str, &str); 4] =
    [("rs0", "call_rate"), ("rs1", "minor_allele"), ("rs2", "missingness_by_trait"), ("rs3", "hardy_weinberg")];

#[test]
fn qc_finds_each_planted_fault_and_nothing_else() {
    let scratch = dirty();
    let told = scratch.run("qc cohort.bed --samples people.tsv --trait ill --out qc");
    assert!(told.contains("s43 (the same as s45)") && told.contains("s43 with s45 (ill and height)"), "{told}");
    assert_eq!(failing(&scratch.table("qc/samples.tsv")), BAD_SAMPLES);
    assert_eq!(failing(&scratch.table("qc/variants.tsv")), BAD_VARIANTS);
    for plot in ["sample_call_rate", "heterozygosity", "sex", "ancestry", "kinship", "variant_hardy_weinberg"] {
        assert!(scratch.path(&format!("qc/plots/qc.{plot}.svg")).exists(), "{plot}");
    }
    assert!(scratch.run(&format!("{SCAN} --pcs 0 --keep qc/keep.txt --out out")).contains("in 595 samples"));

    let lenient = "--max-sample-missing 0.3 --max-heterozygosity 100 --no-sex-check --keep-duplicates \
        --max-variant-missing 0.3 --mac 1 --missingness-p 0 --hwe-p 0";
    scratch.run(&format!("qc cohort.bed --samples people.tsv --trait ill {lenient} --out qc"));
    assert_eq!(failing(&scratch.table("qc/samples.tsv")), []);
    assert_eq!(failing(&scratch.table("qc/variants.tsv")), []);
}

#[test]
fn a_scan_makes_the_same_checks_and_as_is_makes_none() {
    let scratch = dirty();
    let told = scratch.run(&format!("{SCAN} --out scan"));
    assert!(told.contains("rejected 1 variant whose missing calls depend on the trait"), "{told}");
    assert_eq!(failing(&scratch.table("scan/qc/samples.tsv")), BAD_SAMPLES);
    assert_eq!(failing(&scratch.table("scan/qc/variants.tsv")), BAD_VARIANTS);
    let ill = scratch.table("scan/ill.tsv");
    assert_eq!(ill.texts("p_value")[..4], ["NA"; 4]);
    assert_eq!((ill.cell("rs2", "note"), ill.cell("rs9", "n")), ("missingness depends on the trait", "595"));
    assert!(scratch.table("scan/height.tsv").number("rs2", "p_value") > 0.0);

    scratch.run(&format!("{SCAN} --as-is --out plain"));
    let ill = scratch.table("plain/ill.tsv");
    assert!(ill.numbers("p_value").iter().all(|p| *p > 0.0) && ill.numbers("n").contains(&600.0));
    assert!(!scratch.path("plain/qc").exists());
    scratch.run(&format!("{SCAN} --as-is --maf 0.01 --max-sample-missing 0.1 --out named"));
    assert_eq!(failing(&scratch.table("named/qc/samples.tsv")), [("s31", "call_rate")]);
    assert_eq!(failing(&scratch.table("named/qc/variants.tsv")), [("rs1", "minor_allele")]);
}

#[test]
fn shards_use_the_saved_measures_and_merge_to_the_checks_of_one_run() {
    let scratch = dirty();
    scratch.run("pca cohort.bed --out pcs");
    scratch.run(&format!("{SCAN} --pcs-from pcs --out whole"));
    assert_eq!(failing(&scratch.table("whole/qc/samples.tsv")), BAD_SAMPLES);
    for shard in 1..=3 {
        scratch.run(&format!("{SCAN} --pcs-from pcs --shard {shard}/3 --out s{shard}"));
    }
    scratch.run("merge s1 s2 s3 --out merged");
    for file in ["ill.tsv", "qc/samples.tsv", "qc/variants.tsv", "qc/keep.txt", "plots/qc.variant_hardy_weinberg.svg"] {
        assert!(scratch.read(&format!("merged/{file}")) == scratch.read(&format!("whole/{file}")), "{file}");
    }
    scratch.run(&format!("{SCAN} --pcs-from pcs --mac 20 --shard 2/3 --out other"));
    scratch.refuses("merge s1 other s3 --out out", &["differ in their options"]);
}

#[test]
fn of_two_copies_each_trait_keeps_one_that_has_it() {
    let scratch = dirty();
    scratch.edit("people.tsv", "people.tsv", |_, cells| {
        if cells[0] == "s45" {
            cells[3] = "NA".into();
        }
    });
    scratch.run(&format!("{SCAN} --chr 1 --relatives keep --out scan"));
    assert_eq!(scratch.table("scan/scan_summary.tsv").texts("n"), ["595", "595"]);
}

#[test]
fn a_status_with_a_slip_in_it_is_not_passed_over_in_silence() {
    let scratch = Simulated::new(60, 1000).write();
    scratch.edit("people.tsv", "people.tsv", |line, cells| {
        cells[2] = ["status", "Case"].get(line).unwrap_or(&["case", "control"][line % 2]).to_string();
    });
    let told = scratch.run("qc cohort.bed --samples people.tsv --out qc");
    assert!(told.contains("Case") && told.contains("so missing calls are not held against it"), "{told}");
}

#[test]
fn a_sheet_that_is_a_row_out_stops_the_run() {
    let scratch = dirty();
    scratch.edit("people.tsv", "people.tsv", |line, cells| {
        if line > 0 {
            cells[0] = format!("s{}", line % 600);
        }
    });
    scratch.refuses(&format!("{SCAN} --out scan"), &["contradict the stated sex of 5", "--no-sex-check"]);
}

#[test]
fn a_slip_in_a_trait_stops_the_run_and_is_named() {
    let mut cohort = Simulated::new(300, 300);
    cohort.heights[17] = 1746.0;
    let scratch = cohort.write();
    let line = "gwas cohort.bed 'height ~ 1' --samples people.tsv --pcs 0 --out scan";
    scratch.refuses(line, &["s17 (1746)", "--lone-values missing"]);
    assert!(scratch.run(&format!("{line} --lone-values missing")).contains("in 299 samples, from 1"));
    for option in ["--lone-values keep", "--rank-normalize"] {
        assert!(scratch.run(&format!("{line} {option}")).contains("to 1746"));
        assert_eq!(scratch.table("scan/scan_leads.tsv").rows.len(), 0);
    }
}

#[test]
fn a_skewed_null_trait_has_no_locus_even_among_singletons() {
    let scratch = Scratch::with_case("skewed-trait");
    let loci = |options: &str| {
        scratch.run(&format!("gwas rare.bed 'y ~ 1' --samples rare.tsv {options} --out scan"));
        scratch.table("scan/scan_leads.tsv").rows.len()
    };
    assert_eq!([loci("--as-is"), loci("--pcs 0"), loci("--pcs 0 --mac 1")], [6, 0, 0]);
}

#[test]
fn the_measures_are_plinks() {
    let scratch = Scratch::with_fixtures("genotypes");
    scratch.run("qc cohort.bed --chr 1-4 --max-variant-missing 1 --max-sample-missing 1 --no-sex-check --out qc");
    for (ours, plinks, key, columns) in [
        ("samples", "sample_measures", "sample", &["missing_rate", "inbreeding"][..]),
        ("variants", "variant_measures", "variant", &["missing_rate", "alt_frequency", "hwe_p"]),
    ] {
        let found = scratch.table(&format!("qc/{ours}.tsv"));
        let expected = scratch.table(&format!("{plinks}.tsv"));
        assert_eq!(found.texts(key), expected.texts(key));
        for column in columns {
            for (found, expected) in found.numbers(column).into_iter().zip(expected.numbers(column)) {
                // PLINK gives six digits, and F is near 0.
                let shift = if *column == "inbreeding" { 1.0 } else { 0.0 };
                assert_near(found + shift, expected + shift, 2e-5);
            }
        }
    }
}
