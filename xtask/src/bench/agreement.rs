//! Checking that a peer did the same job.

use std::collections::HashMap;
use std::fs;
use std::io::read_to_string;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::heritable::Power;

/// A column of a file: the file, the column of keys if rows are not in order, and the column of values.
#[derive(Clone, Copy)]
pub struct Values(pub &'static str, pub Option<usize>, pub usize);

/// What the two programs' outputs must share.
#[derive(Clone, Copy)]
pub enum Agreement {
    /// Ours and theirs differ by at most this share of their typical size, in 99% of the rows.
    Numbers(Values, Values, f64),
    /// The same once each is divided by its first, for programs that scale their eigenvalues differently.
    Ratios(Values, Values, f64),
    /// The two files have as many lines, within this share.
    Lines(&'static str, &'static str, f64),
    /// Both scans hold their level, and their power is told.
    Power(Power),
    /// Another agreement, once the peer has run this untimed command.
    After(&'static str, &'static Agreement),
}

impl Values {
    fn read(self, work: &Path) -> Result<Vec<(String, f64)>> {
        let file = fs::File::open(work.join(self.0)).with_context(|| format!("cannot read {}", self.0))?;
        let text = match self.0.rsplit_once('.') {
            Some((_, "gz")) => read_to_string(flate2::read::MultiGzDecoder::new(file)),
            Some((_, "zst")) => read_to_string(zstd::Decoder::new(file)?),
            _ => read_to_string(file),
        }?;
        let rows = text.lines().map(|line| {
            line.split([' ', '\t', ','])
                .filter(|cell| !cell.is_empty())
                .map(|cell| cell.trim_matches('"'))
                .collect::<Vec<_>>()
        });
        let rows = rows.filter_map(|cells| {
            Some((self.1.and_then(|key| cells.get(key)).map(|&key| key.to_owned()), cells.get(self.2)?.parse().ok()?))
        });
        Ok(rows.enumerate().map(|(row, (key, value))| (key.unwrap_or_else(|| row.to_string()), value)).collect())
    }
}

impl Agreement {
    /// Fails unless the two agree, and returns what else there is to say of them.
    pub fn check(self, work: &Path, run_peer: &dyn Fn(&str) -> Result<()>) -> Result<Option<String>> {
        let (ours, theirs, tolerance) = match self {
            Self::Numbers(ours, theirs, tolerance) | Self::Ratios(ours, theirs, tolerance) => {
                (ours.read(work)?, theirs.read(work)?, tolerance)
            }
            Self::Power(power) => return power.compare(work).map(Some),
            Self::After(command, then) => return run_peer(command).and_then(|()| then.check(work, run_peer)),
            Self::Lines(ours, theirs, share) => {
                let [ours, theirs] = [ours, theirs].map(|name| {
                    fs::read_to_string(work.join(name)).map_or(f64::NAN, |text| text.lines().count() as f64)
                });
                ensure!((ours / theirs - 1.0).abs() <= share, "we kept {ours} and the peer {theirs}");
                return Ok(None);
            }
        };
        ensure!(!ours.is_empty() && !theirs.is_empty(), "an output holds no numbers");
        let scale = if let Self::Ratios(..) = self { ours[0].1 / theirs[0].1 } else { 1.0 };
        let (typical, ours) = (
            ours.iter().map(|(_, value)| value.abs()).sum::<f64>() / ours.len() as f64,
            ours.into_iter().collect::<HashMap<_, _>>(),
        );
        let agreeing = theirs
            .iter()
            .filter(|(key, value)| {
                ours.get(key).is_some_and(|own| (own - scale * value).abs() <= tolerance * typical.max(own.abs()))
            })
            .count();
        ensure!(agreeing as f64 >= 0.99 * theirs.len() as f64, "only {agreeing} of {} answers agree", theirs.len());
        Ok(None)
    }
}
