//! What a report says of a mixed model, and the report of one that was fitted alone.

use eigene_model::names::count;
use eigene_model::scan::Prior;

use super::{Report, checks};
use crate::analysis::gwas::{MixedMethod, NullModel, TraitModel};

/// Traits that get a sentence. All are in the table.
const MOST_SHOWN: usize = 6;

/// A heritability with a larger standard error than this could be anything.
const USELESS_ERROR: f64 = 1.0;

/// A trait's model and heritability, as in "mixed model, h² = 0.48 ± 0.03".
pub(super) fn phrase(model: TraitModel, is_binary: bool) -> String {
    let name = match model.prior {
        Some(_) => "mixed model",
        None if is_binary => "logistic regression",
        None => "least squares",
    };
    let Some(h2) = model.heritability else { return name.into() };
    if h2.std_error > USELESS_ERROR {
        return format!("{name}, too few samples to tell h²");
    }
    let scale = if is_binary { " on the observed scale" } else { "" };
    format!("{name}, h² = {:.2} ± {:.2}{scale}", h2.estimate, h2.std_error)
}

/// `is_binary` is given a trait's place.
pub(super) fn methods(method: &MixedMethod, is_binary: impl Fn(usize) -> bool) -> Vec<String> {
    let mixed: Vec<usize> = (0..method.traits.len()).filter(|&place| method.traits[place].prior.is_some()).collect();
    let mut methods = Vec::new();
    if method.traits.iter().any(|model| model.heritability.is_some()) {
        methods.push("Heritability was estimated by REML (Border and Becker 2019), from common, well called autosomal markers, each standardised.".into());
    }
    if mixed.len() < method.traits.len() {
        methods.push(format!(
            "A mixed model would have changed nothing for {}, for which the fixed model was kept.",
            count(method.traits.len() - mixed.len(), "trait")
        ));
    }
    if mixed.is_empty() {
        return methods;
    }
    methods.push(format!(
        "For {}, a linear mixed model had {} as a random effect, leaving out in turn each of {} chromosomes or groups of them (Yang et al. 2014); a missing call took the variant's mean.",
        count(mixed.len(), "trait"),
        count(method.markers, "marker"),
        method.parts
    ));
    if !method.is_exact {
        methods.push("The variance of each score was taken from the kinship's leading directions and a calibrated constant (Svishcheva et al. 2012).".into());
    }
    if method.traits.iter().any(|model| model.prior == Some(Prior::Sparse)) {
        methods.push("Where that better predicted a held-out fifth of the samples, large effects under a mixture prior were fitted as well, by variational Bayes (Loh et al. 2015).".into());
    }
    if mixed.into_iter().any(is_binary) {
        methods.push("A case/control trait entered that model as the Pearson residuals of its logistic fit on the covariates (Jiang et al. 2016); under p = 0.05, its odds ratio and its p-value were corrected for imbalance by saddlepoint approximation (Skovgaard 1987).".into());
    }
    methods
}

pub fn report(null: &NullModel) -> Report<'_> {
    let traits = &null.method.traits;
    let mut findings = Vec::new();
    let mut all_methods = Vec::from_iter(null.method.sample_limits.as_ref().map(checks::sample_methods));
    all_methods
        .extend(null.method.pcs.as_ref().map(|pcs| format!("The model was adjusted for {pcs} (Price et al. 2006).")));
    if let Some(mixed) = &null.mixed {
        for (place, fitted) in traits.iter().enumerate().take(MOST_SHOWN) {
            let model = phrase(mixed.model_of(place), fitted.cases.is_some());
            findings.push(format!("{}: {model}, in {}.", fitted.name, count(fitted.samples, "sample")));
        }
        all_methods.extend(methods(&mixed.method(), |place| traits[place].cases.is_some()));
    }
    findings.push("No variant was tested. A scan with --null-from this folder does that.".into());
    let mut report = Report::new("Null model".into(), findings, all_methods);
    report.table("Traits", &null.summary_table());
    if let Some(samples) = &null.sample_checks {
        checks::add_samples(&mut report, samples);
    }
    report
}
