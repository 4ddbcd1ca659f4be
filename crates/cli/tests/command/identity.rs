//! Who is who, whenever two things could say.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::scratch::{Scratch, assert_near};

#[test]
fn row_numbers_beside_a_column_of_ids_stop_the_run() {
    let scratch = Scratch::with_case("row-numbers");
    scratch.refuses_to_scan("a.vcf --samples people.csv", &["row names", "`animal`", "--id-column"]);
    assert_near(scratch.scan("a.vcf --samples people.csv --id-column animal").number("v1", "beta"), 1.190, 1e-3);
}

#[test]
fn a_phenotype_file_needs_no_header() {
    let scratch = Scratch::with_case("no-header");
    for file in ["pheno.txt", "pheno2.txt", "pheno3.txt"] {
        scratch.run(&format!("gwas a.vcf '~ 1' --traits {file} --pcs 0 --out out"));
        let table = scratch.table("out/PHENO1.tsv");
        assert_near(table.number("v1", "beta"), 1.12518, 1e-5);
        assert_eq!(table.cell("v1", "n"), "100");
    }
}

#[test]
fn the_index_of_pandas_is_no_sample() {
    let scratch = Scratch::with_case("pandas-index");
    for file in ["counts.parquet", "entrez.parquet", "filtered.parquet"] {
        assert_eq!(scratch.scores(file).rows.len(), 8);
    }
    assert!(scratch.table("pcs/loadings.tsv").numbers("feature")[0].is_nan());
}

#[test]
fn the_sheet_of_a_geo_series_follows_the_accessions() {
    let scratch = Scratch::with_case("geo-null");
    assert!(scratch.run("de one_series_matrix.txt '~ group' --out out").contains("51 up and 0 down"));
    let expected = scratch.table("out/b_vs_a.tsv").rows;
    scratch.edit("one_series_matrix.txt", "swapped.txt", |_, cells| {
        if cells[0].starts_with("!Sample") {
            cells.swap(1, 2);
        }
    });
    scratch.run("de swapped.txt '~ group' --out out");
    assert_eq!(scratch.table("out/b_vs_a.tsv").rows, expected);
}

#[test]
fn a_sample_file_is_found_or_named() {
    let scratch = Scratch::with_case("ukb-names");
    let inputs = "ukb22828_c1_b0_v3.bgen --samples y.tsv";
    let expected = scratch.scan(inputs).rows;
    std::fs::rename(scratch.path("ukb22828_c1_b0_v3_s60.sample"), scratch.path("people.sample")).unwrap();
    scratch.refuses_to_scan(inputs, &["--sample-file"]);
    assert_eq!(scratch.scan(&format!("{inputs} --sample-file people.sample")).rows, expected);
}

#[test]
fn a_sample_file_is_held_against_the_ids_in_the_bgen() {
    let scratch = Scratch::with_case("sample-types");
    assert!(scratch.run("gwas a.bgen 'y ~ centre' --samples y.tsv --pcs 0 --out out").contains("centre is a factor"));
    let genotypes = Scratch::with_fixtures("genotypes");
    let ids: String = (1..=301).rev().map(|person| format!("0 {person:05} 0\n")).collect();
    genotypes.write("dosages-zlib.sample", format!("ID_1 ID_2 missing\n0 0 0\n{ids}"));
    genotypes.refuses("pca dosages-zlib.bgen --as-is --out out", &["in different places"]);
}

/// The ways in which a sheet may give person `i`, and the way in which the genotypes then do.
const LABELS: [fn(usize) -> [String; 2]; 5] = [
    |i| [i.to_string(), i.to_string()],
    |i| [format!("{i}.0"), i.to_string()],
    |i| [format!("s{i}"), format!("S{i}")],
    |i| [format!("X{i}.a"), format!("{i}-a")],
    |i| [format!("p{i}"), format!("/runs/p{i}.bam")],
];

#[test]
fn permuting_and_relabelling_the_samples_gives_the_same_result_or_a_stop() {
    const PEOPLE: usize = 24;
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(16);
    let calls: Vec<usize> = (0..=PEOPLE).map(|_| random.random_range(0..3)).collect();
    let y: Vec<f64> = calls.iter().map(|&call| call as f64 + random.random::<f64>()).collect();
    let scratch = Scratch::new();
    let mut found = Vec::new();
    for round in 0..40 {
        let label = LABELS[round % LABELS.len()];
        let mut people: Vec<usize> = (1..=PEOPLE).collect();
        people.shuffle(&mut random);
        let cells =
            |cell: &dyn Fn(usize) -> String| people.iter().map(|&i| format!("\t{}", cell(i))).collect::<String>();
        let names = cells(&|i| label(i)[1].clone());
        let genotypes = cells(&|i| ["0/0", "0/1", "1/1"][calls[i]].into());
        scratch.write(
            "a.vcf",
            format!(
                "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT{names}\n1\t9\tv\tA\tG\t.\t.\t.\tGT{genotypes}\n"
            ),
        );
        scratch.write("m.tsv", format!("id{names}\nv{}\n", cells(&|i| calls[i].to_string())));

        people.shuffle(&mut random);
        let id_name = ["IID", "sample", "animal"][random.random_range(0..3)];
        let counter = ["", "row", "id"][random.random_range(0..3)];
        let rows: String =
            people.iter().zip(1..).map(|(&i, row)| format!("{row},{},{}\n", y[i], label(i)[0])).collect();
        scratch.write("sheet.csv", format!("{counter},y,{id_name}\n{rows}"));
        let scan = scratch.output("gwas a.vcf 'y ~ 1' --samples sheet.csv --pcs 0 --out scan");
        if scan.status.success() {
            scratch.run("de m.tsv '~ y' --samples sheet.csv --values plain --unmoderated --out de");
            found.push([
                scratch.table("scan/y.tsv").number("v", "p_value"),
                scratch.table("de/y.tsv").number("v", "P.Value"),
            ]);
        } else {
            assert!(
                id_name == "animal" && String::from_utf8_lossy(&scan.stderr).contains("--id-column"),
                "round {round}"
            );
        }
    }
    assert!(found.len() >= 30 && found[0][0] < 1e-6);
    found.as_flattened().iter().for_each(|&p| assert_near(p, found[0][0], 1e-5));
}
