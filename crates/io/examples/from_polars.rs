//! Fits a model to a polars frame: `cargo run -p eigene-io --example from_polars`.

use eigene_io::model::{Design, Fit, Formula};
use eigene_io::{Table, polars};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let columns = polars::df!("dose" => ["low", "low", "high", "high"], "signal" => [1.1, 0.9, 2.2, 1.8])?;
    let (table, formula) =
        (Table::from_polars("my frame", columns, &Default::default()), "signal ~ dose".parse::<Formula>()?);
    let frame = table.frame(&formula.columns(table.names())?, &[])?;
    println!("R² = {:.3}", Fit::new(Design::new(&formula, &frame, &Default::default())?)?.r_squared());
    Ok(())
}
