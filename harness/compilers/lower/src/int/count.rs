//! Counting and reversing bits. PTX does these on 32 and 64 bits only.

use super::Int;
use crate::emit::{Class, Emitter, Sign, Word, Words};

impl Int {
    pub(crate) fn count_ones(&self, e: &mut Emitter) -> Word {
        self.widened(e).limbs.iter().fold(Word::u32(0), |sum, &limb| {
            let ones = e.op(Class::B32, format_args!("popc.{}", limb.class()), &[limb]);
            e.add(sum, ones)
        })
    }

    /// The width for zero.
    pub(crate) fn leading_zeros(&self, e: &mut Emitter) -> Word {
        let wide = self.widened(e);
        let count = |e: &mut Emitter, limb: Word| {
            e.op(Class::B32, format_args!("clz.{}", limb.class()), &[limb])
        };
        let lowest = count(e, wide.low());
        let zeros = wide.limbs[1..].iter().fold(lowest, |below, &limb| {
            let (here, through) = (count(e, limb), e.add(below, Word::u32(64)));
            let stops = e.is_nonzero(limb);
            e.select(stops, here, through)
        });
        e.sub(zeros, Word::u32(wide.bits - self.bits))
    }

    /// The width for zero.
    pub(crate) fn trailing_zeros(&self, e: &mut Emitter) -> Word {
        let (less_one, inverse) = (self.sub(e, &self.like(1)), self.not(e));
        less_one.and(e, &inverse).count_ones(e)
    }

    pub(crate) fn reverse_bits(&self, e: &mut Emitter) -> Self {
        self.reversed(e, |e, limb| {
            e.op(limb.class(), format_args!("brev.{}", limb.class()), &[limb])
        })
    }

    pub(crate) fn reverse_bytes(&self, e: &mut Emitter) -> Self {
        let swap = |e: &mut Emitter, word: Word| {
            e.op(Class::B32, "prmt.b32", &[word, Word::u32(0), Word::u32(0x0123)])
        };
        self.reversed(e, |e, limb| {
            if limb.class() == Class::B32 {
                return swap(e, limb);
            }
            let halves = e.unpack(limb, Class::B32);
            let swapped: Words = halves.iter().rev().map(|&half| swap(e, half)).collect();
            e.pack(Class::B64, &swapped)
        })
    }

    fn reversed(&self, e: &mut Emitter, reverse: impl Fn(&mut Emitter, Word) -> Word) -> Self {
        let wide = self.widened(e);
        let limbs = wide.limbs.iter().rev().map(|&limb| reverse(e, limb)).collect();
        Self { bits: wide.bits, limbs }
            .shr(e, Sign::Unsigned, Word::u32(wide.bits - self.bits))
            .resize(e, Sign::Unsigned, self.bits)
    }

    /// Zero-extended to 32 bits or to a multiple of 64.
    fn widened(&self, e: &mut Emitter) -> Self {
        let bits = if self.bits <= 32 { 32 } else { self.bits.next_multiple_of(64) };
        self.resize(e, Sign::Unsigned, bits)
    }
}
