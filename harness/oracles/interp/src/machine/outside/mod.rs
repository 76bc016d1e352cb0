//! Calls that leave the module.
//!
//! The driver's functions do what CUDA says. Any other function or variable that the module only
//! declares gets a stand-in, which does one of the things that its declaration allows, and writes
//! that down for the simulator to play back. A compiler cannot see into either kind, so each thread
//! must make the same calls, in the same order and with the same arguments.

mod calls;
mod invent;
mod stand_in;
mod system;

pub use calls::{CallComparison, CallMismatch, Calls};
pub use invent::Invention;
pub(super) use stand_in::promises_no_effect;

use super::Current;
use crate::{
    Stop,
    memory::Kind,
    stop::{Result, unsupported},
    value::Value,
};
use ir::{Call, Function, FunctionId};
use launch::{StandIns, printf::VPRINTF};
use rustc_hash::FxHashMap;

pub(super) const ASSERT_FAIL: &str = "__assertfail";

/// What has left the module so far.
#[derive(Default)]
pub(super) struct Outside {
    log: Vec<calls::Entry>,
    stand_ins: StandIns,
    /// Whether a compiler may drop, repeat or reorder the calls of each function.
    is_pure: FxHashMap<FunctionId, bool>,
    /// A stand-in has given the kernel a value.
    pub has_invented: bool,
    heap_bytes: u64,
}

impl Outside {
    /// Notes on undefined behaviour whether a value from a stand-in may have led to it.
    pub(super) fn explain(&self, mut stop: Box<Stop>) -> Box<Stop> {
        if let Stop::Undefined(reason) | Stop::OutOfFuel(reason) = &mut *stop {
            reason.follows_stand_in = self.has_invented;
        }
        stop
    }
}

/// Whether it is declared, and is not something that the compiler expands.
pub(super) fn is_outside(function: &Function) -> bool {
    function.is_declaration()
        && !function.is_intrinsic()
        && !matches!(&*function.name, "__nvvm_reflect" | "__nvvm_reflect_ocl")
}

impl Current<'_, '_> {
    /// The function that this call goes to, if it is outside the module.
    pub(super) fn outside_callee(&self) -> Option<FunctionId> {
        let memory = &self.machine.memory;
        let place = memory.place(self.scalar(self.arg_count() - 1)).filter(|it| it.offset == 0)?;
        let Kind::Function { id, .. } = memory[place.object].kind else { return None };
        is_outside(&self.machine.module[id]).then_some(id)
    }

    #[inline(never)]
    pub(super) fn call_outside(&mut self, call: &Call, id: FunctionId) -> Result<Value> {
        let callee = &self.machine.module[id];
        let mut args = Vec::new();
        for (index, arg) in call.args.iter().enumerate() {
            let declared = callee.params.get(index).filter(|it| it.ty == *self.arg_type(index));
            let attrs = declared.map(|param| &param.attrs).into_iter().chain([&arg.attrs]);
            args.push(self.check_all(self.arg(index).clone(), self.arg_type(index), attrs)?);
        }
        let takes = |shape: &[bool]| {
            call.signature.params.iter().map(ir::Type::is_ptr).eq(shape.iter().copied())
        };
        let value = match &*callee.name {
            VPRINTF if takes(&[true, true]) && *self.ty() == ir::Type::I32 => self.print(&args)?,
            "malloc" if takes(&[false]) && self.ty().is_ptr() => self.allocate()?,
            "free" if takes(&[true]) && *self.ty() == ir::Type::Void => self.free()?,
            ASSERT_FAIL if takes(&[true, true, false, true, false]) => {
                let failed = self.fail_assertion();
                return self.abort(failed);
            }
            VPRINTF | "malloc" | "free" | ASSERT_FAIL => {
                return unsupported(format!("@{} with this signature", callee.name));
            }
            _ => {
                let reply = self.stand_in(call, id, &args);
                self.abort(reply)?
            }
        };
        let declared = (callee.result == *self.ty()).then_some(&callee.result_attrs);
        self.check_all(value, self.ty(), declared.into_iter().chain([&call.result_attrs]))
    }
}
