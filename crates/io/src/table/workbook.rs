//! A sheet of a workbook, as tab-separated text.

use std::io::Cursor;

use calamine::{Data, DataRef, Reader, Sheet, SheetType, SheetVisible, Xlsx, XlsxError};
use eigene_model::names;

use super::records::write_record;
use crate::error::{Error, Remedy};

/// The named sheet, or the only visible one that holds anything. Lines are numbered as its rows are.
pub(super) fn to_text(origin: &str, bytes: Vec<u8>, sheet: Option<&str>) -> Result<String, Error> {
    let unreadable =
        |cause: XlsxError| Error::content(origin, format!("this is not a readable xlsx workbook ({cause})"));
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let is_chosen =
        |own: &&Sheet| own.typ == SheetType::WorkSheet && (sheet.is_some() || own.visible == SheetVisible::Visible);
    let mut sheets: Vec<String> =
        workbook.sheets_metadata().iter().filter(is_chosen).map(|own| own.name.clone()).collect();
    if let Some(wanted) = sheet {
        let unknown =
            || Error::content(origin, format!("there is no sheet `{wanted}`{}", names::hint(wanted, &sheets)));
        sheets = vec![sheets[names::find(wanted, &sheets).ok_or_else(unknown)?].clone()];
    }
    let mut filled = Vec::new();
    let mut uncalculated = None;
    for name in sheets {
        // Cell by cell, because a stray cell far away would make a dense range enormous.
        let (mut reader, mut cells) = (workbook.worksheet_cells_reader(&name).map_err(unreadable)?, Vec::new());
        while let Some(cell) = reader.next_cell_with_formula().map_err(unreadable)? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                uncalculated.get_or_insert(cell.pos.0 as usize + 1);
            }
            let text = match Data::from(cell.value) {
                Data::DateTime(date) => date
                    .as_datetime()
                    .map_or_else(|| date.to_string(), |date| date.to_string().replace(" 00:00:00", "")),
                Data::Bool(value) => value.to_string().to_uppercase(),
                other => other.to_string(),
            };
            cells.extend((!text.trim().is_empty()).then(|| (cell.pos, text.replace(['\n', '\r'], " "))));
        }
        filled.extend((!cells.is_empty()).then_some((name, cells)));
    }
    let [(_, cells)] = &mut filled[..] else {
        if filled.is_empty() {
            return Err(Error::content(origin, "the sheet is empty"));
        }
        let choices = names::list(filled.iter().map(|(name, _)| format!("`{name}`")));
        return Err(
            Error::content(origin, format!("the workbook has the sheets {choices}")).mended_by(Remedy::ChooseSheet)
        );
    };
    if let Some(line) = uncalculated {
        let problem = "a formula here has no stored value; open the workbook in a spreadsheet and save it";
        return Err(Error::at_line(origin, line, problem));
    }
    cells.sort_by_key(|(position, _)| *position);
    let mut columns: Vec<u32> = cells.iter().map(|((_, column), _)| *column).collect();
    columns.sort_unstable();
    columns.dedup();
    let (mut text, mut lines) = (String::new(), 0);
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (number, mut values) = (row[0].0.0.min(1 << 20), vec![""; columns.len()]);
        row.iter().for_each(|((_, column), value)| values[columns.partition_point(|other| other < column)] = value);
        text.extend((lines..number).map(|_| '\n'));
        write_record(&mut text, b'\t', values);
        lines = number + 1;
    }
    Ok(text)
}
