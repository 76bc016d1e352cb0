//! Logic, shifts and bit fields.

use super::{Form, immediate, integer::is_32_bit, truth, types::Type};
use crate::{
    alu::Alu,
    decode::Builder,
    error::Decoded,
    memory::{JUNK, low_bits},
};

fn is_b32(ty: Type) -> bool {
    ty == Type::B32
}

fn is_long(ty: Type) -> bool {
    ty.is_word() && ty.width >= 32
}

fn clamps(f: &mut Form<'_>) -> Decoded<bool> {
    f.one_of(&[("clamp", true), ("wrap", false)])
}

pub(super) fn logic<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(|ty| ty.is_word() || ty == Type::PRED)?;
    let [narrow, wide]: [Alu; 2] = match f.name {
        "and" => [Alu::And, Alu::And64],
        "or" => [Alu::Or, Alu::Or64],
        "cnot" if ty.is_word() => return f.lanewise(b, ty, &[ty], |[x, ..]| u64::from(x == 0)),
        "cnot" => return f.unknown(),
        _ => [Alu::Xor, Alu::Xor64],
    };
    let op = if ty.width == 64 { wide } else { narrow };
    if f.name != "not" {
        return f.direct(b, op, ty, &[ty, ty]);
    }
    let (d, sources) = f.values(b, ty, &[ty])?;
    let ones = b.constant(u64::MAX, ty.width);
    b.op(op, d.reg, &[sources[0].reg, ones]);
    Ok(())
}

pub(super) fn lop3<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(is_b32)?;
    let is_and = f.choice(&[("and", true), ("or", false)]);
    let (d, x, y, z, table, q) = match (f.operands, is_and) {
        ([d, x, y, z, table], None) => (d, x, y, z, table, None),
        ([d, x, y, z, table, q], Some(_)) => (d, x, y, z, table, Some(q)),
        _ => return f.miscounted(),
    };
    let sources = [b.source(x, ty)?, b.source(y, ty)?, b.source(z, ty)?];
    let ((d, p), table) = (b.destinations(d, ty)?, immediate(table)?);
    b.lanewise(d, &sources, move |[x, y, z, _]| {
        let literal = |value: u64, is_set: i64| if is_set == 0 { !value } else { value };
        let rows = (0..8).filter(|row| table >> row & 1 == 1);
        rows.fold(0, |all, row| {
            all | literal(x, row & 4) & literal(y, row & 2) & literal(z, row & 1)
        })
    });
    if let (Some(p), Some(q), Some(is_and)) = (p, q, is_and) {
        let q = b.source(q, Type::PRED)?;
        b.lanewise(p, &[d, q], move |[d, q, ..]| {
            truth(if is_and { d != 0 && q != 0 } else { d | q != 0 })
        });
    }
    Ok(())
}

pub(super) fn shift<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(Type::is_word)?;
    let (d, sources) = f.values(b, ty, &[ty, Type::U32])?;
    let is_left = f.name == "shl";
    let value = if is_left { sources[0].reg } else { b.widened(sources[0], ty.is_signed()) };
    let op = match (is_left, ty.is_signed(), ty.width) {
        (true, _, 64) => Alu::ShiftLeft64,
        (true, ..) => Alu::ShiftLeft,
        (false, true, 64) => Alu::ShiftRightSigned64,
        (false, true, _) => Alu::ShiftRightSigned,
        (false, false, 64) => Alu::ShiftRightUnsigned64,
        (false, false, _) => Alu::ShiftRightUnsigned,
    };
    b.op(op, d.reg, &[value, sources[1].reg]);
    Ok(())
}

pub(super) fn funnel<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let op = f.one_of::<Alu>(&[("l", Alu::FunnelLeft), ("r", Alu::FunnelRight)])?;
    let (clamp, ty) = (clamps(f)?, f.ty(is_b32)?);
    let (d, sources) = f.values(b, ty, &[ty; 3])?;
    let mut amount = sources[2].reg;
    if !clamp {
        let mask = b.word(31);
        amount = b.compute(Alu::And, &[amount, mask]);
    }
    b.op(op, d.reg, &[sources[0].reg, sources[1].reg, amount]);
    Ok(())
}

pub(super) fn scan<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(is_long)?;
    match (f.name, ty.width) {
        ("popc", 32) => f.direct(b, Alu::CountOnes, Type::U32, &[ty]),
        ("clz", 32) => f.direct(b, Alu::LeadingZeros, Type::U32, &[ty]),
        ("brev", 32) => f.direct(b, Alu::Reverse, ty, &[ty]),
        ("popc", _) => f.lanewise(b, Type::U32, &[ty], |[x, ..]| x.count_ones().into()),
        ("clz", _) => f.lanewise(b, Type::U32, &[ty], |[x, ..]| x.leading_zeros().into()),
        ("brev", _) => f.lanewise(b, ty, &[ty], |[x, ..]| x.reverse_bits()),
        _ => {
            let as_shift = f.flag("shiftamt");
            f.lanewise(b, Type::U32, &[ty], move |[x, ..]| {
                let value = ty.integer(x);
                let top = (if value < 0 { !value } else { value }).checked_ilog2();
                top.map_or(u32::MAX, |top| if as_shift { ty.width - 1 - top } else { top }).into()
            })
        }
    }
}

pub(super) fn field<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    const U32: Type = Type::U32;
    match f.name {
        "bfe" => {
            let ty = f.ty(|ty| is_long(ty) && ty.is_integer())?;
            if ty.width == 32 {
                let op = if ty.is_signed() { Alu::FieldSigned } else { Alu::FieldUnsigned };
                return f.direct(b, op, ty, &[ty, U32, U32]);
            }
            f.lanewise(b, ty, &[ty, U32, U32], move |[x, position, len, _]| {
                let shifted = ty.integer(x) >> (position & 0xff).min(64);
                low_field(ty, shifted as u64, (len & 0xff).min(64))
            })
        }
        "bfi" => {
            let ty = f.ty(is_long)?;
            f.lanewise(b, ty, &[ty, ty, U32, U32], |[field, into, position, len]| {
                let position = position as u32 & 0xff;
                let mask = low_bits(len as u32 & 0xff).unbounded_shl(position);
                into & !mask | field.unbounded_shl(position) & mask
            })
        }
        "szext" => {
            let (clamp, ty) = (clamps(f)?, f.ty(is_32_bit)?);
            f.lanewise(b, ty, &[ty, U32], move |[x, len, ..]| low_field(ty, x, limit(len, clamp)))
        }
        "bmsk" => {
            let (clamp, ty) = (clamps(f)?, f.ty(is_b32)?);
            f.lanewise(b, ty, &[ty, ty], move |[position, len, ..]| {
                low_bits(limit(len, clamp) as u32) << limit(position, clamp)
            })
        }
        _ => {
            let ty = f.ty(is_b32)?;
            f.lanewise(b, ty, &[ty; 3], |[mask, base, offset, _]| {
                let is_set = |bit: &u64| mask >> bit & 1 == 1;
                let offset = offset as i32;
                let skipped = (offset.unsigned_abs() as usize).saturating_sub(1);
                let found = match offset {
                    // Undefined.
                    _ if base > 31 => Some(JUNK.into()),
                    0 => Some(base).filter(is_set),
                    1.. => (base..32).filter(is_set).nth(skipped),
                    _ => (0..=base).rev().filter(is_set).nth(skipped),
                };
                found.unwrap_or(u64::MAX)
            })
        }
    }
}

fn limit(amount: u64, clamp: bool) -> u64 {
    if clamp { amount.min(32) } else { amount & 31 }
}

/// The lowest bits of a value, extended as the type says.
fn low_field(ty: Type, value: u64, len: u64) -> u64 {
    if len == 0 { 0 } else { Type::scalar(ty.kind, len as u32).integer(value) as u64 }
}

pub(super) fn prmt<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(is_b32)?;
    // The plain selector that each mode stands for, by the lowest two bits of its own.
    let mode = f.choice::<[u32; 4]>(&[
        ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
        ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
        ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
        ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
        ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
        ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
    ]);
    let Some(mode) = mode else { return f.direct(b, Alu::Permute, ty, &[ty; 3]) };
    let (d, sources) = f.values(b, ty, &[ty; 3])?;
    let selector = b.sink(ty);
    b.lanewise(selector, &sources[2..], move |[own, ..]| mode[own as usize & 3].into());
    b.op(Alu::Permute, d.reg, &[sources[0].reg, sources[1].reg, selector.reg]);
    Ok(())
}
