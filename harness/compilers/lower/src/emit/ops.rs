//! Integer and predicate instructions on single words.
//!
//! Constants and identities fold. That keeps the general expansions short in their common cases,
//! and lets a branch on `__nvvm_reflect` drop code that the target could not assemble.

use super::{Class, Emitter, List, Word, Words, emit, low_mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    pub(crate) fn letter(self) -> char {
        if self == Self::Signed { 's' } else { 'u' }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Eq,
    Ne,
    Lt(Sign),
    Le(Sign),
    Gt(Sign),
    Ge(Sign),
}

impl Relation {
    pub(crate) fn sign(self) -> Option<Sign> {
        match self {
            Self::Eq | Self::Ne => None,
            Self::Lt(sign) | Self::Le(sign) | Self::Gt(sign) | Self::Ge(sign) => Some(sign),
        }
    }

    pub(crate) fn with_sign(self, sign: Sign) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt(_) => Self::Lt(sign),
            Self::Le(_) => Self::Le(sign),
            Self::Gt(_) => Self::Gt(sign),
            Self::Ge(_) => Self::Ge(sign),
        }
    }
}

impl Emitter {
    /// Emits `name.<letter><width of a> d, a, b`.
    pub(crate) fn binary(&mut self, name: &str, letter: char, a: Word, b: Word) -> Word {
        match a.class() {
            Class::Pred => self.op(Class::Pred, format_args!("{name}.pred"), &[a, b]),
            class => self.op(class, format_args!("{name}.{letter}{}", class.bits()), &[a, b]),
        }
    }

    pub(crate) fn add(&mut self, a: Word, b: Word) -> Word {
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => a.like(x.wrapping_add(y)),
            (_, Some(0)) => a,
            (Some(_), _) => self.add(b, a),
            _ => self.binary("add", 's', a, b),
        }
    }

    pub(crate) fn sub(&mut self, a: Word, b: Word) -> Word {
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => a.like(x.wrapping_sub(y)),
            (_, Some(0)) => a,
            (Some(0), _) => self.op(b.class(), format_args!("neg.s{}", b.bits()), &[b]),
            _ => self.binary("sub", 's', a, b),
        }
    }

    pub(crate) fn mul(&mut self, a: Word, b: Word) -> Word {
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => a.like(x.wrapping_mul(y)),
            (_, Some(0)) => b,
            (_, Some(y)) if y.is_power_of_two() => self.shl(a, Word::u32(y.ilog2())),
            (Some(_), _) => self.mul(b, a),
            _ => self.binary("mul.lo", 's', a, b),
        }
    }

    pub(crate) fn and(&mut self, a: Word, b: Word) -> Word {
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => a.like(x & y),
            (_, Some(0)) => b,
            _ if b == b.like(u64::MAX) => a,
            (Some(_), _) => self.and(b, a),
            _ => self.binary("and", 'b', a, b),
        }
    }

    pub(crate) fn or(&mut self, a: Word, b: Word) -> Word {
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => a.like(x | y),
            (_, Some(0)) => a,
            _ if b == b.like(u64::MAX) => b,
            (Some(_), _) => self.or(b, a),
            _ => self.binary("or", 'b', a, b),
        }
    }

    pub(crate) fn xor(&mut self, a: Word, b: Word) -> Word {
        match (a.constant(), b.constant()) {
            (Some(x), Some(y)) => a.like(x ^ y),
            (_, Some(0)) => a,
            _ if b == b.like(u64::MAX) => {
                self.op(a.class(), format_args!("not.{}", a.class()), &[a])
            }
            (Some(_), _) => self.xor(b, a),
            _ => self.binary("xor", 'b', a, b),
        }
    }

    pub(crate) fn not(&mut self, a: Word) -> Word {
        self.xor(a, a.like(u64::MAX))
    }

    /// Clears all but the lowest `bits` bits.
    pub(crate) fn keep_low(&mut self, a: Word, bits: u32) -> Word {
        self.and(a, a.like(low_mask(bits)))
    }

    /// `amount` is 32 bits wide. As in PTX, the width or more shifts everything out.
    pub(crate) fn shl(&mut self, a: Word, amount: Word) -> Word {
        match (a.constant(), amount.constant()) {
            (Some(0), _) | (_, Some(0)) => a,
            (_, Some(n)) if n >= a.bits().into() => a.like(0),
            (Some(x), Some(n)) => a.like(x << n),
            _ => self.binary("shl", 'b', a, amount),
        }
    }

    /// See [`Self::shl`].
    pub(crate) fn shr(&mut self, sign: Sign, a: Word, amount: Word) -> Word {
        match (sign, a.signed_constant(), amount.constant()) {
            (_, Some(0), _) | (_, _, Some(0)) => a,
            (Sign::Signed, Some(x), Some(n)) => a.like((x >> n.min(63)) as u64),
            (Sign::Unsigned, _, Some(n)) if n >= a.bits().into() => a.like(0),
            (Sign::Unsigned, Some(x), Some(n)) => a.like((x as u64 & low_mask(a.bits())) >> n),
            _ => self.binary("shr", sign.letter(), a, amount),
        }
    }

    pub(crate) fn compare(&mut self, relation: Relation, a: Word, b: Word) -> Word {
        let order = match relation.sign() {
            Some(Sign::Signed) => {
                a.signed_constant().zip(b.signed_constant()).map(|(x, y)| x.cmp(&y))
            }
            _ => a.constant().zip(b.constant()).map(|(x, y)| x.cmp(&y)),
        };
        let (name, known) = match relation {
            Relation::Eq => ("eq", order.map(|order| order.is_eq())),
            Relation::Ne => ("ne", order.map(|order| order.is_ne())),
            Relation::Lt(_) => ("lt", order.map(|order| order.is_lt())),
            Relation::Le(_) => ("le", order.map(|order| order.is_le())),
            Relation::Gt(_) => ("gt", order.map(|order| order.is_gt())),
            Relation::Ge(_) => ("ge", order.map(|order| order.is_ge())),
        };
        if let Some(known) = known {
            return Class::Pred.imm(known.into());
        }
        let letter = relation.sign().map_or('b', Sign::letter);
        self.op(Class::Pred, format_args!("setp.{name}.{letter}{}", a.bits()), &[a, b])
    }

    pub(crate) fn is_nonzero(&mut self, a: Word) -> Word {
        self.compare(Relation::Ne, a, a.like(0))
    }

    pub(crate) fn select(&mut self, condition: Word, yes: Word, no: Word) -> Word {
        match (condition.constant(), yes.class()) {
            (Some(0), _) => no,
            (Some(_), _) => yes,
            _ if yes == no => yes,
            (_, Class::Pred) if no == Word::FALSE => self.and(condition, yes),
            (_, Class::Pred) if yes == Word::TRUE => self.or(condition, no),
            (_, Class::Pred) => {
                let difference = self.xor(yes, no);
                let flip = self.and(difference, condition);
                self.xor(no, flip)
            }
            (_, class) => self.op(class, format_args!("selp.{class}"), &[yes, no, condition]),
        }
    }

    pub(crate) fn select_all(&mut self, condition: Word, yes: &[Word], no: &[Word]) -> Words {
        yes.iter().zip(no).map(|(&yes, &no)| self.select(condition, yes, no)).collect()
    }

    /// Truncates or extends a word, which may be a predicate, to a class other than `Pred`.
    pub(crate) fn resize(&mut self, sign: Sign, a: Word, class: Class) -> Word {
        let (from, to) = (a.bits(), class.bits());
        let letter = if to > from { sign.letter() } else { 'u' };
        match (a.constant(), a.signed_constant(), sign) {
            _ if from == to => a,
            (Some(x), _, Sign::Unsigned) => class.imm(x),
            (_, Some(x), _) => class.imm(x as u64),
            (.., Sign::Unsigned) if from == 1 => self.select(a, class.imm(1), class.imm(0)),
            _ if from == 1 => self.select(a, class.imm(u64::MAX), class.imm(0)),
            _ => self.op(class, format_args!("cvt.{letter}{to}.{letter}{from}"), &[a]),
        }
    }

    /// [`Self::resize`] with zeros.
    pub(crate) fn fit(&mut self, a: Word, class: Class) -> Word {
        self.resize(Sign::Unsigned, a, class)
    }

    /// Joins two or four words of one class, lowest first, into one of `class`.
    pub(crate) fn pack(&mut self, class: Class, parts: &[Word]) -> Word {
        let known = parts
            .iter()
            .rev()
            .try_fold(0u64, |high, part| Some(high.checked_shl(part.bits())? | part.constant()?));
        if let Some(value) = known {
            return class.imm(value);
        }
        let parts: Words = parts.iter().map(|&part| self.in_reg(part)).collect();
        let whole = self.reg(class);
        emit!(self, "mov.{class} {whole}, {{{}}}", List(&parts));
        whole
    }

    /// Splits a word into two or four of `class`, lowest first.
    pub(crate) fn unpack(&mut self, whole: Word, class: Class) -> Words {
        let shifts = (0..whole.bits()).step_by(class.bits() as usize);
        if let Some(value) = whole.constant() {
            return shifts.map(|shift| class.imm(value.unbounded_shr(shift))).collect();
        }
        let parts: Words = shifts.map(|_| self.reg(class)).collect();
        emit!(self, "mov.{} {{{}}}, {whole}", whole.class(), List(&parts));
        parts
    }
}
