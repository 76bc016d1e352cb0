//! One thread: its frames, from its start to its exit.

use super::{
    Lanes, Machine, Meeting,
    code::Code,
    convergence::Position,
    frame::{Frame, Transfer},
    guide::{Company, Turn},
};
use crate::{
    Stop,
    intrinsics::nvvm::{BulkGroups, Copies},
    memory::{Kept, Kind, ObjectId, Seat, View},
    stop::{Result, undefined, unsupported},
    value::Value,
};
use ir::Op;
use launch::trace::{Event, MAX_EVENTS, ThreadTrace};
use std::rc::Rc;

const MAX_CALL_DEPTH: usize = 1024;

pub(super) struct Thread<'m> {
    /// The kernel and its inputs, until the thread first runs. Registers are taken only then, so
    /// that threads which never wait all use the same ones.
    start: Option<(Rc<Code<'m>>, Rc<[Value]>)>,
    /// Empty once it has exited.
    frames: Vec<Frame<'m>>,
    pub agent: Agent,
    /// A store in the block from which it returned from the kernel.
    pub(super) parting_store: Option<&'m ir::Instruction>,
}

/// The part of a thread that an instruction may change.
#[derive(Default)]
pub(crate) struct Agent {
    pub view: View,
    /// Set by an instruction to stop the thread.
    pub pause: Option<Pause>,
    /// What the meeting that it waited for brought. The instruction that waited runs again.
    pub inbox: Option<Lanes>,
    /// Its live stack objects, oldest first.
    pub stack: Vec<ObjectId>,
    /// Inside a function that promises not to write to memory: how many of `stack` are older.
    pub(super) read_only: Option<usize>,
    /// Inside a function whose calls a compiler may drop, repeat or reorder.
    pub(super) is_in_pure_call: bool,
    /// The promises of the `noalias` parameters of its calls, oldest first.
    pub(super) promises: Vec<Kept>,
    /// The lanes that may or may not have been with it where it last met those that are converged.
    pub unsure_lanes: u64,
    /// The lanes that the guide wants with it there.
    pub company: Option<Company>,
    pub(super) turn: Turn,
    pub(super) has_stored: bool,
    /// It has used what an atomic or volatile access read, or has met others after any such access.
    pub depends_on_schedule: bool,
    pub counter_reads: u64,
    pub copies: Copies,
    pub bulk: BulkGroups,
    /// A hash of the branches that it has taken.
    pub(super) path: u64,
    events: Vec<Event>,
    truncated: bool,
}

pub(crate) enum Pause {
    /// The instruction is done, but other threads should run.
    Yield,
    Wait(Meeting),
    /// The instruction has done nothing yet, and waits for the guide.
    Turn,
    Exit,
}

impl Agent {
    #[inline(always)]
    pub(super) fn note_branch(&mut self, target: ir::BlockId) {
        self.path = (self.path ^ u64::from(target.0)).wrapping_mul(0x0100_0000_01b3);
    }

    #[inline(always)]
    pub(super) fn record(&mut self, event: Event) {
        self.truncated = self.events.len() == MAX_EVENTS;
        if !self.truncated {
            self.events.push(event);
        }
    }

    pub(super) fn event_count(&self) -> usize {
        self.events.len()
    }

    /// Ends all but the first `keep` promises. The kernel's are every thread's, and never end.
    fn end_promises(&mut self, machine: &mut Machine, keep: usize) {
        let keep = keep.max(machine.kernel_promises.len());
        let now = machine.memory.order.stamp(&self.view);
        self.promises.drain(keep..).for_each(|kept| machine.memory.promises.end(&kept, now));
    }

    /// Ends the lifetimes of all but the first `keep` stack objects.
    pub(crate) fn pop_stack(&mut self, machine: &mut Machine, keep: usize) {
        self.stack.drain(keep..).for_each(|object| machine.memory.free(object));
    }
}

impl<'m> Thread<'m> {
    /// `inputs` are those of the kernel in the thread's block.
    #[inline]
    pub(super) fn start(
        machine: &mut Machine<'m>,
        kernel: &Rc<Code<'m>>,
        mut inputs: Rc<[Value]>,
        seat: Seat,
    ) -> Result<Self> {
        let mut stack = Vec::new();
        // Each thread has a copy of its own of a `byval` parameter, which it may change.
        for (index, param) in kernel.function.params.iter().enumerate() {
            if param.attrs.byval.is_some()
                && !param.attrs.grid_constant
                && let Some(origin) = inputs[index].scalar().origin()
            {
                let original = &machine.memory[origin.object];
                let (shape, contents) =
                    ((original.size, original.align), original.contents.clone());
                let kind = Kind::Parameter { thread: Some(seat.thread) };
                let copy = machine.memory.allocate(kind, shape, |_| contents)?;
                stack.push(copy);
                Rc::make_mut(&mut inputs)[index] = machine.pointer(copy, origin.space)?;
            }
        }
        let promises = machine.kernel_promises.clone();
        let agent = Agent { view: View::new(seat), stack, promises, ..Agent::default() };
        Ok(Self {
            start: Some((kernel.clone(), inputs)),
            frames: Vec::new(),
            agent,
            parting_store: None,
        })
    }

    pub(super) fn has_exited(&self) -> bool {
        self.frames.is_empty() && self.start.is_none()
    }

    pub(super) fn meeting(&self) -> Option<&Meeting> {
        if let Some(Pause::Wait(meeting)) = &self.agent.pause { Some(meeting) } else { None }
    }

    pub(super) fn is_ready(&self) -> bool {
        !self.has_exited() && self.agent.pause.is_none()
    }

    /// Whether it waits for no other thread.
    pub(super) fn can_go_on(&self) -> bool {
        self.is_ready() || matches!(self.agent.pause, Some(Pause::Turn))
    }

    /// The instruction that it is at.
    pub(super) fn site(&self) -> Option<&'m ir::Instruction> {
        self.frames.last().map(Frame::instruction)
    }

    /// How many calls it is in, with the kernel's.
    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Where each of its calls will go on.
    pub(super) fn positions(&self) -> impl Iterator<Item = Position<'m>> {
        self.frames.iter().map(Frame::position)
    }

    pub(super) fn blame(&self, stop: Box<Stop>) -> Box<Stop> {
        stop.at(self.site().map_or(0, |site| site.line), self.agent.view.seat.thread.into())
    }

    /// Runs until it exits, waits or yields.
    pub(super) fn run(&mut self, machine: &mut Machine<'m>) -> Result<()> {
        loop {
            let result = self.advance(machine);
            if let Err(stop) = result
                && !matches!(self.agent.pause, Some(Pause::Turn))
            {
                let calls = self.frames.iter().map(|it| (it.position().0, it.instruction()));
                machine.outlive(self.blame(stop), calls)?;
                self.exit(machine);
                return Ok(());
            }
            match self.agent.pause {
                Some(Pause::Yield) => self.agent.pause = None,
                Some(Pause::Wait(_) | Pause::Turn) => {}
                Some(Pause::Exit) | None => {
                    self.agent.bulk.check_read().map_err(|stop| self.blame(stop))?;
                    self.exit(machine);
                }
            }
            // The guide must know each thread's next access before it can pick one.
            if std::mem::take(&mut self.agent.turn) != Turn::Taken || !self.is_ready() {
                return Ok(());
            }
        }
    }

    fn advance(&mut self, machine: &mut Machine<'m>) -> Result<()> {
        if let Some((kernel, inputs)) = self.start.take() {
            self.frames = vec![Frame::new(kernel, &inputs)];
            if machine.options.trace {
                // Threads mostly do alike.
                let expected = machine.traces.last().map_or(12, |trace| trace.events.len());
                self.agent.events.reserve_exact(expected.min(12));
            }
        }
        let agent = &mut self.agent;
        while let Some(frame) = self.frames.last_mut() {
            let Frame { stack_base, promise_base, read_only, is_in_pure_call, .. } = *frame;
            match frame.run(machine, agent)? {
                Transfer::Pause => break,
                Transfer::Call(_) if self.frames.len() == MAX_CALL_DEPTH => {
                    return unsupported(format!("calls nested more than {MAX_CALL_DEPTH} deep"));
                }
                Transfer::Call(callee) => self.frames.push(callee),
                Transfer::Return(mut value) => {
                    agent.pop_stack(machine, stack_base);
                    agent.end_promises(machine, promise_base);
                    (agent.read_only, agent.is_in_pure_call) = (read_only, is_in_pure_call);
                    let left = self.frames.pop().map(|frame| frame.position());
                    let Some(caller) = self.frames.last_mut() else {
                        let mut last =
                            left.iter().flat_map(|&(it, block, _)| &it[block].instructions);
                        self.parting_store = last.find(|it| matches!(it.op, Op::Store { .. }));
                        break;
                    };
                    let now = caller.current(machine, agent);
                    if let Op::Call(call) = &now.instruction().op {
                        if call.attrs.noreturn {
                            return undefined("a call that is `noreturn` returns");
                        }
                        value = now.pass(value, now.ty());
                        value =
                            now.machine.check_attributes(value, now.ty(), &call.result_attrs)?;
                    }
                    caller.finish(machine, value)?;
                }
            }
        }
        Ok(())
    }

    fn exit(&mut self, machine: &mut Machine) {
        (self.frames, self.agent.pause) = (Vec::new(), None);
        self.agent.pop_stack(machine, 0);
        self.agent.end_promises(machine, 0);
        machine.progress += 1;
        if machine.options.trace {
            let seat = self.agent.view.seat;
            machine.traces.push(ThreadTrace {
                block: seat.block.into(),
                thread: machine.geometry.local(seat),
                events: std::mem::take(&mut self.agent.events),
                truncated: self.agent.truncated,
            });
        }
    }
}
