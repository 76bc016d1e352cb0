//! Builds one function's body, and folds constants as it goes.

use super::{Block, Cast, Instruction, Label, Op, Value, tidy};
use crate::{
    ast::Arithmetic,
    constant::Constant,
    lex::Name,
    types::{Qualified, Type},
};
use rustc_hash::FxHashSet;

pub(crate) struct Builder {
    types: Vec<Type>,
    constants: Vec<Option<Constant>>,
    allocas: Vec<Instruction>,
    bodies: Vec<Vec<Instruction>>,
    /// The blocks in the order in which they were started.
    order: Vec<Label>,
    current: Label,
}

pub(crate) struct Aside {
    first: Label,
    interrupted: Label,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            types: Vec::new(),
            constants: Vec::new(),
            allocas: Vec::new(),
            bodies: vec![Vec::new()],
            order: vec![Label(0)],
            current: Label(0),
        }
    }
}

impl Builder {
    /// A value that no instruction defines: a parameter, or what a `void` expression gives.
    pub(crate) fn value(&mut self, ty: Type) -> Value {
        self.types.push(ty);
        self.constants.push(None);
        Value(self.types.len() - 1)
    }

    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.types[value.0].clone()
    }

    pub(crate) fn pointee(&self, address: Value) -> Qualified {
        self.types[address.0].pointee().cloned().unwrap_or_else(|| Type::Void.into())
    }

    pub(crate) fn known(&self, value: Value) -> Option<Constant> {
        self.constants[value.0]
    }

    pub(crate) fn constant(&mut self, constant: Constant, ty: Type) -> Value {
        let value = self.value(ty);
        self.constants[value.0] = Some(constant);
        self.push(Op::Const(constant), &[], &[value]);
        value
    }

    pub(crate) fn integer(&mut self, number: impl Into<i128>, ty: Type) -> Value {
        self.constant(Constant::Int(number.into()), ty)
    }

    pub(crate) fn alloca(&mut self, name: Name, pointer: Type, align: u64) -> Value {
        let value = self.value(pointer);
        let op = Op::Alloca { name, align };
        self.allocas.push(Instruction { op, operands: Vec::new(), results: vec![value] });
        value
    }

    /// An operation with one result, or none if `ty` is `void`.
    pub(crate) fn emit(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        if let Some(constant) = self.fold(&op, operands, &ty) {
            return self.constant(constant, ty);
        }
        let results = usize::from(ty != Type::Void);
        let value = self.value(ty);
        self.push(op, operands, &[value][..results]);
        value
    }

    /// An operation that gives a value and a flag.
    pub(crate) fn emit_pair(&mut self, op: Op, operands: &[Value], ty: Type) -> [Value; 2] {
        let results = [self.value(ty), self.value(Type::Bool)];
        self.push(op, operands, &results);
        results
    }

    fn push(&mut self, op: Op, operands: &[Value], results: &[Value]) {
        let instruction = Instruction { op, operands: operands.into(), results: results.into() };
        self.bodies[self.current.0].push(instruction);
    }

    fn fold(&self, op: &Op, operands: &[Value], ty: &Type) -> Option<Constant> {
        let known = |at: usize| self.known(operands[at]);
        match op {
            Op::Arithmetic(op) => known(0)?.arithmetic(*op, known(1)?, ty),
            Op::Compare(op) => known(0)?.compare(*op, known(1)?),
            Op::Minus => known(0)?.negate(ty),
            Op::Not => known(0)?.arithmetic(Arithmetic::Xor, Constant::Int(-1).convert(ty)?, ty),
            Op::Cast(Cast::Bitcast) => None,
            Op::Cast(_) => known(0)?.convert(ty),
            _ => None,
        }
    }

    pub(crate) fn label(&mut self) -> Label {
        self.bodies.push(Vec::new());
        Label(self.bodies.len() - 1)
    }

    /// Starts a new block, and gives the one that was being built.
    pub(crate) fn start(&mut self, label: Label) -> Label {
        self.order.push(label);
        self.resume(label)
    }

    /// Goes back to a block that has no terminator yet, and gives the one that was being built.
    pub(crate) fn resume(&mut self, label: Label) -> Label {
        std::mem::replace(&mut self.current, label)
    }

    /// Ends the block. What comes next is unreachable until another is started.
    pub(crate) fn terminate(&mut self, op: Op, operands: &[Value]) {
        self.push(op, operands, &[]);
        let unreachable = self.label();
        self.start(unreachable);
    }

    pub(crate) fn branch(&mut self, to: Label) {
        self.terminate(Op::Branch(to), &[]);
    }

    pub(crate) fn fall_into(&mut self, label: Label) {
        self.branch(label);
        self.start(label);
    }

    pub(crate) fn branch_if(&mut self, condition: Value, then: Label, otherwise: Label) {
        match self.known(condition) {
            Some(known) => self.branch(if known.is_zero() { otherwise } else { then }),
            None => self.terminate(Op::BranchIf(then, otherwise), &[condition]),
        }
    }

    /// Starts code that nothing reaches, such as the operand of `sizeof`.
    pub(crate) fn begin_aside(&mut self) -> Aside {
        let first = self.label();
        Aside { first, interrupted: self.start(first) }
    }

    /// Goes back to the interrupted block, and says whether the code aside was all folded.
    pub(crate) fn end_aside(&mut self, aside: Aside) -> bool {
        self.resume(aside.interrupted);
        let mut instructions =
            self.reached(aside.first).into_iter().flat_map(|it| &self.bodies[it.0]);
        instructions.all(|it| it.op.is_pure() || matches!(it.op, Op::Branch(_)))
    }

    fn reached(&self, start: Label) -> FxHashSet<Label> {
        let (mut reached, mut work) = (FxHashSet::default(), vec![start]);
        while let Some(label) = work.pop() {
            if reached.insert(label) {
                work.extend(
                    self.bodies[label.0].last().into_iter().flat_map(|it| it.op.successors()),
                );
            }
        }
        reached
    }

    /// The values' types and the reachable blocks.
    pub(crate) fn finish(mut self) -> (Vec<Type>, Vec<Block>) {
        let reached = self.reached(Label(0));
        self.bodies[0].splice(0..0, self.allocas);
        let live = self.order.into_iter().filter(|label| reached.contains(label));
        let mut blocks: Vec<_> = live
            .map(|label| Block { label, instructions: std::mem::take(&mut self.bodies[label.0]) })
            .collect();
        tidy::drop_unused_values(&mut blocks, self.types.len());
        (self.types, blocks)
    }
}
