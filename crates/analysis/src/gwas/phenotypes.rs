//! The traits and covariates of a scan, from its sheets.

use std::collections::HashSet;

use eigene_io::output::significant;
use eigene_linalg::Mat;
use eigene_model::names::list;
use eigene_model::scan::{MinusNine, Trait, TraitKind, TraitOptions, lone_values};
use eigene_model::{Blanked, Codes, Column, Design, Frame};

use super::plan::{LoneValues, Plan};
use crate::account::{Account, Choice, Reason, Unit};
use crate::error::{Error, refuse};
use crate::estimates::describe_variables;
use crate::study::Sheet;

/// The samples that the sheets list, with a row of covariates and a value of each trait for each.
pub(crate) struct Described {
    pub samples: Vec<usize>,
    pub covariates: Mat<f64>,
    /// The columns that the covariates are made from.
    pub inputs: Vec<String>,
    pub traits: Vec<Trait>,
}

impl Described {
    pub fn read(sheet: &Sheet, plan: &Plan, account: &mut Account) -> Result<Self, Error> {
        let mut samples: Vec<usize> = (0..sheet.samples().len()).collect();
        sheet.retain_listed(&mut samples, account);
        let mut frame = sheet.frame_for(&plan.formula, &plan.design)?.select(&samples);
        let mut cleaner = Cleaner::default();
        for (name, column) in frame.columns_mut() {
            cleaner.clean(plan, name, column)?;
        }

        let options = TraitOptions { trait_type: plan.trait_type, references: plan.design.references.clone() };
        let mut traits = Vec::new();
        if let Some(columns) = sheet.trait_columns() {
            for (name, column) in sheet.frame(&columns, &[])?.into_columns() {
                let mut column = column.select(samples.iter().copied().map(Some));
                cleaner.clean(plan, &name, &mut column)?;
                traits.push(Trait::from_column(&name, &column, &options)?);
            }
        }
        account.note_named(Choice::MinusNineIsMissing, cleaner.with_minus_nine);
        account.note_named(Choice::CodesAreMissing, cleaner.blanked);
        for formula in plan.formula.each_response() {
            traits.push(Trait::from_formula(&formula, &frame, &options)?);
        }
        if traits.is_empty() {
            refuse!("the table of traits has no column beside the IDs");
        }

        if !plan.rank_normalize && plan.lone_values != LoneValues::Keep {
            for scanned in traits.iter_mut().filter(|scanned| scanned.kind == TraitKind::Quantitative) {
                settle_lone_values(scanned, plan.lone_values, &frame, account)?;
            }
        }

        let design = design(plan, &frame, &traits)?;
        describe_variables(&design, account);
        account.set_aside(design.incomplete_rows(), Unit::Sample, Reason::MissingCovariate);
        let complete = design.matrix();
        let mut covariates = Mat::full(samples.len(), complete.ncols(), f64::NAN);
        for (&row, values) in design.rows().iter().zip(complete.row_iter()) {
            covariates.row_mut(row).copy_from(values);
        }
        Ok(Self { samples, covariates, inputs: design.spec().inputs().to_vec(), traits })
    }
}

fn settle_lone_values(
    scanned: &mut Trait,
    rule: LoneValues,
    frame: &Frame,
    account: &mut Account,
) -> Result<(), Error> {
    let lone = lone_values(&scanned.values);
    let mut labels = Vec::new();
    for &row in &lone {
        let value = std::mem::replace(&mut scanned.values[row], f64::NAN);
        labels.push(format!("{} ({})", frame.row_name(row), significant(value, 6)));
    }
    if rule == LoneValues::Ask && !lone.is_empty() {
        let [least, greatest] = scanned.range().map(|value| significant(value, 4));
        refuse!(
            "`{}` runs from {least} to {greatest} but for {}, which would swamp the rest; mend that, or give --lone-values missing or --lone-values keep",
            scanned.name,
            list(labels)
        );
    }
    account.set_aside_named(labels, Unit::Sample, Reason::LoneValue(scanned.name.clone()));
    Ok(())
}

/// The columns in which codes were made missing.
#[derive(Default)]
struct Cleaner {
    with_minus_nine: Vec<String>,
    blanked: Vec<Blanked>,
}

impl Cleaner {
    fn clean(&mut self, plan: &Plan, name: &str, column: &mut Column) -> Result<(), Error> {
        let minus_nine = match (plan.minus_nine, plan.codes) {
            (MinusNine::Judge, Codes::Value) => MinusNine::Value,
            (chosen, _) => chosen,
        };
        // Other codes go first, since −9 is judged by the values that remain.
        self.blanked.extend(plan.codes.apply(name, column, &[-9.0])?);
        if minus_nine.apply(name, column)? {
            self.with_minus_nine.push(name.into());
        }
        Ok(())
    }
}

/// The design of the covariates.
fn design(plan: &Plan, frame: &Frame, traits: &[Trait]) -> Result<Design, Error> {
    let trait_names: HashSet<String> = traits.iter().map(|scanned| scanned.name.to_lowercase()).collect();
    let is_trait = |name: &str| trait_names.contains(&name.to_lowercase());

    // A `.` must not make covariates of the traits, and a trait's reference is no concern of the design.
    let responses = plan.formula.response_columns();
    let is_response = |name: &str| responses.iter().any(|response| response.eq_ignore_ascii_case(name));
    let others = frame.columns().filter(|(name, _)| !is_trait(name) && !is_response(name));
    let row_names = (0..frame.rows()).map(|row| frame.row_name(row)).collect();
    let without_traits = Frame::new(others.map(|(name, column)| (name, column.clone())))?.with_row_names(row_names)?;
    let mut options = plan.design.clone();
    options.references.retain(|(name, _)| !is_trait(name));
    options.factors.retain(|name| !is_trait(name));

    let formula = plan.formula.without_response();
    let names_a_trait = formula.columns(without_traits.names()).is_err();
    let design = Design::new(&formula, if names_a_trait { frame } else { &without_traits }, &options)?;
    design.refuse_ambiguous_codes()?;
    if design.offset().is_some() {
        refuse!("a scan takes no offset; subtract it from the trait, as in I(y - x) ~ 1");
    }
    if let Some(name) = design.spec().inputs().iter().find(|name| is_trait(name)) {
        refuse!("`{name}` is a trait, so it cannot also be a covariate");
    }
    Ok(design)
}
