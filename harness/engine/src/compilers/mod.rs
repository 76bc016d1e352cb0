//! The compilers under test.

mod batch;
mod builtin;
mod complaint;
mod external;

pub(crate) use complaint::Complaint;
pub(crate) use external::run as run_tool;

use crate::{Error, subject::Ir};
use case::OptLevel;
use catalog::{Platform, Target};
use std::time::Duration;

pub(crate) trait Compiler: Send + Sync {
    /// The option as given.
    fn name(&self) -> &str;

    fn release(&self) -> &Release;

    /// False only on clear evidence. A compiler that misbehaves when asked is given its cases, and
    /// they tell what is wrong with it.
    fn knows(&self, target: Target) -> Result<bool, Error>;

    /// One output for each unit.
    fn compile(&self, units: &[Unit<'_>], flags: Flags) -> Result<Vec<Output>, Error>;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Release {
    /// How known issues name it, wherever it is installed: `llc-22`.
    pub label: String,
    pub version: String,
    pub llvm_major: Option<u32>,
    pub is_builtin: bool,
}

/// What one case gives a compiler.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub ir: &'a Ir<'a>,
    /// See [`case::symbol`].
    pub symbol: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Flags {
    pub platform: Platform,
    pub opt: OptLevel,
}

#[derive(Clone, Debug)]
pub(crate) enum Output {
    /// Whatever the compiler printed, which may be anything.
    Ptx(String),
    /// It failed. The catalogue decides whether it had the right to.
    Refused(Complaint),
    /// The built-in lowering's refusal, which comes from the catalogue.
    Unsupported(String),
    /// A limit of the built-in lowering.
    Unchecked(String),
    /// A bug in the built-in lowering.
    Panicked(String),
}

/// The compiler that a `--compiler` names.
pub(crate) fn open(name: &str, timeout: Duration) -> Result<Box<dyn Compiler>, Error> {
    Ok(match name {
        "builtin" => Box::new(builtin::Builtin::new()),
        _ => Box::new(external::External::open(name, timeout)?),
    })
}
