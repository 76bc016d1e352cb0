//! Floating-point arithmetic in `half`, `bfloat`, `float` and `double`.
//!
//! Every instruction spells its rounding, since ptxas may fuse those that do not. Where the target
//! lacks a 16-bit instruction, the work is done in `f32`. That has more than twice the precision,
//! so rounding twice is harmless for one addition, multiplication, division or square root.

mod convert;
mod parts;

use std::fmt::{self, Display};

use catalog::Gate;
use ir::{BinaryOp, Denormal, DenormalMode, FloatKind, FloatPredicate, FunctionAttrs, Type};

use crate::{
    emit::{Class, Emitter, Relation, Sign, Word, low_mask},
    error::Result,
    int::Extreme,
};
pub(crate) use convert::Rounding;

const HALF_ARITHMETIC: Gate = Gate::new(53, 42);
const AMPERE: Gate = Gate::new(80, 70);
const BFLOAT_ARITHMETIC: Gate = Gate::new(90, 78);

/// A floating-point type that fits one word, with its treatment of subnormal numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    pub(crate) kind: FloatKind,
    mode: DenormalMode,
}

/// Prints as PTX's type, without its dot.
impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            FloatKind::BFloat => f.write_str("bf16"),
            kind => write!(f, "f{}", kind.bits()),
        }
    }
}

/// What the minimum or maximum of a NaN and a number is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnNan {
    Number,
    Nan,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whole {
    Directed(Rounding),
    /// To the nearest, with ties away from zero.
    Away,
}

impl Format {
    pub(crate) const F32: Self = Self::ieee(FloatKind::Float);
    pub(crate) const F64: Self = Self::ieee(FloatKind::Double);

    pub(crate) const fn ieee(kind: FloatKind) -> Self {
        Self { kind, mode: DenormalMode { output: Denormal::Ieee, input: Denormal::Ieee } }
    }

    /// The format of a scalar or of a vector's lanes, in a function with these attributes.
    pub(crate) fn of(e: &Emitter, ty: &Type, attrs: &FunctionAttrs) -> Result<Self> {
        match *ty.scalar() {
            Type::Float(kind) if kind != FloatKind::Fp128 => {
                Ok(Self { kind, mode: attrs.denormal_mode(kind) })
            }
            _ => Err(e.unsupported(format_args!("arithmetic on {}", ty.mangled()))),
        }
    }

    pub(crate) fn class(self) -> Class {
        Class::holding(self.kind.bits())
    }

    fn sign_bit(self) -> Word {
        self.class().imm(1 << (self.kind.bits() - 1))
    }

    fn infinity(self) -> Word {
        self.class().imm(low_mask(self.kind.bits() - 1) & !low_mask(self.kind.fraction_bits()))
    }

    fn bias(self) -> i32 {
        (1 << (self.kind.bits() - self.kind.fraction_bits() - 2)) - 1
    }

    /// Two to a power, or infinity if that is too large.
    fn power_of_two(self, exponent: i32) -> Word {
        let biased = (exponent.min(self.bias() + 1) + self.bias()) as u64;
        self.class().imm(biased << self.kind.fraction_bits())
    }

    pub(crate) fn one(self) -> Word {
        self.power_of_two(0)
    }

    /// Whether `.ftz` does what the function's mode asks for.
    pub(crate) fn uses_ftz(self) -> bool {
        self.kind == FloatKind::Float
            && self.mode.input == Denormal::PreserveSign
            && self.mode.output == Denormal::PreserveSign
    }

    /// Whether subnormal operands keep their values. Results always may.
    pub(crate) fn keeps_subnormals(self) -> bool {
        matches!(self.mode.input, Denormal::Ieee | Denormal::Dynamic)
    }

    fn flush(self, e: &mut Emitter, mode: Denormal, x: Word) -> Word {
        let zero = match mode {
            Denormal::Ieee | Denormal::Dynamic => return x,
            Denormal::PreserveSign => e.and(x, self.sign_bit()),
            Denormal::PositiveZero => x.like(0),
        };
        let magnitude = self.abs(e, x);
        let below = e.sub(magnitude, x.like(1));
        let largest = x.like(low_mask(self.kind.fraction_bits()));
        let subnormal = e.compare(Relation::Lt(Sign::Unsigned), below, largest);
        e.select(subnormal, zero, x)
    }

    /// The value that an operation sees in this operand.
    fn input(self, e: &mut Emitter, x: Word) -> Word {
        self.flush(e, self.mode.input, x)
    }

    fn abs(self, e: &mut Emitter, x: Word) -> Word {
        e.keep_low(x, self.kind.bits() - 1)
    }

    /// `x`, which is not negative, with the sign of `signed`.
    fn with_sign(self, e: &mut Emitter, x: Word, signed: Word) -> Word {
        let sign = e.and(signed, self.sign_bit());
        e.or(x, sign)
    }

    /// Emits `name{.ftz}suffix.type` in this format.
    fn instruction<const N: usize>(
        self,
        e: &mut Emitter,
        class: Class,
        (name, suffix): (&dyn Display, &str),
        operands: [Word; N],
    ) -> Word {
        if self.uses_ftz() {
            return e.float_op(class, format_args!("{name}.ftz{suffix}.{self}"), &operands);
        }
        let operands = operands.map(|x| self.input(e, x));
        e.float_op(class, format_args!("{name}{suffix}.{self}"), &operands)
    }

    /// Emits `name.type`, which the target has for this format.
    fn native<const N: usize>(self, e: &mut Emitter, name: &str, operands: [Word; N]) -> Word {
        self.instruction(e, self.class(), (&name, ""), operands)
    }

    /// Whether the target has an instruction that comes with these gates for `half` and `bfloat`.
    fn is_native(self, e: &Emitter, half: Gate, bfloat: Gate) -> bool {
        match self.kind {
            FloatKind::Half => e.has(half),
            FloatKind::BFloat => e.has(bfloat),
            _ => true,
        }
    }

    /// Runs `work` in this format, or in `f32` if this one is narrower.
    pub(crate) fn at_least_f32<const N: usize>(
        self,
        e: &mut Emitter,
        operands: [Word; N],
        work: impl FnOnce(&mut Emitter, Self, [Word; N]) -> Word,
    ) -> Word {
        if self.class() != Class::B16 {
            return work(e, self, operands);
        }
        let operands = operands.map(|x| self.convert(e, x, Self::F32));
        let result = work(e, Self::F32, operands);
        Self::F32.convert(e, result, self)
    }

    /// An instruction that PTX has only from 32 bits.
    pub(crate) fn wide_op<const N: usize>(
        self,
        e: &mut Emitter,
        name: &str,
        operands: [Word; N],
    ) -> Word {
        self.at_least_f32(e, operands, |e, format, operands| format.native(e, name, operands))
    }

    fn arithmetic(self, e: &mut Emitter, name: &str, a: Word, b: Word) -> Word {
        match self.is_native(e, HALF_ARITHMETIC, BFLOAT_ARITHMETIC) {
            true => self.native(e, name, [a, b]),
            false => self.wide_op(e, name, [a, b]),
        }
    }

    pub(crate) fn add(self, e: &mut Emitter, a: Word, b: Word) -> Word {
        self.arithmetic(e, "add.rn", a, b)
    }

    pub(crate) fn sub(self, e: &mut Emitter, a: Word, b: Word) -> Word {
        self.arithmetic(e, "sub.rn", a, b)
    }

    pub(crate) fn mul(self, e: &mut Emitter, a: Word, b: Word) -> Word {
        self.arithmetic(e, "mul.rn", a, b)
    }

    /// The floating-point operations of the IR.
    pub(crate) fn binary(self, e: &mut Emitter, op: BinaryOp, a: Word, b: Word) -> Option<Word> {
        Some(match op {
            BinaryOp::FAdd => self.add(e, a, b),
            BinaryOp::FSub => self.sub(e, a, b),
            BinaryOp::FMul => self.mul(e, a, b),
            BinaryOp::FDiv => self.wide_op(e, "div.rn", [a, b]),
            BinaryOp::FRem => self.remainder(e, a, b),
            _ => return None,
        })
    }

    pub(crate) fn fma(self, e: &mut Emitter, operands: [Word; 3]) -> Word {
        if self.is_native(e, HALF_ARITHMETIC, AMPERE) {
            return self.native(e, "fma.rn", operands);
        }
        self.at_least_f32(e, operands, |e, _, operands| {
            convert::round_to_odd(e, |e, rounding| {
                e.float_op(Class::B32, format_args!("fma.{rounding}.f32"), &operands)
            })
        })
    }

    pub(crate) fn compare(self, e: &mut Emitter, test: FloatPredicate, a: Word, b: Word) -> Word {
        let name = match test {
            FloatPredicate::False => return Word::FALSE,
            FloatPredicate::True => return Word::TRUE,
            FloatPredicate::Oeq => "setp.eq",
            FloatPredicate::One => "setp.ne",
            FloatPredicate::Olt => "setp.lt",
            FloatPredicate::Ole => "setp.le",
            FloatPredicate::Ogt => "setp.gt",
            FloatPredicate::Oge => "setp.ge",
            FloatPredicate::Ueq => "setp.equ",
            FloatPredicate::Une => "setp.neu",
            FloatPredicate::Ult => "setp.ltu",
            FloatPredicate::Ule => "setp.leu",
            FloatPredicate::Ugt => "setp.gtu",
            FloatPredicate::Uge => "setp.geu",
            FloatPredicate::Ord => "setp.num",
            FloatPredicate::Uno => "setp.nan",
        };
        if self.is_native(e, HALF_ARITHMETIC, BFLOAT_ARITHMETIC) {
            return self.instruction(e, Class::Pred, (&name, ""), [a, b]);
        }
        let operands = [a, b].map(|x| self.convert(e, x, Self::F32));
        Self::F32.instruction(e, Class::Pred, (&name, ""), operands)
    }

    /// The minimum or maximum, with -0 below +0.
    pub(crate) fn extreme(
        self,
        e: &mut Emitter,
        which: Extreme,
        nan: OnNan,
        of: [Word; 2],
    ) -> Word {
        if !self.is_native(e, AMPERE, AMPERE) {
            return self.at_least_f32(e, of, |e, format, of| format.extreme(e, which, nan, of));
        }
        if nan == OnNan::Nan && self.kind != FloatKind::Double && e.has(AMPERE) {
            return self.instruction(e, self.class(), (&which.name(), ".NaN"), of);
        }
        let number = self.native(e, which.name(), of);
        if nan == OnNan::Number {
            return number;
        }
        let unordered = self.compare(e, FloatPredicate::Uno, of[0], of[1]);
        e.select(unordered, number.like(low_mask(self.kind.bits() - 1)), number)
    }

    /// Rounds to a whole number.
    pub(crate) fn round(self, e: &mut Emitter, how: Whole, x: Word) -> Word {
        self.at_least_f32(e, [x], |e, format, [x]| {
            let (rounding, x) = match how {
                Whole::Directed(rounding) => (rounding, x),
                Whole::Away => {
                    // Rounding the sum down keeps it below a whole number that it does not reach.
                    let x = format.input(e, x);
                    let half = format.with_sign(e, format.power_of_two(-1), x);
                    (Rounding::Zero, format.native(e, "add.rz", [x, half]))
                }
            };
            let result_type = if format.kind == FloatKind::Float { ".f32" } else { ".f64" };
            let name = format_args!("cvt.{rounding}i");
            format.instruction(e, format.class(), (&name, result_type), [x])
        })
    }

    /// `llvm.canonicalize`: quiets a NaN, and flushes as the mode says.
    pub(crate) fn canonicalize(self, e: &mut Emitter, x: Word) -> Word {
        let x = self.input(e, x);
        let x = self.flush(e, self.mode.output, x);
        let magnitude = self.abs(e, x);
        let nan = e.compare(Relation::Gt(Sign::Unsigned), magnitude, self.infinity());
        let quiet = e.or(x, x.like(1 << (self.kind.fraction_bits() - 1)));
        e.select(nan, quiet, x)
    }
}
