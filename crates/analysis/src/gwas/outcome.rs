//! What a scan found.

use eigene_io::output::{Format, ResultTable, significant};
use eigene_io::{OutputDir, Shard};
use eigene_model::PValue;
use eigene_model::scan::{GENOME_WIDE, Hit};

use crate::{Account, Error, Kind};

const SUMMARY: &str = "scan_summary";
const LEADS: &str = "scan_leads";
/// λ above this, on at least this many variants, is worth a warning.
const INFLATED: (f64, usize) = (1.1, 5000);

/// A finished scan, or one shard of it.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// Each trait's summary, and the variants of its hits.
    pub scan: Shard,
    /// Each trait's genomic inflation λ.
    pub inflation: Vec<Option<f64>>,
    /// Each trait's lead variants, strongest first.
    pub leads: Vec<Vec<Hit>>,
    /// What was assumed and left out before the scan.
    pub settings: Account,
    /// That, and what the results call for.
    pub account: Account,
}

/// Keeps traits from taking the names of the scan's own tables.
pub(super) fn reserve_names(out: &OutputDir) {
    out.stem_for(SUMMARY);
    out.stem_for(LEADS);
}

impl Outcome {
    pub(super) fn new(scan: Shard, settings: Account) -> Self {
        let locate =
            |variant: usize| (scan.variants.loci()[variant].chromosome, scan.variants.loci()[variant].position);
        let inflation: Vec<Option<f64>> = scan.traits.iter().map(|own| own.summary.inflation()).collect();
        let mut account = settings.clone();
        let inflated = scan.traits.iter().zip(&inflation).filter_map(|(own, lambda)| {
            Some((own, lambda.filter(|&lambda| lambda > INFLATED.0 && own.summary.common() >= INFLATED.1)?))
        });
        let inflated = inflated.map(|(own, lambda)| format!("{} (λ = {})", own.name, significant(lambda, 3)));
        account.note_named(Kind::Warning, inflated, |_| {
            "the tests are inflated, by structure, by kinship, or by very many true effects".into()
        });
        let untested = scan.traits.iter().map(|own| own.summary.untested).max().unwrap_or(0);
        account.set_aside(
            untested,
            "variant",
            format!(
                "that cannot be tested{}; the note in each row says why",
                if scan.traits.len() > 1 { ", or fewer for some traits" } else { "" }
            ),
        );
        let leads = scan.traits.iter().map(|own| own.summary.leads(PValue::new(GENOME_WIDE), locate)).collect();
        Self { scan, inflation, leads, settings, account }
    }

    /// A row for each trait.
    pub fn summary_table(&self) -> ResultTable<'_> {
        let traits = &self.scan.traits;
        ResultTable::new(traits.len())
            .with("trait", |i| &traits[i].name)
            .with("file", |i| &traits[i].file)
            .with("n", |i| traits[i].samples)
            .with("cases", |i| traits[i].cases.map_or(f64::NAN, |cases| cases as f64))
            .with("tested", |i| traits[i].summary.tested)
            .with("untested", |i| traits[i].summary.untested)
            .with("firth", |i| traits[i].summary.firth)
            .with("lambda", |i| self.inflation[i].unwrap_or(f64::NAN))
            .with("loci", |i| self.leads[i].len())
    }

    /// A row for each of these hits, which are given with their trait's place.
    pub fn hit_table<'a>(&'a self, hits: &'a [(usize, Hit)]) -> ResultTable<'a> {
        let (variant, result) =
            (|i: usize| self.scan.variants.get(hits[i].1.variant), |i: usize| hits[i].1.association);
        ResultTable::new(hits.len())
            .with("trait", |i| &self.scan.traits[hits[i].0].name)
            .with("rsid", move |i| variant(i).id)
            .with("chromosome", move |i| variant(i).chromosome)
            .with("base_pair_location", move |i| variant(i).position)
            .with("effect_allele", move |i| variant(i).alternative)
            .with("other_allele", move |i| variant(i).reference)
            .with("beta", move |i| result(i).beta)
            .with("standard_error", move |i| result(i).std_error)
            .with("effect_allele_frequency", move |i| result(i).frequency)
            .with("p_value", move |i| result(i).p_value)
    }

    /// Every lead variant, with its trait's place.
    pub fn all_leads(&self) -> Vec<(usize, Hit)> {
        self.leads.iter().enumerate().flat_map(|(place, leads)| leads.iter().map(move |&hit| (place, hit))).collect()
    }

    pub(super) fn save(self, out: &OutputDir, is_shard: bool) -> Result<Self, Error> {
        self.summary_table().save(out, SUMMARY, Format::Tsv)?;
        self.hit_table(&self.all_leads()).save(out, LEADS, Format::Tsv)?;
        if is_shard {
            out.write(Shard::FILE, |file| self.scan.write(file))?;
            out.write(super::merge::SETTINGS, |file| Ok(serde_json::to_writer_pretty(file, &self.settings)?))?;
        }
        Ok(self)
    }
}
