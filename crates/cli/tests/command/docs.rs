//! The commands in the manual run, on the demo's data.

use crate::scratch::{Scratch, root};

#[test]
fn the_demo_and_every_command_in_a_console_block_run() {
    let scratch = Scratch::new();
    assert!(scratch.run("demo").contains("$ eigene gwas"));
    assert_eq!(scratch.table("eigene-demo/scan/scan_leads.tsv").rows.len(), 3);
    let (data, mut commands) = (Scratch::copy_of(&scratch.path("eigene-demo/data")), 0);
    let mut pages: Vec<_> = std::fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .collect();
    pages.sort();
    for page in pages {
        let text = std::fs::read_to_string(&page).unwrap().replace("\\\n", " ");
        for step in
            text.split("```console\n").skip(1).flat_map(|block| block.split("```").next().unwrap().split("$ ").skip(1))
        {
            let (line, shown) = step.split_once('\n').unwrap();
            if let Some((contents, name)) = line.strip_prefix("printf '").and_then(|rest| rest.split_once("' > ")) {
                data.write(name, contents.replace("\\n", "\n"));
                continue;
            }
            let output = data.run(line.strip_prefix("eigene ").unwrap());
            shown
                .lines()
                .filter(|line| *line != "…")
                .for_each(|line| assert!(output.contains(line), "{}: `{line}` is not in\n{output}", page.display()));
            commands += 1;
        }
    }
    assert!(commands >= 15);
}

#[test]
fn every_help_opens_with_an_example() {
    let scratch = Scratch::new();
    for command in [
        "",
        "ttest",
        "lm",
        "de",
        "pca",
        "project",
        "qc",
        "gwas",
        "merge",
        "workflow",
        "simulate",
        "demo",
        "completions",
        "man",
    ] {
        assert!(
            scratch.run(&format!("{command} --help")).split("Usage:").next().unwrap().contains("  eigene "),
            "{command}"
        );
    }
    assert!(scratch.run("completions bash").contains("--pcs-from") && scratch.run("man gwas").contains(".TH"));
}
