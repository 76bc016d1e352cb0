//! Places in the source, and errors at them.

use files::ParseError;

/// Why source gave no IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
pub struct Error {
    /// What is wrong, and where.
    pub fault: ParseError,
    /// Whether another target would take the source.
    pub kind: ErrorKind,
}

/// What is to blame for an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The source is wrong, or outside the supported part of its language.
    Source,
    /// It calls a builtin that the target lacks, and that this platform is the first to have.
    Target(catalog::Platform),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Place {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        let Self { line, column } = self;
        Error {
            fault: ParseError { line, column, message: message.into() },
            kind: ErrorKind::Source,
        }
    }

    pub(crate) fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.error(message))
    }

    /// For what the language has and this front end does not.
    pub(crate) fn refusal(self, what: &str) -> Error {
        self.error(format!("warpcheck's front end does not support {what}"))
    }

    pub(crate) fn refuse<T>(self, what: &str) -> Result<T> {
        Err(self.refusal(what))
    }
}

impl Error {
    /// For an error in text that the user did not write, whose lines would mislead.
    pub(crate) fn before_the_source(self) -> Self {
        let message = format!("in a -D option or a library function: {}", self.fault.message);
        Self { kind: self.kind, ..Place::START.error(message) }
    }
}
