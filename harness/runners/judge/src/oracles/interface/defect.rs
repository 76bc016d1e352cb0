//! The ways in which a module's interface can be wrong.

use super::bounds::Bound;
use crate::failure::Cause;
use schema::Kind;

/// A cause, which is the same for every symbol that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("`.target` does not load on the architecture that was asked for")]
    Target,
    #[error("`.version` is newer than the one that was asked for")]
    Version,
    #[error("a visible symbol is missing")]
    Missing,
    #[error("a symbol has the wrong linkage")]
    Linkage,
    #[error("a kernel is not an `.entry`, or a function is one")]
    Entry,
    #[error("a kernel's `.{0}` is lost or changed")]
    Bound(Bound),
    #[error("a visible variable is in the wrong state space")]
    Space,
    #[error("a visible variable has too little alignment")]
    Alignment,
    #[error("a visible variable is too small")]
    Size,
    #[error("a function's parameters are not declared as the ABI says")]
    Parameters,
    #[error("a function's result is not declared as the ABI says")]
    Result,
    #[error("a kernel parameter's `.ptr` promises more than the IR")]
    Pointer,
    #[error("a managed variable lacks `.attribute(.managed)`")]
    Managed,
}

impl Cause for Flaw {
    fn kind(&self) -> Kind {
        Kind::InvalidPtx
    }

    fn signature(&self, _: &str) -> String {
        self.to_string()
    }
}

/// One place with a flaw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Defect {
    pub flaw: Flaw,
    pub detail: String,
    pub ir_line: Option<u32>,
    pub ptx_line: Option<u32>,
}

impl Defect {
    pub(super) fn of_module(flaw: Flaw, detail: String) -> Self {
        Self { flaw, detail, ir_line: None, ptx_line: None }
    }
}
