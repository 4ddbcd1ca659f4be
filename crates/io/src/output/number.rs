//! Numbers as text, to a set number of significant digits.

use eigene_model::PValue;

/// 10⁰ to 10²², which are exact.
const POWERS: [f64; 23] = {
    let (mut powers, mut exponent) = ([1.0; 23], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10.0;
        exponent += 1;
    }
    powers
};

/// Appends `value` to `digits` significant digits, at most 15, as C's `%g` would. The standard
/// library's formatting would take most of the time of writing a large table.
pub(super) fn push_number(out: &mut Vec<u8>, value: f64, digits: usize) {
    let size = value.abs();
    push_first(out, *b"-", usize::from(value < 0.0));
    if size == 0.0 || !size.is_finite() {
        return out.extend(
            if size == 0.0 {
                "0"
            } else if size.is_nan() {
                "NA"
            } else {
                "Inf"
            }
            .bytes(),
        );
    }
    // The binary exponent gives the decimal one, or one less.
    let exponent = if size.is_normal() {
        (((size.to_bits() >> 52) as i64 - 1023) * 78913) >> 18
    } else {
        size.log10().floor() as i64
    };
    let shift = digits as i64 - 1 - exponent;
    let scaled = match POWERS.get(shift.unsigned_abs() as usize) {
        Some(power) if shift < 0 => size / power,
        Some(power) => size * power,
        None => size * 10f64.powi((shift / 2) as i32) * 10f64.powi((shift - shift / 2) as i32),
    };
    // A branch on this could not be predicted.
    let over = usize::from(scaled >= POWERS[digits]);
    push_digits(out, scaled * [1.0, 0.1][over], exponent + over as i64, digits);
}

/// Appends a p-value, which may be far below the smallest `f64`.
pub(super) fn push_p_value(out: &mut Vec<u8>, p: PValue, digits: usize) {
    if p.ln() > -700.0 || !p.ln().is_finite() {
        return push_number(out, p.value(), digits);
    }
    let (mantissa, exponent) = p.scientific();
    push_digits(out, mantissa * POWERS[digits - 1], exponent, digits);
}

/// The eight digits of a number, the first in the lowest byte.
fn eight_digits(number: u32) -> u128 {
    static FOURS: [u32; 10_000] = {
        let (mut all, mut n) = ([0; 10_000], 0);
        while n < 10_000 {
            all[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
            n += 1;
        }
        all
    };
    u128::from(FOURS[number as usize / 10_000]) | u128::from(FOURS[number as usize % 10_000]) << 32
}

/// Appends the first `count` of some bytes. A copy of fixed length needs no call.
#[inline(always)]
fn push_first<const N: usize>(out: &mut Vec<u8>, bytes: [u8; N], count: usize) {
    out.extend_from_slice(&bytes);
    out.truncate(out.len() - N + count);
}

/// `scaled` has `digits` digits before its point, and the first of them is worth 10^`exponent`.
#[inline(always)]
fn push_digits(out: &mut Vec<u8>, scaled: f64, mut exponent: i64, digits: usize) {
    let mut sixteen = (scaled + 0.5) as i64 as u64 * POWERS[16 - digits] as i64 as u64;
    if sixteen >= 10u64.pow(16) {
        std::hint::cold_path();
        (sixteen, exponent) = (sixteen / 10, exponent + 1);
    }
    let all = eight_digits((sixteen / 100_000_000) as u32) | eight_digits((sixteen % 100_000_000) as u32) << 64;
    let length = 16 - all.leading_zeros() as usize / 8;
    let from = |digit: usize| (all >> (8 * digit) | u128::from_le_bytes([b'0'; 16])).to_le_bytes();
    let is_fixed = (-4..digits.max(5) as i64).contains(&exponent);
    if is_fixed && exponent < 0 {
        push_first(out, *b"0.000000", (1 - exponent) as usize);
        return push_first(out, from(0), length);
    }
    let whole = if is_fixed { exponent as usize + 1 } else { 1 };
    push_first(out, from(0), whole);
    if length > whole {
        out.push(b'.');
        push_first(out, from(whole), length - whole);
    }
    if !is_fixed {
        push_first(out, if exponent < 0 { *b"e-0" } else { *b"e+0" }, if exponent.abs() < 10 { 3 } else { 2 });
        out.extend_from_slice(itoa::Buffer::new().format(exponent.abs()).as_bytes());
    }
}

/// `value` to `digits` significant digits, from 1 to 15; `NA` for NaN.
pub fn significant(value: f64, digits: usize) -> String {
    let mut text = Vec::new();
    push_number(&mut text, value, digits.clamp(1, 15));
    String::from_utf8_lossy(&text).into()
}

/// A p-value to `digits` significant digits, from 1 to 15, however small it is.
pub fn p_value_text(p: PValue, digits: usize) -> String {
    let mut text = Vec::new();
    push_p_value(&mut text, p, digits.clamp(1, 15));
    String::from_utf8_lossy(&text).into()
}

/// A share as "12.5%".
pub fn percent(share: f64) -> String {
    format!("{}%", significant(100.0 * share, 3))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_look_as_in_c() {
        let texts = [0.0, -0.0, 1.0, -2.5, 1200.0, 0.000123456, 1.5e-5, 9.99996, 1e21, 5e-324, f64::NAN]
            .map(|value| significant(value, 4));
        assert_eq!(texts, ["0", "0", "1", "-2.5", "1200", "0.0001235", "1.5e-05", "10", "1e+21", "4.941e-324", "NA"]);
    }

    #[test]
    fn powers_of_ten_and_their_neighbours_round_to_one() {
        for exponent in (-300..-5).chain(10..300) {
            let power: f64 = format!("1e{exponent}").parse().unwrap();
            for value in [power.next_down(), power, power.next_up()] {
                assert_eq!(significant(value, 10), format!("1e{exponent:+03}"));
            }
        }
    }

    #[test]
    fn a_p_value_never_prints_as_zero() {
        assert_eq!(p_value_text(PValue::from_ln(1.09f64.ln() - 518.0 * std::f64::consts::LN_10), 7), "1.09e-518");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 4000, ..Default::default() })]

        #[test]
        fn the_text_reads_back_to_its_digits(value in prop_oneof![prop::num::f64::NORMAL, -1e6..1e6, -1e-3..1e-3]) {
            let read: f64 = significant(value, 10).parse().unwrap();
            prop_assert!((read / value - 1.0).abs() <= 5.001e-10);
        }
    }
}
