//! The programs whose tables are known, as data.

use eigene_model::genes::ValueKind;

use super::words::is_annotation;

/// How one program lays out its table. Names are compared whatever their case and punctuation, since R rewrites those.
pub(super) struct Producer {
    pub name: &'static str,
    /// Columns that its table always has.
    signature: &'static [&'static str],
    /// Columns of IDs, the best first.
    pub ids: &'static [&'static str],
    pub samples: SampleColumns,
    pub annotations: &'static [&'static str],
    /// A row is no feature if its cell in one of these columns starts so.
    pub rejections: &'static [(&'static str, &'static str)],
    pub kind: ValueKind,
}

/// Where the values of each sample are.
pub(super) enum SampleColumns {
    /// In the columns named so before and after the sample's name: the first pattern that any has.
    Named(&'static [(&'static str, &'static str)]),
    /// In the columns of numbers that describe no feature.
    Rest,
    /// In one column, with a row for each sample and feature.
    Long { sample: &'static str, value: &'static str },
}

const PRODUCERS: &[Producer] = &[
    Producer {
        name: "MaxQuant protein groups",
        signature: &["Protein IDs"],
        ids: &["Protein IDs"],
        samples: SampleColumns::Named(&[
            ("LFQ intensity ", ""),
            ("Reporter intensity corrected ", ""),
            ("Intensity ", ""),
        ]),
        annotations: &["Majority protein IDs", "Protein names", "Gene names"],
        rejections: &[
            ("Reverse", "+"),
            ("Decoy", "+"),
            ("Potential contaminant", "+"),
            ("Contaminant", "+"),
            ("Only identified by site", "+"),
            ("Protein IDs", "REV__"),
        ],
        kind: ValueKind::Intensities,
    },
    Producer {
        name: "a DIA-NN report",
        signature: &["Run", "Protein.Group", "PG.MaxLFQ"],
        ids: &["Protein.Group"],
        samples: SampleColumns::Long { sample: "Run", value: "PG.MaxLFQ" },
        annotations: &["Protein.Names", "Genes"],
        rejections: &[("Decoy", "1"), ("Protein.Group", "cRAP-")],
        kind: ValueKind::Intensities,
    },
    Producer {
        name: "a DIA-NN matrix",
        signature: &["Protein.Group", "Genes"],
        ids: &["Precursor.Id", "Protein.Group"],
        samples: SampleColumns::Rest,
        annotations: &["Protein.Names", "Genes", "First.Protein.Description"],
        rejections: &[("Protein.Group", "cRAP-")],
        kind: ValueKind::Intensities,
    },
    Producer {
        name: "FragPipe proteins",
        signature: &["Protein", "Protein ID"],
        ids: &["Protein ID"],
        samples: SampleColumns::Named(&[("", " MaxLFQ Intensity"), ("", " Intensity")]),
        annotations: &["Entry Name", "Gene", "Description"],
        rejections: &[("Protein", "contam_"), ("Protein", "rev_")],
        kind: ValueKind::Intensities,
    },
    Producer {
        name: "an Olink table",
        signature: &["SampleID", "OlinkID", "NPX"],
        ids: &["OlinkID"],
        samples: SampleColumns::Long { sample: "SampleID", value: "NPX" },
        annotations: &["Assay", "UniProt", "Panel"],
        rejections: &[
            ("SampleID", "CONTROL_SAMPLE"),
            ("SampleType", "CONTROL"),
            ("SampleType", "PLATE_CONTROL"),
            ("SampleType", "NEGATIVE_CONTROL"),
            ("SampleType", "SAMPLE_CONTROL"),
            ("AssayType", "ext_ctrl"),
            ("AssayType", "inc_ctrl"),
            ("AssayType", "amp_ctrl"),
        ],
        kind: ValueKind::Log,
    },
    Producer {
        name: "featureCounts",
        signature: &["Geneid", "Chr", "Start", "End", "Strand", "Length"],
        ids: &["Geneid"],
        samples: SampleColumns::Rest,
        annotations: &["Chr", "Start", "End", "Strand", "Length", "gene_name", "gene_biotype"],
        rejections: &[],
        kind: ValueKind::Counts,
    },
    Producer {
        name: "methylation values from GEO",
        signature: &["ID_REF", "Detection Pval"],
        ids: &["ID_REF"],
        samples: SampleColumns::Rest,
        annotations: &[],
        rejections: &[],
        kind: ValueKind::Proportions,
    },
];

/// A name of the same length, in lower case and with spaces for its punctuation.
fn plain(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_punctuation(), " ").to_ascii_lowercase()
}

/// The names of a table's columns, ready to be searched.
pub(super) struct Header<'a> {
    names: &'a [String],
    plain: Vec<String>,
}

impl<'a> Header<'a> {
    pub fn new(names: &'a [String]) -> Self {
        Self { names, plain: names.iter().map(|name| plain(name)).collect() }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let wanted = plain(name).replace(' ', "");
        self.plain.iter().position(|own| own.bytes().filter(|&byte| byte != b' ').eq(wanted.bytes()))
    }

    pub fn producer(&self) -> Option<&'static Producer> {
        PRODUCERS.iter().find(|producer| producer.signature.iter().all(|name| self.find(name).is_some()))
    }

    /// The columns that fit the first pattern that any fits, each with its sample's name.
    pub fn samples(&self, patterns: &[(&str, &str)]) -> Vec<(usize, String)> {
        for (before, after) in patterns {
            let (before, after) = (plain(before), plain(after));
            let sample = |column: usize| {
                let length = self.plain[column].strip_prefix(&before)?.strip_suffix(&after)?.len();
                Some((column, self.names[column][before.len()..][..length].to_owned()))
            };
            let mut samples: Vec<(usize, String)> = (0..self.names.len()).filter_map(sample).collect();
            let all: Vec<String> = samples.iter().map(|(_, name)| plain(name)).collect();
            samples.retain(|(_, name)| !is_annotation(name) && !is_sum(&plain(name), &all));
            if !samples.is_empty() {
                return samples;
            }
        }
        Vec::new()
    }
}

/// Whether a column sums others or is a part of one: a channel over its experiments (`1` beside `1 A`), an
/// experiment over its channels (`A` beside `L A`), or FragPipe's `A Unique` beside `A`.
fn is_sum(name: &str, all: &[String]) -> bool {
    let is_channel = |word: &str| ["l", "m", "h"].contains(&word) || word.parse::<u8>().is_ok();
    let is_part = [" unique", " total", " razor"]
        .iter()
        .filter_map(|word| name.strip_suffix(word))
        .any(|whole| all.iter().any(|other| other == whole));
    is_part
        || all.iter().filter_map(|other| other.split_once(' ')).any(|(channel, experiment)| {
            is_channel(channel) && (name == channel || name == experiment && channel.parse::<u8>().is_err())
        })
}
