//! Exact operations on significands and exponents. They work in `f64`, which holds every format.

use ir::FloatPredicate;

use super::{Format, Rounding, Whole};
use crate::emit::{Class, Emitter, Relation, Sign, Word};

const F64: Format = Format::F64;
const FRACTION_BITS: u32 = 52;
const ONE: Word = Word::Imm(Class::B32, 1);

/// The magnitude of a finite `x` is `significand * 2^(biased - 1075)`; returns those two.
pub(super) fn split_double(e: &mut Emitter, x: Word) -> (Word, Word) {
    let field = exponent_field(e, x);
    let fraction = e.keep_low(x, FRACTION_BITS);
    let with_leading_one = e.or(fraction, x.like(1 << FRACTION_BITS));
    let normal = e.is_nonzero(field);
    (e.select(normal, with_leading_one, fraction), e.select(normal, field, ONE))
}

fn exponent_field(e: &mut Emitter, x: Word) -> Word {
    let top = e.shr(Sign::Unsigned, x, Word::u32(FRACTION_BITS));
    let top = e.fit(top, Class::B32);
    e.keep_low(top, 11)
}

fn clamp(e: &mut Emitter, x: Word, limit: i32) -> Word {
    let x = e.binary("min", 's', x, Word::u32(limit as u32));
    e.binary("max", 's', x, Word::u32(-limit as u32))
}

impl Format {
    /// Two to a power in the normal range.
    pub(super) fn computed_power_of_two(self, e: &mut Emitter, exponent: Word) -> Word {
        let biased = e.add(exponent, Word::u32(self.bias() as u32));
        let biased = e.fit(biased, self.class());
        e.shl(biased, Word::u32(self.kind.fraction_bits()))
    }

    /// `frem`, by integer remainders of the significands.
    pub(super) fn remainder(self, e: &mut Emitter, x: Word, y: Word) -> Word {
        let [x, y] = [x, y].map(|operand| self.convert(e, operand, F64));
        let [top, bottom] = [x, y].map(|operand| F64.abs(e, operand));
        let infinite = F64.compare(e, FloatPredicate::Ueq, top, F64.infinity());
        let by_zero = F64.compare(e, FloatPredicate::Ueq, bottom, y.like(0));
        let invalid = e.or(infinite, by_zero);
        let early = e.select(invalid, x.like(u64::MAX >> 1), x);
        let result = e.variable(early);
        let smaller = F64.compare(e, FloatPredicate::Olt, top, bottom);
        let trivial = e.or(invalid, smaller);
        let done = e.label();
        e.jump_if(trivial, true, done);

        let ((dividend, high), (divisor, low)) = (split_double(e, x), split_double(e, y));
        let gap = e.sub(high, low);
        let (gap, rest, divisor) = (e.variable(gap), e.variable(dividend), e.in_reg(divisor));
        let again = e.here();
        // A significand has 53 bits, so it can move up by 11.
        let step = e.binary("min", 'u', gap, Word::u32(11));
        let raised = e.shl(rest, step);
        let (reduced, narrower) = (e.binary("rem", 'u', raised, divisor), e.sub(gap, step));
        e.assign_all(&[rest, gap], &[reduced, narrower]);
        let more = e.is_nonzero(gap);
        e.jump_if(more, true, again);

        let units = e.op(Class::B64, "cvt.rn.f64.u64", &[rest]);
        let fraction = F64.mul(e, units, F64.power_of_two(-(FRACTION_BITS as i32)));
        let exponent = e.sub(low, Word::u32(F64.bias() as u32));
        let scale = F64.computed_power_of_two(e, exponent);
        let magnitude = F64.mul(e, fraction, scale);
        let signed = F64.with_sign(e, magnitude, x);
        e.assign(result, signed);
        e.place(done);
        F64.convert(e, result, self)
    }

    /// `llvm.frexp`: the fraction, and the exponent in 32 bits.
    pub(crate) fn frexp(self, e: &mut Emitter, x: Word) -> (Word, Word) {
        let x = self.convert(e, x, F64);
        let (fraction, exponent) = frexp_double(e, x);
        (F64.convert(e, fraction, self), exponent)
    }

    /// `llvm.ldexp`, with a 32-bit exponent.
    pub(crate) fn ldexp(self, e: &mut Emitter, x: Word, exponent: Word) -> Word {
        let x = self.convert(e, x, F64);
        let (fraction, own) = frexp_double(e, x);
        let exponent = clamp(e, exponent, 4096);
        let total = e.add(own, exponent);
        let total = clamp(e, total, 1200);
        // The first half of the scale is exact, so only the second rounds.
        let half = e.shr(Sign::Signed, total, ONE);
        let result = [half, e.sub(total, half)].into_iter().fold(fraction, |product, part| {
            let scale = F64.computed_power_of_two(e, part);
            F64.mul(e, product, scale)
        });
        F64.convert(e, result, self)
    }

    /// `llvm.modf`: the fractional part and the whole part.
    pub(crate) fn modf(self, e: &mut Emitter, x: Word) -> (Word, Word) {
        let x = self.input(e, x);
        let whole = self.round(e, Whole::Directed(Rounding::Zero), x);
        let difference = self.sub(e, x, whole);
        let difference = self.abs(e, difference);
        let is_whole = self.compare(e, FloatPredicate::Oeq, x, whole);
        let fraction = e.select(is_whole, x.like(0), difference);
        (self.with_sign(e, fraction, x), whole)
    }
}

fn frexp_double(e: &mut Emitter, x: Word) -> (Word, Word) {
    const BOOST: i32 = 54;
    let field = exponent_field(e, x);
    let normal = e.is_nonzero(field);
    let boosted = F64.mul(e, x, F64.power_of_two(BOOST));
    let scaled = e.select(normal, x, boosted);
    let offset = e.select(normal, Word::u32(1022), Word::u32(1022 + BOOST as u32));
    let field = exponent_field(e, scaled);
    let exponent = e.sub(field, offset);
    let keep = e.not(F64.infinity());
    let fraction = e.and(scaled, keep);
    let fraction = e.or(fraction, F64.power_of_two(-1));
    // Zero, infinity and NaN are their own fractions.
    let below = e.sub(field, ONE);
    let ordinary = e.compare(Relation::Lt(Sign::Unsigned), below, Word::u32(0x7fe));
    (e.select(ordinary, fraction, x), e.select(ordinary, exponent, Word::u32(0)))
}
