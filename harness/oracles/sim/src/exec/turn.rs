//! One turn of one warp: the inner loop, and all that it leaves out.

use super::{
    Host,
    barrier::Arrival,
    frame::{Frame, Strand},
    vector::{self, Pause},
    view::View,
    warp::{Parked, Warp},
    watch::Watch,
};
use crate::{
    Error, Fault, FaultKind,
    code::{Op, Rare, Reg, WordLoad},
    row::{Row, lanes, truth},
};
use launch::trace::{Action, Event, Order, Scope};

/// The work after which a loop gives way to the warp's other lanes, whatever it is doing.
pub(super) const PATIENCE: u64 = 1 << 18;

pub(super) enum Outcome {
    Preempted,
    /// Some of its lanes wait in a loop for memory to change.
    Spinning,
    Arrived(Arrival),
    Finished,
}

pub(super) struct Turn<'a, 'p> {
    pub(super) view: View<'a>,
    pub(super) host: &'a mut Host<'p>,
    pub(super) warp: &'a mut Warp<'p>,
    /// The running frame's index.
    pub(super) at: usize,
    /// The running instruction's.
    pub(super) line: u32,
}

impl<'p> Turn<'_, 'p> {
    pub(super) fn frame(&mut self) -> &mut Frame<'p> {
        &mut self.warp.frames[self.at]
    }

    /// A lane's linear index in its block.
    pub(super) fn thread(&self, lane: usize) -> u32 {
        self.warp.index * 32 + lane as u32
    }

    #[cold]
    pub(super) fn fault(
        &self,
        kind: FaultKind,
        lane: usize,
        what: impl std::fmt::Display,
    ) -> Error {
        let (thread, block) = (self.thread(lane), self.view.block().index);
        let call = self.call_in_source().map(|it| format!(", called at {it}")).unwrap_or_default();
        let message = format!("{what}, in thread {thread} of block {block}{call}");
        Error::Fault(Fault { kind, line: self.line, message })
    }

    pub(super) fn run(&mut self) -> Result<Outcome, Error> {
        loop {
            let warp = &mut *self.warp;
            let Some(at) = warp.runnable_frame() else { return self.stuck() };
            if warp.pace.accesses_left == 0 {
                return Ok(Outcome::Preempted);
            }
            self.at = at;
            warp.pace.pause_at = if warp.poll.is_some() { 0 } else { warp.patience };
            let detector = self.host.detector.as_mut();
            let mut watch = detector.map(|detector| Watch { detector, warp: &mut warp.knowledge });
            let frame = &mut warp.frames[at];
            let outcome = match vector::run(frame, &self.view, &mut warp.pace, watch.as_mut()) {
                Pause::Preempted => Some(Outcome::Preempted),
                Pause::Lap => self.lap(),
                // Copying the commonest result out would wait for the stores that made it.
                Pause::Rare => match self.rare() {
                    Ok(None) => continue,
                    result => result?,
                },
            };
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
        }
    }

    /// At a backward branch: sets the strand aside if it spins or has run for long.
    fn lap(&mut self) -> Option<Outcome> {
        let warp = &mut *self.warp;
        let poll = warp.poll.take();
        let spins = poll.is_some_and(|poll| !poll.changed_memory) && poll == warp.last_poll;
        warp.last_poll = poll;
        if !spins && warp.pace.work < warp.patience {
            return None;
        }
        warp.patience = warp.pace.work + PATIENCE;
        let strand = warp.frames[self.at].strands.pop()?;
        warp.resting.push(Parked { frame: self.at, strand });
        Some(if spins { Outcome::Spinning } else { Outcome::Preempted })
    }

    fn rare(&mut self) -> Result<Option<Outcome>, Error> {
        let code = self.frame().code;
        let Some(strand @ Strand { pc, mask }) = self.frame().strands.pop() else {
            return Ok(None);
        };
        self.line = code.lines[pc as usize];
        self.warp.pace.work += 16 + 4 * u64::from(mask.count_ones());
        let leader = mask.trailing_zeros() as usize;
        match &code.ops[pc as usize] {
            Op::Access(access) | Op::WordLoad(WordLoad { access, .. }) => {
                self.access(access, mask)?
            }
            &Op::Uniform(value) => {
                let lane = self.frame().dissenter(value, mask).unwrap_or(leader);
                let what = format!("lanes {leader} and {lane} disagree");
                return Err(self.fault(FaultKind::Divergence, lane, what));
            }
            Op::Rare(rare) => match &**rare {
                Rare::Special(reg, special) => self.special(*reg, *special, mask),
                Rare::BranchTable { index, targets } => {
                    return self.branch(*index, targets, strand);
                }
                Rare::Call(call) => {
                    self.call(call, strand)?;
                    // A tree of calls can run for long with no backward branch.
                    let is_long = self.warp.pace.work >= self.warp.patience + PATIENCE;
                    return Ok(is_long.then(|| self.lap()).flatten());
                }
                &Rare::Return { is_uniform } if self.frame().caller.is_some() => {
                    return self.give_back(strand, is_uniform).map(|()| None);
                }
                Rare::Return { .. } | Rare::Exit => {
                    self.await_copies(mask, None)?;
                    self.abandon_bulk_groups(mask);
                    self.exit(mask);
                    return Ok(self.settle()?.map(Outcome::Arrived));
                }
                Rare::RunOff => self.host.ran_off = Some(self.line),
                Rare::Trap => return Err(self.fault(FaultKind::Trap, leader, "the kernel aborts")),
                Rare::Sleep => self.polled(0, false),
                Rare::Fence(fence) => self.fence(*fence, mask)?,
                Rare::Collective(collective) => {
                    return Ok(self.meet(collective, strand)?.map(Outcome::Arrived));
                }
                Rare::Tensor(tensor) => return self.tensor(tensor, strand),
                Rare::Mbarrier(mbarrier) => self.mbarrier(mbarrier, mask)?,
                Rare::Multimem(multimem) => self.multimem(multimem, mask)?,
                Rare::Bulk(bulk) => self.bulk(bulk, mask)?,
                Rare::StartCopy { to, from, size, valid } => {
                    self.start_copy(to, from, *size, *valid, mask)?
                }
                Rare::Clear { address, size } => self.clear(address, *size, mask)?,
                Rare::Resource(request) => self.request_resource(request, mask)?,
                Rare::Image(op) => self.image_op(op, mask)?,
                Rare::Discard(address) => self.discard(address, mask)?,
                Rare::KernelParameter(address) => self.check_kernel_parameter(*address, mask)?,
                Rare::CommitCopies => self.commit_copies(mask),
                Rare::AwaitCopies(pending) => self.await_copies(mask, Some(*pending))?,
                Rare::Alloca { destination, size, align } => {
                    self.alloca(*destination, *size, *align, mask)?
                }
                Rare::StackSave(destination) => self.stack_save(*destination, mask),
                Rare::StackRestore(top) => self.stack_restore(*top, mask)?,
            },
            _ => unreachable!("the inner loop performs all other operations"),
        }
        self.frame().strands.insert(Strand { pc: pc + 1, mask });
        Ok(None)
    }

    fn branch(
        &mut self,
        index: Reg,
        targets: &[u32],
        from: Strand,
    ) -> Result<Option<Outcome>, Error> {
        let mut is_lap = false;
        let (indices, mut left) = (*self.frame().row(index), from.mask);
        while let Some(lane) = lanes(left).next() {
            let index = indices[lane];
            let Some(&pc) = targets.get(index as usize) else {
                let what = format!("index {index} into {} branch targets", targets.len());
                return Err(self.fault(FaultKind::BadTarget, lane, what));
            };
            let mask = left & Row::from_lanes(|lane| truth(indices[lane] == index)).signs();
            self.frame().strands.insert(Strand { pc, mask });
            left &= !mask;
            is_lap |= pc <= from.pc;
        }
        Ok(is_lap.then(|| self.lap()).flatten())
    }

    /// Notes what a strong access saw, and counts it towards the end of the turn.
    pub(super) fn polled(&mut self, seen: u64, changed_memory: bool) {
        let poll = self.warp.poll.get_or_insert_default();
        poll.digest = poll.digest.rotate_left(7).wrapping_add(seen);
        poll.changed_memory |= changed_memory;
        self.host.changed_memory |= changed_memory;
        self.warp.pace.accesses_left = self.warp.pace.accesses_left.saturating_sub(1);
    }

    pub(super) fn trace(&mut self, lane: usize, event: Event) {
        self.host.record(self.thread_in_grid(lane), event);
    }

    /// Records a fence or a barrier.
    pub(super) fn trace_ordering(&mut self, mask: u32, action: Action, order: Order, scope: Scope) {
        for lane in lanes(if self.view.grid.options.trace { mask } else { 0 }) {
            let line = self.line;
            let event = Event {
                line,
                action,
                order,
                scope,
                volatile: false,
                invariant: false,
                cmpxchg: None,
                access: None,
            };
            self.trace(lane, event);
        }
    }
}
