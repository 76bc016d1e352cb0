//! LLVM IR: types, layout, parser, printer and verifier.
//!
//! The model is plain data with public fields. Functions, globals, blocks and values are named by
//! their position in the vector that holds them.

mod attributes;
mod constant;
mod instruction;
mod keywords;
mod layout;
mod module;
mod types;

pub use attributes::*;
pub use constant::*;
pub use instruction::*;
pub use keywords::*;
pub use layout::Layout;
pub use module::*;
pub use num_bigint::BigUint;
pub use types::*;

/// Text that is not valid IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}
