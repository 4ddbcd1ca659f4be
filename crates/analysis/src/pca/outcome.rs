//! What a PCA found.

use eigene_io::SavedModel;
use eigene_linalg::Mat;
use eigene_linalg::genotype::CallCounts;
use eigene_model::{Column, Explained};
use eigene_pca::cohort::{Kinship, Options, Role};
use eigene_pca::matrix::{Identities, Route, Scale};
use eigene_pca::regions::Region;
use eigene_pca::samples::SampleMeasures;
use eigene_pca::{Components, Noise, Preview};

use crate::account::{Account, Choice, Warning};

/// A finished PCA.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// Each sample's name.
    pub samples: Vec<String>,
    /// Samples × PCs.
    pub scores: Mat<f64>,
    /// The decomposition of the fitted samples.
    pub components: Components,
    /// The rest of its spectrum.
    pub noise: Noise,
    /// What places new samples, with the names of the features.
    pub saved: SavedModel,
    /// R, if asked for.
    pub relatedness: Option<Mat<f64>>,
    /// The identities, if asked for.
    pub identities: Option<Identities>,
    /// A part of the matrix, to look at.
    pub preview: Preview,
    /// What is particular to the input.
    pub input: Input,
    /// The sheet's columns over the samples, the one to colour by first.
    pub columns: Vec<SheetColumn>,
    /// What was assumed and left out.
    pub account: Account,
}

/// What is particular to the kind of input.
#[derive(Debug, Clone)]
pub enum Input {
    /// What was done to a matrix's rows, and the route that was taken.
    Matrix(Scale, Route),
    /// What the steps on genotypes found.
    Genotypes(Box<Cohort>),
}

/// A column of a sheet, and how it goes with the PCs.
#[derive(Debug, Clone)]
pub struct SheetColumn {
    /// Its name.
    pub name: String,
    /// Its value for each sample.
    pub values: Column,
    /// How much of each PC it explains.
    pub explained: Vec<Option<Explained>>,
}

/// What the steps on genotypes found.
#[derive(Debug, Clone)]
pub struct Cohort {
    /// The steps that were asked for.
    pub steps: Options,
    /// Each sample's FID and IID.
    pub ids: Vec<[String; 2]>,
    /// What became of each sample.
    pub roles: Vec<Role>,
    /// Each sample's share of missing calls, if that was measured.
    pub missing_rates: Vec<f64>,
    /// The measures by which each sample is checked, if they were taken.
    pub measures: Vec<SampleMeasures>,
    /// The calls at each kept variant, among the fitted samples.
    pub counts: Vec<CallCounts>,
    /// The relatives.
    pub kinship: Kinship,
    /// The regions that dominated a PC.
    pub regions: Vec<NamedRegion>,
}

/// A region that dominated a PC, and what became of it.
#[derive(Debug, Clone)]
pub struct NamedRegion {
    /// The name of its chromosome.
    pub chromosome: String,
    /// The region.
    pub region: Region,
    /// Whether it was left out of the PCA.
    pub removed: bool,
}

/// Ties matter only among the PCs that are more than noise, where they are the exception.
pub(super) fn describe_ties(components: &Components, noise: &Noise, account: &mut Account) {
    if let Some(pc) = components.first_rough() {
        account.note(Choice::RoughPcs(pc));
    }
    let ties = components.near_ties().into_iter().filter(|&pc| pc < noise.significant);
    account.note_named(Warning::NearTies, ties.map(|pc| format!("PC{} with PC{}", pc + 1, pc + 2)));
}
