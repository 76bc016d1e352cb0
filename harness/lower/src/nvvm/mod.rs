//! The `llvm.nvvm.*` intrinsics, other than special registers and the plain block barrier.

use crate::{
    emit::{Emitter, Words},
    error::Result,
    value::IntrinsicCall,
};

/// Emits the call, and returns the words of its result.
pub(crate) fn lower_call(e: &mut Emitter, call: &IntrinsicCall<'_>) -> Result<Words> {
    Err(e.unsupported(call.name))
}
