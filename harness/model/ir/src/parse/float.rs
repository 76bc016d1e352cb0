//! Floating-point literals.

use crate::FloatKind;
use rustc_apfloat::{
    Float, FloatConvert,
    ieee::{BFloat, Double, Half, Quad, Single},
};

pub(super) struct Literal {
    pub(super) bits: u128,
    /// Whether LLVM 22 and earlier read it.
    pub(super) classic: bool,
}

/// `None` if `text` is no value of this type.
pub(super) fn literal(text: &str, kind: FloatKind) -> Option<Literal> {
    let hex = |digits| u128::from_str_radix(digits, 16).ok();
    let fits = |bits: &u128| bits.checked_shr(kind.bits()).unwrap_or(0) == 0;
    let classic = |bits| Literal { bits, classic: true };
    let modern = |bits| Literal { bits, classic: false };
    if let Some(digits) = text.strip_prefix("f0x") {
        return hex(digits).filter(fits).map(modern);
    }
    if let Some(digits) = text.strip_prefix("0x").filter(|digits| !digits.contains('.')) {
        let bits = match (digits.split_at(1), kind) {
            (("H", digits), FloatKind::Half) | (("R", digits), FloatKind::BFloat) => {
                hex(digits).filter(fits)
            }
            // The low half is written first.
            (("L", digits), FloatKind::Fp128) => hex(digits).map(|bits| bits.rotate_left(64)),
            _ => from_double(hex(digits)?.try_into().ok()?, kind),
        };
        return bits.map(classic);
    }
    if let Some(bits) = non_finite(text, kind) {
        return Some(modern(bits));
    }
    let exact = text.parse::<f64>().ok().and_then(|value| from_double(value.to_bits(), kind));
    exact.map(classic).or_else(|| rounded(text, kind).map(modern))
}

fn infinity(negative: bool, kind: FloatKind) -> u128 {
    let sign = 1 << (kind.bits() - 1);
    (sign - (1 << kind.fraction_bits())) | if negative { sign } else { 0 }
}

fn non_finite(text: &str, kind: FloatKind) -> Option<u128> {
    let quiet = 1 << (kind.fraction_bits() - 1);
    let payload = |digits: &str| {
        u128::from_str_radix(digits.strip_suffix(')')?, 16).ok().filter(|bits| *bits < quiet)
    };
    let fraction = match (&text[1..], text[1..].split_once("(0x")) {
        ("inf", _) => 0,
        ("qnan", _) => quiet,
        (_, Some(("nan", digits))) => quiet | payload(digits)?,
        (_, Some(("snan", digits))) => payload(digits).filter(|bits| *bits != 0)?,
        _ => return None,
    };
    Some(infinity(text.starts_with('-'), kind) | fraction)
}

/// The same value in a narrower type, if it has it.
fn from_double(bits: u64, kind: FloatKind) -> Option<u128> {
    fn narrow<T: Float>(bits: u64) -> Option<u128>
    where
        Double: FloatConvert<T>,
    {
        let mut inexact = false;
        let value: T = Double::from_bits(bits.into()).convert(&mut inexact).value;
        (!inexact).then(|| value.to_bits())
    }
    match kind {
        FloatKind::Double => Some(bits.into()),
        FloatKind::Fp128 => None,
        // A conversion would make a signalling NaN quiet.
        _ if f64::from_bits(bits).is_nan() => {
            let (fraction, dropped) = (bits & ((1 << 52) - 1), 52 - kind.fraction_bits());
            let nan = infinity(bits >> 63 == 1, kind) | u128::from(fraction >> dropped);
            (fraction.trailing_zeros() >= dropped).then_some(nan)
        }
        FloatKind::Half => narrow::<Half>(bits),
        FloatKind::BFloat => narrow::<BFloat>(bits),
        FloatKind::Float => narrow::<Single>(bits),
    }
}

fn rounded(text: &str, kind: FloatKind) -> Option<u128> {
    fn read<T: Float>(text: &str) -> Option<u128> {
        text.parse::<T>().ok().filter(|value| value.is_finite()).map(Float::to_bits)
    }
    match kind {
        FloatKind::Half => read::<Half>(text),
        FloatKind::BFloat => read::<BFloat>(text),
        FloatKind::Float => read::<Single>(text),
        FloatKind::Double => read::<Double>(text),
        FloatKind::Fp128 => read::<Quad>(text),
    }
}
