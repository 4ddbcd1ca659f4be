//! The saved PCA model.

use std::path::Path;

use eigene_linalg::MatRef;
use eigene_model::genes::{Reference, ValueKind};
use eigene_pca::{Model, Scaling};
use serde::{Deserialize, Serialize};

use super::{Container, Streamed, VariantV1};
use crate::error::Error;
use crate::genotypes::Variants;

const CONTAINER: Container = Container { magic: b"EIGENEPC", version: 1, what: "PCA model" };

/// All that is needed to place new samples. It names no sample.
#[derive(Debug, Clone, PartialEq)]
pub struct SavedModel {
    /// The loadings and scalings.
    pub model: Model,
    /// What their rows are.
    pub features: Features,
    /// Each PC's share of the variance.
    pub variance_explained: Vec<f64>,
}

/// The rows of a model.
#[derive(Debug, Clone, PartialEq)]
pub enum Features {
    /// Variants.
    Variants(Variants),
    /// Rows of a matrix.
    Rows {
        /// Their IDs.
        ids: Vec<String>,
        /// What new values must be, so that they get the same transformation.
        kind: ValueKind,
        /// For counts, what new samples are normalised against.
        reference: Option<Reference>,
    },
}

#[derive(Serialize, Deserialize)]
struct ModelV1<V = Vec<VariantV1>, S = Vec<[f64; 2]>, L = Vec<f64>> {
    features: FeaturesV1<V>,
    scalings: S,
    /// One PC after another.
    loadings: L,
    shrinkage: Vec<f64>,
    variance_explained: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
enum FeaturesV1<V> {
    Variants(V),
    Rows { ids: Vec<String>, kind: String, reference: Option<(Vec<f64>, f64)> },
}

impl SavedModel {
    /// Its name in the folder of a PCA.
    pub const FILE: &str = "model.eigene";

    /// Writes the contents of its file.
    pub fn write(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
        let (Model { scalings, loadings, .. }, rows) = (&self.model, self.model.loadings.nrows());
        CONTAINER.write(
            out,
            &ModelV1 {
                features: match &self.features {
                    Features::Variants(variants) => FeaturesV1::Variants(VariantV1::all(variants)),
                    Features::Rows { ids, kind, reference } => FeaturesV1::Rows {
                        ids: ids.clone(),
                        kind: kind.name().into(),
                        reference: reference.clone().map(|own| (own.counts, own.divisor)),
                    },
                },
                scalings: Streamed(scalings.len(), || scalings.iter().map(|own| [own.centre, own.factor])),
                loadings: Streamed(rows * loadings.ncols(), || {
                    (0..loadings.ncols()).flat_map(|pc| loadings.col_as_slice(pc))
                }),
                shrinkage: self.model.shrinkage.clone(),
                variance_explained: self.variance_explained.clone(),
            },
        )
    }

    /// The file that `path` names: itself, or the one in a PCA's folder.
    pub fn file_in(path: &Path) -> std::path::PathBuf {
        if path.is_dir() { path.join(Self::FILE) } else { path.into() }
    }

    /// Reads the file, or the one in a PCA's folder.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let path = &Self::file_in(path);
        let ModelV1 { features, scalings, loadings, shrinkage, variance_explained } =
            CONTAINER.open::<ModelV1>(path)?;
        let (rows, features) = match features {
            FeaturesV1::Variants(variants) => (variants.len(), Features::Variants(VariantV1::table(&variants))),
            FeaturesV1::Rows { ids, kind, reference } => {
                let fits = |_: &ValueKind| reference.as_ref().is_none_or(|(counts, _)| counts.len() == ids.len());
                let kind = ValueKind::ALL
                    .into_iter()
                    .find(|known| known.name() == kind)
                    .filter(fits)
                    .ok_or_else(|| CONTAINER.damaged(path))?;
                (
                    ids.len(),
                    Features::Rows {
                        ids,
                        kind,
                        reference: reference.map(|(counts, divisor)| Reference { counts, divisor }),
                    },
                )
            }
        };
        if scalings.len() != rows
            || loadings.len() != rows * shrinkage.len()
            || variance_explained.len() != shrinkage.len()
        {
            return Err(CONTAINER.damaged(path));
        }
        let loadings = MatRef::from_column_major_slice(&loadings, rows, shrinkage.len()).to_owned().into();
        let scalings = scalings.into_iter().map(|[centre, factor]| Scaling { centre, factor }).collect();
        Ok(Self { model: Model { scalings, loadings, shrinkage }, features, variance_explained })
    }
}
