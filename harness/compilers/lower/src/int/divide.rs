//! Division and remainder.

use super::Int;
use crate::emit::{Class, Emitter, Relation, Sign, Word};

impl Int {
    pub(crate) fn divide(&self, e: &mut Emitter, sign: Sign, divisor: &Self) -> Self {
        if self.limbs.len() == 1 {
            return self.native(e, "div", sign, &divisor.safe_divisor());
        }
        let ((top, top_negative), (bottom, bottom_negative)) =
            (self.magnitude(e, sign), divisor.magnitude(e, sign));
        let negative = e.xor(top_negative, bottom_negative);
        top.long_division(e, &bottom).0.negate_if(e, negative)
    }

    pub(crate) fn remainder(&self, e: &mut Emitter, sign: Sign, divisor: &Self) -> Self {
        if self.limbs.len() == 1 {
            return self.native(e, "rem", sign, &divisor.safe_divisor());
        }
        let ((top, negative), (bottom, _)) = (self.magnitude(e, sign), divisor.magnitude(e, sign));
        top.long_division(e, &bottom).1.negate_if(e, negative)
    }

    /// Division by a literal zero is valid IR where it never runs, and an assembler may object.
    fn safe_divisor(&self) -> Self {
        if self.low().constant() == Some(0) { self.like(1) } else { self.clone() }
    }

    /// The unsigned quotient and remainder, one bit at a time.
    ///
    /// The dividend leaves the top of `quotient` as the quotient's bits enter at the bottom. The
    /// partial remainder has no more bits than have entered it, so doubling it loses none.
    fn long_division(&self, e: &mut Emitter, divisor: &Self) -> (Self, Self) {
        let (quotient, remainder) = (self.variable(e), self.like(0).variable(e));
        let steps = e.variable(Word::u32(self.bits));
        let again = e.here();
        let next_bit = quotient.top_bit(e);
        let partial = remainder.doubled(e, next_bit);
        let fits = partial.compare(e, Relation::Ge(Sign::Unsigned), divisor);
        let reduced = partial.sub(e, divisor).select(e, fits, &partial);
        remainder.assign(e, &reduced);
        let longer = quotient.doubled(e, fits);
        quotient.assign(e, &longer);
        let left = e.sub(steps, Word::u32(1));
        e.assign(steps, left);
        let more = e.is_nonzero(steps);
        e.jump_if(more, true, again);
        (quotient, remainder)
    }

    /// Twice this, plus one if `bit` holds.
    fn doubled(&self, e: &mut Emitter, bit: Word) -> Self {
        let mut doubled = self.add(e, self);
        let bit = e.fit(bit, Class::B64);
        doubled.limbs[0] = e.or(doubled.low(), bit);
        doubled
    }
}
