//! What the record of a run says of its files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{RECORD, is_inside};

/// A record without checksums is written after its files. One that is newer by this much was edited.
const SLACK: Duration = Duration::from_secs(2);

/// The size and the CRC-32 of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Checksum {
    bytes: u64,
    crc32: u32,
}

/// A writer that keeps the checksum of what passes through it.
#[derive(Debug)]
pub struct Summed<W> {
    inner: W,
    bytes: u64,
    hasher: crc32fast::Hasher,
}

impl<W> Summed<W> {
    /// `before` is the checksum of what `inner` already holds.
    pub(super) fn new(inner: W, before: Checksum) -> Self {
        Self { inner, bytes: before.bytes, hasher: crc32fast::Hasher::new_with_initial(before.crc32) }
    }

    pub(super) fn checksum(&self) -> Checksum {
        Checksum { bytes: self.bytes, crc32: self.hasher.clone().finalize() }
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// The files of a finished run.
#[derive(Debug, Default)]
pub(super) struct Listing {
    /// The command that wrote them, such as `pca`. It is empty for a program that gave none.
    pub kind: String,
    pub files: BTreeMap<String, Option<Checksum>>,
}

#[derive(Deserialize)]
struct Stored {
    program: String,
    kind: Option<String>,
    #[serde(default)]
    command: String,
    files: Vec<String>,
    #[serde(default)]
    checksums: BTreeMap<String, Checksum>,
}

/// The first release recorded only the command line.
fn kind_of_command(line: &str) -> String {
    const COMMANDS: [&str; 9] = ["ttest", "lm", "de", "pca", "project", "gwas", "merge", "simulate", "demo"];
    if line.contains(" --prune-only") {
        return "pca --prune-only".into();
    }
    line.split(' ').find(|word| COMMANDS.contains(word)).unwrap_or_default().into()
}

pub(super) fn modified(path: &Path) -> io::Result<SystemTime> {
    path.metadata()?.modified()
}

impl Listing {
    /// The listing of a folder, if eigene wrote its record.
    pub fn read(folder: &Path) -> Option<Self> {
        let stored: Stored = serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()?;
        if stored.program != "eigene" {
            return None;
        }
        let mut files = BTreeMap::new();
        for name in stored.files.into_iter().filter(|name| is_inside(name)) {
            let checksum = stored.checksums.get(&name).copied();
            files.insert(name, checksum);
        }
        Some(Self { kind: stored.kind.unwrap_or_else(|| kind_of_command(&stored.command)), files })
    }

    /// The text of the record of a run that wrote these files, with the caller's `fields` in it.
    pub fn record(kind: &str, checksums: &BTreeMap<String, Checksum>, fields: Map<String, Value>) -> String {
        let mut files: Vec<&str> = checksums.keys().map(String::as_str).chain([RECORD]).collect();
        files.sort_unstable();
        let mut record = Map::new();
        record.insert("program".into(), json!("eigene"));
        record.insert("kind".into(), json!(kind));
        record.extend(fields);
        record.insert("files".into(), json!(files));
        record.insert("checksums".into(), json!(checksums));
        format!("{:#}\n", Value::Object(record))
    }

    /// Whether a listed file differs from what the run wrote. One that is gone does not.
    pub fn is_edited(&self, folder: &Path, name: &str) -> io::Result<bool> {
        let path = folder.join(name);
        if !path.is_file() {
            return Ok(false);
        }
        let Some(written) = self.files[name] else {
            return Ok(modified(&path)? > modified(&folder.join(RECORD))? + SLACK);
        };
        let mut found = Summed::new(io::sink(), Checksum::default());
        io::copy(&mut io::BufReader::with_capacity(1 << 18, File::open(path)?), &mut found)?;
        Ok(found.checksum() != written)
    }
}
