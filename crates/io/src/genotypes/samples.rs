//! The samples of a genotype file, and the `.fam`, `.psam` and `.sample` files that list them.

use std::path::Path;

use eigene_linalg::genotype::Sex;
use foldhash::{HashSet, HashSetExt};

use crate::error::{Error, excerpt};
use crate::matching::SampleNames;
use crate::table::{Table, TableOptions};
use crate::text::{numbered_lines, read_text};

/// The samples of a genotype file.
#[derive(Debug, Clone)]
pub struct Samples {
    origin: String,
    /// Each sample's IID.
    pub ids: Vec<String>,
    /// Each sample's FID, if the file has them.
    pub families: Option<Vec<String>>,
    /// Each sample's sex, where that is known.
    pub sexes: Vec<Option<Sex>>,
    names: SampleNames,
    /// Phenotypes and the like, with an empty cell where one is missing.
    columns: Vec<(String, Vec<String>)>,
    /// Those of them that a `.sample` file declares to be discrete.
    discrete: Vec<String>,
}

/// The IDs, with the SID added to those that repeat, and then every ID with its SID.
fn with_sample_ids(ids: &[String], sample_ids: &[String]) -> [Vec<String>; 2] {
    let mut seen = HashSet::default();
    let repeated: HashSet<&String> = ids.iter().filter(|id| !seen.insert(*id)).collect();
    let full: Vec<String> = ids.iter().zip(sample_ids).map(|(id, sample_id)| format!("{id}_{sample_id}")).collect();
    let short = ids.iter().zip(&full).map(|(id, full)| if repeated.contains(id) { full } else { id });
    [short.cloned().collect(), full]
}

impl Samples {
    /// Samples with these distinct IDs, of no known family or sex.
    pub fn named(ids: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, Error> {
        Self::new(Path::new("the genotypes"), ids.into_iter().map(Into::into).collect(), None)
    }

    pub(super) fn new(origin: &Path, ids: Vec<String>, families: Option<Vec<String>>) -> Result<Self, Error> {
        let repeated = |names: &[String]| {
            let mut seen = HashSet::with_capacity(names.len());
            names.iter().find(|name| !seen.insert(*name)).map(|name| excerpt(name))
        };
        let full: Vec<String> =
            families.iter().flatten().zip(&ids).map(|(family, id)| format!("{family}_{id}")).collect();
        let names = match repeated(&ids) {
            _ if ids.is_empty() => return Err(Error::content(origin.display(), "the file holds no samples")),
            None => SampleNames { names: ids.clone(), aliases: full, by_family: false },
            Some(_) if !full.is_empty() && repeated(&full).is_none() => {
                SampleNames { names: full, aliases: Vec::new(), by_family: true }
            }
            Some(id) => return Err(Error::content(origin.display(), format!("sample {id} is listed twice"))),
        };
        Ok(Self {
            origin: origin.display().to_string(),
            sexes: vec![None; ids.len()],
            ids,
            families,
            names,
            columns: Vec::new(),
            discrete: Vec::new(),
        })
    }

    /// Reads a `.fam`, a `.psam` or an Oxford `.sample` file.
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let text = read_text(path, usize::MAX)?;
        let mut lines = numbered_lines(&text)
            .filter(|(_, line)| !line.starts_with('#') || line.starts_with("#FID") || line.starts_with("#IID"))
            .peekable();
        // Tabs, where they separate all the cells, let an ID hold spaces.
        let first = lines.peek().map_or("", |(_, line)| line);
        let by_tabs = first.trim_end().split('\t').count() >= 6 || first.starts_with('#') && !first.contains(' ');
        let split = |line| {
            if by_tabs && str::contains(line, '\t') {
                str::split(line, '\t').map(str::trim).collect()
            } else {
                line.split_ascii_whitespace().collect::<Vec<_>>()
            }
        };
        let mut discrete = Vec::new();
        let header: Vec<&str> = if path.extension().is_some_and(|ending| ending == "sample") {
            let mut header = lines.next().map(|(_, line)| split(line)).unwrap_or_default();
            let ids: &[&str] = if header.get(1) == Some(&"ID_2") { &["FID", "IID"] } else { &["IID"] };
            header.iter_mut().zip(ids).for_each(|(name, id)| *name = id);
            let types = lines.next().map(|(_, line)| split(line)).unwrap_or_default();
            let declared =
                header.iter().zip(types).filter(|(name, kind)| *kind == "D" && !name.eq_ignore_ascii_case("sex"));
            discrete.extend(declared.map(|(name, _)| name.to_string()));
            header
        } else if first.starts_with('#') {
            lines.next().map(|(_, line)| split(&line[1..])).unwrap_or_default()
        } else {
            ["FID", "IID", "PAT", "MAT", "sex", "phenotype"][..split(first).len().clamp(5, 6)].to_vec()
        };
        let mut columns: Vec<(String, Vec<String>)> = header.iter().map(|&name| (name.into(), Vec::new())).collect();
        for (number, line) in lines {
            let mut cells = split(line);
            if cells.len() > header.len() {
                cells.retain(|cell| !cell.is_empty());
            }
            if cells.len() < header.len() {
                return Err(Error::at_line(
                    path.display(),
                    number,
                    format!("a sample needs {} cells, but this has {}", header.len(), cells.len()),
                ));
            }
            columns
                .iter_mut()
                .zip(cells)
                .filter(|((name, _), _)| !matches!(name.as_str(), "PAT" | "MAT"))
                .for_each(|((_, column), cell)| column.push(cell.into()));
        }
        let mut take =
            |wanted: &str| columns.iter().position(|(name, _)| name == wanted).map(|place| columns.remove(place).1);
        let ids = take("IID").unwrap_or_default();
        let families = take("FID");
        let mut samples = match take("SID") {
            Some(sample_ids) => {
                let [short, full] = with_sample_ids(&ids, &sample_ids);
                let mut samples = Self::new(path, short, families)?;
                samples.names.aliases = full;
                samples
            }
            None => Self::new(path, ids, families)?,
        };
        samples.discrete = discrete;
        columns.retain(|(name, _)| !matches!(name.as_str(), "PAT" | "MAT" | "missing"));
        for (name, cells) in &mut columns {
            if name.eq_ignore_ascii_case("sex") {
                samples.sexes = cells.iter().map(|cell| Sex::of_cell(cell)).collect();
                for (cell, sex) in cells.iter_mut().zip(&samples.sexes) {
                    *cell = match sex {
                        Some(Sex::Male) => "1".into(),
                        Some(Sex::Female) => "2".into(),
                        None => String::new(),
                    };
                }
                continue;
            }
            // PLINK's 0 is missing only among the codes of controls and cases.
            let is_coded = path.extension().is_none_or(|ending| ending != "sample")
                && name.to_lowercase().starts_with("pheno")
                && cells.iter().any(|cell| cell == "2")
                && cells.iter().all(|cell| matches!(cell.as_str(), "0" | "1" | "2" | "-9" | "NA"));
            cells
                .iter_mut()
                .filter(|cell| matches!(cell.as_str(), "-9" | "NONE") || is_coded && *cell == "0")
                .for_each(String::clear);
        }
        samples.columns = columns;
        Ok(samples)
    }

    /// The first of `others`, which name the same samples in the same order, that is the name of a different one here.
    pub(super) fn first_contradiction<'a>(&self, others: &'a [String]) -> Option<&'a String> {
        let known: HashSet<&String> = self.ids.iter().chain(&self.names.names).chain(&self.names.aliases).collect();
        let agrees = |sample: usize, name: &String| {
            [&self.ids, &self.names.names, &self.names.aliases].iter().any(|names| names.get(sample) == Some(name))
        };
        others
            .iter()
            .enumerate()
            .find(|&(sample, name)| known.contains(name) && !agrees(sample, name))
            .map(|(_, name)| name)
    }

    /// The number of samples.
    pub fn count(&self) -> usize {
        self.ids.len()
    }

    /// One distinct name for each: its IID, or `FID_IID` if IIDs repeat.
    pub fn names(&self) -> &SampleNames {
        &self.names
    }

    /// Gives the samples the names that they have in `other`, if that has their own as its aliases. A VCF that PLINK
    /// wrote has `FID_IID` for the IID of the `.fam`.
    pub fn adopt_names(&mut self, other: &SampleNames) {
        let places = other.places_of(&self.names);
        let adopted = self.names.names.iter().zip(places).map(|(own, place)| match place {
            Some(place) if other.aliases.get(place) == Some(own) => other.names[place].clone(),
            _ => own.clone(),
        });
        let adopted: Vec<String> = adopted.collect();
        if adopted != self.names.names && adopted.iter().collect::<HashSet<_>>().len() == adopted.len() {
            self.names.aliases = std::mem::replace(&mut self.names.names, adopted);
        }
    }

    /// The file's own columns as a sheet with a row for each sample. In a `.fam` they are `sex`, which is
    /// 1 for males and 2 for females, and `phenotype`, which also answers to `PHENO1`.
    pub fn sheet(&self) -> Result<Table, Error> {
        let mut columns = vec![("IID".to_owned(), self.names.names.iter().collect::<Vec<_>>())];
        for (name, cells) in &self.columns {
            let aliases: &[&str] = match name.as_str() {
                "phenotype" => &["PHENO1", "pheno"],
                "PHENO1" => &["phenotype", "pheno"],
                _ => &[],
            };
            columns
                .extend([name.as_str()].iter().chain(aliases).map(|&name| (name.to_owned(), cells.iter().collect())));
        }
        let mut sheet = Table::from_columns(&self.origin, &columns, &TableOptions::default())?;
        for name in &self.discrete {
            sheet.declare_factor(name, Vec::new());
        }
        Ok(sheet)
    }
}
