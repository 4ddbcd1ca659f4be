//! Builds a design, fits it and tests a contrast: `cargo run -p eigene-model --example contrast`.

use eigene_model::{Alpha, Column, Contrast, Design, DesignOptions, Error, Fit, Frame};

fn main() -> Result<(), Error> {
    let frame = Frame::new([
        ("gene", Column::from(vec![180.0, 165.0, 270.0, 310.0, 560.0, 610.0, 520.0, 490.0])),
        ("grade", Column::factor(["1", "1", "1", "1", "3", "3", "3", "3"])),
        ("node", Column::factor(["0", "0", "1", "1", "0", "0", "1", "1"])),
    ])?;
    let fit = Fit::new(Design::new(&"log2(gene) ~ grade * node".parse()?, &frame, &DesignOptions::default())?)?;
    for contrast in Contrast::parse("grade[3] - grade[1] | node", fit.spec())? {
        let test = fit.test(&contrast, Alpha::default())?;
        println!("{}: {:.3} ± {:.3}, p = {:.2e}", contrast.label, test.estimate, test.std_error, test.p_value.value());
    }
    Ok(())
}
