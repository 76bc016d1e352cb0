//! One thing that the IR promises, what was emitted for it, and the models' verdict on the two.

use super::contexts::{self, Context, Filling};
use super::steps::Operation;
use super::{Defect, Witness};
use crate::litmus::Test;
use crate::model::{Execution, Model};
use launch::trace::{Action, Order, Scope};
use smallvec::SmallVec;
use std::sync::Arc;

pub(super) type Operations = SmallVec<[Operation; 4]>;

/// An access with the operations around it that may order it, or fences alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Fragment {
    pub before: Operations,
    /// One access; or in PTX a load and a store where the IR had a read-modify-write.
    pub core: Operations,
    pub after: Operations,
}

/// Where a compiler puts the `fence.sc` of a `seq_cst` access. Either is right if all accesses
/// follow it; a load with only a trailing fence after a store with only a leading one is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Convention {
    Leading,
    Trailing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Promise {
    /// No thread sees a part of the value. `split`: it is accessed in pieces.
    Whole {
        split: bool,
    },
    Atomic,
    /// `reordered`: an earlier access of the IR is performed after the write.
    Release {
        reordered: bool,
    },
    /// `reordered`: a later access of the IR is performed before the read.
    Acquire {
        reordered: bool,
    },
    SeqCst(Convention),
    SeqCstFence,
}

/// It holds no line and no address, so equal duties come up again and again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Duty {
    pub promise: Promise,
    pub asked: Fragment,
    pub emitted: Fragment,
    /// The distance of the farthest thread that the promise is made to.
    pub edge: Scope,
}

#[derive(Debug)]
pub(super) struct Flaw {
    pub defect: Defect,
    pub asked: String,
    pub emitted: String,
    pub witness: Arc<Witness>,
}

type Counterexample = (&'static Context, Test, Execution);

impl Duty {
    pub(super) fn flaw(&self) -> Option<Flaw> {
        let at_edge = self.counterexample(self.edge)?;
        // One that needs a single GPU is of more use.
        let (context, test, execution) =
            self.counterexample(self.edge.min(Scope::Device)).unwrap_or(at_edge);
        Some(Flaw {
            defect: self.defect(),
            asked: self.asked.describe(spell_ir),
            emitted: self.emitted.describe(spell_ptx),
            witness: Arc::new(Witness::new(context.name, &test, &execution)),
        })
    }

    fn defect(&self) -> Defect {
        let holds_nearby = self.counterexample(Scope::Block).is_none();
        match self.promise {
            Promise::Whole { .. } | Promise::Atomic if holds_nearby => Defect::ScopeNarrowed,
            Promise::Whole { split: true } => Defect::Torn,
            Promise::Whole { split: false } | Promise::Atomic => match self.emitted.core[..] {
                [only] if only.sem.is_strong() => Defect::ReleaseSequenceBroken,
                _ => Defect::NotAtomic,
            },
            Promise::Release { reordered: true } | Promise::Acquire { reordered: true } => {
                Defect::Reordered
            }
            _ if holds_nearby => Defect::FenceScopeNarrowed,
            Promise::Release { .. } | Promise::Acquire { .. } => Defect::OrderingDropped,
            Promise::SeqCst(_) | Promise::SeqCstFence => Defect::SeqCstDropped,
        }
    }

    /// A context whose outcome LLVM forbids and PTX allows, with threads this far apart.
    fn counterexample(&self, distance: Scope) -> Option<Counterexample> {
        let source = Filling {
            fragment: &self.asked,
            asked: self.asked.core.first().copied(),
            emitted: &self.emitted.core,
            distance,
            convention: None,
            reordered: false,
        };
        let mut compiled = Filling { fragment: &self.emitted, ..source };
        let contexts = match self.promise {
            Promise::Whole { split } => return self.tearing(split, compiled),
            Promise::Atomic => contexts::ATOMIC,
            Promise::Release { reordered } => {
                compiled.reordered = reordered;
                contexts::RELEASE
            }
            Promise::Acquire { reordered } => {
                compiled.reordered = reordered;
                contexts::ACQUIRE
            }
            Promise::SeqCst(convention) => {
                compiled.convention = Some(convention);
                contexts::SEQ_CST
            }
            Promise::SeqCstFence => contexts::SEQ_CST_FENCE,
        };
        contexts.iter().filter(|context| context.suits(source.asked)).find_map(|context| {
            let test = context.fill(compiled);
            let execution = reach(Model::Ptx, &test)?;
            reach(Model::Llvm, &context.fill(source))
                .is_none()
                .then_some((context, test, execution))
        })
    }

    /// Only morally strong accesses have single-copy atomicity (8.10.3). Others, like accesses in
    /// pieces, may be performed half by half, which LLVM forbids for every atomic.
    fn tearing(&self, split: bool, filling: Filling) -> Option<Counterexample> {
        if !split && self.emitted.core.iter().all(|access| access.sem.reaches(filling.distance)) {
            return None;
        }
        let test = contexts::TEARING.fill(filling);
        reach(Model::Ptx, &test).map(|execution| (&contexts::TEARING, test, execution))
    }
}

fn reach(model: Model, test: &Test) -> Option<Execution> {
    let found = model.find(&test.program, &test.goal());
    found.expect("a context with the few operations of a fragment is far below every limit")
}

impl Fragment {
    fn describe(&self, spell: fn(Operation) -> String) -> String {
        let operations = self.before.iter().chain(&self.core).chain(&self.after);
        let spelled: Vec<_> = operations.copied().map(spell).collect();
        if spelled.is_empty() { "nothing".to_owned() } else { spelled.join("; ") }
    }
}

fn spell_ir(Operation { action, sem }: Operation) -> String {
    let name = match action {
        Action::Load => "load atomic",
        Action::Store => "store atomic",
        Action::Update | Action::Reduce => "atomicrmw",
        Action::CompareSwap { swapped: true } => "successful cmpxchg",
        Action::CompareSwap { swapped: false } => "failed cmpxchg",
        Action::Fence | Action::Barrier => "fence",
    };
    let scope = match sem.scope {
        Scope::Thread => r#" syncscope("singlethread")"#,
        Scope::Block => r#" syncscope("block")"#,
        Scope::Cluster => r#" syncscope("cluster")"#,
        Scope::Device => r#" syncscope("device")"#,
        Scope::System => "",
    };
    let order = match sem.order {
        Order::Plain | Order::Unordered => "unordered",
        Order::Relaxed => "monotonic",
        Order::Acquire => "acquire",
        Order::Release => "release",
        Order::AcqRel => "acq_rel",
        Order::SeqCst => "seq_cst",
    };
    format!("{name}{scope} {order}")
}

fn spell_ptx(Operation { action, sem }: Operation) -> String {
    match action {
        Action::Load => format!("ld{sem}"),
        Action::Store => format!("st{sem}"),
        Action::Update => format!("atom{sem}"),
        Action::Reduce => format!("red{sem}"),
        Action::CompareSwap { .. } => format!("atom{sem}.cas"),
        Action::Fence | Action::Barrier => format!("fence{sem}"),
    }
}
