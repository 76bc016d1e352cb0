//! The inner loop, which runs one frame's strands for as long as it can.

use super::{
    alu::{self, Active},
    coalesced,
    frame::{Frame, Strand, ballot, lanes},
    view::View,
};
use crate::code::{Lanewise, Op};
use multiversion::multiversion;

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

/// Runs with AVX2 and FMA where the processor has them. Both versions give the same bits.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+popcnt"))]
pub(super) fn run(frame: &mut Frame, view: &View, pace: &mut Pace) -> Pause {
    let ops = &frame.code.ops[..];
    let mut work = pace.work;
    let pause = 'strands: loop {
        let Some(Strand { mut pc, mask }) = frame.strands.pop() else { break Pause::Preempted };
        let rival = frame.strands.next().map_or(u32::MAX, |strand| strand.pc);
        let active = &Active::new(mask, frame.lanes);
        let pause = loop {
            if pc >= rival {
                break None;
            }
            let op = &ops[pc as usize];
            (pc, work) = (pc + 1, work + 1);
            let target = match op {
                Op::Jump(target) => *target,
                &Op::Branch { predicate, yes, no } => {
                    let row = frame.row(predicate);
                    let taken = ballot(|lane| (row[lane] as i32) < 0) & mask;
                    if taken == mask {
                        yes
                    } else if taken == 0 {
                        no
                    } else {
                        let (yes, no) = (
                            Strand { pc: yes, mask: taken },
                            Strand { pc: no, mask: mask & !taken },
                        );
                        let (behind, ahead) = if yes.pc < no.pc { (yes, no) } else { (no, yes) };
                        frame.strands.insert(ahead);
                        frame.strands.insert(behind);
                        if behind.pc < pc && work >= pace.pause_at {
                            break 'strands Pause::Lap;
                        }
                        continue 'strands;
                    }
                }
                Op::Lanewise(op) => {
                    lanewise(frame, op, mask);
                    work += 2 * u64::from(mask.count_ones());
                    continue;
                }
                Op::Access(access) => {
                    let Some(is_visible) = coalesced::access(frame, view, access, active) else {
                        pc -= 1;
                        break Some(Pause::Rare);
                    };
                    work += 8;
                    pace.accesses_left = pace.accesses_left.saturating_sub(is_visible.into());
                    if pace.accesses_left == 0 {
                        break Some(Pause::Preempted);
                    }
                    continue;
                }
                Op::Rare(_) => {
                    pc -= 1;
                    break Some(Pause::Rare);
                }
                _ => {
                    alu::compute(op, &mut frame.rows, active);
                    continue;
                }
            };
            let is_lap = target < pc;
            pc = target;
            if is_lap && work >= pace.pause_at {
                break Some(Pause::Lap);
            }
        };
        frame.strands.insert(Strand { pc, mask });
        if let Some(pause) = pause {
            break pause;
        }
    };
    pace.work = work;
    pause
}
