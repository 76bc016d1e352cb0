//! Why a module was not lowered.

use catalog::Target;

/// Each `line` is that of the IR, from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what its fields mean")]
pub enum Error {
    /// Another target could do it.
    #[error("line {line}: {least} or later is needed for {what}")]
    Target { what: String, least: Target, line: u32 },
    /// No target can do it.
    #[error("line {line}: there is no legal PTX for this: {why}")]
    NoLegalPtx { why: String, line: u32 },
    /// A limit of this lowering.
    #[error("line {line}: the built-in lowering does not support {what}")]
    Unsupported { what: String, line: u32 },
}

impl Error {
    /// The line of the IR that could not be lowered.
    pub fn line(&self) -> u32 {
        let (Self::Target { line, .. }
        | Self::NoLegalPtx { line, .. }
        | Self::Unsupported { line, .. }) = self;
        *line
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
