//! Turns a branch between two ways to compute one register into both, and a selection. That takes
//! one masked write for two, and no test of the predicate.

use super::{
    Builder, Exit,
    flow::{Block, thread_jumps},
};
use crate::{
    alu::{Alu, Vector},
    code::{Op, Reg},
};

impl Builder<'_, '_> {
    pub(super) fn select_for_branches(&mut self) {
        thread_jumps(&mut self.blocks);
        for block in 0..self.blocks.len() {
            if let Exit::Branch(predicate, arms) = self.blocks[block].exit
                && let [Some((yes, join)), Some((no, other))] = arms.map(|arm| self.lone(arm))
                && join == other
                && (yes.destination(), yes.is_wide) == (no.destination(), no.is_wide)
            {
                let (is_wide, arms) = (yes.is_wide, [yes.parts(), no.parts()]);
                self.line = self.blocks[block].line;
                let ops = self.select(predicate, arms, is_wide);
                self.blocks[block].exit = Exit::Jump(self.blocks.len());
                self.blocks.push(Block { ops, exit: Exit::Jump(join), line: self.line });
            }
        }
    }

    /// A block's only operation, and where it goes on.
    fn lone(&self, block: usize) -> Option<(&Vector, usize)> {
        let block = &self.blocks[block];
        match (&self.code.ops[block.ops.clone()], &block.exit) {
            ([Op::Vector(vector)], &Exit::Jump(join)) => Some((vector, join)),
            _ => None,
        }
    }

    fn select(
        &mut self,
        predicate: Reg,
        arms: [(Alu, [Reg; 4]); 2],
        is_wide: bool,
    ) -> std::ops::Range<usize> {
        let (start, destination) = (self.code.ops.len(), arms[0].1[0]);
        let [yes, no] = arms.map(|(operation, [_, a, b, c])| {
            let result = self.rows(1 + u32::from(is_wide));
            let mut vector = self.vector_op(operation, [result, a, b, c]);
            vector.make_fleeting();
            self.emit(Op::Vector(vector));
            result
        });
        self.op(
            if is_wide { Alu::Select64 } else { Alu::Select },
            destination,
            &[yes, no, predicate],
        );
        start..self.code.ops.len()
    }
}
