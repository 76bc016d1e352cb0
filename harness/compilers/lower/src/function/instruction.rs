//! The dispatch on instructions, and those that compute lane by lane.

use ir::{BinaryOp, BlockId, Instruction, IntPredicate, Op, Type};

use super::Body;
use crate::{
    atomic,
    emit::{Relation, Sign, Words},
    error::Result,
    int::Int,
    value::{Value, member_words},
};

impl<'a> Body<'a> {
    /// Any instruction but a phi or a terminator.
    pub(super) fn instruction(
        &mut self,
        block: BlockId,
        instruction: &'a Instruction,
    ) -> Result<()> {
        if let Some(result) = instruction.result.filter(|&id| self.function[id].ty.is_ptr()) {
            self.origins[result.index()] = self.origin_of_result(&instruction.op);
            if self.displace(result, &instruction.op)? {
                return Ok(());
            }
        }
        let words = self.compute(block, instruction)?;
        if let Some(result) = instruction.result {
            self.define(result, words);
        }
        Ok(())
    }

    fn compute(&mut self, block: BlockId, instruction: &'a Instruction) -> Result<Words> {
        let ty = self.function.result_type(instruction);
        match &instruction.op {
            Op::Binary { op, lhs, rhs } => {
                let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
                self.binary(*op, &lhs, &rhs)
            }
            // `neg` may change a NaN's payload, and `fneg` may not.
            Op::FNeg(value) => {
                let value = self.value(value)?;
                self.each_lane(ty, |this, lane| {
                    let bits = this.int(&value.lane(lane));
                    Ok(bits.xor(&mut this.e, &Int::least(bits.bits, Sign::Signed)).limbs)
                })
            }
            Op::ICmp { predicate, lhs, rhs } => {
                let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
                self.each_lane(ty, |this, lane| {
                    let (a, b) = (this.int(&lhs.lane(lane)), this.int(&rhs.lane(lane)));
                    Ok(a.compare(&mut this.e, relation(*predicate), &b).into())
                })
            }
            Op::FCmp { predicate, lhs, rhs } => {
                let (lhs, rhs) = (self.value(lhs)?, self.value(rhs)?);
                let format = self.format(lhs.ty)?;
                let compare = |(&a, &b)| format.compare(&mut self.e, *predicate, a, b);
                Ok(lhs.words.iter().zip(&rhs.words).map(compare).collect())
            }
            Op::Cast { op, value } => {
                let value = self.value(value)?;
                self.cast(*op, &value, ty)
            }
            Op::Select { condition, if_true, if_false } => {
                let condition = self.value(condition)?;
                let (yes, no) = (self.value(if_true)?, self.value(if_false)?);
                if condition.ty.lanes().is_none() {
                    return Ok(self.e.select_all(condition.word(), &yes.words, &no.words));
                }
                let lanes = condition.words.iter().zip(yes.lanes().zip(no.lanes()));
                Ok(lanes.flat_map(|(&c, (yes, no))| self.e.select_all(c, yes, no)).collect())
            }
            // Poison is some fixed value in a register already.
            Op::Freeze(value) => Ok(self.value(value)?.words),
            Op::ExtractElement { vector, index } => self.extract_element(vector, index),
            Op::InsertElement { vector, element, index } => {
                self.insert_element(vector, element, index)
            }
            Op::ShuffleVector { lhs, rhs, mask } => self.shuffle(lhs, rhs, mask),
            Op::ExtractValue { aggregate, indices } => {
                let whole = self.value(aggregate)?;
                Ok(whole.words[member_words(self.layout, whole.ty, indices)].into())
            }
            Op::InsertValue { aggregate, element, indices } => {
                let (mut whole, element) = (self.value(aggregate)?, self.value(element)?);
                whole.words[member_words(self.layout, ty, indices)].copy_from_slice(&element.words);
                Ok(whole.words)
            }
            Op::Alloca { ty: element, count, align } => {
                self.alloca(block, element, count, *align, ty).map(Words::from)
            }
            Op::GetElementPtr { element, base, indices } => {
                let base = self.value(base)?;
                let indices: Result<Vec<_>> = indices.iter().map(|i| self.value(i)).collect();
                self.element_pointers(element, &base, &indices?, ty)
            }
            Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } => {
                self.access(&instruction.op, ty)
            }
            Op::Fence(ordering) => {
                atomic::fence(&mut self.e, *ordering);
                Ok(Words::new())
            }
            Op::Call(call) => self.call(call, instruction.flags),
            Op::VaArg(list) => self.next_vararg(list, ty),
            Op::Phi(_)
            | Op::Ret(_)
            | Op::Br(_)
            | Op::CondBr { .. }
            | Op::Switch { .. }
            | Op::Unreachable => Ok(Words::new()),
        }
    }

    pub(crate) fn binary(
        &mut self,
        op: BinaryOp,
        lhs: &Value<'_>,
        rhs: &Value<'_>,
    ) -> Result<Words> {
        self.each_lane(lhs.ty, |this, lane| {
            let (a, b) = (lhs.lane(lane), rhs.lane(lane));
            let words = match (a.ty, op) {
                (&Type::I1, BinaryOp::And | BinaryOp::Mul) => {
                    Some(this.e.and(a.word(), b.word()).into())
                }
                (&Type::I1, BinaryOp::Or) => Some(this.e.or(a.word(), b.word()).into()),
                (&Type::I1, BinaryOp::Xor | BinaryOp::Add | BinaryOp::Sub) => {
                    Some(this.e.xor(a.word(), b.word()).into())
                }
                (Type::Float(_), _) => {
                    this.format(a.ty)?.binary(&mut this.e, op, a.word(), b.word()).map(Words::from)
                }
                _ => {
                    let (a, b) = (this.int(&a), this.int(&b));
                    a.binary(&mut this.e, op, &b).map(|result| result.into_value(&mut this.e))
                }
            };
            words.ok_or_else(|| this.e.unsupported(format_args!("{op} on {}", a.ty.mangled())))
        })
    }
}

fn relation(predicate: IntPredicate) -> Relation {
    match predicate {
        IntPredicate::Eq => Relation::Eq,
        IntPredicate::Ne => Relation::Ne,
        IntPredicate::Ult => Relation::Lt(Sign::Unsigned),
        IntPredicate::Ule => Relation::Le(Sign::Unsigned),
        IntPredicate::Ugt => Relation::Gt(Sign::Unsigned),
        IntPredicate::Uge => Relation::Ge(Sign::Unsigned),
        IntPredicate::Slt => Relation::Lt(Sign::Signed),
        IntPredicate::Sle => Relation::Le(Sign::Signed),
        IntPredicate::Sgt => Relation::Gt(Sign::Signed),
        IntPredicate::Sge => Relation::Ge(Sign::Signed),
    }
}
