//! Calls, returns and the stack.

use super::{
    frame::{Alloca, Frame, Strand},
    system::SystemCall,
    turn::Turn,
};
use crate::{
    Diagnostic, Error, FaultKind,
    address::{self, Cells, LOCAL},
    alu,
    code::{Call, Callee, Code, Op, Rare, Slot, Value},
    error::unsupported,
    row::{Active, Idle, LANES, Row, ballot, lanes},
};
use multiversion::multiversion;

const MAX_DEPTH: u32 = 1 << 14;
/// A GPU's stack is long gone by this depth, so running out of room there is the kernel's fault.
const RUNAWAY_DEPTH: u32 = 1 << 10;
/// In one frame.
const MAX_ALLOCAS: usize = 1 << 14;
/// The most local memory that hardware gives a thread.
const MAX_ALLOCA_BYTES: u32 = 512 << 10;

#[multiversion(targets("x86_64+avx2"))]
fn copy(to: &mut [Row], to_slots: &[Slot], from: &[Row], from_slots: &[Slot], active: Active) {
    for (to_slot, from_slot) in to_slots.iter().zip(from_slots) {
        for row in 0..from_slot.bytes.min(to_slot.bytes).div_ceil(4) {
            active
                .write(&mut to[(to_slot.reg + row) as usize], from[(from_slot.reg + row) as usize]);
        }
    }
}

/// What a thread has in a frame and in its callers.
fn stack_bytes(frame: &Frame<'_>) -> u64 {
    let allocas: usize = frame.allocas.iter().map(|alloca| alloca.rows.len()).sum();
    frame.callers_bytes + 4 * (u64::from(frame.code.rows) + allocas as u64)
}

/// A variadic function's last argument may be left out, and a result may be ignored.
fn matches(call: &Call, code: &Code) -> bool {
    let all_fit = |given: &[Slot], declared: &[Slot]| {
        let fixed = declared.iter().filter(|slot| !slot.flexible).count();
        (fixed..=declared.len()).contains(&given.len())
            && given
                .iter()
                .zip(declared)
                .all(|(given, slot)| slot.flexible || given.bytes == slot.bytes)
    };
    all_fit(&call.arguments, &code.parameters)
        && (call.results.is_empty() || all_fit(&call.results, &code.results))
}

impl<'p> Turn<'_, 'p> {
    pub(super) fn call(&mut self, call: &Call, strand: Strand) -> Result<(), Error> {
        let (pointer, listed) = match call.callee {
            Callee::Direct(function) => return self.enter(call, function, strand),
            Callee::Indirect { pointer, ref listed } => (pointer, listed),
        };
        let (mut left, functions) = (strand.mask, self.view.grid.program.functions.len());
        while let Some(leader) = lanes(left).next() {
            let frame = &self.warp.frames[self.at];
            let target = frame.get(pointer, leader);
            let mask = left & ballot(|lane| frame.get(pointer, lane) == target);
            let Some(function) = address::function_at(target).filter(|&index| index < functions)
            else {
                return Err(self.fault(
                    FaultKind::BadTarget,
                    leader,
                    format!("call of {target:#x}, which is no function"),
                ));
            };
            if listed.as_ref().is_some_and(|listed| !listed.contains(&function)) {
                let name = &self.view.grid.program.functions[function].name;
                let what = format!("{name} is not among the call's targets");
                return Err(self.fault(FaultKind::BadTarget, leader, what));
            }
            self.enter(call, function, Strand { mask, ..strand })?;
            left &= !mask;
        }
        Ok(())
    }

    fn callee(&self, call: &Call, function: usize, leader: usize) -> Result<&'p Code, Error> {
        let function = &self.host.grid.program.functions[function];
        let name = function.name.as_str();
        let invalid = |message| Error::Invalid(Diagnostic { line: self.line, message });
        let code = match &function.code {
            Some(code) => code.as_ref().map_err(Error::clone)?,
            None if name.starts_with("cuda") => {
                return unsupported(format_args!("the system call {name}"))
                    .map_err(|refusal| refusal.at(self.line));
            }
            None => return Err(invalid(format!("{name} is called, but nothing defines it"))),
        };
        if function.kernel.is_some() || !matches(call, code) {
            let message = format!("the call does not fit the declaration of {name}");
            return Err(match call.callee {
                Callee::Direct(_) => invalid(message),
                Callee::Indirect { .. } => self.fault(FaultKind::BadTarget, leader, message),
            });
        }
        if call.arguments.iter().zip(&code.parameters).any(|(given, room)| given.bytes > room.bytes)
        {
            return unsupported("this many variable arguments")
                .map_err(|refusal| refusal.at(self.line));
        }
        Ok(code)
    }

    /// Performs the call if it is one of the driver's functions or of a stand-in, and says whether so.
    fn call_outside(&mut self, call: &Call, function: usize, mask: u32) -> Result<bool, Error> {
        let grid = self.host.grid;
        let function = &grid.program.functions[function];
        if function.code.is_some() {
            return Ok(false);
        }
        match (SystemCall::named(&function.name), &grid.options.stand_ins) {
            (Some(system), _) => self.system_call(system, call, mask)?,
            (None, Some(stand_ins)) => self.stand_in(stand_ins, (function, call), mask)?,
            (None, None) => return Ok(false),
        }
        Ok(true)
    }

    fn enter(
        &mut self,
        call: &Call,
        function: usize,
        Strand { pc, mask }: Strand,
    ) -> Result<(), Error> {
        if self.call_outside(call, function, mask)? {
            self.frame().strands.insert(Strand { pc: pc + 1, mask });
            return Ok(());
        }
        let leader = mask.trailing_zeros() as usize;
        let code = self.callee(call, function, leader)?;
        let caller = &self.warp.frames[self.at];
        let (depth, stack) =
            (caller.depth + 1, caller.stack_top(mask).next_multiple_of(code.stack_align));
        if depth > MAX_DEPTH
            || stack + code.stack_size > LOCAL.end
            || !self.host.reserve(code.rows as usize)
        {
            let name = &self.host.grid.program.functions[function].name;
            if depth < RUNAWAY_DEPTH {
                let refusal =
                    unsupported(format_args!("stacks as large as this call of {name} needs"));
                return refusal.map_err(|refusal| refusal.at(self.line));
            }
            let what = format!("no room for a call of {name} at depth {depth}");
            return Err(self.fault(FaultKind::StackOverflow, leader, what));
        }
        self.warp.pace.work += u64::from(code.rows);
        if let Some(len) = code.straight_len {
            self.run_in_passing(call, (code, len), stack, Strand { pc, mask });
            return Ok(());
        }
        let mut frame = self.host.frame(code, self.view.rank, stack, mask);
        (frame.caller, frame.depth) = (Some((self.at, pc)), depth);
        frame.callers_bytes = stack_bytes(caller);
        self.host.stack_bytes = self.host.stack_bytes.max(stack_bytes(&frame));
        copy(&mut frame.rows, &code.parameters, &caller.rows, &call.arguments, Active::alone(mask));
        match self.warp.frames[self.at..].iter_mut().find(|frame| frame.lanes == 0) {
            Some(free) => *free = frame,
            None => self.warp.frames.push(frame),
        }
        Ok(())
    }

    /// A function that only computes can neither fault nor wait, so it needs rows but no frame.
    fn run_in_passing(&mut self, call: &Call, (code, len): (&Code, usize), stack: u32, at: Strand) {
        let caller = &mut self.warp.frames[self.at];
        let mut rows = self.host.rows_for(code, self.view.rank, stack);
        copy(&mut rows, &code.parameters, &caller.rows, &call.arguments, Active::alone(at.mask));
        alu::run(&code.ops[..len], &mut rows, &Idle::NONE);
        let active = caller.active(at.mask);
        copy(&mut caller.rows, &call.results, &rows, &code.results, active);
        caller.strands.insert(Strand { pc: at.pc + 1, ..at });
        let bytes = stack_bytes(caller) + 4 * u64::from(code.rows);
        self.host.stack_bytes = self.host.stack_bytes.max(bytes);
        self.warp.pace.work += len as u64;
        self.host.rows -= rows.len();
        self.host.recycle(rows);
    }

    /// If the running instruction has no place in the source: that of the nearest call which has.
    pub(super) fn call_in_source(&self) -> Option<String> {
        let (program, frames) = (self.view.grid.program, &self.warp.frames);
        let first = frames.get(self.at)?.caller.filter(|_| program.source_of(self.line).is_none());
        let mut calls = std::iter::successors(first, |&(frame, _)| frames[frame].caller);
        calls.find_map(|(frame, pc)| program.source_of(frames[frame].code.lines[pc as usize]))
    }

    /// Returns from a device function.
    pub(super) fn give_back(
        &mut self,
        Strand { pc, mask }: Strand,
        is_uniform: bool,
    ) -> Result<(), Error> {
        let (frame, leader) = (self.frame(), mask.trailing_zeros() as usize);
        let (first, was_uniform) = *frame.first_return.get_or_insert((pc, is_uniform));
        if frame.code.is_noreturn {
            return Err(self.fault(
                FaultKind::BadReturn,
                leader,
                "the function is declared .noreturn",
            ));
        } else if first != pc && (is_uniform || was_uniform) {
            let what = format!(
                "other lanes of this call returned on line {}",
                frame.code.lines[first as usize]
            );
            return Err(self.fault(FaultKind::Divergence, leader, what));
        }
        let (earlier, later) = self.warp.frames.split_at_mut(self.at);
        let callee = &later[0];
        if let Some((caller, pc)) = callee.caller {
            let caller = &mut earlier[caller];
            if let Op::Rare(rare) = &caller.code.ops[pc as usize]
                && let Rare::Call(call) = &**rare
            {
                let active = caller.active(mask);
                copy(&mut caller.rows, &call.results, &callee.rows, &callee.code.results, active);
            }
            caller.strands.insert(Strand { pc: pc + 1, mask });
        }
        self.leave(self.at, mask);
        Ok(())
    }

    /// A device function's parameter is on the stack, and `cvta.param` of it is undefined
    /// (9.7.9.20).
    pub(super) fn check_kernel_parameter(&self, address: Value, mask: u32) -> Result<(), Error> {
        let is_on_stack = |&lane: &usize| {
            u32::try_from(self.warp.frames[self.at].get(address, lane))
                .is_ok_and(|it| LOCAL.contains(&it))
        };
        let what = "cvta.param takes only the address of a kernel's parameter";
        lanes(mask)
            .find(is_on_stack)
            .map_or(Ok(()), |lane| Err(self.fault(FaultKind::WrongSpace, lane, what)))
    }

    pub(super) fn exit(&mut self, mask: u32) {
        let mut next = Some(self.at);
        while let Some(at) = next {
            next = self.warp.frames[at].caller.map(|(caller, _)| caller);
            self.leave(at, mask);
        }
        self.warp.live &= !mask;
        self.host.fuel = self.view.grid.options.fuel;
    }

    fn leave(&mut self, at: usize, mask: u32) {
        let frame = &mut self.warp.frames[at];
        frame.lanes &= !mask;
        if frame.lanes == 0 {
            self.host.rows -= frame.footprint();
            self.host.recycle(std::mem::take(&mut frame.rows));
            frame.allocas = Vec::new();
            while self.warp.frames.pop_if(|frame| frame.lanes == 0).is_some() {}
        }
    }

    pub(super) fn alloca(
        &mut self,
        destination: Value,
        size: Value,
        align: u32,
        mask: u32,
    ) -> Result<(), Error> {
        let frame = &mut self.warp.frames[self.at];
        let mut lens = [0; LANES];
        lanes(mask).for_each(|lane| lens[lane] = frame.get(size, lane).min(u32::MAX.into()) as u32);
        let len = lens.into_iter().max().unwrap_or(0);
        let mut cells = Cells::new(frame.stack_top(mask)..LOCAL.end);
        let rows = len.div_ceil(4) as usize;
        let has_room = len <= MAX_ALLOCA_BYTES && frame.allocas.len() < MAX_ALLOCAS;
        let Some(cell) = cells.take(len, align).filter(|_| has_room && self.host.reserve(rows))
        else {
            let what = format!("no room for an alloca of {len} bytes");
            return Err(self.fault(FaultKind::StackOverflow, mask.trailing_zeros() as usize, what));
        };
        let start = cell + self.view.grid.options.alignment.skew(align);
        frame.allocas.push(Alloca {
            start,
            end: cells.used(),
            lanes: mask,
            lens,
            rows: vec![Row::JUNK; rows],
        });
        lanes(mask).for_each(|lane| frame.set(destination, lane, start.into()));
        self.host.stack_bytes = self.host.stack_bytes.max(stack_bytes(frame));
        self.warp.pace.work += (rows + frame.allocas.len()) as u64;
        Ok(())
    }

    pub(super) fn stack_save(&mut self, destination: Value, mask: u32) {
        let frame = self.frame();
        let top = frame.stack_top(mask);
        if let Err(at) = frame.saved_tops.binary_search(&top) {
            frame.saved_tops.insert(at, top);
        }
        lanes(mask).for_each(|lane| frame.set(destination, lane, top.into()));
    }

    pub(super) fn stack_restore(&mut self, top: Value, mask: u32) -> Result<(), Error> {
        let frame = &mut self.warp.frames[self.at];
        let (tops, before) = (*frame.row(top.reg), frame.footprint());
        if let Some(lane) =
            lanes(mask).find(|&it| frame.saved_tops.binary_search(&tops[it]).is_err())
        {
            let what = "`stackrestore` of a value that no `stacksave` of this call gave";
            return Err(self.fault(FaultKind::OutOfBounds, lane, what));
        }
        frame.allocas.retain_mut(|alloca| {
            alloca.lanes &= !(mask & ballot(|lane| alloca.start >= tops[lane]));
            alloca.lanes != 0
        });
        self.host.rows -= before - frame.footprint();
        self.warp.pace.work += frame.allocas.len() as u64;
        Ok(())
    }
}
