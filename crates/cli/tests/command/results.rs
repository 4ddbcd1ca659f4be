//! Results appear whole or not at all, and replace only what an earlier run wrote.

use std::process::Stdio;

use crate::scratch::Scratch;

const DE: &str = "de logs.tsv '~ mol' --samples sheet.tsv";

fn names(scratch: &Scratch, folder: &str) -> Vec<String> {
    let mut names: Vec<String> = std::fs::read_dir(scratch.path(folder))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn a_rerun_replaces_its_own_files_and_no_others() {
    let scratch = Scratch::with_fixtures("de");
    scratch.write("out/notes.txt", "mine").write("out/plots/mine.svg", "mine").run(&format!("{DE} --out out"));
    scratch.run(&format!("{DE} --contrast 'x = molNEG' --out out"));
    assert_eq!(names(&scratch, "out"), ["notes.txt", "plots", "report.html", "run.json", "x.tsv"]);
    assert!(
        names(&scratch, "out/plots").iter().all(|name| !name.contains("_vs_"))
            && scratch.read("out/plots/mine.svg") == "mine"
    );
    scratch.refuses(&format!("{DE} --contrast 'logs = molNEG' --out ."), &["logs.tsv", "not from an earlier run"]);
    scratch.refuses("lm out/x.tsv 't ~ B' --out out", &["this input is a result"]);
}

#[test]
fn a_failed_or_killed_run_leaves_the_earlier_results() {
    let scratch = Scratch::with_fixtures("de");
    scratch.run(&format!("{DE} --out out"));
    let (files, record) = (names(&scratch, "out"), scratch.read("out/run.json"));
    scratch.refuses(&format!("{DE} --contrast 'mol[absent]' --out out"), &["no level"]);
    assert_eq!(names(&scratch, "out"), files);

    // It has claimed the folder, and waits for its input.
    let mut waiting = scratch
        .command(&shlex::split("de - '~ mol' --samples sheet.tsv --out out").unwrap())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    while !scratch.path("out/.eigene-partial/new").exists() {
        assert!(waiting.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    scratch.refuses(&format!("{DE} --out out"), &["another run"]);
    waiting.kill().and_then(|()| waiting.wait()).unwrap();
    assert_eq!(scratch.read("out/run.json"), record);
    scratch.run(&format!("{DE} --out out"));
    assert_eq!(names(&scratch, "out"), files);
}

#[test]
fn another_commands_results_are_never_replaced() {
    let scratch = Scratch::with_fixtures("genotypes");
    scratch.run("pca cohort.bed --as-is --out out");
    let model = scratch.bytes("out/model.eigene");
    for command in ["gwas cohort.bed 'height ~ 1' --samples people.tsv --pcs 0", "pca cohort.bed --prune-only"] {
        scratch.refuses(&format!("{command} --out out"), &["results of `eigene pca`", "another --out"]);
    }
    assert_eq!(scratch.bytes("out/model.eigene"), model);

    // The first release recorded no kind and no checksums.
    let record = r#"{"program": "eigene", "command": "eigene -q pca de.bed --out old", "files": ["run.json"]}"#;
    scratch.write("old/run.json", record).refuses("lm people.tsv 'height ~ 1' --out old", &["`eigene pca`"]);
    scratch.run("pca cohort.bed --as-is --out old");
}

#[test]
fn an_edited_result_is_never_replaced() {
    let scratch = Scratch::with_fixtures("de");
    let command = format!("{DE} --contrast 'x = molNEG' --out out");
    scratch.run(&command);
    let written = scratch.read("out/x.tsv");
    let edited = written.replace("logFC", "LOGFC");
    scratch.write("out/x.tsv", &edited).refuses(&command, &["x.tsv", "has been edited"]);
    assert_eq!(scratch.read("out/x.tsv"), edited);
    scratch.write("out/x.tsv", written).run(&command);
}

#[test]
fn names_can_neither_leave_the_folder_nor_share_a_file() {
    let scratch = Scratch::with_fixtures("de");
    scratch.run(&format!(
        "{DE} --contrast '../x = molNEG' --contrast 'a/b = molNEG' --contrast 'A_b = molNEG' --out deep/out"
    ));
    assert_eq!(names(&scratch, "deep"), ["out"]);
    assert_eq!(names(&scratch, "deep/out"), ["A_b_2.tsv", "a_b.tsv", "plots", "report.html", "run.json", "x.tsv"]);
}

#[test]
fn an_unwritable_folder_fails_before_the_input_is_read() {
    Scratch::new().write("file", "").refuses("pca absent.tsv --out file/out", &["cannot write"]);
}

#[test]
fn workbooks_and_parquet_files_read_back_with_their_text_as_text() {
    let scratch = Scratch::with_fixtures("de");
    let ids = ["MARCH1", "007", "=1+1", "NA"];
    scratch.edit("logs.tsv", "logs.tsv", |line, cells| {
        cells[0] = line.checked_sub(1).and_then(|row| ids.get(row)).map_or(cells[0].clone(), |id| (*id).into())
    });
    for format in ["xlsx", "parquet"] {
        scratch.run(&format!("{DE} --write-normalized --format {format} --out {format}"));
        scratch.run(&format!("pca {format}/normalized.{format} --out pcs"));
        assert_eq!(scratch.table("pcs/loadings.tsv").texts("feature")[..4], ids);
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Scratch::with_fixtures("lm")
        .command(&shlex::split("lm cars.tsv 'dist ~ speed'").unwrap())
        .stdout(writer)
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn each_figure_is_drawn_as_png_when_asked() {
    let scratch = Scratch::with_fixtures("lm");
    scratch.run("ttest sleep.tsv 'extra ~ group' --png --out out");
    let plots = names(&scratch, "out/plots");
    let stems: Vec<&str> = plots.iter().filter_map(|name| name.strip_suffix(".svg")).collect();
    assert_eq!(stems.len(), 4);
    for stem in stems {
        let picture = resvg::tiny_skia::Pixmap::decode_png(&scratch.bytes(&format!("out/plots/{stem}.png"))).unwrap();
        let inked = picture.pixels().iter().filter(|pixel| pixel.red() < 128).count();
        assert!(picture.width() > 400 && inked > 500 && 2 * inked < picture.pixels().len(), "{stem}");
    }
}
