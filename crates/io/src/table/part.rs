//! Some rows of a table, as polars holds them.

use polars::prelude::{Column, DataFrame, DataType, PolarsResult};

use super::cells::Notation;

/// A run of rows in some columns.
pub(crate) struct Part<'a> {
    pub(super) first_row: usize,
    /// Which columns of the table those of `cells` are. They rise.
    pub(super) columns: &'a [usize],
    pub(super) cells: DataFrame,
    pub(super) notation: &'a Notation,
}

/// A cell that stands among numbers, and is neither one nor missing.
#[derive(Debug, Clone)]
pub(crate) struct NotANumber {
    pub column: usize,
    pub row: usize,
    pub cell: String,
}

impl Part<'_> {
    pub fn rows(&self) -> usize {
        self.cells.height()
    }

    fn column(&self, column: usize) -> &Column {
        &self.cells.columns()[self.columns.partition_point(|&other| other < column)]
    }

    /// Calls `take` with each cell of a column, without the spaces around it.
    pub fn texts(&self, column: usize, mut take: impl FnMut(&str)) -> PolarsResult<()> {
        let cells = self.column(column);
        let dtype = cells.dtype();
        if dtype.is_nested() || dtype.is_binary() || matches!(dtype, DataType::Duration(_)) {
            for cell in cells.as_materialized_series().rechunk().iter() {
                take(&if cell.is_null() { String::new() } else { cell.to_string() });
            }
            return Ok(());
        }
        for chunk in cells.cast(&DataType::String)?.str()?.downcast_iter() {
            for cell in chunk {
                take(cell.unwrap_or_default().trim());
            }
        }
        Ok(())
    }

    /// Puts the numbers of a column in `slots`, with NaN for a missing one. It stops at the first
    /// cell that is not a number, and returns that.
    pub fn numbers<'s>(
        &self,
        column: usize,
        mut slots: impl Iterator<Item = &'s mut f64>,
    ) -> PolarsResult<Option<NotANumber>> {
        let cells = self.column(column);
        if cells.dtype().is_numeric() && !self.notation.has_missing_numbers() {
            for chunk in cells.cast(&DataType::Float64)?.f64()?.downcast_iter() {
                for (value, slot) in chunk.iter().zip(&mut slots) {
                    *slot = value.copied().unwrap_or(f64::NAN);
                }
            }
            return Ok(None);
        }
        let mut row = self.first_row;
        for chunk in cells.cast(&DataType::String)?.str()?.downcast_iter() {
            for (cell, slot) in chunk.iter().zip(&mut slots) {
                let cell = cell.unwrap_or_default();
                match self.notation.value(cell) {
                    Some(value) => *slot = value,
                    None => return Ok(Some(NotANumber { column, row, cell: cell.trim().into() })),
                }
                row += 1;
            }
        }
        Ok(None)
    }
}
