//! The compilers under test.

mod altered;
mod batch;
mod builtin;
mod clang;
mod complaint;
mod driver;
mod external;

pub(crate) use clang::Intermediate;
pub(crate) use complaint::Complaint;

use crate::{Error, source::Source, subject::Ir};
use case::{Case, OptLevel};
use catalog::Platform;
use schema::Tool;
use std::time::Duration;

pub(crate) trait Compiler: Send + Sync {
    /// The option as given.
    fn name(&self) -> &str;

    fn release(&self) -> &Release;

    fn tool(&self) -> Tool {
        Tool { name: self.name().into(), version: self.release().version.clone() }
    }

    /// False only on clear evidence. A compiler that misbehaves when asked is given its cases, and
    /// they tell what is wrong with it.
    fn knows(&self, platform: Platform) -> Result<bool, Error>;

    /// Whether a case in C, CUDA or OpenCL C goes through its own front end.
    fn reads_source(&self) -> bool {
        false
    }

    /// One output for each unit.
    fn compile(&self, units: &[Unit<'_>], flags: Flags) -> Result<Vec<Output>, Error>;

    /// One of the first units that it probably refuses, or `None` if it takes them all.
    fn suspect(&self, units: &[Unit<'_>], flags: Flags) -> Result<Option<usize>, Error> {
        Ok(self.compile(units, flags)?.iter().position(|it| matches!(it, Output::Refused(_))))
    }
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
    pub case: &'a Case,
    pub source: Option<&'a Source>,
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
    /// SPIR-V or AMDGPU assembly, and SPIR-V's binary form.
    Foreign(String, Vec<u8>),
    /// What a compiler with a front end of its own made of source, and the IR on the way.
    Staged(Vec<Intermediate>, Box<Output>),
    /// Its front end found fault with the source.
    Rejected(Complaint),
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
