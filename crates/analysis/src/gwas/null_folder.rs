//! A null model as files.

use std::path::Path;
use std::sync::Arc;

use eigene_io::output::Format;
use eigene_io::{OutputDir, SavedNull};
use serde::{Deserialize, Serialize};

use super::mixed::MixedModel;
use super::null::{NullMethod, NullModel};
use super::outcome::CHECKS;
use crate::account::{Entry, Record};
use crate::checks::SampleChecks;
use crate::error::{Error, refuse};

const SUMMARY: &str = "null_summary";

#[derive(Serialize, Deserialize)]
struct Notes {
    method: NullMethod,
    entries: Vec<Record>,
}

impl NullModel {
    /// Writes the model, its summary, each trait's weights, the checks under `qc/` and its own PCA under `pca/`.
    pub fn save(&self, out: &OutputDir) -> Result<(), Error> {
        let Some(mixed) = &self.mixed else { refuse!("there is no mixed model to save") };
        let notes =
            Notes { method: self.method.clone(), entries: self.account.entries().iter().map(Entry::record).collect() };
        out.write(SavedNull::FILE, |file| {
            let saved = SavedNull {
                samples: self.samples.clone(),
                fingerprints: self.fingerprints.clone(),
                pcs: self.scores.clone(),
                kept: self.kept.clone(),
                partition: mixed.partition.clone(),
                markers: mixed.markers.clone(),
                polygenic: mixed.polygenic.clone(),
                notes: serde_json::to_string(&notes)?,
            };
            saved.write(file)
        })?;
        self.summary_table().save(out, SUMMARY, Format::Tsv)?;
        mixed.save_weights(&self.method.names(), out)?;
        if let Some(pca) = &self.pca {
            pca.save(out, "pca/", Format::Tsv)?;
        }
        if let Some(checks) = &self.sample_checks {
            checks.save(&self.keep_list, out, CHECKS)?;
        }
        Ok(())
    }

    /// Reads one that was saved in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let SavedNull { samples, fingerprints, pcs, kept, partition, markers, polygenic, notes } =
            SavedNull::open(folder)?;
        let Ok(Notes { method, entries }) = serde_json::from_str(&notes) else {
            refuse!("{} is from a later eigene", folder.display());
        };
        let checks = folder.join(CHECKS);
        let sample_checks = method.sample_limits.map(|limits| SampleChecks::open(&checks, limits)).transpose()?;
        Ok(Self {
            samples,
            method,
            mixed: Some(Arc::new(MixedModel { polygenic, partition, markers })),
            keep_list: if sample_checks.is_some() { SampleChecks::open_keep_list(&checks)? } else { Vec::new() },
            sample_checks,
            pca: None,
            account: entries.into_iter().collect(),
            origin: Some(folder.display().to_string()),
            fingerprints,
            scores: pcs,
            kept,
        })
    }
}
