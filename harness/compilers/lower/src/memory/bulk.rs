//! `memcpy`, `memmove` and `memset`: unrolled when short, and otherwise loops.

use super::{Address, Place, access::pieces};
use crate::emit::{Class, Emitter, Word, Words};

const MAX_UNROLLED_PIECES: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Overlap {
    None,
    /// The predicate holds where the destination lies above the source.
    Possible {
        upwards: Word,
    },
}

/// The length, if it is known and few instructions cover it.
fn short_length(length: Word, align: u64) -> Option<u64> {
    length.constant().filter(|&size| pieces(size, 8, align).nth(MAX_UNROLLED_PIECES).is_none())
}

/// Copies between places that do not overlap, with no loop, as parameters need.
pub(crate) fn copy_unrolled(e: &mut Emitter, to: Place<'_>, from: Place<'_>, size: u64) {
    for piece in pieces(size, 8, to.align.min(from.align)) {
        let words = piece.load(e, from);
        piece.store(e, to, &words);
    }
}

pub(crate) fn copy(
    e: &mut Emitter,
    to: Place<'_>,
    from: Place<'_>,
    length: Word,
    overlap: Overlap,
) {
    let align = to.align.min(from.align);
    if let Some(size) = short_length(length, align) {
        let loaded: Vec<_> = pieces(size, 8, align).map(|piece| piece.load(e, from)).collect();
        for (piece, words) in pieces(size, 8, align).zip(&loaded) {
            piece.store(e, to, words);
        }
        return;
    }
    let downwards = match overlap {
        Overlap::None => Word::FALSE,
        Overlap::Possible { upwards } => upwards,
    };
    each_step(e, [to, from], length, downwards, |e, [to, from], size| {
        copy_unrolled(e, to, from, size);
    });
}

pub(crate) fn fill(e: &mut Emitter, to: Place<'_>, byte: Word, length: Word) {
    let byte = e.fit(byte, Class::B64);
    let pattern = e.mul(byte, Class::B64.imm(0x0101_0101_0101_0101));
    let fill_unrolled = |e: &mut Emitter, [to]: [Place<'_>; 1], size| {
        for piece in pieces(size, 8, to.align) {
            let word = e.fit(pattern, piece.class());
            let word =
                if word.constant().is_some() { e.keep_low(word, piece.bits()) } else { word };
            piece.store(e, to, &piece.starts().map(|_| word).collect::<Words>());
        }
    };
    match short_length(length, to.align) {
        Some(size) => fill_unrolled(e, [to], size),
        None => each_step(e, [to], length, Word::FALSE, fill_unrolled),
    }
}

/// Emits a loop over `length` bytes of each place, from the end if `downwards` holds. `body` gets
/// the places of one step, and its size.
fn each_step<const N: usize>(
    e: &mut Emitter,
    places: [Place<'_>; N],
    length: Word,
    downwards: Word,
    body: impl FnOnce(&mut Emitter, [Place<'_>; N], u64),
) {
    let multiples = places.iter().fold(length.constant().unwrap_or(1), |all, p| all | p.align);
    let size = 1u64 << (multiples | 16).trailing_zeros();
    let starts = places.map(|place| (place, place.address.to_word(e)));
    let (left, done) = (e.variable(length), e.label());
    let again = e.here();
    let more = e.is_nonzero(left);
    e.jump_if(more, false, done);
    let (from_start, from_end) = (e.sub(length, left), e.sub(left, length.like(size)));
    let offset = e.select(downwards, from_end, from_start);
    let step = starts.map(|(place, start)| {
        let offset = e.fit(offset, start.class());
        let pointer = e.add(start, offset);
        Place { address: Address::new(e, place.address.space, pointer), align: size, ..place }
    });
    body(e, step, size);
    e.assign(left, from_end);
    e.jump(again);
    e.place(done);
}
