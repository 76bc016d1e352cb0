//! Moves between the words of IR values and the registers of an instruction, in which short
//! vectors are packed and an `i128` is whole.

use ir::Type;

use crate::{
    emit::{Class, Emitter, Sign, Word, Words},
    value::Value,
};

const TENSOR_MEMORY: u32 = 6;

/// The width of an integer or a float, or of each lane; 0 for any other type.
pub(super) fn lane_bits(ty: &Type) -> u32 {
    match ty.scalar() {
        Type::Int(bits) => *bits,
        Type::Float(kind) => kind.bits(),
        _ => 0,
    }
}

/// The registers that carry an argument.
pub(super) fn argument(e: &mut Emitter, value: &Value) -> Words {
    let words: Words = match (value.ty, lane_bits(value.ty)) {
        (Type::Ptr(TENSOR_MEMORY), _) => [e.fit(value.word(), Class::B32)][..].into(),
        (Type::Int(128), _) => {
            let halves: Words = value.words.iter().map(|&word| e.in_reg(word)).collect();
            [e.pack(Class::B128, &halves)][..].into()
        }
        (Type::Vector(..), 16) => [e.pack(Class::B32, &value.words)][..].into(),
        _ => value.words.clone(),
    };
    words.into_iter().map(|word| e.in_reg(word)).collect()
}

fn is_packed(ty: &Type) -> bool {
    ty.lanes().is_some() && lane_bits(ty) < 32
}

/// Fresh registers for results of these types, whose words have these classes.
pub(super) fn destinations(e: &mut Emitter, types: &[Type], classes: &[Class]) -> Words {
    if types.iter().any(is_packed) {
        types.iter().map(|_| e.reg(Class::B32)).collect()
    } else {
        classes.iter().map(|&class| e.reg(class)).collect()
    }
}

/// The words of the results that an instruction left in its [`destinations`].
pub(super) fn results(e: &mut Emitter, types: &[Type], registers: Words) -> Words {
    let Some(packed) = types.first().filter(|ty| is_packed(ty)) else { return registers };
    let halves: Words = registers.into_iter().flat_map(|it| e.unpack(it, Class::B16)).collect();
    if lane_bits(packed) == 16 {
        return halves;
    }
    let bytes = |half| [e.keep_low(half, 8), e.shr(Sign::Unsigned, half, Word::u32(8))];
    halves.into_iter().flat_map(bytes).collect()
}
