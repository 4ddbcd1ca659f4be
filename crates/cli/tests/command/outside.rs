//! Checks on public data that the project may not ship. `EIGENE_TEST_DATA` names their folder.

use std::collections::BTreeMap;

use crate::scratch::{Scratch, assert_near, slope_and_correlation};

fn data(path: &str) -> String {
    let folder = std::fs::canonicalize(
        std::env::var("EIGENE_TEST_DATA").expect("EIGENE_TEST_DATA names the folder of outside data"),
    )
    .unwrap();
    folder.join(path).display().to_string()
}

fn copy_of(folders: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for folder in folders {
        for entry in std::fs::read_dir(data(folder)).unwrap().map(Result::unwrap) {
            scratch.write(&format!("{folder}/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
        }
    }
    scratch
}

#[test]
#[ignore = "needs outside data"]
fn kpna2_gives_the_published_numbers() {
    let scratch = copy_of(&["kpna2"]);
    let welch = scratch.json("ttest kpna2/kpna2.txt 'gene ~ grade'");
    let pooled = scratch.json("ttest kpna2/kpna2.txt 'log2(gene) ~ grade' --equal-var");
    let fit = scratch
        .json("lm kpna2/kpna2.txt 'log2(gene) ~ grade * node' --factor grade,node --contrast 'grade3 + grade3:node1'");
    let (coefficients, contrast) = (&fit["coefficients"], &fit["contrasts"][0]);
    let pairs = [
        (&welch["statistic"], 7.21317),
        (&welch["df"], 15.3843),
        (&pooled["statistic"], 8.04550),
        (&pooled["fold_change"], 2.42866),
        (&pooled["fold_change_low"], 1.93211),
        (&coefficients[0]["estimate"], 7.47961),
        (&coefficients[3]["estimate"], -0.77475),
        (&fit["sigma"], 0.316467),
        (&contrast["estimate"], 0.892788),
        (&contrast["std_error"], 0.182712),
    ];
    pairs.iter().for_each(|(found, expected)| assert_near(found.as_f64().unwrap(), *expected, 1e-5));
    assert_eq!(scratch.json("lm kpna2/gse2990BreastcancerOneGene.txt 'log2(gene) ~ grade + age'")["n"], 36);
}

/// The certified numbers on the lines that start with `label`, and the problem as a table.
fn nist(scratch: &Scratch, file: &str, header: &str, label: fn(&str) -> bool, column: usize) -> Vec<f64> {
    let text = std::fs::read_to_string(data(&format!("nist/{file}.dat"))).unwrap();
    scratch.write("t.txt", [header].into_iter().chain(text.lines().skip(60)).collect::<Vec<_>>().join("\n"));
    let lines = text.lines().take(60).map(|line| line.split_whitespace().collect::<Vec<_>>());
    lines
        .filter(|cells| cells.first().is_some_and(|first| label(first)))
        .filter_map(|cells| cells.get(column)?.parse().ok())
        .collect()
}

fn digits(found: &serde_json::Value, certified: f64) -> f64 {
    -(found.as_f64().unwrap() / certified - 1.0).abs().max(1e-15).log10()
}

#[test]
#[ignore = "needs outside data"]
fn nist_problems_are_solved_to_the_limit_of_their_inputs() {
    let scratch = Scratch::new();
    let wampler = (1..=5).map(|number| (format!("Wampler{number}"), "poly(x, 5, raw = TRUE)", 13.0));
    let others = [
        ("Norris", "x", 13.0),
        ("Pontius", "x + I(x^2)", 13.0),
        ("NoInt1", "0 + x", 13.0),
        ("NoInt2", "0 + x", 13.0),
        ("Longley", ".", 13.0),
        ("Filip", "poly(x, 10, raw = TRUE)", 7.0),
    ];
    for (name, terms, least) in wampler.chain(others.map(|(name, terms, least)| (name.into(), terms, least))) {
        let header = if name == "Longley" { "y a b c d e f" } else { "y x" };
        let certified = nist(
            &scratch,
            &format!("lls/{name}"),
            header,
            |first| first.strip_prefix('B').is_some_and(|rest| rest.parse::<u8>().is_ok()),
            1,
        );
        let fit = scratch.json(&format!("lm t.txt 'y ~ {terms}'"));
        assert_eq!(fit["coefficients"].as_array().unwrap().len(), certified.len());
        let worst = certified
            .iter()
            .enumerate()
            .map(|(i, &value)| digits(&fit["coefficients"][i]["estimate"], value))
            .fold(15.0, f64::min);
        println!("{name}: {worst:.1} digits");
        assert!(worst >= least, "{name}: {worst}");
    }
    // What exact arithmetic gives once the inputs are rounded to f64.
    for (name, least) in [
        ("AtmWtAg", 10.1),
        ("SiRstv", 13.0),
        ("SmLs01", 14.5),
        ("SmLs02", 14.5),
        ("SmLs03", 14.0),
        ("SmLs04", 10.4),
        ("SmLs05", 10.2),
        ("SmLs06", 10.1),
        ("SmLs07", 4.4),
        ("SmLs08", 4.1),
        ("SmLs09", 4.1),
    ] {
        let certified = nist(&scratch, &format!("anova/{name}"), "g y", |first| first == "Between", 5)[0];
        let found = digits(&scratch.json("lm t.txt 'y ~ factor(g)' --anova 1")["anova"][0]["statistic"], certified);
        println!("{name}: {found:.1} digits");
        assert!(found >= least, "{name}: {found}");
    }
}

#[test]
#[ignore = "needs outside data"]
fn rna_seq_studies_run_from_their_files_as_they_are() {
    let scratch = copy_of(&["rnaseq"]);
    let study =
        "rnaseq/GSE60450_Lactation-GenewiseCounts.txt '~ CellType * Status' --samples rnaseq/GSE60450_targets.txt";
    let text = scratch.run(&format!("de {study} --contrast 'Status[lactate] - Status[pregnant] | CellType' --out out"));
    ["15,969 of", "prior df 6.24706", "basal: 5,345 genes", "luminal: 7,365 genes"]
        .iter()
        .for_each(|part| assert!(text.contains(part), "{part}\n{text}"));
    scratch.refuses(
        "de rnaseq/pasilla_gene_counts.tsv '~ condition' --samples rnaseq/pasilla_sample_annotation.csv --out out",
        &["`treated1fb`, and the data have `treated1`"],
    );
}

#[test]
#[ignore = "needs outside data"]
fn each_expression_format_runs_or_names_the_cause() {
    let scratch = Scratch::copy_of(data("expression-formats").as_ref());
    for (input, shape) in [
        ("featureCounts_counts.txt", "9 samples"),
        ("GSE42872_series_matrix.txt.gz --color title", "33,297 features and 6 samples"),
        ("all_aml_train.gct", "7,129 features and 38 samples"),
        ("p100_v1.3.gct --color pert_iname", "96 features and 96 samples"),
        ("salmon.merged.gene_counts.tsv --values counts", "5 samples"),
        ("maxquant_proteinGroups.tsv --values intensities", "12 samples"),
        (
            "R_write.csv_ALL_50genes.csv.gz --samples R_write.csv_ALL_targets.csv --color mol.biol",
            "50 features and 128 samples",
        ),
    ] {
        assert!(scratch.run(&format!("pca {input} --out out")).contains(shape), "{input}");
    }
    scratch.refuses("pca GSE99709_series_matrix.txt.gz --out out", &["no data rows"]);
    ["STAR_ReadsPerGene.out.tab", "htseq_counts.tsv"]
        .iter()
        .for_each(|input| scratch.refuses(&format!("pca {input} --out out"), &["one sample"]));
    scratch.refuses("lm label-free_CPTAC_annotation.xlsx 'absent ~ 1'", &["no column `absent`"]);
}

#[test]
#[ignore = "needs outside data"]
fn hapmap_gives_plinks_eigenvalues_and_keeps_its_unrelated() {
    let scratch = copy_of(&["hapmap3"]);
    scratch.run("pca hapmap3/hapmap3.bed --as-is --out plain");
    scratch
        .table("plain/eigenvalues.tsv")
        .numbers("eigenvalue")
        .iter()
        .zip([26.1606, 23.3938, 6.91573, 6.04983, 4.4025])
        .for_each(|(found, own)| assert_near(*found, own, 1e-5));
    scratch.run("pca hapmap3/hapmap3.bed --out pcs");
    let roles = scratch.table("pcs/roles.tsv");
    assert!(roles.texts("role").iter().filter(|role| **role == "fitted").count() >= 887);
    assert!(
        scratch
            .table("pcs/relatives.tsv")
            .rows
            .iter()
            .all(|pair| pair[..2].iter().any(|sample| roles.cell(sample, "role") == "relative"))
    );
}

#[test]
#[ignore = "needs outside data"]
fn held_out_and_foreign_samples_land_where_fitted_ones_do() {
    let scratch = copy_of(&["1kg", "hapmap3"]);
    let fifth: String = scratch.read("1kg/1kg.fam").lines().step_by(5).map(|line| format!("{line}\n")).collect();
    scratch.write("fifth", fifth).run("pca 1kg/1kg.bed --remove fifth --out fit");
    scratch.run("project fit 1kg/1kg.bed --keep fifth --out held");
    let labels = scratch.table("1kg/populations.txt");
    for pc in ["PC1", "PC2", "PC3", "PC4", "PC5"] {
        let [fitted, held] =
            ["fit", "held"].map(|folder| {
                let (table, mut groups) =
                    (scratch.table(&format!("{folder}/scores.tsv")), BTreeMap::<&str, Vec<f64>>::new());
                table.texts("sample").iter().zip(table.numbers(pc)).for_each(|(sample, score)| {
                    groups.entry(labels.cell(sample, "Population")).or_default().push(score)
                });
                groups.values().map(|scores| scores.iter().sum::<f64>() / scores.len() as f64).collect::<Vec<_>>()
            });
        println!("{pc}: slope {:.3}", slope_and_correlation(&fitted, &held).0);
        assert_near(slope_and_correlation(&fitted, &held).0, 1.0, 0.15);
    }

    scratch.run("pca 1kg/1kg.bed --out model");
    let (model, mut bed) = (scratch.table("model/scores.tsv"), scratch.bytes("hapmap3/hapmap3.bed"));
    bed[3..].chunks_mut(240).step_by(2).flatten().for_each(|byte| *byte ^= (!(*byte ^ *byte >> 1) & 0x55) * 3);
    scratch.write("other.bed", bed).write("other.fam", scratch.bytes("hapmap3/hapmap3.fam")).edit(
        "hapmap3/hapmap3.bim",
        "other.bim",
        |line, cells| {
            cells.swap(4, 5 - line % 2);
            cells[4..]
                .iter_mut()
                .filter(|_| line % 5 == 0)
                .for_each(|allele| *allele = "TGCA"["ACGT".find(&**allele).unwrap()..][..1].into());
            cells[1] += if line % 3 == 0 { "absent" } else { "" };
        },
    );
    for input in ["hapmap3/hapmap3.bed", "other.bed"] {
        scratch.run(&format!("project model {input} --out placed"));
        let placed = scratch.table("placed/scores.tsv");
        let shared: Vec<&str> = placed
            .texts("sample")
            .into_iter()
            .filter(|sample| model.rows.iter().any(|row| row[0] == *sample))
            .collect();
        assert_eq!(shared.len(), 564);
        for pc in ["PC1", "PC2"] {
            let [own, new] =
                [&model, &placed].map(|table| shared.iter().map(|sample| table.number(sample, pc)).collect::<Vec<_>>());
            println!("{input} {pc}: r {:.4}", slope_and_correlation(&own, &new).1);
            assert!(slope_and_correlation(&own, &new).1 > 0.99);
        }
    }
}

#[test]
#[ignore = "needs outside data"]
fn pcs_remove_the_inflation_of_a_trait_that_differs_by_population() {
    let scratch = copy_of(&["hapmap3"]);
    scratch.edit("hapmap3/populations.txt", "t.tsv", |line, cells| {
        let shift = f64::from(cells[6].bytes().map(u32::from).sum::<u32>() % 5) * 0.3;
        let noise: f64 = (1..=12).map(|k| ((line * k) as f64 * 12.9898).sin().mul_add(43_758.545, 1e5).fract()).sum();
        *cells = vec![cells[1].clone(), if line == 0 { "t".into() } else { (shift + noise).to_string() }];
    });
    let summary = |flags: &str| {
        scratch.run(&format!("gwas hapmap3/hapmap3.bed 't ~ sex' --samples t.tsv {flags} --out out"));
        println!("{flags}: {}", scratch.read("out/scan_summary.tsv"));
        scratch.table("out/scan_summary.tsv")
    };
    assert!(summary("--pcs 0").number("t", "lambda") > 1.5);
    let adjusted = summary("");
    assert_near(adjusted.number("t", "lambda"), 1.0, 0.1);
    assert_eq!(adjusted.cell("t", "loci"), "0");
}

#[test]
#[ignore = "needs outside data"]
fn sequencing_files_are_read_or_refused_for_a_true_reason() {
    let scratch = copy_of(&["vcf", "vcf-conformance"]);
    scratch.run("pca vcf/punctatus_t70_s10_n46_filtered.recode.vcf.gz --samples vcf/punctatus_n46_meta.csv --out out");
    assert!(scratch.table("out/associations.tsv").number("pop", "PC1") > 0.8);
    scratch.refuses("pca vcf/arenosa_ploidy_example.vcf.gz --out out", &["polyploid"]);
    for entry in std::fs::read_dir(scratch.path("vcf-conformance"))
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.file_name() != "LICENSE")
    {
        if let Err(error) = eigene_io::Genotypes::open(&[entry.path()], Default::default()) {
            assert!(
                ["no samples", "polyploid", "no variants"].iter().any(|reason| error.to_string().contains(reason)),
                "{error}"
            );
        }
    }
}
