//! Targets, intrinsics and builtins with their version gates, as data.

pub mod builtins;
mod gate;
pub mod intrinsics;
mod platform;
mod target;

pub use gate::{Feature, Gate};
pub use intrinsics::{Intrinsic, intrinsic, intrinsics};
pub use platform::{Gfx, Platform};
pub use target::{Arch, PtxVersion, Suffix, Target, TargetError};
