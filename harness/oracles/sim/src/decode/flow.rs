//! Orders a function's blocks for reconvergence.
//!
//! A warp always runs its lanes with the lowest position. If every block comes after its
//! predecessors, back edges aside, and each loop is contiguous, then lanes that part ways wait for
//! each other at the first block that they share. Compilers do not print blocks in such an order.

use crate::{
    alu::Fork,
    code::{Code, Op, Rare, Reg},
};
use std::ops::Range;

#[derive(Default)]
pub(crate) enum Exit {
    /// The block's last operation does not come back.
    #[default]
    None,
    Jump(usize),
    /// To the first block if the predicate holds, else to the second.
    Branch(Reg, [usize; 2]),
    Table(Reg, Vec<usize>),
}

impl Exit {
    fn targets(&self) -> &[usize] {
        match self {
            Self::None => &[],
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Table(_, targets) => targets,
        }
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub(super) ops: Range<usize>,
    pub(super) exit: Exit,
    /// The exit's line.
    pub(super) line: u32,
}

/// Rewrites `code`, whose operations the blocks divide up. Block 0 is the entry.
pub(super) fn arrange(code: &mut Code, blocks: Vec<Block>) {
    if matches!(blocks[0].exit, Exit::None) {
        return;
    }
    let order = nest_loops(&blocks, &reverse_postorder(&blocks));
    let falls_through = |position: usize| match blocks[order[position]].exit {
        Exit::None => true,
        Exit::Jump(target) => order.get(position + 1) == Some(&target),
        _ => false,
    };
    let mut starts = vec![0; blocks.len()];
    let mut len = 0;
    for (position, &block) in order.iter().enumerate() {
        starts[block] = len as u32;
        len += blocks[block].ops.len() + usize::from(!falls_through(position));
    }
    let computes = |block: &Block| {
        let ops = &code.ops[block.ops.clone()];
        ops.iter().all(|op| matches!(op, Op::Vector(_)))
    };
    let only_computes: Vec<_> = blocks.iter().map(computes).collect();
    let fork = |from: usize, predicate, targets: [usize; 2]| {
        // Lanes must not skip a backward branch, where they may have to give way.
        let onward = |arm: usize| match blocks[arm].exit {
            Exit::Jump(join) if only_computes[arm] => {
                (starts[from] < starts[arm] && starts[arm] < starts[join]).then_some(join)
            }
            _ => None,
        };
        let join = match targets.map(onward) {
            [Some(join), other] if join == targets[1] || other == Some(join) => join,
            [_, Some(join)] if join == targets[0] => join,
            _ => return None,
        };
        let start =
            |block: usize| starts[block] - (starts[from] + blocks[from].ops.len() as u32 + 1);
        let len = |arm: usize| if arm == join { 0 } else { blocks[arm].ops.len() as u32 };
        let arms = targets.map(|arm| start(arm)..start(arm) + len(arm));
        Fork::new(predicate, arms, start(join)).map(Op::Fork)
    };
    let mut old_ops = std::mem::replace(&mut code.ops, Vec::with_capacity(len));
    let old_lines = std::mem::replace(&mut code.lines, Vec::with_capacity(len));
    for (position, &block) in order.iter().enumerate() {
        let Block { ops, exit, line } = &blocks[block];
        code.ops
            .extend(old_ops[ops.clone()].iter_mut().map(|op| std::mem::replace(op, Op::Jump(0))));
        code.lines.extend(&old_lines[ops.clone()]);
        let exit = match *exit {
            Exit::Jump(target) if !falls_through(position) => Op::Jump(starts[target]),
            Exit::Jump(_) | Exit::None => continue,
            Exit::Branch(predicate, targets) => {
                fork(block, predicate, targets).unwrap_or_else(|| {
                    let last = code.ops[starts[block] as usize..].last_mut();
                    branch(last, predicate, targets.map(|target| starts[target]))
                })
            }
            Exit::Table(index, ref targets) => {
                let targets = targets.iter().map(|&target| starts[target]).collect();
                Op::Rare(Box::new(Rare::BranchTable { index, targets }))
            }
        };
        code.ops.push(exit);
        code.lines.push(*line);
    }
}

/// The exit of a block with this last operation.
fn branch(last: Option<&mut Op>, predicate: Reg, [yes, no]: [u32; 2]) -> Op {
    if let Some(Op::Vector(comparison)) = last
        && comparison.end_in_ballot(predicate)
    {
        Op::BranchOnBallot { yes, no }
    } else {
        Op::Branch { predicate, yes, no }
    }
}

/// Lets edges skip blocks that only jump on.
pub(super) fn thread_jumps(blocks: &mut [Block]) {
    const MAX_HOPS: usize = 4;
    for index in 0..blocks.len() {
        let onward = |target: usize| {
            (0..MAX_HOPS).fold(target, |target, _| match blocks[target].exit {
                Exit::Jump(next) if blocks[target].ops.is_empty() => next,
                _ => target,
            })
        };
        blocks[index].exit = match blocks[index].exit {
            Exit::Jump(target) => Exit::Jump(onward(target)),
            Exit::Branch(predicate, targets) => Exit::Branch(predicate, targets.map(onward)),
            _ => continue,
        };
    }
}

/// The blocks that can be reached.
pub(super) fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let mut seen = vec![false; blocks.len()];
    let mut order = Vec::with_capacity(blocks.len());
    let mut path = vec![(0, blocks[0].exit.targets().iter())];
    seen[0] = true;
    while let Some((block, targets)) = path.last_mut() {
        if let Some(&next) = targets.find(|&&target| !seen[target]) {
            seen[next] = true;
            path.push((next, blocks[next].exit.targets().iter()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// Moves each loop's blocks up to its header. Inside, blocks go by their place in `order`.
fn nest_loops(blocks: &[Block], order: &[usize]) -> Vec<usize> {
    let mut place = vec![0; blocks.len()];
    order.iter().enumerate().for_each(|(position, &block)| place[block] = position);
    let mut predecessors = vec![smallvec::SmallVec::<[usize; 2]>::new(); order.len()];
    for (position, &block) in order.iter().enumerate() {
        blocks[block].exit.targets().iter().for_each(|&to| predecessors[place[to]].push(position));
    }
    // A union-find forest: each block leads to the header of the outermost loop found around it.
    let mut outermost: Vec<usize> = (0..order.len()).collect();
    let mut members = vec![Vec::new(); order.len()];
    for header in (0..order.len()).rev() {
        let mut pending: Vec<_> =
            predecessors[header].iter().copied().filter(|&p| p > header).collect();
        while let Some(mut block) = pending.pop() {
            while outermost[block] != block {
                outermost[block] = outermost[outermost[block]];
                block = outermost[block];
            }
            if block > header {
                outermost[block] = header;
                members[header].push(block);
                pending.extend(&predecessors[block]);
            }
        }
        members[header].sort_unstable();
    }
    let mut pending: Vec<_> = (0..order.len()).rev().filter(|&b| outermost[b] == b).collect();
    let mut nested = Vec::with_capacity(order.len());
    while let Some(block) = pending.pop() {
        nested.push(order[block]);
        pending.extend(members[block].iter().rev());
    }
    nested
}
