//! A runner for tests with RUN lines, with the verdicts of LLVM's lit.
//!
//! `script` reads a test's keyword lines, `shell` parses and runs its commands, and `tools` decides
//! what `llc`, `FileCheck` and the other names in them mean. RUN lines execute arbitrary commands.

mod discover;
mod result;
mod runner;
mod script;
mod shell;
mod tools;
mod update;

pub use discover::discover;
pub use result::{Status, TestResult};
pub use runner::Runner;

/// Why no test can be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Path { path: std::path::PathBuf, source: std::io::Error },
    #[error("there is no test in {}", .0.display())]
    NoTests(std::path::PathBuf),
    #[error(transparent)]
    Tool(#[from] toolchain::Error),
}
