//! Builtin calls in C, CUDA and OpenCL C, lowered through CIR to LLVM IR.

use catalog::Platform;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cuda,
    OpenCl,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub language: Language,
    pub platform: Platform,
    /// What follows each `-D`: `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// As `-O1`: locals live in registers, and calls are marked `tail`.
    pub optimise: bool,
}

impl Options {
    pub fn new(language: Language, platform: Platform) -> Self {
        Self { language, platform, defines: Vec::new(), optimise: false }
    }
}

/// The text of each stage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled {
    pub cir: String,
    pub llvm: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}
