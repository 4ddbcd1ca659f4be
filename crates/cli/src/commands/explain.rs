//! `--explain`: the algebra of a result, with the user's own numbers.

use eigene_io::output::{ResultTable, significant};
use eigene_io::pc_names;
use eigene_linalg::dense::{select_columns, select_rows};
use eigene_model::names::thousands;
use eigene_model::{Errors, Mat, MatrixForm};
use eigene_pca::matrix::{Identities, Route};

use crate::analysis::lm;
use crate::analysis::pca::{self, Input};
use crate::display;

/// Rows of X that are shown.
pub(super) const ROWS: usize = 12;

pub(super) fn linear_model(outcome: &lm::Outcome, form: &MatrixForm) -> String {
    let (fit, number) = (&outcome.fit, |value: f64| significant(value, 6));
    let names: Vec<String> = form.columns.iter().map(|&column| fit.spec().column_names()[column].clone()).collect();
    let rows: Vec<String> = fit.design().rows().iter().take(ROWS + 1).map(|row| format!("row {}", row + 1)).collect();
    let w = if fit.design().weights().is_some() { "W" } else { "" };
    let square = |matrix: &Mat<f64>| display::matrix(matrix.as_ref(), &names, &names);
    let beside = |rows: &[String], columns: &[(&str, &[f64])]| {
        let values = Mat::from_fn(rows.len().min(columns[0].1.len()), columns.len(), |i, j| columns[j].1[i]);
        display::matrix(values.as_ref(), rows, &columns.iter().map(|(name, _)| (*name).to_owned()).collect::<Vec<_>>())
    };
    let (n, p, df) = (thousands(fit.n()), fit.rank(), thousands(fit.residual_df()));
    let covariance = select_rows(select_columns(fit.covariance().as_ref(), &form.columns).as_ref(), &form.columns);
    let mut steps = vec![
        format!(
            "The model is y = Xβ + e. X has n = {n} rows and p = {p} independent columns:\n{}",
            display::matrix(form.x.as_ref(), &rows, &names)
        ),
        format!("Xᵀ{w}X:\n{}", square(&form.cross_product)),
        format!("(Xᵀ{w}X)⁻¹:\n{}", square(&form.inverse)),
        format!(
            "β̂ = (Xᵀ{w}X)⁻¹ Xᵀ{w}y:\n{}",
            beside(&names, &[(&format!("Xᵀ{w}y"), &form.moments), ("β̂", &form.coefficients)])
        ),
        format!(
            "ŷ = Xβ̂ is the projection of y on the columns of X, and e = y − ŷ:\n{}",
            beside(
                &rows,
                &[("y", fit.design().response().unwrap_or_default()), ("ŷ", &fit.fitted()), ("e", fit.residuals())]
            )
        ),
        format!(
            "The residuals are at right angles to every column: Xᵀ{w}e = 0, but for rounding.\n{}So ‖y‖² = ‖ŷ‖² + ‖e‖²: {} = {} + {}\n",
            beside(&names, &[(&format!("Xᵀ{w}e"), &form.orthogonality)]),
            number(form.response_sum_sq),
            number(form.fitted_sum_sq),
            number(fit.residual_sum_sq()),
        ),
        format!(
            "df = n − p = {n} − {p} = {df}, and σ̂² = eᵀ{w}e / df = {} / {df} = {}\n",
            number(fit.residual_sum_sq()),
            number(fit.sigma().powi(2))
        ),
        match fit.errors() {
            Errors::Classical => format!(
                "Σ = σ̂²(Xᵀ{w}X)⁻¹ is the covariance of β̂. The roots of its diagonal are the standard errors:\n{}",
                square(&covariance)
            ),
            _ => format!(
                "Σ = (Xᵀ{w}X)⁻¹ Xᵀ diag(ω) X (Xᵀ{w}X)⁻¹ is the robust covariance of β̂, with ω from the squared residuals:\n{}",
                square(&covariance)
            ),
        },
    ];
    for (contrast, test) in outcome.contrasts.iter().filter_map(|own| Some((&own.contrast, own.estimate?))) {
        let l: Vec<f64> = form.columns.iter().map(|&column| contrast.coefficients[column]).collect();
        let (estimate, variance, t) = (number(test.estimate), number(test.std_error.powi(2)), number(test.statistic));
        steps.push(format!(
            "The contrast {} is Lᵀβ:\n{}Lᵀβ̂ = {estimate}, LᵀΣL = {variance}, and t = Lᵀβ̂ / √(LᵀΣL) = {t} on {df} df\n",
            contrast.label,
            beside(&names, &[("L", &l)])
        ));
    }
    format!("\nIn matrix form\n\n{}", steps.join("\n"))
}

pub(super) fn principal_components(outcome: &pca::Outcome, identities: &Identities) -> String {
    let components = &outcome.components;
    let ((features, count), samples) = (components.loadings.shape(), components.eigenvectors.nrows());
    let (route, fitted): (_, Vec<String>) = match &outcome.input {
        Input::Matrix(_, Route::SampleGram) => {
            ("the eigenvectors of XᵀX, the smaller of the two", outcome.samples.clone())
        }
        Input::Matrix(_, Route::FeatureGram) => {
            ("the eigenvectors of XXᵀ, the smaller of the two", outcome.samples.clone())
        }
        Input::Matrix(_, Route::Svd) => ("the singular value decomposition", outcome.samples.clone()),
        Input::Matrix(_, Route::Krylov) => ("products with X alone", outcome.samples.clone()),
        Input::Genotypes(cohort) => {
            let fitted = outcome
                .samples
                .iter()
                .zip(&cohort.roles)
                .filter(|(_, role)| **role == eigene_pca::cohort::Role::Fitted);
            ("products with the packed genotypes", fitted.map(|(name, _)| name.clone()).collect())
        }
    };
    let values = ResultTable::new(count)
        .with("", |pc| format!("PC{}", pc + 1))
        .with("eigenvalue of XᵀX", |pc| identities.sample_side[pc])
        .with("eigenvalue of XXᵀ", |pc| identities.feature_side[pc])
        .with("d²", |pc| identities.singular_squared[pc])
        .with("d²/L, eigenvalue of R", |pc| components.eigenvalues[pc])
        .with("largest |Xᵀu/d − v|", |pc| {
            (identities.recovered.col(pc) - components.eigenvectors.col(pc)).norm_max()
        });
    let pairs = Mat::from_fn(samples, 2 * count.min(2), |i, j| {
        [&components.eigenvectors, &identities.recovered][j % 2][(i, j / 2)]
    });
    let headings: Vec<String> = pc_names(count.min(2)).flat_map(|pc| [format!("v of {pc}"), "Xᵀu/d".into()]).collect();
    format!(
        "X has L = {} scaled rows and N = {} samples, and X = U·D·Vᵀ. The PCs were found from {route}.\n\n\
         V holds the eigenvectors of XᵀX and U those of XXᵀ. The two have the same eigenvalues, which are d²:\n{}\n\
         Either side gives the other, as v = Xᵀu/d and u = Xv/d:\n{}\n\
         The loadings are U. The scores are XᵀU = V·D. R = XᵀX/L has the eigenvectors V, and its eigenvalues add up to {}.\n",
        thousands(features),
        thousands(samples),
        display::table(&values),
        display::matrix(pairs.as_ref(), &fitted, &headings),
        significant(components.total_variance, 6),
    )
}
