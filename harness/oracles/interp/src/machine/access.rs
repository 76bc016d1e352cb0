//! Loads, stores, atomics and fences: their checks, their order and their traces.

use super::{Current, Pause, pointer_space};
use crate::{
    allowed::{Element, Store},
    memory::{Kind, Place, Request, Strength, Touch},
    ops::Update,
    stop::{Result, undefined},
    value::{Cause, Contents, Int, Scalar, Value, members},
};
use ir::{BinaryOp, Flags, IntPredicate, Metadata, Op, Ordering, Type};
use launch::trace::{self, Action, CmpxchgOrders, Event, Order, Scope};

/// Each atomic is kept until the end of the run, so its fuel also bounds memory.
pub(super) const ATOMIC_COST: u64 = 16;

/// In bytes.
const WIDEST_SHARED_ACCESS: u64 = 16;

/// How memory is accessed.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub pointer: &'a Scalar,
    pub space: u32,
    pub align: u64,
    pub volatile: bool,
    pub invariant: bool,
    pub order: Order,
    pub scope: Scope,
    /// Of a `cmpxchg`.
    pub failure: Option<Order>,
}

fn order(ordering: Ordering) -> Order {
    match ordering {
        Ordering::Unordered => Order::Unordered,
        Ordering::Monotonic => Order::Relaxed,
        Ordering::Acquire => Order::Acquire,
        Ordering::Release => Order::Release,
        Ordering::AcqRel => Order::AcqRel,
        Ordering::SeqCst => Order::SeqCst,
    }
}

fn scope(scope: ir::Scope) -> Scope {
    match scope {
        ir::Scope::SingleThread => Scope::Thread,
        ir::Scope::Block => Scope::Block,
        ir::Scope::Cluster => Scope::Cluster,
        ir::Scope::Device => Scope::Device,
        ir::Scope::System => Scope::System,
    }
}

fn acquires(order: Order) -> bool {
    matches!(order, Order::Acquire | Order::AcqRel | Order::SeqCst)
}

fn releases(order: Order) -> bool {
    matches!(order, Order::Release | Order::AcqRel | Order::SeqCst)
}

impl<'a> Access<'a> {
    #[inline]
    pub(crate) fn plain(pointer: &'a Scalar, space: u32, align: u64) -> Self {
        let (order, scope) = (Order::Plain, Scope::System);
        Self {
            pointer,
            space,
            align,
            volatile: false,
            invariant: false,
            order,
            scope,
            failure: None,
        }
    }

    #[inline]
    pub(crate) fn with(self, volatile: bool, atomic: Option<ir::Atomic>) -> Self {
        let (order, scope) =
            atomic.map_or((self.order, self.scope), |a| (order(a.ordering), scope(a.scope)));
        Self { volatile, order, scope, ..self }
    }

    fn strength(&self) -> Strength {
        match self.order {
            Order::Plain if self.volatile => Strength::Volatile,
            Order::Plain => Strength::Plain,
            _ if self.failure.is_some() => Strength::Swap(self.scope),
            _ => Strength::Atomic(self.scope),
        }
    }
}

impl<'a> Current<'a, '_> {
    /// A plain access through the operand at `index`.
    #[inline(always)]
    pub(crate) fn access(&self, index: usize, align: u64) -> Access<'a> {
        Access::plain(self.scalar(index), pointer_space(self.arg_type(index)), align)
    }

    #[inline(never)]
    pub(super) fn memory_instruction(&mut self) -> Result<Value> {
        let (instruction, ty) = (self.instruction(), self.ty());
        match instruction.op {
            Op::Load { align, volatile, atomic, .. } => {
                let invariant = instruction.metadata.contains(&Metadata::InvariantLoad);
                let access = Access { invariant, ..self.access(0, align).with(volatile, atomic) };
                match atomic {
                    Some(_) => Ok(Value::unpacked(self.atomic(access, ty, None)?, ty)),
                    None => self.load(access, ty),
                }
            }
            Op::Store { align, volatile, atomic, .. } => {
                let (access, ty) = (self.access(1, align).with(volatile, atomic), self.arg_type(0));
                let event = self.agent.event_count();
                match atomic {
                    Some(_) => {
                        let update = (Update::Exchange, Action::Store, &self.arg(0).packed());
                        self.atomic(access, ty, Some(update))?;
                    }
                    None => self.store(access, ty, self.arg(0))?,
                }
                if volatile {
                    self.note_volatile(event, ty, self.arg(0));
                }
                Ok(Value::void())
            }
            Op::AtomicRmw { op, align, volatile, atomic, .. } => {
                let update = Update::of_type(op, ty, &self.context(ty, ty));
                self.update(self.access(0, align).with(volatile, Some(atomic)), update, self.arg(1))
            }
            Op::CmpXchg { align, volatile, weak, atomic, failure, .. } => {
                let access = self.access(0, align).with(volatile, Some(atomic));
                let access = Access { failure: Some(order(failure)), ..access };
                Ok(self.compare_swap(access, weak)?.into_iter().collect())
            }
            Op::Fence(atomic) => Ok(self.fence(order(atomic.ordering), scope(atomic.scope))),
            _ => Ok(Value::void()),
        }
    }

    #[inline(always)]
    pub(crate) fn locate(&self, access: &Access, size: u64, writes: bool) -> Result<Place> {
        let thread = self.agent.view.seat.thread;
        let (pointer, shape) = ((access.pointer, access.space), (size, access.align));
        let place = match self.machine.memory.locate(pointer, shape, writes, thread) {
            Err(_) if self.overstates_alignment(access) => {
                self.machine.memory.locate(pointer, (size, WIDEST_SHARED_ACCESS), writes, thread)
            }
            located => located,
        }?;
        match self.agent.read_only {
            Some(older)
                if writes
                    && !self
                        .agent
                        .stack
                        .binary_search(&place.object)
                        .is_ok_and(|at| at >= older) =>
            {
                undefined(
                    "a function writes to memory, although its attributes say that it does not",
                )
            }
            _ => Ok(place),
        }
    }

    /// Whether a load or a store of shared memory claims an alignment that no instruction needs,
    /// and that it would have if its variable had it. CUB's scans do, and no compiler can rely on
    /// it.
    #[cold]
    fn overstates_alignment(&self, access: &Access) -> bool {
        let memory = &self.machine.memory;
        matches!(self.instruction().op, Op::Load { .. } | Op::Store { .. })
            && access.align > WIDEST_SHARED_ACCESS
            && memory.place(access.pointer).is_some_and(|Place { object, offset }| {
                matches!(memory[object].kind, Kind::Shared { .. })
                    && offset.is_multiple_of(access.align)
            })
    }

    pub(crate) fn load(&mut self, access: Access, ty: &Type) -> Result<Value> {
        let place = self.begin_read(&access, self.machine.layout.store_size(ty))?;
        Ok(self.machine.memory[place.object].contents.load(place.offset, ty, self.machine.layout))
    }

    pub(crate) fn load_bytes(&mut self, access: Access, size: u64) -> Result<Contents> {
        let place = self.begin_read(&access, size)?;
        Ok(self.machine.memory[place.object].contents.copy_bytes(place.offset, size))
    }

    #[inline(always)]
    pub(super) fn begin_read(&mut self, access: &Access, size: u64) -> Result<Place> {
        let place = self.locate(access, size, false)?;
        self.perform(access, (place, size), Action::Load, false)?;
        let object = &mut self.machine.memory[place.object];
        if access.invariant {
            let len = object.invariant.entry(place.offset).or_default();
            *len = size.max(*len);
        }
        Ok(place)
    }

    pub(crate) fn store(&mut self, access: Access, ty: &Type, value: &Value) -> Result<()> {
        self.store_sized(&access, (ty, value), self.machine.layout.store_size(ty))
    }

    #[inline(always)]
    pub(super) fn store_sized(
        &mut self,
        access: &Access,
        (ty, value): (&Type, &Value),
        size: u64,
    ) -> Result<()> {
        let layout = self.machine.layout;
        let place = self.locate(access, size, true)?;
        let memory = &self.machine.memory;
        let idle = !memory.is_private(place.object)
            && memory[place.object].contents.holds(place.offset, ty, value, layout);
        self.perform(access, (place, size), Action::Store, idle)?;
        let contents = &mut self.machine.memory[place.object].contents;
        if idle {
            contents.store_again(place.offset, ty, value, layout);
        } else {
            contents.store(place.offset, ty, value, layout);
        }
        self.log_store(place, ty, size);
        Ok(())
    }

    pub(crate) fn store_bytes(&mut self, access: Access, bytes: Contents) -> Result<()> {
        let size = bytes.bytes().len() as u64;
        let place = self.locate(&access, size, true)?;
        let old = self.machine.memory[place.object].contents.copy_bytes(place.offset, size);
        let idle =
            old.bytes() == bytes.bytes() && old.spans().chain(bytes.spans()).next().is_none();
        self.perform(&access, (place, size), Action::Store, idle)?;
        self.machine.memory[place.object].contents.paste_bytes(place.offset, bytes);
        self.log_elements(place, size, Element::BYTE);
        Ok(())
    }

    /// `atomicrmw`.
    pub(crate) fn update(
        &mut self,
        access: Access,
        update: Update,
        operand: &Value,
    ) -> Result<Value> {
        let update = Some((update, Action::Update, &operand.packed()));
        Ok(Value::unpacked(self.atomic(access, self.ty(), update)?, self.ty()))
    }

    /// An atomic load, or with `update` an atomic write. It returns the old value.
    pub(crate) fn atomic(
        &mut self,
        access: Access,
        ty: &Type,
        update: Option<(Update, Action, &Scalar)>,
    ) -> Result<Scalar> {
        let (place, old) = self.old_value(&access, ty, update.is_some())?;
        let (request, action) = match update {
            Some((update, action, operand)) => (Request::Update(update, operand), action),
            None => (Request::Load, Action::Load),
        };
        let [returned, _] = self.transact(&access, (place, ty), &old, &request, action)?;
        Ok(returned)
    }

    /// A `cmpxchg` of the second and third operands: the old value, and whether it swapped.
    pub(crate) fn compare_swap(&mut self, access: Access, weak: bool) -> Result<[Scalar; 2]> {
        let (ty, expected, new) = (self.arg_type(1), self.scalar(1), self.scalar(2));
        let (place, old) = self.old_value(&access, ty, true)?;
        let equal = &self.machine.memory.compare(IntPredicate::Eq, Flags::NONE, &old, expected);
        let action = Action::CompareSwap { swapped: equal.bits() == 1 };
        let request = Request::CompareSwap { expected, new, equal, weak };
        self.transact(&access, (place, ty), &old, &request, action)
    }

    fn old_value(&self, access: &Access, ty: &Type, writes: bool) -> Result<(Place, Scalar)> {
        let layout = self.machine.layout;
        let place = self.locate(access, self.machine.layout.store_size(ty), writes)?;
        let contents = &self.machine.memory[place.object].contents;
        Ok((place, contents.read(place.offset * 8, layout.bits(ty) as u32)))
    }

    fn transact(
        &mut self,
        access: &Access,
        (place, ty): (Place, &Type),
        old: &Scalar,
        request: &Request,
        action: Action,
    ) -> Result<[Scalar; 2]> {
        let size = self.machine.layout.store_size(ty);
        if self.machine.guide.is_some() {
            self.await_turn(access, (place, size), action)?;
        }
        self.machine.spend_on_record(ATOMIC_COST)?;
        let memory = &mut self.machine.memory;
        let (alone, witness) = (memory.is_private(place.object), (&self.agent.view, &memory.order));
        let outcome = memory.atomics.perform((place, old), request, witness, alone);
        if outcome.unmodelled {
            memory.steer(Cause::Schedule, "an address", self.step.instruction.line);
        }
        self.perform(access, (place, size), action, false)?;
        if action != Action::Load {
            self.machine.memory[place.object].contents.write(place.offset * 8, &outcome.left);
            self.log_store(place, ty, size);
        }
        // A thread that has changed nothing may be waiting for another.
        if outcome.left.example() != old.example() {
            self.machine.progress += 1;
        } else if !alone && action != Action::Store {
            self.agent.pause = Some(Pause::Yield);
        }
        Ok([outcome.returned, outcome.swapped])
    }

    /// Does all that an access does besides moving data.
    #[inline(always)]
    fn perform(
        &mut self,
        access: &Access,
        (place, size): (Place, u64),
        action: Action,
        idle: bool,
    ) -> Result<()> {
        if self.machine.guide.is_some() && access.order == Order::Plain {
            self.await_turn(access, (place, size), action)?;
        }
        let failed = action == Action::CompareSwap { swapped: false };
        let (reads, writes) = (action != Action::Store, action != Action::Load && !failed);
        let order = access.failure.filter(|_| failed).unwrap_or(access.order);
        self.agent.has_stored |= writes;
        let (memory, view) = (&mut self.machine.memory, &mut self.agent.view);
        let (strength, line) = (access.strength(), self.step.instruction.line);
        let synchronises = strength != Strength::Plain && !memory.is_private(place.object);
        memory.has_strong_access |= synchronises;
        if synchronises && reads {
            self.agent.depends_on_schedule |= !self.step.is_result_unused;
            memory.order.read(view, place, access.scope, acquires(order));
        }
        for kept in &mut self.agent.promises {
            if memory.promises.is_broken_by(kept, (access.pointer, place, size), writes) {
                return memory.broken_promise(place);
            }
        }
        let promise = memory.promises.outermost(access.pointer);
        let touch = Touch { offset: place.offset, size, strength, writes, idle, line, promise };
        let compared = memory.check_race(place.object, touch, view)?;
        if synchronises && writes {
            memory.order.write(view, place, access.scope, releases(order), reads);
        }
        if synchronises && strength == Strength::Volatile && reads {
            self.agent.pause = Some(Pause::Yield);
        }
        if self.machine.options.trace
            && let Some(object) = self.machine.memory[place.object].kind.traced()
        {
            self.agent.record(Event {
                line,
                action,
                order,
                scope: access.scope,
                volatile: access.volatile,
                invariant: access.invariant,
                cmpxchg: access
                    .failure
                    .map(|failure| CmpxchgOrders { success: access.order, failure }),
                access: Some(trace::Access { object, offset: place.offset, size: size as u32 }),
            });
        }
        self.machine.spend(size / 64 + compared / 16)
    }

    pub(crate) fn fence(&mut self, order: Order, scope: Scope) -> Value {
        self.machine.memory.order.fence(
            &mut self.agent.view,
            scope,
            acquires(order),
            releases(order),
        );
        self.trace(Action::Fence, order, scope);
        Value::void()
    }

    /// Traces a fence or a barrier.
    pub(crate) fn trace(&mut self, action: Action, order: Order, scope: Scope) {
        if self.machine.options.trace {
            let (line, volatile, invariant) = (self.instruction().line, false, false);
            let (cmpxchg, access) = (None, None);
            self.agent.record(Event {
                line,
                action,
                order,
                scope,
                volatile,
                invariant,
                cmpxchg,
                access,
            });
        }
    }

    #[inline(always)]
    fn log_store(&mut self, place: Place, ty: &Type, size: u64) {
        if ty.is_aggregate() {
            self.log_aggregate(place, ty, size);
        } else {
            self.log_elements(place, size, Element::of(ty, self.machine.layout));
        }
    }

    fn log_aggregate(&mut self, place: Place, ty: &Type, size: u64) {
        let layout = self.machine.layout;
        if matches!(self.machine.memory[place.object].kind, Kind::Buffer(_) | Kind::Global(_)) {
            self.log_elements(place, size, Element::BYTE);
            for (at, member) in members(ty, layout) {
                let place = Place { offset: place.offset + at, ..place };
                self.log_store(place, member, layout.store_size(member));
            }
        }
    }

    #[inline(always)]
    pub(super) fn log_elements(
        &mut self,
        Place { object, offset }: Place,
        len: u64,
        element: Element,
    ) {
        let (line, thread) = (self.instruction().line, self.agent.view.seat.thread.into());
        let object = &mut self.machine.memory[object];
        if matches!(object.kind, Kind::Buffer(_) | Kind::Global(_)) {
            object.stores.push(Store { offset, len, element, line, thread }, object.size);
        }
    }

    /// `va_arg`. The list is a pointer into a buffer in which each argument is naturally aligned.
    pub(super) fn next_vararg(&mut self) -> Result<Value> {
        let (layout, list) = (self.machine.layout, self.access(0, 1));
        let (align, size) = (layout.align(self.ty()), layout.alloc_size(self.ty()));
        let next = self.load(list, &Type::PTR)?;
        let combine = |now: &Self, op, pointer: &Scalar, bits: u64| {
            let operand = Int::new(pointer.width(), bits.into()).into();
            now.machine.memory.binary(op, Flags::NONE, pointer, &operand)
        };
        let raised = combine(self, BinaryOp::Add, next.scalar(), align - 1);
        let aligned = combine(self, BinaryOp::And, &raised, !(align - 1));
        let after = combine(self, BinaryOp::Add, &aligned, size);
        self.store(list, &Type::PTR, &after.into())?;
        self.load(Access::plain(&aligned, ir::space::GENERIC, align), self.ty())
    }
}
