//! PTX syntax: parser and printer.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {}

impl Module {
    /// The names of the kernels that the module defines, in order.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

pub fn parse(_text: &str) -> Result<Module, ParseError> {
    Ok(Module {})
}
