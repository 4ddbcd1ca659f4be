//! Writing results: whole or not at all, and only over what an earlier run wrote.

mod catalog;
mod checks;
mod exchange;
mod listing;
mod number;
mod relatedness;
mod scan;
mod streamed;
mod table;
mod weights;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

pub use catalog::CatalogMetadata;
pub use checks::CheckFormat;
use eigene_model::names::free_file_name;
use exchange::{Journal, Staging};
pub use listing::Summed;
use listing::{Checksum, Listing};
pub use number::{p_value_text, percent, significant};
use rayon::prelude::*;
pub use relatedness::write_grm;
pub use scan::ScanFormat;
pub use streamed::{FinishedTable, StreamedTable};
pub use table::{Cell, Format, ResultTable};
pub use weights::{Weight, WeightFormat};

use crate::error::{Error, Remedy};

/// The record of a run. It is the last file to appear, so a folder that has it is complete.
pub const RECORD: &str = "run.json";

/// A folder of results.
///
/// Files are written aside and moved in by [`commit`](Self::commit). Until then the earlier results
/// are untouched, and dropping this removes all trace of the run.
#[derive(Debug)]
pub struct OutputDir {
    staging: Staging,
    kind: String,
    /// The outermost folder that had to be made.
    made: Option<PathBuf>,
    earlier: Listing,
    /// When each of the earlier files had last changed, at the time when it was found unedited.
    checked: BTreeMap<String, Option<SystemTime>>,
    written: Mutex<BTreeMap<String, Checksum>>,
    /// Stems in use, in lower case.
    stems: Mutex<HashSet<String>>,
    /// Held for the life of the run, and released by the system however it ends.
    lock: Option<File>,
}

/// What a signal handler needs to remove the unfinished files of a run, since nothing is dropped after it.
#[derive(Debug, Clone)]
pub struct Unfinished(Staging);

impl Unfinished {
    /// Removes them, as dropping the [`OutputDir`] would.
    pub fn remove(&self) {
        self.0.remove();
    }
}

/// Whether a name stays inside the folder that it is joined to.
pub(crate) fn is_inside(name: &str) -> bool {
    !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn in_the_way(path: &Path, problem: impl std::fmt::Display) -> Error {
    Error::content(path.display(), problem).mended_by(Remedy::OtherFolder)
}

impl OutputDir {
    /// [`for_command`](Self::for_command), for a program that writes just one kind of results.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self, Error> {
        Self::for_command("", path, inputs)
    }

    /// Makes the folder if need be, and checks at once that it can be written. Earlier results there
    /// must be of the same `kind`, such as `pca`, be as they were written, and not be among `inputs`.
    pub fn for_command(kind: &str, path: &Path, inputs: &[PathBuf]) -> Result<Self, Error> {
        let absent = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        let made = absent.last().map(Path::to_owned);
        let staging = Staging { folder: path.into() };
        fs::create_dir_all(staging.root()).map_err(Error::writing(path))?;
        let lock = File::create(staging.lock()).map_err(Error::writing(path))?;
        // Some cluster file systems have no locks, and that alone must not stop a run.
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(in_the_way(path, "another run is writing here; wait for it"));
        }
        staging.settle().map_err(Error::writing(path))?;
        staging.clear();

        let mut out = Self {
            staging,
            kind: kind.into(),
            made,
            earlier: Listing::read(path).unwrap_or_default(),
            checked: BTreeMap::new(),
            written: Mutex::default(),
            stems: Mutex::default(),
            lock: Some(lock),
        };
        fs::create_dir(out.staging.new_files()).map_err(Error::writing(path))?;
        out.require_no_input(inputs)?;
        out.require_same_kind()?;
        out.require_unedited()?;
        out.require_free(RECORD)?;
        out.require_free("report.html")?;
        Ok(out)
    }

    fn require_no_input(&self, inputs: &[PathBuf]) -> Result<(), Error> {
        let replaced: HashSet<PathBuf> =
            self.earlier.files.keys().filter_map(|name| self.path().join(name).canonicalize().ok()).collect();
        match inputs.iter().find(|input| input.canonicalize().is_ok_and(|input| replaced.contains(&input))) {
            Some(input) => Err(in_the_way(
                input,
                "this input is a result in the output folder, and the run would replace it; copy it elsewhere",
            )),
            None => Ok(()),
        }
    }

    fn require_same_kind(&self) -> Result<(), Error> {
        if self.earlier.files.is_empty() || self.earlier.kind == self.kind {
            return Ok(());
        }
        let writer = match self.earlier.kind.as_str() {
            "" => "another program".to_owned(),
            kind => format!("`eigene {kind}`"),
        };
        Err(in_the_way(self.path(), format!("this holds the results of {writer}, which would be lost; move them")))
    }

    /// A file is read again only if it has changed since it was last checked.
    fn require_unedited(&mut self) -> Result<(), Error> {
        let check = |name: &String| {
            let path = self.path().join(name);
            let changed = listing::modified(&path).ok();
            let is_known = self.checked.get(name) == Some(&changed);
            if !is_known && self.earlier.is_edited(self.path(), name).map_err(Error::reading(&path))? {
                let problem = "this result has been edited since it was written, and the run would replace it; move it";
                return Err(in_the_way(&path, problem));
            }
            Ok((name.clone(), changed))
        };
        self.checked = self.earlier.files.par_iter().map(|(name, _)| check(name)).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.staging.folder
    }

    /// The files of this run, for a signal handler to remove.
    pub fn unfinished(&self) -> Unfinished {
        Unfinished(self.staging.clone())
    }

    /// Refuses a name that would replace a file that no earlier run wrote.
    pub fn require_free(&self, name: &str) -> Result<(), Error> {
        if !is_inside(name) {
            return Err(Error::content(name, "a result must lie inside the output folder"));
        }
        let target = self.path().join(name);
        let is_blocked = target.parent().is_some_and(|folder| folder.exists() && !folder.is_dir());
        let is_taken = |found: fs::Metadata| found.is_dir() || !self.earlier.files.contains_key(name);
        if is_blocked || target.symlink_metadata().is_ok_and(is_taken) {
            let problem = "this file is not from an earlier run, and a result would replace it; move it";
            return Err(in_the_way(&target, problem));
        }
        Ok(())
    }

    /// A stem for files named after a user's `text`: safe, and unlike any stem given before.
    pub fn stem_for(&self, text: &str) -> String {
        let mut stems = lock(&self.stems);
        free_file_name(text, |stem| stems.insert(stem))
    }

    /// Writes a file, or adds to the end of one that this run has begun.
    pub fn write(
        &self,
        name: &str,
        contents: impl FnOnce(&mut BufWriter<Summed<File>>) -> std::io::Result<()>,
    ) -> Result<(), Error> {
        let staged = self.staging.new_files().join(name);
        let before = lock(&self.written).get(name).copied();
        if before.is_none() {
            self.require_free(name)?;
            staged.parent().map_or(Ok(()), fs::create_dir_all).map_err(Error::writing(self.path()))?;
        }
        let write = || {
            let file = File::options().create(true).append(true).open(staged)?;
            let mut writer = BufWriter::with_capacity(1 << 16, Summed::new(file, before.unwrap_or_default()));
            contents(&mut writer)?;
            writer.flush()?;
            Ok(writer.get_ref().checksum())
        };
        let checksum = write().map_err(Error::writing(&self.path().join(name)))?;
        lock(&self.written).insert(name.into(), checksum);
        Ok(())
    }

    /// Writes these bytes, as [`write`](Self::write) does.
    pub fn write_bytes(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        self.write(name, |file| file.write_all(bytes.as_ref()))
    }

    /// Opens a file that this run has written.
    fn read(&self, name: &str) -> Result<File, Error> {
        File::open(self.staging.new_files().join(name)).map_err(Error::reading(&self.path().join(name)))
    }

    /// Writes `record` as `run.json` with the list of files, and exchanges the earlier results for these.
    pub fn commit(mut self, record: serde_json::Map<String, serde_json::Value>) -> Result<(), Error> {
        let record = Listing::record(&self.kind, &lock(&self.written), record);
        self.write_bytes(RECORD, record)?;
        let new: Vec<String> = lock(&self.written).keys().cloned().collect();
        new.iter().try_for_each(|name| self.require_free(name))?;
        self.require_unedited()?;
        let mut old: Vec<String> = self.earlier.files.keys().cloned().collect();
        old.retain(|name| self.path().join(name).symlink_metadata().is_ok_and(|found| !found.is_dir()));
        self.staging.exchange(&Journal { old, new }).map_err(Error::writing(self.path()))?;
        self.made = None;
        Ok(())
    }
}

impl Drop for OutputDir {
    fn drop(&mut self) {
        self.lock = None;
        self.staging.remove();
        if let Some(made) = &self.made {
            let _ = self.path().ancestors().take_while(|folder| folder.starts_with(made)).try_for_each(fs::remove_dir);
        }
    }
}
