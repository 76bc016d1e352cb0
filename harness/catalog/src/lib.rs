//! Targets, intrinsics and builtins with their version gates, as data.

mod gate;
mod platform;
mod target;

pub use gate::{Feature, Gate};
pub use platform::{Gfx, Platform};
pub use target::{Arch, PtxVersion, Suffix, Target, TargetError};
