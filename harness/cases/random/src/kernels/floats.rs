//! Floating-point operations and conversions.

use super::{
    builder::{Builder, Doubt, Value},
    instructions::{int, width},
};
use ir::{BinaryOp::*, CastOp, Constant, Flags, FloatPredicate, Op, Type};
use strum::VariantArray;

fn pair(b: &mut Builder<'_, '_>) -> (Value, Value) {
    let ty = b.float_type();
    let (x, y) = (b.variable(&ty), b.operand(&ty));
    if b.choose.one_in(4) { (y, x) } else { (x, y) }
}

/// A float whose bits may be looked at: zero stands in for a NaN that arithmetic may have made.
pub(super) fn without_free_nan(b: &mut Builder<'_, '_>, value: Value) -> Value {
    if value.doubt == Doubt::Exact || !value.ty.scalar().is_float() {
        return value;
    }
    let is_nan = b.fcmp(FloatPredicate::Uno, &value, &value);
    b.select(&is_nan, &Constant::zero(value.ty.clone()).into(), &value).with(is_nan.doubt)
}

pub(super) fn arithmetic(b: &mut Builder<'_, '_>) {
    let (op, (x, y)) = (b.choose.pick(&[FAdd, FSub, FMul, FDiv, FAdd, FMul, FRem]), pair(b));
    let flags = b.perhaps(15, &[Flags::NNAN, Flags::NINF, Flags::NNAN | Flags::NINF]);
    let result = b.flagged(op, flags, &x, &y);
    b.keep(result);
}

pub(super) fn sign(b: &mut Builder<'_, '_>) {
    // All else on `fp128` needs a library that a GPU lacks.
    let ty = if b.choose.one_in(16) { Type::F128 } else { b.float_type() };
    let x = if ty == Type::F128 { b.exact(&ty) } else { b.variable(&ty) };
    let result = match b.choose.below(if ty == Type::F128 { 2 } else { 3 }) {
        0 => b.emit(ty, Op::FNeg(x.operand.clone()), Flags::NONE, &[&x]),
        1 => b.elementwise("fabs", &[&x]),
        _ => {
            let sign = b.operand(&ty);
            let sign = without_free_nan(b, sign);
            b.elementwise("copysign", &[&x, &sign])
        }
    };
    b.keep(result);
}

pub(super) fn intrinsic(b: &mut Builder<'_, '_>) {
    let ty = b.float_type();
    let x = b.variable(&ty);
    let result = match b.choose.below(8) {
        0..3 => {
            let names =
                ["sqrt", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"];
            let name = b.choose.pick(&names);
            b.elementwise(name, &[&x])
        }
        3 | 4 => {
            let (y, z) = (b.operand(&ty), b.operand(&ty));
            b.elementwise("fma", &[&x, &y, &z])
        }
        _ => {
            let names = ["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"];
            let (name, y) =
                (b.choose.pick(&names[..if b.llvm() < 20 { 4 } else { 6 }]), b.operand(&ty));
            // These two leave the sign of a zero open, and what a signalling NaN gives.
            let is_loose = matches!(name, "minnum" | "maxnum");
            let result = b.elementwise(name, &[&x, &y]);
            if is_loose { result.with(Doubt::Loose) } else { result }
        }
    };
    b.keep(result.at_least(Doubt::Payload));
}

pub(super) fn exponent(b: &mut Builder<'_, '_>) {
    let ty = b.float_type();
    let (x, powers) = (b.variable(&ty), ty.with_scalar(Type::I32));
    if b.choose.one_in(2) {
        let power = b.operand(&powers);
        let scaled = b.intrinsic("ldexp", &[&ty, &powers], &ty, &[&x, &power]);
        return b.keep(scaled.at_least(Doubt::Payload));
    }
    let both = Type::structure(vec![ty.clone(), powers.clone()], false);
    let both = b.intrinsic("frexp", &[&ty, &powers], &both, &[&x]);
    let (fraction, power) = (b.member(&both, 0), b.member(&both, 1));
    b.keep(fraction.at_least(Doubt::Payload));
    // It is open for an infinity or a NaN.
    b.output(&power);
}

pub(super) fn comparison(b: &mut Builder<'_, '_>) {
    let (predicate, (x, y)) = (b.choose.pick(FloatPredicate::VARIANTS), pair(b));
    let result = match b.choose.below(6) {
        0..3 => b.fcmp(predicate, &x, &y),
        3 | 4 => {
            let test = b.fcmp(predicate, &x, &y);
            b.select(&test, &x, &y)
        }
        _ => {
            let (x, classes) = (without_free_nan(b, x), b.choose.below(1024) as i128);
            let result = x.ty.with_scalar(Type::I1);
            b.intrinsic("is.fpclass", &[&x.ty], &result, &[&x, &int(&Type::I32, classes)])
        }
    };
    b.keep(result);
}

pub(super) fn cast(b: &mut Builder<'_, '_>) {
    let from = b.float_type();
    let (x, wanted) = (b.variable(&from), b.scalar_float());
    let other = if width(&from) == 32 { Type::F64 } else { Type::F32 };
    let to = from.with_scalar(if width(&wanted) == width(&from) { other } else { wanted });
    let op = if width(&to) < width(&from) { CastOp::FpTrunc } else { CastOp::FpExt };
    let result = b.cast(op, &x, &to);
    b.keep(result.at_least(Doubt::Payload));
}

pub(super) fn to_integer(b: &mut Builder<'_, '_>) {
    let from = b.float_type();
    let (to, x) = (from.with_scalar(b.scalar_integer()), b.variable(&from));
    let op = b.choose.pick(&[CastOp::FpToSi, CastOp::FpToUi]);
    let result = match b.choose.one_in(2) {
        true => b.intrinsic(&format!("{op}.sat"), &[&to, &from], &to, &[&x]),
        false => b.cast(op, &x, &to).with(Doubt::Loose),
    };
    b.keep(result);
}

pub(super) fn from_integer(b: &mut Builder<'_, '_>) {
    let from = b.integer_type();
    let (to, x) = (from.with_scalar(b.scalar_float()), b.variable(&from));
    let (op, flags) = match b.choose.one_in(2) {
        true => (CastOp::SiToFp, Flags::NONE),
        false => (CastOp::UiToFp, b.perhaps(19, &[Flags::NNEG])),
    };
    let result = b.flagged_cast(op, flags, &x, &to);
    b.keep(result);
}

/// Such a result is one of many, so it goes straight to the output.
pub(super) fn fast_math(b: &mut Builder<'_, '_>) {
    let ty = b.float_type();
    let [x, y, z] = [(); 3].map(|()| b.find(&ty, Doubt::Payload));
    let result = match b.choose.below(3) {
        0 => b.elementwise("fmuladd", &[&x, &y, &z]),
        1 => {
            let (product, op) =
                (b.flagged(FMul, Flags::CONTRACT, &x, &y), b.choose.pick(&[FAdd, FSub]));
            b.flagged(op, Flags::CONTRACT, &product, &z)
        }
        _ => {
            let (op, y) = (b.choose.pick(&[FAdd, FSub, FMul]), b.operand(&ty));
            b.flagged(op, Flags::NSZ, &x, &y)
        }
    };
    b.output(&result);
}
