//! Targets, intrinsics and builtins with their version gates, as data.

mod gate;
mod target;

pub use gate::{Feature, Gate};
pub use target::{Arch, PtxVersion, Suffix, Target, TargetError};
