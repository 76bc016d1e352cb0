//! Tests that take cases through several crates.

mod ordering_mutants;
mod own_bugs;
mod source;
