//! The relationship matrix as GCTA reads it.

use std::io::Write;

use eigene_linalg::MatRef;

use super::OutputDir;
use crate::error::Error;

/// Writes `stem.grm.bin`, `.grm.N.bin` and `.grm.id`: the lower triangle in single precision, the number
/// of variants that each entry was divided by, and each sample's family and ID.
pub fn write_grm(
    out: &OutputDir,
    stem: &str,
    matrix: MatRef<f64>,
    variants: usize,
    ids: &[[&str; 2]],
) -> Result<(), Error> {
    let triangle = |ending: &str, entry: &dyn Fn(usize, usize) -> f32| {
        let row = |row: usize| (0..=row).map(|column| entry(column, row).to_le_bytes()).collect::<Vec<_>>();
        out.write(&format!("{stem}.{ending}"), |file| {
            (0..ids.len()).try_for_each(|number| file.write_all(row(number).as_flattened()))
        })
    };
    triangle("grm.bin", &|i, j| matrix[(i, j)] as f32)?;
    triangle("grm.N.bin", &|_, _| variants as f32)?;
    out.write(&format!("{stem}.grm.id"), |file| {
        ids.iter().try_for_each(|[family, id]| writeln!(file, "{family}\t{id}"))
    })
}
