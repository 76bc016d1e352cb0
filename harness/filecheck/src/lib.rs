//! A matcher for FileCheck directives.

mod options;

pub use options::Options;
