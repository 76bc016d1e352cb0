//! A strict SIMT simulator of PTX.

mod error;
mod options;

pub use error::{Diagnostic, Error, Fault, FaultKind};
pub use options::{Alignment, Options, Run};

#[derive(Debug)]
pub struct Program {}

impl Program {
    pub fn new(_module: &ptx::Module) -> Result<Self, Error> {
        Ok(Self {})
    }

    pub fn run(&self, _launch: &launch::Launch, _options: &Options) -> Result<Run, Error> {
        Err(Error::Unsupported(Diagnostic { line: 1, message: "no instruction is decoded".into() }))
    }
}
