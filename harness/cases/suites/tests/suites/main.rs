//! Tests of the suites.

mod intrinsics;
mod operations;
