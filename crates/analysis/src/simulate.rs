//! A matrix with planted structure, as files.

use eigene_io::OutputDir;
use eigene_io::output::{Format, ResultTable};
use eigene_linalg::Resources;
use eigene_pca::simulate::{Planted, Simulation};

use crate::error::{Error, refuse};

/// The groups that got no effect, the first, and both.
pub const GROUPS: [&str; 3] = ["A", "B", "C"];

/// Draws the matrix, and writes `matrix.tsv` and `samples.tsv`.
pub fn run(planted: &Planted, out: &OutputDir, resources: Resources) -> Result<Simulation, Error> {
    if planted.features.saturating_mul(planted.samples) > resources.memory / size_of::<f64>() {
        refuse!(
            "{} by {} values need more memory than is allowed; ask for fewer, or raise --memory",
            planted.features,
            planted.samples
        );
    }
    let simulation = planted.generate()?;
    let numbered = |noun: &'static str, total: usize| {
        move |i: usize| format!("{noun}{:0width$}", i + 1, width = total.to_string().len())
    };
    let sample = numbered("sample", planted.samples);
    let matrix = ResultTable::new(planted.features).with("feature", numbered("feature", planted.features));
    matrix.with_matrix((0..planted.samples).map(sample), simulation.values.view()).save(out, "matrix", Format::Tsv)?;
    ResultTable::new(planted.samples).with("sample", sample).with("group", |i| GROUPS[simulation.groups[i]]).save(
        out,
        "samples",
        Format::Tsv,
    )?;
    Ok(simulation)
}
