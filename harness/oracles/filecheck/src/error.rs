//! Why a check file, or the options it was read with, cannot be used.

/// A check file that cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct Error {
    /// From 1. An error that is about the options or the whole file is at 1:1.
    pub line: u32,
    /// From 1, in bytes.
    pub column: u32,
    /// What is wrong there.
    pub message: String,
    /// For callers that treat some errors apart.
    pub kind: ErrorKind,
}

/// The kinds of [`Error`] that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A prefix or a definition in the options is malformed.
    Options,
    /// No check prefix starts a directive.
    NoDirectives,
    /// Some check prefixes start a directive and others do not.
    UnusedPrefix,
    /// A directive or its pattern is malformed.
    Syntax,
    /// A `]` inside `[[…]]` closes nothing. FileCheck exits with 1 for this error alone.
    StrayBracket,
}

impl Error {
    pub(crate) fn unplaced(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error { line: 1, column: 1, message: message.into(), kind }
    }
}

/// An error at a byte offset of whatever text is being parsed.
#[derive(Debug)]
pub(crate) struct SyntaxError {
    pub offset: usize,
    pub message: String,
    pub kind: ErrorKind,
}

pub(crate) type Parsed<T> = Result<T, SyntaxError>;
