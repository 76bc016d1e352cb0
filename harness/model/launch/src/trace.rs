//! The memory events of an execution: what the IR asked for, from the interpreter, and what the
//! PTX did, from the simulator.

use std::sync::Arc;

/// One thread's events, in program order. Accesses to stack, parameter and constant memory are
/// left out: no other thread can observe them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadTrace {
    /// The block's linear index in the grid.
    pub block: u64,
    /// The thread's linear index in its block.
    pub thread: u32,
    pub events: Vec<Event>,
    /// The thread performed more than [`MAX_EVENTS`], and the rest were not kept.
    pub truncated: bool,
}

pub const MAX_EVENTS: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The instruction's line, from 1, in the IR or PTX text.
    pub line: u32,
    pub action: Action,
    pub order: Order,
    /// With PTX's defaults applied. It means nothing for a `Plain` access.
    pub scope: Scope,
    pub volatile: bool,
    /// A load of memory that is promised not to change: `ld.global.nc`, `ldu`, `!invariant.load`.
    pub invariant: bool,
    /// Both orderings of an IR `cmpxchg`, whichever way it went. `None` for all else, and in PTX.
    pub cmpxchg: Option<CmpxchgOrders>,
    /// `None` for fences and barriers. A PTX vector access (`.v2`, `.v4`) is one event for each
    /// element, because only the elements are atomic.
    pub access: Option<Access>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CmpxchgOrders {
    pub success: Order,
    pub failure: Order,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Load,
    Store,
    /// `atomicrmw` and `atom`, other than compare-and-swap.
    Update,
    /// `red`: an update that returns nothing.
    Reduce,
    /// For a failed `cmpxchg`, the event's order is the failure ordering.
    CompareSwap {
        swapped: bool,
    },
    /// `fence`; `membar` is one with `SeqCst`.
    Fence,
    /// A barrier of the block or cluster, as the event's scope says.
    Barrier,
}

/// `Plain` is LLVM's non-atomic and PTX's weak (or volatile, with the flag). `Relaxed` is LLVM's
/// `monotonic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    Unordered,
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Thread,
    Block,
    Cluster,
    Device,
    System,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub object: Object,
    pub offset: u64,
    pub size: u32,
}

/// A piece of memory, named so that an IR trace and a PTX trace can be aligned.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// The buffer at this argument position.
    Buffer(usize),
    Global(Arc<str>),
    Shared(Arc<str>),
}
