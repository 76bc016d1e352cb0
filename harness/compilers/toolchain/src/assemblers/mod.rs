//! The programs that say whether a compiler's output is legal.

mod pool;
mod ptxas;
mod spirv_val;

pub use pool::{Assemblers, Assembly};
pub use ptxas::{Abilities, Ptxas, PtxasDepth, default_ptxas, installed_ptxas};
pub use spirv_val::{SpirvVal, Validation};
