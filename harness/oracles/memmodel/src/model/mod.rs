//! An exhaustive search of a small program's executions under a memory model.
//!
//! The search picks a way through the branches, then a write for each read, and leaves the
//! remaining orders and the axioms to the model. Both models forbid values out of thin air: no
//! cycle may run through reads-from and dependencies.

mod llvm;
mod path;
mod ptx;
mod relation;
mod search;
mod skeleton;

pub(crate) use path::Kind;

use crate::program::{Condition, Program};
use relation::{MAX_EVENTS, Relation};
use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Model {
    Ptx,
    Llvm,
}

/// Why a search gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Limit {
    #[error("it has more than {MAX_EVENTS} memory events")]
    Events,
    #[error("it has too many executions to try them all")]
    Executions,
    #[error("it can divide by zero")]
    Division,
}

/// An execution that a model allows.
pub(crate) struct Execution {
    pub events: Vec<path::Event>,
    /// What each event reads or writes.
    pub values: Vec<Option<i64>>,
    pub program_order: Relation,
    pub orders: Orders,
}

/// The relations that differ between executions of one path.
pub(crate) struct Orders {
    pub reads_from: Relation,
    pub coherence: Relation,
    /// From a read to the writes that follow its source in coherence order.
    pub from_reads: Relation,
    pub synchronizes: Relation,
}

impl Orders {
    fn new(reads_from: &Relation, coherence: &Relation, synchronizes: Relation) -> Self {
        let from_reads = reads_from.inverse().then(coherence);
        Self {
            reads_from: reads_from.clone(),
            coherence: coherence.clone(),
            from_reads,
            synchronizes,
        }
    }

    fn communication(&self) -> Relation {
        &(&self.reads_from | &self.coherence) | &self.from_reads
    }
}

/// The candidates that one search may still try.
struct Budget(Cell<u32>);

impl Budget {
    const CANDIDATES: u32 = 4_000_000;

    fn spend(&self) -> Result<(), Limit> {
        self.spend_many(1)
    }

    fn spend_many(&self, candidates: u32) -> Result<(), Limit> {
        self.0.get().checked_sub(candidates).map(|left| self.0.set(left)).ok_or(Limit::Executions)
    }
}

impl Model {
    /// An allowed execution that ends in a state where `goal` is true, if there is one.
    pub(crate) fn find(
        self,
        program: &Program,
        goal: &Condition,
    ) -> Result<Option<Execution>, Limit> {
        const COST_OF_A_PATH: u32 = 64;
        let budget = Budget(Cell::new(Budget::CANDIDATES));
        for path in path::paths(program) {
            budget.spend_many(COST_OF_A_PATH)?;
            if let Some(execution) = search::find(self, program, path?, goal, &budget)? {
                return Ok(Some(execution));
            }
        }
        Ok(None)
    }
}
