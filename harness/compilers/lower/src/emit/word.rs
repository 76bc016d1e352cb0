//! Operands: registers and immediates.

use std::fmt;

use smallvec::SmallVec;

/// A register class. Registers are untyped, so floats and pointers share those of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Class {
    Pred,
    B16,
    B32,
    B64,
    /// Only for the operands of the few instructions that take one; no value lives in it.
    B128,
}

impl Class {
    pub(crate) const ALL: [Self; 5] = [Self::Pred, Self::B16, Self::B32, Self::B64, Self::B128];

    /// The narrowest of `B16`, `B32` and `B64` that holds this many bits, or else `B64`.
    pub(crate) fn holding(bits: u32) -> Self {
        match bits {
            ..=16 => Self::B16,
            17..=32 => Self::B32,
            _ => Self::B64,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        [1, 16, 32, 64, 128][self as usize]
    }

    pub(crate) fn prefix(self) -> &'static str {
        ["%p", "%rs", "%r", "%rd", "%rq"][self as usize]
    }

    /// An immediate of this class; bits that do not fit are dropped.
    pub(crate) fn imm(self, value: u64) -> Word {
        Word::Imm(self, value & low_mask(self.bits()))
    }
}

/// Prints as a type without its dot: `pred`, `b32`.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["pred", "b16", "b32", "b64", "b128"][*self as usize])
    }
}

/// The lowest `bits` bits set, or all 64.
pub(crate) fn low_mask(bits: u32) -> u64 {
    1u64.checked_shl(bits).map_or(u64::MAX, |bit| bit - 1)
}

/// A register, or a constant that would fit one. It prints as an integer operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    Reg(Class, u32),
    Imm(Class, u64),
}

/// The words of an IR value, flattened, lowest address first.
///
/// `i1` is a predicate. Any other scalar of up to 64 bits is one word of the narrowest class that
/// holds it, and a wider one is 64-bit words, least significant first. Unused upper bits are
/// always zero. A vector has its lanes in turn, never packed, and an aggregate its members.
///
/// Words are shared between values, so never write to one that you did not allocate.
pub(crate) type Words = SmallVec<[Word; 2]>;

impl Word {
    pub(crate) const TRUE: Self = Self::Imm(Class::Pred, 1);
    pub(crate) const FALSE: Self = Self::Imm(Class::Pred, 0);

    pub(crate) fn u32(value: u32) -> Self {
        Self::Imm(Class::B32, value.into())
    }

    pub(crate) fn class(self) -> Class {
        let (Self::Reg(class, _) | Self::Imm(class, _)) = self;
        class
    }

    pub(crate) fn bits(self) -> u32 {
        self.class().bits()
    }

    /// An immediate of the same class.
    pub(crate) fn like(self, value: u64) -> Self {
        self.class().imm(value)
    }

    pub(crate) fn constant(self) -> Option<u64> {
        match self {
            Self::Imm(_, value) => Some(value),
            Self::Reg(..) => None,
        }
    }

    pub(crate) fn signed_constant(self) -> Option<i64> {
        let spare = 64 - self.bits().min(64);
        self.constant().map(|value| ((value << spare) as i64) >> spare)
    }
}

impl From<Word> for Words {
    fn from(word: Word) -> Self {
        smallvec::smallvec![word]
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self, self.signed_constant()) {
            (Self::Reg(class, number), _) => {
                f.write_str(class.prefix())?;
                number.fmt(f)
            }
            (Self::Imm(Class::Pred, value), _) => value.fmt(f),
            (_, Some(small @ -4096..=65535)) => small.fmt(f),
            (Self::Imm(_, value), _) => write!(f, "0x{value:X}"),
        }
    }
}

/// An operand of a floating-point instruction, from [`super::Emitter::float_operand`].
#[derive(Clone, Copy)]
pub(crate) struct FloatOperand(pub(super) Word);

impl fmt::Display for FloatOperand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Word::Imm(Class::B32, bits) => write!(f, "0f{bits:08X}"),
            Word::Imm(Class::B64, bits) => write!(f, "0d{bits:016X}"),
            word => word.fmt(f),
        }
    }
}

/// Prints its items with commas between them.
pub(crate) struct List<'a, T>(pub(crate) &'a [T]);

impl<T: fmt::Display> fmt::Display for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.iter().enumerate() {
            if index > 0 {
                f.write_str(", ")?;
            }
            item.fmt(f)?;
        }
        Ok(())
    }
}
