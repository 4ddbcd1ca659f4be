//! Linear models with R's formulas, for one response, every gene or every variant.
//!
//! A [`Frame`] and a [`Formula`] make a [`Design`]; a design makes a [`Fit`]; a fit tests
//! [`Contrast`]s. The same designs and contrasts serve [`genes`] and [`scan`].
//!
//! ```
//! use eigene_model::{Column, Contrast, Design, Fit, Frame};
//!
//! let frame = Frame::new([
//!     ("level", Column::from(vec![4.0, 4.4, 3.6, 8.0, 8.8, 7.2])),
//!     ("group", Column::factor(["control", "control", "control", "drug", "drug", "drug"])),
//! ])?;
//! let fit = Fit::new(Design::new(&"log2(level) ~ group".parse()?, &frame, &Default::default())?)?;
//! let contrast = &Contrast::parse("group[drug] - group[control]", fit.spec())?[0];
//! let result = fit.test(contrast, Default::default())?;
//! assert!((result.fold_change.unwrap().estimate - 2.0).abs() < 1e-12);
//! # Ok::<(), eigene_model::Error>(())
//! ```

mod adjust;
mod association;
mod codes;
mod contrast;
mod cross_table;
mod cursor;
mod design;
pub mod distribution;
mod error;
mod estimate;
mod fit;
mod formula;
mod frame;
pub mod genes;
mod glm;
mod hardy_weinberg;
mod irls;
pub mod names;
mod p_value;
mod quantile;
pub mod scan;
mod ttest;

pub use adjust::Adjustment;
pub use association::Explained;
pub use codes::{Blanked, Codes};
pub use contrast::{Comparison, Contrast, Family};
pub use cross_table::CrossTable;
pub use design::{Coding, Design, DesignOptions, DesignSpec, Reading, Term, Variable};
pub use eigene_linalg::{self as linalg, Mat, MatRef, RowMatrix};
pub use error::{Error, Pointed};
pub use estimate::{Alpha, Estimate, FTest, FoldChange};
pub use fit::{
    AliasedColumn, AnovaRow, AnovaType, Diagnostics, Errors, Fit, Inflation, MatrixForm, ModelComparison,
    PairAdjustment, Prediction, Spread,
};
pub use formula::Formula;
pub use frame::{Column, Factor, Frame};
pub use glm::{Glm, GlmFamily};
pub use hardy_weinberg::HardyWeinberg;
pub use p_value::PValue;
pub use quantile::{normal_scores, order, quantile, uniform_band};
pub use ttest::{GroupSummary, TTest, TTestKind};
