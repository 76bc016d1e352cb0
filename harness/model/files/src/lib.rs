//! Users' files: every read of one is bounded, and no write destroys one.
//!
//! [`read_text`] gives parsers text with no byte-order mark and with `\n` for line ends, so they
//! need to know of nothing else. They report what is wrong with it as a [`ParseError`].
//! [`write()`] is behind every option that names an output file.

#![deny(missing_docs)]

mod read;
mod write;

pub use read::{Editable, Mib, decode, read_bytes, read_start, read_stream, read_text};
pub use write::{Draft, HardLinks, destination, make_folder, remove_drafts, write};

/// Text that is malformed, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    /// What is wrong there.
    pub message: String,
}

impl ParseError {
    /// An error just after `before`, which is all the text up to it.
    pub fn after(before: &str, message: impl Into<String>) -> Self {
        let line = before.matches('\n').count() as u32 + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() as u32 + 1;
        Self { line, column, message: message.into() }
    }
}
