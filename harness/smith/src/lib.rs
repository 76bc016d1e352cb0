//! The generated suites, the random kernel generator and the reducer.

pub mod suites;
