//! Joining the shards of a scan.

use std::path::PathBuf;

use eigene_io::output::ScanTable;
use eigene_io::{OutputDir, Shard, ShardTrait, Variants};
use eigene_model::names::list;
use eigene_model::scan::Summary;

use super::Outcome;
use crate::{Error, refuse};

/// The account that all the shards share.
pub(super) const SETTINGS: &str = "shard.account.json";

/// Writes to `out` the tables that one run over all the variants would have, byte for byte.
pub fn merge(folders: &[PathBuf], out: &OutputDir) -> Result<Outcome, Error> {
    let mut shards =
        folders.iter().map(|folder| Ok((Shard::open(folder)?, folder))).collect::<Result<Vec<_>, Error>>()?;
    shards.sort_by_key(|(shard, _)| shard.number);
    let Some((first, first_folder)) = shards.first() else { refuse!("there is no shard to merge") };
    for ((earlier, earlier_folder), (shard, folder)) in shards.iter().zip(&shards[1..]) {
        let differing =
            first.fingerprints.iter().filter(|own| !shard.fingerprints.contains(own)).map(|(name, _)| name.as_str());
        let differing: Vec<&str> =
            differing.chain((shard.count != first.count).then_some("number of shards")).collect();
        if !differing.is_empty() || shard.traits.len() != first.traits.len() {
            refuse!(
                "{} and {} are from different scans: they differ in their {}",
                first_folder.display(),
                folder.display(),
                list(differing)
            );
        } else if shard.number == earlier.number {
            refuse!("{} and {} are both shard {}", earlier_folder.display(), folder.display(), shard.number);
        }
    }
    if shards.len() < first.count {
        let missing =
            (1..=first.count).filter(|number| shards.binary_search_by_key(number, |(shard, _)| shard.number).is_err());
        refuse!("of the {} shards, these are missing: {}", first.count, list(missing));
    }

    let (mut variants, mut traits) = (Variants::default(), Vec::new());
    for (place, own) in first.traits.iter().enumerate() {
        let (mut table, mut summary) = (ScanTable::create(out, own.file.clone())?, Summary::default());
        for (shard, folder) in &shards {
            let ShardTrait { file, checksum, summary: mut part, .. } = shard.traits[place].clone();
            table.append_table(out, &folder.join(file), checksum)?;
            for hit in &mut part.hits {
                variants.push(shard.variants.get(std::mem::replace(&mut hit.variant, variants.len())));
            }
            summary.join(part);
        }
        traits.push(ShardTrait { checksum: table.finish(out)?.1, summary, ..own.clone() });
    }
    let Some(settings) =
        std::fs::read(first_folder.join(SETTINGS)).ok().and_then(|text| serde_json::from_slice(&text).ok())
    else {
        refuse!("{} is missing or damaged; run that shard again", first_folder.join(SETTINGS).display());
    };
    Outcome::new(Shard { number: 1, count: 1, variants, traits, ..first.clone() }, settings).save(out, false)
}
