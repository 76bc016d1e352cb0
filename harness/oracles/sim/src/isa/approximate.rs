//! The `.approx` and `.full` instructions, and how wrong each may be.
//!
//! Ordinarily they give the correctly rounded result, or one within an ulp of it. Under
//! [`Choice::Approximate`] they give the furthest that the manual allows.

use super::{
    Form,
    float::{Finish, Operation, float_type},
    types::Type,
};
use crate::{
    Choice, Side,
    decode::Builder,
    error::{Decoded, invalid},
    softfloat::{Format, Number, Rounding},
};
use std::f64::consts::PI;

#[derive(Clone, Copy)]
enum Bound {
    Exact,
    Ulps(f64),
    /// From the correctly rounded result, and not from the exact one.
    UlpsFromRounded(f64),
    /// Two to this power, times the result.
    Relative(f64),
    /// Two to this power.
    Absolute(f64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Function {
    Reciprocal,
    Root,
    ReciprocalRoot,
    Sine,
    Cosine,
    Logarithm,
    Power,
    Tanh,
}

impl Function {
    fn of(self, x: f64) -> f64 {
        match self {
            Self::Reciprocal => x.recip(),
            Self::Root => x.sqrt(),
            Self::ReciprocalRoot => x.sqrt().recip(),
            Self::Sine => x.sin(),
            Self::Cosine => x.cos(),
            Self::Logarithm => x.log2(),
            Self::Power => x.exp2(),
            Self::Tanh => x.tanh(),
        }
    }

    /// Sections 9.7.3.13 to 9.7.3.22, 9.7.4.9 and 9.7.4.10. Doubles have no stated bound.
    fn bound(self, x: f64, format: Format) -> Bound {
        match (self, format) {
            _ if x == 0.0 || !x.is_finite() => Bound::Exact,
            (Self::Reciprocal, _) => Bound::Ulps(1.0),
            (Self::Root, _) => Bound::Relative(-23.0),
            (Self::ReciprocalRoot, _) => Bound::Relative(-22.9),
            (Self::Sine | Self::Cosine, _) if x.abs() <= 2.0 * PI => Bound::Absolute(-20.5),
            (Self::Sine | Self::Cosine, _) if x.abs() <= 100.0 * PI => Bound::Absolute(-14.7),
            // Nothing is guaranteed here.
            (Self::Sine | Self::Cosine, _) => Bound::Absolute(0.0),
            (Self::Logarithm, _) if x > 0.5 && x < 2.0 => Bound::Absolute(-22.0),
            (Self::Logarithm, _) => Bound::Relative(-22.0),
            (Self::Power, Format::F16) => Bound::Relative(-9.9),
            (Self::Power, Format::BF16) => Bound::Relative(-7.0),
            (Self::Power, _) => Bound::UlpsFromRounded(2.0),
            (Self::Tanh, Format::F16) => Bound::Absolute(-10.987),
            (Self::Tanh, Format::BF16) => Bound::Absolute(-8.0),
            (Self::Tanh, _) if x.abs() < f32::MIN_POSITIVE.into() => Bound::Exact,
            (Self::Tanh, _) => Bound::Relative(-11.0),
        }
    }
}

impl Bound {
    /// The float that is furthest from `exact`, away from zero or towards it.
    fn furthest(self, exact: f64, format: Format, outward: bool) -> u64 {
        let round = |x: f64, rounding| format.unpack(format.pack(x.into(), rounding));
        let ulp = |x| match x {
            Number::Finite { exponent, .. } => f64::from(exponent).exp2(),
            _ => 0.0,
        };
        let size = exact.abs();
        let nearest = round(size, Rounding::Nearest);
        let (centre, radius) = match self {
            _ if !matches!(nearest, Number::Finite { .. }) => (size, 0.0),
            Self::Exact => (size, 0.0),
            Self::Ulps(ulps) => (size, ulps * ulp(round(size, Rounding::Zero))),
            Self::UlpsFromRounded(ulps) => (nearest.to_f64(), ulps * ulp(nearest)),
            Self::Relative(power) => (size, size * power.exp2()),
            Self::Absolute(power) => (size, power.exp2()),
        };
        // A bound of under half an ulp leaves only the nearest.
        let far = match outward {
            true => round(centre + radius, Rounding::Down).to_f64().max(nearest.to_f64()),
            false if matches!(self, Self::Absolute(_)) || radius < centre => {
                round(centre - radius, Rounding::Up).to_f64().min(nearest.to_f64())
            }
            false if size.is_nan() => size,
            false => 0.0,
        };
        format.pack((far * 1f64.copysign(exact)).into(), Rounding::Nearest)
    }
}

fn side(b: &Builder<'_, '_>) -> Option<Side> {
    if let Some(Choice::Approximate(side)) = b.globals.choice { Some(side) } else { None }
}

/// Equal operands err alike, as on a machine. Others err either way, so that in a chain of
/// approximations the errors sometimes add up.
fn errs_outward(side: Side, operands: u64) -> bool {
    (launch::Random::new(operands).u64() & 1 == 0) == (side == Side::First)
}

/// `div.approx` if it is `quick`, and else `div.full` (9.7.3.8).
pub(super) fn divide<'m>(
    b: &mut Builder<'m, '_>,
    f: &mut Form<'m>,
    quick: bool,
    finish: Finish,
) -> Decoded {
    let (Finish { format, ftz, .. }, side) = (finish, side(b));
    f.lanewise(b, Type::F32, &[Type::F32; 2], move |[x, y, ..]| {
        // It multiplies by the reciprocal, which is flushed when it is subnormal.
        let is_huge = quick && (0x7e80_0001..=format.largest()).contains(&format.magnitude(y));
        let y = if is_huge { y & format.sign() | (format.largest() + 1) } else { y };
        let Some(side) = side else { return Operation::Div.apply([x, y, 0], finish) };
        let [x, y] = [x, y].map(|bits| format.flush(bits, ftz));
        let exact = format.unpack(x).to_f64() / format.unpack(y).to_f64();
        let bound = if exact == 0.0 { Bound::Exact } else { Bound::Ulps(2.0) };
        finish.apply(format.unpack(bound.furthest(exact, format, errs_outward(side, x << 32 | y))))
    })
}

pub(super) fn function<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let function = match f.name {
        "rcp" => Function::Reciprocal,
        "sqrt" => Function::Root,
        "rsqrt" => Function::ReciprocalRoot,
        "sin" => Function::Sine,
        "cos" => Function::Cosine,
        "lg2" => Function::Logarithm,
        "ex2" => Function::Power,
        _ => Function::Tanh,
    };
    let (ty, format) = float_type(f)?;
    let (approx, ftz) = (f.flag("approx"), f.flag("ftz"));
    let exists = match (function, format) {
        (Function::Tanh, _) => !ftz && (ty == Type::F32 || ty.width == 16),
        (Function::Power, Format::F16) => !ftz,
        (Function::Power, Format::BF16) | (Function::Reciprocal, Format::F64) => ftz,
        (Function::ReciprocalRoot, Format::F64) => true,
        _ => ty == Type::F32,
    };
    if !approx || !exists {
        return invalid("no such approximation exists");
    }
    // The flushing double-precision forms work on the upper word alone.
    let last_bit: u64 = if ty == Type::F64 && ftz { 1 << 32 } else { 1 };
    let kept = last_bit.wrapping_neg();
    let (finish, side) = (Finish::new(format, Rounding::Nearest, ftz), side(b));
    f.lanewise(b, ty, &[ty], move |operands| {
        ty.each(operands, |[x, ..]| {
            let x = format.flush(if format.is_nan(x) { x } else { x & kept }, ftz);
            let operand = format.unpack(x).to_f64();
            let exact = function.of(operand);
            let rounded = || finish.apply(exact.into()) & kept;
            match side.map(|side| errs_outward(side, x)) {
                None => rounded(),
                Some(_) if format == Format::F64 && !exact.is_normal() => rounded(),
                Some(true) if format == Format::F64 => rounded() + last_bit,
                Some(false) if format == Format::F64 => format.flush(rounded() - last_bit, ftz),
                Some(outward) => {
                    let bits = function.bound(operand, format).furthest(exact, format, outward);
                    finish.apply(format.unpack(bits))
                }
            }
        })
    })
}
