//! Integers of any width: extension, addition, multiplication, logic and comparison.

mod count;
mod divide;
mod shift;

use catalog::Gate;
use ir::BinaryOp;

use crate::emit::{Class, Emitter, Relation, Sign, Word, Words, low_mask};

pub(crate) use shift::Direction;

const CARRY_64: Gate = Gate::new(20, 43);

/// An integer's words, with zeros above its width. Unlike an IR value, `i1` is a 16-bit word here.
#[derive(Clone, Debug)]
pub(crate) struct Int {
    pub(crate) bits: u32,
    pub(crate) limbs: Words,
}

impl From<Word> for Int {
    fn from(word: Word) -> Self {
        Self { bits: word.bits(), limbs: word.into() }
    }
}

impl Int {
    pub(crate) fn from_value(e: &mut Emitter, bits: u32, words: &[Word]) -> Self {
        Self { bits, limbs: words.iter().map(|&word| e.fit(word, Class::holding(bits))).collect() }
    }

    pub(crate) fn into_value(self, e: &mut Emitter) -> Words {
        if self.bits == 1 { self.is_nonzero(e).into() } else { self.limbs }
    }

    /// The constant whose 64-bit digits `digit` gives, by position.
    pub(crate) fn from_digits(bits: u32, mut digit: impl FnMut(u32) -> u64) -> Self {
        let limb = |at| Class::holding(bits).imm(digit(at) & low_mask(bits - at * 64));
        Self { bits, limbs: (0..bits.div_ceil(64)).map(limb).collect() }
    }

    pub(crate) fn constant(bits: u32, value: u128) -> Self {
        Self::from_digits(bits, |at| value.unbounded_shr(at * 64) as u64)
    }

    pub(crate) fn like(&self, value: u128) -> Self {
        Self::constant(self.bits, value)
    }

    /// The constant whose lowest `count` bits are set.
    fn low_ones(bits: u32, count: u32) -> Self {
        Self::from_digits(bits, |at| low_mask(count.saturating_sub(at * 64)))
    }

    pub(crate) fn greatest(bits: u32, sign: Sign) -> Self {
        Self::low_ones(bits, bits - u32::from(sign == Sign::Signed))
    }

    pub(crate) fn least(bits: u32, sign: Sign) -> Self {
        let ones = bits - u32::from(sign == Sign::Signed);
        Self::from_digits(bits, |at| !low_mask(ones.saturating_sub(at * 64)))
    }

    pub(crate) fn low(&self) -> Word {
        self.limbs[0]
    }

    fn top(&self) -> Word {
        self.limbs[self.limbs.len() - 1]
    }

    /// How many bits of the top limb belong to the integer.
    fn top_bits(&self) -> u32 {
        (self.bits - 1) % 64 + 1
    }

    /// An integer of this width from limbs that may have bits set above it.
    fn wrapped(&self, e: &mut Emitter, mut limbs: Words) -> Self {
        if let Some(top) = limbs.last_mut() {
            *top = e.keep_low(*top, self.top_bits());
        }
        Self { bits: self.bits, limbs }
    }

    /// The limbs, extended to fill their registers.
    pub(crate) fn filled(&self, e: &mut Emitter, sign: Sign) -> Words {
        let (mut limbs, top) = (self.limbs.clone(), self.top());
        if sign == Sign::Signed {
            limbs[self.limbs.len() - 1] = if self.bits == 8 && top.constant().is_none() {
                e.op(Class::B16, "cvt.s16.s8", &[top])
            } else {
                let spare = Word::u32(top.bits() - self.top_bits());
                let raised = e.shl(top, spare);
                e.shr(Sign::Signed, raised, spare)
            };
        }
        limbs
    }

    /// Truncates or extends.
    pub(crate) fn resize(&self, e: &mut Emitter, sign: Sign, bits: u32) -> Self {
        let sign = if bits > self.bits { sign } else { Sign::Unsigned };
        let count = bits.div_ceil(64) as usize;
        let mut limbs = self.filled(e, sign);
        limbs.truncate(count);
        for limb in &mut limbs {
            *limb = e.resize(sign, *limb, Class::holding(bits));
        }
        if limbs.len() < count {
            let fill = fill_above(e, sign, limbs[limbs.len() - 1]);
            limbs.resize(count, fill);
        }
        if sign == Sign::Unsigned && bits >= self.bits {
            return Self { bits, limbs };
        }
        Self::constant(bits, 0).wrapped(e, limbs)
    }

    /// The integer operations of the IR.
    pub(crate) fn binary(&self, e: &mut Emitter, op: BinaryOp, other: &Self) -> Option<Self> {
        Some(match op {
            BinaryOp::Add => self.add(e, other),
            BinaryOp::Sub => self.sub(e, other),
            BinaryOp::Mul => self.mul(e, other),
            BinaryOp::UDiv => self.divide(e, Sign::Unsigned, other),
            BinaryOp::SDiv => self.divide(e, Sign::Signed, other),
            BinaryOp::URem => self.remainder(e, Sign::Unsigned, other),
            BinaryOp::SRem => self.remainder(e, Sign::Signed, other),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
                let amount = e.fit(other.low(), Class::B32);
                match op {
                    BinaryOp::Shl => self.shl(e, amount),
                    BinaryOp::LShr => self.shr(e, Sign::Unsigned, amount),
                    _ => self.shr(e, Sign::Signed, amount),
                }
            }
            BinaryOp::And => self.and(e, other),
            BinaryOp::Or => self.or(e, other),
            BinaryOp::Xor => self.xor(e, other),
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => {
                return None;
            }
        })
    }

    pub(crate) fn add(&self, e: &mut Emitter, other: &Self) -> Self {
        let limbs = Carrying::Add.apply(e, &self.limbs, &other.limbs);
        self.wrapped(e, limbs)
    }

    pub(crate) fn sub(&self, e: &mut Emitter, other: &Self) -> Self {
        let limbs = Carrying::Sub.apply(e, &self.limbs, &other.limbs);
        self.wrapped(e, limbs)
    }

    pub(crate) fn negate_if(&self, e: &mut Emitter, condition: Word) -> Self {
        if condition == Word::FALSE {
            return self.clone();
        }
        self.like(0).sub(e, self).select(e, condition, self)
    }

    /// The magnitude, as an unsigned number, and whether the value is negative.
    pub(crate) fn magnitude(&self, e: &mut Emitter, sign: Sign) -> (Self, Word) {
        let negative = if sign == Sign::Signed { self.top_bit(e) } else { Word::FALSE };
        (self.negate_if(e, negative), negative)
    }

    /// Long multiplication, by rows of low and of high halves.
    pub(crate) fn mul(&self, e: &mut Emitter, other: &Self) -> Self {
        let count = self.limbs.len();
        let mut product = self.like(0).limbs;
        let mut accumulate = |e: &mut Emitter, row: Words| {
            let at = count - row.len();
            let sum = Carrying::Add.apply(e, &product[at..], &row);
            product[at..].copy_from_slice(&sum);
        };
        for (at, &factor) in other.limbs.iter().enumerate() {
            let lows = self.limbs[..count - at].iter().map(|&limb| e.mul(limb, factor)).collect();
            accumulate(e, lows);
            let high = |&limb: &Word| match (limb.constant(), factor.constant()) {
                (Some(0), _) | (_, Some(0)) => limb.like(0),
                _ => e.binary("mul.hi", 'u', limb, factor),
            };
            let highs = self.limbs[..count - at - 1].iter().map(high).collect();
            accumulate(e, highs);
        }
        self.wrapped(e, product)
    }

    fn zip(&self, other: &Self, mut op: impl FnMut(Word, Word) -> Word) -> Self {
        let limbs = self.limbs.iter().zip(&other.limbs).map(|(&a, &b)| op(a, b)).collect();
        Self { bits: self.bits, limbs }
    }

    pub(crate) fn and(&self, e: &mut Emitter, other: &Self) -> Self {
        self.zip(other, |a, b| e.and(a, b))
    }

    pub(crate) fn or(&self, e: &mut Emitter, other: &Self) -> Self {
        self.zip(other, |a, b| e.or(a, b))
    }

    pub(crate) fn xor(&self, e: &mut Emitter, other: &Self) -> Self {
        self.zip(other, |a, b| e.xor(a, b))
    }

    pub(crate) fn not(&self, e: &mut Emitter) -> Self {
        self.xor(e, &Self::greatest(self.bits, Sign::Unsigned))
    }

    /// This if `condition` holds, or else `other`.
    pub(crate) fn select(&self, e: &mut Emitter, condition: Word, other: &Self) -> Self {
        self.zip(other, |a, b| e.select(condition, a, b))
    }

    pub(crate) fn compare(&self, e: &mut Emitter, relation: Relation, other: &Self) -> Word {
        let sign = relation.sign().unwrap_or(Sign::Unsigned);
        let (left, right) = (self.filled(e, sign), other.filled(e, sign));
        let at_limb = |at: usize| match at + 1 == left.len() {
            true => relation,
            false => relation.with_sign(Sign::Unsigned),
        };
        let lowest = e.compare(at_limb(0), left[0], right[0]);
        (1..left.len()).fold(lowest, |below, at| {
            let here = e.compare(at_limb(at), left[at], right[at]);
            match relation {
                Relation::Eq => e.and(below, here),
                Relation::Ne => e.or(below, here),
                _ => {
                    let tied = e.compare(Relation::Eq, left[at], right[at]);
                    e.select(tied, below, here)
                }
            }
        })
    }

    pub(crate) fn is_nonzero(&self, e: &mut Emitter) -> Word {
        let any = self.limbs[1..].iter().fold(self.low(), |any, &limb| e.or(any, limb));
        e.is_nonzero(any)
    }

    pub(crate) fn top_bit(&self, e: &mut Emitter) -> Word {
        let top = self.top();
        if self.top_bits() == top.bits() {
            return e.compare(Relation::Lt(Sign::Signed), top, top.like(0));
        }
        e.compare(Relation::Gt(Sign::Unsigned), top, top.like(low_mask(self.top_bits() - 1)))
    }

    pub(crate) fn extreme(
        &self,
        e: &mut Emitter,
        which: Extreme,
        sign: Sign,
        other: &Self,
    ) -> Self {
        if self.limbs.len() > 1 {
            let relation =
                if which == Extreme::Min { Relation::Lt(sign) } else { Relation::Gt(sign) };
            let wins = self.compare(e, relation, other);
            return self.select(e, wins, other);
        }
        self.native(e, which.name(), sign, other)
    }

    /// One instruction on single limbs, whose result fits the width where its operands do.
    fn native(&self, e: &mut Emitter, name: &str, sign: Sign, other: &Self) -> Self {
        let (a, b) = (self.filled(e, sign)[0], other.filled(e, sign)[0]);
        let limbs = e.binary(name, sign.letter(), a, b).into();
        if sign == Sign::Signed { self.wrapped(e, limbs) } else { Self { bits: self.bits, limbs } }
    }

    /// A copy in fresh registers, which [`Self::assign`] may change.
    pub(crate) fn variable(&self, e: &mut Emitter) -> Self {
        self.zip(self, |limb, _| e.variable(limb))
    }

    pub(crate) fn assign(&self, e: &mut Emitter, value: &Self) {
        e.assign_all(&self.limbs, &value.limbs);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extreme {
    Min,
    Max,
}

impl Extreme {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Min { "min" } else { "max" }
    }
}

/// The limb that extends a number whose top limb is `top`.
fn fill_above(e: &mut Emitter, sign: Sign, top: Word) -> Word {
    match sign {
        Sign::Signed => e.shr(Sign::Signed, top, Word::u32(top.bits() - 1)),
        Sign::Unsigned => top.like(0),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Carrying {
    Add,
    Sub,
}

impl Carrying {
    fn apply(self, e: &mut Emitter, a: &[Word], b: &[Word]) -> Words {
        let is_zero = |limbs: &[Word]| limbs.iter().all(|limb| limb.constant() == Some(0));
        if is_zero(b) {
            return a.into();
        }
        if is_zero(a) && self == Self::Add {
            return b.into();
        }
        if a.len() == 1 || !e.has(CARRY_64) {
            return self.by_comparison(e, a, b);
        }
        let name = if self == Self::Add { "add" } else { "sub" };
        let limb = |at: usize| {
            let carry_in = if at > 0 { "c" } else { "" };
            let carry_out = if at + 1 < a.len() { ".cc" } else { "" };
            e.op(Class::B64, format_args!("{name}{carry_in}{carry_out}.u64"), &[a[at], b[at]])
        };
        (0..a.len()).map(limb).collect()
    }

    /// Without the carry flag: a step carried if it moved the wrong way.
    fn by_comparison(self, e: &mut Emitter, a: &[Word], b: &[Word]) -> Words {
        let mut carry = Word::FALSE;
        let limb = |at: usize| {
            let (mut total, carry_in) = (a[at], e.fit(carry, a[at].class()));
            carry = Word::FALSE;
            for term in [b[at], carry_in] {
                let (next, wrong_way) = match self {
                    Self::Add => (e.add(total, term), Relation::Lt(Sign::Unsigned)),
                    Self::Sub => (e.sub(total, term), Relation::Gt(Sign::Unsigned)),
                };
                if at + 1 < a.len() && next != total {
                    let carried = e.compare(wrong_way, next, total);
                    carry = e.or(carry, carried);
                }
                total = next;
            }
            total
        };
        (0..a.len()).map(limb).collect()
    }
}
