//! Integer arithmetic.

use super::{
    Form,
    types::{Kind, Type},
    unspecified,
};
use crate::{Choice, alu::Alu, code::Value, decode::Builder, error::Decoded, memory::low_bits};

fn is_number(ty: Type) -> bool {
    ty.is_integer() && ty.is_word()
}

fn is_number_or_pair(ty: Type) -> bool {
    is_number(ty)
        || (matches!(ty.kind, Kind::Signed | Kind::Unsigned) && (ty.width, ty.count) == (16, 2))
}

pub(super) fn is_32_bit(ty: Type) -> bool {
    ty == Type::U32 || ty == Type::S32
}

pub(super) fn add<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(is_number_or_pair)?;
    let subtract = f.name == "sub";
    let saturate = ty == Type::S32 && f.flag("sat");
    if saturate || ty.count > 1 {
        return f.lanewise(b, ty, &[ty, ty], move |operands| {
            ty.each(operands, |[x, y, ..]| {
                let (x, y) = (ty.integer(x), ty.integer(y));
                let result = if subtract { x - y } else { x + y };
                (if saturate { ty.clamp(result) } else { result }) as u64
            })
        });
    }
    let op = match (subtract, ty.width) {
        (false, 64) => Alu::Add64,
        (false, _) => Alu::Add,
        (true, 64) => Alu::Sub64,
        (true, _) => Alu::Sub,
    };
    f.direct(b, op, ty, &[ty, ty])
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Low,
    High,
    Wide,
}

/// The product's bits from `shift` up. For 64-bit factors only the lowest 64 are right.
fn product(factor: Type, x: u64, y: u64, shift: u32) -> i128 {
    factor.integer(x).wrapping_mul(factor.integer(y)) >> shift
}

pub(super) fn multiply<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let part = f.one_of(&[("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)])?;
    let (adds, short) = (f.name.starts_with("mad"), f.name.ends_with("24"));
    let ty = f.ty(if short { is_32_bit } else { is_number })?;
    if part == Part::Wide && (short || ty.width == 64) {
        return f.unknown();
    }
    let saturate = adds && part == Part::High && ty == Type::S32 && f.flag("sat");
    let result = if part == Part::Wide { Type::scalar(ty.kind, 2 * ty.width) } else { ty };
    let (d, sources) = f.values(b, result, &[ty, ty, result][..2 + usize::from(adds)])?;
    let (x, y) = (sources[0].reg, sources[1].reg);
    match (part, ty.width) {
        (Part::Low, _) if !short => {
            let addend = sources.get(2).map_or_else(|| b.constant(0, ty.width), |z| z.reg);
            b.op(if ty.width == 64 { Alu::MulAdd64 } else { Alu::MulAdd }, d.reg, &[x, y, addend]);
        }
        (Part::Wide, 32) if adds => {
            let (op, [d, sources @ ..]) =
                b.mul_add_wide(ty.is_signed(), [d.reg, x, y, sources[2].reg]);
            b.op(op, d, &sources);
        }
        (Part::Wide, 16) => {
            let [x, y] = [0, 1].map(|index| b.widened(sources[index], ty.is_signed()));
            let addend = sources.get(2).map_or_else(|| b.word(0), |z| z.reg);
            b.op(Alu::MulAdd, d.reg, &[x, y, addend]);
        }
        (Part::Wide, 32) => {
            let op = if ty.is_signed() { Alu::MulWideSigned } else { Alu::MulWideUnsigned };
            b.op(op, d.reg, &[x, y]);
        }
        (Part::High, 32) if !short && !adds => {
            b.op(
                if ty.is_signed() { Alu::MulHighSigned } else { Alu::MulHighUnsigned },
                d.reg,
                &[x, y],
            );
        }
        _ => {
            let (factor, high) =
                if short { (Type::scalar(ty.kind, 24), 16) } else { (ty, ty.width) };
            let shift = if part == Part::High { high } else { 0 };
            b.lanewise(d, &sources, move |[x, y, z, _]| {
                let sum = product(factor, x, y, shift) + result.integer(z);
                (if saturate { ty.clamp(sum) } else { sum }) as u64
            });
        }
    }
    Ok(())
}

/// The instructions that read or write the carry flag.
pub(super) fn carrying<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let (carries_in, carries_out) = (f.name.ends_with('c'), f.flag("cc"));
    let ty = f.ty(|ty| is_number(ty) && ty.width >= 32)?;
    let subtract = f.name.starts_with("sub");
    let shift = match f.name.starts_with("mad") {
        true => Some(f.one_of(&[("lo", 0), ("hi", ty.width)])?),
        false => None,
    };
    let (d, mut sources) = f.values(b, ty, &[ty; 3][..2 + usize::from(shift.is_some())])?;
    let carry = match carries_in {
        true => b.carry(),
        false => Value { reg: b.word(super::truth(subtract) as u32), bits: 1 },
    };
    sources.insert(0, carry);
    let sum = move |[carry, x, y, z]: [u64; 4]| {
        let (x, y) = match shift {
            Some(shift) => (product(ty, x, y, shift) as u64, z),
            None => (x, if subtract { !y } else { y }),
        };
        [x, y, carry].into_iter().map(|term| u128::from(term & low_bits(ty.width))).sum::<u128>()
    };
    let result = b.sink(ty);
    b.lanewise(result, &sources, move |operands| sum(operands) as u64);
    if carries_out {
        b.lanewise(b.carry(), &sources, move |operands| {
            super::truth(sum(operands) >> ty.width != 0)
        });
    }
    b.copy(d.reg, result.reg, ty.width);
    Ok(())
}

pub(super) fn divide<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let (ty, is_div) = (f.ty(is_number)?, f.name == "div");
    let is_ordinary = b.globals.choice != Some(Choice::Unspecified);
    // The hardware gives all ones.
    let by_zero = if is_ordinary { u64::MAX } else { unspecified::QUOTIENT };
    if ty.width == 32 && is_ordinary {
        let op = match (is_div, ty.is_signed()) {
            (true, true) => Alu::DivSigned,
            (true, false) => Alu::DivUnsigned,
            (false, true) => Alu::RemSigned,
            (false, false) => Alu::RemUnsigned,
        };
        return f.direct(b, op, ty, &[ty, ty]);
    }
    f.lanewise(b, ty, &[ty, ty], move |[x, y, ..]| {
        let signed = |bits| ty.integer(bits) as i64;
        match (is_div, ty.is_signed()) {
            _ if y == 0 => by_zero,
            (true, true) => signed(x).wrapping_div(signed(y)) as u64,
            (true, false) => x / y,
            (false, true) => signed(x).wrapping_rem(signed(y)) as u64,
            (false, false) => x % y,
        }
    })
}

pub(super) fn simple<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(is_number)?;
    let (count, function): (usize, fn([i128; 3]) -> i128) = match f.name {
        "sad" => (3, |[x, y, z]| z + (x - y).abs()),
        "abs" if ty == Type::S32 => return f.direct(b, Alu::Abs, ty, &[ty]),
        "abs" if ty.is_signed() => (1, |[x, ..]| x.abs()),
        "neg" if ty.is_signed() => {
            let (d, sources) = f.values(b, ty, &[ty])?;
            let zero = b.constant(0, ty.width);
            b.op(
                if ty.width == 64 { Alu::Sub64 } else { Alu::Sub },
                d.reg,
                &[zero, sources[0].reg],
            );
            return Ok(());
        }
        _ => return f.unknown(),
    };
    f.lanewise(b, ty, &[ty; 3][..count], move |[x, y, z, _]| {
        function([x, y, z].map(|bits| ty.integer(bits))) as u64
    })
}

pub(super) fn extremum<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let ty = f.ty(is_number_or_pair)?;
    let relu = ty.is_signed() && ty.bits() == 32 && f.flag("relu");
    let is_max = f.name == "max";
    if is_32_bit(ty) && !relu {
        let op = match (is_max, ty.is_signed()) {
            (false, false) => Alu::MinUnsigned,
            (false, true) => Alu::MinSigned,
            (true, false) => Alu::MaxUnsigned,
            (true, true) => Alu::MaxSigned,
        };
        return f.direct(b, op, ty, &[ty, ty]);
    }
    if ty.width == 64 {
        let (d, sources) = f.values(b, ty, &[ty, ty])?;
        let (x, y, invert) = (sources[0].reg, sources[1].reg, b.word(super::truth(is_max) as u32));
        let less = if ty.is_signed() { Alu::LessSigned64 } else { Alu::LessUnsigned64 };
        let takes_x = b.compute(less, &[x, y, invert]);
        b.op(Alu::Select64, d.reg, &[x, y, takes_x]);
        return Ok(());
    }
    f.lanewise(b, ty, &[ty, ty], move |operands| {
        ty.each(operands, |[x, y, ..]| {
            let (x, y) = (ty.integer(x), ty.integer(y));
            let result = if is_max { x.max(y) } else { x.min(y) };
            (if relu { result.max(0) } else { result }) as u64
        })
    })
}

pub(super) fn dot<'m>(b: &mut Builder<'m, '_>, f: &mut Form<'m>) -> Decoded {
    let (count, first) = match f.name {
        "dp4a" => (4, 0),
        _ => (2, f.one_of(&[("lo", 0), ("hi", 2)])?),
    };
    let left = Type::scalar(f.ty(is_32_bit)?.kind, 32 / count);
    let right = Type::scalar(f.ty(is_32_bit)?.kind, 8);
    f.lanewise(b, Type::U32, &[Type::U32; 3], move |[x, y, z, _]| {
        let term =
            |i| left.integer(left.element(x, i)) * right.integer(right.element(y, first + i));
        ((0..count).map(term).sum::<i128>() + i128::from(z)) as u64
    })
}
