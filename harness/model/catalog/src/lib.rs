//! Targets, intrinsics and builtins with their version gates, as data.
//!
//! A [`Platform`] is what a case is compiled for. [`intrinsic`] and [`builtins::find`] look up a
//! name, and an [`intrinsics::Call`] says which instruction a call is and which targets have it.

#![warn(missing_docs)]

pub mod builtins;
mod gate;
pub mod intrinsics;
mod platform;
mod target;

pub use gate::{Feature, Gate};
pub use intrinsics::{Intrinsic, intrinsic, intrinsics};
pub use platform::{Gfx, Platform};
pub use target::{Arch, PtxVersion, Suffix, Target, TargetError};
