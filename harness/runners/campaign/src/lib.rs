//! Fuzzing campaigns on top of the engine: their state, and the reduction and export of findings.

mod batch;
mod campaign;
mod causes;
mod export;
mod faults;
mod faults_of_threads;
mod known;
mod lane;
mod naming;
mod reduction;
mod schedule;
mod self_test;
mod state;
mod targets;

pub use campaign::{Campaign, Finished, Plan, Status};
pub use export::{write_bug_report, write_lit_test};
pub use faults::{FaultKind, PlantedFault};
pub use reduction::{Reduction, reduce_finding};
pub use self_test::{Fate, SelfTest};
pub use targets::{FuzzTarget, Tried};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] judge::Error),
    #[error(transparent)]
    Report(#[from] render::Error),
    /// The request cannot be met, for this reason.
    #[error("{0}")]
    Refused(String),
}
