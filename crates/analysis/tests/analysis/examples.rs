//! The examples run, and print what they should.

#[path = "../../examples/de_in_memory.rs"]
mod de_in_memory;
#[path = "../../examples/scan_bed.rs"]
mod scan_bed;

use std::error::Error;
use std::process::Command;

const IN_CHILD: &str = "EIGENE_EXAMPLE";

/// The cells of the first row that an example prints below `header`. The test runs it in a copy of
/// itself, which has its own folder and standard output, and which ends here.
fn first_row(test: &str, example: fn() -> Result<(), Box<dyn Error>>, header: &str) -> Vec<String> {
    if std::env::var_os(IN_CHILD).is_some() {
        example().unwrap();
        std::process::exit(0);
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &format!("examples::{test}"), "--nocapture"])
        .env(IN_CHILD, "1")
        .current_dir(crate::fixtures("genotypes"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let row = printed.lines().skip_while(|line| !line.contains(header)).nth(1);
    row.unwrap_or_else(|| panic!("no row in {printed}")).split('\t').map(String::from).collect()
}

#[test]
fn the_scan_prints_the_causal_variant() {
    let lead = first_row("the_scan_prints_the_causal_variant", scan_bed::main, "trait\trsid");
    assert_eq!(lead[..2], ["height", "rs7"]);
}

#[test]
fn de_prints_the_induced_gene() {
    let top = first_row("de_prints_the_induced_gene", de_in_memory::main, "ID\tlogFC");
    assert_eq!(top[..2], ["IFIT1", "4.9"]);
}
