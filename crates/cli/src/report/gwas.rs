//! The report of a scan.

use eigene_io::ShardTrait;
use eigene_io::output::{p_value_text, significant};
use eigene_model::names::count;
use eigene_model::scan::{GENOME_WIDE, Hit, OddsRatio, Tails};
use eigene_model::uniform_band;

use super::{Report, checks, figures, mixed};
use crate::analysis::gwas::{Genome, Outcome, TraitHit};
use crate::plot::{Axis, Chart, Color, Layer, Marker, Point};

/// Traits that get figures and a sentence: those with the smallest p-values. All are in the tables.
const MOST_SHOWN: usize = 6;
const LABELLED: usize = 15;
const TOP_HITS: usize = 200;

fn by_p(a: &Hit, b: &Hit) -> std::cmp::Ordering {
    a.association.p_value.ln().total_cmp(&b.association.p_value.ln())
}

fn shown_traits(outcome: &Outcome) -> Vec<usize> {
    let best = |own: &ShardTrait| own.summary.hits.iter().map(|hit| hit.association.p_value.ln()).fold(0.0, f64::min);
    let mut shown = eigene_model::order(&outcome.scan.traits.iter().map(best).collect::<Vec<_>>());
    shown.truncate(MOST_SHOWN);
    shown.sort_unstable();
    shown
}

fn name_of(outcome: &Outcome, hit: &Hit) -> String {
    let variant = outcome.scan.variants.get(hit.variant);
    if variant.id == "." { format!("{}:{}", variant.chromosome, variant.position) } else { variant.id.into() }
}

/// A sentence for each trait, or for the most notable of many.
pub fn findings(outcome: &Outcome) -> Vec<String> {
    let (traits, scan) = (&outcome.scan.traits, &outcome.scan);
    let sentence = |place: usize| {
        let (own, leads) = (&traits[place], &outcome.leads[place]);
        let loci = match leads.first() {
            None => "no variant reaches p < 5e-8".into(),
            Some(lead) => {
                let number =
                    if leads.len() == 1 { "1 locus reaches".into() } else { format!("{} loci reach", leads.len()) };
                let (allele, result) = (scan.variants.get(lead.variant).alternative, lead.association);
                let effect = if own.cases.is_some() {
                    let OddsRatio { estimate, low, high } = result.odds_ratio();
                    let [estimate, low, high] = [estimate, low, high].map(|value| significant(value, 3));
                    format!("odds ratio {estimate} for each {allele}, 95% interval {low} to {high}")
                } else {
                    format!("β = {} for each {allele}", significant(result.beta, 3))
                };
                let p_value = p_value_text(result.p_value, 2);
                format!("{number} p < 5e-8, led by {} ({effect}, p = {p_value})", name_of(outcome, lead))
            }
        };
        let model = mixed::phrase(outcome.method.model_of(place), own.cases.is_some());
        let lambda = outcome.inflation[place].map(|lambda| format!("; λ = {lambda:.3}")).unwrap_or_default();
        format!(
            "{}: of {} tested in {}, {loci}{lambda}; {model}.",
            own.name,
            count(own.summary.tested, "variant"),
            count(own.samples, "sample")
        )
    };
    let shard = (scan.count > 1)
        .then(|| format!("This is shard {} of {}. `eigene merge` gives the whole scan.", scan.number, scan.count));
    let with_hits = outcome.leads.iter().filter(|leads| !leads.is_empty()).count();
    let many = (traits.len() > MOST_SHOWN).then(|| {
        format!("{with_hits} of {} have a locus at p < 5e-8. The strongest follow.", count(traits.len(), "trait"))
    });
    shard.into_iter().chain(many).chain(shown_traits(outcome).into_iter().map(sentence)).collect()
}

fn methods(outcome: &Outcome) -> Vec<String> {
    let method = &outcome.method;
    let is_binary = |place: usize| outcome.scan.traits[place].cases.is_some();
    let places = || 0..outcome.scan.traits.len();
    let has_fixed =
        |binary: bool| places().any(|place| is_binary(place) == binary && method.model_of(place).prior.is_none());
    let mut methods = Vec::new();
    methods.extend(method.sample_limits.as_ref().map(checks::sample_methods));
    methods.extend(method.variant_limits.as_ref().map(checks::variant_methods));
    methods.push("Each variant's additive effect was tested, given the covariates listed above.".into());
    if let Some(pcs) = &outcome.pcs {
        methods.push(format!("Tests were adjusted for {pcs} (Price et al. 2006)."));
    }
    if let Some(mixed) = &method.mixed {
        methods.extend(mixed::methods(mixed, is_binary));
    }
    if has_fixed(false) {
        methods.push(
            "Under the fixed model, quantitative traits were fitted by least squares, on the samples with a call."
                .into(),
        );
    }
    if !places().all(is_binary) && method.tails == Some(Tails::Own) {
        methods.push("Where a quantitative trait's residuals were not normal, a p-value under 0.05 was raised to that of the residuals' own distribution, by saddlepoint approximation (Bi et al. 2020), if that was larger.".into());
    }
    if has_fixed(true) {
        methods.push("Under the fixed model, case/control traits were fitted by logistic regression with Wald tests, on the samples with a call.".into());
    }
    let firth = outcome.scan.traits.iter().any(|own| own.summary.firth > 0);
    methods.extend(firth.then(|| "Where the fit separated, or a small p rested on few carriers, the penalised likelihood-ratio test was used (Firth 1993; Heinze and Schemper 2002). Where its p was under 0.05, it was raised to that of the exact conditional test, by saddlepoint approximation (Skovgaard 1987), if that was larger.".into()));
    methods.push("Genomic inflation λ (Devlin and Roeder 1999) is that of all the tested variants. Significant variants within 500 kb of each other form one locus.".into());
    methods
}

pub fn report(outcome: &Outcome) -> Report<'_> {
    let (scan, genome) = (&outcome.scan, Genome::from_extents(outcome.scan.genome.clone()));
    let mut report = Report::new("Association scan".into(), findings(outcome), methods(outcome));
    for place in shown_traits(outcome) {
        let own = &scan.traits[place];
        report.figure(
            &format!("manhattan.{}", own.name),
            format!("{} along the genome. The dashed line is p = 5e-8.", own.name),
            manhattan(outcome, place, &genome),
        );
        let caption = format!("The p-values of {} against those of no effect, with a 95% band.", own.name);
        report.figure(&format!("qq.{}", own.name), caption, qq(own, outcome.inflation[place]));
    }
    let mut top = Vec::new();
    for (trait_index, scanned) in scan.traits.iter().enumerate() {
        top.extend(scanned.summary.hits.iter().map(|&hit| TraitHit { trait_index, hit }));
    }
    for (title, mut hits) in [("Lead variants", outcome.all_leads()), ("Top variants, with p under 0.0001", top)] {
        if !hits.is_empty() {
            hits.sort_by(|a, b| by_p(&a.hit, &b.hit));
            report.table(title, &outcome.hit_table(&hits));
        }
    }
    report.table("Traits", &outcome.summary_table());
    if let Some(samples) = &outcome.sample_checks {
        checks::add_samples(&mut report, samples);
    }
    if let (Some(variants), Some(limits)) = (&outcome.variant_checks, &outcome.method.variant_limits) {
        checks::add_variants(&mut report, variants, limits);
    }
    report
}

fn manhattan<'a>(outcome: &'a Outcome, place: usize, genome: &Genome) -> Chart<'a> {
    let (variants, summary) = (&outcome.scan.variants, &outcome.scan.traits[place].summary);
    let at = |hit: &Hit| {
        [
            genome.place(variants.get(hit.variant).chromosome, variants.get(hit.variant).position).unwrap_or(f64::NAN),
            hit.association.p_value.minus_log10(),
        ]
    };
    let mut hits: Vec<&Hit> = summary.hits.iter().collect();
    hits.sort_by(|a, b| by_p(a, b));
    let hits = hits.into_iter().enumerate().map(|(rank, hit)| Point {
        at: at(hit),
        name: Some(variants.get(hit.variant).id).filter(|id| rank < TOP_HITS && *id != "."),
    });
    let (axis, shade) = figures::genome_axis(genome);
    let leads = &outcome.leads[place];
    Chart::new(axis, Axis::from_zero("−log10 p"))
        .sized(900.0, 300.0)
        .with_all(figures::genome_points(
            hits.chain(summary.skyline_points().map(|(x, y)| Point { at: [x, y], name: None })),
            shade,
            2.3,
        ))
        .with(Layer::Rule(1, -GENOME_WIDE.log10()))
        .with(Layer::dots(Marker::dot(Color::RED, 3.4), leads.iter().map(at)))
        .labelled(leads.iter().take(LABELLED).map(|lead| (at(lead), name_of(outcome, lead))))
}

fn qq<'a>(own: &ShardTrait, inflation: Option<f64>) -> Chart<'a> {
    let (total, marker) = (own.summary.plotted().max(1) as f64, Marker::dot(Color::BLUE, 2.3));
    let edge = |end: usize| {
        (0..=40)
            .map(move |step| total.powf(f64::from(step) / 40.0))
            .map(move |rank| [-((rank - 0.5) / total).log10(), -uniform_band(rank, total, 0.05)[end].log10()])
    };
    let reach = (2.0 * total).log10();
    Chart::new(Axis::from_zero("Expected −log10 p"), Axis::from_zero("Observed −log10 p"))
        .sized(360.0, 320.0)
        .with(Layer::Shapes(Color::PALE, vec![edge(0).chain(edge(1).rev()).collect()]))
        .with(Layer::Guide(vec![[0.0; 2], [reach; 2]]))
        .with(Layer::dots(marker, own.summary.quantiles().into_iter().map(|(expected, observed)| [expected, observed])))
        .keyed("", inflation.map(|lambda| (marker, format!("λ = {lambda:.3}"))))
}
