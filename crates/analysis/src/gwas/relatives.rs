//! What a scan does about relatives.

use eigene_io::output::percent;
use eigene_model::names::{count, thousands};
use eigene_model::scan::{Phenotypes, Trait};
use eigene_pca::kinship::RelatedPairs;

use super::plan::RelativesRule;
use crate::account::{Account, Reason, Unit, Warning};
use crate::error::{Error, refuse};

/// Leaving out more than this share of the samples needs the user's word.
pub(super) const MOST_RELATIVES: f64 = 0.2;
const MIXED_MODEL: &str = "such a cohort needs the mixed model, which is the default with a whole genome or --model-genotypes; to go on without it, give --relatives drop or --relatives keep";

/// Makes each trait missing in one of each related pair that has it. Cases are kept first.
pub(super) fn leave_out(
    phenotypes: &mut Phenotypes,
    related: &RelatedPairs,
    rule: Option<RelativesRule>,
    account: &mut Account,
) -> Result<(), Error> {
    if rule == Some(RelativesRule::Keep) {
        let has_both = |scanned: &Trait, pair: &[usize; 2]| pair.iter().all(|&sample| !scanned.values[sample].is_nan());
        let has_a_pair = |scanned: &Trait| related.pairs.iter().any(|pair| has_both(scanned, pair));
        if related.is_partial || phenotypes.traits().iter().any(has_a_pair) {
            account.note(Warning::RelativesKept);
        }
        return Ok(());
    }
    if related.is_partial {
        if rule.is_none() {
            refuse!("the samples are one large family; {MIXED_MODEL}");
        }
        account.note(Warning::FamilyPartlyBroken);
    }
    if related.pairs.is_empty() {
        return Ok(());
    }

    let mut losses = Vec::new();
    for place in 0..phenotypes.traits().len() {
        let before = phenotypes.traits()[place].samples();
        let kept = related.choose(&phenotypes.traits()[place].priorities());
        phenotypes.keep_only(place, &kept);
        let scanned = &phenotypes.traits()[place];
        let lost = before - scanned.samples();
        if rule.is_none() && lost as f64 > MOST_RELATIVES * before as f64 {
            refuse!(
                "leaving out relatives would take {} of the {} with `{}` ({}); {MIXED_MODEL}",
                thousands(lost),
                count(before, "sample"),
                scanned.name,
                percent(lost as f64 / before as f64)
            );
        }
        losses.push(lost);
    }
    let most = losses.iter().copied().max().unwrap_or(0);
    let fewer_for_some = losses.iter().any(|&lost| lost < most);
    account.set_aside(most, Unit::Sample, Reason::Related { fewer_for_some });
    Ok(())
}
