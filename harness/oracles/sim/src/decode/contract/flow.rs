//! Finds the registers and stack slots that the product of an unrounded `mul` can reach.

use crate::{
    code::Reg,
    decode::scope::{Binding, Scopes, Shape},
    isa::types::Type,
    softfloat::Format,
};
use ptx::{Instruction, Operand, Space, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

/// A product and a sum are fused only if they agree in this.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Precision {
    format: Format,
    /// Of an element.
    width: u32,
    pub(super) ftz: bool,
}

/// A floating-point `mul`, `add`, `sub` or `neg` with no rounding modifier.
#[derive(Clone, Copy)]
pub(super) struct Unrounded<'m> {
    pub(super) operation: Operation,
    pub(super) precision: Precision,
    pub(super) saturates: bool,
    /// Of the result, as written.
    pub(super) ty: &'m str,
    /// In mixed precision, the type of the first source.
    pub(super) narrow: Option<&'m str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Multiply,
    Add,
    Subtract,
    Negate,
}

impl<'m> Unrounded<'m> {
    pub(super) fn of(instruction: &'m Instruction) -> Option<Self> {
        let (name, modifiers) = instruction.opcode.split_once('.')?;
        let operation = match (name, instruction.operands.len()) {
            ("mul", 3) => Operation::Multiply,
            ("add", 3) => Operation::Add,
            ("sub", 3) => Operation::Subtract,
            ("neg", 2) => Operation::Negate,
            _ => return None,
        };
        let has = |word| modifiers.split('.').any(|modifier| modifier == word);
        let mut rest = modifiers.split('.').filter(|word| !matches!(*word, "ftz" | "sat"));
        let (ty, narrow) = (rest.next()?, rest.next());
        let parsed = Type::named(ty).filter(|_| narrow.is_none_or(|it| it.ends_with("f16")))?;
        let precision =
            Precision { format: parsed.format()?, width: parsed.width, ftz: has("ftz") };
        Some(Self { operation, precision, saturates: has("sat"), ty, narrow })
    }

    pub(super) fn is_product(self) -> bool {
        self.operation == Operation::Multiply && !self.saturates
    }
}

/// A register or a stack slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Holder {
    pub(super) id: Reg,
    pub(super) bits: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Action<'m> {
    Arithmetic(Unrounded<'m>),
    /// A `mov` of this many bits, which may pack or unpack.
    Move(u32),
    Load,
    Store,
    Other,
}

/// An instruction. What is no holder, such as a constant, is `None`.
pub(super) struct Step<'m> {
    pub(super) instruction: &'m Instruction,
    pub(super) action: Action<'m>,
    pub(super) written: Vec<Option<Holder>>,
    pub(super) read: Vec<Option<Holder>>,
}

impl Step<'_> {
    /// Whether what it writes is a product if what it reads is.
    fn passes_on(&self, precision: Precision) -> bool {
        let keeps_elements = || {
            let is_wide = |bits: u32| (precision.width..=64).contains(&bits);
            self.written.iter().chain(&self.read).flatten().all(|holder| is_wide(holder.bits))
        };
        match self.action {
            Action::Arithmetic(it) => {
                it.operation == Operation::Negate && it.precision == precision
            }
            Action::Move(_) | Action::Load | Action::Store => keeps_elements(),
            Action::Other => false,
        }
    }
}

/// What an address is an offset from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base<'m> {
    Register(Reg),
    Variable(&'m str),
}

/// A function's instructions, in the order of the text.
#[derive(Default)]
pub(super) struct Flow<'m> {
    pub(super) steps: Vec<Step<'m>>,
    scopes: Scopes<'m>,
    ids: Reg,
    /// By base, offset and bits.
    slots: FxHashMap<(Base<'m>, i64, u32), Reg>,
    /// For each register that is written, whether that happens at most once in a call.
    is_fixed: FxHashMap<Reg, bool>,
    is_past_a_label: bool,
}

impl<'m> Flow<'m> {
    pub(super) fn new(body: &'m [Statement]) -> Self {
        let mut flow = Self::default();
        flow.block(body);
        let moves =
            |base| matches!(base, Base::Register(id) if flow.is_fixed.get(&id) != Some(&true));
        let moving = flow.slots.iter().filter(|((base, ..), _)| moves(*base));
        let moving: FxHashSet<Reg> = moving.map(|(_, id)| *id).collect();
        for step in &mut flow.steps {
            for holder in step.written.iter_mut().chain(&mut step.read) {
                *holder = holder.filter(|holder| !moving.contains(&holder.id));
            }
        }
        flow
    }

    fn block(&mut self, statements: &'m [Statement]) {
        let mark = self.scopes.enter();
        for statement in statements {
            match statement {
                Statement::Instruction(instruction) => self.instruction(instruction),
                Statement::Label(_) => self.is_past_a_label = true,
                Statement::Block(inner) => self.block(inner),
                Statement::Variable(variable) if variable.space == Space::Reg => {
                    let shape = Shape { bits: variable.ty.bits(), elements: variable.vector };
                    match variable.count {
                        Some(count) => self.scopes.bind_family(&variable.name, count, shape),
                        None => {
                            self.scopes.bind(&variable.name, Binding::Register(self.ids, shape));
                            self.ids += 1;
                        }
                    }
                }
                _ => {}
            }
        }
        self.scopes.leave(mark);
    }

    fn instruction(&mut self, instruction: &'m Instruction) {
        let action = action(instruction);
        let (mut written, mut read) = (Vec::new(), Vec::new());
        match (action, &instruction.operands[..]) {
            (Action::Load, [value, address]) => {
                written.push(self.register(value));
                read.push(self.slot(instruction, address, written[0]));
            }
            (Action::Store, [address, value]) => {
                read.push(self.register(value));
                written.push(self.slot(instruction, address, read[0]));
            }
            (_, [first, rest @ ..]) => {
                written.extend(parts(first).iter().map(|part| self.register(part)));
                read.extend(rest.iter().flat_map(parts).map(|part| self.register(part)));
            }
            (_, []) => {}
        }
        for holder in written.iter().flatten() {
            let is_fixed = !self.is_past_a_label && !self.is_fixed.contains_key(&holder.id);
            self.is_fixed.insert(holder.id, is_fixed);
        }
        self.steps.push(Step { instruction, action, written, read });
    }

    fn register(&mut self, operand: &'m Operand) -> Option<Holder> {
        let Operand::Name(name) = operand else { return None };
        self.named(name)
    }

    fn named(&mut self, name: &'m str) -> Option<Holder> {
        match self.scopes.find(name, &mut self.ids)? {
            Binding::Register(id, Shape { bits, elements: 1 }) => Some(Holder { id, bits }),
            _ => None,
        }
    }

    /// The place that an access of all of `value` names.
    fn slot(
        &mut self,
        access: &Instruction,
        address: &'m Operand,
        value: Option<Holder>,
    ) -> Option<Holder> {
        let bits = last_type(access)?.bits();
        let Operand::Address(parts) = address else { return None };
        let (name, offset) = match &parts[..] {
            _ if value.is_some_and(|value| value.bits != bits) => return None,
            [Operand::Name(name)] => (name, 0),
            [Operand::Offset(name, offset)] => (name, *offset),
            _ => return None,
        };
        let base = self.named(name).map_or(Base::Variable(name), |it| Base::Register(it.id));
        let id = *self.slots.entry((base, offset, bits)).or_insert_with(|| {
            self.ids += 1;
            self.ids - 1
        });
        Some(Holder { id, bits })
    }

    /// Those of the function's products.
    pub(super) fn precisions(&self) -> Vec<Precision> {
        let mut all = Vec::new();
        for step in &self.steps {
            match step.action {
                Action::Arithmetic(it) if it.is_product() && !all.contains(&it.precision) => {
                    all.push(it.precision);
                }
                _ => {}
            }
        }
        all
    }

    pub(super) fn products(&self, precision: Precision) -> Products<'_, 'm> {
        let mut products = Products { flow: self, precision, holders: FxHashSet::default() };
        let (mut pending, mut readers) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for step in &self.steps {
            if products.is_made_by(step) {
                pending.push(step);
            } else if step.passes_on(precision) {
                step.read.iter().flatten().for_each(|it| readers.entry(it).or_default().push(step));
            }
        }
        while let Some(step) = pending.pop() {
            for holder in step.written.iter().flatten() {
                products.holders.insert(*holder);
                pending.extend(readers.remove(holder).unwrap_or_default());
            }
        }
        products
    }
}

/// Where the products of one precision may be.
pub(super) struct Products<'f, 'm> {
    flow: &'f Flow<'m>,
    precision: Precision,
    holders: FxHashSet<Holder>,
}

impl Products<'_, '_> {
    /// The holder, if a product may be in it.
    pub(super) fn may_be_in(&self, holder: Option<Holder>) -> Option<Holder> {
        holder.filter(|holder| self.holders.contains(holder))
    }

    pub(super) fn is_made_by(&self, step: &Step<'_>) -> bool {
        matches!(step.action, Action::Arithmetic(it) if it.is_product() && it.precision == self.precision)
    }

    pub(super) fn is_passed_on_by(&self, step: &Step<'_>) -> bool {
        step.passes_on(self.precision) && step.read.iter().any(|it| self.may_be_in(*it).is_some())
    }

    /// For each source of a sum, its holder if it may be a product.
    pub(super) fn summed_by(&self, step: &Step<'_>) -> [Option<Holder>; 2] {
        match (step.action, &step.written[..], &step.read[..]) {
            (Action::Arithmetic(sum), [Some(_)], &[first, second])
                if matches!(sum.operation, Operation::Add | Operation::Subtract)
                    && sum.precision == self.precision =>
            {
                [first.filter(|_| sum.narrow.is_none()), second].map(|it| self.may_be_in(it))
            }
            _ => [None; 2],
        }
    }

    pub(super) fn most_in_a_sum(&self) -> usize {
        let count = |step| self.summed_by(step).iter().flatten().count();
        self.flow.steps.iter().map(count).max().unwrap_or(0)
    }
}

fn last_type(instruction: &Instruction) -> Option<Type> {
    Type::named(instruction.opcode.rsplit('.').next()?)
}

fn action(instruction: &Instruction) -> Action<'_> {
    if let Some(arithmetic) = Unrounded::of(instruction) {
        return Action::Arithmetic(arithmetic);
    }
    let typed = instruction.opcode.rsplit_once('.').zip(last_type(instruction));
    match (typed, &instruction.operands[..]) {
        (Some((("mov", _), ty)), [_, _]) => Action::Move(ty.bits()),
        (Some((("ld" | "ld.local", _), _)), [_, _]) => Action::Load,
        (Some((("st" | "st.local", _), _)), [_, _]) => Action::Store,
        _ => Action::Other,
    }
}

/// The operands in braces or parentheses or around a bar, or else the operand itself.
fn parts(operand: &Operand) -> &[Operand] {
    match operand {
        Operand::Vector(parts) | Operand::List(parts) => parts,
        Operand::Pair(parts) => &parts[..],
        _ => std::slice::from_ref(operand),
    }
}
