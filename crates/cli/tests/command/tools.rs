//! Checks that need another program on the `PATH`.

use std::process::Command;

use crate::scratch::Scratch;

const HOSTILE: &str = "<script>document.title='hacked'</script> <img src=//x.invalid/a> a & b";

/// Runs after the report's own script, and writes what it found into the page.
const PROBE: &str = r#"<script>
const section = [...document.querySelectorAll(".results")].find((own) => own.querySelectorAll("tbody tr").length > 2);
const found = { requests: performance.getEntriesByType("resource").length, hacked: document.title === "hacked", images: document.images.length, clipped: 0, overlaps: 0 };
if (section) {
  const rows = () => [...section.querySelectorAll("tbody tr")];
  const heading = section.querySelector("th.number");
  const values = () => rows().map((row) => Number(row.cells[heading.cellIndex].textContent)).filter((value) => !Number.isNaN(value));
  heading.click();
  found.rises = values().every((value, i, all) => i === 0 || all[i - 1] <= value);
  heading.click();
  found.falls = values().every((value, i, all) => i === 0 || all[i - 1] >= value);
  const search = section.querySelector("input");
  const shown = (text) => { search.value = text; search.dispatchEvent(new Event("input")); return rows().filter((row) => !row.hidden).length; };
  found.searches = shown("no such text") === 0 && shown(rows()[0].cells[0].textContent) > 0;
}
for (const svg of document.querySelectorAll("svg")) {
  const frame = svg.getBoundingClientRect();
  found.clipped += [...svg.querySelectorAll("text")].map((text) => text.getBoundingClientRect())
    .filter((box) => box.width && (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom)).length;
  const level = [...svg.querySelectorAll("text:not([transform])")].map((text) => text.getBoundingClientRect());
  level.forEach((a, i) => { found.overlaps += level.slice(0, i).filter((b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1).length; });
}
document.body.textContent = "FOUND" + JSON.stringify(found) + "FOUND";
</script>"#;

#[test]
#[ignore = "needs chromium"]
fn reports_work_in_a_browser_and_hostile_names_stay_text() {
    let scratch = Scratch::new();
    scratch.run("demo --out .");
    scratch.edit("data/leukaemia.tsv", "m.tsv", |line, cells| cells[0] += if line > 0 { HOSTILE } else { "" });
    scratch.edit("data/patients.tsv", "s.tsv", |line, cells| {
        cells[3] = if line > 0 { format!("{HOSTILE} {}", line % 26) } else { cells[3].clone() }
    });
    scratch.run("de m.tsv '~ sex + lineage' --samples s.tsv --out hostile-de");
    scratch.run("lm s.tsv 'age ~ sex * lineage' --explain --out hostile-lm");
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n");
    for folder in
        ["ttest", "lm", "de", "planted", "planted-pcs", "ancestry", "visitors", "scan", "hostile-de", "hostile-lm"]
    {
        scratch.write(
            "page.html",
            scratch.read(&format!("{folder}/report.html")).replace("</body>", &format!("{PROBE}</body>")),
        );
        let output = Command::new("chromium")
            .args([
                "--headless",
                "--disable-gpu",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--disable-quic",
            ])
            .args([
                "--enable-logging=stderr",
                "--window-size=1300,900",
                "--dump-dom",
                &format!("--user-data-dir={}", scratch.path("profile").display()),
            ])
            .args(is_root.then_some("--no-sandbox"))
            .arg(scratch.path("page.html"))
            .output()
            .unwrap();
        let (page, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(!log.contains(":CONSOLE"), "{folder}: {log}");
        let found: serde_json::Value = serde_json::from_str(page.split("FOUND").nth(1).unwrap()).unwrap();
        assert!(
            ["requests", "images", "clipped", "overlaps"].iter().all(|key| found[key] == 0) && found["hacked"] == false,
            "{folder}: {found}"
        );
        assert!(
            ["ttest", "planted"].contains(&folder)
                || ["rises", "falls", "searches"].iter().all(|key| found[key] == true),
            "{folder}: {found}"
        );
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs snakemake"]
fn the_workflow_resumes_after_a_killed_shard_and_equals_one_run() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::with_fixtures("genotypes");
    scratch.run("workflow --out .");
    // The first time, shard 2 gets a sheet that never ends, and is killed once it has claimed its folder.
    let wrapper = format!(
        "#!/bin/sh\ncase \"$*\" in *'--shard 2/'*) if mkfifo endless 2>/dev/null; then\n'{0}' \"$@\" --samples endless &\n\
         until [ -d results/shards/2/.eigene-partial/new ]; do sleep 0.1; done\nkill -9 $!; exit 137; fi;; esac\nexec '{0}' \"$@\"\n",
        env!("CARGO_BIN_EXE_eigene")
    );
    std::fs::set_permissions(scratch.write("wrapper", wrapper).path("wrapper"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    scratch.write(
        "config.yaml",
        scratch
            .read("config.yaml")
            .replace("eigene: eigene", "eigene: ./wrapper")
            .replace("shards: 8", "shards: 3")
            .replace("~ age", "~ `{age}`"),
    );
    scratch.write("people.tsv", scratch.read("people.tsv").replacen("age", "{age}", 1));
    let snakemake = || {
        Command::new("snakemake")
            .args(["--cores", "1", "--quiet", "all"])
            .current_dir(scratch.path(""))
            .output()
            .unwrap()
    };
    assert!(
        !snakemake().status.success() && scratch.path("endless").exists() && !scratch.path("results/scan").exists()
    );
    let resumed = snakemake();
    assert!(resumed.status.success(), "{}", String::from_utf8_lossy(&resumed.stderr));
    scratch.run("gwas cohort.bed 'height ~ `{age}` + sex' --samples people.tsv --pcs-from results/pca --out whole");
    assert_eq!(scratch.read("results/scan/height.tsv"), scratch.read("whole/height.tsv"));
}
