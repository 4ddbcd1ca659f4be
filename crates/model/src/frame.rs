//! A table of numbers and factors.

use std::collections::HashMap;
use std::sync::Arc;

use icu_collator::Collator;

use crate::error::{Error, refuse};
use crate::names;

/// Named columns of equal length. Cloning shares the values.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    rows: usize,
    names: Vec<String>,
    columns: Vec<Column>,
    row_names: Option<Arc<[String]>>,
}

/// One column of a [`Frame`].
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Numbers, with NaN for a missing one.
    Numbers(Arc<Vec<f64>>),
    /// Labels.
    Factor(Factor),
}

/// A column of labels, each one of a few levels.
#[derive(Debug, Clone, PartialEq)]
pub struct Factor {
    levels: Vec<String>,
    codes: Arc<Vec<u32>>,
}

impl Frame {
    /// A frame of these columns, which must have the same length and different names.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Column)>) -> Result<Self, Error> {
        let (names, columns): (Vec<String>, Vec<Column>) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        let rows = columns.first().map_or(0, Column::len);
        let mut seen = std::collections::HashSet::new();
        for (name, column) in names.iter().zip(&columns) {
            if column.len() != rows {
                refuse!("column `{name}` has {} where `{}` has {rows}", names::count(column.len(), "value"), names[0]);
            } else if !seen.insert(name) {
                refuse!("two columns are named `{name}`");
            }
        }
        Ok(Self { rows, names, columns, row_names: None })
    }

    /// Names the rows, for messages. A frame with no columns takes its length from them.
    pub fn with_row_names(mut self, names: Vec<String>) -> Result<Self, Error> {
        if !self.columns.is_empty() && names.len() != self.rows {
            refuse!("{} cannot name {}", names::count(names.len(), "name"), names::count(self.rows, "row"));
        }
        (self.rows, self.row_names) = (names.len(), Some(names.into()));
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Each column with its name.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.names.iter().map(String::as_str).zip(&self.columns)
    }

    /// The same by value, so that each can be let go once it is used.
    pub fn into_columns(self) -> impl Iterator<Item = (String, Column)> {
        self.names.into_iter().zip(self.columns)
    }

    /// The column of this name, or the only one that has it in another case.
    pub fn column(&self, name: &str) -> Result<&Column, Error> {
        let unknown = || Error::UnknownColumn { name: name.into(), hint: names::hint(name, &self.names) };
        names::find(name, &self.names).map(|place| &self.columns[place]).ok_or_else(unknown)
    }

    /// The values of a column that must hold numbers.
    pub fn numbers(&self, name: &str) -> Result<&Arc<Vec<f64>>, Error> {
        match self.column(name)? {
            Column::Numbers(values) => Ok(values),
            Column::Factor(factor) => {
                refuse!("`{name}` must hold numbers, but it is a factor with levels {}", names::list(factor.levels()))
            }
        }
    }

    /// Each column with its name, to be replaced by another of the same length.
    pub fn columns_mut(&mut self) -> impl Iterator<Item = (&str, &mut Column)> {
        self.names.iter().map(String::as_str).zip(&mut self.columns)
    }

    /// The given rows, in the order given.
    pub fn select(&self, rows: &[usize]) -> Self {
        let row_names = Some(rows.iter().map(|&row| self.row_name(row)).collect());
        let columns = self.columns.iter().map(|column| column.select(rows.iter().copied().map(Some))).collect();
        Self { rows: rows.len(), names: self.names.clone(), columns, row_names }
    }

    /// The name of a row, or its number counting from 1.
    pub fn row_name(&self, row: usize) -> String {
        self.row_names.as_ref().map_or_else(|| (row + 1).to_string(), |names| names[row].clone())
    }

    /// "rows 3 and 7".
    pub(crate) fn describe_rows(&self, rows: &[usize]) -> String {
        format!(
            "{} {}",
            if rows.len() == 1 { "row" } else { "rows" },
            names::list(rows.iter().map(|&row| self.row_name(row)))
        )
    }
}

impl From<Vec<f64>> for Column {
    fn from(values: Vec<f64>) -> Self {
        Self::Numbers(Arc::new(values))
    }
}

impl From<&[f64]> for Column {
    fn from(values: &[f64]) -> Self {
        values.to_vec().into()
    }
}

impl Column {
    /// A factor of these labels.
    pub fn factor<'a>(labels: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Factor(Factor::from_labels(labels.into_iter().map(Some)))
    }

    fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Factor(factor) => factor.codes.len(),
        }
    }

    /// Whether the value in a row is missing.
    #[inline]
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Factor(factor) => factor.code(row).is_none(),
        }
    }

    /// The column as a factor: itself, or one level for each distinct number.
    pub fn to_factor(&self) -> Factor {
        match self {
            Self::Numbers(values) => Factor::from_numbers(values),
            Self::Factor(factor) => factor.clone(),
        }
    }

    /// The given rows, with a missing value for each `None`.
    pub fn select(&self, rows: impl IntoIterator<Item = Option<usize>>) -> Self {
        let rows = rows.into_iter();
        match self {
            Self::Numbers(values) => rows.map(|row| row.map_or(f64::NAN, |row| values[row])).collect::<Vec<_>>().into(),
            Self::Factor(factor) => {
                let codes = rows.map(|row| row.map_or(Factor::MISSING, |row| factor.codes[row])).collect();
                Self::Factor(Factor { levels: factor.levels.clone(), codes: Arc::new(codes) })
            }
        }
    }
}

impl Factor {
    /// The code of a missing label.
    pub const MISSING: u32 = u32::MAX;

    /// A factor of these labels, `None` being missing, with levels ordered as in [`from_codes`](Self::from_codes).
    pub fn from_labels<'a>(labels: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let (mut levels, mut known) = (Vec::new(), HashMap::new());
        let mut code = |label: &'a str| {
            *known.entry(label).or_insert_with(|| {
                levels.push(label.to_owned());
                levels.len() as u32 - 1
            })
        };
        let codes = labels.into_iter().map(|label| label.map_or(Self::MISSING, &mut code)).collect();
        Self::from_codes(levels, codes)
    }

    /// A factor whose rows are places in `labels`; a code past the end is missing.
    ///
    /// Levels sort by value if all are numbers, and otherwise as R sorts them in an English locale.
    pub fn from_codes(labels: Vec<String>, mut codes: Vec<u32>) -> Self {
        let mut levels = labels.clone();
        let value = |label: &String| label.parse::<f64>().ok().filter(|value| !value.is_nan());
        if levels.iter().all(|label| value(label).is_some()) {
            levels.sort_by(|a, b| value(a).partial_cmp(&value(b)).unwrap_or(a.cmp(b)).then(a.cmp(b)));
        } else {
            let collator =
                Collator::try_new(Default::default(), Default::default()).expect("the root collation is compiled in");
            levels.sort_by(|a, b| collator.compare(a, b).then(a.cmp(b)));
        }
        levels.dedup();
        let places: HashMap<&String, u32> = levels.iter().zip(0..).collect();
        let new_codes: Vec<u32> = labels.iter().map(|label| places[label]).collect();
        codes.iter_mut().for_each(|code| *code = new_codes.get(*code as usize).copied().unwrap_or(Self::MISSING));
        Self { levels, codes: Arc::new(codes) }
    }

    /// A factor with a level for each distinct number; NaN is missing.
    pub fn from_numbers(values: &[f64]) -> Self {
        let (mut labels, mut known) = (Vec::new(), foldhash::HashMap::default());
        let mut code = |value: f64| {
            *known.entry(value.to_bits()).or_insert_with(|| {
                labels.push(names::number_label(value));
                labels.len() as u32 - 1
            })
        };
        let codes = values.iter().map(|&value| if value.is_nan() { Self::MISSING } else { code(value) }).collect();
        Self::from_codes(labels, codes)
    }

    /// The same factor with its levels in the order of `wanted`. Any that it lacks come last.
    pub fn in_order(&self, wanted: &[String]) -> Self {
        let places: HashMap<&String, usize> = wanted.iter().zip(0..).collect();
        let mut levels = self.levels.clone();
        let place = |level: &String| places.get(level).copied().or_else(|| find_level(level, wanted));
        levels.sort_by_cached_key(|level| place(level).unwrap_or(usize::MAX));
        self.with_levels(&levels)
    }

    /// The levels, in order.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// The place of a row's label among the levels, unless it is missing.
    #[inline]
    pub fn code(&self, row: usize) -> Option<usize> {
        Some(self.codes[row]).filter(|&code| code != Self::MISSING).map(|code| code as usize)
    }

    /// A row's label, unless it is missing.
    pub fn label(&self, row: usize) -> Option<&str> {
        self.code(row).map(|code| self.levels[code].as_str())
    }

    /// The levels that the given rows have, in order.
    pub(crate) fn levels_in(&self, rows: impl IntoIterator<Item = usize>) -> Vec<String> {
        let mut used = vec![false; self.levels.len()];
        rows.into_iter().filter_map(|row| self.code(row)).for_each(|code| used[code] = true);
        self.levels.iter().zip(used).filter(|(_, used)| *used).map(|(level, _)| level.clone()).collect()
    }

    pub(crate) fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The same labels under other levels. Labels that are not among them become missing.
    pub(crate) fn with_levels(&self, levels: &[String]) -> Self {
        if levels == self.levels {
            return self.clone();
        }
        let places: HashMap<&String, u32> = levels.iter().zip(0..).collect();
        let place = |label: &String| places.get(label).copied().or_else(|| Some(find_level(label, levels)? as u32));
        let new_codes: Vec<u32> = self.levels.iter().map(|label| place(label).unwrap_or(Self::MISSING)).collect();
        let codes = self.codes.iter().map(|&code| new_codes.get(code as usize).copied().unwrap_or(Self::MISSING));
        Self { levels: levels.to_vec(), codes: Arc::new(codes.collect()) }
    }
}

/// The place of the level with this label or, if the label is a number, with its value.
pub(crate) fn find_level(label: &str, levels: &[String]) -> Option<usize> {
    levels.iter().position(|level| level == label).or_else(|| {
        let value: f64 = label.parse().ok()?;
        levels.iter().position(|level| level.parse() == Ok(value))
    })
}
