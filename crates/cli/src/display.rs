//! Tables and numbers as people read them, for the terminal and the report.

use eigene_io::output::{Cell, ResultTable, p_value_text, significant};
use eigene_model::names::shortened;
use eigene_model::{Alpha, MatRef};

/// The cells of a table's first `rows` rows as text, with whether each column holds numbers. The
/// numbers of a column get the same decimals, enough for four digits of the smallest.
pub fn cells(table: &ResultTable, rows: usize) -> (Vec<Vec<String>>, Vec<bool>) {
    let cells: Vec<Vec<Cell>> = (0..table.rows().min(rows)).map(|row| table.row(row).collect()).collect();
    let decimals = |column: usize| {
        let numbers =
            cells.iter().filter_map(|row| if let Cell::Number(value) = row[column] { Some(value) } else { None });
        shared_decimals(&numbers.collect::<Vec<_>>())
    };
    let decimals: Vec<Option<usize>> = (0..table.names().len()).map(decimals).collect();
    let text = |(cell, decimals): (&Cell, &Option<usize>)| match *cell {
        Cell::Text(ref text) => text.to_string(),
        Cell::Number(value) => number(value, *decimals),
        Cell::Count(count) => count.to_string(),
        Cell::P(p) => p_value_text(p, 4),
    };
    let numeric = (0..table.names().len())
        .map(|column| !matches!(cells.first().map(|row| &row[column]), Some(Cell::Text(_))))
        .collect();
    (cells.iter().map(|row| row.iter().zip(&decimals).map(text).collect()).collect(), numeric)
}

/// `None` where the numbers differ too much in size to share their decimals.
fn shared_decimals(values: &[f64]) -> Option<usize> {
    let sizes = || values.iter().map(|value| value.abs()).filter(|size| *size > 0.0 && size.is_finite());
    let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    if sizes().all(|size| (size - size.round()).abs() < 1e-9 * size) && most < 1e12 {
        return Some(0);
    }
    (least >= 1e-4 && most < 1e9)
        .then(|| (3.0 - least.log10().floor()).max(4.0 - most.log10().floor()).clamp(0.0, 7.0) as usize)
}

fn number(value: f64, decimals: Option<usize>) -> String {
    decimals
        .filter(|_| value.is_finite())
        .map_or_else(|| significant(value, 5), |decimals| format!("{:.decimals$}", value + 0.0))
}

/// Rows of cells in aligned columns, each line indented.
fn aligned(rows: &[Vec<String>], numeric: &[bool]) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| shortened(cell).into()).collect()).collect();
    let widths: Vec<usize> = (0..numeric.len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let cell = |((text, width), numeric): ((&String, &usize), &bool)| {
        if *numeric { format!("  {text:>width$}") } else { format!("  {text:width$}") }
    };
    rows.iter()
        .map(|row| format!("{}\n", row.iter().zip(&widths).zip(numeric).map(cell).collect::<String>().trim_end()))
        .collect()
}

/// A table in aligned columns under its header.
pub fn table(table: &ResultTable) -> String {
    let (rows, numeric) = cells(table, usize::MAX);
    aligned(&[vec![table.names().to_vec()], rows].concat(), &numeric)
}

/// A matrix with named rows and columns, cut to its top left corner if it is large.
pub fn matrix(values: MatRef<f64>, row_names: &[String], column_names: &[String]) -> String {
    const SHOWN: [usize; 2] = [12, 8];
    let (rows, columns) = (values.nrows().min(SHOWN[0]), values.ncols().min(SHOWN[1]));
    let corner: Vec<f64> = (0..rows * columns).map(|place| values[(place / columns, place % columns)]).collect();
    // What is 0 but for rounding is shown as 0, unless all of it is.
    let noise = 1e-13 * corner.iter().fold(0.0f64, |most, value| most.max(value.abs()));
    let corner: Vec<f64> = corner.into_iter().map(|value| if value.abs() < noise { 0.0 } else { value }).collect();
    let (decimals, more) = (shared_decimals(&corner), (columns < column_names.len()).then_some("…".to_owned()));
    let line = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells, Vec::from_iter(more.clone())].concat();
    let mut lines = vec![line("", column_names[..columns].to_vec())];
    lines.extend(
        corner
            .chunks(columns.max(1))
            .zip(row_names)
            .map(|(row, name)| line(name, row.iter().map(|&value| number(value, decimals)).collect())),
    );
    lines.extend((rows < row_names.len()).then(|| line("…", vec!["…".into(); columns])));
    aligned(&lines, &(0..lines[0].len()).map(|column| column > 0).collect::<Vec<_>>())
}

/// "95%".
pub fn level(alpha: Alpha) -> String {
    format!("{}%", significant(100.0 * (1.0 - alpha.get()), 8))
}

/// A table of estimates with headings for people. The degrees of freedom are told once, elsewhere.
pub fn estimates(table: ResultTable<'_>, alpha: Alpha) -> ResultTable<'_> {
    let [low, high] = ["low", "high"].map(|end| format!("{} {end}", level(alpha)));
    let is_named = table.names().iter().any(|name| name == "contrast" || name == "mean");
    table.without(if is_named { &["df", "name"] } else { &["df"] }).renamed(&[
        ("name", ""),
        ("contrast", ""),
        ("mean", ""),
        ("std_error", "std. error"),
        ("statistic", "t"),
        ("p_value", "p"),
        ("conf_low", &low),
        ("conf_high", &high),
        ("fold_change", "fold change"),
        ("fold_change_low", "low"),
        ("fold_change_high", "high"),
        ("geometric_mean", "geometric mean"),
        ("geometric_mean_low", "low"),
        ("geometric_mean_high", "high"),
    ])
}

/// A table of F tests with headings for people.
pub fn f_tests(table: ResultTable<'_>) -> ResultTable<'_> {
    table.renamed(&[
        ("term", ""),
        ("sum_sq", "sum of squares"),
        ("df_residual", "residual df"),
        ("statistic", "F"),
        ("p_value", "p"),
    ])
}
