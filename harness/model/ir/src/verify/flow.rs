//! The rules of control flow: terminators, phis, and definitions that dominate their uses.

use super::{Checked, at, require};
use crate::{Block, BlockId, Function, Instruction, Op, Operand, ParseError, ValueId};

/// Checks that ids are in range and blocks well formed, which every other check relies on.
pub(super) fn check_shape(function: &Function) -> Result<(), ParseError> {
    for Block { instructions, .. } in &function.blocks {
        if instructions.is_empty() {
            return Err(at(function.line)("a block is empty".into()));
        }
        for (index, instruction) in instructions.iter().enumerate() {
            check_place(function, instructions, index).map_err(at(instruction.line))?;
        }
    }
    Ok(())
}

fn check_place(function: &Function, block: &[Instruction], index: usize) -> Checked {
    let Instruction { result, op, .. } = &block[index];
    let is_phi = |op: &Op| matches!(op, Op::Phi(_));
    require!(
        op.is_terminator() == (index + 1 == block.len()),
        "a block has one terminator, at its end"
    );
    require!(
        !is_phi(op) || index == 0 || is_phi(&block[index - 1].op),
        "a phi must be at the start of its block"
    );
    for target in op.successors() {
        require!(target.index() < function.blocks.len(), "a branch leaves the function");
        require!(target.index() != 0, "nothing may branch to the entry block");
    }
    let mut greatest = *result;
    op.visit_operands(|operand| greatest = greatest.max(operand.as_value()));
    require!(greatest.is_none_or(|id| id.index() < function.values.len()), "a value has no type");
    Ok(())
}

/// Where a value is defined: its block, and its position there counting from 1.
type Place = (BlockId, usize);

pub(super) fn check_definitions(function: &Function) -> Result<(), ParseError> {
    let mut places: Vec<Option<Place>> = vec![None; function.values.len()];
    places[..function.params.len()].fill(Some((BlockId(0), 0)));
    let placed = || {
        function.block_ids().flat_map(|block| {
            function[block]
                .instructions
                .iter()
                .zip(1..)
                .map(move |(each, index)| (each, (block, index)))
        })
    };
    for (instruction, place) in placed() {
        if instruction.result.is_some_and(|id| places[id.index()].replace(place).is_some()) {
            return Err(at(instruction.line)("this value is defined twice".into()));
        }
    }
    let predecessors = function.predecessors();
    let dominance = Dominance::new(function, &predecessors);
    let available = |operand: &Operand, (block, index): Place| {
        let Some(id) = operand.as_value() else { return Ok(()) };
        let reaches = places[id.index()].is_some_and(|(home, position)| {
            !dominance.is_reachable(block)
                || if home == block { position < index } else { dominance.dominates(home, block) }
        });
        require!(reaches, "{} is not defined on every path to this use", describe(function, id));
        Ok(())
    };
    for (instruction, place) in placed() {
        let mut result = Ok(());
        if let Op::Phi(incoming) = &instruction.op {
            result = check_phi(incoming, &predecessors[place.0.index()]).and_then(|()| {
                incoming.iter().try_for_each(|(value, from)| available(value, (*from, usize::MAX)))
            });
        } else {
            instruction.op.visit_operands(|operand| {
                if result.is_ok() {
                    result = available(operand, place);
                }
            });
        }
        result.map_err(at(instruction.line))?;
    }
    Ok(())
}

fn describe(function: &Function, id: ValueId) -> String {
    function[id].name.as_ref().map_or("an operand".into(), |name| format!("`%{name}`"))
}

/// `predecessors` is in ascending order.
fn check_phi(incoming: &[(Operand, BlockId)], predecessors: &[BlockId]) -> Checked {
    let mut sorted: Vec<_> = incoming.iter().collect();
    sorted.sort_by_key(|(_, block)| *block);
    require!(
        sorted.iter().map(|(_, block)| block).eq(predecessors),
        "a phi needs one value for each edge into its block, and no other"
    );
    require!(
        sorted.windows(2).all(|pair| pair[0].1 != pair[1].1 || pair[0].0 == pair[1].0),
        "a phi has two values for one block"
    );
    Ok(())
}

/// For each reachable block, the numbers of its subtree in a preorder walk of the dominator tree.
struct Dominance(Vec<Option<std::ops::Range<usize>>>);

impl Dominance {
    /// Cooper, Harvey and Kennedy's iteration, over positions in reverse postorder.
    fn new(function: &Function, predecessors: &[Vec<BlockId>]) -> Self {
        const UNKNOWN: usize = usize::MAX;
        let order = function.reverse_postorder();
        let mut rank = vec![UNKNOWN; function.blocks.len()];
        order.iter().enumerate().for_each(|(position, block)| rank[block.index()] = position);
        let mut parent: Vec<_> =
            (0..order.len()).map(|at| if at == 0 { 0 } else { UNKNOWN }).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (position, block) in order.iter().enumerate().skip(1) {
                // Latest first, so that a long chain of early exits is climbed only once.
                let sources =
                    predecessors[block.index()].iter().rev().map(|from| rank[from.index()]);
                let known = sources.filter(|&from| from != UNKNOWN && parent[from] != UNKNOWN);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        (a, b) = (parent[a.max(b)], a.min(b));
                    }
                    a
                });
                let common = common.unwrap_or(UNKNOWN);
                changed |= std::mem::replace(&mut parent[position], common) != common;
            }
        }
        let mut size = vec![1; order.len()];
        (1..order.len()).rev().for_each(|position| size[parent[position]] += size[position]);
        let mut subtrees = vec![None; function.blocks.len()];
        let mut next_child = vec![0; order.len()];
        for (position, block) in order.iter().enumerate() {
            let start = next_child[parent[position]];
            next_child[parent[position]] += size[position];
            next_child[position] = start + 1;
            subtrees[block.index()] = Some(start..start + size[position]);
        }
        Self(subtrees)
    }

    fn is_reachable(&self, block: BlockId) -> bool {
        self.0[block.index()].is_some()
    }

    fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let pair = self.0[above.index()].as_ref().zip(self.0[below.index()].as_ref());
        pair.is_some_and(|(above, below)| above.contains(&below.start))
    }
}
