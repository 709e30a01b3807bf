//! Parsing plain numbers eight digits at a time, which is several times as fast as `str::parse`.

use std::ops::Range;

/// 1 in each byte.
const EACH: u64 = 0x0101_0101_0101_0101;
const TENS: [u64; 20] = powers(10);
const FIVES: [u64; 28] = powers(5);

const fn powers<const N: usize>(base: u64) -> [u64; N] {
    let mut powers = [1; N];
    let mut exponent = 1;
    while exponent < N {
        powers[exponent] = powers[exponent - 1] * base;
        exponent += 1;
    }
    powers
}

/// The correctly rounded value of `bytes[field]`. `None` leaves the field to a slower parser: it is
/// no number, is extreme, or is at the very end of `bytes`.
#[inline(always)]
pub(super) fn plain_number(bytes: &[u8], field: Range<usize>, mark: u8) -> Option<f64> {
    let head = *bytes.get(field.start)?;
    if field.len() == 1 {
        return head.is_ascii_digit().then(|| (head - b'0').into());
    }
    let negative = head == b'-';
    let first = field.start + usize::from(negative);
    let (digits, others) = word_at(bytes, first)?;
    let whole = others.trailing_zeros() as usize / 8;
    if whole == 0 {
        return None;
    }
    let size = if first + whole == field.end {
        merge(digits, whole) as i64 as f64
    } else if whole < 8
        && bytes[first + whole] == mark
        && let (fraction, others) = word_at(bytes, first + whole + 1)?
        && let places = others.trailing_zeros() as usize / 8
        && first + whole + 1 + places == field.end
    {
        // At most 15 digits are exact as `f64`, so only the division rounds.
        let mantissa = merge(digits, whole) * TENS[places] + merge(fraction, places);
        mantissa as i64 as f64 / TENS[places] as i64 as f64
    } else {
        long_number(bytes, first..field.end, mark)?
    };
    Some(f64::from_bits(size.to_bits() | u64::from(negative) << 63))
}

/// Eight bytes less `'0'`, and the top bit of each that is not a digit.
#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> Option<(u64, u64)> {
    let digits = u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?) ^ (0x30 * EACH);
    Some((digits, (((digits & (0x7f * EACH)) + 0x76 * EACH) | digits) & (0x80 * EACH)))
}

/// The value of the first `count` digits. Neighbours merge into pairs, then fours, then all eight.
#[inline(always)]
fn merge(digits: u64, count: usize) -> u64 {
    let digits = digits.unbounded_shl(64 - 8 * count as u32);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// A number that starts with a digit, of any length and with any exponent.
#[inline(never)]
fn long_number(bytes: &[u8], field: Range<usize>, mark: u8) -> Option<f64> {
    let (mut mantissa, mut at) = digits_at(bytes, field.start, 0)?;
    let mut exponent = 0;
    if bytes[at] == mark {
        let fraction = at + 1;
        (mantissa, at) = digits_at(bytes, fraction, mantissa)?;
        exponent = fraction as i64 - at as i64;
    }
    if bytes[at] | 0x20 == b'e' {
        let sign = *bytes.get(at + 1)?;
        let first = at + 1 + usize::from(sign == b'-' || sign == b'+');
        let (size, end) = digits_at(bytes, first, 0).filter(|&(_, end)| end > first)?;
        exponent += i64::from(u16::try_from(size).ok()?) * if sign == b'-' { -1 } else { 1 };
        at = end;
    }
    scale(mantissa, exponent).filter(|_| at == field.end)
}

/// `value` with the digits from `at` on written after it, and the offset after them.
#[inline(always)]
fn digits_at(bytes: &[u8], mut at: usize, mut value: u64) -> Option<(u64, usize)> {
    loop {
        let (digits, others) = word_at(bytes, at)?;
        if others != 0 {
            let count = others.trailing_zeros() as usize / 8;
            let value = value.checked_mul(TENS[count])?.checked_add(merge(digits, count))?;
            return Some((value, at + count));
        }
        value = value.checked_mul(TENS[8])?.checked_add(merge(digits, 8))?;
        at += 8;
    }
}

/// `mantissa` × 10^`exponent`, rounded only once.
#[inline(always)]
fn scale(mantissa: u64, exponent: i64) -> Option<f64> {
    let places = exponent.unsigned_abs() as usize;
    if exponent >= 0 {
        return Some(mantissa.checked_mul(*TENS.get(places)?)? as f64);
    }
    // Both are exact as `f64`, with room to spare, so that a column seldom takes both branches.
    if mantissa < 1 << 46 && places < 19 || mantissa == 0 {
        return Some(mantissa as i64 as f64 / *TENS.get(places)? as i64 as f64);
    }
    // Divide by 5^places to at least 61 bits. A remainder sets the last, so that it breaks a tie.
    let divisor = *FIVES.get(places)?;
    let shift = 62 + mantissa.leading_zeros() - divisor.leading_zeros();
    let dividend = u128::from(mantissa) << shift;
    let quotient = (dividend / u128::from(divisor)) as u64;
    let inexact = u128::from(quotient) * u128::from(divisor) != dividend;
    let power_of_two = f64::from_bits((1023 - u64::from(shift) - places as u64) << 52);
    Some((quotient | u64::from(inexact)) as i64 as f64 * power_of_two)
}
