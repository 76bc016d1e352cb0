//! The small shell of RUN lines: words, quotes, globs, pipes, redirections, `&&`, `||` and `;`.
//!
//! It has no variables, subshells or background jobs. A pipeline fails if any of its commands does.

mod execute;
mod lex;
mod parse;
mod paths;

pub(crate) use execute::{Shell, Stop, Trace};
pub(crate) use parse::parse;
pub(crate) use paths::Paths;
