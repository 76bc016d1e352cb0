//! One way through every thread's branches: its events, with values left as expressions over
//! what the reads return.

use super::Limit;
use super::relation::{MAX_EVENTS, Set};
use crate::program::{
    Comparison, Instruction, Location, Operand, Operator, Program, Register, Semantics,
};

/// An index into [`Path::expressions`].
pub(super) type Value = usize;

#[derive(Clone, Copy, Debug)]
pub(super) enum Expression {
    Constant(i64),
    /// What this event reads.
    Read(usize),
    Apply(Operator, Value, Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Write,
    Fence,
}

/// An atomic operation is two events: its read, and directly after that its write.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub kind: Kind,
    /// The thread and the index of its instruction; `None` for a location's initial write.
    pub source: Option<(usize, usize)>,
    pub location: Option<Location>,
    pub(super) sem: Semantics,
    /// What is read or written.
    pub(super) value: Option<Value>,
    /// The reads that decide this event's value or whether it happens.
    pub(super) depends_on: Set,
    /// The read of a `red`.
    pub(super) is_reduction: bool,
}

/// What must be true of the values for the threads to go this way.
#[derive(Clone, Copy, Debug)]
pub(super) struct Assumption {
    pub how: Comparison,
    pub left: Value,
    pub right: Value,
    pub truth: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Path {
    pub events: Vec<Event>,
    /// Each with the reads that it uses.
    pub expressions: Vec<(Expression, Set)>,
    pub assumptions: Vec<Assumption>,
    /// The final values, by thread.
    pub registers: Vec<Vec<Value>>,
    thread: usize,
    next: usize,
    /// The reads that the current thread's branches have used so far.
    control: Set,
}

/// Every path of the program.
pub(super) fn paths(program: &Program) -> impl Iterator<Item = Result<Path, Limit>> {
    let mut pending = vec![Path::start(program)];
    std::iter::from_fn(move || {
        let path = pending.pop()?;
        Some(path.and_then(|path| path.finish(program, &mut pending)))
    })
}

impl Path {
    fn start(program: &Program) -> Result<Self, Limit> {
        let mut path = Self::default();
        for (location, variable) in program.locations.iter().enumerate() {
            let value = path.constant(variable.initial);
            let event = path.write(location, value, Semantics::WEAK)?;
            path.events[event].source = None;
        }
        for thread in &program.threads {
            let values = thread.registers.iter().map(|r| path.constant(r.initial)).collect();
            path.registers.push(values);
        }
        Ok(path)
    }

    /// Runs to the end, and leaves the other side of each fork in `pending`.
    fn finish(
        mut self,
        program: &Program,
        pending: &mut Vec<Result<Self, Limit>>,
    ) -> Result<Self, Limit> {
        while let Some(thread) = program.threads.get(self.thread) {
            match thread.code.get(self.next) {
                Some(&instruction) => {
                    pending.extend(self.step(instruction)?.map(Ok));
                    self.next += 1;
                }
                None => (self.thread, self.next, self.control) = (self.thread + 1, 0, 0),
            }
        }
        Ok(self)
    }

    /// Performs an instruction. If it has two outcomes, the other one is returned.
    fn step(&mut self, instruction: Instruction) -> Result<Option<Self>, Limit> {
        match instruction {
            Instruction::Load { to, at, sem } => {
                self.read(Some(to), at, sem)?;
            }
            Instruction::Store { at, value, sem } => {
                let value = self.operand(value);
                self.write(at, value, sem)?;
            }
            Instruction::Update { to, at, operator, value, sem } => {
                let operand = self.operand(value);
                let old = self.read(to, at, sem)?;
                let new = self.apply(operator, old, operand);
                self.write(at, new, sem)?;
            }
            Instruction::CompareSwap { to, at, expected, new, sem } => {
                let (expected, new) = (self.operand(expected), self.operand(new));
                let old = self.read(Some(to), at, sem)?;
                let failed = self.fork(Comparison::Eq, old, expected);
                let event = self.write(at, new, sem)?;
                self.events[event].depends_on |= self.reads(old) | self.reads(expected);
                return Ok(Some(failed));
            }
            Instruction::Fence(sem) => {
                self.event(Kind::Fence, None, sem, None)?;
            }
            Instruction::Compute { to, operator, left, right } => {
                let (left, right) = (self.operand(left), self.operand(right));
                self.registers[self.thread][to] = self.apply(operator, left, right);
            }
            Instruction::Branch { when, target } => {
                let not_taken = when.map(|(how, left, right)| {
                    let (left, right) = (self.operand(left), self.operand(right));
                    self.control |= self.reads(left) | self.reads(right);
                    self.fork(how, left, right)
                });
                self.next = target - 1;
                return Ok(not_taken);
            }
        }
        Ok(None)
    }

    /// Assumes the comparison here, and returns a path that assumes its opposite and has moved
    /// on to the next instruction.
    fn fork(&mut self, how: Comparison, left: Value, right: Value) -> Self {
        let mut other = self.clone();
        other.assumptions.push(Assumption { how, left, right, truth: false });
        other.next += 1;
        self.assumptions.push(Assumption { how, left, right, truth: true });
        other
    }

    fn read(&mut self, to: Option<Register>, at: Location, sem: Semantics) -> Result<Value, Limit> {
        let event = self.event(Kind::Read, Some(at), sem, None)?;
        let value = self.expression(Expression::Read(event), 1 << event);
        self.events[event].value = Some(value);
        match to {
            Some(register) => self.registers[self.thread][register] = value,
            None => self.events[event].is_reduction = true,
        }
        Ok(value)
    }

    fn write(&mut self, at: Location, value: Value, sem: Semantics) -> Result<usize, Limit> {
        self.event(Kind::Write, Some(at), sem, Some(value))
    }

    fn event(
        &mut self,
        kind: Kind,
        location: Option<Location>,
        sem: Semantics,
        value: Option<Value>,
    ) -> Result<usize, Limit> {
        if self.events.len() == MAX_EVENTS {
            return Err(Limit::Events);
        }
        let source = Some((self.thread, self.next));
        let depends_on = self.control | value.map_or(0, |value| self.reads(value));
        let is_reduction = false;
        self.events.push(Event { kind, source, location, sem, value, depends_on, is_reduction });
        Ok(self.events.len() - 1)
    }

    fn operand(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(constant) => self.constant(constant),
            Operand::Register(register) => self.registers[self.thread][register],
        }
    }

    fn apply(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        if operator == Operator::Exch {
            return right;
        }
        let reads = self.reads(left) | self.reads(right);
        self.expression(Expression::Apply(operator, left, right), reads)
    }

    pub(super) fn constant(&mut self, constant: i64) -> Value {
        self.expression(Expression::Constant(constant), 0)
    }

    fn expression(&mut self, expression: Expression, reads: Set) -> Value {
        self.expressions.push((expression, reads));
        self.expressions.len() - 1
    }

    fn reads(&self, value: Value) -> Set {
        self.expressions[value].1
    }
}
