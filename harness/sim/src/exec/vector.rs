//! The inner loop, which runs one frame's strands for as long as it can.

use super::{
    coalesced,
    frame::{Frame, Strand},
    view::View,
};
use crate::{
    code::{Lanewise, Op},
    row::{Active, lanes},
};

/// How far a warp may go before the scheduler looks at it again.
#[derive(Default)]
pub(super) struct Pace {
    /// All that the warp has done, in units of fuel.
    pub(super) work: u64,
    /// A backward branch pauses once `work` has reached this.
    pub(super) pause_at: u64,
    /// Of memory that other warps can see.
    pub(super) accesses_left: u32,
}

/// Why the loop stopped. The strand that was running is the frame's next one.
pub(super) enum Pause {
    /// It is at an operation that this loop does not perform.
    Rare,
    /// It has just branched backwards.
    Lap,
    Preempted,
}

#[inline(never)]
fn lanewise(frame: &mut Frame<'_>, op: &Lanewise, mask: u32) {
    let sources = &op.sources[..];
    for lane in lanes(mask) {
        let source = |index| sources.get(index).map_or(0, |&source| frame.get(source, lane));
        let result = (op.function)([source(0), source(1), source(2), source(3)]);
        frame.set(op.destination, lane, result);
    }
}

pub(super) fn run(frame: &mut Frame<'_>, view: &View<'_>, pace: &mut Pace) -> Pause {
    let ops = &frame.code.ops[..];
    let Some(Strand { mut pc, mut mask }) = frame.strands.pop() else { return Pause::Preempted };
    let mut work = pace.work;
    let pause = 'strands: loop {
        let mut rival = frame.strands.next().map_or(u32::MAX, |strand| strand.pc);
        if pc >= rival {
            Strand { pc, mask } = frame.strands.trade(Strand { pc, mask });
            rival = frame.strands.next().map_or(u32::MAX, |strand| strand.pc);
        }
        let active = Active { mask, is_all: mask == frame.lanes };
        // Short of the rival, the bounds check is also the check for having caught up with it.
        let ops = &ops[..ops.len().min(rival as usize)];
        while let Some(op) = ops.get(pc as usize) {
            (pc, work) = (pc + 1, work + 1);
            if let Op::Vector(compute, rows) = op {
                compute(&mut frame.rows, rows, active);
                continue;
            }
            let (from, together) = (pc, mask);
            match op {
                Op::Jump(target) => pc = *target,
                &Op::Branch { predicate, yes, no } => {
                    let taken = frame.rows[predicate as usize].signs() & mask;
                    if taken == mask || yes == no {
                        pc = yes;
                    } else if taken == 0 {
                        pc = no;
                    } else {
                        (pc, mask) = if yes < no { (yes, taken) } else { (no, mask & !taken) };
                        frame.strands.insert(Strand { pc: yes.max(no), mask: together & !mask });
                    }
                }
                Op::Lanewise(op) => {
                    lanewise(frame, op, mask);
                    work += 2 * u64::from(mask.count_ones());
                }
                Op::Access(access) => {
                    let Some(is_visible) = coalesced::access(frame, view, access, active) else {
                        pc -= 1;
                        break 'strands Pause::Rare;
                    };
                    work += 4;
                    pace.accesses_left = pace.accesses_left.saturating_sub(is_visible.into());
                    if pace.accesses_left == 0 {
                        break 'strands Pause::Preempted;
                    }
                }
                _ => {
                    pc -= 1;
                    break 'strands Pause::Rare;
                }
            }
            if pc < from && work >= pace.pause_at {
                break 'strands Pause::Lap;
            }
            if mask != together {
                break;
            }
        }
    };
    frame.strands.insert(Strand { pc, mask });
    pace.work = work;
    pause
}
