//! The PCA of a matrix.

use eigene_io::{Features, Matrix, SavedModel};
use eigene_linalg::Resources;
use eigene_model::genes::{Normalization, ValueKind};
use eigene_pca::Preview;
use eigene_pca::matrix::Standardized;

use super::Plan;
use super::outcome::{Input, Outcome, describe_ties};
use crate::account::{Account, Choice, Reason, Unit};
use crate::error::Error;
use crate::values;

pub(super) fn decompose(
    mut matrix: Matrix,
    plan: &Plan,
    mut account: Account,
    resources: Resources,
) -> Result<Outcome, Error> {
    let given = plan.values.or(plan.as_is.then_some(ValueKind::Plain));
    let kind = values::decide(&mut matrix, given, plan.codes, true, &mut account)?;
    let prepared = values::prepare(&mut matrix, kind, Normalization::None, None, &mut account)?;
    let scale = plan.scale.unwrap_or_default();
    let x = Standardized::new(prepared.values, scale)?;
    account.set_aside(prepared.genes.len() - x.rows().len(), Unit::Feature, Reason::Constant);
    if x.missing() > 0 {
        account.note(Choice::MeanImputed(x.missing()));
    }

    resources.check()?;
    let relatedness = if plan.steps.relatedness { Some(x.relatedness(resources)?) } else { None };
    let components = x.decompose(plan.steps.count)?;
    resources.check()?;
    let noise = x.noise(&components);
    describe_ties(&components, &noise, &mut account);

    let model = x.model(&components, &noise);
    let mut reference = prepared.libraries.map(|libraries| libraries.reference);
    if let Some(reference) = &mut reference {
        reference.counts = x.rows().iter().map(|&row| reference.counts[row]).collect();
    }
    let ids = x.rows().iter().map(|&row| std::mem::take(&mut matrix.features[prepared.genes[row]])).collect();
    Ok(Outcome {
        samples: matrix.samples,
        scores: components.scores(),
        identities: plan.steps.identities.then(|| x.identities(&components)),
        preview: Preview::of_matrix(x.values(), &model.scalings),
        saved: SavedModel {
            model,
            features: Features::Rows { ids, kind, reference },
            variance_explained: components.variance_explained(),
        },
        input: Input::Matrix(scale, x.route()),
        columns: Vec::new(),
        components,
        noise,
        relatedness,
        account,
    })
}
