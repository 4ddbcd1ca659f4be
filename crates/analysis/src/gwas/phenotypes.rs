//! The traits and covariates of a scan, from its sheets.

use eigene_io::Genotypes;
use eigene_linalg::Mat;
use eigene_model::scan::{Trait, TraitOptions};
use eigene_model::{Design, Frame};

use super::Settings;
use crate::estimates::describe_variables;
use crate::sheets::Sheets;
use crate::{Account, Error, Kind, SheetOptions, refuse};

/// The samples that the sheets list, with a row of covariates and a value of each trait for each.
pub(super) struct Phenotypes {
    pub samples: Vec<usize>,
    pub covariates: Mat<f64>,
    pub traits: Vec<Trait>,
}

impl Settings {
    pub(super) fn read_sheets(
        &self,
        genotypes: &Genotypes,
        chosen: &[usize],
        account: &mut Account,
    ) -> Result<Phenotypes, Error> {
        let options = SheetOptions {
            paths: self.sheets.paths.iter().chain(&self.traits).cloned().collect(),
            ..self.sheets.clone()
        };
        let sheets = Sheets::open(
            &options,
            Some(genotypes.samples.sheet()?),
            genotypes.samples.names(),
            &self.reading,
            account,
        )?;
        let samples = sheets.described(chosen, false, account)?;
        let mut clean = |frame: Frame| {
            let (frame, changed) = self.minus_nine.apply(&frame)?;
            account.note_named(Kind::Choice, changed, |_| "-9 is read as missing in".into());
            Ok::<_, Error>(frame)
        };
        let frame = clean(sheets.frame_for(&self.formula, &self.design, &samples)?)?;
        let options = TraitOptions { trait_type: self.trait_type, references: self.design.references.clone() };
        let traits: Vec<Trait> = match self.traits {
            Some(_) => clean(sheets.frame(&sheets.columns_of_last(), &[], &samples)?)?
                .columns()
                .map(|(name, column)| Trait::from_column(name, column, &options))
                .collect::<Result<_, _>>()?,
            None => self
                .formula
                .each_response()
                .iter()
                .map(|own| Trait::from_formula(own, &frame, &options))
                .collect::<Result<_, _>>()?,
        };
        if traits.is_empty() {
            refuse!("the table of traits has no column beside the IDs");
        }

        // A `.` must not make covariates of the traits, and a trait's reference is no concern of the design.
        let is_trait = |name: &str| traits.iter().any(|own| own.name.eq_ignore_ascii_case(name));
        let inputs = self.formula.response_columns();
        let others = frame
            .columns()
            .filter(|(name, _)| !is_trait(name) && !inputs.iter().any(|input| input.eq_ignore_ascii_case(name)));
        let without_traits = Frame::new(others.map(|(name, column)| (name, column.clone())))?
            .with_row_names((0..samples.len()).map(|row| frame.row_name(row)).collect())?;
        let (formula, mut design) = (self.formula.without_response(), self.design.clone());
        design.references.retain(|(name, _)| !is_trait(name));
        design.factors.retain(|name| !is_trait(name));
        let design = Design::new(
            &formula,
            if formula.columns(without_traits.names()).is_ok() { &without_traits } else { &frame },
            &design,
        )?;
        design.refuse_ambiguous_codes()?;
        if design.offset().is_some() {
            refuse!("a scan takes no offset; subtract it from the trait, as in I(y - x) ~ 1");
        } else if let Some(name) = design.spec().inputs().iter().find(|name| is_trait(name)) {
            refuse!("`{name}` is a trait, so it cannot also be a covariate");
        }
        describe_variables(&design, account);
        account.set_aside(design.incomplete_rows(), "sample", "with a missing covariate");
        let (x, mut covariates) =
            (design.matrix(), Mat::full(samples.len(), design.spec().column_names().len(), f64::NAN));
        design.rows().iter().zip(x.row_iter()).for_each(|(&row, values)| covariates.row_mut(row).copy_from(values));
        Ok(Phenotypes { samples, covariates, traits })
    }
}
