//! Exchanging the earlier results of a folder for new ones, so that no fault leaves neither set.
//!
//! A journal names both sets. The old files move aside, and then the new ones move in, the record last.
//! Nothing is deleted while the journal exists, so the moves that were made can always be undone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{RECORD, is_inside};

/// Where files lie that are not, or no longer, results.
const STAGING: &str = ".eigene-partial";

/// The places within a folder of results.
#[derive(Debug, Clone)]
pub(super) struct Staging {
    pub folder: PathBuf,
}

/// The names of both sets.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Journal {
    pub old: Vec<String>,
    pub new: Vec<String>,
}

struct Move {
    from: PathBuf,
    to: PathBuf,
}

fn exists(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true),
    }
}

/// Not every system can sync a folder, and the order of its changes is then all there is.
fn sync_folder(path: &Path) {
    let _ = File::open(path).and_then(|folder| folder.sync_all());
}

impl Move {
    fn make(&self) -> io::Result<()> {
        self.to.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(&self.from, &self.to)
    }

    /// It was made just if its source is gone and its target is there.
    fn undo(&self) -> io::Result<()> {
        if !exists(&self.from)? && exists(&self.to)? {
            Self { from: self.to.clone(), to: self.from.clone() }.make()?;
        }
        Ok(())
    }
}

impl Staging {
    pub fn root(&self) -> PathBuf {
        self.folder.join(STAGING)
    }

    pub fn new_files(&self) -> PathBuf {
        self.root().join("new")
    }

    pub fn lock(&self) -> PathBuf {
        self.root().join("lock")
    }

    fn old_files(&self) -> PathBuf {
        self.root().join("old")
    }

    fn journal(&self) -> PathBuf {
        self.root().join("exchange.json")
    }

    fn moves(&self, journal: &Journal) -> Vec<Move> {
        let mut old: Vec<&String> = journal.old.iter().filter(|name| is_inside(name)).collect();
        let mut new: Vec<&String> = journal.new.iter().filter(|name| is_inside(name)).collect();
        old.sort_by_key(|name| *name != RECORD);
        new.sort_by_key(|name| *name == RECORD);
        let aside = old.iter().map(|name| Move { from: self.folder.join(name), to: self.old_files().join(name) });
        let inward = new.iter().map(|name| Move { from: self.new_files().join(name), to: self.folder.join(name) });
        aside.chain(inward).collect()
    }

    /// Where there are results to lose, the new ones reach the disk first.
    fn begin(&self, journal: &Journal) -> io::Result<()> {
        let draft = self.root().join("draft");
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(journal)?)?;
        if journal.old.is_empty() {
            return fs::rename(draft, self.journal());
        }
        let sync = |name: &String| File::options().append(true).open(self.new_files().join(name))?.sync_all();
        journal.new.par_iter().try_for_each(sync)?;
        file.sync_all()?;
        fs::rename(draft, self.journal())?;
        sync_folder(&self.root());
        Ok(())
    }

    /// Makes the exchange or, failing that, puts the old files back.
    pub fn exchange(&self, journal: &Journal) -> io::Result<()> {
        self.begin(journal)?;
        let moved = self.moves(journal).iter().try_for_each(Move::make);
        let settled = self.settle();
        moved.and(settled)
    }

    /// Ends any exchange that was begun: it stands if the new record is in place, and else is undone.
    pub fn settle(&self) -> io::Result<()> {
        if !exists(&self.journal())? {
            return Ok(());
        }
        let journal: Journal = serde_json::from_slice(&fs::read(self.journal())?)?;
        if exists(&self.new_files().join(RECORD))? {
            self.moves(&journal).iter().rev().try_for_each(Move::undo)?;
        }
        let mut folders: Vec<&Path> =
            journal.old.iter().chain(&journal.new).flat_map(|name| Path::new(name).ancestors().skip(1)).collect();
        folders.sort_unstable();
        folders.dedup();
        for folder in folders.into_iter().rev() {
            if !journal.old.is_empty() {
                sync_folder(&self.folder.join(folder));
            }
            if is_inside(&folder.to_string_lossy()) {
                // This succeeds only where it is empty.
                let _ = fs::remove_dir(self.folder.join(folder));
            }
        }
        fs::remove_file(self.journal())
    }

    /// Removes the files that lie aside, unless an exchange still needs them.
    pub fn clear(&self) {
        if exists(&self.journal()).is_ok_and(|is_open| !is_open) {
            let _ = fs::remove_dir_all(self.new_files());
            let _ = fs::remove_dir_all(self.old_files());
            let _ = fs::remove_file(self.root().join("draft"));
        }
    }

    /// Removes all trace of a run, unless an exchange still needs it.
    pub fn remove(&self) {
        self.clear();
        let _ = fs::remove_file(self.lock());
        let _ = fs::remove_dir(self.root());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: [&str; 4] = ["a.tsv", "gone/b.tsv", "plots/c.svg", RECORD];
    const NEW: [&str; 4] = ["a.tsv", "more/d.tsv", "plots/c.svg", RECORD];

    fn fill(folder: &Path, names: &[&str], text: &str) {
        for name in names {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), text).unwrap();
        }
    }

    /// An exchange is killed after `made` moves, and the first attempt to undo it after `undone`.
    fn after_kills(made: usize, undone: usize) -> Vec<Option<String>> {
        let scratch = tempfile::tempdir().unwrap();
        let staging = Staging { folder: scratch.path().into() };
        fill(&staging.folder, &OLD, "old");
        fill(&staging.new_files(), &NEW, "new");
        let journal = Journal { old: OLD.map(String::from).into(), new: NEW.map(String::from).into() };
        staging.begin(&journal).unwrap();
        let moves = staging.moves(&journal);
        moves[..made].iter().try_for_each(Move::make).unwrap();
        moves.iter().rev().take(undone).try_for_each(Move::undo).unwrap();
        staging.remove();

        staging.settle().unwrap();
        staging.remove();
        assert!(!staging.root().exists());
        let names = ["a.tsv", "plots/c.svg", RECORD, "gone/b.tsv", "more/d.tsv"];
        names.map(|name| fs::read_to_string(staging.folder.join(name)).ok()).into()
    }

    #[test]
    fn a_kill_at_any_step_leaves_one_whole_set() {
        let [old, new] = ["old", "new"].map(|text| Some(text.to_owned()));
        let steps = OLD.len() + NEW.len();
        for made in 0..steps {
            for undone in 0..=steps {
                let expected = [old.clone(), old.clone(), old.clone(), old.clone(), None];
                assert_eq!(after_kills(made, undone), expected, "{made} made and {undone} undone");
            }
        }
        assert_eq!(after_kills(steps, 0), [new.clone(), new.clone(), new.clone(), None, new]);
    }
}
