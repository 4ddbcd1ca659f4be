//! Sexes, chromosomes and missing calls, in genotype files as they come.

use crate::scratch::{Scratch, assert_near};

/// A VCF with one variant on `chromosome`, and a sheet in which every other person is male.
fn sexed(chromosome: &str, format: &str, cell: impl Fn(bool, usize) -> String) -> Scratch {
    let names: String = (0..60).map(|i| format!("\ts{i}")).collect();
    let cells: String = (0..60).map(|i| format!("\t{}", cell(i % 2 == 0, i / 2 % 3))).collect();
    let rows: String = (0..60).map(|i| format!("s{i},{},{}\n", ["M", "F"][i % 2], (i * i % 17) as f64 / 7.0)).collect();
    let scratch = Scratch::new();
    scratch.write("a.vcf", format!("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT{names}\n{chromosome}\t9\tv\tA\tG\t.\t.\t.\t{format}{cells}\n"));
    scratch.write("sheet.csv", format!("IID,sex,y\n{rows}"));
    scratch
}

#[test]
fn one_copy_is_scaled_alike_in_every_field_and_counts_once() {
    let calls = |is_male: bool, g: usize| if is_male { (g / 2).to_string() } else { ["0/0", "0/1", "1/1"][g].into() };
    let scan = |scratch: Scratch, options: &str| scratch.scan(&format!("a.vcf --samples sheet.csv {options}"));
    let expected = scan(sexed("X", "GT", calls), "");
    // A third of 30 male alleles, and half of 60 female ones.
    assert_near(expected.number("v", "effect_allele_frequency"), 40.0 / 90.0, 1e-7);
    for found in [
        scan(sexed("NC_000023.11", "GT", calls), ""),
        scan(sexed("LG7", "GT", calls), "--chr-type LG7=X"),
        scan(sexed("X", "DS", |is_male, g| if is_male { g / 2 } else { g }.to_string()), ""),
        scan(sexed("X", "DS", |is_male, g| if is_male { g / 2 * 2 } else { g }.to_string()), ""),
        scan(sexed("X", "HDS", |is_male, g| calls(is_male, g).replace('/', ",")), ""),
        scan(
            sexed("X", "GP", |is_male, g| {
                if is_male { ["1,0", "0,1"][g / 2] } else { ["1,0,0", "0,1,0", "0,0,1"][g] }.into()
            }),
            "",
        ),
    ] {
        for column in ["beta", "standard_error", "effect_allele_frequency"] {
            assert_near(found.number("v", column), expected.number("v", column), 1e-6);
        }
    }
    let reversed = sexed("X", "DS", |is_male, g| if is_male { g / 2 } else { g }.to_string());
    let sheet = reversed.read("sheet.csv");
    reversed
        .write("sheet.csv", sheet.replace('F', "H"))
        .refuses_to_scan("a.vcf --samples sheet.csv", &["no known sex"]);
    reversed.write("sheet.csv", sheet.replace('M', "2").replace('F', "1"));
    assert_near(scan(reversed, "").number("v", "beta"), expected.number("v", "beta"), 1e-6);
    let unsexed = sexed("X", "DS", |_, g| g.to_string());
    unsexed
        .write("sheet.csv", unsexed.read("sheet.csv").replace("sex", "other"))
        .refuses_to_scan("a.vcf --samples sheet.csv", &["`sex`"]);

    let scratch = Scratch::with_case("haploid-dosage");
    for file in ["in.vcf", "force.vcf"] {
        assert_near(scratch.scan(&format!("{file} --samples y.tsv")).number("rs1", "beta"), 1.006, 1e-3);
    }
}

#[test]
fn the_sheets_sex_counts_and_a_conflict_is_reported() {
    let scratch = Scratch::with_case("women-on-y");
    let table = scratch.scan("y.vcf --samples people.tsv");
    assert_eq!((table.cell("y2", "n"), table.cell("y2", "chromosome")), ("150", "chrY"));
    assert_near(table.number("y2", "p_value"), 0.51, 0.01);
    scratch.write("coded.tsv", scratch.read("people.tsv").replace("\tM\t", "\t0\t").replace("\tF\t", "\t1\t"));
    scratch.refuses_to_scan("y.vcf --samples coded.tsv", &["which is male"]);

    let scratch = Scratch::with_case("psam-zeros");
    scratch.write("sheet.csv", "IID,sex\ns0,female\ns1,male\n");
    assert!(
        scratch.run("pca a.pgen --as-is --samples sheet.csv --out out").contains("disagree on the sex of 1 sample")
    );
}

#[test]
fn y_is_not_tested_in_people_of_unknown_sex() {
    let scratch = Scratch::with_case("women-on-y");
    scratch.edit("people.tsv", "people.tsv", |_, cells| drop(cells.remove(1)));
    scratch.refuses_to_scan("y.vcf --samples people.tsv", &["no variant could be tested", "needs the sexes"]);
}

#[test]
fn imputation_quality_is_the_same_on_x() {
    let scratch = Scratch::with_case("x-quality");
    scratch
        .refuses_to_scan("x.vcf --samples y.tsv --min-quality 0.23", &["no variant could be tested", "--min-quality"]);
    assert!(
        scratch.scan("x.vcf --samples y.tsv --min-quality 0.21").numbers("beta").iter().all(|beta| beta.is_finite())
    );
}

#[test]
fn z_is_no_autosome_and_a_missing_map_prunes_nothing() {
    let birds = Scratch::with_case("z-chromosome");
    assert_eq!(birds.scores("z.vcf.gz").rows, birds.scores("x.vcf.gz").rows);
    let scratch = Scratch::with_case("no-map");
    for file in ["un.vcf.gz", "zero.vcf.gz"] {
        assert_eq!(scratch.scores(file).rows, scratch.scores("loci.vcf.gz").rows);
    }
}

#[test]
fn chromosomes_keep_their_names_unless_the_catalog_wants_numbers() {
    let scratch = Scratch::with_case("cattle");
    assert_eq!(scratch.scan("c25.vcf cx.vcf --samples y.tsv --autosomes 29").texts("chromosome"), ["25", "X"]);
    assert_eq!(scratch.scan("cx.vcf --samples y.tsv --gwas-catalog").texts("chromosome"), ["23"]);
}

#[test]
fn codes_in_traits_stop_a_scan() {
    let scratch = Scratch::with_case("missing-codes");
    for name in ["`2443-0.0`", "`2976-0.0`", "bmi"] {
        scratch.refuses(&format!("gwas a.vcf '{name} ~ 1' --samples ukb.csv --pcs 0 --out out"), &["--codes missing"]);
    }
    assert!(scratch.run("gwas a.vcf '~ 1' --traits ukb.csv --pcs 0 --codes missing --out out").contains("161 cases"));
    assert_near(scratch.table("out/bmi.tsv").number("v1", "p_value"), 1.5e-8, 0.05);
}

#[test]
fn zero_is_a_value_in_a_covariate_of_a_psam() {
    assert!(
        Scratch::with_case("psam-zeros")
            .run("gwas a.pgen 'height ~ smoker' --pcs 0 --out out")
            .contains("in 60 samples")
    );
}

#[test]
fn calls_without_reads_are_missing_and_half_calls_are_asked_about() {
    let table = Scratch::with_case("no-reads").scan("calls.vcf --samples people.tsv --as-is");
    assert_eq!(table.cell("v0", "n"), "243");
    assert_near(table.number("v0", "p_value"), 0.78, 0.01);

    let scratch = Scratch::with_case("half-calls");
    scratch.refuses_to_scan("split.vcf --samples people.tsv", &["./1", "--half-calls"]);
    for (meaning, n) in [("missing", "144"), ("reference", "276")] {
        assert_eq!(
            scratch.scan(&format!("split.vcf --samples people.tsv --half-calls {meaning} --as-is")).cell("alt1", "n"),
            n
        );
    }
}

#[test]
fn probabilities_and_haplotypes_give_dosages() {
    let scratch = Scratch::with_case("probabilities");
    for file in ["gp.vcf", "gt_gp.vcf"] {
        assert_near(scratch.scan(&format!("{file} --samples people.tsv")).number("v1", "beta"), 0.355, 2e-3);
    }
    let beta = |file: &str| scratch.scan(&format!("{file} --samples y.tsv --min-quality 0")).number("rs1", "beta");
    assert_near(beta("hds.vcf"), beta("ds.vcf"), 1e-5);
    assert_near(beta("hdsonly.vcf"), beta("ds.vcf"), 1e-5);
}

#[test]
fn uncertain_dosages_still_give_pcs() {
    let scratch = Scratch::new();
    let write = |name: &str, format: &str, cell: &dyn Fn(usize) -> String| {
        let mut text = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT".to_owned();
        text.extend((0..30).map(|sample| format!("\ts{sample}")));
        for variant in 1..50 {
            text += &format!("\n{variant}\t9\t.\tA\tG\t.\t.\t.\t{format}");
            text.extend((0..30).map(|sample| format!("\t{}", cell((variant * sample * (sample + variant) % 31) % 3))));
        }
        scratch.write(name, text + "\n").scores(&format!("{name} --keep-relatives")).rows
    };
    let call = |g: usize| ["0/0", "0/1", "1/1"][g];
    let dosage = |g: usize| ["0.3", "1.2", "1.7"][g];
    let expected = write("gt.vcf", "GT", &|g| call(g).into());
    assert_eq!(write("both.vcf", "GT:DS", &|g| format!("{}:{}", call(g), dosage(g))), expected);
    assert_eq!(write("ds.vcf", "DS", &|g| dosage(g).into()), expected);
}

#[test]
fn every_form_of_plinks_text_and_of_a_bcf_header_is_read() {
    let scratch = Scratch::with_case("plink-text");
    for file in ["exp.bed", "neg.bed", "hash.pgen", "tabs.pgen"] {
        assert_near(scratch.scan(&format!("{file} --samples y.tsv")).number("rs1", "beta"), 0.93589181, 1e-7);
    }
    assert_eq!(scratch.scan("exp.bed --samples y.tsv").cell("rs1", "base_pair_location"), "100000");
    let second = scratch.table("scan/y.tsv").number("rs2", "beta");
    scratch.write("neg.bim", "1 rs1 0 -100 G A\n1 rs2 0 200 G A\n");
    assert_eq!(scratch.scan("neg.bed --samples y.tsv").numbers("beta"), [second]);
    assert_eq!(scratch.scores("sid.pgen --as-is").texts("sample")[..3], ["s0_2", "s0_3", "s2"]);

    let scratch = Scratch::with_case("bcf-header");
    for stem in ["ad43", "noid"] {
        let [binary, text] =
            ["bcf", "vcf"].map(|ending| scratch.scan(&format!("{stem}.{ending} --samples y.tsv")).rows);
        assert_eq!(binary, text);
    }
}

#[test]
fn a_hapmap_file_reads_as_its_vcf() {
    let scratch =
        sexed("1", "GT", |is_male, g| if is_male && g == 1 { "./." } else { ["0/0", "0/1", "1/1"][g] }.into());
    let expected = scratch.scan("a.vcf --samples sheet.csv --as-is").rows;
    for letters in [["AA", "GA", "GG", "NN"], ["A", "R", "G", "N"]] {
        let names: String = (0..60).map(|i| format!("\ts{i}")).collect();
        let calls: String = (0..60).map(|i| format!("\t{}", letters[if i % 6 == 2 { 3 } else { i / 2 % 3 }])).collect();
        let header = "rs#\talleles\tchrom\tpos\tstrand\tassembly#\tcenter\tprotLSID\tassayLSID\tpanelLSID\tQCcode";
        scratch.write("a.hmp.txt", format!("{header}{names}\nv\tA/G\t1\t9\t+{}{calls}\n", "\tNA".repeat(6)));
        assert_eq!(scratch.scan("a.hmp.txt --samples sheet.csv --as-is").rows, expected);
    }
}

#[test]
fn other_formats_are_named_with_the_command_that_converts_them() {
    let scratch = Scratch::new();
    let packed = zstd::encode_all(&[0x6c, 0x1b, 1][..], 1).unwrap();
    scratch.write("a.ped", "f a 0 0 1 1 A A\n").write("b.geno", "012\n").write("b.snp", "").write("c.bed.gz", packed);
    for (input, command) in
        [("a.ped", "--pedmap a"), ("a", "--pedmap a"), ("b.geno", "convertf"), ("c.bed.gz", "gunzip")]
    {
        scratch.refuses(&format!("pca {input} --out out"), &[command]);
    }
}

#[test]
fn positions_that_only_number_the_variants_do_not_prune_them_by_chance() {
    let scratch = Scratch::with_fixtures("genotypes");
    scratch.write("few", (20..50).map(|person| format!("{person:05}\n")).collect::<String>());
    let remaining = |position: fn(usize) -> usize| {
        scratch.edit("cohort.bim", "cohort.bim", |line, cells| cells[3] = position(line).to_string());
        scratch.run("pca cohort.bed --keep few --prune-only --out out");
        scratch.table("out/variants.tsv").rows.len()
    };
    let far_apart = remaining(|line| 1_000_000 * (line + 1));
    assert!(3 * remaining(|line| line + 1) > 2 * far_apart);
    assert!(3 * remaining(|_| 1) > 2 * far_apart);
}
