//! LLVM's orderings and scopes as PTX's qualifiers and fences.
//!
//! From sm_70, an access carries its own `.acquire` and `.release`, and `seq_cst` puts `fence.sc`
//! before it. Before that, accesses are `.volatile` or a bare `atom`, with `membar` before one that
//! releases and after one that acquires.

use std::fmt::{self, Display};

use catalog::{Feature, Gate};
use ir::{Atomic, Ordering, Scope};

use crate::{
    emit::{Emitter, emit},
    memory::Origin,
};

const ONE_WAY_FENCES: Gate = Gate::new(90, 86);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Cta,
    Cluster,
    Gpu,
    Sys,
}

impl Level {
    /// The narrowest level of the target that covers a scope.
    fn covering(e: &Emitter, scope: Scope) -> Self {
        match scope {
            Scope::SingleThread | Scope::Block => Self::Cta,
            Scope::Cluster if e.target.has(Feature::Clusters) => Self::Cluster,
            Scope::Cluster | Scope::Device => Self::Gpu,
            Scope::System => Self::Sys,
        }
    }

    /// The level of all the threads that can reach some memory.
    fn reaching(e: &Emitter, origin: Origin) -> Self {
        match origin {
            Origin::Shared if e.target.arch.sm < 90 => Self::Cta,
            Origin::Shared => Self::covering(e, Scope::Cluster),
            _ => Self::Sys,
        }
    }

    fn qualifier(self) -> &'static str {
        [".cta", ".cluster", ".gpu", ".sys"][self as usize]
    }

    fn membar(self, e: &mut Emitter) {
        emit!(e, "membar{}", [".cta", ".gl", ".gl", ".sys"][self as usize]);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Load,
    Store,
    Update,
}

/// How one atomic instruction of the IR is ordered.
#[derive(Clone, Copy)]
pub(super) struct Order {
    acquires: bool,
    releases: bool,
    sequential: bool,
    /// Of the fences, which order other locations too.
    fences: Level,
    /// Of the access.
    access: Level,
}

/// The semantics and the scope of an access, ready to print.
pub(super) struct Qualifiers(&'static str, &'static str);

impl Display for Qualifiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        f.write_str(self.1)
    }
}

impl Order {
    pub(super) fn new(e: &Emitter, kind: Kind, atomic: Atomic, origin: Origin) -> Self {
        // Program order is all that one thread can observe.
        let alone = atomic.scope == Scope::SingleThread;
        let ordering = if alone { Ordering::Monotonic } else { atomic.ordering };
        let fences = Level::covering(e, atomic.scope);
        Self {
            acquires: ordering.acquires() && kind != Kind::Store,
            releases: ordering.releases() && kind != Kind::Load,
            sequential: ordering == Ordering::SeqCst,
            fences,
            access: fences.min(Level::reaching(e, origin)),
        }
    }

    /// For the load that starts a compare-and-swap loop.
    pub(super) fn relaxed(self) -> Self {
        Self { acquires: false, releases: false, sequential: false, ..self }
    }

    pub(super) fn spans_system(self) -> bool {
        self.access == Level::Sys
    }

    fn semantics(self) -> &'static str {
        match (self.acquires, self.releases) {
            (false, false) => ".relaxed",
            (true, false) => ".acquire",
            (false, true) => ".release",
            (true, true) => ".acq_rel",
        }
    }

    pub(super) fn qualifiers(self, e: &Emitter, kind: Kind) -> Qualifiers {
        let scope = self.access.qualifier();
        match kind {
            _ if e.target.has(Feature::MemoryOrders) => Qualifiers(self.semantics(), scope),
            Kind::Load | Kind::Store => Qualifiers(".volatile", ""),
            Kind::Update if e.target.has(Feature::AtomicScopes) => Qualifiers("", scope),
            Kind::Update => Qualifiers("", ""),
        }
    }

    /// Emits `access` between the fences that it needs.
    pub(super) fn around<T>(self, e: &mut Emitter, access: impl FnOnce(&mut Emitter) -> T) -> T {
        let by_membar = !e.target.has(Feature::MemoryOrders);
        if self.sequential || (by_membar && self.releases) {
            self.fence(e);
        }
        let result = access(e);
        if by_membar && self.acquires {
            self.fence(e);
        }
        result
    }

    fn fence(self, e: &mut Emitter) {
        let semantics = match self {
            _ if !e.target.has(Feature::MemoryOrders) => return self.fences.membar(e),
            Self { sequential: true, .. } => ".sc",
            _ if e.has(ONE_WAY_FENCES) => self.semantics(),
            _ => ".acq_rel",
        };
        emit!(e, "fence{semantics}{}", self.fences.qualifier());
    }
}

/// The `fence` instruction.
pub(crate) fn fence(e: &mut Emitter, atomic: Atomic) {
    if atomic.scope != Scope::SingleThread {
        Order::new(e, Kind::Update, atomic, Origin::Unknown).fence(e);
    }
}

/// The weakest ordering that gives both of a `cmpxchg`'s.
pub(super) fn merge(success: Ordering, failure: Ordering) -> Ordering {
    match (success, failure) {
        (_, Ordering::SeqCst) => Ordering::SeqCst,
        (Ordering::Monotonic, Ordering::Acquire) => Ordering::Acquire,
        (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
        _ => success,
    }
}
