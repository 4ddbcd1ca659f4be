//! Between dosages and the two-bit codes of calls.

/// A dosage this near to a whole number is a confident call.
const CONFIDENT: f32 = 0.1 + 1e-5;

/// The code of a dosage's call, or of a missing call where it is not confident.
#[inline(always)]
fn hard_call(dosage: f32) -> u8 {
    let is_near = |copies: f32| u8::from((dosage - copies).abs() <= CONFIDENT);
    3 - 3 * is_near(0.0) - 2 * is_near(1.0) - is_near(2.0)
}

/// Where more than one call in this many is uncertain, leaving those out would lose the variant or bias it.
pub(super) const ONE_UNCERTAIN_IN: usize = 20;

/// Gives a call to each sample that has a dosage but no call: a confident one or, where many are not, the nearest.
#[inline(always)]
pub(super) fn fill_calls(dosages: &[f32], codes: &mut [u8]) {
    let mut uncertain = 0;
    for (code, &dosage) in codes.iter_mut().zip(dosages) {
        *code = if *code == 3 { hard_call(dosage) } else { *code };
        uncertain += usize::from((*code == 3) & !dosage.is_nan());
    }
    if uncertain * ONE_UNCERTAIN_IN > codes.len() {
        for (code, &dosage) in codes.iter_mut().zip(dosages) {
            let nearest = u8::from(dosage > 0.5) + u8::from(dosage >= 1.5);
            *code = if (*code == 3) & !dosage.is_nan() { nearest } else { *code };
        }
    }
}

/// Packs one code a byte into four a byte.
#[inline(always)]
pub(super) fn pack(codes: &[u8], out: &mut [u8]) {
    let (whole, rest) = codes.as_chunks::<4>();
    out.iter_mut()
        .zip(whole)
        .for_each(|(out, &four)| *out = (u32::from_le_bytes(four).wrapping_mul(0x0104_1040) >> 24) as u8);
    if let Some(last) = out.get_mut(whole.len()) {
        *last = rest.iter().rev().fold(0, |byte, code| byte << 2 | code);
    }
}

/// The dosage of each packed call.
pub(super) fn unpack(calls: &[u8], out: &mut [f32]) {
    static FOURS: std::sync::LazyLock<[[f32; 4]; 256]> = std::sync::LazyLock::new(|| {
        std::array::from_fn(|byte| std::array::from_fn(|i| [0.0, 1.0, 2.0, f32::NAN][byte >> (2 * i) & 3]))
    });
    let (fours, (whole, rest)) = (&*FOURS, out.as_chunks_mut::<4>());
    whole.iter_mut().zip(calls).for_each(|(out, &byte)| *out = fours[usize::from(byte)]);
    rest.iter_mut().zip(fours[usize::from(calls[calls.len() - 1])]).for_each(|(out, dosage)| *out = dosage);
}
