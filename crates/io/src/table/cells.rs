//! What the text of one cell means.

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// `1.5`, and perhaps `1,234.5`.
    Point,
    /// `1,5`, and perhaps `1.234,5`.
    Comma,
}

/// The cells that are missing unless the user lists others. An empty cell always is.
const MISSING: [&str; 5] = ["NA", "N/A", "NaN", ".", "#N/A"];

/// How a table writes numbers and missing values.
#[derive(Debug, Clone)]
pub(crate) struct Notation {
    pub decimal: Decimal,
    /// Whether the table shows which mark is the decimal one, so that the other can group digits.
    pub settled: bool,
    /// Whether `1.234` could as well be a thousand and more.
    pub doubtful_points: bool,
    pub missing: Option<Vec<String>>,
}

/// The digits of `1,234,567`, if `mark` stands only between groups of three.
fn ungrouped(whole: &str, marks: &[char]) -> Option<String> {
    let mut groups = whole.trim_start_matches(['-', '+']).split(marks);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = groups
        .next()
        .is_some_and(|first| (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0'));
    (leads && whole.contains(marks) && groups.all(|group| group.len() == 3 && is_digits(group)))
        .then(|| whole.replace(marks, ""))
}

impl Notation {
    pub fn new(decimal: Decimal, missing: Option<Vec<String>>) -> Self {
        Self { decimal, settled: true, doubtful_points: false, missing }
    }

    /// Decides from some cells. Only a number that can be read one way counts as evidence.
    pub fn infer<'a>(cells: impl Iterator<Item = &'a str>, separator: u8, missing: Option<Vec<String>>) -> Self {
        let [with_point, with_comma] = [Decimal::Point, Decimal::Comma].map(|decimal| Self::new(decimal, None));
        let (mut points, mut commas, mut either_point, mut either_comma) = (0, 0, 0, 0);
        let (mut hundreds, mut has_ungrouped_thousands) = (0, false);
        for cell in cells {
            if !cell.contains(['.', ',']) {
                let is_whole = cell.bytes().all(|byte| byte.is_ascii_digit());
                hundreds += usize::from(is_whole && cell.len() == 3);
                has_ungrouped_thousands |= is_whole && cell.len() > 3;
                continue;
            }
            match (with_point.number(cell), with_comma.number(cell)) {
                (Some(_), None) => points += 1,
                (None, Some(_)) => commas += 1,
                (Some(_), Some(_)) if cell.contains(',') => either_comma += 1,
                (Some(_), Some(_)) => either_point += 1,
                (None, None) => {}
            }
        }
        // Semicolons are the separator of the countries that write decimal commas.
        let by_custom = points + commas == 0 && separator == b';';
        let decimal = if commas > points || by_custom && either_comma > 0 { Decimal::Comma } else { Decimal::Point };
        // Among counts that reach the hundreds and never the thousands, `1.234` may be one of those.
        let may_group = points + commas == 0 && either_point <= hundreds && hundreds >= 50 && !has_ungrouped_thousands;
        Self {
            decimal,
            settled: points + commas > 0 || decimal == Decimal::Comma,
            doubtful_points: (by_custom || may_group && either_point > 0) && either_comma == 0,
            missing,
        }
    }

    /// Whether a number is among the user's codes, however it is written.
    fn is_listed(&self, number: f64) -> bool {
        self.missing.iter().flatten().any(|word| fast_float2::parse(word).is_ok_and(|code: f64| code == number))
    }

    /// Whether a label is missing.
    pub fn is_missing(&self, cell: &str) -> bool {
        cell.is_empty()
            || self
                .missing
                .as_ref()
                .map_or_else(|| MISSING.contains(&cell), |missing| missing.iter().any(|word| word == cell))
            || self.missing.is_some() && self.number(cell).is_some_and(|number| self.is_listed(number))
    }

    /// Whether a cell that any program would read as a number is that number.
    #[inline]
    pub fn is_usual(&self) -> bool {
        self.decimal == Decimal::Point && !self.doubtful_points && self.missing.is_none()
    }

    /// A cell among numbers: its value, NaN if it is missing, or `None` if it is neither.
    #[inline]
    pub fn value(&self, cell: &str) -> Option<f64> {
        if self.is_usual()
            && let Ok(value) = fast_float2::parse::<f64, _>(cell)
            && !value.is_nan()
        {
            return Some(value);
        }
        self.any_value(cell.trim())
    }

    fn any_value(&self, cell: &str) -> Option<f64> {
        if self.missing.is_some() && self.is_missing(cell) {
            return Some(f64::NAN);
        }
        // Among numbers the usual words can mean nothing else, so a list of numeric codes adds to them.
        let keeps_words = || self.missing.iter().flatten().all(|word| Self::could_be_number(word));
        let is_missing =
            || cell.is_empty() || keeps_words() && MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell));
        self.number(cell).or_else(|| is_missing().then_some(f64::NAN))
    }

    pub fn number(&self, cell: &str) -> Option<f64> {
        if self.decimal == Decimal::Point
            && let Ok(value) = fast_float2::parse::<f64, _>(cell)
        {
            return Some(value)
                .filter(|value| !(value.is_nan() || self.doubtful_points && ungrouped(cell, &['.']).is_some()));
        } else if !cell.starts_with(|c: char| c.is_ascii_digit() || "+-−,".contains(c)) {
            return None;
        }
        let (mark, other) = if self.decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
        let cell = cell.replace('−', "-");
        let (whole, fraction) =
            cell.split_once(mark).map_or((cell.as_str(), None), |(whole, fraction)| (whole, Some(fraction)));
        let marks = [other, ' ', '\u{a0}', '\u{202f}', '\'', '’'];
        let whole =
            if whole.contains(marks) { ungrouped(whole, &marks[usize::from(!self.settled)..])? } else { whole.into() };
        fast_float2::parse(fraction.map_or_else(|| whole.clone(), |fraction| format!("{whole}.{fraction}"))).ok()
    }

    /// Whether a cell is a number under either decimal mark.
    pub fn could_be_number(cell: &str) -> bool {
        [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| Self::new(decimal, None).number(cell).is_some())
    }

    /// Whether any of the cells that mean missing could be taken for a number.
    pub fn has_missing_numbers(&self) -> bool {
        self.missing.iter().flatten().any(|word| Self::could_be_number(word))
    }
}
