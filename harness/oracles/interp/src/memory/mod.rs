//! Memory as separate objects, which a pointer can reach only if it was made from them.

mod address;
mod atomics;
mod fault;
mod order;
mod promises;
mod proxies;
mod races;
mod sums;

pub(crate) use atomics::{Atomics, Request, Resolution};
pub(crate) use fault::dead_store;
pub(crate) use order::{NodeId, Order, Ordered, Seat, Stamp, View};
pub(crate) use promises::{Kept, PromiseId, Promises};
pub(crate) use proxies::{Proxy, ProxyFence};
pub(crate) use races::{Strength, Touch};

use crate::{
    allowed::StoreLog,
    stop::{Result, undefined, unsupported},
    value::{Cause, Contents, Int, Origin, Scalar},
};
use fault::Fault;
use ir::{FunctionId, space};
use launch::trace;
use races::{Conflict, ConflictKind, Shadow};
use std::{collections::BTreeMap, fmt, ops::Index, ops::IndexMut, sync::Arc};

const MAX_LIVE_BYTES: u64 = 384 << 20;
const MAX_OBJECTS: usize = 1 << 21;

/// Where the example's addresses start.
const FIRST_ADDRESS: u64 = 0x1000_0000;

/// In the order of allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub object: ObjectId,
    pub offset: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// At this argument position.
    Buffer(usize),
    /// Only `multimem` instructions reach it, and they act on these places in its stead.
    Multimem(Arc<[Place]>),
    Global(Arc<str>),
    Constant(Arc<str>),
    /// From `malloc`, or from a stand-in.
    Heap,
    /// A variable that the module only declares.
    External(Arc<str>),
    Shared {
        name: Arc<str>,
        global: ir::GlobalId,
        block: u32,
    },
    Stack {
        thread: u32,
    },
    /// A `byval` parameter of the kernel; `thread` is `None` for a grid constant.
    Parameter {
        thread: Option<u32>,
    },
    Function {
        id: FunctionId,
        /// `unnamed_addr` lets another function have its address.
        may_be_merged: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Writable,
    ReadOnly,
    /// After `llvm.lifetime.end`.
    Dormant,
    Freed,
}

#[derive(Debug)]
pub(crate) struct Object {
    pub kind: Kind,
    pub state: State,
    pub size: u64,
    /// All that is known of its address.
    pub align: u64,
    /// Its address in the example.
    base: u64,
    pub contents: Contents,
    /// Of a buffer or a global variable.
    pub stores: StoreLog,
    /// Of a buffer: the offsets and sizes of the loads that promise that nothing stores there.
    pub invariant: BTreeMap<u64, u64>,
    shadow: Option<Box<Shadow>>,
    watch: Watch,
}

/// Whether the accesses to an object are recorded, to find races with later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Watch {
    Always,
    /// Plain reads race only with writes, and most buffers that are read are never written.
    FromFirstWrite {
        was_read: bool,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Memory {
    objects: Vec<Object>,
    live_bytes: u64,
    addresses_used: u64,
    /// Address spaces have NVPTX's meanings, and are checked.
    nvptx: bool,
    /// There is only one thread, and it begins no asynchronous operation.
    alone: bool,
    pub order: Order,
    pub atomics: Atomics,
    pub promises: Promises,
    /// Why other executions may take other paths.
    pub steered: Option<String>,
    /// A freedom of floating-point arithmetic is among the reasons.
    pub is_steered_by_arithmetic: bool,
    /// The order in which threads run is among them.
    pub is_steered_by_schedule: bool,
    /// See [`crate::Run::has_racing_guess`].
    pub has_racing_guess: bool,
    /// Some thread has made an atomic or volatile access that another could see, or has looked at
    /// an mbarrier in the middle of a phase.
    pub has_strong_access: bool,
    /// It was written after reads that were not recorded, so the run counts for nothing.
    pub overlooked: Option<ObjectId>,
    /// See [`crate::Run::shared_noalias`].
    pub shared_noalias: Option<u32>,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(arg) => write!(f, "arg{arg}"),
            Self::Multimem(_) => f.write_str("a multimem address"),
            Self::Global(name) | Self::Constant(name) | Self::External(name) => {
                write!(f, "@{name}")
            }
            Self::Shared { name, .. } => write!(f, "@{name}"),
            Self::Heap => f.write_str("memory from malloc"),
            Self::Stack { .. } => f.write_str("a stack slot"),
            Self::Parameter { .. } => f.write_str("a byval parameter"),
            Self::Function { .. } => f.write_str("a function"),
        }
    }
}

impl Kind {
    /// Whether a pointer into NVPTX's address space `space` can point to it.
    pub(crate) fn is_in(&self, space: u32) -> bool {
        space == space::GENERIC
            || match self {
                Self::Buffer(_) | Self::Multimem(_) | Self::Global(_) | Self::Heap => {
                    space == space::GLOBAL
                }
                Self::Constant(_) => space == space::CONST,
                Self::Shared { .. } => matches!(space, space::SHARED | space::SHARED_CLUSTER),
                Self::Stack { .. } => space == space::LOCAL,
                Self::Parameter { .. } => matches!(space, space::PARAM | space::LOCAL),
                Self::External(_) | Self::Function { .. } => true,
            }
    }

    /// Its name in a trace, if other threads can reach it.
    #[inline]
    pub(crate) fn traced(&self) -> Option<trace::Object> {
        match self {
            Self::Buffer(arg) => Some(trace::Object::Buffer(*arg)),
            Self::Global(name) => Some(trace::Object::Global(name.clone())),
            Self::Shared { name, .. } => Some(trace::Object::Shared(name.clone())),
            _ => None,
        }
    }

    /// The block whose shared memory it is.
    pub(crate) fn block(&self) -> Option<u32> {
        if let Self::Shared { block, .. } = self { Some(*block) } else { None }
    }

    fn owner(&self) -> Option<u32> {
        match *self {
            Self::Stack { thread } => Some(thread),
            Self::Parameter { thread } => thread,
            _ => None,
        }
    }
}

impl Index<ObjectId> for Memory {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }
}

impl IndexMut<ObjectId> for Memory {
    fn index_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0 as usize]
    }
}

impl Memory {
    pub(crate) fn new(nvptx: bool, threads: u64, mut atomics: Atomics) -> Self {
        atomics.expect(threads as usize);
        Self { nvptx, alone: threads == 1, atomics, ..Self::default() }
    }

    /// `contents` makes the `size` bytes, once that is known to be a sane number.
    pub(crate) fn allocate(
        &mut self,
        kind: Kind,
        (size, align): (u64, u64),
        contents: impl FnOnce(u64) -> Contents,
    ) -> Result<ObjectId> {
        self.live_bytes = self.live_bytes.saturating_add(size);
        if self.live_bytes > MAX_LIVE_BYTES {
            return unsupported(format!("more than {} MiB of memory", MAX_LIVE_BYTES >> 20));
        } else if self.objects.len() >= MAX_OBJECTS {
            return unsupported(format!("more than {MAX_OBJECTS} allocations"));
        }
        let align = align.clamp(1, 1 << 32);
        let base = (FIRST_ADDRESS + self.addresses_used).next_multiple_of(align.max(16));
        self.addresses_used = base + size + 1 - FIRST_ADDRESS;
        self.objects.push(Object {
            kind,
            state: State::Writable,
            size,
            align,
            base,
            contents: contents(size),
            stores: StoreLog::default(),
            invariant: BTreeMap::new(),
            shadow: None,
            watch: Watch::Always,
        });
        Ok(ObjectId(self.objects.len() as u32 - 1))
    }

    /// Bets that the object is not written after it has been read. See [`Self::overlooked`].
    pub(crate) fn watch_from_first_write(&mut self, id: ObjectId) {
        self[id].watch = Watch::FromFirstWrite { was_read: false };
    }

    pub(crate) fn free(&mut self, id: ObjectId) {
        self.live_bytes -= self[id].size;
        let object = &mut self[id];
        (object.state, object.contents, object.shadow) = (State::Freed, Contents::default(), None);
    }

    /// A pointer of `width` bits.
    pub(crate) fn pointer(&self, place: Place, space: u32, width: u32) -> Scalar {
        let address = self[place.object].base.wrapping_add(place.offset);
        Scalar::address(
            Int::new(width, address.into()),
            Origin { object: place.object, space, promise: None },
        )
    }

    /// Where a pointer points, in bounds or not.
    #[inline]
    pub(crate) fn place(&self, pointer: &Scalar) -> Option<Place> {
        let object = pointer.origin()?.object;
        let offset = (pointer.bits() as u64).wrapping_sub(self[object].base);
        Some(Place { object, offset: offset & u64::MAX >> 64u32.saturating_sub(pointer.width()) })
    }

    /// Notes that `what` on `line` may go another way in another execution.
    pub(crate) fn steer(&mut self, cause: Cause, what: &str, line: u32) {
        self.is_steered_by_arithmetic |= matches!(
            cause,
            Cause::Float | Cause::Approximation | Cause::FastMath | Cause::Estimate
        );
        self.is_steered_by_schedule |= cause == Cause::Schedule;
        self.steered.get_or_insert_with(|| format!("{cause} decides {what} (IR line {line})"));
    }

    /// Checks that `thread` may use a pointer into `space` to access `size` bytes.
    #[inline(always)]
    pub(crate) fn locate(
        &self,
        (pointer, space): (&Scalar, u32),
        (size, align): (u64, u64),
        writes: bool,
        thread: u32,
    ) -> Result<Place> {
        let (Some(origin), Some(place)) = (pointer.origin(), self.place(pointer)) else {
            return Err(fault::no_object(pointer));
        };
        let object = &self[place.object];
        let Object { kind, state, .. } = object;
        let fault = if matches!(kind, Kind::External(_)) {
            Fault::External
        } else if matches!(kind, Kind::Multimem(_)) {
            Fault::Multimem
        } else if self.nvptx && !kind.is_in(space) {
            Fault::WrongSpace(space)
        } else if !address::is_same_window(origin.space, space) {
            Fault::WrongWindow { made: origin.space, used: space }
        } else if *state == State::Freed || *state == State::Dormant && writes {
            Fault::Dead
        } else if kind.owner().is_some_and(|owner| owner != thread) {
            Fault::Foreign
        } else if place.offset.checked_add(size).is_none_or(|end| end > object.size) {
            Fault::OutOfBounds
        } else if (place.offset | object.align) & (align.max(1) - 1) != 0 {
            Fault::Misaligned(align)
        } else if *state == State::ReadOnly && writes {
            Fault::Constant
        } else {
            return Ok(place);
        };
        Err(fault.describe(object, (place.offset, size), writes))
    }

    #[inline]
    pub(crate) fn is_private(&self, id: ObjectId) -> bool {
        self.alone || self[id].kind.owner().is_some() || self[id].state == State::ReadOnly
    }

    /// Checks an access against those of other threads, and says with how many it was compared.
    #[inline(always)]
    pub(crate) fn check_race(&mut self, id: ObjectId, touch: Touch, view: &View) -> Result<u64> {
        if self.is_private(id) {
            return Ok(0);
        }
        let object = &mut self.objects[id.0 as usize];
        if let Watch::FromFirstWrite { was_read } = &mut object.watch {
            if !touch.writes && touch.strength == Strength::Plain {
                *was_read = true;
                return Ok(0);
            } else if *was_read {
                self.overlooked = Some(id);
                return unsupported("a write to a buffer that is not watched");
            }
            object.watch = Watch::Always;
        }
        let shadow = object.shadow.get_or_insert_default();
        let conflict = shadow.touch(object.size, touch, view, (&self.order, &self.promises));
        let compared = std::mem::take(&mut shadow.compared);
        if shadow.is_shared_by_promise {
            self.shared_noalias.get_or_insert(touch.line);
        }
        if let Some(conflict) = conflict {
            self.report(id, (touch.offset, touch.line), conflict)?;
        }
        Ok(compared)
    }

    /// For an access that breaks a promise which its own thread keeps.
    #[cold]
    pub(crate) fn broken_promise(&self, Place { object, offset }: Place) -> Result<()> {
        undefined(format!(
            "{}+{offset} is written, and reached both through a `noalias` parameter and otherwise",
            self[object].kind
        ))
    }

    #[cold]
    fn report(
        &mut self,
        id: ObjectId,
        (offset, line): (u64, u32),
        conflict: Conflict,
    ) -> Result<()> {
        let other = match conflict.thread {
            Seat::FIRST_OPERATION.. => "the asynchronous operation".into(),
            thread => format!("thread {thread}"),
        };
        let with =
            format!("on {}+{offset} with {other} on IR line {}", self[id].kind, conflict.line);
        match conflict.kind {
            ConflictKind::Race => undefined(format!("a data race {with}")),
            ConflictKind::NarrowScope => {
                undefined(format!("a data race between atomics of too narrow a scope, {with}"))
            }
            ConflictKind::Noalias => {
                undefined(format!("a `noalias` parameter shares memory that is written, {with}"))
            }
            ConflictKind::Unmodelled | ConflictKind::Guess => {
                self.has_racing_guess |= conflict.kind == ConflictKind::Guess;
                if !self.atomics.is_in_one_order {
                    self.steer(Cause::Schedule, "what an access sees", line);
                }
                Ok(())
            }
        }
    }
}
