//! The account that a shard leaves for the merge.

use std::path::Path;

use eigene_io::OutputDir;
use eigene_io::output::FinishedTable;
use serde::{Deserialize, Serialize};

use super::outcome::Method;
use crate::account::{PcAdjustment, Record};
use crate::checks::VariantTally;
use crate::error::{Error, refuse};

const FILE: &str = "shard.account.json";

/// What was chosen and left out before the scan, which all its shards share, and one shard's checks of variants.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ShardAccount {
    pub pcs: Option<PcAdjustment>,
    #[serde(default)]
    pub method: Method,
    pub variant_checks: Option<VariantTally>,
    pub check_table: Option<FinishedTable>,
    /// The tables of weights, which the first shard writes.
    #[serde(default)]
    pub weights: Vec<FinishedTable>,
    pub entries: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    Version1(Vec<Record>),
    Version2(Box<ShardAccount>),
}

impl ShardAccount {
    pub fn save(&self, out: &OutputDir) -> Result<(), Error> {
        Ok(out.write(FILE, |file| Ok(serde_json::to_writer_pretty(file, self)?))?)
    }

    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE);
        match std::fs::read(&path).ok().and_then(|text| serde_json::from_slice(&text).ok()) {
            Some(Stored::Version1(entries)) => Ok(Self::from_version_1(entries)),
            Some(Stored::Version2(account)) => Ok(*account),
            None => refuse!("{} is missing or damaged; run that shard again", path.display()),
        }
    }

    /// Version 1 holds its PCs only as the sentence "adjusted for 10 PCs from FOLDER".
    fn from_version_1(entries: Vec<Record>) -> Self {
        let pcs = entries.iter().find_map(|entry| {
            let (pcs, origin) = entry.text.strip_prefix("adjusted for ")?.split_once(" from ")?;
            let count = pcs.split(' ').next()?.replace(',', "").parse().ok()?;
            Some(PcAdjustment::Given { count, origin: origin.into() })
        });
        Self { pcs, method: Method::default(), variant_checks: None, check_table: None, weights: Vec::new(), entries }
    }
}
