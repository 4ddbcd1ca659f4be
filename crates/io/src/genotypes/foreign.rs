//! Genotype formats that are not read, and the commands that convert them.

use std::io::Read;
use std::path::Path;

use super::with_ending;
use crate::text::decompressed;

fn holds_a_bed(path: &Path) -> bool {
    let mut start = [0; 2];
    let read = std::fs::File::open(path).and_then(decompressed).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == [0x6c, 0x1b]
}

/// What the file or prefix is and how to convert it, if it is genotypes in such a format.
pub(super) fn advice(path: &Path) -> Option<String> {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let stem = path.with_extension("");
    let pedmap = |prefix: &Path| {
        format!(
            "these are PLINK's text files; convert them with `plink2 --pedmap {0} --make-pgen --out {0}`",
            prefix.display()
        )
    };
    match ending.to_str()? {
        "ped" | "map" if with_ending(&stem, ".ped").is_file() => Some(pedmap(&stem)),
        "tped" | "tfam" => Some(format!(
            "these are PLINK's transposed text files; convert them with `plink2 --tfile {0} --make-pgen --out {0}`",
            stem.display()
        )),
        "geno" | "eigenstratgeno" | "snp" | "ind" if with_ending(&stem, ".snp").is_file() => Some(
            "these are EIGENSTRAT files; convert them with EIGENSOFT's `convertf -p FILE`, where FILE has `outputformat: PACKEDPED`".into(),
        ),
        "gz" if stem.extension().is_some_and(|inner| inner == "bed" || inner == "pgen") && holds_a_bed(path) => Some(format!(
            "this is a gzipped PLINK file, which cannot be read at random; unpack it and its companions with `gunzip -k {}.*.gz`",
            stem.with_extension("").display()
        )),
        _ if !path.exists() && with_ending(path, ".ped").is_file() => Some(pedmap(path)),
        _ => None,
    }
}
