//! The commonest instructions, on scalars of at most 64 bits that are in no doubt.
//!
//! Most of what a thread does is to find its operands and store its results. For that, building a
//! `Value` at each level of [`Current::execute`] costs more than the work itself. A debug build
//! checks all the arithmetic here against that.

use super::{Current, casts::Stride, code::Plan};
use crate::{
    ops::integer,
    value::{Word, word_size},
};
use ir::{BinaryOp, CastOp, Flags, Function, Instruction, IntPredicate, Op, Type, ValueId};

/// An instruction with no flags or metadata.
#[derive(Clone, Copy)]
pub(super) enum Shortcut {
    /// The width is that of a result that is an integer.
    Arithmetic {
        arithmetic: Arithmetic,
        width: u32,
        result: ValueId,
    },
    /// Neither atomic nor volatile. The size is in bytes.
    Load {
        size: u64,
        align: u64,
        result: ValueId,
    },
    Store {
        size: u64,
        align: u64,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Binary(BinaryOp),
    Compare(IntPredicate),
    Resize { signed: bool },
    Offset,
}

impl Shortcut {
    pub(super) fn of(function: &Function, instruction: &Instruction, plan: &Plan) -> Option<Self> {
        let is_bare = instruction.flags == Flags::NONE && instruction.metadata.is_empty();
        if !is_bare || matches!(plan, Plan::Refused(_)) {
            return None;
        }
        let ty = function.result_type(instruction);
        let arithmetic = match (&instruction.op, ty) {
            (&Op::Load { align, volatile: false, atomic: None, .. }, _) => {
                return Some(Self::Load {
                    size: word_size(ty)?,
                    align,
                    result: instruction.result?,
                });
            }
            (&Op::Store { ref value, align, volatile: false, atomic: None, .. }, _) => {
                return Some(Self::Store { size: word_size(function.type_of(value))?, align });
            }
            (Op::GetElementPtr { .. }, Type::Ptr(_)) => Arithmetic::Offset,
            (&Op::Binary { op, .. }, Type::Int(..=64)) => Arithmetic::Binary(op),
            (&Op::ICmp { predicate, .. }, Type::Int(_)) => Arithmetic::Compare(predicate),
            (Op::Cast { op: CastOp::Trunc | CastOp::ZExt, .. }, Type::Int(..=64)) => {
                Arithmetic::Resize { signed: false }
            }
            (Op::Cast { op: CastOp::SExt, .. }, Type::Int(..=64)) => {
                Arithmetic::Resize { signed: true }
            }
            _ => return None,
        };
        let width = if let Type::Int(width) = *ty { width } else { 0 };
        Some(Self::Arithmetic { arithmetic, width, result: instruction.result? })
    }
}

impl Current<'_, '_> {
    /// `None` if it takes [`Self::execute`].
    #[inline(always)]
    pub(super) fn compute_word(&self, arithmetic: Arithmetic, width: u32) -> Option<Word> {
        let exact = |index| self.arg(index).word().filter(|word| word.origin.is_none());
        let bits = match arithmetic {
            Arithmetic::Binary(op) => {
                let (a, b) = (exact(0)?.bits, exact(1)?.bits);
                match op {
                    BinaryOp::Add => a.wrapping_add(b),
                    BinaryOp::Sub => a.wrapping_sub(b),
                    BinaryOp::Mul => a.wrapping_mul(b),
                    BinaryOp::And => a & b,
                    BinaryOp::Or => a | b,
                    BinaryOp::Xor => a ^ b,
                    BinaryOp::Shl if b < width.into() => a << b,
                    BinaryOp::LShr if b < width.into() => a >> b,
                    _ => return None,
                }
            }
            Arithmetic::Compare(predicate) => {
                let (a, b) = (exact(0)?, exact(1)?);
                let ordering = match integer::is_signed(predicate) {
                    true => a.signed().cmp(&b.signed()),
                    false => a.bits.cmp(&b.bits),
                };
                integer::holds(predicate, ordering).into()
            }
            Arithmetic::Resize { signed: false } => exact(0)?.bits,
            Arithmetic::Resize { signed: true } => exact(0)?.signed() as u64,
            Arithmetic::Offset => {
                let Plan::Offsets(strides) = &self.step.plan else { return None };
                let base = self.arg(0).word()?;
                let mut address = base.bits;
                for (stride, index) in strides.iter().zip(1..) {
                    address = address.wrapping_add(match *stride {
                        Stride::Field(offset) => offset,
                        Stride::Elements(size) => size.wrapping_mul(exact(index)?.signed() as u64),
                    });
                }
                return Some(Word::new(base.width, address, base.origin));
            }
        };
        Some(Word::new(width, bits, None))
    }
}
