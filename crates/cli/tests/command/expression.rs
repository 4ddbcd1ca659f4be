//! `de`, and `pca` on matrices.

use crate::scratch::{Scratch, assert_near};

const DE: &str = "'~ sex + mol' --contrast 'x = mol[BCR/ABL] - mol[NEG]' --out out --samples";

fn result(scratch: &Scratch, matrix: &str, sheet: &str) -> String {
    scratch.run(&format!("de {matrix} {DE} {sheet}"));
    scratch.read("out/x.tsv")
}

#[test]
fn samples_are_matched_by_name_through_paths_and_rs_mangling() {
    let scratch = Scratch::with_fixtures("de");
    let clean = result(&scratch, "logs.tsv", "sheet.tsv");
    let rename = |how: fn(&str) -> String| {
        scratch.edit("logs.tsv", "m.tsv", |line, cells| {
            cells.iter_mut().skip(1).filter(|_| line == 0).for_each(|name| *name = how(name))
        })
    };
    assert_eq!(result(rename(|name| format!("X{name}")), "m.tsv", "sheet.tsv"), clean);
    assert_eq!(
        result(rename(|name| format!("/data/run 1/{name}Aligned.sortedByCoord.out.bam")), "m.tsv", "sheet.tsv"),
        clean
    );
    scratch.edit("sheet.tsv", "s.tsv", |line, cells| cells[0] += if line > 0 { "fb" } else { "" });
    scratch.refuses(&format!("de logs.tsv {DE} s.tsv"), &["no column names the samples", "fb`, and the data have `"]);
}

#[test]
fn the_sheet_chooses_the_samples() {
    let scratch = Scratch::with_fixtures("de");
    scratch.edit("logs.tsv", "m.tsv", |line, cells| {
        cells.insert(1, if line == 0 { "Score".into() } else { line.to_string() })
    });
    assert!(scratch.run(&format!("de m.tsv {DE} sheet.tsv")).contains("does not list: Score"));
    assert_eq!(scratch.read("out/x.tsv"), result(&scratch, "logs.tsv", "sheet.tsv"));
    scratch
        .edit("logs.tsv", "m.tsv", |_, cells| drop(cells.remove(1)))
        .refuses(&format!("de m.tsv {DE} sheet.tsv"), &["no sample for 1 row", "01005"]);
}

#[test]
fn coded_donors_stop_the_run() {
    let scratch = Scratch::with_fixtures("de");
    scratch.edit("sheet.tsv", "s.tsv", |line, cells| cells[4] = cells[4][usize::from(line > 0)..].into());
    scratch.refuses("de logs.tsv '~ donor + mol' --samples s.tsv --out out", &["factor(donor)", "numeric(donor)"]);
    assert!(scratch.run("de logs.tsv '~ numeric(donor) + mol' --samples s.tsv --out out").contains("last main effect"));
    assert!(scratch.path("out/NEG_vs_ALL1_AF4.tsv").exists());
}

#[test]
fn a_contrast_does_not_depend_on_the_parametrisation() {
    let scratch = Scratch::with_fixtures("de");
    for matrix in ["counts.tsv", "holes.tsv"] {
        let tables = ["'~ age + mol'", "'~ 0 + mol + scale(age)'", "'~ mol + age' --reference mol=NEG"].map(|model| {
            scratch.run(&format!(
                "de {matrix} {model} --samples sheet.tsv --contrast 'x = mol[BCR/ABL] - mol[NEG]' --out out"
            ));
            scratch.table("out/x.tsv").numbers("SE")
        });
        tables
            .iter()
            .flat_map(|table| table.iter().zip(&tables[0]))
            .for_each(|(found, first)| assert_near(*found, *first, 1e-7));
    }
}

#[test]
fn a_gene_with_no_value_in_a_group_is_not_tested_against_it() {
    let scratch = Scratch::with_fixtures("de");
    scratch.run("de holes.tsv '~ mol' --samples sheet.tsv --out out");
    let table = scratch.table("out/NEG_vs_ALL1_AF4.tsv");
    assert_eq!(table.cell("1000_at", "logFC"), "NA");
    assert!(table.cell("1000_at", "note").contains("not estimable"));
}

#[test]
fn constant_genes_change_nothing_and_are_counted() {
    let scratch = Scratch::with_fixtures("de");
    let constant: String =
        (0..900).map(|gene| format!("flat{gene}{}\n", format!("\t{}", gene % 2).repeat(16))).collect();
    assert!(
        scratch
            .write("m.tsv", scratch.read("logs.tsv") + &constant)
            .run(&format!("de m.tsv {DE} sheet.tsv"))
            .contains("left out 900 features")
    );
    assert_eq!(scratch.read("out/x.tsv"), result(&scratch, "logs.tsv", "sheet.tsv"));
}

#[test]
fn unlogged_values_and_repeated_samples_stop_the_run() {
    let scratch = Scratch::with_fixtures("de");
    scratch.refuses(&format!("de intensities.tsv {DE} sheet.tsv"), &["--values"]);
    scratch
        .edit("logs.tsv", "m.tsv", |_, cells| cells.push(cells[1].clone()))
        .refuses(&format!("de m.tsv {DE} sheet.tsv"), &["two columns are named `01005`"]);
    scratch.edit("logs.tsv", "m.tsv", |line, cells| {
        cells[0] = if (1..3).contains(&line) { "1-Mar".into() } else { cells[0].clone() }
    });
    let text = scratch.run(&format!("de m.tsv {DE} sheet.tsv"));
    assert!(text.contains("several rows") && text.contains("like dates"), "{text}");
}

#[test]
fn a_table_with_samples_in_rows_is_its_own_sheet() {
    let scratch = Scratch::with_fixtures("lm");
    scratch.run("pca iris.tsv --samples-in-rows --color Species --out pcs");
    assert_near(scratch.table("pcs/eigenvalues.tsv").numbers("variance_explained")[0], 0.729_624_454, 1e-8);
    scratch.run("de iris.tsv '~ Species' --samples-in-rows --unmoderated --out de");
    assert_near(scratch.table("de/virginica_vs_setosa.tsv").number("Petal.Length", "logFC"), 4.09, 1e-9);
}

#[test]
fn each_producer_is_read_as_it_writes() {
    let scratch = Scratch::new();
    let values = ["5\t1\t9", "2\t8\t3", "7\t7\t1"];
    let rows = |before: &str, after: &str| {
        values.iter().enumerate().map(|(i, row)| format!("g{i}{before}\t{row}{after}\n")).collect::<String>()
    };
    scratch.write("plain", format!("id\ta\tb\tc\n{}", rows("", "")));
    scratch.write(
        "featurecounts",
        format!(
            "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta\tb\tc\n{}",
            rows("\t1\t10\t20\t+\t11", "")
        ),
    );
    scratch.write("gct2", format!("#1.2\t\t\n3\t3\t\nName\tDescription\ta\tb\tc\n{}", rows("\t7", "")));
    scratch.write("gct3", format!("#1.3\n3\t3\t1\t1\nid\tentry\ta\tb\tc\ndose\t\t1\t2\t2\n{}", rows("\t7", "")));
    let preamble = "!Series_title\t\"x\"\n!Sample_characteristics_ch1\t\"dose: 1\"\t\"dose: 2\"\t\"dose: 2\"\n!series_matrix_table_begin\n";
    scratch
        .write("geo", format!("{preamble}\"ID_REF\"\t\"a\"\t\"b\"\t\"c\"\n{}!series_matrix_table_end\n", rows("", "")));
    scratch.write(
        "maxquant",
        format!(
            "Protein IDs\tScore\tLFQ intensity a\tLFQ intensity b\tLFQ intensity c\tReverse\n{}REV\t1\t4\t4\t9\t+\n",
            rows("\t3", "\t")
        ),
    );
    for (sample, name) in ["a", "b", "c"].iter().enumerate() {
        let counts = |line: &dyn Fn(&str) -> String| {
            values
                .iter()
                .enumerate()
                .map(|(i, row)| format!("g{i}\t{}\n", line(row.split('\t').nth(sample).unwrap())))
                .collect::<String>()
        };
        scratch.write(&format!("htseq/{name}.counts.txt"), counts(&|count| count.into()) + "__no_feature\t900\n");
        scratch.write(
            &format!("star/{name}_ReadsPerGene.out.tab"),
            format!("N_unmapped\t900\t900\t900\n{}", counts(&|count| format!("99\t0\t{count}"))),
        );
    }
    let scores = |input: &str| {
        scratch.run(&format!("pca {input} --out out"));
        scratch.read("out/scores.tsv")
    };
    for input in ["featurecounts", "gct2", "gct3 --color dose", "geo --color dose", "maxquant", "htseq", "star"] {
        assert_eq!(scores(input), scores("plain"), "{input}");
    }
    scratch.refuses("pca star/a_ReadsPerGene.out.tab --out out", &["one sample"]);
    scratch.refuses("pca plain -k 3 --out out", &["only 2", "-k"]);
}

#[test]
fn a_matrix_model_gives_its_own_samples_their_scores_back() {
    let scratch = Scratch::with_fixtures("de");
    for matrix in ["holes.tsv", "counts.tsv"] {
        scratch.run(&format!("pca {matrix} --out pcs"));
        scratch
            .edit(matrix, "one.tsv", |_, cells| cells.truncate(2))
            .run("project pcs one.tsv --no-correction --out one");
        assert_near(
            scratch.table("one/scores.tsv").number("01005", "PC1"),
            scratch.table("pcs/scores.tsv").number("01005", "PC1"),
            1e-8,
        );
    }
}

#[test]
fn ids_may_stand_in_the_last_column() {
    let scratch = Scratch::with_fixtures("de");
    for matrix in ["logs.tsv", "counts.tsv"] {
        let clean = result(&scratch, matrix, "sheet.tsv");
        assert_eq!(result(scratch.edit(matrix, "m.tsv", |_, cells| cells.rotate_left(1)), "m.tsv", "sheet.tsv"), clean);
    }
}

#[test]
fn lists_choose_the_genes() {
    let scratch = Scratch::with_fixtures("de");
    scratch.run(&format!("de logs.tsv {DE} sheet.tsv"));
    let whole = scratch.table("out/x.tsv");
    let ids = &whole.texts("ID")[..20];
    scratch.write("wanted", ids.join("\n")).write("unwanted", ids[..5].join("\n"));
    scratch.run(&format!("de logs.tsv {DE} sheet.tsv --extract wanted --exclude unwanted"));
    let chosen = scratch.table("out/x.tsv");
    assert_eq!(chosen.rows.len(), 15);
    for id in &ids[5..] {
        assert_eq!(chosen.cell(id, "logFC"), whole.cell(id, "logFC"));
    }
}
