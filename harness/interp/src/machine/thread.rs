//! One thread: its frames, its control flow and its calls.

use super::{
    Current, Lanes, Machine, Meeting,
    code::{Code, Plan, Slot},
    pointer_space,
};
use crate::{
    Stop,
    intrinsics::nvvm::Copies,
    memory::{Kind, ObjectId, Seat, View},
    stop::{Result, undefined, unsupported},
    value::{Contents, Int, Scalar, Value},
};
use ir::{BlockId, Call, ConstantKind, Op, ParamAttrs, Type};
use launch::trace::{Event, MAX_EVENTS, ThreadTrace};
use smallvec::SmallVec;
use std::rc::Rc;

const MAX_CALL_DEPTH: usize = 1024;

pub(super) struct Thread<'m> {
    /// Empty once it has exited.
    frames: Vec<Frame<'m>>,
    pub agent: Agent,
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
    pub counter_reads: u64,
    pub copies: Copies,
    /// A hash of the branches that it has taken.
    pub(super) path: u64,
    events: Vec<Event>,
    truncated: bool,
}

pub(crate) enum Pause {
    /// The instruction is done, but other threads should run.
    Yield,
    Wait(Meeting),
    Exit,
}

struct Frame<'m> {
    code: Rc<Code<'m>>,
    registers: Vec<Value>,
    next: usize,
    block: BlockId,
    stack_base: usize,
    /// The caller's [`Agent::read_only`].
    read_only: Option<usize>,
    varargs: Option<Scalar>,
}

/// Why a frame stops running.
enum Transfer<'m> {
    Call(Frame<'m>),
    Return(Value),
    Pause,
}

impl Agent {
    pub(super) fn record(&mut self, event: Event) {
        self.truncated = self.events.len() == MAX_EVENTS;
        if !self.truncated {
            self.events.reserve(if self.events.is_empty() { 12 } else { 1 });
            self.events.push(event);
        }
    }

    /// Ends the lifetimes of all but the first `keep` stack objects.
    pub(crate) fn pop_stack(&mut self, machine: &mut Machine, keep: usize) {
        self.stack.drain(keep..).for_each(|object| machine.memory.free(object));
    }
}

impl<'m> Frame<'m> {
    fn new(
        machine: &mut Machine<'m>,
        code: Rc<Code<'m>>,
        args: impl Iterator<Item = Value>,
        block: u32,
    ) -> Result<Self> {
        let function = code.function;
        let mut registers = Vec::with_capacity(function.values.len() + code.block_constants.len());
        for (arg, param) in args.zip(&function.params) {
            registers.push(machine.check_attributes(arg, &param.ty, &param.attrs)?);
        }
        registers.resize_with(function.values.len(), Value::void);
        for constant in &code.block_constants {
            registers.push(machine.constant(constant, Some(block))?);
        }
        Ok(Self {
            code,
            registers,
            next: 0,
            block: BlockId(0),
            stack_base: 0,
            read_only: None,
            varargs: None,
        })
    }

    fn current<'a>(
        &'a self,
        machine: &'a mut Machine<'m>,
        agent: &'a mut Agent,
    ) -> Current<'a, 'm> {
        let Self { code, registers, varargs, next, .. } = self;
        Current {
            machine,
            agent,
            code,
            step: &code.steps[*next],
            registers,
            varargs: varargs.as_ref(),
        }
    }

    fn run(&mut self, machine: &mut Machine<'m>, agent: &mut Agent) -> Result<Transfer<'m>> {
        loop {
            machine.steps += 1;
            machine.spend(self.code.steps[self.next].cost)?;
            let mut now = self.current(machine, agent);
            let step = now.step;
            let value = match (&step.instruction.op, &step.plan) {
                (_, Plan::Refused(stop)) => return Err((**stop).clone()),
                (Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. }, _) => {
                    let target = now.branch()?;
                    self.jump(machine, agent, target)?;
                    continue;
                }
                (Op::Ret(_), _) => return now.returned().map(Transfer::Return),
                (Op::Call(_), Plan::Intrinsic(intrinsic, false)) => intrinsic(&mut now)?,
                (Op::Call(call), Plan::Intrinsic(intrinsic, true)) => {
                    now.checked(call, intrinsic)?
                }
                (Op::Call(call), _) => return now.enter(call).map(Transfer::Call),
                _ => now.execute()?,
            };
            if !matches!(agent.pause, Some(Pause::Wait(_))) {
                self.finish(machine, value)?;
            }
            if agent.pause.is_some() {
                return Ok(Transfer::Pause);
            }
        }
    }

    /// Gives the current instruction its result, and goes on to the next.
    #[inline]
    fn finish(&mut self, machine: &Machine, mut value: Value) -> Result<()> {
        let instruction = self.code.steps[self.next].instruction;
        if let Some(result) = instruction.result {
            if !instruction.metadata.is_empty() {
                value = machine.check_metadata(value, &instruction.metadata)?;
            }
            self.registers[result.index()] = value;
        }
        self.next += 1;
        Ok(())
    }

    /// All the phis of a block read their operands before any has its result.
    fn jump(
        &mut self,
        machine: &mut Machine<'m>,
        agent: &mut Agent,
        target: BlockId,
    ) -> Result<()> {
        let from = std::mem::replace(&mut self.block, target);
        let start = self.code.starts[target.index()];
        let mut values: SmallVec<[Value; 4]> = SmallVec::new();
        self.next = start;
        while let Op::Phi(incoming) = &self.code.steps[self.next].instruction.op {
            let now = self.current(machine, agent);
            if let Plan::Refused(stop) = &now.step.plan {
                return Err((**stop).clone());
            }
            let edge = incoming.iter().position(|(_, block)| *block == from).unwrap_or(0);
            values.push(now.pass(now.arg(edge).clone(), now.ty()));
            self.next += 1;
        }
        self.next = start;
        values.into_iter().try_for_each(|value| self.finish(machine, value))
    }
}

impl<'m> Current<'_, 'm> {
    fn branch(&mut self) -> Result<BlockId> {
        let target = match &self.instruction().op {
            &Op::CondBr { if_true, if_false, .. } => {
                if self.decide(self.scalar(0), "a branch")?.is_zero() { if_false } else { if_true }
            }
            Op::Switch { default, cases, .. } => {
                let value = self.decide(self.scalar(0), "a switch")?;
                let matches = |kind: &ConstantKind| matches!(kind, ConstantKind::Int(case) if Int::from_big(value.width(), case) == *value);
                cases.iter().find(|(case, _)| matches(&case.kind)).map_or(*default, |(_, to)| *to)
            }
            &Op::Br(target) => target,
            _ => BlockId(0),
        };
        self.agent.path = (self.agent.path ^ u64::from(target.0)).wrapping_mul(0x0100_0000_01b3);
        Ok(target)
    }

    fn returned(&self) -> Result<Value> {
        let function = self.code.function;
        if function.attrs.noreturn {
            return undefined("a function that is `noreturn` returns");
        } else if self.arg_count() == 0 {
            return Ok(Value::void());
        }
        self.machine.check_attributes(self.arg(0).clone(), &function.result, &function.result_attrs)
    }

    /// Calls an intrinsic with the attributes of its call and its declaration applied.
    fn checked(&mut self, call: &Call, intrinsic: &crate::intrinsics::Intrinsic) -> Result<Value> {
        let declared = call.function().map(|id| &self.machine.module[id]);
        let mut registers = Vec::new();
        for index in 0..self.arg_count() {
            let own =
                declared.and_then(|callee| callee.params.get(index)).map(|param| &param.attrs);
            let attrs = call.args.get(index).map(|arg| &arg.attrs).into_iter().chain(own);
            registers.push(self.check_all(self.arg(index).clone(), self.arg_type(index), attrs)?);
        }
        let slots =
            self.step.operands.iter().zip(0..).map(|((_, ty), at)| (Slot::Register(at), *ty));
        let step =
            super::code::Step { operands: slots.collect(), plan: Plan::Direct, ..*self.step };
        let (machine, agent) = (&mut *self.machine, &mut *self.agent);
        let (code, varargs) = (self.code, self.varargs);
        let value = intrinsic(&mut Current {
            machine,
            agent,
            code,
            varargs,
            step: &step,
            registers: &registers,
        })?;
        if matches!(self.agent.pause, Some(Pause::Wait(_))) {
            return Ok(value);
        }
        let attrs =
            declared.map(|callee| &callee.result_attrs).into_iter().chain([&call.result_attrs]);
        self.check_all(value, self.ty(), attrs)
    }

    fn check_all<'t>(
        &self,
        value: Value,
        ty: &Type,
        mut attrs: impl Iterator<Item = &'t ParamAttrs>,
    ) -> Result<Value> {
        attrs.try_fold(value, |value, attrs| self.machine.check_attributes(value, ty, attrs))
    }

    fn enter(&mut self, call: &Call) -> Result<Frame<'m>> {
        let pointer = self.scalar(self.arg_count() - 1);
        let place = self.machine.memory.place(pointer).filter(|place| place.offset == 0);
        let code =
            match (place.map(|place| &self.machine.memory[place.object].kind), pointer.cause()) {
                (Some(&Kind::Function(id)), _) => self.machine.code(id)?,
                (None, Some(cause)) if !pointer.is_ill_defined() => {
                    return unsupported(format!("a callee computed from {cause}"));
                }
                _ => return undefined("a call of what is not a function"),
            };
        let callee = code.function;
        let Call { signature, args, convention, .. } = call;
        let params = callee.params.iter();
        if (&signature.result, signature.variadic) != (&callee.result, callee.variadic)
            || !params.clone().map(|param| &param.ty).eq(&signature.params)
            || !params.zip(args).all(|(param, arg)| param.attrs.byval == arg.attrs.byval)
        {
            return undefined(format!("@{} is called with the wrong signature", callee.name));
        } else if callee.is_kernel() || *convention != callee.convention {
            return undefined(format!("@{} is called with the wrong convention", callee.name));
        }

        let stack_base = self.agent.stack.len();
        let mut values = Vec::with_capacity(callee.params.len());
        for (index, (param, arg)) in callee.params.iter().zip(args).enumerate() {
            let value =
                self.machine.check_attributes(self.arg(index).clone(), &param.ty, &arg.attrs)?;
            values.push(match &param.attrs.byval {
                Some(ty) => {
                    let copy = self.copy_of(index, ty, param.attrs.align.max(arg.attrs.align))?;
                    let align = param.attrs.align.unwrap_or(self.machine.layout.align(ty));
                    self.push_stack(
                        (copy.bytes().len() as u64, align),
                        pointer_space(&param.ty),
                        |_| copy,
                    )?
                }
                None => value,
            });
        }
        let varargs = callee.variadic.then(|| self.pack_varargs(call)).transpose()?;
        let frame = Frame::new(self.machine, code, values.into_iter(), self.agent.view.seat.block)?;
        let read_only = self.agent.read_only;
        if [&call.attrs, &callee.attrs].into_iter().any(super::attributes::forbids_writes) {
            self.agent.read_only = Some(stack_base);
        }
        Ok(Frame { stack_base, read_only, varargs, ..frame })
    }

    /// What a `byval` argument points to. Its `align` is that of the original too.
    fn copy_of(&mut self, index: usize, ty: &Type, align: Option<u64>) -> Result<Contents> {
        self.load_bytes(self.access(index, align.unwrap_or(1)), self.machine.layout.alloc_size(ty))
    }

    fn pack_varargs(&mut self, call: &Call) -> Result<Scalar> {
        let layout = self.machine.layout;
        let (mut size, mut widest) = (0u64, 1);
        let mut parts = Vec::new();
        for (index, arg) in call.args.iter().enumerate().skip(call.signature.params.len()) {
            let ty = arg.attrs.byval.as_ref().unwrap_or(self.arg_type(index));
            let part = if arg.attrs.byval.is_some() {
                self.copy_of(index, ty, arg.attrs.align)?
            } else {
                let mut part = Contents::undef(layout.alloc_size(ty));
                part.store(0, ty, self.arg(index), layout);
                part
            };
            let offset = size.next_multiple_of(layout.align(ty));
            (size, widest) = (offset + layout.alloc_size(ty), layout.align(ty).max(widest));
            parts.push((offset, part));
        }
        let fill = |size| {
            let mut buffer = Contents::undef(size);
            parts.into_iter().for_each(|(offset, part)| buffer.paste_bytes(offset, part));
            buffer
        };
        Ok(self.push_stack((size, widest), ir::space::GENERIC, fill)?.scalar().clone())
    }
}

impl<'m> Thread<'m> {
    pub(super) fn start(
        machine: &mut Machine<'m>,
        kernel: &Rc<Code<'m>>,
        args: &[Value],
        seat: Seat,
    ) -> Result<Self> {
        let mut agent = Agent { view: View::new(seat), ..Agent::default() };
        let mut frame = Frame::new(machine, kernel.clone(), args.iter().cloned(), seat.block)
            .map_err(|stop| stop.at(kernel.function.line, seat.thread.into()))?;
        // Each thread has a copy of its own of a `byval` parameter, which it may change.
        for (param, register) in kernel.function.params.iter().zip(&mut frame.registers) {
            if param.attrs.byval.is_some()
                && !param.attrs.grid_constant
                && let Some(origin) = register.scalar().origin()
            {
                let original = &machine.memory[origin.object];
                let (shape, contents) =
                    ((original.size, original.align), original.contents.clone());
                let kind = Kind::Parameter { thread: Some(seat.thread) };
                let copy = machine.memory.allocate(kind, shape, |_| contents)?;
                agent.stack.push(copy);
                *register = machine.pointer(copy, origin.space)?;
            }
        }
        Ok(Self { frames: vec![frame], agent })
    }

    pub(super) fn has_exited(&self) -> bool {
        self.frames.is_empty()
    }

    pub(super) fn meeting(&self) -> Option<&Meeting> {
        if let Some(Pause::Wait(meeting)) = &self.agent.pause { Some(meeting) } else { None }
    }

    pub(super) fn is_ready(&self) -> bool {
        !self.has_exited() && self.agent.pause.is_none()
    }

    /// The instruction that it is at.
    pub(super) fn site(&self) -> Option<&'m ir::Instruction> {
        self.frames.last().map(|frame| frame.code.steps[frame.next].instruction)
    }

    pub(super) fn blame(&self, stop: Stop) -> Stop {
        stop.at(self.site().map_or(0, |site| site.line), self.agent.view.seat.thread.into())
    }

    /// Runs until it exits, waits or yields.
    pub(super) fn run(&mut self, machine: &mut Machine<'m>) -> Result<()> {
        self.advance(machine).map_err(|stop| self.blame(stop))?;
        match self.agent.pause {
            Some(Pause::Yield) => self.agent.pause = None,
            Some(Pause::Wait(_)) => {}
            Some(Pause::Exit) | None => self.exit(machine),
        }
        Ok(())
    }

    fn advance(&mut self, machine: &mut Machine<'m>) -> Result<()> {
        let agent = &mut self.agent;
        while let Some(frame) = self.frames.last_mut() {
            let Frame { stack_base, read_only, .. } = *frame;
            match frame.run(machine, agent)? {
                Transfer::Pause => break,
                Transfer::Call(_) if self.frames.len() == MAX_CALL_DEPTH => {
                    return unsupported(format!("calls nested more than {MAX_CALL_DEPTH} deep"));
                }
                Transfer::Call(callee) => self.frames.push(callee),
                Transfer::Return(mut value) => {
                    agent.pop_stack(machine, stack_base);
                    agent.read_only = read_only;
                    self.frames.pop();
                    let Some(caller) = self.frames.last_mut() else { break };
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
