//! What the numbers are, in tables as their producers write them.

use crate::scratch::{Scratch, assert_near};

/// The p-value of each gene, in the order of their IDs.
fn p_values(scratch: &Scratch, inputs: &str) -> Vec<f64> {
    let sheet = if inputs.contains("--samples") { "" } else { "--samples samples.tsv" };
    scratch.run(&format!("de {inputs} '~ group' {sheet} --out out"));
    let mut table = scratch.table("out/trt_vs_ctl.tsv");
    table.rows.sort();
    table.numbers("P.Value")
}

#[track_caller]
fn assert_same(scratch: &Scratch, clean: &str, others: &[&str]) {
    let expected = p_values(scratch, clean);
    for inputs in others {
        let found = p_values(scratch, inputs);
        assert_eq!(found.len(), expected.len(), "{inputs}");
        found.iter().zip(&expected).filter(|(_, p)| !p.is_nan()).for_each(|(found, p)| assert_near(*found, *p, 1e-6));
    }
}

/// Writes `to` with each value of `right.tsv` changed.
fn with_values(scratch: &Scratch, to: &str, change: impl Fn(f64) -> f64) {
    scratch.edit("right.tsv", to, |line, cells| {
        for cell in cells.iter_mut().skip(1).filter(|cell| line > 0 && *cell != "NA") {
            *cell = change(cell.parse().unwrap()).to_string();
        }
    });
}

#[test]
fn each_producer_gives_the_result_of_the_clean_matrix() {
    assert_same(&Scratch::with_case("gdc-star"), "right.tsv", &["gdc", "old"]);
    assert_same(&Scratch::with_case("htseq-totals"), "right.tsv", &["merged.tsv", "read_by_r.tsv"]);
    assert_same(&Scratch::with_case("dia-nn"), "right.tsv", &["raw.pg_matrix.tsv", "bruker.pg_matrix.tsv"]);
    assert_same(&Scratch::with_case("detection-p"), "right.tsv", &["geo.tsv", "geo.tsv --values proportions"]);
    let scratch = Scratch::with_case("quantifiers");
    let forms = ["salmon", "kallisto", "rsem", "salmon.merged.gene_counts.tsv", "salmon --samples lanes.csv"];
    assert_same(&scratch, "right.tsv --values counts", &forms);
    assert_same(&scratch, "geo_filtered.tsv --values counts", &["geo_filtered.tsv"]);
    assert_eq!(scratch.scores("salmon").rows, scratch.scores("right.tsv --values counts").rows);
}

#[test]
fn proteomics_tables_give_just_their_samples() {
    let scratch = Scratch::with_case("maxquant");
    assert_eq!(scratch.scores("decoy.txt").rows, scratch.scores("reverse.txt").rows);
    assert_eq!(scratch.table("pcs/loadings.tsv").rows.len(), 280);
    assert_eq!(scratch.scores("silac.txt").texts("sample"), ["L A", "H A"]);
    assert_eq!(scratch.scores("tmt.txt").texts("sample"), ["1 A", "2 A", "1 B", "2 B"]);

    let scratch = Scratch::with_case("dia-nn");
    assert_eq!(scratch.scores("raw.pg_matrix.tsv").rows.len(), 6);
    scratch.edit("raw.pg_matrix.tsv", "combined_protein.tsv", |line, cells| {
        if line == 0 {
            let samples = ["c1", "c2", "c3", "t1", "t2", "t3"].map(|name| format!("{name} MaxLFQ Intensity"));
            *cells = ["Protein", "Protein ID", "Gene", "Description", "c1 Spectral Count", "c1 Intensity"]
                .map(String::from)
                .into();
            cells.extend(samples);
        }
    });
    assert_same(&scratch, "right.tsv", &["combined_protein.tsv"]);
}

#[test]
fn a_long_table_is_widened_if_its_producer_is_known_and_else_refused() {
    let scratch = Scratch::with_case("long-table");
    assert!(scratch.run("pca npx.csv --out pcs").contains("20 features and 6 samples"));
    scratch
        .write("other.csv", scratch.read("npx.csv").replacen("NPX", "value", 1))
        .refuses("pca other.csv --out pcs", &["long table"]);
}

#[test]
fn transcripts_are_summed_into_genes() {
    let scratch = Scratch::with_case("quantifiers");
    let halves = scratch.table("right.tsv").rows.into_iter().flat_map(|row| {
        let values: String = row[1..].iter().map(|cell| format!("\t{}", cell.parse::<f64>().unwrap() / 2.0)).collect();
        ["a", "b"].map(|isoform| (format!("{}{isoform}.2{values}\n", row[0]), format!("{0}{isoform},{0}\n", row[0])))
    });
    let (rows, genes): (String, String) = halves.unzip();
    scratch.write("counts.tsv", format!("tx\tc1\tc2\tc3\tt1\tt2\tt3\n{rows}")).write("genes.csv", genes);
    assert_same(&scratch, "right.tsv --values counts", &["counts.tsv --tx2gene genes.csv"]);
    let typed = scratch.read("genes.csv").replace(',', ",coding,");
    scratch.write("biomart.csv", format!("Transcript stable ID,Gene type,Gene stable ID\n{typed}"));
    assert_same(&scratch, "right.tsv --values counts", &["counts.tsv --tx2gene biomart.csv"]);
    scratch.refuses("pca rsem --tx2gene genes.csv --out pcs", &["genes already"]);
}

#[test]
fn zeros_and_codes_among_logs_are_asked_about() {
    let scratch = Scratch::with_case("zeros-in-logs");
    scratch.write("coded.tsv", scratch.read("right.tsv").replace("NA", "-999"));
    for command in ["de log2.tsv '~ group'", "pca log2.tsv", "de coded.tsv '~ group' --values log"] {
        scratch.refuses(&format!("{command} --samples samples.tsv --out stopped"), &["--codes missing"]);
    }
    assert_same(&scratch, "right.tsv", &["log2.tsv --codes missing", "log2.tsv --na 0", "coded.tsv --codes missing"]);
}

#[test]
fn small_unlogged_values_are_asked_about_by_every_command() {
    let scratch = Scratch::with_case("quantifiers");
    with_values(&scratch, "tpm.tsv", |count| (count / 300.0).min(39.5));
    with_values(&scratch, "ratios.tsv", |count| (count.sin() / 2.0).exp());
    for file in ["tpm.tsv", "ratios.tsv"] {
        scratch.refuses(&format!("de {file} '~ group' --samples samples.tsv --out out"), &["abundances (CPM, TPM"]);
        scratch.refuses(&format!("pca {file} --out pcs"), &["--values"]);
    }
    with_values(&scratch, "logs.tsv", |count| ((count / 300.0).min(39.5) + 1.0).log2());
    assert_same(&scratch, "logs.tsv --values log --trend", &["tpm.tsv --values abundances"]);
}

#[test]
fn a_row_or_column_unlike_the_rest_is_never_used_in_silence() {
    let scratch = Scratch::with_case("zeros-in-logs");
    for (name, values) in
        [("age", "31.5\t45\t52\t38\t61\t29"), ("weeks", "3\t4\t5\t3\t6\t2"), ("Total", "1\t2\t3\t4\t5\t6")]
    {
        scratch.write("more.tsv", format!("{}{name}\t{values}\n", scratch.read("right.tsv")));
        assert_same(&scratch, "right.tsv", &["more.tsv"]);
    }

    let scratch = Scratch::with_case("htseq-totals");
    let columns: [fn(usize, f64) -> f64; 3] =
        [|_, sum| sum, |_, sum| sum / 6.0, |line, _| (1000 + line * 7919 % 3000) as f64];
    for column in columns {
        scratch.edit("right.tsv", "more.tsv", |line, cells| {
            let sum = cells[1..].iter().filter_map(|cell| cell.parse::<f64>().ok()).sum();
            cells.push(if line == 0 { "extra".into() } else { column(line, sum).to_string() });
        });
        scratch.refuses("pca more.tsv --out pcs", &["`extra` is unlike the others"]);
        assert_eq!(scratch.scores("more.tsv --samples samples.tsv").rows.len(), 6);
    }
}

#[test]
fn every_arrow_type_and_kind_of_sheet_is_read() {
    let scratch = Scratch::with_case("arrow-types");
    for (file, reading) in [
        ("catorder.parquet", "wt (the reference), het and ko"),
        ("date.feather", "2020-01-01 (the reference)"),
        ("dec.parquet", "x is numeric"),
        ("i8.parquet", "x is numeric"),
        ("unused_date.parquet", "Coefficients"),
        ("periods.parquet", "wt (the reference), het and ko"),
        ("periods.feather", "wt (the reference), het and ko"),
    ] {
        assert!(scratch.run(&format!("lm {file} 'y ~ x'")).contains(reading), "{file}");
    }
    let scratch = Scratch::with_case("workbooks");
    for file in ["chart.xlsx", "hidden.xlsx"] {
        assert_eq!(scratch.json(&format!("lm {file} 'y ~ x'"))["n"], 12);
    }
    scratch.refuses("lm formula.xlsx 'y ~ x'", &["line 3", "no stored value"]);
}
