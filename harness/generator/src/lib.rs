//! Random kernels, and a reducer for those that fail. Neither knows who judges a case.
//!
//! A [`Generator`] turns bytes into a case that is valid, ends, and is defined on its inputs.
//! [`Ingredients`] say what a case is made of: those of a reduced case name its cause, and steer
//! the generator round that cause.

mod ingredients;
mod random;
mod reduce;
mod values;

pub use ingredients::Ingredients;
pub use random::{Generated, Generator, features};
pub use reduce::{Answer, Reduced, reduce};
