//! The same linear model for every row of a matrix, with limma's statistics.
//!
//! [`Prepared`] puts the values on a log scale. [`GeneFits`] fits each gene exactly, on its own
//! samples and weights. [`GeneFits::test`] then shares information on the variances between genes.
//!
//! ```
//! use eigene_model::genes::{GeneFits, Hypotheses, Normalization, Prepared, ValueKind};
//! use eigene_model::{Column, Contrast, Design, Frame, RowMatrix};
//!
//! let sheet = Frame::new([("group", Column::factor(["a", "a", "a", "b", "b", "b"]))])?;
//! let design = Design::new(&"~ group".parse()?, &sheet, &Default::default())?;
//! let noise = |gene: usize, sample: usize| ((7 * gene + sample * sample) as f64).sin();
//! let logs = RowMatrix::from_fn(50, 6, |gene, sample| noise(gene, sample) + if gene == 9 && sample > 2 { 8.0 } else { 0.0 });
//!
//! let prepared = Prepared::new(logs, ValueKind::Log, Normalization::None, Some(&design))?;
//! let hypotheses = Hypotheses { contrasts: Contrast::last_main_effect(design.spec())?, joint: Vec::new() };
//! let tests = GeneFits::new(&prepared, &design, &hypotheses, None)?.test(&Default::default())?;
//! assert_eq!(tests.contrasts[0].ranking[0], 9);
//! # Ok::<(), eigene_model::Error>(())
//! ```

mod correlation;
mod counts;
mod fits;
mod kind;
mod lowess;
mod normalize;
mod odds;
mod prepare;
mod prior;
mod robust;
mod solver;
mod survey;
mod testing;
mod voom;

pub use counts::{Libraries, Reference};
pub use fits::{GeneFits, Hypotheses};
pub use kind::ValueKind;
pub use lowess::Curve;
pub use normalize::Normalization;
pub use prepare::{Prepared, SetAside};
pub use prior::Prior;
pub use survey::Survey;
pub use testing::{ContrastTable, GeneTest, GeneTests, JointTable, JointTest, Moderation, TestOptions, Untested};
pub use voom::MeanVariance;
