//! Integer operations, and the idioms that back ends combine into one instruction.

use super::{
    builder::{Builder, Doubt, Value},
    instructions::{int, width},
};
use ir::{BinaryOp::*, CastOp, Flags, IntPredicate, Op, Type};
use strum::VariantArray;

fn pair(b: &mut Builder<'_, '_>) -> (Value, Value) {
    let ty = b.integer_type();
    let (x, y) = (b.variable(&ty), b.operand(&ty));
    if b.choose.one_in(5) { (y, x) } else { (x, y) }
}

/// A shift amount below `bits`, often at either end.
fn amount(b: &mut Builder<'_, '_>, bits: u32) -> i128 {
    let any = b.choose.below(bits as usize) as u32;
    b.choose.pick(&[any, any, any, any & !7, bits - 1, bits / 2, 1 % bits]).into()
}

fn low_bits(count: i128) -> i128 {
    !(-1_i128 << count.min(127))
}

pub(super) fn arithmetic(b: &mut Builder<'_, '_>) {
    let (op, (x, y)) = (b.choose.pick(&[Add, Sub, Mul, And, Or, Xor]), pair(b));
    let result = b.perhaps_flagged(op, &x, &y);
    b.keep(result);
}

fn variable_amount(b: &mut Builder<'_, '_>, ty: &Type) -> Value {
    let (bits, any) = (width(ty), b.variable(ty));
    match bits.is_power_of_two() {
        true => b.with_constant(And, &any, i128::from(bits) - 1),
        false => b.with_constant(URem, &any, bits.into()),
    }
}

pub(super) fn shift(b: &mut Builder<'_, '_>) {
    let (op, ty) = (b.choose.pick(&[Shl, LShr, AShr]), b.integer_type());
    let by = match b.choose.below(7) {
        0..4 => int(&ty, amount(b, width(&ty))),
        4 | 5 => variable_amount(b, &ty),
        _ => b.variable(&ty).with(Doubt::Loose),
    };
    let x = if by.operand.as_constant().is_some() { b.variable(&ty) } else { b.operand(&ty) };
    let result = b.perhaps_flagged(op, &x, &by);
    b.keep(result);
}

pub(super) fn division(b: &mut Builder<'_, '_>) {
    let (op, ty) = (b.choose.pick(&[UDiv, SDiv, URem, SRem]), b.integer_type());
    let is_signed = matches!(op, SDiv | SRem);
    if width(&ty) < 3 {
        return arithmetic(b);
    }
    let x = b.exact(&ty);
    let divisor = match b.choose.below(5) {
        0..2 => {
            let any = b.choose.constant(ty.scalar()).as_u128().unwrap_or_default() as i128;
            let harmless = |value: i128| {
                ![0, -1].contains(&(value << (128 - width(&ty)) >> (128 - width(&ty))))
            };
            int(&ty, if harmless(any) { any } else { 3 })
        }
        2 if !b.mix.is_cooperative && ty.lanes().is_none() && !b.kernel.needs_screening => {
            b.kernel.needs_screening = true;
            b.exact(&ty)
        }
        _ => {
            let any = b.exact(&ty);
            // Adding one brings both 0 and -1 below 2.
            let shifted = if is_signed { b.with_constant(Add, &any, 1) } else { any.clone() };
            let is_bad = b.icmp(IntPredicate::Ult, &shifted, &int(&ty, 1 + i128::from(is_signed)));
            b.select(&is_bad, &int(&ty, 1), &any)
        }
    };
    let result = b.perhaps_flagged(op, &x, &divisor);
    b.keep(result);
    if b.choose.one_in(4) {
        let remainder = b.binary(if is_signed { SRem } else { URem }, &x, &divisor);
        b.keep(remainder);
    }
}

pub(super) fn comparison(b: &mut Builder<'_, '_>) {
    let (predicate, (x, y)) = (b.choose.pick(IntPredicate::VARIANTS), pair(b));
    let flags = b.perhaps(20, &[Flags::SAMESIGN]);
    let op = Op::ICmp { predicate, lhs: x.operand.clone(), rhs: y.operand.clone() };
    let result = b.emit(x.ty.with_scalar(Type::I1), op, flags, &[&x, &y]);
    b.keep(result);
}

pub(super) fn cast(b: &mut Builder<'_, '_>) {
    let from = b.integer_type();
    let (to, x) = (from.with_scalar(b.scalar_integer()), b.variable(&from));
    let (op, flags) = match width(&to) < width(&from) {
        true => (CastOp::Trunc, b.perhaps(19, &[Flags::NUW, Flags::NSW])),
        false if b.choose.one_in(2) => (CastOp::SExt, Flags::NONE),
        false => (CastOp::ZExt, b.perhaps(18, &[Flags::NNEG])),
    };
    let result = match from == to {
        true => b.emit(to, Op::Freeze(x.operand.clone()), Flags::NONE, &[&x]),
        false => b.flagged_cast(op, flags, &x, &to),
    };
    // Frozen poison is some value that the interpreter cannot follow far.
    if result.doubt == Doubt::Loose && from == result.ty {
        b.output(&result)
    } else {
        b.keep(result)
    }
}

pub(super) fn intrinsic(b: &mut Builder<'_, '_>) {
    let ty = b.integer_type();
    let x = b.variable(&ty);
    let result = match b.choose.below(8) {
        0 => {
            let name = b.choose.pick(&["ctpop", "bitreverse", "bswap"]);
            let is_legal = name != "bswap" || width(&ty).is_multiple_of(16);
            b.elementwise(if is_legal { name } else { "ctpop" }, &[&x])
        }
        1 | 2 => {
            let (name, is_poison) = (b.choose.pick(&["ctlz", "cttz", "abs"]), b.choose.one_in(4));
            let result = b.elementwise(name, &[&x, &int(&Type::I1, is_poison.into())]);
            result.at_least(if is_poison { Doubt::Loose } else { Doubt::Exact })
        }
        3 if b.llvm() >= 19 && width(&ty) > 1 => {
            let (name, y) = (b.choose.pick(&["scmp", "ucmp"]), b.operand(&ty));
            let to = ty.with_scalar(b.choose.pick(&[Type::I32, Type::I8, ty.scalar().clone()]));
            b.intrinsic(name, &[&to, &ty], &to, &[&x, &y])
        }
        4 if b.choose.one_in(2) => {
            let (name, by) = (b.choose.pick(&["sshl.sat", "ushl.sat"]), variable_amount(b, &ty));
            b.elementwise(name, &[&x, &by])
        }
        _ => {
            let names =
                ["smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"];
            let (name, y) = (b.choose.pick(&names), b.operand(&ty));
            b.elementwise(name, &[&x, &y])
        }
    };
    b.keep(result);
}

fn with_overflow(b: &mut Builder<'_, '_>, name: &str, x: &Value, y: &Value) -> Value {
    let both = Type::structure(vec![x.ty.clone(), x.ty.with_scalar(Type::I1)], false);
    b.intrinsic(&format!("{name}.with.overflow"), &[&x.ty], &both, &[x, y])
}

pub(super) fn overflow(b: &mut Builder<'_, '_>) {
    let (name, (x, y)) =
        (b.choose.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]), pair(b));
    let both = with_overflow(b, name, &x, &y);
    for index in 0..2 {
        let member = b.member(&both, index);
        b.keep(member);
    }
}

pub(super) fn funnel_shift(b: &mut Builder<'_, '_>) {
    let (name, (high, low)) = (b.choose.pick(&["fshl", "fshr"]), pair(b));
    let low = if b.choose.one_in(2) { high.clone() } else { low };
    let by = b.operand(&high.ty);
    let result = b.elementwise(name, &[&high, &low, &by]);
    b.keep(result);
}

pub(super) fn shift_and_mask(b: &mut Builder<'_, '_>) {
    let ty = b.integer_type();
    let (x, right) = (b.variable(&ty), b.choose.pick(&[LShr, AShr]));
    let (start, len) = (amount(b, width(&ty)), amount(b, width(&ty)));
    let field = low_bits(len + 1) << start;
    let result = match b.choose.below(4) {
        0 => {
            let shifted = b.with_constant(right, &x, start);
            b.with_constant(And, &shifted, low_bits(len + 1))
        }
        1 => {
            let (masked, by) = (b.with_constant(And, &x, field), b.choose.pick(&[start, len]));
            b.with_constant(right, &masked, by)
        }
        2 => {
            let raised = b.perhaps_flagged(Shl, &x, &int(&ty, start));
            let by = b.choose.pick(&[start, len]);
            b.with_constant(right, &raised, by)
        }
        _ => {
            let (y, kept) = (b.variable(&ty), b.with_constant(And, &x, !field));
            let raised = b.with_constant(Shl, &y, start);
            let inserted = b.with_constant(And, &raised, field);
            b.perhaps_flagged(Or, &kept, &inserted)
        }
    };
    b.keep(result);
}

pub(super) fn extend_and_multiply(b: &mut Builder<'_, '_>) {
    let ty = b.integer_type();
    let bits = width(&ty);
    if bits > 64 {
        return arithmetic(b);
    }
    let wide = ty.with_scalar(Type::Int(2 * bits));
    let extensions = [CastOp::SExt, CastOp::ZExt];
    let (extend, op, x) =
        (b.choose.pick(&extensions), b.choose.pick(&[Mul, Mul, Shl]), b.variable(&ty));
    let mut product = if b.choose.one_in(3) {
        let y = if op == Shl { int(&ty, amount(b, bits)) } else { b.operand(&ty) };
        let flags = b.choose.pick(&[Flags::NSW, Flags::NUW, Flags::NONE]);
        let narrow = b.flagged(op, flags, &x, &y);
        b.cast(extend, &narrow, &wide)
    } else {
        let x = b.cast(extend, &x, &wide);
        let y = match op {
            Shl => int(&wide, amount(b, 2 * bits)),
            _ if b.choose.one_in(3) => b.choose.constant(&wide).into(),
            _ => {
                let (y, other) = (b.variable(&ty), b.choose.pick(&extensions));
                let extend = b.choose.pick(&[extend, extend, other]);
                b.cast(extend, &y, &wide)
            }
        };
        b.perhaps_flagged(op, &x, &y)
    };
    if b.choose.one_in(3) {
        let addend = b.operand(&wide);
        product = b.perhaps_flagged(Add, &product, &addend);
    }
    if b.choose.one_in(3) {
        let high = b.with_constant(LShr, &product, bits.into());
        product = b.cast(CastOp::Trunc, &high, &ty);
    }
    b.keep(product);
}

pub(super) fn compare_and_select(b: &mut Builder<'_, '_>) {
    let (predicate, (x, y)) = (b.choose.pick(IntPredicate::VARIANTS), pair(b));
    let [zero, one, all] = [0, 1, -1].map(|value| int(&x.ty, value));
    let (against, yes, no) = match b.choose.below(5) {
        0 | 1 => (y.clone(), x.clone(), y),
        2 => (zero.clone(), b.perhaps_flagged(Sub, &zero, &x), x.clone()),
        3 => (y.clone(), b.perhaps_flagged(Sub, &x, &y), zero),
        _ => (y, b.choose.pick(&[one, all]), zero),
    };
    let test = b.icmp(predicate, &x, &against);
    let result = b.select(&test, &yes, &no);
    b.keep(result);
}

pub(super) fn rotate(b: &mut Builder<'_, '_>) {
    let ty = b.integer_type();
    let (x, bits) = (b.variable(&ty), i128::from(width(&ty)));
    let (left, right) = if width(&ty).is_power_of_two() && b.choose.one_in(2) {
        let by = b.variable(&ty);
        let negated = b.binary(Sub, &int(&ty, 0), &by);
        (b.with_constant(And, &by, bits - 1), b.with_constant(And, &negated, bits - 1))
    } else {
        let by = amount(b, width(&ty));
        (int(&ty, by), int(&ty, (bits - by) % bits))
    };
    let (high, low) = (b.binary(Shl, &x, &left), b.binary(LShr, &x, &right));
    let result = b.binary(Or, &high, &low);
    b.keep(result);
}

pub(super) fn byte_shuffle(b: &mut Builder<'_, '_>) {
    let ty = b.choose.pick(&[Type::I32, Type::I32, Type::I16, Type::I64]);
    let (sources, bytes) = ([b.variable(&ty), b.variable(&ty)], width(&ty) as usize / 8);
    let mut result = int(&ty, 0);
    for place in 0..bytes.min(4) as i128 {
        let (source, from) = (b.choose.pick(&sources), b.choose.below(bytes) as i128);
        let moved = match place - from {
            up @ 0.. => b.with_constant(Shl, &source, 8 * up),
            down => b.with_constant(LShr, &source, -8 * down),
        };
        let byte = b.with_constant(And, &moved, 0xff << (8 * place));
        result = if place == 0 { byte } else { b.binary(Or, &result, &byte) };
    }
    b.keep(result);
}

/// The `select` takes the other arm whenever the operation gives poison.
pub(super) fn guarded_poison(b: &mut Builder<'_, '_>) {
    let (x, y) = pair(b);
    let (is_poison, risky) = if width(&x.ty) > 2 && b.choose.one_in(2) {
        let (op, limit) = (b.choose.pick(&[Shl, LShr, AShr]), int(&x.ty, width(&x.ty).into()));
        (b.icmp(IntPredicate::Uge, &y, &limit), b.binary(op, &x, &y))
    } else {
        let op = b.choose.pick(&[Add, Sub, Mul]);
        let (sign, flags) = b.choose.pick(&[('s', Flags::NSW), ('u', Flags::NUW)]);
        let both = with_overflow(b, &format!("{sign}{op}"), &x, &y);
        (b.member(&both, 1), b.flagged(op, flags, &x, &y).with(both.doubt))
    };
    let fallback = if b.choose.one_in(2) { int(&x.ty, 0) } else { b.operand(&x.ty) };
    let result = b.select(&is_poison, &fallback, &risky);
    b.keep(result);
}
