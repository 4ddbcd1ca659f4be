//! The HapMap text format, as TASSEL and GAPIT write it. The second allele is the one that is counted.

use super::parsed::{NO_ALLELE, Parsed};
use super::site::Site;
use crate::error::excerpt;
use crate::text::take_line;

/// The columns before the samples.
pub(super) const FIXED: usize = 11;
/// The letter for each heterozygote.
const MIXED: [(u8, &[u8; 2]); 7] =
    [(b'R', b"AG"), (b'Y', b"CT"), (b'S', b"CG"), (b'W', b"AT"), (b'K', b"GT"), (b'M', b"AC"), (b'0', b"+-")];

/// The two letters of a call, with `N` for a missing one.
fn letters(call: &str) -> Option<[u8; 2]> {
    let pair = match *call.as_bytes() {
        [] | [b'N', b'A'] => *b"NN",
        [one] => MIXED.iter().find(|(letter, _)| *letter == one).map_or([one; 2], |(_, pair)| **pair),
        [first, second] | [first, b'/', second] => [first, second],
        _ => return None,
    };
    pair.iter().all(|letter| b"ACGTN+-".contains(letter)).then_some(pair)
}

/// Takes one line off `rest`.
pub(super) fn parse_line(rest: &mut &[u8], parsed: &mut Parsed) -> Result<(), String> {
    let line = String::from_utf8_lossy(take_line(rest));
    if line.trim().is_empty() {
        return Ok(());
    }
    let cells: Vec<&str> = line.trim_end_matches(['\r', '\n']).split('\t').map(|cell| cell.trim_matches('"')).collect();
    if cells.len() != FIXED + parsed.samples {
        return Err(format!("the line has {} cells where the header has {}", cells.len(), FIXED + parsed.samples));
    }
    let stated = cells[1].split('/').filter(|allele| allele.len() == 1 && "ACGT+-".contains(allele));
    let mut alleles: Vec<u8> = stated.flat_map(str::bytes).collect();
    let mut calls = Vec::with_capacity(parsed.samples);
    for (sample, &call) in cells[FIXED..].iter().enumerate() {
        let pair = letters(call)
            .ok_or_else(|| format!("sample {} has {}, which is not a genotype", sample + 1, excerpt(call)))?;
        if pair.contains(&b'N') {
            calls.push([NO_ALLELE; 2]);
            continue;
        }
        calls.push(pair.map(|letter| {
            let known = alleles.iter().position(|&allele| allele == letter);
            alleles.extend(known.is_none().then_some(letter));
            known.unwrap_or(alleles.len() - 1) as u16
        }));
    }
    alleles.resize(alleles.len().max(2), b'.');
    let names: Vec<String> = alleles.iter().map(|&letter| char::from(letter).into()).collect();
    let site = Site {
        chromosome: cells[2],
        position: cells[3],
        id: cells[0],
        reference: &names[0],
        alternatives: &names[1..].join(","),
        filter: "",
        info: "",
    };
    parsed.begin(&site, None);
    parsed.alleles = calls;
    parsed.finish(site)
}
