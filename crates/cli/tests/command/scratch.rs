//! A folder to run the binary in.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub struct Scratch(tempfile::TempDir);

/// A tab-separated file.
pub struct Tsv {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of the files in a folder.
    pub fn copy_of(folder: &Path) -> Self {
        let scratch = Self::new();
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
            scratch.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
        }
        scratch
    }

    /// With a copy of one folder of `fixtures/cases`, and of the folders in it.
    pub fn with_case(name: &str) -> Self {
        let scratch = Self::new();
        let top = root().join("fixtures/cases").join(name);
        let mut pending = vec![top.clone()];
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(std::fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            } else {
                scratch.write(path.strip_prefix(&top).unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
            }
        }
        scratch
    }

    /// The table of a plain scan of the trait `y`.
    pub fn scan(&self, inputs: &str) -> Tsv {
        self.run(&format!("gwas {inputs} 'y ~ 1' --pcs 0 --out scan"));
        self.table("scan/y.tsv")
    }

    pub fn refuses_to_scan(&self, inputs: &str, parts: &[&str]) {
        self.refuses(&format!("gwas {inputs} 'y ~ 1' --pcs 0 --out scan"), parts);
    }

    /// The scores of a PCA.
    pub fn scores(&self, inputs: &str) -> Tsv {
        self.run(&format!("pca {inputs} --out pcs"));
        self.table("pcs/scores.tsv")
    }

    pub fn with_fixtures(set: &str) -> Self {
        Self::copy_of(&root().join("fixtures").join(set))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Writes `to` with each line of `from` replaced by `edit` of its number and its cells.
    pub fn edit(&self, from: &str, to: &str, edit: impl Fn(usize, &mut Vec<String>)) -> &Self {
        let line = |(number, line): (usize, &str)| {
            let mut cells = line.split('\t').map(String::from).collect();
            edit(number, &mut cells);
            if cells.is_empty() { String::new() } else { cells.join("\t") + "\n" }
        };
        self.write(to, self.read(from).lines().enumerate().map(line).collect::<String>())
    }

    pub fn table(&self, name: &str) -> Tsv {
        let mut rows: Vec<Vec<String>> =
            self.read(name).lines().map(|line| line.split('\t').map(String::from).collect()).collect();
        Tsv { header: rows.remove(0), rows }
    }

    pub fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_eigene"));
        command.args(words).current_dir(self.0.path());
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(&shlex::split(line).unwrap()).output().unwrap()
    }

    /// Runs a command that must succeed, and returns its standard output and then its standard error.
    pub fn run(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    pub fn json(&self, line: &str) -> serde_json::Value {
        let output = self.output(&format!("{line} --json"));
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{line}\n{}", String::from_utf8_lossy(&output.stderr)))
    }

    /// Runs a command that must fail with status 1 and a message that has each of `parts`.
    pub fn refuses(&self, line: &str, parts: &[&str]) {
        let output = self.output(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{line}\n{message}");
        parts
            .iter()
            .for_each(|part| assert!(message.contains(part), "{line}\nshould say {part:?}, but says\n{message}"));
    }
}

impl Tsv {
    pub fn texts(&self, name: &str) -> Vec<&str> {
        let column = self
            .header
            .iter()
            .position(|own| own == name)
            .unwrap_or_else(|| panic!("no column {name} in {:?}", self.header));
        self.rows.iter().map(|row| row[column].as_str()).collect()
    }

    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.texts(name).iter().map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
    }

    /// The cell in column `name` of the first row that has `key` in any column.
    pub fn cell(&self, key: &str, name: &str) -> &str {
        self.texts(name)[self
            .rows
            .iter()
            .position(|row| row.iter().any(|cell| cell == key))
            .unwrap_or_else(|| panic!("no row {key}"))]
    }

    pub fn number(&self, key: &str, name: &str) -> f64 {
        self.cell(key, name).parse().unwrap()
    }
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not within {tolerance} of {expected}");
}

/// The slope of y on x, and their correlation.
pub fn slope_and_correlation(x: &[f64], y: &[f64]) -> (f64, f64) {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let moment =
        |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() - a.len() as f64 * mean(a) * mean(b);
    (moment(x, y) / moment(x, x), moment(x, y) / (moment(x, x) * moment(y, y)).sqrt())
}
