//! `ttest` and `lm` on input that misleads other tools.

use crate::scratch::{Scratch, assert_near};

fn with_table(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.csv", text);
    scratch
}

#[test]
fn an_unknown_column_is_pointed_at_and_leaves_no_output() {
    let scratch = Scratch::with_fixtures("lm");
    scratch
        .refuses("lm warpbreaks.tsv 'breaks ~ wool * tensoin' --out new/deep", &["did you mean `tension`?", "^^^^^^^"]);
    assert!(!scratch.path("new").exists());
    scratch.refuses("lm states.tsv 'Life Exp ~ Murder'", &["back quotes"]);
    scratch.refuses("lm warpbreaks.tsv 'breaks ~ wool' --factor wol", &["did you mean `wool`?"]);
}

#[test]
fn a_malformed_command_line_ends_with_status_two() {
    let scratch = Scratch::new();
    for line in [
        "lm",
        "lm a 'y ~ x' --anova 4",
        "lm a 'y ~ x' --alpha 0.95",
        "pca a -k 0 --out b",
        "gwas a.bed --out b",
        "gwas a.bed 'y ~ 1' --shard 0/3 --out b",
    ] {
        assert_eq!(scratch.output(line).status.code(), Some(2), "{line}");
    }
}

#[test]
fn codes_get_a_slope_as_in_r_and_the_summary_says_so() {
    let text = Scratch::with_fixtures("lm").run("lm npk.tsv 'yield ~ block'");
    assert!(text.contains("block is numeric") && text.contains("--factor block"), "{text}");
}

#[test]
fn both_sides_of_a_difference_are_named() {
    let scratch = with_table("y,condition\n1,untreated\n2,untreated\n7,treated\n8,treated\n");
    let test = scratch.json("ttest t.csv 'y ~ condition'");
    assert_eq!(
        (test["name"].as_str(), test["estimate"].as_f64()),
        (Some("condition[untreated] - condition[treated]"), Some(-6.0))
    );
    assert_eq!(
        scratch.json("lm t.csv 'y ~ condition' --contrast conditionuntreated")["contrasts"][0]["name"],
        "untreated_vs_treated"
    );
}

#[test]
fn any_level_works_in_a_contrast() {
    let scratch = with_table("y,g\n1,BCR/ABL\n3,BCR/ABL\n10,6A\n12,6A\n20,wild type\n22,wild type\n40,a[1]\n42,a[1]\n");
    for (contrast, expected) in [
        ("g[BCR/ABL] - (g[6A] + g[wild type]) / 2", -14.0),
        ("-g[a[1]] + g[6A]", -30.0),
        ("gwild type - gBCR/ABL", 19.0),
    ] {
        assert_near(
            scratch.json(&format!("lm t.csv 'y ~ g' --contrast '{contrast}'"))["contrasts"][0]["estimate"]
                .as_f64()
                .unwrap(),
            expected,
            1e-12,
        );
    }
}

#[test]
fn a_confounded_contrast_is_refused_with_the_cross_table() {
    let scratch = with_table("y,batch,group\n1,a,x\n2,a,x\n5,b,z\n7,b,z\n");
    for contrast in ["group[z] - group[x]", "batchb"] {
        scratch.refuses(
            &format!("lm t.csv 'y ~ batch + group' --contrast '{contrast}'"),
            &["confounded", "x         2     0"],
        );
    }
    assert!(scratch.run("lm t.csv 'y ~ batch + group'").contains("groupz is a combination of batchb"));
}

#[test]
fn a_word_among_numbers_is_named() {
    for word in ["<0.01", "#DIV/0!"] {
        with_table(&format!("y,x\n1,0.5\n2,{word}\n3,0.7\n4,0.9\n")).refuses("lm t.csv 'y ~ x'", &["line 3", word]);
    }
}

#[test]
fn a_log_of_zero_or_less_names_its_rows() {
    with_table("y,x\n1,1\n0,2\n3,3\n-3,4\n0,\n").refuses("lm t.csv 'log2(y) ~ x'", &["log2(y)", "rows 2 and 4"]);
}

#[test]
fn a_variance_that_grows_with_the_mean_suggests_the_log() {
    let rows: String = (0..60)
        .map(|i| {
            format!("{},{}\n", (f64::from(i % 3) + 0.4 * f64::from(i).sin()).exp(), ["a", "b", "c"][i as usize % 3])
        })
        .collect();
    let scratch = with_table(&format!("y,g\n{rows}"));
    assert!(scratch.run("lm t.csv 'y ~ g'").contains("try log2(y)"));
    assert!(!scratch.run("lm t.csv 'log2(y) ~ g'").contains("variance grows"));
}

#[test]
fn a_tiny_p_value_is_written_in_full() {
    let rows: String = (0..400).map(|i| format!("{},{i}\n", f64::from(i) + f64::from(i).sin())).collect();
    let text = with_table(&format!("y,x\n{rows}")).run("lm t.csv 'y ~ x' --json");
    // R's pt, with log.p = TRUE, gives 4.0644e-883.
    assert!(text.contains("4.0644") && text.contains("e-883"), "{text}");
}

#[test]
fn explain_shows_the_matrices() {
    let text = with_table("y,x\n2,0\n1,1\n4,2\n").run("lm t.csv 'y ~ x' --explain --contrast x");
    for part in ["3 − 2 = 1", "0.8333", "21 = 18.3333 + 2.66667", "LᵀΣL = 1.33333"] {
        assert!(text.contains(part), "{part}\n{text}");
    }
}

#[test]
fn a_row_of_totals_is_no_observation() {
    with_table("id,y,x\na,1,2\nb,2,1\nc,4,4\nTotal,7,7\n").refuses("lm t.csv 'y ~ x'", &["line 5", "total"]);
    assert_eq!(with_table("id,y,x\na,1,2\nb,2,1\nc,4,4\nd,7,7\n").json("lm t.csv 'y ~ x'")["n"], 4);
}

#[test]
fn a_level_of_any_length_is_shown_shortened() {
    let scratch = Scratch::new();
    let long = "x".repeat(70_000);
    scratch.write("t.csv", format!("g,h,y\na,u,1\na,u,2\n{long},v,3\n{long},v,5\n"));
    assert!(scratch.run("lm t.csv 'y ~ g' --means g --explain --out out").contains("xxx…"));
    assert!(scratch.run("ttest t.csv 'y ~ g'").contains("xxx…"));
    scratch.refuses("lm t.csv 'y ~ g + h' --pairs g", &["cannot be estimated"]);
}

#[test]
fn a_dot_over_too_many_columns_is_refused() {
    let row = |prefix: &str| (0..6000).map(|column| format!("{prefix}{column}")).collect::<Vec<_>>().join(",");
    let text = format!("{}\n{}\n{}\n", row("x"), row("1"), row("2"));
    Scratch::new().write("t.csv", text).refuses("lm t.csv 'x0 ~ .'", &["5,000 terms"]);
}

#[test]
fn codes_for_missing_stop_every_command_until_they_are_explained() {
    let scratch = Scratch::with_fixtures("lm");
    let with = |cell: &'static str| {
        move |line: usize, cells: &mut Vec<String>| {
            if line % 10 == 3 {
                *cells.last_mut().unwrap() = if line == 3 { "NA" } else { cell }.into();
            }
        }
    };
    scratch.edit("cars.tsv", "coded.tsv", with("-999.0")).edit("cars.tsv", "clean.tsv", with("NA"));
    for command in ["lm coded.tsv 'dist ~ speed'", "lm coded.tsv 'speed ~ dist'", "ttest coded.tsv 'dist ~ 1'"] {
        scratch.refuses(command, &["`dist` holds -999 in 4 rows", "--codes missing", "--na=NA,-999"]);
    }
    let expected = scratch.json("lm clean.tsv 'dist ~ speed'");
    for option in ["--codes missing", "--na=-999", "--na=NA,-999"] {
        let found = scratch.json(&format!("lm coded.tsv 'dist ~ speed' {option}"));
        assert_eq!(found["coefficients"], expected["coefficients"], "{option}");
    }
    assert_eq!(scratch.json("lm coded.tsv 'dist ~ speed' --codes value")["n"], 49);
}

#[test]
fn a_column_may_be_both_a_number_and_a_factor() {
    let scratch = Scratch::with_fixtures("lm");
    let table = scratch.json("lm cars.tsv 'dist ~ speed + factor(speed)' --anova 1");
    let comparison = scratch.json("lm cars.tsv 'dist ~ speed' --compare 'dist ~ factor(speed)'");
    // R's test of lack of fit: anova(lm(dist ~ speed, cars), lm(dist ~ factor(speed), cars)).
    for test in [&table["anova"][1], &comparison["comparison"]] {
        assert_eq!(test["df"], 17);
        assert_near(test["statistic"].as_f64().unwrap(), 1.2369, 1e-4);
    }
}

#[test]
fn pairs_say_where_the_covariates_were_held() {
    let told = Scratch::with_fixtures("lm").run("lm iris.tsv 'Sepal.Length ~ Species * Petal.Width' --pairs Species");
    assert!(told.split_once("Pairs").unwrap().1.contains("Petal.Width = 1.199"), "{told}");
}
