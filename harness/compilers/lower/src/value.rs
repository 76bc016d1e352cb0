//! How IR values map to words. [`Words`] states the rule.

use std::ops::Range;

use ir::{Layout, Type};

use crate::{
    emit::{Class, Emitter, Word, Words},
    error::Result,
};

/// Values live in registers, so these bound the size of the output.
const MAX_WORDS: u64 = 1 << 16;
const MAX_INTEGER_BITS: u64 = 1 << 14;

/// An IR value with its type.
#[derive(Clone, Debug)]
pub(crate) struct Value<'a> {
    pub(crate) ty: &'a Type,
    pub(crate) words: Words,
}

impl Value<'_> {
    /// The only word of a scalar of up to 64 bits, or else the first.
    pub(crate) fn word(&self) -> Word {
        self.words.first().copied().unwrap_or(Word::u32(0))
    }

    /// The words of each lane. A scalar has one lane.
    pub(crate) fn lanes(&self) -> impl Iterator<Item = &[Word]> {
        self.words.chunks(self.lane_len())
    }

    /// The lane at `index`, or a scalar whatever the index.
    pub(crate) fn lane(&self, index: usize) -> Self {
        let words = match self.ty {
            Type::Vector(..) => self.words[index * self.lane_len()..][..self.lane_len()].into(),
            _ => self.words.clone(),
        };
        Self { ty: self.ty.scalar(), words }
    }

    fn lane_len(&self) -> usize {
        (self.words.len() / self.ty.lanes().unwrap_or(1) as usize).max(1)
    }
}

/// A call of an intrinsic, with its arguments lowered.
pub(crate) struct IntrinsicCall<'a> {
    /// In full, with `llvm.` and any overload suffix.
    pub(crate) name: &'a str,
    pub(crate) args: Vec<Value<'a>>,
    pub(crate) result: &'a Type,
    /// The classes of the words to return.
    pub(crate) result_classes: Vec<Class>,
    pub(crate) flags: ir::Flags,
    pub(crate) ir: &'a ir::Call,
}

/// The class of each word of a scalar that is this wide.
pub(crate) fn scalar_classes(bits: u32) -> impl Iterator<Item = Class> {
    let class = if bits == 1 { Class::Pred } else { Class::holding(bits) };
    std::iter::repeat_n(class, bits.div_ceil(64) as usize)
}

pub(crate) fn word_count(layout: &Layout, ty: &Type) -> u64 {
    match ty {
        Type::Vector(_, element) | Type::Array(_, element) => {
            word_count(layout, element).saturating_mul(ty.member_count())
        }
        Type::Struct(ty) => {
            ty.fields.iter().map(|field| word_count(layout, field)).fold(0, u64::saturating_add)
        }
        _ => layout.bits(ty).div_ceil(64),
    }
}

/// How many words a value of this type has, unless that is too many.
pub(crate) fn check_size(e: &Emitter, layout: &Layout, ty: &Type) -> Result<u64> {
    if ty.any(&mut |ty| ty.is_int() && layout.bits(ty) > MAX_INTEGER_BITS) {
        return Err(e.unsupported(format_args!("integers of more than {MAX_INTEGER_BITS} bits")));
    }
    let words = word_count(layout, ty);
    if words > MAX_WORDS {
        return Err(e.unsupported(format_args!("values of more than {MAX_WORDS} registers")));
    }
    Ok(words)
}

/// The class of each word of a value whose size has been checked.
pub(crate) fn classes(layout: &Layout, ty: &Type) -> Vec<Class> {
    match ty {
        Type::Vector(_, element) | Type::Array(_, element) => {
            classes(layout, element).repeat(ty.member_count() as usize)
        }
        Type::Struct(ty) => ty.fields.iter().flat_map(|field| classes(layout, field)).collect(),
        _ => scalar_classes(layout.bits(ty) as u32).collect(),
    }
}

/// Which of an aggregate's words belong to the member at this path.
pub(crate) fn member_words(layout: &Layout, mut ty: &Type, path: &[u32]) -> Range<usize> {
    let mut start = 0;
    for &index in path {
        let Some(member) = ty.member(index.into()) else { break };
        start += match ty {
            Type::Struct(ty) => {
                ty.fields[..index as usize].iter().map(|field| word_count(layout, field)).sum()
            }
            _ => word_count(layout, member) * u64::from(index),
        };
        ty = member;
    }
    start as usize..(start + word_count(layout, ty)) as usize
}
