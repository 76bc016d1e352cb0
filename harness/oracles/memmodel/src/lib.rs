//! The PTX memory model, litmus tests and the ordering check.
//!
//! - [`litmus`] reads a small concurrent program and decides its final clause under the PTX model.
//! - [`ordering`] judges whether the memory events of compiled code keep what its IR asked for.
//! - [`stress`] turns a litmus test into a kernel, and holds what a device did against the model.

#![warn(missing_docs)]

pub mod litmus;
mod model;
pub mod ordering;
mod program;
pub mod stress;
