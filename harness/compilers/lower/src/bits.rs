//! Regrouping bits, for `bitcast` and for memory accesses whose pieces are not the value's words.

use ir::{Layout, Type};

use crate::emit::{Class, Emitter, Sign, Word, Words};

/// A word that holds `bits` bits of a little-endian whole from bit `at`, and zeros above them.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) at: u64,
    pub(crate) bits: u32,
    pub(crate) word: Word,
}

impl Field {
    fn end(self) -> u64 {
        self.at + u64::from(self.bits)
    }
}

/// A string of bits, as fields in ascending order. Bits that no field holds are zero.
#[derive(Default)]
pub(crate) struct Bits(pub(crate) smallvec::SmallVec<[Field; 4]>);

/// The first bit and the width of each word of a scalar or vector.
fn spans(layout: &Layout, ty: &Type) -> impl Iterator<Item = (u64, u32)> + use<> {
    let lane_bits = layout.bits(ty.scalar());
    (0..u64::from(ty.lanes().unwrap_or(1))).flat_map(move |lane| {
        let span = move |at: u64| (lane * lane_bits + at, (lane_bits - at).min(64) as u32);
        (0..lane_bits).step_by(64).map(span)
    })
}

impl Bits {
    /// The bits of a scalar or vector.
    pub(crate) fn of(layout: &Layout, ty: &Type, words: &[Word]) -> Self {
        let field = |((at, bits), &word)| Field { at, bits, word };
        Self(spans(layout, ty).zip(words).map(field).collect())
    }

    /// The bits of whole registers.
    pub(crate) fn of_words(words: &[Word]) -> Self {
        let field = |(index, &word): (usize, &Word)| Field {
            at: index as u64 * u64::from(word.bits()),
            bits: word.bits(),
            word,
        };
        Self(words.iter().enumerate().map(field).collect())
    }

    /// Reads a scalar or vector from the lowest bits.
    pub(crate) fn read(&self, e: &mut Emitter, layout: &Layout, ty: &Type) -> Words {
        let predicates = *ty.scalar() == Type::I1;
        let class = Class::holding(layout.bits(ty.scalar()) as u32);
        let read = |(at, bits)| match self.overlapping(at, bits) {
            [only] if predicates && only.word.class() == Class::Pred => only.word,
            [only] if predicates => {
                let bit = e.and(only.word, only.word.like(1 << (at - only.at)));
                e.is_nonzero(bit)
            }
            _ if predicates => Word::FALSE,
            fields => {
                let word = self.slice(e, at, bits, class);
                let spills = fields.last().is_some_and(|last| last.end() > at + u64::from(bits));
                if spills { e.keep_low(word, bits) } else { word }
            }
        };
        spans(layout, ty).map(read).collect()
    }

    /// `bits` bits from `at`, in a word whose upper bits may hold some of those that follow.
    pub(crate) fn slice(&self, e: &mut Emitter, at: u64, bits: u32, class: Class) -> Word {
        let fields = self.overlapping(at, bits);
        let whole = |field: &Field| field.bits == field.word.bits() && field.bits == fields[0].bits;
        if matches!(fields.len(), 2 | 4)
            && fields[0].at == at
            && fields[0].bits * fields.len() as u32 == class.bits()
            && fields.iter().all(whole)
        {
            return e.pack(class, &fields.iter().map(|field| field.word).collect::<Words>());
        }
        fields.iter().fold(class.imm(0), |low, field| {
            let part = e.shr(Sign::Unsigned, field.word, distance(field.at, at));
            let part = e.fit(part, class);
            let part = e.shl(part, distance(at, field.at));
            e.or(low, part)
        })
    }

    fn overlapping(&self, at: u64, bits: u32) -> &[Field] {
        let rest = &self.0[self.0.partition_point(|field| field.end() <= at)..];
        &rest[..rest.partition_point(|field| field.at < at + u64::from(bits))]
    }
}

/// How far `to` lies above `from`, if it does.
fn distance(from: u64, to: u64) -> Word {
    Word::u32(to.saturating_sub(from) as u32)
}

pub(crate) fn bitcast(
    e: &mut Emitter,
    layout: &Layout,
    words: &[Word],
    from: &Type,
    to: &Type,
) -> Words {
    Bits::of(layout, from, words).read(e, layout, to)
}
