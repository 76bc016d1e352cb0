//! The check of a compiler: do the PTX's memory events keep the orderings and scopes of the IR's?
//!
//! Each thread's two traces are aligned. Every atomic and fence of the IR then has *duties*: to
//! be atomic, to release, to acquire, to take part in the `seq_cst` order. For each duty, the
//! operations that asked for it and those that were emitted in their place are set in litmus
//! contexts, with the other threads as far away as the scope reaches. It is a violation if the
//! PTX model allows an outcome that LLVM's forbids.
//!
//! The other threads are imagined, so the launch does not matter. Code that the launch never
//! reaches is not judged.

mod align;
mod cause;
mod contexts;
mod duty;
mod findings;
mod matching;
mod steps;
mod threads;
mod windows;
mod witness;

pub use cause::{Cause, Construct, Defect};
pub use witness::{Edge, EdgeKind, Graph, Node, Witness};

use duty::{Duty, Flaw};
use launch::trace::ThreadTrace;
use rustc_hash::FxHashMap;
use std::sync::{Arc, PoisonError, RwLock};

/// What the check needs to know about the PTX, beyond what it did.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// The target's number: 90 for sm_90.
    pub sm: u16,
    /// The line of each fence that the kernel might reach. One that never ran may be what orders
    /// an outcome of a `cmpxchg` that the launch never had.
    pub fence_lines: &'a [u32],
}

/// Whether the PTX keeps the orderings that the IR asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// The IR performed no fence, and no atomic on memory that other threads can reach.
    NoAtomics,
    /// Nothing is weaker than it must be.
    Holds,
    /// Nothing was found wrong, but something could not be judged, for this reason.
    CannotJudge(String),
    /// One violation for each cause.
    Violated(Vec<Violation>),
}

/// An ordering that the PTX loses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// What is too weak, and in what way.
    pub cause: Cause,
    /// The line of the instruction that asks for it.
    pub ir_line: u32,
    /// `None` where nothing at all was emitted.
    pub ptx_line: Option<u32>,
    /// The operations of the IR, such as `atomicrmw syncscope("block") acquire`.
    pub asked: String,
    /// The operations in their place, with PTX's defaults spelled out: `atom.relaxed.gpu`.
    pub emitted: String,
    /// A program that shows the loss.
    pub witness: Arc<Witness>,
}

/// Judges traces. It remembers its answer for each shape of events, so share one between threads.
#[derive(Debug, Default)]
pub struct Checker {
    answers: RwLock<FxHashMap<Duty, Option<Arc<Flaw>>>>,
}

impl Checker {
    /// `asked` comes from the interpreter, and `emitted` from the simulator on the same launch.
    pub fn check(&self, asked: &[ThreadTrace], emitted: &[ThreadTrace], code: &Code) -> Judgement {
        threads::judge(self, asked, emitted, code)
    }

    fn flaw(&self, duty: Duty) -> Option<Arc<Flaw>> {
        if let Some(known) = self.answers.read().unwrap_or_else(PoisonError::into_inner).get(&duty)
        {
            return known.clone();
        }
        let flaw = duty.flaw().map(Arc::new);
        self.answers.write().unwrap_or_else(PoisonError::into_inner).insert(duty, flaw.clone());
        flaw
    }
}
