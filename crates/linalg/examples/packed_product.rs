//! Multiplies packed genotypes by a dense column: `cargo run -p eigene-linalg --example packed_product`.

use eigene_linalg::genotype::{Call, InMemory, Operand, Plane, SourceError, map_blocks};
use eigene_linalg::{Mat, Resources};

fn main() -> Result<(), SourceError> {
    let genotypes = InMemory::from_fn(4, 1000, |variant, sample| Call::from_code((sample % (variant + 1)) as u8));
    let operand = Operand::round(&mut Mat::ones(1000, 1), 1e-6);
    let products = map_blocks(&genotypes, Resources::default(), |_, block| block.product(Plane::Dosage, &operand))?;
    println!("alternative alleles at each variant: {:.0?}", products[0].col_as_slice(0));
    Ok(())
}
