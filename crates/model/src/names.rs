//! Finding, suggesting and listing the names that users type.

use std::fmt::Display;

/// Items that a message lists before it says how many more there are.
const LISTED: usize = 8;
/// The Jaro–Winkler similarity from which a name is offered as the one that was meant.
const NEAR: f64 = 0.8;

/// The place of `name` among `names`: the exact match, or else the only one in another case.
pub fn find<S: AsRef<str>>(name: &str, names: &[S]) -> Option<usize> {
    names.iter().position(|candidate| candidate.as_ref() == name).or_else(|| {
        let lower = name.to_lowercase();
        let mut matches = (0..names.len()).filter(|&i| names[i].as_ref().to_lowercase() == lower);
        matches.next().filter(|_| matches.next().is_none())
    })
}

/// The one of `names` that is most like `name`, if any is near.
pub fn nearest<'a, S: AsRef<str>>(name: &str, names: &'a [S]) -> Option<&'a str> {
    let lower = name.to_lowercase();
    let scored =
        names.iter().map(|candidate| (strsim::jaro_winkler(&lower, &candidate.as_ref().to_lowercase()), candidate));
    scored.rev().filter(|(score, _)| *score >= NEAR).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best.as_ref())
}

/// The end of a message about an unknown name: the nearest name, or the choices.
pub fn hint<S: AsRef<str>>(name: &str, names: &[S]) -> String {
    match nearest(name, names) {
        Some(near) => format!("; did you mean `{near}`?"),
        None if names.is_empty() => String::new(),
        None => format!("; the choices are {}", list(names.iter().map(|name| format!("`{}`", name.as_ref())))),
    }
}

/// "a, b and c", or the first few and how many more.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(LISTED).map(|item| shortened(&item.to_string()).into()).collect();
    if let more @ 1.. = items.count() {
        shown.push(format!("{} more", thousands(more)));
    }
    match shown.pop() {
        Some(last) if !shown.is_empty() => format!("{} and {last}", shown.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// `text`, cut to a length that a column on a screen can have.
pub fn shortened(text: &str) -> std::borrow::Cow<'_, str> {
    const LONGEST: usize = 300;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// "1 row" or "1,200 rows".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

/// A count with commas between thousands.
pub fn thousands(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A number as R writes it in a name: to 15 digits, in the shorter of fixed and scientific form.
pub fn number_label(value: f64) -> String {
    let value: f64 = format!("{:.14e}", value + 0.0).parse().unwrap_or(value);
    let (fixed, scientific) = (value.to_string(), format!("{value:e}"));
    let Some((digits, Ok(exponent))) = scientific.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>()))
    else {
        return fixed;
    };
    let scientific = format!("{digits}e{exponent:+03}");
    if fixed.len() <= scientific.len() { fixed } else { scientific }
}

/// `text` with only letters, digits, `.`, `-` and `_`, so that it can name a file on any system.
pub fn file_safe(text: &str) -> String {
    /// Leaves room for suffixes under the usual limit of 255 bytes.
    const MOST_BYTES: usize = 160;
    let text = text.replace('+', "plus");
    let words = text.split(|c: char| !(c.is_alphanumeric() || "._-".contains(c))).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("_");
    let safe =
        joined[..joined.floor_char_boundary(MOST_BYTES)].trim_start_matches(['.', '-', '_']).trim_end_matches('.');
    if safe.is_empty() { "unnamed".into() } else { safe.into() }
}

/// [`file_safe`] of `text`, with a number added if `is_free` refuses it. That is given lower case,
/// since some file systems ignore case.
pub fn free_file_name(text: &str, mut is_free: impl FnMut(String) -> bool) -> String {
    let safe = file_safe(text);
    let mut candidates = [safe.clone()].into_iter().chain((2..).map(|number| format!("{safe}_{number}")));
    candidates.find(|name| is_free(name.to_lowercase())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_labelled_as_in_r() {
        let labels = [1.0, 0.1 + 0.2, 1e5, 123456.0, 1e-4, 0.001, -2.5, -0.0].map(number_label);
        assert_eq!(labels, ["1", "0.3", "1e+05", "123456", "1e-04", "0.001", "-2.5", "0"]);
    }

    #[test]
    fn another_case_is_found_only_when_one_name_fits() {
        assert_eq!(find("age", &["Age", "sex"]), Some(0));
        assert_eq!(find("age", &["Age", "AGE"]), None);
        assert_eq!(find("AGE", &["Age", "AGE"]), Some(1));
    }

    #[test]
    fn file_names_cannot_leave_their_folder() {
        assert_eq!(["../x", "a/b", "..", "ER+", "C:\\x"].map(file_safe), ["x", "a_b", "unnamed", "ERplus", "C_x"]);
    }
}
