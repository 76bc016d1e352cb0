//! Calls that end a launch on purpose: traps, failed assertions and panics.
//!
//! The launch has no results then. But the other threads are still followed, to learn whether
//! anything else could go wrong in it.

use super::{Current, Machine, attributes::access_to_hidden_memory, outside};
use crate::{Abort, Stop, memory::Memory, stop::Result};
use ir::{Call, Function, FunctionAttrs, Module, Op};

/// Whether a call ends the launch.
pub fn aborts(module: &Module, call: &Call) -> bool {
    let Some(callee) = call.function().map(|id| &module[id]) else { return false };
    let is_fatal =
        callee.name == outside::ASSERT_FAIL || callee.attrs.noreturn || call.attrs.noreturn;
    matches!(&*callee.name, "llvm.trap" | "llvm.ubsantrap")
        || outside::is_outside(callee) && is_fatal
}

/// Whether to abort under these attributes is undefined, so that a compiler need not. To LLVM an
/// abort is a write to memory that the module cannot reach.
fn rule_out_aborts(attrs: &FunctionAttrs) -> bool {
    attrs.keywords.iter().any(|word| match access_to_hidden_memory(word) {
        Some(access) => !matches!(access, "write" | "readwrite"),
        None => matches!(&**word, "willreturn" | "argmemonly" | "readnone" | "readonly"),
    })
}

impl Current<'_, '_> {
    /// Marks the stop that a call ends in, once its arguments are known to be sound.
    pub(crate) fn abort<T>(&self, mut result: Result<T>) -> Result<T> {
        let module = self.machine.module;
        if let (Err(stop), Op::Call(call)) = (&mut result, &self.instruction().op)
            && let Stop::Undefined(reason) | Stop::Unsupported(reason) = &mut **stop
            && let Some(callee) = call.function().filter(|_| aborts(module, call))
        {
            let is_sure = self.machine.has_one_course()
                && !self.agent.depends_on_schedule
                && call.convention == module[callee].convention
                && !rule_out_aborts(&module[callee].attrs);
            let follows_store = self.agent.has_stored;
            reason.abort = Some(Abort { is_sure, follows_store, is_only_fault: false });
        }
        result
    }
}

impl<'m> Machine<'m> {
    /// Whether every execution has gone as this one has.
    fn has_one_course(&self) -> bool {
        let Memory { steered, shared_noalias, has_racing_guess, .. } = &self.memory;
        steered.is_none()
            && shared_noalias.is_none()
            && !has_racing_guess
            && !self.outside.has_invented
    }

    /// Keeps a sure abort for later, and gives any other stop back. `calls` are the thread's
    /// functions, each with the instruction that it is at.
    pub(super) fn outlive(
        &mut self,
        mut stop: Box<Stop>,
        mut calls: impl Iterator<Item = (&'m Function, &'m ir::Instruction)>,
    ) -> Result<()> {
        let Some(abort) = stop.abort_mut() else { return Err(stop) };
        abort.is_sure &= !calls.any(|(function, at)| {
            rule_out_aborts(&function.attrs)
                || matches!(&at.op, Op::Call(call) if rule_out_aborts(&call.attrs))
        });
        if !abort.is_sure || self.guide.is_some() {
            return Err(stop);
        }
        self.first_abort.get_or_insert(stop);
        Ok(())
    }

    /// The first abort if there was one, and otherwise how the threads `ended`.
    pub(super) fn unless_aborted(&mut self, ended: Result<()>) -> Result<()> {
        let Some(mut stop) = self.first_abort.take() else { return ended };
        if let Some(abort) = stop.abort_mut() {
            abort.is_only_fault =
                ended.is_ok() && self.has_one_course() && !self.memory.has_strong_access;
        }
        Err(stop)
    }
}
