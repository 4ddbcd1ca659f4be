//! Joining the shards of a scan.

use std::path::{Path, PathBuf};

use eigene_io::output::{CheckFormat, FinishedTable, ScanFormat, StreamedTable, WeightFormat};
use eigene_io::{OutputDir, Shard, ShardTrait, Variants};
use eigene_model::names::list;
use eigene_model::scan::Summary;

use super::outcome::{CHECKS, Outcome, adopt_hits};
use super::shard_account::ShardAccount;
use crate::checks::{SampleChecks, VariantTally};
use crate::error::{Error, refuse};

/// A shard, and where it lies.
struct Part<'a> {
    shard: Shard,
    account: ShardAccount,
    folder: &'a Path,
}

/// Writes to `out` the tables that one run over all the variants would have, byte for byte.
pub fn merge(folders: &[PathBuf], out: &OutputDir) -> Result<Outcome, Error> {
    let mut parts = Vec::new();
    for folder in folders {
        parts.push(Part { shard: Shard::open(folder)?, account: ShardAccount::open(folder)?, folder });
    }
    parts.sort_by_key(|part| part.shard.number);
    let Some(first) = parts.first() else { refuse!("there is no shard to merge") };
    require_one_whole_scan(&parts)?;

    let mut variants = Variants::default();
    let mut traits = Vec::new();
    for place in 0..first.shard.traits.len() {
        traits.push(merge_trait(&parts, place, &mut variants, out)?);
    }
    let whole =
        Shard { number: 1, count: 1, fingerprints: Vec::new(), genome: first.shard.genome.clone(), variants, traits };
    let ShardAccount { pcs, method, entries, .. } = first.account.clone();
    let variant_checks = merge_checks(&parts, out)?;
    copy_weights(first, out)?;
    let mut outcome = Outcome::new(whole, pcs, method, variant_checks, entries.into_iter().collect());
    if let Some(limits) = outcome.method.sample_limits {
        let folder = first.folder.join(CHECKS);
        outcome.sample_checks = Some(SampleChecks::open(&folder, limits)?);
        outcome.keep_list = SampleChecks::open_keep_list(&folder)?;
    }
    outcome.require_a_test(None)?;
    outcome.save(out)?;
    Ok(outcome)
}

/// `parts` are in the order of their numbers.
fn require_one_whole_scan(parts: &[Part]) -> Result<(), Error> {
    let first = &parts[0];
    for [earlier, part] in parts.array_windows() {
        let mut differences = differences(&first.shard, &part.shard);
        if differences.is_empty() && first.account.method != part.account.method {
            differences.push(if first.account.method.mixed == part.account.method.mixed {
                "options"
            } else {
                "mixed models"
            });
        }
        if !differences.is_empty() {
            refuse!(
                "{} and {} are from different scans: they differ in their {}",
                first.folder.display(),
                part.folder.display(),
                list(differences)
            );
        }
        if part.shard.number == earlier.shard.number {
            refuse!("{} and {} are both shard {}", earlier.folder.display(), part.folder.display(), part.shard.number);
        }
    }
    let count = first.shard.count;
    if parts.len() < count {
        let missing =
            (1..=count).filter(|number| parts.binary_search_by_key(number, |part| part.shard.number).is_err());
        refuse!("of the {count} shards, these are missing: {}", list(missing));
    }
    Ok(())
}

fn differences<'a>(first: &'a Shard, other: &Shard) -> Vec<&'a str> {
    let mut differences = Vec::new();
    for fingerprint in &first.fingerprints {
        if !other.fingerprints.contains(fingerprint) {
            differences.push(fingerprint.0.as_str());
        }
    }
    if first.count != other.count {
        differences.push("number of shards");
    }
    let file = |scanned: &ShardTrait| scanned.table.as_ref().map(|table| table.file.clone());
    if first.traits.iter().map(file).ne(other.traits.iter().map(file)) {
        differences.push("tables");
    }
    differences
}

/// Joins the tables and the summaries of the trait at `place`. The variants of its hits go to `variants`.
fn merge_trait(parts: &[Part], place: usize, variants: &mut Variants, out: &OutputDir) -> Result<ShardTrait, Error> {
    let first = &parts[0].shard.traits[place];
    let mut table = StreamedTable::create(out, table_of(first)?.file.clone(), ScanFormat::HEADER)?;
    let mut summary = Summary::default();
    for part in parts {
        let scanned = &part.shard.traits[place];
        let FinishedTable { file, checksum } = table_of(scanned)?;
        table.append_table(out, &part.folder.join(file), *checksum)?;
        let mut more = scanned.summary.clone();
        adopt_hits(&mut more, &part.shard.variants, variants);
        summary.join(more);
    }
    Ok(ShardTrait {
        name: first.name.clone(),
        table: Some(table.finish(out)?),
        samples: first.samples,
        cases: first.cases,
        summary,
    })
}

/// Joins the tables and the tallies of the checks of variants, if there are any.
fn merge_checks(parts: &[Part], out: &OutputDir) -> Result<Option<VariantTally>, Error> {
    let Some(first) = &parts[0].account.check_table else { return Ok(None) };
    let mut table = StreamedTable::create(out, first.file.clone(), CheckFormat::HEADER)?;
    let mut tally = VariantTally::default();
    for part in parts {
        let Some((written, more)) = part.account.check_table.as_ref().zip(part.account.variant_checks.as_ref()) else {
            refuse!("{} has no checks of its variants; run that shard again", part.folder.display());
        };
        table.append_table(out, &part.folder.join(&first.file), written.checksum)?;
        tally.join(more);
    }
    table.finish(out)?;
    Ok(Some(tally))
}

fn copy_weights(part: &Part, out: &OutputDir) -> Result<(), Error> {
    for FinishedTable { file, checksum } in &part.account.weights {
        if Path::new(file).file_name() != Some(file.as_ref()) {
            refuse!("the account of {} is damaged; run that shard again", part.folder.display());
        }
        let mut table = StreamedTable::create(out, file.clone(), WeightFormat::HEADER)?;
        table.append_table(out, &part.folder.join(file), *checksum)?;
        table.finish(out)?;
    }
    Ok(())
}

fn table_of(scanned: &ShardTrait) -> Result<&FinishedTable, Error> {
    let Some(table) = &scanned.table else { refuse!("a shard has no table of `{}`", scanned.name) };
    Ok(table)
}
