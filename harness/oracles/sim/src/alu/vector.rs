//! An operation with its rows, and the loop that applies it to a frame.

use super::{Alu, implement, lane::Halves};
use crate::{
    code::{Op, Reg},
    row::{GROUP, Group, Idle, Row, each_group},
};
use std::slice::Iter;

/// Performs an operation, and then [`chain`]s on to those after it.
pub(super) type Loop = fn(&Vector, Iter<'_, Op>, &mut [Row], &Idle) -> Stop;

/// An operation's loops. As separate functions, none can keep another from being vectorised.
#[derive(Clone, Copy)]
pub(super) struct Loops {
    pub(super) every_lane: Loop,
    pub(super) active_lanes: Loop,
    /// For a comparison: writes no row, and stops with its [`Stop::ballot`].
    pub(super) ballot: Option<Loop>,
    pub(super) is_wide: bool,
}

/// Where a chain ended.
pub(crate) struct Stop {
    /// The number of operations that it did not perform.
    pub(crate) left: usize,
    /// The lanes in which its last operation held, if that was made to [`Vector::end_in_ballot`].
    pub(crate) ballot: u32,
}

/// An unoptimised build takes a stack frame for each operation in a [`chain`].
pub(crate) const LONGEST_CHAIN: usize = 64;

const ROW_BYTES: u32 = size_of::<Row>() as u32;

pub(crate) struct Vector {
    /// For a warp with no lane to spare, and for one with some.
    loops: [Loop; 2],
    /// In bytes, to the first rows of the destination and of three sources.
    offsets: [u32; 4],
    /// The row after the highest of them. [`apply`] is sound only if this is right.
    last: Reg,
    operation: Alu,
    /// The second and third sources are constants.
    has_constants: bool,
    is_fleeting: bool,
    /// The destination has two rows.
    pub(crate) is_wide: bool,
}

impl Vector {
    /// The frame must have a row after each of these, whether or not its value is that wide.
    pub(crate) fn new(operation: Alu, rows: [Reg; 4], has_constants: bool) -> Self {
        let last = rows.into_iter().fold(0, Reg::max).strict_add(1);
        // A function with enough rows to wrap is refused.
        let offsets = rows.map(|reg| reg.wrapping_mul(ROW_BYTES));
        let Loops { every_lane, active_lanes, is_wide, .. } = implement(operation, has_constants);
        let loops = [every_lane, active_lanes];
        Self { loops, offsets, last, operation, has_constants, is_fleeting: false, is_wide }
    }

    /// For a destination that is read once, before other lanes can run. Every lane is written.
    pub(crate) fn make_fleeting(&mut self) {
        (self.loops[1], self.is_fleeting) = (self.loops[0], true);
    }

    /// For the operation before a branch on `predicate`. If it is a comparison that only the branch
    /// reads, it hands over a ballot from now on, and the result is `true`.
    pub(crate) fn end_in_ballot(&mut self, predicate: Reg) -> bool {
        let ballot = implement(self.operation, self.has_constants).ballot;
        let ballot = ballot.filter(|_| self.is_fleeting && self.destination() == predicate);
        ballot.map(|ballot| self.loops = [ballot; 2]).is_some()
    }

    pub(crate) fn destination(&self) -> Reg {
        self.offsets[0] / ROW_BYTES
    }

    #[inline(always)]
    pub(super) fn run(&self, rest: Iter<'_, Op>, rows: &mut [Row], idle: &Idle) -> Stop {
        self.loops[usize::from(idle.are_spared)](self, rest, rows, idle)
    }

    pub(crate) fn parts(&self) -> (Alu, [Reg; 4]) {
        (self.operation, self.offsets.map(|offset| offset / ROW_BYTES))
    }
}

/// Runs vector operations and forks from the start of `ops`. Gives how far it got, and the
/// [`Stop::ballot`].
#[inline(always)]
pub(crate) fn run(ops: &[Op], rows: &mut [Row], idle: &Idle) -> (usize, u32) {
    let ops = &ops[..ops.len().min(LONGEST_CHAIN)];
    let Stop { left, ballot } = chain(ops.iter(), rows, idle);
    (ops.len() - left, ballot)
}

/// Each [`Loop`] ends in this, so that it jumps straight to the next, and the processor predicts
/// each such jump by itself.
#[inline(always)]
pub(super) fn chain(ops: Iter<'_, Op>, rows: &mut [Row], idle: &Idle) -> Stop {
    let mut rest = ops.clone();
    let next = rest.next();
    if let Some(Op::Vector(vector)) = next {
        return vector.run(rest, rows, idle);
    }
    // Keeps the jump above the only one taken between two operations.
    std::hint::cold_path();
    match next {
        Some(Op::Fork(fork)) => fork.run(rest, rows, idle),
        _ => Stop { left: ops.len(), ballot: 0 },
    }
}

/// `WIDE` says which of the four operands have two rows, from the highest bit down. With
/// `CONSTANTS`, one group stands for all of the last two. Each group is read before it is written,
/// so the rows may be the same. `merge` takes the new and the old contents of a group, and its
/// index, and gives what to write.
#[inline(always)]
pub(super) fn apply<const WIDE: u32, const CONSTANTS: bool>(
    vector: &Vector,
    rows: &mut [Row],
    mut merge: impl FnMut(Group, Group, usize) -> Option<Group>,
    function: impl Fn(Halves, Halves, Halves) -> Halves,
) {
    assert!(vector.last < rows.len() as Reg);
    let (first, offsets) = (rows.as_mut_ptr(), vector.offsets);
    let at = |operand: usize, half: usize| {
        let half = half & (WIDE >> (3 - operand)) as usize;
        first.wrapping_byte_add(offsets[operand] as usize).wrapping_add(half)
    };
    // SAFETY: `Vector::new` made each offset that of a row before `last`, so that row and the next
    // are in `rows`. Indexing adds a check and a shift for each row.
    unsafe {
        let read =
            |operand, index| ((*at(operand, 0)).group(index), (*at(operand, 1)).group(index));
        let constants = (read(2, 0), read(3, 0));
        each_group(
            #[inline(always)]
            |index| {
                let a = read(1, index);
                let (b, c) = if CONSTANTS { constants } else { (read(2, index), read(3, index)) };
                let (mut low, mut high) = ([0; GROUP], [0; GROUP]);
                for i in 0..GROUP {
                    (low[i], high[i]) =
                        function((a.0[i], a.1[i]), (b.0[i], b.1[i]), (c.0[i], c.1[i]));
                }
                if WIDE >> 3 == 1
                    && let Some(merged) = merge(high, (*at(0, 1)).group(index), index)
                {
                    (*at(0, 1)).set_group(index, merged);
                }
                if let Some(merged) = merge(low, (*at(0, 0)).group(index), index) {
                    (*at(0, 0)).set_group(index, merged);
                }
            },
        );
    }
}
