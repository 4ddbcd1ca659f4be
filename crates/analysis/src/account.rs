//! What a run chose and set aside: one source for the terminal, `run.json` and the report.

mod choice;
mod reason;
mod warning;

use std::fmt::{self, Display};

pub use choice::{Choice, CodeReading, PcAdjustment};
use eigene_model::names::{count, list};
pub use reason::{Reason, Unit};
use serde::{Deserialize, Serialize, Serializer};
pub use warning::Warning;

/// Names that a record keeps. The count is always whole.
const MOST_ITEMS: usize = 10_000;

/// The entries of a run, in the order in which they arose. It is serialised as their [`Record`]s.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Account {
    entries: Vec<Entry>,
}

/// One thing that the user should be able to find out. It is displayed as a sentence.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// What happened.
    pub fact: Fact,
    /// How many rows, samples or variants it concerns.
    pub count: Option<usize>,
    /// Their names, where they have any.
    pub items: Vec<String>,
    /// Whether it happened in the PCA that a scan made for itself.
    pub within_pca: bool,
}

/// What happened.
#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    /// How the input was read, or a method that was chosen.
    Choice(Choice),
    /// Something was left out.
    SetAside(Unit, Reason),
    /// Something may make the results mislead.
    Warning(Warning),
    /// What an earlier run recorded, such as a shard of a merged scan.
    Recorded(Record),
}

/// An entry in words, as files hold it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// What sort of thing it is.
    pub kind: Kind,
    /// It, in words.
    pub text: String,
    /// How many rows, samples or variants it concerns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// The first ten thousand of their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
}

/// The sorts of entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A [`Choice`].
    Choice,
    /// Something that was left out.
    SetAside,
    /// A [`Warning`].
    Warning,
}

impl From<Choice> for Fact {
    fn from(choice: Choice) -> Self {
        Self::Choice(choice)
    }
}

impl From<Warning> for Fact {
    fn from(warning: Warning) -> Self {
        Self::Warning(warning)
    }
}

impl Account {
    /// Records a fact.
    pub fn note(&mut self, fact: impl Into<Fact>) {
        self.entries.push(Entry { fact: fact.into(), count: None, items: Vec::new(), within_pca: false });
    }

    /// Records a fact about this many things, if there are any.
    pub(crate) fn note_counted(&mut self, fact: impl Into<Fact>, number: usize) {
        if number > 0 {
            self.entries.push(Entry { fact: fact.into(), count: Some(number), items: Vec::new(), within_pca: false });
        }
    }

    /// Records a fact about these things, if there are any.
    pub(crate) fn note_named(&mut self, fact: impl Into<Fact>, items: impl IntoIterator<Item = impl Display>) {
        let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
        if !items.is_empty() {
            self.entries.push(Entry { fact: fact.into(), count: Some(items.len()), items, within_pca: false });
        }
    }

    /// Records that this many things were left out, if any were.
    pub(crate) fn set_aside(&mut self, number: usize, unit: Unit, reason: Reason) {
        self.note_counted(Fact::SetAside(unit, reason), number);
    }

    /// The same for things that have names.
    pub(crate) fn set_aside_named(
        &mut self,
        items: impl IntoIterator<Item = impl Display>,
        unit: Unit,
        reason: Reason,
    ) {
        self.note_named(Fact::SetAside(unit, reason), items);
    }

    /// Adds the account of the PCA that a scan made for itself.
    pub(crate) fn include_pca(&mut self, pca: &Self) {
        for entry in &pca.entries {
            self.entries.push(Entry { within_pca: true, ..entry.clone() });
        }
    }

    /// Adds the entries of a later stage.
    pub(crate) fn append(&mut self, later: &Self) {
        self.entries.extend_from_slice(&later.entries);
    }

    /// The entries.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The sentences of one sort.
    pub fn texts(&self, kind: Kind) -> impl Iterator<Item = String> {
        self.entries.iter().filter(move |entry| entry.kind() == kind).map(Entry::to_string)
    }
}

impl Serialize for Account {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries.iter().map(Entry::record))
    }
}

impl FromIterator<Record> for Account {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let entry = |record: Record| Entry {
            count: record.count,
            items: record.items.clone(),
            fact: Fact::Recorded(record),
            within_pca: false,
        };
        Self { entries: records.into_iter().map(entry).collect() }
    }
}

impl Entry {
    /// What sort of thing it is.
    pub fn kind(&self) -> Kind {
        match &self.fact {
            Fact::Choice(_) => Kind::Choice,
            Fact::SetAside(..) => Kind::SetAside,
            Fact::Warning(_) => Kind::Warning,
            Fact::Recorded(record) => record.kind,
        }
    }

    /// It, as files hold it.
    pub fn record(&self) -> Record {
        let items = self.items.iter().take(MOST_ITEMS).cloned().collect();
        Record { kind: self.kind(), text: self.to_string(), count: self.count, items }
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.within_pca {
            f.write_str(if self.kind() == Kind::SetAside { "for the PCA only, " } else { "PCA: " })?;
        }
        let number = self.count.unwrap_or(0);
        match &self.fact {
            Fact::Choice(choice) => write!(f, "{choice}")?,
            Fact::SetAside(unit, reason) => write!(f, "{} {} {reason}", reason.verb(), count(number, unit.noun()))?,
            Fact::Warning(warning) => warning.word(f, number)?,
            Fact::Recorded(record) => return f.write_str(&record.text),
        }
        if !self.items.is_empty() {
            write!(f, ": {}", list(&self.items))?;
        }
        Ok(())
    }
}
