//! Plain loads and stores of any type, in the widest pieces that the alignment allows.

use std::fmt::{self, Display};

use ir::{Layout, Type};

use super::{Origin, Place};
use crate::{
    bits::{Bits, Field},
    emit::{Class, Emitter, List, Word, Words, emit},
    value::word_count,
};

/// What one instruction moves: a scalar, or a vector of two or four.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) offset: u64,
    bytes: u64,
    count: u64,
}

/// Covers `size` bytes at this alignment with scalars of at most `unit` bytes.
pub(super) fn pieces(size: u64, unit: u64, align: u64) -> impl Iterator<Item = Piece> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let room = (size - offset).min(1 << (align | offset | 16).trailing_zeros());
        let room = 1 << room.checked_ilog2()?;
        let bytes = unit.min(room);
        let piece = Piece { offset, bytes, count: (room / bytes).min(4) };
        offset += bytes * piece.count;
        Some(piece)
    })
}

/// The qualifiers of an instruction that moves a piece.
struct Qualifiers<'a>(Place<'a>, Piece);

impl Display for Qualifiers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(Place { address, volatile, .. }, piece) = self;
        if *volatile && Origin::from(address.space) != Origin::Private {
            f.write_str(".volatile")?;
        }
        address.space.fmt(f)?;
        if piece.count > 1 {
            write!(f, ".v{}", piece.count)?;
        }
        write!(f, ".b{}", piece.bytes * 8)
    }
}

/// One word, or several in braces.
struct Data<'a>(&'a [Word]);

impl Display for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [only] => only.fmt(f),
            several => write!(f, "{{{}}}", List(several)),
        }
    }
}

impl Piece {
    pub(super) fn bits(self) -> u32 {
        self.bytes as u32 * 8
    }

    pub(super) fn class(self) -> Class {
        Class::holding(self.bits())
    }

    /// Where each scalar starts, in bits.
    pub(super) fn starts(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| (self.offset + index * self.bytes) * 8)
    }

    pub(super) fn load(self, e: &mut Emitter, from: Place<'_>) -> Words {
        let words: Words = self.starts().map(|_| e.reg(self.class())).collect();
        emit!(e, "ld{} {}, {}", Qualifiers(from, self), Data(&words), from.at(self.offset).address);
        words
    }

    pub(super) fn store(self, e: &mut Emitter, to: Place<'_>, words: &[Word]) {
        // ptxas infers a vector's type from its registers, and needs them all alike.
        let words: Words = match words {
            [only] => (*only).into(),
            several => several.iter().map(|&word| e.in_reg(word)).collect(),
        };
        emit!(e, "st{} {}, {}", Qualifiers(to, self), to.at(self.offset).address, Data(&words));
    }
}

/// The pieces of a scalar or vector: its own lanes, where those are whole registers or bytes.
fn pieces_of(layout: &Layout, ty: &Type, align: u64) -> impl Iterator<Item = Piece> + use<> {
    let unit = match layout.bits(ty.scalar()) {
        bits @ (8 | 16 | 32) => bits / 8,
        _ => 8,
    };
    pieces(layout.store_size(ty), unit, align)
}

/// Visits each scalar and vector inside a type, with its place.
fn visit_leaves<'a>(
    layout: &Layout,
    ty: &Type,
    place: Place<'a>,
    visit: &mut impl FnMut(&Type, Place<'a>),
) {
    match ty {
        Type::Array(len, element) if word_count(layout, element) > 0 => {
            let stride = layout.alloc_size(element);
            for index in 0..*len {
                visit_leaves(layout, element, place.at(index * stride), visit);
            }
        }
        Type::Array(..) => {}
        Type::Struct(ty) => {
            for (field, offset) in ty.fields.iter().zip(layout.field_offsets(ty)) {
                visit_leaves(layout, field, place.at(offset), visit);
            }
        }
        _ => visit(ty, place),
    }
}

pub(crate) fn load(e: &mut Emitter, layout: &Layout, ty: &Type, from: Place<'_>) -> Words {
    let mut value = Words::new();
    visit_leaves(layout, ty, from, &mut |ty, from| {
        let mut loaded = Bits::default();
        for piece in pieces_of(layout, ty, from.align) {
            let field = |(at, word)| Field { at, bits: piece.bits(), word };
            loaded.0.extend(piece.starts().zip(piece.load(e, from)).map(field));
        }
        value.extend(loaded.read(e, layout, ty));
    });
    value
}

pub(crate) fn store(e: &mut Emitter, layout: &Layout, ty: &Type, to: Place<'_>, value: &[Word]) {
    let mut rest = value;
    visit_leaves(layout, ty, to, &mut |ty, to| {
        let own;
        (own, rest) = rest.split_at(word_count(layout, ty) as usize);
        let bits = Bits::of(layout, ty, own);
        for piece in pieces_of(layout, ty, to.align) {
            let slice = |at| bits.slice(e, at, piece.bits(), piece.class());
            let words: Words = piece.starts().map(slice).collect();
            piece.store(e, to, &words);
        }
    });
}
