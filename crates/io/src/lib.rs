//! Every file that eigene reads or writes, and the matching of samples and variants between them.
//!
//! A [`Table`] is any delimited text, workbook, Parquet or Arrow file, or a polars `DataFrame`. It
//! gives a model its [`Frame`](eigene_model::Frame), or becomes a [`Matrix`]. [`Genotypes`] opens any
//! genotype format as one stream. Results go through an [`OutputDir`], whole or not at all.
//!
//! ```
//! use eigene_io::{Table, TableOptions};
//!
//! let text = "Exported from the bench\n\ndose;signal\nlow;1,5\nhigh;2,25\n";
//! let table = Table::from_text("example", text.into(), &TableOptions::default())?;
//! let frame = table.frame(&[0, 1], &[])?;
//! assert_eq!(**frame.numbers("signal")?, [1.5, 2.25]);
//! # Ok::<(), eigene_io::Error>(())
//! ```

mod error;
mod genotypes;
mod harmonize;
mod lists;
mod matching;
mod matrix;
pub mod output;
mod saved;
mod shared_file;
mod table;
mod text;

pub use error::{Error, Remedy};
pub use genotypes::{
    GenotypeNotes, GenotypeOptions, Genotypes, HalfCalls, ONE_COPY, Samples, Variant, Variants, bare_chromosome,
    ploidy_of_name,
};
pub use harmonize::{Harmonized, MatchedBy};
pub use lists::{Interval, read_intervals, read_list, read_sample_list, read_transcript_genes};
pub use matching::{Matching, NameRule, SampleNames};
pub use matrix::{Annotation, Matrix, MatrixFile, MatrixNotes};
pub use output::OutputDir;
pub use saved::{
    Contents, Extent, Features, MEASURES_STEM, PairTable, Partition, Relatives, SavedModel, SavedNull, SavedPcs,
    Scores, Shard, ShardTrait, measure_table, pc_names, read_measures,
};
pub use table::{Decimal, Table, TableOptions};
// Their types are in this interface, so a user gets them at the versions that match.
pub use {eigene_linalg as linalg, eigene_model as model, eigene_pca as pca, polars};
