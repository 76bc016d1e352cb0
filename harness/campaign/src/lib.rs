//! Fuzzing campaigns on top of the engine: their state, and the reduction and export of findings.

mod campaign;
mod causes;
mod export;
mod reduction;
mod schedule;
mod state;

pub use campaign::{Campaign, Finished, Plan, Status};
pub use export::write_exports;
pub use reduction::{Reduction, reduce_finding};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error(transparent)]
    Report(#[from] report::Error),
    /// The request cannot be met, for this reason.
    #[error("{0}")]
    Refused(String),
}
