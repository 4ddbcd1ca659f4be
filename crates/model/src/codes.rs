//! Numbers that stand for "missing", such as −1, 99 or −999.

use crate::error::Error;
use crate::frame::{Column, Frame};
use crate::names::{self, number_label};

/// What surveys, biobanks and genetics programs write for a missing value, with either sign.
const USUAL: [f64; 27] = [
    9.0,
    77.0,
    88.0,
    97.0,
    98.0,
    99.0,
    99.9,
    99.99,
    666.0,
    777.0,
    888.0,
    997.0,
    998.0,
    999.0,
    999.9,
    999.99,
    7777.0,
    8888.0,
    9997.0,
    9998.0,
    9999.0,
    9999.9,
    77777.0,
    88888.0,
    99999.0,
    999_999.0,
    9_999_999.0,
];
/// Negative codes beside −1 to −13, from UK Biobank.
const ODD_NEGATIVES: [f64; 5] = [-21.0, -23.0, -27.0, -121.0, -818.0];
/// A column with no more distinct values than this holds settings or answers, and not measurements.
const FEW: usize = 8;
/// A value that recurs is far off from this share of the others' range. One that stands alone needs the whole range.
const FAR: f64 = 0.25;

/// What is done with numbers that look like codes for a missing value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Codes {
    /// They are an error.
    #[default]
    Ask,
    /// They are missing.
    Missing,
    /// They are values.
    Value,
}

/// What −9, PLINK's code, means in the sheet of a scan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MinusNine {
    /// Missing where it is plainly a code; an error where it could be a value.
    #[default]
    Judge,
    /// Missing.
    Missing,
    /// A value.
    Value,
}

/// The codes that were made missing in one column.
#[derive(Debug, Clone, PartialEq)]
pub struct Blanked {
    /// The column.
    pub column: String,
    /// The codes.
    pub codes: Vec<f64>,
}

impl std::fmt::Display for Blanked {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.column, code_list(&self.codes))
    }
}

/// "-3 and -1".
pub(crate) fn code_list(codes: &[f64]) -> String {
    names::list(codes.iter().map(|&code| number_label(code)))
}

/// Whether a number is one that people use as a code.
pub(crate) fn is_usual(value: f64) -> bool {
    USUAL.contains(&value.abs())
        || ODD_NEGATIVES.contains(&value)
        || value.fract() == 0.0 && (-13.0..0.0).contains(&value)
}

/// The values of a column that are surely not codes.
#[derive(Default)]
struct Bulk {
    least: f64,
    most: f64,
    count: usize,
    /// How many are 0, and how many from 0 to 2.
    zeros: usize,
    near_zero: usize,
    is_whole: bool,
    /// Its distinct values, or the first few more than [`FEW`].
    distinct: Vec<f64>,
}

impl Bulk {
    fn new(values: impl Iterator<Item = f64>) -> Self {
        let mut bulk = Self { least: f64::INFINITY, most: f64::NEG_INFINITY, is_whole: true, ..Self::default() };
        for value in values {
            bulk.add(value, 1);
        }
        bulk
    }

    fn add(&mut self, value: f64, count: usize) {
        self.least = self.least.min(value);
        self.most = self.most.max(value);
        self.count += count;
        self.zeros += usize::from(value == 0.0);
        self.near_zero += usize::from((0.0..=2.0).contains(&value));
        self.is_whole = self.is_whole && value.fract() == 0.0;
        if self.distinct.len() <= FEW && !self.distinct.contains(&value) {
            self.distinct.push(value);
        }
    }

    fn is_codebook(&self) -> bool {
        self.is_whole && self.most - self.least + 1.0 == self.distinct.len() as f64 && (0.0..=1.0).contains(&self.least)
    }

    /// Whether a value, held by `count` rows, lies too far off to be one more of these.
    fn is_far_from(&self, Candidate { value, count }: Candidate) -> bool {
        let gap = (self.least - value).max(value - self.most);
        let range = self.most - self.least;
        if self.distinct.len() <= FEW {
            // Doses such as 0, 1, 3 and 9 are no codebook, and a few measurements say little of their range.
            return self.distinct.len() > 1 && if self.is_codebook() { gap > 2.0 } else { gap > 3.0 * range };
        }
        let is_small = value.abs() <= 13.0;
        match count {
            1 if is_small => gap > range && self.count >= 30,
            1 | 2 => gap > range,
            _ => gap > FAR * range && gap > 2.0,
        }
    }
}

#[derive(Clone, Copy)]
struct Candidate {
    value: f64,
    count: usize,
}

/// Whether the only negative values of a column, which are all usual codes, break off from the rest.
/// A true tail thins out gradually, and is made neither of heaps nor, among fractions, of whole numbers.
fn are_negative_codes(negatives: &[Candidate], rest: &Bulk) -> bool {
    let count: usize = negatives.iter().map(|negative| negative.count).sum();
    let share = count as f64 / (count + rest.count) as f64;
    let lowest = negatives[0].value;
    let is_contrast = lowest == -rest.most && share > 0.2;
    if is_contrast || rest.distinct.len() < 2 || rest.count < 5 {
        return false;
    }
    let gap = rest.least - negatives[negatives.len() - 1].value;
    let is_far = gap > (FAR * (rest.most - rest.least)).max(3.0) && (count > 1 || rest.count >= 30);
    let tallest = negatives.iter().map(|negative| negative.count).max().unwrap_or(0);
    if is_far || !rest.is_whole {
        return is_far || tallest > 1;
    }
    let is_heap = tallest >= 3 && tallest > rest.near_zero;
    let is_unbroken = lowest == -(negatives.len() as f64) && negatives.len() > 1;
    let is_piled_at_zero = 10 * rest.zeros >= rest.count && 4 * rest.zeros >= rest.near_zero;
    let ends_at_a_cliff = count > 1 && !is_unbroken && is_piled_at_zero && rest.zeros > count;
    let are_answers = rest.is_codebook() && (rest.distinct.len() == 2 || rest.least == 1.0 && count > 1);
    is_heap || ends_at_a_cliff || are_answers
}

/// Whether 0, the lowest value, lies far below many measurements, as a BMI of 0 does.
fn is_zero_a_code(values: &[f64], most: f64) -> bool {
    let positive = || values.iter().copied().filter(|&value| value > 0.0);
    let is_far = |value: f64| value > 0.75 * (most - value);
    positive().all(is_far) && {
        let rest = Bulk::new(positive());
        rest.distinct.len() > FEW && rest.count >= 20
    }
}

/// The values of a column that look like codes, in rising order.
fn suspects(values: &[f64]) -> Vec<f64> {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let most = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if least == 0.0 && is_zero_a_code(values, most) {
        return [vec![0.0], suspects(&values.iter().copied().filter(|&value| value != 0.0).collect::<Vec<_>>())]
            .concat();
    }
    if !is_usual(least) && !is_usual(most) {
        return Vec::new();
    }
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut bulk = Bulk::new([].into_iter());
    for &value in values.iter().filter(|value| !value.is_nan()) {
        if !is_usual(value) {
            bulk.add(value, 1);
        } else if let Some(known) = candidates.iter_mut().find(|known| known.value == value) {
            known.count += 1;
        } else {
            candidates.push(Candidate { value, count: 1 });
        }
    }
    candidates.sort_by(|a, b| a.value.total_cmp(&b.value));
    let (negatives, positives) = candidates.split_at(candidates.partition_point(|own| own.value < 0.0));

    // From the middle outward, each candidate that is not far off joins the bulk.
    let mut codes = Vec::new();
    let mut sift = |bulk: &mut Bulk, candidate: Candidate| {
        if bulk.is_far_from(candidate) {
            codes.push(candidate.value);
        } else {
            bulk.add(candidate.value, candidate.count);
        }
    };
    for &candidate in positives {
        sift(&mut bulk, candidate);
    }
    if !negatives.is_empty() && bulk.least >= 0.0 && are_negative_codes(negatives, &bulk) {
        codes.extend(negatives.iter().map(|negative| negative.value));
    } else {
        for &candidate in negatives.iter().rev() {
            sift(&mut bulk, candidate);
        }
    }
    codes.sort_by(f64::total_cmp);
    codes
}

fn without(values: &[f64], codes: &[f64]) -> Column {
    values.iter().map(|value| if codes.contains(value) { f64::NAN } else { *value }).collect::<Vec<_>>().into()
}

impl Codes {
    /// Deals with the codes in one column, passing over those that are `known` to be values.
    pub fn apply(self, name: &str, column: &mut Column, known: &[f64]) -> Result<Option<Blanked>, Error> {
        let Column::Numbers(values) = column else { return Ok(None) };
        let mut codes = if self == Self::Value { Vec::new() } else { suspects(values) };
        codes.retain(|code| !known.contains(code));
        if codes.is_empty() {
            return Ok(None);
        }
        if self == Self::Ask {
            let rows = values.iter().filter(|value| codes.contains(value)).count();
            return Err(Error::SuspectedCodes { column: name.into(), codes, rows });
        }
        *column = without(values, &codes);
        Ok(Some(Blanked { column: name.into(), codes }))
    }

    /// The same for every column of a frame.
    pub fn apply_to_all(self, frame: &mut Frame) -> Result<Vec<Blanked>, Error> {
        let mut blanked = Vec::new();
        for (name, column) in frame.columns_mut() {
            blanked.extend(self.apply(name, column, &[])?);
        }
        Ok(blanked)
    }
}

impl MinusNine {
    /// Makes −9 missing in a column where it is a code, and says whether it did.
    pub fn apply(self, name: &str, column: &mut Column) -> Result<bool, Error> {
        let Column::Numbers(values) = column else { return Ok(false) };
        if self == Self::Value || !values.contains(&-9.0) {
            return Ok(false);
        }
        // It is plainly a code when nothing else is negative, or when it lies far below all else.
        let Bulk { least, most, .. } = Bulk::new(values.iter().copied().filter(|&value| value != -9.0));
        if self == Self::Judge && least < 0.0 && least + 9.0 < (most - least) / 3.0 {
            return Err(Error::AmbiguousMinusNine(name.into()));
        }
        *column = without(values, &[-9.0]);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::{LogNormal, Normal, Poisson};

    use super::*;

    fn repeated(values: &[f64], times: usize) -> Vec<f64> {
        values.repeat(times)
    }

    fn range(from: i32, to: i32, step: f64) -> Vec<f64> {
        (from..=to).map(|i| f64::from(i) * step).collect()
    }

    #[test]
    fn codes_are_found_among_answers_and_measurements() {
        for (rest, codes, times) in [
            (repeated(&[0.0, 1.0], 50), &[-3.0, -1.0][..], 4),
            (repeated(&[0.0, 1.0], 50), &[-1.0], 1),
            (repeated(&[1.0, 2.0], 50), &[9.0], 1),
            (repeated(&[1.0, 2.0, 3.0, 4.0, 5.0], 20), &[9.0, 99.0], 3),
            (repeated(&range(0, 7, 1.0), 20), &[-1.0], 8),
            (range(20, 70, 1.0), &[-3.0, -1.0], 1),
            (range(20, 70, 1.0), &[99.0], 5),
            (range(190, 360, 0.1), &[0.0], 3),
            (range(150, 450, 0.1), &[-999.0], 1),
            (range(150, 450, 0.1), &[999.9, 9999.0], 1),
            (range(-30, 30, 0.11), &[9.0], 4),
            (range(-300, 300, 0.11), &[-99.0], 3),
            (range(1, 300, 0.13), &[-1.0], 2),
        ] {
            assert_eq!(suspects(&[rest.clone(), repeated(codes, times)].concat()), codes, "{rest:?}");
        }
    }

    #[test]
    fn designs_and_scales_hold_no_codes() {
        for values in [
            repeated(&[-1.0, 1.0], 20),
            repeated(&[-1.0, 0.0, 1.0], 20),
            repeated(&[-3.0, -1.0, 1.0, 3.0], 20),
            repeated(&[0.0, 1.0, 3.0, 9.0], 20),
            repeated(&[3.0, 6.0, 9.0], 20),
            repeated(&[0.0, 50.0, 75.0, 99.0], 20),
            repeated(&range(0, 9, 1.0), 20),
            repeated(&range(-9, 20, 1.0), 20),
            range(18, 99, 1.0),
        ] {
            assert!(suspects(&values).is_empty(), "{values:?}");
        }
    }

    #[test]
    fn honest_columns_are_seldom_suspected() {
        const COLUMNS: usize = 6000;
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        let mut suspected = 0;
        for column in 0..COLUMNS {
            let rows = [12, 40, 300][column % 3];
            let centre: f64 = random.random_range(0.0f64..5.0).exp();
            let mut draw = || match column / 3 % 4 {
                0 => random.sample(Normal::new(centre, centre / 2.0).unwrap()).round(),
                1 => (10.0 * random.sample(Normal::new(0.0, centre).unwrap())).round() / 10.0,
                2 => random.sample(Poisson::new(centre).unwrap()),
                _ => random.sample(LogNormal::new(centre.ln(), 0.7).unwrap()).round(),
            };
            suspected += usize::from(!suspects(&(0..rows).map(|_| draw()).collect::<Vec<_>>()).is_empty());
        }
        assert!(suspected < COLUMNS / 100, "{suspected}");
    }
}
