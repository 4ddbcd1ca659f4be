//! Damaged files give an error or a result, and never a panic. `EIGENE_FUZZ_CASES` makes the search longer.

use std::io::Read;
use std::path::{Path, PathBuf};

use eigene_io::{Error, GenotypeOptions, Genotypes, MatrixFile, Table};
use eigene_linalg::genotype::{BLOCK, GenotypeBlock};
use proptest::prelude::*;
use proptest::sample::Index;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/genotypes").join(name)
}

fn decompressed(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::MultiGzDecoder::new(std::fs::File::open(fixture(name)).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

/// Reads every call and dosage of `bytes`, saved as `name` beside its companions.
fn read_all(name: &str, bytes: &[u8]) -> Result<Vec<f32>, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    for ending in ["pvar", "psam"].iter().filter(|_| name.ends_with("pgen")) {
        std::fs::copy(fixture(name).with_extension(ending), path.with_extension(ending)).unwrap();
    }
    std::fs::write(&path, bytes).unwrap();
    let genotypes = Genotypes::open(&[path], GenotypeOptions { dosages: true, ..Default::default() })?;
    let (variants, mut dosages) = (Vec::from_iter(0..genotypes.variants.len().min(BLOCK)), Vec::new());
    genotypes.source().read(&variants, &mut GenotypeBlock::default())?;
    genotypes.source().read_dosages(&variants, &mut dosages)?;
    Ok(dosages)
}

fn damaged(mut bytes: Vec<u8>, edits: Vec<(Index, u8, u8)>) -> Vec<u8> {
    for (place, how, byte) in edits {
        // Headers are short but hold most of the lengths, so they get a share of their own.
        let place = place.index(if how < 64 { bytes.len().min(400) } else { bytes.len() });
        match how % 16 {
            0 => bytes.truncate(place + 1),
            1 => bytes.insert(place, byte),
            2 => bytes[place..].iter_mut().take(4).for_each(|own| *own = 0xff),
            3..8 => bytes[place] = b"\t\n\",; #./|:019"[usize::from(byte) % 14],
            _ => bytes[place] = byte,
        }
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(Index, u8, u8)>> {
    prop::collection::vec(any::<(Index, u8, u8)>(), 1..5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("EIGENE_FUZZ_CASES").map_or(400, |cases| cases.parse().unwrap()),
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Default::default()
    })]

    #[test]
    fn no_genotype_file_panics(
        name in prop::sample::select(vec!["dosages.pgen", "alleles.pgen", "alleles.vcf", "dosages-zlib.bgen", "dosages-zstd.bgen", "dosages.bcf", "dosages.vcf.gz"]),
        edits in edits(),
    ) {
        let bytes = if name.ends_with("bcf") || name.ends_with("gz") { decompressed(name) } else { std::fs::read(fixture(name)).unwrap() };
        let dosages = read_all(name, &damaged(bytes, edits)).unwrap_or_default();
        prop_assert!(dosages.iter().all(|dosage| dosage.is_nan() || (0.0..=2.0).contains(dosage)));
    }

    #[test]
    fn no_table_panics(
        text in prop::sample::select(vec![
            "id,a,b\n\"x, y\",1.5,2\nz,NA,3\n", "a b\nr1  1 2\nr2 3 4\n", "t;;\nid;a;b\nx;1,5;2\ny;3;4\n", "#1.3\n1\t2\t1\t1\nid\tn\ta\tb\nk\t\tu\tv\ng\tx\t1\t2\n",
            "!Series_a\n!Sample_characteristics_ch1\t\"a: b\"\nID_REF\ts\ng\t1\n!series_matrix_table_end\n", "Protein IDs\tLFQ intensity a\tReverse\np\t1\t+\n",
        ]),
        edits in edits(),
    ) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, damaged(text.into(), edits)).unwrap();
        let frame = Table::open(file.path(), &Default::default()).and_then(|table| table.frame(&Vec::from_iter(0..table.names().len()), &[]));
        prop_assert!(frame.map_or(true, |frame| frame.rows() < 10));
        let matrix = MatrixFile::open(file.path(), &Default::default()).and_then(|file| file.clone().read(&Vec::from_iter(0..file.samples().names.len())));
        prop_assert!(matrix.map_or(true, |matrix| matrix.values.nrows() == matrix.features.len()));
    }
}

#[test]
fn a_file_that_is_cut_short_is_never_a_shorter_study() {
    for name in ["dosages.pgen", "dosages-zlib.bgen", "dosages.bcf", "dosages.vcf.gz", "alleles.vcf"] {
        let bytes = std::fs::read(fixture(name)).unwrap();
        let message = read_all(name, &bytes[..bytes.len() - 28]).unwrap_err().to_string();
        assert!(message.contains("cut short"), "{message}");
    }
}

#[test]
fn vcf_calls_of_every_shape_are_read() {
    let vcf = |lines: &[&str]| {
        let lines: String = lines.iter().map(|line| format!("1 5 . A {line}\n")).collect();
        read_all(
            "a.vcf",
            format!("##fileformat=VCFv4.4\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n{lines}")
                .replace(' ', "\t")
                .as_bytes(),
        )
    };
    let lines = [
        "G . . . GT 0|1 1 ./1",
        "G . q10 . GT 0/0 0/0 0/0",
        "<DEL>,T . PASS . DP:GT 7:1/2 3:|2|2 9",
        "G . . . DS 0.25 . 2",
        "G . . . GT:DS 1:0.75 0/1:. ./.:1.5",
        "G . . . DP 1 2 3",
    ];
    let expected = "[1.0, 2.0, NaN, 1.0, 0.0, NaN, 1.0, 2.0, NaN, 0.25, NaN, 2.0, 1.5, 1.0, 1.5, NaN, NaN, NaN]";
    assert_eq!(format!("{:?}", vcf(&lines).unwrap()), expected);
    assert!(
        vcf(&["G . . . GT 0/0 0/0/1/1 0/0"]).unwrap_err().to_string().contains("line 3: sample 2 has a polyploid call")
    );
}
