//! The reference lowering of LLVM IR to PTX.

mod emit;
mod error;
mod nvvm;
mod options;
mod value;

pub use error::Error;
pub use options::Options;

use catalog::Target;

/// The PTX for a module that has been verified.
pub fn lower(module: &ir::Module, target: Target) -> Result<String, Error> {
    lower_with(module, target, &Options::default())
}

/// [`lower`] with options.
pub fn lower_with(_: &ir::Module, target: Target, _: &Options) -> Result<String, Error> {
    Err(emit::Emitter::new(target, 1).unsupported("function bodies"))
}
