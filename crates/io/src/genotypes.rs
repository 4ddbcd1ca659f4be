//! Genotype files of every format, as one stream.

mod bcf;
mod bed;
mod bgen;
mod bytes;
mod chromosomes;
mod codes;
mod doubled;
mod foreign;
mod hapmap;
mod joined;
mod notes;
mod parsed;
mod pgen;
mod samples;
mod site;
mod site_list;
mod store;
mod variants;
mod vcf;

use std::io::Read;
use std::path::{Path, PathBuf};

pub use chromosomes::ploidy_of_name;
use doubled::Doubled;
use eigene_linalg::Resources;
use eigene_linalg::genotype::GenotypeSource;
use joined::Joined;
pub use notes::GenotypeNotes;
pub use parsed::ONE_COPY;
pub use samples::Samples;
use store::Store;
pub use variants::{Variant, Variants, bare_chromosome};

use crate::error::Error;

/// The endings of main files, in the order in which a prefix is tried.
const ENDINGS: [&str; 11] =
    [".bed", ".pgen", ".bgen", ".bcf", ".vcf", ".vcf.gz", ".vcf.bgz", ".vcf.zst", ".hmp.txt", ".hmp.txt.gz", ".hmp"];

/// What an analysis needs of its genotypes.
#[derive(Clone, Copy)]
pub struct GenotypeOptions<'a> {
    /// Whether to keep dosages. Without them, there are only the calls.
    pub dosages: bool,
    /// Whether the calls will be read many times, so that compressed ones are worth decoding once.
    pub many_passes: bool,
    /// What has been parsed is kept in half of this memory, and the rest in a temporary file.
    pub resources: Resources<'a>,
    /// The `.sample` file of BGEN files, where its name does not follow from theirs.
    pub sample_file: Option<&'a Path>,
    /// What a call such as `./1` is. By default it is missing, and a record with many is an error.
    pub half_calls: Option<HalfCalls>,
}

/// What a call with one of its two alleles absent is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HalfCalls {
    /// A missing call.
    Missing,
    /// A call whose absent allele is not the counted one.
    Reference,
}

impl Default for GenotypeOptions<'_> {
    /// Dosages are kept, as a scan and a projection need.
    fn default() -> Self {
        Self { dosages: true, many_passes: false, resources: Resources::default(), sample_file: None, half_calls: None }
    }
}

/// The samples, variants and calls of one file, or of several with the same samples.
///
/// A site with several alternative alleles gives one variant for each.
pub struct Genotypes {
    /// The samples.
    pub samples: Samples,
    /// The variants.
    pub variants: Variants,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    /// What reading found.
    pub notes: GenotypeNotes,
    /// Whether a file holds dosages, whether or not they are kept.
    pub holds_dosages: bool,
    calls: Box<dyn GenotypeSource + Send>,
}

impl Genotypes {
    /// The main file that `path` names, by itself, by a companion or by its prefix, if it names genotypes.
    pub fn main_file(path: &Path) -> Option<PathBuf> {
        let name = path.to_string_lossy();
        let companions =
            [(".bim", ".bed"), (".fam", ".bed"), (".pvar", ".pgen"), (".pvar.zst", ".pgen"), (".psam", ".pgen")];
        if ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
            Some(path.into())
        } else if let Some(main) =
            companions.iter().find_map(|(ending, main)| Some(format!("{}{main}", name.strip_suffix(ending)?)))
        {
            Some(main.into())
        } else {
            let by_prefix =
                ENDINGS.iter().map(|ending| with_ending(path, ending)).find(|main| !path.is_file() && main.is_file());
            by_prefix.or_else(|| foreign::advice(path).map(|_| path.into()))
        }
    }

    /// Opens `.bed`, `.pgen`, `.bgen`, `.vcf`, `.bcf` or `.hmp.txt` files, such as one for each chromosome.
    pub fn open(paths: &[PathBuf], options: GenotypeOptions) -> Result<Self, Error> {
        let memory = options.resources.memory / paths.len().max(1);
        let options = GenotypeOptions { resources: Resources { memory, ..options.resources }, ..options };
        let (mut files, mut parts) = (paths.iter().map(|path| Self::open_one(path, options)), Vec::new());
        let mut whole = files.next().unwrap_or_else(|| Err(Error::content("the genotypes", "no file was given")))?;
        for file in files {
            let file = file?;
            if file.samples.names().names != whole.samples.names().names {
                return Err(Error::content(
                    file.files[0].display(),
                    format!("its samples are not those of {}, in the same order", whole.files[0].display()),
                ));
            } else if whole.files.contains(&file.files[0]) {
                return Err(Error::content(file.files[0].display(), "the file is named twice"));
            }
            whole.variants.append(&file.variants);
            whole.files.extend(file.files);
            whole.notes.add(file.notes);
            whole.holds_dosages |= file.holds_dosages;
            parts.push(file.calls);
        }
        if !parts.is_empty() {
            parts.insert(0, whole.calls);
            whole.calls = Box::new(Joined(parts));
        }
        Ok(whole)
    }

    fn open_one(path: &Path, options: GenotypeOptions) -> Result<Self, Error> {
        let path = &Self::main_file(path).unwrap_or_else(|| path.into());
        if let Some(advice) = foreign::advice(path) {
            return Err(Error::content(path.display(), advice));
        }
        let mut start = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(20).read_to_end(&mut start))
            .map_err(Error::reading(path))?;
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        let mut genotypes = match (&start[..], ending.to_str()) {
            ([0x6c, 0x1b, 0 | 1, ..], _) | (_, Some("bed")) => return bed::open(path),
            (_, Some("pgen")) => pgen::open(path, options)?,
            (_, Some("bgen")) => bgen::open(path, options)?,
            _ => return vcf::open(path, options),
        };
        if options.many_passes {
            genotypes.calls = Box::new(Store::in_front_of(genotypes.calls, options.resources)?);
        }
        Ok(genotypes)
    }

    fn new(
        files: Vec<PathBuf>,
        samples: Samples,
        variants: Variants,
        calls: impl GenotypeSource + Send + 'static,
    ) -> Result<Self, Error> {
        if variants.is_empty() {
            return Err(Error::content(
                files[0].display(),
                "the file holds no variants, or none that passed their FILTER",
            ));
        }
        Ok(Self {
            samples,
            variants,
            files,
            notes: GenotypeNotes::default(),
            holds_dosages: false,
            calls: Box::new(calls),
        })
    }

    /// Genotypes from any source, which must have a column for each sample and a row for each variant.
    pub fn from_source(
        source: impl GenotypeSource + Send + 'static,
        samples: Samples,
        variants: Variants,
    ) -> Result<Self, Error> {
        if source.samples() != samples.count() || source.variants() != variants.len() {
            let problem = format!(
                "the source has {} samples and {} variants, but {} and {} are named",
                source.samples(),
                source.variants(),
                samples.count(),
                variants.len()
            );
            return Err(Error::content("the genotypes", problem));
        }
        let holds_dosages = source.has_dosages();
        Ok(Self {
            samples,
            variants,
            files: Vec::new(),
            notes: GenotypeNotes::default(),
            holds_dosages,
            calls: Box::new(source),
        })
    }

    /// The same, with the dosages of some samples doubled at some rising variants.
    pub fn with_doubled(self, variants: Vec<usize>, samples: Vec<usize>) -> Self {
        Self { calls: Box::new(Doubled { source: self.calls, variants, samples }), ..self }
    }

    /// The calls and dosages.
    pub fn source(&self) -> &dyn GenotypeSource {
        &*self.calls
    }
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
