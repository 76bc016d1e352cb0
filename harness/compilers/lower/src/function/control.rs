//! Blocks, branches and phis.
//!
//! A block is lowered only once a branch to it has been, so code behind a constant condition is
//! dropped, and every definition comes before its uses. A phi has registers of its own, which each
//! edge assigns.

use std::{cmp::Reverse, collections::BinaryHeap};

use ir::{BlockId, Function, Op, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Lowered};
use crate::{
    emit::{Emitter, Label, Relation, Word, Words, emit},
    error::Result,
    value::{check_size, classes},
};

pub(super) struct Blocks {
    labels: Vec<Label>,
    /// Each block's position in reverse postorder, which is the order of the output.
    ranks: Vec<usize>,
    reached: Vec<bool>,
    waiting: BinaryHeap<Reverse<(usize, BlockId)>>,
    /// Where the last block goes on; it needs no jump if that comes next.
    falls_to: Option<BlockId>,
    /// Where in a phi's list each predecessor is. A search at every edge would be quadratic.
    edges: FxHashMap<(ValueId, BlockId), usize>,
}

impl Blocks {
    pub(super) fn new(e: &mut Emitter, function: &Function) -> Self {
        let count = function.blocks.len();
        let mut ranks = vec![0; count];
        for (rank, block) in function.reverse_postorder().into_iter().enumerate() {
            ranks[block.index()] = rank;
        }
        let labels = (0..count).map(|_| e.label()).collect();
        let waiting = BinaryHeap::from([Reverse((0, BlockId(0)))]);
        let mut edges = FxHashMap::default();
        for instruction in function.instructions() {
            if let (Op::Phi(incoming), Some(phi)) = (&instruction.op, instruction.result) {
                edges.extend(incoming.iter().enumerate().map(|(at, (_, from))| ((phi, *from), at)));
            }
        }
        Self { labels, ranks, reached: vec![false; count], waiting, falls_to: None, edges }
    }

    /// Starts the next block, if any is left.
    pub(super) fn begin_next(&mut self, e: &mut Emitter) -> Option<BlockId> {
        let next = self.waiting.pop().map(|Reverse((_, block))| block);
        if let Some(target) = self.falls_to.take().filter(|&target| Some(target) != next) {
            e.jump(self.labels[target.index()]);
        }
        if let Some(block) = next.filter(|block| block.index() > 0) {
            e.place(self.labels[block.index()]);
        }
        next
    }

    fn reach(&mut self, block: BlockId) -> Label {
        if !std::mem::replace(&mut self.reached[block.index()], true) {
            self.waiting.push(Reverse((self.ranks[block.index()], block)));
        }
        self.labels[block.index()]
    }
}

impl<'a> Body<'a> {
    pub(super) fn terminator(&mut self, from: BlockId, op: &'a Op) -> Result<()> {
        match op {
            Op::Ret(value) => self.return_value(value.as_ref()),
            Op::Br(target) => self.go_on(from, *target),
            &Op::CondBr { ref condition, if_true, if_false } => {
                let condition = self.value(condition)?.word();
                let follows = |block: BlockId| {
                    self.blocks.ranks[block.index()] == self.blocks.ranks[from.index()] + 1
                };
                let (when, taken, otherwise) = match condition.constant() {
                    Some(0) => return self.go_on(from, if_false),
                    Some(_) => return self.go_on(from, if_true),
                    None if follows(if_true) => (false, if_false, if_true),
                    None => (true, if_true, if_false),
                };
                self.branch(from, condition, when, taken)?;
                self.go_on(from, otherwise)
            }
            Op::Switch { value, default, cases } => {
                let value = self.value(value)?;
                let value = self.int(&value);
                for (case, target) in cases {
                    let case = self.constant(case)?;
                    let case = self.int(&case);
                    match value.compare(&mut self.e, Relation::Eq, &case) {
                        Word::FALSE => {}
                        Word::TRUE => return self.go_on(from, *target),
                        matches => self.branch(from, matches, true, *target)?,
                    }
                }
                self.go_on(from, *default)
            }
            _ => {
                emit!(self.e, "trap");
                Ok(())
            }
        }
    }

    fn go_on(&mut self, from: BlockId, to: BlockId) -> Result<()> {
        self.assign_phis(from, to)?;
        self.blocks.reach(to);
        self.blocks.falls_to = Some(to);
        Ok(())
    }

    fn branch(&mut self, from: BlockId, condition: Word, when: bool, to: BlockId) -> Result<()> {
        let label = self.blocks.reach(to);
        if !self.function[to].instructions.first().is_some_and(|i| matches!(i.op, Op::Phi(_))) {
            self.e.jump_if(condition, when, label);
            return Ok(());
        }
        let not_taken = self.e.label();
        self.e.jump_if(condition, !when, not_taken);
        self.assign_phis(from, to)?;
        self.e.jump(label);
        self.e.place(not_taken);
        Ok(())
    }

    /// Assigns all of a block's phis at once: one may read what another had before.
    fn assign_phis(&mut self, from: BlockId, to: BlockId) -> Result<()> {
        let (mut registers, mut values) = (Words::new(), Words::new());
        for instruction in &self.function[to].instructions {
            let (Op::Phi(incoming), Some(phi)) = (&instruction.op, instruction.result) else {
                break;
            };
            let Some(&edge) = self.blocks.edges.get(&(phi, from)) else { continue };
            if let Lowered::Pending = self.values[phi.index()] {
                let ty = &self.function[phi].ty;
                check_size(&self.e, self.layout, ty)?;
                let fresh = classes(self.layout, ty).into_iter().map(|c| self.e.reg(c)).collect();
                self.define(phi, fresh);
            }
            registers.extend(self.ssa_value(phi).words);
            values.extend(self.value(&incoming[edge].0)?.words);
        }
        let mut overwritten = FxHashSet::default();
        for (&register, value) in registers.iter().zip(&mut values) {
            if overwritten.contains(value) {
                *value = self.e.variable(*value);
            }
            if register != *value {
                overwritten.insert(register);
            }
        }
        self.e.assign_all(&registers, &values);
        Ok(())
    }
}
