//! Matrices in text that has more than a table: GEO series and GCT files.

use foldhash::HashMap;

use super::MatrixFile;
use super::words::is_total;
use crate::error::Error;
use crate::table::{Records, Table, TableOptions};

pub(super) fn open(origin: &str, text: String, options: &TableOptions) -> Result<MatrixFile, Error> {
    let one_sample =
        || Error::content(origin, "this holds the counts of one sample; name the folder that has a file for each");
    if text.starts_with("!Series_") || text.starts_with("!Sample_") {
        return geo_series(origin, &text, options);
    } else if ["#1.2", "#1.3"].iter().any(|version| text.starts_with(version)) {
        return gct(origin, &text, options);
    } else if text.starts_with("N_unmapped\t") {
        return Err(one_sample());
    }
    let ends_with_totals = text.lines().next_back().is_some_and(is_total);
    let file = MatrixFile::recognize(Table::from_text(origin, text, options)?)?;
    if ends_with_totals && file.values.len() == 1 || super::folder::is_of_one_sample(file.table.names()) {
        return Err(one_sample());
    }
    Ok(file)
}

/// The text with the other lines emptied, so that messages still give true line numbers.
fn keep_lines(text: &str, keep: impl Fn(usize, &str) -> bool) -> String {
    text.lines().enumerate().flat_map(|(number, line)| [if keep(number, line) { line } else { "" }, "\n"]).collect()
}

/// The table lies between `!` lines, and those that start `!Sample_` are the sheet.
fn geo_series(origin: &str, text: &str, options: &TableOptions) -> Result<MatrixFile, Error> {
    let mut table = keep_lines(text, |_, line| !line.starts_with('!'));
    for null in ["\tnull", "\tNULL"] {
        if table.contains(null) {
            table = table.replace(null, "\t");
        }
    }
    if crate::text::numbered_lines(&table).nth(1).is_none() {
        return Err(Error::content(
            origin,
            "this series has no data rows, as is usual for sequencing; its counts are among GEO's supplementary files",
        ));
    } else if !text.trim_end().ends_with("!series_matrix_table_end") {
        return Err(Error::content(origin, "the file is cut short: it does not end with !series_matrix_table_end"));
    }
    let mut file = MatrixFile::plain(Table::with_separator(origin, table, Some(b'\t'), options)?);
    (file.annotations, file.values) = (Vec::new(), (1..file.table.names().len()).collect());
    file.name_samples();
    let mut columns: Vec<(String, Vec<String>)> = vec![("sample".into(), file.samples.names.clone())];
    for record in
        text.lines().filter(|line| line.starts_with("!Sample_")).filter_map(|line| Records::new(line, b'\t').next())
    {
        let field = record.cells[0].trim_start_matches("!Sample_").trim_end_matches("_ch1");
        for (sample, cell) in
            record.cells[1..].iter().take(file.values.len()).enumerate().filter(|(_, cell)| !cell.is_empty())
        {
            // A characteristic is `name: value`, and samples need not list theirs in one order.
            let (name, value) = cell.split_once(':').filter(|_| field == "characteristics").unwrap_or((field, cell));
            let place = columns.iter().position(|(known, _)| known == name.trim()).unwrap_or_else(|| {
                columns.push((name.trim().into(), vec![String::new(); file.values.len()]));
                columns.len() - 1
            });
            if columns[place].1[sample].is_empty() {
                columns[place].1[sample] = value.trim().into();
            }
        }
    }
    if let Some((_, accessions)) = columns.iter().find(|(name, _)| name == "geo_accession").cloned() {
        let places: HashMap<&String, usize> = accessions.iter().zip(0..).collect();
        let Some(order) = file.samples.names.iter().map(|name| places.get(name).copied()).collect::<Option<Vec<_>>>()
        else {
            return Err(Error::content(
                origin,
                "the columns of the table are not the samples that !Sample_geo_accession lists",
            ));
        };
        for (_, cells) in &mut columns[1..] {
            *cells = order.iter().map(|&place| cells[place].clone()).collect();
        }
    }
    file.sheet = Some(Table::from_columns(origin, &columns, options)?);
    file.producer = Some("a GEO series matrix".into());
    Ok(file)
}

/// The second line counts the rows, the samples and, in version 1.3, the columns and rows of annotation.
fn gct(origin: &str, text: &str, options: &TableOptions) -> Result<MatrixFile, Error> {
    let sizes: Result<Vec<usize>, _> =
        text.lines().nth(1).unwrap_or_default().split_whitespace().map(str::parse).collect();
    let (rows, samples, annotations, descriptions) = match sizes.as_deref() {
        Ok(&[rows, samples]) => (rows, samples, 1, 0),
        Ok(&[rows, samples, annotations, descriptions]) => (rows, samples, annotations, descriptions),
        _ => return Err(Error::at_line(origin, 2, "a GCT file gives its numbers of rows and columns here")),
    };
    let table = keep_lines(text, |number, _| number == 2 || number > descriptions.saturating_add(2));
    let found = crate::text::numbered_lines(&table).count().saturating_sub(1);
    let mut file = MatrixFile::plain(Table::with_separator(origin, table, Some(b'\t'), options)?);
    let columns = file.table.names().len();
    if found != rows || columns.checked_sub(samples) != annotations.checked_add(1) {
        return Err(Error::at_line(
            origin,
            2,
            format!(
                "this promises {rows} rows and {samples} samples, but the table has {found} rows and {columns} columns in all"
            ),
        ));
    }
    (file.annotations, file.values) = ((1..=annotations).collect(), (annotations + 1..columns).collect());
    file.name_samples();
    let described = text.lines().skip(3).take(descriptions).filter_map(|line| Records::new(line, b'\t').next());
    let described = described.map(|record| {
        (record.cells[0].to_string(), record.cells.iter().skip(annotations + 1).map(|cell| cell.to_string()).collect())
    });
    let sheet: Vec<(String, Vec<String>)> =
        [("sample".into(), file.samples.names.clone())].into_iter().chain(described).collect();
    file.sheet = (sheet.len() > 1).then(|| Table::from_columns(origin, &sheet, options)).transpose()?;
    file.producer = Some("a GCT file".into());
    Ok(file)
}
