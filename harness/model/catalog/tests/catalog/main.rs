//! Tests of the catalogue.

mod intrinsics;
