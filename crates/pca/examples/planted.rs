//! Finds planted groups, and places the samples again: `cargo run -p eigene-pca --example planted`.

use eigene_pca::matrix::{Scale, Standardized};
use eigene_pca::simulate::Planted;
use eigene_pca::{Correction, Error, Match};

fn main() -> Result<(), Error> {
    let planted = Planted::default().generate()?;
    let x = Standardized::new(planted.values.clone(), Scale::Standard)?;
    let pca = x.decompose(Some(2))?;
    println!("variance explained: {:.3?}", pca.variance_explained());

    let matches: Vec<Match> =
        x.rows().iter().enumerate().map(|(feature, &row)| Match { row, feature, swapped: false }).collect();
    let placed = x.model(&pca, &x.noise(&pca)).project_matrix(planted.values, &matches, Correction::None)?;
    println!("sample 1 on PC1: {:.3} fitted, {:.3} projected", pca.scores()[(0, 0)], placed.scores[(0, 0)]);
    Ok(())
}
