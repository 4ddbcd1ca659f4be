//! What a run assumed and set aside: one source for the terminal, `run.json` and the report.

use std::fmt::Display;

use eigene_model::names::{count, list};
use serde::{Deserialize, Serialize};

/// Names that an entry keeps. The count is always whole.
const MOST_ITEMS: usize = 10_000;

/// The entries of a run, in the order in which they arose.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Account(pub Vec<Entry>);

/// One thing that the user should be able to find out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// What sort of thing it is.
    pub kind: Kind,
    /// It, in words.
    pub text: String,
    /// How many rows, samples or variants it concerns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// Their names, where they have any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
}

/// The sorts of entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// How the input was read, or a method that was chosen.
    Choice,
    /// Something that was left out.
    SetAside,
    /// Something that may make the results mislead.
    Warning,
}

impl Account {
    /// Records a choice.
    pub fn choose(&mut self, text: impl Into<String>) {
        self.0.push(Entry { kind: Kind::Choice, text: text.into(), count: None, items: Vec::new() });
    }

    /// Records a warning.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.0.push(Entry { kind: Kind::Warning, text: text.into(), count: None, items: Vec::new() });
    }

    /// Records that `number` of `noun` were left out, if any were: "left out 3 rows with a missing value".
    pub fn set_aside(&mut self, number: usize, noun: &str, reason: impl Display) {
        let text = format!("left out {} {reason}", count(number, noun));
        self.0.extend((number > 0).then_some(Entry {
            kind: Kind::SetAside,
            text,
            count: Some(number),
            items: Vec::new(),
        }));
    }

    /// The same for things that have names.
    pub fn set_aside_named(&mut self, items: impl IntoIterator<Item = impl Display>, noun: &str, reason: impl Display) {
        self.note_named(Kind::SetAside, items, |number| format!("left out {} {reason}", count(number, noun)));
    }

    /// Records `text` of how many the items are, followed by the first of them, if there are any.
    pub fn note_named(
        &mut self,
        kind: Kind,
        items: impl IntoIterator<Item = impl Display>,
        text: impl FnOnce(usize) -> String,
    ) {
        let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
        if let number @ 1.. = items.len() {
            let text = format!("{}: {}", text(number), list(&items));
            items.truncate(MOST_ITEMS);
            self.0.push(Entry { kind, text, count: Some(number), items });
        }
    }

    /// The texts of one sort.
    pub fn texts(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |entry| entry.kind == kind).map(|entry| entry.text.as_str())
    }
}
