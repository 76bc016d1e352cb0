//! Spares work on registers that only carry a value from one operation to another in its block.
//!
//! Compilers give each value a register of its own, so most are of that kind. Where the two
//! operations are neighbours, one may do the work of both. Otherwise the register is written in all
//! lanes, which is cheaper than in some. That shows nowhere, since lanes give way to others only
//! at the start of a block and after an access or a rare operation.

use super::{Builder, Exit};
use crate::{
    alu::Alu,
    code::{Code, Index, Op, Reg},
};

/// How many operations on a register's reader is looked for.
const HORIZON: usize = 8;

/// For each register, at least as many as the operands that name it in all operations and exits.
#[derive(Default)]
pub(super) struct Uses {
    counts: Vec<u8>,
    /// By the current instruction, whose operations start at `first_op`.
    named: smallvec::SmallVec<[Reg; 8]>,
    first_op: usize,
}

impl Uses {
    pub(super) fn note(&mut self, reg: Reg) {
        self.named.push(reg);
    }

    /// Ends an instruction. Each of its operations may use any register that it names.
    pub(super) fn settle(&mut self, code: &Code) {
        let ops = (code.ops.len() - self.first_op).clamp(1, 3) as u8;
        if self.counts.len() < code.rows as usize {
            self.counts.resize(code.rows as usize + 256, 0);
        }
        for &reg in &self.named {
            self.counts[reg as usize] = self.counts[reg as usize].saturating_add(ops);
        }
        self.named.clear();
        self.first_op = code.ops.len();
    }

    /// An operation that writes a register which only one other operand names.
    fn sole_writer(&self, op: &Op) -> Option<(Alu, [Reg; 4])> {
        let Op::Vector(vector) = op else { return None };
        Some(vector.parts()).filter(|(_, [d, ..])| self.counts[*d as usize] == 2)
    }
}

impl Builder<'_, '_> {
    pub(super) fn fuse(&mut self) {
        self.uses.settle(&self.code);
        for block in 0..self.blocks.len() {
            self.merge_neighbours(block);
            self.mark_fleeting(block);
        }
    }

    /// What is left over ends up behind the block's range.
    fn merge_neighbours(&mut self, block: usize) {
        let range = self.blocks[block].ops.clone();
        let mut end = range.start;
        for next in range.clone() {
            if end > range.start
                && let Some(first) = self.uses.sole_writer(&self.code.ops[end - 1])
                && let Op::Vector(second) = &self.code.ops[next]
                && let Some((op, rows)) = self.merged(first, second.parts())
            {
                self.code.ops[end - 1] = Op::Vector(self.vector_op(op, rows));
                continue;
            }
            if end > range.start && self.index_load(end - 1, next) {
                end -= 1;
            }
            if end < next {
                self.code.ops.swap(end, next);
                self.code.lines.swap(end, next);
            }
            end += 1;
        }
        self.blocks[block].ops.end = end;
    }

    /// Moves the operation at `sum` into the load at `next`, if it only makes that load's address.
    fn index_load(&mut self, sum: usize, next: usize) -> bool {
        let Some((operation @ (Alu::IndexSigned | Alu::IndexUnsigned), [t, reg, shift, base])) =
            self.uses.sole_writer(&self.code.ops[sum])
        else {
            return false;
        };
        let (Some(shift), Ok([sum, Op::WordLoad(load)])) =
            (self.value_of(shift), self.code.ops.get_disjoint_mut([sum, next]))
        else {
            return false;
        };
        if (load.base.low, load.base.high) != (t, t + 1) {
            return false;
        }
        let is_signed = matches!(operation, Alu::IndexSigned);
        let sum = Box::new(std::mem::replace(sum, Op::Jump(0)));
        load.index = Some(Index { reg, shift: shift as u8, is_signed, sum });
        (load.base.low, load.base.high) = (base, base + 1);
        true
    }

    /// One operation for two, of which the first writes `t`.
    fn merged(
        &mut self,
        (first, [t, a, b, c]): (Alu, [Reg; 4]),
        (second, [d, x, y, z]): (Alu, [Reg; 4]),
    ) -> Option<(Alu, [Reg; 4])> {
        use Alu::*;
        if matches!(first, Move) && [x, y, z].contains(&t) {
            let [x, y, z] = [x, y, z].map(|reg| if reg == t { a } else { reg });
            return Some((second, [d, x, y, z]));
        }
        // Each second operation below is commutative.
        let other = [(x, y), (y, x)].into_iter().find(|&(reg, _)| reg == t)?.1;
        let is = |reg, value| self.value_of(reg) == Some(value);
        Some(match (first, second) {
            (MulWideUnsigned, Add64) => self.mul_add_wide(false, [d, a, b, other]),
            (MulWideSigned, Add64) => self.mul_add_wide(true, [d, a, b, other]),
            (ShiftLeft64 | ShiftLeftShort64, Add64) => (ShiftAdd64, [d, a, b, other]),
            (Add, Add) => (AddAdd, [d, a, b, other]),
            (Add, Xor) => (AddXor, [d, a, b, other]),
            (ShiftLeft, Or) => (ShiftLeftOr, [d, a, b, other]),
            (ShiftLeft, Add) => (ShiftLeftAdd, [d, a, b, other]),
            (ShiftRightUnsigned, And) => (ShiftRightAnd, [d, a, b, other]),
            (ShiftRightUnsigned, Xor) => (ShiftRightXor, [d, a, b, other]),
            (And, Equal) if is(other, 0) => (Disjoint, [d, a, b, z]),
            (And64, Equal64) if is(other, 0) && is(other + 1, 0) => {
                (if is(b + 1, 0) { Disjoint } else { Disjoint64 }, [d, a, b, z])
            }
            (
                Equal | Disjoint | LessUnsigned | LessSigned | Equal64 | Disjoint64
                | LessUnsigned64 | LessSigned64 | EqualF32 | LessF32 | LessEqualF32 | LessF64
                | LessEqualF64,
                Xor,
            ) => (first, [d, a, b, self.word(self.value_of(c)? ^ self.value_of(other)?)]),
            _ => return None,
        })
    }

    /// `a * b + c` from two words and 64 bits. Most are an address and a scaled index.
    pub(crate) fn mul_add_wide(&mut self, signed: bool, [d, a, b, c]: [Reg; 4]) -> (Alu, [Reg; 4]) {
        match self.value_of(b) {
            Some(factor @ 2..0x8000_0000) if factor.is_power_of_two() => {
                let op = if signed { Alu::IndexSigned } else { Alu::IndexUnsigned };
                (op, [d, a, self.word(factor.ilog2()), c])
            }
            _ if signed => (Alu::MulAddWideSigned, [d, a, b, c]),
            _ => (Alu::MulAddWideUnsigned, [d, a, b, c]),
        }
    }

    fn mark_fleeting(&mut self, block: usize) {
        let block = &self.blocks[block];
        let mut ops = &mut self.code.ops[block.ops.clone()];
        while let Some(op) = ops.split_off_first_mut() {
            if let Some((_, [t, ..])) = self.uses.sole_writer(op)
                && let Op::Vector(vector) = op
                && is_read_soon(t, ops, &block.exit)
            {
                vector.make_fleeting();
            }
        }
    }
}

/// Whether a register is read before other lanes can run.
fn is_read_soon(reg: Reg, ops: &[Op], exit: &Exit) -> bool {
    for op in ops.iter().take(HORIZON) {
        match op {
            Op::Vector(vector) if vector.parts().1[1..].contains(&reg) => return true,
            Op::Vector(_) => {}
            Op::Access(access) => return access.address.low == reg,
            Op::WordLoad(load) => return load.base.low == reg,
            _ => return false,
        }
    }
    ops.len() <= HORIZON && matches!(*exit, Exit::Branch(predicate, _) if predicate == reg)
}
