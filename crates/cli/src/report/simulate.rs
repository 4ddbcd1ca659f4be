//! The report of a simulation.

use eigene_linalg::RowMatrix;
use eigene_model::names::count;
use eigene_pca::simulate::Planted;

use super::{Report, figures};

pub fn report<'a>(planted: &Planted, values: &RowMatrix) -> Report<'a> {
    let noise = |mean: f64| format!("N({mean}, {}²)", planted.std_dev);
    let [first, second] = planted
        .effects
        .each_ref()
        .map(|effect| format!("{} added in rows {} to {}", noise(effect.mean), effect.rows.start(), effect.rows.end()));
    let findings = vec![
        format!(
            "The matrix has {} and {} of {}.",
            count(planted.features, "feature"),
            count(planted.samples, "sample"),
            noise(0.0)
        ),
        format!(
            "Groups B and C, {} samples, have {first}. Group C, {} of those, also has {second}.",
            planted.effects[0].samples, planted.effects[1].samples
        ),
    ];
    let mut report = Report::new(
        "Simulated matrix".into(),
        findings,
        vec![format!("Values were drawn with the seed {}.", planted.seed)],
    );
    let step = values.ncols().div_ceil(200);
    let shown = RowMatrix::from_fn(values.nrows(), values.ncols().div_ceil(step), |i, j| values.row(i)[j * step]);
    report.figure(
        "matrix",
        "The matrix. Its structure is hard to see here, and plain in its PCs.",
        figures::matrix_map(&shown, values.nrows()),
    );
    report
}
