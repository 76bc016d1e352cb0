//! Tests of the suites.

mod intrinsics;
