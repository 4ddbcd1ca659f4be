//! The tables of a scan are as R, tabix and the GWAS Catalog need them.

use std::io::Read;

use crate::scratch::{Scratch, assert_near};

const SCAN: &str = "--samples people.tsv --pcs 0";

/// The cohort with both ends of X named XY, as PLINK leaves them, and with an ID and alleles that the Catalog refuses.
fn with_pseudoautosomal_ends() -> Scratch {
    let scratch = Scratch::with_fixtures("genotypes");
    scratch.edit("cohort.bim", "cohort.bim", |line, cells| match line {
        2 => cells[1] = "exm3".into(),
        4 => [cells[4], cells[5]] = ["I", "D"].map(String::from),
        10 => [cells[0], cells[3]] = ["XY", "999000000"].map(String::from),
        20 => [cells[0], cells[3]] = ["XY", "60000"].map(String::from),
        _ => {}
    });
    scratch
}

/// Whether each chromosome is one run of rising positions.
fn suits_tabix(text: &str) -> bool {
    let place = |line: &str| {
        let cells: Vec<&str> = line.split('\t').collect();
        (cells[0].to_owned(), cells[1].parse::<u64>().unwrap())
    };
    let places: Vec<(String, u64)> = text.lines().skip(1).map(place).collect();
    let runs: Vec<_> = places.chunk_by(|a, b| a.0 == b.0).collect();
    let names: std::collections::HashSet<_> = runs.iter().map(|run| &run[0].0).collect();
    names.len() == runs.len() && runs.iter().all(|run| run.is_sorted())
}

#[test]
fn what_is_missing_is_na() {
    let scratch = Scratch::with_fixtures("genotypes");
    scratch.run(&format!("gwas alleles.vcf 'height ~ 1' {SCAN} --out out"));
    assert!(scratch.table("out/height.tsv").texts("p_value").contains(&"NA"));
    assert!(!scratch.read("out/height.tsv").contains('#'));
}

#[test]
fn a_compressed_table_is_sorted_and_has_the_rows_of_a_plain_one() {
    let scratch = with_pseudoautosomal_ends();
    scratch.run(&format!("gwas cohort.bed 'cbind(height, ill) ~ age' {SCAN} --out plain"));
    scratch.run(&format!("gwas cohort.bed 'cbind(height, ill) ~ age' {SCAN} --bgzip --out packed"));
    for name in ["height", "ill"] {
        let plain = scratch.read(&format!("plain/{name}.tsv"));
        let mut packed = String::new();
        let bytes = scratch.bytes(&format!("packed/{name}.tsv.gz"));
        flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_string(&mut packed).unwrap();
        assert!(suits_tabix(&packed) && !suits_tabix(&plain));
        let [plain, packed] = [&plain, &packed].map(|text| text.lines().collect::<std::collections::BTreeSet<_>>());
        assert_eq!(plain, packed);
    }
}

#[test]
fn the_catalog_gets_what_it_takes_and_its_metadata_from_one_run_or_from_shards() {
    let scratch = with_pseudoautosomal_ends();
    let line = format!("gwas cohort.bed 'ill ~ age' {SCAN} --gwas-catalog --genome-build GRCh38");
    assert!(scratch.run(&format!("{line} --out whole")).contains("left out 1 variant from the tables"));
    let table = scratch.table("whole/ill.tsv");
    assert!(suits_tabix(&scratch.read("whole/ill.tsv")));
    assert_eq!(table.texts("rsid")[..5], ["rs1", "rs2", "#NA", "rs4", "rs6"]);
    assert_eq!(table.cell("rs11", "chromosome"), "23");
    assert!(table.numbers("p_value").iter().chain(&table.numbers("chromosome")).all(|value| value.is_finite()));
    let metadata = scratch.read("whole/ill.tsv-meta.yaml");
    for part in ["genome_assembly: \"GRCh38\"", "\"case_control_study\":true", "adjusted_covariates: [\"age\"]"] {
        assert!(metadata.contains(part), "{metadata}");
    }

    for shard in 1..=2 {
        scratch.run(&format!("{line} --shard {shard}/2 --out s{shard}"));
    }
    scratch.run("merge s1 s2 --out merged");
    let undated = |text: &str| text.split_once('\n').unwrap().1.to_owned();
    assert_eq!(undated(&scratch.read("merged/ill.tsv-meta.yaml")), undated(&metadata));
}

#[test]
fn a_case_control_lead_has_its_odds_ratio() {
    let scratch = Scratch::new();
    let mut vcf = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT".to_owned();
    let mut record = "1\t100\trs1\tA\tG\t.\t.\t.\tGT".to_owned();
    let mut sheet = "IID\till\n".to_owned();
    for sample in 0..500 {
        let copies = sample % 2 + sample / 2 % 2;
        vcf += &format!("\ts{sample}");
        record += ["\t0/0", "\t0/1", "\t1/1"][copies];
        sheet += &format!("s{sample}\t{}\n", u8::from(sample % 5 <= copies));
    }
    scratch.write("a.vcf", format!("{vcf}\n{record}\n")).write("people.tsv", sheet);
    let told = scratch.run(&format!("gwas a.vcf 'ill ~ 1' {SCAN} --out out"));
    assert!(told.contains("odds ratio"), "{told}");
    let leads = scratch.table("out/scan_leads.tsv");
    let [beta, std_error] = ["beta", "standard_error"].map(|name| leads.numbers(name)[0]);
    assert_near(leads.numbers("odds_ratio")[0], beta.exp(), 1e-8);
    assert_near(leads.numbers("ci_upper")[0], (beta + 1.959964 * std_error).exp(), 1e-6);
}
