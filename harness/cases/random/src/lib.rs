//! Random kernels.
//!
//! A [`Generator`] turns bytes into a case that is valid, ends, and is defined on its inputs.
//! [`Ingredients`] say what a case is made of: those of a reduced case name its cause, and steer
//! the generator round that cause.

#![warn(missing_docs)]

mod ingredients;
mod kernels;
pub mod values;

pub use ingredients::{Ingredients, flushes};
pub use kernels::{Generated, Generator, UNWRITTEN, Unusable, features};
