//! The `.bim` and `.pvar` files that list the sites of a `.bed` or `.pgen`.

use std::path::Path;

use eigene_model::names::count;
use rayon::prelude::*;

use super::Variants;
use super::site::Site;
use crate::error::Error;
use crate::text::read_text;

/// Bytes that one task parses.
const PIECE: usize = 1 << 18;

/// The variants of a list, and the records that they come from.
#[derive(Default)]
pub(super) struct SiteList {
    pub variants: Variants,
    /// One for each variant; empty with [`Alleles::First`].
    pub alleles: Vec<Allele>,
    pub records: u32,
    /// Records that were left out for a failed FILTER.
    pub filtered: usize,
    /// Records that were left out for a negative position, as PLINK leaves them out.
    pub skipped: Vec<u32>,
}

/// Where a variant is among the records.
#[derive(Clone, Copy)]
pub(super) struct Allele {
    pub record: u32,
    /// Its number among the alternative alleles, from 1, and how many there are.
    pub number: u32,
    pub of: u32,
}

/// Which alternative alleles become variants.
#[derive(Clone, Copy)]
pub(super) enum Alleles {
    /// The first of every record.
    First,
    /// All those of the records that passed their FILTER.
    Passing,
}

/// The header line, if any, and the places of CHROM, POS, ID, REF, ALT, FILTER and INFO.
struct Columns<'a> {
    header: Option<&'a str>,
    places: [Option<usize>; 7],
    /// The cells that every line must have, since one more or fewer would shift the rest.
    width: usize,
}

fn holds_cells(line: &&str) -> bool {
    (!line.starts_with('#') || line.starts_with("#CHROM")) && !line.trim_start().is_empty()
}

impl<'a> Columns<'a> {
    fn new(first_line: &'a str) -> Self {
        let cells = first_line.split_ascii_whitespace();
        if first_line.starts_with("#CHROM") {
            let place = |name| cells.clone().position(|cell| cell.trim_start_matches('#') == name);
            let places = ["CHROM", "POS", "ID", "REF", "ALT", "FILTER", "INFO"].map(place);
            return Self { header: Some(first_line), places, width: cells.count() };
        }
        // A `.bim` has no header, its column of centimorgans is optional, and its first allele is ALT.
        let width = cells.count().max(first_line.split('\t').count().clamp(5, 6));
        let shift = usize::from(width > 5);
        let places = [Some(0), Some(2 + shift), Some(1), Some(4 + shift), Some(3 + shift), None, None];
        Self { header: None, places, width }
    }

    /// `cells` is only a buffer.
    fn site(&self, line: &'a str, cells: &mut Vec<&'a str>) -> Result<Site<'a>, String> {
        const NEEDED: &str = "a variant needs a chromosome, an ID, a position and two alleles";
        cells.clear();
        cells.extend(line.split_ascii_whitespace());
        let (found, width) = (cells.len(), self.width);
        if found > width {
            // Between tabs, a cell may hold spaces.
            *cells = line.trim_end().split('\t').map(str::trim).collect();
        }
        if cells.len() != width {
            return Err(format!("this line has {} where {width} are expected; {NEEDED}", count(found, "cell")));
        }
        let fields = self.places.map(|place| Some(cells[place?]));
        let [Some(chromosome), Some(position), Some(id), Some(reference), Some(alternatives), filter, info] = fields
        else {
            return Err(format!("the header lacks a column; {NEEDED}"));
        };
        let (filter, info) = (filter.unwrap_or_default(), info.unwrap_or_default());
        Ok(Site { chromosome, position, id, reference, alternatives, filter, info })
    }
}

impl SiteList {
    pub fn read(path: &Path, wanted: Alleles) -> Result<Self, Error> {
        let text = read_text(path, usize::MAX)?;
        let columns = Columns::new(text.lines().find(holds_cells).unwrap_or_default());
        let lines_before = |end: usize| memchr::memchr_iter(b'\n', &text.as_bytes()[..end]).count();
        let line_after = |place: usize| {
            let end = text.as_bytes().get(place..).and_then(|rest| memchr::memchr(b'\n', rest));
            end.map_or(text.len(), |end| place + end + 1)
        };
        let next = |&start: &usize| (start < text.len()).then(|| line_after(start + PIECE));
        let edges: Vec<usize> = std::iter::successors(Some(0), next).collect();
        let parse = |[start, end]: [usize; 2]| {
            let (mut piece, mut cells) = (Self::default(), Vec::new());
            for (index, line) in text[start..end].lines().enumerate() {
                if holds_cells(&line) && Some(line) != columns.header {
                    columns
                        .site(line, &mut cells)
                        .and_then(|site| piece.push(site, wanted))
                        .map_err(|problem| (start, index, problem))?;
                }
            }
            Ok(piece)
        };
        let mut list = Self::default();
        list.variants.reserve(lines_before(text.len()) + 1);
        for batch in Vec::from_iter(edges.array_windows().copied()).chunks(4 * rayon::current_num_threads()) {
            for piece in batch.par_iter().copied().map(parse).collect::<Vec<_>>() {
                list.append(&piece.map_err(|(start, index, problem): (usize, usize, String)| {
                    Error::at_line(path.display(), lines_before(start) + index + 1, problem)
                })?);
            }
        }
        Ok(list)
    }

    fn push(&mut self, site: Site, wanted: Alleles) -> Result<(), String> {
        if site.position.starts_with('-') && site.position.parse::<f64>().is_ok() {
            self.skipped.push(self.records);
            self.records += 1;
            return Ok(());
        }
        let variants = site.variants()?;
        match wanted {
            Alleles::First => variants.take(1).for_each(|(_, variant)| self.variants.push(variant)),
            Alleles::Passing if !site.passed() => self.filtered += 1,
            Alleles::Passing => variants.for_each(|(number, variant)| {
                self.variants.push(variant);
                self.alleles.push(Allele {
                    record: self.records,
                    number: number as u32,
                    of: site.allele_count() as u32 - 1,
                });
            }),
        }
        self.records += 1;
        Ok(())
    }

    fn append(&mut self, other: &Self) {
        self.variants.append(&other.variants);
        self.alleles.extend(other.alleles.iter().map(|&own| Allele { record: self.records + own.record, ..own }));
        self.skipped.extend(other.skipped.iter().map(|record| self.records + record));
        (self.records, self.filtered) = (self.records + other.records, self.filtered + other.filtered);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDS: usize = 40_000;

    /// Several pieces long. Every third site has two alternative alleles, and every fifth failed.
    fn read(spoiled: &[usize]) -> Result<SiteList, Error> {
        let line = |i: usize| {
            let position = if spoiled.contains(&i) { "x".into() } else { i.to_string() };
            let (alternatives, filter) = (["C,G", "C", "C"][i % 3], ["low", "PASS"][(i % 5).min(1)]);
            format!("{}\t{position}\trs{i}\tA\t{alternatives}\t{filter}\n", ["2", "1", "chr2"][3 * i / RECORDS])
        };
        let header = "##fileformat\n#CHROM\tPOS\tID\tREF\tALT\tFILTER\n".to_owned();
        parse(&(header + &String::from_iter((0..RECORDS).map(line))))
    }

    fn parse(text: &str) -> Result<SiteList, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        SiteList::read(file.path(), Alleles::Passing)
    }

    #[test]
    fn a_lost_or_extra_cell_never_shifts_the_columns() {
        let clean = "1\trs1\t0\t100\tA\tG\n";
        let spaced = parse(&[clean, "1\tmy snp\t0\t200\tC\tT\n"].concat()).unwrap().variants;
        assert_eq!((spaced.get(1).id, spaced.get(1).position, spaced.get(1).reference), ("my snp", 200, "T"));
        assert_eq!(parse("1 rs1 100 A G\n").unwrap().variants.get(0).position, 100);
        for lines in [["1 0 50 A G\n", clean], [clean, "1 my snp 0 200 C T\n"], ["1\trs1\t0\t100\tA\t\n"; 2]] {
            assert!(parse(&lines.concat()).is_err_and(|error| error.to_string().contains("are expected")), "{lines:?}");
        }
    }

    #[test]
    fn pieces_join_into_one_list() {
        let list = read(&[]).unwrap();
        let passing = (0..RECORDS).filter(|i| i % 5 > 0);
        assert_eq!((list.records as usize, list.filtered), (RECORDS, RECORDS / 5));
        assert_eq!(list.variants.len(), passing.map(|i| 1 + usize::from(i % 3 == 0)).sum::<usize>());
        assert_eq!(list.variants.chromosomes(), ["2", "1"]);
        for (variant, allele) in list.variants.iter().zip(&list.alleles) {
            let record = allele.record as usize;
            assert_eq!((variant.id, variant.position), (&*format!("rs{record}"), record as u64));
            assert_eq!(variant.chromosome, ["2", "1", "2"][3 * record / RECORDS]);
            assert_eq!(variant.alternative, ["C", "G"][allele.number as usize - 1]);
        }
    }

    #[test]
    fn the_first_bad_line_is_named() {
        let error = read(&[20_000, 39_999]).err().unwrap().to_string();
        assert!(error.replace(',', "").contains("line 20003"), "{error}");
    }
}
