//! Conversions between floating-point formats and to and from integers, each with one rounding.

use std::fmt::{self, Display};

use ir::{FloatKind, FloatPredicate};

use super::{AMPERE, Format};
use crate::{
    emit::{Class, Emitter, Relation, Sign, Word},
    int::Int,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Even,
    Zero,
    Down,
    Up,
}

impl Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["rn", "rz", "rm", "rp"][*self as usize])
    }
}

/// An `f32` result that is exact, or else the odd one of its two neighbours. Rounding that again
/// to a 16-bit format gives what rounding the exact result would.
pub(super) fn round_to_odd(
    e: &mut Emitter,
    compute: impl Fn(&mut Emitter, Rounding) -> Word,
) -> Word {
    let (below, above) = (compute(e, Rounding::Down), compute(e, Rounding::Up));
    let last_bit = e.keep_low(below, 1);
    let odd = e.is_nonzero(last_bit);
    e.select(odd, below, above)
}

impl Format {
    /// Rounds to the nearest.
    pub(crate) fn convert(self, e: &mut Emitter, x: Word, to: Self) -> Word {
        let x = self.input(e, x);
        let from = Self::ieee(self.kind);
        match (from.kind, to.kind) {
            (same, other) if same == other => x,
            (FloatKind::BFloat, _) => {
                let wide = e.pack(Class::B32, &[x.like(0), x]);
                Self::F32.convert(e, wide, to)
            }
            (FloatKind::Float, FloatKind::BFloat) => f32_to_bfloat(e, x),
            (FloatKind::Double, FloatKind::BFloat) => {
                let odd = round_to_odd(e, |e, rounding| from.narrow(e, x, Self::F32, rounding));
                f32_to_bfloat(e, odd)
            }
            (FloatKind::Half, FloatKind::BFloat) => {
                let wide = from.convert(e, x, Self::F32);
                f32_to_bfloat(e, wide)
            }
            _ if to.class() > from.class() => {
                let x = e.in_reg(x);
                e.op(to.class(), format_args!("cvt.{to}.{from}"), &[x])
            }
            _ => from.narrow(e, x, to, Rounding::Even),
        }
    }

    /// One `cvt` to a narrower format that the target has it for.
    pub(crate) fn narrow(self, e: &mut Emitter, x: Word, to: Self, rounding: Rounding) -> Word {
        let x = self.input(e, x);
        let x = e.in_reg(x);
        e.op(to.class(), format_args!("cvt.{rounding}.{to}.{self}"), &[x])
    }

    /// `sitofp` and `uitofp`.
    pub(crate) fn of_int(self, e: &mut Emitter, sign: Sign, int: &Int) -> Word {
        if int.limbs.len() > 1 {
            return self.of_wide_int(e, sign, int);
        }
        let word = int.filled(e, sign)[0];
        let word = e.in_reg(word);
        let convert = |e: &mut Emitter, to: Self, rounding| {
            let (letter, bits) = (sign.letter(), word.bits());
            e.op(to.class(), format_args!("cvt.{rounding}.{to}.{letter}{bits}"), &[word])
        };
        if self.kind != FloatKind::BFloat {
            return convert(e, self, Rounding::Even);
        }
        let wide = match int.bits {
            ..=24 => convert(e, Self::F32, Rounding::Even),
            _ => round_to_odd(e, |e, rounding| convert(e, Self::F32, rounding)),
        };
        f32_to_bfloat(e, wide)
    }

    /// Converts the 64 most significant bits, with the rest ORed into the lowest, and scales that.
    fn of_wide_int(self, e: &mut Emitter, sign: Sign, int: &Int) -> Word {
        let (magnitude, negative) = int.magnitude(e, sign);
        let zeros = magnitude.leading_zeros(e);
        let excess = e.sub(Word::u32(int.bits - 64), zeros);
        let excess = e.binary("max", 's', excess, Word::u32(0));
        let head = magnitude.shr(e, Sign::Unsigned, excess);
        let lowest_one = magnitude.trailing_zeros(e);
        let inexact = e.compare(Relation::Lt(Sign::Unsigned), lowest_one, excess);
        let sticky = e.fit(inexact, Class::B64);
        let head = e.or(head.low(), sticky);
        let rounded = self.of_int(e, Sign::Unsigned, &head.into());
        let scaled = Self::ieee(self.kind).at_least_f32(e, [rounded], |e, format, [rounded]| {
            // A larger exponent would overflow all the same.
            let exponent = e.binary("min", 'u', excess, Word::u32(format.bias() as u32));
            let scale = format.computed_power_of_two(e, exponent);
            format.mul(e, rounded, scale)
        });
        let sign_bit = e.select(negative, self.sign_bit(), scaled.like(0));
        e.or(scaled, sign_bit)
    }

    /// `fptosi` and `fptoui`. Out of range, the result is some integer of that width.
    pub(crate) fn to_int(self, e: &mut Emitter, x: Word, sign: Sign, bits: u32) -> Int {
        // A subnormal number gives zero in every mode.
        let from = Self::ieee(self.kind);
        if bits > 64 {
            let x = from.convert(e, x, Self::F64);
            return double_to_wide_int(e, x, sign, bits);
        }
        let format = if self.kind == FloatKind::BFloat { Self::F32 } else { from };
        let x = from.convert(e, x, format);
        let (x, class) = (e.in_reg(x), Class::holding(bits));
        let opcode = format_args!("cvt.rzi.{}{}.{format}", sign.letter(), class.bits());
        Int::from(e.op(class, opcode, &[x])).resize(e, Sign::Unsigned, bits)
    }

    /// `llvm.fptosi.sat` and `llvm.fptoui.sat`.
    pub(crate) fn to_int_saturating(self, e: &mut Emitter, x: Word, sign: Sign, bits: u32) -> Int {
        let format = if self.class() == Class::B16 { Self::F32 } else { Self::ieee(self.kind) };
        let x = Self::ieee(self.kind).convert(e, x, format);
        let mut result = format.to_int(e, x, sign, bits);
        // At a register's own width, `cvt` clamps by itself.
        if bits != Class::holding(bits).bits() {
            let limit = format.power_of_two(bits as i32 - i32::from(sign == Sign::Signed));
            let floor =
                if sign == Sign::Signed { e.or(limit, format.sign_bit()) } else { x.like(0) };
            for (test, bound, value) in [
                (FloatPredicate::Oge, limit, Int::greatest(bits, sign)),
                (FloatPredicate::Ole, floor, Int::least(bits, sign)),
            ] {
                let beyond = format.compare(e, test, x, bound);
                result = value.select(e, beyond, &result);
            }
        }
        let nan = format.compare(e, FloatPredicate::Uno, x, x);
        result.like(0).select(e, nan, &result)
    }
}

fn f32_to_bfloat(e: &mut Emitter, x: Word) -> Word {
    if e.has(AMPERE) {
        return Format::F32.narrow(e, x, Format::ieee(FloatKind::BFloat), Rounding::Even);
    }
    // Adding just under half a unit, and the last kept bit, rounds to the nearest even.
    let kept = e.shr(Sign::Unsigned, x, Word::u32(16));
    let last_bit = e.keep_low(kept, 1);
    let bias = e.add(last_bit, Word::u32(0x7fff));
    let rounded = e.add(x, bias);
    let nan = Format::F32.compare(e, FloatPredicate::Uno, x, x);
    let result = e.select(nan, Word::u32(0x7fff_0000), rounded);
    e.unpack(result, Class::B16)[1]
}

fn double_to_wide_int(e: &mut Emitter, x: Word, sign: Sign, bits: u32) -> Int {
    let (significand, biased) = super::parts::split_double(e, x);
    let excess = e.sub(biased, Word::u32(1075));
    let up = e.binary("max", 's', excess, Word::u32(0));
    let down = e.sub(up, excess);
    let whole = e.shr(Sign::Unsigned, significand, down);
    let magnitude = Int::from(whole).resize(e, Sign::Unsigned, bits).shl(e, up);
    let negative = if sign == Sign::Signed { Int::from(x).top_bit(e) } else { Word::FALSE };
    magnitude.negate_if(e, negative)
}
