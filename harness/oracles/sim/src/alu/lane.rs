//! What one lane computes, written without branches so that a loop over lanes is vectorised.

use crate::row::truth;

/// Low and high. An array would be passed as one 64-bit integer, and vectorised as that.
pub(super) type Halves = (u32, u32);

/// Double precision keeps the payload of a NaN operand; the other formats do not.
#[inline(always)]
pub(crate) fn double_nan(a: u64, b: u64, c: u64) -> u64 {
    nan_or(a, nan_or(b, nan_or(c, 0xfff8 << 48))) | 1 << 51
}

/// `bits` if they are a NaN, and else `other`; with no branch, so that it is vectorised.
#[inline(always)]
fn nan_or(bits: u64, other: u64) -> u64 {
    other ^ (other ^ bits) & u64::from(f64::from_bits(bits).is_nan()).wrapping_neg()
}

#[inline(always)]
fn join((low, high): Halves) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
pub(super) fn split(bits: u64) -> Halves {
    (bits as u32, (bits >> 32) as u32)
}

#[inline(always)]
pub(super) fn single(bits: u32) -> f32 {
    f32::from_bits(bits)
}

#[inline(always)]
pub(super) fn double(halves: Halves) -> f64 {
    f64::from_bits(join(halves))
}

#[inline(always)]
pub(super) fn from_single(result: f32) -> u32 {
    if result.is_nan() { u32::MAX >> 1 } else { result.to_bits() }
}

#[inline(always)]
pub(super) fn from_double(result: f64, a: Halves, b: Halves, c: Halves) -> Halves {
    let (bits, nan) = (result.to_bits(), double_nan(join(a), join(b), join(c)));
    split(bits ^ (bits ^ nan) & u64::from(result.is_nan()).wrapping_neg())
}

/// With -0 below +0, and a NaN only from two.
#[inline(always)]
pub(super) fn extremum(a: u32, b: u32, is_max: bool) -> u32 {
    let rank = |bits: u32| bits as i32 ^ (truth((bits as i32) < 0) >> 1) as i32;
    let takes_a = single(b).is_nan() | !single(a).is_nan() & ((rank(a) > rank(b)) == is_max);
    from_single(single(if takes_a { a } else { b }))
}

#[inline(always)]
pub(super) fn add64(a: Halves, b: Halves) -> Halves {
    let low = a.0.wrapping_add(b.0);
    (low, a.1.wrapping_add(b.1).wrapping_add((low < a.0).into()))
}

#[inline(always)]
pub(super) fn mul_unsigned(a: u32, b: u32) -> Halves {
    split(u64::from(a) * u64::from(b))
}

#[inline(always)]
pub(super) fn mul_signed(a: u32, b: u32) -> Halves {
    split((i64::from(a as i32) * i64::from(b as i32)) as u64)
}

#[inline(always)]
pub(super) fn shift_left64((low, high): Halves, amount: u32) -> Halves {
    let carried =
        low.unbounded_shr(32u32.wrapping_sub(amount)) | low.unbounded_shl(amount.wrapping_sub(32));
    (low.unbounded_shl(amount), high.unbounded_shl(amount) | carried)
}

#[inline(always)]
pub(super) fn shift_right64((low, high): Halves, amount: u32) -> Halves {
    let carried = high.unbounded_shl(32u32.wrapping_sub(amount))
        | high.unbounded_shr(amount.wrapping_sub(32));
    (low.unbounded_shr(amount) | carried, high.unbounded_shr(amount))
}

#[inline(always)]
pub(super) fn select(a: u32, b: u32, predicate: u32) -> u32 {
    b ^ (a ^ b) & truth((predicate as i32) < 0)
}

#[inline(always)]
pub(super) fn doubles(a: Halves, b: Halves, operation: impl Fn(f64, f64) -> f64) -> Halves {
    from_double(operation(double(a), double(b)), a, b, (0, 0))
}

/// `index << amount` in 64 bits, for an amount from 1 to 31.
#[inline(always)]
pub(super) fn scale(index: u32, amount: u32, signed: bool) -> Halves {
    let rest = 32u32.wrapping_sub(amount);
    let high =
        if signed { (index as i32 >> rest.min(31)) as u32 } else { index.unbounded_shr(rest) };
    (index.unbounded_shl(amount), high)
}

/// All ones for a divisor of zero. A quotient of words never rounds up to a whole double.
#[inline(always)]
pub(super) fn divide(a: u32, b: u32) -> u32 {
    /// Leaves a whole number in the low bits; a cast would saturate, lane by lane.
    const SHIFT: f64 = (1u64 << 52) as f64;
    ((f64::from(a) / f64::from(b)).floor() + SHIFT).to_bits() as u32 | truth(b == 0)
}

#[inline(always)]
pub(super) fn divide_signed(a: u32, b: u32) -> u32 {
    let sign = truth(((a ^ b) as i32) < 0);
    let quotient = divide((a as i32).unsigned_abs(), (b as i32).unsigned_abs());
    (quotient ^ sign).wrapping_sub(sign) | truth(b == 0)
}

#[inline(always)]
pub(super) fn remainder(a: u32, b: u32, quotient: u32) -> u32 {
    a.wrapping_sub(quotient.wrapping_mul(b)) | truth(b == 0)
}

#[inline(always)]
pub(super) fn field(a: u32, position: u32, len: u32) -> u32 {
    a.unbounded_shr(position & 0xff) & !u32::MAX.unbounded_shl(len & 0xff)
}

#[inline(always)]
pub(super) fn signed_field(a: u32, position: u32, len: u32) -> u32 {
    let (shifted, unused) = (a as i32 >> (position & 0xff).min(31), 32 - (len & 0xff).min(32));
    (shifted.unbounded_shl(unused) >> unused.min(31)) as u32
}

/// Each of the selector's lowest four digits picks a byte of `high:low`, or that byte's sign.
#[inline(always)]
pub(super) fn permute(low: u32, high: u32, selector: u32) -> u32 {
    let pick = |digit: u32| {
        let top = select(high, low, digit << 29) << (!digit % 4 * 8);
        select(truth((top as i32) < 0), top, digit << 28) >> 24
    };
    pick(selector)
        | pick(selector >> 4) << 8
        | pick(selector >> 8) << 16
        | pick(selector >> 12) << 24
}
