//! Writing results: whole or not at all, and only over what an earlier run wrote.

mod number;
mod relatedness;
mod scan;
mod table;

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use eigene_model::names::free_file_name;
pub use number::{p_value_text, percent, significant};
pub use relatedness::write_grm;
pub use scan::{FinishedTable, ScanFormat, ScanTable};
pub use table::{Cell, Format, ResultTable};

use crate::error::{Error, Remedy};

/// The record of a run. It is the last file to appear, so a folder that has it is complete.
pub const RECORD: &str = "run.json";
/// Where files are written until all are whole.
const STAGING: &str = ".eigene-partial";
/// In it: the files that may be in the folder, from the earlier run or this one, while they are exchanged.
const JOURNAL: &str = "journal.json";

/// A folder of results.
///
/// Files are written aside and moved in by [`commit`](Self::commit). Until then the earlier results
/// are untouched, and dropping this removes all trace of the run.
#[derive(Debug)]
pub struct OutputDir {
    path: PathBuf,
    /// The outermost folder that had to be made.
    made: Option<PathBuf>,
    earlier: BTreeSet<String>,
    written: Mutex<BTreeSet<String>>,
    /// Stems in use, in lower case.
    stems: Mutex<HashSet<String>>,
    /// Held for the life of the run, and released by the system however it ends.
    lock: Option<File>,
}

/// Whether a name stays inside the folder that it is joined to.
pub(crate) fn is_inside(name: &str) -> bool {
    !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}

/// The files that a record or journal lists, if eigene wrote it.
fn listed_files(path: &Path) -> Option<Vec<String>> {
    let record: serde_json::Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    let files = record.get("files").filter(|_| record["program"] == "eigene")?.as_array()?;
    Some(files.iter().filter_map(|name| name.as_str()).filter(|name| is_inside(name)).map(String::from).collect())
}

impl OutputDir {
    /// Makes the folder if need be, and checks at once that it can be written. No file of `inputs`
    /// may be among the earlier results there.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self, Error> {
        let made = path
            .ancestors()
            .take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists())
            .last()
            .map(Path::to_owned);
        let staging = path.join(STAGING);
        let lock = fs::create_dir_all(&staging)
            .and_then(|()| File::create(staging.join("lock")))
            .map_err(Error::writing(path))?;
        // Some cluster file systems have no locks, and that alone must not stop a run.
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::content(path.display(), "another run is writing here; wait for it")
                .mended_by(Remedy::OtherFolder));
        }
        let earlier = [path.join(RECORD), staging.join(JOURNAL)]
            .iter()
            .filter_map(|listing| listed_files(listing))
            .flatten()
            .collect();
        let out = Self {
            path: path.into(),
            made,
            earlier,
            written: Mutex::default(),
            stems: Mutex::default(),
            lock: Some(lock),
        };
        let _ = fs::remove_dir_all(out.staged(""));
        fs::create_dir(out.staged("")).map_err(Error::writing(path))?;
        let replaced: HashSet<PathBuf> =
            out.earlier.iter().filter_map(|name| path.join(name).canonicalize().ok()).collect();
        if let Some(input) =
            inputs.iter().find(|input| input.canonicalize().is_ok_and(|input| replaced.contains(&input)))
        {
            return Err(Error::content(
                input.display(),
                "this input is a result in the output folder, and the run would replace it; copy it elsewhere",
            )
            .mended_by(Remedy::OtherFolder));
        }
        [RECORD, "report.html"].iter().try_for_each(|name| out.require_free(name))?;
        Ok(out)
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the files of an unfinished run lie, for a signal handler to remove.
    pub fn staged(&self, name: &str) -> PathBuf {
        self.path.join(STAGING).join("new").join(name)
    }

    /// Removes the unfinished files under `staged("")`, as dropping would. It is for a signal handler,
    /// after which nothing is dropped.
    pub fn abandon(staged: &Path) {
        // A journal stays, so that the next run knows which files an interrupted exchange left.
        let _ = fs::remove_dir_all(staged);
        if let Some(staging) = staged.parent() {
            let _ = fs::remove_file(staging.join("lock"));
            let _ = fs::remove_dir(staging);
        }
    }

    /// Refuses a name that would replace a file that no earlier run wrote.
    pub fn require_free(&self, name: &str) -> Result<(), Error> {
        if !is_inside(name) {
            return Err(Error::content(name, "a result must lie inside the output folder"));
        }
        let target = self.path.join(name);
        let is_blocked = target.parent().is_some_and(|folder| folder.exists() && !folder.is_dir());
        if is_blocked || target.symlink_metadata().is_ok_and(|found| found.is_dir() || !self.earlier.contains(name)) {
            return Err(Error::content(
                target.display(),
                "this file is not from an earlier run, and a result would replace it; move it",
            )
            .mended_by(Remedy::OtherFolder));
        }
        Ok(())
    }

    /// A stem for files named after a user's `text`: safe, and unlike any stem given before.
    pub fn stem_for(&self, text: &str) -> String {
        let mut stems = self.stems.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        free_file_name(text, |stem| stems.insert(stem))
    }

    /// Writes a file, or adds to the end of one that this run has begun.
    pub fn write(
        &self,
        name: &str,
        contents: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>,
    ) -> Result<(), Error> {
        let staged = self.staged(name);
        if self.written.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).insert(name.into()) {
            self.require_free(name)?;
            staged.parent().map_or(Ok(()), fs::create_dir_all).map_err(Error::writing(&self.path))?;
        }
        let write = |file| {
            let mut writer = BufWriter::with_capacity(1 << 16, file);
            contents(&mut writer).and_then(|()| writer.flush())
        };
        File::options()
            .create(true)
            .append(true)
            .open(staged)
            .and_then(write)
            .map_err(Error::writing(&self.path.join(name)))
    }

    /// Writes these bytes, as [`write`](Self::write) does.
    pub fn write_bytes(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        self.write(name, |file| file.write_all(bytes.as_ref()))
    }

    /// Writes `record` as `run.json` with the list of files, and exchanges the earlier results for these.
    pub fn commit(mut self, record: serde_json::Map<String, serde_json::Value>) -> Result<(), Error> {
        let mut files = self.written.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner()).clone();
        files.insert(RECORD.into());
        let listing = |mut record: serde_json::Map<_, _>, files: &BTreeSet<String>| {
            record.shift_insert(0, "program".into(), "eigene".into());
            record.insert("files".into(), files.iter().map(String::as_str).collect());
            format!("{:#}\n", serde_json::Value::Object(record))
        };
        self.write_bytes(RECORD, listing(record, &files))?;
        files.iter().try_for_each(|name| self.require_free(name))?;
        let journal = self.path.join(STAGING).join(JOURNAL);
        let exchange = || {
            fs::write(self.staged(JOURNAL), listing(Default::default(), &(&files | &self.earlier)))?;
            fs::rename(self.staged(JOURNAL), &journal)?;
            for name in [RECORD].into_iter().chain(self.earlier.iter().map(String::as_str)) {
                let old = self.path.join(name);
                old.symlink_metadata().map_or(Ok(()), |_| fs::remove_file(&old))?;
                old.parent().filter(|folder| *folder != self.path).map(fs::remove_dir);
            }
            for name in files.iter().filter(|name| *name != RECORD).map(String::as_str).chain([RECORD]) {
                let target = self.path.join(name);
                target.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::rename(self.staged(name), target)?;
            }
            fs::remove_file(&journal)
        };
        exchange().map_err(Error::writing(&self.path))?;
        self.made = None;
        Ok(())
    }
}

impl Drop for OutputDir {
    fn drop(&mut self) {
        self.lock = None;
        Self::abandon(&self.staged(""));
        if let Some(made) = &self.made {
            let _ = self.path.ancestors().take_while(|folder| folder.starts_with(made)).try_for_each(fs::remove_dir);
        }
    }
}
