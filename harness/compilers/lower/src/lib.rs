//! The reference lowering of LLVM IR to PTX.
//!
//! It is written from the PTX ISA manual to be correct and easy to read, and leaves optimisation to
//! ptxas. Each function is lowered in one pass, straight to text.
//!
//! The layers, from the bottom: `emit` has registers and single instructions; `int`, `float`,
//! `bits`, `memory` and `atomic` expand one scalar operation or access; `function`, `intrinsic` and
//! `nvvm` walk the IR; `module` writes everything outside function bodies.

#![warn(missing_docs)]

mod abi;
mod atomic;
mod bits;
mod emit;
mod error;
mod float;
mod function;
mod int;
mod intrinsic;
mod memory;
mod module;
mod nvvm;
mod options;
mod value;

pub use error::Error;
pub use module::symbol_name;
pub use options::Options;

use catalog::Target;

/// The PTX for a module that has been verified.
pub fn lower(module: &ir::Module, target: Target) -> Result<String, Error> {
    lower_with(module, target, &Options::default())
}

/// [`lower`] with options.
pub fn lower_with(module: &ir::Module, target: Target, options: &Options) -> Result<String, Error> {
    module::lower(module, target, options)
}
