//! The inner loop, which runs one frame's strands for as long as it can.

use super::{
    coalesced, converged,
    frame::{Frame, Strand},
    view::View,
    watch::{self, Settled, Watch},
    word_load::Unwatched,
};
use crate::{
    alu,
    code::{Lanewise, Op, Value},
    memory::low_bits,
    row::{Active, Idle, LANES, Row, lanes},
};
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

impl Pace {
    /// For an access on a fast path. Whether it ends the turn.
    #[inline(always)]
    pub(super) fn count_access(&mut self, is_visible: bool) -> bool {
        self.work += 5;
        self.accesses_left = self.accesses_left.saturating_sub(is_visible.into());
        self.accesses_left == 0
    }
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
    // Widths are looked at here, and not for each lane.
    let mut sources = [(&Row::JUNK.0, &Row::JUNK.0, 0, 0); 4];
    for (source, &Value { reg, bits }) in sources.iter_mut().zip(&op.sources) {
        let (high, shift) = (reg + u32::from(bits > 32), if bits == 1 { 31 } else { 0 });
        *source = (frame.row(reg), frame.row(high), shift, low_bits(bits));
    }
    let mut results = [0u64; LANES];
    for lane in lanes(mask) {
        let source = |index: usize| {
            let (low, high, shift, bits) = sources[index];
            (u64::from(high[lane]) << 32 | u64::from(low[lane])) >> shift & bits
        };
        results[lane] = (op.function)([source(0), source(1), source(2), source(3)]);
    }
    let active = frame.active(mask);
    for half in 0..op.destination.bits.div_ceil(32).min(2) {
        let values = Row::from_lanes(|lane| (results[lane] >> (32 * half)) as u32);
        active.write(&mut frame.rows[(op.destination.reg + half) as usize], values);
    }
}

/// Tries the fast paths on the access at `pc`, and moves that past all that they did.
#[inline(always)]
fn access_memory(
    frame: &mut Frame<'_>,
    view: &View<'_>,
    pace: &mut Pace,
    mut watch: Option<&mut Watch<'_, '_>>,
    (pc, active, idle): (&mut u32, Active, &Idle),
) -> Option<Pause> {
    let (ops, lines) = (&frame.code.ops, &frame.code.lines);
    let is_unhindered = || !view.grid.is_observed && view.grid.lock.is_none();
    if matches!(ops[*pc as usize], Op::WordLoad(_)) && active.mask == u32::MAX && is_unhindered() {
        *pc = match &mut watch {
            None => converged::run(frame, view, pace, &mut Unwatched, *pc),
            Some(watch) => converged::run(frame, view, pace, &mut Settled { watch, lines }, *pc),
        };
        if pace.accesses_left == 0 {
            return Some(Pause::Preempted);
        }
    }
    let access = match &ops[*pc as usize] {
        Op::Access(access) => access,
        Op::WordLoad(load) => {
            if let Some(index) = &load.index {
                alu::run(std::slice::from_ref(&index.sum), &mut frame.rows, idle);
            }
            &load.access
        }
        _ => return None,
    };
    let done = match watch {
        None => coalesced::unwatched(frame, view, access, active, &idle.lanes),
        Some(watch) => {
            let line = lines[*pc as usize];
            watch::coalesced(watch, frame, view, (access, line), active, &idle.lanes)
        }
    };
    let Some(is_visible) = done else {
        pace.work += 1;
        return Some(Pause::Rare);
    };
    *pc += 1;
    pace.count_access(is_visible).then_some(Pause::Preempted)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn run(
    frame: &mut Frame,
    view: &View,
    pace: &mut Pace,
    mut watch: Option<&mut Watch>,
) -> Pause {
    let ops = &frame.code.ops[..];
    let Some(Strand { mut pc, mut mask }) = frame.strands.pop() else { return Pause::Preempted };
    let mut work = pace.work;
    let pause = 'strands: loop {
        let mut rival = frame.strands.next().map_or(u32::MAX, |strand| strand.pc);
        if pc >= rival {
            Strand { pc, mask } = frame.strands.trade(Strand { pc, mask });
            rival = frame.strands.next().map_or(u32::MAX, |strand| strand.pc);
        }
        let active = frame.active(mask);
        let idle = active.idle();
        // Short of the rival, the bounds check is also the check for having caught up with it.
        let ops = &ops[..ops.len().min(rival as usize)];
        while let Some(rest) = ops.get(pc as usize..) {
            let (count, ballot) = alu::run(rest, &mut frame.rows, &idle);
            (pc, work) = (pc + count as u32, work + count as u64);
            let Some(op) = rest.get(count) else { break };
            let (holds, yes, no) = match op {
                &Op::BranchOnBallot { yes, no } => {
                    // A loop that is one chain goes round here, for as long as all its lanes do.
                    let (start, mut ballot) = (pc - count as u32, ballot);
                    if yes == start || no == start {
                        let again = if yes == start { mask } else { 0 };
                        while ballot & mask == again && work + 1 < pace.pause_at {
                            work += count as u64 + 1;
                            ballot = alu::run(&rest[..count], &mut frame.rows, &idle).1;
                        }
                    }
                    (ballot, yes, no)
                }
                &Op::Branch { predicate, yes, no } => {
                    (frame.rows[predicate as usize].signs(), yes, no)
                }
                // A chain has a greatest length.
                Op::Vector(_) => continue,
                Op::Fork(_) if count > 0 => continue,
                // Other lanes wait short of its join.
                Op::Fork(fork) => {
                    let (predicate, yes, no) = fork.branch(pc + 1);
                    (frame.rows[predicate as usize].signs(), yes, no)
                }
                &Op::Jump(target) => (0, target, target),
                Op::Lanewise(op) => {
                    lanewise(frame, op, mask);
                    (pc, work) = (pc + 1, work + 1 + 2 * u64::from(mask.count_ones()));
                    continue;
                }
                Op::Access(_) | Op::WordLoad(_) => {
                    pace.work = work;
                    let strand = (&mut pc, active, &idle);
                    let pause = access_memory(frame, view, pace, watch.as_deref_mut(), strand);
                    work = pace.work;
                    let Some(pause) = pause else { continue };
                    break 'strands pause;
                }
                &Op::Uniform(value) if frame.dissenter(value, mask).is_none() => {
                    (pc, work) = (pc + 1, work + 1);
                    continue;
                }
                Op::Rare(_) | Op::Uniform(_) => {
                    work += 1;
                    break 'strands Pause::Rare;
                }
            };
            let (from, together) = (pc, mask);
            let taken = holds & mask;
            if taken == mask {
                pc = yes;
            } else if taken == 0 || yes == no {
                pc = no;
            } else {
                (pc, mask) = if yes < no { (yes, taken) } else { (no, mask & !taken) };
                frame.strands.insert(Strand { pc: yes.max(no), mask: together & !mask });
            }
            work += 1;
            if pc <= from && work >= pace.pause_at {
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
