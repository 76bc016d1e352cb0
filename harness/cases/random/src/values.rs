//! Values at the boundaries where compilers go wrong, as constants and as bytes.

use ir::{Constant, ConstantKind, FloatKind, Layout, Type};
use launch::Random;

/// How hard a drawn value tries to be awkward.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Temper {
    /// Small and finite, so that `nsw`, `nnan` and their kin hold.
    Tame,
    /// Any value, and often an edge of its type.
    Wild,
}

/// A random value of this type.
pub fn draw(ty: &Type, temper: Temper, random: &mut Random) -> Constant {
    let kind = match ty {
        Type::Int(bits) => return Constant::int(*bits, integer(*bits, temper, random)),
        Type::Float(kind) => ConstantKind::Float(float(*kind, temper, random)),
        _ if ty.member_count() == 0 => ConstantKind::Zero,
        _ => ConstantKind::Members(members(ty).map(|ty| draw(ty, temper, random)).collect()),
    };
    Constant { ty: ty.clone(), kind }
}

/// The types of its fields or elements, in order.
pub fn members(ty: &Type) -> impl Iterator<Item = &Type> {
    (0..ty.member_count()).filter_map(|index| ty.member(index))
}

/// `scalar` in every lane of `ty`.
pub fn splat(ty: &Type, scalar: Constant) -> Constant {
    let Some(lanes) = ty.lanes() else { return scalar };
    Constant { ty: ty.clone(), kind: ConstantKind::Members(vec![scalar; lanes as usize]) }
}

fn integer(bits: u32, temper: Temper, random: &mut Random) -> i128 {
    let bits = bits.min(128) as usize;
    if temper == Temper::Tame {
        return random.below(9) as i128 - if random.below(4) == 0 { 4 } else { 0 };
    }
    let near = random.below(3) as i128 - 1;
    match random.below(12) {
        0 | 1 => near,
        2 => (1_i128 << (bits - 1)).wrapping_add(near),
        3 => (1_i128 << random.below(bits)).wrapping_add(near),
        4 => (-1_i128 << random.below(bits)).wrapping_add(near),
        5 => (1_i128 << (8 << random.below(4)) >> random.below(2)).wrapping_add(near),
        6 => random.below(2 * bits + 2) as i128,
        7 => (random.u128() >> (127 - random.below(bits))) as i128,
        8 => ((u128::MAX >> (127 - random.below(bits))) << random.below(bits)) as i128,
        _ => random.u128() as i128,
    }
}

fn float(kind: FloatKind, temper: Temper, random: &mut Random) -> u128 {
    let width = kind.fraction_bits();
    let top = (1_u128 << (kind.bits() - 1 - width)) - 1;
    let (bias, ones) = (top / 2, (1_u128 << width) - 1);
    let any = random.u128() & ones;
    let short = any & !(ones >> 3);
    let awkward = [0, 1, ones, ones / 2 + 1, short, any, any][random.below(7)];
    let (exponent, fraction) = match if temper == Temper::Tame { 0 } else { random.below(14) } {
        0..=2 => (bias - 1 + random.below(6) as u128, short),
        3 => (0, 0),
        4 => (0, awkward),
        5 => (top, 0),
        6 => (top, awkward),
        7 => ([1, 2, top - 1][random.below(3)], awkward),
        8 => {
            let integer_limit = [7, 8, 15, 16, 31, 32, 63, 64, width][random.below(9)];
            ((bias + u128::from(integer_limit) - random.below(2) as u128).min(top - 1), awkward)
        }
        9 | 10 => (bias - 4 + random.below(14) as u128, any),
        11 => (bias - random.below(2) as u128, 0),
        _ => (random.below(top as usize) as u128, awkward),
    };
    u128::from(random.below(3) == 0) << (kind.bits() - 1) | exponent << width | fraction
}

/// Whether memory that no store of this type wrote may be loaded as it.
pub fn fills_bytes(ty: &Type) -> bool {
    !ty.any(&mut |ty| matches!(ty, Type::Int(bits) if bits % 8 != 0))
}

/// `ty`, with integers widened to whole bytes.
pub fn in_whole_bytes(ty: &Type) -> Type {
    match ty.scalar() {
        Type::Int(bits) if bits % 8 != 0 => {
            ty.with_scalar(Type::Int(bits.next_power_of_two().max(8)))
        }
        _ => ty.clone(),
    }
}

/// A constant whose type [`fills_bytes`], as it lies in memory.
pub fn encode(constant: &Constant, layout: &Layout) -> Vec<u8> {
    let mut bytes = match &constant.kind {
        ConstantKind::Int(value) => value.to_bytes_le(),
        ConstantKind::Float(bits) => bits.to_le_bytes().into(),
        _ => Vec::new(),
    };
    for index in 0..constant.ty.member_count() {
        let offset = match &constant.ty {
            Type::Vector(_, lane) => index * layout.store_size(lane),
            ty => layout.member_offset(ty, index),
        };
        bytes.resize(offset as usize, 0);
        bytes.extend(constant.member(index).iter().flat_map(|member| encode(member, layout)));
    }
    bytes.resize(layout.alloc_size(&constant.ty) as usize, 0);
    bytes
}

/// One of a run of integers or floats in memory, if it is there and fills whole bytes.
pub fn decode(scalar: &Type, bytes: &[u8], index: usize) -> Option<Constant> {
    let bits = match scalar {
        Type::Int(bits @ ..=128) if bits % 8 == 0 => *bits,
        Type::Float(kind) => kind.bits(),
        _ => return None,
    };
    let own = bytes.chunks_exact(bits as usize / 8).nth(index)?;
    let value = own.iter().rfold(0, |high, byte| high << 8 | u128::from(*byte));
    Some(match scalar {
        Type::Int(_) => Constant::int(bits, value as i128),
        _ => Constant { ty: scalar.clone(), kind: ConstantKind::Float(value) },
    })
}
