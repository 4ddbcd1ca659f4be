//! `pca`, `project`, `gwas` and `merge` on genotypes.

use crate::scratch::{Scratch, assert_near, slope_and_correlation};

const SCAN: &str = "--samples people.tsv --pcs 0";

fn cohort() -> Scratch {
    Scratch::with_fixtures("genotypes")
}

/// A copy of the cohort under another name, with its `.bim` edited.
fn with_bim(scratch: &Scratch, edit: impl Fn(usize, &mut Vec<String>)) -> &Scratch {
    scratch.write("new.bed", scratch.bytes("cohort.bed")).write("new.fam", scratch.bytes("cohort.fam")).edit(
        "cohort.bim",
        "new.bim",
        edit,
    )
}

#[test]
fn files_that_do_not_fit_each_other_are_refused() {
    let scratch = cohort();
    let (bed, fam) = (scratch.bytes("cohort.bed"), scratch.read("cohort.fam"));
    scratch.write("cohort.bed", &bed[..bed.len() - 100]).refuses("pca cohort --out out", &["cut short"]);
    scratch.write("cohort.bed", &bed);
    for (lines, part) in [(200, "cohort.fam has the wrong length"), (300, "cohort.fam has the wrong length")] {
        scratch
            .write("cohort.fam", fam.lines().take(lines).map(|line| format!("{line}\n")).collect::<String>())
            .refuses("pca cohort --out out", &[part]);
    }
    scratch.write("cohort.fam", fam).refuses("pca cohort --as-is -k 301 --out out", &["only 300"]);
    assert!(!scratch.path("out").exists());
}

#[test]
fn relatives_are_found_as_plink_finds_them_and_still_get_scores() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --maf 0 --out out");
    let (found, expected) = (scratch.table("out/relatives.tsv"), scratch.table("kinship.tsv"));
    assert_eq!(
        (found.texts("sample_1"), found.texts("sample_2")),
        (expected.texts("sample_1"), expected.texts("sample_2"))
    );
    found
        .numbers("kinship")
        .iter()
        .zip(expected.numbers("kinship"))
        .for_each(|(found, expected)| assert_near(*found, expected, 1e-5));
    assert_eq!(scratch.table("out/roles.tsv").texts("role").iter().filter(|role| **role == "relative").count(), 10);
    assert!(scratch.table("out/scores.tsv").numbers("PC10").iter().all(|score| score.is_finite()));
}

#[test]
fn neither_threads_nor_memory_nor_instruction_set_change_the_pcs() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --threads 1 --out one");
    scratch.run("pca cohort.bed --threads 5 --memory 2M --out five");
    assert!(
        scratch
            .command(&shlex::split("pca cohort.bed -q --out portable").unwrap())
            .env("EIGENE_SIMD", "portable")
            .status()
            .unwrap()
            .success()
    );
    ["five", "portable"]
        .iter()
        .for_each(|other| assert_eq!(scratch.read("one/scores.tsv"), scratch.read(&format!("{other}/scores.tsv"))));
}

#[test]
fn projection_survives_other_alleles_strands_and_builds() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --as-is -k 2 --out pcs");
    let fitted = scratch.table("pcs/scores.tsv").numbers("PC1");
    let project = |input: &str| {
        scratch.run(&format!("project pcs {input} --out out"));
        scratch.table("out/scores.tsv").numbers("PC1")
    };
    project("cohort.bed --no-correction")
        .iter()
        .zip(&fitted)
        .for_each(|(found, own)| assert!((found - own).abs() < 1e-4));
    let whole = project("cohort.bed");
    assert_near(
        project(&format!("cohort.bed --keep {}", scratch.write("one", "00003\n").path("one").display()))[0],
        whole[2],
        1e-6,
    );
    with_bim(&scratch, |line, cells| {
        cells[3] += "7";
        [cells[4], cells[5]] = if line % 2 == 0 { ["C", "T"] } else { ["G", "A"] }.map(String::from);
    });
    assert_eq!(project("new.bed"), whole);
    with_bim(&scratch, |_, cells| cells.swap(4, 5));
    assert!(slope_and_correlation(&whole, &project("new.bed")).1 < -0.9);
    assert_near(slope_and_correlation(&whole, &project("cohort.bed --chr 1-2")).0, 1.0, 0.05);
    with_bim(&scratch, |line, cells| [cells[1], cells[3]] = [".".into(), line.to_string()])
        .refuses("project pcs new.bed --out out", &["too few"]);
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --as-is -k 2 --out pcs");
    for (place, message) in [(8, "upgrade eigene"), (5000, "damaged"), (0, "not a PCA model")] {
        let mut bytes = scratch.bytes("pcs/model.eigene");
        bytes[place] ^= 2;
        scratch.write("bad", bytes).refuses("project bad cohort.bed --out out", &[message]);
    }
}

#[test]
fn stored_files_of_format_one_still_open() {
    let (scratch, stored) = (cohort(), crate::scratch::root().join("fixtures/stored"));
    let stored = shlex::try_quote(stored.to_str().unwrap()).unwrap();
    scratch.run(&format!("project {stored}/model-1.eigene cohort.bed --no-correction --out out"));
    scratch.run("pca cohort.bed --as-is --chr 1 -k 2 --out pcs");
    assert_near(
        scratch.table("out/scores.tsv").number("00001", "PC1"),
        scratch.table("pcs/scores.tsv").number("00001", "PC1"),
        1e-3,
    );
    scratch.run(&format!("merge {stored}/shard-1 --out merged"));
    assert_eq!(scratch.table("merged/scan_leads.tsv").texts("rsid"), ["rs7"]);
}

#[test]
fn scaffolds_and_the_chromosomes_of_cattle_are_autosomes() {
    let scratch = cohort();
    for names in [["scaffold_1", "scaffold_2", "un", "7"], ["1", "2", "3", "23"], ["23", "24", "26", "29"]] {
        let rename = |_, cells: &mut Vec<String>| {
            [cells[0], cells[1]] =
                [cells[0].parse().map_or("un".into(), |code: usize| names[code - 1].into()), ".".into()]
        };
        assert!(
            with_bim(&scratch, rename).run("pca new.bed --as-is --out out").contains("301 samples and 1,430 variants.")
        );
    }
    with_bim(&scratch, |_, cells| cells[0] = cells[0].replace('X', "23").replace('Y', "24").replace("MT", "26"));
    assert!(scratch.run("pca new.bed --as-is --out out").contains("left out 30 variants on sex chromosomes or MT"));
}

#[test]
fn a_fixed_scan_drops_relatives_and_equals_one_with_saved_pcs() {
    let scratch = cohort();
    assert!(
        scratch
            .run("gwas cohort.bed 'height ~ age' --samples people.tsv --model fixed --out scan")
            .contains("left out 10 samples related")
    );
    scratch.run("gwas cohort.bed 'height ~ age' --samples people.tsv --model fixed --pcs-from scan/pca --out again");
    let [first, second] =
        ["scan", "again"].map(|folder| scratch.table(&format!("{folder}/height.tsv")).number("rs7", "beta"));
    assert_near(second, first, 1e-7);
    assert!(first > 2.0);
    scratch.refuses("gwas dosages.pgen 'height ~ 1' --samples people.tsv --out out", &["--pcs-from", "--pcs 0"]);
    let family: String = (1..=10)
        .flat_map(|child| [child, 302 - child])
        .chain(100..110)
        .map(|person| format!("{person:05}\n"))
        .collect();
    scratch.write("family", family).refuses(
        "gwas cohort.bed 'height ~ 1' --samples people.tsv --model fixed --pcs-from scan/pca --pcs 1 --keep family --out out",
        &["mixed model", "--relatives"],
    );
}

#[test]
fn a_scan_with_projected_pcs_still_drops_relatives() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --as-is --out reference");
    scratch.run("project reference cohort.bed --out placed");
    let told =
        scratch.run("gwas cohort.bed 'height ~ age' --samples people.tsv --model fixed --pcs-from placed --out scan");
    assert!(told.contains("left out 10 samples related"), "{told}");
}

#[test]
fn traits_are_read_by_what_they_hold() {
    let scratch = cohort();
    let with_trait = |value: fn(usize) -> String| {
        scratch.edit("people.tsv", "t.tsv", |line, cells| {
            *cells = vec![cells[0].clone(), if line == 0 { "t".into() } else { value(line) }]
        })
    };
    let line = "gwas cohort.bed 't ~ 1' --samples t.tsv --chr 1 --pcs 0 --out out";
    with_trait(|i| (i % 3).to_string()).refuses(line, &["0, 1 and 2", "--trait-type"]);
    assert!(scratch.run(&format!("{line} --trait-type binary")).contains("100 cases (2) and 101 controls (1)"));
    assert!(with_trait(|i| ["case", "control", "control"][i % 3].into()).run(line).contains("100 cases (case)"));
    assert!(with_trait(|i| if i <= 5 { "-9".into() } else { i.to_string() }).run(line).contains("in 296 samples"));
    with_trait(|i| (i as f64 / 10.0 - 20.0).to_string()).refuses(line, &["-9", "--minus-nine"]);
}

#[test]
fn a_traits_results_do_not_depend_on_other_traits_or_on_scaling() {
    let scratch = cohort();
    scratch.run(&format!("gwas cohort.bed 'weight ~ age + I(age^2)' {SCAN} --out alone"));
    scratch.run(&format!(
        "gwas cohort.bed 'cbind(height, weight, ill) ~ I(2020 - age) + I((2020 - age)^2)' {SCAN} --out together"
    ));
    scratch.run("gwas cohort.bed '~ 1' --traits people.tsv --pcs 0 --max-p 1e-4 --out table --na north,NA");
    let [alone, together] =
        ["alone", "together"].map(|folder| scratch.table(&format!("{folder}/weight.tsv")).numbers("p_value"));
    alone
        .iter()
        .zip(together)
        .filter(|(p, _)| !p.is_nan())
        .for_each(|(alone, together)| assert_near(together, *alone, 1e-6));
    assert_eq!(scratch.table("table/scan_summary.tsv").texts("trait"), ["age", "centre", "height", "weight", "ill"]);
    assert!(scratch.table("table/height.tsv").numbers("p_value").iter().all(|p| *p <= 1e-4));
}

#[test]
fn a_site_with_several_alleles_is_the_same_in_vcf_and_pgen() {
    let scratch = cohort();
    ["vcf", "pgen"].iter().for_each(|format| {
        drop(scratch.run(&format!("gwas alleles.{format} 'height ~ 1' {SCAN} --memory 100K --out {format}")))
    });
    assert_eq!(scratch.read("vcf/height.tsv"), scratch.read("pgen/height.tsv"));
    assert_eq!(scratch.table("vcf/height.tsv").rows.len(), 51);
    assert!(scratch.table("vcf/height.tsv").texts("note").contains(&"genotype is constant"));
}

#[test]
fn shards_merge_to_the_bytes_of_one_run() {
    let scratch = cohort();
    for (flag, file) in [("", "ill.tsv"), ("--bgzip", "height.tsv.gz")] {
        let line = format!("gwas cohort.bed 'cbind(height, ill) ~ age' {SCAN} {flag}");
        scratch.run(&format!("{line} --out whole"));
        (1..=4)
            .for_each(|shard| drop(scratch.run(&format!("{line} --shard {shard}/4 --threads {shard} --out s{shard}"))));
        scratch.run("merge s3 s1 s4 s2 --out merged");
        [file, "scan_summary.tsv", "scan_leads.tsv", "plots/qq.ill.svg"].iter().for_each(|name| {
            assert_eq!(scratch.bytes(&format!("merged/{name}")), scratch.bytes(&format!("whole/{name}")))
        });
    }
    scratch.refuses("merge s1 s2 s4 --out out", &["missing: 3"]);
    scratch.refuses("merge s1 s2 s2 s3 s4 --out out", &["both shard 2"]);
    scratch.run(&format!("gwas cohort.bed 'cbind(height, ill) ~ centre' {SCAN} --bgzip --shard 3/4 --out other"));
    scratch.refuses("merge s1 s2 other s4 --out out", &["covariates"]);
    scratch
        .write("s4/ill.tsv.gz", &scratch.bytes("s4/ill.tsv.gz")[..900])
        .refuses("merge s1 s2 s3 s4 --out out", &["has changed"]);
    std::fs::remove_file(scratch.path("s2/run.json")).unwrap();
    scratch.refuses("merge s1 s2 s3 s4 --out out", &["not a finished shard"]);
}

#[test]
fn a_scan_adjusted_for_pcs_agrees_with_plinks_on_its_own_pcs() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --as-is -k 2 --out pcs");
    scratch.run("gwas cohort.bed 'height ~ age' --samples people.tsv --as-is --pcs-from pcs --out scan");
    let found = scratch.table("scan/height.tsv");
    let expected = scratch.table("adjusted.tsv");
    assert_eq!(expected.rows.len(), 200);
    for rsid in expected.texts("rsid") {
        let std_error = expected.number(rsid, "standard_error");
        assert_near(found.number(rsid, "standard_error"), std_error, 2e-5);
        // Each program's PCs have a residual of their own, which moves β by a share of its error.
        assert!((found.number(rsid, "beta") - expected.number(rsid, "beta")).abs() < 1e-4 * std_error, "{rsid}");
    }
}

#[test]
fn lists_and_regions_choose_variants_and_change_no_result() {
    let scratch = cohort();
    let scan = |options: &str| {
        scratch.run(&format!("gwas cohort.bed 'height ~ age' {SCAN} {options} --out out"));
        scratch.table("out/height.tsv")
    };
    let whole = scan("");
    // Variant i lies at 3,000,000 + 200,000·i, and chromosome 2 starts with the 351st.
    scratch.write("ids", "rs9\nrs7\nabsent\nrs400\n").write("seven", "rs7\n");
    scratch.write("spans", "chr1 3200000 4400000\n1 3400000 3600000\n2 73200000 73200001\n9 1 100\n");
    scratch.write("spans.bed", "1\t3200000\t3600000\n");
    for (options, expected) in [
        ("--extract ids", &["rs7", "rs9", "rs400"][..]),
        ("--extract ids --exclude seven", &["rs9", "rs400"]),
        ("--regions spans", &["rs1", "rs2", "rs3", "rs4", "rs5", "rs6", "rs7", "rs351"]),
        ("--regions spans.bed", &["rs2", "rs3"]),
        ("--extract ids --exclude-regions spans", &["rs9", "rs400"]),
    ] {
        let chosen = scan(options);
        assert_eq!(chosen.texts("rsid"), expected, "{options}");
        assert!(chosen.rows.iter().all(|row| whole.rows.contains(row)), "{options}");
    }
    scratch.refuses(
        &format!("gwas cohort.bed 'height ~ 1' {SCAN} --extract seven --exclude ids --out out"),
        &["ids leaves no variant"],
    );
}

#[test]
fn a_fam_that_lost_a_line_is_told_by_the_padding_of_the_bed() {
    let scratch = cohort();
    // 300 samples fill each row's last byte, and 299 take as many bytes.
    let bed = scratch.bytes("cohort.bed");
    let rows: Vec<u8> = bed[3..].chunks(76).flat_map(|row| &row[..75]).copied().collect();
    scratch.write("cohort.bed", [&bed[..3], &rows].concat());
    scratch.edit("cohort.fam", "cohort.fam", |line, cells| cells.retain(|_| line < 300));
    scratch.run("pca cohort --as-is --out out");
    scratch.edit("cohort.fam", "cohort.fam", |line, cells| cells.retain(|_| line != 10));
    scratch.refuses("pca cohort --as-is --out out", &["lists 299 samples", "lines are missing"]);
}

#[test]
fn a_folder_of_version_one_still_gives_its_pcs_and_relatives() {
    let scratch = cohort();
    let stored = crate::scratch::root().join("fixtures/stored/pca-1");
    for file in ["scores.tsv", "relatives.tsv"] {
        scratch.write(&format!("pcs/{file}"), std::fs::read(stored.join(file)).unwrap());
    }
    let line = "gwas cohort.bed 'height ~ age' --samples people.tsv --model fixed --pcs-from pcs --out out";
    assert!(scratch.run(line).contains("left out 10 samples related"));
    std::fs::rename(scratch.path("pcs/relatives.tsv"), scratch.path("pcs/closest_relatives.tsv")).unwrap();
    scratch.refuses(line, &["one large family"]);
}

#[test]
fn a_merged_report_has_the_pcs_in_its_methods_in_every_version_of_a_shard() {
    let scratch = cohort();
    scratch.run("pca cohort.bed -k 2 --out pca-1");
    scratch.run("gwas cohort.bed 'height ~ age' --samples people.tsv --pcs-from pca-1 --shard 1/1 --out shard");
    let stored = crate::scratch::root().join("fixtures/stored/adjusted-shard-1");
    for shard in ["shard", &shlex::try_quote(stored.to_str().unwrap()).unwrap()] {
        scratch.run(&format!("merge {shard} --out out"));
        assert!(scratch.read("out/report.html").contains("Tests were adjusted for 2 PCs from pca-1 (Price"), "{shard}");
    }
}

#[test]
fn a_list_of_relatives_that_lost_rows_is_refused() {
    let scratch = cohort();
    scratch.run("pca cohort.bed --out pcs");
    scratch.edit("pcs/relatives.tsv", "pcs/relatives.tsv", |line, cells| cells.retain(|_| line < 4));
    scratch.refuses("gwas cohort.bed 'height ~ 1' --samples people.tsv --pcs-from pcs --out out", &["lists 3 pairs"]);
    // A folder of version 1 has no count.
    std::fs::remove_file(scratch.path("pcs/scores.json")).unwrap();
    scratch.refuses("gwas cohort.bed 'height ~ 1' --samples people.tsv --pcs-from pcs --out out", &["lost the pairs"]);
}
