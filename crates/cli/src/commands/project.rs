//! `eigene project`.

use std::path::PathBuf;

use clap::Args;
use eigene_io::SavedModel;
use eigene_model::scan::LEAST_QUALITY;
use eigene_pca::Correction;

use super::options::{self, Folder, Places, Reading, Samples};
use super::run::Context;
use crate::analysis::Error;
use crate::analysis::project::{Plan, Settings};
use crate::report;

/// Place new samples on the PCs of an earlier run
///
/// Example:
///   eigene project pcs new_people.vcf.gz --out placed
#[derive(Debug, Args)]
#[command(verbatim_doc_comment)]
pub(super) struct Arguments {
    /// The --out folder of `eigene pca`, or the model.eigene in it
    pca_dir: PathBuf,
    /// The new samples: genotypes or a matrix, as the model was
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// Give the plain product with the loadings; samples of the fit then get their own scores back
    #[arg(long, help_heading = "Projection")]
    no_correction: bool,
    /// Leave out variants whose stated imputation r² is lower
    #[arg(long, value_name = "R2", default_value_t = LEAST_QUALITY, value_parser = options::share, help_heading = "Projection")]
    min_quality: f64,
    /// The table has a row for each sample, and is its own sheet
    #[arg(long, help_heading = "Projection")]
    samples_in_rows: bool,
    #[command(flatten)]
    samples: Samples,
    /// The sheet's column to colour the plots by
    #[arg(long, value_name = "COLUMN", help_heading = "Samples")]
    color: Option<String>,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Folder,
}

impl Arguments {
    pub fn run(&self, context: &Context) -> Result<(), Error> {
        let correction = if self.no_correction { Correction::None } else { Correction::Full };
        let settings = Settings {
            model: self.pca_dir.clone(),
            inputs: self.input.clone(),
            samples_in_rows: self.samples_in_rows,
            reading: self.reading.resolve(context),
            genotype_reading: self.places.genotype_reading(),
            selection: self.samples.selection(&self.places),
            sheets: self.samples.sheets(),
            plan: Plan {
                codes: self.reading.codes(),
                correction,
                least_quality: self.min_quality,
                color: self.color.clone(),
            },
        };
        let run = context.start(
            "project",
            &self.output.out,
            [vec![SavedModel::file_in(&self.pca_dir)], self.input.clone(), self.samples.files(&self.places)].concat(),
        )?;
        let outcome = settings.run(context.resources())?;
        outcome.save(&run.out)?;
        run.conclude(&report::project::report(&outcome, correction), &outcome.account, self.output.png)
    }
}
