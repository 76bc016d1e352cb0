//! Shifts and funnel shifts. An amount is a 32-bit word, and the width or more gives any value.

use super::{Int, fill_above};
use crate::emit::{Class, Emitter, Sign, Word, Words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Left,
    Right,
}

impl Int {
    pub(crate) fn shl(&self, e: &mut Emitter, amount: Word) -> Self {
        let limbs = shift(e, Direction::Left, Sign::Unsigned, self.limbs.clone(), amount);
        self.wrapped(e, limbs)
    }

    pub(crate) fn shr(&self, e: &mut Emitter, sign: Sign, amount: Word) -> Self {
        let filled = self.filled(e, sign);
        let limbs = shift(e, Direction::Right, sign, filled, amount);
        if sign == Sign::Signed { self.wrapped(e, limbs) } else { Self { bits: self.bits, limbs } }
    }

    /// `llvm.fshl` and `llvm.fshr` with this as the upper half.
    pub(crate) fn funnel(&self, e: &mut Emitter, to: Direction, low: &Self, amount: &Self) -> Self {
        if self.bits == 32 && e.has(catalog::Gate::new(32, 31)) {
            let opcode = if to == Direction::Left { "shf.l.wrap.b32" } else { "shf.r.wrap.b32" };
            return e.op(Class::B32, opcode, &[low.low(), self.low(), amount.low()]).into();
        }
        let amount = match self.bits.is_power_of_two() {
            true => e.keep_low(amount.low(), self.bits.ilog2()),
            false => amount.remainder(e, Sign::Unsigned, &self.like(self.bits.into())).low(),
        };
        let amount = e.fit(amount, Class::B32);
        let rest = e.sub(Word::u32(self.bits), amount);
        let (up, down, unshifted) = match to {
            Direction::Left => (amount, rest, self),
            Direction::Right => (rest, amount, low),
        };
        let (upper, lower) = (self.shl(e, up), low.shr(e, Sign::Unsigned, down));
        let joined = upper.or(e, &lower);
        // One limb shifted by its whole width becomes zero, as it should; several do not.
        let shifted = if self.limbs.len() == 1 { Word::TRUE } else { e.is_nonzero(amount) };
        joined.select(e, shifted, unshifted)
    }
}

fn shift(e: &mut Emitter, to: Direction, sign: Sign, mut limbs: Words, amount: Word) -> Words {
    let forth = |e: &mut Emitter, sign, limb, amount| match to {
        Direction::Left => e.shl(limb, amount),
        Direction::Right => e.shr(sign, limb, amount),
    };
    let back = |e: &mut Emitter, limb, amount| match to {
        Direction::Left => e.shr(Sign::Unsigned, limb, amount),
        Direction::Right => e.shl(limb, amount),
    };
    let count = limbs.len();
    if count == 1 {
        limbs[0] = forth(e, sign, limbs[0], amount);
        return limbs;
    }
    // In this order, bits move towards index 0 in either direction.
    if to == Direction::Left {
        limbs.reverse();
    }
    let fill = fill_above(e, sign, limbs[count - 1]);
    for step in (0..).map(|power| 1usize << power).take_while(|&step| step < count) {
        let bit = e.and(amount, Word::u32(64 * step as u32));
        let moves = e.is_nonzero(bit);
        for at in 0..count {
            limbs[at] = e.select(moves, limbs.get(at + step).copied().unwrap_or(fill), limbs[at]);
        }
    }
    let within = e.keep_low(amount, 6);
    let rest = e.sub(Word::u32(64), within);
    for at in 0..count - 1 {
        let (own, entering) =
            (forth(e, Sign::Unsigned, limbs[at], within), back(e, limbs[at + 1], rest));
        limbs[at] = e.or(own, entering);
    }
    limbs[count - 1] = forth(e, sign, limbs[count - 1], within);
    if to == Direction::Left {
        limbs.reverse();
    }
    limbs
}
